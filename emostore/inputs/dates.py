"""Dates in their usual spellings, and Unix times, written as ISO 8601."""

import re
import warnings
from collections.abc import Sequence
from datetime import date
from typing import Literal, get_args

import pandas as pd

from emostore.errors import InputError, unknown
from emostore.inputs.cells import MISSING, quoted
from emostore.inputs.zones import has_unknown_zone, with_offset

DateOrder = Literal["auto", "day-first", "month-first", "none"]

MIDNIGHT = " 00:00:00"
"""Left off each date that has it, so that a date's spelling does not depend on which others are read with it."""

_DATE_WORDS = frozenset(
    (
        *("date", "time", "datetime", "timestamp", "ts", "day", "when", "utc", "epoch", "unix", "unixtime", "at"),
        *("created", "posted", "published", "retrieved", "datum", "fecha"),
    )
)
_CLOCK = r"(?:[,T]? ?(?:at )?\d\d?:\d\d.*)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?")
_YEAR_FIRST = re.compile(rf"(\d{{4}})([-/.])(\d\d?)\2(\d\d?)({_CLOCK})")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{{4}}|\d\d)({_CLOCK})")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_NAMED_MONTH = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{_DAY}[- ](?:of )?{_MONTH}|{_MONTH}(?: +{_DAY})?)"
    rf"(?: \d\d:\d\d:\d\d(?: \S+)?)?,?[- ]\d{{4}}{_CLOCK}",  # Twitter and Unix put the time before the year.
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(rf"({_DAY}[- ]{_MONTH}[- ])(\d\d)({_CLOCK})", re.IGNORECASE)


def iso_dates(cells: Sequence[str], name: str, order: DateOrder = "auto") -> list[str]:
    """Return the column `name` as ISO dates in UTC if it holds dates, and otherwise as it is.

    A number is a date only in a column that is named like one, since it may as well be an id.
    """
    if order not in get_args(DateOrder):
        raise unknown("--dates", order, get_args(DateOrder))
    values = [cell for cell in dict.fromkeys(cells) if cell.strip().lower() not in MISSING]
    if order == "none" or not values:
        return list(cells)
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)}
    is_named = "id" not in words and not _DATE_WORDS.isdisjoint(words)
    some = [_tidy(cell) for cell in values[:: len(values) // 500 + 1]]
    if is_named and all(re.fullmatch(r"[1-9]\d{8,18}(\.\d*)?", cell.strip()) for cell in values):
        times = _unix_times(values)
    elif "date" in words and is_named and all(re.fullmatch(r"[1-6]\d{4}(\.\d*)?", cell.strip()) for cell in values):
        days = pd.Series(values).astype(float)  # a spreadsheet's count of days
        times = pd.to_datetime(days, unit="D", origin="1899-12-30", utc=True).dt.round("s")
    elif 5 * sum(_looks_like_date(cell, is_named) for cell in some) >= 4 * len(some):
        values = [cell for cell in values if not _ISO.fullmatch(cell.strip())]
        times = _written_times(values, name, order, is_named)
    else:
        return list(cells)
    written = times.dt.tz_localize(None).dt.floor("s").astype(str).str.removesuffix(MIDNIGHT)
    iso = dict(zip(values, written, strict=True)) if not times.hasnans else {}
    return [iso.get(cell, cell) for cell in cells]


def _tidy(cell: str) -> str:
    return " ".join(cell[:80].split())


def _looks_like_date(cell: str, is_named: bool) -> bool:
    if found := _YEAR_LAST.fullmatch(cell):
        return is_named or found[2] == "/" or len(found[4]) == 4  # 1.2.10 may be a version
    if re.fullmatch(r"[12]\d{3}(0[1-9]|1[0-2])[0-3]\d", cell):
        return is_named
    return any(pattern.fullmatch(cell) for pattern in (_YEAR_FIRST, _NAMED_MONTH, _SHORT_YEAR))


def _unix_times(values: list[str]) -> pd.Series:
    """Read seconds since 1970, or milliseconds, microseconds or nanoseconds. Times after 2100 are something else."""
    seconds = pd.Series(values).astype(float)
    for _ in range(3):
        seconds = seconds.where(seconds < 1e11, seconds / 1000)
    return pd.to_datetime(seconds.where(seconds < 4.1e9) // 1, unit="s", utc=True)


def _written_times(values: list[str], name: str, order: DateOrder, is_named: bool) -> pd.Series:
    tidy = [_tidy(cell) for cell in values]
    is_day_first = order == "day-first" or (order == "auto" and _is_day_first(tidy, name))
    texts = pd.Series(
        [with_offset(_year_first(cell, is_day_first)) if _looks_like_date(cell, is_named) else "" for cell in tidy],
        dtype=str,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns where it finds no one format, and then reads each on its own.
        times = pd.to_datetime(texts, utc=True, errors="coerce")
        times = times.combine_first(pd.to_datetime(texts[times.isna()], format="mixed", utc=True, errors="coerce"))
    if wrong := [cell for cell, failed in zip(values, times.isna(), strict=True) if failed]:
        others = f" and {len(wrong) - 1:,} other values" if len(wrong) > 1 else ""
        remedy = "Correct or empty those cells"
        if has_unknown_zone(_tidy(wrong[0])):
            remedy = "Its time zone is unknown, or has several meanings. Write that as an offset such as +05:30"
        raise InputError(
            f"The column {quoted(name)} holds dates, but {quoted(wrong[0])}{others} cannot be read as such. "
            f"{remedy}, or keep the column as it is written with --dates none."
        )
    return times


def _is_day_first(cells: list[str], name: str) -> bool:
    pairs = {(int(found[1]), int(found[3])): cell for cell in cells if (found := _YEAR_LAST.fullmatch(cell))}
    day_first = next((cell for (first, _), cell in pairs.items() if first > 12), None)
    month_first = next((cell for (_, second), cell in pairs.items() if second > 12), None)
    doubtful = next((cell for (first, second), cell in pairs.items() if first != second), None)
    if day_first and month_first:
        raise InputError(
            f"The column {quoted(name)} has the day first in {quoted(day_first)} and second in {quoted(month_first)}. "
            "Write its dates one way, or keep them as they are written with --dates none."
        )
    if doubtful and not (day_first or month_first):
        raise InputError(
            f"In the column {quoted(name)}, {quoted(doubtful)} may have the day or the month first. "
            "Say which: set --dates to day-first or month-first."
        )
    return bool(day_first)


def _year_first(cell: str, is_day_first: bool) -> str:
    """Rewrite a date so that it has one reading: the year in full and, if it is all numbers, first."""
    if found := _SHORT_YEAR.fullmatch(cell):
        return f"{found[1]}{_full_year(found[2])}{found[3]}"
    if found := _YEAR_FIRST.fullmatch(cell):
        year, _, month, day, clock = found.groups()
    elif found := _YEAR_LAST.fullmatch(cell):
        month, _, day, year, clock = found.groups()
        month, day = (day, month) if is_day_first else (month, day)
    else:
        return cell
    return f"{_full_year(year)}-{month:0>2}-{day:0>2} {clock.lstrip(',T ')}".strip() if int(month) <= 12 else ""


def _full_year(year: str) -> str:
    """Expand a year of two digits to the latest one that is not in the future."""
    return year if len(year) == 4 else f"{19 if int(year) > date.today().year % 100 else 20}{year}"
