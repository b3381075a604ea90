"""The emotion subspace: the few directions, shared between words, along which a word's emotion varies.

Raw vectors cluster by word form and sense. With each word's mean removed, a ridge regression from vectors to emotions
finds the same directions as a shrinkage LDA, and also takes soft targets such as a lexicon's scores.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.special

from analysis.clustering.fitting import Projected, Stored, each_word
from analysis.clustering.mixture import FLOOR
from analysis.clustering.scope import Method
from analysis.clustering.words import Word, in_split, load_words, require_targets, sentences_with
from analysis.lexicon_scores import LexiconUses
from analysis.workers import Workers
from emostore.errors import StoreError, TooLittleDataError
from emostore.selection.matching import Matcher
from emostore.store.reader import Store

_FOLDS = 4
_MAX_DIRECTIONS = 3
_MAX_TRAINING_ROWS = 20_000
# These were chosen on dev words. Shrinkage is added to the correlation matrix's diagonal, and a lexicon's noisier
# targets want more. A softmax of the supervised estimates gathers each emotion's sentences in a corner of its own, and
# the floor then keeps a cluster from shrinking onto a corner's very tip.
_SHRINKAGE = {"supervised": 1.0, "lexicon": 10.0}
_FLOOR = {"supervised": 0.3, "lexicon": FLOOR}
_SHARPNESS = 5.0


@dataclass(frozen=True)
class _Lesson:
    """What the directions are learnt from: `targets` has a row for each occurrence of `words`.

    Each of `masks` picks the rows of one fit. `fit_of` names the fit that projects a word; by default it is the first.
    """

    store: Store
    model: str
    words: list[Word]
    targets: np.ndarray
    masks: list[np.ndarray]
    fit_of: dict[str, int]


def projections(
    store: Store, model: str, layers: Sequence[int], words: Sequence[Word], method: Method, workers: Workers
) -> Iterator[tuple[int, int, Projected]]:
    """Yield `(layer, directions, space)` for each candidate. No word is projected by a fit that saw its labels.

    A layer stands for its neighbourhood, a sixth of the model's depth each way: averaging their estimates is steadier
    than any one layer.
    """
    lesson = _lesson(store, model, words, method)
    view, shrinkage = method.get("view", "word"), _SHRINKAGE[method["space"]]
    reach = (store.layers(model)[-1] + 1) // 6
    near = {layer: [other for other in store.layers(model) if abs(other - layer) <= reach] for layer in layers}
    needed = sorted(set().union(*near.values()))
    calls = [(Stored(store, model, layer, view), words, lesson, shrinkage) for layer in needed]
    estimates = dict(zip(needed, workers.map(f"Learning directions of {model}", _estimate, calls), strict=True))

    rows = np.concatenate([word.rows for word in words])
    order = np.argsort(rows)
    is_dev = np.concatenate([np.full(len(word), word.split == "dev" and word.role == "target") for word in words])
    for layer in layers:
        pooled = np.mean([estimates[other] for other in near[layer]], axis=0, dtype=float)
        if method["space"] == "supervised":
            pooled = scipy.special.softmax(_SHARPNESS * pooled, axis=1)
        within = _centred(pooled, words, is_dev)[is_dev]
        most = min(_MAX_DIRECTIONS, pooled.shape[1] - 1)
        axes = np.linalg.eigh(within.T @ within)[1][:, ::-1][:, :most]
        for directions in range(1, most + 1):
            spread = np.sqrt(np.mean((within @ axes[:, :directions]) ** 2)).clip(1e-12)
            points = pooled[order] @ axes[:, :directions] / spread
            yield layer, directions, Projected(rows[order], points, _FLOOR[method["space"]])


def _estimate(space: Stored, words: Sequence[Word], lesson: _Lesson, shrinkage: float) -> np.ndarray:
    """Return (occurrences, emotions): each occurrence's estimated targets."""
    taught = Stored(lesson.store, lesson.model, space.layer, space.view)
    own = list(each_word(taught, lesson.words))
    mean = np.average([each.mean(axis=0) for each in own], axis=0, weights=list(map(len, own))).astype(np.float32)
    vectors = np.concatenate([each - each.mean(axis=0) for each in own])
    scale = vectors.std(axis=0)
    scale[scale == 0] = 1
    vectors /= scale
    products, weights = vectors.T @ vectors, []
    for mask in lesson.masks:
        left_out = vectors[~mask]
        correlation = (products - left_out.T @ left_out) / int(mask.sum())
        correlation[np.diag_indices_from(correlation)] += shrinkage
        targets = _centred(lesson.targets, lesson.words, mask).astype(np.float32)
        factor = scipy.linalg.cho_factor(correlation, overwrite_a=True, check_finite=False)
        weights.append(scipy.linalg.cho_solve(factor, vectors.T @ targets / int(mask.sum())) / scale[:, None])
    priors = [lesson.targets[mask].mean(axis=0) for mask in lesson.masks]
    fits = zip([lesson.fit_of.get(word.name, 0) for word in words], each_word(space, words), strict=True)
    return np.concatenate([(each - mean) @ weights[fit] + priors[fit] for fit, each in fits])


