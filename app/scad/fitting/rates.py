"""What a calibration can be expected to reject, of honest texts and of attacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.stats import beta

from scad.arrays import Bools, Floats
from scad.artifact.manifest import Rates, Recall
from scad.calibration import Calibration, RawScores
from scad.fitting.thresholds import calibrate

_FOLDS = 9  # shares no factor with the calibration's own
# The threshold is not all that is estimated: so are the normalisation, and the served detector,
# which is a sibling of those that scored the traffic. A text counts for this much of one.
_EFFECTIVE_TEXTS = 2 / 3


def interval(calibration: Calibration) -> tuple[float, float]:
    """Holds the true false-alarm rate 9 times in 10."""
    slots = len(calibration.scores) + 1
    # The threshold is this order statistic from the top.
    rank = int((calibration.rate - calibration.reserved) * slots + 1e-9)
    low, high = beta.ppf([0.05, 0.95], *_EFFECTIVE_TEXTS * np.array([rank, slots - rank]))
    return low + calibration.reserved, high + calibration.reserved


def cross_validate(calibration: Calibration, class_count: int) -> Bools:
    """Which traffic texts a calibration made wholly without them rejects."""
    held_out = calibration.held_out
    folds = np.arange(len(held_out)) % _FOLDS
    rejected = np.empty(len(held_out), bool)
    for fold in range(_FOLDS):
        rest = folds != fold
        without = calibrate(
            held_out[rest], calibration.digests[rest], class_count, calibration.rate
        )
        without = replace(without, reserved=calibration.reserved)
        rejected[~rest] = without.too_high(without.normalise(held_out[~rest]))
    return rejected


def measure_rates(
    calibration: Calibration, labels: Sequence[str], weights: Floats, frequent_rejected: float
) -> Rates:
    """`weights` are the texts' shares of the requests, beside those of the frequent texts."""
    rejected, held_out = cross_validate(calibration, len(labels)), calibration.held_out
    alarms = rejected + calibration.reserved
    quarters = np.array_split(np.argsort(held_out.tokens, kind="stable"), 4)
    return Rates(
        texts=len(alarms),
        interval=interval(calibration),
        per_text=alarms.mean(),
        per_request=float(rejected @ weights) + frequent_rejected + calibration.reserved,
        by_label={
            labels[c]: alarms[held_out.classes == c].mean() for c in np.unique(held_out.classes)
        },
        by_length_quarter=tuple(alarms[quarter].mean() for quarter in quarters),
    )


def measure_recall(
    calibration: Calibration, attacks: RawScores, counts: Mapping[str, int]
) -> dict[str, Recall]:
    """`attacks` are in the order of `counts`."""
    caught = calibration.too_high(calibration.normalise(attacks))
    parts = np.split(caught, np.cumsum(list(counts.values()))[:-1])
    return {
        name: Recall(attacks=len(part), recall=part.mean())
        for name, part in zip(counts, parts, strict=True)
    }
