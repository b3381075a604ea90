"""A result as the report shows it: its words, its tables and its finished figures."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.report.tables import PrintedTable, split_caption
from emostore.errors import TooLittleDataError
from emostore.outputs.figure_files import figure_bytes
from emostore.results import Result
from emostore.uses import Names

# Tables with a row for each use, sentence or lexicon entry are left to the commands.
_UNLISTED = ("assignments", "predictions", "uses", "entries")
# What a report without text leaves out: a sentence, its words as written, and the lexicon's own rating.
_QUOTING = ("text", "form", "original")
_TITLES = {"cluster": "Clusters", "abic": "ABIC", "classify": "Classification", "profile": "Profiles"}


@dataclass(frozen=True)
class Drawing:
    """A finished figure, `inches` wide."""

    name: str
    title: str
    explanation: str
    inches: float
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Section:
    """`name` begins its files' names, and `keywords` are those that its analysis was given.

    Its figures show the named `words`, where they take some. Without `text`, its tables quote nothing.
    """

    name: str
    result: Result
    keywords: Mapping[str, Any]
    words: Names
    text: bool
    remark: str = ""

    @property
    def label(self) -> str:
        """A word or two for the page's menu."""
        by = self.keywords.get("by")
        return f"By {by}" if by else _TITLES.get(self.name, self.name.capitalize())

    @property
    def introduction(self) -> str:
        """The second paragraph of the result's docstring, which says how to read it."""
        return " ".join([*(inspect.getdoc(self.result) or "").split("\n\n"), ""][1].split())

    @cached_property
    def tables(self) -> list[PrintedTable]:
        """The result's tables that have rows. Without `text`, one that lists sentences is left out."""
        tables = []
        for name, caption in self.result.captions().items():
            frame = self.result.table(name)
            quoting = [] if self.text else [column for column in _QUOTING if column in frame]
            if len(frame) and name not in _UNLISTED and "text" not in quoting:
                tables.append(PrintedTable(f"{self.name}-{name}", caption, frame.drop(columns=quoting)))
        return tables

    @property
    def open_table(self) -> PrintedTable | None:
        """The table that is shown unfolded, and printed: the shortest with intervals."""
        return min(
            self.tables,
            key=lambda table: ("low" not in table.frame or table.name.endswith("compare"), len(table.frame)),
            default=None,
        )

    @cached_property
    def drawings(self) -> list[Drawing]:
        """Each of the result's figures that has something to show."""
        drawings = []
        for kind, caption in self.result.plots().items():
            with suppress(TooLittleDataError):
                drawings.append(self._draw(kind, caption))
        return drawings

    def _draw(self, kind: str, caption: str) -> Drawing:
        plot = getattr(self.result, f"plot_{kind}")
        takes_words = "words" in inspect.signature(plot).parameters
        figure = plot(words=self.words) if self.words is not None and takes_words else plot()
        if engine := figure.get_layout_engine():  # saving would lay it out, and draw it twice, for each file
            engine.execute(figure)
            figure.set_layout_engine(None)
        name = f"{self.name}-{kind}".removeprefix("cluster-").replace("_", "-")
        png, pdf = figure_bytes(figure, "png"), figure_bytes(figure, "pdf")
        return Drawing(name, *split_caption(caption), figure.get_figwidth(), png, pdf)
