"""Fine-tune one model with each setting of the lexicon features, and score the results on the same test sentences."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack, get_args

import numpy as np
import torch
import xxhash
from safetensors import SafetensorError

from analysis.classifiers.scoring import Scores, System, best_thresholds, decide, score
from analysis.classifiers.tasks import ScoreOn, Sentences, Task, TaskName, load_task
from analysis.clustering.ratings import DEFAULT_RATING, Rating, modify, rate_words, within
from analysis.clustering.scope import Method, Scope, checked
from analysis.clustering.words import require_targets
from analysis.finetune import classifier, folder
from analysis.finetune.features import Features, values_of
from analysis.finetune.folder import FeatureSet
from analysis.finetune.network import Network, new_head
from analysis.finetune.training import Recipe, train
from analysis.workers import working
from emostore.errors import EmostoreError, InputError, NotFoundError, unknown
from emostore.extraction import devices
from emostore.extraction.network import load_weights
from emostore.extraction.sources import Source, load_tokenizer, resolve, resolve_stored
from emostore.progress import SILENT, Progress
from emostore.store.reader import Store

_TEST_LOGITS = "test.json"


@dataclass(frozen=True)
class _Job:
    """What all settings of the features share. `rater` is the store's model behind the modified lexicon."""

    store: Store
    task: Task
    texts: np.ndarray
    source: Source
    recipe: Recipe
    rater: str | None
    rating: Rating
    scope: Scope
    device: torch.device
    precision: str
    progress: Progress


def finetune(
    store: Store,
    out: str | os.PathLike[str],
    *,
    model: str | None = None,
    features: FeatureSet | Sequence[FeatureSet] | None = None,
    task: TaskName = "single",
    sentences: Sentences = "all",
    epochs: float = 4,
    batch_size: int = 16,
    learning_rate: float = 5e-5,
    rating: Rating = DEFAULT_RATING,
    score_on: ScoreOn = "test",
    device: str = "auto",
    precision: str = "auto",
    model_path: str | None = None,
    progress: Progress = SILENT,
    **scope: Unpack[Scope],
) -> Scores:
    """Train a classifier into `out/NAME` for each name in `features`, on the first split of `classify`.

    The same call again resumes, or only scores what is finished.

    Parameters
    ----------
    model
        A model of the store, a Hugging Face name or a folder. By default the store's, or the one named by `models`.
    features
        Any of `none`, `original` and `modified`. By default all three, if the store has a lexicon.
    models
        The store's model whose clusters make the modified lexicon. By default `model`, or the store's only one.
    """
    root = Path(os.path.expanduser(out))
    recipe = Recipe(epochs, batch_size, learning_rate, checked(scope, Scope).get("seed", 0))
    wanted = _feature_sets(store, features)
    if rating not in get_args(Rating):
        raise unknown("rating", rating, get_args(Rating))
    if (jobs := scope.get("jobs") or -1) < -1 or scope.get("jobs") == 0:
        raise InputError(f"--jobs must be at least 1, not {scope['jobs']}.")
    folder.require_own(root)
    chosen = devices.choose_device(device)
    precision = devices.choose_precision(precision, chosen)
    corpus = store.require_text("Fine-tuning")
    problem = load_task(store, task, scope, 1, score_on, sentences, progress)
    rater = None
    if "modified" in wanted:
        require_targets(store, problem.words, "--features modified")
        rater = _stored_model(store, model, scope, "makes the modified lexicon")
    progress.start("Loading the model")
    source = _source(store, model or _stored_model(store, None, scope, "to fine-tune"), model_path)
    texts = corpus.loc[problem.sentences].to_numpy(object)
    job = _Job(store, problem, texts, source, recipe, rater, rating, scope, chosen, precision, progress)

    settings = {name: {"task": task, "score_on": score_on} | _settings(job, name) for name in wanted}
    for each in settings.values():
        folder.require_same(root, each)
    answers: dict[System, list[np.ndarray]] = {}
    for name in wanted:
        if not (root / name / folder.CLASSIFIER).exists():
            with folder.claimed(root, name) as own, _contained(job, jobs):
                folder.require_same(root, settings[name])  # another process may have worked here in the meantime
                if not (own / folder.CLASSIFIER).exists():
                    folder.write_json(own / folder.SETTINGS, settings[name])
                    _make(job, name, own)
        folder.require_same(root, settings[name])
        thresholds = folder.read_json(root / name / folder.CLASSIFIER)["thresholds"]
        answers[source.name, name] = [
            decide(np.array(folder.read_json(root / name / _TEST_LOGITS)["logits"]), thresholds)
        ]
    return score(problem, answers, [(later, earlier) for earlier, later in combinations(answers, 2)], recipe.seed)


