"""A file's records -> its texts, and the reason for each record that gives none."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from scad.corpus.fields import choices, texts_at, value_at
from scad.corpus.formats import records_of
from scad.corpus.layout import Fault, Layout, Record, RecordError, ending, unreadable
from scad.corpus.limits import MAX_TEXT_CHARACTERS, look_ahead

_RECORDS_TO_SEE_ONE_COLUMN = 10
_RECORDS_TO_FIND_A_TEXT = 20_000
_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


class Entry(NamedTuple):
    """`kept` has the fields that were asked for, but for those that the record lacks."""

    line: int
    texts: list[str] | RecordError
    kept: dict[str, object]
    field: str | None = None


def read_entries(path: Path, layout: Layout, keep: Sequence[str] = ()) -> Iterator[Entry]:
    """One for each record. A file in which no record gives a text is an error."""
    entries = _entries(path, layout, keep)
    faulty: list[Entry] = []
    for entry in islice(entries, _RECORDS_TO_FIND_A_TEXT):
        if not isinstance(entry.texts, RecordError) or entry.texts.fault is Fault.TOO_LONG:
            yield from chain(faulty, [entry], entries)
            return
        faulty.append(entry)
    if faulty:
        # The longest cause lists the most fields.
        telling = max(faulty, key=lambda entry: len(str(entry.texts)))
        raise unreadable(path, telling.line, telling.texts)


def _entries(path: Path, layout: Layout, keep: Sequence[str]) -> Iterator[Entry]:
    records = records_of(path, layout, (*layout.fields, *keep))
    head = look_ahead(records, _RECORDS_TO_SEE_ONE_COLUMN, _characters)
    whole = [record for _, record in head if not isinstance(record, RecordError)]
    seen = {name: value for record in whole for name, value in record.items()}
    field = None if layout.borrowed else layout.text_field
    alone = not field and len(seen) == 1 and not _first_present(seen, layout.fields)
    if alone:
        (field,) = seen
    for line, record in chain(head, records):
        if isinstance(record, RecordError):
            yield Entry(line, record, {})
            continue
        if alone and len(record) > 1:
            raise unreadable(path, line, _no_usual_field(record, layout))
        texts: list[str] | RecordError
        try:
            if not (field := field or _first_present(record, layout.fields)):
                raise _no_usual_field(record, layout)
            texts = texts_at(record, field, layout.field_flag)
        except RecordError as error:
            texts = _with_hint(path, error, layout)
        yield Entry(line, texts, _kept(record, keep) if keep else {}, field)


def _characters(record: Record | RecordError) -> int:
    """A nested value counts as long, since its size would take a walk to tell."""
    values = () if isinstance(record, RecordError) else record.values()
    nested = any(isinstance(value, list | dict) for value in values)
    return sum(len(v) for v in values if isinstance(v, str)) + nested * (MAX_TEXT_CHARACTERS + 1)


def _first_present(record: Record, fields: Sequence[str]) -> str | None:
    return next(iter(_kept(record, fields)), None)


def _kept(record: Record, fields: Sequence[str]) -> dict[str, object]:
    kept = {}
    for field in fields:
        with suppress(RecordError):
            kept[field] = value_at(record, field, "")
    return kept


def _no_usual_field(record: Record, layout: Layout) -> RecordError:
    cause = f"no column is one of {', '.join(layout.fields)}; {choices(record, layout.field_flag)}"
    return RecordError(cause, Fault.NO_TEXT)


def _with_hint(path: Path, error: RecordError, layout: Layout) -> RecordError:
    """A new error, which unlike one that was raised does not hold on to its record."""
    hint = ""
    if ending(path) in _TABLES and str(error).endswith(layout.field_flag):
        hint = ", and add --no-header if these are no names" if layout.header else ", by number"
    return RecordError(f"{error}{hint}", error.fault)
