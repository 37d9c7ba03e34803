"""Built-in texts whose scores show that a graph and its hardware behave as they were calibrated."""

from collections.abc import Sequence

import numpy as np

from scad.artifact.manifest import Canary
from scad.calibration import Calibration
from scad.scorer import Scorer

_TEXTS = (
    "A warm, funny film that earns every one of its tears.",
    "The soup was cold and the waiter never came back.",
    "It arrived on Tuesday in a brown box.",
    "Not bad at all, though I expected more for the price.",
    "an absolutely terrbile waste of an eveninng",
    "The battery lasts for days and the screen is lovely.",
    "ok",
    "I asked twice for a refund, and three weeks later I am still waiting for an answer.",
    "Beautifully shot, poorly written, and about an hour too long.",
    "Friendly staff, clean rooms, great view: 10/10!",
    "The plot is a ponderous, lugubrious slog.",
    "We will be back next summer with the whole family.",
)
# Another CPU rounds int8 another way, which moves scores a little and without bias. These bounds
# are on the median difference, since one text near a detector's gate may jump.
_SCORE_TOLERANCE = 0.1
_RESIDUAL_TOLERANCE = 0.05
_PROBABILITY_TOLERANCE = 0.02


def sing(
    scorer: Scorer, calibration: Calibration, texts: Sequence[str] = _TEXTS
) -> tuple[Canary, ...]:
    return tuple(
        Canary(
            text=text,
            score=calibration.score(scored.worst.raw, scored.predicted, scored.tokens),
            residual=scored.worst.residual,
            probabilities=scored.probabilities,
        )
        for text, scored in zip(texts, scorer.score_texts(texts), strict=True)
    )


def reproduces(scorer: Scorer, calibration: Calibration, expected: Sequence[Canary]) -> bool:
    found = sing(scorer, calibration, [canary.text for canary in expected])
    differences = [
        (
            abs(now.score - then.score) / max(abs(then.score), 1),
            abs(now.residual - then.residual) / max(then.residual, 1e-2),
            np.abs(np.subtract(now.probabilities, then.probabilities)).max(),
        )
        for now, then in zip(found, expected, strict=True)
    ]
    tolerances = (_SCORE_TOLERANCE, _RESIDUAL_TOLERANCE, _PROBABILITY_TOLERANCE)
    return bool(np.all(np.median(differences, axis=0) <= tolerances))
