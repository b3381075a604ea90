"""SemEval-2018 Task 1, E-c: tweets with one 0/1 column for each of eleven emotions."""

import re
from collections.abc import Mapping

from emostore.inputs.cells import Row, folded
from emostore.inputs.formats import read_table
from emostore.inputs.grid import TableSpec
from emostore.inputs.sources import FilePath, find_file
from emostore.inputs.table import Table

LABELS = (
    *("anger", "anticipation", "disgust", "fear", "joy", "love"),
    *("optimism", "pessimism", "sadness", "surprise", "trust"),
)
# Not html.unescape, which would also turn the "&not" of "this&nothing" into a symbol.
_ESCAPES = {r"\n": "\n", r"\r": "\r", "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


def is_header(cells: Row) -> bool:
    """Whether `cells`, case-folded, are the header of an E-c file."""
    return {"id", "tweet", *LABELS} <= set(cells)


def is_unlabelled(table: Table) -> bool:
    """Whether `table` is the test file that was given out with `NONE` for every label."""
    cells = (cell for label in LABELS for cell in table.column(label))
    return is_header(folded(table.header)) and all(cell.strip().upper() == "NONE" for cell in cells)


def decode_tweet(tweet: str) -> str:
    """Return a tweet as it was written."""
    return _ESCAPE.sub(lambda match: _ESCAPES[match[0]], tweet)


def read_splits(files: Mapping[str, FilePath], encoding: str) -> list[Table]:
    """Return those of the English train, dev and gold test files that are among `files`.

    The test file under its other name is read only if it is labelled or alone.
    """
    tables = [table for split in ("train", "dev") if (table := _read(files, split, encoding))]
    test = _read(files, "test-gold", encoding) or _read(files, "test", encoding)
    if test and not (tables and is_unlabelled(test)):
        tables.append(test)
    return tables


def _read(files: Mapping[str, FilePath], split: str, encoding: str) -> Table | None:
    file = find_file(files, rf"2018-E-c-En-{split}\.(txt|tsv|csv|xlsx)")
    spec = TableSpec(is_header, remedy="It needs SemEval's header: ID, Tweet and the eleven emotions.")
    return read_table(file, encoding, spec) if file else None
