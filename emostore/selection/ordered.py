"""Find the order in a column as people fill it in: labels such as "1970s" or "2019-Q3", and codes such as -99."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

_CODE = re.compile(r"-[1-9]|-?(?:6{2,}|7{2,}|8{2,}|9*[6-9](?<=9.)|9)")  # as SPSS and the large surveys use them
_HEDGE = re.compile(r"^(?:circa|about|ca?\.?) ?(?=\d)|[\[\]()?~]")
_NUMBER = r"(-?(?:0|[1-9]\d{0,14})(?:\.\d+)?)"
_YEAR = r"([12]\d{3})"
_SEASONS = {"winter": 1, "spring": 2, "summer": 3, "autumn": 4, "fall": 4}
_SEASON = f"({'|'.join(_SEASONS)})"
_YEAR_AND_TWO_DIGITS = rf"{_YEAR}[-–/](\d\d)"
_COUNTED = re.compile(r"(\D*?)(\d+)(\D*)")


def _part_of_year(year: str, part: str | int, parts: float) -> float:
    return int(year) + (int(part) - 0.5) / parts


def _years_to(first: str, last_digits: str) -> float:
    """Return the middle of a run of years such as 1970-74 or 1999/00."""
    return int(first) + (int(last_digits) - int(first)) % 100 / 2


# Each pattern of a label, with the number at the middle of what it names. The first that fits is taken.
_MIDDLES: dict[str, Callable[..., float]] = {
    _NUMBER: float,
    r"(\d{3}0|[2-9]0)['’]?s": lambda start: int(start) + 4.5,
    r"(\d\d?)(?:st|nd|rd|th) c(?:entury|\.)?": lambda count: int(count) * 100 - 50,
    rf"{_YEAR}[-_/ ]?q([1-4])": lambda year, quarter: _part_of_year(year, quarter, 4),
    rf"q([1-4])[-_/ ]?{_YEAR}": lambda quarter, year: _part_of_year(year, quarter, 4),
    rf"{_YEAR}[-_/ ]?[hs]([12])": lambda year, half: _part_of_year(year, half, 2),
    rf"{_YEAR}[-_/ ]?w(\d\d?)": lambda year, week: _part_of_year(year, week, 53),
    rf"{_YEAR}[-_/m](0?[1-9]|1[0-2])": lambda year, month: _part_of_year(year, month, 12),
    rf"(0?[1-9]|1[0-2])[-/]{_YEAR}": lambda month, year: _part_of_year(year, month, 12),
    rf"{_YEAR}-(\d\d)-(\d\d)(?:[t ].*)?": lambda year, month, day: _part_of_year(
        year, (int(month) - 1) * 31 + int(day), 12 * 31
    ),
    rf"{_SEASON},? {_YEAR}": lambda season, year: _part_of_year(year, _SEASONS[season], 4),
    rf"{_YEAR}[- ]{_SEASON}": lambda year, season: _part_of_year(year, _SEASONS[season], 4),
    _YEAR_AND_TWO_DIGITS: _years_to,
    rf"{_YEAR}/{_YEAR}": lambda first, last: (int(first) + int(last)) / 2,
    rf"{_NUMBER} ?(?:-|–|to) ?{_NUMBER}(?: years?(?: old)?)?": lambda first, last: (float(first) + float(last)) / 2,
    rf"(?:<=?|≤|under|below|before|pre-?) ?{_NUMBER}": lambda last: float(last) - 0.5,
    rf"(?:>=?|≥|over|above|after|post-) ?{_NUMBER}": lambda first: float(first) + 0.5,
    rf"{_NUMBER} ?(?:\+|(?:or|and) (?:over|older|more|above|later))": lambda first: float(first) + 0.5,
}


def label_positions(labels: Iterable[str], *, counted: bool = False) -> dict[str, float]:
    """Map each label that names a number, a range or a period to its middle. Periods of time are given in years.

    With `counted`, labels that differ only in one whole number, such as "wave 2" and "wave 3", stand for that number.
    """
    tidy = {label: _HEDGE.sub("", " ".join(label.lower().split())) for label in labels}
    # "2010-11" is November, unless the column's other labels show that it means two years.
    pairs = [found for text in tidy.values() if (found := re.fullmatch(_YEAR_AND_TWO_DIGITS, text))]
    are_years = any(int(each[2]) not in range(1, 13) for each in pairs) or all(
        (int(each[1]) + 1) % 100 == int(each[2]) for each in pairs
    )
    middles = {_YEAR_AND_TWO_DIGITS: _years_to} | _MIDDLES if are_years else _MIDDLES
    patterns = [(re.compile(pattern), middle) for pattern, middle in middles.items()]
    positions = {}
    for label, text in tidy.items():
        for pattern, middle in patterns:
            if found := pattern.fullmatch(text):
                positions[label] = float(middle(*found.groups()))
                break
    if counted and len(positions) < len(tidy):
        parts = {label: found for label, text in tidy.items() if (found := _COUNTED.fullmatch(text))}
        if len(parts) > len(positions) and len({(each[1], each[3]) for each in parts.values()}) == 1:
            return {label: float(found[2]) for label, found in parts.items()}
    return positions


def missing_codes(distinct: ArrayLike) -> list[float]:
    """Return those of some distinct numbers that mark a missing value, such as -99 among ages or 0 among years.

    A code looks like one, and lies further from the other values than they lie from each other. Below values that are
    never negative, it needs only to break their steps: see `_negative_codes`.
    """
    numbers = np.sort(np.asarray(distinct, float))
    looks_so = np.array([each % 1 == 0 and bool(_CODE.fullmatch(f"{each:.0f}")) for each in numbers.tolist()], bool)
    if (numbers[~looks_so & (numbers != 0)] >= 1000).all():
        looks_so |= numbers == 0
    plain = numbers[~looks_so]
    has_negative = (plain < 0).any()
    mirrored = numbers[(numbers < 0) & np.isin(-numbers, plain)]
    if len(mirrored) >= 2 and 2 * len(mirrored) > (plain > 0).sum():  # a scale around 0, which it may leave out
        plain = np.union1d(plain, [*mirrored, 0])
    if len(plain) < 3:
        return []
    below, above = numbers[numbers < plain[0]][::-1], numbers[numbers > plain[-1]]
    span = plain[-1] - plain[0]
    if len(below) and below[0] < 0 and not has_negative:
        low_codes = _negative_codes(below, plain)
    else:
        low_codes = _beyond_gap(below, plain[0], span)
    return sorted(low_codes + _beyond_gap(above, plain[-1], span))


def _beyond_gap(outer: np.ndarray, edge: float, width: float) -> list[float]:
    """Return those of some numbers, in order outwards from `edge`, that lie beyond a gap of at least this `width`."""
    gaps = np.abs(np.diff([edge, *outer]))
    return outer[np.logical_or.accumulate(gaps > width - 1e-9)].tolist()


def _negative_codes(below: np.ndarray, plain: np.ndarray) -> list[float]:
    """Return those of some falling numbers that lie beyond a larger step than any between the `plain` values above.

    Once a negative value is real, the next may be too, and values thin out in a tail: a step may then be doubled.
    """
    edge, step = plain[0], np.diff(plain).max()
    for place, number in enumerate(below):
        if edge - number > (2 * step if edge < 0 else step):
            return below[place:].tolist()
        edge, step = number, max(step, edge - number)
    return []
