import csv
import json
from dataclasses import replace
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest

from scad.corpus import Layout
from scad.errors import InputError, ScoringError
from scad.results.columns import OWN_COLUMNS
from scad.results.job import ScoreJob, score_file
from scad.verdict import Repaired, Suspect, Verdict

ACCEPTED = Verdict(False, -0.5, 0.7, "good", 0.9, 1, -3.0, 2.0, 1.0, (), (0.1, 0.9))
REJECTED = replace(
    ACCEPTED,
    reject=True,
    reason="tampered",
    suspects=(Suspect(0, 4, "du1l", "dull", "spelling"),),
    repaired=Repaired("dull", "bad", 0.8, (0.8, 0.2)),
)


def judge(texts):
    if "breaks" in texts:
        raise ScoringError("the model failed")
    return [REJECTED if text == "du1l" else ACCEPTED for text in texts]


def load(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.fixture
def score(tmp_path):
    def run(records, ending, *keep, field=None):
        file, out = tmp_path / "in.jsonl", tmp_path / f"out{ending}"
        file.write_text("".join(json.dumps(record) + "\n" for record in records))
        score_file(ScoreJob(file, Layout(field), keep, out), lambda: judge)
        return load(out)

    return run


RECORDS = [{"id": 1, "text": "du1l"}, {"id": 2, "path": "/health"}, {"id": 3, "text": "fine"}]


def test_json_lines_hold_the_kept_fields_and_a_verdict_or_an_error(score):
    rejected, failed, accepted = score(RECORDS, ".jsonl", "id")
    assert (rejected, accepted) == ({"id": 1} | REJECTED.as_dict(), {"id": 3} | ACCEPTED.as_dict())
    assert failed.pop("error").startswith("no 'text'")
    assert failed == {"id": 2, "line": 2}


def test_parquet_holds_every_field_of_a_verdict(score):
    rejected, failed, _ = score(RECORDS, ".parquet", "id")
    assert rejected == {"id": 1, "line": 1, "error": None} | REJECTED.as_dict()
    assert (failed["id"], failed["reject"], failed["error"][:9]) == (2, None, "no 'text'")


def test_csv_holds_nested_fields_as_json(score):
    rejected, failed, _ = score(RECORDS, ".csv", "id")
    assert list(rejected) == ["id", *OWN_COLUMNS]
    assert (rejected["reject"], rejected["score"], failed["reject"]) == ("true", "-0.5", "")
    assert json.loads(rejected["suspects"]) == REJECTED.as_dict()["suspects"]


def test_a_spreadsheet_runs_neither_a_text_nor_a_column_name(score):
    (row,) = score([{"text": "=1+1", "=A1": "@SUM(A1)"}], ".csv", "text", "=A1")
    assert (row["text"], row["'=A1"]) == ("'=1+1", "'@SUM(A1)")


@pytest.mark.parametrize("ending", [".jsonl", ".csv", ".parquet"])
def test_a_kept_label_stands_beside_the_verdicts(score, ending):
    (row,) = score([{"text": "fine", "label": "mine"}], ending, "label")
    assert (row["input_label"], row["label"]) == ("mine", "good")


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_a_lone_surrogate_is_written_as_its_escape(score, ending):
    assert score([{"text": "ok\ud800"}], ending, "text")[0]["text"] == "ok\\ud800"


def test_each_text_of_a_list_has_its_own_row(score):
    records = [{"id": 7, "body": '{"inputs": ["a", "b"]}'}]
    rows = score(records, ".parquet", "id", "body.inputs", field="body.inputs")
    assert [(row["id"], row["body.inputs"]) for row in rows] == [(7, "a"), (7, "b")]


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (None, 5, [None, 5]),
        (float("nan"), 2**60 + 1, [None, 2**60 + 1]),
        (1, 1.5, [1.0, 1.5]),
        (1, "a", ["1", "a"]),
        (2**70, {}, [str(2**70), "{}"]),
        ([], ["a"], [[], ["a"]]),
    ],
)
def test_a_parquet_column_holds_values_that_come_late(score, early, late, expected):
    records = [{"text": "a", "id": early}] * 2500 + [{"text": "a", "id": late}]
    assert [row["id"] for row in score(records, ".parquet", "id")[-2:]] == expected


def test_parquet_columns_keep_their_types(tmp_path):
    kept = pyarrow.table(
        {
            "id": pyarrow.array([2**64 - 1, None], pyarrow.uint64()),
            "at": pyarrow.array([1, None], pyarrow.timestamp("ns", "UTC")),
            "price": [Decimal("1.50"), None],
            "key": [b"\xff", None],
        }
    )
    file, out = tmp_path / "in.parquet", tmp_path / "out.parquet"
    pyarrow.parquet.write_table(kept.append_column("text", [["a", "b"]]), file)
    score_file(ScoreJob(file, keep=kept.column_names, out=out), lambda: judge)
    assert pyarrow.parquet.read_table(out, columns=kept.column_names).equals(kept)


@pytest.mark.parametrize("ending", [".jsonl", ".csv", ".parquet"])
def test_a_failure_leaves_the_earlier_file_and_no_other(score, tmp_path, ending):
    before = score(RECORDS, ending)
    with pytest.raises(ScoringError):
        score(["fine"] * 2500 + ["breaks"], ending)
    assert load(tmp_path / f"out{ending}") == before
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("others", "message"),
    [([{"path": "/"}] * 2, "2 of 3 records"), (["!" * 1_000_001], "the limit is 1,000,000")],
)
def test_many_errors_or_too_long_a_text_fail_once_all_is_written(score, tmp_path, others, message):
    with pytest.raises(InputError, match=message):
        score(["fine", *others], ".jsonl")
    assert len(load(tmp_path / "out.jsonl")) == 1 + len(others)


@pytest.mark.parametrize(
    ("content", "keep", "out", "message"),
    [
        ("id,text\n1,a\n", ["ib"], "out.csv", "no 'ib'; found 'id', 'text'; choose with --keep"),
        ("text\n" + "a\n" * 5000 + '"cut', [], "out.parquet", "line 5002"),
        ("text\na\n", [], "in.csv", "would overwrite"),
        ("text\na\n", [], "out.xlsx", "must end in"),
        ("text\na\n", [], "none/out.csv", "there is no folder"),
    ],
    ids=["column", "row", "input", "ending", "folder"],
)
def test_mistakes_are_found_before_the_model_loads(tmp_path, content, keep, out, message):
    (tmp_path / "in.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        score_file(ScoreJob(tmp_path / "in.csv", keep=keep, out=tmp_path / out), pytest.fail)
