import numpy as np
import pandas as pd

from benchmarks.codes import Population, _covers, _draw


def test_corrected_intervals_cover_where_a_biased_readers_do_not():
    rng = np.random.default_rng(0)
    codes = rng.normal(size=800)
    readings = (codes + rng.normal(size=800))[:, None]
    population = Population("made up", codes, np.zeros((800, 0), np.float32), readings, np.arange(800), 0)
    table = pd.DataFrame([_draw(population, 100, "biased", seed) for seed in range(150)])
    assert _covers(table, "corrected") >= 0.9 and _covers(table, "reader") < 0.1
    assert table["corrected_margin"].mean() < 0.85 * table["alone_margin"].mean()
