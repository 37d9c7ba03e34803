"""What a caller passes for "texts" -> a list of strings."""

import math
from collections.abc import Iterable, Mapping
from typing import Any


def as_texts(texts: Iterable[str]) -> list[str]:
    """Refuses what would iterate as something else than its texts, such as column names."""
    kind = type(texts)
    if isinstance(texts, str | bytes):
        raise TypeError("score takes a list of texts, not one string")
    if isinstance(texts, Mapping) or hasattr(kind, "columns") or hasattr(kind, "column_names"):
        raise TypeError(
            f"score takes a list of texts, not a whole {kind.__name__}; pass one column, as in "
            'guard.score(frame["text"])'
        )
    listed: list[Any] = list(getattr(kind, "to_pylist", iter)(texts))  # Arrow yields no `str`
    for position, text in enumerate(listed):
        if not isinstance(text, str):
            cause = "null; drop or fill the nulls" if _is_null(text) else type(text).__name__
            raise TypeError(f"score takes strings, and the text at position {position} is {cause}")
    return listed


def _is_null(value: object) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ == "NAType"
