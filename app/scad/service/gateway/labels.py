"""Reads the upstream's labels from its answer, to compare them with the guard's."""

import zlib
from collections.abc import Sequence
from typing import Any

import orjson

MAX_ANSWER_BYTES = 2**20


def read_labels(body: bytes, encoding: str, path: Sequence[str], count: int) -> list[str] | None:
    """One label for each of `count` texts, or None if the answer has another form."""
    try:
        if encoding.lower() in ("gzip", "deflate"):
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_ANSWER_BYTES)
        rows = _items(orjson.loads(body))
        for key in path[:-1]:
            rows = [item for row in rows for item in _items(row[key])]
        if count == 1 and len(rows) > 1:
            rows = [rows]
        labels = [label for row in rows for label in _items(_likeliest(row)[path[-1]])]
    except (zlib.error, ValueError, LookupError, TypeError):
        return None
    if len(labels) == count and all(isinstance(label, str) for label in labels):
        return labels
    return None


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _likeliest(row: Any) -> Any:
    return max(row, key=lambda entry: entry["score"]) if isinstance(row, list) else row
