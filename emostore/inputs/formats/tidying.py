"""What holds for a table of any format: it has rows, none is wider than its header, and totals are not a row."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise

from emostore.errors import InputError
from emostore.inputs.cells import Row, fold, to_number, trimmed
from emostore.inputs.table import Table


def tidied(name: str, read: Callable[[], Iterable[Table]]) -> Iterator[Table]:
    """Yield the batches that `read` gives, each with its `offset`. There is at least one, and each has a row."""
    lengths: Counter[int] = Counter()
    latest = Table(name, (), [], [])  # A batch waits here until it is known whether it is the last.
    for batch in read():
        if not batch.rows:
            latest = replace(latest, faults=latest.faults | batch.faults) if latest.rows else _after(latest, batch)
            continue
        if latest.rows:
            yield latest
        latest = _after(latest, batch)
        lengths.update(map(len, batch.rows))
        _fault_wide_rows(latest, lengths)
    if latest.rows and _is_totals(latest.rows[-1], lambda: chain.from_iterable(batch.rows for batch in read())):
        latest = replace(latest, rows=latest.rows[:-1], lines=latest.lines[:-1])
    if latest.rows:
        yield latest
        return
    latest.check()
    if not latest.offset:
        raise InputError(f"{name} has no rows{' below its header' if latest.header else ''}.")


def _after(before: Table, batch: Table) -> Table:
    """Return a batch that knows what came `before`. One without rows passes its faults on."""
    width = before.width if before.rows and not batch.header else batch.width
    faults = batch.faults if before.rows else before.faults | batch.faults
    return replace(batch, offset=before.offset + len(before), width=width, faults=faults)


def _fault_wide_rows(table: Table, lengths: Counter[int]) -> None:
    """Record the rows with too many fields. `lengths` counts the fields of the file's rows so far."""
    width = table.width
    # Empty fields at the end of most lines are padding. On one line, they are what a stray separator pushed out.
    usual = min(lengths, key=lambda length: (-lengths[length], length))
    padded = max(width, usual if table.unit == "line" else max(lengths))
    for at, row in enumerate(table.rows if max(lengths) > width else ()):
        if (fields := max(len(row) - padded + width, len(trimmed(row)))) > width:
            table.fault(
                at,
                f"the row has {fields} fields, but {'the header has' if table.header else 'the others have'} {width}. "
                "Put quotes around a cell that holds the separator, and name every column.",
            )


def _is_totals(last: Row, all_rows: Callable[[], Iterable[Row]]) -> bool:
    """Whether the last row is a spreadsheet's sums, and not an entry for the word "total"."""
    title, *cells = [(position, cell) for position, cell in enumerate(last) if cell.strip()] or [(0, "")]
    totals = {position: total for position, cell in cells if (total := to_number(cell)) is not None}
    if fold(title[1]).rstrip(":") not in ("total", "totals", "sum") or not cells or len(totals) < len(cells):
        return False
    sums, highest = dict.fromkeys(totals, 0.0), dict.fromkeys(totals, 1.0)
    for row, _ in pairwise(all_rows()):  # every row but the last
        for position in totals:
            number = (to_number(row[position]) or 0.0) if position < len(row) else 0.0
            sums[position] += number
            highest[position] = max(highest[position], number)
    add_up = all(math.isclose(total, sums[position], rel_tol=1e-3) for position, total in totals.items())
    return add_up and any(total > highest[position] for position, total in totals.items())
