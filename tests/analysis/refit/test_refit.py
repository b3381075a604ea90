from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.refit import OURS, PAPER, FitSettings, choose_settings, neighbours, refit
from analysis.refit.constraints import constraints
from analysis.refit.objective import ATTRACT, PRESERVE, REPEL, list_terms, word_gradient
from benchmarks.static_vectors import descent_pair, generate, refit_pair
from emostore.errors import EmostoreError, InputError
from emostore.inputs.records import Lexicon, Origin
from emostore.vectors import WordVectors


def lexicon(*entries):
    return Lexicon(pd.DataFrame(entries, columns=["word", "emotion", "score"]), Origin("test", "", "", {}))


def circle(**degrees):
    angles = np.radians(list(degrees.values()))
    return WordVectors(list(degrees), 3 * np.float32([np.cos(angles), np.sin(angles)]).T)


def angles(result):
    matrix = result.vectors.matrix
    return dict(zip(result.vectors.words, np.degrees(np.arctan2(matrix[:, 1], matrix[:, 0])).tolist(), strict=True))


def turn(pull):
    """The degrees that a unit vector turns when a step of 0.1 times `pull` is added at right angles."""
    return np.degrees(np.arctan(0.1 * pull))


def test_the_loss_and_gradient_match_the_equations_and_their_finite_differences():
    rng = np.random.default_rng(0)
    unit = rng.standard_normal((12, 5))
    unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    pairs = np.array([rng.choice(12, 2, replace=False) for _ in range(60)])
    kind, weight = np.repeat([ATTRACT, REPEL, PRESERVE], 20), rng.integers(1, 9, 60) / 4
    original = rng.integers(1, 16, 20) / 8

    def equations(vectors):
        u, v = vectors[pairs[:, 0]], vectors[pairs[:, 1]]
        d = 1 - (u * v).sum(axis=1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1)
        parts = [np.maximum(0, d[:20]), np.maximum(0, 1 - d[20:40]), np.abs(d[40:] - original)]
        return (weight.reshape(3, 20) * parts).sum(axis=1)

    terms = list_terms(12, pairs, kind, np.concatenate([np.ones(20), np.zeros(20), 1 - original]), weight, weight)
    gradient, loss = np.empty((12, 5)), np.zeros(3)
    for word in range(12):
        word_gradient(unit, terms, word, gradient[word], loss)
    nudges = 1e-6 * np.eye(60).reshape(60, 12, 5)
    numeric = [(equations(unit + nudge) - equations(unit - nudge)).sum() / 2e-6 for nudge in nudges]
    np.testing.assert_allclose(loss, equations(unit))
    np.testing.assert_allclose(gradient.ravel(), numeric, atol=1e-7)


def test_one_step_worked_by_hand():
    vectors = circle(joy=0, glee=90, sadness=150, table=-90)
    result = refit(vectors, lexicon(("glee", "joy", 1), ("absent", "joy", 1)), FitSettings(epochs=1))
    sine = np.sin(np.radians(60))
    expected = {"joy": turn(1), "glee": 90 - turn((1 + sine) / 2), "sadness": 150 + turn(sine), "table": -90}
    assert angles(result) == pytest.approx(expected, abs=1e-4)
    np.testing.assert_allclose(np.linalg.norm(result.vectors.matrix, axis=1), 3, rtol=1e-6)
    assert result.losses.iloc[0].to_dict() == pytest.approx(
        {"epoch": 0, "attract": 1, "repel": 0.5, "preserve": 0, "loss": 1.5}
    )
    assert result.losses["loss"][1] < 1.5
    assert (result.lexicon_words, result.covered_words, result.moved_words) == (2, 1, 3)


@pytest.mark.parametrize("pair", [refit_pair, descent_pair])
def test_twenty_epochs_equal_a_plain_loop_over_the_whole_vocabulary(pair):
    ours, peer = pair(words=1500, dimensions=60)
    np.testing.assert_allclose(ours(), peer(), atol=1e-5)


def test_movement_travels_one_link_an_epoch_and_other_words_keep_their_bits():
    vectors = circle(joy=-90, sadness=-160, glee=0, near=30, further=60, furthest=90, alone=150)
    vectors = WordVectors([*vectors.words, "zeros"], np.vstack([vectors.matrix, np.float32([0, 0])]))
    original = vectors.matrix.copy()
    for epochs, count in [(0, 0), (1, 1), (2, 2), (3, 3), (4, 4), (20, 4)]:
        fitted = refit(vectors, lexicon(("glee", "joy", 1)), FitSettings(epochs=epochs)).vectors.matrix
        assert (fitted != original).any(axis=1)[2:].tolist() == [True] * count + [False] * (6 - count)
    np.testing.assert_array_equal(vectors.matrix, original)


@pytest.mark.parametrize("hops", [1, 2, 100])
@pytest.mark.parametrize("check_cost", [0, 6000])
def test_the_outward_search_equals_brute_force(monkeypatch, hops, check_cost):
    monkeypatch.setattr(neighbours, "_CHECK_COST", check_cost)
    monkeypatch.setattr(neighbours, "_QUERIES", 7)
    monkeypatch.setattr(neighbours, "_KEYS", 23)
    unit = np.random.default_rng(1).standard_normal((300, 7))
    unit = (unit / np.linalg.norm(unit, axis=1, keepdims=True)).astype(np.float32)
    close = (unit.astype(float) @ unit.astype(float).T >= 0.83) & ~np.eye(300, dtype=bool)
    searched = np.arange(300) % 10 == 3
    seeds = np.flatnonzero(searched)
    for _ in range(hops - 1):
        searched |= close[searched].any(axis=0)
    expected = np.argwhere(np.triu(close & (searched[:, None] | searched))).tolist()
    assert 30 < len(expected) < close.sum() / 2
    assert sorted(np.sort(neighbours.neighbour_pairs(unit, seeds, 0.17, hops)).tolist()) == expected


