"""Users' files as a stream of texts; docs/files.md states the rules.

Whatever cannot be read in exactly one way is an InputError that names the file, line and cause.
"""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scad.corpus.entries import read_entries
from scad.corpus.fields import choices, class_name
from scad.corpus.formats import records_of
from scad.corpus.layout import Fault, Layout, Record, RecordError, unreadable
from scad.corpus.skipped import Skipped
from scad.errors import InputError

__all__ = ["Layout", "Row", "Skipped", "read_labelled", "read_records", "read_rows", "sample_rows"]

_USUAL = Layout()


@dataclass(frozen=True, slots=True)
class Row:
    """A text, the line on which its record starts (from 1), and the fields that `keep` named."""

    text: str
    line: int
    kept: tuple[object, ...] = ()


def read_records(
    path: str | Path, layout: Layout = _USUAL, fields: Sequence[str] | None = None
) -> Iterator[tuple[int, Record]]:
    """(line, record) for each row that is not blank. A table's column names are in lower case.

    Name the `fields` that will be looked up, so that Parquet's other columns are not read.
    """
    for line, record in records_of(Path(path), layout, fields):
        if isinstance(record, RecordError):
            raise unreadable(Path(path), line, record)
        yield line, record


def read_rows(
    path: str | Path,
    layout: Layout = _USUAL,
    skipped: Skipped | None = None,
    keep: Sequence[str] = (),
) -> Iterator[Row]:
    """The texts in file order: one for each record, or for each item of a list.

    A record that gives no text is an error, unless `skipped` is there to count it.
    """
    path = Path(path)
    for line, texts, kept, _ in read_entries(path, layout, keep):
        if skipped is not None:
            skipped.records += 1
        if not isinstance(texts, RecordError):
            values = tuple(map(kept.get, keep))
            for text in texts:
                yield Row(text, line, values)
        elif skipped is None or texts.fault is Fault.TOO_LONG:
            raise unreadable(path, line, texts)
        else:
            skipped.add(line, texts)
    if skipped is not None:
        skipped.check(path)


def read_labelled(path: Path, layout: Layout, label_field: str) -> Iterator[tuple[Row, str]]:
    """Each text with its class's name. The texts of a list share their record's."""
    line, first = next(read_records(path, layout, ()), (0, {}))
    if [name.lower() for name in first] == [label_field.lower()]:
        raise unreadable(path, line, f"there is no text beside {label_field!r}")
    for line, texts, kept, _ in read_entries(path, layout, [label_field]):
        try:
            if isinstance(texts, RecordError):
                raise texts
            if not kept:
                raise RecordError(f"no {label_field!r}; {choices(first, '--label-field')}")
            label = class_name(kept[label_field], label_field)
        except RecordError as error:
            raise unreadable(path, line, error) from error
        for text in texts:
            yield Row(text, line), label


def sample_rows(
    path: str | Path,
    limit: int,
    seed: int,
    layout: Layout = _USUAL,
    skipped: Skipped | None = None,
    keep: Sequence[str] = (),
) -> list[Row]:
    """A uniform sample of at most `limit` texts, in file order, holding no more in memory."""
    if limit < 1:
        raise InputError(f"cannot sample {limit} texts from {path}: the limit must be at least 1")
    generator = random.Random(seed)
    reservoir: list[tuple[int, Row]] = []
    for position, row in enumerate(read_rows(path, layout, skipped, keep)):
        if position < limit:
            reservoir.append((position, row))
        elif (slot := generator.randrange(position + 1)) < limit:
            reservoir[slot] = (position, row)
    return [row for _, row in sorted(reservoir)]
