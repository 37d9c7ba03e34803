"""The rows of a rejected file."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ValidationError

from scad.corpus.layout import unreadable
from scad.corpus.lines import read_lines
from scad.errors import InputError
from scad.pages.marks import Run, marked
from scad.pages.visible import visible
from scad.verdict import Kind, Reason

_NOT_JSON_LINES = "not a whole JSON object; --rejected-file has one on each line"


def in_utc(time: datetime) -> datetime:
    """A time that names no zone is in UTC already."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError as error:
        raise ValueError("the time is out of range") from error


class SuspectWord(BaseModel):
    start: int
    end: int
    repair: str
    kind: Kind | None = None


class Repair(BaseModel):
    text: str
    label: str
    confidence: float


class Rejection(BaseModel):
    """A row may lack the fields that have a default."""

    time: Annotated[datetime, AfterValidator(in_utc)]
    text: str
    label: str
    confidence: float
    p_value: float
    suspects: list[SuspectWord]
    request_id: str | None = None
    reason: Reason = "tampered"
    repaired: Repair | None = None
    caller: str | None = None
    family: str | None = None
    action: str | None = None

    @property
    def runs(self) -> list[Run]:
        return marked(self.text, ((s.start, s.end, s.repair, s.kind) for s in self.suspects))


def parse(line: str) -> Rejection:
    # Unlike pydantic's own parser, this one reads the escape of a lone surrogate.
    return Rejection.model_validate(json.loads(line))


def read_rejections(path: Path, torn: list[str]) -> Iterator[tuple[Rejection, str]]:
    """Each row with its line.

    A server that is still writing, or whose disk filled, leaves torn lines. Their places are added
    to `torn`.
    """
    whole, torn_before = False, len(torn)
    for number, line in read_lines(path, "utf-8-sig"):
        if not line.strip():
            continue
        try:
            yield parse(line), line
            whole = True
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            field = ".".join(map(str, first["loc"])) or "the row"
            cause = f"not a row of --rejected-file ({field}: {first['msg']})"
            raise unreadable(path, number, cause) from error
        except (ValueError, RecursionError) as error:
            if not line.startswith("{"):
                raise unreadable(path, number, _NOT_JSON_LINES) from error
            torn.append(visible(f"{path}, line {number}"))
    if not whole and len(torn) > torn_before:
        raise InputError(f"{torn[torn_before]}: {_NOT_JSON_LINES}")
