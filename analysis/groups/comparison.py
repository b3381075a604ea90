"""The result of `compare`: its tables, its findings in words, and its figures."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.figures import drawable, styled
from analysis.groups import figures
from analysis.groups.design import Design, Observations
from analysis.groups.headlines import finding
from analysis.groups.readings import CODED, VIEWS, Readings, quoted_uses
from analysis.groups.verdicts import CLEAR, FALSE_DISCOVERY_RATE, VERDICTS
from analysis.readers.reader import TOWARDS
from emostore.errors import TooLittleDataError, unknown
from emostore.results import Finding, Result, table, with_condition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WORDS_TOLD, _WORDS_CURVED, _LINES_DRAWN = 3, 4, 20
_PERCENTILES = np.array([50, 40, 60])


@dataclass(frozen=True)
class Comparison(Result):
    """How does a word's emotion differ between groups, or over time?

    The word view reads the word itself in its context, and the sentence view the sentences that hold it: "trauma" can
    stay a fearful word in a hopeful sentence. The view towards reads how the text regards what the word names: "we
    will cut taxes" is a cheerful sentence that is against taxes. The tone is the difference that the groups' other text
    leads one to expect. A difference is clear where q, which allows for the number of tests in the table, is below
    0.05, and the tone does not account for it.
    """

    leads_with_findings = True

    design: Design = field(repr=False)
    model: str
    differences: pd.DataFrame = table(
        "The differences, strongest first. Each group stands against the others, and a trend gives the change over its "
        "whole range, with 95% intervals. tone is what the groups' other text leads one to expect.",
        brief="word view measure group difference low high q verdict",
    )
    words: pd.DataFrame = table(
        "The words, ranked by their strongest difference. clear counts a word's rows with that verdict.",
        brief="word clear view measure group difference q",
    )
    means: pd.DataFrame = table(
        "Each group's or period's means. They have 95% intervals, except for thin periods, and as tone the means of "
        "its other text.",
        brief="word view measure group n mean low high",
    )
    sentences: pd.DataFrame = table(
        "Typical sentences behind the findings. Each side's lie at percentiles 40, 50 and 60 of the measure.",
        brief="word view group text",
    )
    skipped: pd.DataFrame = table("The groups of a word that got no verdict, and why.")
    boilerplate: str = ""
    plain_words: frozenset[str] = field(default=frozenset(), repr=False)
    where: str = ""

    def findings(self) -> list[Finding]:
        """Say how many words differ, and for the first few how, in each view."""
        told = self.differences[self.differences["word"].isin(self.words["word"][:_WORDS_TOLD])]
        rows = [
            finding(row, told, self.design, self._only_other(row.word, row.group), self.boilerplate)
            for row in self._towards_first(_leading_rows(told)).itertuples()
        ]
        if len(self.words) <= _WORDS_TOLD:
            return with_condition(rows, self.where)
        clear = (self.words["clear"] > 0).sum()
        count = (
            f"{clear:,} of {len(self.words):,} words differ clearly by {self.design.by} (q < {FALSE_DISCOVERY_RATE}), "
            f"with {self.design.independent.plural} counted as independent."
        )
        return with_condition([Finding(count), *rows] if clear else [Finding(count, False)], self.where)

    def table(self, name: str | None = None, *, brief: bool = False) -> pd.DataFrame:
        """Return a table. The `brief` differences have each contrast once."""
        frame = super().table(name, brief=brief)
        return frame[~self._is_mirror_image()] if brief and name in (None, "differences") else frame

    def _is_mirror_image(self) -> pd.Series:
        """Where a word has two groups, each one's rows mirror the other's. Mark those that the findings do not tell."""
        rows = self.differences
        if self.design.reference is not None or self.design.trend:
            return pd.Series(False, rows.index)
        present = pd.concat([rows, self.skipped]).groupby("word")["group"].nunique()
        own_measure = rows["measure"].where(rows["view"] == CODED, "")  # each coded measure has a finding of its own
        told = rows.groupby(["word", "view", own_measure])["group"].transform("first")
        return (rows["word"].map(present) == 2) & (rows["group"] != told)

    def _towards_first(self, rows: pd.DataFrame) -> pd.DataFrame:
        """For a word that expresses nothing, lead with the feeling towards it. For others, tell that only if clear."""
        is_towards, is_plain = rows["view"] == TOWARDS, rows["word"].isin(self.plain_words)
        place = 2 * pd.factorize(rows["word"])[0] - (is_towards & is_plain)
        is_told = ~is_towards | is_plain | (rows["verdict"] == CLEAR) | is_towards.all()
        return rows.loc[place[is_told].sort_values(kind="stable").index]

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
        name, base = figures.measure_name(measure, rows), "the other groups" if against is None else drawable(against)
        label = f"Change in {name}" if design.trend else f"Difference in {name}\nfrom {base}"
        figure = figures.draw_differences(rows, _labels(rows), label)
        if len(lines) > _LINES_DRAWN:
            figure.suptitle(f"The strongest {_LINES_DRAWN} of {len(lines):,} comparisons")
        return figure

    @styled
    def plot_curves(self, measure: str | None = None) -> "Figure":
        """The fitted trend, and the mean of each period with its 95% interval, for the words that change most.

        A period with too few texts or units for an interval is a hollow point. A point's area shows its uses.
        """
        if not self.design.trend or self.means["group"].nunique() < 2:
            raise TooLittleDataError("A curve needs a trend, with uses in two periods. Try a shorter --period.")
        means = self.means[self.means["measure"] == (measure := self._measure(measure))]
        words = list(self.words["word"][self.words["word"].isin(means["word"])][:_WORDS_CURVED])
        return figures.draw_curves(means[means["word"].isin(words)], words, measure, self.design.by)

    @styled
    def plot_profiles(self) -> "Figure":
        """Each group's shares of the emotions, for the words that differ most."""
        large = self.means.dropna(subset="low")
        lines = self.words[["word"]].merge(large[["word", "group"]].drop_duplicates())
        if lines.empty:
            raise TooLittleDataError("No period has enough uses for a profile. Try a longer --period.")
        cut_off = lines["word"][_LINES_DRAWN:]
        whole = lines[~lines["word"].isin(cut_off)]
        means = (whole if len(whole) else lines[:_LINES_DRAWN]).merge(self.means)
        return figures.draw_shares(means, _labels(means))

    def _measure(self, measure: str | None) -> str:
        known = sorted(self.differences["measure"].unique())
        if measure is not None and measure not in known:
            raise unknown("measure", measure, known)
        own = self.differences["measure"][self.differences["view"] == CODED]  # the user's own measures come first
        return measure or next(iter(own), "valence" if "valence" in known else self.differences["measure"].iloc[0])


