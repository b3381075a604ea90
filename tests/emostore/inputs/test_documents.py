import json
import textwrap

import pandas as pd
import pytest

from emostore.errors import InputError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.prose.sentences import sentence_spans

SENTENCES = [
    "Dr. Smith came to the U.S. in a damn good mood and stayed for a while.",
    "Was it the weather 😭 or the rather long journey that changed him?",
    "Nobody in the town could tell, and nobody cared to ask about it.",
] * 3
SPEECH = " ".join(SENTENCES)


def cut(source, **options):
    return read_corpus(source, **{"require_labels": False, "cut": "auto", **options})


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        (f"  {SPEECH} \n", "en", SENTENCES),
        ("A title\r\n\r\nno stop here\nnor here", "en", ["A title", "no stop here", "nor here"]),
        (f'"{SPEECH}"', "en", [f'"{SENTENCES[0]}', *SENTENCES[1:-1], f'{SENTENCES[-1]}"']),
        (textwrap.fill(SENTENCES[0], 40), "en", [textwrap.fill(SENTENCES[0], 40)]),
        ("\n".join(["nobody in the town could ever tell"] * 3), "en", ["nobody in the town could ever tell"] * 3),
        ("Am 3. Mai kam z.B. Dr. Müller. Er ging.", "de", ["Am 3. Mai kam z.B. Dr. Müller.", "Er ging."]),
        ("我很开心。你呢？", "zh", ["我很开心。", "你呢？"]),
    ],
)
def test_sentences_and_their_offsets(text, language, expected):
    assert [text[start:end] for start, end in sentence_spans(text, language)] == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_wrapped_prose_is_cut_at_its_sentences(write, recorder, newline):
    corpus = cut(write(newline.join(["A title", "", *textwrap.wrap(SPEECH, 50)]), "speech.txt"), progress=recorder)
    assert list(corpus.sentences.text) == ["A title", *SENTENCES]
    assert "one document" in recorder.notes[0]


def test_a_folder(write, tmp_path):
    write("It rained.\tWe left.\n", "all/1990/a.txt")
    write("Damn!", "all/b.md")
    corpus = cut(tmp_path / "all")
    assert corpus.is_cut
    assert corpus.sentences[["text", "file", "document", "position"]].values.tolist() == [
        ["It rained.", "1990/a.txt", "0", "0"],
        ["We left.", "1990/a.txt", "0", "1"],
        ["Damn!", "b.md", "1", "0"],
    ]
    assert list(corpus.origin.checksums) == ["all"]
    assert list(cut(tmp_path / "all", cut="none").sentences.text) == ["It rained.\tWe left.", "Damn!"]


def test_a_table_of_long_texts_keeps_the_columns_that_are_asked_for():
    frame = pd.DataFrame({"text": ["Short. And whole.", SPEECH], "party": ["x", "y"], "author": "kim"})
    sentences = cut(frame, keep_columns=["party"]).sentences
    assert list(sentences) == ["text", "labels", "split", "party", "document", "position"]
    assert list(sentences.text) == ["Short. And whole.", *SENTENCES]
    assert sentences.iloc[-1][["party", "document", "position"]].tolist() == ["y", "1", "8"]


def test_labelled_texts_are_cut_only_on_request():
    frame = pd.DataFrame({"text": [SPEECH], "label": "joy"})
    assert (
        list(cut(frame).sentences.text) == list(read_corpus([SPEECH], require_labels=False).sentences.text) == [SPEECH]
    )
    assert list(cut(frame, cut="sentences").sentences.labels) == [("joy",)] * 9


def test_spans_move_with_their_sentences(write):
    row = {
        "text": "So mad. It rained. We left. So glad.",
        "label": [[31, 35, "joy"], [3, 6, "anger"], [11, 21, "fear"]],
    }
    corpus = cut(write(json.dumps(row), "a.jsonl"), cut="sentences")
    assert corpus.sentences[["text", "labels"]].values.tolist() == [
        ["So mad.", ("anger",)],
        ["It rained. We left.", ("fear",)],
        ["So glad.", ("joy",)],
    ]
    assert corpus.spans[["sentence", "start", "end"]].values.tolist() == [[0, 3, 6], [1, 3, 13], [2, 3, 7]]


def test_the_limit_is_on_sentences(write):
    assert len(cut(write(f'text\n"{" ".join([SPEECH] * 300)}"\n')).sentences) == 2700
    with pytest.raises(InputError, match="no end of a sentence"):
        cut(["a " * 60_000], cut="sentences")
