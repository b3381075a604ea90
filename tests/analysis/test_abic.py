from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.mixture import GaussianMixture

from analysis.abic import abic, criteria, estimate, tune
from analysis.clustering.spaces import Stored
from analysis.clustering.words import load_words
from benchmarks.generated import generated_store, generated_study
from emostore.errors import TooLittleDataError
from emostore.selection.study import select


def test_with_c_of_1_it_is_the_ordinary_bic(planted):
    word = load_words(planted.select())[0]
    points = planted.vectors_at("strong", 2, word.rows).astype(float)
    expected = [GaussianMixture(k, covariance_type="spherical", random_state=0).fit(points).bic(points) for k in (1, 2)]
    assert criteria(Stored(planted.select(), "strong", 2), [word], 2, 0)[0].sum(axis=1) == pytest.approx(expected)


def test_c_is_the_first_step_with_the_closest_total():
    # A second cluster costs 10c and gains 14.5, 23.5 or 90, so the total drops at c = 1.5, 2.4 and 9.
    terms = np.array([[[10, 100], [20, 100 - gain]] for gain in (14.5, 23.5, 90)])
    assert [tune(terms, np.array(truth)) for truth in ([2, 2, 2], [1, 2, 2], [1, 1, 2])] == [1.0, 1.5, 2.4]
    assert estimate(terms, 2.4).tolist() == [1, 1, 2]


@pytest.mark.parametrize("space", ["raw", "supervised"])
def test_planted_numbers_are_recovered(tmp_path, space):
    store = generated_store(tmp_path / "s", generated_study(20), signal=12)
    result = abic(store, layers=2, space=space)
    whole, _, equal, constant = (row for _, row in result.summary.iterrows())
    assert whole["accuracy"] >= 0.9
    assert equal["accuracy"] > 0.75 > 0.5 == constant["accuracy"]
    assert result.confusion["words"].sum() == len(result.words) == 26


def test_on_noise_only_the_sample_size_control_scores(planted):
    result = abic(planted, models="noise")
    whole, size, _, _ = (row for _, row in result.summary.iterrows())
    assert size["accuracy"] > 0.7 > whole["accuracy"]
    true, guess = result.words["true"], result.words["from_size"]
    assert size["rho"] == pytest.approx(spearmanr(true, guess).statistic)
    assert whole["rmse"] == pytest.approx(((true - result.words["estimate"]) ** 2).mean() ** 0.5)


def test_without_single_emotion_words_it_says_so(tmp_path):
    study = generated_study(3)
    targets = select(study.corpus, None, replace(study.settings, words=("mixed0", "mixed1", "mixed2")))
    with pytest.raises(TooLittleDataError, match="single emotion"):
        abic(generated_store(tmp_path / "s", targets))
