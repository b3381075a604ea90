"""Join stores of one corpus that hold different models or different words."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emostore.commands import command
from emostore.errors import InputError, StoreError
from emostore.files.paths import Location
from emostore.inputs.records import Origin
from emostore.progress import SILENT, Progress
from emostore.selection.finding import USE
from emostore.selection.joining import differing_columns, join, lexicons_differ, use_keys
from emostore.selection.study import Study
from emostore.sharing.delivery import deliver
from emostore.sharing.draft import Draft, ModelCopy
from emostore.store.reader import Store, opened
from emostore.store.writing import require_storable


@command
def merge(
    dest: Location,
    *stores: Store | Location | Sequence[Store | Location],
    public: bool = False,
    progress: Progress = SILENT,
) -> Store:
    """Join stores of one corpus that hold other models or words.

    Each vector is copied, to the bit, from the first store that has it. The result is verified before it appears.

    Example: emostore merge both.zarr roberta.zarr bert.h5

    Args:
        dest: The new store: a folder, a name that ends in .zip or .h5, or a URL.
        stores: The stores to join. They are left as they are.
        public: Make a new repository on the Hub public. Text that may not be redistributed is then refused.
    """
    listed: list[Any] = [each for one in stores for each in (one if isinstance(one, list | tuple) else [one])]
    given = [opened(each) for each in listed]
    if len(given) < 2:
        raise InputError("merge joins two stores or more: `emostore merge DEST STORE STORE`. To copy one, export it.")
    sources = [Draft(store, store.models) for store in given]  # which checks each against the rules of the format

    study = _study(given[0], given)
    for number, store in enumerate(given[1:], 1):
        other = _study(store, given)
        if found := _differences(study, other, given[:number], store):
            raise StoreError(f"{given[0].name} and {store.name} cannot be merged: {found}")
        study = join(study, other)
    require_storable(study)

    keys, models = use_keys(study.occurrences), []
    new_rows = {store: keys.get_indexer(use_keys(store.study.occurrences)) for store in given}
    copies = [model for source in sources for model in source.models]
    for name in dict.fromkeys(model.record.name for model in copies):
        model = _joined_model([each for each in copies if each.record.name == name], new_rows)
        _require_whole(model, given, study.occurrences["word"].to_numpy(object))
        if len(model.sources) > 1:
            progress.status(
                f"{name} is in {len(model.sources)} of the stores, with the same weights, and is kept once."
            )
        models.append(model)

    draft = sources[0]
    draft.hold(_with_covered_background(study, models), models)
    if not study.lexicon:  # its terms still apply, since it may have chosen the words
        draft.manifest = replace(draft.manifest, lexicon=_lexicon_origin(given))
    return deliver(draft, dest, progress, public)


def _study(store: Store, merged: list[Store]) -> Study:
    """Return a store's study. One of release 0.1.0 gets its weights now, if the mentions that imply them will go."""
    study = store.study
    if study.is_from_0_1_0 and len(study.mentions) and any(each.study.lacks_mentions for each in merged):
        weights = store.select().table["weight"].to_numpy(float)
        return replace(study, occurrences=study.occurrences.assign(weight=weights))
    return study


def _differences(first: Study, second: Study, first_stores: list[Store], second_store: Store) -> str:
    """Say what keeps the stores that are joined so far and another from being parts of one, and what to do."""
    has_text = "text" in first.corpus.sentences
    if has_text != second_store.has_text:
        return f"the {'second' if has_text else 'first'} has no text.\nExport the other with --no-text too."
    found = []
    asked = replace(second.settings, words=first.settings.words, words_from=first.settings.words_from)
    if asked != first.settings:
        found.append(f"{asked.flags(first.settings)}, not {first.settings.flags(asked)}")

    corpus, changed = second.corpus.origin, differing_columns(first.corpus, second.corpus)
    if changed and first.scanned and second.scanned:
        return "each holds its own sample of a corpus that was scanned as a stream.\nExtract all the words at once."
    if changed:
        found.append(f"another corpus ({corpus.name}, which differs in: {', '.join(changed)})")
    elif not has_text and corpus.checksums != first.corpus.origin.checksums:  # only the files can show it
        found.append(f"another corpus file ({corpus.name})")

    ours, theirs = _lexicon_origin(first_stores), second_store.manifest.lexicon
    if lexicons_differ(first.lexicon, second.lexicon):
        found.append("another lexicon")
    elif not (first.lexicon and second.lexicon) and ours and theirs and ours.checksums != theirs.checksums:
        found.append("another lexicon file")

    if not found and (odd := _words_with_other_uses(first, second)):
        found.append(f"other occurrences of {', '.join(odd[:5])} (other spans, or another lemmatiser)")
    remedy = "Extract every part with the same corpus, lexicon and settings."
    return f"the second was made with {'; '.join(found)}.\n{remedy}" if found else ""


