"""The classifier's own doubt."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.model import Encoding
from scad.detectors.base import FeatureDetector


@dataclass(frozen=True)
class Confidence(FeatureDetector):
    """The gap between the top two logits, negated."""

    def score(self, encoding: Encoding) -> Floats:
        return -margins(encoding.logits, encoding.classes)


def margins(logits: Floats, classes: Ints) -> Floats:
    """By how much each row's given class leads the best other one; negative if it trails."""
    given = np.arange(logits.shape[1]) == classes[:, None]
    return np.asarray(logits[given] - np.where(given, -np.inf, logits).max(axis=1))
