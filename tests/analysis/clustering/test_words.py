from dataclasses import replace

import numpy as np
import pytest

from analysis.clustering.words import load_words
from benchmarks.generated import generated_store
from emostore.errors import StoreError
from emostore.selection.study import select


def contents(words):
    return [(w.name, w.role, w.split, w.emotions, w.sentences.tolist(), w.labels.tolist()) for w in words]


def test_a_third_are_dev_and_rows_come_in_sentence_order(planted):
    words = load_words(planted.select(), ("target", "single"))
    assert sorted(word.role for word in words if word.split == "dev") == ["single"] * 3 + ["target"] * 3
    for word in words:
        assert (np.diff(word.sentences) > 0).all()
        assert planted.occurrences["emotion"][word.rows].tolist() == [word.emotions[n] for n in word.labels]
    other = load_words(planted.select(), ("target", "single"), seed=1)
    assert [word.split for word in other] != [word.split for word in words]
    assert [word.rows.tolist() for word in other] == [word.rows.tolist() for word in words]


@pytest.mark.parametrize("change", [{"max_count": 12}, {"min_count": 23}, {"min_share": 0.4}])
def test_another_selection_equals_a_fresh_extraction(change, sample_study, tmp_path):
    stricter = select(sample_study.corpus, sample_study.lexicon, replace(sample_study.settings, **change))
    stored = generated_store(tmp_path / "a", sample_study).select()
    fresh = generated_store(tmp_path / "b", stricter).select()
    assert contents(load_words(stored, **change)) == contents(load_words(fresh)) != contents(load_words(stored))


def test_missing_rows_name_the_command(sample_study, tmp_path):
    capped = select(sample_study.corpus, sample_study.lexicon, replace(sample_study.settings, max_count=10))
    with pytest.raises(StoreError, match=r"emostore extract STORE --max-count 20"):
        load_words(generated_store(tmp_path / "s", capped).select(), max_count=20)
