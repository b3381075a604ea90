"""Scan files as a stream, and make a study of the passages that the scan keeps."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from emostore.errors import InputError
from emostore.inputs.cells import fold
from emostore.inputs.corpus import RESERVED_COLUMNS
from emostore.inputs.dates import iso_dates
from emostore.inputs.documents import is_document, sentence_spans
from emostore.inputs.records import ANONYMOUS, Corpus, Origin
from emostore.inputs.rows import MAX_CHARACTERS, TOO_LONG
from emostore.progress import Progress
from emostore.selection import explain, sampling
from emostore.selection.matching import Matcher
from emostore.selection.scan import quick_filter
from emostore.selection.scan.sample import OTHER, Query, Reservoir, possible_units, sample_files
from emostore.selection.scan.streams import Stream, origin_of
from emostore.selection.settings import Settings
from emostore.selection.study import Study, occurrences_of
from emostore.selection.units import anonymised

_MAX_THREADS = 4  # more would wait for the one thread that decompresses and matches


def scan(
    files: Sequence[Stream],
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
    matcher = settings.matcher()
    settings = replace(settings, words=matcher.spelled(settings.words))
    text_column, dates = str(reading.get("text_column", "text")), reading.get("dates", "auto")
    query = Query(settings, text_column, tuple(dict.fromkeys(kept)), dates, quick_filter.condition(settings))
    for stream in files:  # before the work, since the last file may be the odd one
        query.columns(stream)
    query = replace(query, kept=(*query.kept, *possible_units(query, files)))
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
    counts = sample.counts(groups)
    explain.check_named(set(counts["word"]), settings, progress)

    progress.start("Finding the sampled words")
    rows = sample.lowest(groups).sort_values(["file", "number", "word"])
    rows = rows[(rows["word"] != OTHER) | rows["stratum"].isin(set(counts["group"]) - {""})]
    sentences, uses = _sentences(rows, query, files, matcher, reading.get("cut", "auto"))
    sentences = anonymised(sentences, settings.by)
    for name in dict.fromkeys(kept):  # the whole corpus's values may show which is the day, where the sample's do not
        more = list(sample.passages) if name == settings.by else []
        sentences[name] = iso_dates([*sentences[name], *more], name, dates)[: len(sentences)]
    corpus = Corpus(sentences, (), origin or origin_of(files, progress), is_cut="document" in sentences)

    others = uses.loc[uses["word"] == "", ["sentence", "stratum"]].rename(columns={"stratum": "group"})
    uses = uses[uses["word"] != ""]
    totals = counts.set_index(["word", "group"])["count"].reindex(pd.MultiIndex.from_frame(uses[["word", "stratum"]]))
    stored = uses.groupby(["word", "stratum"])["start"].transform("size")
    uses = uses.assign(emotion="", weight=1.0 if settings.all_occurrences else totals.to_numpy() / stored)
    return Study(
        corpus,
        None,
        settings,
        words=pd.DataFrame({"word": counts["word"].unique(), "role": "other"}),
        occurrences=occurrences_of(uses if settings.by else uses.drop(columns="stratum"), corpus),
        mentions=uses.loc[[], ["word", "sentence", "start"]],
        counts=counts,
        background=others.reset_index(drop=True) if settings.by else None,
        reading=reading,
        scanned=passages + left_out,
    )


def _sample(query: Query, files: Sequence[Stream], scheduler: str | None, progress: Progress) -> Reservoir:
    sizes = [each.path.stat().st_size for each in files]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not scheduler:
        progress.start("Scanning", sum(sizes))
        return sample_files(query, dict(enumerate(files)), min(cores, _MAX_THREADS), progress.advance)
    from emostore.parallel.distributed import connect, run_all

    calls = [(query, {at: replace(each, path=each.path.absolute())}, 1) for at, each in enumerate(files)]
    with connect(scheduler, min(cores, len(files)), progress) as client:
        progress.start("Scanning", sum(sizes))
        sample, *others = run_all(client, sample_files, calls, lambda at: progress.advance(sizes[at]))
    for other in others:
        sample.merge(other)
    return sample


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
        text, *cells = (getattr(row, f"c{at}") for at in range(1 + len(query.kept)))
        place = files[row.file].where(row.number)
        stored = (cell for name, cell in zip(query.kept, cells, strict=True) if not name.endswith(ANONYMOUS))
        if any("\0" in each for each in (text, *stored)):
            raise InputError(f"{place} holds a NUL character, which cannot be stored. Remove it, or check --encoding.")
        bounds = [(0, len(text))]
        if cut == "sentences" or (cut == "auto" and is_document(text, settings.language)):
            bounds, is_cut = _joined_over(sentence_spans(text, settings.language), list(find(text))) or bounds, True
        if row.word == OTHER:
            word, spans = "", [bounds[int(row.rank) % len(bounds)]]
        else:
            word = settings.words[row.word].lower()
            spans = [(start, end) for key, start, end in find(text) if key == keys[row.word]]
        for order, (start, end) in enumerate(spans if settings.all_occurrences else spans[:1]):
            position = max(bisect_right(bounds, start, key=lambda bound: bound[0]) - 1, 0)
            first, last = bounds[position]
            if last - first > MAX_CHARACTERS:
                raise InputError(f"{place}: {TOO_LONG}")
            if (sentence := ids.setdefault((row.file, row.number, position), len(ids))) == len(sentences):
                sentences.append((text[first:last], (), "", *cells, place, str(position)))
            uses.append((word, sentence, start - first, end - first, row.sampled and order == 0, row.stratum))
    table = pd.DataFrame(sentences, columns=["text", "labels", "split", *query.kept, "document", "position"])
    table = table.loc[:, ~table.columns.duplicated()] if is_cut else table.iloc[:, :-2]
    return table, pd.DataFrame(uses, columns=["word", "sentence", "start", "end", "sampled", "stratum"])


def _joined_over(bounds: list[tuple[int, int]], uses: list[tuple[str, int, int]]) -> list[tuple[int, int]]:
    """Join the sentences that a phrase runs across."""
    phrases, joined = [(start, end) for key, start, end in uses if " " in key], list[tuple[int, int]]()
    for first, last in bounds:
        joined.append((joined.pop()[0] if any(start < first < end for start, end in phrases) else first, last))
    return joined
