"""Reads a detector of artifact format 1. What it lacks gets no weight, so it scores as it did."""

import numpy as np

from scad.arrays import Arrays
from scad.detectors.fused.reading import COMPANY
from scad.detectors.fused.signals import SIGNALS, Signals

_SIGNALS = (
    *("margin", "residual", "opinion", "typo", "second_typo", "typo_threat"),
    *("swap", "swaps", "foreign", "disguised", "respelled_flip", "repaired_margin"),
)


def upgraded(arrays: Arrays) -> Arrays:
    changed: Arrays = {
        "lexicon.pairs": np.empty(0, np.int64),
        "lexicon.pair_counts": np.empty(0, np.int32),
        "probe.hidden": np.pad(arrays["probe.hidden"], ((0, COMPANY), (0, 0))),
        "margins": np.zeros(1),
    }
    for part, names in (("screen.weights", Signals._fields), ("fusion.weights", SIGNALS)):
        rows = dict(zip(_SIGNALS, arrays[part], strict=False))
        changed[part] = np.array([rows.get(name, 0 * arrays[part][0]) for name in names])
    return {**arrays, **changed}
