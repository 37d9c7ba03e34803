"""Built-in texts whose scores show that a graph and its hardware behave as they were calibrated."""

from collections.abc import Sequence

import numpy as np

from scad.artifact.manifest import Canary
from scad.calibration import Calibration
from scad.scorer import Scorer

TEXTS = (
    "A warm, funny film that earns every one of its tears.",
    "The soup was cold and the waiter never came back.",
    "It arrived on Tuesday in a brown box.",
    "Not bad at all, though I expected more for the price.",
    "The battery lasts for days and the screen is lovely.",
    "ok",
    "I asked twice for a refund, and three weeks later I am still waiting for an answer.",
    "Beautifully shot, poorly written, and about an hour too long.",
    "Friendly staff, clean rooms, great view: 10/10!",
    "We will be back next summer with the whole family.",
    # These go through the repair and the second pass.
    "an absolutely terrbile waste of an eveninng",
    "The food was dleicious and the service wondreful.",
    "A borring, stuipd and dissapointing book.",
    "An ecxellent hotel in a beuatiful and peacfeul place.",
    "The worѕt phone ever: uѕеlеѕѕ and hоrriblе.",
    "I rеаlly lоvеd this аmаzing stоry.",
)
# Another CPU rounds int8 another way, which moves a score, a residual and the probabilities a
# little and without bias. These bound the median text's differences, and any one text's.
_USUAL = np.array([0.1, 0.05, 0.02])
_LARGEST = np.array([0.3, 0.25, 0.25])
# One text may sit at a detector's gate, where its score and its repairs jump.
_MAY_JUMP = 1


def record(
    scorer: Scorer, calibration: Calibration, texts: Sequence[str] = TEXTS
) -> tuple[Canary, ...]:
    scores = scorer.score(texts)
    normal = calibration.normalise(scores)
    return tuple(
        Canary(
            text=text,
            score=normal[row],
            residual=scores.placement.residual[row],
            probabilities=scores.probabilities[row].tolist(),
            respelled=scores.respelled[row],
        )
        for row, text in enumerate(texts)
    )


def fault(scorer: Scorer, calibration: Calibration, expected: Sequence[Canary]) -> str | None:
    """How the canaries differ now from what was recorded, if they do."""
    pairs = list(
        zip(record(scorer, calibration, [c.text for c in expected]), expected, strict=True)
    )
    differences = np.array([_differences(*pair) for pair in pairs])
    far = differences > _LARGEST
    if far[:, 1:].any():
        return f"the classifier answers {far[:, 1:].any(axis=1).sum()} of {len(pairs)} otherwise"
    repairs = [then.score is not None and now.respelled != then.respelled for now, then in pairs]
    if (jumped := np.sum(far[:, 0] | repairs)) > _MAY_JUMP:
        return f"the detector scores or repairs {jumped} of {len(pairs)} otherwise"
    if np.any(np.median(differences, axis=0) > _USUAL):
        return "most of them have shifted"
    return None


def _differences(now: Canary, then: Canary) -> tuple[float, float, float]:
    score = 0.0
    if now.score is not None and then.score is not None:
        score = abs(now.score - then.score) / max(abs(then.score), 1)
    return (
        score,
        abs(now.residual - then.residual) / max(then.residual, 1e-2),
        np.abs(np.subtract(now.probabilities, then.probabilities)).max(),
    )
