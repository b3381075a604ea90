from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.classifiers import tasks
from analysis.clustering.words import load_words
from benchmarks.generated import generated_store
from emostore.inputs.records import Corpus, Lexicon, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import select


@pytest.fixture(scope="session")
def store_of(tmp_path_factory):
    """Return a function from (text, labels, split) rows and (word, emotion, score) entries to a store."""

    def make(rows, entries=(), *, words=("damn",), min_count=1, emotions=(), **vectors):
        origin = Origin("made up", "Not to be passed on.", "", {})
        sentences = pd.DataFrame(rows, columns=["text", "labels", "split"])
        corpus = Corpus(sentences, tuple(sorted(set().union(*sentences["labels"]))), origin)
        lexicon = Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), origin) if entries else None
        settings = Settings(words, emotions, "exact", min_count=min_count, min_share=0, max_count=1000)
        return generated_store(tmp_path_factory.mktemp("made") / "s.zarr", select(corpus, lexicon, settings), **vectors)

    return make


@pytest.fixture
def permuted_pair(tmp_path, monkeypatch):
    """Return a function that writes a study twice, the second time with the first test set's labels permuted.

    The texts, the selected occurrences, the vectors and the splits are the same in both stores.
    """

    def make(study, task):
        first = generated_store(tmp_path / "first.zarr", study, signal=0, all_sentences=True)
        problem = tasks.load_task(first.select(), load_words(first.select()), task)
        ids = problem.sentences[problem.folds[0].test]
        labels = study.corpus.sentences["labels"].to_numpy().copy()
        labels[ids] = labels[np.random.default_rng(1).permutation(ids)]
        corpus = replace(study.corpus, sentences=study.corpus.sentences.assign(labels=labels))
        occurrences = study.occurrences.assign(emotion=[labels[each][0] for each in study.occurrences["sentence"]])
        permuted = replace(study, corpus=corpus, occurrences=occurrences)
        deal = tasks.deal
        monkeypatch.setattr(tasks, "deal", lambda _, *others: deal(problem.gold, *others))
        return first, generated_store(tmp_path / "second.zarr", permuted, signal=0, all_sentences=True)

    return make
