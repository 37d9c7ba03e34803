"""Mahalanobis distance of the feature to its predicted class (Lee et al. 2018)."""

from dataclasses import dataclass

import numpy as np

from scad.arrays import Floats, Ints
from scad.classifier.model import Encoding
from scad.detectors.base import FeatureDetector


@dataclass(frozen=True)
class Mle(FeatureDetector):
    """For each of K `classes`: `means` (K, d), and `whiteners` (K, d, d) with WWᵀ = Σ⁻¹."""

    classes: Ints
    means: Floats
    whiteners: Floats

    def score(self, encoding: Encoding) -> Floats:
        return self.distances(encoding.features, encoding.classes)

    def distances(self, points: Floats, predicted: Ints) -> Floats:
        to_each = [
            np.linalg.norm((points - mean) @ whitener, axis=1)
            for mean, whitener in zip(self.means, self.whiteners, strict=True)
        ]
        return for_predicted_class(np.column_stack(to_each), self.classes, predicted)


def for_predicted_class(scores: Floats, classes: Ints, predicted: Ints) -> Floats:
    """Picks from `scores` (n, K). A class too rare to have been fitted gets the lowest of them."""
    own = predicted[:, None] == classes
    eligible = own | ~own.any(axis=1, keepdims=True)
    return np.asarray(np.where(eligible, scores, np.inf).min(axis=1))
