import bz2
import gzip
import lzma
import pickle
import struct
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors

from emostore.errors import EmostoreError, InputError
from emostore.progress import Progress
from emostore.vectors import WordVectors, check_destination, read, read_vectors, short_names, write_vectors

WORDS = ["the", "Joy", "#", "null", "007", "café", '"']
MATRIX = np.arange(21, dtype=np.float32).reshape(7, 3) / 4 - 2.125
GLOVE = "".join(f"{word} {a} {b} {c}\n" for word, (a, b, c) in zip(WORDS, MATRIX.tolist(), strict=True))
TEXT = "7 3\n" + GLOVE


def binary(end=b"\n", count=7):
    rows = (word.encode() + b" " + struct.pack("<3f", *row) + end for word, row in zip(WORDS, MATRIX, strict=True))
    return b"%d 3\n" % count + b"".join(rows)


class Notes(Progress):
    def __init__(self):
        self.text = ""

    def note(self, message):
        self.text += message


@pytest.fixture
def save(tmp_path):
    def write(content, name="vectors.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


def assert_sample(vectors):
    assert vectors.words == WORDS
    assert vectors.matrix.dtype == np.float32
    np.testing.assert_array_equal(vectors.matrix, MATRIX)


FORMS = {
    "glove.txt": GLOVE,
    "word2vec.txt": TEXT,
    "fasttext.vec": "7 3\n" + GLOVE.replace("\n", " \n"),
    "windows.txt": "\ufeff" + TEXT.replace("\n", "\r\n"),
    "blank-lines.txt": "\n" + TEXT.replace("\n", "\n\n"),
    "tabs.txt": TEXT.replace(" ", "\t"),
    "tab-after-word.txt": "".join(line.replace(" ", "\t", 1) for line in GLOVE.splitlines(keepends=True)),
    "wide-gaps.txt": GLOVE.replace(" ", "  "),
    "text-named.bin": TEXT,
    "original.bin": binary(),
    "gensim.bin": binary(end=b""),
    "binary-without-ending": binary(),
    "a.txt.gz": gzip.compress(GLOVE.encode(), mtime=0),
    "a.bin.GZ": gzip.compress(binary(), mtime=0),
    "a.txt.bz2": bz2.compress(TEXT.encode()),
    "a.txt.xz": lzma.compress(TEXT.encode()),
}


@pytest.mark.parametrize("block", [2, 500_000])
@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_vectors(save, monkeypatch, name, block):
    monkeypatch.setattr(read, "_BLOCK_VALUES", block)
    assert_sample(read_vectors(save(FORMS[name], name)))


def test_the_last_fields_are_the_vector_and_the_rest_is_the_word(save):
    vectors = read_vectors(save(". . . 0.1 0.2\n1\xa01/2 3 4\n\x85 5 6\nat a@b.org 7 8\n"))
    assert vectors.words == [". . .", "1\xa01/2", "\x85", "at a@b.org"]
    np.testing.assert_array_equal(vectors.matrix, np.float32([[0.1, 0.2], [3, 4], [5, 6], [7, 8]]))


def test_zip_members(tmp_path, monkeypatch):
    path = tmp_path / "glove" / "glove.6B.zip"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/3d.txt", GLOVE)
        archive.writestr("__MACOSX/._3d.txt", "")
    assert_sample(read_vectors(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("2d.txt", "a 1 2\n")
    assert_sample(read_vectors(path / "3d.txt"))
    with pytest.raises(InputError, match=r"holds 2d\.txt, folder/3d\.txt\. Name one"):
        read_vectors(path)
    with pytest.raises(EmostoreError, match=r"'4d\.txt'.*2d\.txt"):
        read_vectors(path / "4d.txt")
    monkeypatch.setenv("EMOSTORE_CACHE", str(tmp_path))
    monkeypatch.chdir(path.parent)
    assert read_vectors("glove/2d.txt").words == ["a"]


FAULTS = [
    ("a 1 2\nb 1\nc 1 2\n", r"line 2 \('b'\): 1 values where 2"),
    ("a 1 2\nb 1 2 3\nc 1 2\n", r"line 2 \('b'\): 3 values where 2"),
    ("a 1\nb 1 2\nc 1 2\n", r"line 1 \('a'\)"),
    ("a 1 2\nb\nc 1 2\n", r"line 2 \('b'\): 0 values"),
    ("a 1 2\nb 1 2c 1 2\nd 1 2\n", "line 2"),
    ("a 1 2\n\nb 1 x\nc 1 2\n", "line 3.*'x' is not a number"),
    ("2 3\na 1 2\nb 1 2\n", "line 2.*2 values where 3"),
    ("a 1 2\nb nan 2\n", "'b' holds nan"),
    ("a 1 2\nb 1e99 2\n", "'b' holds nan or infinity"),
    (GLOVE[:-3], "cut off in the last number of line 7"),
    (GLOVE[:-7], "line 7.*cut off"),
    ("8 3\n" + GLOVE, "cut off.*promises 8.*after 7"),
    ("6 3\n" + GLOVE, "more than the 6"),
    (binary()[:-5], "cut off.*promises 7.*after 6"),
    (binary(count=6), "more than the 6"),
    ("", "no word vectors"),
    ("0 3\n", "no word vectors"),
    ("word,x,y\na,1,2\n", "not a file of word vectors"),
    ("99999999999 300\n", "over the limit"),
    (struct.pack("<2i", 793712314, 12), r"fastText model.*\.vec"),
    (pickle.dumps({"vectors": [1.0]}), "a Python pickle.*never loaded.*save_word2vec_format"),
    (GLOVE.encode("cp1252"), "not utf-8 text.*`encoding`"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS)
def test_a_fault_is_named_with_its_file(save, content, message):
    with pytest.raises(InputError, match=rf"vectors\.txt.*{message}"):
        read_vectors(save(content))


@pytest.mark.parametrize("name", ["a.txt.gz", "a.txt.bz2", "a.txt.xz", "a.zip"])
def test_a_cut_off_archive_is_named(save, name):
    with pytest.raises(InputError, match=f"{name} is cut off"):
        read_vectors(save(FORMS.get(name, b"PK\3\4" * 9)[:-9], name))


def test_an_endless_line_is_refused(save):
    with pytest.raises(InputError, match="line 1: over 1,000,000"):
        read_vectors(save("1 " * 600_000))


def test_a_missing_final_line_break_is_noted(save):
    assert_sample(read_vectors(save(GLOVE.rstrip()), progress=(notes := Notes())))
    assert "line break" in notes.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(save, encoding):
    assert_sample(read_vectors(save(TEXT.encode(encoding)), encoding=encoding))


def test_lookup_prefers_the_exact_spelling_and_skips_other_languages_and_zeros():
    words = ["Joy", "joy", "Fear", "/c/af/rage", "/c/en/rage", "/c/en/ill_will", "blank", "joy"]
    matrix = np.float32([[1], [1], [1], [1], [1], [1], [0], [1]])
    asked = ["joy", "Joy", "fear", "rage", "ill will", "blank", "absent"]
    assert WordVectors(words, matrix).rows(asked).tolist() == [1, 0, 2, 4, 5, -1, -1]
    assert WordVectors(words, matrix, "af").rows(["rage", "ill will"]).tolist() == [3, -1]


@pytest.mark.parametrize(
    ("name", "layout", "options"),
    [
        ("a.txt", "auto", {}),
        ("a.vec.bz2", "auto", {}),
        ("a.bin", "auto", {"binary": True}),
        ("a.bin.gz", "auto", {"binary": True}),
        ("a.txt", "glove", {"no_header": True}),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_gensim_and_we_read_back_every_bit(tmp_path, name, layout, options):
    rng = np.random.default_rng(0)
    matrix = (rng.standard_normal((8, 40)) * 10.0 ** rng.integers(-12, 12, (8, 40))).astype(np.float32)
    write_vectors(WordVectors([*WORDS, ". . ."], matrix), tmp_path / name, layout=layout, progress=(notes := Notes()))
    theirs, ours = KeyedVectors.load_word2vec_format(tmp_path / name, **options), read_vectors(tmp_path / name)
    assert theirs.index_to_key == ours.words == [*WORDS, ".\xa0.\xa0."]
    np.testing.assert_array_equal(theirs.vectors, matrix)
    np.testing.assert_array_equal(ours.matrix, matrix)
    assert "no-break space" in notes.text
    assert ours.rows([". . ."]) == [7]


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    path = save(GLOVE)
    matrix = np.ones((5000, 1), np.float32)
    matrix[-1] = np.nan
    with pytest.raises(InputError, match="nan"):
        write_vectors(WordVectors(["w"] * 5000, matrix), path)
    assert path.read_text() == GLOVE
    assert list(tmp_path.iterdir()) == [path]


def test_destinations_that_are_refused(save, tmp_path):
    source = save(GLOVE)
    for path, message in [(source, "over the input"), (tmp_path, "folder"), (tmp_path / "a.zip", "zip")]:
        with pytest.raises(InputError, match=message):
            check_destination(path, source)


@pytest.mark.parametrize("content", ["text,label\nso mad,anger\n", "word\temotion\t0.5\n", "Chapter 1\n", b"\x89HDF\0"])
def test_only_vectors_are_replaced(save, content):
    vectors = WordVectors(WORDS, MATRIX)
    with pytest.raises(InputError, match="not an earlier result"):
        write_vectors(vectors, save(content))
    for name in ("glove.txt", "original.bin", "a.txt.gz"):
        write_vectors(vectors, save(FORMS[name], name))


def test_files_of_one_name_keep_their_folders():
    assert list(short_names(["a/v.txt", "b/v.txt", "c/w.txt"])) == ["a/v.txt", "b/v.txt", "w.txt"]


def test_real_samples_equal_gensim(real_data):
    paths = sorted((real_data / "vectors" / "samples").iterdir())
    assert len(paths) == 8
    for path in paths:
        encoding = "latin-1" if path.name.startswith("pang") else "utf-8"
        theirs = KeyedVectors.load_word2vec_format(
            path, binary=path.suffix == ".bin", no_header="glove" in path.name, encoding=encoding
        )
        ours = read_vectors(path, encoding=encoding)
        assert ours.words == theirs.index_to_key, path.name
        np.testing.assert_array_equal(ours.matrix, theirs.vectors)
