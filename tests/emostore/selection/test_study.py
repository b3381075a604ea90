import tracemalloc
from dataclasses import replace

import pandas as pd
import pytest

from emostore.errors import InputError, NotFoundError, TooLittleDataError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.records import Corpus, Lexicon, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import select

ORIGIN = Origin("test", "", "", {})


def corpus_of(*groups, spans=None, equal=False):
    """Repeat each text, with a number of its own unless the copies are to be `equal`."""
    rows = [(text, tuple(labels.split()), "") for text, labels, count in groups for _ in range(count)]
    rows = rows if equal else [(f"{text} {number}", *rest) for number, (text, *rest) in enumerate(rows)]
    labels = tuple(sorted({label for _, each, _ in rows for label in each}))
    return Corpus(pd.DataFrame(rows, columns=["text", "labels", "split"]), labels, ORIGIN, spans)


def lexicon_of(*words):
    entries = [(word, emotion, 0.5) for word in words for emotion in ("anger", "joy", "fear")]
    return Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), ORIGIN)


CORPUS = corpus_of(
    ("damn it, damn you", "anger", 6),
    ("the damn best", "joy", 4),
    ("damn both", "anger joy", 2),
    ("damn spider", "fear", 3),  # 3 of 17 labels: below the share
    ("damn table", "neutral", 5),
    ("lovely", "joy", 9),
    ("rude", "anger", 5),
    ("wild", "joy", 6),
    ("wild", "fear", 2),  # reaches the share but not the count, so "wild" is not a single-emotion word
    ("odd", "anger", 3),
    ("odd", "joy", 2),
    ("odd", "anger joy", 1),  # joy passes only with this sentence, which is then left out
)
LEXICON = lexicon_of("damn", "lovely", "rude", "wild", "odd")


def counts(study):
    return {(row.word, row.emotion): row.count for row in study.targets.itertuples()}


def test_the_rule_on_counts_worked_out_by_hand():
    study = select(CORPUS, LEXICON, Settings(min_count=3))
    assert study.settings.emotions == ("anger", "fear", "joy")
    assert counts(study) == {("damn", "anger"): 6, ("damn", "joy"): 4, ("lovely", "joy"): 9}
    assert study.targets["share"].tolist() == pytest.approx([8 / 17, 6 / 17, 1])
    assert study.targets["left_out"].tolist() == [2, 2, 0]
    assert study.words.values.tolist() == [["damn", "target"], ["lovely", "single"]]
    first = study.occurrences.iloc[0]
    assert (first.word, first.emotion, first.start, first.end, len(study.occurrences)) == ("damn", "anger", 0, 4, 19)


def test_without_a_lexicon_every_word_but_stop_words_is_a_candidate():
    corpus = corpus_of(("the crying 7 !", "joy", 3), ("the cried 7 !", "anger", 4), ("the crying", "neutral", 9))
    assert counts(select(corpus, None, Settings(min_count=3))) == {("cry", "anger"): 4, ("cry", "joy"): 3}
    assert select(corpus, None, Settings(min_count=3, match="stem")).words["word"].tolist() == ["crying"]
    german = corpus_of(("und der Wahnsinn", "freude", 3), ("und der Wahnsinn", "wut", 3))
    assert select(german, None, Settings(min_count=3, language="de")).words["word"].tolist() == ["wahnsinn"]


def test_samples_nest_and_follow_the_seed():
    corpus = corpus_of(("damn", "joy", 60), ("damn", "anger", 60))

    def sample(**options):
        return set(select(corpus, None, Settings(**options)).occurrences["sentence"])

    assert len(sample(max_count=10)) == 20
    assert sample(max_count=10) < sample(max_count=30)
    assert sample(max_count=10) == sample(max_count=10) != sample(max_count=10, seed=1)


