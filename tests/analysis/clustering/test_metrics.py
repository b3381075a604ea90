import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from analysis.clustering import metrics


def test_match_rate_maps_one_to_one():
    # Both clusters are mostly label 0, so a majority vote would give 7/10. One to one, it is (4 + 2)/10.
    gold, clusters = np.array([0] * 7 + [1] * 3), np.array([1, 1, 1, 1, 0, 0, 0, 0, 0, 1])
    assert metrics.match_rate(gold, clusters, 2) == 0.6
    assert metrics.confusion(gold, clusters, 2).tolist() == [[4, 3], [1, 2]]


@pytest.mark.parametrize("k", [2, 3, 5, 7])
def test_scores_equal_scipy_and_scikit_learn(k):
    gold, clusters = np.random.default_rng(k).integers(k, size=(2, 80))
    table = confusion_matrix(gold, clusters)
    assert metrics.match_rate(gold, clusters, k) == table[linear_sum_assignment(-table)].sum() / 80
    assert metrics.adjusted_rand(gold, clusters) == pytest.approx(adjusted_rand_score(gold, clusters))


def test_chance_is_the_expected_match_rate():
    # Of the six arrangements of 0011 against clusters 0011, two match wholly and four by half.
    gold = np.array([0, 0, 1, 1])
    shuffles = metrics.shuffled(gold, np.random.default_rng(0))
    assert metrics.match_rate(shuffles, gold, 2) == pytest.approx(2 / 3, abs=0.04)


def test_pairing_finds_a_small_steady_lead():
    base = np.random.default_rng(0).uniform(0.5, 0.9, 20)
    scores = {"a": base + 0.01, "b": base, "c": base + np.tile([0.1, -0.1], 10)}
    rows = pd.DataFrame([(m, w, v) for m in scores for w, v in enumerate(scores[m])], columns=["model", "word", "x"])
    rows = rows.sample(frac=1, random_state=0).sort_values("model").assign(view="", space="", given="")
    table = metrics.compare_models(rows, "x")
    assert table["difference"].tolist() == pytest.approx([0.01, 0.01, 0])
    assert table["clear"].tolist() == [True, False, False]
