"""Run every analysis that the selection allows, and keep the reason for each that it does not."""

import inspect
import re
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from analysis.abic import count_emotions, require_singles
from analysis.bias import measure_bias
from analysis.classify import classify
from analysis.cluster import group_words, score_clusters
from analysis.clustering.fitted import fit_clustering, fit_models, fit_subspaces
from analysis.clustering.spaces import SPACES, Method
from analysis.clustering.subspace import TrainingSet, training_set
from analysis.clustering.words import ROLES, Word, in_split, largest, load_words, named, note_sampling, require_targets
from analysis.codes.answers import Codes, read_codes
from analysis.codes.prediction import with_categories
from analysis.compare import compare
from analysis.lexicon import modify_lexicon, original_entries
from analysis.profile import profile
from analysis.readers import Reader, load_reader, starting_reader, usable_reader
from analysis.readers.reader import is_same_model
from analysis.report.comparisons import MAX_COMPARISONS, plan, without_names
from analysis.report.section import Section
from analysis.wording import listed
from analysis.workers import Workers, working
from emostore.errors import DamagedStoreError, EmostoreError, InputError, NotFoundError, StoreError, TooLittleDataError
from emostore.inputs.sheets import Sheets
from emostore.progress import Progress
from emostore.results import Result
from emostore.uses import Names, Numbers, Uses, columns_in

T = TypeVar("T")

# The analyses that need no fitted clustering, by the name of their section. Each is called with the selection and with
# those of the report's keywords that it takes, and is left out if it raises `TooLittleDataError`.
ANALYSES: dict[str, Callable[..., Result]] = {"classify": classify}

_MAX_NAMED = 4
_CLUSTERS = 2


@dataclass(frozen=True)
class Options:
    """The keywords of `report` that say what to analyse."""

    words: Names = None
    text: bool = True
    models: Names = None
    layers: Numbers = None
    reader: str | None = None
    min_count: int | None = None
    min_share: float | None = None
    max_count: int | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    by: str | None = None
    unit: str | None = None
    codes: Sheets | None = None


class Contents(Progress):
    """What a report is made from. It is the analyses' `Progress` too, so that their notes reach the page.

    `words` are ranked for showing, and `left_out` has the reason for each part that could not run.
    """

    def __init__(self, uses: Uses, options: Options, steps: Progress) -> None:
        self.uses, self.options = uses, options
        self.start, self.advance = steps.start, steps.advance  # type: ignore[method-assign]
        self.name = re.split(r"[/\\]", uses.name.rstrip("/\\"))[-1]
        self.models = uses.model_names(options.models)
        self.readers: dict[str, Reader] = {}
        self.words: list[Word] = []
        self.sections: list[Section] = []
        self.left_out: dict[str, str] = {}
        self.notes: list[str] = []

    def note(self, message: str) -> None:
        """Keep a note, once."""
        if message not in self.notes:
            self.notes.append(message)

    def without_path(self, message: str) -> str:
        """Reword a note or a reason for the page, which must not give away where the store is."""
        return message.replace(self.uses.name, self.name)

    def attempt(self, part: str, work: Callable[[], T], *excused: type[EmostoreError]) -> T | None:
        """Return what `work` gives, or leave the part out if the data is too small. Damage is never excused."""
        try:
            return work()
        except EmostoreError as reason:
            if isinstance(reason, DamagedStoreError) or not isinstance(reason, (TooLittleDataError, *excused)):
                raise
            self.left_out[part] = reason.message
            return None

    def add(self, name: str, result: Result | None, **keywords: Any) -> None:
        """Add a section, unless its analysis was left out."""
        if result is not None:
            self.sections.append(Section(name, result, keywords, self.options.words, self.options.text))


