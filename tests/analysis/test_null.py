"""On stores whose labels are random, no analysis may claim a lead more often than its intervals allow.

An analysis joins with a line in `ANALYSES`. Set EMOSTORE_NULL_STORES to try more stores of each kind.
"""

import os
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import emostore
from analysis.annotate import evaluate
from analysis.classifiers.scoring import _guesses
from analysis.codes.teaching import learn_measures
from analysis.readers import LayerMap, Reader
from analysis.report.contents import Options, analyse
from benchmarks.generated import generated_store
from emostore.inputs.records import Corpus, Lexicon, Origin
from emostore.progress import SILENT
from emostore.selection.settings import Settings
from emostore.selection.study import select

ANALYSES = {
    "cluster": lambda uses: [emostore.cluster(uses)],
    "bias": lambda uses: [emostore.bias(uses)],
    "abic": lambda uses: [emostore.abic(uses.name)],  # it needs the words with one emotion too
    "classify": lambda uses: [emostore.classify(uses, layers=1, task="single" if uses.partial_words else "multi")],
    "annotate": lambda uses: [evaluate(uses)],
    "probe": lambda uses: [emostore.probe(uses, target=target, layers=1) for target in ("labels", "rating")],
    "compare": lambda uses: [compared(uses)],
    "compare --codes": lambda uses: [compared(uses, codes=coded(uses))],
    "teach --codes": lambda uses: [learn_measures(uses, coded(uses), Reader.blank(uses.model()), None, 0, SILENT)],
    "report": lambda uses: [each.result for each in analyse(uses, Options(layers=1, jobs=1), SILENT).sections],
}
KINDS = ["plain", "repeated texts", "rare class", "multi-label"]
STORES = int(os.environ.get("EMOSTORE_NULL_STORES", "2"))
WORDS, PLAIN, CUES = ([f"{kind}{n}" for n in range(9)] for kind in ("word", "plain", "cue"))
EMOTIONS, DIM = ("anger", "fear", "joy"), 32

pytestmark = pytest.mark.filterwarnings("ignore::emostore.errors.EmostoreWarning")


def null_study(kind, seed):
    """Return a study in which a text's label, rating and forum have nothing to do with its words or its vectors.

    Apart from those, in the forum `plain`, are words that always have one emotion.
    """
    rng, rows, seen = np.random.default_rng([seed, KINDS.index(kind)]), [], set()
    shares = [0.48, 0.04, 0.48] if kind == "rare class" else [1 / 3] * 3
    for number in range(60 * len(WORDS)):
        labels = {
            str(rng.choice(EMOTIONS, p=shares)) for _ in range(rng.integers(1, 3) if kind == "multi-label" else 1)
        }
        text, rating = f"Line {number} has {WORDS[number % len(WORDS)]} and {rng.choice(CUES)}.", f"{rng.normal():.2f}"
        pair = (number % len(WORDS), *labels)
        copies = 20 if kind == "repeated texts" and pair not in seen else 1  # a retweet for each word and label
        seen.add(pair)
        for _ in range(copies):
            author, split = rng.integers(60), rng.choice(["train", "dev", "test"], p=[0.5, 0.2, 0.3])
            rows.append((text, tuple(sorted(labels)), str(split), rating, f"a{author}", f"forum{author % 2}"))
    for number in range(30 * len(PLAIN)):
        rows.append((f"Line {number} has {PLAIN[number % len(PLAIN)]}.", (EMOTIONS[number % 3],), "", "", "", "plain"))
    origin, columns = Origin("generated", "", "", {}), ["text", "labels", "split", "rating", "author", "forum"]
    entries = [(word, str(rng.choice(EMOTIONS)), rng.uniform(0.1, 1)) for word in WORDS + CUES]
    lexicon = Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), origin)
    settings = Settings((*WORDS, *PLAIN), EMOTIONS, "exact", min_count=3, min_share=0, all_occurrences=True)
    if kind == "plain":  # as by default, only a sample is stored, of the emotions that each word has often enough
        settings = replace(settings, min_share=0.32, all_occurrences=False)
    return select(Corpus(pd.DataFrame(rows, columns=columns), EMOTIONS, origin), lexicon, settings)


