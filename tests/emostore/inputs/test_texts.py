"""Where texts come from: memory, text files, folders, globs and compressed dumps."""

import bz2
import csv
import gzip
import io
import itertools
import json
import lzma
import os
import threading
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emostore.errors import InputError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.sources import zstd
from emostore.inputs.texts import read_texts
from emostore.vectors import read_vectors

BROUGHT = Path(__file__).with_name("brought")
LINES = ["Damn, what a goal", '"Call, text, or write" she said', "text", "It cost 1,000; so what"]
COMPRESSORS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}


def unlabelled(source, **options):
    return read_corpus(source, require_labels=False, **options).sentences


class TestInMemory:
    def test_a_frame_reads_as_its_file_does(self, write):
        frame = pd.DataFrame(
            {
                "Text": ["so mad", "null"],
                "label": [["anger", "fear"], None],
                "season": [3, np.nan],
                "when": pd.to_datetime(["2020-01-02 03:04:05", None]),
            },
            index=pd.Index(["007", "008"], name="id"),
        )
        path = write('id,text,label,season,when\n007,so mad,"anger,fear",3,2020-01-02 03:04:05\n008,null,,,\n')
        keep = ["id", "season", "when"]
        assert read_corpus(frame, keep_columns=keep).sentences.equals(read_corpus(path, keep_columns=keep).sentences)

    @pytest.mark.parametrize(
        "form", [list, tuple, iter, np.array, pd.Series, lambda texts: [{"text": t} for t in texts]]
    )
    def test_texts(self, form):
        assert list(unlabelled(form([*LINES, "see notes.txt"])).text) == [*LINES, "see notes.txt"]

    def test_the_checksum_follows_the_texts(self):
        sums = [read_corpus(texts, require_labels=False).origin.checksums for texts in (["a", "b"], ["a", "b"], ["ab"])]
        assert sums[0] == sums[1] != sums[2]

    @pytest.mark.parametrize(
        ("source", "message"),
        [
            ([], "no rows"),
            (["a", 3], "Text 1 is of the type int"),
            (5, "not as int"),
            (pd.DataFrame({"a": [1]}), "no column"),
        ],
    )
    def test_other_things(self, source, message):
        with pytest.raises(InputError, match=message):
            unlabelled(source)


class TestWithoutAHeader:
    @pytest.mark.parametrize("name", ["a.txt", "a", "a.txt.gz"])
    def test_a_text_on_each_line(self, write, name):
        content = "\r\n\r\n".join(LINES).encode()
        assert list(unlabelled(write(gzip.compress(content) if "gz" in name else content, name)).text) == LINES

    def test_a_header_in_a_text_file_counts(self, write):
        assert list(unlabelled(write("text\na, b\nc\n", "a.txt")).text) == ["a, b", "c"]
        with pytest.raises(InputError, match="Its columns are 'sentence', 'mood'"):
            unlabelled(write("sentence\tmood\na\tjoy\nb\tjoy\n", "a.txt"))

    @pytest.mark.parametrize(
        ("content", "name"),
        [
            ("so, so mad;anger\nglad;joy\n", "a.txt"),
            ("so, so mad; anger\nglad; joy\n", "a.txt"),
            ("anger\tso, so mad\njoy\tglad\n", "a.tsv"),
            ('"so, so mad",anger\nglad,joy\n', "a.csv"),
        ],
    )
    def test_a_column_of_emotions_needs_no_name(self, write, content, name):
        rows = read_corpus(write(content, name)).sentences[["text", "labels"]].values.tolist()
        assert rows == [["so, so mad", ("anger",)], ["glad", ("joy",)]]

    @pytest.mark.parametrize("header", ["", "id\tsentence\tmood\n", "0\t1\t2\n"])
    def test_columns_by_position(self, write, header):
        path = write(f"{header}2\tso mad\t1\n3\tglad\t0\n", "a.txt")
        with pytest.raises(InputError, match="text_column=1"):
            unlabelled(path)
        text, label = ("1", "2") if header.startswith("0") else ("2", "3")  # pandas names its columns from 0
        rows = unlabelled(path, text_column=text, label_column=label)[["text", "labels"]].values.tolist()
        assert rows == [["so mad", ("1",)], ["glad", ("0",)]]

    def test_the_brought_file(self):
        assert read_corpus(BROUGHT / "no-header.txt").sentences.labels.explode().value_counts().to_dict() == {
            "anger": 3,
            "joy": 2,
            "fear": 1,
        }


