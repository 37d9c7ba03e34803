"""One port served by uvicorn. Signals are left to the process, which may have two ports."""

import asyncio
import contextlib
import functools
import math
import socket
from collections.abc import Generator
from typing import Any, cast

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

from scad.errors import InputError
from scad.service.settings import Settings

# Longer than the 60 s for which nginx and most load balancers keep an idle connection.
KEEP_ALIVE_SECONDS = 75
MAX_HEAD_BYTES = 2**16
BACKLOG = 2048


def bind(host: str, port: int) -> socket.socket:
    """Claims the port before the model loads. Connections are refused until a server starts."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host} port {port}: {error}") from error
    return bound


def url_of(bound: socket.socket) -> str:
    """Where a client on this machine reaches the socket."""
    host, port = bound.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Connection(H11Protocol):
    """Adds what uvicorn lacks: a deadline for a request's head, and for a body already refused."""

    def __init__(self, *args: Any, patience: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._patience = patience
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # A pool may open a connection long before it has a request to send.
        self.timeout_keep_alive_task = self.loop.call_later(KEEP_ALIVE_SECONDS, transport.close)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        awaiting_head = self.cycle is None or self.cycle.response_complete
        if not awaiting_head:
            self._stop_timer()
        elif self._timer is None:
            self._timer = self.loop.call_later(self._patience, self.transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class Listener(uvicorn.Server):
    def __init__(
        self, app: ASGIApp, bound: socket.socket, settings: Settings, *, date_header: bool = True
    ) -> None:
        connection = functools.partial(_Connection, patience=settings.body_timeout)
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
            date_header=date_header,
            backlog=BACKLOG,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=math.ceil(settings.drain_timeout),
            h11_max_incomplete_event_size=MAX_HEAD_BYTES,
        )
        super().__init__(config)
        self._bound = bound

    @contextlib.contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        yield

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