def _leading_rows(differences: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each word and view, of its strongest group: valence, unless only another measure is clear."""
    rows = differences.merge(differences.drop_duplicates(["word", "view"])[["word", "view", "group"]])
    rows = rows.iloc[np.lexsort([rows["measure"] != "valence", pd.Index(VERDICTS).get_indexer(rows["verdict"])])]
    return _in_order(rows.drop_duplicates(["word", "view"]), word=differences["word"].unique(), view=list(VIEWS))


def ranked_words(differences: pd.DataFrame) -> pd.DataFrame:
    """Return each word's first row of the ranked `differences`, with its number of clear rows."""
    words = differences.drop_duplicates("word", ignore_index=True)
    clear = (differences["verdict"] == CLEAR).groupby(differences["word"]).sum()
    words.insert(1, "clear", words["word"].map(clear))
    return words


def typical_sentences(differences: pd.DataFrame, uses: Readings, design: Design, sample: Observations) -> pd.DataFrame:
    """Return, for both sides of each leading row, the uses that lie around the median of its measure."""
    by_word, picked = uses.table.groupby("word").indices, []
    for row in _leading_rows(differences).itertuples():
        own = by_word[row.word][np.unique(sample.text[by_word[row.word]], return_index=True)[1]]
        scores = uses.column(row.view, row.measure)
        if design.trend:
            position = sample.position[own]
            inside, outside = position >= np.quantile(position, 0.75), position <= np.quantile(position, 0.25)
        else:
            names = np.array(design.groups, object)[sample.group[own]]
            inside = names == row.group
            outside = ~inside if design.reference is None else names == design.reference
        for side in (own[inside], own[outside]):
            ranked = side[np.argsort(scores[side], kind="stable")]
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
