"""A corpus's rows as blocks of Arrow columns, with only what a scan needs of every row: its text and its `--by`.

The rows are those of `emostore.inputs`. Only for JSON Lines is there a short cut: DuckDB takes the two fields out of
the ordinary lines, and every other line goes the usual way.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from emostore.inputs import sources
from emostore.inputs.cells import fold
from emostore.inputs.formats import DELIMITED, JSON_LINES
from emostore.inputs.formats.json_files import table_of_lines
from emostore.inputs.prose import NO_TEXT
from emostore.inputs.reading import OpenPart
from emostore.inputs.rows import Rows
from emostore.inputs.table import Table
from emostore.selection.scan.query import Query
from emostore.selection.scan.quick_filter import literal

Record = bytes | dict[str, str]
"""A row's split and kept cells by name or, until it is known to be sampled, the line of JSON that holds them."""
Place = tuple[str, str, Any]
"""A row's file, what is counted there, and its number: `("posts.csv", "line", 12)`."""

# DuckDB writes lists, objects and fractions otherwise than `cell_text` does.
_NOT_AS_WRITTEN = r"^(?:[\[{]|-?\d+[.eE][\d.eE+-]*$)"


@dataclass(frozen=True)
class Block:
    """`table` has each row's `text`, its `value` of `--by`, and a `number` that rises through its file.

    `details` gives the place and the record of the rows at some positions. Few rows are ever asked for.
    """

    table: pa.Table
    details: Callable[[np.ndarray], list[tuple[Place, Record]]]

    def place(self, row: int) -> Place:
        """Return the place of one row."""
        return self.details(np.array([row]))[0][0]


def block_makers(stream: OpenPart | Rows, query: Query) -> Iterator[Callable[[Any], Block]]:
    """Yield a function for each block, which makes it with a DuckDB cursor. Other threads may call them."""
    if isinstance(stream, Rows):
        yield partial(_block_of, stream, query, 0, False)
    elif _has_short_cut(stream):
        yield from (partial(_json_block, stream, query, block) for block in stream.part.files[0].blocks())
    else:
        counts_rows = stream.part.format is DELIMITED and not query.cuts_first
        passed = 0
        for rows in stream.batches():
            yield partial(_block_of, rows, query, passed, counts_rows)
            passed += len(rows)


def cells_of(stream: OpenPart, lines: Sequence[tuple[int, bytes]]) -> list[dict[str, str]]:
    """Read the numbered lines that were left unread as records."""
    rows = _rows_of_lines(stream, [(number, line.decode()) for number, line in lines])
    return [_cells(rows, at) for at in range(len(rows))]


def _cells(rows: Rows, at: int) -> dict[str, str]:
    return {"split": rows.splits[at]} | {name: cells[at] for name, cells in rows.kept.items()}


def _block_of(rows: Rows, query: Query, passed: int, counts_rows: bool, cursor: Any = None) -> Block:
    by = query.settings.by
    values = rows.splits if by == "split" else rows.kept[by] if by else [""] * len(rows)
    columns = {"text": pa.array(rows.texts, pa.string()), "value": pa.array(values, pa.string())}

    def detail(at: int) -> tuple[Place, Record]:
        name, unit = rows.files[at]
        return (name, "row", passed + at + 2) if counts_rows else (name, unit, rows.lines[at]), _cells(rows, at)

    return Block(
        pa.table(columns | {"number": np.arange(passed, passed + len(rows))}), lambda at: list(map(detail, at.tolist()))
    )


def _has_short_cut(stream: OpenPart) -> bool:
    reads_split = fold(stream.wanted.split or "") != "none" and (
        stream.wanted.split or "split" in map(fold, stream.header)
    )
    is_plain = not stream.layout.plain or stream.layout.fields
    return stream.part.format is JSON_LINES and bool(is_plain) and not reads_split


