"""Choose the settings of `refit --method ours` on lexicon words that are held out for the purpose.

    python -m benchmarks.refit_search VECTORS LEXICON

Shaver's words are removed from the vocabulary (but for the emotions' names, which are never scored), and no rated word
pairs are read. Of the other lexicon words, a random fifth is held out of the fit. Words with a score of at least 0.6
are grouped by their strongest emotion. The winner has the highest in-category similarity on the held-out words, among
the settings that on the fitted words

- reach an in-category similarity of 0.54, with both opposite pairs at 0.10 or less,
- leave anger and sadness no closer than the paper's method does, and
- keep the cosines to each word's 50 nearest words at least as well as the paper's method does.
"""

import sys
from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import pandas as pd

from analysis import shaver
from analysis.refit import PAPER, FitSettings, refit
from analysis.similarity import category_similarity, separation
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.records import Lexicon
from emostore.vectors import WordVectors, read_vectors

CHOICES: dict[str, tuple] = {
    "epochs": (40, 60, 100),
    "radius": (0.2, 0.3),
    "preserve": (0.1, 0.3, 1.0),
    "attract_margin": (0.0, 0.2, 0.3),
    "repel_margin": (1.0, 1.1, 1.2),
    "intensity": (1.0, 2.0),
    "focus": (0.0, 2.0, 6.0),
    "contrast": (0.0, 0.1, 0.3, 1.0),
    "spread": (0.5, 0.6, 0.7),
    "conflicts": ("strongest", "drop", "repel"),
}
FREQUENT_WORDS = 10_000  # With the lexicon's words, enough to stand for the vocabulary at a fifth of the time.


def search(vectors: WordVectors, lexicon: Lexicon, draws: int = 150, seed: int = 0) -> pd.DataFrame:
    """Score the original vectors, the paper's method and `draws` random settings. The winner is the first row."""
    rows = np.union1d(np.arange(min(FREQUENT_WORDS, len(vectors.words))), vectors.rows(lexicon.entries["word"]))
    rows = np.setdiff1d(rows, [-1, *vectors.rows(shaver.WORDS - set(lexicon.emotions))])
    vectors = WordVectors([vectors.words[row] for row in rows], vectors.matrix[rows])

    entries = lexicon.entries[(vectors.rows(lexicon.entries["word"]) >= 0)]
    strongest = entries[~entries["word"].isin(lexicon.emotions)].sort_values(["score", "word", "emotion"])
    strongest = strongest.drop_duplicates("word", keep="last")
    rng = np.random.default_rng(seed)
    held = rng.random(len(strongest)) < 0.2
    scorers = {"held": _scorer(vectors, strongest[held]), "fitted": _scorer(vectors, strongest[~held])}

    def trial(name: str, settings: FitSettings) -> dict[str, object]:
        fitted = refit(vectors, lexicon, settings, hold_out=list(strongest["word"][held])).vectors
        scores = {f"{part}_{key}": value for part, score in scorers.items() for key, value in score(fitted).items()}
        return {"name": name, **asdict(settings), **scores}

    trials = [trial("before", FitSettings(epochs=0)), trial("paper", PAPER)]
    for draw in range(draws):
        drawn = {name: values[rng.integers(len(values))] for name, values in CHOICES.items()}
        trials.append(trial(f"draw {draw}", FitSettings(**drawn)))
    table = pd.DataFrame(trials)
    paper = table.iloc[1]
    table["eligible"] = (
        (table["fitted_in_category"] >= 0.54)
        & (table[["fitted_sadness_joy", "fitted_anger_fear"]].max(axis=1) <= 0.10)
        & (table["fitted_anger_sadness"] <= paper["fitted_anger_sadness"])
        & (table["fitted_kept"] >= paper["fitted_kept"])
    )
    return table.sort_values(["eligible", "held_in_category"], ascending=False)


def _scorer(original: WordVectors, words: pd.DataFrame) -> Callable[[WordVectors], dict[str, float]]:
    categories = {str(name): list(group["word"]) for name, group in words[words["score"] >= 0.6].groupby("emotion")}
    everything = np.arange(len(original.words))
    rows = original.rows(words["word"].sample(min(len(words), 1000), random_state=0))
    cosines = original.unit(rows) @ original.unit(everything).T
    nearest = np.argsort(-cosines, axis=1)[:, 1:51]
    before = np.take_along_axis(cosines, nearest, axis=1).ravel()

    def score(fitted: WordVectors) -> dict[str, float]:
        means, unit = category_similarity(fitted, categories), fitted.unit(everything)
        pairs = (("sadness", "joy"), ("anger", "fear"), ("anger", "sadness"))
        return {
            **separation(means),
            **{f"{first}_{second}": means[first][second] for first, second in pairs},
            "kept": np.corrcoef(before, np.einsum("id,ijd->ij", unit[rows], unit[nearest]).ravel())[0, 1],
        }

    return score


if __name__ == "__main__":
    search(read_vectors(sys.argv[1]), read_lexicon(sys.argv[2])).to_csv(sys.stdout, index=False, float_format="%.4g")
