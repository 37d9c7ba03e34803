"""What each mode does with a request."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import ParamSpec, TypeVar

from scad.policy import BLOCKING_MODES, Action
from scad.service.checker import Checked
from scad.service.gateway import headers as crossing
from scad.service.gateway import reading, splice
from scad.service.gateway.labels import read_labels
from scad.service.gateway.metrics import GatewayMetrics
from scad.service.gateway.upstream import Answer, Rewrite, Upstream, has_body
from scad.service.http.exchange import (
    REJECTED,
    REPAIRED,
    SMALL_BODY_BYTES,
    Exchange,
    Headers,
    listed,
)
from scad.service.logs import log
from scad.service.problems import Problem, Refusal
from scad.service.settings import GatewaySettings

P = ParamSpec("P")
T = TypeVar("T")

PASS_METHODS = ("GET", "HEAD", "OPTIONS")
REJECTION = {"error": "The request holds text that looks tampered with.", "code": "rejected"}


class Proxy:
    def __init__(self, settings: GatewaySettings, upstream: Upstream, metrics: GatewayMetrics):
        self._settings = settings
        self._upstream = upstream
        self._metrics = metrics
        self._routes = {route.encode() for route in settings.routes}
        self._pass_routes = {route.encode() for route in settings.pass_routes}
        self._allowed_query = {name.encode() for name in settings.allowed_query}
        self._text_path = settings.text_field.split(".")
        self._label_path = settings.label_field.split(".")
        self._name = crossing.pseudonym()
        self._side_checks: set[asyncio.Task[None]] = set()

    async def handle(self, exchange: Exchange) -> None:
        scope, mode = exchange.scope, exchange.service.policy.mode_of(exchange.caller)
        exchange.own_headers = crossing.cors(exchange.headers.get(b"origin"))
        try:
            crossing.check_syntax(scope["state"]["target"], scope["headers"])
            crossing.check_loop(scope["headers"], self._name)
        except Refusal:
            self._metrics.requests["refused"].inc()
            raise
        exchange.route = self._route_of(exchange)
        client = scope["client"][0] if scope["client"] else "unknown"
        via = b"%s %s" % (scope["http_version"].encode(), self._name)
        headers = crossing.from_client(scope["headers"], client, exchange.id, via)
        if mode in BLOCKING_MODES:
            await self._enforce(exchange, headers, mode)
        elif mode == "flag":
            await self._flag(exchange, headers)
        else:
            await self._shadow(exchange, headers)

    def _route_of(self, exchange: Exchange) -> str:
        # The path as sent: `//predict` and `/%70redict` are not the route, whatever they may
        # mean to the upstream.
        method, path = exchange.scope["method"], exchange.path
        if method == "POST" and path in self._routes:
            return "gateway"
        preflight = method == "OPTIONS" and b"access-control-request-method" in exchange.headers
        passes = path in self._pass_routes or (preflight and path in self._routes)
        return "pass" if passes and method in PASS_METHODS and not has_body(exchange) else "other"

    async def _enforce(self, exchange: Exchange, headers: Headers, mode: str) -> None:
        try:
            body = await self._admit(exchange, headers)
            checked = None if body is None else await self._check(exchange, body, mode)
        except Refusal:
            self._metrics.requests["refused"].inc()
            raise
        if body is None or checked is None:
            await self._upstream.forward(exchange, headers, None)
        elif any(verdict.reject for verdict in checked.verdicts):
            await self._forward_changed(exchange, headers, body, checked)
        else:
            self._metrics.requests["accepted"].inc()
            answer = await self._upstream.forward(exchange, [*headers, (REJECTED, b"none")], body)
            self._compare([verdict.label for verdict in checked.verdicts], answer)

    async def _forward_changed(
        self, exchange: Exchange, headers: Headers, body: bytes, checked: Checked
    ) -> None:
        """Forwards the repairs in their texts' places, and none of the refused texts."""
        refused, repaired = checked.positions(Action.REFUSED), checked.positions(Action.REPAIRED)
        kept = [place for place, taken in enumerate(checked.actions) if taken is not Action.REFUSED]
        served = [checked.verdicts[place].repaired or checked.verdicts[place] for place in kept]
        changed = None
        if kept and (self._settings.partial_batches or not refused):
            changed = await _aside(len(body), self._change, body, checked)
        if changed is None:
            self._metrics.requests["rejected"].inc()
            exchange.note("rejected", f"texts {refused} were refused")
            await exchange.answer(422, {**REJECTION, "rejected": refused})
            return
        self._metrics.requests["partial" if refused else "repaired"].inc()
        headers = [*crossing.for_another_body(headers), (REJECTED, b"none")]
        headers += listed(REPAIRED, [kept.index(place) for place in repaired])
        added = listed(REJECTED, refused) + listed(REPAIRED, repaired)
        answer = await self._upstream.forward(
            exchange,
            headers,
            changed,
            crossing.exposed(added, exchange.headers.get(b"origin")),
            self._filler(refused, len(checked.verdicts)) if refused else None,
        )
        self._compare([one.label for one in served], answer)

    def _change(self, body: bytes, checked: Checked) -> bytes | None:
        repairs = {
            place: repaired.text
            for place in checked.positions(Action.REPAIRED)
            if (repaired := checked.verdicts[place].repaired)
        }
        if repairs:
            body = splice.replace_texts(body, self._text_path, repairs)
        if refused := checked.positions(Action.REFUSED):
            return splice.drop_texts(body, self._text_path, refused)
        return body

    def _filler(self, refused: list[int], count: int) -> Rewrite:
        def fill(answer: bytes) -> bytes:
            if whole := splice.insert_rejected(answer, self._label_path, refused, count):
                return whole
            self._metrics.upstream_errors.labels("failed").inc()
            raise Refusal(
                Problem.UPSTREAM_FAILED,
                "the upstream's answer has no list with an item for each text (--partial-batches)",
            )

        return fill

    async def _flag(self, exchange: Exchange, headers: Headers) -> None:
        body, checked, flag = None, None, [(REJECTED, b"unchecked")]
        try:
            if (body := await self._admit(exchange, headers)) is not None:
                checked = await self._check(exchange, body, "flag")
                flag = listed(REJECTED, checked.positions(Action.FLAGGED)) or [(REJECTED, b"none")]
        except Refusal as refusal:
            self._count_skipped(exchange, refusal)
        answer = None
        try:
            answer = await self._upstream.forward(exchange, headers + flag, body)
        finally:
            if checked:
                self._count_forwarded(checked, answer)

    async def _shadow(self, exchange: Exchange, headers: Headers) -> None:
        body, answer = None, None
        try:
            body = await self._admit(exchange, headers)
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
        path = exchange.path
        if exchange.route == "other":
            allowed = ["POST"] * (path in self._routes)
            allowed += PASS_METHODS * (path in self._pass_routes)
            if not allowed:
                raise Refusal(Problem.NOT_FOUND, "no such route")
            if exchange.scope["method"] in allowed:
                raise Refusal(Problem.MALFORMED, "this route takes no body")
            allow = ", ".join(allowed)
            raise Refusal(Problem.METHOD_NOT_ALLOWED, f"use {allow}", allow=allow)
        reading.check_target(exchange.query, headers, self._allowed_query)
        if exchange.route == "pass":
            self._metrics.requests["passed"].inc()
            return None
        reading.check_json_headers(headers)
        return await exchange.read_body()

    async def _check(self, exchange: Exchange, body: bytes, mode: str) -> Checked:
        limit, allowed = exchange.service.settings.max_texts, self._settings.allowed_fields
        texts = await _aside(len(body), reading.read_texts, body, self._text_path, limit, allowed)
        return await exchange.check(texts, mode)

    async def _check_aside(self, exchange: Exchange, body: bytes, answer: Answer | None) -> None:
        try:
            with exchange.service.holding(len(body)):
                checked = await self._check(exchange, body, "shadow")
        except Refusal as refusal:
            self._count_skipped(exchange, refusal)
        else:
            self._count_forwarded(checked, answer)

    def _count_forwarded(self, checked: Checked, answer: Answer | None) -> None:
        rejected = any(verdict.reject for verdict in checked.verdicts)
        self._metrics.requests["rejected" if rejected else "accepted"].inc()
        if answer:
            self._compare([verdict.label for verdict in checked.verdicts], answer)

    def _count_skipped(self, exchange: Exchange, refusal: Refusal) -> None:
        if exchange.route == "gateway" and refusal.problem is not Problem.OVERLOADED:
            log(
                logging.INFO,
                "forwarded unchecked",
                request_id=exchange.id,
                caller=exchange.caller,
                problem=refusal.problem,
                cause=str(refusal),
            )
        if exchange.route == "gateway" or has_body(exchange) or exchange.query:
            self._metrics.count_unchecked(refusal.problem)
        else:
            self._metrics.requests["passed"].inc()

    def _compare(self, labels: Sequence[str], answer: Answer) -> None:
        if labels and answer.status == 200:
            theirs = read_labels(answer.body, answer.encoding, self._label_path, len(labels))
            self._metrics.count_labels(labels, theirs)


async def _aside(size: int, work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Work on a large body goes to a thread, so that other requests are served meanwhile."""
    if size <= SMALL_BODY_BYTES:
        return work(*args, **kwargs)
    return await asyncio.to_thread(work, *args, **kwargs)
