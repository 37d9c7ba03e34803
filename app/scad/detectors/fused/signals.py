"""The numbers that the experts weigh."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from scad.arrays import Floats
from scad.detectors.fused.lexicon import UNKNOWN
from scad.detectors.fused.reading import Reading

_FOREIGN_SHARE = 0.25


class Signals(NamedTuple):
    """Odds are averaged over the words. Their maximum would grow with an honest text's length."""

    rank: float
    opinion: float  # the predicted class's lead by the words alone
    typo: float  # the log odds that a word is misspelled
    typo_threat: float  # the same, for misspellings that help the predicted class
    swap: float  # the log odds that a word was swapped
    swap_pull: float  # how much the likely swaps help the predicted class
    foreign: float  # how far the share of unknown words passes what typos explain
    disguised: float


SIGNALS = (*Signals._fields, "respelled_side", "repaired_margin")


def first_signals(reading: Reading) -> Signals:
    entries, predicted = [word.entry for word in reading.words], reading.predicted
    count, root = len(entries), math.sqrt(len(entries) + 4)
    unknown = sum(entry.traits.log_probability < UNKNOWN + 3 for entry in entries)
    pull = sum(
        entry.swap_pulls[predicted] / (1 + math.exp(-odds))
        for entry, odds in zip(entries, reading.swap_odds, strict=True)
    )
    return Signals(
        rank=reading.rank,
        opinion=math.asinh(4 * sum(entry.lead[predicted] for entry in entries) / root),
        typo=_log_mean_odds(reading.typo_odds, count),
        typo_threat=_log_mean_odds(reading.threats.values(), count),
        swap=_log_mean_odds(reading.swap_odds, count),
        swap_pull=pull / root,
        foreign=max(unknown / (count + 2) - _FOREIGN_SHARE, 0.0),
        disguised=any(entry.disguised for entry in entries),
    )


def second_signals(leads: Floats) -> Floats:
    """Of the respelled text's lead, hardly more than its sign counts."""
    return np.column_stack([np.tanh(2 * leads[:, 0]), leads[:, 1]])


def _log_mean_odds(log_odds: Iterable[float], words: int) -> float:
    return math.log(sum(map(math.exp, log_odds)) / (words + 2) + 1e-3)
