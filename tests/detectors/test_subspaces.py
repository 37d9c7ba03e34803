import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis
from scipy.stats import multivariate_normal

from scad.detectors.scad import paper_threshold
from scad.detectors.subspaces import Subspaces
from scad.fitting.subspaces import fit_subspaces


@pytest.mark.parametrize("seed", range(3))
def test_radius_likelihood_and_residual_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    clusters = [
        rng.normal(size=(300, d)) @ rng.normal(size=(d, 20)) + 9 * rng.normal(size=20)
        for d in (3, 6)
    ]
    points = (np.concatenate(clusters) + rng.normal(0, 0.05, (600, 20))).astype(np.float32)
    labels = np.repeat([0, 1], 300)
    subspaces = Subspaces.restore(fit_subspaces(points, labels).arrays())
    queries = points[::50] + rng.normal(0, 0.3, (12, 20)).astype(np.float32)
    placed = subspaces.place(queries)

    assert placed.subspace.tolist() == labels[::50].tolist()
    for index, query in enumerate(queries):
        own = points[labels == placed.subspace[index]]
        basis = subspaces.members[placed.subspace[index]].basis
        along, mean, covariance = query @ basis, own.mean(0) @ basis, np.cov((own @ basis).T)
        assert np.trace(covariance) >= 0.95 * own.var(axis=0, ddof=1).sum()
        assert placed.radius[index] == pytest.approx(
            mahalanobis(along, mean, np.linalg.inv(covariance)), rel=1e-3
        )
        assert placed.log_likelihood[index] == pytest.approx(
            multivariate_normal(mean, covariance).logpdf(along), rel=1e-4
        )
        off = (np.eye(20) - basis @ basis.T) @ (query - own.mean(0))
        assert placed.residual[index] == pytest.approx(np.linalg.norm(off), rel=1e-3)


def test_a_cluster_with_no_variance_gives_finite_scores():
    placed = fit_subspaces(np.ones((2, 8), np.float32), np.zeros(2, int)).place(np.zeros((1, 8)))
    assert np.isfinite([placed.radius, placed.log_likelihood, placed.residual]).all()


def test_the_papers_worked_example_with_the_corrected_formula():
    likelihood, radius = paper_threshold(dimension=3, subspaces=5, probability=0.95)
    assert likelihood == pytest.approx(0.006354996, abs=1e-9)
    assert radius == pytest.approx(np.sqrt(3) * 1.238735, abs=1e-5)
    assert multivariate_normal(np.zeros(3)).pdf([radius, 0, 0]) == pytest.approx(likelihood)