def null_uses(path, kind, seed):
    """Return the uses with random labels. Like a model's, their vectors show the word and are equal for equal texts."""
    study = null_study(kind, seed)
    texts = pd.factorize(study.corpus.sentences["text"])[0]
    words = pd.factorize(study.corpus.sentences["text"].drop_duplicates().str.split().str[3])[0]

    def vectors(view, layer):
        rng = np.random.default_rng([seed, KINDS.index(kind), layer, len(view)])
        by_text = rng.normal(size=(len(words), DIM)) + 3 * rng.normal(size=(words.max() + 1, DIM))[words]
        return by_text[texts[study.occurrences["sentence"]] if view == "word" else texts]

    return generated_store(path, study, layers=2, dim=DIM, all_sentences=kind != "plain", vectors=vectors).select(
        forum=["forum0", "forum1"]
    )


def coded(uses):
    """Return a sheet of three words, filled with the texts' random ratings."""
    sheet = emostore.sheet(uses, count=120, words=WORDS[:3])
    return sheet.assign(code=uses.table.set_index("use_id")["rating"][sheet["use_id"]].to_numpy())


def compared(uses, **options):
    """Compare forums by a random reader; or, in a sample that was drawn by label, the labels."""
    linear = LayerMap(
        (1,), np.random.default_rng(0).normal(size=(1, DIM, len(EMOTIONS) + 4)), np.zeros(len(EMOTIONS) + 4)
    )
    groups = {"by": "emotion"} if uses.partial_words else {"by": "forum", "unit": "author"}
    return emostore.compare(uses, reader=Reader(uses.model(), EMOTIONS, linear, linear), **groups, **options)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("null")
    return {kind: [null_uses(folder / f"{kind} {n}.zarr", kind, n) for n in range(STORES)] for kind in KINDS}


def excess_claims(analysis, stores):
    """Return a result's claims on one kind of store, or on all together, where they are too many to be luck."""
    verdicts = defaultdict(list)
    for kind, own in stores.items():
        for result in (result for uses in own for result in analysis(uses)):
            for group in (kind, "all"):
                verdicts[result.title(), group] += [each for each in result.findings() if each.clear is not None]
    assert any(verdicts.values()), "The analysis never gave a verdict."
    claims = {key: [each.text for each in own if each.clear] for key, own in verdicts.items()}
    # A lead is claimed from one side of a 95% interval.
    return {key: own for key, own in claims.items() if own and len(own) > binom.ppf(0.99, len(verdicts[key]), 0.025)}


@pytest.mark.parametrize("name", ANALYSES)
def test_no_lead_is_claimed_on_random_labels(stores, monkeypatch, name):
    monkeypatch.setattr("analysis.statistics.RESAMPLES", 400)
    assert excess_claims(ANALYSES[name], stores) == {}


@pytest.mark.parametrize(
    ("kind", "task", "target", "fault"),
    [
        ("repeated texts", "single", "tasks.distinct_texts", lambda table, *_: table),
        ("multi-label", "multi", "scoring._guesses", lambda task: _guesses(replace(task, multi_label=False))),
        ("plain", "single", "scoring._guesses", lambda task: _guesses(replace(task, among="all"))),
    ],
    ids=["copies count as evidence", "answering every label is no control", "the sampled word is no control"],
)
def test_the_suite_catches_a_fault(stores, monkeypatch, kind, task, target, fault):
    monkeypatch.setattr(f"analysis.classifiers.{target}", fault)
    assert excess_claims(lambda uses: [emostore.classify(uses, task=task, layers=1)], {kind: stores[kind]})
