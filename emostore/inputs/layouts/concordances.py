"""A concordance, as AntConc, Sketch Engine, CQPweb and quanteda save it: a word between its left and right context."""

import re

from emostore.inputs.table import Table

COLUMNS = (
    r"left([ _.]?context)?|context[ _.]?(left|before)|pre",
    r"node|kwic|hit|key[ _.]?word|query[ _.]?item|match|form|word",
    r"right([ _.]?context)?|context[ _.]?(right|after)|post",
)
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]”]|n?['’](?:t|s|d|m|ll|re|ve)\b")


def plain(table: Table) -> Table:
    """Return the table with a column `text` of the three parts, unless it has one."""
    if table.find("text") is not None:
        return table
    names = [next(name for name in table.header if re.fullmatch(each, name, re.IGNORECASE)) for each in COLUMNS]
    lines = zip(*map(table.cells, names), strict=True)
    return table.with_columns({"text": [_joined(_joined(left, node), right) for left, node, right in lines]})


def _joined(first: str, second: str) -> str:
    return first + second if _NO_SPACE_BEFORE.match(second) else f"{first} {second}".strip()
