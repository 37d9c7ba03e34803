"""Rows of cells -> records under their header."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from scad.corpus.layout import TEXT_FIELDS, Layout, Records, place, unreadable
from scad.corpus.limits import look_ahead
from scad.corpus.lines import BYTE_ORDER_MARK
from scad.progress import note

DELIMITERS = ",;\t|"
HEAD_ROWS = 20

Rows = Iterator[tuple[int, list[str]]]

_WORD = re.compile(r"[^\W_]+")
_CELL_BOUNDARY = re.compile(f"[{DELIMITERS}]")
_TIGHT_BOUNDARY = re.compile(rf"[{DELIMITERS}]\S")
_HEADER_WORD = re.compile(
    "(text|sentence|review|body|comment|content|customer|data|description|document|feedback|full"
    "|input|message|phrase|post|query|raw|request|response|tweet|user|utterance)s?"
)


def names_texts(cells: Sequence[str], layout: Layout) -> bool:
    """Whether a row has the name of the column in which the texts may be."""
    fields = [f"{field.lower()}." for field in layout.fields]
    return any(field.startswith(f"{name}.") for name in _names(cells) for field in fields if name)


def header_index(rows: Sequence[Sequence[str]], layout: Layout) -> int | None:
    """The first row that names the texts and is fuller than all above it, which are titles."""
    fullest = 0
    for index, cells in enumerate(rows):
        filled = sum(map(bool, _names(cells)))
        if (filled > fullest or filled == fullest == 1) and names_texts(cells, layout):
            return index
        fullest = max(fullest, filled)
    return None


def table_records(path: Path, rows: Rows, layout: Layout) -> Records:
    """`rows` are those that are not blank. Without a header, columns are named by number."""
    head = look_ahead(rows, HEAD_ROWS, lambda cells: sum(map(len, cells)))
    if not head:
        return
    if layout.header:
        at = header_index([cells for _, cells in head], layout) or 0
        (header_line, header), head = head[at], head[at + 1 :]
        if at:
            note(f"{path}: taking {place(path, header_line)} as the header, below a title")
        names = _names(header)
        _check_header(path, header_line, header, [cells[0] for _, cells in head], layout)
    else:
        header_line, first = head[0]
        names = [str(number) for number in range(1, len(first) + 1)]
    named = set(names) - {""}
    width = _filled_width(names)
    for line, cells in chain(head, rows):
        if len(cells) != len(names) or (width < len(cells) and "".join(cells[width:]).strip()):
            cause = (
                f"{len(cells)} cell(s), but {place(path, header_line)} has "
                f"{len(names) if len(cells) != len(names) else width}; a text that holds the "
                "delimiter or a line break must be in double quotes"
            )
            if layout.header and not names_texts(names, layout):
                cause += ", and a file with no header needs --no-header"
            raise unreadable(path, line, cause)
        if layout.header and _repeats_header(cells, named):
            names = _names(cells)
            continue
        if cells[0].startswith(BYTE_ORDER_MARK):
            cells[0] = cells[0][1:]
        record = dict(zip(names, cells, strict=True))
        record.pop("", None)
        yield line, record


def _names(cells: Sequence[str]) -> list[str]:
    return [cell.removeprefix(BYTE_ORDER_MARK).strip().lower() for cell in cells]


def _filled_width(names: Sequence[str]) -> int:
    return max((number for number, name in enumerate(names, 1) if name), default=1)


def _repeats_header(cells: Sequence[str], named: set[str]) -> bool:
    """Where files were joined. A lone "text" may be a text, unless a byte-order mark leads it."""
    first = cells[0].removeprefix(BYTE_ORDER_MARK).strip().lower()
    if (first and first not in named) or set(_names(cells)) - {""} != named:
        return False
    return len(named) > 1 or cells[0].startswith(BYTE_ORDER_MARK)


def _check_header(
    path: Path, line: int, header: Sequence[str], below: Sequence[str], layout: Layout
) -> None:
    named = [name for name in _names(header) if name]
    if len(set(named)) < len(named):
        cause = f"a column name occurs twice in {[name[:60] for name in named[:30]]}"
        raise unreadable(path, line, f"{cause}; if this row is no header, add --no-header")
    if len(named) != 1 or names_texts(header, layout):
        return
    if not _heads_a_column(named[0], below):
        cause = (
            f"the first row, {named[0][:60]!r}, may be a title or a text and not a header; add "
            f"--no-header if it is a text, name it with {layout.field_flag} if it is the header, "
            "delete a title, or name a file with commas or semicolons .csv"
        )
        raise unreadable(path, line, cause)


def _heads_a_column(name: str, below: Sequence[str]) -> bool:
    """A title above a table, or a list with no header, also parses as one named column."""
    words = _WORD.findall(name)
    cells = {cell.strip('" ').lower() for row in below for cell in _CELL_BOUNDARY.split(row)}
    table_below = bool(below) and all(map(_TIGHT_BOUNDARY.search, below))
    usual = bool(words) and all(map(_HEADER_WORD.fullmatch, words))
    return usual and not table_below and cells.isdisjoint(TEXT_FIELDS)
