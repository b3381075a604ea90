import csv
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from emostore.errors import InputError
from emostore.inputs.lexicon import read_lexicon, write_lexicon

ENTRIES = [("fed up", "anger", 0.5), ("null", "anger", 0.25), ("null", "joy", 1.0)]
V1 = "null\tjoy\t1.000\nfed up\tanger\t0.500\nnull\tanger\t0.250\ncalm\tanger\t0.000\n"
V05 = "null\t1.000\tjoy\nfed up\t0.500\tanger\nnull\t0.250\tanger\ncalm\t0.000\tanger\n"
PROSE = 'A lexicon v0.5\n\nIt lists, for each word, a "score\n(from 0 to 1).\tIt was made in, say, 2017\n\n'
TEN = ("anger", "anticipation", "disgust", "fear", "joy", "negative", "positive", "sadness", "surprise", "trust")


def entries(source, **options):
    return list(read_lexicon(source, **options).entries.itertuples(index=False, name=None))


FORMS = {
    "v1": "word\temotion\temotion-intensity-score\n" + V1,
    "v1 without header": V1,
    "v1 with prose, without header": PROSE + V1,
    "v0.5": PROSE + "term\tscore\tAffectDimension\n" + V05,
    "v0.5 without prose": "term\tscore\tAffectDimension\n" + V05,
    "v0.5 without header": V05,
    "v0.5 with prose, without header": PROSE + V05,
    "commas and other names": "word1,word2,flag\r\n" + V1.replace("\t", ",").replace("\n", "\r\n"),
    "German": "\ufeffMein Lexikon;;\n;;\nWort;Gefühl;Wert\n" + V1.replace("\t", ";").replace(".", ","),
    "decimal commas without header": V1.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": 'word,emotion,score\nnull,joy,1\nfed up,anger,"0,5"\nnull,anger,"0,25"\n',
    "CR CR LF": V1.replace("\n", "\r\r\n"),
    "capitals and repeats": V1.upper() + "Fed  Up \t Anger\t.5\n",
    "comments": "# mine\n" + V1 + "# the end\n",
    "emotion first": "joy\tnull\t1\nanger\tfed up\t0.5\nanger\tnull\t0.25\n",
    "more columns": ",score,count,Emotion,Word,note\n0,1,7,joy,null,\n1,.5,9,anger,fed up,x y\n2,.25,8,anger,null,\n",
    "wide": "word,anger,joy\nnull,0.25,1\nfed up,0.5,\ncalm,0,0\n",
    "wide from pandas": ",anger,joy\nnull,0.25,1\nfed up,0.5,0\n",
    "wide with more columns": "id;English Word;Anger;Joy;note\n1;null;0,25;1;odd\n2;fed up;0,5;0;\n",
    "JSON Lines": "\n".join(f'{{"word": "{w}", "emotion": "{e}", "score": {s}}}' for w, e, s in ENTRIES),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_entries(write, form):
    assert entries(write(FORMS[form])) == ENTRIES


@pytest.mark.parametrize(
    "content",
    [
        "word,emotion\nwild,joy\nwild,anger\n#mad,anger\n",
        "wild\tjoy\nwild\tanger\n#mad\tanger\n",
        "wild joy 1\nwild anger 1\n#mad anger 1\n",
        'term,emotions\nwild,"joy, anger"\n#mad,anger\n',
        "word,anger,joy\nwild,x,x\n#mad,TRUE,\n",
    ],
)
def test_lexicon_without_scores(write, content):
    assert entries(write(content)) == [("#mad", "anger", 1), ("wild", "anger", 1), ("wild", "joy", 1)]


def test_full_width_letters_are_the_same_word_and_emoji_stay(write):
    content = "word,emotion\nＷｉｌｄ,joy\nwild,anger\nﾑｶﾂｸ,anger\n‼️,fear\n"
    assert entries(write(content)) == [
        ("wild", "anger", 1),
        ("wild", "joy", 1),
        ("‼️", "fear", 1),
        ("ムカツク", "anger", 1),
    ]


def test_own_emotions(write):
    expected = [("toll", "freude", 7), ("toll", "wut", 2)]
    assert entries(write("word,Wut,Freude\ntoll,2,7\n")) == expected
    assert entries(write("toll,wut,2\ntoll,freude,7\n")) == expected


def test_words_that_look_like_values_or_headers(write):
    words = ["007", "na", "nan", "null", "true", "word"]
    assert [word for word, _, _ in entries(write("".join(f"{word}\tjoy\t1\n" for word in words)))] == words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (V1 + "odd\tjoy\thigh\n", "line 5: expected a number"),
        ("odd\tjoy\thigh\n" + V1, "line 1: expected a number"),
        ("odd\tjoy\n" + V1, "line 1: the row has 2"),
        (V1 + "odd\tjoy\t-0.5\n", "line 5: the score -0.5 is negative"),
        (V1 + "NULL\tjoy\t0.5\n", "line 5: 'null' has the score 0.5 for 'joy', but 1 on line 1"),
        (V1 + "\tjoy\t0.5\n", "line 5: the word is missing"),
        (V1 + "a\0\tjoy\t0.5\n", "line 5: .*NUL"),
        ("word,emotion,score\na,joy,1\nb,joy,0,5\n", "line 3: the row has 4 fields"),
        ("word,score\nwild,0.5\n", "not clear which columns"),
        ("emotion,score\njoy,0.5\n", "not clear which columns"),
        ("wild,0.5,0.25\nmad,0.75,0\n", "not clear which columns"),
        ("livid,rage\nwild,joy\n", "not clear which columns"),
        ("French Word,anger,joy,German Word\nwild,1,1,toll\n", "words in both"),
        ("word,anger,joy,length\nwild,1,1,4\n", "'length'.*scale"),
        ("calm\tanger\t0\n", "no entry with a score above zero"),
        ("wild\nmad\n", "A lexicon has the columns"),
    ],
)
def test_faulty_lexicons_name_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read_lexicon(write(content))


