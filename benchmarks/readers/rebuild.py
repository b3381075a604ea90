"""Rebuild the readers that the package ships: `python -m benchmarks.readers.rebuild GOEMOTIONS REMAN`.

Each score is a weighted sum of ridges, one for each source of targets. The weights and penalties were chosen on the dev
halves of `score.py`. Nothing from the NRC lexicons, SemEval, EmoBank or Warriner's ratings is fitted.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.linear import LinearMap, grouped_folds, ridge
from analysis.readers import READY_MODELS, prompts, ready_path, save_reader
from analysis.readers.maps import LayerMean
from analysis.readers.prompts import EKMAN
from analysis.readers.reader import Reader
from analysis.readers.training import calibrated, regress, seed_words, side_by_side
from benchmarks.readers import lessons
from benchmarks.readers.cache import SPAN, CachedModel
from emostore.progress import SILENT, Progress
from emostore.selection.rule import label_matrix
from emostore.terminal.dispatch import run

LAYERS = {"FacebookAI/roberta-large": (12, 14, 16, 18, 20), "distilbert/distilroberta-base": (3, 4, 5)}
REVISIONS = {
    "FacebookAI/roberta-large": "722cf37b1afa9454edce342e7895e588b6ff1d59",
    "distilbert/distilroberta-base": "fb53ab8802853c8e4fbdbcd0529f21fc6f459b2b",
    "answerdotai/ModernBERT-large": "45bb4654a4d5aaff24dd11d4781fa46d39bf8c13",
}
WORD_TEACHER, USE_TEACHER = "FacebookAI/roberta-large", "answerdotai/ModernBERT-large"
CREDIT = (
    "Fitted on GoEmotions (Demszky et al. 2020) and REMAN (Kim and Klinger 2018), both CC BY 4.0 and labelled by their "
    "annotators; on answers of roberta-large (MIT) and ModernBERT-large (Apache 2.0); and on model-labelled seed words."
)
SOURCES = {"labels": (1.0, 3.0), "word": (0.4, 3.0), "use": (0.5, 1.0), "context": (0.5, 1.0)}
"""Each source's weight and ridge penalty. They are: words' labels; the teachers' answers about a word and about a use;
and how a comment's labels depart from those of the word's other comments."""

_CHARGED = 5.0  # the weight of an emotional word, where others have 1
_COMMON = 10  # a word of the comments that is commoner than this, and is no seed word, counts as not emotional
_NEGATION_ODDS = 2.0  # F1 is best when a word is marked from a probability of a third
_SENTENCE_AROUSAL = 0.4  # its standard deviation over the comments, which have no ratings to scale it by
_SCORES = [*EKMAN, "valence"]
_WORD_POLES = {
    "pleasant": "happiness joy approval pleasure love gratitude optimism satisfaction admiration hope",
    "unpleasant": "anger sadness fear disgust disapproval frustration despair contempt pain disappointment",
}
_USE_POLES = {
    "pleasant": "happy good great proud grateful excited pleased glad positive hopeful",
    "unpleasant": "bad sad angry upset afraid frustrated disappointed awful negative worried",
}


def rebuild(
    goemotions: str,
    reman: str,
    *,
    models: Sequence[str] = READY_MODELS,
    cache: str = "store/readers-cache",
    device: str = "auto",
    progress: Progress = SILENT,
) -> None:
    """Rebuild the ready readers in place.

    Args:
        goemotions: GoEmotions' folder, or `goemotions` after `emostore fetch goemotions`.
        reman: REMAN as JSON Lines, with `text`, `author`, `split` and `spans`. Only its dev half is read.
        models: The models whose readers to rebuild.
        cache: The folder that keeps the vectors and the teachers' answers.
    """

    def cached(model: str) -> CachedModel:
        return CachedModel(f"{model}@{REVISIONS[model]}", LAYERS.get(model, [0])[-1], Path(cache), device, progress)

    comments, uses = lessons.comments(goemotions)
    sources = _teachers_targets(uses, cached(WORD_TEACHER), cached(USE_TEACHER))
    uses, sources = _with_labels(uses, sources, comments, Path(reman))
    for model in models:
        student, layers = cached(model), LAYERS[model]
        words, sentences = student.words(uses, layers), student.sentences(comments["text"], layers)
        progress.start(f"Fitting the reader of {model}")
        mean = LayerMean.measure(layers, words)
        word = _word_map(mean(words), uses, sources)
        sentence = _sentence_map(mean(sentences), comments, word)
        reader = Reader(student.record, EKMAN, mean.followed_by(word), mean.followed_by(sentence), credit=CREDIT)
        save_reader(reader, ready_path(model))


def _teachers_targets(uses: pd.DataFrame, of_words: CachedModel, of_uses: CachedModel) -> dict[str, pd.DataFrame]:
    """Return `_SCORES` from the question about a word, by word, and from the question about a use, by row."""
    words, rows = lessons.to_ask(uses)

    def scores(model: CachedModel, asked: list[str], emotions: dict[str, str], poles: dict[str, str]) -> pd.DataFrame:
        blanks = model.blanks(asked)
        logits = [prompts.mean_logits(blanks, each, model.teacher.word_vector) for each in (emotions, poles)]
        return pd.DataFrame(np.column_stack([logits[0], logits[1][:, 0]]), columns=_SCORES)

    about_uses = [prompts.about_use(*use) for use in uses.loc[rows, SPAN].to_numpy()]
    return {
        "word": scores(of_words, list(map(prompts.about_word, words)), prompts.NOUNS, _WORD_POLES).set_axis(words),
        "use": scores(of_uses, about_uses, prompts.ADJECTIVES, _USE_POLES).set_axis(rows),
    }


def _with_labels(
    uses: pd.DataFrame, answers: dict[str, pd.DataFrame], comments: pd.DataFrame, reman: Path
) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    """Add the seed words by themselves, and REMAN. Return all uses, and each source's targets for them or NaN."""
    seeds = seed_words().reset_index()
    bare = seeds.assign(text=seeds["word"], start=0, end=seeds["word"].str.len(), negated=False, content=True)
    marked, unmarked = lessons.fiction(reman)
    unlisted = uses["seed"].isna() & (~uses["content"] | (uses["frequency"] > _COMMON))
    parts = [
        uses.assign(asked=uses.index, emotional=uses["emotional"].mask(unlisted, 0)),
        bare,
        marked.assign(
            content=True, emotional=np.where(label_matrix(marked["labels"].map(tuple), EKMAN).any(1), 1, np.nan)
        ),
        unmarked.assign(emotional=unmarked["emotional"].mask(unmarked["seed"].isna(), 0)).groupby("word").head(2),
    ]
    uses = pd.concat(parts, ignore_index=True).astype({"negated": bool, "content": bool})
    uses["marked"] = uses["labels"].notna()
    uses["weight"] = np.where(uses["marked"], 1, uses.groupby("word")["word"].transform("size") ** -0.5)

    own = [
        tuple(labels) if is_marked else (emotion,)
        for labels, emotion, is_marked in uses[["labels", "emotion", "marked"]].to_numpy()
    ]
    labels = _shares(own).join(uses[["valence", "arousal"]].mask(uses["negated"]))
    texts = uses["text"].where(uses["asked"].notna() & uses["content"])
    of_comment = _comment_targets(comments).fillna(0).set_axis(comments["text"]).reindex(texts).set_axis(uses.index)
    # A word such as "sick" has no one emotion, so its label is the mix of its comments' labels.
    usual = of_comment.groupby(uses["word"]).transform("mean")
    uses["ambiguous"] = (uses["emotional"] == 1) & uses["valence"].isna() & ~uses["marked"]
    mixes = usual[list(EKMAN)].div(usual[list(EKMAN)].sum(axis=1), axis=0).assign(valence=usual["valence"])
    labels = labels.fillna(mixes[uses["ambiguous"]])
    sources = {
        "labels": labels,
        "word": answers["word"].reindex(uses["word"].where(~uses["marked"])),
        "use": answers["use"].reindex(uses["asked"]),
        "context": of_comment - usual,
    }
    return uses, {name: each.set_axis(uses.index) for name, each in sources.items()}


