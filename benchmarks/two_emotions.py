"""Is `annotate`'s answer about the word? Score sentences in which two words carry different emotions.

    python -m benchmarks.two_emotions [STORE] [--model NAME] [--seeds 0,1,2]

The sentences in `two_emotions.csv` are model-written and model-labelled.
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from analysis.annotate import annotate_batches, fit
from analysis.readers import Reader, ready_reader
from analysis.statistics import mean_interval
from emostore.terminal.dispatch import run

SENTENCES = Path(__file__).with_name("two_emotions.csv")


def answers(annotator: Reader, gold: pd.DataFrame, model_path: str | None = None) -> pd.DataFrame:
    """Return the annotator's row for each row of `gold`, with its likeliest of the gold emotions as `forced`."""
    numbers, texts = pd.factorize(gold["text"])
    found = pd.concat(
        each.table for each in annotate_batches(annotator, texts, words=gold["word"], model_path=model_path)
    )
    table = gold[["start", "end"]].assign(sentence=numbers).merge(found, on=["sentence", "start", "end"], how="left")
    emotions = table.filter([f"p_{name}" for name in gold["label"].unique()])
    return table.assign(forced=emotions[emotions.sum(axis=1) > 0].idxmax(axis=1).str.removeprefix("p_"))


def score(gold: pd.DataFrame, methods: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Return a row for each method. A missing answer is wrong, and a tie such as `anger/fear` earns its share."""
    rows = []
    for name, answer in methods.items():
        said = answer.fillna("none").tolist()
        credit = [
            each.split("/").count(label) / len(each.split("/")) for each, label in zip(said, gold["label"], strict=True)
        ]
        by_sentence = pd.DataFrame({"credit": credit, "said": said}).groupby(gold["text"].to_numpy())
        both, same = by_sentence["credit"].prod().mean(), (by_sentence["said"].nunique() == 1).mean()
        accuracy = mean_interval(credit, units=gold["text"]).columns("accuracy")
        rows.append({"method": name, "words": len(said)} | accuracy | {"both_right": both, "same_answer": same})
    return pd.DataFrame(rows)


def two_emotions(
    store: str | None = None, *, model: str | None = None, model_path: str | None = None, seeds: Sequence[int] = (0,)
) -> pd.DataFrame:
    """Score a ready reader, or a store's annotator and lexicon. One answer for both words scores 0.5 at most.

    Args:
        seeds: The seeds to fit a store's annotator with.
    """
    gold = pd.read_csv(SENTENCES, keep_default_na=False)
    tables: list[pd.DataFrame] = []
    for seed in seeds:
        annotator = fit(store, model=model, seed=seed) if store else ready_reader(model)
        own = answers(annotator, gold, model_path)
        methods = {"annotator": own["forced"], "annotator, free to say any class": own["emotion"]}
        methods |= {"static lexicon": own["lexicon"]} if annotator.store_part.lexicon and not tables else {}
        tables.append(score(gold, methods).assign(seed=seed))
    return pd.concat(tables, ignore_index=True)


if __name__ == "__main__":
    run(two_emotions, sys.argv[1:])
