"""A reader of numbered records for each file format, chosen by the file's name."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scad.corpus.delimited import read_csv, read_tsv
from scad.corpus.json_files import read_json
from scad.corpus.layout import Layout, Records, ending
from scad.corpus.plain_text import read_txt
from scad.errors import InputError

_TEXT_FORMATS: dict[str, Callable[[Path, Layout], Records]] = {
    ".txt": read_txt,
    ".csv": read_csv,
    ".tsv": read_tsv,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
}
_READ_ONCE = (".txt", ".csv", ".json", ".jsonl", ".ndjson")


def records_of(path: Path, layout: Layout, fields: Sequence[str] | None) -> Records:
    """`fields` are the dotted paths that will be looked up, or None for all."""
    if path.is_fifo() and ending(path) not in _READ_ONCE:
        raise InputError(f"{path} is a pipe, and only {', '.join(_READ_ONCE)} are read in one pass")
    if reader := _TEXT_FORMATS.get(ending(path)):
        return reader(path, layout)
    if path.suffix.lower() == ".parquet":
        from scad.corpus.parquet import read_parquet

        return read_parquet(path, fields)
    if path.suffix.lower() == ".xlsx":
        from scad.corpus.workbook import read_xlsx

        return read_xlsx(path, layout)
    raise InputError(
        f"{path}: unknown format; the name must end in {', '.join(_TEXT_FORMATS)} "
        "(each with or without .gz), .parquet or .xlsx"
    )
