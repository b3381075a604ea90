"""Adapt a reader to a store's labels: a multinomial logistic regression on several kinds of out-of-fold evidence."""

import os
from dataclasses import replace

import numpy as np

from analysis.annotate.annotator import Adaptation, Annotator, reads_classes
from analysis.annotate.examples import MAX_USES, Examples, fair_sample, gather, unadapted
from analysis.linear import grouped_folds
from analysis.readers import MEASURES, NONE, Reader, reader_for, ready_reader_of
from analysis.readers.calibration import weigh_evidence
from analysis.readers.reader import layers_to_read, without_alias
from analysis.readers.training import regress, weighted_sum
from emostore.errors import TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.uses import Numbers, Source, Uses, uses_of

# Given sentences' labels, a free fit leans on the sentence and gives all its words one answer. The sentence keeps this
# share of its fitted weight, and the other evidence is then weighed again to make up the rest.
SENTENCE_SHARE = 1 / 3

_FOLDS = 4
_PSEUDO_COUNT = 5.0  # of the corpus's overall shares, in a word's own
_MIN_EXAMPLES = 5  # for a class to be taught
_MIN_SEEN = 10  # uses, for a word to count as seen
_MIN_WORDS = 20  # with labels of their own, for what they teach to hold for other words
_NEVER = -50.0  # the log of a sampling rate of zero

GivenReader = Reader | os.PathLike[str] | str | None


