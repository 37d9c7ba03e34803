"""uvicorn's httptools protocol, with the limits that it lacks and what a proxy needs of it.

Its h11 protocol is no alternative: that parser takes quadratic time over a header of spaces.
"""

import asyncio
import re
from typing import Any, NoReturn

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_HEAD_BYTES = 2**16
MAX_HEADERS = 256
# Each chunk costs a call into Python, so past this many they must be of a useful size.
FREE_CHUNKS = 4096
MIN_MEAN_CHUNK_BYTES = 64

_UPGRADE = re.compile(rb"\r\nupgrade:[^\r\n]*", re.IGNORECASE)
_HEAD_TOO_LARGE = f"The headers are over {MAX_HEAD_BYTES} bytes."


class Connection(HttpToolsProtocol):
    """Gives a client `patience` seconds to finish a request's head, or a body already refused.

    A request finds in `scope["state"]` its `target` as sent, and the future `closed`, which ends
    with the connection.
    """

    def __init__(self, *args: Any, patience: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # ASGI's own way to notice a disconnect costs a task for each request.
        self.app_state = {"closed": self.loop.create_future()}
        self._patience = patience
        self._timer: asyncio.TimerHandle | None = None
        self._answering: RequestResponseCycle | None = None
        self._fault: str | None = None
        self._between_requests, self._in_head = True, False
        self._unparsed = self._headers = self._head_bytes = self._chunk_credit = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # A pool may open a connection long before it has a request to send.
        idle = self.loop.call_later(self.timeout_keep_alive, transport.close)
        self.timeout_keep_alive_task = idle

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["closed"].set_result(None)
        # uvicorn tells only the last of several pipelined requests.
        if self._answering and not self._answering.response_complete:
            self._answering.disconnected = True
        self._stop_timer()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._between_requests:
            # Java's client offers HTTP/2 by default, and httptools then skips the request's body.
            head, gap, body = data.partition(b"\r\n\r\n")
            data = _UPGRADE.sub(b"", head) + gap + body
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(_HEAD_TOO_LARGE)
        if self.cycle is not None and not self.cycle.response_complete:
            self._stop_timer()
        elif self._timer is None:
            self._timer = self.loop.call_later(self._patience, self.transport.close)

    def send_400_response(self, msg: str) -> None:
        super().send_400_response(self._fault or msg)

    def on_message_begin(self) -> None:
        self._between_requests, self._in_head = False, True
        self._headers = self._head_bytes = 0
        self._chunk_credit = FREE_CHUNKS * MIN_MEAN_CHUNK_BYTES
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        self._headers += 1
        self._head_bytes += len(name) + len(value)
        if self._headers > MAX_HEADERS:
            self._refuse(f"There are over {MAX_HEADERS} headers.")
        # A trailer comes after the checks have read the headers, and must not join them.
        if self._in_head:
            super().on_header(name, value)

    def on_headers_complete(self) -> None:
        self._in_head = False
        if self._head_bytes + len(self.url) > MAX_HEAD_BYTES:
            self._refuse(_HEAD_TOO_LARGE)
        if self.parser.should_upgrade():
            self._refuse("The protocol cannot be changed.")
        self.scope["state"]["target"] = self.url
        super().on_headers_complete()
        if self.scope["http_version"] == "1.0":
            _send_unchunked(self.cycle)

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        self._chunk_credit += len(body) - MIN_MEAN_CHUNK_BYTES
        if self._chunk_credit < 0:
            self._refuse(f"The body's chunks average under {MIN_MEAN_CHUNK_BYTES} bytes.")
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._between_requests, self._unparsed = True, 0
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._answering = cycle
        super()._start_asgi_task(cycle, app)

    def _refuse(self, fault: str) -> NoReturn:
        """An error in a callback stops the parser, and uvicorn answers 400."""
        self._fault = fault
        raise ValueError(fault)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


def _send_unchunked(cycle: RequestResponseCycle) -> None:
    """HTTP/1.0 has no chunks: an answer of unknown length ends when the connection does."""
    send = cycle.send

    async def send_as_it_is(message: Any) -> None:
        cycle.expected_content_length = len(message.get("body", b""))
        await send(message)

    cycle.chunked_encoding = False
    cycle.send = send_as_it_is  # type: ignore[method-assign]
