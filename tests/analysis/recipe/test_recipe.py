import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analysis.readers import load_reader
from analysis.recipe import examples, labels, public
from analysis.recipe.forms import FORMS, in_other_form
from analysis.recipe.lessons import Plan, Sources
from analysis.recipe.network import Training, fit_network
from analysis.recipe.rebuild import build

ROOT = Path(__file__).parents[3]
REMAN = """<corpus><document author="Nobody"><text>She was not glad, but afraid.</text><adjudicated><spans>
<span cbegin="0" cend="3" type="character">She</span>
<span cbegin="12" cend="16" type="joy" modifier="negated">glad</span>
<span cbegin="22" cend="28" type="fear">afraid</span><span cbegin="22" cend="28" type="surprise">afraid</span>
<span cbegin="1" cend="4" type="anger">misplaced</span>
</spans></adjudicated>
<other><spans><span cbegin="4" cend="7" type="joy">was</span></spans></other></document></corpus>"""


@pytest.fixture
def sources(tmp_path):
    with zipfile.ZipFile(tmp_path / "reman.zip", "w") as archive:
        archive.writestr("reman/reman-version1.0.xml", REMAN)
    targets = [{"from": 4, "to": 9, "polarity": 2.0}, {"from": 27, "to": 33, "polarity": 6.0}]
    row = {"sentence_normalized": "The mayor lied to the good doctor.", "targets": targets}
    (tmp_path / "train.jsonl").write_text(json.dumps(row))
    comments = pd.DataFrame({"text": ["So happy today", "Nine chairs"], "labels": [("joy",), ("neutral",)]})
    return Sources(
        comments, public.reman_spans(tmp_path / "reman.zip"), public.newsmtsc_targets(tmp_path / "train.jsonl")
    )


def test_the_public_corpora_become_examples(sources):
    fiction, news = examples.from_reman(sources.reman), examples.from_newsmtsc(sources.newsmtsc)
    assert fiction[["start", "joy", "fear", "surprise", "negated"]].to_numpy().tolist() == [
        [12, 1, 0, 0, 1],
        [22, 0, 0.5, 0.5, 0],
    ]
    assert news["towards"].tolist() == [-0.7, 0.7] and news["valence"].isna().all()


def test_the_labels_are_whole_and_hold_no_held_out_sentence():
    texts = pd.concat(
        labels.labelled_texts(labels.FOLDER / f"{name}.jsonl") for name in ("comments", "prose", "written")
    )
    spans, targets = labels.marks(texts, "spans"), labels.marks(texts, "targets")
    assert len(spans) >= 30_000 and len(targets) >= 5_000 and spans["negated"].notna().all()
    assert spans["valence"].between(-3, 3).all() and spans["arousal"].between(1, 5).all()
    assert (spans["end"] <= spans["text"].str.len()).all() and targets["towards"].between(-2, 2).all()
    held_out = pd.concat(map(labels.labelled_texts, (ROOT / "benchmarks/readers/held_out").glob("*.jsonl")))
    assert len(held_out) > 1_000 and set(held_out["text"].str.lower()).isdisjoint(texts["text"].str.lower())


@pytest.mark.parametrize("form", FORMS)
def test_a_span_follows_its_word_into_another_form(form):
    spans = pd.DataFrame({"text": "Straße: so Happy ", "start": [11, -1], "end": [16, -1]})
    word, whole = in_other_form(spans, pd.Series(form, spans.index)).itertuples()
    assert word.text != spans["text"][0] and word.text[word.start : word.end].lower() == "happy" and whole.start == -1


def test_the_network_learns_an_interaction_and_ignores_a_change_of_form():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.choice([-1.0, 1.0], (1_000, 2)), np.zeros(1_000)])
    targets = np.full((2_000, len(examples.TARGETS)), np.nan)
    valence = examples.TARGETS.index("valence")
    targets[:1_000, valence] = inputs[:, 0] * inputs[:, 1]  # as sarcasm reverses praise
    shouted, pairs = inputs + np.array([0, 0, 3]), np.array([(row, row + 1_000, 0) for row in range(1_000)])
    training = Training(hidden=16, epochs=25, rate=0.03, dropout=0)
    first, last = fit_network(np.vstack([inputs, shouted]), targets, np.ones(2_000), pairs, training)
    for each in (inputs, shouted):
        np.testing.assert_allclose(last(np.maximum(first(each), 0))[:, valence], targets[:1_000, valence], atol=0.1)


def test_a_teacher_and_its_student_are_built_from_an_empty_cache(sources, tmp_path):
    (tmp_path / "student").symlink_to(ROOT / "tests/frozen/model")
    small = {"revision": "", "layers": (1, 2), "labelled": {"comments": 30, "written": 30}, "reformed": 10}
    plans = [Plan(str(ROOT / "tests/frozen/model"), **small)]
    plans.append(Plan(str(tmp_path / "student"), **small, student=True, unlabelled=2, language="any"))
    build(plans, sources, tmp_path / "out", tmp_path / "cache", "cpu")
    teacher, student = (load_reader(tmp_path / "out" / f"{name}.npz") for name in ("model", "student"))
    assert teacher.has_towards and student.has_towards and student.knows("de") and not teacher.knows("de")
    assert not np.allclose(teacher.word.steps[0].weights, student.word.steps[0].weights)
