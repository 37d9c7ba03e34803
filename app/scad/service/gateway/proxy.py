"""What each mode does with a request."""

import asyncio
from collections.abc import Sequence

from scad.service.exchange import SMALL_BODY_BYTES, Exchange
from scad.service.gateway import reading
from scad.service.gateway.headers import REJECTED, Headers, check_syntax, from_client
from scad.service.gateway.labels import read_labels
from scad.service.gateway.metrics import GatewayMetrics
from scad.service.gateway.upstream import Answer, Upstream, has_body
from scad.service.problems import Problem, Refusal
from scad.service.settings import GatewaySettings
from scad.verdict import Verdict

PASS_METHODS = ("GET", "HEAD", "OPTIONS")
REJECTION = {"error": "The request holds text that looks tampered with.", "code": "rejected"}


class Proxy:
    def __init__(self, settings: GatewaySettings, upstream: Upstream, metrics: GatewayMetrics):
        self._upstream = upstream
        self._metrics = metrics
        self._routes = {route.encode() for route in settings.routes}
        self._pass_routes = {route.encode() for route in settings.pass_routes}
        self._allowed_query = {name.encode() for name in settings.allowed_query}
        self._text_path = settings.text_field.split(".")
        self._label_path = settings.label_field.split(".")
        self._side_checks: set[asyncio.Task[None]] = set()

    async def handle(self, exchange: Exchange) -> None:
        scope, mode = exchange.scope, exchange.service.mode
        # The path as sent: `//predict` and `/%70redict` are not the route, whatever they may
        # mean to the upstream.
        method, path = scope["method"], scope["raw_path"]
        try:
            check_syntax(method, path, scope["headers"])
        except Refusal:
            self._metrics.requests.labels("refused").inc()
            raise
        if method == "POST" and path in self._routes:
            exchange.route = "gateway"
        elif method in PASS_METHODS and path in self._pass_routes and not has_body(exchange):
            exchange.route = "pass"
        client = scope["client"][0] if scope["client"] else "unknown"
        headers = from_client(scope["headers"], client, exchange.id)
        if mode == "enforce":
            await self._enforce(exchange, headers)
        elif mode == "flag":
            await self._flag(exchange, headers)
        else:
            await self._shadow(exchange, headers)

    async def _enforce(self, exchange: Exchange, headers: Headers) -> None:
        try:
            body = await self._admit(exchange, headers)
            verdicts = [] if body is None else await self._check(exchange, body)
        except Refusal:
            self._metrics.requests.labels("refused").inc()
            raise
        if body is None:
            self._metrics.requests.labels("passed").inc()
            await self._upstream.forward(exchange, headers, None)
        elif positions := _rejected(verdicts):
            await exchange.answer(422, {**REJECTION, "rejected": positions})
        else:
            answer = await self._upstream.forward(exchange, [*headers, (REJECTED, b"none")], body)
            self._compare(verdicts, answer)

    async def _flag(self, exchange: Exchange, headers: Headers) -> None:
        body, verdicts, flag = None, [], "unchecked"
        try:
            if (body := await self._admit(exchange, headers)) is None:
                self._metrics.requests.labels("passed").inc()
            else:
                verdicts = await self._check(exchange, body)
                flag = ",".join(map(str, _rejected(verdicts))) or "none"
        except Refusal as refusal:
            self._count_skipped(exchange, refusal)
        answer = await self._upstream.forward(exchange, [*headers, (REJECTED, flag.encode())], body)
        self._compare(verdicts, answer)

    async def _shadow(self, exchange: Exchange, headers: Headers) -> None:
        body, answer = None, None
        try:
            if (body := await self._admit(exchange, headers)) is None:
                self._metrics.requests.labels("passed").inc()
        except Refusal as refusal:
            self._count_skipped(exchange, refusal)
        try:
            answer = await self._upstream.forward(exchange, headers, body)
        finally:
            # Only now, so that an upstream on the same cores does not compete with the check.
            if body is not None:
                check = asyncio.create_task(self._check_aside(exchange, body, answer))
                self._side_checks.add(check)
                check.add_done_callback(self._side_checks.discard)

    async def _admit(self, exchange: Exchange, headers: Headers) -> bytes | None:
        """The body to check, or None for a pass route. Refuses what cannot be checked."""
        path = exchange.scope["raw_path"]
        if exchange.route == "other":
            allowed = ["POST"] * (path in self._routes)
            allowed += PASS_METHODS * (path in self._pass_routes)
            if not allowed:
                raise Refusal(Problem.NOT_FOUND, "no such route")
            if exchange.scope["method"] in allowed:
                raise Refusal(Problem.MALFORMED, "this route takes no body")
            allow = ", ".join(allowed)
            raise Refusal(Problem.METHOD_NOT_ALLOWED, f"use {allow}", allow=allow)
        reading.check_target(exchange.scope["query_string"], headers, self._allowed_query)
        if exchange.route == "pass":
            return None
        reading.check_json_headers(headers)
        return await exchange.read_body()

    async def _read_texts(self, body: bytes) -> list[str]:
        if len(body) <= SMALL_BODY_BYTES:
            return reading.read_texts(body, self._text_path)
        return await asyncio.to_thread(reading.read_texts, body, self._text_path)

    async def _check(self, exchange: Exchange, body: bytes) -> list[Verdict]:
        texts = await self._read_texts(body)
        verdicts = await exchange.while_connected(
            exchange.service.scorer.submit(texts, exchange.id)
        )
        self._metrics.count_checked(verdicts)
        return verdicts

    async def _check_aside(self, exchange: Exchange, body: bytes, answer: Answer | None) -> None:
        try:
            with exchange.service.holding(len(body)):
                texts = await self._read_texts(body)
                verdicts = await exchange.service.scorer.submit(texts, exchange.id)
        except Refusal as refusal:
            self._count_skipped(exchange, refusal)
            return
        self._metrics.count_checked(verdicts)
        if answer:
            self._compare(verdicts, answer)

    def _count_skipped(self, exchange: Exchange, refusal: Refusal) -> None:
        if exchange.route == "gateway" or has_body(exchange) or exchange.scope["query_string"]:
            self._metrics.count_unchecked(refusal.problem)
        else:
            self._metrics.requests.labels("passed").inc()

    def _compare(self, verdicts: Sequence[Verdict], answer: Answer) -> None:
        if verdicts and answer.status == 200:
            labels = read_labels(answer.body, answer.encoding, self._label_path, len(verdicts))
            self._metrics.count_labels(verdicts, labels)


def _rejected(verdicts: Sequence[Verdict]) -> list[int]:
    return [position for position, verdict in enumerate(verdicts) if verdict.reject]
