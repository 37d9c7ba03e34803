"""Refuses inputs on which a fit would succeed and guard nothing."""

import re
import string

import numpy as np

from scad.arrays import Ints
from scad.artifact import canaries
from scad.classifier.model import Classifier
from scad.errors import InputError
from scad.fitting.report import quote
from scad.fitting.texts import Texts

OVERRIDE = "--trust-traffic"

_LEAST_WITH_WORDS = 0.5
_PIECE = r"(?:[A-Z]?[a-z]{1,20}|[A-Z]{1,20})"
_WORD = re.compile(rf"{_PIECE}(?:[-'./,_]{_PIECE}){{0,3}}")
_AROUND_A_WORD = string.punctuation.replace("=", "")  # base64 ends in it


def has_word(text: str) -> bool:
    """Any character beyond ASCII counts: many scripts put no spaces between words."""
    return not text.isascii() or any(
        _WORD.fullmatch(chunk.strip(_AROUND_A_WORD)) for chunk in text.split()
    )


def require_language(traffic: Texts) -> None:
    without = [place for place, text in enumerate(traffic.texts) if not has_word(text)]
    if len(without) > (1 - _LEAST_WITH_WORDS) * len(traffic):
        raise InputError(
            f"{len(without):,} of the {len(traffic):,} distinct texts in {traffic.path} hold no "
            "word; they look like ids, numbers or base64. Name the column of the texts with "
            f"--text-field, or decode them. If the classifier really reads these, pass {OVERRIDE}."
            f"\n{quote(traffic.path, traffic.row(without[0]))}"
        )


def require_two_classes(classifier: Classifier, predicted: Ints) -> None:
    """Traffic may all be of one class, if the classifier has another for some text."""
    if np.ptp(predicted) or np.any(classifier.encode(canaries.TEXTS).classes != predicted[0]):
        return
    raise InputError(
        f"the classifier answers {classifier.labels[predicted[0]]} to all of your texts, and to "
        "built-in ones of praise and complaint, so there is no label to guard. Check that it is "
        "trained and has its own tokenizer. If it is sound, add texts of its other classes as "
        f"--reference, or pass {OVERRIDE}."
    )
