"""From a block of rows to passages, the texts that a scan samples: prepared, cut, ranked and quickly filtered."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from emostore.inputs import prose
from emostore.inputs.dates import iso_dates
from emostore.inputs.prose.sentences import DOCUMENT_CHARACTERS
from emostore.selection.scan.blocks import Block
from emostore.selection.scan.query import Query
from emostore.selection.scan.quick_filter import literal

# DuckDB gives -1 for the first character of an empty text.
_STARTS_OF_NO_TEXT = (-1, ord("["), *(code for code in range(0x3001) if chr(code).isspace()))


@dataclass(frozen=True)
class Passages:
    """`table` has each passage's `text`, `value` of `--by`, `rank`, and whether the `quick` filter lets it pass.

    It also has its `row` in the `block`, that row's `number`, and its `position` there. `empty` lists the rows without
    text, and `has_cut` says whether any row was cut into sentences.
    """

    block: Block
    table: pa.Table
    empty: list[int]
    has_cut: bool


def passages_of(make_block: Callable[[Any], Block], query: Query, connection: Any) -> Passages:
    """Make a block and take the step of `emostore.inputs.prose` for those few of its texts that this could change."""
    with connection.cursor() as cursor:
        block = make_block(cursor)
        columns = f"{_coarse('value', query)} AS value, {query.quick} AS quick, {_may_change(query)} AS may_change"
        found = cursor.from_arrow(block.table).project(columns).to_arrow_table()
        count = len(found)
        table = block.table.set_column(1, "value", found["value"]).append_column("quick", found["quick"])
        table = table.append_column("row", [np.arange(count)]).append_column("position", [np.zeros(count, np.int64)])
        empty: list[int] = []
        has_cut = False
        if pc.any(found["may_change"]).as_py():
            changed, empty, has_cut = _changed(table.filter(found["may_change"]), block, query)
            quick = cursor.from_arrow(changed).project(query.quick).to_arrow_table()[0]
            table = pa.concat_tables(
                [table.filter(pc.invert(found["may_change"])), changed.set_column(3, "quick", quick)]
            )
    return Passages(block, table.append_column("rank", [_ranks(table["text"], query)]), empty, has_cut)


def _may_change(query: Query) -> str:
    """Return a condition that is true for every text that `prose` would change, find empty, cut or refuse."""
    if query.cuts_first and query.cut == "sentences":
        return "true"
    longest = DOCUMENT_CHARACTERS if query.cuts_first and query.cut == "auto" else prose.MAX_CHARACTERS
    return (
        f"strlen(text) > {longest} OR unicode(text) IN {_STARTS_OF_NO_TEXT} OR contains(text, '&') "
        "OR contains(text, '<') "
        f"OR CASE WHEN contains(text, chr(10)) THEN regexp_matches(text, {literal(prose.BROKEN_LINE)}) ELSE false END"
    )


def _changed(table: pa.Table, block: Block, query: Query) -> tuple[pa.Table, list[int], bool]:
    """Return the passages of some rows, the rows without text, and whether any was cut."""
    language = query.settings.language
    owners: list[int] = []
    texts: list[str] = []
    positions: list[int] = []
    empty: list[int] = []
    has_cut = False
    for at, (row, written) in enumerate(zip(table["row"].to_pylist(), table["text"].to_pylist(), strict=True)):
        if not (text := prose.prepare(written, query.steps, language, set())):
            empty.append(row)
            continue
        found = [text]
        is_cut = query.cuts_first and prose.is_cut(text, query.cut, language)
        if is_cut or (query.cuts_first and len(text) > prose.MAX_CHARACTERS):
            found = [piece for piece, _ in prose.pieces(text, None, is_cut, language, partial(_where, block, row))]
            has_cut = True
        owners += [at] * len(found)
        texts += found
        positions += range(len(found))
    passages = table.drop_columns(["text", "position"]).take(pa.array(owners, pa.int64()))
    passages = passages.add_column(0, "text", pa.array(texts, pa.string()))
    return passages.append_column("position", pa.array(positions, pa.int64())), empty, has_cut


def _where(block: Block, row: int) -> str:
    return "{}, {} {}".format(*block.place(row))


def _ranks(texts: pa.ChunkedArray, query: Query) -> np.ndarray:
    """Return a hash of the seed and each text."""
    data, seed = texts.cast(pa.binary()).to_numpy(), query.settings.seed
    if query.cuts_first:
        return np.fromiter(map(xxhash.xxh3_64_intdigest, data, repeat(seed % 2**64)), np.uint64, len(data))
    digests = (hashlib.md5(b"%d %s" % (seed, text), usedforsecurity=False).digest()[8:] for text in data)
    return np.frombuffer(b"".join(digests), "<u8")


def _coarse(cell: str, query: Query) -> str:
    """Round times down to the hour or day, so that Python sees thousands of distinct values and not millions."""
    if iso_dates(["1600000000"], query.settings.by, query.dates) == ["1600000000"]:  # not named like a date
        is_clock = f"contains({cell}, ':') AND regexp_matches({cell}, '\\d{{4}}')"
        return f"CASE WHEN {is_clock} THEN {_to_the_hour(cell)} ELSE {cell} END"
    digits = f"split_part({cell}, '.', 1)"
    day = f"(86400 * CAST(pow(1000, (length({digits}) - 9) // 3) AS BIGINT))"  # seconds, or milliseconds and so on
    unix = f"CAST(CAST({digits} AS BIGINT) // {day} * {day} AS VARCHAR)"
    seconds = f"TRY_CAST({cell} AS BIGINT)"  # ten digits are the usual case, and need no pattern
    return (
        f"CASE WHEN strlen({cell}) = 10 AND {seconds} >= 1000000000 THEN CAST({seconds} // 86400 * 86400 AS VARCHAR) "
        f"WHEN regexp_full_match({cell}, '[1-9]\\d{{8,17}}(\\.\\d*)?') THEN {unix} ELSE {_to_the_hour(cell)} END"
    )


def _to_the_hour(cell: str) -> str:
    """Drop a time's minutes, unless its zone may be off by a part of an hour. Then drop only its seconds."""
    clock = r"'([ T]\d\d?):(\d\d)(:\d\d(\.\d+)?)?'"
    has_odd_zone = rf"regexp_matches({cell}, '[-+]\d\d?:?(30|45)\b[^:]*$|\b(AC[SD]T|N[SD]T|NPT)\b|[a-z]/[A-Z]')"
    return (
        rf"CASE WHEN {has_odd_zone} THEN regexp_replace({cell}, {clock}, '\1:\2:00') "
        rf"ELSE regexp_replace({cell}, {clock}, '\1:00:00') END"
    )
