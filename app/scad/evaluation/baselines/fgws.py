"""Frequency-guided word substitutions (Mozes et al. 2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from wordfreq import zipf_frequency

from scad.arrays import Floats
from scad.attacks.goals import Logits
from scad.attacks.synonyms import Synonyms
from scad.attacks.words import find_words
from scad.text.edits import Edit, apply_edits, match_case

_RARE_BELOW_ZIPF = 4.0  # ten uses in a million words


@dataclass(frozen=True)
class Fgws:
    """The drop in the predicted class's probability when rare words become common synonyms."""

    logits: Logits
    synonyms: Synonyms

    def __call__(self, texts: Sequence[str]) -> Floats:
        before = softmax(self.logits(texts).astype(np.float64), axis=1)
        plainer = [self.plain(text) for text in texts]
        after = before.copy()
        if changed := [row for row, text in enumerate(texts) if plainer[row] != text]:
            logits = self.logits([plainer[row] for row in changed])
            after[changed] = softmax(logits.astype(np.float64), axis=1)
        return np.asarray((before - after)[np.arange(len(texts)), before.argmax(axis=1)])

    def plain(self, text: str) -> str:
        edits = []
        for word in find_words(text):
            lower = word.text.lower()
            if lower in self.synonyms and _frequency(lower) < _RARE_BELOW_ZIPF:
                commonest = max((lower, *self.synonyms[lower]), key=_frequency)
                edits.append(Edit(word.start, word.end, match_case(commonest, word.text)))
        return apply_edits(text, edits)


def _frequency(word: str) -> float:
    return float(zipf_frequency(word, "en"))
