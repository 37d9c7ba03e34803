import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scad.corpus import Layout
from scad.errors import InputError
from scad.training.examples import Example, read_examples, split_examples


def read(tmp_path, name, content, label_field="label"):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return read_examples(tmp_path / name, Layout(), label_field)


def test_numbers_are_ordered_as_numbers_and_spelled_alike_in_every_format(tmp_path):
    expected = ("-1", "2", "10"), [Example("a", 2), Example("b", 0), Example("c", 1)]
    rows = [{"text": "a", "label": 10.0}, {"text": "b", "label": -1}, {"text": "c", "label": 2}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "d.parquet")
    assert read_examples(tmp_path / "d.parquet", Layout(), "label") == expected
    assert read(tmp_path, "d.jsonl", "\n".join(map(json.dumps, rows))) == expected
    assert read(tmp_path, "d.csv", "\ufeffText;Label\r\na;10,0\r\nb; -1\r\nc;2.0\r\n") == expected


def test_names_come_from_the_file(tmp_path):
    labels, examples = read(tmp_path, "d.tsv", "Mood\treview\nsad\ta\nglad \tb\nsad\tc\n", "mood")
    assert (labels, [example.label for example in examples]) == (("glad", "sad"), [1, 0, 1])


def test_a_list_of_one_label_is_that_label(tmp_path):
    rows = '{"text": "a", "label": ["bad"]}\n{"text": "b", "label": ["good"]}\n'
    (tmp_path / "doccano.jsonl").write_text(rows)
    examples = read_examples(tmp_path / "doccano.jsonl", Layout(), "label")
    assert examples == (("bad", "good"), [Example("a", 0), Example("b", 1)])


def test_without_a_header_labels_go_by_their_column(tmp_path):
    (tmp_path / "labelled.txt").write_text("a\t0\nb\t1\n")
    examples = read_examples(tmp_path / "labelled.txt", Layout("1", header=False), "2")
    assert examples == (("0", "1"), [Example("a", 0), Example("b", 1)])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d.csv", "text,label\na,x\nb,\n", "line 3.*'label' is empty"),
        ("d.csv", "text,stars\na,1\n", "'text', 'stars'; choose with --label-field"),
        ("d.txt", "a\nb\n", "no 'label'"),
        ("d.csv", "text,label\na,x\nb,x\n", "only the label 'x'"),
        ("d.csv", "text,label\na,Good\nb,bad\nc,good\n", "line 4.*'good' is spelled 'Good'"),
        ("d.csv", "text,label\na,0\nb,n/a\nc,1\n", "line 3.*'n/a' is not a number"),
        ("d.jsonl", '{"label": "x"}', "no text beside 'label'"),
        ("d.jsonl", "", "no texts"),
        ("d.jsonl", '{"text": "a", "label": ["x", "y"]}', "holds 2 labels"),
        ("d.jsonl", '{"text": "a", "label": NaN}', "is empty"),
        ("d.csv", "text,label\n" + "".join(f"a,{n}\n" for n in range(1001)), "limit is 1,000"),
    ],
)
def test_unusable_labels_are_named(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


@given(st.integers(0, 100), st.floats(0.01, 1))
def test_a_split_loses_nothing_and_keeps_repeats_together(seed, fraction):
    examples = [Example(f"text {n % 70}" + " " * (n // 70), n % 70 % 3) for n in range(100)]
    examples.append(Example("the only one of its class", 3))
    split, whole = (split_examples(tuple("abcd"), examples, 0.2, f, seed) for f in (fraction, 1))
    parts = split.training, split.validation, split.spare
    assert sorted((e for part in parts for e in part), key=repr) == sorted(examples, key=repr)
    assert sum(len({e.text.strip() for e in part}) for part in parts) == 71
    assert {example.label for example in split.training} == {0, 1, 2, 3}
    assert split.validation == whole.validation
    assert set(split.training) <= set(whole.training)
