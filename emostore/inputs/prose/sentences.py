"""Cut documents into sentences with sentencex, which has rules for many languages and needs no download."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from emostore.inputs.prose.wrapping import is_wrapped
from emostore.inputs.records import Span, Spans

DOCUMENT_CHARACTERS = 500

_EMPTY_LINE = r"(?:\r\n|\r(?!\n)|\n)[ \t]*[\r\n]"
# These replace one character by one, so that offsets still hold.
_ONE_LINE = str.maketrans("\r\n", "  ")
_NO_QUOTES = str.maketrans(dict.fromkeys('"“”„«»()[]「」', " "))


def is_document(text: str, language: str = "en") -> bool:
    """Whether a text in a table is long enough to cut: over `DOCUMENT_CHARACTERS`, in three sentences or more."""
    return len(text) > DOCUMENT_CHARACTERS and len(sentence_spans(text[:5_000], language)) > 2


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Return the start and end of each sentence, without outer spaces. A line ends one, unless the text is wrapped."""
    breaks = re.finditer(_EMPTY_LINE if is_wrapped(text) else r"[\r\n]+", text)
    ends: set[int] = set()
    for start, end in pairwise([0, *(found.end() for found in breaks), len(text)]):
        ends.update(_sentence_ends(text[start:end].translate(_ONE_LINE), start, language))
    # sentencex never cuts inside quotes or brackets, which may hold a whole speech.
    for start, end in pairwise([0, *sorted(ends)]):
        if end - start > DOCUMENT_CHARACTERS:
            ends.update(_sentence_ends(text[start:end].translate(_ONE_LINE | _NO_QUOTES), start, language))
    pieces = ((start, end, text[start:end]) for start, end in pairwise([0, *sorted(ends)]))
    return [(end - len(piece.lstrip()), start + len(piece.rstrip())) for start, end, piece in pieces if piece.strip()]


def _sentence_ends(passage: str, offset: int, language: str) -> list[int]:
    from sentencex import get_sentence_boundaries

    found = get_sentence_boundaries(language, passage)
    return [offset + end for end in (*(each["end_index"] for each in found[:-1]), len(passage))]


def sentences_of(text: str, marked: Spans, language: str) -> Iterator[tuple[str, Spans]]:
    """Yield a document's sentences, each with its spans. Sentences that one span runs across stay together."""
    waiting = deque(sorted(marked or ()))
    sentences: list[tuple[int, int, list[Span]]] = []
    for start, end in sentence_spans(text, language):
        own: list[Span] = []
        if sentences and any(span.end > start for span in sentences[-1][2]):
            start, _, own = sentences.pop()
        while waiting and waiting[0].start < end:
            own.append(waiting.popleft())
        sentences.append((start, end, own))
    for start, end, own in sentences:
        moved = tuple(span._replace(start=span.start - start, end=span.end - start) for span in own)
        yield text[start:end].translate(_ONE_LINE), None if marked is None else moved
