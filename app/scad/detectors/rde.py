"""Robust density estimation: Mahalanobis distance after kernel PCA (Yoo et al. 2022)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scad.arrays import Floats
from scad.classifier.model import Encoding
from scad.detectors.mle import Mle


@dataclass(frozen=True)
class Rde(Mle):
    """A feature's point is its kernel with `support` (m, D), times `projection` (m, d)."""

    support: Floats
    projection: Floats

    def score(self, encoding: Encoding) -> Floats:
        kernel = rbf_kernel(encoding.features, self.support, self._support_norms)
        return self.distances(kernel @ self.projection, encoding.classes)

    @cached_property
    def _support_norms(self) -> Floats:
        return squared_norms(self.support)


def rbf_kernel(features: Floats, support: Floats, support_norms: Floats) -> Floats:
    """exp(−‖x − s‖² / D), (n, m)."""
    distances = squared_norms(features)[:, None] + support_norms - 2 * features @ support.T
    return np.asarray(np.exp(-distances / support.shape[1]))


def squared_norms(points: Floats) -> Floats:
    return np.asarray(np.square(points).sum(axis=1))
