"""CSV and TSV. Parsing is strict, because a lenient parser merges or cuts texts in silence."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from scad.corpus.layout import Layout, Records, unreadable
from scad.corpus.limits import LONG_RECORD, MAX_COLUMNS, MAX_RECORD_CHARACTERS, look_ahead
from scad.corpus.lines import BYTE_ORDER_MARK, Lines, read_lines
from scad.corpus.tables import DELIMITERS, HEAD_ROWS, Rows, header_index, names_texts, table_records
from scad.errors import InputError

_NO_DELIMITER = "\0"  # read_lines lets no NUL through
_QUOTED = re.compile(r'"[^"]*+(?:""[^"]*+)*+"')
_EXCEL_HINT = re.compile(r'"?sep=([,;\t|])"?[,;\t|\s]*')


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    quoted: bool = True
    padded: bool = False


def read_csv(path: Path, layout: Layout) -> Records:
    lines = read_lines(path, layout.encoding)
    head = look_ahead(lines, 2 * HEAD_ROWS, len)
    filled = [(n, line) for n, line in head if line.strip(f'{DELIMITERS} "\r\n{BYTE_ORDER_MARK}')]
    if filled and _EXCEL_HINT.fullmatch(filled[0][1].lstrip(BYTE_ORDER_MARK)):
        del filled[0]
    head = head[filled[0][0] - 1 :] if filled else []
    rows = _rows(path, chain(head, lines), _csv_dialect(path, head, layout))
    yield from table_records(path, rows, layout)


def read_tsv(path: Path, layout: Layout) -> Records:
    _, first = next(read_lines(path, layout.encoding), (0, ""))
    cells = re.split("[,;]", first.replace('"', ""), maxsplit=1000)
    if "\t" not in first and len(cells) > 1 and names_texts(cells, layout):
        yield from read_csv(path, layout)
        return
    dialect = _Dialect("\t", quoted=_has_spreadsheet_quotes(path, layout))
    lines = read_lines(path, layout.encoding)
    lines = (pair for pair in lines if pair[0] > 1 or not _is_hint(pair[1]))
    yield from table_records(path, _rows(path, lines, dialect), layout)


def _is_hint(line: str) -> bool:
    return bool(_EXCEL_HINT.fullmatch(line.lstrip(BYTE_ORDER_MARK)))


def _csv_dialect(path: Path, head: Sequence[tuple[int, str]], layout: Layout) -> _Dialect:
    """The header alone sets the delimiter, so one column of texts may hold any punctuation.

    Without a header, it is the one that gives all of the first rows the same number of cells.
    """
    first = head[0][1] if head else ""
    for delimiter in sorted(DELIMITERS, key=_unquoted(first).count, reverse=True):
        rows: list[tuple[int, list[str]]] = []
        with suppress(InputError):  # the head may end inside a cell
            rows.extend(islice(_rows(path, head, _Dialect(delimiter, padded=True)), HEAD_ROWS))
        widths = {len(cells) for _, cells in rows}
        if not layout.header and len(widths) == 1 and widths != {1}:
            return _Dialect(delimiter)
        at = header_index([cells for _, cells in rows], layout) if layout.header else None
        if at is not None and len(rows[at][1]) > 1:
            header = dict(head)[rows[at][0]]
            return _Dialect(delimiter, padded=f"{delimiter} " in _unquoted(header))
    first = _unquoted(first)
    delimiter = max(DELIMITERS, key=first.count)
    if delimiter not in first:
        return _Dialect(_NO_DELIMITER)
    return _Dialect(delimiter, padded=layout.header and f"{delimiter} " in first)


def _unquoted(line: str) -> str:
    return _QUOTED.sub("name", line)


def _has_spreadsheet_quotes(path: Path, layout: Layout) -> bool:
    """Whether a TSV's quotes enclose cells, or are plain characters as in GLUE.

    One row cannot tell, so this reads the whole file.
    """
    widths: set[int] = set()
    loose = escaped = False
    for _, line in read_lines(path, layout.encoding):
        if not line.strip() or _is_hint(line):
            continue
        cells = line.lstrip(BYTE_ORDER_MARK).rstrip("\r\n").split("\t")
        for cell in cells if '"' in line else ():
            if _QUOTED.fullmatch(cell):
                escaped |= (layout.header and not widths) or '""' in cell[1:-1]
            else:
                loose |= '"' in cell
        widths.add(len(cells))
    if not loose or escaped or len(widths) > 1:
        return True
    spanning = 0
    try:
        for number, cells in _rows(path, read_lines(path, layout.encoding), _Dialect("\t")):
            if len(cells) not in widths:
                return False
            if not spanning and any("\n" in cell or "\r" in cell for cell in cells):
                spanning = number
    except InputError:
        return False
    if spanning:
        cause = (
            "the quote here may open one text of several lines, or be part of a text of one line; "
            "save the file as .csv or .jsonl"
        )
        raise unreadable(path, spanning, cause)
    return False


def _rows(path: Path, lines: Iterable[tuple[int, str]], dialect: _Dialect) -> Rows:
    """The rows that are not blank, each with its first line.

    A byte-order mark before a row ends up inside its first cell, even a quoted one.
    """
    start = last = size = 0
    mark = ""

    def feed(lines: Lines) -> Iterator[str]:
        nonlocal start, last, size, mark
        for last, line in lines:
            if not size:
                start, mark = last, BYTE_ORDER_MARK if line[0] == BYTE_ORDER_MARK else ""
            before, size = size, size + len(line)
            if size > MAX_RECORD_CHARACTERS:
                cause = f"this row is {LONG_RECORD}, or a quote in it never closes"
                raise unreadable(path, start, cause)
            yield line if before else line.removeprefix(mark)

    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    reader = csv.reader(
        feed(iter(lines)),
        delimiter=dialect.delimiter,
        quoting=csv.QUOTE_MINIMAL if dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=dialect.padded,
        strict=True,
    )
    try:
        for cells in reader:
            size = 0
            if len(cells) > MAX_COLUMNS:
                raise unreadable(path, start, f"{len(cells):,} cells; the limit is {MAX_COLUMNS:,}")
            if "".join(cells).strip():
                cells[0] = mark + cells[0]
                yield start, cells
    except csv.Error as error:
        cause = (
            f"a quote in this row does not close at the end of its cell (read to line {last}); "
            'enclose the whole cell in quotes and write a quote in it as ""'
        )
        raise unreadable(path, start, cause) from error
