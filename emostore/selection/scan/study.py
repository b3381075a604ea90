"""Decide whether a corpus is scanned as a stream, and make a study of what the scan keeps."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emostore.errors import InputError, TooLittleDataError
from emostore.inputs.catalog import own_origin
from emostore.inputs.corpus import RESERVED_COLUMNS
from emostore.inputs.dates import iso_dates
from emostore.inputs.documents import is_document, sentence_spans
from emostore.inputs.grid import fold
from emostore.inputs.labels import DEFAULT_COLUMNS, EMOTIONS, RATER_COLUMNS
from emostore.inputs.records import Corpus, CorpusSource, Lexicon, Origin
from emostore.inputs.sources import COMPRESSED, corpus_files
from emostore.inputs.texts import MAX_CHARACTERS, TOO_LONG
from emostore.progress import Progress
from emostore.selection import growth, sampling
from emostore.selection.matching import Matcher
from emostore.selection.scan import quick_filter, streams
from emostore.selection.scan.sample import OTHER, Query, Sample, sample_files, value_hashes
from emostore.selection.scan.streams import Stream
from emostore.selection.settings import Settings
from emostore.selection.study import Study, occurrences_of, spelled

LARGE_BYTES = 2**26
_MAX_THREADS = 4  # more would wait for the one thread that decompresses and matches


def files_to_scan(source: CorpusSource, reading: dict[str, Any], always: bool = False) -> list[Stream] | None:
    """Return a corpus's files if it is to be scanned: if it has no labels, and is large or several compressed files."""
    paths = [path for path in corpus_files(source) if path.is_file()]
    is_dump = len(paths) > 1 and all(path.suffix.lower() in COMPRESSED for path in paths)
    if not paths or not (always or is_dump or _is_large(paths)):
        return None
    if str(reading.get("label_column", "none")).lower() != "none":
        return None
    top = Path(os.path.commonpath([os.path.abspath(path.parent) for path in paths]))
    files = []
    for path in paths:
        name = Path(os.path.abspath(path)).relative_to(top).as_posix()
        stream = streams.stream_of(path, name, reading.get("encoding", "utf-8"))
        if stream is None or (stream.kind == "lines" and len(paths) > 1 and not is_dump):  # then each is a document
            return None
        files.append(stream)
    header = set(map(fold, files[0].header))
    is_labelled = (
        header & {*DEFAULT_COLUMNS, *EMOTIONS, *RATER_COLUMNS, "spans", "_task_hash"} or {"start", "end"} <= header
    )
    is_table = files[0].kind not in ("json", "parquet", "lines")
    has_title = is_table and fold(str(reading.get("text_column", "text"))) not in header
    return None if has_title or (is_labelled and "label_column" not in reading) else files


def _is_large(paths: list[Path]) -> bool:
    size = sum(path.stat().st_size for path in paths)
    if size <= LARGE_BYTES and paths[0].suffix.lower() in COMPRESSED:
        size += sum(map(len, streams.first_bytes(paths[0], LARGE_BYTES)))
    return size > LARGE_BYTES


def origin_of(files: Sequence[Stream], progress: Progress) -> Origin:
    """Return the name and checksums of a scanned corpus."""
    progress.start("Checking files", sum(each.path.stat().st_size for each in files))
    checksums = {}
    for each in files:
        checksums[each.name] = streams.checksum(each.path)
        progress.advance(each.path.stat().st_size)
    return own_origin(files[0].name + f" and {len(files) - 1:,} more" * (len(files) > 1), checksums)


