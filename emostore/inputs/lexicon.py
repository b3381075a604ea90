"""Read NRC's lexicons and a user's own, and write one in NRC's layout."""

import csv
import locale
import math
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import pandas as pd

from emostore.errors import InputError
from emostore.files.atomic import replacing
from emostore.files.overwriting import check_writable
from emostore.inputs import nrc
from emostore.inputs.catalog import CATALOG, own_origin
from emostore.inputs.cells import (
    MISSING,
    UNSTORABLE,
    Row,
    fold,
    folded,
    is_number,
    normalise,
    quoted,
    to_flag,
    unstorable,
)
from emostore.inputs.formats import read_table
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.layouts.labels import EMOTIONS, label_name, split_labels
from emostore.inputs.records import Lexicon
from emostore.inputs.sources import ARCHIVE_DEPTH, COMPRESSED, File, files_in, find_file, is_bundle, locate
from emostore.inputs.table import Table, shown_columns

NRC_HEADER = ("word", "emotion", "emotion-intensity-score")
# A spreadsheet runs a cell that starts with one of these, and shows it as text after an apostrophe.
_FORMULA = re.compile(r"'*[=+\-@]")

WORD_COLUMNS = ("word", "words", "term", "terms", "english word", "token", "lemma", "phrase")
EMOTION_COLUMNS = ("emotion", "emotions", "affectdimension", "affect", "category", "label", "labels")
SCORE_COLUMNS = ("score", "emotion-intensity-score", "intensity", "rating", "association", "weight", "value", "flag")
# Columns of numbers that rate nothing.
BOOKKEEPING = ("", "id", "index", "#", "no", "no.", "n", "row", "rank", "count", "freq", "frequency", "unnamed: 0")
_ENGLISH = ("english word", "english (en)")
_FURTHER_EMOTION = re.compile(r"(emotion|label|category)[ _.]?[0-9]+|(second|secondary|other)[ _](emotion|label)")

LAYOUTS = "A lexicon has the columns word, emotion and perhaps score, or word and one column for each emotion."

# A row's position, and its word, emotion and score.
Entry = tuple[int, str, str, float]


def read_lexicon(source: str | os.PathLike[str], *, encoding: str = "utf-8", language: str = "en") -> Lexicon:
    """Read a fetched name, one of NRC's files or zips, or a table of words and emotions, long or wide.

    Words and emotions are lower-cased, zero scores are dropped, and entries are sorted by word and emotion. In one of
    NRC's translations, entries that share a translation are joined, with the highest score for each emotion;
    `language` chooses the column where there are several.
    """
    file = _lexicon_file(locate(source), encoding)
    with read_table(file, TableSpec(_is_header, _is_row, word_list=True, remedy=LAYOUTS)).checked() as table:
        table, is_translated = _in_language(table, language)
        scores = _collect(table, is_translated)
    name = nrc.recognise(table.name, scores)
    dropped = nrc.SENTIMENTS if nrc.is_emolex(scores) else frozenset()
    entries = sorted((*pair, score) for pair, score in scores.items() if score > 0 and pair[1] not in dropped)
    if not entries:
        raise InputError(f"{table.name} has no entry with a score above zero. {LAYOUTS}")
    checksums = {table.name: file.checksum()}
    origin = CATALOG[name].origin(checksums, table.name) if name else own_origin(table.name, checksums)
    return Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), origin)


