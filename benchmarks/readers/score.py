"""Score the ready readers against people's labels, beside their controls.

    python -m benchmarks.readers.score DATA [--split test] [--models roberta-large,distilroberta-base] [--cache FOLDER]

DATA holds `word-labels/reman.jsonl`, `word-labels/semeval2013-terms.jsonl`, `ratings/emobank.csv`,
`ratings/warriner.csv` and, in `nrc/`, EmoLex and the Emotion Intensity Lexicon. None of it may be redistributed here.
"""

import json
import re
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from analysis.annotate.evaluation import calibration_error, credit
from analysis.lexicon_scores import Ratings
from analysis.readers import READY_MODELS, ready_reader
from analysis.readers.prompts import EKMAN
from analysis.readers.training import seed_words
from analysis.readers.words import content_words
from analysis.statistics import Interval, bootstrap, correlation_interval, mean_interval
from benchmarks.readers.cache import SPAN, CachedModel
from emostore.progress import SILENT, Progress
from emostore.results import Result, table
from emostore.selection.matching import Matcher
from emostore.terminal.dispatch import run

FOUR = ("anger", "fear", "joy", "sadness")
DAMN = {
    "Wash your damn hands.": "anger",
    "Damn [NAME] is KILLING it.": "joy",
    "I damn near broke down!": "sadness",
    "Damn, that's dark here!": "fear",
}
_NRC: dict[str, Any] = {"sep": "\t", "names": ["word", "emotion", "score"], "keep_default_na": False}
_NEGATOR = re.compile(r"\b(not|no|never|nor|neither|without|nothing|cannot)\b|n['’]t\b", re.IGNORECASE)

Scorer = Callable[[pd.DataFrame], tuple[int, Interval]]


@dataclass(frozen=True)
class Answerer:
    """`answer` maps spans to a score for each of `EKMAN`, `emotional`, `valence`, `arousal` and `negated`.

    The method takes part in the `kinds` of test that it has an answer for.
    """

    answer: Callable[[pd.DataFrame], pd.DataFrame]
    kinds: str


@dataclass(frozen=True)
class ReaderScores(Result):
    """How well do the ready readers agree with people?"""

    scores: pd.DataFrame = table("Each method's score on each test, with its 95% interval.")
    damn: pd.DataFrame = table("The answers for the paper's four sentences.")


@dataclass(frozen=True)
class Test:
    """`score` takes `spans` with a method's answers beside them. A start of -1 stands for the whole sentence."""

    name: str
    spans: pd.DataFrame
    kind: str
    score: Scorer


def accuracy(emotions: Sequence[str]) -> Scorer:
    """Accuracy among `emotions`, by author. A tie earns its share."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        earned = credit(rows[list(emotions)].to_numpy(), np.equal.outer(rows["label"].to_numpy(), emotions))
        return len(rows), mean_interval(earned, units=rows["author"])

    return score


def calibration(rows: pd.DataFrame) -> tuple[int, Interval]:
    """Expected calibration error among the six emotions."""
    error = calibration_error(rows[list(EKMAN)].to_numpy(), np.equal.outer(rows["label"].to_numpy(), EKMAN))
    return len(rows), Interval(error, np.nan, np.nan)


def ordering(by: str, measure: str, unit: str) -> Scorer:
    """How often a span that is `higher` has more of `measure` than one that is not, within each group of `by`."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        shares, units = [], []
        for _, group in rows.groupby(by):
            gaps = np.subtract.outer(*(group[measure][group["higher"] == side].to_numpy() for side in (True, False)))
            if gaps.size:
                shares.append((np.sign(gaps.round(6)).mean() + 1) / 2)
                units.append(group[unit].iloc[0])
        return len(shares), mean_interval(shares, units=units).clip(0, 1)

    return score


def found(rows: pd.DataFrame) -> tuple[int, Interval]:
    """The share of words that `annotate` would list as emotional."""
    return len(rows), mean_interval(rows["emotional"] > 0.5, units=rows["author"])


def spearman(measure: str) -> Scorer:
    """Spearman's correlation of each word's mean answer with its rating."""

    def score(rows: pd.DataFrame) -> tuple[int, Interval]:
        means = rows.groupby("word")[[measure, f"rated_{measure}"]].mean().round(6)
        return len(means), correlation_interval(*rankdata(means.to_numpy(), axis=0).T)

    return score


def pearson(measure: str) -> Scorer:
    """Pearson's correlation of the answers with the ratings."""
    return lambda rows: (len(rows), correlation_interval(rows[measure], rows[f"rated_{measure}"]))


