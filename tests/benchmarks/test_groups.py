from itertools import product

import numpy as np
import pandas as pd
import pytest

from analysis.groups.readings import Readings
from benchmarks import findings, groups


@pytest.fixture
def perfect_reader(monkeypatch):
    """Stand in for a store whose reader gives each use's label exactly, and whose authors differ."""
    rng, author = np.random.default_rng(0), np.arange(600) // 10
    joy = rng.random(600) < 0.5
    table = pd.DataFrame({"word": "sick", "emotion": np.where(joy, "joy", "fear"), "author": author, "split": "test"})
    scores = np.column_stack([rng.normal(size=60)[author] + rng.normal(0, 0.3, 600), joy, ~joy])
    pool = Readings(table, np.tile(scores, 2), tuple(product(("word", "sentence"), ("valence", "joy", "fear"))))
    monkeypatch.setattr(groups, "read_pool", lambda _: pool)


def test_truth_is_recovered_by_a_perfect_reader(perfect_reader):
    assert groups.truth("", rounds=10)[["r", "slope"]].to_numpy() == pytest.approx(np.ones((4, 2)))


def test_errors_catches_a_test_that_ignores_authors(perfect_reader):
    table = groups.errors("", unit="author", rounds=20)
    assert table["alarms"].mean() < 0.08 < 0.15 < table["t_test"].mean()
    assert table["covered"].iloc[-1] > 0.85


def test_uses_needed_match_cohens_table():
    assert [groups._needed(d) for d in (0.5, 0.8)] == [64, 26]


def test_a_round_of_false_findings_takes_the_unit_that_compare_finds(perfect_reader):
    pool = groups.read_pool("")
    table = pool.table.assign(text_id=np.arange(600), group=pool.table["author"] % 2)
    outcome = findings._outcome(Readings(table[["word", "text_id", "group", "author"]], pool.scores, pool.keys), None)
    assert (outcome["unit_found"], outcome["claims"]) == (1, 0)
