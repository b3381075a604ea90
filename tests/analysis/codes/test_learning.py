import numpy as np
import pytest
from sklearn.linear_model import Ridge

from analysis.codes import learning
from analysis.codes.learning import Learner, folds_of, predict_by_fold


def made_up(rows, dim=40):
    rng = np.random.default_rng(0)
    return rng.normal(size=(rows, dim)).astype(np.float32) + 3, rng.normal(size=(rows, 6)), rng.normal(size=rows)


@pytest.mark.parametrize("rows", [30, 45, 200], ids=["fewer rows than dimensions", "fewer in training", "more rows"])
def test_at_fixed_variances_it_is_scikit_learns_ridge(monkeypatch, rows):
    monkeypatch.setattr(learning, "_VECTOR_VARIANCES", (5.0,))
    monkeypatch.setattr(learning, "_READING_VARIANCES", np.array([0.3]))
    vectors, readings, noise = made_up(rows)
    readings, codes, train = (
        readings[:, :1],
        (vectors[:, 0] + readings[:, 0] + noise)[:, None],
        np.arange(rows * 4 // 5),
    )
    length = np.sqrt(vectors.var(axis=0).sum())
    scaled = np.hstack([vectors / length * 5**0.5, readings / readings[train].std() * 0.3**0.5])
    expected = Ridge(alpha=1).fit(scaled[train], codes[train, 0]).predict(scaled)
    assert Learner(vectors, readings, codes).fit(train)(vectors, readings)[:, 0] == pytest.approx(expected, abs=1e-3)


def test_it_uses_the_readings_or_the_vectors_only_where_they_help():
    vectors, readings, noise = made_up(150)
    of_reading = Learner(vectors, readings, (2 * readings[:, 3] + noise)[:, None]).fit(np.arange(150))
    assert of_reading.reading_weights[:, 0] == pytest.approx([0, 0, 0, 2, 0, 0], abs=0.2)
    assert not of_reading.vector_weights.any()
    of_vector = Learner(vectors, readings, (2 * vectors[:, 5] + noise)[:, None]).fit(np.arange(150))
    assert np.abs(of_vector.vector_weights).argmax() == 5 and not of_vector.reading_weights.any()


def test_no_prediction_depends_on_the_codes_of_its_own_unit():
    vectors, readings, noise = made_up(300)
    units, coded = np.arange(300) // 10, np.arange(300) % 3 == 0
    folds = folds_of(units, coded)
    assert np.bincount(folds[coded]).tolist() == [20] * 5

    def predictions(codes):
        predictors = Learner(vectors[coded], readings[coded], codes[coded, None]).cross_fit(folds[coded])
        return predict_by_fold(predictors, folds, vectors, readings)[:, 0]

    codes = vectors[:, 0] + noise
    is_changed = predictions(codes) != predictions(codes + 9 * (units == 4))
    assert (is_changed == (folds != folds[40])).all() and not is_changed[units == 4].any()
