"""Can the adjusted Bayesian information criterion count a word's emotions? (Hosseini and Staab 2024, section 4.4)"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.clustering import metrics, plots
from analysis.clustering.fitted import FittedClustering, fit_models, led_by
from analysis.clustering.mixture import Points
from analysis.clustering.spaces import Method, Projected, Space, SpaceName, each_word, shares
from analysis.clustering.words import Word, load_words, note_sampling, require_targets, to_score
from analysis.statistics import mean_interval
from analysis.wording import leads, relation, short_names, verdict
from analysis.workers import Workers, working
from emostore.commands import command
from emostore.errors import TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.results import Finding, Result, table
from emostore.uses import Names, Numbers, Source, Uses, View, uses_of

_SIZE_NEIGHBOURS = 5
# A mixture's likelihood ignores scale, yet in a subspace a word with one emotion is simply one that spreads little.
# A floor of a typical target's variance makes further clusters pay off only beyond that spread. Chosen on dev words.
_SUBSPACE_FLOOR = 1.0


@dataclass(frozen=True)
class Abic(Result):
    """Can the clusters tell how many emotions a word has?

    ABIC, the adjusted Bayesian information criterion, picks each word's number of clusters. Words with more emotions
    have larger samples, which gives them away. So ABIC stands beside a guess from the sample size alone and, on samples
    cut to one size, beside the best constant guess.
    """

    summary: pd.DataFrame = table(
        "Estimating a word's number of emotions. The dev words tune c. The row after each ABIC row is its control, "
        "which sees no vectors. Rho is Spearman's.",
        brief="model samples guess rho accuracy low high rmse",
    )
    words: pd.DataFrame = table(
        "Number of emotions by word. ABIC's estimates, and the guess from the sample size.",
        brief="model word n true estimate from_size at_equal_size",
    )
    confusion: pd.DataFrame = table(
        "True against estimated number of emotions. Counts of words.", brief="model true estimate words"
    )
    compare: pd.DataFrame = table(
        "ABIC's accuracy between models. Model minus other, paired over words.",
        brief="model other words difference low high clear",
    )

    def findings(self) -> list[Finding]:
        """Say whether ABIC is right more often than both of its controls."""
        names, answers, evidence = short_names(self.words["model"].unique()), {}, []
        for model, rows in self.words.groupby("model", sort=False):
            guesses = rows[["estimate", "from_size", "at_equal_size"]].assign(constant=rows["true"].mode().iloc[0])
            right = guesses.eq(rows["true"], axis=0).astype(float)
            natural = mean_interval(right["estimate"] - right["from_size"])
            equal, rate = mean_interval(right["at_equal_size"] - right["constant"]), right.mean()
            answers[name := names[str(model)]] = leads(natural.low, equal.low)
            evidence.append(
                f"{name}: accuracy {rate['estimate']:.2f}, {relation(natural.low, natural.high)} a guess from the "
                f"sample size ({rate['from_size']:.2f}). At equal sizes {rate['at_equal_size']:.2f}, "
                f"{relation(equal.low, equal.high)} the best constant guess ({rate['constant']:.2f})."
            )
        evidence.append("ABIC, the adjusted Bayesian information criterion, picks each word's number of clusters.")
        no = "ABIC does not count a word's emotions clearly better than both controls"
        return [verdict(answers, "ABIC counts a word's emotions better than both controls", no, evidence)]

    def plot_confusion(self) -> "plots.Figure":
        """True against estimated number of emotions. Outlined cells are right. The last panel is the control."""
        return plots.confusion_matrices(self.words)


@command
def abic(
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
) -> Abic:
    """Estimate how many emotions each word has.

    ABIC is the adjusted Bayesian information criterion. Words with more emotions have larger samples, so read each
    abic row against the control below it.

    Example: emostore abic go.zarr --table confusion

    Args:
        words: Score these words, in place of the test words.
        reader: The reader for --space reader: a file that `teach` wrote. Default: the model's ready reader.
    """
    uses, method = uses_of(store).where(where), Method(view, space, layers, seed, subspace_from, reader)
    roles = ("target", "single")
    everyone = load_words(
        uses, roles, seed=seed, min_count=min_count, min_share=min_share, max_count=max_count, progress=progress
    )
    require_singles(uses, everyone)
    scored, targets = to_score(uses, everyone, words, progress), [word for word in everyone if word.role == "target"]
    note_sampling(uses, scored, progress)
    with working(jobs, scheduler, progress) as workers:
        fitted = fit_models(uses, uses.model_names(models), targets, method, workers)
        return count_emotions(fitted, everyone, scored, workers)


def require_singles(uses: Uses, words: Sequence[Word]) -> None:
    """Explain why ABIC cannot run, unless there are dev and test words with one emotion and with several."""
    require_targets(uses, words, "ABIC", test=True)
    if (singles := sum(word.role == "single" for word in words)) < 2:
        raise TooLittleDataError(
            f"ABIC needs two or more words with a single emotion to set beside the targets, and this selection has "
            f"{singles}. Extract again with a lexicon, or add such words to --words."
        )


def count_emotions(
    fitted: Sequence[FittedClustering], everyone: Sequence[Word], scored: Sequence[Word], workers: Workers
) -> Abic:
    """Tune c on the dev words of `everyone`, at each model's chosen layer, and return the tables of `scored`."""
    seed, most = fitted[0].method.seed, len(fitted[0].uses.emotions) + 1
    base = pd.DataFrame(
        [(word.name, word.split, len(word), len(word.emotions)) for word in everyone],
        columns=["word", "split", "n", "true"],
    )
    dev, truth = (base["split"] == "dev").to_numpy(), base["true"].to_numpy()
    base["from_size"] = _from_size(base["n"].to_numpy(), truth, dev)
    size = int(base["n"].min())
    equal = [word.only(np.sort(word.rng(seed, "equal").permutation(len(word))[:size])) for word in everyone]

    def estimates(space: Space, samples: Sequence[Word]) -> tuple[np.ndarray, float]:
        # The paper starts c at 1. A subspace has so few parameters that 1 can already be too strict.
        space, lowest = (replace(space, floor=_SUBSPACE_FLOOR), 0.1) if isinstance(space, Projected) else (space, 1.0)
        calls = [(space, share, most, seed) for share in shares(workers, samples)]
        terms = np.concatenate(workers.map("Fitting each k", criteria, calls))
        c = tune(terms[dev], truth[dev], lowest)
        return estimate(terms, c), c

    summary, tables, confusion = [], [], []
    for each in fitted:
        space, about = each.space_of(everyone, workers), each.describe()
        (whole, c), (cut, c_cut) = estimates(space, everyone), estimates(space, equal)
        rows = base.assign(estimate=whole, at_equal_size=cut)[base["word"].isin([word.name for word in scored])]
        true = rows["true"].to_numpy()
        constant = _scores(true, np.full(len(true), np.bincount(true).argmax()))
        constant["rmse"] = float(np.sqrt(np.mean((true - true.mean().round()) ** 2)))
        natural, equalised = about | {"samples": "as selected"}, about | {"samples": f"{size} each"}
        summary += [
            natural | {"guess": "abic", "c": c} | _scores(true, rows["estimate"].to_numpy()),
            natural | {"guess": "sample size"} | _scores(true, rows["from_size"].to_numpy()),
            equalised | {"guess": "abic", "c": c_cut} | _scores(true, rows["at_equal_size"].to_numpy()),
            equalised | {"guess": "best constant"} | constant,
        ]
        tables.append(led_by(about, rows))
        confusion.append(led_by(about, rows.groupby(["true", "estimate"]).size().reset_index(name="words")))

    rows = pd.concat(tables, ignore_index=True)
    compare = metrics.compare_models(rows.assign(accuracy=rows["estimate"] == rows["true"]), "accuracy")
    return Abic(pd.DataFrame(summary), rows, pd.concat(confusion, ignore_index=True), compare)


