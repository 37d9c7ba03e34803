import csv
import gzip
import io
import json
import os
import threading
from collections import Counter
from unittest import mock

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.corpus import Layout, Row, json_files, read_records, read_rows, sample_rows
from scad.errors import InputError
from tests.corpus.reading import texts

AWKWARD = ['"Great", she said; twice', "two\nlines", "a\ttab", "NA", " café\u2028😀 ", '5" disk']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "good, fun\nbad\n"),
        ("a.TXT", "\ufeffgood, fun\r\n\r\n  \r\nbad"),
        ("a.txt", "good, fun\rbad\r"),
        ("a.csv", 'text,label\n"good, fun",1\nbad,0\n'),
        ("a.csv", '\ufeff"TEXT","LABEL"\r\n"good, fun",1\r\n,\r\n\r\nbad,0\r\n'),
        ("a.csv", "\n;\nLabel; Review \n1; good, fun\n0; bad\n"),
        ("a.csv", "sep=;\nid;text\n1;good, fun\n2;bad\n"),
        ("a.csv", ',text,,\n0,"good, fun",,\n1,bad,,\n'),
        ("a.csv", 'text,label\n"good, fun",1\ntext,label\nbad,0\n'),
        ("a.csv", "text\ngood, fun\nbad\n"),
        ("a.csv", 'Customer comment\n"good, fun"\nbad\n'),
        ("a.tsv", "sentence\tlabel\ngood, fun\t1\n\t\nbad\t0\n"),
        ("a.tsv", '"text"\t"label"\n"good, fun"\t1\n"bad"\t0\n'),
        ("a.jsonl", '\ufeff{"Text": "good, fun", "n": 1}\r\n\r\n{"text": "bad"}'),
        ("a.jsonl", '{"inputs": ["good, fun", "bad"]}\n{"inputs": []}\n'),
        ("a.csv", 'Export of May,\n\n# by: shop\ntext,label\n"good, fun",1\nbad,0\n'),
        ("a.csv", "Reviews, all\nid;text\n1;good, fun\n2;bad\n"),
        ("a.csv", "Export of May\ntext\ngood, fun\nbad\n"),
        ("a.csv", '\ufefftext,label\n"good, fun",1\n\ufeff"Label","Text"\n0,bad\n'),
        ("a.csv", "\ufefftext\ngood, fun\n\ufefftext\nbad\n"),
        ("a.tsv", 'text,label\n"good, fun",1\nbad,0\n'),
        ("a.txt", "\ufeffgood, fun\n\ufeffbad\n"),
        ("a.json", '\ufeff[\n {\n  "text": "good, fun", "n": NaN\n },\n {"text": "bad"}\n]\n'),
        ("a.json", '["good, fun"]["bad"][]'),
        ("a.json", '{"text": "good, fun"}\n\ufeff{"text": "bad"}\n'),
        ("a.json", '{\n "text": "good, fun"\n}\n{\n "text": "bad"\n}\n'),
        ("a.json", '{"inputs": [\n"good, fun", "bad"]}'),
        ("a.jsonl", '[{"text": "good, fun"}, {"text": "bad"}]'),
        ("a.ndjson", '"good, fun"\n"bad"\n'),
    ],
)
@pytest.mark.parametrize("gzipped", [False, True])
def test_untidy_files_read_like_clean_ones(write, name, content, gzipped):
    path = write(f"{name}.gz", gzip.compress(content.encode())) if gzipped else write(name, content)
    assert texts(path) == ["good, fun", "bad"]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("columns", [["text"], ["text", "label"], ["id", "text"]])
def test_spreadsheet_quoting_round_trips(write, name, delimiter, quoting, columns):
    expected = [*AWKWARD, "long " * 100_000]
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, restval="1", delimiter=delimiter, quoting=quoting)
    writer.writeheader()
    writer.writerows({"text": text} for text in expected)
    assert texts(write(name, buffer.getvalue())) == expected


@pytest.mark.parametrize(
    "expected",
    [
        ['"great" it is not', '"wow"', "fine"],
        ['" never closed', "next", "last"],
        ['"wow"', 'he said "no"'],
    ],
)
def test_bare_quotes_in_a_tsv_are_text(write, expected):
    content = "sentence\tlabel\n" + "".join(f"{text}\t1\n" for text in expected)
    assert texts(write("a.tsv", content)) == expected


def test_rows_carry_the_line_they_start_on(write):
    path = write("a.csv", 'text,label\n\n"two\nlines",1\n,0\nlast,1\n')
    assert list(read_rows(path)) == [Row("two\nlines", 3), Row("", 5), Row("last", 6)]


def test_records_have_lower_case_columns(write):
    path = write("a.csv", "TEXT;Label\ngood;1\n")
    assert list(read_records(path)) == [(2, {"text": "good", "label": "1"})]


def test_empty_and_null_texts_keep_their_place(write):
    path = write("a.jsonl", '{"text": ""}\n{"text": null}\n{"text": "ok\\ud800"}\n')
    assert texts(path) == ["", "", "ok\ud800"]


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv", "a.jsonl"])
def test_an_empty_file_has_no_texts(write, name):
    assert texts(write(name, "")) == []


@pytest.mark.parametrize(
    "record",
    [
        {"request": {"inputs": ["a", "b"]}},
        {"Request": [{"inputs": "a"}, {"inputs": "b"}]},
        {"request": '{"inputs": ["a", "b"]}'},
        {"request.inputs": ["a", "b"], "text": "other"},
    ],
)
def test_a_dotted_path_reads_request_logs(write, record):
    path = write("log.jsonl", json.dumps(record))
    assert list(read_rows(path, Layout("request.inputs"))) == [Row("a", 1), Row("b", 1)]


