import csv
import json
import subprocess
import sys

import pyarrow.parquet
import pytest

from tests import tiny

WITHOUT_FIT_EXTRA = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("torch", "transformers", "optimum", "onnx", "sklearn", "wordfreq", "jinja2"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
from scad.cli import main
main()
"""


def test_verdicts_come_in_input_order(tiny_artifact, tiny_guard, demo_texts, tmp_path):
    texts = demo_texts[1000:2000]
    result = tiny.scad("score", tiny_artifact, tiny.write_texts(tmp_path / "texts.jsonl", texts))
    scores = [json.loads(line)["score"] for line in result.stdout.splitlines()]
    assert scores == pytest.approx([verdict.score for verdict in tiny_guard.score(texts)], abs=1e-3)


def test_the_texts_before_a_bad_line_are_scored(tiny_artifact, tmp_path):
    (tmp_path / "texts.csv").write_text("text\n" + "good\n" * 20 + '"cut')
    result = tiny.scad("score", tiny_artifact, tmp_path / "texts.csv")
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 20)
    assert "line 22" in result.stderr


def test_verdicts_join_their_rows_by_a_kept_column(tiny_artifact, tiny_guard, demo_texts, tmp_path):
    texts = demo_texts[1000:1050]
    with (tmp_path / "in.csv").open("w", encoding="utf-16", newline="") as file:
        csv.writer(file).writerows((f"{n:03}", text) for n, text in enumerate(texts))
    layout = "--no-header", "--text-field", 2, "--encoding", "utf-16"
    out = "--keep", 1, "--out", tmp_path / "out.parquet"
    result = tiny.scad("score", tiny_artifact, tmp_path / "in.csv", *layout, *out)
    assert (result.exit_code, result.stdout) == (0, "")
    table = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert table["1"] == [f"{n:03}" for n in range(50)]
    assert table["score"] == pytest.approx([v.score for v in tiny_guard.score(texts)], abs=1e-3)


def test_an_unknown_encoding_is_named(tmp_path):
    result = tiny.scad("score", tmp_path, tiny.REVIEWS, "--encoding", "base64")
    assert "'base64' is not a text encoding" in result.stderr


def test_a_folder_that_is_no_artifact_is_named(tmp_path):
    result = tiny.scad("inspect", tmp_path)
    assert result.exit_code == 1
    assert f"{tmp_path} is not an artifact" in result.stderr


def test_scoring_and_calibrating_need_nothing_of_the_fit_extra(
    fused_artifact, tiny_traffic, tmp_path
):
    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", WITHOUT_FIT_EXTRA, *arguments], capture_output=True, text=True
        )

    assert run("--help").returncode == 0
    assert (
        run(
            "calibrate", fused_artifact, "--traffic", tiny_traffic, "--out", tmp_path / "new"
        ).returncode
        == 0
    )
    assert len(run("score", tmp_path / "new", tiny_traffic).stdout.splitlines()) == 1000
    refused = run("fit", "--model", "any", "--traffic", tiny_traffic, "--out", tmp_path / "fit")
    assert "the `fit` extra" in refused.stderr
