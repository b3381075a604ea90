"""Run every analysis that the store allows, and keep the reason for each that it does not."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import pandas as pd

from analysis.abic import Abic, abic
from analysis.bias import Bias, bias
from analysis.classifiers.scoring import Scores
from analysis.classify import classify
from analysis.cluster import Clustering, Groups, cluster, group
from analysis.clustering.scope import Scope, SpaceName
from analysis.clustering.words import Word, load_words, shown
from analysis.lexicon import ModifiedLexicon, lexicon
from analysis.report.names import APPROACHES, listed, short_names
from emostore.errors import DamagedStoreError, InputError, StoreError, TooLittleDataError
from emostore.progress import Progress
from emostore.store.reader import Names, Store

T = TypeVar("T")
MAX_FEATURED = 4
_RADARS = 3
_GROUPS = 2


@dataclass(frozen=True)
class Results:
    """What a report is made from. An analysis that could not run is None, and `left_out` has the reason.

    `name` is the store's, without its path, and `models` maps full names to short ones. `groups` takes the place of
    `clusterings` where no word has two emotions. `featured` words are drawn in figures: the first alone in t-SNE,
    unless the user `named` them. `featured_bias` has their rows of `Bias.words`.
    """

    name: str
    models: dict[str, str]
    scope: Scope
    words: list[Word]
    featured: list[Word]
    named: bool
    clusterings: dict[SpaceName, Clustering]
    groups: Groups | None
    bias: Bias | None
    featured_bias: pd.DataFrame | None
    abic: Abic | None
    lexicon: ModifiedLexicon | None
    classification: Scores | None
    left_out: dict[str, str]
    notes: list[str]

    @property
    def seed(self) -> int:
        """The seed of the analyses."""
        return self.scope.get("seed", 0)

    @property
    def assignments(self) -> dict[SpaceName, pd.DataFrame]:
        """Each occurrence's cluster, by method."""
        if self.groups:
            return {"raw": self.groups.assignments}
        return {space: each.assignments for space, each in self.clusterings.items()}


class _Log(Progress):
    """Passes progress on, and keeps notes and omissions for the page, which must not give away the store's path."""

    def __init__(self, shown: Progress, store: Store) -> None:
        self.shown, self.path = shown, store.name
        self.name = re.split(r"[/\\]", store.name.rstrip("/\\"))[-1]
        self.notes: list[str] = []
        self.left_out: dict[str, str] = {}

    def start(self, task: str, total: float | None = None) -> None:
        self.shown.start(task, total)

    def advance(self, amount: float = 1) -> None:
        self.shown.advance(amount)

    def note(self, message: str) -> None:
        if (public := message.replace(self.path, self.name)) not in self.notes:
            self.notes.append(public)
            self.shown.note(message)

    def leave_out(self, part: str, reason: object) -> None:
        self.left_out[part] = str(reason).replace(self.path, self.name)
        self.shown.note(f"Left out of the report: {part}. {reason}")

    def attempt(self, part: str, analysis: Callable[[], T], *needs: Callable[[], object]) -> T | None:
        """Run `analysis` if its `needs` are met. Only those may excuse a store's error: a failed read is a failure."""
        try:
            for need in needs:
                need()
        except DamagedStoreError:
            raise
        except StoreError as reason:
            self.leave_out(part, reason)
            return None
        try:
            return analysis()
        except TooLittleDataError as reason:
            self.leave_out(part, reason)
            return None


def analyse(store: Store, names: Names, scope: Scope, progress: Progress) -> Results:
    """Run the paper's analyses on the raw word vectors, and cluster in both subspaces too."""
    log, models = _Log(progress, store), store.model_names(scope.get("models"))
    for model in models:
        store.layers(model, scope.get("layers"))
    targets = load_words(store, scope)
    everyone = partial(load_words, store, scope, ("target", "single", "other"))
    words = (log.attempt("ABIC, and words with one emotion", everyone, everyone) or targets) if targets else everyone()
    featured = _featured(store, targets or words, names)

    def run(analysis: Callable[..., T], **more: object) -> Callable[[], T]:
        return partial(analysis, store, progress=log, **scope, **more)

    clusterings: dict[SpaceName, Clustering] = {}
    groups = measured = featured_bias = estimated = modified = scores = None
    if targets:
        rated = partial(store.require_lexicon, "It")
        for space, approach in APPROACHES.items():
            needs = [rated, partial(store.require_text, "It")] if space == "lexicon" else []
            if found := log.attempt(f"the {approach.label}", run(cluster, view=approach.view, space=space), *needs):
                clusterings[space] = found
        if measured := log.attempt("bias", run(bias)):
            featured_bias = measured.words
            if any(word.split != "test" for word in featured):
                featured_bias = run(bias, words=[word.name for word in featured])().words
        if words is not targets:
            estimated = log.attempt("ABIC", run(abic))
        modified = log.attempt("the modified lexicon", run(lexicon), *([rated] if store.manifest.lexicon else []))
        scores = log.attempt("classification", run(classify))
    else:
        cause = "No word has two emotions under this selection" if store.emotions else "The corpus has no labels"
        scored = ["match rates", "bias", "ABIC", "the modified lexicon", "classification"]
        log.leave_out(listed(scored), f"{cause}, so there is nothing to score clusters against.")
        groups = log.attempt("clusters", partial(_groups, store, models, scope, log))
    return Results(
        log.name,
        short_names(models),
        scope,
        words,
        featured,
        names is not None,
        clusterings,
        groups,
        measured,
        featured_bias,
        estimated,
        modified,
        scores,
        log.left_out,
        log.notes,
    )


def _featured(store: Store, words: Sequence[Word], names: Names) -> list[Word]:
    """By default, the test words with the most emotions and sentences: a rule that cannot favour a good result."""
    if names is None:
        tested = [word for word in words if word.split == "test"] or words
        return sorted(tested, key=lambda word: (-len(word.emotions), -len(word), word.name))[:_RADARS]
    wanted = store.word_names(names)
    if not 1 <= len(wanted) <= MAX_FEATURED:
        raise InputError(f"The figures have room for 1 to {MAX_FEATURED} --words. The page's explorer has the others.")
    return sorted(shown(store, words, wanted), key=lambda word: wanted.index(word.name))


def _groups(store: Store, models: Sequence[str], scope: Scope, progress: Progress) -> Groups:
    """Group each word at one layer of each model, two thirds of the way up the layers in scope."""
    parts = []
    for model in models:
        layers = sorted(store.layers(model, scope.get("layers")))
        narrowed = scope | Scope(models=model, layers=layers[len(layers) * 2 // 3])
        parts.append(group(store, _GROUPS, progress=progress, **narrowed))
    return Groups(
        pd.concat([part.words for part in parts], ignore_index=True),
        pd.concat([part.assignments for part in parts], ignore_index=True),
    )
