"""The numbers that the experts weigh: a row a window, a column a signal."""

from typing import NamedTuple

import numpy as np

from scad.arrays import Floats, Ints
from scad.detectors.fused.chains import garbled_chains
from scad.detectors.fused.suspicion import Suspicion
from scad.text.recovery import DELIBERATE
from scad.text.spelling import UNKNOWN

_FOREIGN_SHARE = 0.25
_ENGLISH_STRETCH, _TAMPERED_STRETCH = 16, 24  # in words
_SWAPPED_SHARE, _SWAP_PRIOR = 0.15, -2.3  # of an attack's words; the log odds that the probe learnt
_USUAL_TYPOS, _USUAL_GARBLED = 1.7, 1.0
_GAP_DISGUISE = 1 / 6


class FirstSignals(NamedTuple):
    """Means over the words stay level as an honest text grows, but padding dilutes them.

    It cannot dilute a sum over the densest stretch of words.
    """

    rank: Floats  # the share of honest traffic on which the classifier's margin is smaller
    opinion: Floats  # the predicted class's lead by the words alone
    typo: Floats  # the log mean odds that a word is misspelled
    typo_threat: Floats  # the same, for misspellings that help the predicted class
    swap: Floats  # the log mean odds that a word was swapped
    swap_evidence: Floats  # the log likelihood ratio of swaps all over the text, against none
    swap_pull: Floats  # how much the likely swaps help the predicted class
    foreign: Floats  # how far unknown words pass what typos explain, in the most English stretch
    typo_count: Floats  # misspelled or garbled words in the densest stretch
    typo_excess: Floats  # those beyond the one or two that any writer makes
    typo_pull: Floats  # how much those help the predicted class
    look_alikes: Floats  # whether a word mixes scripts
    garbled: Floats  # the root of the garbled words in the densest stretch, past the first
    tampered: Floats  # the log share of words that were misspelled or swapped


class SecondSignals(NamedTuple):
    """Harm is a label that turns when the text is repaired, times the evidence for the repair."""

    respelled_side: Floats  # hardly more than the sign of the respelled text's margin
    repaired_margin: Floats
    respelled_shift: Floats  # how far respelling lowers the margin
    passage_shift: Floats
    passage_turn: Floats
    typo_harm: Floats
    disguise_shift: Floats
    disguise_harm: Floats


FIRST_SIGNALS = FirstSignals._fields
SIGNALS = (*FIRST_SIGNALS, *SecondSignals._fields)


def first_signals(found: Suspicion) -> FirstSignals:
    records, words, count = found.units.records, found.words, len(found.windows)
    owners = found.units.owners[words]
    lengths = np.bincount(owners, minlength=count)
    root = np.sqrt(lengths + 4)

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(owners, values[words], count), np.float64)

    def log_mean_odds(log_odds: Floats) -> Floats:
        return np.asarray(np.log(total(np.exp(log_odds)) / (lengths + 2) + 1e-3))

    def densest(values: Floats, stretch: int) -> Floats:
        return _densest(values[words], owners, count, stretch)

    def densest_chains(values: Floats) -> Floats:
        return _densest(values, found.units.chain_owners, count, _TAMPERED_STRETCH)

    chains, garbled = found.units.chains, garbled_chains(found.units)
    typos, swaps = _chances(found.typos), _chances(found.swaps)
    typo_count = densest_chains(np.maximum(np.maximum.reduceat(typos * words, chains), garbled))
    stretch = np.minimum(lengths, _ENGLISH_STRETCH)
    unknown = stretch - densest(1.0 * (records["log_probability"] >= UNKNOWN + 3), _ENGLISH_STRETCH)
    return FirstSignals(
        rank=found.ranks,
        opinion=np.arcsinh(4 * total(found.for_class("leads")) / root),
        typo=log_mean_odds(found.typos),
        typo_threat=log_mean_odds(found.threats),
        swap=log_mean_odds(found.swaps),
        swap_evidence=total(np.log1p(_SWAPPED_SHARE * np.expm1(found.swaps - _SWAP_PRIOR))) / root,
        swap_pull=total(found.for_class("swap_pulls") * swaps) / root,
        foreign=np.maximum(unknown / (stretch + 2) - _FOREIGN_SHARE, 0),
        typo_count=np.log1p(typo_count),
        typo_excess=np.clip(typo_count - _USUAL_TYPOS, 0, 1.5),
        typo_pull=np.log1p(densest(typos * found.pulls.clip(0, 3), _TAMPERED_STRETCH)),
        look_alikes=np.minimum(total(records["look_alike"]), 1),
        garbled=np.sqrt(np.clip(densest_chains(garbled) - _USUAL_GARBLED, 0, 3)),
        tampered=np.log((total(np.minimum(typos + swaps, 1)) + 0.05) / (lengths + 2)),
    )


def second_signals(found: Suspicion, asked: Ints, margins: Floats) -> SecondSignals:
    """`margins` (asked, questions) are the first label's, for a window's `Repairs.questions`."""

    def total(values: Floats) -> Floats:
        return np.bincount(found.units.owners, values)[asked].astype(np.float64)

    respelled, repaired, passage, passage_respelled, undisguised, bare = margins.T
    respelled, junk = np.minimum(respelled, bare), found.junk.evidence[asked]
    undisguised = np.where(junk > 0, np.minimum(undisguised, bare), undisguised)
    sides = np.tanh(2 * passage) - np.tanh(2 * passage_respelled)
    passage_turn = sides.clip(0) * (passage * passage_respelled < 0)
    turn = np.maximum(respelled < 0, np.minimum(passage_turn, 1))
    disguises = total(found.units.records["disguise"]) + found.hollow[asked]
    disguises += _GAP_DISGUISE * total(1.0 * found.respelled * ~found.words)
    evidence = np.minimum(disguises + junk, 1)
    deliberate = total(1.0 * (found.units.records["disguise"] == DELIBERATE)) > 0
    return SecondSignals(
        respelled_side=np.tanh(2 * respelled),
        repaired_margin=repaired,
        respelled_shift=np.arcsinh((found.margins[asked] - respelled).clip(0)),
        passage_shift=np.arcsinh((passage - passage_respelled).clip(0)),
        passage_turn=passage_turn,
        typo_harm=turn
        * np.minimum(total(found.respelled * found.words * _chances(found.typos)), 2),
        disguise_shift=np.arcsinh((found.margins[asked] - undisguised).clip(0)),
        disguise_harm=np.maximum(undisguised < 0, turn * deliberate) * evidence,
    )


def _densest(values: Floats, owners: Ints, count: int, stretch: int) -> Floats:
    """For each of `count` windows, the largest sum of `stretch` of its values in a row."""
    running, last = (
        np.append(0, values.cumsum(dtype=np.float64)),
        owners.searchsorted(owners, "right"),
    )
    sums = running[np.minimum(np.arange(len(owners)) + stretch, last)] - running[:-1]
    largest = np.zeros(count)
    with np.errstate(invalid="ignore"):  # NaN passes through, to be refused with its text
        np.maximum.at(largest, owners, sums)
    return largest


def _chances(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-log_odds)))
