"""The result of `compare`: its tables, its findings in words, and its figures."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.figures import drawable, styled
from analysis.groups import figures
from analysis.groups.design import Design, Observations
from analysis.groups.differences import FALSE_DISCOVERY_RATE
from analysis.groups.readings import Readings, quoted_uses
from analysis.readers.reader import VIEWS
from analysis.wording import listed
from emostore.errors import TooLittleDataError, unknown
from emostore.results import Finding, Result, table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WORDS_TOLD, _WORDS_CURVED, _LINES_DRAWN = 3, 4, 20
_SMALL_EFFECT = 0.2  # Cohen's convention
_PERCENTILES = np.array([50, 70, 90])
_DIRECTIONS = {"valence": ("more negative", "more positive"), "arousal": ("calmer", "more aroused")}


@dataclass(frozen=True)
class Comparison(Result):
    """How does a word's emotion differ between groups, or over time?

    The word view reads the word itself in its context, and the sentence view the sentences that hold it: "trauma" can
    stay a fearful word in a hopeful sentence. The tone is the difference that the groups' other text leads one to
    expect. A difference is clear where q, which allows for the number of tests in the table, is below 0.05.
    """

    design: Design = field(repr=False)
    model: str
    differences: pd.DataFrame = table(
        "The differences, strongest first. Each group stands against the others, and a trend gives the change over its "
        "whole range, with 95% intervals. tone is what the groups' other text leads one to expect.",
        brief="word view measure group difference low high q tone",
    )
    words: pd.DataFrame = table(
        "The words, ranked by their strongest difference. clear counts a word's rows with q < 0.05.",
        brief="word clear view measure group difference q",
    )
    means: pd.DataFrame = table(
        "Each group's or period's means. They have 95% intervals, and as tone the means of its other text.",
        brief="word view measure group n mean low high",
    )
    sentences: pd.DataFrame = table(
        "The sentences behind the findings. Each side's come from its middle (percentile 50) towards its end.",
        brief="word view group text",
    )
    skipped: pd.DataFrame = table("The groups of a word that got no verdict, and why.")

    def findings(self) -> list[Finding]:
        """Say how many words differ, and for the first few how, in each view."""
        told = self.differences[self.differences["word"].isin(self.words["word"][:_WORDS_TOLD])]
        rows = [self._finding(row, told) for row in _leading_rows(told).itertuples()]
        if len(self.words) <= _WORDS_TOLD:
            return rows
        clear = (self.words["clear"] > 0).sum()
        count = (
            f"{clear:,} of {len(self.words):,} words differ clearly by {self.design.by} (q < {FALSE_DISCOVERY_RATE})."
        )
        return [Finding(count), *rows] if clear else [Finding(count, False)]

    def _finding(self, row: Any, differences: pd.DataFrame) -> Finding:
        design, is_word = self.design, row.view == "word"
        clear = bool(row.q < FALSE_DISCOVERY_RATE)
        subject = f"“{row.word}” itself" if is_word else f"the sentences around “{row.word}”"
        against = f"“{other}”" if (other := self._only_other(row.word, row.group)) else "the other groups"
        degree = "slightly " * (abs(row.effect) < _SMALL_EFFECT)
        where = f"from {row.group} ({design.by})" if design.trend else f"in “{row.group}” than in {against}"
        if not clear:
            where = where if design.trend else f"between “{row.group}” and {against}"
            claim = f"No clear {'change' if design.trend else 'difference'} in {subject} {where}"
        elif row.measure in _DIRECTIONS:
            verb = "became" if design.trend else "reads as" if is_word else "read as"
            claim = f"{subject} {verb} {degree}{_DIRECTIONS[row.measure][row.difference > 0]} {where}"
        else:
            verb = "came to carry" if design.trend else "carries" if is_word else "carry"
            claim = f"{subject} {verb} {degree}{'more' if row.difference > 0 else 'less'} {row.measure} {where}"
        held = f", with {' and '.join(design.adjust)} held constant" if design.adjust else ""
        units = f", {row.units:,} units by {design.unit}" if design.unit else ""
        text = (
            f"{claim[0].upper()}{claim[1:]}{held}.\n"
            f"{row.measure.capitalize()} {_signed(row.difference)} (95% CI {_signed(row.low)} "
            f"to {_signed(row.high)}; d = {row.effect:.2f}, {_q(row.q)}; {row.n:,} uses{units})."
        )
        if clear and not np.isnan(row.beyond):
            ends = f"{_signed(row.beyond_low)} to {_signed(row.beyond_high)}"
            rest = f"{_signed(row.beyond)} ({ends}; {_q(row.beyond_q)})"
            verdict = "clear" if row.beyond_q < FALSE_DISCOVERY_RATE else "not clear"
            text += f" The tone of other text accounts for {_signed(row.tone)}; the rest, {rest}, is {verdict}."
        same = (differences[["word", "view", "group"]] == [row.word, row.view, row.group]).all(axis=1)
        also = differences[same & (differences["measure"] != row.measure) & (differences["q"] < FALSE_DISCOVERY_RATE)]
        others = [f"{each.measure} {_signed(each.difference)}" for each in also.itertuples()]
        return Finding(f"{text} Also clear: {listed(others)}." if others else text, clear)

    def _only_other(self, word: str, group: str) -> str | None:
        """Return the one group that `group` stands against, if there is only one."""
        if self.design.reference is not None or self.design.trend:
            return self.design.reference
        present = {each for rows in (self.differences, self.skipped) for each in rows["group"][rows["word"] == word]}
        return (present - {group}).pop() if len(present) == 2 else None

    def plot(self, kind: str | None = None, **options: Any) -> "Figure":
        """Draw one of `plots()`: by default the curves of a trend, and the differences of groups."""
        has_curves = self.design.trend and self.means["group"].nunique() > 1
        return super().plot(kind or ("curves" if has_curves else None), **options)

    @styled
    def plot_differences(self, measure: str | None = None) -> "Figure":
        """The strongest differences. Beside each stands what the groups' other text leads one to expect."""
        design, measure = self.design, self._measure(measure)
        rows = self.differences[self.differences["measure"] == measure]
        against = design.reference
        if against is None and len(design.groups) == 2 and not design.trend:  # each row is the other's mirror image
            against = design.groups[0]
            rows = rows[rows["group"] != against]
        lines = rows[["word", "group"]].drop_duplicates()
        rows = _in_order(rows.merge(lines[:_LINES_DRAWN]), word=self.words["word"], group=design.groups)
        name, base = figures.measure_name(measure), "the other groups" if against is None else drawable(against)
        label = f"Change in {name}" if design.trend else f"Difference in {name}\nfrom {base}"
        figure = figures.draw_differences(rows, _labels(rows), label)
        if len(lines) > _LINES_DRAWN:
            figure.suptitle(f"The strongest {_LINES_DRAWN} of {len(lines):,} comparisons")
        return figure

    @styled
    def plot_curves(self, measure: str | None = None) -> "Figure":
        """The mean of each period with its 95% interval, for the words that change most."""
        if not self.design.trend or self.means["group"].nunique() < 2:
            raise TooLittleDataError("A curve needs a trend, with enough uses in two periods. Try a longer --period.")
        means = self.means[self.means["measure"] == (measure := self._measure(measure))]
        words = list(self.words["word"][self.words["word"].isin(means["word"])][:_WORDS_CURVED])
        return figures.draw_curves(means[means["word"].isin(words)], words, measure, self.design.by)

    @styled
    def plot_profiles(self) -> "Figure":
        """Each group's shares of the emotions, for the words that differ most."""
        if self.means.empty:
            raise TooLittleDataError("No period has enough uses for a profile. Try a longer --period.")
        lines = self.words[["word"]].merge(self.means[["word", "group"]].drop_duplicates())
        cut_off = lines["word"][_LINES_DRAWN:]
        whole = lines[~lines["word"].isin(cut_off)]
        means = (whole if len(whole) else lines[:_LINES_DRAWN]).merge(self.means)
        return figures.draw_shares(means, _labels(means))

    def _measure(self, measure: str | None) -> str:
        known = sorted(self.differences["measure"].unique())
        if measure is not None and measure not in known:
            raise unknown("measure", measure, known)
        return measure or ("valence" if "valence" in known else self.differences["measure"].iloc[0])


