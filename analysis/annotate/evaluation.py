"""Score an annotator on texts and on words that it has not seen, beside its controls."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd

from analysis.annotate.annotator import Adaptation, reads_classes
from analysis.annotate.examples import Examples, Labelled, gather
from analysis.annotate.fitting import GivenReader, learn, starting_point
from analysis.figures import new_figure
from analysis.lexicon_scores import Ratings
from analysis.linear import grouped_folds
from analysis.readers import NONE
from analysis.readers.calibration import bands, calibration_error, credit
from analysis.readers.reader import layers_to_read, stored_scores
from analysis.statistics import mean_interval
from emostore.errors import InputError, TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.results import Finding, Result, table
from emostore.selection.matching import Matcher
from emostore.selection.rule import label_matrix
from emostore.uses import Numbers, Source, uses_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HELD_SHARE = 0.2
_WORD_FOLDS = 3
_MAX_SCORED = 20_000
_LEXICON = "static lexicon"


@dataclass(frozen=True)
class Evaluation(Result):
    """How well does the annotator label words in texts that it has not seen?"""

    summary: pd.DataFrame = table(
        "Accuracy on held-out sentences and words, and the annotator's lead over each control.",
        brief="held_out method n accuracy low high lead",
    )
    calibration: pd.DataFrame = table(
        "The annotator's accuracy in each band of its top probability.",
        brief="held_out from to uses probability correct",
    )

    def findings(self) -> list[Finding]:
        """Compare the annotator with the controls that read no vector. A clear lead is one over each of them."""
        found = []
        for held_out, rows in self.summary.dropna(subset="accuracy").groupby("held_out"):
            own, controls = rows.iloc[0], rows[rows["method"].isin(["most frequent emotion", _LEXICON])]
            best = controls.loc[controls["accuracy"].idxmax()]
            clear = bool((controls["lead_low"] > 0).all())
            text = (
                f"On held-out {held_out} the annotator's accuracy is {own['accuracy']:.2f}, and the {best['method']}'s "
                f"{best['accuracy']:.2f}. It has {'a' if clear else 'no'} clear lead over the simple controls."
            )
            found.append(Finding(text, clear))
        return found

    def plot_accuracy(self) -> "Figure":
        """Each method's accuracy, with its 95% interval."""
        rows, figure = self.summary[::-1], new_figure(6, 1 + 0.3 * len(self.summary))
        axes, names = figure.subplots(), rows["method"] + " (new " + rows["held_out"] + ")"
        axes.hlines(names, rows["low"], rows["high"], color="grey")
        axes.plot(rows["accuracy"], names, "o", color="black")
        axes.set(xlabel="accuracy", xlim=(0, 1.02))
        return figure

    def plot_calibration(self) -> "Figure":
        """Accuracy against the annotator's top probability. True probabilities lie on the diagonal."""
        if self.calibration.empty:
            raise TooLittleDataError("Measuring calibration takes a store extracted with --all-occurrences.")
        figure = new_figure(4, 4)
        axes = figure.subplots()
        axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
        for held_out, rows in self.calibration.groupby("held_out"):
            axes.plot(rows["probability"], rows["correct"], "o-", label=f"new {held_out}")
        axes.set(xlabel="top probability", ylabel="accuracy")
        axes.legend()
        return figure


