from dataclasses import replace

import numpy as np
import pytest

from scad.calibration import Frequent, RawScores, digest, exact_digest, texts_needed
from scad.fitting import thresholds
from scad.fitting.held_out import rescore_tail
from scad.fitting.rates import cross_validate, interval


def draw(rng, count):
    """One class scores higher and wider than the other, and short texts higher than long ones."""
    classes = (rng.random(count) < 0.75).astype(int)
    tokens = np.exp(rng.uniform(2, 6, count)).astype(int)
    raw = np.where(classes, 1, 3) * rng.gumbel(size=count) - 2 * classes - np.log(tokens)
    return RawScores(raw, classes, tokens)


def calibrate(scores, rate):
    return thresholds.calibrate(scores, np.arange(len(scores)), 2, rate)


def rejected(calibration, scores):
    return calibration.too_high(calibration.normalise(scores))


@pytest.mark.parametrize("seed", range(3))
def test_the_rate_holds_for_each_class_and_length(seed):
    rng = np.random.default_rng(seed)
    calibration = calibrate(draw(rng, 4000), 0.02)
    fresh = draw(rng, 40_000)
    p = calibration.p_values(calibration.normalise(fresh))
    quarters = np.array_split(np.argsort(fresh.tokens), 4)
    for group in (fresh.classes == 0, fresh.classes == 1, *quarters):
        assert 0.008 < np.mean(p[group] <= 0.02) < 0.035
    np.testing.assert_allclose(np.quantile(p, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.025)


@pytest.mark.parametrize(("rate", "texts"), [(0.01, 500), (0.001, 5000)])
def test_the_interval_holds_the_true_rate_as_often_as_it_says(rate, texts):
    rng = np.random.default_rng(0)
    fresh, truths, covered = draw(rng, 100_000), [], []
    for _ in range(60):
        calibration = calibrate(draw(rng, texts), rate)
        low, high = interval(calibration)
        truths.append(rejected(calibration, fresh).mean())
        covered.append(low <= truths[-1] <= high)
    assert np.mean(covered) >= 0.88
    assert high < 2.5 * rate
    assert np.mean(truths) <= 1.05 * rate


def test_a_measured_text_has_no_say_in_its_own_threshold():
    """The threshold's rank would be the same for every sample."""
    rng = np.random.default_rng(0)
    counts = {cross_validate(calibrate(draw(rng, 872), 0.01), 2).sum() for _ in range(6)}
    assert len(counts) > 1


def test_the_memorys_part_of_the_rate_is_taken_from_the_detector():
    rng = np.random.default_rng(0)
    whole, fresh = calibrate(draw(rng, 5000), 0.05), draw(rng, 50_000)
    shared = replace(whole, reserved=0.02)
    assert rejected(shared, fresh).mean() == pytest.approx(0.03, abs=0.005)
    assert interval(shared)[0] < 0.05 < interval(shared)[1]
    assert shared.p_values(np.array([-99.0])) == 1


def spared(shares, score=50.0):
    texts = [f"text {number}" for number in range(len(shares))]
    names = np.array([exact_digest(text) for text in texts])
    calibration = replace(
        calibrate(draw(np.random.default_rng(0), 1000), 0.01),
        frequent=Frequent(names, np.array(shares), np.full(len(shares), score)),
    )
    high = RawScores(np.full(len(texts), 99.0), np.ones(len(texts), int), np.full(len(texts), 20))
    assert calibration.decide(high, [text.upper() for text in texts]).rejected.all()
    return (~calibration.decide(high, texts).rejected).tolist()


def test_only_what_would_break_the_rate_per_request_is_spared():
    assert spared([0.3, 0.004]) == [True, False]
    assert spared([0.004]) == [False]
    assert spared([0.0045, 0.004, 0.003, 0.002]) == [True, True, False, False]
    assert spared([0.3, 0.004, 0.004, 0.004], score=0) == [True, False, False, False]


@pytest.mark.parametrize("other", ["the worſt", "the\x1fworst", "the\fworst", "the wor\ufb06"])
def test_a_digest_ignores_case_and_spacing_and_nothing_else(other):
    assert digest("the worst") == digest(" The \n WORST") != digest(other)


def test_equal_scores_reject_nothing():
    equal = RawScores(np.full(200, 1.1), np.zeros(200, int), np.arange(5, 205))
    calibration = calibrate(equal, 0.05)
    assert not rejected(calibration, equal).any()
    assert not cross_validate(calibration, 2).any()


@pytest.mark.parametrize(("noise", "most_rescored"), [(0.05, 0.06), (0.5, 0.5), (5.0, 1.0)])
def test_another_graph_is_scored_as_far_as_its_threshold_needs(noise, most_rescored):
    rng = np.random.default_rng(0)
    first = draw(rng, 5000)
    other = replace(first, raw=first.raw + rng.normal(0, noise, 5000))
    asked = []

    def held_out(places):
        asked.extend(places)
        return other[places]

    partly = calibrate(rescore_tail(calibrate(first, 0.01), held_out), 0.01)
    assert len(asked) <= most_rescored * 5000
    assert rejected(partly, other).mean() == pytest.approx(0.01, abs=0.0015)


def test_texts_needed():
    assert [texts_needed(rate) for rate in (0.05, 0.01, 0.003, 0.001)] == [100, 500, 1667, 5000]
