"""Users' files as a stream of texts; docs/files.md states the rules.

Whatever cannot be read in exactly one way is an InputError that names the file, line and cause.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from scad.corpus.fields import default_field, texts_at
from scad.corpus.formats import read_records
from scad.corpus.lines import unreadable
from scad.errors import InputError

__all__ = ["Row", "read_records", "read_rows", "sample_rows"]

_RECORDS_TO_CHOOSE_A_FIELD = 10


@dataclass(frozen=True, slots=True)
class Row:
    """A text and the line on which its record starts (in Parquet, its row), counted from 1."""

    text: str
    line: int


def read_rows(path: str | Path, text_field: str | None = None) -> Iterator[Row]:
    """Stream the texts in file order: one for each record, or for each item of a list."""
    path = Path(path)
    records = read_records(path)
    head = list(islice(records, _RECORDS_TO_CHOOSE_A_FIELD))
    if not head:
        return
    field = text_field or default_field(path, head)
    for line, record in chain(head, records):
        try:
            texts = texts_at(record, field)
        except ValueError as error:
            raise unreadable(path, line, str(error)) from error
        for text in texts:
            yield Row(text, line)


def sample_rows(
    path: str | Path, limit: int, seed: int, text_field: str | None = None
) -> list[Row]:
    """A uniform sample of at most `limit` texts, in file order, holding no more in memory."""
    if limit < 1:
        raise InputError(f"cannot sample {limit} texts from {path}: the limit must be at least 1")
    generator = random.Random(seed)
    reservoir: list[tuple[int, Row]] = []
    for position, row in enumerate(read_rows(path, text_field)):
        if position < limit:
            reservoir.append((position, row))
        elif (slot := generator.randrange(position + 1)) < limit:
            reservoir[slot] = (position, row)
    return [row for _, row in sorted(reservoir)]
