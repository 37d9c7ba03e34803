"""PCA of each cluster: (P, m, Σ)."""

from collections.abc import Sequence

import numpy as np

from scad.arrays import Floats, Ints
from scad.detectors.subspaces import Subspace, Subspaces

_VARIANCE_KEPT = 0.95
_VARIANCE_FLOOR = 1e-6


def fit_subspaces(features: Floats, labels: Ints, like: Subspaces | None = None) -> Subspaces:
    """One subspace a label. With `like`, each gets the dimension of its counterpart there.

    A fold's subspaces stand in for the final ones during calibration, so they keep those
    dimensions: a likelihood is not comparable across dimensions.
    """
    floor = _VARIANCE_FLOOR * max(float(features[:2_000].var(axis=0).mean()), _VARIANCE_FLOOR)
    dimensions: Sequence[int | None] = (
        [len(member.variances) for member in like.members] if like else [None] * (labels.max() + 1)
    )
    return Subspaces(
        tuple(
            _principal(points, dimension, floor)
            for label, dimension in enumerate(dimensions)
            if len(points := features[labels == label])
        )
    )


def _principal(points: Floats, dimension: int | None, floor: float) -> Subspace:
    mean = points.mean(axis=0, dtype=np.float64)
    centred = points - mean
    variances, directions = np.linalg.eigh(centred.T @ centred / max(len(points) - 1, 1))
    variances, directions = np.maximum(variances[::-1], floor), directions[:, ::-1]
    if dimension is None:
        dimension = int(np.searchsorted(variances.cumsum(), _VARIANCE_KEPT * variances.sum())) + 1
        # A subspace that fills the space has no residual, and one that interpolates its points
        # has variances that they cannot tell.
        dimension = max(min(dimension, len(mean) - 1, len(points) // 2), 1)
    return Subspace(
        np.ascontiguousarray(directions[:, :dimension], np.float32),
        mean.astype(np.float32),
        variances[:dimension].copy(),
    )