class TestSeveralFiles:
    def test_a_folder_a_glob_a_list_and_a_zip(self, write, tmp_path):
        first = write("text,label\na,joy\n", "all/2019/a.csv")
        second = write(gzip.compress(b'{"label": "fear", "text": "b"}'), "all/2020/a.jsonl.gz")
        write("About", "all/README.txt")
        write("junk", "all/.DS_Store")
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            for path in (first, second):
                archive.write(path, path.relative_to(tmp_path / "all"))
        sources = [tmp_path / "all", tmp_path / "all/*/a.*", tmp_path / "all/20*", tmp_path / "all.zip"]
        for source in (*sources, [first, second], [str(first), str(second)]):
            corpus = read_corpus(source, keep_columns=["folder"])
            assert corpus.sentences.values.tolist() == [["a", ("joy",), "", "2019"], ["b", ("fear",), "", "2020"]]
            assert list(corpus.origin.checksums) == ["2019/a.csv", "2020/a.jsonl.gz"]

    def test_files_named_after_splits(self, write, tmp_path):
        write("so mad;anger\n", "all/train.txt")
        write("glad;joy\n", "all/val.txt")
        assert list(read_corpus(tmp_path / "all").sentences.split) == ["train", "dev"]
        write("eek;fear\n", "all/more.txt")
        assert set(read_corpus(tmp_path / "all").sentences.split) == {""}

    def test_nothing_is_skipped_in_silence(self, write, tmp_path, recorder):
        write("A speech.", "all/a.txt")
        write("sound", "all/b.mp3")
        assert list(unlabelled(tmp_path / "all", progress=recorder).text) == ["A speech."]
        assert "left out b.mp3" in recorder.notes[0]
        write("text\nb\n", "all/c.csv")
        with pytest.raises(InputError, match=r"both tables, such as c\.csv, and plain text"):
            unlabelled(tmp_path / "all", progress=recorder)


class TestDumps:
    def test_deleted_comments_are_no_texts(self, recorder):
        sentences = unlabelled(BROUGHT / "reddit-dump.zst", text_column="body", progress=recorder)
        assert (len(sentences), list(sentences)) == (7, ["text", "labels", "split"])
        assert recorder.notes == ["reddit-dump.zst: left out 2 rows that have no text, from line 2 on."]

    @pytest.mark.parametrize("ending", COMPRESSORS)
    def test_whole_joined_and_cut_off(self, write, ending):
        parts = [COMPRESSORS[ending](b'{"text": "%s"}\n' % text) for text in (b"a", b"b")]
        assert list(unlabelled(write(b"".join(parts), f"dump{ending}")).text) == ["a", "b"]
        path = write(b"".join(parts)[:-3], f"dump{ending}")
        with pytest.raises(InputError, match=f"dump{ending} is cut off after line [12]"):
            unlabelled(path)
        with pytest.raises(InputError, match=f"dump{ending} is cut off"):
            read_texts(path)

    def test_the_long_window_of_reddits_dumps(self, write):
        packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 31})
        path = write(packer.compress(b'{"text": "a"}\n') + packer.flush(), "dump.zst")
        assert list(unlabelled(path).text) == ["a"]


