import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emostore.errors import InputError
from emostore.selection.matching import Matcher


def spans(text, word, match="exact", language="en"):
    matcher = Matcher(match, language)
    return [(start, end) for _, start, end in matcher.finder([matcher.key(word)])(text)]


def found(text, word, *options):
    return [text[start:end] for start, end in spans(text, word, *options)]


@pytest.mark.parametrize("match", ["exact", "lemma", "stem"])
def test_only_whole_words_match(match):
    assert spans("made me mad", "mad", match) == [(8, 11)]
    assert spans("used/abused", "used", match) == [(0, 4)]
    assert spans("damn it, damn you", "damn", match) == [(0, 4), (9, 13)]


@pytest.mark.parametrize("text", ["so mad", "(mad)", "#mad", ">mad", "sad/mad", "half-mad", "MAD!", "'mad'", "_mad_"])
def test_punctuation_and_case_do_not_hide_a_word(text):
    assert [each.lower() for each in found(text, "mad")] == ["mad"]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_folding_does_not_shift_offsets(form):
    text = unicodedata.normalize(form, "😭😭 İstanbul café… Straße so sad")
    assert spans(text, "sad") == [(len(text) - 3, len(text))]
    for word in ("istanbul", "CAFÉ", "strasse"):
        assert len(spans(text, word)) == 1
    assert spans(text, "cafe") == []


@pytest.mark.parametrize("match", ["exact", "lemma", "stem"])
@pytest.mark.parametrize("text", ["I won't", "I won’t", "he'll go"])
def test_contractions_are_words_of_their_own(text, match):
    assert spans(text, "won", match) == spans(text, "hell", match) == []


@pytest.mark.parametrize(
    ("text", "word", "match", "language", "expected"),
    [
        ("She cried and cries", "cry", "lemma", "en", ["cried", "cries"]),
        ("She cried", "cry", "exact", "en", []),
        ("so craziness", "crazy", "stem", "en", ["craziness"]),
        ("so so so", "sos", "lemma", "en", []),
        ("I will be willing", "willing", "stem", "en", ["willing"]),
        ("I want it, wanly", "wan", "lemma", "en", []),
        ("a long longing", "longing", "lemma", "en", ["longing"]),
        ("I like my liking", "liking", "lemma", "en", ["liking"]),
        ("singing, singed, sang", "sing", "lemma", "en", ["singing", "sang"]),
        ("singing, singed", "singe", "lemma", "en", ["singed"]),
        ("playing and swearing", "play", "lemma", "en", ["playing"]),
        ("bad, worse, worst, wrong", "bad", "lemma", "en", ["bad", "worse", "worst"]),
        ("Wir kriegen im Krieg, in Kriegen, ich krieg das", "Krieg", "lemma", "de", ["Krieg", "Kriegen"]),
        ("Wir kriegen im Krieg, in Kriegen", "krieg", "lemma", "de", ["Krieg", "Kriegen"]),
        ("Wir kriegen in Kriegen. Kriegst du?", "kriegen", "lemma", "de", ["kriegen", "Kriegen", "Kriegst"]),
        ("Die Ängste, die ANGST, die angst", "Angst", "lemma", "de", ["Ängste", "ANGST", "angst"]),
        ("meine ängste", "Angst", "lemma", "de", ["ängste"]),
        ("Ich liebe die Liebe, sie lieben", "lieben", "lemma", "de", ["liebe", "lieben"]),
        ("Ich liebe die Liebe", "Liebe", "lemma", "de", ["Liebe"]),
        ("Schlechte Laune", "schlecht", "lemma", "de", ["Schlechte"]),
        ("I gave  up. Give, up", "give up", "lemma", "en", ["gave  up"]),
        ("ok😭😭", "😭", "lemma", "en", ["😭", "😭"]),
        ("I ❤️ it 👍🏽", "❤", "exact", "en", ["❤️"]),
        ("I ❤️ it 👍🏽", "👍", "exact", "en", ["👍🏽"]),
        ("👨‍👩‍👧", "👩", "exact", "en", []),
        ("nice :) really", ":)", "lemma", "en", [":)"]),
        ("(see: ) or http://example.org/sad, :/ sad", ":/", "lemma", "en", [":/"]),
        ("(see: ) or :)", ":)", "lemma", "en", [":)"]),
        ("http://example.org/sad is Sad", "sad", "lemma", "en", ["Sad"]),
        ("ein schlechter Tag, schlechte Laune", "schlecht", "lemma", "de", ["schlechter", "schlechte"]),
        ("Sie grüßte", "grüßen", "lemma", "de", ["grüßte"]),
        ("ο ΦΌΒΟΣ του φόβου", "φόβος", "lemma", "el", ["ΦΌΒΟΣ", "φόβου"]),
        ("Sie weinte lange", "weinen", "lemma", "de", ["weinte"]),
        ("C'est l'amour", "amour", "lemma", "fr", ["amour"]),
        ("Какой УЖАС", "ужас", "stem", "ru", ["УЖАС"]),
        ("KIZGIN", "kızgın", "exact", "tr", ["KIZGIN"]),
        ("我很生气了", "生气", "exact", "zh", ["生气"]),
        ("मैं खुश हूँ, खुशी से", "खुश", "exact", "hi", ["खुश"]),
    ],
)
def test_forms_phrases_emoji_and_other_scripts(text, word, match, language, expected):
    assert found(text, word, match, language) == expected


def test_a_form_belongs_to_the_entry_of_its_spelling_or_else_of_its_lemma():
    entry_of = Matcher().lookup(["kill", "Killing", "longing", "give up"])
    written = ["killed", "KILLING", "long", "gave up", "kill them"]
    assert [entry_of(each) for each in written] == ["kill", "Killing", None, "give up", None]


@pytest.mark.parametrize("match", ["lemma", "stem"])
def test_an_unsupported_language_names_the_way_out(match):
    with pytest.raises(InputError, match="match='exact'"):
        Matcher(match, "xx")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(max_size=20), st.text(max_size=20))
def test_a_word_is_found_whatever_surrounds_it(before, after):
    text = f"{before}. Furious .{after}"
    assert (len(before) + 2, len(before) + 9) in spans(text, "furious")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(st.characters(max_codepoint=127), max_size=30), st.sampled_from(["en", "fr", "tr"]))
def test_ascii_is_cut_into_the_same_tokens_as_other_text(text, language):
    matcher = Matcher("exact", language)
    assert matcher.tokens(f"It's {text}") == matcher.tokens(f"It's {text} é")[:-1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("F*ck this bullsh*t, motherf*cker", ["F*ck", "this", "bullsh*t", "motherf*cker"]),
        ("s*** f**king f*ck*ng", ["s***", "f**king", "f*ck*ng"]),
        ("**so** *sad*okay happy*sad 2*3", ["so", "sad", "okay", "happy", "sad", "2", "3"]),
    ],
)
def test_stars_that_hide_letters_are_part_of_the_word(text, words):
    found = [text[start:end] for _, start, end in Matcher("exact").tokens(text)]
    assert [token for token in found if token not in "*,"] == words
