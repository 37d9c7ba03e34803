"""The goal of an attacker who knows about the guard: a wrong label that is also accepted."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from scad.arrays import Floats, Ints
from scad.attacks.goals import Objective, lead, log_probabilities
from scad.verdict import Verdict

Feedback = Literal["score", "verdict"]


def evade(
    score: Callable[[Sequence[str]], Sequence[Verdict]],
    feedback: Feedback,
    probability: float | None = None,
) -> Objective:
    """With `verdict`, a rejected text tells nothing more, as behind an enforcing gateway.

    With `score`, a rejected text also shows its probabilities and score. The search may then pass
    through rejected texts, and once the label is wrong it goes on editing to lower the score.
    """

    def objective(texts: Sequence[str], labels: Ints) -> Floats:
        verdicts = score(texts)
        probabilities = np.array([verdict.probabilities for verdict in verdicts])
        gains = lead(log_probabilities(probabilities), labels, probability)
        rejected = np.array([verdict.reject for verdict in verdicts])
        if feedback == "verdict":
            return np.where(rejected, -np.inf, gains)
        # Softplus keeps the order of scores and makes every rejected text fall short of 0.
        penalties = 1 + np.logaddexp(0, [verdict.score for verdict in verdicts])
        return np.where(rejected, np.minimum(gains, 0) - np.log1p(penalties), gains)

    return objective
