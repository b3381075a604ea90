"""Each word's differences between groups, or its trend, beside those of the groups' other text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from analysis.groups.axis import dates_of
from analysis.groups.design import Design, Observations
from analysis.groups.readings import CODED, DIMENSIONS, Readings
from analysis.groups.regression import Estimates, Regression
from analysis.groups.sizes import CONFOUNDED, NO_OTHERS, ONE_UNIT, Sizes
from analysis.groups.tone import beyond_tone, sentence_columns
from analysis.statistics import unit_sums
from emostore.progress import SILENT, Progress
from emostore.selection.columns import MIN_TEXTS

_TONE_COVERS = 0.8  # the share of the compared uses whose groups must have other text

Columns = dict[str, np.ndarray]
"""Part of a table, with a row for each group. A column that varies by measure is (groups, keys of the readings)."""


@dataclass(frozen=True)
class GroupMeans:
    """A fit with a coefficient for each large enough group, and one for all the others. `cell` maps groups to them."""

    sample: Observations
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
        return cls(sample, sample.fit(design, cells), cell, sizes)

    def means(self, groups: np.ndarray) -> Estimates:
        """Estimate the means of `groups`. One that is too small gets NaN."""
        return self.regression.contrast(self._indicators(groups))

    @cached_property
    def points(self) -> np.ndarray:
        """Every group's mean, however small it is: its cell's, plus its mean residual. An absent group's is NaN."""
        present = np.flatnonzero(self.sizes.rows)
        totals = unit_sums(self.sample.group, self.sample.weight)[present]
        cells = self.regression.contrast(np.eye(len(self.regression.coefficients))[self.cell[present]])
        points = np.full((len(self.cell), self.sample.scores.shape[1]), np.nan)
        points[present] = cells.value + totals @ self.regression.residuals / totals.sum(axis=1)[:, None]
        return points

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


@dataclass(frozen=True)
class Line:
    """A straight line through a sample. Its one reported coefficient is the change over `span`, the sample's range.

    `sides` counts the rows before and after the mean position, each of which needs what a group needs.
    """

    regression: Regression
    span: float
    sides: Sizes

    @classmethod
    def of(cls, sample: Observations) -> "Line":
        """Fit the line, with the adjustments held constant."""
        span = float(np.ptp(sample.position)) or 1.0
        along = (sample.position - sample.position.mean()) / span
        design = np.column_stack([along, np.ones(len(along)), sample.covariates()])
        sides = Sizes.of(sample, (along > 0).astype(np.int64), 2)
        return cls(sample.fit(design, 1), span, sides)

    def change(self, distance: float) -> Estimates:
        """Estimate the change over a distance."""
        return self.regression.contrast(np.array([[distance / self.span]]))

    def at(self, sample: Observations, positions: np.ndarray) -> np.ndarray:
        """Return the line's height at some positions. It passes through the weighted means of the fitted sample."""
        centre = np.average(sample.position, weights=sample.weight)
        level = np.average(sample.scores, axis=0, weights=sample.weight)
        return level + (positions - centre)[:, None] * self.change(1).value


@dataclass(frozen=True)
class _Contrasts:
    """One word's differences, with a row for each group or one for a trend.

    `about` names and counts the groups, and `tone` holds the same contrasts of the other text. `reasons` says what
    each lacks for a verdict, or is empty. Where that is for a dominant unit, `dominant` has its number.
    """

    about: Columns
    own: Estimates
    tone: Estimates | None
    regression: Regression
    reasons: np.ndarray
    dominant: np.ndarray


