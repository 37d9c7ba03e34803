"""`POST /predict` in the formats of Hugging Face and text-embeddings-inference."""

from collections.abc import Sequence

from scad.service.schemas import PredictRequest
from scad.verdict import Verdict

REJECTED = "REJECTED"


def texts_of(request: PredictRequest) -> list[str]:
    if isinstance(request.inputs, str):
        return [request.inputs]
    return [item if isinstance(item, str) else item[0] for item in request.inputs]


def predictions(
    request: PredictRequest,
    verdicts: Sequence[Verdict],
    labels: Sequence[str],
    *,
    enforce: bool,
    nest_single: bool,
) -> object:
    top_k = request.parameters.top_k if request.parameters else None
    rows = [
        [{"label": REJECTED, "score": 1.0}]
        if enforce and verdict.reject
        else _ranked(labels, verdict.probabilities)[:top_k]
        for verdict in verdicts
    ]
    # The two formats differ only here. Hugging Face's client always sends `parameters`,
    # which text-embeddings-inference does not have.
    nested = nest_single or "parameters" in request.model_fields_set
    return rows[0] if isinstance(request.inputs, str) and not nested else rows


def _ranked(labels: Sequence[str], probabilities: Sequence[float]) -> list[dict[str, object]]:
    pairs = sorted(zip(labels, probabilities, strict=True), key=lambda pair: -pair[1])
    return [{"label": label, "score": score} for label, score in pairs]
