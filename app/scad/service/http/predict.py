"""`POST /predict` in the formats of Hugging Face and text-embeddings-inference."""

from collections.abc import Sequence

from scad.policy import Action
from scad.service import limits, steering
from scad.service.checker import Checked
from scad.service.http.schemas import PredictRequest
from scad.verdict import Verdict

REJECTED = "REJECTED"


def texts_of(request: PredictRequest) -> list[str]:
    """Refuses fields with which the classifier's own server would have read other text."""
    if request.model_extra:
        limits.check_keys(request.model_extra)
        steering.check_fields(request.model_extra, "inputs")
    if request.parameters:
        steering.check_parameters(request.parameters.model_extra)
    if isinstance(request.inputs, str):
        return [request.inputs]
    return [item if isinstance(item, str) else item[0] for item in request.inputs]


def predictions(request: PredictRequest, checked: Checked, *, nest_single: bool) -> object:
    top_k = request.parameters.top_k if request.parameters else None
    labels = checked.manifest.labels
    rows = [
        _ranked(labels, verdict, action)[:top_k]
        for verdict, action in zip(checked.verdicts, checked.actions, strict=True)
    ]
    # The two formats differ only here. Hugging Face's client always sends `parameters`,
    # which text-embeddings-inference does not have.
    nested = nest_single or "parameters" in request.model_fields_set
    return rows[0] if isinstance(request.inputs, str) and not nested else rows


def _ranked(labels: Sequence[str], verdict: Verdict, action: Action) -> list[dict[str, object]]:
    if action is Action.REFUSED:
        return [{"label": REJECTED, "score": 1.0}]
    served = verdict.repaired if verdict.repaired and action is Action.REPAIRED else verdict
    pairs = sorted(zip(labels, served.probabilities, strict=True), key=lambda pair: -pair[1])
    return [{"label": label, "score": score} for label, score in pairs]
