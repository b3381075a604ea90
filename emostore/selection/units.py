"""Columns that may make texts depend on each other, such as an author or a thread, and their anonymous copies.

Whether such a column does make uses alike can be seen only once they are read. So a store made with `--by` holds
every column that could, even if the user did not keep it: as numbers, which say only which texts belong together.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from emostore.inputs.records import ANONYMOUS
from emostore.selection.columns import typed

MANY_VALUES = 8
"""A column with fewer values, such as a gender or a star rating, usually describes its texts and is no unit."""

TIED = 0.5
"""The least `tie_to_groups` of a column whose values subdivide the groups."""

_NOBODY = ("[deleted]", "[removed]", "[unknown]", "deleted", "anonymous", "unknown", "na", "n/a", "nan", "null", "none")


def unit_numbers(column: pd.Series) -> np.ndarray:
    """Number a typed column's values from 0, in order of appearance. What names nobody, such as "[deleted]", is -1.

    Fractions are measurements and not names, so a column of them names nobody at all.
    """
    codes, distinct = pd.factorize(column)
    if column.dtype.kind == "f" and (distinct % 1 != 0).any():
        return np.full(len(codes), -1)
    if column.dtype.kind in "iufM":
        return codes
    is_somebody = ~pd.Series(distinct, dtype=str).str.lower().isin(_NOBODY).to_numpy()
    return np.append(np.where(is_somebody, is_somebody.cumsum() - 1, -1), -1)[codes]


def tie_to_groups(units: np.ndarray, groups: np.ndarray) -> float:
    """Return 1 if each unit lies in one group, and about 0 if units are spread over the groups by chance.

    This is the intraclass correlation of group membership. Both arrays hold numbers from 0.
    """
    pairs = _pairs(units)
    chance = _pairs(groups) / max(len(groups) * (len(groups) - 1), 1)
    if not pairs or chance == 1:
        return 0.0
    same_group = _pairs(units * (groups.max() + 1) + groups) / pairs
    return max((same_group - chance) / (1 - chance), 0.0)


def could_be_unit(units: np.ndarray, groups: np.ndarray) -> bool:
    """Tell whether some `unit_numbers` repeat, and are either many or subdivide the `groups`."""
    units, groups = units[units >= 0], groups[units >= 0]
    count = len(np.unique(units))
    if count == len(units):
        return False
    return count >= MANY_VALUES or (count > len(np.unique(groups)) and tie_to_groups(units, groups) >= TIED)


def anonymous_copies(columns: pd.DataFrame, groups: pd.Series | np.ndarray) -> dict[str, np.ndarray]:
    """Return, of some columns of text, those that could be units, as stored numbers under their anonymous names."""
    group_numbers, copies = pd.factorize(groups, use_na_sentinel=False)[0], {}
    for name, column in columns.items():
        units = unit_numbers(typed(column))
        if could_be_unit(units, group_numbers):
            stored = np.where(units < 0, "", (units + 1).astype(str)).astype(object)
            copies[str(name).removesuffix(ANONYMOUS) + ANONYMOUS] = stored
    return copies


def anonymised(sentences: pd.DataFrame, by: str, held: Collection[str] = ()) -> pd.DataFrame:
    """Replace the cells of the columns that were read but not kept by numbers, or drop those that cannot be units.

    A column that a store has already `held`, in either form, is dropped too.
    """
    unkept = [name for name in sentences if name.endswith(ANONYMOUS)]
    known = {name.removesuffix(ANONYMOUS).lower() for name in held}
    new = [name for name in unkept if name.removesuffix(ANONYMOUS).lower() not in known]
    groups = sentences[by] if by in sentences else np.zeros(len(sentences))
    copies = {name: pd.array(cells, dtype=str) for name, cells in anonymous_copies(sentences[new], groups).items()}
    return sentences.drop(columns=unkept).assign(**copies)


def _pairs(codes: np.ndarray) -> int:
    """Count the ordered pairs of rows that have the same code."""
    sizes = np.unique(codes, return_counts=True)[1]
    return int(sizes @ (sizes - 1))
