"""Read NRC's lexicons and a user's own, and write one in NRC's layout."""

import csv
import math
import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd

from emostore.atomic import replacing
from emostore.errors import InputError
from emostore.inputs import nrc
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.grid import NoTableError
from emostore.inputs.labels import UNSTORABLE, label_name, normalise
from emostore.inputs.lexicon_layouts import LAYOUTS, SPEC, in_language, read_entries
from emostore.inputs.records import Lexicon
from emostore.inputs.sources import ARCHIVE_DEPTH, COMPRESSED, files_in, find_file, is_bundle, locate, read_file
from emostore.inputs.table import Table, quoted, read_table
from emostore.outputs import check_output

NRC_HEADER = ("word", "emotion", "emotion-intensity-score")
# A spreadsheet runs a cell that starts with one of these, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@]")


def read_lexicon(source: str | os.PathLike[str], *, encoding: str = "utf-8", language: str = "en") -> Lexicon:
    """Read a fetched name, one of NRC's files or zips, or a table of words and emotions, long or wide.

    Words and emotions are lower-cased, zero scores are dropped, and entries are sorted by word and emotion. In one of
    NRC's translations, entries that share a translation are joined, with the highest score for each emotion;
    `language` chooses the column where there are several.
    """
    with _read_table(locate(source), encoding).checked() as table:
        table, is_translated = in_language(table, language)
        scores = _collect(table, is_translated)
    name = nrc.recognise(table.name, scores)
    dropped = nrc.SENTIMENTS if nrc.is_emolex(scores) else frozenset()
    entries = sorted((*pair, score) for pair, score in scores.items() if score > 0 and pair[1] not in dropped)
    if not entries:
        raise InputError(f"{table.name} has no entry with a score above zero. {LAYOUTS}")
    checksums = {table.name: table.checksum}
    origin = CATALOG[name].origin(checksums, table.name) if name else own_origin(table.name, checksums)
    return Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), origin)


def check_lexicon_output(path: str | os.PathLike[str], inputs: Iterable[object] = (), *, flag: str = "--out") -> Path:
    """Return the path to write a lexicon to, or refuse it. Only a lexicon in the written layout is replaced."""
    if Path(path).suffix.lower() in (".json", ".jsonl", ".xlsx", ".parquet", ".zip", *COMPRESSED):
        raise InputError("A lexicon is written as text in NRC's layout. End its name in .txt, .tsv or .csv.")
    return check_output(path, inputs, flag=flag, is_earlier_result=_was_written)


def _was_written(path: Path) -> bool:
    with path.open("rb") as file:
        return tuple(re.split("[\t,]", file.readline(100).decode("latin-1").strip())) == NRC_HEADER


def write_lexicon(entries: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `word`, `emotion` and `score` in the layout of NRC's intensity lexicon v1: with tabs or, in a .csv, commas.

    A cell that a spreadsheet would run as a formula gets an apostrophe before it, which `read_lexicon` removes.
    """
    target, rows = check_lexicon_output(path), [NRC_HEADER]
    separator = "," if target.suffix.lower() == ".csv" else "\t"
    for word, emotion, score in entries[["word", "emotion", "score"]].itertuples(index=False):
        if not (math.isfinite(score) and score >= 0):
            raise InputError(f"Cannot write the score {score} of {word!r} for {emotion}: scores are 0 or more.")
        rows.append((_guarded(normalise(word)), _guarded(label_name(emotion)), repr(float(score))))
    try:
        with replacing(target) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror}. Choose another with --out.") from None


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    cell = normalise(cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_table(path: Path, encoding: str) -> Table:
    if is_bundle(path):
        inside = files_in(path, ARCHIVE_DEPTH)
        files = [file for pattern in nrc.FILES if (file := find_file(inside, pattern))]
    else:
        files = [read_file(path)]
    if len(files) != 1:
        held = " and ".join(file.name for file in files) or "none of NRC's lexicons"
        raise InputError(f"{path.resolve().name} holds {held}. Give the path of the one file to read.")
    try:
        return read_table(files[0], encoding, SPEC)
    except NoTableError as error:
        raise InputError(f"{error} {LAYOUTS}") from None


def _collect(table: Table, is_translated: bool) -> dict[tuple[str, str], float]:
    scores: dict[tuple[str, str], float] = {}
    first_rows: dict[tuple[str, str], int] = {}
    # A lexicon repeats few spellings many times.
    word_of, emotion_of = cache(_unguarded), cache(lambda cell: label_name(_unguarded(cell)))
    for row, written_word, written_emotion, score in read_entries(table):
        word, emotion = pair = word_of(written_word), emotion_of(written_emotion)
        if is_translated and word in ("", "no translation"):
            continue
        first = first_rows.setdefault(pair, row)
        if UNSTORABLE.search(word + emotion):
            table.fault(row, "the row holds a NUL or half of a character, which cannot be stored. Remove it.")
        elif not (word and emotion):
            table.fault(row, f"the {'emotion' if word else 'word'} is missing. Fill it in, or remove the row.")
        elif score < 0:
            table.fault(row, f"the score {score:g} is negative. Scores say how strong an emotion is, from 0 up.")
        elif is_translated:
            scores[pair] = max(score, scores.get(pair, 0))
        elif scores.setdefault(pair, score) != score:
            scored = f"{quoted(word)} has the score {score:g} for {quoted(emotion)}"
            table.fault(row, f"{scored}, but {scores[pair]:g} on {table.where(first)}. Keep one.")
    return scores
