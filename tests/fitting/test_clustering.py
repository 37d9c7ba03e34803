import numpy as np
import pytest
from sklearn.linear_model import Lasso
from sklearn.metrics import adjusted_rand_score

from scad.fitting import clustering
from scad.fitting.clustering import cluster, nearest_neighbours, self_representation


def planted(count, seed, size=200, noise=0.03):
    rng = np.random.default_rng(seed)
    bases = [np.linalg.qr(rng.normal(size=(60, rng.integers(5, 9))))[0] for _ in range(count)]
    points = np.concatenate([rng.normal(size=(size, basis.shape[1])) @ basis.T for basis in bases])
    return (points + rng.normal(0, noise, points.shape)).astype(np.float32), np.repeat(
        range(count), size
    )


@pytest.mark.parametrize("noise", [0.0, 0.03, 0.1])
@pytest.mark.parametrize("count", [1, 2, 3, 5, 8])
def test_planted_subspaces_and_their_number_are_recovered(count, noise):
    points, truth = planted(count, seed=count, noise=noise)
    labels = cluster(points, None, seed=0)
    assert labels.max() + 1 == count
    assert adjusted_rand_score(truth, labels) > 0.95


def test_the_approximate_search_of_large_sets_recovers_them_too(monkeypatch):
    monkeypatch.setattr(clustering, "_EXACT_SEARCH_POINTS", 100)
    points, truth = planted(4, seed=0, size=600)
    assert adjusted_rand_score(truth, cluster(points, None, seed=0)) > 0.98


def test_the_users_number_is_taken():
    assert cluster(planted(2, seed=0)[0], 4, seed=0).max() + 1 == 4


def test_small_clusters_and_equal_points_are_merged():
    points, truth = planted(2, seed=1)
    strays = np.repeat(np.random.default_rng(0).normal(size=(2, 60)), [28, 2], axis=0)
    labels = cluster(np.concatenate([points, strays]), None, seed=0)
    assert labels.max() == 1
    assert adjusted_rand_score(truth, labels[:400]) > 0.95


def test_self_representation_minimises_the_lasso():
    points = planted(2, seed=2)[0]
    unit = points / np.linalg.norm(points, axis=1, keepdims=True)
    neighbours = nearest_neighbours(unit, "cpu")
    weights = self_representation(unit, neighbours)
    assert not (neighbours == np.arange(len(unit))[:, None]).any()
    for point in range(0, 400, 40):
        atoms = unit[neighbours[point]].T
        best = Lasso(0.1 / len(atoms), fit_intercept=False, tol=1e-6, max_iter=50_000).fit(
            atoms, unit[point]
        )
        ours, theirs = (
            np.sum((unit[point] - atoms @ w) ** 2) / 2 + 0.1 * np.abs(w).sum()
            for w in (weights[point], best.coef_)
        )
        assert ours == pytest.approx(theirs, rel=1e-2)
