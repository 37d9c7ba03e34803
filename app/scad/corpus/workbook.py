"""One sheet of an Excel workbook."""

import zipfile
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from scad.corpus.layout import FailedFormula, Layout, Records
from scad.corpus.limits import check_packing
from scad.corpus.tables import HEAD_ROWS, Rows, header_index, table_records
from scad.errors import InputError


def read_xlsx(path: Path, layout: Layout) -> Records:
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_packing(path, "the workbook", path.stat().st_size, unpacked)
        with CalamineWorkbook.from_path(path) as workbook:
            sheet = _choose_sheet(path, workbook, layout)
    except (OSError, zipfile.BadZipFile, CalamineError) as error:
        raise InputError(f"{path}: cannot read as an Excel workbook ({error})") from error
    if sheet is not None:
        yield from table_records(path, _rows(sheet), layout)


def _choose_sheet(path: Path, workbook: CalamineWorkbook, layout: Layout) -> CalamineSheet | None:
    """The one named, or the only visible one with cells, or the only one that names the texts."""
    load = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if layout.sheet in workbook.sheet_names:
        return load(layout.sheet)
    visible = (
        load(about.name)
        for about in workbook.sheets_metadata
        if (about.typ, about.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    )
    sheets = [sheet for sheet in visible if sheet.height]
    likely = [sheet for sheet in sheets if len(sheets) == 1 or _names_texts(sheet, layout)]
    if (layout.sheet and not layout.borrowed) or (sheets and len(likely) != 1):
        names = ", ".join(repr(sheet.name) for sheet in sheets)
        raise InputError(f"{path} has the sheets {names}; choose one with --sheet")
    return likely[0] if likely else None


def _names_texts(sheet: CalamineSheet, layout: Layout) -> bool:
    head = [cells for _, cells in islice(_rows(sheet), HEAD_ROWS)]
    return header_index(head, layout) is not None


def _rows(sheet: CalamineSheet) -> Rows:
    rows: Iterable[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows, 1):
        cells = [_shown(value) for value in values]
        if "".join(cells).strip():
            yield number, cells


def _shown(value: object) -> str:
    if isinstance(value, CellError):
        return FailedFormula(value.value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