def evaluate(
    store: Source,
    *,
    model: str | None = None,
    reader: GivenReader = None,
    layers: Numbers = None,
    split: Literal["dev", "test"] = "test",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Evaluation:
    """Fit without the sentences of `split` and score those, beside the controls. No model runs.

    Then the same uses are scored again, as if the annotator had never seen their words.
    """
    uses = uses_of(store)
    start = starting_point(uses, model, reader)
    chosen = layers_to_read(uses, start.model.name, layers)
    examples = gather(uses, start, progress)
    held, hidden = _held_out(examples, split, seed, progress)
    annotator, training, rows = examples.annotator, examples.without(hidden), uses.table.loc[held.rows]
    scores = examples.reader_scores(held.rows)

    def answers(adaptation: Adaptation) -> np.ndarray:
        logits = stored_scores(adaptation.word, uses, annotator.model, "word", held.rows)
        logits += stored_scores(adaptation.sentence, uses, annotator.model, "sentence", rows["sentence"].to_numpy())
        found = replace(annotator, adaptation=adaptation).probabilities(held.words, scores, logits)
        return np.nan_to_num(found, nan=1 / len(annotator.classes))  # no answer earns what a guess would

    progress.start("Fitting and scoring")
    adaptation, control = learn(training, chosen, seed)
    own, controls = {"sentences": answers(adaptation)}, {}
    if annotator.reader and reads_classes(annotator.reader, annotator.classes):
        own["words"] = controls["reader alone"] = annotator.probabilities(held.words, scores, None)
    controls |= {"sentence only": answers(control), "most frequent emotion": adaptation.priors[held.words]}
    if lexicon := uses.lexicon:
        ratings = Ratings(lexicon.entries, annotator.classes, Matcher(annotator.match, annotator.language))
        controls[_LEXICON] = np.array([ratings.of(form) for form in rows["form"]])
    if adaptation.any_word:
        unseen, folds = np.empty_like(own["sentences"]), grouped_folds(held.words, _WORD_FOLDS, seed)
        try:
            for fold in np.unique(folds):
                texts = training.stored.texts[np.isin(training.stored.words, held.words[folds == fold])]
                unseen[folds == fold] = answers(learn(training.without(texts), chosen, seed)[0])[folds == fold]
            own["words"] = unseen
        except TooLittleDataError:
            progress.note("Without the held-out words, too little is left to learn from.")
    if "words" not in own:
        progress.note("Held-out words are not scored: without a reader, the annotator has no answer for them.")

    choices = _choices(examples, held, rows)
    if not choices.any():
        progress.note("No held-out use is of a word with two emotions, so accuracy among them is left empty.")
    if examples.capped:
        progress.note(
            f"{uses.name} is a capped sample. Accuracy is weighted by each emotion's count in the corpus; measuring "
            "calibration takes a store extracted with --all-occurrences."
        )
    about, summaries, calibrations = {"model": annotator.model.name, "layers": ",".join(map(str, chosen))}, [], []
    for name, probabilities in own.items():
        units = held.words if name == "words" else rows[uses.unit or "text_id"].to_numpy()
        scored = _scores({"annotator": probabilities} | controls, examples, held, choices, units)
        summaries += [about | {"held_out": name} | row for row in scored]
        calibrations += [
            about | {"held_out": name} | row for row in bands(probabilities, held.targets).to_dict("records")
        ]
    columns = [*about, "held_out", "from", "to", "uses", "probability", "correct"]
    return Evaluation(pd.DataFrame(summaries), pd.DataFrame([] if examples.capped else calibrations, columns=columns))


def _held_out(examples: Examples, split: str, seed: int, progress: Progress) -> tuple[Labelled, np.ndarray]:
    """Return the uses to score, and the `text_id`s to hide from the fit. Scoring `dev` hides `test` as well."""
    if split not in ("dev", "test"):
        raise InputError(f"--split is dev or test, not {split!r}.")
    uses, stored, rng = examples.uses, examples.stored, np.random.default_rng(seed % 2**64)
    texts, splits = uses.sentences["text_id"].to_numpy(), uses.sentences["split"].to_numpy()
    hidden = texts[np.isin(splits, ["test", split])]
    scored = np.isin(stored.texts, texts[splits == split])
    if split == "dev":
        scored &= ~np.isin(stored.texts, texts[splits == "test"])
    if not scored.any() or np.isin(stored.texts, hidden).all():
        if split == "dev":
            raise TooLittleDataError(f"{uses.name} has no dev sentences, or no others to learn from. Drop --split.")
        progress.note(f"{uses.name} is not split for testing, so a random fifth of its texts is held out.")
        distinct = np.unique(stored.texts)
        hidden = rng.choice(distinct, int(np.ceil(len(distinct) * _HELD_SHARE)), replace=False)
        scored = np.isin(stored.texts, hidden)
    return stored[np.sort(rng.permutation(np.flatnonzero(scored))[:_MAX_SCORED])], hidden


def _choices(examples: Examples, held: Labelled, rows: pd.DataFrame) -> np.ndarray:
    """Return (uses, classes): the emotions among which each use is scored, and none for a use that is not scored.

    A word's own label may be any emotion. A sentence's label counts only if it is one of its word's two or more.
    """
    classes = examples.annotator.classes
    if examples.word_labels:
        emotions = np.not_equal(classes, NONE)
        return np.outer(held.targets[:, emotions].any(axis=1), emotions)
    stored = examples.uses.occurrences
    stored = stored[stored["sampled"] & (stored["role"] == "target")]
    kept = {word: tuple(each.unique()) for word, each in stored.groupby("word")["emotion"]}
    options = zip(map(kept.get, rows["word"]), rows["emotion"], strict=True)
    return label_matrix([own if own and len(own) > 1 and gold in own else () for own, gold in options], classes)


def _scores(
    methods: dict[str, np.ndarray], examples: Examples, held: Labelled, choices: np.ndarray, units: np.ndarray
) -> list[dict[str, object]]:
    """Return a row for each method's (uses, classes) scores. `lead` is the first one's accuracy less the method's."""
    among, weights = choices.any(axis=1), np.ones(len(held))
    if examples.capped:
        size = len(examples.annotator.vocabulary)
        rates = examples.corpus.counts(size) / np.maximum(examples.stored.counts(size), 1)
        weights = (rates[held.words] * held.targets).sum(axis=1)
    right = held.targets > 0 if examples.word_labels else held.targets  # any of a span's own labels is right
    credits = [credit(np.where(choices, scores, -1), right)[among] for scores in methods.values()]
    rows: list[dict[str, object]] = []
    for (name, scores), earned in zip(methods.items(), credits, strict=True):
        accuracy, lead = (
            mean_interval(each, units=units[among], weights=weights[among]) for each in (earned, credits[0] - earned)
        )
        row = {"method": name, "n": len(earned)} | accuracy.clip(0, 1).columns("accuracy")
        row |= lead.columns("lead", "lead_") if rows else dict.fromkeys(("lead", "lead_low", "lead_high"), np.nan)
        if not examples.capped:
            row |= {"uses": len(scores), "overall": credit(scores, held.targets).mean()}
            if name != _LEXICON:  # ratings are not probabilities
                row["calibration_error"] = calibration_error(scores, held.targets)
                row["log_loss"] = -(held.targets * np.log(np.maximum(scores, 1e-12))).sum(axis=1).mean()
        rows.append(row)
    return rows
