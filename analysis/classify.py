"""Classify sentences from lexicon features and stored vectors (Hosseini and Staab 2024, section 5 and appendix B)."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace
from itertools import combinations
from typing import Unpack, get_args

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from analysis.classifiers.ridge import probe, standardised
from analysis.classifiers.scoring import Scores, System, best_thresholds, decide, score
from analysis.classifiers.tasks import ScoreOn, Sentences, Split, Task, TaskName, load_task
from analysis.clustering.ratings import DEFAULT_RATING, Rating, modify, rate_words, within
from analysis.clustering.scope import Method, Scope, checked
from analysis.lexicon_scores import LexiconUses
from analysis.workers import Workers, working
from emostore.errors import StoreError, TooLittleDataError, unknown
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.store.reader import Store

_CANDIDATE_LAYERS = 6
_ORIGINAL: System = (None, "original")
_LABEL_SHARES: System = (None, "label_share")


def classify(
    store: Store,
    *,
    task: TaskName = "single",
    sentences: Sentences = "all",
    splits: int = 5,
    rating: Rating = DEFAULT_RATING,
    standardise: bool = True,
    score_on: ScoreOn = "test",
    progress: Progress = SILENT,
    **scope: Unpack[Scope],
) -> Scores:
    """Score each lexicon (the paper's table 6) and each model's sentence vectors, alone and together.

    `features` is `original`, `label_share` (a control), `modified`, `vectors`, or `vectors+` one of the three. A row's
    `sentences` is `all` or `sampled`; compare only rows that agree in it. Lexicons, layers, scalers and thresholds are
    made anew for each split, without its test sentences. `score_on="dev"` leaves the first split's test sentences out
    altogether, for choosing settings.
    """
    if rating not in get_args(Rating):
        raise unknown("rating", rating, get_args(Rating))
    problem = load_task(store, task, checked(scope, Scope), splits, score_on, sentences, progress)
    models = store.model_names(scope.get("models"))
    stored, keep, probed = _with_vectors(store, models, problem, bool(scope.get("models")), progress)

    def scored(own: Task, answers: dict[System, list[np.ndarray]]) -> Scores:
        scores = score(own, answers, _pairs(answers, models), scope.get("seed", 0))
        chosen = [layer for system in answers for layer in layers.get(system, [None] * len(own.splits))]
        return replace(scores, splits=scores.splits.assign(layer=pd.array(chosen, "Int64")))

    with working(scope, progress) as workers:
        features, layers = _lexicon_features(store, problem, models, rating, Method(**scope), workers)
        by_lexicon = {
            system: [
                _logistic(own, problem, split, standardise) for own, split in zip(each, problem.splits, strict=True)
            ]
            for system, each in features.items()
        }
        by_vectors: dict[System, list[np.ndarray]] = {}
        for model in probed:
            keys = [key for key in (_ORIGINAL, _LABEL_SHARES, (model, "modified")) if key in features]
            added = [{key[1]: features[key][number][keep] for key in keys} for number in range(len(stored.splits))]
            calls = [(store, model, layer, stored, added) for layer in _candidates(store, model, scope)]
            tried = workers.map(f"Classifying with {model}", probe, calls)
            best = [max(options, key=lambda option: option.dev_f1) for options in zip(*tried, strict=True)]
            for name in best[0].answers:
                system = (model, f"vectors+{name}" if name else "vectors")
                by_vectors[system], layers[system] = [own.answers[name] for own in best], [own.layer for own in best]
        parts = [scored(own, answers) for own, answers in ((problem, by_lexicon), (stored, by_vectors)) if answers]
    tables = ([getattr(part, field.name) for part in parts] for field in fields(Scores))
    return Scores(*(pd.concat([own for own in each if len(own)] or each, ignore_index=True) for each in tables))


def _with_vectors(
    store: Store, models: Sequence[str], task: Task, named: bool, progress: Progress
) -> tuple[Task, np.ndarray, list[str]]:
    """Return the part of the task that stored vectors can do, the mask of its sentences, and the models that can."""
    lacking = [model for model in models if not np.isin(task.sentences, store.sentence_ids(model)).all()]
    cause = f"{store.name} lacks some sentences' vectors from {', '.join(lacking)}"
    remedy = "To add them, repeat its `emostore extract` command with --all-sentences."
    if lacking and task.name == "single":
        sample, keep = task.sample()
        if not all(split.fit.any() and split.dev.any() and split.test.any() for split in sample.splits):
            raise TooLittleDataError(f"{cause}, and has too few of them to split. {remedy}")
        progress.note(
            f"{cause}, so vectors are scored on the {keep.sum():,} sampled sentences, an easier task. {remedy}"
        )
        return sample, keep, list(models)
    if lacking and (named or len(lacking) == len(models)):
        raise StoreError(f"{cause}. {remedy}")
    if lacking:
        progress.note(f"{cause}. {remedy}")
    return task, np.ones(len(task.sentences), bool), [model for model in models if model not in lacking]


def _candidates(store: Store, model: str, scope: Scope) -> list[int]:
    """Neighbouring layers score alike, so unless some are named, try six that are evenly spaced up to the last."""
    layers = sorted(set(store.layers(model, scope.get("layers"))))
    if scope.get("layers") is not None or len(layers) <= _CANDIDATE_LAYERS:
        return layers
    return [layers[round(place)] for place in np.linspace(0, len(layers) - 1, _CANDIDATE_LAYERS + 1)[1:]]


def _lexicon_features(
    store: Store, task: Task, models: Sequence[str], rating: Rating, method: Method, workers: Workers
) -> tuple[dict[System, list[np.ndarray]], dict[System, list]]:
    """Return equation 5 for each lexicon and split, and the layer behind each modified lexicon."""
    features: dict[System, list[np.ndarray]] = {}
    layers: dict[System, list] = {}
    if not (store.has_text and (lexicon := store.lexicon)):
        workers.progress.note(f"{store.name} lacks the sentences' text or a lexicon, so only its vectors are scored.")
        return features, layers
    workers.progress.start("Finding the lexicon's words")
    emotions = sorted({*store.emotions, *lexicon.emotions})
    matcher, names = Matcher(store.settings.match, store.settings.language), [word.name for word in task.words]
    uses = LexiconUses(store.sentences["text"].loc[task.sentences], [*lexicon.entries["word"], *names], matcher)
    features[_ORIGINAL] = [uses.features(lexicon.entries, emotions)] * len(task.splits)
    if not task.words:
        workers.progress.note("No word has two emotions under this selection, so there is no modified lexicon.")
        return features, layers

    # Equation 5 is a sum over words, so the part of all other words is computed once.
    targeted = lexicon.entries["word"].map(matcher.key).isin([matcher.key(name) for name in names])
    others = 0.0 if targeted.all() else uses.features(lexicon.entries[~targeted], emotions)
    for split in task.splits:
        words = within(task.words, task.sentences[split.train])
        for model in models:
            rated = rate_words(store, model, words, method, workers)
            layers.setdefault((model, "modified"), []).append(rated["layer"].iloc[0])
            columns = {_LABEL_SHARES: "label_share"} if model == models[0] else {}
            for system, column in (columns | {(model, "modified"): rating}).items():
                entries = modify(lexicon.entries[targeted], rated, column, store)
                features.setdefault(system, []).append(others + uses.features(entries, emotions))
    return features, layers


def _logistic(features: np.ndarray, task: Task, split: Split, standardise: bool) -> np.ndarray:
    """Appendix B: for each label, liblinear's logistic regression with C = 1."""
    if standardise:  # raw features are about 0.03, and at C = 1 the penalty would hold their weights near zero
        features = standardised(features, split.train)
    columns = []
    for gold in task.gold[split.train].T:
        fitted = LogisticRegression(solver="liblinear", C=1.0, random_state=0).fit(features[split.train], gold)
        columns.append(fitted.decision_function(features))
    scores = np.column_stack(columns)
    thresholds = best_thresholds(task.gold[split.dev], scores[split.dev]) if task.name == "multi" else None
    return decide(scores[split.test], thresholds)


def _pairs(systems: Collection[System], models: Sequence[str]) -> list[tuple[System, System]]:
    pairs: list[tuple[System, System]] = [(_LABEL_SHARES, _ORIGINAL)]
    for model in models:
        pairs += [((model, "modified"), _ORIGINAL), ((model, "modified"), _LABEL_SHARES)]
        pairs += [((model, f"vectors+{name}"), (model, "vectors")) for name in ("original", "modified")]
        pairs.append(((model, "vectors+modified"), (model, "vectors+label_share")))
    pairs += [((a, name), (b, name)) for name in ("modified", "vectors") for a, b in combinations(models, 2)]
    return [pair for pair in pairs if all(system in systems for system in pair)]
