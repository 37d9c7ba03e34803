"""`scad serve`."""

from typing import Any

import click

from scad.cli.service_options import option, service_options
from scad.service.settings import SERVE_MODES, Settings


@click.command("serve")
@service_options
@option(
    "--mode",
    "In shadow mode /predict labels rejected texts like any other.",
    type=click.Choice(SERVE_MODES),
    default=Settings.mode,
)
def command(**options: Any) -> None:
    """Serve the artifact in DIR over HTTP."""
    from scad.service.process import serve

    serve(Settings(**options), click.echo)