def _feature_sets(store: Store, features: FeatureSet | Sequence[FeatureSet] | None) -> list[FeatureSet]:
    known = get_args(FeatureSet)
    given = [features] if isinstance(features, str) else list(features or (known if store.lexicon else ["none"]))
    for name in given:
        if name not in known:
            raise unknown("feature set", name, known)
        if name != "none":
            store.require_lexicon(f"--features {name}")
    return [name for name in known if name in given]


def _in_store(store: Store, model: str | None) -> str | None:
    try:
        return store.model(model).name if model else None
    except NotFoundError:
        return None


def _stored_model(store: Store, model: str | None, scope: Scope, purpose: str) -> str:
    names = store.model_names(scope.get("models") or _in_store(store, model))
    if len(names) > 1:
        raise InputError(f"Say with --models which one of the store's models {purpose}: {', '.join(names)}.")
    return names[0]


def _source(store: Store, model: str, path: str | None) -> Source:
    if stored := _in_store(store, model):
        record = store.model(stored)
        return resolve_stored(record, path or (model if Path(model).is_dir() else None))
    if path:
        raise InputError(f"--model-path is for a model of the store, and {model} is none. Give the folder as --model.")
    return resolve(model)


def _settings(job: _Job, name: FeatureSet) -> dict[str, Any]:
    """Everything that decides a result, but for the hardware. Inputs are digests, which hold no text or path."""
    store, task, split = job.store, job.task, job.task.splits[0]
    settings = asdict(job.recipe) | {"weights": job.source.fingerprint}
    settings["sentences"] = _digest(task.labels, job.texts, task.gold, split.train, split.dev, split.test)
    if name != "none":
        entries = store.require_lexicon("Fine-tuning").entries.to_numpy()
        settings["lexicon"] = _digest(entries, store.emotions, store.settings.match, store.settings.language)
    if name == "modified" and job.rater:
        words = [(word.name, word.sentences, word.labels) for word in task.words]
        settings["clusters"] = _digest(store.model(job.rater).provenance.fingerprint, words)
        settings |= {"rating": job.rating, "layers": sorted(set(store.layers(job.rater, job.scope.get("layers"))))}
    return settings


def _digest(*parts: object) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, default=lambda array: array.tolist()).encode())


@contextmanager
def _contained(job: _Job, jobs: int) -> Iterator[None]:
    """Leave the caller's random numbers and threads as they were, and explain a lack of memory or disk space."""
    threads = torch.get_num_threads()
    torch.set_num_threads(jobs if jobs > 0 else threads)
    try:
        with torch.random.fork_rng([job.device] if job.device.type == "cuda" else []):
            yield
    except SafetensorError as error:
        raise EmostoreError(f"Cannot save the model: {error}. Free some space; the same command resumes.") from None
    except RuntimeError as error:
        if not devices.is_out_of_memory(error):
            raise
        raise EmostoreError(f"{job.source.name} runs out of memory on {job.device}. Lower --batch-size.") from None
    finally:
        torch.set_num_threads(threads)


