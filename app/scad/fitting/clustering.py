"""kNN-filtered sparse subspace clustering (Guo, Tierney and Gao, 2021), in memory linear in N."""

import faiss
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans

from scad.arrays import Floats, Ints
from scad.classifier.spec import Device

_NEIGHBOURS = 25
_SPARSITY = 0.1
_STEPS = 150
_CHUNK = 1024
_EXACT_SEARCH_POINTS = 20_000
_MOST_SUBSPACES = 12


def least_cluster_size(points: int) -> int:
    return max(30, points // 50)


def cluster(features: Floats, count: int | None, seed: int, device: Device = "cpu") -> Ints:
    """Labels 0, 1, … for `features` (N, D), largest cluster first.

    Without `count` the eigen-gap chooses. Clusters too small for a covariance are merged.
    """
    unit = (features / np.linalg.norm(features, axis=1, keepdims=True)).astype(np.float32)
    least = least_cluster_size(len(unit))
    if count == 1 or len(unit) < 2 * least:
        return np.zeros(len(unit), np.int64)
    neighbours = nearest_neighbours(unit, device)
    weights = np.abs(self_representation(unit, neighbours))
    starts = np.arange(0, weights.size + 1, weights.shape[1])
    graph = sparse.csr_array((weights.ravel(), neighbours.ravel(), starts), (len(unit),) * 2)
    graph.eliminate_zeros()
    eigenvalues, vectors = laplacian_spectrum(
        graph + graph.T, count or _MOST_SUBSPACES + 1, least, seed
    )
    if len(eigenvalues) < 2:
        return np.zeros(len(unit), np.int64)
    count = min(count or int(np.diff(eigenvalues).argmax()) + 1, len(eigenvalues))
    lengths = np.linalg.norm(vectors[:, :count], axis=1)
    placed = lengths > 0
    labels = np.full(len(unit), -1)
    labels[placed] = KMeans(count, n_init=5, random_state=seed).fit_predict(
        vectors[placed, :count] / lengths[placed, None]
    )
    return _merge_small(unit, labels, least)


def nearest_neighbours(unit: Floats, device: Device) -> Ints:
    """(N, k) indices by cosine, never a point's own."""
    points, width = unit.shape
    index = faiss.IndexFlatIP(width)
    if device == "cuda" and faiss.get_num_gpus():
        index = faiss.index_cpu_to_all_gpus(index)
    elif points > _EXACT_SEARCH_POINTS:
        index = faiss.IndexIVFFlat(index, width, int(points**0.5), faiss.METRIC_INNER_PRODUCT)
        index.train(unit[:: max(points // (64 * index.nlist), 1)])
        index.nprobe = 8
    index.add(unit)
    found = index.search(unit, _NEIGHBOURS + 1)[1]
    # Among equal points the query need not come first; a short list ends in -1.
    unusable = (found == np.arange(points)[:, None]) | (found < 0)
    found = np.where(unusable, (np.arange(points)[:, None] + 1) % points, found)
    order = np.argsort(unusable, axis=1, kind="stable")[:, :_NEIGHBOURS]
    return np.take_along_axis(found, order, axis=1)


def self_representation(unit: Floats, neighbours: Ints) -> Floats:
    """For each point x and its neighbours A, argmin ½‖x − Aw‖² + λ‖w‖₁ by FISTA. Shape (N, k)."""
    weights = np.empty(neighbours.shape, np.float32)
    for start in range(0, len(unit), _CHUNK):
        rows = slice(start, start + _CHUNK)
        atoms = unit[neighbours[rows]]
        gram, target = atoms @ atoms.transpose(0, 2, 1), atoms @ unit[rows, :, None]
        step = 1 / np.abs(gram).sum(axis=2).max(axis=1)[:, None, None]  # Gershgorin's bound
        current = ahead = np.zeros_like(target)
        for done in range(_STEPS):
            moved = ahead - step * (gram @ ahead - target)
            shrunk = moved - np.clip(moved, -_SPARSITY * step, _SPARSITY * step)
            current, ahead = shrunk, shrunk + done / (done + 3) * (shrunk - current)
        weights[rows] = current[:, :, 0]
    return weights


def laplacian_spectrum(
    affinity: sparse.csr_array, count: int, least: int, seed: int
) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues of the normalised Laplacian, and their vectors (N, count).

    Lanczos misses repeated eigenvalues, and each connected component adds a zero, so components
    are solved apart. Those under `least` points are left out, and their rows are zero.
    """
    components = connected_components(affinity, directed=False)[1]
    pairs: list[tuple[float, Ints, Floats]] = []
    for component in np.flatnonzero(np.bincount(components) >= least):
        members = np.flatnonzero(components == component)
        block = affinity[members][:, members].astype(np.float64)
        scale = sparse.diags_array(block.sum(axis=1) ** -0.5)
        start = np.random.default_rng(seed).random(len(members))
        wanted = min(count, len(members) - 1)
        values, vectors = eigsh(scale @ block @ scale, wanted, which="LA", v0=start, tol=1e-6)
        pairs += [
            (1 - value, members, vector) for value, vector in zip(values, vectors.T, strict=True)
        ]
    pairs = sorted(pairs, key=lambda pair: pair[0])[:count]
    embedding = np.zeros((affinity.shape[0], len(pairs)))
    for column, (_, rows, vector) in enumerate(pairs):
        embedding[rows, column] = vector
    return np.array([pair[0] for pair in pairs]), embedding


def _merge_small(unit: Floats, labels: Ints, least: int) -> Ints:
    """Points of small clusters, and those labelled -1, join the nearest large cluster."""
    sizes = np.bincount(labels[labels >= 0])
    kept = [label for label in np.argsort(-sizes) if sizes[label] >= min(least, sizes.max())]
    centres = np.stack([unit[labels == label].mean(axis=0) for label in kept])
    merged = np.asarray((unit @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1))
    for place, label in enumerate(kept):
        merged[labels == label] = place
    return merged
