"""Find the texts that are one text: a post and its retweets, or the same words with another link or letter case."""

import numpy as np
import pandas as pd

LINK = r"(?:https?://|www\.|pic\.twitter\.com/)\S+"
_MENTION = r"(?:@|\bu/)[^\s,:;!?()'’]*[^\s,:;!?()'’.]"
_CREDIT = rf"\b(?:rt|mt|via|cc):?\s*{_MENTION}|^\s*rt\b:?"
_NOT_WORDING = rf"{LINK}|(?:{_CREDIT}|{_MENTION})[:,]?|[\s\pZ\x{{200b}}]"


def wording(texts: pd.Series) -> pd.Series:
    """Return what copies of a text share: it in lower case, without retweet marks, mentions, links and spaces."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lower = pc.utf8_lower(pa.array(texts.to_numpy(object), pa.large_string()))
    return pd.Series(pc.replace_substring_regex(lower, _NOT_WORDING, ""), texts.index, dtype=str)


def copies_in(table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return two numbers for each row of a table of uses or of sentences.

    The first is a `text_id` that all copies of its text share. The second is the position of the row that stands for
    it: the same word at the same place in the plainest copy, which is the shortest and has the fewest capitals.
    A table without `text` can show only the copies that are equal.
    """
    ids, first, text_of_row = np.unique(table["text_id"].to_numpy(), return_index=True, return_inverse=True)
    places = table["start"].to_numpy().copy() if "start" in table else np.zeros(len(table), np.int64)
    ornament = np.zeros(len(ids))
    if "text" in table:
        texts = table["text"].iloc[first].reset_index(drop=True)
        shared = wording(texts)
        is_copy = (shared.duplicated(keep=False) & (shared != "")).to_numpy()
        if is_copy.any():
            ids[is_copy] = pd.Series(ids[is_copy]).groupby(shared[is_copy].to_numpy()).transform("min")
            ornament[is_copy] = [len(text) + sum(map(str.isupper, text)) / len(text) for text in texts[is_copy]]
            rows = np.flatnonzero(is_copy[text_of_row])
            before = [text[:start] for text, start in zip(table["text"].iloc[rows], places[rows], strict=True)]
            places[rows] = wording(pd.Series(before, dtype=object)).str.len()

    words = pd.factorize(table["word"])[0] if "start" in table else 0
    uses = pd.DataFrame({"text": ids[text_of_row], "word": words, "place": places})
    use_of_row = uses.groupby(["text", "word", "place"], sort=False).ngroup().to_numpy()
    plainest_first = np.argsort(ornament[text_of_row], kind="stable")
    originals = plainest_first[np.unique(use_of_row[plainest_first], return_index=True)[1]]
    return ids[text_of_row], originals[use_of_row]
