"""Each word's differences between groups, or its trend, beside those of the groups' other text."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.groups.design import Design, Sample, dates_of, name_of
from analysis.groups.readings import DIMENSIONS, MIN_TEXTS, VIEWS, Readings
from analysis.groups.regression import Estimates, Fit, fit, unit_sums
from analysis.statistics import MIN_UNITS, false_discovery_rates
from emostore.progress import SILENT, Progress

FEW_TEXTS, FEW_UNITS = "too few texts", "too few units"
NO_OTHERS, CONFOUNDED = "too little to compare with", "fixed by the adjustments"
FALSE_DISCOVERY_RATE = 0.05

_LEAST_SPREAD = 0.1  # for ranking: a probability that goes from 0.001 to 0.002 has a large d, and no interest
_TONE_COVERS = 0.8  # the share of the compared uses whose groups must have other text

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Sizes:
    """For each group: its rows, its distinct texts and units, and whether all other groups together have enough."""

    rows: np.ndarray
    texts: np.ndarray
    units: np.ndarray
    has_others: np.ndarray

    @classmethod
    def of(cls, sample: Sample, group: np.ndarray, count: int) -> "Sizes":
        """Count a sample's rows by `group`, a number below `count` for each."""

        def inside_and_outside(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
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


@dataclass(frozen=True)
class GroupMeans:
    """A fit with a coefficient for each large enough group, and one for all the others. `cell` maps groups to them."""

    fit: Fit
    cell: np.ndarray
    sizes: Sizes

    @classmethod
    def of(cls, sample: Sample, count: int) -> "GroupMeans":
        """Fit the means of `count` groups, at the sample's mean of the adjustments. An absent group's cell is -1."""
        sizes = Sizes.of(sample, sample.group, count)
        cell = np.where(sizes.enough, sizes.enough.cumsum() - 1, np.where(sizes.rows > 0, sizes.enough.sum(), -1))
        cells = cell.max() + 1
        design = np.hstack([np.eye(cells)[cell[sample.group]], sample.covariates()])
        return cls(fit(design, sample.scores, sample.weight, sample.unit, cells), cell, sizes)

    def means(self, groups: np.ndarray) -> Estimates:
        """Estimate the means of `groups`."""
        return self.fit.contrast(self._indicators(groups))

    def against(self, groups: np.ndarray, mix: np.ndarray) -> Estimates:
        """Estimate each of `groups` less the mean of the other groups, which weigh as much as `mix` says."""
        own = self._indicators(groups)
        others = np.bincount(self.cell + 1, mix, own.shape[1] + 1)[1:] * (1 - own)
        total = others.sum(axis=1)
        total = np.where((total > 0) & (total >= _TONE_COVERS * (mix.sum() - mix[groups])), total, np.nan)
        return self.fit.contrast(own - others / total[:, None])

    def _indicators(self, groups: np.ndarray) -> np.ndarray:
        rows = np.eye(len(self.fit.coefficients))[self.cell[groups]]
        return np.where(self.sizes.enough[groups, None], rows, np.nan)


@dataclass(frozen=True)
class Tested:
    """One word's contrasts: their `groups`, sizes and `estimates`, and the same for the `tone` of other text."""

    groups: np.ndarray
    rows: np.ndarray
    units: np.ndarray
    shortfalls: np.ndarray
    fit: Fit
    estimates: Estimates
    tone: Estimates | None


def estimate(
    uses: Readings, design: Design, sample: Sample, other: Sample | None, progress: Progress = SILENT
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Return the differences, the groups' means, and the groups that got no verdict. See `Comparison` for columns."""
    count, names = len(design.groups), np.array(design.groups, dtype=object)
    tones = GroupMeans.of(other, count) if other else None
    tone_trend = _trend(other) if other and design.trend and not _trend_shortfall(other) else None
    differences, means, skipped = [], [], []
    by_word = uses.table.groupby("word").indices
    progress.start("Comparing", len(by_word))
    for word, rows in by_word.items():
        own = sample.take(rows)
        cells = GroupMeans.of(own, count)
        if design.trend:
            tested = _test_trend(own, uses.table[design.by].iloc[rows], tone_trend)
        else:
            tested = _test_groups(own, design, cells, tones)
        unknown = np.isnan(tested.estimates.value[:, 0])
        reasons = np.where((tested.shortfalls == "") & unknown, CONFOUNDED, tested.shortfalls)
        about = {"word": np.full(len(reasons), word, object), "group": tested.groups}
        about |= {"n": tested.rows, "units": tested.units}
        skipped.append({name: each[reasons != ""] for name, each in (about | {"reason": reasons}).items()})
        differences.append(_long(about, _measured(tested, own, design), reasons == "", uses.measures))

        groups = np.flatnonzero(cells.sizes.enough)
        about = {"word": np.full(len(groups), word, object), "group": names[groups]}
        about |= {"n": cells.sizes.rows[groups], "units": cells.sizes.units[groups]}
        weights = np.bincount(own.group, own.weight, count)[groups]
        about["corpus_uses"] = weights
        if design.trend:
            centres = np.bincount(own.group, own.weight * own.position, count)[groups] / weights
            about["position"] = dates_of(centres) if uses.table[design.by].dtype.kind == "M" else centres
        columns = _with_interval("mean", cells.means(groups))
        tone = tones.means(groups).value if tones else np.full((len(groups), len(uses.measures)), np.nan)
        columns["tone"] = np.hstack([np.full_like(tone, np.nan), tone])
        means.append(_long(about, columns, ~np.isnan(columns["mean"][:, 0]), uses.measures))
        progress.advance()
    return _joined(differences), _clipped(_joined(means)), _joined(skipped)


def ranked(differences: pd.DataFrame) -> pd.DataFrame:
    """Add `q` and `beyond_q` over the table, and put first the clear rows whose interval lies furthest from zero."""
    table = differences.assign(
        q=false_discovery_rates(differences["p"]), beyond_q=false_discovery_rates(differences["beyond_p"])
    )
    least = np.maximum(table["low"], -table["high"]) / table.pop("spread").clip(lower=_LEAST_SPREAD)
    order = np.lexsort([-table["difference"], -least.round(9), table["q"] >= FALSE_DISCOVERY_RATE])
    first = ["word", "view", "measure", "group", "n", "units", "difference", "low", "high", "effect", "p", "q"]
    return table.iloc[order][[*first, *table.columns.drop(first)]].reset_index(drop=True)


def _test_groups(sample: Sample, design: Design, cells: GroupMeans, tones: GroupMeans | None) -> Tested:
    sizes, count = cells.sizes, len(design.groups)
    groups = np.flatnonzero(sizes.rows)
    mix, has_others = np.bincount(sample.group, sample.weight, count), sizes.has_others
    if design.reference is not None:
        reference = design.groups.index(design.reference)
        groups = groups[(groups != reference) | (len(groups) == 1)]
        mix, has_others = 1.0 * (np.arange(count) == reference), np.full(count, sizes.enough[reference])
        has_others[reference] = False
        tones = tones if tones and tones.sizes.enough[reference] else None
    shortfalls = np.where(sizes.enough & ~has_others, NO_OTHERS, sizes.shortfalls())[groups]
    names = np.array(design.groups, dtype=object)[groups]
    tone = tones.against(groups, mix) if tones else None
    return Tested(
        names, sizes.rows[groups], sizes.units[groups], shortfalls, cells.fit, cells.against(groups, mix), tone
    )


def _test_trend(sample: Sample, values: pd.Series, tone: tuple[Fit, float] | None) -> Tested:
    """The estimate is the line's change from the word's first value to its last."""
    line, span = _trend(sample)
    return Tested(
        np.array([f"{name_of(values.min())} to {name_of(values.max())}"], dtype=object),
        np.array([len(sample.row)]),
        np.array([len(np.unique(sample.unit))]),
        np.array([_trend_shortfall(sample)], dtype=object),
        line,
        line.contrast(np.ones((1, 1))),
        tone[0].contrast(np.array([[span / tone[1]]])) if tone else None,
    )


def _trend(sample: Sample) -> tuple[Fit, float]:
    """Fit a line whose coefficient is its change over the sample's range, and return that range's length too."""
    span = float(np.ptp(sample.position)) or 1.0
    along = (sample.position - sample.position.mean()) / span
    design = np.column_stack([along, np.ones(len(along)), sample.covariates()])
    return fit(design, sample.scores, sample.weight, sample.unit, 1), span


def _trend_shortfall(sample: Sample) -> str:
    """A trend needs on each side of its mean position what a group needs."""
    late = sample.position > sample.position.mean()
    return next(filter(None, Sizes.of(sample, late.astype(np.int64), 2).shortfalls()), "")


def _measured(tested: Tested, sample: Sample, design: Design) -> Columns:
    """Return the columns of `differences` that vary by measure, each (contrasts, views * measures)."""
    own, spread = tested.estimates, tested.fit.spread
    columns = _with_interval("difference", own) | {"p": own.p(), "spread": np.broadcast_to(spread, own.value.shape)}
    columns["effect"] = own.value / np.maximum(spread, 1e-9)
    if design.trend:
        columns["slope"] = own.value / (np.ptp(sample.position) or 1.0)
    names = ("tone", "tone_low", "tone_high", "beyond", "beyond_low", "beyond_high", "beyond_p")
    if tested.tone is None:
        return columns | dict.fromkeys(names, np.full(own.value.shape, np.nan))
    tone = _tone_in_both_views(tested.tone, tested.fit.residuals, sample)
    beyond = own.minus(tone)
    values = (tone.value, *tone.interval(), beyond.value, *beyond.interval(), beyond.p())
    return columns | dict(zip(names, values, strict=True))


def _tone_in_both_views(tone: Estimates, residuals: np.ndarray, sample: Sample) -> Estimates:
    """Put beside the tone's difference the part of it that would reach the word's own reading.

    A word follows its sentence only in part, so taking the whole tone from it would invent a difference the other way.
    That part is the slope of the word's reading on its sentence's, within groups, and its uncertainty is added.
    """
    word, sentence = np.hsplit(residuals, 2)
    weighted = sentence * sample.weight[:, None]
    total = (weighted * sentence).sum(axis=0) + 1e-18
    slope = (weighted * word).sum(axis=0) / total
    doubt = np.linalg.norm(unit_sums(sample.unit) @ (weighted * (word - slope * sentence)), axis=0) / total
    slope, doubt = slope.clip(0, 1), doubt.clip(0, 0.5)
    error = np.hypot(np.hypot(slope, doubt) * tone.error, doubt * tone.value)
    return Estimates(np.hstack([slope * tone.value, tone.value]), np.dstack([error, tone.error]), np.tile(tone.df, 2))


def _with_interval(name: str, estimates: Estimates) -> Columns:
    low, high = estimates.interval()
    return {name: estimates.value, "low": low, "high": high}


def _long(about: Columns, measured: Columns, keep: np.ndarray, measures: tuple[str, ...]) -> Columns:
    """Give each kept contrast a row for each view and measure."""
    labels = np.array([(view, measure) for view in VIEWS for measure in measures] * keep.sum(), dtype=object)
    repeated = {name: each[keep].repeat(len(VIEWS) * len(measures)) for name, each in about.items()}
    view, measure = labels.reshape(-1, 2).T
    first = {"word": repeated["word"], "view": view, "measure": measure}
    return first | repeated | {name: each[keep].ravel() for name, each in measured.items()}


def _joined(parts: list[Columns]) -> pd.DataFrame:
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})


def _clipped(means: pd.DataFrame) -> pd.DataFrame:
    is_share = ~means["measure"].isin(DIMENSIONS)
    return means.assign(**{end: means[end].mask(is_share, means[end].clip(0, 1)) for end in ("low", "high")})