def _shares(labels: Sequence[tuple[str, ...]] | pd.Series) -> pd.DataFrame:
    """Share a weight of 1 among a row's emotions. A row with none of the six is NaN."""
    flags = pd.DataFrame(label_matrix(labels, EKMAN), columns=EKMAN)
    return flags.div(flags.sum(axis=1), axis=0)


def _comment_targets(comments: pd.DataFrame) -> pd.DataFrame:
    shares = _shares(comments["labels"])
    valence = shares["joy"] - shares[["anger", "disgust", "fear", "sadness"]].sum(axis=1)
    return shares.assign(valence=valence.fillna(0))


def _ridge(vectors: np.ndarray, targets: np.ndarray, weights: np.ndarray, penalty: float) -> LinearMap:
    """Fit the rows that have targets and a weight."""
    known = ~np.isnan(targets[:, 0]) & (weights > 0)
    return ridge(vectors[known], weights=weights[known]).fit(targets[known], penalty)


def _standardised(linear: LinearMap, vectors: np.ndarray) -> LinearMap:
    scores = linear(vectors)
    spread = (scores - scores.mean(axis=0)).std()
    return linear.scaled(1 / spread, -scores.mean(axis=0) / spread)


def _on_scale(linear: LinearMap, vectors: np.ndarray, ratings: np.ndarray) -> LinearMap:
    """Shift and scale a map of one score so that it estimates `ratings`, where those are known."""
    known = ~np.isnan(ratings)
    slope, intercept = np.polyfit(linear(vectors[known])[:, 0], ratings[known], 1)
    return linear.scaled(slope, intercept)


