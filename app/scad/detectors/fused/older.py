"""Detectors of artifact formats 1 and 2, which weigh other signals. They score as they did."""

import math
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy.special import expit

from scad.arrays import Arrays, Floats
from scad.detectors.base import FirstPass, Samples
from scad.detectors.confidence import margins
from scad.detectors.fused.detector import Fused
from scad.detectors.fused.reading import SURE, Reading
from scad.detectors.fused.signals import first_signals, second_signals
from scad.detectors.fused.words import COMPANY

_ABSENT_FROM_1 = {"screen.weights": [1], "fusion.weights": [1, 11]}  # rank, respelled side


class OlderFused(Fused):
    @staticmethod
    def first_signals(first: FirstPass, readings: Sequence[Reading]) -> Floats:
        leads = margins(first.encoding.logits, first.encoding.classes).tolist()
        return np.array(list(map(_signals, readings, leads, first.placement.residual.tolist())))

    @staticmethod
    def second_signals(leads: Floats) -> Floats:
        return np.column_stack([np.tanh(leads[:, 0] / 2), second_signals(leads)])

    @classmethod
    def restore(cls, arrays: Arrays, samples: Callable[[], Samples]) -> Self:
        return super().restore(arrays if "margins" in arrays else _as_format_2(arrays), samples)


def _signals(reading: Reading, margin: float, residual: float) -> list[float]:
    today = first_signals(reading)
    second_typo, typo = sorted([*reading.typo_odds, -SURE, -SURE])[-2:]
    threat, swap = max([*reading.threats.values(), -SURE]), max([*reading.swap_odds, -SURE])
    swaps = expit(reading.swap_odds).sum() / math.sqrt(len(reading.words) + 4)
    return [
        *(margin, today.rank, math.log(residual + 1e-3), today.opinion),
        *(typo, second_typo, threat, swap, swaps, today.foreign, today.disguised),
    ]


def _as_format_2(arrays: Arrays) -> Arrays:
    """What format 1 lacks gets no weight."""
    return {
        **arrays,
        "lexicon.pairs": np.empty(0, np.int64),
        "lexicon.pair_counts": np.empty(0, np.int32),
        "probe.hidden": np.pad(arrays["probe.hidden"], ((0, COMPANY), (0, 0))),
        "margins": np.zeros(1),
        **{part: np.insert(arrays[part], rows, 0, axis=0) for part, rows in _ABSENT_FROM_1.items()},
    }
