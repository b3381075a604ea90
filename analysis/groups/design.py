"""What a comparison's columns mean: groups or a trend, units, and what is held constant."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import pandas as pd

from analysis.groups.readings import MIN_TEXTS, Readings, counted_once, unit_codes
from emostore.errors import InputError, TooLittleDataError, unknown
from emostore.selection.columns import MAX_PERIODS, groups_of

Kind = Literal["auto", "groups", "trend"]

_MAX_CATEGORIES = 300
_ID_NAME = re.compile(r"(?i:(?:^|[\W_])(?:ids?|code)$|^document$)|[a-z]I[dD]$")
_PEOPLE = re.compile(r"(?:author|speaker|user|writer|participant|respondent|subject)(?:[\W_]?(?:name|id))?", re.I)
_CALENDAR = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
_DAYS_A_YEAR = 365.2425


@dataclass(frozen=True)
class Design:
    """The columns of a comparison. `groups` are the names of the groups or, for a `trend`, of the periods, in order."""

    by: str
    groups: tuple[str, ...]
    trend: bool = False
    unit: str | None = None
    adjust: tuple[str, ...] = ()
    reference: str | None = None


@dataclass(frozen=True)
class Observations:
    """Rows as numbers. `group` indexes `Design.groups`, and `position` is a trend's value.

    `categories` and `numbers` have a column for each adjustment of that kind. `scores` is (rows, views * measures).
    """

    group: np.ndarray
    position: np.ndarray
    unit: np.ndarray
    text: np.ndarray
    weight: np.ndarray
    categories: np.ndarray
    numbers: np.ndarray
    scores: np.ndarray

    def take(self, keep: np.ndarray) -> "Observations":
        """Keep the rows at some positions, or where a mask is true."""
        return Observations(*(getattr(self, each.name)[keep] for each in fields(self)))

    def covariates(self) -> np.ndarray:
        """Return the adjustments as standardised columns, with one for each category but the first."""
        indicators = [each[:, None] == np.unique(each)[1:] for each in self.categories.T]
        columns = np.hstack([self.numbers[:, np.ptp(self.numbers, axis=0) > 0], *indicators])
        centred = columns - self.weight @ columns / self.weight.sum()
        return centred / centred.std(axis=0)


def arrange(
    uses: Readings,
    other: Readings | None,
    by: str,
    *,
    unit: str | None = None,
    adjust: tuple[str, ...] = (),
    reference: object = None,
    kind: Kind = "auto",
    period: str | float | None = None,
) -> tuple[Design, Observations, Observations | None]:
    """Return the design, and the observations of the uses and of the other text. Neither may have missing values."""
    values = uses.table[by]
    trend = is_trend(uses.table, by, kind, reference)
    if by in adjust:
        raise InputError(f"{by!r} cannot be both compared and held constant. Take it out of --adjust.")
    categories = [name for name in adjust if _is_category(uses.table[name])]
    for name in categories:  # only text like the uses says anything about their tone
        other = other and other.take(other.table[name].isin(uses.table[name].unique()).to_numpy())
    if other and trend:
        other = other.take(other.table[by].between(values.min(), values.max()).to_numpy(bool))
    groups = _groups(pd.concat([values, other.table[by]]) if other else values, trend, period)
    groups = groups.set_categories(groups[: len(values)].remove_unused_categories().categories)
    names = tuple(groups.categories)
    if (np.bincount(groups.codes[: len(values)]) >= MIN_TEXTS).sum() > _MAX_CATEGORIES:
        raise InputError(f"{by!r} has over {_MAX_CATEGORIES} groups. Choose a coarser column or --period.")
    design = Design(by, names, trend, unit, adjust, None if reference is None else _group_named(reference, names))

    def observations(readings: Readings, codes: np.ndarray) -> Observations:
        table, size = readings.table, len(codes)
        levels = [pd.factorize(table[name])[0] for name in categories]
        numbers = [_numbers(table[name]) for name in adjust if name not in categories]
        return Observations(
            group=codes.astype(np.int64),
            position=_numbers(table[by]) if trend else np.zeros(size),
            unit=unit_codes(table, unit),
            text=table["text_id"].to_numpy(),
            weight=counted_once(table),
            categories=np.reshape(levels, (len(levels), size)).T,
            numbers=np.reshape(numbers, (len(numbers), size)).T,
            scores=readings.scores.reshape(size, -1),
        )

    own, rest = np.split(groups.codes, [len(values)])
    shared = rest >= 0  # other text counts only in the groups that have uses
    tone = observations(other.take(shared), rest[shared]) if other and shared.any() else None
    return design, observations(uses, own), tone


def is_trend(table: pd.DataFrame, by: str, kind: Kind = "auto", reference: object = None) -> bool:
    """Tell whether a column of the uses gives a trend or groups, and refuse one that gives neither."""
    if by == "word":
        raise InputError(
            "Each word is compared with itself, so --by cannot be the word. `emostore profile` shows words."
        )
    values = table.drop_duplicates("text_id")[by].dropna()
    distinct = table[by].nunique()
    if distinct < 2:
        raise TooLittleDataError(f"All uses have the same {by!r}, which leaves nothing to compare. Change --by.")
    if kind == "trend":
        if not _is_quantity(values):
            raise InputError(f"A trend needs numbers or dates, but {by!r} holds text. Mend its cells, or drop --kind.")
        if reference is not None:
            raise InputError("A trend has no reference group. Leave out --reference or --kind.")
        return True
    is_ordered = _is_quantity(values) and not _names_ids(by)
    is_measured = is_ordered and (values.dtype.kind == "M" or (values % 1 != 0).any())
    if not is_measured and len(values) >= MIN_TEXTS and values.nunique() > (0.9 if is_ordered else 0.5) * len(values):
        remedy = " If it is a quantity, set --kind to trend." if _is_quantity(values) else ""
        raise InputError(
            f"{by!r} looks like a column of ids: it has {values.nunique():,} values in {len(values):,} texts. Give "
            f"--by a column that many texts share, such as a forum or a year; ids belong in --unit.{remedy}"
        )
    return is_ordered and kind == "auto" and reference is None and distinct > 2


def people_column(columns: list[str]) -> str | None:
    """Return the first column whose name says that it holds the texts' authors."""
    return next(filter(_PEOPLE.fullmatch, columns), None)


