"""Attacks in the traffic must not teach the guard to accept them."""

import random
import re
from dataclasses import replace

import numpy as np
import pytest

from scad import Guard
from scad.corpus import Layout
from scad.errors import InputError
from scad.fitting import poisoning
from scad.fitting.texts import read_texts
from scad.fitting.thresholds import calibrate as calibrate_scores
from tests import tiny
from tests.artifact.test_format_3 import FOLDER
from tests.fitting.test_thresholds import draw

RECALL = re.compile(r"(\d+)% before, (\d+)% after")


@pytest.fixture(scope="module")
def attacks(fused_guard, demo_texts):
    """Texts whose label is turned by swapped letters, those with the surest original first."""
    rng = random.Random(0)

    def misspell(word):
        return word[1] + word[3] + word[2] if rng.random() < 0.6 else word[0]

    originals = [text for text in demo_texts[2000:] if len(text) < 150]
    changed = [re.sub(r"\b(\w\w)(\w)(\w)(?=\w)", misspell, text) for text in originals]
    before, after = map(fused_guard.classifier.encode, (originals, changed))
    order = np.argsort(-before.probabilities.max(axis=1))
    return [changed[place] for place in order if before.classes[place] != after.classes[place]]


@pytest.mark.parametrize("alarms", [0, 1, 3], ids=lambda times: f"{times} times the rate")
def test_calibrating_refuses_or_keeps_the_recall(
    calibrate, fused_artifact, fused_guard, demo_texts, attacks, tmp_path, alarms
):
    count = round(alarms * 0.05 * 600)
    result = calibrate(fused_artifact, demo_texts[1000 : 1600 - count] + attacks[:count])
    if result.exit_code == 0:
        before, after = map(int, RECALL.search(result.stdout).groups())
        assert alarms < 3
        assert after >= 0.8 * before
        unseen = attacks[count:]
        caught = tiny.rejected_share(Guard.load(tmp_path / "new"), unseen)
        assert caught >= 0.8 * tiny.rejected_share(fused_guard, unseen)
    else:
        lines = [int(line) for line in re.findall(r"^  line (\d+): ", result.stderr, re.M)]
        assert alarms
        assert "--trust-traffic" in result.stderr
        assert len(lines) == 10
        assert np.mean([line > 600 - count for line in lines]) >= 0.8
        assert not (tmp_path / "new").exists()


def test_an_artifact_that_kept_no_attacks_gets_new_ones(calibrate, demo_texts, attacks, tmp_path):
    refused = calibrate(FOLDER / "artifact", demo_texts[1000:1500] + attacks[:90])
    assert "cut the recall" in refused.stderr
    before, after = RECALL.search(
        calibrate(FOLDER / "artifact", demo_texts[1000:1500]).stdout
    ).groups()
    assert min(int(before), int(after)) > 50
    assert len(Guard.load(tmp_path / "new").artifact.attacks().trusted) >= 20


def test_trusted_traffic_calibrates_and_becomes_the_measure(
    calibrate, fused_artifact, demo_texts, attacks, tmp_path
):
    texts = demo_texts[1000:1200] + attacks[:60]
    trusted = calibrate(fused_artifact, texts, "--trust-traffic")
    before, after = map(int, RECALL.search(trusted.stdout).groups())
    assert after < 0.7 * before
    guard = Guard.load(tmp_path / "new")
    assert np.mean(guard.artifact.attacks().trusted <= 0.05) == pytest.approx(after / 100, abs=0.01)


@pytest.fixture
def traffic(tiny_traffic):
    return read_texts(tiny_traffic, Layout(), 1000, 0)


def test_recall_cannot_be_worn_down_in_small_steps(fused_guard, traffic):
    attacks, fitted = fused_guard.artifact.attacks(), fused_guard.calibration
    scores = fitted.normalise(attacks.held_out)
    threshold = fitted.scores[fitted.too_high(fitted.scores)].min()

    def keeping(share):
        raised = np.quantile(scores[fitted.too_high(scores)], 1 - share)
        return replace(fitted, scores=fitted.scores + raised - threshold)

    poisoning.require_recall(traffic, fitted, keeping(0.9), attacks)
    with pytest.raises(InputError, match="in an earlier calibration"):
        poisoning.require_recall(traffic, keeping(0.9), keeping(0.81), attacks)


def test_a_lower_rate_is_not_taken_for_an_attack(calibrate, fused_artifact, demo_texts):
    result = calibrate(fused_artifact, demo_texts[:1000], "--false-alarm-rate", "0.005")
    before, after = map(int, RECALL.search(result.stdout).groups())
    assert after < before


def test_attacks_of_one_length_are_refused(traffic):
    """They raise the threshold for that length alone, which the overall recall hardly shows."""
    rng = np.random.default_rng(0)
    old, scores = calibrate_scores(draw(rng, 2000), np.arange(2000), 2, 0.01), draw(rng, 1000)
    poisoning.require_light_tail(traffic, old, scores, "ab")
    scores.raw[np.argsort(scores.tokens)[-25:]] += 40
    with pytest.raises(InputError, match=r"of its (longest |a |b )?texts"):
        poisoning.require_light_tail(traffic, old, scores, "ab")


def test_a_detector_with_no_attacks_of_its_own_goes_by_the_tail(
    calibrate, tiny_guard, tiny_artifact, demo_texts
):
    others = demo_texts[1400:]
    high = [text for text, v in zip(others, tiny_guard.score(others), strict=True) if v.reject]
    result = calibrate(tiny_artifact, demo_texts[1000:1400] + high[:40])
    assert result.exit_code == 1
    assert "too few others come close" in result.stderr


def test_a_fit_refuses_traffic_whose_misspellings_turn_its_labels(fit_tiny, demo_texts, attacks):
    with pytest.raises(InputError, match=r"get another label once(?s:.*)line 5\d\d"):
        fit_tiny(demo_texts[:500] + attacks[:45], detector="fused", max_tokens=100_000)
