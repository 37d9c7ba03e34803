"""The gateway's process: the proxy on one port, and `scad serve`'s routes on another."""

import contextlib
import re
import socket
from collections.abc import AsyncIterator

from starlette.types import ASGIApp

from scad.errors import InputError
from scad.service import process
from scad.service.api import create_app
from scad.service.exchange import as_asgi
from scad.service.gateway.metrics import GatewayMetrics
from scad.service.gateway.proxy import Proxy
from scad.service.gateway.upstream import Upstream, parse_origin
from scad.service.listener import Listener, bind, url_of
from scad.service.settings import GatewaySettings, Settings
from scad.service.state import Service

_PATH = re.compile(r"/[!-~]*")


def serve(settings: Settings, gateway: GatewaySettings, announce: process.Announce) -> None:
    _check(settings, gateway)

    async def main(public: socket.socket, admin: socket.socket) -> None:
        async with (
            process.loaded_service(settings, admin, is_gateway=True) as service,
            proxy_app(service, gateway) as proxy,
        ):
            # The admin port closes last, so that probes and scrapes see the drain.
            listeners = [
                Listener(proxy, public, settings, proxy=True),
                Listener(create_app(service), admin, settings),
            ]
            url, admin_url = url_of(public), url_of(admin)
            text = (
                f"{process.describe(service)} at {url}\n"
                f"in {service.mode} mode before {gateway.upstream}; admin port at {admin_url}\n\n"
                f"{process.curl_line(service, admin_url)}\n"
            )
            await process.listen(
                service, listeners, lambda: announce(text), url=url, admin_url=admin_url
            )

    with bind(gateway.host, gateway.port) as public, bind(settings.host, settings.port) as admin:
        process.run(main(public, admin), settings)


@contextlib.asynccontextmanager
async def proxy_app(service: Service, gateway: GatewaySettings) -> AsyncIterator[ASGIApp]:
    metrics = GatewayMetrics(service.metrics)
    upstream = Upstream(parse_origin(gateway.upstream), gateway.upstream_timeout, metrics)
    async with contextlib.aclosing(upstream):
        yield as_asgi(service, Proxy(gateway, upstream, metrics).handle)


def _check(settings: Settings, gateway: GatewaySettings) -> None:
    parse_origin(gateway.upstream)
    for route in (*gateway.routes, *gateway.pass_routes):
        if not _PATH.fullmatch(route) or "?" in route:
            raise InputError(
                f"{route!r} is not a path as clients send it: "
                "start with /, percent-encode it, and leave out the query"
            )
    for field in (gateway.text_field, gateway.label_field):
        if "" in field.split("."):
            raise InputError(f"{field!r} is not a dotted path, such as `inputs` or `data.text`")
    if gateway.port and gateway.port == settings.port:
        raise InputError("--port and --admin-port must differ")
