import openpyxl
import pytest

from scad.corpus import Layout, Row, Skipped, read_rows
from scad.errors import InputError
from tests.corpus.reading import texts


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


def test_cells_read_as_they_are_shown_and_rows_keep_their_numbers(workbook):
    rows = [["May"], [], [None, "Id", "Review"], [None, 7, "two\nlines"], [], [None, 8.5, 10]]
    assert list(read_rows(workbook(reviews=rows), keep=["id"])) == [
        Row("two\nlines", 4, ("7",)),
        Row("10", 6, ("8.5",)),
    ]


def test_the_one_sheet_that_holds_texts_is_read(workbook):
    path = workbook(notes=[["Read me"]], hidden=[["text"], ["old"]], reviews=[["text"], ["fine"]])
    assert texts(path) == ["fine"]


def test_of_several_sheets_with_texts_one_must_be_chosen(workbook):
    path = workbook(may=[["text"], ["a"]], june=[["text"], ["b"]])
    assert texts(path, sheet="june") == ["b"]
    for sheet in (None, "july"):
        with pytest.raises(InputError, match="'may', 'june'; choose one with --sheet"):
            texts(path, sheet=sheet)


def test_a_text_that_excel_turned_into_an_error_is_not_read(workbook):
    path, skipped = workbook(reviews=[["text"], ["#NAME?"], *[["fine"]] * 5]), Skipped()
    with pytest.raises(InputError, match="row 2: 'text' holds the spreadsheet's error #NAME"):
        texts(path)
    assert len(list(read_rows(path, Layout(), skipped))) == 5
