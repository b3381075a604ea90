import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from analysis.linear import cross_fit, grouped_folds, iterated_ridges, ridges, standardised

RNG = np.random.default_rng(0)
VECTORS = (RNG.normal(size=(300, 12)) * RNG.uniform(0.1, 9, 12) + 200).astype(np.float32)
VECTORS[:, 3] = 0
TARGETS = VECTORS[:, :3] @ RNG.normal(size=(3, 2)) / 9 + RNG.normal(size=(300, 2))
FOLDS = np.arange(300) % 3


def expected(columns, mask, penalty, weights=None):
    columns, weights = columns.astype(float), (np.ones(300) if weights is None else weights)[mask]
    scaled = StandardScaler().fit(columns[mask], sample_weight=weights).transform(columns)
    return Ridge(penalty * weights.sum()).fit(scaled[mask], TARGETS[mask], weights).predict(scaled)


@pytest.mark.parametrize("weights", [None, RNG.uniform(0.2, 5, 300)])
def test_each_mask_and_penalty_gives_scikit_learns_fit(weights):
    masks = [FOLDS != 0, FOLDS == 1, FOLDS < 3]
    for mask, regression in zip(masks, ridges(VECTORS, masks, weights=weights), strict=True):
        for penalty, fit in zip((0.05, 2), regression.fits(TARGETS, (0.05, 2)), strict=True):
            assert fit(VECTORS) == pytest.approx(expected(VECTORS, mask, penalty, weights), abs=2e-3)


def test_iterating_gives_scikit_learns_fits_without_an_intercept():
    rng = np.random.default_rng(1)
    vectors = (rng.normal(size=(1_200, 80)) + rng.normal(size=(1_200, 1))).astype(np.float32)
    targets, masks = rng.normal(size=(2, 1_200, 3)) + vectors[:, :3], rng.random((2, 1_200)) < 0.7
    for weights, own, mask in zip(iterated_ridges(vectors, targets, masks, 1.0), targets, masks, strict=True):
        wanted = Ridge(mask.sum(), fit_intercept=False).fit(vectors[mask], own[mask]).coef_.T
        assert weights == pytest.approx(wanted, abs=1e-4)
    assert not iterated_ridges(vectors, 0 * targets, masks, 1.0).any()


def test_extra_columns_give_the_fit_on_the_joined_columns():
    mask = FOLDS != 0
    extras = [standardised(each, mask) for each in (TARGETS + np.sin(VECTORS[:, 5:7]), np.cos(VECTORS[:, :3]))]
    extras.append(np.empty((300, 0)))
    fits = next(ridges(VECTORS, [mask])).fit_beside(TARGETS, extras, 0.3)
    for extra, (fit, weights) in zip(extras, fits, strict=True):
        wanted = expected(np.hstack([VECTORS, extra]), mask, 0.3)
        assert fit(VECTORS) + extra @ weights == pytest.approx(wanted, abs=2e-3)


def test_cross_fitted_rows_are_estimated_by_the_other_folds():
    (estimates,) = cross_fit(VECTORS, TARGETS, [(fold != FOLDS, fold == FOLDS) for fold in set(FOLDS)], [0.3])
    assert estimates[FOLDS == 2] == pytest.approx(expected(VECTORS, FOLDS != 2, 0.3)[FOLDS == 2], abs=2e-3)


def test_folds_keep_groups_whole_and_are_of_like_size():
    groups = np.repeat([f"author {number}" for number in range(41)], [20] + [2] * 40)
    folds = grouped_folds(groups, 5, seed=1)
    assert len(set(zip(groups, folds, strict=True))) == 41
    assert np.bincount(folds).tolist() == [20] * 5
    assert (folds != grouped_folds(groups, 5, seed=2)).any()
