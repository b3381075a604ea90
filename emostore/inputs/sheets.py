"""Coding sheets as they come back: any table with a column `use_id`."""

import os
import re
from collections.abc import Sequence
from typing import TypeAlias

import pandas as pd

from emostore.errors import InputError
from emostore.inputs.cells import Row
from emostore.inputs.formats import read_table
from emostore.inputs.formats.frames import frame_table
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.parts import named_paths
from emostore.inputs.sources import File
from emostore.inputs.table import Table

Sheet: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Sheets: TypeAlias = Sheet | Sequence[Sheet]

_REMEDY = "A sheet needs its header and its column use_id, as `emostore sheet` wrote them."


def read_sheets(given: Sheets) -> list[Table]:
    """Read files, patterns or DataFrames. A file that is named twice counts once."""
    tables: dict[object, Table] = {}
    for number, each in enumerate([given] if isinstance(given, str | os.PathLike | pd.DataFrame) else given):
        if isinstance(each, pd.DataFrame):
            tables[number] = frame_table("The table of codes", each)
            continue
        for path in named_paths(each):
            # Excel may save the contexts in any encoding. They are never read, so only the codes must be UTF-8.
            file = File(path, errors="replace")
            try:
                tables[path.resolve()] = read_table(file, TableSpec(_has_ids, remedy=_REMEDY))
            except InputError as error:
                raise InputError(re.sub(", or name its encoding.*", ".", error.message)) from None
    if not tables:
        raise InputError("--codes names no sheet. Give the file that `emostore sheet` wrote, with its codes.")
    return list(tables.values())


def _has_ids(cells: Row) -> bool:
    return any(cell in ("use_id", "use id", "useid") for cell in cells)
