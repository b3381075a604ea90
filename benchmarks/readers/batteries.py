"""The tests of the ready readers: which spans of which files, and how they are scored."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.readers.prompts import EKMAN
from analysis.readers.training import seed_words
from analysis.readers.words import content_words
from analysis.recipe import labels
from analysis.recipe.cache import SPAN, WHOLE_TEXT
from analysis.recipe.examples import first_texts
from analysis.recipe.lessons import PLANS
from benchmarks.readers import measures
from benchmarks.readers.methods import emolex

HELD_OUT = Path(__file__).with_name("held_out")
FOUR = ("anger", "fear", "joy", "sadness")
_TEXTS = 400  # of a file that is too large to run whole
_SPAN_FILES = {"German": "potts-de", "Spanish": "opener-es", "Chinese": "dimabsa-zh"}
_SENTENCE_FILES = {"German": "de", "Spanish": "es", "Chinese": "zh", "Hindi": "hi"}


@dataclass(frozen=True)
class Test:
    """`score` takes `spans` with a method's answers beside them. Only methods with answers of that `kind` take part."""

    name: str
    spans: pd.DataFrame
    kind: str
    score: measures.Scorer


def context(_: Path, split: str) -> list[Test]:
    """The project's own held-out sentences, which are model-written and model-labelled."""
    spans = with_words(labels.marks(labels.labelled_texts(HELD_OUT / f"context-{split}.jsonl"), "spans"))
    spans = spans.rename(columns={"emotion": "label", "valence": "rated_valence", "kind": "part"})
    targets = with_words(labels.marks(labels.labelled_texts(HELD_OUT / f"towards-{split}.jsonl"), "targets"))
    targets = targets.rename(columns={"towards": "rated_towards"})
    return [
        Test("in context", spans, "answer", measures.right_answer),
        *(Test(f"in context: {part}", rows, "answer", measures.right_answer) for part, rows in spans.groupby("part")),
        Test("towards groups, policies, places and things", targets, "towards", measures.pearson("towards")),
    ]


def news(data: Path, split: str) -> list[Test]:
    """People's labels of how news regards a person. `dev` is the part of the training file that roberta-large skips."""
    targets = labelled_spans(data / f"towards/newsmtsc-{'train' if split == 'dev' else 'test'}.jsonl")
    if split == "dev":
        targets = first_texts(targets.drop(first_texts(targets, PLANS[0].newsmtsc).index), 250)
    targets["rated_towards"] = targets["label"].map({"negative": -1, "neutral": 0, "positive": 1})
    targets = targets.dropna(subset="rated_towards")
    pairs = targets.reset_index().merge(
        targets[["text", "rated_towards"]].reset_index(), on="text", suffixes=("", "_2")
    )
    pairs = pairs[pairs["rated_towards"] > pairs["rated_towards_2"]].reset_index(drop=True)
    sides = [
        targets.loc[pairs[column]].assign(pair=pairs.index, higher=column == "index") for column in ("index", "index_2")
    ]
    return [
        Test("towards people in news", targets, "towards", measures.pearson("towards")),
        Test("two targets, one sentence", pd.concat(sides), "towards", measures.ordering("pair", "towards", "text")),
    ]


def reviews(data: Path, _: str) -> list[Test]:
    """People's ratings of phrases in laptop reviews. The file has no dev half."""
    spans = first_texts(labelled_spans(data / "word-labels/dimabsa-en.jsonl"), _TEXTS)
    spans = spans.rename(columns={"valence": "rated_valence", "arousal": "rated_arousal"})
    return [
        Test(f"{name} of phrases in reviews", spans, name, measures.pearson(name)) for name in ("valence", "arousal")
    ]


