"""Sends a request on to the API once, and relays the answer as it is."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

import aiohttp
from yarl import URL

from scad.errors import InputError
from scad.service.gateway.headers import end_to_end, for_another_body
from scad.service.gateway.labels import MAX_ANSWER_BYTES
from scad.service.gateway.metrics import GatewayMetrics
from scad.service.http.exchange import Exchange, Headers
from scad.service.logs import log
from scad.service.problems import ClientLeft, Problem, Refusal

# A POST is never retried, so a connection must be dropped before the upstream would drop it.
# Gunicorn, the quickest of the usual servers, waits 2 s.
KEEP_ALIVE_SECONDS = 1
MAX_HEADER_BYTES = 2**16
MAX_REWRITTEN_BYTES = 2**24

Rewrite = Callable[[bytes], bytes]


@dataclass(frozen=True)
class Answer:
    status: int
    encoding: str
    body: bytes
    """Cut short if it is over MAX_ANSWER_BYTES."""


def parse_origin(upstream: str) -> URL:
    try:
        url = URL(upstream)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.with_path("") != url.origin():
        raise InputError("--upstream must look like http://HOST:PORT, with no user or password")
    if url.path_qs not in ("", "/"):
        raise InputError("--upstream takes no path: requests keep theirs, which --route names")
    return url.origin()


def has_body(exchange: Exchange) -> bool:
    headers = exchange.headers
    return b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)) > 0


class Upstream:
    def __init__(self, origin: URL, timeout: float, metrics: GatewayMetrics) -> None:
        self._origin = origin
        self._timeout = timeout
        self._metrics = metrics
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None),
            # One client's cookies must not follow another's requests.
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
            max_field_size=MAX_HEADER_BYTES,
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def forward(
        self,
        exchange: Exchange,
        headers: Headers,
        body: bytes | None,
        added: Headers | None = None,
        rewrite: Rewrite | None = None,
    ) -> Answer:
        """Without `body`, the client's is streamed through.

        The client gets the headers `added`, and a successful answer as `rewrite` changes it.
        """
        began = time.perf_counter()
        if rewrite:
            headers = [pair for pair in headers if pair[0] != b"accept-encoding"]
            headers.append((b"accept-encoding", b"identity"))
        try:
            # aiohttp's own timeout would not run while the answer waits for a slow reader.
            async with (
                asyncio.timeout(self._timeout),
                await self._send(exchange, headers, body) as response,
            ):
                answer = await _relay(response, exchange, added or [], rewrite)
        except TimeoutError:
            if exchange.waits_for_client:
                message = f"the client took over {self._timeout:g} s (--upstream-timeout)"
                raise Refusal(Problem.BODY_TIMEOUT, message, connection="close") from None
            self._metrics.upstream_errors.labels("timeout").inc()
            message = f"the upstream took over {self._timeout:g} s"
            raise Refusal(Problem.UPSTREAM_TIMEOUT, message) from None
        except aiohttp.ClientError as error:
            if isinstance(error.__cause__, ClientLeft):
                raise ClientLeft from None
            self._metrics.upstream_errors.labels("failed").inc()
            cause = type(error).__name__
            log(logging.WARNING, "the upstream failed", cause=cause, request_id=exchange.id)
            raise Refusal(Problem.UPSTREAM_FAILED, "the upstream did not answer") from None
        self._metrics.upstream_seconds.observe(time.perf_counter() - began)
        return answer

    async def _send(
        self, exchange: Exchange, headers: Headers, body: bytes | None
    ) -> aiohttp.ClientResponse:
        url = URL.build(
            scheme=self._origin.scheme,
            authority=self._origin.raw_authority,
            path=exchange.path.decode(),
            query_string=exchange.query.decode(),
            encoded=True,
        )
        # aiohttp writes headers as UTF-8, so it cannot pass on a value that is not.
        fields = [(name.decode(), value.decode(errors="replace")) for name, value in headers]
        streamed = body is None and has_body(exchange)
        if streamed and b"transfer-encoding" not in exchange.headers:
            fields.append(("content-length", exchange.headers[b"content-length"].decode()))
        return await self._session.request(
            exchange.scope["method"],
            url,
            headers=fields,
            data=exchange.stream_body() if streamed else body,
            allow_redirects=False,
        )


async def _relay(
    response: aiohttp.ClientResponse, exchange: Exchange, added: Headers, rewrite: Rewrite | None
) -> Answer:
    head = end_to_end(response.raw_headers) + added
    start = {"type": "http.response.start", "status": response.status, "headers": head}
    if rewrite and 200 <= response.status < 300:
        body = await _read_bounded(response)
        whole = rewrite(body)
        length = (b"content-length", b"%d" % len(whole))
        await exchange.send(start | {"headers": [*for_another_body(head), length]})
        await exchange.send({"type": "http.response.body", "body": whole})
    elif response.content_length is not None and response.content_length <= MAX_ANSWER_BYTES:
        # Read first, so that an upstream that dies halfway is still a clean 502.
        body = await response.read()
        await exchange.send(start)
        await exchange.send({"type": "http.response.body", "body": body})
    else:
        await exchange.send(start)
        kept = bytearray()
        async for chunk in response.content.iter_any():
            kept += chunk[: MAX_ANSWER_BYTES - len(kept)]
            await exchange.send({"type": "http.response.body", "body": chunk, "more_body": True})
        await exchange.send({"type": "http.response.body", "body": b""})
        body = bytes(kept)
    return Answer(response.status, response.headers.get("content-encoding", ""), body)


async def _read_bounded(response: aiohttp.ClientResponse) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > MAX_REWRITTEN_BYTES:
            message = (
                f"the upstream's answer to a partial batch is over {MAX_REWRITTEN_BYTES} bytes"
            )
            raise Refusal(Problem.UPSTREAM_FAILED, message)
    return bytes(body)
