"""What `annotate STORE --save` writes is a reader that every analysis takes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import emostore
from analysis.annotate import fit, save
from analysis.readers import LayerMap, Reader
from benchmarks.generated import generated_store
from emostore.errors import EmostoreWarning
from emostore.inputs.records import Corpus, Origin
from emostore.selection.settings import Settings
from emostore.selection.study import select


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Two words that are praise in 80% of one forum's texts and 20% of the other's, and one that has no labels."""
    rows = []
    for number in range(300):
        word, forum = ("sick", "kill", "tax")[number % 3], "ab"[number % 2]
        label = "praise" if (number // 6 % 5 > 0) == (forum == "a") else "blame"
        rows.append((f"Line {number} has {word}.", (label,) * (word != "tax"), "", forum))
    corpus = Corpus(
        pd.DataFrame(rows, columns=["text", "labels", "split", "forum"]),
        ("blame", "praise"),
        Origin("made up", "", "", {}),
    )
    settings = replace(Settings(("sick", "kill", "tax"), match="exact", min_count=5), all_occurrences=True)
    return generated_store(
        tmp_path_factory.mktemp("labelled") / "s.zarr", select(corpus, None, settings), layers=2, dim=6
    )


@pytest.mark.parametrize("has_emotions", [True, False], ids=["on a reader", "on none"])
def test_the_labels_classes_are_compared_and_profiled(store, tmp_path, has_emotions):
    linear = LayerMap((1,), np.random.default_rng(0).normal(0, 0.1, (1, 6, 6)), np.array([0, 0, 0, 0, 0, -20.0]))
    start = Reader(store.select().model(), ("fear", "joy"), linear, linear) if has_emotions else None
    save(fit(store, reader=start), path := tmp_path / "r.npz")
    with pytest.warns(EmostoreWarning, match="Left out: 'tax'"):
        result = emostore.compare(store, by="forum", reader=path)
    rows = result.differences.query("measure == 'praise' and group == 'a'")
    assert sorted(rows["word"]) == ["kill", "sick"] and rows["difference"].tolist() == pytest.approx(
        [0.6] * 2, abs=0.05
    )
    assert ("joy" in set(result.differences.query("view == 'sentence'")["measure"])) == has_emotions
    profile = emostore.profile(store, reader=path, view="both")
    assert profile.words.query("view == 'word'")["p_praise"].tolist() == pytest.approx([0.5] * 2, abs=0.03)
    said = " ".join(each.text for each in [*result.findings(), *profile.findings()])
    assert "the leading emotion is" in said and ("Valence is" in said) == has_emotions
    assert "nan" not in said and result.plot().axes and profile.plot().axes
