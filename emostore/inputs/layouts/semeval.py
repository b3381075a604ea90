"""SemEval-2018 Task 1, E-c: tweets with one 0/1 column for each of eleven emotions."""

import re
from collections.abc import Mapping

from emostore.inputs.cells import Row
from emostore.inputs.formats import read_table
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.sources import File, FilePath, find_file
from emostore.inputs.table import Table

LABELS = (
    *("anger", "anticipation", "disgust", "fear", "joy", "love"),
    *("optimism", "pessimism", "sadness", "surprise", "trust"),
)
COLUMNS = ("id", "tweet", *LABELS)
# Not html.unescape, which would also turn the "&not" of "this&nothing" into a symbol.
_ESCAPES = {r"\n": "\n", r"\r": "\r", "&amp;": "&", "&lt;": "<", "&gt;": ">"}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))


def _is_header(cells: Row) -> bool:
    """Whether `cells`, case-folded, are the header of an E-c file."""
    return set(COLUMNS) <= set(cells)


def is_unlabelled(table: Table) -> bool:
    """Whether `table` is the test file that was given out with `NONE` for every label."""
    return all(cell.strip().upper() == "NONE" for label in LABELS for cell in table.column(label))


def plain(table: Table) -> Table:
    """Return the table with its tweets as they were written, and with no label where it says `NONE`."""
    tweets = [_ESCAPE.sub(lambda match: _ESCAPES[match[0]], tweet) for tweet in table.column("tweet")]
    labels = {label: [""] * len(table) for label in LABELS} if is_unlabelled(table) else {}
    return table.with_columns({"tweet": tweets, **labels})


def split_files(files: Mapping[str, FilePath], encoding: str) -> list[File]:
    """Return those of the English train, dev and gold test files that are among `files`.

    The test file under its other name is read only if it is labelled or alone.
    """

    def find(split: str) -> File | None:
        return find_file(files, rf"2018-E-c-En-{split}\.(txt|tsv|csv|xlsx)", encoding)

    splits = [file for split in ("train", "dev") if (file := find(split))]
    spec = TableSpec(_is_header, remedy="It needs SemEval's header: ID, Tweet and the eleven emotions.")
    test = find("test-gold") or find("test")
    if test and not (splits and is_unlabelled(read_table(test, spec))):
        splits.append(test)
    return splits
