"""However a corpus is saved and whatever reads it, it gives the same texts and columns, or the same refusal."""

import csv
import gzip
import io
import json
import re
import textwrap
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from emostore.errors import InputError
from emostore.extraction.request import study_for
from emostore.inputs import sources
from emostore.inputs.corpus import read_corpus
from emostore.inputs.texts import read_texts
from emostore.progress import SILENT
from emostore.selection.scan.study import open_scan, scan
from emostore.selection.settings import Settings

BROUGHT = Path(__file__).with_name("brought")
WORD = "mad"
SPEECH = "It was a long and quiet day, and I was mad. " * 6 + "Then we went home to sleep. " * 9 + "Still mad."
PIECES = [
    *(
        "so",
        "not",
        ",",
        ";",
        '"',
        '""',
        "\t",
        "\n",
        "|",
        " ",
        "é😭",
        "1.0",
        "[1]",
        "<3",
        "m&#97;d",
        "won&#39;t",
        "<br>",
    ),
    *("<b>m</b>ad", "ma-\nd", SPEECH, textwrap.fill(SPEECH[:200], 50)),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=4).map(lambda pieces: " ".join([*pieces, WORD]))
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "text": st.one_of(TEXTS, TEXTS, TEXTS, st.sampled_from(["", " ", "[deleted]", "<p></p>", "mad\0"])),
            "forum": st.sampled_from(["a", "b, c", "", 2.0, True]),
            "day": st.sampled_from(["25/12/2020", "26/12/2020 23:45 +0530", ""]),
        }
    ),
    min_size=2,
    max_size=6,
)


def as_cell(value):
    return {2.0: "2", True: "true"}.get(value, value)


def delimited(above="", below=(), **dialect):
    def save(rows):
        content = io.StringIO(newline="")
        csv.writer(content, **dialect).writerows([rows[0], *below, *(map(as_cell, row.values()) for row in rows)])
        return (above + content.getvalue()).encode()

    return save


def framed(method):
    def save(rows):
        content = io.BytesIO()
        cells = [{name: as_cell(value).replace("\0", "") for name, value in row.items()} for row in rows]
        getattr(pd.DataFrame(cells), method)(content, index=False)
        return content.getvalue()

    return save


def json_lines(reshape=lambda row: row):
    return lambda rows: "".join(json.dumps(reshape(row)) + "\n" for row in rows).encode()


def truncated(row):
    return row | {"text": "mad…", "truncated": True, "extended_tweet": {"full_text": row["text"].strip() or "mad"}}


def one_line(row):
    return " ".join(row["text"].replace("|", "").split())


KEPT = ["forum", "day"]
# A file's name, the function that saves rows in it, and the prefix of its columns' names.
FORMATS = {
    "commas": ("csv", delimited(), ""),
    "semicolons below a title": ("csv", delimited("My survey\n\n", delimiter=";"), ""),
    "R's quoted tabs": ("tsv", delimited(delimiter="\t", quoting=csv.QUOTE_ALL), ""),
    "Qualtrics": ("csv", delimited(below=[["How mad?", "Forum", "Day"], ['{"ImportId":"QID1"}'] * 3]), ""),
    "JSON Lines": ("jsonl", json_lines(), ""),
    "keys in any case": ("jsonl", json_lines(lambda row: {k.title() if row["day"] else k: row[k] for k in row}), ""),
    "an object inside": ("jsonl", json_lines(lambda row: {"post": row}), "post."),
    "a list inside": ("jsonl", json_lines(lambda row: {"data": [row], "page": 1}), "data."),
    "tweets": ("jsonl", json_lines(truncated), ""),
    "Prodigy": ("jsonl", json_lines(lambda row: row | {"answer": "accept" if row["day"] else "reject"}), ""),
    "a JSON array": ("json", lambda rows: json.dumps(rows, indent=1).encode(), ""),
    "Parquet": ("parquet", framed("to_parquet"), ""),
    "xlsx": ("xlsx", framed("to_excel"), ""),
    "Stata": ("dta", None, ""),
    "lines": ("txt", lambda rows: "".join(f"{one_line(row)}\n" for row in rows).encode(), None),
}  # fmt: skip


def saved(rows, save, folder):
    if save:
        return save(rows)
    cells = [{name: as_cell(value).replace("\0", "") for name, value in row.items()} for row in rows]
    pyreadstat.write_dta(pd.DataFrame(cells), folder / "scratch")
    return (folder / "scratch").read_bytes()


def in_memory(source, **keywords):
    sentences = read_corpus(source, cut="auto", require_labels=False, **keywords).sentences
    return sentences[["text", *keywords["keep_columns"]]].values.tolist()


def annotated(source, **keywords):
    texts = read_texts(source, cut="auto", **keywords)
    return [[each.text, *map(each.columns.get, keywords["keep_columns"])] for each in texts if each.text]


def scanned(source, **keywords):
    """Every text with the word is sampled, and with `by` every other text too."""
    by = next(iter(keywords["keep_columns"]), "")
    study = scan(open_scan(source, keywords, SILENT), Settings(WORD, match="exact", by=by), None, SILENT)
    used = study.corpus.sentences.iloc[sorted(set(study.occurrences["sentence"]))]
    return used[["text", *keywords["keep_columns"]]].values.tolist()


def outcome(read, source, keywords):
    """Return the rows, or the cause of the refusal without its place, which differs once a file is halved."""
    try:
        return read(source, **keywords)
    except InputError as error:
        return re.sub(r"\b(all|half\d)\.[\w.]+|\d+", "", error.message.partition("\n")[0])


