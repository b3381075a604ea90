"""Each word's emotions in one corpus, with no labels. See `docs/compare.md`."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from analysis.figures import drawable, styled
from analysis.groups import figures
from analysis.groups.readings import (
    DIMENSIONS,
    MIN_TEXTS,
    Readings,
    chosen_uses,
    complete_uses,
    counted_once,
    partial_message,
    quoted_uses,
    read_uses,
    unit_codes,
)
from analysis.readers import NONE, GivenReader, reader_for
from analysis.readers.reader import VIEWS
from analysis.statistics import MIN_UNITS, mean_interval
from analysis.wording import quoted
from emostore.commands import command
from emostore.errors import TooLittleDataError
from emostore.inputs.lexicon import write_lexicon
from emostore.outputs.checks import check_lexicon_output
from emostore.progress import SILENT, Progress
from emostore.results import Finding, Result, table
from emostore.uses import Names, Source, View

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COMMON_SHARE = 0.1  # an emotion with less gets no typical sentences, and no entry in the lexicon
_TYPICAL, _WORDS_TOLD, _WORDS_DRAWN = 3, 3, 30


@dataclass(frozen=True)
class Profile(Result):
    """Which emotions does each word carry in this corpus?

    An emotion's share is the mean of its probability over a word's uses. Valence runs from about -1 (negative) to 1
    (positive). Mixed is the chance that two uses differ in their likeliest emotion, which may be none.
    """

    words: pd.DataFrame = table(
        "Each word's profile. It has the leading emotion's share, and valence with its 95% interval.",
        brief="word view emotion share valence low high arousal mixed",
    )
    measures: pd.DataFrame = table("Each word's valence, arousal and emotion shares, with 95% intervals.")
    sentences: pd.DataFrame = table(
        "The most typical uses of each of a word's common emotions.", brief="word view emotion text"
    )
    uses: pd.DataFrame = table(
        "Each use. It has its kept columns, its weight, and the readings of the word and of its sentence.",
        brief="word emotion valence text",
    )
    lexicon: pd.DataFrame = table(f"The emotion shares of at least {_COMMON_SHARE}, as a lexicon of this corpus.")
    model: str = ""

    def findings(self) -> list[Finding]:
        """Describe the most used words, and name the extremes where there are many."""
        words = self._in_first_view().dropna(subset="low")
        found = [
            f"{'The sentences around ' * (row.view == 'sentence')}“{row.word}”, in {row.n:,} "
            f"{'labelled ' * row.partial}uses: the leading emotion is {row.emotion} ({row.share:.0%}), and "
            f"{row.p_none:.0%} have none. Valence is {row.valence:+.2f} (95% CI {row.low:+.2f} to "
            f"{row.high:+.2f}), and two uses differ in emotion {row.mixed:.0%} of the time."
            for row in words[:_WORDS_TOLD].itertuples()
        ]
        if len(words) > _WORDS_TOLD:
            by_valence, by_mixing = (list(words.sort_values(each)["word"]) for each in ("valence", "mixed"))
            found.append(
                f"Of {len(words):,} words, “{by_valence[-1]}” has the highest valence, “{by_valence[0]}” the lowest, "
                f"and “{by_mixing[-1]}” the most mixed uses."
            )
        return [Finding(text) for text in found]

    @styled
    def plot_emotions(self) -> "Figure":
        """Each emotion's share of the uses of the most used words, ordered by valence."""
        means = self._drawn()
        return figures.draw_shares(means, means["word"].map(drawable))

    @styled
    def plot_valence(self) -> "Figure":
        """The valence and arousal of the most used words, with 95% intervals."""
        return figures.draw_dimensions(self._drawn())

    def _drawn(self) -> pd.DataFrame:
        words = self._in_first_view()[:_WORDS_DRAWN].sort_values("valence", ascending=False)
        return words[["word"]].merge(self.measures)

    def _in_first_view(self) -> pd.DataFrame:
        return self.words[self.words["view"] == self.words["view"].iloc[0]]


