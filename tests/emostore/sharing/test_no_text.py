"""`export --no-text` leaves no running text, wherever in a store it might lie. HDF5 shows its strings uncompressed."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.generated import generated_store
from emostore.errors import EmostoreWarning
from emostore.inputs.catalog import CATALOG
from emostore.inputs.records import Corpus, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import select
from emostore.sharing.export import export
from emostore.sharing.merge import merge

ORIGIN = Origin("diaries", "Ours.", "", {})


def marked_store(path, marked, **options):
    """A store of texts whose spans are in square brackets."""
    texts, spans = [], []
    for text in marked:
        while "[" in text:
            start, end = text.index("["), text.index("]") - 1
            text = text.replace("[", "", 1).replace("]", "", 1)
            spans.append((len(texts), start, end, ("anger", "joy")[len(spans) % 2], f"a note on {text}"))
        texts.append(text)
    sentences = pd.DataFrame({"text": texts, "labels": [("joy",)] * len(texts), "split": ""})
    spans = pd.DataFrame(spans, columns=["sentence", "start", "end", "emotion", "remark"])
    study = select(Corpus(sentences, ("anger", "joy"), ORIGIN, spans), None, Settings(match="exact", min_count=1))
    return generated_store(path, study, layers=1, dim=4, **options)


def everything_in(store):
    return Path(store.location).read_bytes().decode(errors="ignore") + json.dumps(
        store.manifest.to_attributes(), ensure_ascii=False
    )


@pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")
def test_spans_that_are_sentences_or_clauses_lose_their_words_and_keep_their_vectors(tmp_path):
    running = {
        "[My landlord shouted at the children.]": "landlord",
        "Well, [zoe lied again] and left": "zoe",
        "[Mother wept].": "wept",
        "At noon, [granny fainted], they say": "granny",
        "So [this-is-all-about-my-divorce] here": "divorce",
        "他说[我今天被老板开除了]很难过": "老板",
        "A [" + "ab" * 30 + "] here": "abab",
    }
    phrases = [
        "I am [fed up] now",
        "[Fed up]!",
        "[Damn]!",
        "a [self-pitying] man",
        "とても[ストレス]です",
        "很[难过]啊",
    ]
    store = marked_store(tmp_path / "s", [*running, *phrases])
    with pytest.warns(EmostoreWarning, match="7 of the stored words are running text"):
        copy = export(store, tmp_path / "copy.h5", text=False)
    full = export(store, tmp_path / "full.h5")
    for trace in [*running.values(), "a note on"]:
        assert trace in everything_in(full)
        assert trace not in everything_in(copy).lower()

    kept = copy.occurrences.query("sentence >= 7")
    assert sorted(kept["form"]) == ["Damn", "Fed up", "fed up", "self-pitying", "ストレス", "难过"]
    assert copy.occurrences.query("sentence == 1")[["word", "form"]].to_numpy().tolist() == [["span_1_6_20"] * 2]
    for sentence in range(13):
        before, after = (each.select(sentence=sentence) for each in (store, copy))
        np.testing.assert_array_equal(after.vectors(), before.vectors())
        assert after.table["emotion"].tolist() == before.table["emotion"].tolist()
    assert export(copy, tmp_path / "again.h5", text=False).manifest == copy.manifest
    other = export(marked_store(tmp_path / "t", [*running, *phrases], models=["b"]), tmp_path / "b.zip", text=False)
    assert merge(tmp_path / "both.zip", copy, other).models == ["planted", "b"]


@pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")
def test_a_sentence_cannot_be_read_off_the_places_of_its_words(tmp_path):
    marked = ["[we] [never] [told] [her] [never]", "[father] [drinks].", "oh [dear] me, what a [mess] it is"]
    store = marked_store(tmp_path / "s", marked)
    copy = export(store, tmp_path / "copy.zip", text=False)
    starts = copy.occurrences.groupby("sentence")["start"].agg(list).tolist()
    assert starts == [[0, 1, 0, 0, 0], [0, 0], [3, 19]]
    np.testing.assert_array_equal(copy.vectors("planted"), store.vectors("planted"))


@pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")
def test_named_words_and_groups_leave_no_text_in_the_settings(tmp_path):
    texts = ["We are over the moon today", "She said the bank took our house, sadly", "Nothing", "Little"] * 3
    sentences = pd.DataFrame(
        {"text": [f"{text} {n}" for n, text in enumerate(texts)], "labels": [()] * 12, "split": ""}
    )
    sentences = sentences.assign(title=["Secret plans"] * 6 + ["Other plans"] * 6, document=[*"aabbccddeeff"])
    words = ("over the moon", "the bank took our house", "a clause that is not there")
    study = select(Corpus(sentences, (), ORIGIN), None, Settings(words=words, match="exact", by="title"))
    store = generated_store(tmp_path / "s", study, layers=1, dim=4, all_sentences=True)
    copy = export(store, tmp_path / "copy.h5", text=False)
    assert copy.settings.words == ("over the moon", "span_1_9_32")
    assert not any(trace in everything_in(copy) for trace in ("bank", "clause", "plans", "title"))
    assert copy.sentences["document"].tolist() == [*"112233445566"], "units stay, under numbers"

    part = export(store, tmp_path / "part.h5", words="over the moon")
    assert part.settings.words == ("over the moon",)
    pd.testing.assert_frame_equal(*(each.select().background()[["text", "title", "weight"]] for each in (part, store)))
    assert set(part.select().counts["word"]) == {"over the moon"}


@pytest.mark.parametrize(("kind", "name"), [("corpus", "semeval2018"), ("lexicon", "nrc-emolex")])
def test_an_export_with_restricted_text_names_the_flag(kind, name, study, tmp_path, notes):
    restricted = replace(study, **{kind: replace(getattr(study, kind), origin=CATALOG[name].origin({}))})
    store = generated_store(tmp_path / "s", restricted, layers=1, dim=4)
    export(store, tmp_path / "bare.zip", text=False, progress=notes)
    assert "--no-text" not in notes
    with pytest.warns(EmostoreWarning, match=rf"{CATALOG[name].title[:12]}.* may not be redistributed.*text=False"):
        export(store, tmp_path / "full.zip")
    without = export(store, tmp_path / "some.h5", lexicon=False, progress=notes)
    assert (without.has_text, without.lexicon, "--no-text" in notes) == (True, None, kind == "corpus")


@pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")
@pytest.mark.parametrize("more", [[], ["[My landlord shouted at the children.]"]], ids=["places withheld", "renamed"])
def test_each_use_keeps_its_id(tmp_path, more):
    store = marked_store(tmp_path / "s", ["[so] [bad], [so] [very] [bad] [bad] now", "not [bad]", *more])
    copy = export(store, tmp_path / "copy.h5", text=False)
    before, after = (
        dict(zip(each.select().table["use_id"], each.select().vectors(layer=0).tolist(), strict=True))
        for each in (store, copy)
    )
    assert before == after and len(after) == 7 + len(more)