def test_encoding(write):
    path = write("café\tjoy\t0.5\n".encode("cp1252"), "mine.txt")
    with pytest.raises(InputError, match=r"mine\.txt.*`encoding`"):
        read_lexicon(path)
    assert entries(path, encoding="cp1252") == [("café", "joy", 0.5)]


def test_emolex_loses_its_sentiments_and_keeps_its_terms(write):
    lexicon = read_lexicon(write("".join(f"true\t{name}\t{int(name in ('joy', 'positive'))}\n" for name in TEN)))
    assert lexicon.entries.values.tolist() == [["true", "joy", 1]]
    assert "may not be redistributed" in lexicon.origin.terms
    assert "Turney" in lexicon.origin.citation


def test_own_lexicon_keeps_its_sentiments_and_gets_no_ones_terms(write):
    lexicon = read_lexicon(write("word\temotion\temotion-intensity-score\nfine\tpositive\t1\n", "mine.tsv"))
    assert (lexicon.emotions, lexicon.origin.name, lexicon.origin.citation) == (("positive",), "mine.tsv", "")


def test_zip_of_nrc(tmp_path):
    with zipfile.ZipFile(tmp_path / "nrc.zip", "w") as archive:
        archive.writestr("NRC/Older/NRC-Emotion-Intensity-Lexicon-v1.txt", "old\tjoy\t0.5\n")
        archive.writestr("NRC/NRC-Emotion-Intensity-Lexicon-v1.txt", V1)
    assert entries(tmp_path / "nrc.zip") == ENTRIES
    assert "Word Affect Intensities" in read_lexicon(tmp_path / "nrc.zip").origin.citation


class TestWriting:
    def test_layout(self, tmp_path):
        write_lexicon(pd.DataFrame(ENTRIES, columns=["word", "emotion", "score"]), tmp_path / "out.tsv")
        assert (tmp_path / "out.tsv").read_bytes() == (
            b"word\temotion\temotion-intensity-score\nfed up\tanger\t0.5\nnull\tanger\t0.25\nnull\tjoy\t1.0\n"
        )

    @pytest.mark.parametrize("emotion", ["joy", "1", "=x"])
    def test_awkward_words_come_back_and_are_no_formulas(self, tmp_path, emotion):
        words = sorted(
            ["=1+1", "+1", "-_-", "@you", "'=a", "'tis", '"', 'a "b"', "# x", "#", "word", "007", "😭", "a,b"]
        )
        frame = pd.DataFrame({"word": words, "emotion": emotion, "score": [1e-7, 1 / 3] * 7})
        write_lexicon(frame, tmp_path / "out.tsv")
        pd.testing.assert_frame_equal(read_lexicon(tmp_path / "out.tsv").entries, frame, check_exact=True)
        with (tmp_path / "out.tsv").open(encoding="utf-8", newline="") as file:
            assert not [cell for row in csv.reader(file, delimiter="\t") for cell in row if cell[0] in "=+-@"]

    def test_a_failed_write_leaves_the_old_file(self, write):
        path = write("word\temotion\temotion-intensity-score\n" + "".join(f"{w}\t{e}\t{s}\n" for w, e, s in ENTRIES))
        with pytest.raises(InputError, match="score nan"):
            write_lexicon(pd.DataFrame({"word": ["a"], "emotion": "joy", "score": float("nan")}), path)
        with pytest.raises(InputError, match="cannot be written"):
            write_lexicon(read_lexicon(path).entries, path / "below.tsv")
        assert entries(path) == ENTRIES


