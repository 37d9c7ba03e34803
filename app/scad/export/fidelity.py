"""How closely a fast graph follows Optimum's on the user's texts."""

from collections.abc import Sequence

import numpy as np

from scad.artifact.manifest import Fidelity
from scad.classifier.model import Classifier, Encoding
from scad.classifier.windows import Window

_LEAST_AGREEMENT = 0.995
_MOST_PROBABILITY_ERROR = 0.01
_MOST_FEATURE_ERROR = 0.1


class Reference:
    """The exact outputs on `windows`, computed only as far as a comparison asks."""

    def __init__(self, exact: Classifier, windows: Sequence[Window]) -> None:
        self._exact, self._windows = exact, windows
        self._known = exact.run(windows[:1])

    def measure(self, other: Classifier, enough_texts: int, most_tokens: int) -> Fidelity:
        """Goes past `enough_texts` only if they leave a doubt."""
        most = count_within(self._windows, most_tokens)
        fidelity = self._compare(other, min(enough_texts, most))
        clear = fidelity.label_agreement >= _LEAST_AGREEMENT and _within(fidelity, 0.5)
        return fidelity if clear or fidelity.texts == most else self._compare(other, most)

    def _compare(self, other: Classifier, count: int) -> Fidelity:
        if more := self._windows[len(self._known.logits) : count]:
            self._known = Encoding.joined([self._known, self._exact.run(more)])
        exact, found = self._known, other.run(self._windows[:count])
        spread = exact.features.var(axis=0).mean() + 1e-12
        differences = np.abs(exact.probabilities[:count] - found.probabilities)
        error = np.sqrt(np.mean((found.features - exact.features[:count]) ** 2) / spread)
        return Fidelity(
            texts=count,
            label_agreement=float(np.mean(exact.classes[:count] == found.classes)),
            probability_error=float(np.nan_to_num(differences, nan=1).max(axis=1).mean()),
            feature_error=float(np.nan_to_num(error, nan=1, posinf=1)),
        )


def is_faithful(fidelity: Fidelity) -> bool:
    # A small sample must not fail on the two or three texts that sit on the boundary.
    expected = (1 - _LEAST_AGREEMENT) * fidelity.texts
    differing = (1 - fidelity.label_agreement) * fidelity.texts
    return differing <= expected + 1 + expected**0.5 and _within(fidelity, 1)


def count_within(windows: Sequence[Window], tokens: int) -> int:
    """How many of the first `windows` hold that many tokens; a few in any case."""
    within = np.cumsum([len(window) for window in windows]) <= tokens
    return min(max(int(within.sum()), 4), len(windows))


def _within(fidelity: Fidelity, share_of_limits: float) -> bool:
    return (
        fidelity.probability_error <= share_of_limits * _MOST_PROBABILITY_ERROR
        and fidelity.feature_error <= share_of_limits * _MOST_FEATURE_ERROR
    )
