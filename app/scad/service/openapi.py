"""The OpenAPI document. Routes read their own bodies, so FastAPI is told of them here."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from scad.service.schemas import Body, Error, PredictRequest, ScoreRequest
from scad.service.settings import Settings

_REFERENCE = "#/components/schemas/{model}"
_ERRORS = {
    400: "The body is not JSON.",
    401: "The API key is missing or wrong.",
    408: "The body came too slowly.",
    413: "A limit is passed; the message names it.",
    415: "The body is compressed or not `application/json`.",
    422: "The JSON has the wrong shape.",
    429: "The queue is full; see `Retry-After`.",
    500: "A text could not be checked.",
    503: "The scorer has stopped.",
    504: "The request's deadline passed.",
}
PROTECTED = ("/v1/score", "/predict", "/v1/info")


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """The given error answers, or all of them."""
    return {
        status: {"model": Error, "description": _ERRORS[status]} for status in statuses or _ERRORS
    }


def request_body(model: type[Body]) -> dict[str, Any]:
    schema = {"$ref": _REFERENCE.format(model=model.__name__)}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def document(app: FastAPI, settings: Settings, needs_key: bool) -> dict[str, Any]:
    spec = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    _, bodies = models_json_schema(
        [(ScoreRequest, "validation"), (PredictRequest, "validation")], ref_template=_REFERENCE
    )
    _add_limits(bodies["$defs"]["ScoreRequest"]["properties"]["texts"], settings)
    for shape in bodies["$defs"]["PredictRequest"]["properties"]["inputs"]["anyOf"]:
        _add_limits(shape, settings)
    spec["components"]["schemas"] |= bodies["$defs"]
    if needs_key:
        spec["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path in PROTECTED:
            for operation in spec["paths"][path].values():
                operation["security"] = [{"key": []}]
    return spec


def _add_limits(schema: dict[str, Any], settings: Settings) -> None:
    if schema["type"] == "string":
        schema["maxLength"] = settings.max_text_chars
    else:
        schema.setdefault("maxItems", settings.max_texts)
        _add_limits(schema["items"], settings)
