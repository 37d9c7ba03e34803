"""uvicorn's HTTP protocols, with the limits that they lack."""

import asyncio
import re
from typing import TYPE_CHECKING, Any

from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 2**16

_UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)

if TYPE_CHECKING:
    _Base = HttpToolsProtocol
else:
    _Base = asyncio.Protocol


class _Patient(_Base):
    """Gives a client `patience` seconds to finish a request's head, or a body already refused.

    Its requests find in `scope["state"]["closed"]` a future that ends with the connection.
    """

    def __init__(self, *args: Any, patience: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._patience = patience
        self._timer: asyncio.TimerHandle | None = None
        # ASGI's own way to notice a disconnect costs a task for each request.
        self.app_state = {"closed": self.loop.create_future()}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # A pool may open a connection long before it has a request to send.
        idle = self.loop.call_later(self.timeout_keep_alive, transport.close)
        self.timeout_keep_alive_task = idle

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is not None and not self.cycle.response_complete:
            self._stop_timer()
        elif self._timer is None:
            self._timer = self.loop.call_later(self._patience, self.transport.close)

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["closed"].set_result(None)
        self._stop_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class StrictConnection(_Patient, H11Protocol):  # type: ignore[misc]
    """For the proxy: h11 keeps a request's target as sent, and its trailers out of its headers."""


class FastConnection(_Patient, HttpToolsProtocol):
    _between_requests = True
    _unparsed = 0

    def data_received(self, data: bytes) -> None:
        if self._between_requests:
            # Java's client offers HTTP/2 by default, and httptools then skips the request's body.
            head, gap, body = data.partition(b"\r\n\r\n")
            data = _UPGRADE.sub(b"", head) + gap + body
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The headers are over {MAX_HEAD_BYTES} bytes.")

    def on_message_begin(self) -> None:
        self._between_requests = False
        super().on_message_begin()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._between_requests, self._unparsed = True, 0
        super().on_message_complete()
