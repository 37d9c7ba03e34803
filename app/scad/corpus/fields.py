"""Where in a record its texts are."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from scad.corpus.formats import Record
from scad.corpus.lines import unreadable
from scad.corpus.tables import DELIMITERS

TEXT_FIELDS = ("text", "sentence", "review")

_COLUMN_NAME = re.compile(r"[\w.-]*\w( \w+)?")
_CELL_BOUNDARY = re.compile(f"[{DELIMITERS}]")
_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_FIELDS_SHOWN = 30


def default_field(path: Path, head: Sequence[tuple[int, Record]], label_field: str | None) -> str:
    """The field to read when the user names none, judged from the file's first records."""
    line, first = head[0]
    for name in TEXT_FIELDS:
        if _key(first, name) is not None:
            return name
    if len(first) != 1:
        wanted = ", ".join(TEXT_FIELDS)
        raise unreadable(path, line, f"no column is one of {wanted}; {_choices(first)}")
    (name,) = first
    if label_field and _key(first, label_field) is not None:
        raise unreadable(path, line, f"there is no text beside {label_field!r}")
    is_table = path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    if is_table and not _heads_a_column(name, [str(record[name]) for _, record in head]):
        cause = (
            f"the first row, {name[:60]!r}, looks like a title or a text and not a header; delete "
            "a title, add the header 'text', name a file with commas or semicolons .csv, or "
            "confirm the column's name with --text-field"
        )
        raise unreadable(path, line, cause)
    return name


def _heads_a_column(name: str, values: Sequence[str]) -> bool:
    """A title above a table, or a list with no header, also parses as one named column."""
    rows = [[cell.strip('" ').lower() for cell in _CELL_BOUNDARY.split(value)] for value in values]
    header_below = any(cell in TEXT_FIELDS for row in rows for cell in row)
    table_below = len(rows[0]) > 1 and all(re.search(rf"[{DELIMITERS}]\S", v) for v in values)
    return bool(_COLUMN_NAME.fullmatch(name)) and not header_below and not table_below


def texts_at(record: Record, field: str) -> list[str]:
    """The texts at a dotted path. Raises ValueError with the cause if there is something else."""
    try:
        return _descend(record, field.split("."), field)
    except RecursionError as error:
        raise ValueError(f"{field!r} is nested too deeply") from error


def _descend(value: object, steps: Sequence[str], field: str) -> list[str]:
    if isinstance(value, list):
        return [text for item in value for text in _descend(item, steps, field)]
    if not steps:
        if value is None or isinstance(value, str):
            return [value or ""]
        hint = f"; {_choices(value)}" if isinstance(value, Mapping) else ""
        raise ValueError(f"{field!r} holds a value of type {type(value).__name__}, not text{hint}")
    if isinstance(value, str):
        # Logs often keep a request's body as a string of JSON.
        with suppress(ValueError):
            value = json.loads(value)
        if isinstance(value, list):
            return _descend(value, steps, field)
    if not isinstance(value, Mapping):
        raise ValueError(f"no {field!r}: the value before {steps[0]!r} is not an object")
    # Flattened exports have dots in their column names.
    for taken in range(len(steps), 0, -1):
        if (key := _key(value, ".".join(steps[:taken]))) is not None:
            return _descend(value[key], steps[taken:], field)
    raise ValueError(f"no {field!r}; {_choices(value)}")


def label_at(record: Record, field: str) -> str:
    """A class's name, spelled alike in every format: 1, 1.0 and "1.0" are all "1"."""
    key = _key(record, field)
    if key is None:
        raise ValueError(f"no {field!r}; {_choices(record, '--label-field')}")
    value = record[key]
    if isinstance(value, list | Mapping):
        raise ValueError(f"{field!r} holds a {type(value).__name__}, not the name of one class")
    name = "" if value is None or value != value else str(value)
    name = unicodedata.normalize("NFKC", name).strip()
    if not name:
        raise ValueError(f"{field!r} is empty; every text needs a label")
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name


def _key(record: Record, name: str) -> str | None:
    if name in record:
        return name
    return next((key for key in record if key.lower() == name.lower()), None)


def _choices(record: Record, flag: str = "--text-field") -> str:
    names = [repr(name[:60]) for name in record]
    more = ", ..." if len(names) > _FIELDS_SHOWN else ""
    found = ", ".join(names[:_FIELDS_SHOWN]) or "none"
    return f"found {found}{more}; choose with {flag}"
