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
from emostore.progress import SILENT, Progress
from emostore.sharing.contents import (
    Contents,
    ModelCopy,
    Table,
    is_among,
    require_rules,
    whole_model,
    with_tables_of,
    with_weights,
)
from emostore.sharing.delivery import deliver
from emostore.store.locations import Location
from emostore.store.manifest import MAX_OCCURRENCES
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
    for store in given:
        require_rules(store, store.models)
    parts = [with_tables_of(store, []) for store in given]
    if not all("mentions" in store.manifest.tables for store in given):
        parts = list(map(with_weights, parts, given))
    contents = parts[0]
    for store, part in zip(given[1:], parts[1:], strict=True):
        if found := _differences(contents, part):
            raise StoreError(f"{given[0].name} and {store.name} cannot be merged: {found}")
        contents = _joined_tables(contents, part)

    words, models = contents.table("occurrences")["word"], []
    if len(words) > MAX_OCCURRENCES:
        raise InputError(f"That is {len(words):,} occurrences, and a store holds at most {MAX_OCCURRENCES:,}.")
    for name in dict.fromkeys(name for store in given for name in store.models):
        holders = [store for store in given if name in store.models]
        models.append(_joined_model(name, holders, words))
        _require_whole(models[-1], given, words)
        if len(holders) > 1:
            progress.status(f"{name} is in {len(holders)} of the stores, with the same weights, and is kept once.")
    return deliver(replace(contents, models=models), dest, progress, public)


def _differences(ours: Contents, theirs: Contents) -> str:
    """Say what keeps two stores from being parts of one, and what to do."""
    first, other = ours.base, theirs.base
    mine, yours = ours.table("sentences"), theirs.table("sentences")
    if ("text" in mine) != ("text" in yours):
        return f"the {'second' if 'text' in mine else 'first'} has no text.\nExport the other with --no-text too."
    found = []
    if (asked := replace(other.selection, words=first.selection.words)) != first.selection:
        found.append(f"{asked.flags(first.selection)}, not {first.selection.flags(asked)}")

    if np.array_equal(mine["text_id"], yours["text_id"]):
        both = _is_there(mine) & _is_there(yours)
        changed = [name for name in mine if name in yours and (mine[name][both] != yours[name][both]).any()]
    else:
        changed = ["text"]
    if changed and first.scanned and other.scanned:
        return "each holds its own sample of a corpus that was scanned as a stream.\nExtract all the words at once."
    if changed:
        found.append(f"another corpus ({other.corpus.name}, which differs in: {', '.join(changed)})")
    elif "text" not in mine and first.corpus.checksums != other.corpus.checksums:  # only the files can show it
        found.append(f"another corpus file ({other.corpus.name})")

    if "lexicon" in first.tables and "lexicon" in other.tables:
        if not _equal(ours.table("lexicon"), theirs.table("lexicon")):
            found.append("another lexicon")
    elif first.lexicon and other.lexicon and first.lexicon.checksums != other.lexicon.checksums:
        found.append("another lexicon file")

    mine, yours = ours.table("occurrences"), theirs.table("occurrences")
    shared, key = set(mine["word"]) & set(yours["word"]), ["word", "emotion", "sentence", "start", "end"]
    spans = [pd.DataFrame({name: each[name] for name in key})[is_among(each["word"], shared)] for each in (mine, yours)]
    if not found and not np.array_equal(*spans):
        odd = pd.concat(spans).drop_duplicates(keep=False)["word"].unique() if len(shared) > 1 else list(shared)
        found.append(f"other occurrences of {', '.join(odd[:5]) or 'a word'} (other spans, or another lemmatiser)")
    remedy = "Extract every part with the same corpus, lexicon and settings."
    return f"the second was made with {'; '.join(found)}.\n{remedy}" if found else ""


def _is_there(sentences: Table) -> np.ndarray:
    """Tell which sentences were not emptied by `export --words`."""
    return (
        sentences["text"] != "" if "text" in sentences else (sentences["labels"] != "[]") | (sentences["split"] != "")
    )


def _equal(one: Table, other: Table) -> bool:
    return one.keys() == other.keys() and all(np.array_equal(one[name], other[name]) for name in one)


