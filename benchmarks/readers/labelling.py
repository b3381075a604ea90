"""How good are the project's labels, and would more of them pay?

python -m benchmarks.readers.labelling agreement
python -m benchmarks.readers.labelling curve DATA --figure curve.png
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from analysis import figures
from analysis.readers import NONE
from analysis.recipe import labels
from analysis.recipe.cache import SPAN
from analysis.recipe.fitting import fit_reader
from analysis.recipe.lessons import PLANS, Sources, lessons_for
from benchmarks.readers.batteries import context, news
from benchmarks.readers.methods import reader_method
from benchmarks.readers.score import scored
from emostore.inputs.catalog import cache_folder
from emostore.inputs.fetch import fetch
from emostore.progress import SILENT, Progress
from emostore.results import Result, table
from emostore.terminal.dispatch import run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN = ("in context", "in context: slang", "in context: sarcasm", "towards groups, policies, places and things")


def agreement() -> pd.DataFrame:
    """Compare the second reading of a sample with the first. Values are compared where both list the same span."""
    second = labels.labelled_texts(labels.FOLDER / "second-reading.jsonl")
    first = pd.concat(labels.labelled_texts(labels.FOLDER / f"{name}.jsonl") for name in ("comments", "prose"))
    first = first[first["text"].isin(second["text"])]
    spans, targets = (
        labels.marks(first, kind).merge(labels.marks(second, kind), "outer", SPAN) for kind in ("spans", "targets")
    )
    felt = [spans[f"emotion_{side}"].fillna(NONE) != NONE for side in "xy"]
    rows = [
        (
            "which words are emotional",
            "F1",
            (felt[0] | felt[1]).sum(),
            2 * (felt[0] & felt[1]).sum() / (felt[0].sum() + felt[1].sum()),
        )
    ]
    for name, pairs in [(each, spans) for each in ("emotion", "negated", "valence", "arousal")] + [
        ("towards", targets)
    ]:
        both = pairs[[f"{name}_x", f"{name}_y"]].dropna()
        one, other = (column for _, column in both.items())
        if name in ("emotion", "negated"):
            rows.append((name, "Cohen's kappa", len(both), cohen_kappa_score(one.astype(str), other.astype(str))))
        else:
            rows.append((name, "Pearson's r", len(both), one.corr(other)))
    return pd.DataFrame(rows, columns=["label", "statistic", "n", "agreement"])


@dataclass(frozen=True)
class Curve(Result):
    """Would more labels pay?"""

    scores: pd.DataFrame = table("The dev scores of roberta-large's reader, by the number of labelled uses.")

    @figures.styled
    def plot_curve(self) -> "Figure":
        """Accuracy, and for towards Pearson's r, against the number of labelled uses."""
        figure = figures.new_figure(6, 3.4)
        axes = figure.subplots()
        for test in _DRAWN:
            rows = self.scores[self.scores["test"] == test]
            axes.plot(rows["labels"], rows["score"], "o-", label=test)
        counts = self.scores["labels"].unique()
        axes.set(xscale="log", xlabel="Labelled uses", ylabel="Accuracy, or r for towards, on dev")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()
        axes.legend()
        return figure


def curve(
    data: str,
    *,
    shares: Sequence[float] = (1 / 8, 1 / 4, 1 / 2, 1),
    cache: str | None = None,
    progress: Progress = SILENT,
) -> Curve:
    """Fit the large reader on growing shares of the project's labels, with all the other sources, and score it on dev.

    Args:
        data: The folder of labelled data, as for `benchmarks.readers.score`.
        shares: The shares of the labelled texts to learn from.
        cache: The folder that keeps the vectors.
    """
    sources = Sources.read(*(fetch(name, progress=progress) for name in ("goemotions", "reman", "newsmtsc")))
    model = PLANS[0].cached(Path(cache) if cache else cache_folder("readers"), progress=progress)
    tests, rows = [*context(Path(data), "dev"), *news(Path(data), "dev")], []
    for share in shares:
        lessons = lessons_for(PLANS[0], sources, share)
        model.prepare(lessons.spans())
        methods = {"reader": reader_method(fit_reader(model, lessons), model)}
        rows += [{"labels": lessons.labelled_uses} | row for row in scored(tests, model.record.name, methods)]
    return Curve(pd.DataFrame(rows))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["agreement"], ["curve"]):
        sys.exit(__doc__)
    run(curve if sys.argv[1] == "curve" else agreement, sys.argv[2:])
