"""Sentences with their words in colour. Users' text is never read as markup or as control codes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import pandas as pd
from rich.cells import cell_len, set_cell_size
from rich.text import Text

from emostore.outputs.colours import emotion_colours
from emostore.outputs.table_files import Format, Out, printing, save_and_print, saving
from emostore.outputs.text_safety import printable
from emostore.terminal.output import console

Batch = tuple[Mapping[int, str], pd.DataFrame]


def coloured(text: str, marks: Iterable[tuple[int, int, str | None]]) -> Text:
    """Return `text` on one line, with each `(start, end, colour)` underlined, and coloured if it has a colour."""
    line = _line(text)
    for start, end, colour in marks:
        line.stylize(f"bold underline {colour or ''}", start, end)
    return line


@contextmanager
def annotated(format: Format = "table", out: Out = None) -> Iterator[Callable[[Batch], None]]:
    """Yield a function that prints and saves each batch of `annotate`. With no batch, nothing is printed or saved.

    The format `table` prints each text, and below it a line for each of its words.
    """
    sinks: list[Callable[[pd.DataFrame], None]] = []
    with ExitStack() as stack:

        def show(batch: Batch) -> None:
            texts, table = batch
            if not sinks:
                sinks.extend([stack.enter_context(saving(format, out)), stack.enter_context(printing(format))])
            for add in sinks:
                add(table)
            if format == "table":
                _draw_annotated(texts, table)

        yield show


def _draw_annotated(texts: Mapping[int, str], table: pd.DataFrame) -> None:
    columns = list(table.columns)
    own = columns[columns.index("probability") + 1 : columns.index("valence")]  # a kept column may begin with p_ too
    colours = emotion_colours(name.removeprefix("p_") for name in own)
    learnt = [name for name in columns[columns.index("seen") + 1 : columns.index("context")] if "=" not in name]
    target, rows = console(), table.to_dict("records")
    by_text: dict[int, list[dict]] = {}
    for row in rows:
        by_text.setdefault(row["sentence"], []).append(row)
    for number, text in texts.items():
        words = by_text.get(number, [])
        if not text.strip():
            continue
        lines = [coloured(text, [(row["start"], row["end"], colours.get(row["emotion"])) for row in words])]
        width = max((cell_len(row["form"]) for row in words), default=0)
        lines += [_answer(row, width, colours, learnt) for row in words] or [Text("  no emotional word", "dim")]
        target.print(Text("\n").join(lines), soft_wrap=True)


def show_uses(table: pd.DataFrame, format: Format = "table", out: Out = None) -> None:
    """Print and save a table of `neighbours`. The format `table` lists sentences under a heading for each cluster."""
    save_and_print(table, format, out)
    if format == "table":
        _draw_uses(table)


def _draw_uses(table: pd.DataFrame) -> None:
    target, rows = console(), table.to_dict("records")
    target.print(_line("; ".join(f"{name}: {rows[0][name]}" for name in ("model", "view", "space", "layer", "word"))))
    emotions = [row["emotion"] if isinstance(row["emotion"], str) else "" for row in rows]
    colours = emotion_colours(filter(None, emotions))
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


def _answer(row: dict, width: int, colours: Mapping[str, str], learnt: list[str]) -> Text:
    details = [f"{name} {row[name]}" if isinstance(row[name], str) else f"{name} {row[name]:.2f}" for name in learnt]
    if not isinstance(row["emotion"], str):
        answer = _line("no answer")
        details.append("the reader has no emotion for this word")
    elif row["negated"] is True:
        denied = row["negated_emotion"]
        answer = _line(f"negated {denied}" if isinstance(denied, str) else "negated", "bold italic")
    else:
        answer = _line(f"{row['emotion']} {row['probability']:.2f}", f"bold {colours[row['emotion']]}")
        others = [name for name in sorted(colours, key=lambda name: -row[f"p_{name}"])[1:4] if row[f"p_{name}"] >= 0.05]
        details += [", ".join(f"{name} {row[f'p_{name}']:.2f}" for name in others)] if others else []
    if not math.isnan(row["valence"]):
        details.append(f"valence {row['valence']:+.2f}, arousal {row['arousal']:+.2f}")
    if not math.isnan(row.get("towards", math.nan)) and row["emotion"] == "none" and row["negated"] is not True:
        details.append(f"towards {row['towards']:+.2f}")  # of interest for a word that names a thing, not a feeling
    if isinstance(row["lexicon"], str):
        details.append(f"lexicon: {row['lexicon']}")
    form = _line(set_cell_size(printable(row["form"]), width))
    return Text("  ").join([Text(), form, answer, _line("; ".join(details), "dim")])


def _line(text: str, style: str = "") -> Text:
    line = Text(printable(text).replace("\n", " "))
    line.stylize(style)
    return line
