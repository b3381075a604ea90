"""Score the ready readers against held-out labels, beside their controls.

    python -m benchmarks.readers.score DATA [--split dev] [--models NAMES] [--batteries NAMES] [--beside FOLDER]

DATA holds the folders `word-labels`, `ratings`, `towards`, `languages`, `goemotions` and `nrc`, with the files that
`batteries.py` names. None of it may be redistributed here.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from analysis.readers import READY_MODELS, load_reader, ready_path, ready_reader
from analysis.recipe.cache import SPAN
from analysis.recipe.lessons import PLANS
from benchmarks.readers.batteries import BATTERIES, Test
from benchmarks.readers.form import form_spans, shifts
from benchmarks.readers.methods import Answerer, lexicon_method, reader_method, sentence_control
from emostore.inputs.catalog import cache_folder
from emostore.progress import SILENT, Progress
from emostore.results import Result, table
from emostore.terminal.dispatch import run


@dataclass(frozen=True)
class ReaderScores(Result):
    """How well do the ready readers agree with held-out labels?"""

    scores: pd.DataFrame = table("Each method's score on each test, with its 95% interval.")
    form: pd.DataFrame = table("How far each change of form moves each measure, in standard deviations.")


def score_readers(
    data: str,
    *,
    split: Literal["dev", "test"] = "test",
    models: Sequence[str] = READY_MODELS,
    batteries: Sequence[str] = ("context", "news", "reviews", "guards", "form"),
    beside: str | None = None,
    cache: str | None = None,
    device: str = "auto",
    progress: Progress = SILENT,
) -> ReaderScores:
    """Score the ready readers, their sentence views as a control, and the NRC lexicons.

    Args:
        data: The folder of labelled data.
        split: The half to score. Choices are made on dev.
        models: The models whose readers to score.
        batteries: Any of context, news, reviews, guards, languages and form.
        beside: A folder of other readers of the same models to score too, such as an earlier release's.
        cache: The folder that keeps the vectors. Default: the one that rebuilding the readers uses.
    """
    tests = [test for name in batteries if name != "form" for test in BATTERIES[name](Path(data), split)]
    rows = scored(tests, "", {"lexicon": lexicon_method(Path(data) / "nrc")})
    moved = []
    for name in models:
        readers = {"reader": ready_reader(name)}
        if beside and (file := Path(beside, ready_path(name).name)).exists():
            readers["other reader"] = load_reader(file)
        (plan,) = (each for each in PLANS if each.model == readers["reader"].model.name)
        model = plan.cached(Path(cache) if cache else cache_folder("readers"), device, progress)
        if tests:  # one pass for each text, whichever tests it is in
            model.prepare(pd.concat([test.spans[SPAN] for test in tests]))
        methods = {method: reader_method(reader, model) for method, reader in readers.items()}
        rows += scored(tests, name, methods | {"sentence alone": sentence_control(methods["reader"])})
        if "form" in batteries:
            forms = form_spans(Path(data), split)
            for method, reader in readers.items():
                moved += [{"model": name, "method": method} | row for row in shifts(reader, model, forms)]
    order = {test.name: number for number, test in enumerate(tests)}
    return ReaderScores(pd.DataFrame(sorted(rows, key=lambda row: order[row["test"]])), pd.DataFrame(moved))


def scored(tests: Sequence[Test], model: str, methods: dict[str, Answerer]) -> list[dict]:
    """Return a row for each test and each method that takes part in it."""
    rows = []
    for test in tests:
        for name, method in methods.items():
            if test.kind in method.kinds.split():
                spans = test.spans.reset_index(drop=True)
                count, interval = test.score(spans.join(method.answer(spans)))
                rows.append({"test": test.name, "n": count, "model": model, "method": name} | interval.columns("score"))
    return rows


if __name__ == "__main__":
    run(score_readers, sys.argv[1:])