@command
def profile(
    store: Source,
    *,
    words: Names = None,
    view: View = "word",
    unit: str | None = None,
    save: str | os.PathLike[str] | None = None,
    model: str | None = None,
    reader: GivenReader = None,
    progress: Progress = SILENT,
) -> Profile:
    """Show each word's emotions in this corpus, with no labels.

    Example: emostore profile forums.zarr --table uses --out uses.csv

    Args:
        words: Profile only these words. Default: all.
        view: Read the word itself, the sentences that hold it, or both.
        unit: The column whose values are independent, such as an author. Default: the document, or else the text.
        save: Write the emotion shares to this file as a lexicon, which --lexicon and `refit` read.
        model: The store's model to read. Default: the first that has a reader.
        reader: A reader's file, as `teach` writes. Default: the model's ready reader.
    """
    uses, views = chosen_uses(store, words), VIEWS if view == "both" else (view,)
    if save is not None:
        save = check_lexicon_output(save, [uses, reader], flag="--save")
    if unit := uses.unit if unit is None else uses.column(unit):
        uses = complete_uses(uses, [unit], progress)
    reader = reader_for(uses, model, reader)
    answers = read_uses(uses, reader, progress)
    readings, weights = Readings.of(uses.table, answers, reader.classes), counted_once(uses.table)
    negated = answers[0]["negated"].to_numpy()
    summary, measures, sentences = _profiles(readings, views, weights, unit_codes(uses.table, unit), negated)

    summary["partial"] = summary["word"].isin(uses.partial_words)
    if partial := list(summary["word"][summary["partial"]].unique()):
        progress.note(f"{partial_message(partial)} Until then, their profiles describe only the stored labels' uses.")
    if few := list(summary["word"][summary["low"].isna()].unique()):
        progress.note(
            f"No interval or lexicon entry for {quoted(few)}: a word needs {MIN_TEXTS} distinct texts and {MIN_UNITS} "
            "independent units. Add text, or choose a finer --unit."
        )
    shares = measures[(measures["view"] == views[0]) & measures["measure"].isin(reader.emotions)].dropna()
    lexicon = shares[shares["mean"] >= _COMMON_SHARE].rename(columns={"measure": "emotion", "mean": "score"})
    lexicon = lexicon[["word", "emotion", "score"]].sort_values(["word", "emotion"], ignore_index=True)
    if save is not None:
        if lexicon.empty:
            raise TooLittleDataError("No word has enough emotional uses for a lexicon. Add text, or leave out --save.")
        write_lexicon(lexicon, save)
    each_use = _each_use(uses.table.assign(weight=weights), uses.kept_columns, *answers)
    return Profile(summary, measures, sentences, each_use, lexicon, reader.model.name)


