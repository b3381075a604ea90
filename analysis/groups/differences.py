"""Each word's differences between groups, or its trend, beside those of the groups' other text."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from analysis.groups.design import Design, Observations, dates_of, name_of
from analysis.groups.readings import DIMENSIONS, MIN_TEXTS, Readings
from analysis.groups.regression import Estimates, Regression, fit
from analysis.readers.reader import VIEWS
from analysis.statistics import MIN_UNITS, false_discovery_rates, unit_sums
from emostore.progress import SILENT, Progress

FEW_TEXTS, FEW_UNITS = "too few texts", "too few units"
NO_OTHERS, CONFOUNDED = "too little to compare with", "fixed by the adjustments"
FALSE_DISCOVERY_RATE = 0.05

_LEAST_SPREAD = 0.1  # for ranking: a probability that goes from 0.001 to 0.002 has a large d, and no interest
_TONE_COVERS = 0.8  # the share of the compared uses whose groups must have other text

Columns = dict[str, np.ndarray]
"""Part of a table, with a row for each group. A column that varies by measure is (groups, views * measures)."""


@dataclass(frozen=True)
class Sizes:
    """For each group: its rows, its distinct texts and units, and whether all other groups together have enough."""

    rows: np.ndarray
    texts: np.ndarray
    units: np.ndarray
    has_others: np.ndarray

    @classmethod
    def of(cls, sample: Observations, group: np.ndarray, count: int) -> "Sizes":
        """Count a sample's rows by `group`, a number below `count` for each."""

        def inside_and_outside(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            """Count the distinct ids in each group, and those in any other group."""
            members, groups = np.divmod(np.unique(ids * count + group), count)
            _, where, spread = np.unique(members, return_inverse=True, return_counts=True)
            nowhere_else = np.bincount(groups[spread[where] == 1], minlength=count)
            return np.bincount(groups, minlength=count), len(spread) - nowhere_else

        (texts, other_texts), (units, other_units) = inside_and_outside(sample.text), inside_and_outside(sample.unit)
        has_others = (other_texts >= MIN_TEXTS) & (other_units >= MIN_UNITS)
        return cls(np.bincount(group, minlength=count), texts, units, has_others)

    @property
    def enough(self) -> np.ndarray:
        """Whether each group is large enough for an interval."""
        return (self.texts >= MIN_TEXTS) & (self.units >= MIN_UNITS)

    def shortfalls(self) -> np.ndarray:
        """Return what each group lacks, or an empty string."""
        return np.select([self.texts < MIN_TEXTS, self.units < MIN_UNITS], [FEW_TEXTS, FEW_UNITS], "").astype(object)

    def columns(self, design: Design, groups: np.ndarray) -> Columns:
        """Return the names and sizes of some groups."""
        return {"group": np.array(design.groups, object)[groups], "n": self.rows[groups], "units": self.units[groups]}


@dataclass(frozen=True)
class GroupMeans:
    """A fit with a coefficient for each large enough group, and one for all the others. `cell` maps groups to them."""

    regression: Regression
    cell: np.ndarray
    sizes: Sizes

    @classmethod
    def of(cls, sample: Observations, count: int) -> "GroupMeans":
        """Fit the means of `count` groups, at the sample's mean of the adjustments. An absent group's cell is -1."""
        sizes = Sizes.of(sample, sample.group, count)
        cell = np.where(sizes.enough, sizes.enough.cumsum() - 1, np.where(sizes.rows > 0, sizes.enough.sum(), -1))
        cells = cell.max() + 1
        design = np.hstack([np.eye(cells)[cell[sample.group]], sample.covariates()])
        return cls(fit(design, sample.scores, sample.weight, sample.unit, cells), cell, sizes)

    def means(self, groups: np.ndarray) -> Estimates:
        """Estimate the means of `groups`."""
        return self.regression.contrast(self._indicators(groups))

    def against(self, groups: np.ndarray, mix: np.ndarray) -> Estimates:
        """Estimate each of `groups` less the mean of the other groups, which weigh as much as `mix` says."""
        own = self._indicators(groups)
        others = np.bincount(self.cell + 1, mix, own.shape[1] + 1)[1:] * (1 - own)
        total = others.sum(axis=1)
        total = np.where((total > 0) & (total >= _TONE_COVERS * (mix.sum() - mix[groups])), total, np.nan)
        return self.regression.contrast(own - others / total[:, None])

    def _indicators(self, groups: np.ndarray) -> np.ndarray:
        rows = np.eye(len(self.regression.coefficients))[self.cell[groups]]
        return np.where(self.sizes.enough[groups, None], rows, np.nan)


def estimate(
    uses: Readings, design: Design, sample: Observations, other: Observations | None, progress: Progress = SILENT
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the differences, the groups' means, and the groups that got no verdict. See `Comparison` for columns."""
    tone_means = GroupMeans.of(other, len(design.groups)) if other else None
    tone_line = _line(other) if other and design.trend and not _trend_shortfall(other) else None
    differences, means, skipped = [], [], []
    by_word, values = uses.table.groupby("word").indices, uses.table[design.by]
    progress.start("Comparing", len(by_word))
    for word, rows in by_word.items():
        own = sample.take(rows)
        own_means = GroupMeans.of(own, len(design.groups))
        if design.trend:
            about, tests, reasons = _test_trend(own, values.iloc[rows], tone_line)
        else:
            about, tests, reasons = _test_groups(own, design, own_means, tone_means)
        reasons[(reasons == "") & np.isnan(tests["difference"][:, 0])] = CONFOUNDED
        differences.append(_rows(word, about | tests, reasons == ""))
        skipped.append(_rows(word, about | {"reason": reasons}, reasons != ""))
        columns = _means(own, design, own_means, tone_means, values.dtype.kind == "M")
        means.append(_rows(word, columns, ~np.isnan(columns["mean"][:, 0])))
        progress.advance()
    return _long(differences, uses.measures), _clipped(_long(means, uses.measures)), pd.DataFrame(_joined(skipped))


def ranked(differences: pd.DataFrame) -> pd.DataFrame:
    """Add `q` and `beyond_q` over the table, and put first the clear rows whose interval lies furthest from zero."""
    table = differences.assign(
        q=false_discovery_rates(differences["p"]), beyond_q=false_discovery_rates(differences["beyond_p"])
    )
    least = np.maximum(table["low"], -table["high"]) / table.pop("spread").clip(lower=_LEAST_SPREAD)
    order = np.lexsort([-table["difference"], -least.round(9), table["q"] >= FALSE_DISCOVERY_RATE])
    first = ["word", "view", "measure", "group", "n", "units", "difference", "low", "high", "effect", "p", "q"]
    return table.iloc[order][[*first, *table.columns.drop(first)]].reset_index(drop=True)


def _test_groups(
    sample: Observations, design: Design, means: GroupMeans, tone_means: GroupMeans | None
) -> tuple[Columns, Columns, np.ndarray]:
    """Return one word's groups with their sizes, their tests, and what each lacks for a verdict."""
    sizes, count = means.sizes, len(design.groups)
    groups = np.flatnonzero(sizes.rows)
    mix, has_others = np.bincount(sample.group, sample.weight, count), sizes.has_others
    if design.reference is not None:
        reference = design.groups.index(design.reference)
        groups = groups[(groups != reference) | (len(groups) == 1)]
        is_reference = np.arange(count) == reference
        mix, has_others = is_reference.astype(float), ~is_reference & sizes.enough[reference]
        tone_means = tone_means if tone_means and tone_means.sizes.enough[reference] else None
    own, tone = means.against(groups, mix), tone_means.against(groups, mix) if tone_means else None
    tests = _difference(own, means.regression) | _beyond(own, tone, means.regression.residuals, sample)
    reasons = np.where(sizes.enough & ~has_others, NO_OTHERS, sizes.shortfalls())
    return sizes.columns(design, groups), tests, reasons[groups]


def _test_trend(
    sample: Observations, values: pd.Series, tone_line: tuple[Regression, float] | None
) -> tuple[Columns, Columns, np.ndarray]:
    """Return the same for a trend. It has one test: the line's change from the word's first value to its last."""
    line, span = _line(sample)
    own, tone = line.contrast(np.ones((1, 1))), None
    if tone_line:
        tone_regression, tone_span = tone_line
        tone = tone_regression.contrast(np.array([[span / tone_span]]))
    name = np.array([f"{name_of(values.min())} to {name_of(values.max())}"], object)
    about = {"group": name, "n": np.array([len(values)]), "units": np.array([len(np.unique(sample.unit))])}
    tests = _difference(own, line) | {"slope": own.value / span} | _beyond(own, tone, line.residuals, sample)
    return about, tests, np.array([_trend_shortfall(sample)], object)


def _line(sample: Observations) -> tuple[Regression, float]:
    """Fit a line whose coefficient is its change over the sample's range, and return that range's length too."""
    span = float(np.ptp(sample.position)) or 1.0
    along = (sample.position - sample.position.mean()) / span
    design = np.column_stack([along, np.ones(len(along)), sample.covariates()])
    return fit(design, sample.scores, sample.weight, sample.unit, 1), span


def _trend_shortfall(sample: Observations) -> str:
    """A trend needs on each side of its mean position what a group needs."""
    late = sample.position > sample.position.mean()
    return next(filter(None, Sizes.of(sample, late.astype(np.int64), 2).shortfalls()), "")


def _difference(own: Estimates, regression: Regression) -> Columns:
    spread = np.broadcast_to(regression.spread, own.value.shape)
    return own.columns("difference") | {"p": own.p(), "spread": spread, "effect": own.value / np.maximum(spread, 1e-9)}


def _beyond(own: Estimates, tone: Estimates | None, residuals: np.ndarray, sample: Observations) -> Columns:
    """Return the tone of other text, and the part of a difference that goes beyond it."""
    if tone is None:
        names = ("tone", "tone_low", "tone_high", "beyond", "beyond_low", "beyond_high", "beyond_p")
        return dict.fromkeys(names, np.full(own.value.shape, np.nan))
    tone = _tone_in_both_views(tone, residuals, sample)
    beyond = own.minus(tone)
    return tone.columns("tone", "tone_") | beyond.columns("beyond", "beyond_") | {"beyond_p": beyond.p()}


def _tone_in_both_views(tone: Estimates, residuals: np.ndarray, sample: Observations) -> Estimates:
    """Put beside the tone's difference the part of it that would reach the word's own reading.

    A word follows its sentence only in part, so taking the whole tone from it would invent a difference the other way.
    That part is the slope of the word's reading on its sentence's, within groups, and its uncertainty is added.
    """
    word, sentence = np.hsplit(residuals, 2)
    weighted, by_unit = sentence * sample.weight[:, None], unit_sums(pd.factorize(sample.unit)[0])
    total = (weighted * sentence).sum(axis=0) + 1e-18
    slope = (weighted * word).sum(axis=0) / total
    doubt = np.linalg.norm(by_unit @ (weighted * (word - slope * sentence)), axis=0) / total
    slope, doubt = slope.clip(0, 1), doubt.clip(0, 0.5)
    error = np.hypot(np.hypot(slope, doubt) * tone.error, doubt * tone.value)
    return Estimates(np.hstack([slope * tone.value, tone.value]), np.dstack([error, tone.error]), np.tile(tone.df, 2))


def _means(
    sample: Observations, design: Design, means: GroupMeans, tone_means: GroupMeans | None, dated: bool
) -> Columns:
    """Return the means of one word's large enough groups or periods, beside those of their other text."""
    groups, count = np.flatnonzero(means.sizes.enough), len(design.groups)
    weights = np.bincount(sample.group, sample.weight, count)[groups]
    columns = means.sizes.columns(design, groups) | {"corpus_uses": weights}
    if design.trend:
        centres = np.bincount(sample.group, sample.weight * sample.position, count)[groups] / weights
        columns["position"] = dates_of(centres) if dated else centres
    columns |= means.means(groups).columns("mean")
    columns["tone"] = np.full(columns["mean"].shape, np.nan)
    if tone_means:  # other text has only the sentence view, which is the second half
        columns["tone"][:, sample.scores.shape[1] // 2 :] = tone_means.means(groups).value
    return columns


def _rows(word: str, columns: Columns, keep: np.ndarray) -> Columns:
    return {"word": np.full(keep.sum(), word, object)} | {name: each[keep] for name, each in columns.items()}


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _long(parts: list[Columns], measures: tuple[str, ...]) -> pd.DataFrame:
    """Give each word and group a row for each view and measure."""
    wide, pairs = _joined(parts), np.array(list(product(VIEWS, measures)), object)
    long = {name: each.repeat(len(pairs)) if each.ndim == 1 else each.ravel() for name, each in wide.items()}
    views, names = np.tile(pairs, (len(wide["word"]), 1)).T
    return pd.DataFrame({"word": long["word"], "view": views, "measure": names} | long)


def _clipped(means: pd.DataFrame) -> pd.DataFrame:
    is_share = ~means["measure"].isin(DIMENSIONS)
    return means.assign(**{end: means[end].mask(is_share, means[end].clip(0, 1)) for end in ("low", "high")})
