import pytest

from analysis.classifiers.tasks import load_task
from analysis.clustering.words import load_words
from emostore.errors import InputError, TooLittleDataError
from emostore.progress import Progress


class Notes(Progress):
    text = ""

    def note(self, message):
        self.text += message

    status = note


def task_of(store, name, splits=1, min_count=None, **options):
    uses = store.select()
    return load_task(uses, load_words(uses, min_count=min_count), name, splits=splits, **options)


def rows(split="", **counts):
    return [(f"damn {split} {label} {n}", (label,), split) for label, count in counts.items() for n in range(count)]


def test_five_splits_are_stratified_and_test_each_sentence_once(store_of):
    task = task_of(store_of(rows(anger=50, joy=25, fear=5)), "single", 5)
    assert task.labels == ("anger", "fear", "joy")
    for split in task.folds:
        assert task.gold[split.test].sum(axis=0).tolist() == [10, 1, 5]
        assert (split.train == ~split.test).all()
        assert (split.fit ^ split.dev == split.train).all()
    assert (sum(split.test.astype(int) for split in task.folds) == 1).all()


def test_the_first_split_depends_on_the_seed_and_not_on_the_number_of_splits(planted):
    one, seven = (task_of(planted, "single", count).folds for count in (1, 7))
    assert (one[0].test == seven[0].test).all()
    assert len({split.test.tobytes() for split in seven}) == 7
    assert (task_of(planted, "single", seed=-1).folds[0].test != one[0].test).any()


@pytest.mark.parametrize("name", ["single", "multi"])
def test_equal_texts_count_once_with_their_commonest_label(store_of, name):
    copies = [("damn again", (label,), "") for label in ("anger", "joy", "joy", "joy")]
    task = task_of(store_of(copies + rows(anger=9, joy=9)), name, progress=(notes := Notes()))
    assert task.sentences[0] in (1, 2, 3) and task.gold.sum(axis=0).tolist() == [9, 10]
    assert "leaves out 3 of 22" in notes.text


def test_a_text_in_several_of_the_corpus_splits_is_never_learnt(store_of):
    given = [row for part in ("train", "dev", "test") for row in rows(part, anger=3, joy=3)]
    given += [("damn one", ("joy",), part) for part in ("train", "train", "test", "dev")]
    given += [("damn two", ("joy",), part) for part in ("train", "dev")]
    task = task_of(store_of(given), "multi", progress=(notes := Notes()))
    (fold,) = task.folds
    assert [task.sentences[part][6:].tolist() for part in (fold.train, fold.dev, fold.test)] == [[], [23], [20]]
    assert "2 texts in more than one of its splits" in notes.text


@pytest.mark.parametrize("name", ["single", "multi"])
def test_scoring_on_dev_touches_no_test_sentence(planted, name):
    held_out = task_of(planted, name).folds[0].test
    for split in task_of(planted, name, 5, score_on="dev").folds:
        assert split.test.any() and not ((split.train | split.dev | split.test) & held_out).any()
        assert not ((split.train | split.dev) & split.test).any()


def test_single_leaves_out_sentences_with_two_of_the_emotions(store_of):
    extra = [("damn both", ("anger", "fear"), ""), ("damn too", ("joy", "neutral"), ""), ("no target", ("joy",), "")]
    store = store_of(rows(anger=6, joy=6) + extra, min_count=5, emotions=("anger", "fear", "joy"))
    task = task_of(store, "single", progress=(notes := Notes()))
    assert task.sentences.tolist() == [*range(12), 13]
    assert "Of 14 sentences with a target word, 13 " in notes.text


def test_raising_the_minimum_count_leaves_out_a_rare_emotion_as_the_error_says(store_of):
    store = store_of(rows(anger=9, joy=9, fear=1))
    task = task_of(store, "single", min_count=2, progress=(notes := Notes()))
    assert task.labels == ("anger", "joy") and "to split: fear" in notes.text


def test_multi_keeps_the_official_splits_and_every_label(store_of):
    given = [row for part in ("train", "dev", "test") for row in rows(part, anger=3, joy=3, neutral=2)]
    given += [("both", ("anger", "joy"), "train"), ("neither", (), "test"), ("nowhere", ("joy",), "")]
    task = task_of(store_of(given), "multi", 5, progress=(notes := Notes()))
    (split,) = task.folds
    assert task.labels == ("anger", "joy", "neutral")
    assert task.gold[24:26].tolist() == [[True, True, False], [False, False, False]]
    for part in ("train", "dev", "test"):
        assert getattr(split, part).tolist() == [row[2] == part for row in given]
    assert "1 sentences that are in no split" in notes.text


def test_multi_takes_a_missing_dev_split_from_training_and_names_a_label_that_is_too_rare(store_of):
    store = store_of(rows("train", anger=10, joy=10, fear=1) + rows("test", anger=3, joy=3))
    task = task_of(store, "multi", progress=(notes := Notes()))
    (split,) = task.folds
    assert (split.train.sum(), split.dev.sum(), split.test.sum()) == (16, 5, 6)
    assert task.labels == ("anger", "joy")
    assert "no dev split" in notes.text and "scores: fear" in notes.text


def test_multi_splits_a_corpus_that_has_no_splits(store_of):
    task = task_of(store_of(rows(anger=10, joy=10)), "multi", 2)
    assert [(each.train.sum(), each.dev.sum(), each.test.sum()) for each in task.folds] == [(12, 4, 4)] * 2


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
        task_of(store, name)


def test_the_number_of_splits_is_bounded(planted):
    with pytest.raises(InputError, match="`splits`"):
        task_of(planted, "single", 0)