def _json_block(stream: OpenPart, query: Query, block: sources.Block, cursor: Any) -> Block:
    import duckdb

    try:
        lines = _lines(block)
        fields = _fields(stream, query, lines, cursor)
    except (pa.ArrowInvalid, duckdb.InvalidInputException):  # The usual way reads such lines, or says what is wrong.
        numbered = enumerate(stream.part.files[0].lines(block), block.first_line)
        return _numbered_by_line(_rows_of_lines(stream, list(numbered)), query)

    is_odd = fields["is_odd"].to_numpy()
    numbers, written = lines["number"].to_numpy(), lines["line"].chunk(0) if len(lines) else pa.array([], pa.string())
    table = fields.select(["text", "value"]).append_column("number", lines["number"])
    usual, odd = np.flatnonzero(~is_odd), np.flatnonzero(is_odd)
    if len(odd):
        odd_lines = list(zip(numbers[odd].tolist(), written.take(odd).to_pylist(), strict=True))
        others = _numbered_by_line(_rows_of_lines(stream, odd_lines), query)
        table = pa.concat_tables([table.take(usual), others.table])

    def details(rows: np.ndarray) -> list[tuple[Place, Record]]:
        is_usual = rows < len(usual)
        own = usual[rows[is_usual]]
        places = ((stream.part.name, "line", number) for number in numbers[own].tolist())
        of_usual = zip(places, written.take(own).cast(pa.binary()).to_pylist(), strict=True)
        of_odd = iter(others.details(rows[~is_usual] - len(usual)) if len(odd) else ())
        return [next(of_usual if each else of_odd) for each in is_usual.tolist()]

    return Block(table, details)


def _lines(block: sources.Block) -> pa.Table:
    """Return each filled `line` and its `number`. They are cut out by offset: a loop would be slower."""
    ends = np.flatnonzero(np.frombuffer(block.data, np.uint8)[:-1] == ord("\n")) + 1
    offsets = np.concatenate([[0], ends, [len(block.data)]]).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block.data)]
    lines = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers).cast(pa.string())
    table = pa.table({"line": lines, "number": np.arange(len(lines)) + block.first_line})
    is_blank = pc.ascii_is_space(lines)
    return table.filter(pc.invert(is_blank)).combine_chunks() if pc.any(is_blank).as_py() else table


def _fields(stream: OpenPart, query: Query, lines: pa.Table, cursor: Any) -> pa.Table:
    """Return each line's `text` and `value`, and whether it `is_odd`: the usual way might read it otherwise."""
    header = Table(stream.part.name, stream.saved_header, [], [])
    by, extra = query.settings.by, stream.layout.fields
    names = [stream.wanted.text, by or stream.wanted.text, *extra]
    paths = ", ".join(literal(_pointer(header, name)) for name in names)

    def is_odd(cell: str) -> str:
        return f"contains({cell}, chr(0)) OR regexp_matches({cell}, {literal(_NOT_AS_WRITTEN)})"

    odd = f"coalesce(({is_odd('v[1]')}) AND v[1] NOT IN ({', '.join(map(literal, sorted(NO_TEXT)))}), true)"
    if (constant := _constant_value(stream, by)) is not None:
        value = literal(constant)
    else:  # A key that is missing, and not just null, may be there in another case.
        is_null = literal(f'"{_pointer(header, by)[1:]}"')
        value, odd = "coalesce(v[2], '')", f"{odd} OR coalesce({is_odd('v[2]')}, NOT contains(line, {is_null}))"
    columns = [f"v[{at}] AS f{at}" for at in range(3, len(names) + 1)]
    extracted = cursor.from_arrow(lines).project(f"line, json_extract_string(line, [{paths}]) AS v")
    fields = extracted.project(
        ", ".join(["v[1] AS text", f"{value} AS value", f"{odd} AS is_odd", *columns])
    ).to_arrow_table()
    if not (extra and stream.layout.plain):
        return fields
    cells = (column.fill_null("").to_pylist() for column in [fields["text"], *fields.columns[3:]])
    rows = list(zip(*cells, strict=True))
    texts = stream.layout.plain(Table(header.name, (names[0], *extra), rows, range(len(rows)))).column(0)
    return fields.set_column(0, "text", pa.array(texts, pa.string()))


def _constant_value(stream: OpenPart, by: str) -> str | None:
    """Return the value of `--by` if all rows of a file have the same."""
    if by and fold(by) in map(fold, stream.header):
        return None
    places = {"": "", "split": stream.wanted.default_split, "file": stream.part.name}
    return (places | {"folder": stream.part.name.rpartition("/")[0]}).get(fold(by))


def _pointer(header: Table, name: str) -> str:
    """Return the JSON pointer of a column. A dot leads into an object unless a key has the whole name."""
    is_key = header.find(name) is not None or name.isdecimal()
    keys = [header.header[header.position(name)]] if is_key else name.split(".")
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def _rows_of_lines(stream: OpenPart, lines: list[tuple[int, str]]) -> Rows:
    return stream.rows(table_of_lines(stream.part.name, lines, stream.saved_header))


def _numbered_by_line(rows: Rows, query: Query) -> Block:
    block = _block_of(rows, query, 0, False)
    return Block(block.table.set_column(2, "number", pa.array(rows.lines, pa.int64())), block.details)
