import hashlib
import json
import re
import zipfile

import pytest
from openpyxl import Workbook

from emostore.errors import InputError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.texts import read_texts


def column(corpus, name):
    return list(corpus.sentences[name])


class TestOwnTable:
    def test_sentences_and_origin(self, write):
        content = "author,Text,Label\nkim, so mad ,anger\nlee,null,joy\nlee,null,\n"
        corpus = read_corpus(write(content, "mine.csv"))
        assert corpus.sentences.to_dict("index") == {
            0: {"text": " so mad ", "labels": ("anger",), "split": ""},
            1: {"text": "null", "labels": ("joy",), "split": ""},
            2: {"text": "null", "labels": (), "split": ""},
        }
        assert (corpus.labels, corpus.spans, corpus.origin.name) == (("anger", "joy"), None, "mine.csv")
        assert corpus.origin.checksums == {"mine.csv": hashlib.sha256(content.encode()).hexdigest()}

    def test_chosen_columns(self, write):
        path = write("Satz;Gefühl;Teil;Autor\nso müde;Trauer;Test;007\n")
        corpus = read_corpus(
            path, text_column="satz", label_column="gefühl", split_column="teil", keep_columns=["autor"]
        )
        assert corpus.sentences.loc[0].to_dict() == {
            "text": "so müde",
            "labels": ("trauer",),
            "split": "test",
            "autor": "007",
        }

    def test_splits(self, write):
        cells = ["Training", " val", "VALID", "validation", "testing", ""]
        path = write("text,label,Split\n" + "".join(f"a,joy,{cell}\n" for cell in cells))
        assert column(read_corpus(path), "split") == ["train", "dev", "dev", "dev", "test", ""]

    def test_unknown_split(self, write):
        path = write("text,label,split\na,joy,train\nb,joy,fold 1\n")
        with pytest.raises(InputError, match=r"line 3.*'fold 1'.*split_column='none'"):
            read_corpus(path)
        assert column(read_corpus(path, split_column="none"), "split") == ["", ""]

    def test_rows_without_text_are_left_out_and_reported(self, write, recorder):
        corpus = read_corpus(write("text,label\na,joy\n ,fear\nb,joy\n"), progress=recorder)
        assert (corpus.sentences.text.to_dict(), corpus.labels) == ({0: "a", 1: "b"}, ("joy",))
        assert recorder.notes == ["data.csv: left out 1 row that has no text, from line 3 on."]

    @pytest.mark.parametrize("content", ["text\nso mad\n", "text,is_reply\nso mad,1\n", "text,label\nso mad,\n"])
    def test_no_labels(self, write, content):
        corpus = read_corpus(write(content), require_labels=False)
        assert (column(corpus, "labels"), corpus.labels) == ([()], ())
        with pytest.raises(InputError, match="label_column"):
            read_corpus(write(content))

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ({"text_column": "tweet"}, "no column 'tweet'.*text_column"),
            ({"label_column": "mood", "require_labels": False}, "no column 'mood'.*label_column"),
            ({"label_column": "Text"}, "both name"),
            ({"split_column": "part"}, "no column 'part'.*split_column"),
            ({"keep_columns": ["author"]}, "no column 'author'.*keep_columns"),
            ({"keep_columns": ["Text_ID"]}, "cannot keep 'Text_ID'"),
            ({"keep_columns": ["text"]}, "cannot keep 'text'"),
            ({"grouping": "plutchik"}, "ekman or none"),
        ],
    )
    def test_wrong_options(self, write, options, message):
        with pytest.raises(InputError, match=message):
            read_corpus(write("text,label,text_id\na,joy,1\n"), **options)

    @pytest.mark.parametrize("field", ["text", "note", "label"])
    @pytest.mark.parametrize("value", ["a\0b", "cut \ud83d"])
    def test_characters_that_a_store_cannot_hold(self, write, field, value):
        good = {"text": "a 😭", "label": "joy", "note": "n"}
        with pytest.raises(InputError, match="line 2: "):
            read_corpus(write(f"{json.dumps(good)}\n{json.dumps(good | {field: value})}"), keep_columns=["note"])

    @pytest.mark.parametrize("length", [100_001, 200_000])
    def test_text_limit(self, write, length):
        assert len(read_corpus(write(f"text,label\n{'a' * 100_000},joy\n")).sentences.text[0]) == 100_000
        with pytest.raises(InputError, match=r"line 3.*limit"):
            read_corpus(write(f"text,label\nfine,joy\n{'a' * length},joy\n"))

    def test_a_headerless_table_is_not_taken_for_goemotions(self, write):
        with pytest.raises(InputError, match="add a header row"):
            read_corpus(write("so mad\t1\ttwitter\nso glad\t2\ttwitter\n", "train.tsv"))


