"""Turn the keywords of `targets` or `extract`, and the store if there is one, into the study that it should hold."""

from dataclasses import fields, replace
from typing import Any

from emostore.errors import InputError, StoreError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.records import Lexicon
from emostore.progress import SILENT, Progress
from emostore.selection import growth
from emostore.selection.settings import Settings
from emostore.selection.study import Study, select
from emostore.store.reader import Store
from emostore.store.writing import study_of


def study_for(
    corpus: Any,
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
    reading = {name: value for name, value in keywords.items() if value is not None}
    chosen = {each.name: reading.pop(each.name) for each in fields(Settings) if each.name in reading}
    stored = store and study_of(store)
    if isinstance(corpus, Study):
        if chosen.get("all_occurrences") or chosen.keys() - {"all_occurrences"} or reading.get("lexicon"):
            raise InputError("A study has its own lexicon and settings. Give them to `select`, or give a corpus here.")
        return growth.grown(stored, corpus, store.name, progress) if store and stored else corpus

    progress.start("Reading")
    lexicon = reading.pop("lexicon", None)
    if lexicon is not None and not isinstance(lexicon, Lexicon):
        encoding = reading.get("encoding") or (stored.reading if stored else {}).get("encoding", "utf-8")
        lexicon = read_lexicon(lexicon, encoding=encoding)
    settings = replace(stored.settings if stored else Settings(), **chosen)
    kept = _listed(reading.pop("keep_columns", ()))
    held = [*(stored.corpus.sentences if stored else ()), *(stored.occurrences if stored else ())]
    if settings.by:
        by = next((name for name in [*held, *kept, "split"] if name.lower() == settings.by.strip().lower()), None)
        settings = replace(settings, by=by or settings.by.strip())
        kept += [] if by else [settings.by]

    if store and stored:
        reading = _reading_again(stored, reading)
        if corpus is None and (lacking := [name for name in kept if name not in held]):
            raise StoreError(
                f"{store.name} did not keep the column {lacking[0]!r}. To add it, give the corpus too: "
                "`emostore extract CORPUS STORE --keep-columns NAME`."
            )
        growth.merged_settings(stored.settings, settings, store.name)  # refuses before the corpus is read
    elif corpus is None:
        raise InputError("Give a corpus, or a store that exists.")
    else:
        reading = {"cut": "auto", "dates": "auto"} | reading
    reading = {name: _listed(value) if name == "label_names" else value for name, value in reading.items()}

    given = None
    if corpus is not None:
        needs_labels = not (settings.words or stored)
        given = read_corpus(
            corpus,
            keep_columns=kept,
            require_labels=needs_labels,
            language=settings.language,
            progress=progress,
            **reading,
        )
    if not (store and stored):
        assert given is not None
        return replace(select(given, lexicon, settings, progress=progress), reading=reading)
    study = growth.with_inputs(stored, given, lexicon, store.name)
    words = growth.new_words(stored, settings.words if "words" in chosen else (), repeated=corpus is not None)
    return growth.with_settings(study, settings, words, store.name, progress)


def _reading_again(stored: Study, given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords with which to read a store's corpus once more."""
    # A store records how it cut its texts and read its dates; one that does not was made before either was done.
    return {"cut": "none", "dates": "none"} | stored.reading | given


def _listed(names: Any) -> list[str]:
    return [str(name).strip() for name in (names.split(",") if isinstance(names, str) and names else names)]
