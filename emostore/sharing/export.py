"""Copy a store, or a part of it, into any form."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from emostore.commands import command
from emostore.errors import InputError
from emostore.files.paths import Location
from emostore.inputs.records import ANONYMOUS
from emostore.outputs.running_text import running_text, word_count
from emostore.progress import SILENT, Progress
from emostore.selection.tables import SENTENCE_COLUMNS
from emostore.selection.units import anonymous_copies
from emostore.selection.wording import COPY_OF, first_copies
from emostore.sharing.delivery import deliver
from emostore.sharing.draft import Draft
from emostore.store.arguments import several
from emostore.store.reader import Store, opened
from emostore.store.use_ids import ranks_in_sentence, use_ids

# Without text, only these tables and these of their strings stay. Any other may hold a user's own text.
_NOT_TEXT = {
    "sentences": {"labels", "split"},
    "occurrences": {"word", "emotion", "form", "span_labels", "use_id"},
    "words": {"word", "role"},
}
# These say which rows belong together, which intervals and weights need. Their values become numbers.
_NUMBERED = {("sentences", "document"), ("occurrences", "stratum")}
_MOST_PLACED = 3  # with more words than this in their places, a sentence begins to be readable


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
    names, layers = store.models if models is None else store.model_names(models), several(layers)
    chosen = None if words is None else store.word_names(words)
    if chosen == []:
        raise InputError("--words names no word. Name one or more, or leave it out to keep them all.")
    draft = Draft(store, names)
    for model in draft.models:
        model.record = replace(model.record, layers=sorted(set(store.layers(model.record.name, layers))))
    if chosen or not text or not lexicon:
        draft.record_weights()
    if not text:
        _record_dependence(draft)
    if chosen:
        _keep_words(draft, chosen)
    if not lexicon and "lexicon" in draft.tables:
        draft.drop("lexicon", "mentions")  # the mentions list the entries that the corpus uses
    if not text:
        _rename_running_text(draft, progress)
        _drop_text(draft)
    return deliver(draft, dest, progress, public)


def _record_dependence(draft: Draft) -> None:
    """In a store made with `--by`, add as anonymous numbers what intervals need: possible units, and near copies."""
    sentences, by = draft.tables["sentences"], draft.manifest.selection.by
    if by not in sentences or "text" not in sentences:
        return
    own = sentences.columns.difference([*SENTENCE_COLUMNS, "document", "position", by], sort=False)
    kept = [name for name in own if not name.endswith(ANONYMOUS)]
    for name, numbers in anonymous_copies(sentences[kept], sentences[by]).items():
        sentences[name] = pd.Series(numbers, dtype=object)
    if (first := first_copies(sentences["text"], sentences["text_id"])).notna().any():
        sentences[COPY_OF] = first.astype("string").fillna("").astype(object)


def _keep_words(draft: Draft, words: list[str]) -> None:
    """Keep these words' rows of each table. Sentences keep their ids, but those that hold none of them are emptied.

    With `--by`, the sentences that show each group's tone stay too.
    """
    draft.drop("mentions")  # they give the place of every candidate word in the corpus
    if "counts" not in draft.tables:
        draft.drop("background")
    tables = draft.tables
    draft.keep_occurrences(tables["occurrences"][tables["occurrences"]["word"].isin(words)])
    for name in tables.keys() & {"words", "counts"}:
        tables[name] = tables[name][tables[name]["word"].isin(words)]

    needed = np.unique(pd.concat(tables[name]["sentence"] for name in tables.keys() & {"occurrences", "background"}))
    sentences = tables["sentences"]
    for name in sentences.columns.drop("text_id"):
        sentences[name] = sentences[name].where(sentences.index.isin(needed), "[]" if name == "labels" else "")
    for model in draft.models:
        model.keep_sentences(needed)
    settings = draft.manifest.selection
    named = tuple(word for word in settings.words if word.lower() in words)
    draft.manifest = replace(draft.manifest, selection=replace(settings, words=named))


def _rename_running_text(draft: Draft, progress: Progress) -> None:
    """Name each span that is a sentence or a clause by its place, and hide the places that would spell a sentence."""
    uses, words, settings = draft.tables["occurrences"], draft.tables["words"], draft.manifest.selection
    texts = draft.tables["sentences"].get("text")
    is_running = uses["word"].isin(running_text(uses, texts, settings.words))
    first = uses[is_running].sort_values(["sentence", "start", "end"]).drop_duplicates("word")
    names = {use.word: f"span_{use.sentence}_{use.start}_{use.end}" for use in first.itertuples()}
    if names:
        uses["use_id"] = use_ids(uses).astype(object)  # they could not be worked out from the new names
        progress.note(
            f"{len(names):,} of the stored words are running text, such as a marked sentence or clause. In the copy "
            f"they are named by their first place, like {min(names.values())}: sentence, start and end."
        )
    stored = set(words["word"])
    named = [
        names.get(word.lower(), word) for word in settings.words if word.lower() in stored or word_count(word) == 1
    ]
    draft.manifest = replace(draft.manifest, selection=replace(settings, words=tuple(named)))
    for table in (uses, words):
        table["word"] = [names.get(word, word) for word in table["word"]]
    uses["form"] = uses["form"].mask(is_running, uses["word"])

    readable = _is_readable(uses, texts)
    rank = ranks_in_sentence(uses)
    uses["start"], uses["end"] = uses["start"].mask(readable, rank), uses["end"].mask(readable, rank + 1)
    draft.keep_occurrences(uses.sort_values(["word", "emotion", "sentence", "start"], kind="stable"))
    draft.tables["words"] = words.sort_values("word")


def _is_readable(uses: pd.DataFrame, texts: pd.Series | None) -> np.ndarray:
    """Tell which uses lie in a sentence that could be read from its stored words.

    It has more than three of them, as where every token is marked, or consists of two or three and nothing else.
    """
    counts = {form: 0 if form.startswith("span_") else word_count(form) for form in set(uses["form"])}
    by_sentence = uses["form"].map(counts).groupby(uses["sentence"])
    placed = by_sentence.sum()[by_sentence.size() > 1]
    readable = [
        sentence
        for sentence, count in placed.items()
        if count > _MOST_PLACED or (count > 1 and texts is not None and word_count(texts[sentence]) <= count)
    ]
    return uses["sentence"].isin(readable).to_numpy()


def _drop_text(draft: Draft) -> None:
    """Leave out the sentences, the kept columns, the lexicon and the groups. Anonymous numbers stay."""
    draft.drop(*(draft.tables.keys() - _NOT_TEXT.keys()))
    for name, table in draft.tables.items():
        for column, values in list(table.items()):
            if (name, column) in _NUMBERED:
                table[column] = np.where(values == "", "", (pd.factorize(values)[0] + 1).astype(str)).astype(object)
            elif values.dtype.kind == "O" and column not in _NOT_TEXT[name] and not _is_anonymous(values):
                del table[column]
    draft.manifest = replace(draft.manifest, selection=replace(draft.manifest.selection, by=""))


def _is_anonymous(column: pd.Series) -> bool:
    """Tell whether a column holds anonymous numbers. Its name is no proof: an older store may keep one of any name."""
    return str(column.name).endswith(ANONYMOUS) and all(cell.isdecimal() for cell in column.unique() if cell)
