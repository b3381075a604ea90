"""Towards which of a word's emotions do its clusters err? (Hosseini and Staab 2024, section 4.3)"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.clustering import metrics, plots
from analysis.clustering.fitted import FittedClustering, fit_models
from analysis.clustering.spaces import Method, SpaceName
from analysis.clustering.words import Word, largest, load_words, named, note_sampling, require_targets, to_score
from analysis.wording import leads, relation, short_names, verdict, with_interval
from analysis.workers import working
from emostore.commands import command
from emostore.progress import SILENT, Progress
from emostore.results import Finding, Result, table
from emostore.uses import Names, Numbers, Source, View, uses_of

_RADARS = 3


@dataclass(frozen=True)
class Bias(Result):
    """Towards which emotion do a word's clusters err?

    Bias is the share of a word's other uses that land in one emotion's cluster, and lower is better. It is a property
    of the clusters, and has nothing to do with social bias. Its control is the same clusters with shuffled labels.
    """

    fitted: Sequence[FittedClustering] = field(repr=False)
    summary: pd.DataFrame = table(
        "A word's largest bias. The mean over words.", brief="model layer words bias low high shuffled"
    )
    emotions: pd.DataFrame = table(
        "Bias towards each emotion. The mean over the words that have the emotion.",
        brief="model emotion words bias low high shuffled",
    )
    words: pd.DataFrame = table(
        "Bias by word and emotion. n counts the emotion's uses.", brief="model word emotion n bias shuffled"
    )
    compare: pd.DataFrame = table(
        "Largest bias between models. Model minus other, paired over words.",
        brief="model other words difference low high clear",
    )

    def findings(self) -> list[Finding]:
        """Say whether the largest bias is lower than with shuffled labels."""
        names, answers, evidence = short_names(self.summary["model"]), {}, []
        for row in self.summary.to_dict("records"):
            low, high = row["over_shuffled_low"], row["over_shuffled_high"]
            answers[names[row["model"]]] = leads(-high)
            evidence.append(
                f"{names[row['model']]}: largest bias {with_interval(row['bias'], row['low'], row['high'])}, "
                f"{relation(low, high)} shuffled labels ({row['shuffled']:.2f})."
            )
        evidence.append("Bias is how often a cluster takes in other emotions' uses. It is not social bias.")
        claim = "less biased than they would be with shuffled labels"
        return [verdict(answers, f"clusters are {claim}", f"clusters are not clearly {claim}", evidence)]

    def plot_radars(self, words: Names = None) -> "plots.Figure":
        """Bias towards each emotion. An emotion that the word lacks is grey. Rings are at 0.25, 0.5, 0.75 and 1.

        By default the words are those with the most emotions and uses.
        """
        first = self.fitted[0]
        measured = [word for word in first.words if word.name in set(self.words["word"])]
        chosen = named(first.uses, first.words, words) if words else largest(measured)[:_RADARS]
        by_word = measure_bias(self.fitted, chosen).words
        return plots.bias_radars(self.emotions, by_word, first.uses.emotions)


@command
def bias(
    store: Source,
    *,
    where: str | None = None,
    words: Names = None,
    models: Names = None,
    layers: Numbers = None,
    view: View = "word",
    space: SpaceName = "raw",
    subspace_from: Source | None = None,
    reader: str | None = None,
    min_count: int | None = None,
    min_share: float | None = None,
    max_count: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Bias:
    """Measure towards which emotion a word's clusters err.

    This is not social bias. Lower is better, and shuffled is what the same clusters give with shuffled labels.

    Example: emostore bias go.zarr --table emotions

    Args:
        words: Measure these words, in place of the test words.
        reader: The reader for --space reader: a file that `teach` wrote. Default: the model's ready reader.
    """
    uses, method = uses_of(store).where(where), Method(view, space, layers, seed, subspace_from, reader)
    targets = load_words(
        uses, seed=seed, min_count=min_count, min_share=min_share, max_count=max_count, progress=progress
    )
    require_targets(uses, targets, "Measuring bias", test=words is None)
    measured = to_score(uses, targets, words, progress)
    note_sampling(uses, measured, progress)
    with working(jobs, scheduler, progress) as workers:
        return measure_bias(fit_models(uses, uses.model_names(models), targets, method, workers), measured)


def measure_bias(fitted: Sequence[FittedClustering], words: Sequence[Word]) -> Bias:
    """Return the tables of `words`, for each model's fitted clustering."""
    summary, emotions, details, maxima, seed = [], [], [], [], fitted[0].method.seed
    for each in fitted:
        rows, highest = [], []
        for word in words:
            found, control = (
                bias_towards(metrics.confusion(gold, each.fits[word.name].labels, len(word.emotions)))
                for gold in (word.labels, metrics.shuffled(word.labels, word.rng(seed, "chance")))
            )
            about = each.describe() | {"word": word.name, "split": word.split}
            highest.append(about | {"bias": found.max(), "shuffled": control.max(axis=1).mean()})
            rows += [
                about | {"emotion": emotion, "n": n, "bias": value, "shuffled": chance}
                for emotion, n, value, chance in zip(
                    word.emotions, np.bincount(word.labels), found, control.mean(axis=0), strict=True
                )
            ]
        summary.append(each.describe() | _mean(pd.DataFrame(highest)))
        for emotion, part in pd.DataFrame(rows).groupby("emotion"):
            emotions.append(each.describe() | {"emotion": emotion} | _mean(part))
        details += rows
        maxima += highest
    compare = metrics.compare_models(pd.DataFrame(maxima), "bias")
    return Bias(fitted, pd.DataFrame(summary), pd.DataFrame(emotions), pd.DataFrame(details), compare)


def bias_towards(confusion: np.ndarray) -> np.ndarray:
    """Return equation 3 for each emotion: (..., k), from (..., k, k) counts of gold (rows) against found emotions."""
    rates = confusion / confusion.sum(axis=-1, keepdims=True)
    return (rates.sum(axis=-2) - np.diagonal(rates, axis1=-2, axis2=-1)) / (confusion.shape[-1] - 1)


def _mean(rows: pd.DataFrame) -> dict[str, object]:
    control = {"shuffled": rows["shuffled"].mean()} | metrics.lead_over(rows, "bias", "shuffled")
    return metrics.mean_over_words(rows, "bias") | control