def _leading_rows(differences: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each word and view, of its strongest group: valence, unless only another measure is clear."""
    rows = differences.merge(differences.drop_duplicates(["word", "view"])[["word", "view", "group"]])
    rows = rows.iloc[np.lexsort([rows["measure"] != "valence", rows["q"] >= FALSE_DISCOVERY_RATE])]
    return _in_order(rows.drop_duplicates(["word", "view"]), word=differences["word"].unique(), view=VIEWS)


def ranked_words(differences: pd.DataFrame) -> pd.DataFrame:
    """Return each word's first row of the ranked `differences`, with its number of clear rows."""
    words = differences.drop_duplicates("word", ignore_index=True)
    clear = (differences["q"] < FALSE_DISCOVERY_RATE).groupby(differences["word"]).sum()
    words.insert(1, "clear", words["word"].map(clear))
    return words


def sentences_behind(differences: pd.DataFrame, uses: Readings, design: Design, sample: Observations) -> pd.DataFrame:
    """Return uses from both sides of each leading row, at fixed percentiles, so that they are not picked extremes."""
    by_word, picked = uses.table.groupby("word").indices, []
    for row in _leading_rows(differences).itertuples():
        own = by_word[row.word][np.unique(sample.text[by_word[row.word]], return_index=True)[1]]
        scores = uses.scores[:, VIEWS.index(row.view), uses.measures.index(row.measure)]
        if design.trend:
            position = sample.position[own]
            inside, outside = position >= np.quantile(position, 0.75), position <= np.quantile(position, 0.25)
        else:
            names = np.array(design.groups, object)[sample.group[own]]
            inside = names == row.group
            outside = ~inside if design.reference is None else names == design.reference
        sign = 1 if row.difference > 0 else -1
        for side, towards in ((own[inside], sign), (own[outside], -sign)):
            ranked = side[np.argsort(towards * scores[side], kind="stable")]
            chosen = dict(zip(ranked[len(side) * _PERCENTILES // 100], _PERCENTILES, strict=True)) if len(side) else {}
            about = (row.word, row.view, row.measure)
            picked += [(*about, design.groups[sample.group[at]], rank, scores[at], at) for at, rank in chosen.items()]
    rows = pd.DataFrame(picked, columns=["word", "view", "measure", "group", "percentile", "score", "at"])
    return pd.concat([rows, quoted_uses(uses.table, rows.pop("at"))], axis=1)


def _in_order(rows: pd.DataFrame, **orders: Collection[str]) -> pd.DataFrame:
    """Sort by some columns, each in the given order of its values."""
    return rows.sort_values(list(orders), key=lambda column: pd.Index(orders[column.name]).get_indexer(column))


def _labels(rows: pd.DataFrame) -> pd.Series:
    """Name each row's line in a figure."""
    pairs = zip(rows["word"], rows["group"], strict=True)
    names = [(drawable(word), drawable(group)) for word, group in pairs]
    return pd.Series([(" " if len(a + b) < 26 else "\n").join([f"“{a}”,", b]) for a, b in names], rows.index)


def _q(value: float) -> str:
    return "q < 0.001" if value < 0.001 else f"q = {value:.3f}"


def _signed(value: float) -> str:
    return f"{value:+.{2 + (abs(value) < 0.0095) + (abs(value) < 0.00095)}f}"