def negation_f1(rows: pd.DataFrame) -> tuple[int, Interval]:
    """F1 for `negated`, by author."""
    said, true = rows["negated"].to_numpy(float), rows["marked_negated"].to_numpy(float)
    counts = np.column_stack([2 * said * true, said + true])
    return len(rows), bootstrap(lambda sums: sums[:, 0] / sums[:, 1], counts, units=rows["author"]).interval()


def labelled_spans(path: Path) -> pd.DataFrame:
    """Read a file of `word-labels/`. `label` is missing where a span has several."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    spans = pd.DataFrame([row | span for row in rows for span in row["spans"]]).drop(columns="spans")
    spans["label"] = spans["labels"].str[0].where(spans["labels"].str.len() == 1)
    return with_words(spans.rename(columns={"negated": "marked_negated"}))


def with_words(spans: pd.DataFrame) -> pd.DataFrame:
    """Add each span's `word`, in lower case."""
    return spans.assign(word=[text[start:end].lower() for text, start, end in spans[SPAN].to_numpy()])


def plain_words(texts: Sequence[str]) -> pd.DataFrame:
    """List the content words of three or more letters."""
    words = with_words(pd.DataFrame([(text, *span) for text in texts for span in content_words(text)], columns=SPAN))
    return words[words["word"].str.fullmatch("[a-z]{3,}")]


def tests(data: Path, split: str) -> list[Test]:
    """Build the tests on one half of the data. Only "one word, two texts" takes a whole file: a half has too few."""
    everything = labelled_spans(data / "word-labels/reman.jsonl")
    reman = everything[everything["split"] == split]
    single = reman[~reman["word"].str.contains(" ") & ~reman["marked_negated"] & reman["label"].isin(EKMAN)]
    taught = {*seed_words().index, *everything["word"][everything["split"] == "dev"]}
    words = plain_words(single["text"].unique()).merge(single[["text", "author"]].drop_duplicates())
    pairs = words.reset_index().merge(reman[SPAN], on="text", suffixes=("", "_marked"))
    neighbours = words.drop(pairs.query("start < end_marked and end > start_marked")["index"])
    marked_or_not = pd.concat([single.assign(higher=True), neighbours.assign(higher=False)])

    tweets = labelled_spans(data / "word-labels/semeval2013-terms.jsonl")
    tweets = tweets[tweets["label"].isin(["positive", "negative"])].assign(higher=lambda t: t["label"] == "positive")
    half = tweets[tweets["split"] == split]
    two_words = half[half.groupby("text")["label"].transform("nunique") == 2]
    one_word = tweets[~tweets["word"].str.contains(" ")].assign(word=lambda t: t["word"].str.strip(".,!?\"'#"))
    one_word = one_word[one_word["word"] != ""].groupby(["word", "label"]).head(3)
    one_word = one_word[one_word.groupby("word")["label"].transform("nunique") == 2]

    emobank = pd.read_csv(data / "ratings/emobank.csv", keep_default_na=False).query("split == @split")
    emobank = emobank.assign(start=-1, end=-1, rated_valence=emobank["V"], rated_arousal=emobank["A"])
    ratings = pd.read_csv(data / "ratings/warriner.csv", keep_default_na=False, low_memory=False)
    ratings = ratings.rename(columns={"Word": "word", "V.Mean.Sum": "rated_valence", "A.Mean.Sum": "rated_arousal"})
    ratings = ratings[[zlib.crc32(word.encode()) % 2 == (split == "test") for word in ratings["word"]]]
    rated = plain_words([*reman["text"].unique(), *two_words["text"].unique(), *emobank["text"]])
    rated = rated.merge(ratings[["word", "rated_valence", "rated_arousal"]])
    charged = rated[rated["word"].isin(emolex(data / "nrc").query("emotion not in ('positive', 'negative')")["word"])]

    return [
        Test("emotion, of four", single[single["label"].isin(FOUR)], "emotion", accuracy(FOUR)),
        Test("emotion, of six", single, "emotion", accuracy(EKMAN)),
        Test(
            "the same, words never labelled in teaching",
            single[~single["word"].isin(taught)],
            "emotion",
            accuracy(EKMAN),
        ),
        Test("calibration error, of six", single, "calibration", calibration),
        Test("two words, one text", two_words, "valence", ordering("text", "valence", "text")),
        *[Test("one word, two texts", one_word, "valence", ordering("word", "valence", "word"))] * (split == "test"),
        Test("Warriner valence", rated, "valence", spearman("valence")),
        Test("the same, without seed words", rated[~rated["word"].isin(taught)], "valence", spearman("valence")),
        Test("Warriner arousal", rated, "arousal", spearman("arousal")),
        Test("Warriner valence, EmoLex's emotion words", charged, "valence", spearman("valence")),
        Test("Warriner arousal, EmoLex's emotion words", charged, "arousal", spearman("arousal")),
        Test("EmoBank valence", emobank, "sentence-valence", pearson("valence")),
        Test("EmoBank arousal", emobank, "sentence-arousal", pearson("arousal")),
        Test("negated, F1", reman, "negated", negation_f1),
        Test("marked word above its neighbours", marked_or_not, "emotional", ordering("text", "emotional", "author")),
        Test("marked words found", single, "emotional", found),
        Test("neighbours found", neighbours, "emotional", found),
    ]


