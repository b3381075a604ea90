"""Leave all running text out of a copy: the sentences, and whatever else would spell one out."""

from dataclasses import replace

import numpy as np
import pandas as pd

from emostore.progress import Progress
from emostore.running_text import running_text, word_count
from emostore.sharing.contents import Contents, Table

# Only these columns of strings stay. Any other may hold a user's own text, and a later release's table may too.
_KEPT = {
    "sentences": {"labels", "split"},
    "occurrences": {"word", "emotion", "form", "span_labels"},
    "words": {"word", "role"},
}
# These say which rows belong together, which intervals and weights need. Their values become numbers.
_NUMBERED = {("sentences", "document"), ("occurrences", "stratum")}
_MOST_PLACED = 3  # with more words than this in their places, a sentence begins to be readable


def without_text(contents: Contents, progress: Progress) -> Contents:
    """Return the contents with no sentences, kept columns or lexicon, and no span that is a sentence or a clause."""
    contents = contents.without(*(name for name in contents.base.tables if name not in _KEPT))
    uses, settings = contents.table("occurrences"), contents.base.selection
    texts = contents.table("sentences").get("text")
    names = _new_names(uses, texts, {word.lower() for word in settings.words})
    if names:
        progress.note(
            f"{len(names):,} of the stored words are running text, such as a marked sentence or clause. In the copy "
            f"they are named by their first place, like {min(names.values())}: sentence, start and end."
        )
    renamed = np.array([names.get(word, word) for word in uses["word"]], object)
    uses |= {"word": renamed, "form": np.where(renamed != uses["word"], renamed, uses["form"])}
    uses |= _without_word_order(uses, texts)
    keys = pd.DataFrame({name: uses[name] for name in ("word", "emotion", "sentence", "start")})
    order = keys.sort_values(list(keys), kind="stable").index.to_numpy()

    words = contents.table("words")
    stored = set(words["word"])
    words["word"] = np.array([names.get(word, word) for word in words["word"]], object)
    tables = {
        "sentences": contents.table("sentences"),
        "occurrences": {name: values[order] for name, values in uses.items()},
        "words": {name: values[np.argsort(words["word"])] for name, values in words.items()},
    }
    for name, table in tables.items():
        kept = {
            column: _numbered(values) if (name, column) in _NUMBERED else values
            for column, values in table.items()
            if values.dtype != object or column in _KEPT[name] or (name, column) in _NUMBERED
        }
        contents = contents.with_table(name, kept)
    named = [
        names.get(word.lower(), word) for word in settings.words if word.lower() in stored or word_count(word) == 1
    ]
    base = replace(contents.base, selection=replace(settings, words=tuple(named), by=""))
    return replace(contents, base=base, models=[model.with_rows(order) for model in contents.models])


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.where(values == "", "", (pd.factorize(values)[0] + 1).astype(str)).astype(object)


def _new_names(uses: Table, texts: np.ndarray | None, named: set[str]) -> dict[str, str]:
    frame = pd.DataFrame(uses).sort_values(["sentence", "start", "end"])
    first = frame[frame["word"].isin(running_text(frame, texts, named))].drop_duplicates("word")
    return {use.word: f"span_{use.sentence}_{use.start}_{use.end}" for use in first.itertuples()}


def _without_word_order(uses: Table, texts: np.ndarray | None) -> Table:
    """Return `start` and `end`, with no positions in sentences that could be read from their stored words.

    These have more than three of them, as where every token is marked, or consist of two or three and nothing else.
    """
    frame = pd.DataFrame({"word": uses["word"], "sentence": uses["sentence"]})
    counts = {form: 0 if form.startswith("span_") else word_count(form) for form in set(uses["form"])}
    by_sentence = pd.Series([counts[form] for form in uses["form"]]).groupby(frame["sentence"])
    placed, spans = by_sentence.transform("sum").to_numpy(), by_sentence.transform("size").to_numpy()
    readable = (placed > _MOST_PLACED) & (spans > 1)
    if texts is not None:
        for row in np.flatnonzero(~readable & (spans > 1) & (placed > 1)):
            readable[row] = word_count(texts[uses["sentence"][row]]) <= placed[row]
    rank = frame.groupby(["word", "sentence"]).cumcount().to_numpy()
    return {"start": np.where(readable, rank, uses["start"]), "end": np.where(readable, rank + 1, uses["end"])}
