"""Is `annotate`'s answer about the word? Score sentences in which two words carry different emotions.

    python -m benchmarks.two_emotions STORE [--model NAME] [--seeds 0,1,2]

The sentences in `two_emotions.csv` are model-written and model-labelled.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

import emostore
from analysis.annotate import Annotator, annotate, fit
from analysis.clustering.metrics import interval
from emostore import terminal
from emostore.terminal import Format
from emostore.terminal.dispatch import dispatch

SENTENCES = Path(__file__).with_name("two_emotions.csv")


def answers(annotator: Annotator, gold: pd.DataFrame, model_path: str | None = None) -> pd.DataFrame:
    """Return the annotator's row for each row of `gold`, with its likeliest emotion other than none as `forced`."""
    numbers, texts = pd.factorize(gold["text"])
    found = annotate(annotator, texts, words=gold["word"], model_path=model_path)
    table = gold[["start", "end"]].assign(sentence=numbers).merge(found, on=["sentence", "start", "end"], how="left")
    if table["emotion"].isna().any():
        raise ValueError("A labelled span is not a whole word.")
    emotions = [f"p_{name}" for name in annotator.classes if name != "none"]
    return table.assign(forced=table[emotions].idxmax(axis=1).str.removeprefix("p_"))


def score(gold: pd.DataFrame, methods: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Return a row for each method. A missing answer is wrong, and a tie such as `anger/fear` earns its share."""
    rows = []
    for name, answer in methods.items():
        said = answer.fillna("none").tolist()
        credit = [
            each.split("/").count(label) / len(each.split("/")) for each, label in zip(said, gold["label"], strict=True)
        ]
        by_sentence = pd.DataFrame({"credit": credit, "said": said}).groupby(gold["text"].to_numpy())
        low, high = interval(by_sentence["credit"].mean())
        both, same = by_sentence["credit"].prod().mean(), (by_sentence["said"].nunique() == 1).mean()
        rows.append((name, len(said), np.mean(credit), low, high, both, same))
    return pd.DataFrame(rows, columns=["method", "words", "accuracy", "low", "high", "both_right", "same_answer"])


def two_emotions(
    store: str,
    *,
    model: str | None = None,
    model_path: str | None = None,
    seeds: list[int] | None = None,
    format: Format = "table",
) -> None:
    """Score the annotator, the sentence-only control and the static lexicon.

    Args:
        seeds: The seeds to fit with. Default: 0.
    """
    opened, gold = emostore.open(store), pd.read_csv(SENTENCES, keep_default_na=False)
    tables: list[pd.DataFrame] = []
    for seed in seeds or [0]:
        own = answers(fit(opened, model=model, seed=seed), gold, model_path)
        methods = {"annotator": own["forced"], "annotator, may say none": own["emotion"]}
        if not tables:
            control = answers(fit(opened, model=model, seed=seed, sentence_only=True), gold, model_path)
            methods |= {"sentence only": control["forced"], "static lexicon": own["lexicon"]}
        tables.append(score(gold, methods).assign(seed=seed))
    terminal.show(pd.concat(tables, ignore_index=True), format)


if __name__ == "__main__":
    dispatch([two_emotions], ["two_emotions", *sys.argv[1:]])
