"""Turn the columns of a comparison into numbers: groups or a trend, units, and what is held constant."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pandas as pd

from analysis.groups.axis import Axis, is_quantity, name_of, names_ids, numbers_of
from analysis.groups.readings import Readings
from analysis.groups.regression import Regression, fit
from analysis.groups.units import Unit
from emostore.errors import InputError, unknown
from emostore.selection.columns import MAX_GROUPS, MAX_PERIODS, MIN_TEXTS


@dataclass(frozen=True)
class Design:
    """The columns of a comparison. `groups` are the names of the groups or, for a trend, of the periods, in order."""

    axis: Axis
    groups: tuple[str, ...]
    independent: Unit
    adjust: tuple[str, ...] = ()
    reference: str | None = None

    @property
    def by(self) -> str:
        """The column that is compared."""
        return self.axis.column

    @property
    def trend(self) -> bool:
        """Whether the comparison is a trend, and not one of groups."""
        return self.axis.trend

    @property
    def unit(self) -> str | None:
        """The column whose values count as independent, or None for the texts."""
        return self.independent.column


@dataclass(frozen=True)
class Observations:
    """Rows as numbers. `group` indexes `Design.groups`, and `position` is a trend's value.

    `categories` and `numbers` have a column for each adjustment of that kind, and `scores` one for each of the
    readings' `keys`.
    """

    group: np.ndarray
    position: np.ndarray
    unit: np.ndarray
    text: np.ndarray
    weight: np.ndarray
    categories: np.ndarray
    numbers: np.ndarray
    scores: np.ndarray

    def take(self, keep: np.ndarray) -> Self:
        """Keep the rows at some positions, or where a mask is true."""
        return type(self)(*(getattr(self, each.name)[keep] for each in fields(self)))

    @property
    def is_known(self) -> np.ndarray:
        """Which rows count towards the texts and units that a verdict needs: all, unless only a sample is coded."""
        return np.ones(len(self.unit), bool)

    def fit(self, design: np.ndarray, reported: int) -> Regression:
        """Regress the scores on a design. Fit through this, and `--codes` will correct the result."""
        return fit(design, self.scores, self.weight, self.unit, reported)

    def covariates(self) -> np.ndarray:
        """Return the adjustments as standardised columns, with one for each category but the first."""
        indicators = [each[:, None] == np.unique(each)[1:] for each in self.categories.T]
        columns = np.hstack([self.numbers[:, np.ptp(self.numbers, axis=0) > 0], *indicators])
        centred = columns - self.weight @ columns / self.weight.sum()
        return centred / centred.std(axis=0)


def arrange(
    uses: Readings, other: Readings | None, axis: Axis, unit: Unit, adjust: Sequence[str] = (), reference: object = None
) -> tuple[Design, Observations, Observations | None]:
    """Return the design, and the observations of the uses and of the other text.

    Both are counted once, and the uses have no missing values. Of the other text, only what is like the uses is kept.
    """
    if axis.column in adjust:
        raise InputError(f"{axis.column!r} cannot be both compared and held constant. Take it out of --adjust.")
    categories = [name for name in adjust if _is_category(uses.table[name])]
    values = axis.values(uses.table)
    if other:
        theirs = axis.values(other.table)
        is_alike = theirs.between(values.min(), values.max()) if axis.trend else theirs.notna()
        for name in categories:
            is_alike &= other.table[name].isin(uses.table[name].unique())
        other = other.take(is_alike.fillna(False).to_numpy(bool))
    groups = axis.groups(pd.concat([values, axis.values(other.table)]) if other else values)
    groups = groups.set_categories(groups[: len(values)].remove_unused_categories().categories)
    names = tuple(groups.categories)
    if (np.bincount(groups.codes[: len(values)]) >= MIN_TEXTS).sum() > MAX_GROUPS:
        raise InputError(f"{axis.column!r} has over {MAX_GROUPS} groups. Choose a coarser column or --period.")
    design = Design(axis, names, unit, tuple(adjust), None if reference is None else _group_named(reference, names))

    def observations(readings: Readings, codes: np.ndarray) -> Observations:
        table, size = readings.table, len(codes)
        levels = [pd.factorize(table[name])[0] for name in categories]
        numbers = [numbers_of(table[name]) for name in adjust if name not in categories]
        has_unit = unit.column is None or unit.column in table  # other text lacks a column of the marked spans
        return Observations(
            group=codes.astype(np.int64),
            position=numbers_of(axis.values(table)) if axis.trend else np.zeros(size),
            unit=(unit if has_unit else Unit()).numbers(table),
            text=table["text_id"].to_numpy(),
            weight=table["weight"].to_numpy(float),
            categories=np.reshape(levels, (len(levels), size)).T,
            numbers=np.reshape(numbers, (len(numbers), size)).T,
            scores=readings.scores,
        )

    own, rest = np.split(groups.codes, [len(values)])
    shared = rest >= 0  # other text counts only in the groups that have uses
    tone = observations(other.take(shared), rest[shared]) if other and shared.any() else None
    return design, observations(uses, own), tone


def _is_category(values: pd.Series) -> bool:
    """Tell whether a column of --adjust is held constant value by value, or as a straight line."""
    distinct = values.nunique()
    if is_quantity(values) and distinct > MAX_PERIODS and not names_ids(str(values.name)):
        return False
    if distinct > MAX_GROUPS:
        raise InputError(
            f"{values.name!r} has {distinct:,} values, and --adjust takes at most {MAX_GROUPS}. If they are ids, "
            "give the column as --unit."
        )
    return True


def _group_named(wanted: object, groups: tuple[str, ...]) -> str:
    """Find a group by its name, in any letter case, or a period by its start."""
    name = name_of(wanted).strip()
    near = [each for each in groups if name.casefold() in (each.casefold(), each.partition(" to ")[0])]
    if name not in groups and len(near) != 1:
        raise unknown("group", name, groups)
    return name if name in groups else near[0]
