"""Cut documents into sentences with sentencex, which has rules for many languages and needs no download."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise

from emostore.inputs.records import Text

DOCUMENT_CHARACTERS = 500


def is_document(text: str, language: str = "en") -> bool:
    """Whether a text in a table is long enough to cut: over `DOCUMENT_CHARACTERS`, in three sentences or more."""
    return len(text) > DOCUMENT_CHARACTERS and len(sentence_spans(text[:5_000], language)) > 2


def sentence_spans(text: str, language: str = "en") -> list[tuple[int, int]]:
    """Return the start and end of each sentence, without outer spaces. A line ends one, unless the text is wrapped."""
    from sentencex import get_sentence_boundaries

    spans = []
    for block in re.finditer(r"(?:[^\r\n]*\S[^\r\n]*(?:\r\n?|\n|$))+" if is_wrapped(text) else r"[^\r\n]+", text):
        # The replacements keep every offset.
        passage = block[0].replace("\r", " ").replace("\n", " ")
        ends = {found["end_index"] for found in get_sentence_boundaries(language, passage)}
        for start, end in pairwise(sorted({0, *ends, len(passage)})):
            if (sentence := passage[start:end]).strip():
                spans.append(
                    (block.start() + end - len(sentence.lstrip()), block.start() + start + len(sentence.rstrip()))
                )
    return spans


def is_wrapped(text: str) -> bool:
    """Whether prose was broken into lines of one width, as in e-books and e-mails, and not at its sentences."""
    lines = [line.strip() for line in text[:20_000].splitlines()]
    breaks = [(line, following) for line, following in pairwise(lines) if line and following]
    if not breaks or not 30 <= (width := sorted(len(line) for line, _ in breaks)[len(breaks) * 9 // 10]) <= 130:
        return False
    runs_on = sum(len(line) > 0.7 * width and not following[0].isupper() for line, following in breaks)
    ends_inside = sum(bool(re.search(r"[.!?؟।] +\W?[^\W\d_a-z]", line)) for line in lines)
    ends_line = sum(line[-1] in ".!?؟।" for line, _ in breaks)
    return 2 * runs_on >= len(breaks) and ends_inside > ends_line


def sentences_of(document: Text, language: str) -> Iterator[Text]:
    """Yield a document's sentences, each with its spans. Sentences that one span runs across stay together."""
    bounds: list[tuple[int, int]] = []
    spans = sorted(document.spans or (), key=lambda span: span.start)
    starts, reach, passed = [span.start for span in spans], 0, 0
    for start, end in sentence_spans(document.text, language):
        bounds.append((bounds.pop()[0] if start < reach else start, end))
        following = bisect_right(starts, end - 1)
        reach, passed = max([reach, *(span.end for span in spans[passed:following])]), following
    for start, end in bounds:
        own = spans[bisect_right(starts, start - 1) : bisect_right(starts, end - 1)]
        moved = tuple(span._replace(start=span.start - start, end=span.end - start) for span in own)
        yield document._replace(text=document.text[start:end], spans=None if document.spans is None else moved)
