"""Say why words were not chosen, and which flag would choose them."""

import math
from dataclasses import replace

import pandas as pd

from emostore.selection import rule
from emostore.selection.settings import Settings


def counts_of(word: str, counts: pd.DataFrame) -> str:
    """Describe a word by its commonest emotions, as in `damn (joy 18, anger 15)`."""
    rows = counts[counts["word"] == word].nlargest(4, "sentences")
    listed = ", ".join(f"{emotion} {n}" for emotion, n in zip(rows["emotion"], rows["sentences"], strict=True))
    return f"{word} ({listed or 'in no sentence with a studied emotion'})"


def nearest_misses(counts: pd.DataFrame, mentions: pd.DataFrame, sentences: pd.DataFrame, settings: Settings) -> str:
    """Name the words that came closest to having two emotions, and the flags that would let the first one in."""
    ranked = counts.sort_values("sentences", ascending=False, kind="stable")
    second = ranked[ranked.groupby("word").cumcount() == 1]
    opening = (
        f"No word has two emotions with at least {settings.min_count} sentences "
        f"and a share of {settings.min_share} each."
    )
    if mentions[["word", "start"]].assign(text=rule.text_ids(sentences)[mentions["sentence"]]).duplicated().any():
        opening += " Equal texts count once."
    if second.empty:
        return (
            f"{opening} No candidate occurs under two of {', '.join(settings.emotions)}: "
            "check --lexicon, --words, --emotions and --language."
        )
    shared = second[second["share"] >= settings.min_share]
    nearest = (second if shared.empty else shared).head(5)
    best = nearest.iloc[0]
    misses = "; ".join(counts_of(word, counts) for word in nearest["word"])
    own = mentions[mentions["word"] == best["word"]]
    labels, own = sentences.iloc[own["sentence"]], own.assign(sentence=range(len(own)))
    share = min(settings.min_share, math.floor(best["share"] * 100) / 100)
    # Sentences with two labels drop out only once both emotions pass, so the rule itself must confirm the advice.
    for count in range(min(settings.min_count, best["sentences"]), 0, -1):
        looser = replace(settings, min_count=count, min_share=share)
        if "target" in rule.choose(own, labels, looser).roles.values():
            return f"{opening}\nNearest: {misses}. Try {looser.flags(settings)}."
    return f"{opening}\nNearest: {misses}, but sentences with both emotions cannot count. Try other --emotions."
