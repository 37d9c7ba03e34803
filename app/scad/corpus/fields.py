"""The values at a dotted path in a record."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence

from scad.corpus.layout import FailedFormula, Fault, Record, RecordError
from scad.corpus.limits import MAX_TEXT_CHARACTERS

_WHOLE_NUMBER = re.compile(r"(-?\d+)[.,]0+")
_FIELDS_SHOWN = 30


def value_at(record: Record, field: str, flag: str) -> object:
    """A path through a list gives a list. `flag` is how the user would choose another field."""
    if field in record:
        return record[field]
    try:
        return _descend(record, field.split("."), field, flag)
    except RecursionError as error:
        raise RecordError(f"{field!r} is nested too deeply") from error


def _descend(value: object, steps: Sequence[str], field: str, flag: str) -> object:
    if not steps:
        return value
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        # Logs often keep a request's body as a string of JSON.
        try:
            value = json.loads(value)
        except ValueError as error:
            raise RecordError(f"the JSON that should hold {field!r} is cut or damaged") from error
    if isinstance(value, list):
        return [_descend(item, steps, field, flag) for item in value]
    if not isinstance(value, Mapping):
        cause = f"no {field!r}: the value before {steps[0]!r} is not an object"
        raise RecordError(cause, Fault.NO_TEXT)
    # Flattened exports have dots in their column names.
    for taken in range(len(steps), 0, -1):
        if (key := _key(value, ".".join(steps[:taken]))) is not None:
            return _descend(value[key], steps[taken:], field, flag)
    raise RecordError(f"no {field!r}; {choices(value, flag)}", Fault.NO_TEXT)


def texts_at(record: Record, field: str, flag: str) -> list[str]:
    texts: list[str] = []
    pending = [value_at(record, field, flag)]
    while pending:
        value = pending.pop()
        if isinstance(value, FailedFormula):
            raise RecordError(f"{field!r} holds the spreadsheet's error {value}, not a text")
        if isinstance(value, str):
            if len(value) > MAX_TEXT_CHARACTERS:
                cause = f"a text of {len(value):,} characters; the limit is {MAX_TEXT_CHARACTERS:,}"
                raise RecordError(cause, Fault.TOO_LONG)
            texts.append(value)
        elif isinstance(value, list):
            pending += reversed(value)
        elif _is_null(value):
            texts.append("")
        else:
            kind = type(value).__name__
            hint = f"; {choices(value, flag)}" if isinstance(value, Mapping) else ""
            raise RecordError(f"{field!r} holds a value of type {kind}, not text{hint}")
    return texts


def class_name(value: object, field: str) -> str:
    """A class's name, spelled alike in every format: 1, 1.0, "1.0" and ["1"] are all "1"."""
    while isinstance(value, list) and len(value) < 2:
        value = value[0] if value else None
    if isinstance(value, list | Mapping):
        found = f"{len(value)} labels" if isinstance(value, list) else "an object"
        raise RecordError(f"{field!r} holds {found}, not the name of one class")
    name = "" if _is_null(value) else unicodedata.normalize("NFKC", str(value)).strip()
    if not name or isinstance(value, FailedFormula):
        raise RecordError(f"{field!r} is {name or 'empty'}; every text needs a label")
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name


def choices(record: Record, flag: str) -> str:
    names = [repr(name[:60]) for name in record]
    more = ", ..." if len(names) > _FIELDS_SHOWN else ""
    found = ", ".join(names[:_FIELDS_SHOWN]) or "none"
    return f"found {found}{more}; choose with {flag}"


def _is_null(value: object) -> bool:
    """pandas writes NaN for a missing value."""
    return value is None or value != value


def _key(record: Record, name: str) -> str | None:
    if name in record:
        return name
    return next((key for key in record if key.lower() == name.lower()), None)
