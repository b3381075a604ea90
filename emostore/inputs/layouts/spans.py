"""Corpora that mark their own words: with a row for each span, or with a list of spans in each row."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from emostore.inputs.cells import fold, normalise, parse_nested, quoted, to_number
from emostore.inputs.formats.json_files import read_records
from emostore.inputs.layouts.labels import label_position
from emostore.inputs.table import Table

LIST_COLUMNS = ("spans", "entities")
# Annotation tools' names for the fields of a span.
_FIELDS = {
    **dict.fromkeys(("start_offset", "startoffset", "start_char", "begin"), "start"),
    **dict.fromkeys(("end_offset", "endoffset", "end_char"), "end"),
    "text": "word",
}
_COUNTING = "Spans count characters from 0 and exclude the end."
_NOT_SPANS = "If start and end are not spans, rename them or name them in --keep-columns."


class Marks(NamedTuple):
    """A table with a row for each span: the row of the corpus that it marks, and its start and end if it has them.

    `list_column` is the column whose lists these rows came from. Without one, `table` is the corpus's own.
    """

    table: Table
    owners: Sequence[int]
    offsets: list[tuple[int, int] | None]
    list_column: int | None


def find_marks(table: Table, texts: Sequence[str], label_column: str | None, kept: Sequence[str]) -> Marks | None:
    """Return a table's spans, if it has any. Labels of whole sentences in `label_column` go before listed spans."""
    named = label_position(table, label_column or "label")
    labels_sentences = label_column is not None and named is not None and _first_filled(table, named)
    for position in [named] if labels_sentences else [named, *map(table.find, LIST_COLUMNS)]:
        if position is not None and lists_spans(table, position):
            spans, owners = _listed(table, position)
            return Marks(spans, owners, _offsets(spans, [texts[row] for row in owners], listed=True), position)
    if not has_offsets(table, kept):
        return None
    return Marks(table, range(len(table)), _offsets(table, texts, listed=False), None)


def has_offsets(table: Table, kept: Sequence[str]) -> bool:
    """Whether a table's columns `start` and `end` mark spans, and are not times or `kept` for themselves."""
    if table.find("start") is None or table.find("end") is None or {"start", "end"} & set(map(fold, kept)):
        return False
    filled = list(filter(None, table.cells("start") + table.cells("end")))
    are_times = table.find("word") is None and 2 * list(map(_offset, filled)).count(None) > len(filled)
    return bool(filled) and not are_times


def lists_spans(table: Table, position: int) -> bool:
    """Whether a column's cells are lists of spans."""
    items = parse_nested(_first_filled(table, position))
    return isinstance(items, list) and bool(items) and _fields(items[0]) is not None


def _first_filled(table: Table, position: int) -> str:
    return next((cell for cell in table.column(position, optional=True) if cell.strip() not in ("", "[]")), "")


def _fields(span: Any) -> dict[str, Any] | None:
    """Return the fields of `[start, end, label]` or of an object with a start, and None for anything else."""
    if isinstance(span, list | tuple) and len(span) > 1 and isinstance(span[0], int):
        return {"start": span[0], "end": span[1], "label": span[2] if len(span) == 3 else list(span[2:])}
    fields = {_FIELDS.get(fold(str(name)), str(name)): span[name] for name in span} if isinstance(span, dict) else {}
    return fields if "start" in fields and "end" in fields else None


def _listed(table: Table, position: int) -> tuple[Table, Sequence[int]]:
    """Return a table of the spans that a column lists, and the row that each is from. The two share their faults."""
    records = []
    for row, cell in enumerate(table.column(position, optional=True)):
        items = parse_nested(cell) if cell.strip() else []
        fields = list(map(_fields, items)) if isinstance(items, list) else [None]
        if all(span and span["start"] not in (None, "") for span in fields):
            records += [(row, span) for span in fields]
        else:
            table.fault(row, f"cannot read the spans {quoted(cell)}. List each as [start, end, label].")
    spans = read_records(table.name, records, table.unit)
    for row, fault in spans.faults.items():
        table.fault(row, fault)
    return replace(spans, lines=[table.lines[row] for row in spans.lines], faults=table.faults), spans.lines


def _offsets(table: Table, texts: Sequence[str], listed: bool) -> list[tuple[int, int] | None]:
    remedy = _COUNTING if listed else f"{_COUNTING} {_NOT_SPANS}"
    offsets: list[tuple[int, int] | None] = [None] * len(table)
    rows = zip(texts, table.cells("start"), table.cells("end"), table.cells("word"), strict=True)
    for row, (text, first, last, word) in enumerate(rows):
        start, end = _offset(first), _offset(last)
        if start is None or end is None:
            if first or last or word:
                table.fault(row, f"start {quoted(first)} and end {quoted(last)} are not both positions. {remedy}")
            continue
        span = _as_meant(text, start, end, word) if listed and 0 <= start < end else (start, end)
        if problem := _problem(text, *span, word):
            table.fault(row, f"the span {start} to {end} {problem}. {remedy}")
        else:
            offsets[row] = span
    return offsets


@lru_cache(4096)
def _offset(cell: str) -> int | None:
    number = to_number(cell)
    return int(number) if number is not None and number.is_integer() else None


def _as_meant(text: str, start: int, end: int, word: str) -> tuple[int, int]:
    """Undo what annotation tools do in a browser: an emoji counts as two, and a double click takes a space along."""
    if word and normalise(text[start:end]) != normalise(word):
        units = text[:end].encode("utf-16-le", "surrogatepass")
        if 2 * end <= len(units):
            start, end = (len(units[: 2 * at].decode("utf-16-le", "surrogatepass")) for at in (start, end))
    marked = text[start:end]
    if end > len(text) or not marked.strip():
        return start, end
    return end - len(marked.lstrip()), start + len(marked.rstrip())


def _problem(text: str, start: int, end: int, word: str) -> str | None:
    marked = text[start:end]
    if not 0 <= start < end <= len(text):
        return f"is not inside the text, which has {len(text)} characters"
    if marked != marked.strip():
        return f"is {quoted(marked)}, with a space at its edge"
    if word:
        is_right = marked == word or normalise(marked) == normalise(word)
        return None if is_right else f"is {quoted(marked)}, not the word {quoted(word)}"
    if _splits_word(text, start) or _splits_word(text, end):
        return f"is {quoted(marked)}, part of a longer word (give that part under the name word if it is meant)"
    return None


def _splits_word(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    return len(pair) == 2 and pair.isalnum() and not any(map(_is_unspaced, pair))


def _is_unspaced(letter: str) -> bool:
    """Whether a word may end at `letter` with no space after it."""
    scripts = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
    return unicodedata.name(letter, "").startswith(scripts)
