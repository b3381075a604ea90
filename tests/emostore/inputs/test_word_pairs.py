import pytest

from emostore.errors import InputError
from emostore.inputs.similarity import read_opposites, read_word_pairs, table_encoding_flag


@pytest.fixture
def save(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.txt").write_text(text, encoding)
        return tmp_path / "table.txt"

    return write


@pytest.mark.parametrize(
    "text",
    [
        "word1\tword2\tPOS\tconc(w1)\tSimLex999\nnull\tvoid\tA\t3\t8.5\nRome\tcity\tN\t4\t2\n",
        "# A title\n# Word 1\tWord 2\tHuman (mean)\nnull\tvoid\t8.5\nRome\tcity\t2\n",
        "Word 1,Word 2,Human (mean),1,2\nnull,void,8.5,8,9\nRome,city,2,1,3\n",
        "My pairs\n\nleft;right;mean\r\nnull;void;8,5\r\n\r\nRome;city;2\r\n",
        ",word1,word2,score\n0,null,void,8.5\n1,Rome,city,2\n",
        "rating,word2,word1\n8.5,void,null\n2,city,Rome\n",
        "null void 8.5\nRome city 2\n",
    ],
)
def test_layouts_of_word_pairs(save, text):
    assert read_word_pairs(save(text)).to_numpy().tolist() == [["null", "void", 8.5], ["Rome", "city", 2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1,2\nc,d,3,4\n", "2 columns of numbers"),
        ("a,b,1\nc,d,high\n", "line 2.*'high'"),
        ("word1,word2,rating\na,b,n/a\nc,d,1\ne,f,2\n", "line 2.*'n/a'"),
        ("a,b,1\nc,,2\n", "line 2.*missing"),
        ('{"word1": "cut \\ud83d", "word2": "b", "rating": 1}', "line 1.*half of a character"),
        ("a,b\nc,d\n", "two words and a rating"),
        ("1,a,b,1\n2,c,d,2\n", "word1 and word2"),
    ],
)
def test_faulty_word_pairs(save, text, message):
    with pytest.raises(InputError, match=message):
        read_word_pairs(save(text))


@pytest.mark.parametrize(
    "text",
    [
        "joy,sadness\nlove,hate\n",
        "Emotion;Opposite\nJoy; SADNESS\n\nlove;hate",
        "joy sadness\nlove hate\n",
        "note,opposite,emotion\nx,sadness,joy\ny,hate,love\n",
    ],
)
def test_layouts_of_opposites(save, text):
    assert read_opposites(save(text)) == [("joy", "sadness"), ("love", "hate")]


@pytest.mark.parametrize("text", ["joy,sadness\nlove,Love\n", "joy,sadness\nlove\nanger,fear\n"])
def test_faulty_opposites(save, text):
    with pytest.raises(InputError, match="line 2"):
        read_opposites(save(text))


def test_an_encoding_error_names_the_tables_flag(save):
    with pytest.raises(InputError, match="table_encoding"), table_encoding_flag():
        read_opposites(save("colère,peur\n", "cp1252"))


def test_both_real_layouts_agree(real_data):
    folder = real_data / "similarity"
    for one, other, count in [
        ("SimLex-999.txt", "gensim-simlex999.txt", 999),
        ("wordsim353-combined.csv", "gensim-wordsim353.tsv", 353),
    ]:
        pairs = read_word_pairs(folder / one)
        assert len(pairs) == count
        assert pairs.equals(read_word_pairs(folder / other))
