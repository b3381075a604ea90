import subprocess
import sys

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import emostore
from analysis.codes.agreement import resample_kappas
from analysis.codes.prediction import with_categories
from analysis.readers import load_reader
from emostore.errors import InputError, TooLittleDataError


@pytest.fixture(scope="module")
def taught(world, tmp_path_factory):
    path, sheet = tmp_path_factory.mktemp("taught") / "mine.npz", world.filled("threat,rude,sense", count=200)
    sheet["noise"] = np.random.default_rng(0).normal(size=200)
    return emostore.teach(world.store, codes=sheet, reader=world.reader, out=path), path, sheet


def test_each_column_becomes_a_measure_whose_reported_score_holds_for_the_other_uses(world, taught):
    result, path, sheet = taught
    read = load_reader(path).read(world.uses).set_axis(world.truth.index).drop(sheet["use_id"])
    truth, scores = world.truth.loc[read.index], result.accuracy.set_index(["measure", "method"])["score"]
    assert read["threat"].corr(truth["threat"]) == pytest.approx(scores["threat", "learnt"], abs=0.07)
    assert cohen_kappa_score(read["sense"], truth["sense"]) > 0.95 < scores["sense", "learnt"]
    assert read["rude"].between(0, 1).all() and read["rude"].mean() == pytest.approx(0.3, abs=0.03)
    assert scores["threat", "learnt"] > scores["threat", "reader alone"] > 0.3 > scores["threat", "nearby words"]
    assert [each.clear for each in result.findings()] == [True, True, True, False]
    assert result.curve.query("measure == 'threat'")["codes"].tolist() == [20, 40, 80, 160]
    assert result.plot().axes and result.plot("validation").axes


def test_a_learnt_measure_is_compared_and_a_learnt_category_is_a_column(world, taught):
    path = taught[1]
    result = emostore.compare(world.store, by="forum", adjust="sense", reader=path, measures="threat")
    assert set(result.differences["view"]) == {"coded"} and "uncorrected" in result.findings()[0].text
    by_sense = emostore.compare(world.store, by="Sense", reader=path)
    sizes = by_sense.differences.drop_duplicates(["word", "group"]).groupby("group")["n"].sum()
    assert sizes.to_dict() == pytest.approx(world.truth["sense"].value_counts().to_dict(), abs=20)
    assert not by_sense.differences["measure"].str.startswith("sense").any()
    profile = emostore.profile(world.store, reader=path)
    assert {"threat", "sense", "sense=aid", "use_id"} <= set(profile.uses)
    assert "threat" in set(profile.measures.query("view == 'coded'")["measure"])


def test_a_learnt_category_selects_uses(world, taught):
    aid = with_categories(world.uses, taught[0].reader, None, ["sense"]).select(sense="aid")
    assert (world.truth.loc[aid.table["use_id"], "sense"] == "aid").mean() > 0.98
    rows = emostore.compare(aid, by="forum", codes=taught[2], reader=world.reader, measures="threat").differences
    assert rows.query("group == 'small'")["difference"].tolist() == pytest.approx([1, 1], abs=0.35)


def test_what_a_reader_learnt_from_the_codes_does_not_pass_for_a_prediction_of_them(world, taught):
    _, path, sheet = taught
    both = [emostore.compare(world.store, by="forum", codes=sheet, reader=each) for each in (path, world.reader)]
    assert both[0].differences.equals(both[1].differences)


def test_a_model_with_no_reader_learns_from_chosen_codes_without_torch(world, tmp_path):
    chosen = world.truth.reset_index().nlargest(200, "year")[["use_id", "threat"]].rename(columns={"threat": "valence"})
    chosen.to_csv(tmp_path / "s.csv", index=False)
    code = "import sys, cli; sys.modules['torch'] = None; cli.main(sys.argv[1:])"
    arguments = ["teach", world.store.location, "--codes", tmp_path / "s.csv", "--out", tmp_path / "r.npz"]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)
    read = load_reader(tmp_path / "r.npz").read(world.uses)
    assert read["valence"].isna().all() and np.corrcoef(read["coded_valence"], world.truth["threat"])[0, 1] > 0.5
    assert set(emostore.compare(world.store, by="forum", reader=tmp_path / "r.npz").differences["view"]) == {"coded"}
    assert "uncorrected" in emostore.profile(world.store, reader=tmp_path / "r.npz").findings()[0].text


def test_refusals(world, tmp_path):
    with pytest.raises(TooLittleDataError, match="a measure needs 20"):
        emostore.teach(world.store, codes=world.filled(count=19), out=tmp_path / "r.npz")
    with pytest.raises(InputError, match="the codes are the teacher"):
        emostore.teach(world.store, codes=world.filled(), emotions="pride", out=tmp_path / "r.npz")
    assert not (tmp_path / "r.npz").exists()


def test_kappa_is_scikit_learns():
    rng = np.random.default_rng(0)
    true = rng.choice(3, 200, p=[0.6, 0.3, 0.1])
    guessed = np.where(rng.random(200) < 0.5, true, rng.integers(3, size=200))
    found = resample_kappas(np.eye(3)[true], [np.eye(3)[guessed], np.eye(3)[0 * true]], np.arange(200), 0)
    assert found.estimate == pytest.approx([cohen_kappa_score(true, guessed), 0])
