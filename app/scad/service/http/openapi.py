"""The OpenAPI document, and the page that shows it."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple, NoReturn

from fastapi import Request
from fastapi_offline import FastAPIOffline
from pydantic import TypeAdapter
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from scad.service.http.schemas import Body, Error, Health
from scad.service.problems import Problem, Refusal
from scad.service.settings import Settings

_KEY_ERRORS = {
    401: "The key is missing or wrong.",
    403: "A client key opens only `/predict`.",
}
_SCORING_ERRORS = {
    400: "The body is not JSON.",
    408: "The body came too slowly.",
    413: "A limit is passed; the message names it.",
    415: "The body is compressed or not `application/json`.",
    422: "The JSON has the wrong shape, or a field that would change what the classifier reads.",
    429: "The queue is full; see `Retry-After`.",
    500: "A text could not be checked.",
    503: "The scorer has stopped.",
    504: "The request's deadline passed.",
}


class Operation(NamedTuple):
    path: str
    method: str
    handler: Callable[..., object]
    body: type[Body] | None
    answer: Any
    needs_key: bool


def docs_app(document: Callable[[], dict[str, Any]]) -> ASGIApp:
    """Serves /docs, its files and /openapi.json. For any other path it raises a `Refusal`."""
    app = FastAPIOffline(
        title="scad-guard",
        redoc_url=None,
        redirect_slashes=False,
        # An exporter that the environment sets up would be sent URLs and exception messages.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: _refuse, Exception: _refuse},
    )
    app.openapi = document  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: Exception) -> NoReturn:
    """Keeps FastAPI from answering: `Exchange` gives every error the same form."""
    if not isinstance(error, HTTPException):
        raise error
    if error.status_code == 405:
        raise Refusal(Problem.METHOD_NOT_ALLOWED, "use GET", allow="GET")
    raise Refusal(Problem.NOT_FOUND, "no such route; see /docs")


def document(operations: Sequence[Operation], settings: Settings) -> dict[str, Any]:
    components: dict[str, Any] = {}

    def content(kind: Any) -> dict[str, Any]:
        schema = TypeAdapter(kind).json_schema(ref_template="#/components/schemas/{model}")
        components.update(schema.pop("$defs", {}))
        for field in ("texts", "inputs"):
            if field in schema.get("properties", ()):
                _add_limits(schema["properties"][field], settings)
        return {
            "content": {"text/plain" if kind is str else "application/json": {"schema": schema}}
        }

    def describe(operation: Operation) -> dict[str, Any]:
        errors = (_KEY_ERRORS if operation.needs_key else {}) | (
            _SCORING_ERRORS if operation.body else {}
        )
        answers = {200: ("Done.", operation.answer)}
        answers |= {status: (meaning, Error) for status, meaning in errors.items()}
        if operation.answer is Health:
            answers[503] = ("Failing.", Health)
        described: dict[str, Any] = {
            "operationId": operation.handler.__name__,
            "summary": operation.handler.__doc__,
            "responses": {
                str(status): {"description": meaning, **content(kind)}
                for status, (meaning, kind) in sorted(answers.items())
            },
        }
        if operation.body:
            described["requestBody"] = {"required": True, **content(operation.body)}
        if operation.needs_key:
            described["security"] = [{"key": []}]
        return described

    return {
        "openapi": "3.1.0",
        "info": {
            "title": "scad-guard",
            "version": version("scad-guard"),
            "description": "Rejects texts crafted to fool a text classifier.",
        },
        "paths": {one.path: {one.method.lower(): describe(one)} for one in operations},
        "components": {
            "schemas": components,
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _add_limits(schema: dict[str, Any], settings: Settings) -> None:
    for shape in schema.get("anyOf", [schema]):
        if shape["type"] == "string":
            shape["maxLength"] = settings.max_text_chars
        else:
            shape.setdefault("maxItems", settings.max_texts)
            _add_limits(shape["items"], settings)
