"""`scad review`: what a server's `--rejected-file` holds, for a terminal and as a page."""
