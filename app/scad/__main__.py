from scad.cli import main

main(prog_name="scad")