def _word_map(vectors: np.ndarray, uses: pd.DataFrame, sources: dict[str, pd.DataFrame]) -> LinearMap:
    """Fit the word view. Emotions and negation are calibrated on REMAN's spans, with their authors held out."""
    weights, marked = uses["weight"].to_numpy(), uses["marked"].to_numpy()
    emotional, ambiguous = (uses["emotional"] == 1).to_numpy(), uses["ambiguous"].to_numpy()
    folds = np.where(uses["author"].notna(), grouped_folds(uses["author"], 4), -1)

    def blend(columns: Sequence[str], allowed: np.ndarray | bool = True) -> LinearMap:
        maps = []
        for name, (share, penalty) in SOURCES.items():
            if columns[0] not in sources[name]:  # only the seed words have arousal
                continue
            targets, own, typical = sources[name][list(columns)].to_numpy(float), weights * allowed, emotional
            if name == "labels" and len(columns) > 1:  # so that joy, the commonest, does not swamp the rest
                own = own / np.sqrt(np.nan_to_num(targets @ np.nansum(targets * own[:, None], axis=0), nan=1))
            elif name == "use":
                own = np.ones(len(uses))
            elif name == "context":
                own, typical = 1.0 + 2 * emotional + 5 * ambiguous, ambiguous
            maps.append(_standardised(_ridge(vectors, targets, own, penalty), vectors[typical]).scaled(share))
        return sum(maps[1:], maps[0])

    def negation(allowed: np.ndarray | bool = True) -> LinearMap:
        own = np.where(emotional | marked, _CHARGED, 1) * uses["content"].to_numpy() * allowed
        return _ridge(vectors, uses[["negated"]].to_numpy(float), own, 0.5)

    def calibrated_on_reman(fit: Callable[..., LinearMap], targets: np.ndarray) -> LinearMap:
        estimates, rows = np.empty(targets.shape), marked & ~np.isnan(targets[:, 0])
        for fold in np.unique(folds[rows]):
            estimates[folds == fold] = fit(folds != fold)(vectors[folds == fold])
        return calibrated(fit(), estimates[rows], targets[rows])

    emotions = calibrated_on_reman(partial(blend, EKMAN), sources["labels"][list(EKMAN)].to_numpy())
    negated = calibrated_on_reman(negation, uses[["negated"]].to_numpy(float))
    rated = [_on_scale(blend([name]), vectors, sources["labels"][name].to_numpy()) for name in ("valence", "arousal")]
    known = uses["emotional"].notna().to_numpy()
    plain = 1 - uses[["emotional"]].to_numpy()[known]
    (none,), (estimates,) = regress(vectors[known], [plain], grouped_folds(uses["word"][known], 4), [1.0])
    none = calibrated(none, estimates, plain)
    return side_by_side([emotions, none, *rated, negated.scaled(1, np.log(_NEGATION_ODDS))])


def _sentence_map(vectors: np.ndarray, comments: pd.DataFrame, word: LinearMap) -> LinearMap:
    """Fit the sentence view to the comments' labels, and add the word view's map: it gives the mean over the words."""
    targets, folds = _comment_targets(comments), grouped_folds(comments["text"], 4)

    def of_words(columns: slice) -> LinearMap:
        return _standardised(LinearMap(word.weights[:, columns], word.bias[columns]), vectors)

    shares = targets[list(EKMAN)].to_numpy()
    known, lexical = ~np.isnan(shares[:, 0]), of_words(slice(len(EKMAN)))
    spread = shares[known].std(axis=0)
    (labelled,), (estimates,) = regress(vectors[known], [shares[known] / spread], folds[known])
    scale = 1 / estimates.std(axis=0).mean()
    emotions = calibrated(labelled.scaled(scale) + lexical, scale * estimates + lexical(vectors[known]), shares[known])
    (none,), (estimates,) = regress(vectors, [1.0 * ~known[:, None]], folds)
    valence = _standardised(_ridge(vectors, targets[["valence"]].to_numpy(), np.ones(len(vectors)), 3.0), vectors)
    valence += of_words(slice(-3, -2))
    never = LinearMap(np.zeros((vectors.shape[1], 1)), np.array([-10.0]))  # a whole sentence is not negated
    return side_by_side(
        [
            emotions,
            calibrated(none, estimates, 1.0 * ~known[:, None]),
            _on_scale(valence, vectors, targets["valence"].to_numpy()),
            of_words(slice(-2, -1)).scaled(_SENTENCE_AROUSAL),
            never,
        ]
    )


if __name__ == "__main__":
    run(rebuild, sys.argv[1:])