def _unguarded(cell: str) -> str:
    cell = normalise(cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _lexicon_file(path: Path, encoding: str) -> File:
    if is_bundle(path):
        inside = files_in(path, ARCHIVE_DEPTH)
        files = [file for pattern in nrc.FILES if (file := find_file(inside, pattern, encoding))]
    else:
        files = [File(path, encoding=encoding)]
    if len(files) != 1:
        held = " and ".join(file.name for file in files) or "none of NRC's lexicons"
        raise InputError(f"{path.resolve().name} holds {held}. Give the path of the one file to read.")
    return files[0]


def _collect(table: Table, is_translated: bool) -> dict[tuple[str, str], float]:
    scores: dict[tuple[str, str], float] = {}
    first_rows: dict[tuple[str, str], int] = {}
    # A lexicon repeats few spellings many times.
    word_of, emotion_of = cache(_unguarded), cache(lambda cell: label_name(_unguarded(cell)))
    for row, written_word, written_emotion, score in _entries(table):
        word, emotion = pair = word_of(written_word), emotion_of(written_emotion)
        if is_translated and word in ("", "no translation"):
            continue
        first = first_rows.setdefault(pair, row)
        if found := UNSTORABLE.search(word + emotion):
            table.fault(row, unstorable(found[0]))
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


def _is_header(cells: Row) -> bool:
    return (
        len(cells) > 1 and any(cell in (*WORD_COLUMNS, *_ENGLISH) for cell in cells) and not any(map(is_number, cells))
    )


def _is_row(cells: Row) -> bool:
    if len(cells) == 2 and cells[1] in EMOTIONS:
        return True
    return any(map(is_number, cells[1:])) and not all(map(is_number, cells))


def _entries(table: Table) -> Iterator[Entry]:
    """Work out which columns hold what: by their names where those are known, and otherwise by their content."""
    header = folded(table.header)
    unclear = InputError(f"It is not clear which columns of {table.name} hold what. {LAYOUTS}")
    columns = [position for position in range(table.width) if not _is_bookkeeping(table, position)]
    word = _word_column(table, columns)
    numeric = [position for position in columns if position != word and _is_numeric(table, position)]
    textual = [position for position in columns if position != word and position not in numeric]
    emotion, score = table.find(*EMOTION_COLUMNS), table.find(*SCORE_COLUMNS)
    rated = [position for position in columns if header and position != word and header[position] in EMOTIONS]

    only_numbers = emotion is None and score is None and not textual
    if header and (len(rated) > 1 or only_numbers or (rated and rated == numeric)):
        return _wide(table, word, rated, [position for position in numeric if position not in (*rated, emotion, score)])
    if emotion is None and len(textual) == 1:
        emotion = textual[0]
        # Two words of no known role, above more pairs of words, may as well be the first entry.
        if header and not numeric and (rated or table.find(*WORD_COLUMNS) is None):
            raise unclear
    if header and (further := [at for at in textual if at != emotion and _FURTHER_EMOTION.fullmatch(header[at])]):
        raise InputError(
            f"{table.name} has further emotions in the column {quoted(table.header[further[0]])}. "
            "Give each a row of its own, or join a word's emotions with commas."
        )
    unused = [position for position in numeric if position != emotion]
    if emotion is None or word in (emotion, score) or (score is None and len(unused) > 1):
        raise unclear
    return _long(table, word, emotion, unused[0] if score is None and unused else score)


def _in_language(table: Table, language: str) -> tuple[Table, bool]:
    """Return one of NRC's translations with the translated words in place of the English, and whether it is one.

    It has an `English Word` and a `Spanish Word` or the like, or a column for each of many languages.
    """
    if (english := table.find(*_ENGLISH)) is None:
        return table, False
    names = folded(table.header)
    languages = {at: _language_of(name) for at, name in enumerate(names) if at != english and _language_of(name)}
    chosen = [at for at, name in enumerate(names) if at != english and name.endswith(" word")]
    if len(chosen) != 1:
        chosen = [at for at, code in languages.items() if code == language.lower()]
    if languages and not chosen and language != "en":
        raise InputError(
            f"{table.name} has no column for --language {language}. Its columns are {shown_columns(table.header)}. "
            f"End the name of the one to use in '({language})'."
        )
    word = chosen[0] if chosen else english
    header = tuple(
        "word" if at == word else "#" if at == english or at in languages else name
        for at, name in enumerate(table.header)
    )
    return replace(table, header=header), bool(chosen)


def _language_of(column: str) -> str:
    """Return `es` for `spanish`, `spanish word` or `spanish (es)`, and nothing for a name that is no language's."""
    if code := re.search(r"\(([a-z]{2,3})(-\w+)?\)$", column):
        return code[1]
    name = column.removesuffix(" word")
    return locale.locale_alias.get(name, "").partition("_")[0] if len(name) > 3 else ""


def _word_column(table: Table, columns: list[int]) -> int:
    """Return the column named like one of words, or else the first that is not the emotions."""
    named = [name for name in table.header if fold(name) in WORD_COLUMNS or fold(name).endswith(" word")]
    if len(named) > 1 and any(fold(name).endswith(" word") for name in named):
        both = " and ".join(map(quoted, named[:2]))
        raise InputError(f"{table.name} has words in both {both}. Remove the column that is not to be used.")
    if (word := table.find(*WORD_COLUMNS, *named)) is not None:
        return word
    first, *others = [position for position in columns if position != table.find(*EMOTION_COLUMNS)] or [0]
    textual = [position for position in others if not _is_numeric(table, position)]
    if textual and _holds_emotions(table, first) and not _holds_emotions(table, textual[0]):
        return textual[0]
    return first


def _holds_emotions(table: Table, position: int) -> bool:
    return set(map(fold, set(table.column(position, optional=True)))) <= EMOTIONS


def _is_bookkeeping(table: Table, position: int) -> bool:
    name = fold(table.header[position]) if table.header else ""
    if name:
        return name in BOOKKEEPING
    # pandas and R leave the first column unnamed, whether it holds the words or row numbers.
    cells = [cell.strip() for cell in table.column(position, optional=True)]
    counts_rows = position == 0 and table.width > 2 and all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    return not any(cells) or (counts_rows and len(cells) > 1)


def _is_numeric(table: Table, position: int) -> bool:
    """Whether most of a column's cells are scores, so that a faulty one is reported and not read as a name."""
    written = (fold(row[position]) for row in table.rows[:1000] if position < len(row))
    cells = [cell.removesuffix("%") for cell in written if cell not in MISSING]
    return 2 * sum(is_number(cell) or to_flag(cell) is not None for cell in cells) >= max(len(cells), 1)


def _scores(table: Table, position: int, empty: float | None) -> list[float]:
    cells = table.column(position, optional=empty is not None)
    flags = {cell: to_flag(cell) for cell in set(cells)}
    if None not in flags.values() and not any(map(is_number, flags)):
        return [float(bool(flags[cell])) for cell in cells]
    return table.numbers(position, empty=empty)


def _long(table: Table, word: int, emotion: int, score: int | None) -> Iterator[Entry]:
    words, emotions = table.column(word), table.column(emotion)
    if score is not None:
        return zip(range(len(table)), words, emotions, _scores(table, score, None), strict=True)
    names = {cell: split_labels(cell) for cell in set(emotions)}
    unread = [cell for cell in names if names[cell] is None]
    table.fault_cells(emotions, {cell: f"cannot read the emotions {quoted(cell)}. {LAYOUTS}" for cell in unread})
    return ((row, words[row], name, 1.0) for row, cell in enumerate(emotions) for name in names[cell] or [""])


def _wide(table: Table, word: int, known: list[int], others: list[int]) -> Iterator[Entry]:
    """Read one column for each emotion: those with `known` names, and `others` that hold numbers too."""
    words = table.column(word)
    names = {position: table.header[position] for position in known + others}
    scores = {position: _scores(table, table.position(name), 0.0) for position, name in names.items()}
    for position in others:
        if known and max(max(scores[each]) for each in known) <= 1 < max(scores[position]):
            raise InputError(
                f"The column {quoted(names[position])} of {table.name} is not on the emotions' scale of 0 to 1. "
                "Remove it if it is not an emotion."
            )
    return ((row, words[row], names[at], score) for at in names for row, score in enumerate(scores[at]))


def lexicon_target(path: str | os.PathLike[str], flag: str = "--out") -> Path:
    """Return the path to write a lexicon to, or refuse it. Only a lexicon in the written layout is replaced."""
    if Path(path).suffix.lower() in (".json", ".jsonl", ".xlsx", ".parquet", ".zip", *COMPRESSED):
        raise InputError("A lexicon is written as text in NRC's layout. End its name in .txt, .tsv or .csv.")
    return check_writable(path, flag=flag, is_earlier_result=_was_written)


def _was_written(path: Path) -> bool:
    with path.open("rb") as file:
        return tuple(re.split("[\t,]", file.readline(100).decode("latin-1").strip())) == NRC_HEADER


def write_lexicon(entries: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write `word`, `emotion` and `score` in the layout of NRC's intensity lexicon v1: with tabs or, in a .csv, commas.

    A cell that a spreadsheet would run as a formula gets an apostrophe before it, which `read_lexicon` removes.
    """
    target, rows = lexicon_target(path), [NRC_HEADER]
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
