"""Fits the detectors that model each predicted class's honest features."""

from collections.abc import Callable

import numpy as np
from sklearn.covariance import MinCovDet, ledoit_wolf
from sklearn.decomposition import KernelPCA

from scad.arrays import Floats, Ints
from scad.detectors.base import FeatureDetector, Samples
from scad.detectors.kde import Kde, squared_distances
from scad.detectors.mle import Mle
from scad.detectors.rde import Rde, rbf_kernel, squared_norms
from scad.errors import InputError

_MIN_CLASS_SIZE = 20
_VARIANCE_FLOOR = 1e-6  # of the mean variance: layer normalisation leaves one direction empty
_KERNEL_POINTS = 8000
_KERNEL_DIMENSIONS = 100
_POINTS_A_DIMENSION = 5
_BANDWIDTH_POINTS = 1000


def fit_mle(samples: Samples, seed: int) -> Mle:
    """Ledoit-Wolf shrinkage keeps Σ sound when a class has fewer texts than dimensions."""
    classes = _fitted_classes(samples.classes)
    members = [samples.features[samples.classes == label].astype(np.float64) for label in classes]
    return Mle(
        classes,
        np.array([points.mean(axis=0) for points in members], np.float32),
        np.array([_whitener(ledoit_wolf(points)[0]) for points in members], np.float32),
    )


def fit_rde(samples: Samples, seed: int) -> Rde:
    chosen = np.random.default_rng(seed).permutation(len(samples.classes))[:_KERNEL_POINTS]
    support, predicted = samples.features[chosen], samples.classes[chosen]
    classes = _fitted_classes(predicted)
    smallest = int(np.bincount(predicted)[classes].min())
    dimensions = min(_KERNEL_DIMENSIONS, smallest // _POINTS_A_DIMENSION)

    kernel = rbf_kernel(support, support, squared_norms(support))
    pca = KernelPCA(
        dimensions,
        kernel="precomputed",
        eigen_solver="randomized",
        remove_zero_eig=True,
        random_state=seed,
    ).fit(kernel)
    # Columns that sum to 0 do the kernel's centring, but for a constant that the means absorb.
    axes = pca.eigenvectors_ / np.sqrt(pca.eigenvalues_)
    projection = (axes - axes.mean(axis=0, dtype=np.float64)).astype(np.float32)
    points = (kernel @ projection).astype(np.float64)

    scale = points.std()  # scikit-learn judges rank and convergence on absolute sizes
    robust = [
        MinCovDet(random_state=seed).fit(points[predicted == label] / scale) for label in classes
    ]
    means = np.array([estimate.location_ * scale for estimate in robust])
    whiteners = np.array([_whitener(estimate.covariance_) / scale for estimate in robust])
    return Rde(classes, means, whiteners, support, projection)


def fit_kde(samples: Samples, seed: int) -> Kde:
    """σ² is the median squared distance between two samples of one class.

    Leave-one-out likelihood would choose a kernel so narrow, in hundreds of dimensions, that only
    the nearest sample counts.
    """
    classes, rng = _fitted_classes(samples.classes), np.random.default_rng(seed)
    distances = []
    for label in classes:
        points = rng.permutation(samples.pooled[samples.classes == label])[:_BANDWIDTH_POINTS]
        distances.append(squared_distances(points, points)[np.triu_indices(len(points), 1)])
    return Kde(samples, classes, max(float(np.median(np.concatenate(distances))), 1e-12))


def _fitted_classes(predicted: Ints) -> Ints:
    classes = np.flatnonzero(np.bincount(predicted) >= _MIN_CLASS_SIZE)
    if not len(classes):
        raise InputError(f"a density needs {_MIN_CLASS_SIZE} distinct texts of one predicted class")
    return classes


def _whitener(covariance: Floats) -> Floats:
    variances, axes = np.linalg.eigh(covariance)
    floor = max(_VARIANCE_FLOOR * variances.mean(), 1e-20)
    return np.asarray(axes / np.sqrt(np.maximum(variances, floor)))


DENSITIES: dict[str, Callable[[Samples, int], FeatureDetector]] = {
    "mle": fit_mle,
    "rde": fit_rde,
    "kde": fit_kde,
}
