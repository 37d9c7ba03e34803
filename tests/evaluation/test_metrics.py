import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from scad.evaluation.metrics import auc, auc_interval, measure, operating_point


@pytest.mark.parametrize("decimals", [0, 6])
def test_auc_and_recall_agree_with_scikit_learn_also_with_ties(decimals):
    rng = np.random.default_rng(0)
    honest, attacks = rng.normal(0, 1, 730).round(decimals), rng.normal(2, 1, 90).round(decimals)
    truth, scores = [0] * 730 + [1] * 90, np.concatenate([honest, attacks])
    assert auc(honest, attacks) == pytest.approx(roc_auc_score(truth, scores))
    alarms, recalls, _ = roc_curve(truth, scores, drop_intermediate=False)
    for rate in (0.01, 0.1):
        assert operating_point(honest, attacks, rate)[0] == recalls[alarms <= rate].max()


def test_f1_is_balanced_as_in_the_paper():
    attacks = np.where(np.arange(1000) < 733, 100.0, -1.0)
    metrics = measure(np.arange(50.0), attacks)
    assert (metrics.recall_at_10, round(metrics.f1_at_10, 3)) == (0.733, 0.8)


def test_a_constant_score_catches_nothing():
    metrics = measure(np.zeros(200), np.zeros(20))
    assert (metrics.auc, metrics.recall_at_10, metrics.f1_at_10) == (0.5, 0, 0)


def test_the_interval_covers_the_true_auc():
    rng = np.random.default_rng(0)
    intervals = [auc_interval(rng.normal(0, 1, 80), rng.normal(1, 1, 60), 0) for _ in range(40)]
    assert sum(low <= 0.7602 <= high for low, high in intervals) >= 35
    assert max(high - low for low, high in intervals) < 0.2
