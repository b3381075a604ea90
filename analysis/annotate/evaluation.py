"""How good is the annotator on sentences, and on words, that it has not seen?"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from analysis.annotate.blending import blended_layers
from analysis.annotate.examples import Examples, Uses, load_examples
from analysis.annotate.learning import Learnt, learn
from analysis.annotate.scores import Answers, reliability, summary
from analysis.annotate.training import Material, only_model, read_material, readers
from analysis.lexicon_scores import Ratings
from emostore.errors import InputError, TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.selection.rule import label_matrix
from emostore.store.reader import Numbers, Store

_HELD_SHARE = 0.2
_WORD_FOLDS = 3
_MAX_SCORED = 20_000


@dataclass(frozen=True)
class Evaluation:
    """`summary` has a row for each method and way of holding out; `calibration` one for each band of confidence."""

    summary: pd.DataFrame
    calibration: pd.DataFrame


def evaluate(
    store: Store,
    *,
    model: str | None = None,
    layers: Numbers = None,
    split: Literal["dev", "test"] = "test",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Evaluation:
    """Fit without the sentences of `split` and score those, beside the controls. No model runs.

    Then the same uses are scored again by annotators that lack a third of the words, with all their sentences.
    """
    model = only_model(store, model)
    chosen = blended_layers(store, model, layers)
    examples = load_examples(store, model, progress)
    rng = np.random.default_rng(seed % 2**64)
    held, hidden = _held_out(store, examples.stored, split, rng, progress)
    material = read_material(store, model, chosen, examples.without(hidden), seed, progress)
    read_words, read_sentences = readers(store, model)
    occurrences = store.occurrences.iloc[held.rows]
    word_vectors = material.word_blend.of(read_words, held.rows)
    sentence_vectors = material.sentence_blend.of(read_sentences, occurrences["sentence"].to_numpy())

    def answers(learnt: Learnt, rows: np.ndarray) -> np.ndarray:
        given = held.words[rows], word_vectors[rows], sentence_vectors[rows]
        return np.stack([each.probabilities(*given) for each in (learnt.classifier, learnt.sentence_only)])

    progress.start("Fitting and scoring", 1 + _WORD_FOLDS)
    learnt = learn(material.examples, material.vectors, seed)
    found = {"sentences": answers(learnt, np.arange(len(held)))}
    progress.advance()
    words = rng.permutation(np.unique(examples.stored.words))
    try:
        unseen = np.zeros_like(found["sentences"])
        for fold in (words[n::_WORD_FOLDS] for n in range(min(_WORD_FOLDS, len(words)))):
            rows = np.flatnonzero(np.isin(held.words, fold))
            unseen[:, rows] = answers(_learn_without(material, fold, seed), rows)
            progress.advance()
        found["words"] = unseen
    except TooLittleDataError:
        progress.note("Held-out words are not scored: without them, too little is left to learn from.")

    choices = _choices(store, examples.classes, occurrences)
    if not choices.any():
        progress.note("No held-out use is of a word with two emotions, so accuracy among them is left empty.")
    controls = {"most frequent emotion": learnt.classifier.priors[held.words]}
    if lexicon := store.lexicon:
        ratings = Ratings(lexicon.entries, examples.classes, Matcher(store.settings.match, store.settings.language))
        controls["static lexicon"] = np.array([ratings.of(form) for form in occurrences["form"]])
    if examples.capped:
        progress.note(
            f"{store.name} is a capped sample. Accuracy is weighted by each emotion's count in the corpus; measuring "
            "calibration takes a store extracted with --all-occurrences."
        )
    columns = {"model": model, "layers": ",".join(map(str, chosen))}
    weights, scores, bands = _weights(examples, held), [], []
    for name, (own, control) in found.items():
        methods = {"annotator": own, "sentence only": control} | controls
        groups = held.texts if name == "sentences" else held.words
        scored = Answers(methods, held.targets, choices, weights, groups, natural=not examples.capped)
        scores += [columns | {"held_out": name} | row for row in summary(scored, seed)]
        bands += [columns | {"held_out": name} | row for row in reliability(scored)]
    names = [*columns, "held_out", "from", "to", "uses", "probability", "correct"]
    return Evaluation(pd.DataFrame(scores), pd.DataFrame(bands, columns=names))


def _held_out(
    store: Store, uses: Uses, split: str, rng: np.random.Generator, progress: Progress
) -> tuple[Uses, np.ndarray]:
    """Return the uses to score, and the `text_id`s to hide from the fit. Scoring `dev` hides `test` as well."""
    if split not in ("dev", "test"):
        raise InputError(f"--split is dev or test, not {split!r}.")
    sentences = store.sentences
    texts, splits = sentences["text_id"].to_numpy(), sentences["split"].to_numpy()
    own = splits[store.occurrences["sentence"].to_numpy()[uses.rows]]
    hidden = texts[np.isin(splits, ["test", split])]
    scored = (own == split) & (split == "test" or ~np.isin(uses.texts, texts[splits == "test"]))
    if not scored.any() or np.isin(uses.texts, hidden).all():
        if split == "dev":
            raise TooLittleDataError(f"{store.name} has no dev sentences, or no others to learn from. Drop --split.")
        progress.note(f"{store.name} is not split for testing, so a random fifth of its texts is held out.")
        distinct = np.unique(uses.texts)
        hidden = rng.choice(distinct, int(np.ceil(len(distinct) * _HELD_SHARE)), replace=False)
        scored = np.isin(uses.texts, hidden)
    return uses.only(np.sort(rng.permutation(np.flatnonzero(scored))[:_MAX_SCORED])), hidden


def _learn_without(material: Material, words: np.ndarray, seed: int) -> Learnt:
    examples, vectors = material.examples, material.vectors
    texts = np.concatenate([uses.texts[np.isin(uses.words, words)] for uses in (examples.stored, examples.corpus)])
    keep = ~np.isin(examples.stored.texts, texts)
    return learn(
        examples.without(texts), replace(vectors, words=vectors.words[keep], context=vectors.context[keep]), seed
    )


def _choices(store: Store, classes: tuple[str, ...], held: pd.DataFrame) -> np.ndarray:
    """Return (uses, classes): the emotions that target selection kept for the word, or none if the use has another."""
    stored = store.occurrences
    kept = stored[stored["sampled"]].groupby("word")["emotion"].agg(lambda each: tuple(sorted(set(each)))).to_dict()
    options = [kept.get(word, ()) for word in held["word"]]
    usable = [own if len(own) > 1 and gold in own else () for own, gold in zip(options, held["emotion"], strict=True)]
    return label_matrix(usable, classes)


def _weights(examples: Examples, held: Uses) -> np.ndarray:
    """Return how many uses in the corpus each held-out use stands for."""
    if not examples.capped:
        return np.ones(len(held))
    size = len(examples.ratings)
    rates = examples.corpus.counts(size) / np.maximum(examples.stored.counts(size), 1)
    return (rates[held.words] * held.targets).sum(axis=1)
