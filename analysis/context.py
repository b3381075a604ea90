"""Cut a text into a use's form and what stands left and right of it, as a concordance or a coding sheet shows it."""

import re

import pandas as pd

_SPACE = re.compile(r"\s+")
_CUT_WORD_AT_START = re.compile(r"^\S{0,30} ")
_CUT_WORD_AT_END = re.compile(r" \S{0,30}$")


def in_context(uses: pd.DataFrame, width: int) -> pd.DataFrame:
    """Return `left`, `form` and `right` for rows of `Uses.table`, with its index.

    Each part is on one line, and the three joined give the text. A side of over `width` characters is cut, between
    words where there are spaces, and marked with "…".
    """
    rows = []
    for text, start, end in zip(uses["text"], uses["start"], uses["end"], strict=True):
        left = _SPACE.sub(" ", text[max(start - width, 0) : start])
        right = _SPACE.sub(" ", text[end : end + width])
        if start > width:
            left = "…" + _CUT_WORD_AT_START.sub("", left)
        if len(text) > end + width:
            right = _CUT_WORD_AT_END.sub("", right) + "…"
        rows.append((left, _SPACE.sub(" ", text[start:end]), right))
    return pd.DataFrame(rows, uses.index, ["left", "form", "right"], dtype=str)