def with_the_word(rows):
    """Return what a scan samples: the first of each text that has the word, in each group."""
    firsts = {}
    for row in rows:
        if re.search(rf"\b{WORD}\b", row[0]):
            firsts.setdefault(tuple(row[:2]), row)
    return list(firsts.values())


@pytest.mark.parametrize("form", FORMATS)
@settings(
    max_examples=4,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],
)
@given(rows=ROWS, block=st.sampled_from([2**22, 300]))
def test_every_path_reads_a_file_alike(tmp_path, monkeypatch, form, rows, block):
    ending, save, prefix = FORMATS[form]
    # Each half has a row that shows the file's columns and dates, and that holds the word.
    plain = [{"text": f"plainly mad {number}", "forum": "a", "day": "24/12/2020"} for number in (1, 2)]
    rows = [plain[0] | row for row in rows]
    halves = [plain[0], *rows[:1]], [plain[1], *rows[1:]]
    whole = tmp_path / f"all.{ending}"
    whole.write_bytes(saved([*halves[0], *halves[1]], save, tmp_path))
    for number, half in enumerate(halves):
        (tmp_path / f"half{number}.{ending}.gz").write_bytes(gzip.compress(saved(half, save, tmp_path)))
    keywords = {
        "text_column": f"{prefix or ''}text",
        "keep_columns": [] if prefix is None else [prefix + n for n in KEPT],
    }

    monkeypatch.setattr(sources, "BLOCK_BYTES", 2**22)
    expected = outcome(in_memory, whole, keywords)
    sampled = expected if isinstance(expected, str) else with_the_word(expected)
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    two = str(tmp_path / "half*")
    assert outcome(in_memory, two, keywords) == expected
    assert outcome(annotated, whole, keywords) == expected
    assert outcome(scanned, whole, keywords) == sampled
    assert outcome(scanned, two, keywords) == sampled


def counts(source, words, **keywords):
    targets = study_for(source, words=words, **keywords).targets
    return dict(zip(targets["word"], targets["count"], strict=True))


def halved(write, header, rows, ending):
    """Return one file of some lines, and a pattern for two compressed files of the same."""
    for number, half in enumerate((rows[:3], rows[3:])):
        path = write(gzip.compress("".join([header, *half]).encode()), f"half{number}.{ending}.gz")
    return write("".join([header, *rows]), f"all.{ending}"), str(path.with_name("half*"))


def test_stray_quotes_are_refused_in_two_compressed_files_too(write):
    rows = ['1,"so mad\n', "2,mad again\n", '3,mad at last"\n', "4,mad\n"]
    for source in halved(write, "id,text\n", rows, "csv"):
        with pytest.raises(InputError, match="line 2: a quote opens here and closes on line 4"):
            counts(source, [WORD])


def test_rejected_answers_are_no_data_in_two_compressed_files_either(write):
    rows = [json.dumps({"text": f"mad {n}", "answer": "reject" if n % 2 else "accept"}) + "\n" for n in range(6)]
    for source in halved(write, "", rows, "jsonl"):
        assert counts(source, [WORD], label_column="none") == {WORD: 3}


def test_a_scan_counts_the_sentences_of_documents_as_memory_does(write):
    rows = [json.dumps({"text": SPEECH.replace("mad", f"mad in {year}"), "era": year > 3}) + "\n" for year in range(6)]
    small, dump = (study_for(source, words=[WORD], by="era") for source in halved(write, "", rows, "jsonl"))
    assert dump.scanned == 6 and not small.scanned
    # Each speech has 16 sentences. Seven have the word, and six of those are the same.
    assert dump.counts.values.tolist() == [[WORD, "false", 8, 28, 64], [WORD, "true", 4, 14, 32]]
    assert small.counts.values.tolist() == dump.counts.values.tolist()


@pytest.mark.parametrize(
    ("name", "keywords", "expected"),
    [
        ("twarc2.jsonl", {"text_column": "data.text"}, {"sick": 3}),
        ("telegram_result.json", {"text_column": "messages.text"}, {"bold": 1, "sick": 2}),
        ("telegram_messages.json", {}, {"bold": 1, "sick": 2}),
        ("tweets.js", {"text_column": "tweet.full_text"}, {"sick": 2}),
        ("stream_v1.jsonl", {}, {"sick": 3}),
        ("youtube.csv", {"text_column": "textDisplay"}, {"won": 1, "won't": 1, "br": 0, "quot": 0}),
        ("ocr", {}, {"unhappy": 1, "fearless": 1, "terror": 1, "happy": 0}),
        ("interview.docx", {}, {"afraid": 1}),
        ("interview.srt", {}, {"afraid": 1, "give up": 1, "not happy": 1}),
        ("interview.rtf", {}, {"wasn't": 1, "lovely": 1, "helvetica": 0}),
        ("wrapped_novel.txt", {}, {"not afraid": 1, "never happy": 1}),
        ("letters", {}, {"sick": 4, "surprise": 1}),
        ("censored.txt", {}, {"f*ck": 1, "sh*t": 1, "ck": 0, "t": 0}),
        ("whatsapp_android.txt", {}, {"joy": 1, "medium": 0, "encrypt": 0, "folder": 1}),
        ("savedrecs_plain.txt", {}, {"trauma": 2, "ames": 0}),
    ],
)
def test_brought_files(name, keywords, expected):
    assert counts(BROUGHT / name, list(expected), **keywords) == {word: n for word, n in expected.items() if n}
    stored = read_corpus(BROUGHT / name, cut="auto", require_labels=False, **keywords).sentences
    assert [each.text for each in read_texts(BROUGHT / name, **keywords) if each.text] == stored["text"].tolist()
