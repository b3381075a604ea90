"""Texts as a person would read them, and the record of the steps that made them so."""

import pytest

from emostore.inputs.corpus import read_corpus
from emostore.inputs.texts import read_texts


def corpus_of(text, **options):
    return read_corpus([text], require_labels=False, **options)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("didn&#39;t &amp; won&#x27;t &lt;3 caf&eacute;", "didn't & won't <3 café"),
        ("a &amp;lt; b", "a &lt; b"),
        ('not <a href="https://example.org/sad">at <b>all</b></a> glad <3<br>bye', "not at all glad <3\nbye"),
        ("<p>One</p><p>Two &lt;b&gt;</p>", "One\n\nTwo <b>"),
        ("price<quality so I am furious<br>never again", "price<quality so I am furious\nnever again"),
        ("<user> you are <b>sick</b> <sigh>", "<user> you are sick <sigh>"),
        ("if a<b and c>d<br>the <title> is sad", "if a<b and c>d\nthe <title> is sad"),
        ("<P class=a>so<!-- b --> <img src='c'/>sad<style>i {}</style><i hidden>d</i></P>", "so sad"),
    ],
)
def test_markup_gives_what_a_browser_shows(written, shown):
    corpus = corpus_of(written)
    assert (corpus.sentences.text[0], corpus.prepared) == (shown, ("markup",))
    verbatim = corpus_of(written, verbatim=True)
    assert (verbatim.sentences.text[0], verbatim.prepared) == (written, ())


@pytest.mark.parametrize(
    "text",
    [
        "this&nothing; AT&T; R&D;",
        "<user> I <3 you <sigh>",
        "if a<b and c>d",
        "milk\neggs\nbread",
        "sad -\nor not",
        " so  mad ",
    ],
)
def test_what_only_looks_like_markup_or_wrapping_stays(text):
    corpus = corpus_of(text)
    assert (corpus.sentences.text[0], corpus.prepared) == (text, ())


@pytest.mark.parametrize(
    ("broken", "language", "whole"),
    [
        ("un-\nhappy and fear-\r\n less", "en", "unhappy and fearless"),
        ("a bad-\ntempered Anglo-\nSaxon", "en", "a bad-tempered Anglo-Saxon"),
        ("TER-\nROR and ter¬\nror", "en", "TERROR and terror"),
        ("co-operate or co-\noperate", "en", "co-operate or co-operate"),
        ("un-\nglücklich", "de", "unglücklich"),
        ("un-\nhappy", "xx", "unhappy"),
    ],
)
def test_words_that_a_line_break_cuts_in_two(broken, language, whole):
    corpus = corpus_of(broken, language=language)
    assert (corpus.sentences.text[0], corpus.prepared) == (whole, ("wrapping",))


def test_a_wrapped_cell_is_unwrapped():
    text = "The carriage came at dusk. She was not\nafraid of her uncle. He had been away\nfor years.\n\nThe end"
    assert corpus_of(text).sentences.text[0] == text.replace("\n", " ", 2)


def test_a_text_with_spans_stays_as_they_count_it():
    corpus = read_corpus([{"text": "a &amp; mad", "label": [[8, 11, "anger"]]}])
    assert (corpus.sentences.text[0], corpus.prepared) == ("a &amp; mad", ())


def test_strings_that_are_given_to_annotate_keep_their_offsets():
    assert [each.text for each in read_texts(["a &amp; b"])] == ["a &amp; b"]


@pytest.mark.parametrize(
    "post", ["@bob {}", "#fail {}", "https://t.co/x {}", "{} #angry", "{} https://t.co/x", "{} 😡", "{} ❤️", "{} @bob"]
)
def test_posts_of_one_length_are_not_wrapped_prose(write, post):
    lines = [post.format(f"train {n} is late again. Nobody tells us anything at all") for n in range(4)]
    assert [each.text for each in read_texts(write("\n".join(lines), "posts.txt"))] == lines