def scan(
    files: Sequence[Stream],
    lexicon: Lexicon | None,
    settings: Settings,
    kept: Sequence[str],
    reading: dict[str, Any],
    scheduler: str | None,
    progress: Progress,
    origin: Origin | None = None,
) -> Study:
    """Return the study of a sample of the passages that hold the named words, with the counts of them all."""
    if settings.emotions:
        raise InputError("This corpus is scanned as a stream, without labels, so --emotions does not apply.")
    if reserved := next((name for name in (*kept, settings.by) if fold(name) in RESERVED_COLUMNS), None):
        raise InputError(f"A store has its own column {reserved!r}. Leave it out of --keep-columns and --by.")
    matcher = Matcher(settings.match, settings.language)
    settings = replace(settings, words=spelled(settings.words, matcher))
    text_column, dates = str(reading.get("text_column", "text")), reading.get("dates", "auto")
    for stream in files:  # before the work, since the last file may be the odd one
        for name in (text_column, *kept):
            stream.column(name, "--text-column" if name == text_column else "--by or --keep-columns")
    query = Query(settings, text_column, tuple(dict.fromkeys(kept)), dates, quick_filter.condition(settings))
    sample = _sample(query, files, scheduler, progress)

    passages, left_out = sum(sample.passages.values()), sum(count for _, _, count in sample.empty)
    if not passages:
        raise InputError(f"The text column of {files[0].name} is empty. Choose another with --text-column.")
    if left_out:
        file, number, _ = min(sample.empty)
        progress.note(f"Left out the rows that have no text: {left_out:,}, from {files[file].where(number)} on.")
    groups = query.groups(list(sample.passages))
    if settings.by:
        sampling.require_groups(settings.by, len(set(groups) - {""}), passages)
    counts = _counts(sample, groups)
    if absent := [word for word in settings.word_names if word not in set(counts["word"])]:
        message = f"Not in the corpus: {', '.join(absent)}. Check --words, --match and --language."
        if counts.empty:
            raise TooLittleDataError(message)
        progress.note(message)

    progress.start("Finding the sampled words")
    rows = sample.lowest(groups).sort_values(["file", "number", "word"])
    rows = rows[(rows["word"] != OTHER) | rows["stratum"].isin(set(counts["group"]) - {""})]
    cut = reading.get("cut", "auto")
    sentences, uses = _sentences(rows, query, files, matcher, cut)
    for name in query.kept:  # the whole corpus's values may show which is the day, where the sample's do not
        more = list(sample.passages) if name == settings.by else []
        sentences[name] = iso_dates([*sentences[name], *more], name, dates)[: len(sentences)]
    corpus = Corpus(sentences, (), origin or origin_of(files, progress), is_cut="document" in sentences)

    others, uses = uses[uses["word"] == ""], uses[uses["word"] != ""]
    totals = counts.set_index(["word", "group"])["count"].reindex(pd.MultiIndex.from_frame(uses[["word", "stratum"]]))
    stored = uses.groupby(["word", "stratum"])["start"].transform("size")
    uses = uses.assign(emotion="", weight=1.0 if settings.all_occurrences else totals.to_numpy() / stored)
    return Study(
        corpus,
        lexicon,
        settings,
        words=pd.DataFrame({"word": counts["word"].unique(), "role": "other"}),
        occurrences=occurrences_of(uses if settings.by else uses.drop(columns="stratum"), corpus),
        mentions=uses.loc[[], ["word", "sentence", "start"]],
        counts=counts,
        background=others[["sentence", "stratum"]].set_axis(["sentence", "group"], axis=1).reset_index(drop=True)
        if settings.by
        else None,
        reading=reading,
        scanned=passages + left_out,
    )


def _sample(query: Query, files: Sequence[Stream], scheduler: str | None, progress: Progress) -> Sample:
    sizes = [each.path.stat().st_size for each in files]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not scheduler:
        progress.start("Scanning", sum(sizes))
        return sample_files(query, dict(enumerate(files)), min(cores, _MAX_THREADS), progress.advance)
    from emostore.distributed import connect, run_all

    calls = [(query, {at: replace(each, path=each.path.absolute())}, 1) for at, each in enumerate(files)]
    with connect(scheduler, min(cores, len(files)), progress) as client:
        progress.start("Scanning", sum(sizes))
        sample, *others = run_all(client, sample_files, calls, lambda at: progress.advance(sizes[at]))
    for other in others:
        sample.merge(other)
    return sample


def _counts(sample: Sample, groups: pd.Series) -> pd.DataFrame:
    codes, names = pd.factorize(groups)
    hits = pd.concat(sample.hits, ignore_index=True)
    hits["value"] = codes[pd.Index(value_hashes(groups.index)).get_indexer(hits["value"])]
    found = hits.groupby(["word", "value"], as_index=False)["rank"].agg(["nunique", "size"])
    passages = np.bincount(codes, [sample.passages[value] for value in groups.index]).astype(np.int64)
    counts = {
        "word": np.array(sample.query.settings.word_names, object)[found["word"]],
        "group": names[found["value"]],
        "count": found["nunique"],
        "with_copies": found["size"],
        "passages": passages[found["value"]],
    }
    return pd.DataFrame(counts).astype({"word": str, "group": str}).sort_values(["word", "group"], ignore_index=True)


