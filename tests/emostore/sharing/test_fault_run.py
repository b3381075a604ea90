import os
import subprocess
import sys
from pathlib import Path

import pytest

import emostore


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the fault run forks its victims")
def test_the_quick_fault_run():
    flags = ["--kills=2", "--disks=1", "--writes=1", "--corruptions=6", "--forms=folder,zip,hdf5"]
    root = Path(emostore.__file__).parents[1]
    done = subprocess.run([sys.executable, "-m", "benchmarks.faults", *flags], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for scenario in ("kill extract", "kill grow", "full disk in export", "read during extract", "corrupt hdf5"):
        assert scenario in done.stdout
