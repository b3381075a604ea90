"""Add to a stored study: more words, kept columns or uses. Its sentences keep their ids, and its rows stay."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from emostore.errors import StoreError
from emostore.inputs.records import Corpus, Lexicon
from emostore.progress import SILENT, Progress
from emostore.selection.matching import Matcher
from emostore.selection.settings import Settings
from emostore.selection.study import USE, Study, occurrences_of, select, spelled

_ANOTHER = "Repeat its inputs and settings or leave them out, or name a new store."


class _Quiet(Progress):
    def note(self, message: str) -> None:
        """Say nothing of words that are stored already."""


def grown(stored: Study, wanted: Study, name: str = "The store", progress: Progress = SILENT) -> Study:
    """Return `stored` with whatever the inputs and settings of `wanted` add to it. `name` is the store's, in errors."""
    study = with_inputs(stored, wanted.corpus, wanted.lexicon, name)
    return with_settings(study, wanted.settings, new_words(stored, wanted.settings.words, True), name, progress)


def with_inputs(stored: Study, corpus: Corpus | None, lexicon: Lexicon | None, name: str) -> Study:
    """Check that a corpus and a lexicon are the store's own, and add the kept columns or lexicon that it lacks."""
    if lexicon and stored.lexicon and lexicon.entries.to_numpy().tolist() != stored.lexicon.entries.to_numpy().tolist():
        raise StoreError(f"{name} was made with another lexicon ({stored.lexicon.origin.name}).\n{_ANOTHER}")
    study = replace(stored, lexicon=stored.lexicon or lexicon)
    if corpus is None:
        return study
    old, new = stored.corpus.sentences, corpus.sentences
    differing = [c for c in ("text", "labels", "split") if c not in old or old[c].tolist() != new[c].tolist()]
    added = [column for column in new if column not in old]
    same_files = sorted(corpus.origin.checksums.values()) == sorted(stored.corpus.origin.checksums.values())
    if not (stored.is_from_0_1_0 and same_files):
        differing += [c for c in new if c in old and c not in differing and old[c].tolist() != new[c].tolist()]
    elif differing and _is_read_anew(stored.corpus, corpus):
        return study
    if differing:
        made = f"another corpus ({stored.corpus.origin.name}, which differs in: {', '.join(differing)})"
        raise StoreError(f"{name} was made with {made}.\n{_ANOTHER}")
    study = replace(study, corpus=replace(stored.corpus, sentences=old.assign(**{c: new[c] for c in added})))
    if corpus.spans is None or stored.corpus.spans is None:
        return study
    marked = select(corpus, None, replace(stored.settings, words=()), progress=_Quiet()).occurrences
    fields = [column for column in marked if column not in {*stored.occurrences, "span_labels", "weight", "stratum"}]
    rows = stored.occurrences.merge(marked[[*USE[1:], *fields]], how="left", on=USE[1:])
    return replace(study, corpus=replace(study.corpus, spans=corpus.spans), occurrences=rows)


def _is_read_anew(stored: Corpus, given: Corpus) -> bool:
    """Whether the same files differ only as releases read them: joined raters' rows, a label `anger#fear` split."""
    texts = stored.sentences.get("text")
    if texts is None or "" in set(texts) or not given.sentences["text"].isin(texts).any():
        return False
    return all(any(label in each for each in stored.labels) for label in given.labels)


def new_words(stored: Study, words: Sequence[str], repeated: bool) -> list[str]:
    """Return those of `words` that a store lacks. A `repeated` command does not retry words that it once left out."""
    named = spelled(words, Matcher(stored.settings.match, stored.settings.language)) if words else ()
    if repeated and {word.lower() for word in named} <= set(stored.settings.word_names):
        return []
    return [word for word in named if word.lower() not in set(stored.words["word"])]


def merged_settings(stored: Settings, asked: Settings, name: str) -> Settings:
    """Return the settings of a store after it has grown, or refuse those that would change what it holds."""
    merged = replace(
        stored,
        max_count=max(stored.max_count, asked.max_count),
        all_occurrences=stored.all_occurrences or asked.all_occurrences,
        by=stored.by or asked.by,
    )
    emotions = tuple(emotion.lower() for emotion in asked.emotions)
    asked = replace(asked, words=stored.words, emotions=emotions, all_occurrences=merged.all_occurrences)
    if (asked := replace(asked, by=asked.by or merged.by)) != merged:
        raise StoreError(
            f"{name} was made with {stored.flags(asked) or merged.flags(asked)}, not {asked.flags(merged)}.\n{_ANOTHER}"
        )
    return merged


def with_settings(stored: Study, asked: Settings, words: Sequence[str], name: str, progress: Progress) -> Study:
    """Add `words` from the store's own corpus, and the uses that `--max-count`, `--all-occurrences` or `--by` add."""
    settings, corpus = merged_settings(stored.settings, asked, name), stored.corpus
    if settings == stored.settings and not words:
        return stored
    if stored.scanned:
        raise StoreError(
            f"{name} holds only a sample of {corpus.origin.name}, so it cannot grow without those files. "
            "Repeat its whole `emostore extract FILES STORE` command with what you want to add."
        )
    if "text" not in corpus.sentences or (corpus.sentences["text"] == "").any():
        raise StoreError(f"{name} is an export without the whole corpus, so it cannot grow. Use the original.")
    study = stored
    if settings != stored.settings:
        nouns = {word.lower(): word for word in stored.settings.words}
        own = () if corpus.spans is not None else tuple(nouns.get(word, word) for word in stored.words["word"])
        study = joined(study, select(corpus, None, replace(settings, words=own), progress=_Quiet()), settings)
    if words:
        settings = replace(settings, words=(*settings.words, *words))
        study = joined(study, select(corpus, None, replace(settings, words=tuple(words)), progress=progress), settings)
    return study


def joined(stored: Study, fresh: Study, settings: Settings) -> Study:
    """Return the union of two studies of one corpus. A stored row keeps its emotion, and a stored word its role."""
    old, new = stored.occurrences.set_index(USE), fresh.occurrences.set_index(USE)
    is_old = new.index.get_level_values("word").isin(stored.words["word"])
    if fresh.corpus.spans is not None:  # a span that is stored under one name is not added under another
        new = new[new.index.isin(old.index) | ~new.index.droplevel("word").isin(old.index.droplevel("word"))]
    elif (settings.max_count, settings.by) == (stored.settings.max_count, stored.settings.by):
        new["sampled"] &= ~is_old
    rows = pd.concat([old, new[~new.index.isin(old.index)]])
    rows["sampled"] |= new["sampled"].reindex(rows.index, fill_value=False)
    for column in new.columns.intersection(["weight", "stratum"]):
        rows[column] = new[column].reindex(rows.index).combine_first(rows[column]) if column in rows else new[column]
    if "span_labels" not in old:  # a store of 0.1.0 has one label at most for a span, which is its emotion
        rows = rows.drop(columns="span_labels", errors="ignore")
    rows = rows.fillna(
        {column: "" for column in rows if column not in ("weight", "span_labels", "sampled")}
    ).reset_index()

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
