from pathlib import Path

import numpy as np
import pytest

from scad.fitting.texts import Texts, texts_needed
from scad.fitting.thresholds import Scores, calibrate, measure_rates, p_values


def draw(rng, count):
    """One class scores higher and wider than the other, and short texts higher than long ones."""
    classes = (rng.random(count) < 0.75).astype(int)
    tokens = np.exp(rng.uniform(2, 6, count)).astype(int)
    raw = np.where(classes, 1, 3) * rng.gumbel(size=count) - 2 * classes - np.log(tokens)
    return Scores(raw, classes, tokens)


def traffic(counts):
    names = np.arange(len(counts))
    return Texts(
        Path("traffic.txt"), int(sum(counts)), [""] * len(counts), names, names, np.array(counts)
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_rate_holds_for_each_class_and_length(seed):
    rng = np.random.default_rng(seed)
    calibration = calibrate(draw(rng, 4000), traffic([1] * 4000), 2, 0.02)
    fresh = draw(rng, 40_000)
    p = p_values(calibration, fresh, np.full(40_000, -1))
    quarters = np.array_split(np.argsort(fresh.tokens), 4)
    for group in (fresh.classes == 0, fresh.classes == 1, *quarters):
        assert 0.008 < np.mean(p[group] <= 0.02) < 0.035
    np.testing.assert_allclose(np.quantile(p, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.025)


def test_a_frequent_high_scoring_text_is_spared_without_sparing_its_like():
    scores = draw(np.random.default_rng(0), 1000)
    scores.raw[0] = 50
    calibration = calibrate(scores, traffic([430] + [1] * 999), 2, 0.01)
    high = calibration.score(50, scores.classes[0], scores.tokens[0])
    assert calibration.p_value(high, name=0) > 0.3
    assert calibration.p_value(high, name=-1) <= 0.01
    rates = measure_rates(calibration, "ab", 0.01)
    assert max(rates.per_text, rates.per_request) <= 0.01
    assert rates.interval[0] < 0.01 < rates.interval[1]


def test_equal_scores_reject_nothing():
    equal = Scores(np.ones(200), np.zeros(200, int), np.full(200, 5))
    assert measure_rates(calibrate(equal, traffic([1] * 200), 2, 0.05), "ab", 0.05).per_text == 0


def test_texts_needed():
    assert [texts_needed(rate) for rate in (0.05, 0.01, 0.003, 0.001)] == [100, 500, 1667, 5000]
