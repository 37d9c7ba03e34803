"""What a user says about a file, and what a reader gives back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Self

from scad.errors import InputError

TEXT_FIELDS = ("text", "sentence", "review")


@dataclass(frozen=True, slots=True)
class Layout:
    """`--text-field`, `--encoding`, `--no-header` and `--sheet`."""

    text_field: str | None = None
    encoding: str = "utf-8"
    header: bool = True
    sheet: str | None = None
    field_flag: str = "--text-field"
    borrowed: bool = False
    """`text_field` was given for another file, so this one may use a usual name instead."""

    def for_other_file(self, field: str | None = None, flag: str = "--text-field") -> Self:
        """The layout of a command's second file, whose own `field` comes from `flag`."""
        return replace(
            self, text_field=field or self.text_field, field_flag=flag, borrowed=not field
        )

    @property
    def fields(self) -> tuple[str, ...]:
        """Where the texts may be, in order of preference."""
        if not self.text_field:
            return TEXT_FIELDS
        return (self.text_field, *TEXT_FIELDS) if self.borrowed else (self.text_field,)


class Fault(Enum):
    NO_TEXT = "without a text"
    DAMAGED = "damaged"
    TOO_LONG = "too long"


class RecordError(ValueError):
    """One record gives no text. Those after it can still be read."""

    def __init__(self, cause: str, fault: Fault = Fault.DAMAGED) -> None:
        super().__init__(cause)
        self.fault = fault


class FailedFormula(str):
    """What Excel shows, such as #NAME?, where it took a text for a formula."""


Record = Mapping[str, object]
Records = Iterator[tuple[int, Record | RecordError]]

_UNITS = {".json": "record", ".parquet": "row", ".xlsx": "row"}


def ending(path: Path) -> str:
    return "." + path.name.lower().removesuffix(".gz").rpartition(".")[2]


def place(path: Path, line: int) -> str:
    return f"{_UNITS.get(ending(path), 'line')} {line}"


def unreadable(path: Path, line: int, cause: object) -> InputError:
    return InputError(f"{path}, {place(path, line)}: {cause}")