def penalty(k: int, dim: int, n: int) -> float:
    """Return p ln N of equation 4, with p = k(D + 2) - 1 parameters."""
    return (k * (dim + 2) - 1) * float(np.log(n))


def criteria(space: Space, words: Sequence[Word], most: int, seed: int) -> np.ndarray:
    """Return (words, most, 2): the penalty and -2 ln L for k from 1 to `most`. One fit serves every value of c."""
    terms = np.full((len(words), most, 2), np.inf)
    for row, word, vectors in zip(terms, words, each_word(space, words), strict=True):
        points = Points(vectors, space.floor)
        for k in range(1, min(most, points.n) + 1):
            row[k - 1] = penalty(k, points.dim, points.n), -2 * points.fit(k, word.rng(seed, "fit")).log_likelihood
    return terms


def estimate(terms: np.ndarray, c: float) -> np.ndarray:
    """Return the k with the lowest ABIC for each word."""
    return (c * terms[..., 0] + terms[..., 1]).argmin(axis=-1) + 1


def tune(terms: np.ndarray, truth: np.ndarray, lowest: float = 1.0) -> float:
    """Raise c from `lowest` in steps of 0.1, and return the first where the estimates' total is nearest the truth."""
    step = best_step = round(lowest * 10)
    best_gap = np.inf
    while True:  # the total only falls as c rises, and ends at one for each word, which is no more than the truth
        gap = estimate(terms, step / 10).sum() - truth.sum()
        if abs(gap) < best_gap:
            best_step, best_gap = step, abs(gap)
        if gap <= 0:
            return best_step / 10
        step += 1


def _from_size(sizes: np.ndarray, truth: np.ndarray, dev: np.ndarray) -> list[int]:
    """Guess the commonest number of emotions among the dev words nearest in sample size, ties included."""
    guesses = []
    for size in sizes:
        gaps = np.abs(sizes[dev] - size)
        reach = np.sort(gaps)[min(_SIZE_NEIGHBOURS, (len(gaps) + 3) // 4) - 1]
        guesses.append(int(np.bincount(truth[dev][gaps <= reach]).argmax()))
    return guesses


def _scores(true: np.ndarray, guess: np.ndarray) -> dict[str, object]:
    """Spearman's rho is undefined when either side is constant; such a guess ranks nothing, so it scores 0."""
    varies = np.ptp(true) and np.ptp(guess)
    return {
        "words": len(true),
        "rho": pd.Series(true).rank().corr(pd.Series(guess).rank()) if varies else 0.0,
        **mean_interval(true == guess).clip(0, 1).columns("accuracy"),
        "rmse": float(np.sqrt(np.mean((true - guess) ** 2))),
    }
