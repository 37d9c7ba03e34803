"""The JSON that the routes take and give. Requests are validated; answers only described."""

from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from scad.service.limits import check_structure
from scad.service.problems import Problem, Refusal
from scad.verdict import Kind, Reason

Texts = Annotated[list[str], Field(fail_fast=True)]
OneText = Annotated[list[str], Field(min_length=1, max_length=1, fail_fast=True)]


def _only_bool(value: object) -> object:
    """Pydantic takes 0 for the literal False, even when strict."""
    return value if isinstance(value, bool) else repr(value)


class Body(BaseModel):
    model_config = ConfigDict(strict=True)


class ScoreRequest(Body):
    texts: Texts = Field(
        examples=[["A warm and funny film.", "The film was trerible and borring."]]
    )


class PredictParameters(Body):
    """Fields that leave the input alone, such as `truncation: true`, are taken too."""

    model_config = ConfigDict(extra="allow", json_schema_extra={"additionalProperties": False})

    top_k: int | None = Field(None, ge=1, description="Give only the likeliest labels.")
    function_to_apply: Literal["softmax"] | None = None


class PredictRequest(Body):
    model_config = ConfigDict(extra="allow")

    inputs: str | Texts | Annotated[list[OneText], Field(fail_fast=True)] = Field(
        description="A text, a list of texts, or a list of lists of one text.",
        examples=["A warm and funny film."],
    )
    parameters: PredictParameters | None = None
    raw_scores: Annotated[Literal[False], BeforeValidator(_only_bool)] | None = None


class SuspectOut(BaseModel):
    start: int = Field(description="In code points, into the text as sent.")
    end: int
    text: str
    repair: str
    kind: Kind


class RepairedOut(BaseModel):
    text: str
    label: str
    confidence: float = Field(ge=0, le=1)


class Result(BaseModel):
    reject: bool
    reason: Reason | None = Field(
        description="`tampered` if p_value is at most the false alarm rate; "
        "`search` if the text is one of a search's near-copies."
    )
    score: float = Field(description="Higher is more suspicious.")
    p_value: float = Field(ge=0, le=1, description="The share of honest texts that score as high.")
    label: str = Field(description="The classifier's own answer.")
    confidence: float = Field(ge=0, le=1)
    subspace: int
    log_likelihood: float
    radius: float
    residual: float
    suspects: list[SuspectOut]
    repaired: RepairedOut | None = Field(
        description="A rejected text with spellings and disguises undone, if that text passes."
    )


class ScoreResponse(BaseModel):
    artifact: str
    results: list[Result]


class Prediction(BaseModel):
    label: str
    score: float


Predictions = list[Prediction] | list[list[Prediction]]


class Health(BaseModel):
    status: Literal["ok", "draining", "scorer stopped"]


class Error(BaseModel):
    error: str
    code: Problem


AnyBody = TypeVar("AnyBody", bound=Body)


def parse(model: type[AnyBody], body: bytes) -> AnyBody:
    check_structure(body)
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        errors = error.errors(include_input=False, include_url=False)
    first = errors[0]
    if first["type"] == "json_invalid":
        raise Refusal(Problem.MALFORMED, first["msg"])
    field = ".".join(map(str, first["loc"])) or "body"
    # Each shape that `inputs` may have fails somewhere; the one that got furthest was meant.
    places = [step for one in errors for step in one["loc"][:3] if isinstance(step, int)]
    if first["loc"][:1] == ("inputs",):
        fault = f"item {max(places)} is not a text; " if places else ""
        message = f"inputs: {fault}send a text, a list of texts, or a list of lists of one text"
    elif first["loc"][:1] == ("texts",) and places:
        message = f"{field}: item {places[0]} is not a text"
    else:
        message = f"{field}: {first['msg']}"
    raise Refusal(Problem.INVALID_REQUEST, message)
