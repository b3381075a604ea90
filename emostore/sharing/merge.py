"""Join stores of one corpus that hold different models or different words."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emostore.commands import command
from emostore.errors import InputError, StoreError
from emostore.files.paths import Location
from emostore.progress import SILENT, Progress
from emostore.selection.tables import MAX_OCCURRENCES
from emostore.sharing.delivery import deliver
from emostore.sharing.draft import Draft, ModelCopy, emptied
from emostore.store.reader import Store, opened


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
    drafts = [Draft(store, store.models) for store in given]
    if not all("mentions" in each.tables for each in drafts):
        for each in drafts:
            each.record_weights()
    draft, copies = drafts[0], [model for each in drafts for model in each.models]
    for store, other in zip(given[1:], drafts[1:], strict=True):
        if found := _differences(draft, other):
            raise StoreError(f"{given[0].name} and {store.name} cannot be merged: {found}")
        _add_tables(draft, other)

    words, draft.models = draft.tables["occurrences"]["word"], []
    if len(words) > MAX_OCCURRENCES:
        raise InputError(f"That is {len(words):,} occurrences, and a store holds at most {MAX_OCCURRENCES:,}.")
    for name in dict.fromkeys(model.record.name for model in copies):
        model = _joined_model([each for each in copies if each.record.name == name], words)
        _require_whole(model, given, words.to_numpy())
        draft.models.append(model)
        if len(model.sources) > 1:
            progress.status(
                f"{name} is in {len(model.sources)} of the stores, with the same weights, and is kept once."
            )
    return deliver(draft, dest, progress, public)


def _differences(ours: Draft, theirs: Draft) -> str:
    """Say what keeps two stores from being parts of one, and what to do."""
    first, other = ours.manifest, theirs.manifest
    mine, yours = ours.tables["sentences"], theirs.tables["sentences"]
    if ("text" in mine) != ("text" in yours):
        return f"the {'second' if 'text' in mine else 'first'} has no text.\nExport the other with --no-text too."
    found = []
    if (asked := replace(other.selection, words=first.selection.words)) != first.selection:
        found.append(f"{asked.flags(first.selection)}, not {first.selection.flags(asked)}")

    if mine["text_id"].equals(yours["text_id"]):
        both = _is_there(mine) & _is_there(yours)
        changed = [name for name in mine if name in yours and (mine[name] != yours[name])[both].any()]
    else:
        changed = ["text"]
    if changed and first.scanned and other.scanned:
        return "each holds its own sample of a corpus that was scanned as a stream.\nExtract all the words at once."
    if changed:
        found.append(f"another corpus ({other.corpus.name}, which differs in: {', '.join(changed)})")
    elif "text" not in mine and first.corpus.checksums != other.corpus.checksums:  # only the files can show it
        found.append(f"another corpus file ({other.corpus.name})")

    if "lexicon" in ours.tables and "lexicon" in theirs.tables:
        if not ours.tables["lexicon"].equals(theirs.tables["lexicon"]):
            found.append("another lexicon")
    elif first.lexicon and other.lexicon and first.lexicon.checksums != other.lexicon.checksums:
        found.append("another lexicon file")

    mine, yours = (
        each.tables["occurrences"][["word", "emotion", "sentence", "start", "end"]] for each in (ours, theirs)
    )
    shared = set(mine["word"]) & set(yours["word"])
    spans = [each[each["word"].isin(shared)] for each in (mine, yours)]
    if not found and not np.array_equal(*spans):
        odd = pd.concat(spans).drop_duplicates(keep=False)["word"].unique() if len(shared) > 1 else list(shared)
        found.append(f"other occurrences of {', '.join(odd[:5]) or 'a word'} (other spans, or another lemmatiser)")
    remedy = "Extract every part with the same corpus, lexicon and settings."
    return f"the second was made with {'; '.join(found)}.\n{remedy}" if found else ""


def _is_there(sentences: pd.DataFrame) -> pd.Series:
    """Tell which sentences were not emptied by `export --words`."""
    if "text" in sentences:
        return sentences["text"] != ""
    return (sentences["labels"] != emptied("labels")) | (sentences["split"] != "")


def _add_tables(ours: Draft, theirs: Draft) -> None:
    """Add the words, sentences, kept columns and lexicon that only `theirs` has."""
    sentences, settings = ours.tables["sentences"], ours.manifest.selection
    for name, values in theirs.tables["sentences"].drop(columns="text_id").items():
        known = sentences.get(name, values)
        sentences[name] = known.mask(known == emptied(name), values)

    lexicon = ours.manifest.lexicon or theirs.manifest.lexicon
    if "lexicon" in theirs.tables and "lexicon" not in ours.tables:
        ours.tables["lexicon"], lexicon = theirs.tables["lexicon"], theirs.manifest.lexicon or lexicon

    if new := set(theirs.tables["words"]["word"]) - set(ours.tables["words"]["word"]):
        settings = replace(settings, words=(*settings.words, *theirs.manifest.selection.words))
        for name in ("occurrences", "words", "mentions", "counts", "background"):
            if name in ours.tables and name in theirs.tables:
                ours.tables[name] = _joined_rows(name, ours.tables[name], theirs.tables[name], new)
            else:
                ours.drop(name)
    ours.manifest = replace(ours.manifest, selection=settings, lexicon=lexicon)


def _joined_rows(name: str, mine: pd.DataFrame, yours: pd.DataFrame, new: set[str]) -> pd.DataFrame:
    """Return a table with the rows that the `new` words bring."""
    if name == "background":
        table = pd.concat([mine, yours]).drop_duplicates("sentence").sort_values("sentence")
    else:
        table = pd.concat([mine[~mine["word"].isin(new)], yours[yours["word"].isin(new)]])
        table = table if name == "mentions" else table.sort_values("word", kind="stable")
    # One store's release or options may not have recorded a column. A weight then stays NaN.
    table = table.reset_index(drop=True)
    if "span_labels" in table:
        of_emotion = table["emotion"].map(lambda each: json.dumps([each] if each else [], ensure_ascii=False))
        table["span_labels"] = table["span_labels"].fillna(of_emotion)
    return table.fillna({column: "" for column in table if table[column].dtype.kind == "O"})


def _joined_model(copies: list[ModelCopy], words: pd.Series) -> ModelCopy:
    """Join each store's copy of one model. `words` has the word of each new occurrence."""
    stores, ours = [each.sources[0][0] for each in copies], copies[0].record
    name, sources = ours.name, []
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
        # A word has the same rows, in the same order, in every store that holds it.
        sources.append((store, np.flatnonzero(words.isin(store.words["word"]))))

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