def estimate(
    uses: Readings, design: Design, sample: Observations, other: Observations | None, progress: Progress = SILENT
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the differences, the groups' means, and the groups that got no verdict. See `Comparison` for columns.

    `other` has a score for each of the sentence view's keys of `uses`, in their order.
    """
    tone_means = GroupMeans.of(other, len(design.groups)) if other else None
    tone_line = Line.of(other) if other and design.trend else None
    differences, means, skipped = [], [], []
    by_word, values = uses.table.groupby("word").indices, design.axis.values(uses.table)
    progress.start("Comparing", len(by_word))
    for word, rows in by_word.items():
        own = sample.take(rows)
        own_means = GroupMeans.of(own, len(design.groups))
        line = Line.of(own) if design.trend else None
        if line:
            name = f"{design.axis.name(values.iloc[rows].min())} to {design.axis.name(values.iloc[rows].max())}"
            found = _trend(own, name, line, tone_line)
        else:
            found = _groups(own, design, own_means, tone_means)
        tests = _tests(found, line) | beyond_tone(found.own, found.tone, found.regression.residuals, own, uses.keys)
        reasons = np.where((found.reasons == "") & np.isnan(found.own.value[:, 0]), CONFOUNDED, found.reasons)
        differences.append(_rows(word, found.about | tests, reasons == ""))
        dominant = [
            design.independent.one(uses.table.iloc[rows[np.argmax(own.unit == unit)]]) if reason == ONE_UNIT else ""
            for reason, unit in zip(reasons, found.dominant, strict=True)
        ]
        why = {"reason": reasons, "dominant": np.array(dominant, object)}
        skipped.append(_rows(word, found.about | why, reasons != ""))
        columns = _means(own, design, own_means, tone_means, line, uses)
        if line and values.dtype.kind == "M":
            columns["position"] = dates_of(columns["position"])
        means.append(_rows(word, columns, ~np.isnan(columns["mean"][:, 0])))
        progress.advance()
    return _long(differences, uses), _clipped(_long(means, uses)), pd.DataFrame(_joined(skipped))


def _groups(sample: Observations, design: Design, means: GroupMeans, tone_means: GroupMeans | None) -> _Contrasts:
    """Set each group against the reference, or against all the others."""
    sizes, count = means.sizes, len(design.groups)
    groups = np.flatnonzero(sizes.rows)
    mix, has_others = np.bincount(sample.group, sample.weight, count), sizes.has_others
    reasons, dominant = sizes.shortfalls(), sizes.dominant
    if design.reference is not None:
        reference = design.groups.index(design.reference)
        if sizes.enough[reference]:  # or else it is listed, with what it lacks
            groups = groups[(groups != reference) | (len(groups) == 1)]
        is_reference = np.arange(count) == reference
        mix, has_others = is_reference.astype(float), ~is_reference & sizes.enough[reference]
        tone_means = tone_means if tone_means and tone_means.sizes.enough[reference] else None
    reasons = np.where(sizes.enough & ~has_others, NO_OTHERS, reasons)
    tone = tone_means.against(groups, mix) if tone_means else None
    about = _about(design, sizes, groups)
    return _Contrasts(about, means.against(groups, mix), tone, means.regression, reasons[groups], dominant[groups])


def _trend(sample: Observations, name: str, line: Line, tone_line: Line | None) -> _Contrasts:
    """Return the one contrast of a trend: the line's change from the word's first value to its last."""
    tone = tone_line.change(line.span) if tone_line and tone_line.sides.enough.all() else None
    counts = {"n": np.array([len(sample.unit)]), "units": np.array([len(np.unique(sample.unit[sample.is_known]))])}
    side = [int(np.argmin(line.sides.enough))]
    reasons, dominant = line.sides.shortfalls()[side], line.sides.dominant[side]
    about = {"group": np.array([name], object)} | counts
    return _Contrasts(about, line.change(line.span), tone, line.regression, reasons, dominant)


def _about(design: Design, sizes: Sizes, groups: np.ndarray) -> Columns:
    return {"group": np.array(design.groups, object)[groups], "n": sizes.rows[groups], "units": sizes.units[groups]}


def _tests(found: _Contrasts, line: Line | None) -> Columns:
    own = found.own
    spread = np.broadcast_to(found.regression.spread, own.value.shape)
    tests = {"p": own.p(), "df": own.freedom(), "spread": spread, "effect": own.value / np.maximum(spread, 1e-9)}
    return own.columns("difference") | tests | ({"slope": own.value / line.span} if line else {})


def _means(
    sample: Observations,
    design: Design,
    means: GroupMeans,
    tone_means: GroupMeans | None,
    line: Line | None,
    uses: Readings,
) -> Columns:
    """Return the means of one word's large enough groups, beside those of their other text.

    Of a trend, every period is there, so that a curve shows every use. A thin period has no interval.
    """
    groups, count = np.flatnonzero(means.sizes.rows if line else means.sizes.enough), len(design.groups)
    weights = np.bincount(sample.group, sample.weight, count)[groups]
    columns = _about(design, means.sizes, groups) | {"corpus_uses": weights}
    if line:
        columns["position"] = np.bincount(sample.group, sample.weight * sample.position, count)[groups] / weights
    columns |= means.means(groups).columns("mean")
    if line:
        columns |= {"mean": means.points[groups], "fitted": line.at(sample, columns["position"])}
    columns["tone"] = np.full(columns["mean"].shape, np.nan)
    if tone_means:
        has_tone = tone_means.sizes.texts[groups, None] >= MIN_TEXTS
        columns["tone"][:, sentence_columns(uses.keys)] = np.where(has_tone, tone_means.points[groups], np.nan)
    return columns


def _rows(word: str, columns: Columns, keep: np.ndarray) -> Columns:
    return {"word": np.full(keep.sum(), word, object)} | {name: each[keep] for name, each in columns.items()}


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _long(parts: list[Columns], uses: Readings) -> pd.DataFrame:
    """Give each word and group a row for each view and measure."""
    wide, keys = _joined(parts), np.array(uses.keys, object)
    long = {name: each.repeat(len(keys)) if each.ndim == 1 else each.ravel() for name, each in wide.items()}
    views, names = np.tile(keys, (len(wide["word"]), 1)).T
    return pd.DataFrame({"word": long["word"], "view": views, "measure": names} | long)


def _clipped(means: pd.DataFrame) -> pd.DataFrame:
    is_share = ~means["measure"].isin(DIMENSIONS) & (means["view"] != CODED)
    return means.assign(**{end: means[end].mask(is_share, means[end].clip(0, 1)) for end in ("low", "high")})
