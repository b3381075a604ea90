"""The exports of annotation and survey tools, listed spans and ratings."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from emostore.errors import InputError
from emostore.inputs.corpus import read_corpus

BROUGHT = Path(__file__).with_name("brought")
GOAL, BUS, CAKE = "Damn, what a lovely goal", "That damn bus left without me", "Damn this cake is good"
DISHES, BRAKES, DOG = "Wash the damn dishes now", "Damn, the brakes are gone", "That damn dog scares me"
SIX = [(GOAL, "joy"), (BUS, "anger"), (CAKE, "joy"), (DISHES, "anger"), (BRAKES, "anger fear"), (DOG, "fear")]

pytestmark = pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")


def labelled(corpus):
    return [(row.text, " ".join(row.labels)) for row in corpus.sentences.itertuples()]


def marked(corpus):
    texts = corpus.sentences.text
    return [(texts[row.sentence][row.start : row.end], " ".join(row.labels)) for row in corpus.spans.itertuples()]


@pytest.fixture
def jsonl(write):
    return lambda *rows, name="data.jsonl": write("\n".join(map(json.dumps, rows)), name)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("prodigy-binary.jsonl", {}, [(GOAL, "joy"), (DISHES, "anger")]),
        ("doccano-multilabel.csv", {}, SIX),
        ("labelstudio-choices.csv", {}, SIX),
        ("qualtrics.csv", {"text_column": "Q1", "label_column": "Q2"}, SIX),
        ("goemotions-raw.csv", {}, [(GOAL, "joy"), (BUS, "anger"), (DISHES, "anger")]),
    ],
)
def test_exports_of_sentence_labels(name, options, expected):
    corpus = read_corpus(BROUGHT / name, **options)
    assert labelled(corpus) == expected
    assert list(corpus.sentences) == ["text", "labels", "split"]


@pytest.mark.parametrize("name", ["doccano-spans.jsonl", "labelstudio-spans.json"])
def test_exports_of_spans(name):
    corpus = read_corpus(BROUGHT / name)
    assert [word.lower() for word, _ in marked(corpus)] == ["damn"] * 6
    assert list(corpus.spans.emotion) == ["joy", "anger", "joy", "anger", "anger", "fear"]


def test_a_hash_inside_a_label_stays(write):
    corpus = read_corpus(write("text,label\na,food#price\nb,#calm\nc,calm#tense\nd,calm\n"))
    assert labelled(corpus) == [("a", "food#price"), ("b", "#calm"), ("c", "calm tense"), ("d", "calm")]


@pytest.mark.parametrize(
    "header",
    [
        "ResponseId,text,label\nResponse ID,What happened?,How was it?\n",
        "Id,text,label\n,Open-Ended Response,Response\n",
    ],
)
def test_a_row_of_questions_is_not_a_response(write, header):
    assert labelled(read_corpus(write(f"{header}1,so mad,anger\n"))) == [("so mad", "anger")]


class TestRaters:
    def test_two_must_agree_unless_there_is_one(self, write, recorder):
        rows = ["a,kim,joy", "b,kim,fear", "a,lee,joy|love", "c,kim,joy", "c,lee,fear", "a,sam,fear", "c,kim,joy"]
        corpus = read_corpus(write("text,Annotator ID,label\n" + "\n".join(rows)), progress=recorder)
        assert labelled(corpus) == [("a", "joy"), ("b", "fear"), ("c", "")]
        assert "2 of the texts have several raters" in recorder.notes[0]

    def test_a_file_for_each_rater(self, write, tmp_path):
        write("id,text,rater_id,label\n1,a,kim,joy\n2,b,kim,fear\n", "raters/kim.csv")
        write("id,text,rater_id,label\n1,b,lee,joy\n2,a,lee,joy\n", "raters/lee.csv")
        assert labelled(read_corpus(tmp_path / "raters")) == [("a", "joy"), ("b", "")]

    def test_items_with_the_same_words_stay_apart(self, write):
        rows = "x,thanks,1,joy\nx,thanks,2,joy\ny,thanks,3,anger\ny,thanks,4,anger\n"
        assert labelled(read_corpus(write(f"id,text,rater_id,label\n{rows}"))) == [
            ("thanks", "joy"),
            ("thanks", "anger"),
        ]

    def test_ratings_are_averaged_and_ids_are_not(self, write):
        path = write("text,rater_id,warmth\na,1,1.5\na,2,4\nb,1,3\n")
        corpus = read_corpus(path, label_column="warmth", keep_columns=["rater_id"])
        assert corpus.sentences[["rater_id", "warmth"]].values.tolist() == [["1, 2", "2.75"], ["1", "3"]]

    @pytest.mark.parametrize(
        "values", [("1990", "2020"), ("1990-05-01", "2020-05-01"), ("left", "right"), ("19", "64")]
    )
    @pytest.mark.parametrize("span", ["", ",3,6"])
    def test_the_same_words_at_another_time_are_another_text(self, write, values, span):
        old, new = values
        rows = f"so mad,kim,anger,2,{old}{span}\nso mad,lee,anger,5,{old}{span}\nso mad,lee,joy,1,{new}{span}\n"
        path = write(f"text,coder,label,warmth,about{span and ',start,end'}\n{rows}")
        sentences = read_corpus(path, keep_columns=["about", "warmth"]).sentences
        assert sentences[["labels", "about", "warmth"]].values.tolist() == [
            [("anger",), old, "3.5"],
            [("joy",), new, "1"],
        ]

    @pytest.mark.parametrize(
        ("column", "cells"),
        [
            ("time_spent", "31 45 52 12 13"),
            ("gender", "f f m f f"),
            ("birth_year", "1990 1985 2001 1990 1985"),
            ("answered", "2024-03-01 2024-03-02 2024-03-02 2024-03-04 2024-03-05"),
        ],
    )
    @pytest.mark.parametrize("span", ["", ",3,6"])
    def test_a_column_about_the_rater_or_the_answer_parts_no_rows(self, write, column, cells, span):
        answers = ["so mad,a,anger", "so mad,b,anger", "so mad,c,joy", "so fun,a,joy", "so fun,b,joy"]
        rows = "".join(f"{answer},{cell}{span}\n" for answer, cell in zip(answers, cells.split(), strict=True))
        path = write(f"text,rater,label,{column}{span and ',start,end'}\n{rows}")
        assert labelled(read_corpus(path, keep_columns=[column])) == [("so mad", "anger"), ("so fun", "joy")]

    def test_two_years_stay_apart_though_each_has_its_own_coder(self, write):
        path = write("text,coder,label,year\nso mad,kim,anger,1990\nso mad,lee,joy,2020\n")
        assert labelled(read_corpus(path, keep_columns=["year"])) == [("so mad", "anger"), ("so mad", "joy")]

    def test_small_numbers_that_seldom_differ_are_no_ratings(self, write):
        rows = "".join(f"text {n},{coder},joy,1\n" for n in range(8) for coder in "ab")
        corpus = read_corpus(write(f"text,coder,label,wave\n{rows}text 0,a,joy,2\n"), keep_columns=["wave"])
        assert list(corpus.sentences.wave) == ["1", "2", *"1" * 7]

    def test_spans(self, jsonl):
        spans = [[0, 2, "joy"], [3, 6, "anger"]], [[3, 6, "anger"], [7, 10, "joy"]], [[3, 6, "fear"], [7, 10, "fear"]]
        corpus = read_corpus(jsonl(*({"text": "so mad now", "annotator": n, "label": s} for n, s in enumerate(spans))))
        assert marked(corpus) == [("mad", "anger"), ("now", "")]

    def test_goemotions_without_grouping(self):
        corpus = read_corpus(BROUGHT / "goemotions-raw.csv", grouping="none")
        assert (corpus.labels, corpus.origin.name) == (("anger", "joy"), "GoEmotions")

    def test_goemotions_is_grouped(self):
        frame = pd.read_csv(BROUGHT / "goemotions-raw.csv").rename(columns={"anger": "annoyance", "annoyance": "anger"})
        assert read_corpus(frame).labels == ("anger", "joy")
        assert read_corpus(frame, grouping="none").labels == ("annoyance", "joy")


class TestProdigy:
    def test_a_yes_or_no_answer_speaks_only_of_its_own_label(self, jsonl):
        answers = [("JOY", "accept", 1), ("LOVE", "accept", 2), ("FEAR", "accept", 3), ("FEAR", "reject", 4)]
        rows = ({"text": "a", "label": label, "answer": answer, "_annotator_id": who} for label, answer, who in answers)
        assert labelled(read_corpus(jsonl(*rows))) == [("a", "joy love")]

    def test_choices(self, jsonl, recorder):
        rows = [("a", ["JOY", "LOVE"], "accept"), ("b", ["FEAR"], "ignore"), ("c", ["FEAR"], "reject")]
        path = jsonl(*({"text": t, "options": [{"id": "JOY"}], "accept": c, "answer": a} for t, c, a in rows))
        assert labelled(read_corpus(path, progress=recorder)) == [("a", "joy love")]
        assert "left out 2 of the answers" in recorder.notes[0]

    def test_rejected_spans(self, jsonl):
        rows = [(0, 2, "reject"), (3, 6, "accept")]
        path = jsonl(
            *({"text": "so mad", "spans": [{"start": s, "end": e, "label": "ANGER"}], "answer": a} for s, e, a in rows)
        )
        assert marked(read_corpus(path)) == [("mad", "anger")]

    def test_another_column_named_answer(self, write):
        assert len(read_corpus(write("text,label,answer\na,joy,reject\nb,joy,maybe\n")).sentences) == 2


class TestLabelStudioFullExport:
    @staticmethod
    def task(text, *annotations):
        return {"data": {"text": text}, "annotations": [{"completed_by": n} | a for n, a in enumerate(annotations)]}

    def test_choices(self, write):
        def chose(label, **more):
            return {"result": [{"from_name": "mood", "type": "choices", "value": {"choices": [label]}}], **more}

        tasks = [
            self.task("a", chose("Joy"), chose("Joy"), chose("Fear")),
            self.task("b", chose("Fear"), chose("Joy", was_cancelled=True)),
            self.task("c"),
        ]
        assert labelled(read_corpus(write(json.dumps(tasks), "a.json"))) == [("a", "joy"), ("b", "fear"), ("c", "")]

    def test_spans_with_a_rating(self, write):
        span = {"start": 3, "end": 6, "text": "mad"}
        result = [
            {"from_name": "valence", "type": "rating", "value": span | {"rating": 2}},
            {"from_name": "tag", "type": "labels", "value": span | {"labels": ["anger"]}},
            {"type": "relation"},
        ]
        path = write(json.dumps([self.task("so mad", {"result": result})]), "a.json")
        corpus = read_corpus(path, keep_columns=["valence"])
        assert (marked(corpus), list(corpus.spans.valence)) == ([("mad", "anger")], ["2"])


class TestListedSpans:
    @pytest.mark.parametrize(
        "fields",
        [
            {"label": [[3, 6, "Anger"], [3, 6, "fear"]], "annotator": 1},
            {"spans": [{"start": 3, "end": 6, "labels": ["fear", "anger"]}]},
            {"entities": [{"id": 9, "start_offset": 3, "end_offset": 6, "label": "anger|fear"}]},
            {"label": [], "spans": [{"start": 2, "end": 7, "emotion": "anger,fear"}]},
            {"label": [[3, 6, "anger"], [3, 6, "fear"]]},
        ],
    )
    def test_every_form(self, jsonl, fields):
        corpus = read_corpus(jsonl({"text": "so mad now", **fields}, {"text": "nothing"}))
        assert corpus.spans.values.tolist() == [[0, 3, 6, "", ("anger", "fear")]]
        assert labelled(corpus) == [("so mad now", "anger fear"), ("nothing", "")]

    def test_a_frame_and_the_files_that_it_saves(self, tmp_path):
        spans = np.array([{"start": 3, "end": 6, "labels": np.array(["anger"])}])
        pd.DataFrame({"text": ["so mad"], "spans": [[{"start": 3, "end": 6, "label": "anger"}]]}).to_csv(
            tmp_path / "a.csv"
        )
        for source in (pd.DataFrame({"text": ["so mad"], "spans": [spans]}), tmp_path / "a.csv"):
            assert marked(read_corpus(source)) == [("mad", "anger")]

    def test_rows_that_give_one_span_several_labels(self, write):
        corpus = read_corpus(write("text,start,end,label\nso mad,3,6,anger\nso mad,3,6,fear|joy\n"))
        assert marked(corpus) == [("mad", "anger fear joy")]

    def test_offsets_from_a_browser(self, jsonl):
        row = {"text": "😭😭 so mad", "label": [{"start": 8, "end": 11, "text": "mad", "labels": ["anger"]}]}
        assert marked(read_corpus(jsonl(row))) == [("mad", "anger")]

    def test_fields_are_kept_only_when_asked_for(self, jsonl):
        spans = [{"start": 0, "end": 3, "label": "joy", "negated": True}, {"start": 4, "end": 8, "label": "joy"}]
        path = jsonl({"text": "not glad", "author": "kim", "spans": spans})
        assert list(read_corpus(path).spans) == ["sentence", "start", "end", "emotion", "labels"]
        corpus = read_corpus(path, keep_columns=["author", "negated"])
        assert (list(corpus.spans.negated), list(corpus.sentences.author)) == (["true", ""], ["kim"])

    def test_sentence_labels_come_first_and_say_so(self, jsonl, recorder):
        path = jsonl({"text": "so mad", "label": "anger", "spans": [[3, 6, "adjective"]]})
        assert read_corpus(path, progress=recorder).spans is None
        assert "--label-column to spans" in recorder.notes[0]
        assert marked(read_corpus(path, label_column="spans")) == [("mad", "adjective")]

    @pytest.mark.parametrize(
        ("spans", "message"),
        [
            ([[3, 5, "joy"]], "part of a longer word"),
            ([[3, 9, "joy"]], "not inside"),
            ([{"x": 1}], "cannot read the spans"),
        ],
    )
    def test_wrong_spans(self, jsonl, spans, message):
        with pytest.raises(InputError, match=f"line 2: .*{message}"):
            read_corpus(jsonl({"text": "so mad", "label": [[3, 6, "joy"]]}, {"text": "so sad", "label": spans}))

    @pytest.mark.parametrize(
        ("name", "texts", "spans"),
        [("reman", 1720, 1654), ("semeval2013-terms", 4780, 7084), ("vulgar-functions", 7799, 8524)],
    )
    def test_real_files(self, real_data, name, texts, spans):
        corpus = read_corpus(real_data / f"word-labels/{name}.jsonl")
        assert (len(corpus.sentences), len(corpus.spans)) == (texts, spans)


class TestRatings:
    @pytest.mark.parametrize(
        "options", [{"label_column": "V"}, {"keep_columns": ["V"]}, {"label_column": "V", "keep_columns": ["V"]}]
    )
    def test_sentences(self, write, options):
        corpus = read_corpus(write("text;V\na;2,5\nb;3\nc;NA\n"), **options)
        assert (corpus.ratings, corpus.labels, list(corpus.sentences.V)) == (("V",), (), ["2.5", "3", "NA"])

    def test_a_cell_that_is_no_number(self, write):
        with pytest.raises(InputError, match="line 3: the rating '#DIV/0!' is not a number"):
            read_corpus(write("text,warmth\na,2.5\nb,#DIV/0!\nc,1\n"), label_column="warmth")

    def test_whole_numbers_named_as_labels_are_labels(self, write):
        corpus = read_corpus(write("text,rating\na,1\nb,5\n"), label_column="rating")
        assert (corpus.ratings, corpus.labels) == ((), ("1", "5"))

    def test_spans(self, write, jsonl):
        rows = write("text,start,end,warmth\nso mad,0,2,0.5\nso mad,3,6,-1.5\n")
        spans = [{"start": 0, "end": 2, "warmth": 0.5}, {"start": 3, "end": 6, "warmth": -1.5}]
        for path in (rows, jsonl({"text": "so mad", "spans": spans})):
            corpus = read_corpus(path, label_column="warmth")
            assert (corpus.ratings, list(corpus.spans.warmth)) == (("warmth",), ["0.5", "-1.5"])
        assert list(read_corpus(jsonl({"text": "so mad", "label": [[3, 6, 0.25]]})).spans.label) == ["0.25"]