def name_of(value: object) -> str:
    """Write a value as a group's name: 1970 and not 1970.0, and a date without its time of day."""
    if isinstance(value, pd.Timestamp):
        return value.date().isoformat()
    if isinstance(value, tuple):
        return "+".join(value) or "no label"
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _names_ids(column: str) -> bool:
    """Tell whether a column's name says that its numbers are codes, which have no order."""
    return bool(_ID_NAME.search(column) or _PEOPLE.fullmatch(column))


def _is_quantity(values: pd.Series) -> bool:
    return values.dtype.kind in "iufM"


def _is_category(values: pd.Series) -> bool:
    """Tell whether a column of --adjust is held constant value by value, or as a straight line."""
    distinct = values.nunique()
    if _is_quantity(values) and distinct > MAX_PERIODS and not _names_ids(str(values.name)):
        return False
    if distinct > _MAX_CATEGORIES:
        raise InputError(
            f"{values.name!r} has {distinct:,} values, and --adjust takes at most {_MAX_CATEGORIES}. If they are ids, "
            "give the column as --unit."
        )
    return True


def _numbers(values: pd.Series) -> np.ndarray:
    """Return numbers as they are, and dates as years with a fraction."""
    if values.dtype.kind == "M":
        return 1970 + ((values.to_numpy() - np.datetime64("1970", "D")) / np.timedelta64(1, "D")) / _DAYS_A_YEAR
    return values.to_numpy(float)


def dates_of(years: np.ndarray) -> np.ndarray:
    """Return the dates at a trend's positions."""
    return np.datetime64("1970", "s") + ((years - 1970) * _DAYS_A_YEAR * 86_400).astype("timedelta64[s]")


def _groups(values: pd.Series, trend: bool, period: str | float | None) -> pd.Categorical:
    """Return each value's group or period, which `period` may size. A period of numbers is named by its start."""
    if period is None:
        if values.dtype == object:  # such as tuples of labels
            values = values.map(name_of)
        is_code = not trend and values.dtype.kind in "iu"  # as groups, whole numbers are never joined
        return _as_groups(values, name_of) if is_code else pd.Categorical(groups_of(values))
    if values.dtype.kind == "M":
        if period in _CALENDAR:
            return _as_groups(values.dt.to_period(_CALENDAR[str(period)]), lambda each: str(each).partition("/")[0])
        values = values.dt.year
    elif not _is_quantity(values):
        raise InputError(f"--period needs numbers or dates, but {values.name!r} holds text. Leave it out.")
    width = float(pd.to_numeric(10 if period == "decade" else period, errors="coerce"))
    if not 0 < width < np.inf:
        raise InputError(f"--period is a length such as 10 or, for dates, {', '.join(_CALENDAR)}; not {period!r}.")
    starts = np.floor(values.astype(float) / width + 1e-9) * width
    return _as_groups(starts, lambda start: f"{start:.12g} to {start + width:.12g}")


def _as_groups(values: pd.Series, name: Callable[[Any], str]) -> pd.Categorical:
    codes, distinct = pd.factorize(values, sort=True)
    return pd.Categorical.from_codes(codes, pd.Index(list(map(name, distinct))))


def _group_named(wanted: object, groups: tuple[str, ...]) -> str:
    """Find a group by its name, in any letter case, or a period by its start."""
    name = name_of(wanted).strip()
    near = [each for each in groups if name.casefold() in (each.casefold(), each.partition(" to ")[0])]
    if name not in groups and len(near) != 1:
        raise unknown("group", name, groups)
    return name if name in groups else near[0]
