"""Copy a store, or a part of it, into any form."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from emostore.commands import command
from emostore.errors import InputError
from emostore.progress import SILENT, Progress
from emostore.sharing.contents import (
    Contents,
    ModelCopy,
    is_among,
    require_rules,
    whole_model,
    with_tables_of,
    with_weights,
)
from emostore.sharing.delivery import deliver
from emostore.sharing.no_text import without_text
from emostore.store.locations import Location
from emostore.store.reader import Numbers, Store, opened


@command
def export(
    store: Store | Location,
    dest: Location,
    *,
    models: str | Sequence[str] | None = None,
    layers: int | Sequence[int] | None = None,
    words: str | Sequence[str] | None = None,
    text: bool = True,
    lexicon: bool = True,
    public: bool = False,
    progress: Progress = SILENT,
) -> Store:
    """Copy a store, or part of it, to a file, bucket or the Hub.

    Vectors are copied to the bit. The copy is verified, and appears whole or not at all.

    Example: emostore export go.zarr go.zip --layers 16-20 --no-text

    Args:
        store: The store to copy: a Zarr folder, a .zip or .h5 file, or its URL.
        dest: A new folder, a name that ends in .zip or .h5, or a URL such as s3://bucket/go.zarr or
            hf://datasets/USER/NAME/go.zip.
        models: Keep only these models.
        layers: Keep only these layers, as 12,16 or 8-20.
        words: Keep only these words and their sentences.
        text: Leave out the sentences, kept columns and lexicon, which their owners may not let you pass on, and
            any marked span that is a sentence or a clause (in Python, text=False).
        lexicon: Leave out only the lexicon's entries (in Python, lexicon=False).
        public: Make a new repository on the Hub public. Text that may not be redistributed is then refused.
    """
    store = opened(store)
    wanted = list(layers) if isinstance(layers, Iterable) else layers  # read once for each model
    names = store.models if models is None else store.model_names(models)
    chosen = None if words is None else store.word_names(words)
    contents = with_tables_of(store, [_some_layers(store, name, wanted) for name in names])
    require_rules(store, names)
    if chosen is not None or not (text and lexicon):
        contents = with_weights(contents, store)
    if chosen is not None:
        contents = _some_words(contents, chosen)
    if not lexicon and "lexicon" in contents.base.tables:
        contents = contents.without("lexicon", "mentions")  # the mentions list the entries that the corpus uses
    if not text:
        contents = without_text(contents, progress)
    return deliver(contents, dest, progress, public)


def _some_layers(store: Store, name: str, layers: Numbers) -> ModelCopy:
    model = whole_model(store, name)
    return replace(model, record=replace(model.record, layers=sorted(set(store.layers(name, layers)))))


def _some_words(contents: Contents, words: list[str]) -> Contents:
    """Keep these words' rows of each table. Sentences keep their ids, but those that hold none of them are emptied.

    With `--by`, the sentences that show each group's tone stay too.
    """
    if not words:
        raise InputError("--words names no word. Name one or more, or leave it out to keep them all.")
    rows = np.flatnonzero(is_among(contents.table("occurrences")["word"], words))
    contents = contents.without("mentions")  # they give the place of every candidate word in the corpus
    if "counts" not in contents.base.tables:
        contents = contents.without("background")
    for name in {"occurrences", "words", "counts"} & set(contents.base.tables):
        table = contents.table(name)
        kept = is_among(table["word"], words)
        contents = contents.with_table(name, {column: values[kept] for column, values in table.items()})

    needed = np.unique(contents.table("occurrences")["sentence"])
    if "background" in contents.base.tables:
        needed = np.union1d(needed, contents.table("background")["sentence"])
    sentences, settings = contents.table("sentences"), contents.base.selection
    for name in sentences.keys() - {"text_id"}:
        emptied = np.full(len(sentences[name]), "[]" if name == "labels" else "", object)
        emptied[needed] = sentences[name][needed]
        sentences[name] = emptied
    contents = contents.with_table("sentences", sentences)
    settings = replace(settings, words=tuple(word for word in settings.words if word.lower() in words))
    models = [model.with_rows(rows).with_sentences(needed) for model in contents.models]
    return replace(contents, base=replace(contents.base, selection=settings), models=models)
