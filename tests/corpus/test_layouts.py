import gzip

import pytest

from scad.corpus import Layout, read_rows
from scad.errors import InputError
from tests.corpus.reading import texts

TEXTS = ["Très bon, merci", "Too slow"]


@pytest.mark.parametrize(
    "content",
    [
        "Too slow\t0\nA fine film\t1\n",
        "Text\tStars\r\nToo slow\t1\r\n",
        "text,stars\nToo slow,1\n",
        "text\nToo slow\n",
        "too slow;anger\na fine film;joy\n",
        "Too slow, 0\nA fine film, 1\n",
        "Sales fell .@negative\nSales rose .@positive\n",
        '0,"Too slow"\n4,"A fine film"\n',
        "__label__1 Too slow\n__label__2 A fine film\n",
    ],
)
def test_a_table_saved_as_txt_is_not_read_as_texts(write, content):
    path = write("a.txt", content)
    with pytest.raises(InputError, match="looks like a table"):
        texts(path)
    assert texts(path, "line") == content.splitlines()


@pytest.mark.parametrize(
    "lines",
    [
        ["Well, no", "Yes, please", "Fine, thanks"],
        ["thanks @shop", "never again @shop"],
        ["a\ttab", "none", "none either"],
        ["Review, please, my order of the 3rd of May", "fine"],
    ],
)
def test_prose_with_delimiters_is_no_table(write, lines):
    assert texts(write("a.txt", "\n".join(lines))) == lines


def test_a_txt_with_tabs_is_read_by_its_column(write):
    assert texts(write("a.txt", "Text\tStars\nToo slow\t1\n"), "text") == ["Too slow"]
    labelled = write("b.txt", "Très bon, merci\t1\nToo slow\t0\n")
    assert texts(labelled, "1", header=False) == TEXTS
    with pytest.raises(InputError, match="no 'text'"):
        texts(labelled, "text")


@pytest.mark.parametrize(
    ("name", "content", "field"),
    [
        ("a.csv", '"4","17","Très bon, merci"\n"0","18","Too slow"\n', "3"),
        ("a.csv", '\ufeff"Très bon, merci",4\n\ufeff"Too slow",0\n', "1"),
        ("a.csv", "Très bon, merci;4\nToo slow;0\n", "1"),
        ("a.csv", '"Très bon, merci"\nToo slow\n', None),
        ("a.tsv", "4\tTrès bon, merci\n0\tToo slow\n", "2"),
    ],
)
def test_a_table_without_a_header_needs_the_flag_and_loses_no_row(write, name, content, field):
    path = write(name, content)
    assert texts(path, field, header=False) == TEXTS
    with pytest.raises(InputError, match="--no-header"):
        texts(path, field)


@pytest.mark.parametrize("first", ["Loved it", "Great", "No comment", "Great review", "5"])
def test_a_short_first_text_is_not_taken_for_a_header(write, first):
    with pytest.raises(InputError, match="add --no-header if it is a text"):
        texts(write("a.csv", f"{first}\nToo slow\n"))


def test_without_a_header_a_column_goes_by_number(write):
    with pytest.raises(InputError, match="found '1', '2'; choose with --text-field, by number"):
        texts(write("a.csv", "0,Too slow\n"), "text", header=False)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "mac-roman"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Très bon, merci\r\nToo slow\r\n"),
        ("a.csv", 'text,n\r\n"Très bon, merci",1\r\nToo slow,0\r\n'),
        ("a.tsv.gz", "text\tn\r\nTrès bon, merci\t1\r\nToo slow\t0\r\n"),
        ("a.jsonl", '"Très bon, merci"\r\n"Too slow"\r\n'),
        ("a.json", '["Très bon, merci",\r\n"Too slow"]'),
    ],
)
def test_an_encoding_is_named_and_never_guessed(write, name, content, encoding):
    data = content.encode(encoding)
    path = write(name, gzip.compress(data) if name.endswith(".gz") else data)
    assert texts(path, encoding=encoding) == TEXTS
    with pytest.raises(InputError, match="--encoding"):
        texts(path)


def test_a_wrong_encoding_is_an_error(write):
    with pytest.raises(InputError, match="not utf-16 text"):
        texts(write("a.txt", "Too slow\n"), encoding="utf-16")


def test_a_second_file_has_its_own_field_or_the_first_ones_or_a_usual_one(write):
    def read(content, field=None):
        layout = Layout("body.inputs").for_other_file(field, "--reference-field")
        return [row.text for row in read_rows(write("a.jsonl", content), layout)]

    assert read('{"text": "usual", "body": {"inputs": "same"}}') == ["same"]
    assert read('{"text": "usual", "n": 1}') == ["usual"]
    assert read('{"text": "usual", "note": "own"}', "note") == ["own"]
    with pytest.raises(InputError, match="choose with --reference-field"):
        read('{"text": "usual"}', "note")
