from pathlib import Path

import click

from scad.cli import options, summary


@click.command("inspect")
@options.artifact_argument
@click.option("--json", "as_json", is_flag=True, help="Print the whole manifest.")
@options.device_option
def command(directory: Path, as_json: bool, device: str) -> None:
    """Check an artifact's files; show what was fitted, on what, and the rates it measured."""
    from scad.artifact.manifest import read_manifest

    manifest = read_manifest(directory)
    click.echo(manifest.model_dump_json(indent=1) if as_json else summary.describe(manifest))
