"""Add to a stored study: more words, kept columns or uses. Its sentences keep their ids, and its rows stay."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from emostore.errors import StoreError
from emostore.inputs.records import ANONYMOUS, Corpus, CorpusSource, Lexicon
from emostore.progress import Progress
from emostore.selection.finding import SPAN, USE, marked_uses
from emostore.selection.scan.streams import files_to_scan, origin_of
from emostore.selection.scan.study import scan
from emostore.selection.settings import Settings
from emostore.selection.study import Study, occurrences_of, select
from emostore.selection.tables import SENTENCE_COLUMNS


class _Quiet(Progress):
    def note(self, message: str) -> None:
        """Say nothing of words that are stored already."""


class Growth:
    """Gathers what a command adds to the study of the store `name`, and refuses what would change that study.

    `from_own_corpus` or, for a corpus that was scanned as a stream, `from_files` then gives the grown study.
    """

    def __init__(self, stored: Study, name: str, progress: Progress) -> None:
        self._study, self._name, self._progress = stored, name, progress
        self._settings = stored.settings
        self._new_words: list[str] = []

    def ask_for(self, asked: Settings, words: Sequence[str], *, is_repeated: bool) -> None:
        """Take a higher `--max-count`, `--all-occurrences`, a first `--by`, and those of `words` that the store lacks.

        A command that `is_repeated`, with its corpus, does not retry words that it once left out.
        """
        made = self._study.settings
        self._settings = wider = replace(
            made,
            max_count=max(made.max_count, asked.max_count),
            all_occurrences=made.all_occurrences or asked.all_occurrences,
            by=made.by or asked.by,
        )
        asked = replace(
            asked,
            words=made.words,
            emotions=tuple(map(str.lower, asked.emotions)),
            all_occurrences=wider.all_occurrences,
            by=asked.by or made.by,
        )
        if asked != wider:
            raise self._made_with(f"{made.flags(asked) or wider.flags(asked)}, not {asked.flags(wider)}")
        named = made.matcher().spelled(words) if words else ()
        if not (is_repeated and {word.lower() for word in named} <= set(made.word_names)):
            self._new_words = [word for word in named if word.lower() not in set(self._study.words["word"])]

    def add_lexicon(self, lexicon: Lexicon | None) -> None:
        """Take a lexicon if the store has none, and refuse another than its own."""
        own = self._study.lexicon
        if lexicon and own and lexicon.entries.to_numpy().tolist() != own.entries.to_numpy().tolist():
            raise self._made_with(f"another lexicon ({own.origin.name})")
        self._study = replace(self._study, lexicon=own or lexicon)

    def add_columns(self, corpus: Corpus) -> None:
        """Take the kept columns, of sentences or of spans, that the store lacks. The corpus must be its own."""
        study, own = self._study, self._study.corpus
        old, new = own.sentences, corpus.sentences
        differing = [c for c in ("text", "labels", "split") if c not in old or old[c].tolist() != new[c].tolist()]
        same_files = sorted(corpus.origin.checksums.values()) == sorted(own.origin.checksums.values())
        if not (study.is_from_0_1_0 and same_files):
            differing += [c for c in new if c in old and c not in differing and old[c].tolist() != new[c].tolist()]
        elif differing and _is_read_anew(own, corpus):
            return
        if differing:
            raise self._made_with(f"another corpus ({own.origin.name}, which differs in: {', '.join(differing)})")
        own, rows = replace(own, sentences=old.assign(**{c: new[c] for c in new if c not in old})), study.occurrences
        if corpus.spans is not None and own.spans is not None:
            matcher = study.settings.matcher()
            marked = marked_uses(corpus, corpus.spans, matcher, words=())
            fields = [name for name in marked if name not in {*rows, "label", "span_labels"}]
            own, rows = replace(own, spans=corpus.spans), rows.merge(marked[[*SPAN, *fields]], how="left", on=SPAN)
        self._study = replace(study, corpus=own, occurrences=rows)

    def from_own_corpus(self) -> Study:
        """Return the study with the uses that were asked for, which are found in the corpus that it holds."""
        study, settings, corpus = self._study, self._settings, self._study.corpus
        if settings == study.settings and not self._new_words:
            return study
        if study.scanned:
            raise StoreError(
                f"{self._name} holds only a sample of {corpus.origin.name}, so it cannot grow without those files. "
                "Repeat its whole `emostore extract FILES STORE` command with what you want to add."
            )
        if "text" not in corpus.sentences or (corpus.sentences["text"] == "").any():
            raise StoreError(
                f"{self._name} is an export without the whole corpus, so it cannot grow. Use the original."
            )
        if settings != study.settings:
            nouns = {word.lower(): word for word in settings.words}
            own = () if corpus.spans is not None else tuple(nouns.get(word, word) for word in study.words["word"])
            study = _joined(study, select(corpus, None, replace(settings, words=own), progress=_Quiet()), settings)
        if words := tuple(self._new_words):
            fresh = select(corpus, None, replace(settings, words=words), progress=self._progress)
            study = _joined(study, fresh, replace(settings, words=(*settings.words, *words)))
        return study

    def from_files(
        self, source: CorpusSource, columns: list[str], reading: dict[str, Any], scheduler: str | None
    ) -> Study:
        """Return a scanned study with what was asked for, and `columns`. The files are scanned only if need be."""
        study, own = self._study, self._study.corpus
        files = files_to_scan(source, reading, always=True)
        origin = origin_of(files, self._progress) if files else None
        if not (files and origin) or origin.checksums != own.origin.checksums or reading != study.reading:
            raise StoreError(
                f"{self._name} was made from other files ({own.origin.name}), or read them with other flags.\n"
                "Repeat its inputs and settings, or name a new store."
            )
        settings = replace(self._settings, words=(*study.settings.words, *self._new_words))
        if settings == study.settings and not columns:
            return study
        header = {each.lower() for each in (*files[0].header, "file", "folder")}
        of_cutting = {"document", "position"} if {"document", "position"} <= {*own.sentences} else set()
        kept = [
            name for name in own.sentences if name.lower() in header and name not in {*SENTENCE_COLUMNS, *of_cutting}
        ]
        fresh = scan(files, settings, [*kept, *columns], reading, scheduler, self._progress, origin)
        return _joined(replace(study, counts=None), _renumbered(fresh, own.sentences), fresh.settings)

    def _made_with(self, what: str) -> StoreError:
        remedy = "Repeat its inputs and settings or leave them out, or name a new store."
        return StoreError(f"{self._name} was made with {what}.\n{remedy}")


def _is_read_anew(stored: Corpus, given: Corpus) -> bool:
    """Whether the same files differ only as releases read them: joined raters' rows, a label `anger#fear` split."""
    texts = stored.sentences.get("text")
    if texts is None or "" in set(texts) or not given.sentences["text"].isin(texts).any():
        return False
    return all(any(label in each for each in stored.labels) for label in given.labels)


