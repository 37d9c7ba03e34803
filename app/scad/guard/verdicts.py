"""Scores and decisions, as arrays -> one verdict a text."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from scad.arrays import Bools
from scad.calibration import Calibration, rejects
from scad.scorer import Scorer, Scores
from scad.verdict import Repaired, Verdict

_DOUBT, _MOST_DOUBT = 10, 0.25  # times the rate, and as a p-value


def judge(
    scorer: Scorer, calibration: Calibration, texts: Sequence[str], parallel: bool
) -> list[Verdict]:
    if not texts:
        return []
    scores = scorer.score(texts, parallel)
    decisions, placement = calibration.decide(scores, texts), scores.placement
    rejected = decisions.rejected.tolist()
    return list(
        map(
            Verdict,
            rejected,
            decisions.scores.tolist(),
            decisions.p_values.tolist(),
            [scorer.classifier.labels[predicted] for predicted in scores.classes.tolist()],
            scores.probabilities.max(axis=1).tolist(),
            placement.subspace.tolist(),
            placement.log_likelihood.tolist(),
            placement.radius.tolist(),
            placement.residual.tolist(),
            scores.suspects,
            map(tuple, scores.probabilities.tolist()),
            ["tampered" if reject else None for reject in rejected],
            _repairs(scorer, calibration, scores, decisions.rejected, parallel),
            repeat(None),
            scores.tokens.tolist(),
        )
    )


def _repairs(
    scorer: Scorer, calibration: Calibration, scores: Scores, rejected: Bools, parallel: bool
) -> list[Repaired | None]:
    """For each rejected text its respelled form, if that passes as a text of its own.

    One that keeps the label must pass by far: it may be an attack of which a part was undone.
    """
    repairs: list[Repaired | None] = [None] * len(rejected)
    respelled = {
        row: text for row in np.flatnonzero(rejected).tolist() if (text := scores.respelled[row])
    }
    if not respelled:
        return repairs
    rows, texts = list(respelled), list(respelled.values())
    again = scorer.score(texts, parallel)
    decisions = calibration.decide(again, texts)
    doubtful = rejects(decisions.p_values, min(_DOUBT * calibration.rate, _MOST_DOUBT))
    withheld = decisions.rejected | (doubtful & (again.classes == scores.classes[rows]))
    for place in np.flatnonzero(~withheld).tolist():
        label = scorer.classifier.labels[again.classes[place]]
        probabilities = tuple(again.probabilities[place].tolist())
        repairs[rows[place]] = Repaired(texts[place], label, max(probabilities), probabilities)
    return repairs