def _profiles(
    readings: Readings, views: tuple[str, ...], weights: np.ndarray, units: np.ndarray, negated: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the tables `words`, `measures` and `sentences`, with the most used words first."""
    names, classes = readings.measures, readings.measures[len(DIMENSIONS) :]
    texts, by_word = readings.table["text_id"].to_numpy(), readings.table.groupby("word").indices
    summary, measures, typical = [], [], []
    for word, rows in sorted(by_word.items(), key=lambda item: -weights[item[1]].sum()):
        own = weights[rows] / weights[rows].sum()
        _, first, text = np.unique(texts[rows], return_index=True, return_inverse=True)
        text_weights = np.bincount(text, own)
        about = {"n": len(rows), "units": len(np.unique(units[rows])), "corpus_uses": weights[rows].sum()}
        for view in views:
            scores = readings.scores[rows, VIEWS.index(view)]
            mean, low, high = _means(scores, own, units[rows], text_weights)
            shares, probabilities = mean[len(DIMENSIONS) :], scores[:, len(DIMENSIONS) :]
            leading = int(np.argmax(np.where(np.array(classes) == NONE, -1, shares)))
            summary.append(
                {"word": word, "view": view, **about, "emotion": classes[leading], "share": shares[leading]}
                | {"valence": mean[0], "low": low[0], "high": high[0]}
                | {"arousal": mean[1], "arousal_low": low[1], "arousal_high": high[1]}
                | {"mixed": _mixed(probabilities.argmax(axis=1), own, text), "negated": own @ negated[rows]}
                | {f"p_{name}": share for name, share in zip(classes, shares, strict=True)}
            )
            measures += [(word, view, *each) for each in zip(names, mean, low, high, strict=True)]
            for code, at in _typical(probabilities[first], text_weights):
                typical.append((word, view, classes[code], probabilities[first[at], code], rows[first[at]]))
    sentences = pd.DataFrame(typical, columns=["word", "view", "emotion", "probability", "at"])
    sentences = pd.concat([sentences, quoted_uses(readings.table, sentences.pop("at"))], axis=1)
    intervals = pd.DataFrame(measures, columns=["word", "view", "measure", "mean", "low", "high"])
    return pd.DataFrame(summary), intervals, sentences


def _means(
    scores: np.ndarray, weights: np.ndarray, units: np.ndarray, text_weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return one word's means and the ends of their intervals. The weights sum to 1.

    A share's interval is Clopper and Pearson's at the effective sample size, since Student's is far too narrow for a
    rare emotion. That size is the one that gives the jackknife's margin, but at most the effective number of texts.
    """
    means = mean_interval(scores, units=units, weights=weights)
    low, high, shares = means.low.copy(), means.high.copy(), slice(len(DIMENSIONS), None)
    share, margin = means.estimate[shares].clip(1e-12, 1 - 1e-12), (high - means.estimate)[shares]
    size = np.minimum(share * (1 - share) * (special.ndtri(0.975) / margin) ** 2, 1 / (text_weights**2).sum())
    low[shares] = special.betaincinv(size * share, size * (1 - share) + 1, 0.025)
    high[shares] = special.betaincinv(size * share + 1, size * (1 - share), 0.975)
    known = 1 if len(text_weights) >= MIN_TEXTS else np.nan
    return means.estimate, low * known, high * known


def _mixed(likeliest: np.ndarray, weights: np.ndarray, texts: np.ndarray) -> float:
    """Return the chance that two uses in different texts differ in their likeliest emotion (Gini and Simpson)."""
    pairs = 1 - (np.bincount(texts, weights) ** 2).sum()
    within_texts = np.bincount(texts * (likeliest.max() + 1) + likeliest, weights)
    alike = (np.bincount(likeliest, weights) ** 2).sum() - (within_texts**2).sum()
    return float(np.clip(1 - alike / pairs, 0, 1)) if pairs > 1e-9 else np.nan


def _typical(probabilities: np.ndarray, weights: np.ndarray) -> list[tuple[int, int]]:
    """Return (class, row) for the rows nearest the centre of those with each common likeliest class."""
    likeliest, found = probabilities.argmax(axis=1), []
    shares = np.bincount(likeliest, weights)
    for code in np.argsort(-shares, kind="stable")[: max((shares >= _COMMON_SHARE).sum(), 1)]:
        rows = np.flatnonzero(likeliest == code)
        distance = np.linalg.norm(probabilities[rows] - probabilities[rows].mean(axis=0), axis=1)
        found += [(int(code), row) for row in rows[np.argsort(distance, kind="stable")[:_TYPICAL]]]
    return found


def _each_use(table: pd.DataFrame, kept: list[str], word: pd.DataFrame, sentence: pd.DataFrame) -> pd.DataFrame:
    """Join the uses and their readings. A kept column named like a reading gets `kept_` before its name."""
    sentence = sentence.drop(columns=["negated", "negated_emotion"]).add_prefix("sentence_")
    first = table[["word", "form", "sentence", "start", "end", "text_id", "weight", "use_id"]]
    label = table[["emotion"]].rename(columns={"emotion": "label"}).dropna(axis=1, how="all")
    ours = pd.concat([first, label, word, sentence], axis=1)
    theirs = table[kept].rename(columns={name: f"kept_{name}" for name in kept if name in ours})
    return pd.concat([ours, theirs, table.filter(["text"])], axis=1).reset_index(drop=True)
