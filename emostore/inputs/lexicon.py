"""Read NRC's lexicons and a user's own, and write one in NRC's layout."""

import csv
import math
import os
import re
from functools import cache
from pathlib import Path

import pandas as pd

from emostore.atomic import replacing
from emostore.errors import InputError
from emostore.inputs import nrc
from emostore.inputs.cache import locate
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.grid import NoTableError
from emostore.inputs.labels import UNSTORABLE, label_name, normalise
from emostore.inputs.members import is_bundle, read_member
from emostore.inputs.ratings import LAYOUTS, SHAPE, read_ratings
from emostore.inputs.records import Lexicon
from emostore.inputs.table import Table, parse_table, quoted, read_bytes

NRC_HEADER = ("word", "emotion", "emotion-intensity-score")
# A spreadsheet runs a cell that starts with one of these, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@]")


def read_lexicon(source: str | os.PathLike[str], *, encoding: str = "utf-8") -> Lexicon:
    """Read a fetched name, one of NRC's files or zips, or a table of words and emotions, long or wide.

    Words and emotions are lower-cased, zero scores are dropped, and entries are sorted by word and emotion.
    """
    table = _read_table(locate(source), encoding)
    scores = _collect(table)
    name = nrc.recognise(table.name, scores)
    dropped = nrc.SENTIMENTS if nrc.is_emolex(scores) else frozenset()
    entries = sorted((*pair, score) for pair, score in scores.items() if score > 0 and pair[1] not in dropped)
    if not entries:
        raise InputError(f"{table.name} has no entry with a score above zero. {LAYOUTS}")
    checksums = {table.name: table.checksum}
    origin = CATALOG[name].origin(checksums, table.name) if name else own_origin(table.name, checksums)
    return Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), origin)


def lexicon_separator(path: str | os.PathLike[str]) -> str:
    """Return the separator for a lexicon to be written under this name, or refuse the name."""
    ending = Path(path).suffix.lower()
    if ending == ".json":
        raise InputError("A lexicon is written in NRC's layout, not as JSON. End its name in .txt, .tsv or .csv.")
    return "," if ending == ".csv" else "\t"


def write_lexicon(entries: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `word`, `emotion` and `score` in the layout of NRC's intensity lexicon v1: with tabs or, in a .csv, commas.

    A cell that a spreadsheet would run as a formula gets an apostrophe before it, which `read_lexicon` removes.
    """
    separator, rows = lexicon_separator(path), [NRC_HEADER]
    for word, emotion, score in entries[["word", "emotion", "score"]].itertuples(index=False):
        if not (math.isfinite(score) and score >= 0):
            raise InputError(f"Cannot write the score {score} of {word!r} for {emotion}: scores are 0 or more.")
        rows.append((_guarded(normalise(word)), _guarded(label_name(emotion)), repr(float(score))))
    try:
        with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror}. Choose another with --out.") from None


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    cell = normalise(cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_table(path: Path, encoding: str) -> Table:
    if not is_bundle(path):
        name, data = path.name, read_bytes(path)
    elif len(members := [member for pattern in nrc.FILES if (member := read_member(path, pattern))]) == 1:
        name, data = members[0]
    else:
        held = " and ".join(name for name, _ in members) or "none of NRC's lexicons"
        raise InputError(f"{path.resolve().name} holds {held}. Give the path of the one file to read.")
    try:
        return parse_table(name, data, encoding, SHAPE)
    except NoTableError as error:
        raise InputError(f"{error} {LAYOUTS}") from None


def _collect(table: Table) -> dict[tuple[str, str], float]:
    scores: dict[tuple[str, str], float] = {}
    first_rows: dict[tuple[str, str], int] = {}
    # A lexicon repeats few spellings many times.
    word_of, emotion_of = cache(_unguarded), cache(lambda cell: label_name(_unguarded(cell)))
    for row, written_word, written_emotion, score in read_ratings(table):
        word, emotion = pair = word_of(written_word), emotion_of(written_emotion)
        if UNSTORABLE.search(word + emotion):
            raise table.error(row, "the row holds a NUL or half of a character, which cannot be stored. Remove it.")
        if not (word and emotion):
            raise table.error(row, f"the {'emotion' if word else 'word'} is missing. Fill it in, or remove the row.")
        if score < 0:
            raise table.error(row, f"the score {score:g} is negative. Scores say how strong an emotion is, from 0 up.")
        first = first_rows.setdefault(pair, row)
        if scores.setdefault(pair, score) != score:
            scored = f"{quoted(word)} has the score {score:g} for {quoted(emotion)}"
            raise table.error(row, f"{scored}, but {scores[pair]:g} on {table.where(first)}. Keep one.")
    return scores