def _sentences(
    rows: pd.DataFrame, query: Query, files: Sequence[Stream], matcher: Matcher, cut: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sentences to store, and the uses in them. Other text has a use with an empty word.

    Of a passage that is cut, only the sentences with a use are stored, or for other text one that its rank picks.
    """
    settings = query.settings
    keys = [matcher.key(word) for word in settings.words]
    find = matcher.finder(keys)
    ids: dict[tuple[int, int, int], int] = {}
    sentences: list[tuple] = []
    uses, is_cut = [], False
    for row in rows.itertuples():
        text, place = row.c0, files[row.file].where(row.number)
        cells = [getattr(row, f"c{at + 1}") for at in range(len(query.kept))]
        if any("\0" in each for each in (text, *cells)):
            raise InputError(f"{place} holds a NUL character, which cannot be stored. Remove it, or check --encoding.")
        found = [(start, end) for key, start, end in find(text) if key == keys[row.word]] if row.word != OTHER else []
        bounds = [(0, len(text))]
        if cut == "sentences" or (cut == "auto" and is_document(text, settings.language)):
            bounds, is_cut = _joined_over(sentence_spans(text, settings.language), list(find(text))) or bounds, True
        starts = [start for start, _ in bounds]
        found = found if settings.all_occurrences else found[:1]
        for order, (start, end) in enumerate(found or [bounds[int(row.rank) % len(bounds)]]):
            position = max(int(np.searchsorted(starts, start, "right")) - 1, 0)
            first, last = bounds[position]
            if last - first > MAX_CHARACTERS:
                raise InputError(f"{place}: {TOO_LONG}")
            if (sentence := ids.setdefault((row.file, row.number, position), len(ids))) == len(sentences):
                sentences.append((text[first:last], (), "", *cells, place, str(position)))
            word = "" if row.word == OTHER else settings.words[row.word].lower()
            uses.append((word, sentence, start - first, end - first, row.sampled and not order, row.stratum))
    table = pd.DataFrame(sentences, columns=["text", "labels", "split", *query.kept, "document", "position"])
    table = table.loc[:, ~table.columns.duplicated()] if is_cut else table.iloc[:, :-2]
    return table, pd.DataFrame(uses, columns=["word", "sentence", "start", "end", "sampled", "stratum"])


def _joined_over(bounds: list[tuple[int, int]], uses: list[tuple[str, int, int]]) -> list[tuple[int, int]]:
    """Join the sentences that a phrase runs across."""
    phrases, joined = [(start, end) for key, start, end in uses if " " in key], list[tuple[int, int]]()
    for first, last in bounds:
        joined.append((joined.pop()[0] if any(start < first < end for start, end in phrases) else first, last))
    return joined


def extended(stored: Study, fresh: Study) -> Study:
    """Return `stored` with what a wider scan of its files adds. Its sentences keep their ids, and new ones follow."""
    old, new = stored.corpus.sentences.drop(columns="text_id"), fresh.corpus.sentences
    key = [name for name in old if name in new and name != "labels"]

    def numbered(sentences: pd.DataFrame) -> pd.MultiIndex:  # two passages may share a sentence
        return pd.MultiIndex.from_frame(sentences[key].assign(**{"\0": sentences.groupby(key).cumcount()}))

    ids = numbered(old).get_indexer(numbered(new))
    ids[ids < 0] = len(old) + np.arange((ids < 0).sum())
    new = new.set_axis(ids)
    sentences = pd.concat([old.join(new[new.columns.difference(old.columns, sort=False)]), new[ids >= len(old)]])
    sentences = sentences.fillna("").reset_index(drop=True)
    if "document" in new and "document" not in old:  # each was a whole passage
        sentences["document"] = sentences["document"].where(sentences["document"] != "", sentences.index.astype(str))
    fresh = replace(
        fresh,
        corpus=replace(fresh.corpus, sentences=sentences),
        occurrences=fresh.occurrences.assign(sentence=ids[fresh.occurrences["sentence"]]),
        background=None
        if fresh.background is None
        else fresh.background.assign(sentence=ids[fresh.background["sentence"]]),
    )
    return growth.joined(replace(stored, counts=None), fresh, fresh.settings)
