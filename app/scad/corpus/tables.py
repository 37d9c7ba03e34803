"""CSV and TSV. Parsing is strict, because a lenient parser merges or cuts texts in silence."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from scad.corpus.lines import MAX_RECORD_CHARACTERS, read_lines, unreadable
from scad.errors import InputError

DELIMITERS = ",;\t|"

_NO_DELIMITER = "\0"  # read_lines lets no NUL through
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_EXCEL_HINT = re.compile(r"sep=[,;\t|]\s*")

Table = Iterator[tuple[int, dict[str, str]]]


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    padded: bool = False


def read_csv(path: Path) -> Table:
    """The header alone sets the delimiter, so one column of texts may hold any punctuation."""
    lines = (line for _, line in read_lines(path))
    header = next((line for line in lines if line.strip(DELIMITERS + ' "\r\n')), "")
    unquoted = _QUOTED.sub("name", header)
    delimiter = max(DELIMITERS, key=unquoted.count)
    if delimiter not in unquoted:
        delimiter = _NO_DELIMITER
    yield from _records(path, _Dialect(delimiter, padded=f"{delimiter} " in unquoted))


def read_tsv(path: Path) -> Table:
    yield from _records(path, _Dialect("\t", quoted=_has_spreadsheet_quotes(path)))


def _has_spreadsheet_quotes(path: Path) -> bool:
    """Whether a TSV's quotes enclose cells, or are plain characters as in GLUE.

    One row cannot tell, so this reads the whole file.
    """
    widths: set[int] = set()
    loose = escaped = False
    for _, line in read_lines(path):
        if not line.strip():
            continue
        cells = line.rstrip("\r\n").split("\t")
        for cell in cells:
            if _QUOTED.fullmatch(cell):
                escaped |= not widths or '""' in cell[1:-1]
            else:
                loose |= '"' in cell
        widths.add(len(cells))
    if not loose or escaped or len(widths) > 1:
        return True
    try:
        spanning = [
            line
            for line, record in _records(path, _Dialect("\t"))
            if any("\n" in cell or "\r" in cell for cell in record.values())
        ]
    except InputError:
        return False
    if spanning:
        cause = (
            "the quote here may open one text of several lines, or be part of a text of one line; "
            "save the file as .csv or .jsonl"
        )
        raise unreadable(path, spanning[0], cause)
    return False


def _records(path: Path, dialect: _Dialect) -> Table:
    rows = _rows(path, dialect)
    header_line, header = next(rows, (0, []))
    if _EXCEL_HINT.fullmatch(dialect.delimiter.join(header)):
        header_line, header = next(rows, (0, []))
    names = [cell.strip().lower() for cell in header]
    named = [name for name in names if name]
    if len(set(named)) < len(named):
        raise unreadable(path, header_line, f"a column name occurs twice in {named}")
    last_named = max((index for index, name in enumerate(names) if name), default=0)
    for line, cells in rows:
        if len(cells) != len(names) or "".join(cells[last_named + 1 :]).strip():
            expected = len(names) if len(cells) != len(names) else last_named + 1
            cause = (
                f"{len(cells)} cell(s), but the header on line {header_line} has {expected}; "
                "the header must come first, and a text that holds the delimiter or a line break "
                "must be in double quotes"
            )
            raise unreadable(path, line, cause)
        if len(named) == 1 or cells != header:
            yield line, {name: cell for name, cell in zip(names, cells, strict=True) if name}


def _rows(path: Path, dialect: _Dialect) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with its first line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    reader = csv.reader(
        (line for _, line in read_lines(path)),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=True,
    )
    start = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        cause = (
            f"a quote in this row does not close at the end of its cell (read to line "
            f'{reader.line_num}); enclose the whole cell in quotes and write a quote in it as ""'
        )
        raise unreadable(path, start, cause) from error
