import numpy as np
import pytest
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from analysis.classifiers.ridge import Moments, Ridge


@pytest.mark.parametrize("dim", [12, 150])
def test_shared_moments_give_scikit_learns_ridge_with_and_without_added_columns(dim):
    rng = np.random.default_rng(0)
    gold = rng.random((120, 3)) < 0.3
    vectors = ((rng.normal(size=(120, dim)) + gold[:, :1] + 2) * rng.uniform(0.1, 50, dim)).astype(np.float32)
    extras = [gold[:, 1:] * 0.03 + rng.random((120, 2)) * 0.05, np.c_[vectors[:, 3] + gold[:, 2], np.zeros(120)]]
    masks = [np.arange(120) % 5 > 0, np.arange(120) % 5 < 3]
    vectors[masks[0], 0] = 3.3  # constant in training, but not in the test rows
    moments = Moments(vectors, masks)
    for mask in masks:
        found = Ridge(moments, mask, gold, extras).scores(0.3, ~mask)
        for scores, extra in zip(found, [np.zeros((120, 0)), *extras], strict=True):
            columns = np.c_[vectors, extra].astype(float)
            peer = make_pipeline(StandardScaler(), linear_model.Ridge(alpha=0.3 * mask.sum()))
            assert scores == pytest.approx(peer.fit(columns[mask], gold[mask] * 1.0).predict(columns[~mask]), abs=1e-4)
