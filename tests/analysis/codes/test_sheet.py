import openpyxl
import pandas as pd
import pytest

import emostore
from emostore.errors import InputError
from emostore.outputs.sheet_files import write_sheet


def test_a_sheet_is_blind_and_every_top_part_is_spread_over_words_and_groups(world):
    sheet = emostore.sheet(world.store, count=200, columns="threat,sense")
    assert list(sheet) == ["use_id", "left", "form", "right", "threat", "sense"] and sheet["threat"].isna().all()
    texts = world.uses.table.set_index("use_id")["text"][sheet["use_id"]]
    assert (sheet["left"] + sheet["form"] + sheet["right"]).tolist() == texts.tolist()
    drawn = world.truth.loc[sheet["use_id"]]
    for top in (40, 200):
        assert drawn[:top].groupby(["word", "forum"]).size().tolist() == [top // 4] * 4
    assert all(0.25 < (drawn["forum"][start::4] == "small").mean() < 0.75 for start in range(4))  # no place tells it
    other = emostore.sheet(world.store, count=200, seed=1)
    assert other["use_id"].isin(sheet["use_id"]).mean() < 0.4 and list(other)[4:] == ["code"]


@pytest.mark.parametrize("options", [{}, {"seed": 4321, "by": "shelf"}])
def test_a_second_sheet_continues_the_first_with_its_settings(world, tmp_path, options):
    whole = emostore.sheet(world.store, count=100, columns=["threat", "rude"], **options)
    emostore.sheet(world.store, out=tmp_path / "a.xlsx", count=60, columns=["threat", "rude"], **options)
    second = emostore.sheet(world.store, count=40, codes=tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(second, whole[60:].reset_index(drop=True))
    with pytest.raises(InputError, match="drawn with another"):
        emostore.sheet(world.store, codes=tmp_path / "a.xlsx", seed=5)


def test_no_command_writes_over_codes(world, run, tmp_path):
    path = tmp_path / "sheet.csv"
    for count in (5, 50):  # an empty sheet may be replaced
        result = run("sheet", world.store.location, "--out", path, "--count", count, "--columns", "threat")
        assert (result.status, result.out) == (0, "") and len(pd.read_csv(path)) == count
    assert "Choose fewer with --words" in result.err and path.read_bytes().startswith(b"\xef\xbb\xbfuse_id,")
    world.filled().to_csv(path, index=False)
    before = path.read_bytes()
    assert "holds codes" in run("sheet", world.store.location, "--out", path).err
    assert run("profile", world.store.location, "--out", path).err.startswith("--out")
    assert path.read_bytes() == before


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    sheet = pd.DataFrame({"use_id": ["u1"], "left": ["=1+1 \x07"], "form": ["007"], "right": [" -2"], "code": [None]})
    write_sheet(sheet, tmp_path / "s.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "s.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells[1:4]] == [("=1+1 \ufffd", "s"), ("007", "s"), (" -2", "s")]
    write_sheet(sheet, tmp_path / "s.csv")
    assert (tmp_path / "s.csv").read_text().splitlines()[1] == "u1,'=1+1 \x07,007,' -2,"


@pytest.mark.parametrize(
    ("options", "message"),
    [({"count": 0}, "at least 1"), ({"columns": "a,Left"}, "already"), ({"out": "s.pdf"}, "End it in")],
)
def test_unusable_settings_are_refused(world, options, message):
    with pytest.raises(InputError, match=message):
        emostore.sheet(world.store, **options)
