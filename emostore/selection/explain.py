"""Say why words were not chosen, and which flag would choose them."""

import math
from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from emostore.errors import TooLittleDataError
from emostore.progress import Progress
from emostore.selection import rule
from emostore.selection.settings import Settings


def check_named(found: Collection[str], settings: Settings, progress: Progress) -> None:
    """Say which named words are not among those `found` in the corpus, and refuse to go on without any."""
    if absent := [word for word in settings.word_names if word not in found]:
        message = f"Not in the corpus: {', '.join(absent)}. Check --words, --match and --language."
        if not found:
            raise TooLittleDataError(message)
        progress.note(message)


def check_words(
    roles: dict[str, str],
    counts: pd.DataFrame,
    mentions: pd.DataFrame,
    sentences: pd.DataFrame,
    settings: Settings,
    progress: Progress,
) -> None:
    """Refuse a study with no word, and say which named words are absent or cannot be scored."""
    check_named(roles, settings, progress)
    if not roles and not settings.emotions:
        raise TooLittleDataError("No word of the lexicon is in the corpus. Check --lexicon and --language.")
    if not roles:
        misses = nearest_misses(counts, mentions, sentences, settings)
        raise TooLittleDataError(f"{misses} Words named in --words are stored whatever their labels.")
    if settings.emotions and (unscored := [word for word in settings.word_names if roles.get(word) == "other"]):
        progress.note(
            f"Stored, but with too few labels to score at --min-count {settings.min_count} and --min-share "
            f"{settings.min_share}: {'; '.join(_described(word, counts) for word in unscored)}."
        )


def _described(word: str, counts: pd.DataFrame) -> str:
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
    misses = "; ".join(_described(word, counts) for word in nearest["word"])
    own = mentions[mentions["word"] == best["word"]]
    labels, own = sentences.iloc[own["sentence"]], own.assign(sentence=range(len(own)))
    share = min(settings.min_share, math.floor(best["share"] * 100) / 100)
    # Sentences with two labels drop out only once both emotions pass, so the rule itself must confirm the advice.
    for count in range(min(settings.min_count, best["sentences"]), 0, -1):
        looser = replace(settings, min_count=count, min_share=share)
        if "target" in rule.choose(own, labels, looser).roles.values():
            return f"{opening}\nNearest: {misses}. Try {looser.flags(settings)}."
    return f"{opening}\nNearest: {misses}, but sentences with both emotions cannot count. Try other --emotions."
