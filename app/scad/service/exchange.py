"""One HTTP request from its head to its answer: id, body, errors, metrics and log line."""

import asyncio
import logging
import random
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import TypeVar

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from scad.service.logs import log
from scad.service.problems import CLIENT_LEFT, ClientLeft, Problem, Refusal
from scad.service.state import Service

T = TypeVar("T")

# Large bodies may together hold this many times --max-body-bytes. Small ones are always read.
HELD_BODIES = 32
SMALL_BODY_BYTES = 2**16

_SAFE_ID = re.compile(rb"[A-Za-z0-9._-]{1,64}")


class Exchange:
    def __init__(self, service: Service, scope: Scope, receive: Receive, send: Send) -> None:
        self.service = service
        self.scope = scope
        self.receive = receive
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        given = self.headers.get(b"x-request-id", b"")
        self.id = given.decode() if _SAFE_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
        self.route: str | None = "other"
        """The label under which the request is counted; None for probes and scrapes."""
        self._send = send
        self._status: int | None = None
        self._problem: Problem | None = None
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

    async def while_connected(self, work: asyncio.Future[T]) -> T:
        """Awaits `work`, and cancels it if the client leaves."""
        closed: asyncio.Future[None] = self.scope["state"]["closed"]

        def cancel(_: object) -> None:
            work.cancel()

        closed.add_done_callback(cancel)
        try:
            return await work
        except asyncio.CancelledError:
            if closed.done():
                raise ClientLeft from None
            raise
        finally:
            closed.remove_done_callback(cancel)

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._status = message["status"]
            headers = message["headers"] = list(message["headers"])
            if not any(name == b"x-request-id" for name, _ in headers):
                headers.append((b"x-request-id", self.id.encode()))
            if self.service.draining:
                headers.append((b"connection", b"close"))
        await self._send(message)

    async def answer(self, status: int, content: object, headers: Mapping[str, str] = {}) -> None:
        body = orjson.dumps(content)
        head = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        head += [(name.encode(), value.encode()) for name, value in headers.items()]
        await self.send({"type": "http.response.start", "status": status, "headers": head})
        await self.send({"type": "http.response.body", "body": body})

    async def refuse(self, refusal: Refusal) -> None:
        """If the answer has begun it stays unfinished, and the connection is closed."""
        self._problem = refusal.problem
        self.service.metrics.errors.labels(refusal.problem).inc()
        if self._status is None:
            content = {"error": str(refusal), "code": refusal.problem}
            await self.answer(refusal.status, content, refusal.headers)

    async def run(self, handler: Callable[["Exchange"], Awaitable[None]]) -> None:
        began = time.perf_counter()
        try:
            await handler(self)
        except Refusal as refusal:
            await self.refuse(refusal)
        except ClientLeft:
            self._status = CLIENT_LEFT
        except asyncio.CancelledError:
            await self.refuse(Refusal(Problem.UNAVAILABLE, "the server is stopping"))
        except Exception as error:
            log(logging.ERROR, "unexpected error", error=error, request_id=self.id)
            await self.refuse(Refusal(Problem.INTERNAL, "internal error"))
        finally:
            self.service.held_body_bytes -= self._held
            self._report(time.perf_counter() - began)

    async def _next_chunk(self) -> bytes:
        message = await self.receive()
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
                status=status,
                problem=self._problem,
                ms=round(seconds * 1000, 1),
            )


def as_asgi(service: Service, handler: Callable[[Exchange], Awaitable[None]]) -> ASGIApp:
    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        await Exchange(service, scope, receive, send).run(handler)

    return app
