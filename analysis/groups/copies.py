"""Find the uses that are one use, because they stand at the same place in copies of one text."""

import numpy as np
import pandas as pd

from emostore.selection.wording import COPY_OF, first_copies, wording


def copies_in(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return two numbers for each row of a table of uses or of sentences.

    The first is a `text_id` that all copies of its text share. The second is the position of the row that stands for
    it: the same word at the same place in the plainest copy, which is the shortest and has the fewest capitals.
    """
    ids, first, text_of_row = np.unique(table["text_id"].to_numpy(), return_index=True, return_inverse=True)
    if "text" in table:
        shared = first_copies(table["text"].iloc[first].reset_index(drop=True), pd.Series(ids))
    else:
        shared = table[COPY_OF].iloc[first] if COPY_OF in table else pd.Series(np.nan, range(len(ids)))
    is_copy = shared.notna().to_numpy()
    ids[is_copy] = shared[is_copy].astype(np.int64)

    rows, ornament = np.flatnonzero(is_copy[text_of_row]), np.zeros(len(table))
    words, places = np.zeros((2, len(table)), np.int64)
    if "start" in table:
        words, places = pd.factorize(table["word"])[0], table["start"].to_numpy().copy()
        if len(rows):
            places[rows] = _places_in_copies(table.iloc[rows])
    if "text" in table:
        ornament[rows] = [len(text) + sum(map(str.isupper, text)) / len(text) for text in table["text"].iloc[rows]]

    uses = pd.DataFrame({"text": ids[text_of_row], "word": words, "place": places})
    use_of_row = uses.groupby(["text", "word", "place"], sort=False).ngroup().to_numpy()
    plainest_first = np.argsort(ornament, kind="stable")
    originals = plainest_first[np.unique(use_of_row[plainest_first], return_index=True)[1]]
    return ids[text_of_row], originals[use_of_row]


def _places_in_copies(uses: pd.DataFrame) -> pd.Series:
    """Return a place that a prefix does not move: that in the wording or, without text, among the word's uses."""
    if "text" not in uses:
        return uses.groupby(["text_id", "word"])["start"].rank(method="dense").astype(np.int64)
    before = [text[:start] for text, start in zip(uses["text"], uses["start"], strict=True)]
    return wording(pd.Series(before, dtype=object)).str.len()
