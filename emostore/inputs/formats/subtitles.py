"""Subtitles and captions (SubRip, WebVTT and SubStation), which pysubs2 reads."""

import html
import re
from itertools import pairwise
from typing import Any, NamedTuple

from emostore.errors import InputError
from emostore.inputs.cells import brief
from emostore.inputs.sources import MAX_DOCUMENT_BYTES, File, check_document_size

_PAUSE_MILLISECONDS = 2_000
_LONGEST_RUN = 80  # words without a stop, as automatic captions have none
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>|<\d[\d:.]*>")
_NEW_SPEAKER = re.compile(r"(?:[-–]|>>) *(?=\D)")


class _Cue(NamedTuple):
    start: int
    end: int
    words: list[str]  # with a line break before the first of a new speaker


def text(file: File) -> str:
    """Return what is said, as running text. A long pause or a new speaker begins a line, and a cue does not."""
    import pysubs2

    check_document_size(file.name, file.size(MAX_DOCUMENT_BYTES))
    source = file.text()
    try:
        events = pysubs2.SSAFile.from_string(source, keep_html_tags=True)
    except (pysubs2.exceptions.Pysubs2Error, ValueError, LookupError, TypeError) as error:
        raise InputError(f"{file.name} is damaged, or holds no subtitles ({brief(error)}). Get it again.") from None
    cues = [cue for event in events if not event.is_comment and (cue := _cue(event, events.format == "vtt")).words]
    repeats = [0, *(_repeated(before.words, cue.words) for before, cue in pairwise(cues))]
    # Rolling captions show the end of each cue again in the next. Elsewhere, a repeat is said twice.
    rolled = [count for count in repeats if count > 1]
    is_rolling = 3 * len(rolled) >= len(cues) - 1

    said: list[str] = []
    run = 0
    for at, cue in enumerate(cues):
        is_pause = at > 0 and cue.start - cues[at - 1].end > _PAUSE_MILLISECONDS
        words = cue.words[repeats[at] if is_rolling and not is_pause else 0 :]
        # Within a sentence that goes on in lower case, a pause is only a breath.
        if words and said and (run > _LONGEST_RUN or (is_pause and not words[0][0].islower())):
            said.append("\n")
            run = 0
        said += words
        run = 0 if words and words[-1][-1] in ".!?…。" else run + len(words)
    return re.sub(r"\s*\n\s*", "\n\n", " ".join(said))


def _cue(event: Any, is_vtt: bool) -> _Cue:
    written = event.plaintext
    if is_vtt:  # pysubs2 adds any note and the next cue's name, which stand below an empty line.
        written = written.partition("\n\n")[0]
    words: list[str] = []
    for line in html.unescape(_TAG.sub("", written)).splitlines():
        speaker = _NEW_SPEAKER.match(line := line.strip())
        words += ["\n", *line[speaker.end() :].split()] if speaker else line.split()
    return _Cue(event.start, event.end, words)


def _repeated(before: list[str], words: list[str]) -> int:
    """Count the words at the end of one cue with which the next begins."""
    longest = min(len(before), len(words), _LONGEST_RUN)
    return next((count for count in range(longest, 0, -1) if before[-count:] == words[:count]), 0)
