"""A reader's scores beside the rows that they belong to, and the rules for counting those rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.readers import Reader
from analysis.readers.reader import VIEWS
from analysis.wording import quoted
from emostore.errors import TooLittleDataError
from emostore.progress import Progress
from emostore.uses import Names, Source, Uses, uses_of

DIMENSIONS = ("valence", "arousal")
MIN_TEXTS = 10
"""The distinct texts that a word or a group needs for an interval."""


@dataclass(frozen=True)
class Readings:
    """`scores` is (rows of `table`, views, `measures`). Uses have both `VIEWS`, and other text only the sentence's."""

    table: pd.DataFrame
    scores: np.ndarray
    measures: tuple[str, ...]

    @classmethod
    def of(cls, table: pd.DataFrame, answers: Sequence[pd.DataFrame], classes: Sequence[str]) -> "Readings":
        """Gather valence, arousal and the probabilities of `classes` from a reader's answers in each view."""
        columns = [*DIMENSIONS, *(f"p_{name}" for name in classes)]
        scores = np.stack([each[columns].to_numpy(float) for each in answers], axis=1)
        return cls(table, scores, (*DIMENSIONS, *classes))

    def take(self, keep: np.ndarray) -> "Readings":
        """Keep the rows at some positions, or where a mask is true."""
        return Readings(self.table.iloc[keep], self.scores[keep], self.measures)


def chosen_uses(store: Source, words: Names) -> Uses:
    """Return the uses of `words`, or of all words, and refuse an empty selection."""
    uses = uses_of(store).select(word=words) if words else uses_of(store)
    if not len(uses):
        raise TooLittleDataError("The selection holds no uses. Loosen its filters.")
    return uses


def read_uses(uses: Uses, reader: Reader, progress: Progress) -> list[pd.DataFrame]:
    """Return the reader's answers in each of `VIEWS`."""
    progress.start("Reading emotions", len(VIEWS))
    answers = []
    for view in VIEWS:
        answers.append(reader.read(uses, view=view))
        progress.advance()
    return answers


def counted_once(table: pd.DataFrame) -> np.ndarray:
    """Return the rows' weights, where the copies of a text share the weight of one.

    Keeping only the first copy would hand every common phrase to the group that comes first.
    """
    same = [name for name in ("word", "text_id", "start") if name in table]
    copies = table.groupby(same, sort=False)["text_id"].transform("size").to_numpy()
    return (table["weight"].to_numpy(float) if "weight" in table else 1.0) / copies


def unit_codes(table: pd.DataFrame, unit: str | None) -> np.ndarray:
    """Number the independent units. Equal texts are never split: all of them join the unit of the first."""
    _, first, texts = np.unique(table["text_id"].to_numpy(), return_index=True, return_inverse=True)
    return texts if unit is None else pd.factorize(table[unit])[0][first][texts]


def complete_uses(uses: Uses, columns: Sequence[str], progress: Progress) -> Uses:
    """Keep the uses that have a value in all of `columns`, and say how many do not."""
    missing = uses.table[list(dict.fromkeys(columns))].isna()
    complete = ~missing.any(axis=1).to_numpy()
    counts = " and ".join(f"{name!r} is missing for {count:,}" for name, count in missing.sum().items() if count)
    remedy = "fill in the corpus's empty cells and extract it again, or choose another column"
    if not complete.any():
        raise TooLittleDataError(f"No use is left, as {counts} of the {len(uses):,}. Please {remedy}.")
    if counts:
        progress.note(f"Left out: {counts} of the {len(uses):,} uses. To count them, {remedy}.")
    return uses.take(complete)


def partial_message(words: Sequence[str]) -> str:
    """Say that the store holds only some labels' uses of `words`, and how to add the others."""
    return (
        f"The uses of {quoted(words)} were sampled by label, and those with another label or none are not stored. "
        "Add them with `emostore extract STORE --all-occurrences`."
    )


def quoted_uses(table: pd.DataFrame, rows: Sequence[int] | np.ndarray) -> pd.DataFrame:
    """Return the sentence's id, the word's place in it and the text, for the uses at some positions."""
    columns = [name for name in ("sentence", "start", "end", "text") if name in table]
    return table.iloc[np.asarray(rows, np.int64)][columns].reset_index(drop=True)