def fit(
    store: Source,
    *,
    model: str | None = None,
    reader: GivenReader = None,
    layers: Numbers = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Annotator:
    """Return the reader of a store's model, adapted to all the store's labels. One of the two is enough."""
    uses = uses_of(store)
    annotator = starting_point(uses, model, reader)
    chosen = layers_to_read(uses, annotator.model.name, layers)
    try:
        examples = gather(uses, annotator, progress)
        progress.start("Fitting the annotator")
        adaptation, _ = learn(examples, chosen, seed)
    except TooLittleDataError as error:
        if not annotator.reader:
            raise TooLittleDataError(
                f"{error.message} Annotating needs labels or a reader: make one for {annotator.model.name} with "
                "`emostore teach STORE --out reader.npz`, and give it with --reader."
            ) from None
        if uses.emotions:
            progress.note(f"{error.message} So the answers are the reader's alone.")
        return replace(annotator, model=without_alias(annotator.model), classes=annotator.reader.classes)
    classes = np.array(examples.annotator.classes)
    if len(blind := classes[~adaptation.taught & examples.corpus.targets.any(axis=0)]):
        remedy = " Extract with --all-occurrences to let the context decide." if examples.capped else ""
        progress.note(
            f"{uses.name} holds too few vectors labelled {', '.join(blind)}, so for its own words that probability is "
            f"the word's share in the corpus, whatever the context.{remedy}"
        )
    if not (adaptation.any_word or (annotator.reader and reads_classes(annotator.reader, annotator.classes))):
        progress.status("Other words than the store's get no answer. `emostore teach` makes a reader for them.")
    return replace(examples.annotator, model=without_alias(annotator.model), adaptation=adaptation)


def starting_point(uses: Uses, model: str | None, reader: GivenReader) -> Annotator:
    """Return a store's annotator before any label is read. A ready reader must suit its language and its layers."""
    record = uses.model(model)
    if reader is not None:
        return unadapted(uses, record.name, reader_for(uses, record.name, reader))
    ready = ready_reader_of(record) if uses.settings.language == "en" else None
    return unadapted(uses, record.name, ready if ready and set(ready.word.layers) <= set(record.layers) else None)


def learn(examples: Examples, layers: tuple[int, ...], seed: int) -> tuple[Adaptation, Adaptation]:
    """Return the adaptation, and its control, which reads the sentence alone."""
    stored = examples.stored[fair_sample(examples.stored.words, MAX_USES, seed)]
    size = len(examples.annotator.vocabulary) + 1
    taught = stored.targets.sum(axis=0) >= _MIN_EXAMPLES
    seen = np.bincount(stored.words, minlength=size) >= _MIN_SEEN
    any_word = examples.word_labels and len(np.unique(stored.words)) >= _MIN_WORDS
    if taught.sum() < 2 or not (any_word or seen.any()) or len(np.unique(stored.texts)) < _FOLDS:
        raise TooLittleDataError(
            f"{examples.uses.name} has too few labels to learn from: it takes {_MIN_EXAMPLES} uses of each of two "
            f"classes, and {_MIN_SEEN} of one word."
        )
    corpus, targets = examples.corpus, stored.targets[:, taught]
    folds, corpus_folds = np.split(grouped_folds(np.append(stored.texts, corpus.texts), _FOLDS, seed), [len(stored)])
    counts, sampled = corpus.counts(size), stored.counts(size)
    priors = _shares(counts)
    by_fold = np.stack([_shares(corpus[corpus_folds != fold].counts(size)) for fold in range(_FOLDS)])
    # Added to the logits while fitting, the log of each word's sampling rates undoes a sample that was drawn by label.
    rates = np.where(sampled > 0, np.log(np.maximum(sampled, 1) / np.maximum(counts, 1)), _NEVER) * examples.capped
    offsets = rates[stored.words][:, taught]

    word_mean, word_vectors = examples.layer_mean("word", layers, stored.rows)
    sentence_mean, sentence_vectors = examples.layer_mean("sentence", layers, stored.rows)
    usual = (sampled / np.maximum(sampled.sum(axis=1, keepdims=True), 1))[stored.words][:, taught]
    # Divided by its variance, a 0/1 target's estimate is roughly a log-likelihood ratio.
    overall, within = ((targets - each) / (targets.var(axis=0) + 1e-3) for each in (targets.mean(axis=0), usual))
    (says, differs), word_evidence = regress(word_vectors, [overall, within], folds)
    (around,), (sentence_evidence,) = regress(sentence_vectors, [overall], folds)
    of_reader, scores = _reader_logits(examples, stored.rows, taught)
    log_priors = np.log(by_fold[folds, stored.words][:, taught])

    rows = seen[stored.words] | any_word
    evidence = np.stack([log_priors, scores @ of_reader, *word_evidence, sentence_evidence])[:, rows]
    # A capped sample has no use of a word's rare emotions, so it cannot show how rare they are: the prior must.
    least = float(examples.capped)
    start, fixed = np.array([1 - least, 0, 0, 0, 0]), offsets[rows] + least * evidence[0]
    of_sentence = weigh_evidence(evidence, targets[rows], fixed, start)[0][-1]
    of_sentence *= 1 if examples.word_labels else SENTENCE_SHARE
    weights, bias = weigh_evidence(evidence[:-1], targets[rows], fixed + of_sentence * evidence[-1], start[:-1])
    adaptation = Adaptation(
        word_mean.followed_by(weighted_sum([says, differs], weights[2:])),
        sentence_mean.followed_by(weighted_sum([around], [of_sentence])),
        of_reader * weights[1],
        taught,
        seen,
        bias + (least + weights[0]) * np.log(priors[:, taught]),
        priors,
        any_word,
    )

    alone, bias = weigh_evidence(sentence_evidence[None], targets, offsets, np.zeros(1))
    control = Adaptation(
        word_mean.followed_by(weighted_sum([says], [0])),
        sentence_mean.followed_by(weighted_sum([around], alone)),
        of_reader * 0,
        taught,
        seen,
        np.tile(bias, (size, 1)),
        np.tile(priors[-1], (size, 1)),
        any_word=True,
    )
    return adaptation, control


def _shares(counts: np.ndarray) -> np.ndarray:
    """Return each word's shares of the classes, drawn towards the overall ones as far as its counts are few."""
    overall = counts.sum(axis=0) + 1e-6
    smoothed = counts + _PSEUDO_COUNT * overall / overall.sum()
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _reader_logits(examples: Examples, rows: np.ndarray, taught: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (scores, taught classes) matrix that picks each class's logit from the reader's scores, and those."""
    reader, classes = examples.annotator.reader, np.array(examples.annotator.classes)[taught]
    if reader is None or (scores := examples.reader_scores(rows)) is None:
        return np.zeros((0, len(classes))), np.zeros((len(rows), 0))
    names = [*reader.emotions, *reader.rivals, NONE, *[""] * (len(MEASURES) - 1)]
    return np.equal.outer(names, classes).astype(float), scores