def reader_methods(
    model: str, every: pd.DataFrame, cache: Path, device: str, progress: Progress
) -> dict[str, Answerer]:
    """Return a ready reader, and the same with only the word or only the sentence."""
    reader = ready_reader(model)
    layers, record = reader.word.layers, reader.model
    cached = CachedModel(f"{record.name}@{record.provenance.revision}", layers[-1], cache, device, progress)
    cached.words(every, layers[:1])  # one pass for each text, whichever tests it is in

    def answers(scores: np.ndarray) -> pd.DataFrame:
        plain = reader.probabilities(scores)
        among = pd.DataFrame(plain[:, :-1] / plain[:, :-1].sum(axis=1, keepdims=True), columns=reader.emotions)
        return among.join(reader.answers(scores)[["valence", "arousal", "negated"]]).assign(emotional=1 - plain[:, -1])

    def in_context(spans: pd.DataFrame) -> pd.DataFrame:
        return answers((reader.sentence if (spans["start"] < 0).all() else reader.word)(cached.words(spans, layers)))

    def alone(spans: pd.DataFrame) -> pd.DataFrame:
        return in_context(spans.assign(text=spans["word"], start=0, end=spans["word"].str.len()))

    return {
        "reader": Answerer(
            in_context, "emotion calibration valence arousal negated emotional sentence-valence sentence-arousal"
        ),
        "word with no context": Answerer(alone, "emotion valence arousal"),
        "sentence alone": Answerer(lambda spans: in_context(spans.assign(start=-1, end=-1)), "emotion valence arousal"),
    }


def emolex(folder: Path) -> pd.DataFrame:
    """Read EmoLex's entries, with those for `positive` and `negative`."""
    return pd.read_csv(folder / "NRC-Emotion-Lexicon-Wordlevel-v0.92.txt", **_NRC).query("score > 0")


def lexicon_method(folder: Path) -> Answerer:
    """Sum NRC's ratings of a span's words: intensities for emotions, and EmoLex's positive less negative for valence.

    A word with no entry gets the commonest label, joy.
    For `negated` it is a rule: a negator within the four words before the span.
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
        return dict(zip(EKMAN, scores, strict=True)) | {"valence": valence, "negated": negated, "emotional": emotional}

    return Answerer(
        lambda spans: pd.DataFrame([answer(*span) for span in spans[SPAN].to_numpy()]),
        "emotion valence negated emotional sentence-valence",
    )


def score_readers(
    data: str,
    *,
    split: Literal["dev", "test"] = "test",
    models: Sequence[str] = READY_MODELS,
    cache: str = "store/readers-cache",
    device: str = "auto",
    progress: Progress = SILENT,
) -> ReaderScores:
    """Score the ready readers, the same on the word or the sentence alone, and the NRC lexicons.

    Args:
        data: The folder of labelled data.
        split: The half to score. Choices are made on dev.
        models: The models whose readers to score.
        cache: The folder that keeps the vectors.
    """
    battery, rows, said = tests(Path(data), split), [], []
    damn = pd.DataFrame([(text, at := text.lower().index("damn"), at + 4) for text in DAMN], columns=SPAN)
    every = pd.concat([test.spans[SPAN] for test in battery])
    for model in [None, *models]:
        if model is None:
            methods = {"lexicon, or rule": lexicon_method(Path(data) / "nrc")}
        else:
            methods = reader_methods(model, every, Path(cache), device, progress)
            said.append(damn[["text"]].assign(paper=DAMN.values(), model=model).join(methods["reader"].answer(damn)))
        for test in battery:
            for name, method in methods.items():
                if test.kind in method.kinds.split():
                    count, interval = test.score(test.spans.reset_index(drop=True).join(method.answer(test.spans)))
                    rows.append(
                        {"test": test.name, "n": count, "model": model, "method": name} | interval.columns("score")
                    )
    order = {test.name: number for number, test in enumerate(battery)}
    scores = pd.DataFrame(rows).sort_values("test", key=lambda names: names.map(order), kind="stable")
    return ReaderScores(scores, pd.concat(said, ignore_index=True))


if __name__ == "__main__":
    run(score_readers, sys.argv[1:])
