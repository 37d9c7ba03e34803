"""`scad gateway`."""

import dataclasses
from typing import Any

import click

from scad.cli.service_options import PORT, SECONDS, option, service_options
from scad.service.settings import GATEWAY_MODES, GatewaySettings, Settings


@click.command("gateway")
@option("--upstream", "The API's scheme, host and port.", metavar="URL", required=True)
@option(
    "--route",
    "A path whose POST requests hold texts. Repeatable.",
    "routes",
    metavar="PATH",
    multiple=True,
    required=True,
)
@option(
    "--mode",
    "What a rejection does: nothing, add a header, block, or forward the repaired text.",
    type=click.Choice(GATEWAY_MODES),
)
@option(
    "--text-field",
    "The dotted path of the text or texts in a request.",
    metavar="PATH",
    default=GatewaySettings.text_field,
)
@option(
    "--label-field",
    "The dotted path of the label in the API's answer.",
    metavar="PATH",
    default=GatewaySettings.label_field,
)
@option(
    "--pass-route",
    "A path whose GET, HEAD and OPTIONS requests pass unchecked. Repeatable.",
    "pass_routes",
    metavar="PATH",
    multiple=True,
)
@option(
    "--allow-query",
    "A query parameter that holds no text and may pass. Repeatable.",
    "allowed_query",
    metavar="NAME",
    multiple=True,
)
@option(
    "--allow-field",
    "A body field that may pass although it could steer the classifier. Repeatable.",
    "allowed_fields",
    metavar="PATH",
    multiple=True,
)
@option(
    "--partial-batches",
    "Forward a batch without its refused texts, and answer REJECTED in their places.",
    is_flag=True,
)
@option(
    "--upstream-timeout",
    "Seconds for the whole exchange with the API.",
    type=SECONDS,
    default=GatewaySettings.upstream_timeout,
)
@option("--admin-host", "The address for metrics, health and scoring.", default=Settings.admin_host)
@option("--admin-port", "Their port.", type=PORT, default=8001)
@service_options
def command(**options: Any) -> None:
    """Stand before an existing API, with the artifact in DIR."""
    from scad.service.gateway.process import serve

    names = [field.name for field in dataclasses.fields(GatewaySettings)]
    gateway = GatewaySettings(**{name: options.pop(name) for name in names})
    serve(Settings(**options), gateway, click.echo)