def test_parquet(tmp_path):
    path = tmp_path / "a.parquet"
    table = {
        "Review": [*AWKWARD, None],
        "at": pyarrow.array([1] * 7, pyarrow.timestamp("ns")),
        "request": [{"inputs": ["a", "b"]}] * 7,
    }
    pyarrow.parquet.write_table(pyarrow.table(table), path, row_group_size=2)
    assert list(read_rows(path)) == [Row(text, n) for n, text in enumerate([*AWKWARD, ""], 1)]
    assert texts(path, "request.inputs") == ["a", "b"] * 7


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b"fine\ncaf\xe9\n", "line 2: not UTF-8"),
        ("a.txt", "fine".encode("utf-16-le"), "line 1: not UTF-8"),
        ("a.txt.gz", b"plain", "damaged gzip"),
        ("a.txt.gz", gzip.compress(b"text\n" * 9, mtime=0)[:-9], "damaged gzip"),
        ("a.csv", 'text,label\nok,1\n"open,1\nnext,0\n', "line 3: a quote"),
        ("a.csv", 'text\n"open\nnext\n"quoted, too"\n', "line 2: a quote"),
        ("a.csv", 'text\n"great" it is not\n', "line 2: a quote"),
        ("a.csv", "text,label\ngood, fun,1\n", "line 2: 3 cell"),
        ("a.csv", "id,text,note\n1,good, fun,\n", "line 2: 4 cell"),
        ("a.csv", "text,label\nbroken\nline,1\n", "line 2: 1 cell"),
        ("a.csv", "Reviews\nbody,stars\ngood,1\n", "may be a title"),
        ("a.csv", "A fine film.\nA dull one.\n", "may be a title or a text"),
        ("a.csv", "text,Text\na,b\n", "line 1: a column name occurs twice"),
        ("a.csv", "body,stars\ngood,5\n", "found 'body', 'stars'; choose with --text-field"),
        ("a.tsv", 'text\tlabel\n"open\t1\nshut"\t0\n', "line 2: the quote here may open"),
        ("a.tsv", 'text\tlabel\n"a ""b"""\t1\n"cut\t0\n', "line 3: a quote"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b\n', "line 2: not JSON"),
        ("a.jsonl", '{"text": "a"}\n{"review": "b"}\n', "line 2: no 'text'; found 'review'"),
        ("a.jsonl", '{"text": 5}\n', "line 1: 'text' holds a value of type int"),
        ("a.jsonl", '{"request": {"inputs": "a"}}\n', "found 'inputs'"),
        ("a.jsonl", "[1]\n", "line 1: each record must be one JSON object"),
        ("a.json", '[{"text": "a"}, {"text": "b', "record 2: not JSON"),
        ("a.json", '[{"text": "a"}', "record 2: not JSON .* is the file whole"),
        ("a.json", b'["caf\xe9"]', "record 1: not UTF-8 .* --encoding"),
        ("a.jsonl", b'"caf\xe9"', "line 1: not UTF-8 .* --encoding"),
        ("a.xlsx", "text\n", "cannot read as an Excel workbook"),
        pytest.param("a.jsonl", "[" * 100_000, "line 1: not JSON", id="nested"),
        ("a.parquet", "text\n", "cannot read as Parquet"),
        ("a.docx", "", "unknown format"),
    ],
)
def test_unreadable_files_name_the_file_line_and_cause(write, name, content, message):
    path = write(name, content)
    with pytest.raises(InputError, match=message) as caught:
        texts(path)
    assert str(caught.value).startswith(str(path))


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.tsv.gz", "a.parquet"])
def test_a_missing_file_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError, match="No such file"):
        texts(tmp_path / name)


def test_text_field_confirms_an_odd_header(write):
    path = write("a.csv", "What did you think?\nfine\n")
    assert texts(path, "What did you think?") == ["fine"]


def test_texts_stream_before_the_file_is_read_to_its_end(write):
    rows = read_rows(write("a.jsonl", '{"text": "a"}\n' * 100 + "broken"))
    assert next(rows) == Row("a", 1)


def test_samples_are_seeded_uniform_and_in_file_order(write):
    path = write("a.jsonl", json.dumps({"text": list("jihgfedcba")}))
    assert sample_rows(path, 10, seed=0) == list(read_rows(path))
    assert sample_rows(path, 3, seed=1) == sample_rows(path, 3, seed=1)
    samples = [[row.text for row in sample_rows(path, 3, seed)] for seed in range(1000)]
    assert all(sample == sorted(sample, reverse=True) for sample in samples)
    counts = Counter(text for sample in samples for text in sample)
    assert len(counts) == 10
    assert all(240 < count < 360 for count in counts.values())
    with pytest.raises(InputError, match="at least 1"):
        sample_rows(path, 0, seed=0)


@given(st.lists(st.text(), min_size=1), st.sampled_from([None, 0, 2]), st.integers(1, 9))
def test_a_json_array_reads_alike_wherever_its_blocks_end(
    tmp_path_factory, expected, indent, block
):
    path = tmp_path_factory.getbasetemp() / "array.json"
    path.write_text(json.dumps([{"n": 10, "text": text} for text in expected], indent=indent))
    with mock.patch.object(json_files, "_BLOCK_CHARACTERS", block):
        assert list(read_rows(path)) == [Row(text, n) for n, text in enumerate(expected, 1)]


def test_a_named_pipe_is_read_or_refused_by_its_format(tmp_path):
    for name in ("a.jsonl", "a.tsv"):
        os.mkfifo(tmp_path / name)
    threading.Thread(target=(tmp_path / "a.jsonl").write_text, args=['"a"'], daemon=True).start()
    assert texts(tmp_path / "a.jsonl") == ["a"]
    with pytest.raises(InputError, match="is a pipe"):
        texts(tmp_path / "a.tsv")
