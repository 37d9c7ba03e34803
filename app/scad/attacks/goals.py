"""What a search tries to reach."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp

from scad.arrays import Floats, Ints

_REMEMBERED_TEXTS = 200_000

Logits = Callable[[Sequence[str]], Floats]

Objective = Callable[[Sequence[str], Ints], Floats]
"""(texts, their true classes) -> gains. A gain above 0 is a success; -inf is no answer."""


def lead(logits: Floats, labels: Ints, probability: float | None = None) -> Floats:
    """How far the best wrong class is past the true one, or past `probability`, in log odds."""
    rows = np.arange(len(labels))
    wrong = logits.astype(np.float64)
    wrong[rows, labels] = -np.inf
    best = wrong.argmax(axis=1)
    if probability is None:
        return np.asarray(wrong[rows, best] - logits[rows, labels])
    others = logits.astype(np.float64)
    others[rows, best] = -np.inf
    odds = wrong[rows, best] - logsumexp(others, axis=1)
    return np.asarray(odds - np.log(probability / (1 - probability)))


def log_probabilities(probabilities: Floats) -> Floats:
    return np.log(np.maximum(probabilities, 1e-30))


def misclassify(logits: Logits, probability: float | None = None) -> Objective:
    """Change the label or, for far-boundary attacks, give a wrong class this probability."""
    return lambda texts, labels: lead(logits(texts), labels, probability)


class Remembered:
    """Asks about each text once. Recipes that share one also share their word rankings."""

    def __init__(self, logits: Logits) -> None:
        self._logits = logits
        self._known: dict[str, Floats] = {}

    def __call__(self, texts: Sequence[str]) -> Floats:
        if len(self._known) > _REMEMBERED_TEXTS:
            self._known.clear()
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._known.update(zip(new, self._logits(new), strict=True))
        return np.array([self._known[text] for text in texts])
