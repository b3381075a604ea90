"""Turn the keywords of `targets` or `extract`, and the store if there is one, into the study that it should hold."""

from dataclasses import fields, replace
from typing import Any

from emostore.errors import InputError, StoreError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.records import Corpus, CorpusSource, Lexicon
from emostore.inputs.texts import listed
from emostore.progress import SILENT, Progress
from emostore.selection import growth
from emostore.selection.scan import study as scanning
from emostore.selection.settings import Settings
from emostore.selection.study import Study, select
from emostore.store.reader import Store
from emostore.store.tables import OCCURRENCE_COLUMNS, SENTENCE_COLUMNS
from emostore.store.writing import study_of


def study_for(
    corpus: CorpusSource | Study | None,
    store: Store | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress = SILENT,
    **keywords: Any,
) -> Study:
    """Return the study of `corpus`, or the study of `store` with whatever the keywords add to it.

    `corpus` is what `read_corpus` takes, a `Study`, or None for the store's own. The keywords are `lexicon`, the fields
    of `Settings` and those of `read_corpus`. One that is left out or None means the store's setting, or the default.
    """
    reading = {name: value for name, value in keywords.items() if value is not None and value is not False}
    if isinstance(corpus, Study):
        if reading:
            raise InputError("A study has its own corpus, lexicon and settings. Give them to `select` instead.")
        return growth.grown(study_of(store), corpus, store.name, progress) if store else corpus

    progress.start("Reading")
    stored = study_of(store) if store else None
    chosen = {each.name: reading.pop(each.name) for each in fields(Settings) if each.name in reading}
    settings = replace(stored.settings if stored else Settings(), **chosen)
    lexicon, kept = (
        reading.pop("lexicon", None),
        [str(name).strip() for name in listed(reading.pop("keep_columns", ()))],
    )
    reading = {name: value if isinstance(value, str | int) else list(value) for name, value in reading.items()}
    reading = (stored.reading if stored else {}) | reading
    if lexicon is not None and not isinstance(lexicon, Lexicon):
        lexicon = read_lexicon(lexicon, encoding=reading.get("encoding", "utf-8"), language=settings.language)

    columns = [*stored.occurrences.columns.difference(OCCURRENCE_COLUMNS), *stored.corpus.sentences] if stored else []
    held = {name.lower(): name for name in columns}
    kept = [held.get(name.lower(), name) for name in kept]
    if by := settings.by.strip():
        known = {"split": "split"} | {name.lower(): name for name in kept} | held
        settings = replace(settings, by=known.get(by.lower(), by))
        kept += [by] * (by.lower() not in known)

    if store and stored:
        growth.merged_settings(stored.settings, settings, store.name)  # refuses before the corpus is read
        words = growth.new_words(stored, settings.words if "words" in chosen else (), repeated=corpus is not None)
        lacking = [name for name in kept if name.lower() not in held]
        if corpus is not None and stored.scanned:
            stored = growth.with_inputs(stored, None, lexicon, store.name)
            return _scanned_again(stored, corpus, settings, words, lacking, reading, store.name, scheduler, progress)
        if corpus is None and lacking:
            raise StoreError(
                f"{store.name} did not keep the column {lacking[0]!r}. To add it, give the corpus too: "
                "`emostore extract CORPUS STORE --keep-columns NAME`."
            )
        # Release 0.1.0 neither cut texts nor rewrote dates.
        as_before = {"cut": "auto" if "document" in held and not stored.is_from_0_1_0 else "none"}
        as_before["dates"] = "none" if stored.is_from_0_1_0 and not lacking else "auto"
        given = None if corpus is None else _read(corpus, settings, kept, as_before | reading, False, progress)
        study = growth.with_inputs(stored, given, lexicon, store.name)
        return growth.with_settings(study, settings, words, store.name, progress)

    if corpus is None:
        raise InputError("Give a corpus, or a store that exists.")
    if settings.words and (files := scanning.files_to_scan(corpus, reading)):
        return scanning.scan(files, lexicon, settings, kept, reading, scheduler, progress)
    given = _read(corpus, settings, kept, {"cut": "auto"} | reading, not settings.words, progress)
    return replace(select(given, lexicon, settings, progress=progress), reading=reading)


def _read(
    corpus: CorpusSource, settings: Settings, kept: list[str], reading: dict[str, Any], labels: bool, progress: Progress
) -> Corpus:
    try:
        return read_corpus(
            corpus, keep_columns=kept, language=settings.language, require_labels=labels, progress=progress, **reading
        )
    except InputError as error:
        if settings.by and f"no column {settings.by!r}" in error.message:
            raise InputError(error.message.replace("--keep-columns", "--by")) from None
        raise


def _scanned_again(
    stored: Study,
    corpus: CorpusSource,
    asked: Settings,
    words: list[str],
    columns: list[str],
    reading: dict[str, Any],
    name: str,
    scheduler: str | None,
    progress: Progress,
) -> Study:
    """Return the study of a scanned store, with `words` and `columns`. The files are scanned only if there is need."""
    files = scanning.files_to_scan(corpus, reading, always=True)
    origin = scanning.origin_of(files, progress) if files else None
    if not (files and origin) or origin.checksums != stored.corpus.origin.checksums or reading != stored.reading:
        raise StoreError(
            f"{name} was made from other files ({stored.corpus.origin.name}), or read them with other flags.\n"
            "Repeat its inputs and settings, or name a new store."
        )
    settings = replace(growth.merged_settings(stored.settings, asked, name), words=(*stored.settings.words, *words))
    if settings == stored.settings and not columns:
        return stored
    header = {each.lower() for each in (*files[0].header, "file", "folder")}
    made = {
        *SENTENCE_COLUMNS,
        *(("document", "position") if {"document", "position"} <= {*stored.corpus.sentences} else ()),
    }
    own = [each for each in stored.corpus.sentences if each.lower() in header and each not in made]
    fresh = scanning.scan(files, None, settings, [*own, *columns], reading, scheduler, progress, origin)
    return scanning.extended(stored, fresh)
