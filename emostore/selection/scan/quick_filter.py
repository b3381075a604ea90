"""A SQL condition that rules out most texts without the words. It passes too many, and the matcher then decides."""

import re
import sys
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from typing import Any

import pyarrow as pa

from emostore.selection.matching import Matcher
from emostore.selection.settings import Settings
from emostore.selection.word_lists import ENGLISH_LEMMAS

# Here the lemmatiser guesses at an unknown word only by its ending, or by a known word that begins or ends it. In other
# languages, and for stems, the first letters may change too, so every text goes to the matcher.
FILTERED_LANGUAGES = ("de", "en", "es", "fr", "it", "nl", "pl", "pt", "ru", "sv")
_NOT_PLAIN = r"[^\x00-\x7f–—‘’“”…]"
_PLAIN = "replace(replace(replace(replace(lower(strip_accents(text)), 'ß', 'ss'), 'ς', 'σ'), 'ı', 'i'), '’', '''')"


def connect() -> Any:
    """Return a DuckDB connection that works in the calling thread, and loads or downloads no extension."""
    import duckdb

    options = {"threads": 1, "autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=options)  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    return connection


def literal(text: str) -> str:
    """Return `text` as a string in SQL."""
    return "'" + text.replace("'", "''") + "'"


def condition(settings: Settings) -> str:
    """Return a condition on the column `text` that is true wherever the matcher finds one of the named words."""
    if not (starts := _starts(settings)):
        return "true"
    latin = sorted(start for start in starts if "a" <= start[:1] <= "z")  # these begin a word
    choices = [f"(?:^|[^a-z])(?:{'|'.join(map(_escaped, latin))})"] * bool(latin)
    pattern = "(?i)" + "|".join([*choices, *map(_escaped, sorted(starts - set(latin)))])
    letters = set("".join(starts))
    odd = "".join(
        _escaped(each) for each, plain in _odd_characters(settings.language) if not plain or letters & {*plain}
    )
    # Nearly all English is ASCII but for typographic marks, and needs no normalising unless the words have marks too.
    is_plain = "strlen(text) = length(text)"
    if all(start.isalnum() for start in starts):
        is_plain = f"CASE WHEN {is_plain} THEN true ELSE NOT regexp_matches(text, {literal(_NOT_PLAIN)}) END"
    return (
        f"CASE WHEN {is_plain} THEN regexp_matches(text, {literal(pattern)}) "
        f"ELSE regexp_matches({_PLAIN}, {literal(pattern)}) OR regexp_matches(text, {literal(f'[{odd}]')}) END"
    )


def window(settings: Settings) -> Callable[[str], slice]:
    """Return a function that gives the part of a text outside which the matcher would find none of the named words.

    It reaches from the first to the last run of characters between spaces that the filter would let pass.
    """
    starts, matcher = _starts(settings), settings.matcher()
    if not (starts and all(map(str.isalnum, starts))) or matcher.needs_neighbours(
        list(map(matcher.key, settings.words))
    ):
        return lambda text: slice(0, len(text))
    find_starts, is_not_plain = re.compile("|".join(sorted(starts))).finditer, re.compile(_NOT_PLAIN).search

    def window_of(text: str) -> slice:
        if not text.isascii() and is_not_plain(text):
            return slice(0, len(text))
        if not (found := list(find_starts(text.lower()))):
            return slice(0, 0)
        end = text.find(" ", found[-1].end())
        return slice(text.rfind(" ", 0, found[0].start()) + 1, len(text) if end < 0 else end)

    return window_of


def _starts(settings: Settings) -> set[str]:
    """Return folded beginnings of words, of which every use has one, or none if there is no such list."""
    if settings.match == "stem" or (settings.match == "lemma" and settings.language not in FILTERED_LANGUAGES):
        return set()
    matcher = Matcher("exact", settings.language)
    # Of a phrase, its longest word is enough.
    words = frozenset(max(matcher.key(word).split(" "), key=len) for word in settings.words)
    forms = words | (_inflections(words, settings.language) if settings.match == "lemma" else set())
    starts = {_plain(form, matcher) for form in forms}
    return {start for start in starts if not any(start[:length] in starts for length in range(len(start)))}


@cache
def _inflections(words: frozenset[str], language: str) -> set[str]:
    """Return beginnings of words, among which is that of every token whose lemma is one of `words`."""
    from simplemma.strategies import DefaultDictionaryFactory

    matcher = Matcher("exact", language)
    listed: Iterable[tuple[str, str]] = DefaultDictionaryFactory().get_dictionary(language).items()
    if language == "en":  # its rules only take an ending off, or make -cy of -cies
        prefixes, guesses = {word: {""} for word in words}, {word[:-1] for word in words if word.endswith("cy")}
        listed = chain(listed, ENGLISH_LEMMAS.items())
    else:  # a guess keeps the first three letters, unless it splits off a shorter prefix
        prefixes, guesses = {}, {word[: 3 if len(word) > 4 else 2] for word in words}
        for word in words:
            for length in range(3):
                prefixes.setdefault(word[length:], set()).add(word[:length])
    forms = [(form, each) for form, lemma in listed if (each := lemma.casefold()) in prefixes]
    return guesses | {prefix + matcher.key(form).split(" ")[0] for form, lemma in forms for prefix in prefixes[lemma]}


def _plain(text: str, matcher: Matcher) -> str:
    """Fold text as the matcher does, and take off its accents. `_PLAIN` does the same for all but odd characters."""
    letters = (
        each for each in unicodedata.normalize("NFD", matcher.fold(text)) if unicodedata.category(each)[0] != "M"
    )
    return unicodedata.normalize("NFC", "".join(letters)).replace("ς", "σ").replace("ı", "i")


@cache
def _odd_characters(language: str) -> list[tuple[str, str]]:
    """List the characters that DuckDB and the matcher fold differently, such as ﬁ and 𝐚, with the matcher's result."""
    matcher = Matcher("exact", language)
    every = [
        each for each in map(chr, range(128, sys.maxunicode)) if unicodedata.category(each) not in ("Cn", "Co", "Cs")
    ]
    with connect() as connection:
        folded = connection.from_arrow(pa.table({"text": every})).project(_PLAIN).fetchall()
    odd = []
    for character, (theirs,) in zip(every, folded, strict=True):
        is_letter = (
            theirs == character
            and unicodedata.category(character) == "Lo"
            and unicodedata.is_normalized("NFKD", character)
        )
        if not is_letter and (ours := _plain(character, matcher)) != theirs:
            odd.append((character, ours))
    return odd


def _escaped(text: str) -> str:
    return "".join(each if each.isalnum() else f"\\x{{{ord(each):x}}}" for each in text)
