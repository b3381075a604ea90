import numpy as np
import pytest

from analysis.classifiers.tasks import folds, load_task
from emostore.errors import InputError, NotFoundError, TooLittleDataError
from emostore.progress import Progress


class Notes(Progress):
    text = ""

    def note(self, message):
        self.text += message


def rows(split="", **counts):
    return [(f"damn {split} {label} {n}", (label,), split) for label, count in counts.items() for n in range(count)]


def test_five_splits_are_stratified_and_test_each_sentence_once(store_of):
    task = load_task(store_of(rows(anger=50, joy=25, fear=5)), "single", {}, 5)
    assert task.labels == ("anger", "fear", "joy")
    for split in task.splits:
        assert task.gold[split.test].sum(axis=0).tolist() == [10, 1, 5]
        assert (split.train == ~split.test).all()
        assert (split.fit ^ split.dev == split.train).all()
    assert (sum(split.test.astype(int) for split in task.splits) == 1).all()


def test_the_first_split_depends_on_the_seed_and_not_on_the_number_of_splits(planted):
    one, seven = (load_task(planted, "single", {}, count).splits for count in (1, 7))
    assert (one[0].test == seven[0].test).all()
    assert len({split.test.tobytes() for split in seven}) == 7
    assert (load_task(planted, "single", {"seed": -1}).splits[0].test != one[0].test).any()


def test_equal_texts_share_a_fold_even_with_other_labels():
    rng = np.random.default_rng(0)
    texts = rng.integers(60, size=300)
    dealt = folds(np.eye(3, dtype=bool)[rng.integers(3, size=300)], texts, np.ones(300, bool), 0)
    assert all(len(set(dealt[texts == text])) == 1 for text in set(texts))
    assert set(dealt) == {0, 1, 2, 3, 4}


@pytest.mark.parametrize("name", ["single", "multi"])
def test_scoring_on_dev_touches_no_test_sentence(planted, name):
    held_out = load_task(planted, name, {}).splits[0].test
    for split in load_task(planted, name, {}, 5, "dev").splits:
        assert split.test.any() and not ((split.train | split.dev | split.test) & held_out).any()
        assert not ((split.train | split.dev) & split.test).any()


def test_single_leaves_out_sentences_with_two_of_the_emotions(store_of):
    extra = [("damn both", ("anger", "fear"), ""), ("damn too", ("joy", "neutral"), ""), ("no target", ("joy",), "")]
    store = store_of(rows(anger=6, joy=6) + extra, min_count=5, emotions=("anger", "fear", "joy"))
    task = load_task(store, "single", {}, progress=(notes := Notes()))
    assert task.sentences.tolist() == [*range(12), 13]
    assert "Of 14 sentences with a target word, 13 " in notes.text


def test_raising_the_minimum_count_leaves_out_a_rare_emotion_as_the_error_says(store_of):
    store = store_of(rows(anger=9, joy=9, fear=1))
    task = load_task(store, "single", {"min_count": 2}, progress=(notes := Notes()))
    assert task.labels == ("anger", "joy") and "to split: fear" in notes.text


def test_multi_keeps_the_official_splits_and_every_label(store_of):
    given = [row for part in ("train", "dev", "test") for row in rows(part, anger=3, joy=3, neutral=2)]
    given += [("both", ("anger", "joy"), "train"), ("neither", (), "test"), ("nowhere", ("joy",), "")]
    task = load_task(store_of(given), "multi", {}, 5, progress=(notes := Notes()))
    (split,) = task.splits
    assert task.labels == ("anger", "joy", "neutral")
    assert task.gold[24:26].tolist() == [[True, True, False], [False, False, False]]
    for part in ("train", "dev", "test"):
        assert getattr(split, part).tolist() == [row[2] == part for row in given]
    assert "1 sentences that are in no split" in notes.text


def test_multi_takes_a_missing_dev_split_from_training_and_names_a_label_that_is_too_rare(store_of):
    store = store_of(rows("train", anger=10, joy=10, fear=1) + rows("test", anger=3, joy=3))
    task = load_task(store, "multi", {}, progress=(notes := Notes()))
    (split,) = task.splits
    assert (split.train.sum(), split.dev.sum(), split.test.sum()) == (16, 5, 6)
    assert task.labels == ("anger", "joy")
    assert "no dev split" in notes.text and "scores: fear" in notes.text


def test_multi_splits_a_corpus_that_has_no_splits(store_of):
    task = load_task(store_of(rows(anger=10, joy=10)), "multi", {}, 2)
    assert [(each.train.sum(), each.dev.sum(), each.test.sum()) for each in task.splits] == [(12, 4, 4)] * 2


@pytest.mark.parametrize(
    ("given", "name", "message"),
    [
        (rows(anger=9, joy=9, fear=1), "single", "fear has 1"),
        (rows(anger=9) + rows(joy=1) * 9, "single", "joy has 1"),
        ([*rows(anger=9), ("other", ("joy",), "")], "single", "two or more emotions"),
        (rows(anger=1, joy=1), "multi", "larger corpus"),
        ([*rows("train", anger=5, joy=5), ("damn", (), "test")], "multi", "No test sentence has a label"),
        ([("damn", (), "")], "multi", "needs labels"),
    ],
)
def test_too_little_data_is_explained(store_of, given, name, message):
    store = store_of(given)
    with pytest.raises(TooLittleDataError, match=message):
        load_task(store, name, {})


def test_bad_arguments_are_refused(planted):
    with pytest.raises(InputError, match="--splits"):
        load_task(planted, "single", {}, 0)
    with pytest.raises(NotFoundError, match="'multi'"):
        load_task(planted, "mutli", {})
