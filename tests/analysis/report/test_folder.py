import hashlib
from pathlib import Path

import pytest

from analysis.report import folder, report
from analysis.report.folder import RECORD, replace_report
from emostore.errors import InputError

NAMES = ["report.html", "tables/a.csv", "figures/b.png"]


def contents(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file() and p.name != RECORD}


def test_a_new_report_replaces_the_old_and_keeps_other_files(tmp_path):
    replace_report(tmp_path, dict.fromkeys(NAMES, b"old"))
    (tmp_path / "tables/mine.csv").write_bytes(b"mine")
    replace_report(tmp_path, {"report.html": b"new"})
    assert contents(tmp_path) == {"report.html": b"new", "tables/mine.csv": b"mine"}
    assert not (tmp_path / "figures").exists()


def test_an_edited_file_is_neither_replaced_nor_removed(tmp_path):
    replace_report(tmp_path, dict.fromkeys(NAMES, b"old"))
    (tmp_path / "tables/a.csv").write_bytes(b"edited")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"tables/a\.csv, changed since"):
        replace_report(tmp_path, {"report.html": b"new"})
    assert contents(tmp_path) == before


def test_an_interrupted_report_can_be_repeated(tmp_path, monkeypatch):
    replace_report(tmp_path, dict.fromkeys(NAMES, b"old"))
    write = folder._write

    def interrupted(path, data):
        if path.name == "a.csv":
            raise KeyboardInterrupt
        write(path, data)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(folder, "_write", interrupted)
        replace_report(tmp_path, dict.fromkeys(NAMES, b"second"))
    assert set(contents(tmp_path).values()) == {b"old", b"second"}
    replace_report(tmp_path, dict.fromkeys(NAMES, b"third"))
    assert contents(tmp_path) == dict.fromkeys(NAMES, b"third")


@pytest.mark.parametrize(
    ("mine", "message"),
    [("out/report.html", "never part of one"), ("out/figures", "not a folder"), ("out", "not a folder")],
)
def test_a_users_file_in_the_way_is_refused(planted, tmp_path, mine, message):
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_bytes(b"mine")
    with pytest.raises(InputError, match=message):
        report(planted, tmp_path / "out")
    assert contents(tmp_path) == {mine: b"mine"}


def test_a_report_goes_neither_into_its_store_nor_to_an_address(planted):
    with pytest.raises(InputError, match="part of the store"):
        report(planted, Path(planted.location) / "report")
    with pytest.raises(InputError, match="s3://bucket/report"):
        report(planted, "s3://bucket/report")


def test_a_record_cannot_name_a_file_outside_the_folder(tmp_path):
    (tmp_path / "mine.csv").write_bytes(b"mine")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / RECORD).write_text(f"{hashlib.sha256(b'mine').hexdigest()}  ../mine.csv\n")
    replace_report(tmp_path / "out", {"report.html": b"new"})
    assert (tmp_path / "mine.csv").read_bytes() == b"mine"
