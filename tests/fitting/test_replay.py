"""The promised rate covers what the memory refuses."""

import random

import numpy as np
import pytest

from scad import Guard
from scad.memory import replay


@pytest.fixture(scope="module")
def stream(demo_texts):
    """Reviews, and among them a long run of one form that is filled in in many ways."""
    rng = random.Random(0)
    praise = ["great", "lovely", "perfect", "wonderful", "excellent", "delicious"]
    blame = ["awful", "terrible", "rude", "dirty", "boring", "broken"]
    form = "our stay at the hotel was {} and the staff were {} and the food at the bar was {} too"
    forms = [form.format(*rng.choices(rng.choice([praise, blame]), k=3)) for _ in range(120)]
    return demo_texts[1000:1200] + forms + demo_texts[1200:1600]


def refused(guard, texts, leniency):
    verdicts = guard.score(texts)
    return np.array([verdict.reject for verdict in verdicts]), replay(texts, verdicts, leniency)


def test_traffic_without_near_copies_leaves_the_whole_rate_to_the_detector(tiny_guard):
    manifest = tiny_guard.artifact.manifest
    assert (manifest.memory_leniency, manifest.memory_replay.rows) == (0, 1000)
    assert tiny_guard.calibration.reserved == 0


def test_templates_make_the_memory_lenient_enough_to_keep_the_rate(fit_tiny, stream):
    guard = fit_tiny(stream, detector="confidence")
    manifest = guard.artifact.manifest
    assert manifest.memory_leniency > 0
    alone, searches = refused(guard, stream, manifest.memory_leniency)
    assert searches.mean() == pytest.approx(guard.calibration.reserved, abs=0.005)
    assert (alone | searches).mean() <= 0.055
    assert refused(guard, stream, manifest.memory_leniency - 1)[1].mean() > 0.015
    strictest = refused(guard, stream, 0)[1].mean()
    assert strictest == pytest.approx(manifest.memory_replay.refused_if_strictest, abs=0.02)


def test_searches_in_a_sample_do_not_loosen_the_memory_unasked(
    calibrate, tiny_artifact, stream, tmp_path
):
    result = calibrate(tiny_artifact, stream)
    assert result.exit_code == 1
    assert "more lenient" in result.stderr
    assert "our stay at the hotel" in result.stderr

    # A sample of this size would hold few of the forms, and the file's start holds them all.
    diluted = stream[200:320] + stream[:200] + stream[320:] * 10
    result = calibrate(tiny_artifact, diluted, "--trust-traffic", "--max-texts", 300)
    assert "made more lenient" in result.stdout
    assert Guard.load(tmp_path / "new").artifact.manifest.memory_leniency > 0
