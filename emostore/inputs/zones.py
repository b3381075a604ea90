"""Time zones as people write them. pandas knows few names, and reads `GMT+9` as nine hours behind, as POSIX does."""

import re
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import pandas as pd

# CST is North America's, as in e-mail, and BST is Britain's. Neither IST nor AST has a usual meaning.
HOURS_AHEAD = {
    **{"UT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{
        "WAT": 1,
        "CAT": 2,
        "SAST": 2,
        "EAT": 3,
        "PKT": 5,
        "NPT": 5.75,
        "ICT": 7,
        "WIB": 7,
        "HKT": 8,
        "SGT": 8,
        "PHT": 8,
    },
    **{"JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"NST": -3.5, "NDT": -2.5, "ADT": -3, "BRT": -3, "ART": -3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5},
    **{"MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10},
}
_PLACES = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}
_CLOCK = r"(\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp]\.?[Mm]\.?)?)"
_OFFSET = re.compile(
    rf"{_CLOCK} ?\(?(?:GMT|UTC?)? ?([-+−])(\d\d?)(?::?(\d\d))?(?!\d)\)?(?: ?[(\[].*[)\]]| [A-Z]{{3,4}}\b)?"
)
_NAME = re.compile(rf"{_CLOCK} ?[(\[]?\b((?![AP]M\b|UTC|GMT)[A-Z]{{2,5}}|[A-Z][a-z]+(?:/[A-Za-z_-]+)+)\b[)\]]?")


def with_offset(time: str) -> str:
    """Return a time with its zone as an offset, such as `+0900`. It is empty if the zone is unknown."""
    if found := _OFFSET.search(time):
        minutes = (60 * int(found[3]) + int(found[4] or 0)) * (1 if found[2] == "+" else -1)
    elif not (found := _NAME.search(time)):
        return time
    elif found[2] in HOURS_AHEAD:
        minutes = round(60 * HOURS_AHEAD[found[2]])
    else:
        try:  # A place's offset depends on the day.
            local = pd.Timestamp(time[: found.end(1)] + time[found.end() :]).to_pydatetime(warn=False)
            offset = ZoneInfo(_PLACES.get(found[2], found[2])).utcoffset(local)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            return ""
        minutes = round(offset.total_seconds() / 60) if offset else 0
    sign = "-" if minutes < 0 else "+"
    return f"{time[: found.end(1)]} {sign}{abs(minutes) // 60:02}{abs(minutes) % 60:02}{time[found.end() :]}"


def has_unknown_zone(time: str) -> bool:
    """Whether a time names a zone that has no one meaning."""
    return bool(_NAME.search(time)) and not with_offset(time)
