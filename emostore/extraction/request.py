"""Turn the keywords of `targets` or `extract`, and the store if there is one, into the study that it should hold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from typing import Any

from emostore.errors import InputError, StoreError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.parts import named_paths
from emostore.inputs.reading import STEPS, listed
from emostore.inputs.records import Corpus, CorpusSource, Lexicon
from emostore.progress import SILENT, Progress
from emostore.selection import growth
from emostore.selection.columns import MAX_GROUPS, MIN_TEXTS
from emostore.selection.scan.query import is_to_scan
from emostore.selection.scan.study import kept_columns, open_scan, origin_of, scan
from emostore.selection.settings import Settings
from emostore.selection.study import Study, select
from emostore.selection.tables import OCCURRENCE_COLUMNS
from emostore.selection.units import anonymised
from emostore.store.reader import Store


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
    given = {name: value for name, value in keywords.items() if value is not None and value is not False}
    if isinstance(corpus, Study):
        if given:
            raise InputError("A study has its own corpus, lexicon and settings. Give them to `select` instead.")
        if not store:
            return corpus
        settings = growth.wider_settings(store.settings, corpus.settings, store.name)
        study = growth.with_lexicon(store.study, corpus.lexicon, store.name)
        study = growth.with_columns(study, corpus.corpus, store.name)
        words = _words_to_add(store.settings, corpus.settings.words, is_repeated=True)
        return growth.with_uses(study, settings, words, store.name, progress)

    progress.start("Reading")
    chosen = {each.name: given.pop(each.name) for each in fields(Settings) if each.name in given}
    settings = replace(store.settings if store else Settings(), **chosen)
    settings, kept = _with_columns(settings, given.pop("keep_columns", ()), _columns_held(store))
    lexicon = given.pop("lexicon", None)
    preparation = _preparation(given, store)
    options = {name: value if isinstance(value, str | int) else list(value) for name, value in given.items()}
    reading: dict[str, Any] = (store.study.reading if store else {}) | options
    if lexicon is not None and not isinstance(lexicon, Lexicon):
        lexicon = read_lexicon(lexicon, encoding=reading.get("encoding", "utf-8"), language=settings.language)

    how = reading | preparation | {"keep_columns": kept, "unkept": bool(settings.by), "language": settings.language}

    if not store:
        if corpus is None:
            raise InputError("Give a corpus, or a store that exists.")
        with _naming_by(settings.by):
            if settings.words and is_to_scan(corpus, how):
                study = replace(scan(open_scan(corpus, how, progress), settings, scheduler, progress), lexicon=lexicon)
            else:
                read = _read(
                    corpus, settings, [], {"cut": "auto", "require_labels": not settings.words} | how, progress
                )
                study = select(read, lexicon, settings, progress=progress)
        return _comparable(replace(study, reading=reading))

    words = _words_to_add(store.settings, settings.words if "words" in chosen else (), is_repeated=corpus is not None)
    settings = growth.wider_settings(store.settings, settings, store.name)
    study = growth.with_lexicon(store.study, lexicon, store.name)
    held = _columns_held(store)
    lacking = [name for name in kept if name not in held]
    if corpus is None and lacking:
        raise StoreError(
            f"{store.name} did not keep the column {lacking[0]!r}. To add it, give the corpus too: "
            "`emostore extract CORPUS STORE --keep-columns NAME`."
        )
    if corpus is not None and study.scanned:
        settings = replace(settings, words=(*settings.words, *words))
        how["keep_columns"] = [*kept_columns(study.corpus.sentences), *lacking]
        with _naming_by(settings.by):
            files = open_scan(corpus, how, progress)
            origin = origin_of(files, progress)
            if origin.checksums != study.corpus.origin.checksums or reading != study.reading:
                raise StoreError(
                    f"{store.name} was made from other files ({study.corpus.origin.name}), or read them with other "
                    "flags.\nRepeat its inputs and settings, or name a new store."
                )
            if settings == study.settings and not lacking:
                return study
            return growth.with_scan(study, scan(files, settings, scheduler, progress, origin))
    if corpus is not None:
        defaults = {  # as the store was read; release 0.1.0 neither cut texts nor rewrote dates
            "cut": "auto" if "document" in map(str.lower, held) and not study.is_from_0_1_0 else "none",
            "dates": "none" if study.is_from_0_1_0 and not lacking else "auto",
            "require_labels": False,
        }
        with _naming_by(settings.by):
            read = _read(corpus, settings, held, defaults | how, progress)
        study = growth.with_columns(
            study, read, store.name, as_before=reading == study.reading and bool(named_paths(corpus))
        )
    return growth.with_uses(study, settings, words, store.name, progress)


def _words_to_add(made: Settings, words: Sequence[str], *, is_repeated: bool) -> tuple[str, ...]:
    """Spell named words as a store does. The command that made it, if repeated, retries none that it left out."""
    named = made.matcher().spelled(words) if words else ()
    return () if is_repeated and {word.lower() for word in named} <= set(made.word_names) else named


def _columns_held(store: Store | None) -> list[str]:
    """Name a store's columns of sentences, and the corpus's own columns of spans."""
    if not store:
        return []
    tables = store.manifest.tables
    return [*(name for name in tables["occurrences"] if name not in OCCURRENCE_COLUMNS), *tables["sentences"]]


def _preparation(given: dict[str, Any], store: Store | None) -> dict[str, Any]:
    """Take out of the `given` keywords those that say how to prepare texts. A store grows by its own steps."""
    asked = {name: given.pop(name) for name in ("verbatim", "steps") if name in given}
    if not store:
        return asked
    if "verbatim" in asked and set(store.manifest.prepared) & set(STEPS):
        raise StoreError(f"{store.name} was made without --verbatim.\nLeave that out, or name a new store.")
    return {"steps": store.manifest.prepared}


def _comparable(study: Study) -> Study:
    """Refuse, before any model runs, a `--by` with more groups than `compare` takes."""
    if study.settings.by and study.counts is not None:
        uses = study.counts[study.counts["group"] != ""].groupby("group")["count"].sum()
        if (large := int((uses >= MIN_TEXTS).sum())) > MAX_GROUPS:
            raise InputError(
                f"The column {study.settings.by!r} has {large:,} groups with {MIN_TEXTS} or more uses, and "
                f"`emostore compare` takes at most {MAX_GROUPS}. Give --by a coarser column, and keep this one with "
                "--keep-columns."
            )
    return study


def _with_columns(settings: Settings, asked: Any, held: list[str]) -> tuple[Settings, list[str]]:
    """Return the settings and the columns to keep, among them that of `--by`, spelled as the store has `held` them."""
    spellings = {name.lower(): name for name in held}
    kept = [spellings.get(name.lower(), name) for name in (str(each).strip() for each in listed(asked))]
    if not (by := settings.by.strip()):
        return settings, kept
    if known := ({"split": "split"} | {name.lower(): name for name in kept} | spellings).get(by.lower()):
        return replace(settings, by=known), kept
    return replace(settings, by=by), [*kept, by]


def _read(corpus: CorpusSource, settings: Settings, held: list[str], how: dict, progress: Progress) -> Corpus:
    read = read_corpus(corpus, progress=progress, **how)
    return replace(read, sentences=anonymised(read.sentences, settings.by, held)) if settings.by else read


@contextmanager
def _naming_by(by: str) -> Iterator[None]:
    """The column of `--by` is read as a kept one. If it is missing, let the message name the flag that was given."""
    try:
        yield
    except InputError as error:
        if by and f"no column {by!r}" in error.message:
            raise InputError(error.message.replace("--keep-columns", "--by")) from None
        raise
