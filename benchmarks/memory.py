"""The peak memory of a whole `emostore extract`, in a process of its own.

python -m benchmarks.memory large-model      a generated Llama of 1.0 billion parameters, 2.0 GB in bfloat16
python -m benchmarks.memory long-texts       1,000 labelled texts of 50,000 characters, with a very small model
"""

import csv
import multiprocessing
import os
import subprocess
import sys
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from emostore.terminal.dispatch import run

_SAMPLE = str(files("emostore") / "sample/corpus.csv")


def memory(case: Literal["large-model", "long-texts"]) -> str:
    """Generate the inputs of a case, extract them, and report the peak resident memory. It needs Linux."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        # In another process, since a child's peak starts from its parent's size.
        with multiprocessing.Pool(1) as pool:
            corpus, *flags = pool.apply({"large-model": _large_model, "long-texts": _long_texts}[case], [folder])
        command = ["extract", corpus, folder / "s.zarr", "--models", folder / "model", "--device", "cpu", *flags]
        command += ["--words", "damn", "--min-count", "1"]
        child = subprocess.Popen([sys.executable, "-m", "cli", *map(str, command)])
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit("The extraction failed.")
        weights = sum(path.stat().st_size for path in folder.glob("model/*.safetensors"))
    peak, seconds = usage.ru_maxrss * 1024 / 1e9, usage.ru_utime + usage.ru_stime
    return f"{weights / 1e9:.2f} GB of weights; peak {peak:.2f} GB; {seconds:.0f} CPU s"


def _large_model(folder: Path) -> list[str]:
    from benchmarks.random_models import random_model

    shape = {"intermediate_size": 5632, "vocab_size": 32_000, "num_key_value_heads": 4}
    random_model(folder / "model", "llama", layers=22, dim=2048, positions=2048, dtype="bfloat16", **shape)
    return [_SAMPLE, "--max-count", "10"]


def _long_texts(folder: Path) -> list[str]:
    from benchmarks.random_models import random_model

    random_model(folder / "model", layers=1, dim=8)
    with open(_SAMPLE, encoding="utf-8") as file:
        sentences = np.array([row["text"] for row in csv.DictReader(file)], object)
    rng = np.random.default_rng(0)
    with (folder / "long.csv").open("w", newline="", encoding="utf-8") as file:
        rows = ([" ".join(rng.choice(sentences, 2_000))[:50_000], ("joy", "anger")[n % 2]] for n in range(1_000))
        csv.writer(file).writerows([["text", "label"], *rows])
    return [str(folder / "long.csv"), "--max-count", "1000"]


if __name__ == "__main__":
    run(memory, sys.argv[1:])
