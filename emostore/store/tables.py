"""How a store holds a table: as one array for each column."""

import json
from collections.abc import Collection

import numpy as np
import pandas as pd

from emostore.selection.tables import COLUMNS

# The name of each table's one dimension.
DIMENSIONS = {
    "sentences": "sentence",
    "occurrences": "occurrence",
    "words": "word",
    "mentions": "mention",
    "lexicon": "entry",
    "counts": "cell",
    "background": "passage",
    "reading": "keyword",
}
LABEL_LISTS = (("sentences", "labels"), ("occurrences", "span_labels"))


def column_paths(table: str, names: Collection[str]) -> dict[str, str]:
    """Map columns to array paths. A user's own column may have any name, so its array is numbered."""
    own = [name for name in names if name not in COLUMNS[table]]
    return {name: f"{table}/column_{own.index(name)}" if name in own else f"{table}/{name}" for name in names}


def encode(column: pd.Series) -> np.ndarray:
    """Return a column as int64, float64, uint8 (true or false) or strings, of which the empty one means missing."""
    if len(column) and isinstance(column.iloc[0], tuple):
        texts = {labels: json.dumps(labels, ensure_ascii=False) for labels in set(column)}
        return np.array([texts[labels] for labels in column], dtype=object)
    dtype = {"b": np.uint8, "i": np.int64, "u": np.uint64, "f": np.float64}.get(column.dtype.kind)
    return column.to_numpy(dtype) if dtype else column.fillna("").to_numpy(object)


def decode(table: str, name: str, values: np.ndarray) -> pd.Series:
    """Undo `encode`."""
    if (table, name) in LABEL_LISTS:
        labels = {text: tuple(json.loads(text)) for text in set(values)}
        return pd.Series([labels[text] for text in values], dtype=object)
    column = pd.Series(values.astype(bool) if values.dtype == np.uint8 else values)
    return column.where(column != "") if (table, name) == ("occurrences", "emotion") else column
