"""Quick attacks, for a recalibration to measure the recall on where the fit kept none."""

import random
from collections.abc import Sequence

from scad.attacks.characters import deepwordbug
from scad.attacks.words import make_edits
from scad.classifier.model import Classifier
from scad.text.edits import apply_edits

_TEXTS, _CHARACTERS = 500, 200
_WORDS_CHANGED = (1, 2, 3, 5)


def misspell(texts: Sequence[str], classifier: Classifier, seed: int) -> list[str]:
    """The starts of some texts, with a few more random typos each round until the label turns."""
    rng = random.Random(seed)
    starts = [text[:_CHARACTERS] for text in texts[:_TEXTS]]
    labels = classifier.encode(starts).classes
    planned = (make_edits(text, deepwordbug, max(_WORDS_CHANGED), rng) for text in starts)
    left = list(zip(starts, planned, labels, strict=True))
    attacks = []
    for count in _WORDS_CHANGED:
        tried = [apply_edits(text, typos[:count]) for text, typos, _ in left]
        turned = classifier.encode(tried).classes != [label for *_, label in left]
        attacks += [text for text, won in zip(tried, turned, strict=True) if won]
        left = [each for each, won in zip(left, turned, strict=True) if not won]
    return attacks