def analyse(uses: Uses, options: Options, progress: Progress, where: str | None = None) -> Contents:
    """Score the clusters where words have several labelled emotions, and profile and compare words where they can."""
    contents = Contents(uses, options, progress)
    for model in contents.models:
        uses.layers(model, options.layers)
    readers = _readers(uses, contents.models, options.reader)
    uses = contents.uses = _selected(contents, readers, where)
    # Clusters and the explorer stand beside the store's labels, so they take no part of a reader that labels taught.
    contents.readers = {model: reader.without_additions() for model, reader in readers.items() if reader.emotions}
    sample = {name: getattr(options, name) for name in ("seed", "min_count", "min_share", "max_count")}
    try:
        words = load_words(uses, ROLES, progress=contents, **sample)
    except DamagedStoreError:
        raise
    except StoreError as reason:  # a stricter selection may want other single-emotion words than those stored
        if not (words := load_words(uses, progress=contents, **sample)):
            raise
        contents.left_out["words with one emotion"] = reason.message
    targets = [word for word in words if word.role == "target"]
    featured = named(uses, targets or words, options.words) if options.words is not None else []
    if options.words is not None and not 1 <= len(featured) <= _MAX_NAMED:
        raise InputError(f"The figures have room for 1 to {_MAX_NAMED} --words. The page's explorer has the others.")
    first = [word.name for word in featured]
    contents.words = sorted(largest(words), key=lambda word: word.name not in first)
    note_sampling(uses, contents.words, contents)

    if uses.kept_columns or options.by or options.unit or options.codes is not None or not targets:
        _add_profiles(contents, readers)
    with working(options.jobs, options.scheduler, contents) as workers:
        if targets:
            _add_scores(contents, targets, words, workers)
        else:
            _add_groups(contents, words, workers)
    _add_others(contents)
    if not targets:  # the page already says that there is nothing to score
        contents.left_out.pop("classify", None)
    return contents


def _selected(contents: Contents, readers: dict[str, Reader], where: str | None) -> Uses:
    """Apply --where, which may name a category of the codes or the reader, and say so on the page."""
    uses = contents.uses
    if where is not None:
        _, reader, codes = _reader_and_codes(contents, readers)
        uses = (with_categories(uses, reader, codes, columns_in(where)) if reader else uses).where(where)
    if uses.condition and not contents.options.text:  # its values may be names or quotations
        uses = copy(uses)
        uses.condition = f"a condition on {listed(list(dict.fromkeys(uses.condition_columns)))} holds"
    if uses.condition:
        contents.note(f"This report covers only the {len(uses):,} uses where {uses.condition}.")
    return uses


def _reader_and_codes(contents: Contents, readers: dict[str, Reader]) -> tuple[str, Reader | None, Codes | None]:
    """Return the first model that has a reader, that reader, and the codes. With codes there always is a reader."""
    model = next(iter(readers), contents.models[0])
    if contents.options.codes is None:
        return model, readers.get(model), None
    codes = read_codes(contents.options.codes, contents.uses, contents)
    return model, starting_reader(contents.uses, model, readers.get(model)), codes


def _add_others(contents: Contents) -> None:
    """Run each of `ANALYSES` with those of the report's keywords that it takes."""
    given = vars(contents.options) | {"words": None, "model": contents.models[0], "progress": contents}
    for name, analysis in ANALYSES.items():
        taken = inspect.signature(analysis).parameters
        keywords = {key: value for key, value in given.items() if key in taken and value is not None}
        contents.add(name, contents.attempt(name, partial(analysis, contents.uses, **keywords)))


def _readers(uses: Uses, models: Sequence[str], path: str | None) -> dict[str, Reader]:
    """Map each model to the given reader, if that is its own, or else to its ready one, if that suits the store."""
    given, readers = load_reader(path) if path else None, {}
    if given and not any(is_same_model(given.model, uses.model(model)) for model in models):
        raise InputError(f"That --reader is for {given.model.name}, which this report does not cover.")
    for record in map(uses.model, models):
        reader = given if given and is_same_model(given.model, record) else usable_reader(uses, record)
        if reader:
            readers[record.name] = reader
    return readers


