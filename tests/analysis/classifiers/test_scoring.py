import numpy as np
import pytest
from sklearn.metrics import f1_score

from analysis.classifiers.f1 import best_thresholds, decide, macro_f1
from analysis.classifiers.scoring import System, score
from analysis.classifiers.tasks import Fold, Task

A, B = System("m", "vectors"), System("m", "original")


def task_of(gold, labels=("anger", "joy"), splits=1, multi_label=False):
    everything, ids = np.ones(len(gold), bool), np.arange(len(gold))
    return Task(multi_label, labels, ids, gold, [Fold(*[everything] * 4)] * splits, [])


def test_macro_f1_is_scikit_learns_over_the_labels_that_occur():
    gold, predicted = np.random.default_rng(0).random((2, 50, 4)) < 0.3
    assert macro_f1(gold, predicted) == pytest.approx(f1_score(gold, predicted, average="macro"))
    gold[:, 3] = False
    assert macro_f1(gold, predicted) == pytest.approx(f1_score(gold[:, :3], predicted[:, :3], average="macro"))


def test_thresholds_are_as_good_as_a_search_of_every_cut_despite_ties():
    rng = np.random.default_rng(0)
    gold = rng.random((40, 6)) < 0.4
    scores = np.round(gold + rng.normal(size=gold.shape)).astype(np.float32)
    scores[:, 0] = 7
    chosen = decide(scores, best_thresholds(gold, scores))
    for truth, values, found in zip(gold.T, scores.T, chosen.T, strict=True):
        assert f1_score(truth, found) == pytest.approx(max(f1_score(truth, values >= cut) for cut in set(values)))


def test_scores_and_controls_of_a_worked_example():
    gold = np.eye(2, dtype=bool)[[0, 0, 0, 1]]
    scores = score(task_of(gold, ("joy", "neutral")), {A: [np.eye(2, dtype=bool)[[0, 0, 1, 1]]]}, [])
    row = scores.summary.iloc[0]
    assert row["macro_f1"] == pytest.approx((4 / 5 + 2 / 3) / 2)
    assert row["without_neutral"] == pytest.approx(4 / 5)
    assert row["majority"] == pytest.approx((6 / 7 + 0) / 2)
    assert row["chance"] == pytest.approx((3 / 4 + 1 / 4) / 2)
    assert scores.labels[["precision", "recall"]].to_numpy() == pytest.approx(np.array([[1, 2 / 3], [1 / 2, 1]]))
    assert scores.predictions["predicted"].tolist() == ["joy", "joy", "neutral", "neutral"]


def test_the_interval_has_the_width_that_theory_gives_and_more_splits_do_not_narrow_it():
    # With two labels of equal size and equal error rates, macro-F1 is all but the accuracy.
    gold = np.eye(2, dtype=bool)[np.arange(400) % 2]
    answers = np.where(np.arange(400)[:, None] < 320, gold, ~gold)
    once = score(task_of(gold), {A: [answers]}, []).summary.iloc[0]
    assert once["high"] - once["low"] == pytest.approx(2 * 1.96 * np.sqrt(0.8 * 0.2 / 400), rel=0.1)
    repeated = score(task_of(gold, splits=2), {A: [answers] * 2}, []).summary.iloc[0]
    assert [repeated["low"], repeated["high"]] == pytest.approx([once["low"], once["high"]])


def test_pairing_shows_a_gain_that_is_smaller_than_either_interval():
    gold = np.eye(2, dtype=bool)[np.arange(400) % 2]
    answers = {name: [np.where(np.arange(400)[:, None] < right, gold, ~gold)] for name, right in ((A, 330), (B, 320))}
    scores = score(task_of(gold), answers, [(A, B), (A, A)])
    gain, none = scores.compare.itertuples()
    assert scores.summary["low"][0] < scores.summary["macro_f1"][1]
    assert gain.difference == pytest.approx(10 / 400) and 0 < gain.low < gain.difference < gain.high and gain.clear
    assert none.difference == 0 and -0.01 < none.low < 0 < none.high < 0.01 and not none.clear


def test_answering_every_label_is_the_control_for_several_labels():
    rng = np.random.default_rng(0)
    gold, answers = rng.random((2000, 2)) < [0.1, 0.3], rng.random((2000, 2)) < 0.9
    result = score(task_of(gold, multi_label=True), {A: [answers]}, [])
    row = result.summary.iloc[0]
    assert row["every_label"] == pytest.approx(f1_score(gold, np.ones_like(gold), average="macro"))
    assert row["low"] > row["chance"] and row["lead"] == pytest.approx(row["macro_f1"] - row["every_label"])
    (finding,) = result.findings()
    assert finding.clear is False and "answering every label" in finding.text


@pytest.mark.parametrize("recall", [0.2, 0.8])
def test_the_interval_covers_the_true_macro_f1_with_a_rare_class(monkeypatch, recall):
    monkeypatch.setattr("analysis.statistics.RESAMPLES", 300)
    sizes = np.array([60, 60, 5])
    confusion = np.array([[0.8, 0.19, 0.01], [0.19, 0.8, 0.01], [(1 - recall) / 2, (1 - recall) / 2, recall]])
    expected = confusion * sizes[:, None]
    truth = np.mean(2 * expected.diagonal() / (expected.sum(axis=0) + sizes))
    labels, rng, ids = np.repeat([0, 1, 2], sizes), np.random.default_rng(0), np.arange(sizes.sum())
    tests = [ids % 5 == part for part in range(5)]  # each has one sentence of the rare class
    task = Task(False, ("a", "b", "c"), ids, np.eye(3, dtype=bool)[labels], [Fold(~t, ~t, ~t, t) for t in tests], [])
    systems = {System(str(n), "vectors"): rng.multinomial(1, confusion[labels]).astype(bool) for n in range(120)}
    summary = score(task, {name: [own[test] for test in tests] for name, own in systems.items()}, []).summary
    assert ((summary["low"] <= truth) & (truth <= summary["high"])).mean() >= 0.92
    assert (summary["high"] - summary["low"]).mean() < 1 / 3
