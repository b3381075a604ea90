"""The uses that the ready readers are taught on: comments of GoEmotions' training split, and REMAN's dev half."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import regex

from analysis.readers.training import seed_words
from benchmarks.readers.cache import SPAN
from emostore.inputs.corpus import read_corpus
from emostore.selection.word_lists import stop_words

_WORD = regex.compile(r"\p{L}+(?:['’]\p{L}+)*|\p{Extended_Pictographic}")
_NEGATOR = (
    r"(?:not|no|never|nor|neither|without|nothing|nobody|none|hardly|scarcely|cannot|\w+n['’]t"
    r"|(?:do|does|did|is|was|ca|wo|ai|are|would|could)nt)"
)
_IDIOM = r"(?:only|just|wait|believe|help|stop|wonder|doubt|less|more|matter)"
_SAME_CLAUSE = r"(?!(?:but|and|because|if|when|so|than|though|how|what|why|who|which)\b)[\w'’]+"
_NEGATION = regex.compile(rf"\b{_NEGATOR} (?!{_IDIOM} )(?:so )?(?:{_SAME_CLAUSE} ){{0,3}}$", regex.IGNORECASE)


def follows_negator(text: str, start: int) -> bool:
    """The rule that teaches `negated`: a negator at most four words earlier in the clause, and not "can't wait"."""
    return _NEGATION.search(text[max(0, start - 60) : start]) is not None


def words_of(texts: pd.Series) -> pd.DataFrame:
    """List every word and emoji, with its seed labels if it has any, and whether it follows a negator."""
    rows = [
        (text, *found.span(), found[0].lower().replace("’", "'"), follows_negator(text, found.start()))
        for text in texts
        for found in _WORD.finditer(text)
    ]
    words = pd.DataFrame(rows, columns=[*SPAN, "word", "negated"])
    return words.assign(content=~words["word"].isin(stop_words("en"))).join(seed_words().assign(seed=True), on="word")


def comments(goemotions: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return some short comments with their `labels`, and a few uses of each of their words.

    The comments cover the seed words, plain and negated, and every label. `frequency` is a word's in the whole split.
    """
    corpus = read_corpus(goemotions).sentences
    corpus = corpus[(corpus["split"] == "train") & corpus["text"].str.split().str.len().between(3, 20)]
    corpus = corpus.drop_duplicates("text").sample(frac=1, random_state=0)
    words = words_of(corpus["text"])
    words["frequency"] = words.groupby("word")["word"].transform("size")
    emotional, single = words[words["emotional"] == 1], corpus[corpus["labels"].str.len() == 1]
    parts = [
        emotional.groupby(["word", "negated"]).head(2),
        emotional[emotional["valence"].isna()].groupby("word").head(14),  # those whose sense depends on the context
        words[words["seed"].notna() & (words["emotional"] != 1)].groupby("word").head(1),
        single.groupby("labels").head(100),
        single[single["labels"].str[0] == "neutral"].head(350),
    ]
    texts = pd.concat([part["text"] for part in parts])
    words = words[words["text"].isin(texts)]
    most = np.where(words["content"], np.where((words["emotional"] == 1) & words["valence"].isna(), 14, 8), 2)
    return corpus[corpus["text"].isin(texts)], words[words.groupby(["word", "negated"]).cumcount() < most]


def to_ask(uses: pd.DataFrame) -> tuple[list[str], pd.Index]:
    """Choose the words to ask the teacher about by themselves, and the uses to ask about in their comments."""
    content = uses[uses["content"]]
    common = content.drop_duplicates("word").sort_values("frequency", ascending=False, kind="stable")["word"]
    emotional = content[content["emotional"] == 1]
    asked = emotional[emotional.groupby("word").cumcount() < np.where(emotional["valence"].isna(), 14, 1)]
    others = content[content["emotional"] != 1].drop_duplicates("word").sample(250, random_state=0)
    return list(dict.fromkeys([*seed_words().index, *common]))[:2_800], asked.index.union(others.index)


def fiction(reman: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the spans that people marked in REMAN's dev half, and the other content words of those passages."""
    rows = [json.loads(line) for line in reman.read_text(encoding="utf-8").splitlines()]
    marked = pd.DataFrame([row | span for row in rows if row["split"] == "dev" for span in row["spans"]])
    marked["word"] = [text[start:end].lower() for text, start, end in marked[SPAN].to_numpy()]
    words = words_of(marked["text"].drop_duplicates()).query("content")
    words = words[words["word"].str.fullmatch("[a-z]{3,}")]
    pairs = words.reset_index().merge(marked[SPAN], on="text", suffixes=("", "_marked"))
    words = words.drop(pairs.query("start < end_marked and end > start_marked")["index"])
    return marked, words.assign(author=words["text"].map(marked.groupby("text")["author"].first()))