def _centred(targets: np.ndarray, words: Sequence[Word], mask: np.ndarray) -> np.ndarray:
    """Remove each word's mean, looking only at the rows in `mask`; the others become zero."""
    cuts = np.cumsum([len(word) for word in words])[:-1]
    pairs = zip(np.split(targets, cuts), np.split(mask, cuts), strict=True)
    return np.concatenate([(own - own[kept].sum(axis=0) / max(kept.sum(), 1)) * kept[:, None] for own, kept in pairs])


def _lesson(store: Store, model: str, words: Sequence[Word], method: Method) -> _Lesson:
    supervised, folds = method["space"] == "supervised", []
    teachers = [word for word in words if word.role == "target"]
    if location := method.get("subspace_from"):
        store, model, teachers = _other_store(store, model, words, Store(location))
    elif supervised:
        dev = in_split(teachers, "dev")
        if len(dev) < 2:
            raise TooLittleDataError("--space supervised needs two dev words, so four or more words with two emotions.")
        folds = [dev[fold::_FOLDS] for fold in range(min(_FOLDS, len(dev)))]
        teachers = _without(dev, _mentioning(store, in_split(words, "test")))

    step = -(-sum(map(len, teachers)) // _MAX_TRAINING_ROWS)
    teachers = [word.only(np.arange(0, len(word), step)) for word in teachers]
    texts = _texts(teachers)
    masks = [np.ones(len(texts), bool), *(~np.isin(texts, _texts(fold)) for fold in folds)]
    if not all(mask.any() for mask in masks):
        raise TooLittleDataError("No sentences are left to learn from once those of the held-out words are set aside.")
    if supervised:
        flags = [np.equal.outer(np.array(word.emotions)[word.labels], store.emotions) for word in teachers]
        targets = np.concatenate(flags).astype(float)
    else:
        targets = _lexicon_scores(store, teachers)
    fit_of = {word.name: number for number, fold in enumerate(folds, 1) for word in fold}
    return _Lesson(store, model, teachers, targets, masks, fit_of)


def _lexicon_scores(store: Store, words: Sequence[Word]) -> np.ndarray:
    """Sum each sentence's ratings, less their mean: which emotion it leans to, not how emotional it is."""
    lexicon = store.require_lexicon("--space lexicon")
    texts = store.require_text("--space lexicon").iloc[np.concatenate([word.sentences for word in words])]
    shared = [emotion for emotion in lexicon.emotions if emotion in store.emotions]
    emotions = shared if len(shared) > 1 else lexicon.emotions
    if len(emotions) < 2:
        raise TooLittleDataError("--space lexicon needs a lexicon with two or more emotions.")
    uses = LexiconUses(texts, lexicon.entries["word"].unique(), Matcher(store.settings.match, store.settings.language))
    sums = uses.features(lexicon.entries, emotions) * uses.lengths[:, None]
    leanings = sums - sums.mean(axis=1, keepdims=True)
    if not _centred(leanings, words, np.ones(len(leanings), bool)).round(9).any():
        raise TooLittleDataError(
            "--space lexicon learns from the other words of each sentence, and the lexicon rates none of them. "
            "Extract with a larger lexicon, or use --space supervised."
        )
    return leanings


def _other_store(store: Store, model: str, words: Sequence[Word], other: Store) -> tuple[Store, str, list[Word]]:
    """Return another store's targets as teachers, less any sentence that the two stores share."""
    fingerprint = store.model(model).provenance.fingerprint
    same = [record.name for record in other.manifest.models if record.provenance.fingerprint == fingerprint]
    if not same:
        raise StoreError(f"{other.name} has no vectors from the weights of {model}. Extract it there, or use --models.")
    teachers = load_words(other, {})
    require_targets(other, teachers, "--subspace-from")
    ours = store.require_text("--subspace-from").iloc[np.concatenate([word.sentences for word in words])]
    shared = other.sentences["text_id"][other.require_text("--subspace-from").isin(ours)]
    return other, same[0], _without(teachers, shared.to_numpy())


def _texts(words: Sequence[Word]) -> np.ndarray:
    return np.concatenate([np.empty(0, np.int64), *(word.texts for word in words)])


def _mentioning(store: Store, words: Sequence[Word]) -> np.ndarray:
    """Return the texts that use any of the words, sampled or not. A partial export knows only of the sampled ones."""
    if "mentions" not in store.manifest.tables:
        return _texts(words)
    text_ids = store.arrays.kept(store.manifest.tables["sentences"]["text_id"])
    return np.union1d(_texts(words), text_ids[sentences_with(store, words)])


def _without(words: Sequence[Word], texts: np.ndarray) -> list[Word]:
    return [kept for word in words if len(kept := word.only(~np.isin(word.texts, texts)))]