def languages(data: Path, _: str) -> list[Test]:
    """People's labels in other languages. The files have no dev half."""
    tests = []
    for language, name in _SPAN_FILES.items():
        spans = labelled_spans(data / f"languages/{name}.jsonl")
        spans = first_texts(spans[spans["label"].isin(["positive", "negative"])], _TEXTS)
        # The German labels are those before negation.
        reversed_ = spans["marked_negated"].astype(bool) if "marked_negated" in spans else False
        spans = spans[[*SPAN, "word"]].assign(higher=(spans["label"] == "positive") ^ reversed_)
        tests.append(Test(f"positive or negative spans, {language}", spans, "valence", measures.polarity_auc))
    for language, code in _SENTENCE_FILES.items():
        texts = first_texts(pd.read_json(data / f"languages/brighter-{code}.jsonl", lines=True), _TEXTS)
        texts = texts.assign(start=WHOLE_TEXT, end=WHOLE_TEXT)
        tests.append(Test(f"BRIGHTER's emotions, {language}", texts, "sentence-emotion", measures.macro_auc))
    return tests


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


def guards(data: Path, split: str) -> list[Test]:
    """People's labels of English. Only "one word, two texts" takes a whole file, since a half has too few."""
    everything = labelled_spans(data / "word-labels/reman.jsonl")
    reman = everything[everything["split"] == split]
    single = reman[~reman["word"].str.contains(" ") & ~reman["marked_negated"] & reman["label"].isin(EKMAN)]
    taught = {*seed_words().index, *everything["word"][everything["split"] == "dev"], *_labelled_words()}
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
    emobank = emobank.assign(start=WHOLE_TEXT, end=WHOLE_TEXT, rated_valence=emobank["V"], rated_arousal=emobank["A"])
    ratings = pd.read_csv(data / "ratings/warriner.csv", keep_default_na=False, low_memory=False)
    ratings = ratings.rename(columns={"Word": "word", "V.Mean.Sum": "rated_valence", "A.Mean.Sum": "rated_arousal"})
    ratings = ratings[[zlib.crc32(word.encode()) % 2 == (split == "test") for word in ratings["word"]]]
    rated = plain_words([*reman["text"].unique(), *two_words["text"].unique(), *emobank["text"]])
    rated = rated.merge(ratings[["word", "rated_valence", "rated_arousal"]])
    charged = rated[rated["word"].isin(emolex(data / "nrc").query("emotion not in ('positive', 'negative')")["word"])]

    return [
        Test("emotion, of four", single[single["label"].isin(FOUR)], "emotion", measures.accuracy(FOUR)),
        Test("emotion, of six", single, "emotion", measures.accuracy(EKMAN)),
        Test(
            "the same, words never labelled in teaching",
            single[~single["word"].isin(taught)],
            "emotion",
            measures.accuracy(EKMAN),
        ),
        Test("calibration error, of six", single, "calibration", measures.calibration),
        Test("two words, one text", two_words, "valence", measures.ordering("text", "valence", "text")),
        *[Test("one word, two texts", one_word, "valence", measures.ordering("word", "valence", "word"))]
        * (split == "test"),
        Test("Warriner valence", rated, "valence", measures.spearman("valence")),
        Test(
            "Warriner valence, words never labelled",
            rated[~rated["word"].isin(taught)],
            "valence",
            measures.spearman("valence"),
        ),
        Test("Warriner arousal", rated, "arousal", measures.spearman("arousal")),
        Test("Warriner valence, EmoLex's emotion words", charged, "valence", measures.spearman("valence")),
        Test("Warriner arousal, EmoLex's emotion words", charged, "arousal", measures.spearman("arousal")),
        Test("EmoBank valence", emobank, "sentence-valence", measures.pearson("valence")),
        Test("EmoBank arousal", emobank, "sentence-arousal", measures.pearson("arousal")),
        Test("negated, F1", reman, "negated", measures.negation_f1),
        Test(
            "marked word above its neighbours",
            marked_or_not,
            "emotional",
            measures.ordering("text", "emotional", "author"),
        ),
        Test("marked words found", single, "emotional", measures.found),
        Test("neighbours found", neighbours, "emotional", measures.found),
    ]


def _labelled_words() -> set[str]:
    files = [labels.labelled_texts(labels.FOLDER / f"{name}.jsonl") for name in PLANS[0].labelled]
    return set(with_words(labels.marks(pd.concat(files), "spans"))["word"])


BATTERIES = {each.__name__: each for each in (context, news, reviews, guards, languages)}
