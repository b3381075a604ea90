"""The two sentence classification tasks, and their splits (Hosseini and Staab 2024, section 5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import pandas as pd

from analysis.clustering.scope import Scope
from analysis.clustering.words import Word, load_words, require_targets, sentences_with
from emostore.errors import InputError, StoreError, TooLittleDataError, unknown
from emostore.progress import SILENT, Progress
from emostore.store.reader import Store

TaskName = Literal["single", "multi"]
Sentences = Literal["all", "sampled"]
ScoreOn = Literal["test", "dev"]
FOLDS = 5
MAX_SPLITS = 100


@dataclass(frozen=True)
class Split:
    """Masks over a task's sentences. Choices are made by fitting on `fit` and scoring on `dev`.

    The final classifier learns from `train`: `fit` and `dev` together, or `fit` alone if it has thresholds to choose.
    """

    fit: np.ndarray
    dev: np.ndarray
    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Task:
    """`gold` is (sentences, labels) and boolean. `texts` are the sentences' `text_id`s, `words` the target words."""

    name: TaskName
    labels: tuple[str, ...]
    sentences: np.ndarray
    texts: np.ndarray
    gold: np.ndarray
    splits: list[Split]
    words: list[Word]
    among: Sentences = "all"

    def sample(self) -> tuple["Task", np.ndarray]:
        """Return the task on just the words' sampled sentences, in the same splits, and the mask of those."""
        keep = np.isin(self.sentences, _sampled(self.words))
        splits = [Split(each.fit[keep], each.dev[keep], each.train[keep], each.test[keep]) for each in self.splits]
        arrays = {name: getattr(self, name)[keep] for name in ("sentences", "texts", "gold")}
        return replace(self, splits=splits, among="sampled", **arrays), keep


def load_task(
    store: Store,
    name: TaskName,
    scope: Scope,
    splits: int = 1,
    score_on: ScoreOn = "test",
    among: Sentences = "all",
    progress: Progress = SILENT,
) -> Task:
    """Return a task with up to `splits` splits, of which the first does not depend on their number.

    `single` is one emotion for each sentence with a target word; `multi` is any number of labels for every sentence.
    With `score_on="dev"`, the first split's test sentences are in no part of any split.

    `among="sampled"` keeps only the sentences sampled for clustering. That flatters a modified lexicon: a sentence is
    sampled only if its label is one of its word's kept emotions, which are just those that the lexicon rates.
    """
    given = (("task", name, TaskName), ("part", score_on, ScoreOn), ("sentences", among, Sentences))
    for kind, value, options in given:
        if value not in get_args(options):
            raise unknown(kind, value, get_args(options))
    if not 1 <= splits <= MAX_SPLITS:
        raise InputError(f"--splits is from 1 to {MAX_SPLITS}, not {splits}.")
    words, table, seed = load_words(store, scope), store.sentences, scope.get("seed", 0)
    if name == "single" or not store.emotions:
        require_targets(store, words, "Classifying sentences")
    if name == "single":
        if among == "all" and "mentions" not in store.manifest.tables:
            progress.note(f"{store.name} is a partial export, so only its sampled sentences are scored.")
            among = "sampled"
        ids = _sampled(words) if among == "sampled" else sentences_with(store, words)
        table = _with_one_emotion(table.loc[ids], store.emotions, progress)
        table = _without_strays(table, words, progress)
    elif among != "all":
        raise InputError("--task multi is about the whole corpus. Leave out --sentences.")
    elif store.has_text and (table["text"] == "").any():
        raise StoreError(f"--task multi needs the whole corpus, and {store.name} was exported with --words.")
    labels = np.array(sorted(set().union(*table["labels"])), dtype=object)
    gold = np.array([[label in own for label in labels] for own in table["labels"]], bool).reshape(len(table), -1)
    texts = table["text_id"].to_numpy()

    if name == "single":
        made = _single_splits(gold, texts, labels, splits, score_on, seed)
    else:
        made = _multi_splits(gold, texts, table["split"].to_numpy(object), splits, score_on, seed, progress)
        usable = _learnable(gold, labels, made, progress)
        labels, gold = labels[usable], gold[:, usable]
    return Task(name, tuple(labels), table.index.to_numpy(), texts, gold, made, words, among)


def folds(gold: np.ndarray, texts: np.ndarray, mask: np.ndarray, seed: int, repeat: int = 0) -> np.ndarray:
    """Deal the sentences in the `mask` into five stratified folds, equal texts together. The rest get -1."""
    strata, which = _strata(gold[mask], texts[mask])
    shuffled = np.random.default_rng([seed % 2**64, repeat]).permutation(len(strata))
    place = np.argsort(shuffled[np.argsort(strata[shuffled], kind="stable")])
    dealt = np.full(len(texts), -1)
    dealt[mask] = (place % FOLDS)[which]
    return dealt


