import gzip
import zipfile

import pyarrow
import pyarrow.parquet
import pytest

from scad.corpus import Layout, Skipped, read_rows
from scad.corpus.limits import MAX_RECORD_CHARACTERS, MAX_TEXT_CHARACTERS
from scad.errors import InputError
from tests.corpus.reading import texts

FRAMES = {
    "a.txt": "{}",
    "a.csv": 'id,text\n1,"{}"',
    "a.tsv": "id\ttext\n1\t{}",
    "a.jsonl": '"{}"',
    "a.json": '[\n"{}"]',
}


@pytest.mark.parametrize(("name", "frame"), FRAMES.items())
def test_a_text_is_read_up_to_the_limit_and_refused_past_it(write, name, frame):
    assert len(texts(write(name, frame.format("!" * MAX_TEXT_CHARACTERS)))[0]) == 1_000_000
    path = write(name, frame.format("!" * (MAX_TEXT_CHARACTERS + 1)))
    with pytest.raises(InputError, match="1,000,001 characters; the limit is 1,000,000"):
        list(read_rows(path, skipped=Skipped()))


@pytest.mark.parametrize(
    ("name", "start", "unit"),
    [
        ("a.txt", "", "!" * 1000),
        ("a.csv", 'text\n"', "!" * 999 + "\n"),
        ("a.json", '["', "!" * 1000),
    ],
    ids=["line", "cell", "item"],
)
def test_an_endless_record_is_refused(write, name, start, unit):
    content = start + unit * (MAX_RECORD_CHARACTERS // 900)
    with pytest.raises(InputError, match="longer than the limit of 16,777,216"):
        texts(write(f"{name}.gz", gzip.compress(content.encode(), 1)))


def test_only_the_needed_columns_of_parquet_are_unpacked(tmp_path):
    huge, path = "!" * 2 * MAX_RECORD_CHARACTERS, tmp_path / "a.parquet"
    table = {"text": ["fine"], "other": [huge], "request": [{"inputs": "good", "dump": huge}]}
    pyarrow.parquet.write_table(pyarrow.table(table), path, compression="zstd")
    for field, expected in (("text", "fine"), ("request.inputs", "good")):
        before = pyarrow.total_allocated_bytes()
        rows = read_rows(path, Layout(field))
        assert next(rows).text == expected
        assert pyarrow.total_allocated_bytes() - before < MAX_RECORD_CHARACTERS
    with pytest.raises(InputError, match=r"the column 'other' unpacks .* the limit is"):
        texts(path, "other")


def test_a_workbook_that_unpacks_beyond_reason_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", "!" * (MAX_RECORD_CHARACTERS + 1))
    with pytest.raises(InputError, match=r"the workbook unpacks .* the limit is"):
        texts(tmp_path / "a.xlsx")


@pytest.mark.parametrize(("name", "start"), [("a.txt", ""), ("a.csv", "text\n"), ("a.jsonl", "")])
def test_the_first_long_text_is_refused_before_more_are_read(write, name, start):
    line = f'"{"!" * 2 * MAX_TEXT_CHARACTERS}"\n'
    with pytest.raises(InputError, match="the limit is 1,000,000"):
        texts(write(name, (start + line).encode() + b'"\xff"'))


def test_a_row_of_countless_cells_is_refused(write):
    with pytest.raises(InputError, match="cells; the limit is 100,000"):
        texts(write("a.csv", "a," * 100_000), header=False)
