"""The gateway's process: the proxy on one port, and `scad serve`'s routes on another."""

import contextlib
import re
import socket
from collections.abc import AsyncIterator

from starlette.types import ASGIApp

from scad.errors import InputError
from scad.service import process
from scad.service.gateway.metrics import GatewayMetrics
from scad.service.gateway.proxy import Proxy
from scad.service.gateway.upstream import Upstream, parse_origin
from scad.service.http import routes
from scad.service.http.exchange import as_asgi
from scad.service.http.listener import Listener, url_of
from scad.service.settings import GatewaySettings, Settings
from scad.service.state import Service

_PATH = re.compile(r"/[!-~]*")


def serve(settings: Settings, gateway: GatewaySettings, announce: process.Announce) -> None:
    _check(gateway)

    async def main(public: socket.socket, admin: socket.socket) -> None:
        async with (
            process.loaded_service(settings, admin, is_gateway=True) as service,
            proxy_app(service, gateway) as proxy,
        ):
            listeners = [
                Listener(proxy, public, settings, proxy=True),
                Listener(routes.create_app(service, routes.GATEWAY_ADMIN), admin, settings),
            ]
            url, admin_url = url_of(public), url_of(admin)
            text = (
                f"{process.describe(service)} at {url}\n"
                f"in {service.policy.mode} mode before {gateway.upstream}; "
                f"admin port at {admin_url}\n\n"
                f"{process.curl_line(service, admin_url)}\n"
            )
            await process.listen(
                service, listeners, lambda: announce(text), url=url, admin_url=admin_url
            )

    with process.bound_ports(settings) as sockets:
        process.run(main(*sockets), settings)


@contextlib.asynccontextmanager
async def proxy_app(service: Service, gateway: GatewaySettings) -> AsyncIterator[ASGIApp]:
    metrics = GatewayMetrics(service.metrics)
    upstream = Upstream(parse_origin(gateway.upstream), gateway.upstream_timeout, metrics)
    async with contextlib.aclosing(upstream):
        yield as_asgi(service, Proxy(gateway, upstream, metrics).handle)


def _check(gateway: GatewaySettings) -> None:
    parse_origin(gateway.upstream)
    for route in (*gateway.routes, *gateway.pass_routes):
        if not _PATH.fullmatch(route) or "?" in route:
            raise InputError(
                f"{route!r} is not a path as clients send it: "
                "start with /, percent-encode it, and leave out the query"
            )
    for field in (gateway.text_field, gateway.label_field, *gateway.allowed_fields):
        if "" in field.split("."):
            raise InputError(f"{field!r} is not a dotted path, such as `inputs` or `data.text`")