def test_named_words_are_stored_whatever_their_labels(notes):
    study = select(CORPUS, None, Settings(words=("Damn", "wild", "rude", "odd", "zebra"), min_count=5), progress=notes)
    assert dict(study.words.values) == {"damn": "single", "odd": "other", "rude": "single", "wild": "single"}
    odd = study.occurrences.query("word == 'odd'")
    assert odd["emotion"].tolist() == ["", "anger", "anger", "anger", "joy", "joy"] and odd["sampled"].all()
    assert "Not in the corpus: zebra" in notes[0] and "odd (anger 4, joy 3)" in notes[1]


def test_an_entry_does_not_stand_for_its_lemma():
    corpus = corpus_of(("I want a long walk", "joy", 1), ("I want it; it took too long", "anger", 1))
    with pytest.raises(TooLittleDataError, match="No candidate"):
        select(corpus, lexicon_of("wan", "longing"), Settings(min_count=1))
    corpus = corpus_of(
        ("killing it", "joy", 1), ("I killed it", "anger", 1), ("singing", "joy", 1), ("sang", "fear", 1)
    )
    study = select(corpus, lexicon_of("kill", "killing", "sing", "singe"), Settings(min_count=1))
    assert dict(study.words.values) == {"kill": "target", "sing": "target"}


def test_german_nouns_are_told_from_verbs():
    texts = [
        "Der Krieg macht mir Angst",
        "Wir kriegen ein Baby",
        "Die Ängste bleiben",
        "Ich liebe dich",
        "Sie lieben uns",
    ]
    corpus = corpus_of(*zip(texts, ["fear", "joy", "sadness", "joy", "sadness"], [1] * 5, strict=True))
    study = select(corpus, None, Settings(("Krieg", "Angst", "lieben"), language="de", min_count=1, min_share=0))
    pairs = [("krieg", "fear"), ("angst", "fear"), ("angst", "sadness"), ("lieben", "joy"), ("lieben", "sadness")]
    assert counts(study) == dict.fromkeys(pairs, 1)


def test_equal_texts_count_once_under_all_their_labels():
    own = [(f"damn {n}", "joy" if n < 6 else "anger", 1) for n in range(9)]
    copies = [("damn you", "neutral", 1), ("damn you", "anger", 20), ("damn!", "joy", 1), ("damn!", "anger", 1)]
    study = select(corpus_of(*own, *copies, equal=True), None, Settings(min_count=3, max_count=4))
    assert study.targets[["count", "sampled", "left_out"]].values.tolist() == [[4, 4, 1], [6, 4, 1]]
    assert study.occurrences["weight"].tolist() == [1] * 4 + [1.5] * 4
    assert study.occurrences["sentence"].tolist()[:4] == [6, 7, 8, 10]
    with pytest.raises(TooLittleDataError, match="Equal texts count once"):
        select(corpus_of(("damn", "joy", 30), ("damn it", "anger", 30), equal=True))