class TestRealFiles:
    def test_both_versions_of_the_intensity_lexicon(self, real_data, tmp_path):
        old = read_lexicon(real_data / "nrc/NRC-AffectIntensity-Lexicon.txt").entries
        new = read_lexicon(real_data / "nrc/NRC-Emotion-Intensity-Lexicon-v1.txt").entries
        assert (len(old), old.word.nunique()) == (5_814 - 5, 4_192)  # Five rows score 0.
        assert new[new.emotion.isin(set(old.emotion))].values.tolist() == old.values.tolist()
        write_lexicon(old[old.emotion != "joy"], tmp_path / "modified.tsv")
        assert "may not be redistributed" in read_lexicon(tmp_path / "modified.tsv").origin.terms

    def test_emolex(self, real_data):
        lexicon = read_lexicon(real_data / "nrc/NRC-Emotion-Lexicon-Wordlevel-v0.92.txt")
        assert (len(lexicon.entries), len(lexicon.emotions)) == (8_265, 8)
        assert "true" in set(lexicon.entries.word)

    def test_copies_as_people_keep_them(self, real_data):
        folder = real_data / "nrc/variants"
        assert entries(folder / "emolex-commas.csv") == entries(folder / "emolex-crcrlf.txt")
        assert len(entries(folder / "eil-v1-noheader-crlf.txt")) == 1_001


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("l.jsonl", '{"word": "wild", "emotions": ["anger", "joy"]}'),
        ("l.csv", "word,emotions\nwild,\"['anger', 'joy']\"\n"),
    ],
)
def test_a_list_of_emotions(write, name, content):
    assert entries(write(content, name)) == [("wild", "anger", 1.0), ("wild", "joy", 1.0)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("word,emotion,strength\nwild,joy,80%\ncalm,joy,20%\n", "80%"),
        ("word,emotion,emotion 2\nwild,joy,anger\ncalm,joy,\n", "emotion 2"),
        ("word,anger,joy,glee\nwild,1,0,NA\ncalm,0,1,NA\nfun,0,1,0.5\n", "'NA'"),
    ],
)
def test_no_column_of_ratings_is_dropped_silently(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read_lexicon(write(content))


class TestTranslations:
    def test_entries_that_share_a_translation_are_joined(self):
        assert read_lexicon(Path(__file__).with_name("brought") / "translated-lexicon.txt").entries.values.tolist() == [
            ["loco", "anger", 1],
            ["loco", "joy", 1],
            ["terrible", "anger", 1],
            ["terrible", "fear", 1],
        ]

    def test_intensities_take_the_highest_score(self, write):
        header = "English Word\tEmotion\tEmotion-Intensity-Score\tSwahili Word\n"
        rows = "mad\tanger\t0.5\twazimu\nirate\tanger\t0.75\tWazimu\nzany\tjoy\t0.5\tNO TRANSLATION\n"
        lexicon = read_lexicon(write(header + rows, "Swahili-NRC-Emotion-Intensity-Lexicon-v1.txt"))
        assert lexicon.entries.values.tolist() == [["wazimu", "anger", 0.75]]
        assert "may not be redistributed" in lexicon.origin.terms

    @pytest.mark.parametrize(
        "header", ["English Word,anger,joy,German,Spanish", "English (en),anger,joy,X (de),Y (es)"]
    )
    def test_many_languages(self, write, header):
        path = write(f"{header}\nmad,1,0,wütend,loco\n")
        words = [read_lexicon(path, language=code).entries.word.item() for code in ("en", "de", "es")]
        assert words == ["mad", "wütend", "loco"]
        with pytest.raises(InputError, match="no column for"):
            read_lexicon(path, language="fr")


def test_only_a_lexicon_in_the_written_layout_is_replaced(write):
    frame = pd.DataFrame({"word": ["mad"], "emotion": "anger", "score": 0.5})
    with pytest.raises(InputError, match="not an earlier result"):
        write_lexicon(frame, path := write("text,label\nso mad,anger\n"))
    assert path.read_text() == "text,label\nso mad,anger\n"
    write_lexicon(frame, path := path.with_name("new.csv"))
    write_lexicon(frame.assign(score=0.25), path)
    assert read_lexicon(path).entries.score.item() == 0.25