class TestLabels:
    @pytest.mark.parametrize(
        ("content", "options"),
        [
            ('text,label\na,"joy,anger"\nb,Joy\nc,\n', {}),
            ("text,labels\na,Anger; JOY;joy\nb, joy \nc, \n", {}),
            ("text,emotion\na,anger|ｊｏｙ\nb,joy.\nc,\n", {}),
            ('text,label\na,"1, 4"\nb,4.0\nc,\n', {"label_names": ["w", "Anger", "x", "y", "Joy"]}),
            ('text,label\na,"[""joy"", ""anger""]"\nb,"[""joy""]"\nc,[]\n', {}),
            ("text;label\na;['joy', 'anger']\nb;('joy',)\nc;[]\n", {}),
            ("text;label\na;['joy' 'anger']\nb;['joy']\nc;[]\n", {}),
            ("text;label\na;[0 1]\nb;[1]\nc;[]\n", {"label_names": ["anger", "joy"]}),
            ("text;label\na;[1, 0, 1]\nb;[0, 0, 1]\nc;[0, 0, 0]\n", {"label_names": ["anger", "fear", "joy"]}),
            ('{"text":"a","label":["anger","joy"]}\n{"text":"b","label":"joy"}\n{"text":"c","label":null}', {}),
            ("id,text,Joy,anger,fear\n0,a,1,1,0\n1,b,1.0,0,0\n2,c,0,0,0\n", {}),
            ("text,joy,anger\na,TRUE,x\nb,yes,\nc,False,no\n", {}),
            ("text,joy,anger,is_reply\na,1,1,1\nb,1,0,0\nc,0,0,1\n", {"label_column": "anger, joy"}),
            ("text,joy,anger,is_reply\na,1,1,1\nb,1,0,0\nc,0,0,1\n", {"keep_columns": ["is_reply"]}),
        ],
    )
    def test_every_form_gives_the_same_labels(self, write, content, options):
        corpus = read_corpus(write(content), **options)
        assert (column(corpus, "labels"), corpus.labels) == ([("anger", "joy"), ("joy",), ()], ("anger", "joy"))

    def test_ids_without_names_are_the_names(self, write):
        assert column(read_corpus(write('text,label\na,"1, 4"\nb,4\n')), "labels") == [("1", "4"), ("4",)]

    def test_labels_can_be_left_unread(self, write):
        assert read_corpus(write("text,label\na,{x\n"), label_column="none", require_labels=False).labels == ()

    def test_one_flag_column(self, write):
        corpus = read_corpus(write("text,joy,fear\na,1,0\nb,0,1\n"), label_column="joy")
        assert column(corpus, "labels") == [("joy",), ()]

    @pytest.mark.parametrize(
        ("content", "options", "message"),
        [
            ("text,label\na,1\nb,2\n", {"label_names": ["anger", "joy"]}, "line 3.*'2'.*0 to 1"),
            ("text,label\na,joy\nb,jyo\n", {"label_names": ["anger", "joy"]}, "line 3.*'jyo'"),
            ("text,label\na,joy\nb,1.4\n", {}, "line 3: cannot read the labels '1.4'"),
            ("text;label\na;1,0\nb;2,0\n", {}, "line 2.*decimal comma"),
            ('{"text": "a", "label": {"joy": 1}}', {}, "line 1: cannot read the labels"),
            ('{"text": "a", "label": [["joy"]]}', {}, "line 1: cannot read the labels"),
            ("text,joy,anger\na,1,0\nb,0,2\n", {}, "line 3.*'anger' holds '2'"),
            ("text,joy,anger,is_reply\na,1,0,1\n", {}, "`label_column` 'joy,anger,is_reply'"),
            ("text,label\n" + "".join(f"a,n{n}\n" for n in range(1001)), {}, "more than 1,000 different labels"),
        ],
        ids=lambda value: str(value)[:30],
    )
    def test_doubtful_labels_are_refused(self, write, content, options, message):
        with pytest.raises(InputError, match=message):
            read_corpus(write(content), **options)


