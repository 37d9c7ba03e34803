"""The routes of `scad serve`, which are also the gateway's admin port."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any, NamedTuple

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.types import ASGIApp

from scad.policy import REPORT, Action
from scad.service.http import openapi, predict, schemas
from scad.service.http.exchange import REPAIRED, Exchange, as_asgi, listed
from scad.service.http.openapi import Operation
from scad.service.problems import Problem, Refusal
from scad.service.state import Service


class Access(Enum):
    ANYONE = auto()
    CLIENTS = auto()
    OPERATORS = auto()


class Route(NamedTuple):
    handler: Callable[[Exchange], Awaitable[None]]
    access: Access
    answer: Any
    body: type[schemas.Body] | None = None

    @property
    def method(self) -> str:
        return "POST" if self.body else "GET"


async def score(exchange: Exchange) -> None:
    """A verdict for each text, in the same order."""
    texts = schemas.parse(schemas.ScoreRequest, await _json_body(exchange)).texts
    checked = await exchange.check(texts, REPORT)
    results = [verdict.as_dict() for verdict in checked.verdicts]
    await exchange.answer(200, {"artifact": checked.manifest.id, "results": results})


async def classify(exchange: Exchange) -> None:
    """The classifier's labels, likeliest first. A refused text gets the one label `REJECTED`."""
    service = exchange.service
    request = schemas.parse(schemas.PredictRequest, await _json_body(exchange))
    checked = await exchange.check(
        predict.texts_of(request), service.policy.mode_of(exchange.caller)
    )
    content = predict.predictions(request, checked, nest_single=service.settings.nest_single)
    await exchange.answer(200, content, listed(REPAIRED, checked.positions(Action.REPAIRED)))


async def info(exchange: Exchange) -> None:
    """The artifact, the device, the mode and the limits."""
    service = exchange.service
    backend, settings = service.checker.backend, service.settings
    limits = ("max_texts", "max_text_chars", "max_body_bytes", "request_timeout")
    own = {
        "workers": backend.workers,
        "mode": service.policy.mode,
        "callers": service.policy.callers,
        "allowed_texts": len(service.policy.allowed),
        "memory": settings.memory_store,
        "limits": {key: getattr(settings, key) for key in limits},
    }
    await exchange.answer(200, backend.info | own)


async def live(exchange: Exchange) -> None:
    """Fails when only a restart will help."""
    await _health(exchange, "ok" if exchange.service.live else "scorer stopped")


async def ready(exchange: Exchange) -> None:
    """Fails when new requests should go elsewhere."""
    service = exchange.service
    fault = "draining" if service.draining else "scorer stopped"
    await _health(exchange, "ok" if service.ready else fault)


async def metrics(exchange: Exchange) -> None:
    """Prometheus metrics."""
    text = generate_latest(exchange.service.metrics.registry)
    await exchange.respond(200, text, CONTENT_TYPE_PLAIN_0_0_4.encode())


Routes = dict[str, Route]

SCORING: Routes = {
    "/v1/score": Route(score, Access.OPERATORS, schemas.ScoreResponse, schemas.ScoreRequest),
    "/predict": Route(classify, Access.CLIENTS, schemas.Predictions, schemas.PredictRequest),
}
INFO: Routes = {"/v1/info": Route(info, Access.OPERATORS, dict[str, Any])}
HEALTH: Routes = {
    "/health/live": Route(live, Access.ANYONE, schemas.Health),
    "/health/ready": Route(ready, Access.ANYONE, schemas.Health),
}
ADMIN: Routes = HEALTH | {"/metrics": Route(metrics, Access.ANYONE, str)}
BESIDE_ADMIN: Routes = SCORING | INFO | HEALTH
# On a quiet server the metrics give single scores away.
ALONE: Routes = BESIDE_ADMIN | {"/metrics": Route(metrics, Access.OPERATORS, str)}
GATEWAY_ADMIN: Routes = ADMIN | {
    path: route._replace(access=Access.OPERATORS) for path, route in (SCORING | INFO).items()
}


def create_app(service: Service, routes: Routes) -> ASGIApp:
    def operations() -> list[Operation]:
        return [
            Operation(
                path,
                route.method,
                route.handler,
                route.body,
                route.answer,
                needs_key=service.keys.required and route.access is not Access.ANYONE,
            )
            for path, route in routes.items()
        ]

    docs = openapi.docs_app(lambda: openapi.document(operations(), service.settings))
    service.metrics.add_routes(*SCORING, "other")

    async def handle(exchange: Exchange) -> None:
        path = exchange.scope["path"]
        if not (route := routes.get(path)):
            await docs(exchange.scope, exchange.receive, exchange.send)
            return
        exchange.route = path if path in SCORING else None if path in ADMIN else "other"
        if exchange.scope["method"] != route.method:
            raise Refusal(Problem.METHOD_NOT_ALLOWED, f"use {route.method}", allow=route.method)
        if route.access is not Access.ANYONE:
            authorization = exchange.headers.get(b"authorization", b"")
            service.keys.check(authorization, clients_too=route.access is Access.CLIENTS)
        await route.handler(exchange)

    return as_asgi(service, handle)


async def _health(exchange: Exchange, status: str) -> None:
    await exchange.answer(200 if status == "ok" else 503, {"status": status})


async def _json_body(exchange: Exchange) -> bytes:
    # A web page can make a browser post a form or plain text to a server on loopback.
    media_type = exchange.headers.get(b"content-type", b"").partition(b";")[0]
    if media_type.strip().lower() != b"application/json":
        raise Refusal(Problem.UNSUPPORTED_MEDIA_TYPE, "send `Content-Type: application/json`")
    if exchange.headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise Refusal(Problem.UNSUPPORTED_MEDIA_TYPE, "send the body uncompressed")
    return await exchange.read_body()