def _make(job: _Job, name: FeatureSet, own: Path) -> None:
    """Train and save one classifier, then score it as a user would load it."""
    task, split, checkpoint = job.task, job.task.splits[0], own / folder.CHECKPOINT
    features = None
    if name != "none":
        if not checkpoint.exists():  # a resumed run keeps its lexicon: other hardware might make another
            folder.write_json(own / classifier.LEXICON, asdict(_features(job, name)))
        features = Features(**folder.read_json(own / classifier.LEXICON))
    _train(job, features, own, "Training" if name == "none" else f"Training with the {name} lexicon")

    network = classifier.load_weights(own, str(job.device), job.precision)
    made = classifier.Classifier(task.labels, None, network, features)
    thresholds = None
    if task.name == "multi":
        dev = made.logits(list(job.texts[split.dev]), job.progress)
        thresholds = best_thresholds(task.gold[split.dev], dev).tolist()
    folder.write_json(own / _TEST_LOGITS, {"logits": made.logits(list(job.texts[split.test]), job.progress).tolist()})
    (own / "TERMS.txt").write_text(_terms(job, features), encoding="utf-8")
    record = {"labels": task.labels, "thresholds": thresholds, "features": name}
    record |= {"model": job.source.name, "revision": job.source.revision, "precision": job.precision}
    folder.write_json(own / folder.CLASSIFIER, record)
    checkpoint.unlink(missing_ok=True)


def _features(job: _Job, name: FeatureSet) -> Features:
    store, train_rows = job.store, job.task.splits[0].train
    lexicon = store.require_lexicon("Fine-tuning")
    entries, origin = lexicon.entries, lexicon.origin
    if name == "modified" and job.rater:
        with working(job.scope, job.progress) as workers:
            words = within(job.task.words, job.task.sentences[train_rows])
            rated = rate_words(store, job.rater, words, Method(**job.scope), workers)
        job.progress.note(f"The modified lexicon comes from layer {rated['layer'].iloc[0]} of {job.rater}.")
        entries = modify(entries, rated, job.rating, store)
    notice = " ".join(filter(None, [f"{origin.name} ({name}).", origin.terms, origin.citation]))
    emotions, rows = sorted({*store.emotions, *lexicon.emotions}), entries[["word", "emotion", "score"]].to_numpy()
    raw = Features(notice, store.settings.match, store.settings.language, emotions, rows.tolist())
    return raw.scaled(job.texts[train_rows], job.source.dim)


def _train(job: _Job, features: Features | None, own: Path, title: str) -> None:
    rows, source = job.task.splits[0].train, job.source
    texts = list(job.texts[rows])
    values = values_of(features, texts)
    torch.manual_seed(0)  # for a pooler that the model's files lack, which is never used but is saved
    encoder, tokenizer = load_weights(source), load_tokenizer(source.location, source.revision)
    if encoder.config.is_encoder_decoder:
        raise InputError(f"{source.name} has an encoder and a decoder. Choose a --model with one of them, as RoBERTa.")
    head = new_head(source.dim, values.shape[1], len(job.task.labels), job.recipe.seed)
    network = Network(encoder, tokenizer, head).to(job.device)
    train(
        network,
        network.examples(texts, values),
        job.task.gold[rows],
        job.recipe,
        multi=job.task.name == "multi",
        precision=job.precision,
        checkpoint=own / folder.CHECKPOINT,
        progress=job.progress,
        title=title,
    )
    classifier.save_weights(network, tokenizer, own)


def _terms(job: _Job, features: Features | None) -> str:
    corpus = job.store.manifest.corpus
    lines = [
        f"Fine-tuned from {job.source.name}, whose licence applies.",
        f"Corpus (no sentence of it is in this folder): {corpus.name}. {corpus.terms} {corpus.citation}".strip(),
    ]
    if features:
        lines.append(
            f"Lexicon ({classifier.LEXICON} holds all of it, so its terms bind this folder): {features.notice}"
        )
    return "\n".join(lines) + "\n"