def _add_scores(contents: Contents, targets: list[Word], words: list[Word], workers: Workers) -> None:
    """Fit each method once. Bias, ABIC and the modified lexicon all read the paper's method from that fit."""
    uses, options = contents.uses, contents.options
    paper = Method(layers=options.layers, seed=options.seed)
    raw = fit_models(uses, contents.models, targets, paper, workers)
    trainings, fitted = _training_sets(contents, targets, paper), []
    for each in raw:
        fitted += [each, *(fit_subspaces(uses, each.model, targets, trainings, workers) if trainings else [])]
        if reader := contents.readers.get(each.model):
            method = Method("sentence", "reader", seed=options.seed, reader=reader)
            fitted.append(fit_clustering(uses, each.model, targets, method, workers))
    contents.add("cluster", score_clusters(fitted, targets, workers))

    def bias() -> Result:
        require_targets(uses, targets, "Measuring bias", test=True)
        return measure_bias(raw, in_split(targets, "test"))

    def abic() -> Result:
        require_singles(uses, everyone := [word for word in words if word.role != "other"])
        return count_emotions(raw, everyone, in_split(everyone, "test"), workers)

    contents.add("bias", contents.attempt("bias", bias))
    contents.add("abic", contents.attempt("ABIC", abic))
    original = contents.attempt("the modified lexicon", partial(original_entries, uses, contents), StoreError)
    if original is not None:
        contents.add("lexicon", modify_lexicon(raw, original, targets))


def _training_sets(contents: Contents, targets: list[Word], paper: Method) -> list[TrainingSet]:
    """Return what the sentence view's lexicon and supervised subspaces learn from, as far as the store has it."""
    uses, trainings = contents.uses, []

    def has_lexicon() -> bool:
        return bool(uses.require_lexicon("It") and len(uses.require_text("It")))

    for space in ("lexicon", "supervised"):
        part, method = f"the {SPACES[space][0]}", replace(paper, view="sentence", space=space)
        if space != "lexicon" or contents.attempt(part, has_lexicon, StoreError):
            trainings.append(contents.attempt(part, partial(training_set, uses, targets, method)))
    return [each for each in trainings if each]


def _add_groups(contents: Contents, words: list[Word], workers: Workers) -> None:
    """Make two clusters of each word, two thirds of the way up each model's layers."""
    uses, options, methods = contents.uses, contents.options, {}
    cause = "No word has two emotions under this selection" if uses.emotions else "The corpus has no labels"
    scores = "match rates, bias, ABIC, the modified lexicon and classification"
    contents.left_out[scores] = f"{cause}, so there is nothing to score clusters against."
    for model in contents.models:
        layers = sorted(uses.layers(model, options.layers))
        methods[model] = Method(layers=layers[len(layers) * 2 // 3], seed=options.seed)
    grouping = partial(group_words, uses, methods, words, _CLUSTERS, workers)
    contents.add("cluster", contents.attempt("clusters", grouping))


def _add_profiles(contents: Contents, readers: dict[str, Reader]) -> None:
    """Compare the words by each kept column that allows it, and profile them, by the first model with a reader."""
    options = contents.options
    model, reader, codes = _reader_and_codes(contents, readers)
    if reader:
        contents.uses = with_categories(contents.uses, reader, codes, [options.by])
    planned = plan(contents.uses, reader, options.by, options.unit, contents)
    if not options.text:  # before anything is analysed, so that no table, figure or note can hold a name
        contents.uses = without_names(contents.uses, planned, options.by)
    uses = contents.uses
    shared: dict[str, Any] = {"model": model, "reader": reader, "progress": contents}
    excused = (InputError, NotFoundError) if reader else (InputError, NotFoundError, StoreError)

    def attempt(part: str, work: Callable[..., T]) -> T | None:
        """Where the codes cannot correct a part, it is still shown without them."""
        with_codes = partial(work, codes=options.codes, unit=options.unit)  # the codes may show a unit of their own
        corrected = codes and contents.attempt(f"the codes in {part}", with_codes, *excused)
        return corrected or contents.attempt(part, work, *excused)

    profiled = attempt("profiles", partial(profile, uses, unit=planned.unit, **shared))
    for number, (by, unit) in enumerate(planned.comparisons.items()):
        name = "compare-" + (re.sub(r"[^a-z0-9]+", "-", by.lower()).strip("-")[:40] or "column")
        name += f"-{number + 1}" * any(section.name == name for section in contents.sections)
        result = attempt(f"the comparison by {by}", partial(compare, uses, by=by, unit=unit, **shared))
        if result and not options.text and "“" in result.boilerplate:
            result = replace(result, boilerplate="a fixed opening or ending")
        contents.add(name, result, by=by)
    for by in planned.passed_over:
        reason = f"A report holds {MAX_COMPARISONS} comparisons. Choose this one with --by."
        contents.left_out[f"the comparison by {by}"] = reason
    contents.add("profile", profiled)
