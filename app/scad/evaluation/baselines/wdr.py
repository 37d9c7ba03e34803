"""Word-level differential reaction (Mosca et al. 2022)."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier

from scad.arrays import Floats
from scad.attacks.goals import Logits, lead
from scad.attacks.words import find_words
from scad.text.edits import Edit, apply_edits

_FEATURES = 32
_MAX_WORDS = 512


class Wdr:
    """Boosted trees on the margins that remain when each word in turn is unknown."""

    def __init__(
        self,
        logits: Logits,
        unknown_token: str,
        honest: Sequence[str],
        attacks: Sequence[str],
        seed: int,
    ) -> None:
        self._logits, self._unknown = logits, unknown_token
        self._trees = GradientBoostingClassifier(random_state=seed, subsample=0.8).fit(
            [self.reactions(text) for text in (*honest, *attacks)],
            [0] * len(honest) + [1] * len(attacks),
        )

    def __call__(self, texts: Sequence[str]) -> Floats:
        return np.asarray(self._trees.decision_function([self.reactions(text) for text in texts]))

    def reactions(self, text: str) -> Floats:
        """The predicted class's lowest margins, ascending; the last repeats for a short text."""
        copies = [
            apply_edits(text, [Edit(word.start, word.end, self._unknown)])
            for word in find_words(text)[:_MAX_WORDS]
        ]
        logits = self._logits([text, *(copies or [text])])
        predicted = np.full(len(logits) - 1, logits[0].argmax())
        margins = np.sort(-lead(logits[1:], predicted))[:_FEATURES]
        return np.pad(margins, (0, _FEATURES - len(margins)), mode="edge")
