"""Tell that two texts are one: a post and its retweet, or the same words with another link or letter case."""

import pandas as pd

from emostore.inputs.records import ANONYMOUS

LINK = r"(?:https?://|www\.|pic\.twitter\.com/)[!-~]+"  # ASCII only: Chinese goes on after a link without a space
COPY_OF = "copy of" + ANONYMOUS
"""In a store without text, the column that gives texts with the same wording the `text_id` of the first."""

_CJK_PUNCTUATION = r"\x{3000}-\x{3004}\x{3008}-\x{3020}\x{ff01}-\x{ff0f}\x{ff1a}-\x{ff20}\x{ff5b}-\x{ff65}［］“”‘…—"
_AFTER_NAME = rf"\s,:;!?()'’{_CJK_PUNCTUATION}"
_MENTION = rf"(?:@|\bu/)[^{_AFTER_NAME}]*[^{_AFTER_NAME}.]"
_CREDIT = rf"\b(?:rt|mt|via|cc):?\s*{_MENTION}|^\s*rt\b:?"
_NOT_WORDING = rf"{LINK}|(?:{_CREDIT}|{_MENTION})[:,：，]?|[\s\pZ\x{{200b}}]"


def wording(texts: pd.Series) -> pd.Series:
    """Return what copies of a text share: it in lower case, without retweet marks, mentions, links and spaces."""
    import pyarrow as pa
    import pyarrow.compute as pc

    lower = pc.utf8_lower(pa.array(texts.to_numpy(object), pa.large_string()))
    return pd.Series(pc.replace_substring_regex(lower, _NOT_WORDING, ""), dtype=str).set_axis(texts.index)


def first_copies(texts: pd.Series, text_ids: pd.Series) -> pd.Series:
    """Return, for each text that has the wording of a different text, the lowest of their ids. The rest are missing."""
    shared = wording(texts)
    ids = text_ids.groupby(shared.where(shared != ""))
    first = ids.transform("min")
    return first.where(ids.transform("max") > first).astype("Int64")
