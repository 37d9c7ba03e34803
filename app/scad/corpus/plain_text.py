"""A text a line, unless the file is a table that was saved as `.txt`."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from scad.corpus.delimited import read_tsv
from scad.corpus.layout import TEXT_FIELDS, Layout, Records, unreadable
from scad.corpus.limits import look_ahead
from scad.corpus.lines import BYTE_ORDER_MARK, read_lines
from scad.corpus.tables import DELIMITERS, HEAD_ROWS

WHOLE_LINE = "line"

_TABLE_SHARE = 0.9
_CELL_BOUNDARY = re.compile(f"[{DELIMITERS}]")
_NAME = re.compile(r"[\w.#-]{0,40}( \w{1,20})?")
_LABEL = r'"?[\w.-]{1,20}"?'
_LABEL_FIRST = re.compile(rf"__label__|{_LABEL}[,;|]\S|-?\d{{1,9}}[,;|] ")
_LABEL_LAST = re.compile(rf"([,;|]|\S@){_LABEL}$|[,;|] -?\d+$")


def read_txt(path: Path, layout: Layout) -> Records:
    lines = (
        (number, text)
        for number, line in read_lines(path, layout.encoding)
        if (text := line.removeprefix(BYTE_ORDER_MARK).rstrip("\r\n")).strip()
    )
    head = look_ahead(lines, HEAD_ROWS, len)
    texts = [text.strip() for _, text in head]
    name = WHOLE_LINE if layout.text_field == WHOLE_LINE else "text"
    if head and name != WHOLE_LINE:
        tabs = _most(["\t" in text for text in texts])
        if tabs and layout.text_field:
            yield from read_tsv(path, layout)
            return
        if cause := _why_a_table(texts, tabs, layout):
            whole = f"{layout.field_flag} {WHOLE_LINE} reads each whole line as a text"
            raise unreadable(path, head[0][0], f"this looks like a table: {cause}. Or {whole}")
    for number, text in chain(head, lines):
        yield number, {name: text}


def _why_a_table(lines: Sequence[str], tabs: bool, layout: Layout) -> str | None:
    if tabs:
        return (
            f"its lines hold tabs; name the column of texts with {layout.field_flag}, "
            "by its number and with --no-header if there is no header"
        )
    cells = [cell.strip('" ').lower() for cell in _CELL_BOUNDARY.split(lines[0][:1000])]
    if layout.header and set(cells) & set(TEXT_FIELDS) and all(map(_NAME.fullmatch, cells)):
        return "its first line is a header; name the file .csv"
    if _most([bool(_LABEL_FIRST.match(line)) for line in lines]) or _most(
        [bool(_LABEL_LAST.search(line[-30:])) for line in lines]
    ):
        return "its lines have a label beside the text; remove the labels, or name the file .csv"
    return None


def _most(found: Sequence[bool]) -> bool:
    """The first line may be a header, and alone it shows nothing."""
    return len(found) > 1 and sum(found[1:]) >= _TABLE_SHARE * len(found[1:]) and sum(found) > 1
