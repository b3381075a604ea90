"""What is tested: a reader, its controls, and the NRC lexicons."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.lexicon_scores import Ratings
from analysis.readers import NONE, Reader
from analysis.readers.prompts import EKMAN
from analysis.recipe.cache import SPAN, WHOLE_TEXT, CachedModel
from emostore.selection.matching import Matcher

_NRC: dict[str, Any] = {"sep": "\t", "names": ["word", "emotion", "score"], "keep_default_na": False}
_NEGATOR = re.compile(r"\b(not|no|never|nor|neither|without|nothing|cannot)\b|n['’]t\b", re.IGNORECASE)


@dataclass(frozen=True)
class Answerer:
    """`answer` maps spans to a score for each of `EKMAN`, `emotional`, `valence`, `arousal` and `negated`.

    It also gives `towards`, and as `answer` the emotion or `none` that a user would see. The method takes part in
    the `kinds` of test that it has an answer for.
    """

    answer: Callable[[pd.DataFrame], pd.DataFrame]
    kinds: str


def reader_method(reader: Reader, model: CachedModel) -> Answerer:
    """A reader as users run it. For one that has no `towards`, the sentence's valence stands in: it is the nearer."""

    def answer(spans: pd.DataFrame) -> pd.DataFrame:
        sentences = model.sentences(spans["text"])
        scores = reader.sentence(sentences)
        towards = reader.answers(scores)["valence"].to_numpy()
        if (spans["start"] != WHOLE_TEXT).all():
            scores, own = reader.use_scores(model.words(spans), sentences)
            towards = own if reader.has_towards else towards
        plain, seen = reader.probabilities(scores), reader.answers(scores, towards)
        among = pd.DataFrame(plain[:, :-1] / plain[:, :-1].sum(axis=1, keepdims=True), columns=reader.emotions)
        measures = seen[["valence", "arousal", "negated", "towards"]]
        return among.join(measures).assign(emotional=1 - plain[:, -1], answer=seen["emotion"])

    kinds = "answer emotion calibration valence arousal negated emotional towards"
    return Answerer(answer, f"{kinds} sentence-valence sentence-arousal sentence-emotion")


def sentence_control(method: Answerer) -> Answerer:
    """The same reader's sentence view, which does not know which word is meant."""
    whole = {"start": WHOLE_TEXT, "end": WHOLE_TEXT}
    return Answerer(lambda spans: method.answer(spans.assign(**whole)), "answer emotion valence arousal towards")


def emolex(folder: Path) -> pd.DataFrame:
    """Read EmoLex's entries, with those for `positive` and `negative`."""
    return pd.read_csv(folder / "NRC-Emotion-Lexicon-Wordlevel-v0.92.txt", **_NRC).query("score > 0")


def lexicon_method(folder: Path) -> Answerer:
    """Sum NRC's ratings of a span's words: intensities for emotions, and EmoLex's positive less negative for valence.

    A word with no entry gets the commonest label, joy.
    For `negated` it is a rule: a negator within the four words before the span. `towards` sums the whole sentence.
    """
    intensity, matcher = pd.read_csv(folder / "NRC-Emotion-Intensity-Lexicon-v1.txt", header=0, **_NRC), Matcher()
    emotions, polarity = Ratings(intensity, EKMAN, matcher), Ratings(emolex(folder), ["positive", "negative"], matcher)

    def answer(text: str, start: int, end: int) -> dict[str, object]:
        span = text if start < 0 else text[start:end]
        words = [span[first:last] for _, first, last in matcher.tokens(span)] or [""]
        scores, (positive, negative) = (np.sum([each.of(w) for w in words], axis=0) for each in (emotions, polarity))
        emotional, scores = max(scores) and 0.5 + max(scores), scores if any(scores) else np.equal(EKMAN, "joy") * 1.0
        negated = bool(_NEGATOR.search(" ".join(text[:start].split()[-4:])))
        valence = (positive - negative) / (len(words) if start < 0 else 1)
        said = EKMAN[int(np.argmax(scores))] if emotional and not negated else NONE
        around = np.sum([polarity.of(text[first:last]) for _, first, last in matcher.tokens(text)], axis=0)
        measures = {"valence": valence, "negated": negated, "emotional": emotional, "towards": around[0] - around[1]}
        return dict(zip(EKMAN, scores, strict=True)) | measures | {"answer": said}

    return Answerer(
        lambda spans: pd.DataFrame([answer(*span) for span in spans[SPAN].to_numpy()]),
        "answer emotion valence negated emotional towards sentence-valence",
    )
