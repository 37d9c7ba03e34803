"""Gaussian kernel density of Z among the honest texts of its predicted class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from scad.arrays import Arrays, Floats, Ints
from scad.classifier.model import Encoding
from scad.detectors.base import FeatureDetector, Samples
from scad.detectors.mle import for_predicted_class


@dataclass(frozen=True)
class Kde(FeatureDetector):
    """−log mean exp(−‖x − s‖² / σ²) over a class's samples, where σ² is `bandwidth`."""

    samples: Samples
    classes: Ints
    bandwidth: float

    def score(self, encoding: Encoding) -> Floats:
        from scipy.special import logsumexp  # 25 MB that the other detectors' servers do without

        by_class = [
            np.log(len(members))
            - logsumexp(-squared_distances(encoding.pooled, members) / self.bandwidth, axis=1)
            for members in self._members
        ]
        return for_predicted_class(np.column_stack(by_class), self.classes, encoding.classes)

    @cached_property
    def _members(self) -> list[Floats]:
        return [self.samples.pooled[self.samples.classes == label] for label in self.classes]

    def arrays(self) -> Arrays:
        """The samples are in the artifact's FAISS index already."""
        return {"classes": self.classes, "bandwidth": np.asarray(self.bandwidth)}

    @classmethod
    def restore(cls, arrays: Arrays, samples: Callable[[], Samples]) -> Self:
        return cls(samples(), arrays["classes"], float(arrays["bandwidth"]))


def squared_distances(points: Floats, others: Floats) -> Floats:
    import faiss  # slow to load, and no other detector needs it

    return np.asarray(faiss.pairwise_distances(points, others), np.float64)
