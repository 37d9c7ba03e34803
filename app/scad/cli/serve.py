"""`scad serve`."""

from typing import Any

import click

from scad.cli.service_options import PORT, option, service_options
from scad.service.settings import SERVE_MODES, Settings


@click.command("serve")
@service_options
@option(
    "--mode",
    "What /predict does with a rejected text: refuse it, label its repair, or label it as it is.",
    type=click.Choice(SERVE_MODES),
    default=Settings.mode,
)
@option("--admin-host", "The address of the admin port.", default=Settings.admin_host)
@option("--admin-port", "Serve metrics and health here, apart from the clients.", type=PORT)
def command(**options: Any) -> None:
    """Serve the artifact in DIR over HTTP."""
    from scad.service.process import serve

    serve(Settings(**options), click.echo)