def test_a_long_text_is_not_copied_for_each_use():
    corpus = corpus_of(
        (" ".join(f"w{n}" for n in range(3000)), "joy", 2), (" ".join(f"w{n}" for n in range(3000)), "fear", 2)
    )
    tracemalloc.start()
    study = select(corpus, None, Settings(match="exact", min_count=1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(study.occurrences) == 12_000 and peak < 40e6  # a copy for each would take 200 MB


def grouped(corpus, groups):
    return replace(corpus, sentences=corpus.sentences.assign(forum=groups))


def test_by_samples_each_group_and_its_other_text():
    corpus = grouped(
        corpus_of(("mad", "", 40), ("mad", "", 3), ("calm", "", 50)), ["a"] * 40 + ["b"] * 3 + ["a", "b"] * 25
    )
    study = select(corpus, None, Settings(words="mad", max_count=5, by="forum"))
    assert study.occurrences.groupby("stratum")["weight"].agg(list).to_dict() == {"a": [8] * 5, "b": [1] * 3}
    assert study.counts.values.tolist() == [["mad", "a", 40, 40, 65], ["mad", "b", 3, 3, 28]]
    assert study.background["group"].value_counts().to_dict() == {"a": 15, "b": 15}
    assert study.background["sentence"].min() >= 43 and len(study.sentence_ids) == 38
    with pytest.raises(InputError, match="ids and not groups"):
        select(grouped(corpus, [f"u{n}" for n in range(93)]), None, Settings(words="mad", by="forum"))


def test_by_keeps_the_rules_sample_and_the_true_shares_of_labels():
    corpus = grouped(CORPUS, ["a", "b"] * 24)
    plain, spread = (
        select(corpus, LEXICON, Settings(min_count=3, max_count=2, by=by)).occurrences for by in ("", "forum")
    )
    assert spread.loc[spread["sampled"], "sentence"].tolist() == plain["sentence"].tolist()
    damn = spread[spread["word"] == "damn"]
    assert damn.groupby("stratum")["weight"].sum().to_dict() == {"a": 10, "b": 10}
    assert damn.groupby("emotion")["weight"].sum()[["anger", "joy"]].tolist() == [6, 4]


def test_nearest_misses_name_a_flag_that_works():
    with pytest.raises(TooLittleDataError, match=r"damn \(anger 8, joy 6, fear 3\).*Try `min_count=4`"):
        select(CORPUS, LEXICON)
    assert "damn" in set(select(CORPUS, LEXICON, Settings(min_count=4)).words["word"])
    with pytest.raises(TooLittleDataError, match=r"min_share=0\.35"):
        select(CORPUS, LEXICON, Settings(min_count=1, min_share=0.9))
    with pytest.raises(TooLittleDataError, match="check `lexicon`"):
        select(CORPUS, lexicon_of("zebra"))


def test_all_occurrences_holds_every_use_and_marks_the_same_sample():
    capped = select(CORPUS, LEXICON, Settings(min_count=3, max_count=3)).occurrences
    every = select(CORPUS, LEXICON, Settings(min_count=3, max_count=3, all_occurrences=True)).occurrences
    damn = every[every["word"] == "damn"]
    assert damn["emotion"].value_counts().to_dict() == {"anger": 12, "": 7, "joy": 4, "fear": 3}
    pd.testing.assert_frame_equal(every[every["sampled"]].reset_index(drop=True), capped.assign(weight=1.0))


def test_a_corpus_without_labels_needs_words():
    corpus = corpus_of(("so mad", "", 5), ("calm", "", 1))
    with pytest.raises(InputError, match="`words`"):
        select(corpus)
    with pytest.raises(TooLittleDataError, match="Not in the corpus: sad"):
        select(corpus, None, Settings(words="sad"))
    study = select(corpus, None, Settings(words="mad", max_count=4))
    assert study.targets[["word", "count", "sampled"]].values.tolist() == [["mad", 5, 4]]
    assert len(study.occurrences) == 4


def test_marked_spans_keep_their_own_labels():
    spans = pd.DataFrame({"sentence": 0, "start": [0, 9, 19], "end": [4, 13, 22], "emotion": ["joy", "anger", "joy"]})
    corpus = corpus_of(("Damn it, damn you, yay", "anger joy", 1), spans=spans)
    study = select(corpus, None, Settings(min_count=1))
    rows = study.occurrences[["word", "emotion", "start"]].values.tolist()
    assert rows == [["damn", "anger", 9], ["damn", "joy", 0], ["yay", "joy", 19]]
    assert len(select(corpus).occurrences) == 3


def test_bad_settings_are_refused():
    with pytest.raises(NotFoundError, match="Did you mean 'anger'"):
        select(CORPUS, LEXICON, Settings(emotions=("angr", "joy")))
    for options in ({"min_share": 20}, {"max_count": 0}):
        with pytest.raises(InputError):
            Settings(**options)


def test_goemotions_counts(real_data):
    lexicon = read_lexicon(real_data / "nrc/NRC-AffectIntensity-Lexicon.txt")
    study = select(read_corpus(real_data / "goemotions"), lexicon, Settings(match="exact"))
    assert study.words["role"].value_counts().to_dict() == {"target": 35, "single": 35}
    assert (counts(study)["damn", "joy"], counts(study)["damn", "anger"]) == (181, 153)  # of 155, two are copies
