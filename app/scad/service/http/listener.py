"""One port served by uvicorn. Signals are left to the process, which may have two ports."""

import asyncio
import contextlib
import functools
import math
import selectors
import socket
import time
from collections.abc import Generator
from typing import cast

import uvicorn
from starlette.types import ASGIApp

from scad.errors import InputError
from scad.service.http.connections import Connection
from scad.service.settings import Settings

# Longer than the 60 s for which nginx and most load balancers keep an idle connection.
KEEP_ALIVE_SECONDS = 75
BACKLOG = 2048
BACKLOG_SECONDS = 5


def bind(host: str, port: int) -> socket.socket:
    """Claims the port before the model loads. Connections are refused until a server starts."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        # Else a client that never reads its answer keeps the connection and its buffers for ever.
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, KEEP_ALIVE_SECONDS * 1000)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from error
    return bound


def url_of(bound: socket.socket) -> str:
    """Where a client on this machine reaches the socket."""
    host, port = bound.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Listener(uvicorn.Server):
    def __init__(
        self, app: ASGIApp, bound: socket.socket, settings: Settings, *, proxy: bool = False
    ) -> None:
        connection = functools.partial(Connection, patience=settings.body_timeout)
        config = uvicorn.Config(
            app,
            http=cast(type[asyncio.Protocol], connection),
            ws="none",
            lifespan="off",
            interface="asgi3",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=not proxy,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_timeout),
        )
        super().__init__(config)
        self._bound = bound

    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Closing a socket resets the connections in its backlog, so take those in first."""
        deadline = time.monotonic() + BACKLOG_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(self._bound, selectors.EVENT_READ)
            while selector.select(0) and time.monotonic() < deadline:
                await asyncio.sleep(0)
        for server in self.servers:
            server.close()
        self._bound.close()
        # uvicorn closes a connection as idle until it has read a request from it.
        for _ in range(10):
            await asyncio.sleep(0.02)
        await super().shutdown(sockets)

    def start(self) -> None:
        self._bound.listen(BACKLOG)
        self._serving = asyncio.create_task(self.serve([self._bound]))

    async def stop(self) -> None:
        """Stops accepting, and returns once every request in hand has its answer."""
        self.should_exit = True
        await self._serving
        # Those that passed --drain-timeout were cancelled, and now send their 503.
        if self.server_state.tasks:
            await asyncio.wait(self.server_state.tasks, timeout=1)