def _words_with_other_uses(first: Study, second: Study) -> list[str]:
    """Name the words that both studies hold, but not with the same uses and emotions."""
    shared = set(first.words["word"]) & set(second.words["word"])
    uses = [each.occurrences.loc[each.occurrences["word"].isin(shared), [*USE, "emotion"]] for each in (first, second)]
    return sorted(set(pd.concat(uses).drop_duplicates(keep=False)["word"]))


def _lexicon_origin(stores: list[Store]) -> Origin | None:
    return next((store.manifest.lexicon for store in stores if store.manifest.lexicon), None)


def _with_covered_background(study: Study, models: list[ModelCopy]) -> Study:
    """Keep those of the background's sentences that have a vector from every model."""
    background = study.background
    if background is None:
        return study
    for model in models:
        background = background[background["sentence"].isin(np.concatenate(list(model.sentences.values())))]
    return replace(study, background=background)


def _joined_model(copies: list[ModelCopy], new_rows: dict[Store, np.ndarray]) -> ModelCopy:
    """Join each store's copy of one model. `new_rows` says where each store's occurrences go."""
    stores, ours = [each.sources[0][0] for each in copies], copies[0].record
    name, sources = ours.name, [(store, new_rows[store]) for store in stores]
    for store in stores:
        theirs = store.model(name)
        for what, a, b in [
            ("weights", ours.provenance.fingerprint, theirs.provenance.fingerprint),
            ("precision", ours.provenance.precision, theirs.provenance.precision),
            ("dim", str(ours.dim), str(theirs.dim)),
        ]:
            if a != b:
                raise StoreError(
                    f"{name} differs in its {what}: {a[:12]} in {stores[0].name}, and {b[:12]} in {store.name}.\n"
                    "Leave it out of one with `emostore export --models`, or extract it again with "
                    f"--models ALIAS={name}."
                )

    # The copy with the most sentences keeps its groups, if it has them all.
    widest = max(copies, key=lambda each: sum(map(len, each.sentences.values())))
    layers = sorted({layer for each in copies for layer in each.record.layers})
    model = ModelCopy(replace(widest.record, layers=layers, provenance=ours.provenance), sources, widest.sentences)
    ids = np.unique(np.concatenate([store.sentence_ids(name) for store in stores]))
    if len(ids) > sum(map(len, widest.sentences.values())):
        model.keep_sentences(ids)
    return model


def _require_whole(model: ModelCopy, stores: list[Store], words: np.ndarray) -> None:
    """Refuse a model of which some layer would lack a word or a sentence."""
    name, needed = model.record.name, sum(map(len, model.sentences.values()))
    for layer in model.record.layers:
        sources = [(store, rows) for store, rows in model.sources if layer in store.layers(name)]
        if len(lacking := np.delete(words, np.concatenate([rows for _, rows in sources]))):
            short = next(store for store in stores if lacking[0] in set(store.words["word"]))
            if name in short.models:
                raise StoreError(
                    f"{short.name} lacks layer {layer} of {name}, so its words, such as {lacking[0]!r}, would have no "
                    "vectors there.\nKeep only the layers that all stores share, with `emostore export --layers`."
                )
            raise StoreError(
                f"{short.name} lacks {name}, so its words, such as {lacking[0]!r}, would have no vectors from it.\n"
                f"Add the model first: `emostore extract {shlex.quote(short.name)} --models {shlex.quote(name)}`"
            )
        if len(np.unique(np.concatenate([store.sentence_ids(name) for store, _ in sources]))) < needed:
            raise StoreError(
                f"{sources[0][0].name} has other layers of {name} than a store with more of its sentences.\n"
                "Leave the model out of one with `emostore export --models`."
            )
