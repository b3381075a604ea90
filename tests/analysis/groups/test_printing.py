import pandas as pd
import pytest

import emostore
from analysis.readers import files


@pytest.fixture
def compare(whole, run, tmp_path):
    files.save(whole[1], tmp_path / "r.npz")
    return lambda *flags: run("compare", whole[0].location, "--by", "forum", "--reader", tmp_path / "r.npz", *flags)


def test_the_terminal_leads_with_findings_and_shows_each_contrast_once(compare):
    printed, rows = compare(), compare("--format", "json").rows
    lines = [line.split()[:4] for line in printed.out.splitlines() if line.startswith(("sick ", "kill "))]
    assert "“sick”" in printed.out.splitlines()[0]
    assert sorted(tuple(line[:3]) for line in lines) == sorted({(r["word"], r["view"], r["measure"]) for r in rows})
    assert len(rows) == 2 * len(lines) and f"all {len(rows)} rows" in printed.err


def test_three_groups_keep_every_row(whole):
    result = emostore.compare(whole[0], by="year", kind="groups", reader=whole[1])
    assert len(result.table(brief=True)) == len(result.differences)


def test_a_figure_that_cannot_be_drawn_does_not_cost_the_table(compare, tmp_path):
    result = compare("--figure", tmp_path / "f.png", "--plot", "curves", "--out", tmp_path / "t.csv")
    assert result.status == 2 and "A curve needs a trend" in result.err and not (tmp_path / "f.png").exists()
    assert "difference" in result.out and set(pd.read_csv(tmp_path / "t.csv")["group"]) == {"caring", "skating"}