def _renumbered(fresh: Study, stored: pd.DataFrame) -> Study:
    """Return the study of a wider scan, in which the `stored` sentences keep their ids, and new ones follow."""
    numbered = [name for name in stored if name.endswith(ANONYMOUS)]  # each sample has its own numbers
    old, new = stored.drop(columns=["text_id", *numbered]), fresh.corpus.sentences
    key = [name for name in old if name in new and name != "labels"]

    def identities(sentences: pd.DataFrame) -> pd.MultiIndex:  # two passages may share a sentence, so count its copies
        return pd.MultiIndex.from_arrays([*(sentences[name] for name in key), sentences.groupby(key).cumcount()])

    ids = identities(old).get_indexer(identities(new))
    ids[ids < 0] = len(old) + np.arange((ids < 0).sum())
    new = new.set_axis(ids)
    sentences = pd.concat([old.join(new[new.columns.difference(old.columns, sort=False)]), new[ids >= len(old)]])
    sentences = sentences.fillna("").reset_index(drop=True)
    if "document" in new and "document" not in old:  # each was a whole passage
        sentences["document"] = sentences["document"].where(sentences["document"] != "", sentences.index.astype(str))
    rows, other = fresh.occurrences, fresh.background
    return replace(
        fresh,
        corpus=replace(fresh.corpus, sentences=sentences),
        occurrences=rows.assign(sentence=ids[rows["sentence"]]),
        background=None if other is None else other.assign(sentence=ids[other["sentence"]]),
    )


def _joined(stored: Study, fresh: Study, settings: Settings) -> Study:
    """Return the union of two studies of one corpus. A stored row keeps its emotion, and a stored word its role."""
    old, new = stored.occurrences.set_index(USE), fresh.occurrences.set_index(USE)
    if fresh.corpus.spans is not None:  # a span that is stored under one name is not added under another
        new = new[new.index.isin(old.index) | ~new.index.droplevel("word").isin(old.index.droplevel("word"))]
    elif (settings.max_count, settings.by) == (stored.settings.max_count, stored.settings.by):
        new["sampled"] &= ~new.index.isin(stored.words["word"], level="word")  # a stored word's sample stays
    rows = pd.concat([old, new[~new.index.isin(old.index)]])
    rows["sampled"] |= new["sampled"].reindex(rows.index, fill_value=False)
    for column in new.columns.intersection(["weight", "stratum"]):
        rows[column] = new[column].reindex(rows.index).combine_first(rows[column]) if column in rows else new[column]
    if "span_labels" not in old:  # a store of 0.1.0 has one label at most for a span, which is its emotion
        rows = rows.drop(columns="span_labels", errors="ignore")
    textual = rows.columns.difference(["weight", "span_labels", "sampled"])
    rows = rows.fillna(dict.fromkeys(textual, "")).reset_index()

    added = fresh.words[fresh.words["word"].isin(rows["word"]) & ~fresh.words["word"].isin(stored.words["word"])]
    mentions = [stored.mentions[~stored.mentions["word"].isin(added["word"])]]
    mentions.append(fresh.mentions[fresh.mentions["word"].isin(added["word"])])
    return replace(
        stored,
        corpus=fresh.corpus,
        settings=settings,
        words=pd.concat([stored.words, added]).sort_values("word", ignore_index=True),
        occurrences=occurrences_of(rows, fresh.corpus),
        mentions=pd.concat([each for each in mentions if len(each)] or mentions[:1], ignore_index=True),
        counts=_union(fresh.counts, stored.counts, ["word", "group"]),
        background=_union(fresh.background, stored.background, ["sentence"]),
    )


def _union(first: pd.DataFrame | None, second: pd.DataFrame | None, key: list[str]) -> pd.DataFrame | None:
    if first is None and second is None:
        return None
    return pd.concat([first, second]).drop_duplicates(key).sort_values(key, ignore_index=True)
