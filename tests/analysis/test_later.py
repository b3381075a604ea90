import os
import signal

import pytest

from analysis.later import second_process
from emostore.errors import EmostoreError


def test_calls_run_in_another_process_that_ends_with_the_block(tmp_path, monkeypatch):
    (tmp_path / "analysis.py").write_text("raise SystemExit('This is a script of the user.')")
    monkeypatch.chdir(tmp_path)
    with second_process() as later:
        pid, failing, long = later(os.getpid), later(int, "x"), later(bytes.upper, b"a" * 5_000_000)
        assert long() == b"A" * 5_000_000 and pid() != os.getpid()
        with pytest.raises(ValueError, match="invalid literal"):
            failing()
        later(signal.pause)
    with pytest.raises(ProcessLookupError):
        os.kill(pid(), 0)


def test_its_death_is_a_clear_error():
    with second_process() as later, pytest.raises(EmostoreError, match="`jobs=1` needs none"):
        later(signal.raise_signal, signal.SIGKILL)()