class TestSpans:
    def test_rows_with_one_text_share_a_sentence(self, write):
        content = (
            "text,start,end,label,split,id\n"
            "damn I love it,7,11,joy,train,a\n"
            "😭 so fed up,5,11,anger,test,b\n"
            "damn I love it,0,4.0,Anger,,c\n"
            "damn I love it,0,4,anger,train,c\n"
            "no word here,,,fear,dev,d\n"
            "我很开心啊,2,4,,dev,e\n"
        )
        corpus = read_corpus(write(content), keep_columns=["id"])
        assert corpus.sentences.values.tolist() == [
            ["damn I love it", ("anger", "joy"), "train", "a, c"],
            ["😭 so fed up", ("anger",), "test", "b"],
            ["no word here", ("fear",), "dev", "d"],
            ["我很开心啊", (), "dev", "e"],
        ]
        assert corpus.spans.to_dict("list") == {
            "sentence": [0, 0, 1, 3],
            "start": [0, 7, 5, 2],
            "end": [4, 11, 11, 4],
            "emotion": ["anger", "joy", "anger", ""],
            "labels": [("anger",), ("joy",), ("anger",), ()],
            "id": ["c", "a", "b", "e"],
        }

    def test_a_word_column_allows_part_of_a_word(self, write):
        corpus = read_corpus(write("text,start,end,word,label\nunHappy,2,7,happy,joy\n"))
        assert corpus.spans.values.tolist() == [[0, 2, 7, "joy", ("joy",)]]

    @pytest.mark.parametrize(
        ("row", "message"),
        [
            ("so sad,3,5,sad,joy,", "is 'sa', not the word 'sad'"),
            ("so sad,4,6,,joy,", "part of a longer word"),
            ("so sad,2,6,,joy,", "space at its edge"),
            ("so sad,3,7,,joy,", "not inside the text"),
            ("so sad,-3,6,,joy,", "not inside the text"),
            ("so sad,3,,sad,joy,", "not both positions"),
            ("so mad,0,2,so,joy,test", "in train and in test"),
        ],
    )
    def test_wrong_spans(self, write, row, message):
        with pytest.raises(InputError, match=f"line 3: .*{message}"):
            read_corpus(write(f"text,start,end,word,label,split\nso mad,3,6,mad,anger,train\n{row}\n"))

    @pytest.mark.parametrize("times", ["00:00:01,00:00:04", "2024-01-02,2024-01-03", "1.25,3.5"])
    def test_times_are_not_spans(self, write, times):
        corpus = read_corpus(write(f"text,start,end,label\nso mad,{times},anger\nso mad,{times},joy\n"))
        assert (corpus.spans, len(corpus.sentences)) == (None, 2)

    def test_whole_seconds_are_asked_about(self, write):
        path = write("text,start,end,label\nwhat a lovely day,0,3,joy\n")
        with pytest.raises(InputError, match="keep_columns"):
            read_corpus(path)
        assert read_corpus(path, keep_columns=["start"]).spans is None


class TestGoEmotions:
    @pytest.fixture
    def folder(self, write):
        write('"a ""b"" c"\t3,2\tedaaaa1\nnull\t27\tedaaaa2\n', "go/train.tsv")
        write("thanks, wow\t15,26\teeaaaa3\n", "go/dev.tsv")
        return write("text\t14\tefaaaa4\n", "go/test.tsv").parent

    def test_folder(self, folder):
        corpus = read_corpus(folder, keep_columns=["id"])
        assert corpus.sentences.values.tolist() == [
            ['a "b" c', ("anger",), "train", "edaaaa1"],
            ["null", ("neutral",), "train", "edaaaa2"],
            ["thanks, wow", ("joy", "surprise"), "dev", "eeaaaa3"],
            ["text", ("fear",), "test", "efaaaa4"],
        ]
        assert (corpus.origin.name, set(corpus.origin.checksums)) == (
            "GoEmotions",
            {"train.tsv", "dev.tsv", "test.tsv"},
        )
        assert "CC BY 4.0" in corpus.origin.terms

    def test_its_texts_can_be_read_one_by_one(self, folder):
        assert [row.text for row in read_texts(folder)] == ['a "b" c', "null", "thanks, wow", "text"]

    def test_other_files_beside_the_splits(self, folder, write):
        write("junk", "go/train.tsv.bak")
        assert len(read_corpus(folder).sentences) == 4
        write("<html>Moved</html>", "go/dev.tsv")
        with pytest.raises(InputError, match=r"dev\.tsv is not in GoEmotions' layout"):
            read_corpus(folder)

    def test_one_file_without_grouping(self, folder):
        corpus = read_corpus(folder / "dev.tsv", grouping="none")
        assert corpus.sentences.values.tolist() == [["thanks, wow", ("gratitude", "surprise"), "dev"]]
        assert column(read_corpus(folder / "test.tsv"), "text") == ["text"]

    def test_another_corpus_in_its_layout_keeps_its_own_names_and_terms(self, write):
        write("calm\nlove\n", "own/emotions.txt")
        corpus = read_corpus(write("hi\t1\t7\n", "own/train.tsv").parent)
        assert (corpus.labels, corpus.origin.citation) == (("love",), "")

    def test_a_faulty_first_row_is_not_skipped_as_a_title(self, write):
        with pytest.raises(InputError, match="line 1"):
            read_corpus(write("first\t28\tedaaaa1\nsecond\t2\tedaaaa2\n", "dev.tsv"))