def test_too_many_neighbours_are_refused(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_PAIRS", 100)
    with pytest.raises(InputError, match="Lower `radius`"):
        refit(*generate(200, 4))


def pairs_of(entries, **settings):
    table = constraints(lexicon(*entries).entries, [("anger", "fear"), ("joy", "sadness")], FitSettings(**settings))
    return {("+" if row.attract else "-") + row.emotion: row.weight for row in table.itertuples() if row.word == "w"}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("repel", "-anger -fear"),
        ("attract", "+anger +fear"),
        ("drop", ""),
        ("both", "+anger +fear -anger -fear"),
        ("strongest", "+anger -fear"),
    ],
)
def test_rules_for_conflicting_pairs(rule, expected):
    entries = [("w", "anger", 0.9), ("w", "fear", 0.6), ("w", "sadness", 0.3)]
    assert pairs_of(entries, conflicts=rule) == dict.fromkeys([*expected.split(), "+sadness", "-joy"], 1)


@pytest.mark.parametrize("scale", [1, 100])
def test_weights_follow_scores_on_any_scale(scale):
    entries = [("top", "joy", scale), ("w", "anger", 0.8 * scale), ("w", "disgust", 0.4 * scale)]
    assert pairs_of(entries, intensity=2, focus=1, contrast=0.5) == pytest.approx(
        {"+anger": 0.64, "-fear": 0.64, "+disgust": 0.16 * 0.5, "-joy": 0.32, "-sadness": 0.32}
    )


def test_weights_and_margins_reach_the_step():
    vectors, words = circle(joy=0, glee=90, sadness=150), lexicon(("glee", "joy", 0.5), ("joy", "joy", 1))
    sine = np.sin(np.radians(60))
    for settings, pull in [
        (FitSettings(attract=3), (3 + sine) / 4),
        (FitSettings(repel=0, intensity=1), 0.5),
        (FitSettings(attract_margin=1.1), sine),
        (FitSettings(repel_margin=0.4), 1),
    ]:
        assert angles(refit(vectors, words, replace(settings, epochs=1)))["glee"] == pytest.approx(90 - turn(pull))


def test_a_held_out_word_is_fitted_as_if_the_lexicon_lacked_it():
    vectors, words = generate(400, 30)
    held = list(words.entries["word"][:10])
    without = replace(words, entries=words.entries[~words.entries["word"].isin(held)])
    result = refit(vectors, words, OURS, hold_out=held)
    np.testing.assert_array_equal(result.vectors.matrix, refit(vectors, without, OURS).vectors.matrix)
    assert result.held_out_words == 10
    assert not np.array_equal(result.vectors.matrix, refit(vectors, words, OURS).vectors.matrix)


def test_spread_moves_an_unrated_word_by_a_share_of_its_neighbours_move():
    vectors = circle(joy=-90, sadness=-150, glee=0, near=40, far=100)
    fitted = refit(vectors, lexicon(("glee", "joy", 1)), FitSettings(epochs=3, spread=0.5)).vectors.matrix
    weight = (1 - (1 - np.cos(np.radians(40))) / 0.5) ** 4
    expected = vectors.matrix[3] + weight / (weight + 0.01) * (fitted[2] - vectors.matrix[2])
    np.testing.assert_allclose(fitted[3], 3 * expected / np.linalg.norm(expected), rtol=1e-5)
    assert fitted[2, 1] < -0.5
    np.testing.assert_array_equal(fitted[4], vectors.matrix[4])


def test_a_users_opposites_replace_plutchiks():
    vectors = circle(joy=0, glee=90, boredom=150)
    result = refit(vectors, lexicon(("glee", "joy", 1)), FitSettings(epochs=1), opposites=[("boredom", "joy")])
    assert angles(result)["boredom"] > 154


@pytest.mark.parametrize(
    ("entry", "opposites", "message"),
    [
        (("glee", "joy", 1), None, "emotion 'sadness'"),
        (("glee", "awe", 1), None, "emotion 'awe'"),
        (("freude", "joy", 1), None, "None of the lexicon's 1 words"),
        (("glee", "joy", 1), [("love", "hate")], "`opposites` names none"),
    ],
)
def test_what_is_missing_is_named(entry, opposites, message):
    with pytest.raises(EmostoreError, match=message):
        refit(circle(joy=0, glee=90), lexicon(entry), opposites=opposites)


def test_choosing_settings():
    assert (PAPER.epochs, PAPER.radius, PAPER.step, PAPER.conflicts) == (20, 0.2, 0.1, "repel")
    assert choose_settings(epochs=None) == PAPER
    assert choose_settings("ours", spread=0, step=None) == replace(OURS, spread=0)
    for change in ({"epochs": -1}, {"radius": float("nan")}, {"repel_margin": 3}, {"conflicts": "skip"}):
        with pytest.raises(EmostoreError, match=f"`{next(iter(change))}`"):
            choose_settings(**change)


def test_the_last_loss_is_that_of_the_vectors_as_written():
    vectors = circle(joy=0, sadness=180, glee=80, cheer=90, table=270)
    result = refit(vectors, lexicon(("glee", "joy", 1.0)), choose_settings("ours", repel=0.0))
    before, after = (each.unit(each.rows(["joy", "glee", "cheer"])) for each in (vectors, result.vectors))
    attract = max(0, 1 - OURS.attract_margin - after[0] @ after[1])
    preserve = 2 * abs(after[1] @ after[2] - before[1] @ before[2])
    assert result.losses.iloc[-1][["attract", "preserve"]].tolist() == pytest.approx([attract, preserve], abs=1e-5)
