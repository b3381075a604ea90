"""Recognise NRC's lexicons, also renamed, re-saved or modified, so that their terms travel with them."""

import re
import zlib
from collections.abc import Mapping

EMOTIONS = frozenset(("anger", "anticipation", "disgust", "fear", "joy", "sadness", "surprise", "trust"))
# EmoLex lists these beside its emotions.
SENTIMENTS = frozenset(("positive", "negative"))
# The English file of each download, in order of preference.
FILES = (
    r"NRC-Emotion-Intensity-Lexicon-v1\.txt",
    r"NRC-AffectIntensity-Lexicon\.txt",
    r"NRC-Emotion-Lexicon-Wordlevel-v0\.92\.txt",
)

Scores = Mapping[tuple[str, str], float]

# CRC-32 of a few entries of the intensity lexicon, which may not be copied here.
_INTENSITY_MARKS = frozenset(
    (
        *(0x18A9D6B5, 0x7AFAE07A, 0x4DFBCD02, 0xB3CBFB5C, 0x2085D6F2, 0xD5B8C820, 0x976CC4F4, 0x41E54A70),
        *(0x54EA1DEF, 0x7007F813, 0x8739EDFD, 0x14EF6B42, 0xCE57421B, 0xE9567AFA, 0xDFE3AFED, 0x5C421DF7),
        *(0x096DC6A5, 0x0CE9B268, 0xCC436FB7, 0x1E9FA60B, 0xF3C56B96, 0x4E036341, 0x472B9A3C, 0x954CBBFB),
    )
)


def is_emolex(scores: Scores) -> bool:
    """Whether `scores`, zeros included, are EmoLex's table of eight emotions and two sentiments."""
    return set(scores.values()) == {0, 1} and {emotion for _, emotion in scores} == EMOTIONS | SENTIMENTS


def recognise(filename: str, scores: Scores) -> str | None:
    """Return the catalog name of the NRC lexicon that `scores` come from, if any."""
    if is_emolex(scores):
        return "nrc-emolex"
    if sum(_mark(word, emotion, score) in _INTENSITY_MARKS for (word, emotion), score in scores.items()) >= 3:
        return "nrc-intensity"
    if re.search("^(nrc|emolex)|-nrc-", filename.lower()):
        return "nrc-emolex" if set(scores.values()) <= {0, 1} else "nrc-intensity"
    return None


def _mark(word: str, emotion: str, score: float) -> int:
    return zlib.crc32(f"{word} {emotion} {score:.3f}".encode())
