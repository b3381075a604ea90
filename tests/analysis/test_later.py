import os
import signal
import subprocess
import time

import pytest

from analysis.later import second_process
from emostore.errors import EmostoreError


def wait_for(path):
    deadline = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_calls_run_in_another_process_that_ends_with_the_block(tmp_path, monkeypatch):
    (tmp_path / "analysis.py").write_text("raise SystemExit('This is a script of the user.')")
    monkeypatch.chdir(tmp_path)
    with second_process("os") as later:
        pid, failing, long = later(os.getpid), later(int, "x"), later(bytes.upper, b"a" * 5_000_000)
        later(os.mkdir, tmp_path / "begun")
        wait_for(tmp_path / "begun")
        assert long() == b"A" * 5_000_000 and pid() != os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            failing()
        later(signal.pause)
        assert later(os.getpid)() == os.getpid()  # its turn there never comes
    with pytest.raises(ProcessLookupError):
        os.kill(pid(), 0)


def test_its_death_is_a_clear_error(tmp_path):
    with second_process("os") as later:
        fatal = later(subprocess.call, ["sh", "-c", 'mkdir "$0" && kill -9 $PPID', tmp_path / "begun"])
        wait_for(tmp_path / "begun")
        with pytest.raises(EmostoreError, match="`jobs=1` needs none"):
            fatal()
