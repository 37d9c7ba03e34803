"""When a text belongs to a search: points for what its near-copies show, and for its own doubt.

Retweets differ at their ends, and a template's texts in the same few slots, with labels of every
kind. A search changes places inside a text in turn, until it gets a label that the copies before
did not have. docs/memory.md says how the weights were chosen.
"""

from typing import NamedTuple

import numpy as np

from scad.arrays import Bools, Floats, Ints
from scad.memory import cells
from scad.memory.copies import Copies
from scad.memory.pairs import Pairs

_THRESHOLDS = (12.5, 13.25, 14.0, 15.5, 18.0, np.inf)
LENIENCIES = range(len(_THRESHOLDS))
"""Strictest first. The last refuses nothing."""

_FOR_A_PLACE = 1.5
_FOR_A_PLACE_IN_TURN = 0.7
_FOR_A_NEW_LABEL = 3.3
_FOR_ONE_LABEL = -0.8
_FOR_TWICE_THE_PAIRS = 1.3
_MOST_PAIRS = 64
_FOR_UNDER_HALF = -0.5
_FOR_HALF_THE_P_VALUE = 0.55
_LEAST_P_VALUE = 0.01
_COPIES_WITH_ONE_LABEL = 6
_P_VALUE_OF_A_RETRY = 0.04
_PAIRS_OF_AN_END = 3
# This bounds the harm of a search on a phrase that honest texts contain, such as a footer.
_MOST_P_VALUE_UNDER_A_THIRD = 0.3

_TAMPERED = cells.NOTES - 1
_MARK_LABELS = 4
# A mark reaches a text through a third of its pairs or this many, and not through a stock phrase.
_PAIRS_OF_A_MARK = 18
_MARK_POINTS = np.array([2, 3.5, 5, 6.5, 8, 9.5, 11, 18])
STRONG_EVIDENCE = 8
CLOSE_CALL = 1.0
"""A mark outlasts its evidence, so a refusal by less than this leaves only the weakest."""
_FOR_EVERY_WORD_OF_THE_MARK = _FOR_A_PLACE
_FOR_A_WORD_UNLIKE_THE_MARK = -_FOR_A_PLACE
_FOR_A_LABEL_UNLIKE_THE_MARK = -_FOR_A_NEW_LABEL


class Judged(NamedTuple):
    """What the classifier and the detector said of each text alone."""

    labels: Ints
    served: Bools
    p_values: Floats


def recent_notes(judged: Judged) -> Ints:
    """Being stopped by the detector counts as a label, so that the next try has a new one."""
    return np.where(judged.served, judged.labels % _TAMPERED, _TAMPERED)


def evidence(copies: Copies, pairs: Pairs, judged: Judged) -> Floats:
    """For each recent near-copy, the points for what all its text's near-copies show."""
    text, notes = copies.text, cells.notes_in(copies.cell)
    counts = np.bincount(text, minlength=len(pairs.counts))
    unlike = (notes != recent_notes(judged)[text]) & (notes != judged.labels[text])
    count, others = counts[text], np.bincount(text, unlike)[text]
    changed = copies.changed > 0
    places = _places(changed, pairs)[text]
    in_turn = _places(changed & (2 * copies.changed <= counts[pairs.text_of_word]), pairs)[text]
    # A swap at the very end has no words around it. A reply quotes a text and adds much more.
    own_pairs = pairs.counts[text] - copies.shared
    places = np.maximum(places, (own_pairs > 0) & (own_pairs <= _PAIRS_OF_AN_END))
    points = _FOR_A_PLACE * places + _FOR_A_PLACE_IN_TURN * in_turn
    points += _FOR_A_NEW_LABEL * (others / count) ** 4 + _FOR_ONE_LABEL * (others == 0)
    # A writer may correct a word or two and so turn the label, or revise a text a few times.
    # An attacker's second try looks the same, but for the detector's doubt.
    correction = (count == 1) & (places <= 2) & (judged.p_values[text] > _P_VALUE_OF_A_RETRY)
    due = np.where(others > 0, ~correction, count >= _COPIES_WITH_ONE_LABEL)
    return np.where(due & (places > 0), points, -np.inf)


def mark_notes(points: Floats, judged: Judged) -> Ints:
    """A mark keeps the evidence, so that neither time nor a vote of copies takes it back."""
    level = _MARK_POINTS[:-1].searchsorted(points)
    return np.asarray(level * _MARK_LABELS + judged.labels % _MARK_LABELS)


def marked_evidence(copies: Copies, pairs: Pairs, judged: Judged) -> Floats:
    """For each marked near-copy, what it passes on. One wrong mark must not stop a template."""
    level, label = np.divmod(cells.notes_in(copies.cell), _MARK_LABELS)
    unlike = label != judged.labels[copies.text] % _MARK_LABELS
    words = np.where(
        copies.changes, _FOR_A_WORD_UNLIKE_THE_MARK * copies.changes, _FOR_EVERY_WORD_OF_THE_MARK
    )
    points = _MARK_POINTS[level] + words + _FOR_A_LABEL_UNLIKE_THE_MARK * unlike
    close = copies.shared >= np.minimum(pairs.counts[copies.text] / 3, _PAIRS_OF_A_MARK)
    return np.where(close, points, -np.inf)


def excess(copies: Copies, points: Floats, pairs: Pairs, judged: Judged, leniency: int) -> Floats:
    """For each near-copy, how far it and these points of evidence pass what refuses its text."""
    p_value = judged.p_values[copies.text]
    share = copies.shared / pairs.counts[copies.text]
    likeness = _FOR_TWICE_THE_PAIRS * np.log2(np.minimum(copies.shared, _MOST_PAIRS))
    doubt = _FOR_HALF_THE_P_VALUE * -np.log2(np.maximum(p_value, _LEAST_P_VALUE))
    total = points + likeness + _FOR_UNDER_HALF * (share < 1 / 2) + doubt
    spared = (share < 1 / 3) & (p_value > _MOST_P_VALUE_UNDER_A_THIRD)
    return np.where(spared, -np.inf, total - _THRESHOLDS[leniency])


def _places(words: Bools, pairs: Pairs) -> Ints:
    """For each text, the places that these words make: neighbours pair up. None is at an end."""
    numbers = np.arange(len(words))
    place_in_run = numbers - np.maximum.accumulate(np.where(words, 0, numbers))
    return np.bincount(pairs.text_of_word[place_in_run % 2 == 1], minlength=len(pairs.counts))
