from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cosine
from scipy.stats import spearmanr

from analysis import shaver, similarity
from emostore.errors import EmostoreError
from emostore.vectors import WordVectors

WORDS = [*sorted(shaver.WORDS)[::2], "cup", "mug", "Rome"]
VECTORS = WordVectors(WORDS, np.random.default_rng(0).normal(0.5, 1, (len(WORDS), 6)).astype(np.float32))
PAIRS = pd.DataFrame(
    [("cup", "mug", 9), ("cup", "rome", 1), ("mug", "Rome", 1), ("cup", WORDS[0], 4), ("cup", "absent", 5)],
    columns=["first", "second", "rating"],
)


def mean_cosine(pairs):
    known = [[VECTORS.matrix[WORDS.index(word)] for word in pair] for pair in pairs if set(pair) <= set(WORDS)]
    return np.mean([1 - cosine(*pair) for pair in known]) if known else np.nan


def test_no_word_is_in_two_categories():
    assert sum(map(len, shaver.CATEGORIES.values())) == len(shaver.WORDS) == 133


def test_the_table_equals_a_loop_over_pairs():
    groups = shaver.CATEGORIES
    inside = np.nanmean([mean_cosine(combinations(words, 2)) for words in groups.values()])
    between = np.nanmean([mean_cosine(product(*two)) for two in combinations(groups.values(), 2)])
    rated = [("cup", "mug"), ("cup", "Rome"), ("mug", "Rome"), ("cup", WORDS[0])]
    expected = {
        "vectors": "all",
        "words": 67,
        "coverage": 67 / 133,
        "in_category": inside,
        "between": between,
        "margin": inside - between,
        "sadness_joy": mean_cosine(product(groups["sadness"], groups["joy"])),
        "anger_fear": mean_cosine(product(groups["anger"], groups["fear"])),
        "anger_sadness": mean_cosine(product(groups["anger"], groups["sadness"])),
        "mine": spearmanr([mean_cosine([pair]) for pair in rated], [9, 1, 1, 4]).statistic,
        "mine_pairs": 4,
    }
    spaces = {"all": VECTORS, "part": similarity.tested_part(VECTORS, {"mine": PAIRS})}
    whole, part = similarity.similarity(spaces, pairs={"mine": PAIRS}).to_dict("records")
    assert whole == pytest.approx(expected, abs=1e-6)
    assert part == whole | {"vectors": "part"}


def test_collapse_raises_in_category_similarity_but_not_the_margin():
    row = similarity.similarity({"one point": WordVectors(WORDS, np.ones((len(WORDS), 3), np.float32))}).iloc[0]
    assert (row["in_category"], row["margin"]) == pytest.approx((1, 0))


def test_what_cannot_be_measured_is_missing_and_not_zero():
    two = WordVectors(["joy", "glee"], np.float32([[1, 0], [1, 1]]))
    row = similarity.similarity({"two": two}, pairs={"p": PAIRS}).iloc[0]
    assert row["in_category"] == pytest.approx(0.5**0.5)
    assert row[["between", "margin", "anger_fear", "p"]].isna().all()
    assert row["p_pairs"] == 0


@pytest.mark.parametrize(
    ("spaces", "message"), [({}, "at least one"), ({"de": WordVectors(["wut"], np.ones((1, 2)))}, "de has 0 of")]
)
def test_nothing_to_compare(spaces, message):
    with pytest.raises(EmostoreError, match=message):
        similarity.similarity(spaces)


def test_the_figure_turns_a_rotated_space_back():
    rotation = np.linalg.qr(np.random.default_rng(1).standard_normal((6, 6)))[0]
    figure = similarity.similarity_figure({"before": VECTORS, "after": WordVectors(WORDS, -VECTORS.matrix @ rotation)})
    before, after = (np.vstack([dots.get_offsets() for dots in axes.collections]) for axes in figure.axes[:2])
    assert [axes.get_title() for axes in figure.axes[:2]] == ["before", "after"]
    assert before.shape == (67, 2)
    np.testing.assert_allclose(before, after, atol=1e-6)
