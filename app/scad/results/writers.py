"""Results as JSON Lines or CSV, and a file that appears only when it is whole."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from scad.results.columns import OWN_COLUMNS, own_fields, to_json
from scad.results.rows import Result
from scad.results.spreadsheet import inert

Chunks = Iterable[Sequence[Result]]


def write_json_lines(file: BinaryIO, kept: Sequence[str], chunks: Chunks) -> None:
    for chunk in chunks:
        rows = (dict(zip(kept, one.kept, strict=True)) | own_fields(one) for one in chunk)
        file.write("".join(f"{to_json(row)}\n" for row in rows).encode())
        file.flush()


def write_csv(file: BinaryIO, kept: Sequence[str], chunks: Chunks) -> None:
    def write(rows: Iterable[Iterable[object]]) -> None:
        lines = io.StringIO()
        csv.writer(lines).writerows(map(_cell, row) for row in rows)
        file.write(lines.getvalue().encode(errors="backslashreplace"))

    def row(result: Result) -> tuple[object, ...]:
        fields = {"line": result.line} | own_fields(result)
        return (*result.kept, *map(fields.get, OWN_COLUMNS))

    write([(*kept, *OWN_COLUMNS)])
    for chunk in chunks:
        write(map(row, chunk))


def _cell(value: object) -> object:
    if value is None or type(value) in (int, float):
        return value
    return inert(to_json(value) if isinstance(value, bool | list | dict) else str(value))


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A draft beside `target`, which takes its place if the block ends well."""
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        with draft.open("wb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