def _strata(gold: np.ndarray, texts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rarest label of each distinct text (-1 for none), and each sentence's place among those texts."""
    _, first, which = np.unique(texts, return_index=True, return_inverse=True)
    rarest = np.where(gold[first], gold.sum(axis=0), np.inf).argmin(axis=1)
    return np.where(gold[first].any(axis=1), rarest, -1), which


def _sampled(words: Sequence[Word]) -> np.ndarray:
    return np.unique(np.concatenate([word.sentences for word in words]))


def _with_one_emotion(table: pd.DataFrame, emotions: Sequence[str], progress: Progress) -> pd.DataFrame:
    table = table.assign(labels=[tuple(label for label in own if label in emotions) for own in table["labels"]])
    single = table["labels"].map(len) == 1
    if not single.all():
        progress.note(f"Of {len(table):,} sentences with a target word, {single.sum():,} have one studied emotion.")
    if len(set(table["labels"][single])) < 2:
        raise TooLittleDataError(
            "Fewer than two emotions have a sentence to themselves, so there is nothing to choose between. "
            "Try --task multi."
        )
    return table[single]


def _without_strays(table: pd.DataFrame, words: Sequence[Word], progress: Progress) -> pd.DataFrame:
    """Drop an emotion that is too rare to split and that no target word keeps, since no setting could remove it."""
    labels, kept = table["labels"].str[0], {emotion for word in words for emotion in word.emotions}
    sizes = table["text_id"].groupby(labels).nunique()
    strays = [label for label in sizes.index[sizes < FOLDS] if label not in kept]
    if not strays or len(sizes) - len(strays) < 2:
        return table
    progress.note(f"Left out, with fewer than {FOLDS} sentences to split: {', '.join(strays)}.")
    return table[~labels.isin(strays)]


def _single_splits(
    gold: np.ndarray, texts: np.ndarray, labels: np.ndarray, count: int, score_on: ScoreOn, seed: int
) -> list[Split]:
    mask = np.ones(len(texts), bool)
    if score_on == "dev":
        mask = folds(gold, texts, mask, seed) != 0
    sizes = np.bincount(_strata(gold[mask], texts[mask])[0], minlength=len(labels))
    if sizes.min() < FOLDS:
        raise TooLittleDataError(
            f"An 80/20 split needs {FOLDS} different sentences of each emotion, and {labels[sizes.argmin()]} has "
            f"{sizes.min()}. Raise --min-count to leave that emotion out, or extract from more sentences."
        )
    return _rotations(gold, texts, mask, count, seed, refit=True)


def _multi_splits(
    gold: np.ndarray, texts: np.ndarray, given: np.ndarray, count: int, score_on: ScoreOn, seed: int, progress: Progress
) -> list[Split]:
    train, dev, test = (given == part for part in ("train", "dev", "test"))
    if not (train.any() and test.any()):
        progress.note("The corpus has no train and test splits of its own, so it is split 60/20/20, by --seed.")
        mask = np.ones(len(texts), bool)
        if score_on == "dev":
            mask = folds(gold, texts, mask, seed) != 0
        return _rotations(gold, texts, mask, count, seed, refit=False)
    if outside := np.count_nonzero(~(train | dev | test)):
        progress.note(f"Left out {outside:,} sentences that are in no split.")

    def held_out(part: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        fifth = folds(gold, texts, part, seed) == 0
        return part & ~fifth, fifth

    if not dev.any():
        progress.note("The corpus has no dev split, so a fifth of its training sentences serve as one.")
        train, dev = held_out(train)
    if score_on == "dev":
        test, (train, dev) = dev, held_out(train)
    return [Split(train, dev, train, test)]


def _rotations(
    gold: np.ndarray, texts: np.ndarray, mask: np.ndarray, count: int, seed: int, *, refit: bool
) -> list[Split]:
    """Test on each fold in turn, so that five splits score every sentence once; then deal again."""
    made = []
    for number in range(count):
        if number % FOLDS == 0:
            dealt = folds(gold, texts, mask, seed, number // FOLDS)
        test, dev = dealt == number % FOLDS, dealt == (number + 1) % FOLDS
        fit = mask & ~test & ~dev
        made.append(Split(fit, dev, fit | dev if refit else fit, test))
    return made


def _learnable(gold: np.ndarray, labels: np.ndarray, splits: Sequence[Split], progress: Progress) -> np.ndarray:
    usable = np.ones(len(labels), bool)
    for split in splits:
        usable &= gold[split.train].any(axis=0) & ~gold[split.train].all(axis=0) & gold[split.dev].any(axis=0)
    need = "A label needs training sentences with and without it, and a dev sentence with it"
    if not usable.any():
        raise TooLittleDataError(f"{need}, and none has them. Extract from a larger corpus.")
    if not all(gold[split.test][:, usable].any() for split in splits):
        raise TooLittleDataError("No test sentence has a label to score against. Label them, or use --task single.")
    if not usable.all():
        progress.note(f"{need}. Left out of training and of the scores: {', '.join(labels[~usable])}.")
    return usable
