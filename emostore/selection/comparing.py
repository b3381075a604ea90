"""Apply one comparison of a condition to a column, reading its values as the column's own type."""

import operator
import re
import unicodedata
from contextlib import suppress

import numpy as np
import pandas as pd

from emostore.errors import InputError, unknown
from emostore.inputs import cells
from emostore.selection.conditions import Comparison, Outcome
from emostore.selection.ordered import label_positions, missing_codes

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_LABEL_COLUMNS = ("labels", "span_labels")
_MOST_SUGGESTED = 2_000
# The year comes first, or the month is a word. 03/04/2020 could be either of two days.
_PLAIN_DATE = re.compile(
    r"\d{4}(?:-?Q[1-4]|[-/]\d\d?(?:[-/]\d\d?(?:[T ][\d:.]+)?)?)?|[\d ]*[a-z]{3,}[\d ,]* \d{4}", re.I
)


def compared(comparison: Comparison, column: pd.Series, *, may_hold_codes: bool = False) -> Outcome:
    """Compare each value of a typed column. With `may_hold_codes`, a code such as -99 is neither low nor high."""
    if column.name in _LABEL_COLUMNS:  # a row passes if any of its labels does
        labels = column.reset_index(drop=True).explode().rename("label")
        found = pd.Series(compared(comparison, labels).may_hold).groupby(labels.index.to_numpy()).any().to_numpy(bool)
        return Outcome(found, ~found)
    if comparison.test == "missing":
        return Outcome(column.isna().to_numpy(), column.notna().to_numpy())

    if isinstance(column.dtype, pd.CategoricalDtype):  # it may know values that no row has
        positions, distinct = column.cat.codes.to_numpy(), column.cat.categories
    else:
        positions, distinct = pd.factorize(column)
    values = pd.Series(distinct, name=column.name)
    is_known = np.ones(len(values), bool)
    if comparison.test == "contains":
        part = _folded(comparison.values[0])
        holds = np.array([part in _folded(str(each)) for each in values.tolist()], bool)
    elif values.dtype.kind == "M":
        holds = _of_dates(comparison, values)
    elif values.dtype.kind in "iuf":
        numbers = values.astype(float)
        holds = _of_numbers(comparison.test, numbers, [_number(text, values) for text in comparison.values])
        if may_hold_codes and comparison.test in _ORDERS:
            is_known = ~numbers.isin(missing_codes(numbers)).to_numpy()
    elif comparison.test in _ORDERS:
        holds, is_known = _of_periods(comparison, values)
    elif values.dtype.kind == "b":
        holds = values.isin([_flag(text, values) for text in comparison.values]).to_numpy(bool)
    else:
        holds = _among(comparison.values, values.astype(str))
    # A missing value has the position -1, which is the one that is appended.
    return Outcome(np.append(holds & is_known, False)[positions], np.append(~holds & is_known, False)[positions])


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _among(wanted: tuple[str, ...], values: pd.Series) -> np.ndarray:
    """Find each text as it is spelt, or else in any letter case. One that no row has is probably a slip."""
    spelt = set(values.tolist())
    found = values.isin(wanted).to_numpy(bool)
    if others := [text for text in wanted if text not in spelt]:
        folded = [_folded(each) for each in values.tolist()]
        known = set(folded)
        if strange := [text for text in others if _folded(text) not in known]:
            suggested = [each[:60] for each in values[:_MOST_SUGGESTED]]
            raise unknown(f"value of {values.name!r} in --where:", strange[0][:60], suggested)
        found = found | pd.Series(folded).isin([_folded(text) for text in others]).to_numpy()
    return found


def _number(text: str, values: pd.Series) -> float:
    with suppress(ValueError):
        if np.isfinite(number := float(text.replace("−", "-"))):
            return number
    raise InputError(f"--where compares {values.name!r}, which holds numbers, with {text[:60]!r}. Give a number.")


def _flag(text: str, values: pd.Series) -> bool:
    if (flag := cells.to_flag(_folded(text))) is None:
        raise InputError(f"--where compares {values.name!r} with {text[:60]!r}. Give yes or no.")
    return bool(flag)


def _of_numbers(test: str, numbers: pd.Series, wanted: list[float]) -> np.ndarray:
    return (_ORDERS[test](numbers, wanted[0]) if test in _ORDERS else numbers.isin(wanted)).to_numpy(bool)


def _of_dates(comparison: Comparison, dates: pd.Series) -> np.ndarray:
    """A year, month or day stands for all its moments, so `date<=2020-03` includes the last evening of March."""
    holds = np.zeros(len(dates), bool)
    for text in comparison.values:
        period = _period(text, dates)
        own = dates.dt.to_period(period.freqstr)
        holds |= _ORDERS.get(comparison.test, operator.eq)(own, period).to_numpy(bool)
    return holds


def _period(text: str, dates: pd.Series) -> pd.Period:
    with suppress(ValueError, OverflowError):
        if _PLAIN_DATE.fullmatch(plain := text.strip().removesuffix("Z")):
            return pd.Period(plain)
    raise InputError(
        f"--where compares {dates.name!r}, which holds dates, with {text[:60]!r}. Write 2020, 2020-03 or 2020-03-31, "
        "and any time in UTC."
    )


def _of_periods(comparison: Comparison, values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Order labels such as 1970s or 2019-Q3. Return which pass, and which have a place in the order."""
    names, (wanted,) = values.astype(str), comparison.values
    places = label_positions(list(dict.fromkeys([*names, wanted])))
    positions = names.map(places).astype(float)
    if wanted not in places or positions.notna().mean() < 0.5:
        raise InputError(
            f"--where cannot tell which values of {values.name!r} are {comparison.test} {wanted[:60]!r}, since the "
            "column holds text. Use =, != or `in`."
        )
    return _of_numbers(comparison.test, positions, [places[wanted]]), positions.notna().to_numpy()
