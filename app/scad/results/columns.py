"""The columns of a result file."""

import json
from collections.abc import Sequence
from typing import Any

from scad.results.rows import Result

OWN_COLUMNS = (
    *("line", "reject", "reason", "score", "p_value", "label", "confidence"),
    *("subspace", "log_likelihood", "radius", "residual", "suspects", "repaired", "error"),
)

to_json = json.JSONEncoder(default=str).encode


def kept_names(keep: Sequence[str]) -> list[str]:
    """A kept `label` becomes `input_label`, so that neither it nor the verdict's is lost."""
    names: list[str] = []
    for field in keep:
        name = field
        while name.lower() in OWN_COLUMNS or name in names or (name != field and name in keep):
            name = f"input_{name}"
        names.append(name)
    return names


def own_fields(result: Result) -> dict[str, Any]:
    """An error has no `reject`, so that no program takes it for an accepted text."""
    if isinstance(result.outcome, str):
        return {"line": result.line, "error": result.outcome}
    return result.outcome.as_dict()
