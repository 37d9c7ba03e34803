"""Detection figures from two arrays of scores. Higher is more suspicious."""

import math
from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats

_RESAMPLES = 1000


@dataclass(frozen=True)
class Metrics:
    """Shares from 0 to 1. `_at_10` and `_at_1` name the false-alarm rate in percent."""

    auc: float
    auc_low: float
    auc_high: float
    recall_at_10: float
    f1_at_10: float
    recall_at_1: float


def measure(honest: Floats, attacks: Floats, seed: int = 0) -> Metrics:
    low, high = auc_interval(honest, attacks, seed)
    recall, false_alarms = operating_point(honest, attacks, 0.10)
    return Metrics(
        auc=auc(honest, attacks),
        auc_low=low,
        auc_high=high,
        recall_at_10=recall,
        f1_at_10=2 * recall / (1 + recall + false_alarms),  # as if both sets were equally large
        recall_at_1=operating_point(honest, attacks, 0.01)[0],
    )


def auc(honest: Floats, attacks: Floats) -> float:
    """The chance that an attack outscores an honest text; a tie counts half."""
    ordered = np.sort(honest)
    beaten = np.searchsorted(ordered, attacks, "left") + np.searchsorted(ordered, attacks, "right")
    return float(beaten.mean() / (2 * len(honest)))


def auc_interval(honest: Floats, attacks: Floats, seed: int) -> tuple[float, float]:
    """The central 95% of a bootstrap that resamples both sets."""
    rng = np.random.default_rng(seed)
    draws = [
        auc(rng.choice(honest, len(honest)), rng.choice(attacks, len(attacks)))
        for _ in range(_RESAMPLES)
    ]
    low, high = np.quantile(draws, [0.025, 0.975])
    return float(low), float(high)


def operating_point(honest: Floats, attacks: Floats, rate: float) -> tuple[float, float]:
    """(recall, false alarms) at the lowest threshold with at most `rate` false alarms."""
    allowed = math.floor(rate * len(honest) + 1e-9)
    threshold = np.sort(honest)[-1 - allowed]
    return float(np.mean(attacks > threshold)), float(np.mean(honest > threshold))


def recall_curve(honest: Floats, attacks: Floats, rates: Floats) -> Floats:
    """The ROC curve's height at each false-alarm rate below 1."""
    return np.array([operating_point(honest, attacks, rate)[0] for rate in rates])