@pytest.mark.parametrize("read", [read_corpus, read_lexicon, read_texts, read_vectors])
@pytest.mark.parametrize("form", [str, Path])
def test_an_address_is_refused_without_any_part_of_it(read, form):
    with pytest.raises(InputError, match="Download the file") as caught:
        read(form("https://kim:pass word@example.invalid/TOKEN/a.csv?key=SECRET"))
    assert not any(part in caught.value.message for part in ("kim", "pass", "TOKEN", "SECRET"))


def test_all_bad_rows_are_counted_and_a_few_shown(write):
    rows = ["a,joy,train", "b,c,joy,train", "d,joy,fold", "e,{x,test", *["f"] * 5, "g,joy,dev"]
    with pytest.raises(InputError) as caught:
        read_corpus(write("text,label,split\n" + "\n".join(rows)))
    first, count, *others = caught.value.message.splitlines()
    assert first.startswith("data.csv, line 3: the row has 4 fields")
    assert count.startswith("8 rows are faulty")
    assert [line.split(":")[0].strip() for line in others] == ["line 4", "line 5", "line 6", "line 7"]
    with pytest.raises(InputError, match=r"line 1: not valid JSON.*\n2 rows are faulty.*\n.*line 3"):
        read_corpus(write('{"text\n{"text": "a", "label": "joy"}\n[1]\n', "a.jsonl"))


class TestReadTexts:
    def test_lines_keep_their_numbers(self, write):
        assert [row.text for row in read_texts(write("\ufeffa\n\nb, c\n\n", "a.txt"))] == ["a", "", "b, c", ""]

    def test_a_pipe(self, tmp_path):
        os.mkfifo(pipe := tmp_path / "pipe")
        for read in (lambda: [each.text for each in read_texts(pipe)], lambda: list(unlabelled(pipe).text)):
            threading.Thread(target=pipe.write_text, args=["so mad\nwon&#39;t\n"]).start()
            assert read() == ["so mad", "won't"]

    def test_an_iterable_is_not_read_ahead(self):
        assert next(read_texts(itertools.repeat("so mad"))).text == "so mad"

    def test_columns_and_spans(self, write):
        path = write("text,start,end,label,who\nso mad,3,6,Anger,kim\n,,,,lee\n")
        first, second = read_texts(path, keep_columns=["who"])
        assert (first.columns, first.spans[0][:3], second.text, second.spans) == (
            {"who": "kim"},
            (3, 6, ("anger",)),
            "",
            (),
        )
        assert next(read_texts(path, spans=False)).spans is None

    @pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.jsonl"])
    def test_a_table_in_parts(self, write, monkeypatch, name):
        monkeypatch.setattr("emostore.inputs.sources.BLOCK_BYTES", 100)
        rows = [(f'text {n}, "quoted"\nand on', f"{n + 1}/02/2020" if n < 15 else "") for n in range(25)]
        content = io.StringIO()
        if name == "a.jsonl":
            content.writelines(json.dumps({"text": text} | ({"day": day} if day else {})) + "\n" for text, day in rows)
        else:
            csv.writer(content, delimiter="," if name == "a.csv" else "\t").writerows(
                [["A title"], ["text", "day"], *rows]
            )
        found = list(read_texts(write(content.getvalue(), name), keep_columns=["day"]))
        assert [row.text for row in found] == [text for text, _ in rows]
        assert [row.columns["day"] for row in found] == [f"2020-02-{n:02}" for n in range(1, 16)] + [""] * 10
        faulty = content.getvalue() + ("{\n" if name == "a.jsonl" else "a,b,c\td\te\n")
        with pytest.raises(InputError, match=f"line {26 if name == 'a.jsonl' else 53}: "):
            read_texts(write(faulty, name))

    @pytest.mark.parametrize(
        ("content", "message"),
        [(b"a\n" + b"b" * 100_001, "line 2.*limit"), ("a".encode("utf-16"), "not utf-8")],
        ids=["long", "utf-16"],
    )
    def test_lines_are_checked_before_the_first_comes(self, write, content, message):
        with pytest.raises(InputError, match=message):
            read_texts(write(content, "a.txt"))
