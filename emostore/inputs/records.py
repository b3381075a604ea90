"""What the readers take and return: texts, a corpus, a lexicon, and where each came from."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

CorpusSource = str | os.PathLike[str] | pd.DataFrame | Iterable[Any]
"""A file, folder, glob or fetched name; a list of files; a DataFrame; or a list of texts."""

Labels = tuple[str, ...]

ANONYMOUS = " (anonymous)"
"""Ends the name of a column that the user did not keep. A store holds numbers in place of its cells."""


@dataclass(frozen=True)
class Origin:
    """The provenance of an input. It travels with the store, so it never holds a local path.

    `checksums` maps each file's base name to its SHA-256.
    """

    name: str
    terms: str
    citation: str
    checksums: dict[str, str]


class Span(NamedTuple):
    """A marked word or phrase, `text[start:end]`, with its labels and its kept fields."""

    start: int
    end: int
    labels: Labels
    columns: dict[str, str]


Spans = tuple[Span, ...] | None
"""A text's spans, or None if its corpus marks no words of its own."""


class Text(NamedTuple):
    """One row of a corpus, with its kept columns."""

    text: str
    columns: dict[str, str]
    spans: Spans = None


@dataclass(frozen=True)
class Corpus:
    """Sentences, with their labels if they have any.

    `sentences` is indexed from 0 and has `text`, `labels` (a sorted tuple of lower-case names, perhaps empty), `split`
    (`train`, `dev`, `test` or empty) and any kept columns, as strings. `labels` lists every label, sorted; it is empty
    for an unlabelled corpus. `spans` is there when the corpus marks its own words: one row for each, with `sentence`,
    `start`, `end`, `emotion` (its label, if it has exactly one), `labels` and any kept fields, as strings.

    `ratings` names the kept columns, of either table, that hold ratings. `is_cut` says that documents were cut into
    sentences, which then have the columns `document` and `position`. `prepared` names the steps that changed its texts
    from how they were written, such as `markup`.
    """

    sentences: pd.DataFrame
    labels: tuple[str, ...]
    origin: Origin
    spans: pd.DataFrame | None = None
    ratings: tuple[str, ...] = ()
    is_cut: bool = False
    prepared: tuple[str, ...] = ()


@dataclass(frozen=True)
class Lexicon:
    """Word-emotion ratings: `entries` has `word`, `emotion` and `score`, with every score above zero."""

    entries: pd.DataFrame
    origin: Origin

    @property
    def emotions(self) -> tuple[str, ...]:
        """The emotions that have an entry, sorted."""
        return tuple(sorted(self.entries["emotion"].unique()))
