"""Sentences with their words in colour. Users' text is never read as markup or as control codes."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from emostore.terminal.output import console, note
from emostore.terminal.streams import Format, printing, save_and_print, saving
from emostore.text_safety import printable

if TYPE_CHECKING:
    import pandas as pd

_NOTE_SECONDS = 30


def coloured(text: str, marks: Iterable[tuple[int, int, str | None]]) -> Text:
    """Return `text` on one line, with each `(start, end, colour)` underlined, and coloured if it has a colour."""
    line = _line(text)
    for start, end, colour in marks:
        line.stylize(f"bold underline {colour or ''}", start, end)
    return line


def show_annotated(
    batches: Iterable[tuple[Mapping[int, str], "pd.DataFrame"]],
    colours: Mapping[str, str],
    format: Format = "table",
    out: str | None = None,
) -> None:
    """Print and save the batches of `annotate` as they come. `colours` has a colour for each `p_` column.

    The format `table` prints each text, and below it a line for each of its words.
    """
    done, noted = 0, time.monotonic()
    with saving(format, out) as save, printing(format) as add:
        for texts, table in batches:
            save(table)
            add(table)
            if format == "table":
                _draw_annotated(texts, table, colours)
            done += len(texts)
            if not sys.stdout.isatty() and time.monotonic() - noted > _NOTE_SECONDS:
                note(f"Annotated {done:,} texts.")
                noted = time.monotonic()


def _draw_annotated(texts: Mapping[int, str], table: "pd.DataFrame", colours: Mapping[str, str]) -> None:
    target, rows = console(), table.to_dict("records")
    by_text: dict[int, list[dict]] = {}
    for row in rows:
        by_text.setdefault(row["sentence"], []).append(row)
    for number, text in texts.items():
        words = by_text.get(number, [])
        if not text.strip():
            continue
        lines = [coloured(text, [(row["start"], row["end"], colours[row["emotion"]]) for row in words])]
        width = max((cell_len(row["form"]) for row in words), default=0)
        lines += [_answer(row, width, colours) for row in words] or [Text("  no word to annotate", "dim")]
        target.print(Text("\n").join(lines), soft_wrap=True)


def show_uses(
    table: "pd.DataFrame", colours: Mapping[str, str], format: Format = "table", out: str | None = None
) -> None:
    """Print and save a table of `neighbours`. The format `table` lists sentences under a heading for each cluster."""
    save_and_print(table, format, out)
    if format == "table":
        _draw_uses(table, colours)


def _draw_uses(table: "pd.DataFrame", colours: Mapping[str, str]) -> None:
    target, rows = console(), table.to_dict("records")
    target.print(_line("; ".join(f"{name}: {rows[0][name]}" for name in ("model", "view", "space", "layer", "word"))))
    emotions = [row["emotion"] if isinstance(row["emotion"], str) else "" for row in rows]
    width, digits = max(map(cell_len, emotions)), len(str(table["sentence"].max()))
    for row, emotion in zip(rows, emotions, strict=True):
        if "cluster" in row and row["rank"] == 1:
            mix = f" ({row['emotions']})" if isinstance(row["emotions"], str) else ""
            target.print(Text("\n") + _line(f"Cluster {row['cluster']}: {row['size']} uses{mix}", "bold"))
        elif "cluster" not in row and row["rank"] < 2:
            target.print(Text(f"\n{'Nearest' if row['rank'] else 'Chosen'}", "bold"))
        parts = [
            Text(f"  sentence {row['sentence']:>{digits}}  distance {row['distance']:5.2f}", "dim"),
            *([_line(set_cell_size(emotion, width), colours.get(emotion, ""))] if width else []),
            coloured(row["text"], [(row["start"], row["end"], colours.get(emotion))]),
        ]
        target.print(Text("  ").join(parts), soft_wrap=True)


def _answer(row: dict, width: int, colours: Mapping[str, str]) -> Text:
    ranked: Sequence[str] = sorted(colours, key=lambda name: -row[f"p_{name}"])
    others = ", ".join(f"{name} {row[f'p_{name}']:.2f}" for name in ranked[1:5])
    lexicon = f"; lexicon: {row['lexicon']}" if isinstance(row["lexicon"], str) else ""
    return Text.assemble(
        "  ",
        _line(set_cell_size(printable(row["form"]), width)),
        "  ",
        _line(f"{row['emotion']} {row['probability']:.2f}", f"bold {colours[row['emotion']]}"),
        _line(f"  ({others}){lexicon}", "dim"),
    )


def _line(text: str, style: str = "") -> Text:
    line = Text(printable(text).replace("\n", " "))
    line.stylize(style)
    return line
