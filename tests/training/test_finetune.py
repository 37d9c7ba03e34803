import json
import shlex
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import transformers

from scad import Guard
from scad.corpus import read_rows
from tests import tiny

SHORT, ROWS = [row for row in tiny.reviews() if len(row["text"]) < 120], 1500
QUICK = ("--learning-rate", 3e-3, "--threads", 1)


def make_base(folder, kind):
    """An encoder with no head."""
    source = tiny.make_checkpoint(folder / "source", kind, steps=0)
    transformers.AutoModel.from_pretrained(source).save_pretrained(folder / "base")
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder / "base")
    return folder / "base"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return make_base(tmp_path_factory.mktemp("bert"), "bert")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    def label(row):
        return "numbers" if any(map(str.isdigit, row["text"])) else ("bad", "good")[row["label"]]

    path = tmp_path_factory.mktemp("data") / "reviews.jsonl"
    rows = [row | {"label": label(row)} for row in SHORT[:ROWS]]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def finetune(base, data, out, *flags):
    return tiny.scad("finetune", "--model", base, "--data", data, "--out", out, *QUICK, *flags)


def outcome(folder):
    return json.loads((folder / "training.json").read_text())["outcome"]


def test_the_weight_separates_the_classes_and_keeps_the_accuracy(tiny_checkpoint, tmp_path):
    data = tmp_path / "data.jsonl"
    data.write_text("".join(json.dumps(row) + "\n" for row in SHORT[-1000:]))
    for weight in (0, 5):
        flags = "--separation-weight", weight, "--validation-share", 0.2, "--learning-rate", 5e-4
        assert finetune(tiny_checkpoint, data, tmp_path / str(weight), *flags).exit_code == 0
    plain, separated = outcome(tmp_path / "0"), outcome(tmp_path / "5")
    assert separated["fisher_ratio"] > plain["fisher_ratio"] > 1
    assert separated["accuracy"] > plain["accuracy"] - 0.02 > 0.85


@pytest.mark.parametrize("kind", ["distilbert", "roberta"])
def test_transformers_loads_the_result_and_the_printed_command_guards_it(kind, data, tmp_path):
    out = tmp_path / "my model"
    flags = "--fraction", 0.9, "--epochs", 5, "--separation-weight", 0.01
    result = finetune(make_base(tmp_path, kind), data, out, *flags)
    assert result.exit_code == 0, result.stderr
    held_out, trained_on = (
        [row.text for row in read_rows(out / f"{name}.jsonl")]
        for name in ("held-out", "trained-on")
    )
    assert len(held_out) + len(trained_on) == ROWS
    assert len(trained_on) == pytest.approx(0.9 * 0.9 * ROWS, abs=10)
    assert set(held_out).isdisjoint(trained_on)

    command = shlex.split(result.stdout.partition("To guard it: scad")[2])
    assert command[-4:-2] == ["--false-alarm-rate", "0.02"]
    assert tiny.scad(*command, "--detector", "kde").exit_code == 0
    texts = [row["text"] for row in SHORT[ROWS:][:400]]
    verdicts = Guard.load(command[-1], "cpu", threads=1).score(texts)
    own = [answer["label"] for answer in transformers.pipeline("text-classification", out)(texts)]
    assert {"bad", "good"} <= set(own) <= {"bad", "good", "numbers"}
    assert np.mean([verdict.label == o for verdict, o in zip(verdicts, own, strict=True)]) > 0.97
    assert np.mean([verdict.reject for verdict in verdicts]) <= 0.06


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(base, data, tmp_path):
    out, state = tmp_path / "broken", tmp_path / ".broken.training/state.pt"
    flags = ["--model", base, "--data", data, "--out", out, "--save-seconds", 0, *QUICK]
    with subprocess.Popen([sys.executable, "-m", "scad", "finetune", *map(str, flags)]) as job:
        while not state.exists() and job.poll() is None:
            time.sleep(0.01)
        job.kill()
    assert not out.exists()

    assert "unfinished run with another epochs" in finetune(base, data, out, "--epochs", 1).stderr
    assert "Resuming after step" in finetune(base, data, out).stderr
    assert finetune(base, data, tmp_path / "whole").exit_code == 0
    weights = [(tmp_path / name / "model.safetensors").read_bytes() for name in ("broken", "whole")]
    assert weights[0] == weights[1]
    assert not list(tmp_path.glob(".*"))


def test_a_classifier_takes_other_classes(tiny_checkpoint, data, tmp_path):
    assert finetune(tiny_checkpoint, data, tmp_path / "out", "--fraction", 0.02).exit_code == 0
    config = transformers.AutoConfig.from_pretrained(tmp_path / "out")
    assert config.label2id == {"bad": 0, "good": 1, "numbers": 2}


def test_nothing_is_overwritten(base, data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "is not empty" in finetune(base, data, tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--learning-rate", 1e30], "training diverged"),
        (["--fraction", "nan"], "not a finite number"),
        (["--validation-share", 1e-6], "no text to validate on"),
        (["--model", "/no/such/model"], "cannot load the model"),
        pytest.param(
            ["--device", "cuda"],
            "CUDA does not work",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA works"),
        ),
    ],
)
def test_a_failed_run_says_why_and_leaves_nothing(base, data, tmp_path, flags, message):
    result = finetune(base, data, tmp_path / "out", *flags)
    assert result.exit_code != 0
    assert message in result.stderr
    assert not list(tmp_path.iterdir())
