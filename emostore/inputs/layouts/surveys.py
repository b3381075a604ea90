"""Qualtrics and SurveyMonkey, whose exports have further header rows below the names of the columns."""

import re

from emostore.errors import InputError
from emostore.inputs.cells import folded
from emostore.inputs.table import Table

# Qualtrics' workbooks have only the questions, and SurveyMonkey has the kinds of answer.
QUALTRICS_QUESTION = "response id"
OTHER_HEADER_CELL = r"""\{["']importid["'].*|open-ended response"""

_HEADER_CELL = re.compile(f"{QUALTRICS_QUESTION}|{OTHER_HEADER_CELL}")


def plain(table: Table) -> Table:
    """Return the responses alone."""
    if table.offset:
        return table
    rows = enumerate(table.rows[:2], 1)
    count = max(at for at, row in rows if any(map(_HEADER_CELL.fullmatch, folded(row))))
    if count == len(table):
        raise InputError(f"{table.name} has no responses below its header rows.")
    return table.without_first(count)
