"""The routes of `scad serve`, which are also the gateway's admin port."""

from importlib.metadata import version
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from scad.service import openapi, predict, schemas
from scad.service.exchange import Exchange, as_asgi
from scad.service.problems import Problem, Refusal
from scad.service.state import Service

PROBES = ("/health/live", "/health/ready", "/metrics")

router = APIRouter()


@router.post(
    "/v1/score",
    response_model=schemas.ScoreResponse,
    responses=openapi.errors(),
    openapi_extra=openapi.request_body(schemas.ScoreRequest),
)
async def score(request: Request) -> Response:
    """A verdict for each text, in the same order."""
    exchange = _authorized(request)
    texts = schemas.parse(schemas.ScoreRequest, await _json_body(exchange)).texts
    scorer = exchange.service.scorer
    artifact = scorer.guard.artifact.manifest.id
    verdicts = await exchange.while_connected(scorer.submit(texts, exchange.id))
    return _json({"artifact": artifact, "results": [verdict.as_dict() for verdict in verdicts]})


@router.post(
    "/predict",
    response_model=list[schemas.Prediction] | list[list[schemas.Prediction]],
    responses=openapi.errors(),
    openapi_extra=openapi.request_body(schemas.PredictRequest),
)
async def classify(request: Request) -> Response:
    """The classifier's labels, likeliest first. A rejected text gets the one label `REJECTED`."""
    exchange = _authorized(request)
    body = schemas.parse(schemas.PredictRequest, await _json_body(exchange))
    service = exchange.service
    labels, enforce = service.scorer.guard.classifier.labels, service.mode == "enforce"
    work = service.scorer.submit(predict.texts_of(body), exchange.id)
    verdicts = await exchange.while_connected(work)
    nest_single = service.settings.nest_single
    return _json(
        predict.predictions(body, verdicts, labels, enforce=enforce, nest_single=nest_single)
    )


@router.get("/v1/info", response_model=dict[str, Any], responses=openapi.errors(401))
async def info(request: Request) -> Response:
    """The artifact, the device, the mode and the limits."""
    service = _authorized(request).service
    limits = ("max_texts", "max_text_chars", "max_body_bytes", "request_timeout")
    return _json(
        service.scorer.guard.info()
        | {"mode": service.mode, "limits": {key: getattr(service.settings, key) for key in limits}}
    )


@router.get(
    "/health/live", response_model=schemas.Health, responses={503: {"model": schemas.Health}}
)
async def live(request: Request) -> Response:
    """Fails when only a restart will help."""
    if _exchange(request).service.live:
        return _json({"status": "ok"})
    return _json({"status": "scorer stopped"}, 503)


@router.get(
    "/health/ready", response_model=schemas.Health, responses={503: {"model": schemas.Health}}
)
async def ready(request: Request) -> Response:
    """Fails when new requests should go elsewhere."""
    service = _exchange(request).service
    if service.ready:
        return _json({"status": "ok"})
    return _json({"status": "draining" if service.draining else "scorer stopped"}, 503)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(request: Request) -> Response:
    """Prometheus metrics."""
    text = generate_latest(_exchange(request).service.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


SCORING_ROUTES = {"/v1/score": score, "/predict": classify}


def create_app(service: Service) -> ASGIApp:
    app = FastAPIOffline(
        title="scad-guard",
        version=version("scad-guard"),
        description="Rejects texts crafted to fool a text classifier.",
        routes=router.routes,
        redoc_url=None,
        redirect_slashes=False,
        # An exporter that the environment sets up would be sent URLs and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: _reraise, Exception: _reraise},
    )
    app.openapi = lambda: openapi.document(  # type: ignore[method-assign]
        app, service.settings, needs_key=bool(service.keys.digests)
    )
    service.metrics.add_routes(*SCORING_ROUTES, "other")

    async def handle(exchange: Exchange) -> None:
        scope, path = exchange.scope, exchange.scope["path"]
        scope["exchange"] = exchange
        if path in PROBES:
            exchange.route = None
        elif path in SCORING_ROUTES:
            exchange.route = path
            if scope["method"] == "POST":
                # These use none of FastAPI's middleware, whose time would come out of the model's.
                response = await SCORING_ROUTES[path](Request(scope))
                await response(scope, exchange.receive, exchange.send)
                return
        try:
            await app(scope, exchange.receive, exchange.send)
        except HTTPException as error:
            if error.status_code == 405:
                allow = (error.headers or {}).get("Allow", "GET")
                raise Refusal(Problem.METHOD_NOT_ALLOWED, f"use {allow}", allow=allow) from None
            raise Refusal(Problem.NOT_FOUND, "no such route; see /docs") from None

    return as_asgi(service, handle)


async def _reraise(request: Request, error: Exception) -> Response:
    """Keeps FastAPI from answering: `Exchange` gives every error the same form."""
    raise error


def _exchange(request: Request) -> Exchange:
    exchange: Exchange = request.scope["exchange"]
    return exchange


def _authorized(request: Request) -> Exchange:
    exchange = _exchange(request)
    exchange.service.keys.check(exchange.headers.get(b"authorization"))
    return exchange


async def _json_body(exchange: Exchange) -> bytes:
    # A web page can make a browser post a form or plain text to a server on loopback.
    media_type = exchange.headers.get(b"content-type", b"").partition(b";")[0]
    if media_type.strip().lower() != b"application/json":
        raise Refusal(Problem.UNSUPPORTED_MEDIA_TYPE, "send `Content-Type: application/json`")
    if exchange.headers.get(b"content-encoding", b"identity").lower() != b"identity":
        raise Refusal(Problem.UNSUPPORTED_MEDIA_TYPE, "send the body uncompressed")
    return await exchange.read_body()


def _json(content: object, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")
