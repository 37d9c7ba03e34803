"""Scores traffic with detectors that have not seen it."""

from collections.abc import Callable, Sequence

import numpy as np

from scad.arrays import Ints
from scad.calibration import Calibration, RawScores
from scad.progress import bar
from scad.scorer import Scorer

HeldOut = Callable[[Ints], RawScores]
"""Places in the traffic -> those texts' held-out scores on one graph."""

_CHUNK = 256
_LEAST_RESCORED = 64
_RESCORED_AN_ALARM = 5


def score_apart(
    scorers: Sequence[Scorer], folds: Ints, texts: Sequence[str], what: str
) -> RawScores:
    """Text i is scored by scorers[folds[i]], which has not seen it; a fold of -1 is skipped."""
    scores = RawScores.zeros(len(texts))
    with bar(int(np.sum(folds >= 0)), what) as progress:
        for fold, scorer in enumerate(scorers):
            members = np.flatnonzero(folds == fold)
            for start in range(0, len(members), _CHUNK):
                chunk = members[start : start + _CHUNK]
                scores[chunk] = scorer.score([texts[index] for index in chunk])
                progress.update(len(chunk))
    return scores


def rescore_tail(first: Calibration, held_out: HeldOut) -> RawScores:
    """The scores behind `first`, with the highest replaced by another graph's.

    Only the tail sets a threshold, and the graphs rank texts nearly alike. That is checked: the
    part scored again doubles until all that is rejected comes from its upper half.
    """
    order = np.argsort(-first.scores, kind="stable")
    scores = first.held_out[np.arange(len(order))]
    alarms = int(first.rate * len(order)) + 1
    done, stop = 0, max(_LEAST_RESCORED, _RESCORED_AN_ALARM * alarms)
    while done < len(order):
        scores[order[done:stop]] = held_out(order[done:stop])
        if np.argsort(-first.normalise(scores[order]), kind="stable")[:alarms].max() < stop / 2:
            break
        done, stop = stop, 2 * stop
    return scores
