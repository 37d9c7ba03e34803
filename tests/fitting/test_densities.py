import numpy as np
import pytest
from scipy.spatial.distance import cdist, mahalanobis, pdist
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import KernelDensity

from scad.classifier.model import Encoding
from scad.detectors.base import Samples
from scad.detectors.rde import rbf_kernel, squared_norms
from scad.errors import InputError
from scad.fitting.densities import fit_kde, fit_mle, fit_rde

FITS = [fit_mle, fit_rde, fit_kde]


def two_classes(count, seed=0, width=12):
    classes = np.arange(count) % 2
    noise = np.random.default_rng(seed).normal(size=(count, width)) * np.linspace(0.2, 0.6, width)
    points = (noise + classes[:, None]).astype(np.float32)
    return Samples(points, points, classes)


def encoded(features, classes):
    return Encoding(np.eye(3, dtype=np.float32)[classes], features, features)


@pytest.fixture(scope="module", params=FITS)
def detector(request):
    return request.param(two_classes(300), 0)


def test_a_feature_of_the_other_class_is_suspicious(detector):
    new = two_classes(100, seed=1)
    honest = detector.score(encoded(new.features, new.classes))
    crossed = detector.score(encoded(new.features, 1 - new.classes))
    assert np.quantile(crossed, 0.05) > np.quantile(honest, 0.95)
    unfitted = detector.score(encoded(new.features, np.full(100, 2)))
    assert unfitted == pytest.approx(np.minimum(honest, crossed))


def test_scores_survive_storage_and_do_not_depend_on_the_batch(detector, tmp_path):
    np.savez(tmp_path / "d.npz", allow_pickle=False, **detector.arrays())
    with np.load(tmp_path / "d.npz") as arrays:
        restored = type(detector).restore(dict(arrays), lambda: two_classes(300))
    new = two_classes(40, seed=1)
    alone = restored.score(encoded(new.features[:1], new.classes[:1]))
    assert alone[0] == pytest.approx(detector.score(encoded(new.features, new.classes))[0], 1e-3)


@pytest.mark.parametrize("fit", FITS)
def test_one_small_class_in_many_dimensions_gives_finite_scores(fit):
    features = two_classes(40, width=200).features
    detector = fit(Samples(features, features, np.array([1] * 38 + [0] * 2)), 0)
    assert np.isfinite(detector.score(encoded(100 * features, np.arange(40) % 3))).all()
    with pytest.raises(InputError, match="needs 20 distinct texts"):
        fit(two_classes(10), 0)


def test_mle_is_the_mahalanobis_distance():
    samples, point = two_classes(20_000), np.ones((1, 12), np.float32)
    members = samples.features[samples.classes == 0]
    expected = mahalanobis(point[0], members.mean(axis=0), np.linalg.inv(np.cov(members.T)))
    assert fit_mle(samples, 0).score(encoded(point, [0]))[0] == pytest.approx(expected, 0.02)


def test_rde_projects_as_kernel_pca_does():
    samples, new = two_classes(60), two_classes(20, seed=1).features
    rde = fit_rde(samples, 0)
    ours = rbf_kernel(new, rde.support, squared_norms(rde.support)) @ rde.projection
    theirs = KernelPCA(ours.shape[1], kernel="rbf", gamma=1 / 12).fit(samples.features)
    assert pdist(ours) == pytest.approx(pdist(theirs.transform(new)), abs=2e-3)


def test_kde_is_a_gaussian_density_whose_bandwidth_follows_the_data():
    samples, new = two_classes(200), two_classes(10, seed=1).features
    kde, members = fit_kde(samples, 0), samples.features[samples.classes == 0]
    theirs = KernelDensity(bandwidth=np.sqrt(kde.bandwidth / 2)).fit(members).score_samples(new)
    assert np.ptp(kde.score(encoded(new, np.zeros(10, int))) + theirs) < 1e-4
    assert kde.bandwidth == pytest.approx(np.median(cdist(members, members) ** 2), 0.1)
    scaled = fit_kde(Samples(samples.features, 10 * samples.pooled, samples.classes), 0)
    assert scaled.bandwidth == pytest.approx(100 * kde.bandwidth, 1e-3)
