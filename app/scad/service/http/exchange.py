"""One HTTP request from its head to its answer: id, body, errors, metrics and log line."""

import asyncio
import logging
import random
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scad.service.checker import Checked
from scad.service.logs import log
from scad.service.problems import CLIENT_LEFT, ClientLeft, Problem, Refusal
from scad.service.state import Service

Headers = list[tuple[bytes, bytes]]

REJECTED, REPAIRED = b"x-scad-rejected", b"x-scad-repaired"
MAX_CALLER_BYTES = 128

# Large bodies may together hold this many times --max-body-bytes. Small ones are always read.
HELD_BODIES = 32
SMALL_BODY_BYTES = 2**16

_SAFE_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")


def listed(name: bytes, positions: Sequence[int]) -> Headers:
    """The header that lists these positions, if there are any."""
    return [(name, b",".join(b"%d" % position for position in positions))] if positions else []


class Exchange:
    """Its task is cancelled if the client leaves, which drops whatever work it was waiting for."""

    def __init__(self, service: Service, scope: Scope, receive: Receive, send: Send) -> None:
        self.service = service
        self.scope = scope
        self.receive = receive
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        self.path, _, self.query = scope["state"]["target"].partition(b"?")
        """As sent: nothing is decoded or dropped."""
        given = self.headers.get(b"x-request-id", b"")
        self.id = given.decode() if _SAFE_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        self.route: str | None = "other"
        """The label under which the request is counted; None for probes and scrapes."""
        self.caller = self._find_caller()
        self.own_headers: Headers = []
        """Sent with any answer that is not the upstream's."""
        self.waits_for_client = False
        self._send = send
        self._status: int | None = None
        self._problem: str | None = None
        self._cause: str | None = None
        self._chunks: list[bytes] = []
        self._held = 0
        self._more_body = True

    async def read_body(self) -> bytes:
        """Refuses a body as soon as it is too large or too late, without reading the rest."""
        settings = self.service.settings
        self._check_size(int(self.headers.get(b"content-length", 0)))
        try:
            async with asyncio.timeout(settings.body_timeout):
                while self._more_body:
                    self._hold(await self._next_chunk())
        except TimeoutError:
            message = f"the body took over {settings.body_timeout:g} s (--body-timeout)"
            raise Refusal(Problem.BODY_TIMEOUT, message, connection="close") from None
        self._chunks = [b"".join(self._chunks)]
        return self._chunks[0]

    async def stream_body(self) -> AsyncIterator[bytes]:
        """The whole body, with whatever `read_body` took before it refused."""
        for chunk in self._chunks:
            yield chunk
        while self._more_body:
            yield await self._next_chunk()

    def check(self, texts: Sequence[str], mode: str) -> Awaitable[Checked]:
        return self.service.checker.check(texts, mode, self.caller, self.id)

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._status = message["status"]
            headers = message["headers"] = list(message["headers"])
            if not any(name == b"x-request-id" for name, _ in headers):
                headers.append((b"x-request-id", self.id.encode()))
            if self.service.draining:
                headers.append((b"connection", b"close"))
        self.waits_for_client = True
        await self._send(message)
        self.waits_for_client = False

    async def respond(
        self, status: int, body: bytes, media_type: bytes, headers: Headers | None = None
    ) -> None:
        head = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]
        head += self.own_headers + (headers or [])
        await self.send({"type": "http.response.start", "status": status, "headers": head})
        await self.send({"type": "http.response.body", "body": body})

    def answer(
        self, status: int, content: object, headers: Headers | None = None
    ) -> Awaitable[None]:
        return self.respond(status, orjson.dumps(content), b"application/json", headers)

    def note(self, problem: str, cause: str) -> None:
        """Has the request logged with what went wrong, whatever its answer."""
        self._problem, self._cause = problem, cause

    async def run(self, handler: Callable[["Exchange"], Awaitable[None]]) -> None:
        began = time.perf_counter()
        try:
            if refusal := await self._attempt(handler):
                await self._refuse(refusal)
        finally:
            self.service.held_body_bytes -= self._held
            self._report(time.perf_counter() - began)

    async def _attempt(self, handler: Callable[["Exchange"], Awaitable[None]]) -> Refusal | None:
        closed: asyncio.Future[None] = self.scope["state"]["closed"]
        task = asyncio.current_task()
        assert task
        closed.add_done_callback(cancel := task.cancel)
        try:
            await handler(self)
        except Refusal as refusal:
            # Its traceback would keep the body alive until a full collection.
            return refusal.with_traceback(None)
        except ClientLeft:
            self._status = CLIENT_LEFT
        except asyncio.CancelledError:
            if not closed.done():
                return Refusal(Problem.UNAVAILABLE, "the server is stopping")
            self._status = CLIENT_LEFT
        except Exception as error:
            log(logging.ERROR, "unexpected error", error=error, request_id=self.id)
            return Refusal(Problem.INTERNAL, "internal error")
        finally:
            closed.remove_done_callback(cancel)
        return None

    async def _refuse(self, refusal: Refusal) -> None:
        """If the answer has begun it stays unfinished, and the connection is closed."""
        self.note(refusal.problem, str(refusal))
        self.service.metrics.errors.labels(refusal.problem).inc()
        if self._status is None:
            content = {"error": str(refusal), "code": refusal.problem}
            headers = [(name.encode(), value.encode()) for name, value in refusal.headers.items()]
            await self.answer(refusal.status, content, headers)

    def _find_caller(self) -> str | None:
        """A key cannot be forged, so it wins. Of a repeated header, a proxy's own comes last."""
        keys = self.service.keys
        if keys.clients:
            # An upstream may read any one of several, so adding another must not hide the key.
            for name, value in self.scope["headers"]:
                if name == b"authorization" and (client := keys.client(value)):
                    return client
        named = self.headers.get(self.service.caller_header)
        return named[:MAX_CALLER_BYTES].decode(errors="replace") if named else None

    async def _next_chunk(self) -> bytes:
        self.waits_for_client = True
        message = await self.receive()
        self.waits_for_client = False
        if message["type"] == "http.disconnect":
            raise ClientLeft
        self._more_body = message["more_body"]
        chunk: bytes = message["body"]
        return chunk

    def _hold(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._held += len(chunk)
        self.service.held_body_bytes += len(chunk)
        self._check_size(self._held)
        room = HELD_BODIES * self.service.settings.max_body_bytes
        if self._held > SMALL_BODY_BYTES and self.service.held_body_bytes > room:
            raise Refusal(Problem.OVERLOADED, "too many large bodies are in flight")

    def _check_size(self, size: int) -> None:
        if size > (limit := self.service.settings.max_body_bytes):
            raise Refusal(Problem.TOO_LARGE, f"the body is over {limit} bytes (--max-body-bytes)")

    def _report(self, seconds: float) -> None:
        if self.route is None:
            return
        status = self._status or CLIENT_LEFT
        self.service.metrics.count_request(self.route, status, seconds)
        # A line for each 429 would add work just when there is none to spare.
        notable = self._problem not in (None, Problem.OVERLOADED)
        if notable or self.service.settings.access_log:
            log(
                logging.ERROR if notable and status >= 500 else logging.INFO,
                "request",
                request_id=self.id,
                route=self.route,
                caller=self.caller,
                status=status,
                problem=self._problem,
                cause=self._cause,
                ms=round(seconds * 1000, 1),
            )


def as_asgi(service: Service, handler: Callable[[Exchange], Awaitable[None]]) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await Exchange(service, scope, receive, send).run(handler)

    return app