def _joined_tables(ours: Contents, theirs: Contents) -> Contents:
    """Add the words, sentences, kept columns and lexicon that only `theirs` has."""
    first, other = ours.base, theirs.base
    sentences = ours.table("sentences")
    for name, values in theirs.table("sentences").items():
        if name != "text_id":
            known = sentences.get(name, values)
            sentences[name] = np.where(known == ("[]" if name == "labels" else ""), values, known)
    joined = ours.with_table("sentences", sentences)
    if "lexicon" in other.tables and "lexicon" not in first.tables:
        joined = joined.with_table("lexicon", theirs.table("lexicon"))

    new = set(theirs.table("words")["word"]) - set(ours.table("words")["word"])
    for name in ("occurrences", "words", "mentions", "counts", "background") if new else ():
        if name not in first.tables or name not in other.tables:
            joined = joined.without(name)
            continue
        mine, yours = ours.table(name), theirs.table(name)
        if name == "background":
            keep, take = np.ones(len(mine["sentence"]), bool), ~np.isin(yours["sentence"], mine["sentence"])
        else:
            keep, take = ~is_among(mine["word"], new), is_among(yours["word"], new)
        table = {c: np.concatenate([_column(mine, c)[keep], _column(yours, c)[take]]) for c in mine | yours}
        if name != "mentions":
            order = np.argsort(table["sentence" if name == "background" else "word"], kind="stable")
            table = {column: values[order] for column, values in table.items()}
        joined = joined.with_table(name, table)
    settings = replace(first.selection, words=(*first.selection.words, *(other.selection.words if new else ())))
    lexicon = other.lexicon if "lexicon" in other.tables and "lexicon" not in first.tables else None
    return replace(
        joined, base=replace(joined.base, selection=settings, lexicon=lexicon or first.lexicon or other.lexicon)
    )


def _column(table: Table, name: str) -> np.ndarray:
    """Return a column, or what its absence means in a store whose release or options did not record it."""
    if name in table:
        return table[name]
    if name == "span_labels":
        return np.array([json.dumps([each] if each else [], ensure_ascii=False) for each in table["emotion"]], object)
    rows = len(next(iter(table.values())))
    return np.full(rows, np.nan) if name == "weight" else np.full(rows, "", object)


def _joined_model(name: str, holders: list[Store], words: np.ndarray) -> ModelCopy:
    """Return the copy of all that the stores hold of a model. `words` has the word of each new occurrence."""
    first, made = holders[0], holders[0].model(name).provenance
    choose = f"Leave it out of one with `emostore export --models`, or extract it again with --models ALIAS={name}."
    sources = []
    for store in holders:
        theirs = store.model(name).provenance
        for what, a, b in [
            ("weights", made.fingerprint, theirs.fingerprint),
            ("precision", made.precision, theirs.precision),
            ("dim", str(first.model(name).dim), str(store.model(name).dim)),
        ]:
            if a != b:
                raise StoreError(
                    f"{name} differs in its {what}: {a[:12]} in {first.name}, and {b[:12]} in {store.name}.\n{choose}"
                )
        # A word has the same rows, in the same order, in every store that holds it.
        own = is_among(words, store.words["word"])
        sources.append((store, np.where(own, np.cumsum(own) - 1, -1)))

    ids = np.unique(np.concatenate([store.sentence_ids(name) for store in holders]))
    widest = max(holders, key=lambda store: len(store.sentence_ids(name)))
    model, layers = whole_model(widest, name), sorted({layer for store in holders for layer in store.layers(name)})
    model = model if len(widest.sentence_ids(name)) == len(ids) else model.with_sentences(ids)
    return replace(model, record=replace(model.record, layers=layers, provenance=made), sources=sources)


def _require_whole(model: ModelCopy, stores: list[Store], words: np.ndarray) -> None:
    """Refuse a model of which some layer would lack a word or a sentence."""
    name, needed = model.record.name, sum(map(len, model.sentences.values()))
    for layer in model.record.layers:
        sources = [(store, rows) for store, rows in model.sources if layer in store.layers(name)]
        if len(lacking := words[np.max([rows for _, rows in sources], axis=0) < 0]):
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
