"""Turn each source of labels into examples: a span, its `weight`, and those of the `TARGETS` that the source knows.

The emotions are shares that sum to 1, given that there is one; `none` and `negated` are probabilities; the ratings run
from -1 to 1. What a source does not know is NaN, and teaches nothing.
"""

import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis.readers.prompts import EKMAN
from analysis.readers.reader import MEASURES, NONE, TOWARDS
from analysis.readers.training import seed_words
from analysis.readers.words import content_words
from analysis.recipe.cache import SPAN, WHOLE_TEXT
from analysis.recipe.labels import marks
from emostore.selection.rule import label_matrix

TARGETS = [*EKMAN, *MEASURES, TOWARDS]

_FOCUS_WEIGHT = 2.0  # of the word that a sentence was written for, where other labelled words have 1
_UNLISTED_SHARE = 1 / 3
_PEOPLE_WEIGHT = 4.0  # of REMAN's spans, which are few
_SEED_WEIGHT = 1.0
_PLAIN_AROUSAL = -0.5
_NEWS_STRENGTH = 0.7  # NewsMTSC has no degrees, so its labels lie between our mild and our strong ones


def first_texts(table: pd.DataFrame, count: int | None) -> pd.DataFrame:
    """Keep the rows of `count` texts, drawn by a hash so that a larger draw holds a smaller one. None keeps all."""
    texts = sorted(set(table["text"]), key=lambda text: (zlib.crc32(text.encode()), text))
    return table[table["text"].isin(texts[:count])]


def words_of(texts: Iterable[str], languages: Iterable[str] | None = None) -> pd.DataFrame:
    """List the content words of some texts, by default English ones."""
    pairs = ((text, "en") for text in texts) if languages is None else zip(texts, languages, strict=True)
    return pd.DataFrame([(text, *span) for text, code in pairs for span in content_words(text, code)], columns=SPAN)


def outside(words: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """Keep the `words` that overlap none of `spans`."""
    pairs = words.reset_index().merge(spans[SPAN], on="text", suffixes=("", "_other"))
    return words.drop(pairs["index"][(pairs["start"] < pairs["end_other"]) & (pairs["end"] > pairs["start_other"])])


def from_labels(texts: pd.DataFrame) -> pd.DataFrame:
    """The project's labels: each listed span, each target, and a sample of the unlisted words, which are plain."""
    spans, targets = marks(texts, "spans"), marks(texts, "targets")
    listed = spans[SPAN].assign(
        **_shares([(name,) for name in spans["emotion"]]),
        none=spans["emotion"] == NONE,
        valence=spans["valence"] / 3,
        arousal=(spans["arousal"] - 3) / 2,
        negated=spans["negated"],
        weight=np.where(spans.reindex(columns=["target"])["target"].notna(), _FOCUS_WEIGHT, 1),
    )
    # The first written sentences list only some of their emotional words, so their other words are not surely plain.
    complete = texts[texts.reindex(columns=["kind"])["kind"] != "contrast"]
    unlisted = outside(words_of(complete["text"], complete["language"]), spans)
    return joined([listed, _plain(unlisted), targets[SPAN].assign(towards=targets[TOWARDS] / 2, weight=1)])


def from_reman(spans: pd.DataFrame) -> pd.DataFrame:
    """People's labels of fiction. A span with none of the six emotions, such as trust, teaches only negation.

    People marked the names of emotions, and not every word that carries one. So an unmarked word counts as plain only
    if it is no emotional seed word.
    """
    shares = _shares(spans["labels"])
    none = np.where(np.isnan(shares[EKMAN[0]]), np.nan, 0)
    marked = spans[[*SPAN, "negated"]].assign(**shares, none=none, weight=_PEOPLE_WEIGHT)
    unmarked, emotional = (
        outside(words_of(spans["text"].unique()), spans),
        set(seed_words().query("emotional == 1").index),
    )
    is_plain = np.array([text[start:end].lower() not in emotional for text, start, end in unmarked.to_numpy()], bool)
    return joined([marked, _plain(unmarked[is_plain])[[*SPAN, NONE, "negated", "weight"]]])


def from_newsmtsc(targets: pd.DataFrame) -> pd.DataFrame:
    """People's labels of how news regards a person."""
    return joined([targets[SPAN].assign(towards=_NEWS_STRENGTH * targets["polarity"], weight=1)])


def from_seed_words() -> pd.DataFrame:
    """Words by themselves, which teach the usual meaning of words that the labelled sentences lack."""
    seeds = seed_words().reset_index()
    table = seeds[["valence", "arousal"]].assign(text=seeds["word"], start=0, end=seeds["word"].str.len())
    shares = _shares([(name,) for name in seeds["emotion"]])
    return joined([table.assign(**shares, none=1 - seeds["emotional"], negated=0, weight=_SEED_WEIGHT)])


def of_sentences(texts: pd.DataFrame, comments: pd.DataFrame) -> pd.DataFrame:
    """Examples for the sentence view: what the labelled words of each text add up to, and people's labels of comments.

    A text's valence grows with the sum of its words', and its arousal is that of its most aroused word.
    """
    spans = marks(texts, "spans")
    felt = spans[(spans["emotion"] != NONE) & ~spans["negated"].astype(bool)]
    strengths = pd.crosstab(felt["text"], felt["emotion"], felt["valence"].abs().clip(lower=1), aggfunc="sum")
    strengths = strengths.reindex(index=texts["text"], columns=list(EKMAN)).fillna(0)
    by_text = spans.groupby("text")
    summed = strengths.div(strengths.sum(axis=1), axis=0).assign(
        none=strengths.sum(axis=1) == 0,
        valence=np.tanh(by_text["valence"].sum().reindex(strengths.index, fill_value=0) / 4),
        arousal=((by_text["arousal"].max().reindex(strengths.index) - 3) / 2).fillna(_PLAIN_AROUSAL),
    )
    shares = _shares(comments["labels"])
    by_people = comments[["text"]].assign(**shares, none=np.isnan(shares[EKMAN[0]]))
    return joined(
        [each.assign(start=WHOLE_TEXT, end=WHOLE_TEXT, weight=1) for each in (summed.reset_index(), by_people)]
    )


def joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Put examples in one table, which has every target."""
    numbers = [*TARGETS, "weight"]
    whole = [part.reindex(columns=[*SPAN, *numbers]).astype(dict.fromkeys(numbers, float)) for part in parts]
    return pd.concat(whole, ignore_index=True)


def _shares(labels: Iterable[tuple[str, ...]]) -> dict[str, np.ndarray]:
    """Share a weight of 1 among each row's emotions. A row with none of the six is NaN."""
    flags = pd.DataFrame(label_matrix(list(labels), EKMAN), columns=EKMAN)
    return {str(name): column.to_numpy() for name, column in flags.div(flags.sum(axis=1), axis=0).items()}


def _plain(spans: pd.DataFrame) -> pd.DataFrame:
    """Return a sample of some words as examples of no emotion. Nobody said that their valence is 0.

    Each is drawn by its own hash, so that adding texts changes no other text's draw.
    """
    hashes = np.array([zlib.crc32(f"{start} {text}".encode()) for text, start, _ in spans[SPAN].to_numpy()])
    drawn = spans[hashes < _UNLISTED_SHARE * 2**32]
    return drawn.assign(none=1, arousal=_PLAIN_AROUSAL, negated=0, weight=1)
