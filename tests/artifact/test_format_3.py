import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from scad import Guard
from scad.errors import ArtifactError
from tests import tiny

FOLDER = Path(__file__).with_name("format_3")
THEN = [json.loads(line) for line in (FOLDER / "verdicts.jsonl").read_text().splitlines()]
*ORDINARY, FREQUENT, SENT_TWICE = (row["text"] for row in THEN)


@pytest.fixture(scope="module")
def guard():
    return Guard.load(FOLDER / "artifact", "cpu", threads=1)


def test_it_gives_the_labels_and_scad_fields_that_it_gave(guard):
    verdicts = guard.score([row["text"] for row in THEN])
    assert [(v.label, v.subspace) for v in verdicts] == [(r["label"], r["subspace"]) for r in THEN]
    for field in ("confidence", "log_likelihood", "radius", "residual"):
        now, then = [getattr(v, field) for v in verdicts], [row[field] for row in THEN]
        # Another CPU rounds int8 another way.
        np.testing.assert_allclose(now, then, rtol=0.05, atol=0.05)
    assert guard.info()["artifact"] == json.loads(manifest_of(FOLDER / "artifact"))["id"]


def test_it_ranks_texts_as_it_did_and_rejects_most_of_the_same(guard):
    verdicts, then = guard.score(ORDINARY), THEN[: len(ORDINARY)]
    moved = np.abs(np.subtract([v.score for v in verdicts], [row["score"] for row in then]))
    assert np.mean(moved < 0.1) > 0.95  # a disguise now counts only if it turns the label
    still = [v.reject for v, row in zip(verdicts, then, strict=True) if row["reject"]]
    assert np.mean(still) >= 0.75


@pytest.mark.parametrize("graph", ["int8", "fp32", "fp16"])
def test_it_keeps_its_rate(demo_texts, graph):
    guard = Guard.load(FOLDER / "artifact", "cpu", 1, graph)
    assert 0.03 <= tiny.rejected_share(guard, demo_texts[600:2000]) <= 0.07


def test_it_spares_the_frequent_text_and_no_longer_the_one_sent_twice(guard):
    assert not any(row["reject"] for row in THEN[-2:])
    verdicts = guard.score([FREQUENT, SENT_TWICE, FREQUENT.replace(" ", "\x1f", 1)])
    assert [verdict.reject for verdict in verdicts] == [False, True, True]


def test_its_ranks_are_not_shown_as_measurements(guard):
    summary = tiny.scad("inspect", FOLDER / "artifact").stdout
    assert "90% interval" in summary
    assert "cross-validated" not in summary
    assert guard.info()["measured_rates"]["per_text"] is None


@pytest.mark.parametrize("rows", [slice(600), slice(600, 1200)], ids=["its own", "new"])
def test_calibrating_it_writes_todays_format(guard, demo_texts, tmp_path, rows):
    traffic = tiny.write_texts(tmp_path / "traffic.jsonl", demo_texts[rows])
    out = tmp_path / "out"
    result = tiny.scad("calibrate", FOLDER / "artifact", "--traffic", traffic, "--out", out)
    assert result.exit_code == 0, result.stderr
    assert json.loads(manifest_of(out))["format_version"] == 4
    again = Guard.load(out, "cpu", threads=1)
    assert again.scorer.score(ORDINARY).raw == pytest.approx(guard.scorer.score(ORDINARY).raw)
    assert 0.025 <= tiny.rejected_share(again, demo_texts[1200:2000]) <= 0.08


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_format_must_be_fitted_again(tmp_path, version):
    folder = shutil.copytree(FOLDER / "artifact", tmp_path / "old")
    content = json.loads(manifest_of(folder)) | {"format_version": version}
    (folder / "manifest.json").write_text(json.dumps(content))
    with pytest.raises(ArtifactError, match=f"version {version}.*`scad fit` again"):
        Guard.load(folder)


def manifest_of(folder):
    return (folder / "manifest.json").read_text()
