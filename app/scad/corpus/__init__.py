"""Users' files as a stream of texts; docs/files.md states the rules.

Whatever cannot be read in exactly one way is an InputError that names the file, line and cause.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from scad.corpus.fields import default_field, label_at, texts_at
from scad.corpus.formats import Record, read_records
from scad.corpus.lines import unreadable
from scad.errors import InputError

__all__ = ["Row", "read_labelled", "read_records", "read_rows", "sample_rows"]

_RECORDS_TO_CHOOSE_A_FIELD = 10


@dataclass(frozen=True, slots=True)
class Row:
    """A text and the line on which its record starts (in Parquet, its row), counted from 1."""

    text: str
    line: int


def read_rows(path: str | Path, text_field: str | None = None) -> Iterator[Row]:
    """Stream the texts in file order: one for each record, or for each item of a list."""
    return (row for row, _ in _rows_and_records(Path(path), text_field))


def read_labelled(
    path: Path, text_field: str | None, label_field: str
) -> Iterator[tuple[Row, str]]:
    """Each text with its class's name. The texts of a list share their record's."""
    for row, record in _rows_and_records(path, text_field, label_field):
        try:
            yield row, label_at(record, label_field)
        except ValueError as error:
            raise unreadable(path, row.line, str(error)) from error


def _rows_and_records(
    path: Path, text_field: str | None, label_field: str | None = None
) -> Iterator[tuple[Row, Record]]:
    records = read_records(path)
    head = list(islice(records, _RECORDS_TO_CHOOSE_A_FIELD))
    if not head:
        return
    field = text_field or default_field(path, head, label_field)
    for line, record in chain(head, records):
        try:
            texts = texts_at(record, field)
        except ValueError as error:
            raise unreadable(path, line, str(error)) from error
        for text in texts:
            yield Row(text, line), record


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