class TestSemEval:
    @pytest.fixture
    def files(self, semeval_text):
        return {
            "2018-E-c-En-train.txt": semeval_text(('"never closed', ["anger"]), ('no"', ["joy", "love"])),
            "2018-E-c-En-dev.txt": semeval_text((r"a &amp;lt; b\nc &gt; d&nothing", [])),
            "2018-E-c-En-test.txt": semeval_text(("held out", None)),
            "2018-E-c-En-test-gold.txt": semeval_text(("held out", ["fear"])),
        }

    def test_folder_and_zip(self, files, write, tmp_path):
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            for name, content in files.items():
                write(content, f"se/English/E-c/{name}")
                archive.writestr(f"All/English/E-c/{name}", content)
                archive.writestr(f"__MACOSX/All/English/E-c/._{name}", "junk")
        for source in ("se", "all.zip"):
            corpus = read_corpus(tmp_path / source)
            assert corpus.sentences.values.tolist() == [
                ['"never closed', ("anger",), "train"],
                ['no"', ("joy", "love"), "train"],
                ["a &lt; b\nc > d&nothing", (), "dev"],
                ["held out", ("fear",), "test"],
            ]
            assert "may not be redistributed" in corpus.origin.terms

    def test_unlabelled_test_file(self, files, write):
        path = write(files["2018-E-c-En-test.txt"], "2018-E-c-En-test.txt")
        for source in (path, path.parent):
            with pytest.raises(InputError, match=r"2018-E-c-En-test\.txt has no labels"):
                read_corpus(source)
        assert read_corpus(path, require_labels=False).sentences.values.tolist() == [["held out", (), "test"]]
        write(files["2018-E-c-En-train.txt"], "2018-E-c-En-train.txt")
        assert column(read_corpus(path.parent), "split") == ["train", "train"]

    def test_a_folder_with_both_corpora(self, files, write, tmp_path):
        write(files["2018-E-c-En-train.txt"], "se/2018-E-c-En-train.txt")
        write("hi\t2\tedaaaa1\n", "go/train.tsv")
        with pytest.raises(InputError, match="holds both"):
            read_corpus(tmp_path)


class TestRealFiles:
    def test_goemotions(self, real_data):
        corpus = read_corpus(real_data / "goemotions")
        assert corpus.sentences.split.value_counts().to_dict() == {"train": 43_410, "dev": 5_426, "test": 5_427}
        assert corpus.labels == ("anger", "disgust", "fear", "joy", "neutral", "sadness", "surprise")
        expected = []
        for split in ("train", "dev", "test"):
            for line in (real_data / f"goemotions/{split}.tsv").read_bytes().decode().split("\n")[:-1]:
                text = line.rsplit("\t", 2)[0]
                expected.append(text[1:-1].replace('""', '"') if text.startswith('"') else text)
        assert column(corpus, "text") == expected

    def test_goemotions_label_names(self, real_data, write):
        alone = write((real_data / "goemotions/dev.tsv").read_bytes(), "dev.tsv")
        with_names = read_corpus(real_data / "goemotions/dev.tsv", grouping="none")
        assert read_corpus(alone, grouping="none").sentences.equals(with_names.sentences)

    def test_semeval(self, real_data):
        corpus = read_corpus(real_data / "semeval2018")
        assert corpus.sentences.split.value_counts().to_dict() == {"train": 6_838, "dev": 886, "test": 3_259}
        files = "".join(path.read_text("utf-8") for path in (real_data / "semeval2018").glob("*.txt"))
        texts = " ".join(corpus.sentences.text)
        assert texts.count('"') == files.count('"')
        assert texts.count("\n") == files.count(r"\n")
        assert sum(map(len, corpus.sentences.labels)) == len(re.findall(r"\t1(?=\t|\n|$)", files))


def test_a_cell_that_says_text_is_not_the_header(write):
    path = write("message,medium,label\nso glad,voice,joy\nso mad,text,anger\nso sad,text,sadness\n")
    with pytest.raises(InputError, match="Its columns are 'message'"):
        read_corpus(path, require_labels=False)


def test_a_list_of_tokens_is_not_a_sentence(write):
    with pytest.raises(InputError, match="list or an object"):
        read_corpus(write('{"text": ["so", "glad"], "label": "joy"}', "data.jsonl"))


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    book = Workbook()
    for row in (["My data"], ["text", "label"], ["a", "joy"], ["b"], ["c"], ["d"], ["e", "fear"]):
        book.active.append(row)
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("B3:B5")
    book.save(tmp_path / "data.xlsx")
    assert column(read_corpus(tmp_path / "data.xlsx"), "labels") == [("joy",)] * 3 + [(), ("fear",)]
