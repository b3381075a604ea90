"""scikit-learn is the oracle."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from analysis.clustering.mixture import Points
from analysis.compiling import compiled


def blobs(n, dim, k, gap, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return rng.normal(size=(k, dim))[labels] * gap + rng.normal(size=(n, dim)) * (1 + labels[:, None] / 3) + 5, labels


@pytest.mark.parametrize(
    ("n", "dim", "gap"), [(60, 256, 0.1), (40, 40, 0.3), (200, 3, 1.5), (150, 1, 2), (90, 20, 0.4)]
)
@pytest.mark.parametrize(("k", "floor"), [(1, 1e-6), (2, 1e-6), (4, 1e-6), (2, 0.3)])
def test_from_the_same_start_likelihood_and_labels_agree(n, dim, gap, k, floor):
    points, _ = blobs(n, dim, k, gap)
    start = KMeans(k, n_init=1, max_iter=1, random_state=0).fit_predict(points)
    members = [points[start == c] for c in range(k)]
    oracle = GaussianMixture(
        k,
        covariance_type="spherical",
        reg_covar=floor,
        weights_init=[len(each) / n for each in members],
        means_init=[each.mean(axis=0) for each in members],
        precisions_init=[1 / (each.var(axis=0).mean() + floor) for each in members],
    ).fit(points)
    fit = Points(points, floor).fit_from(start, k)
    assert fit.log_likelihood == pytest.approx(oracle.score(points) * n, rel=1e-9)
    np.testing.assert_array_equal(fit.labels, oracle.predict(points))
    np.testing.assert_allclose(fit.posteriors, oracle.predict_proba(points), atol=1e-7)


@pytest.mark.parametrize("dim", [4, 128])
def test_its_own_starts_are_as_good_on_average(dim):
    gaps = []
    for seed in range(12):
        points, _ = blobs(80, dim, 3, 4 / dim**0.5, seed)
        oracle = GaussianMixture(3, covariance_type="spherical", n_init=5, random_state=seed).fit(points)
        gaps.append(Points(points).fit(3, np.random.default_rng(seed)).log_likelihood / 80 - oracle.score(points))
    assert np.median(gaps) > -0.01


@pytest.mark.parametrize("dim", [2, 1024])
def test_tight_clusters_far_apart(dim):
    points = np.random.default_rng(0).normal(size=(40, dim)) * 1e-3 + np.repeat([0, 10_000], 20)[:, None]
    fit = Points(points).fit(2, np.random.default_rng(0))
    assert np.isfinite(fit.log_likelihood)
    assert set(fit.labels[:20]) == {1 - fit.labels[-1]} != set(fit.labels[20:])


@pytest.mark.parametrize("dim", [2, 64])
def test_identical_vectors_fill_one_cluster(dim):
    fit = Points(np.full((10, dim), 3.0)).fit(3, np.random.default_rng(0))
    assert fit.log_likelihood == pytest.approx(-10 * dim / 2 * np.log(2 * np.pi * 1e-6))
    assert len(set(fit.labels)) == 1


def test_fewer_points_than_clusters():
    with pytest.raises(ValueError, match="3 clusters to 2 points"):
        Points(np.eye(2)).fit(3, np.random.default_rng(0))


def test_float32_vectors_that_repeat_fit_as_exactly_as_float64():
    vectors = np.repeat(np.random.default_rng(0).normal(0, 3, (3, 256)).astype(np.float32), 15, axis=0)
    fit = Points(vectors).fit(3, np.random.default_rng(0))
    # Each point lies on its centre, so its density is a third of a Gaussian's peak at the floor's variance.
    assert fit.log_likelihood == pytest.approx(45 * (np.log(1 / 3) - 128 * np.log(2 * np.pi * 1e-6)), rel=1e-8)


def test_it_compiles_where_no_cache_can_be_written():
    namespace = {}
    exec("def double(x): return 2 * x", namespace)  # numba finds no cache folder for code that has no file
    assert compiled()(namespace["double"])(4) == 8
