"""Time and peak memory at 1x and 10x, the bytes that one word moves from S3, and the requests that hosts get.

    python -m benchmarks.scale steps FOLDER [--sizes 1,10] [--layers 25] [--dim 1024]
    python -m benchmarks.scale traffic [--size 1] [--layers 2] [--dim 1024]
    python -m benchmarks.scale hosts [--store STORE] [--size 1] [--layers 25] [--dim 1024]

1x is 54,000 sentences and about 12,000 occurrences. At 10x FOLDER needs 26 GB, which is freed afterwards.
"""

import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import fire
import numpy as np

import emostore
from benchmarks.generated import generated_store, generated_study
from emostore.selection.study import Study

_STEPS = ("select", "cluster", "verify", "export .zarr", "export .zip", "export .h5")


def study_of(size: float) -> Study:
    """Return a study of `size` times GoEmotions' sentences, with 100 occurrences for each word and emotion."""
    return generated_study(targets=max(2, round(35.3 * size)), per_emotion=100, sentences=round(54_000 * size))


def steps(folder: str, sizes: tuple[float, ...] = (1, 10), layers: int = 25, dim: int = 1024) -> None:
    """Run each step in a new process, at each size. Peak memory includes the interpreter and its imports."""
    print(f"{'step':14}{'size':>6}{'occurrences':>13}{'seconds':>9}{'peak MB':>9}")
    Path(folder).mkdir(parents=True, exist_ok=True)
    for size in sizes if isinstance(sizes, tuple | list) else [sizes]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            path = Path(scratch) / "store.zarr"
            rows = _apart(partial(_generate, path, size, layers, dim))
            for step in _STEPS:
                seconds, peak = _apart(partial(_measure, step, path, size))
                print(f"{step:14}{size:>5}x{rows:>13,}{seconds:>9.1f}{peak / 1e6:>9,.0f}", flush=True)


def traffic(size: float = 1, layers: int = 2, dim: int = 1024) -> None:
    """Count what an S3 server sends: to open a store and find its words, then for each word's vectors in one layer."""
    from benchmarks.servers import s3_server
    from emostore.sharing.export import export

    print(f"{'form':6}{'index kB':>10}{'median MB':>11}{'largest MB':>12}{'most requests':>15}")
    with tempfile.TemporaryDirectory() as scratch, s3_server() as server:
        source = generated_store(Path(scratch) / "store.zarr", study_of(size), layers=layers, dim=dim)
        words = source.words["word"].tolist()
        for form in ("zarr", "zip", "h5"):
            export(source, f"{server.url}/store.{form}").close()
            server.sent = 0
            with emostore.open(f"{server.url}/store.{form}") as store:
                store.rows(word=words[0])
                index, moved, requests = server.sent, [], []
                for word in words:
                    server.sent, server.requests = 0, []
                    vectors = store.vectors("planted", layers - 1, word=word)
                    assert np.array_equal(vectors, source.vectors("planted", layers - 1, word=word))
                    moved.append(server.sent / 1e6)
                    requests.append(len(server.requests))
            print(f"{form:6}{index / 1e3:>10,.0f}{np.median(moved):>11.2f}{max(moved):>12.2f}{max(requests):>15}")


def hosts(store: str | None = None, size: float = 1, layers: int = 25, dim: int = 1024) -> None:
    """Copy a store's zip from a server with Zenodo's limit, whole and interrupted, and read words from a mock Hub.

    Without `store`, one of GoEmotions' shape is generated. TMPDIR needs room for four times its size.
    """
    from benchmarks.servers import hub_server, web_server
    from emostore.errors import StoreError
    from emostore.sharing.export import export

    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        source = emostore.open(store) if store else generated_store(root / "s", study_of(size), layers=layers, dim=dim)
        model, packed = source.models[0], export(source, root / "store.zip")
        print(f"The zip has {(root / 'store.zip').stat().st_size / 1e6:,.0f} MB.")
        with web_server(root) as server:

            def copy(step: str) -> None:
                server.sent, server.refused, server.requests = 0, 0, []
                with suppress(StoreError):
                    assert export(f"{server.url}/store.zip", root / "copy.zip").manifest == packed.manifest
                outcome = "copied" if (root / "copy.zip").exists() else "no copy"
                traffic = f"{len(server.requests)} requests, {server.refused} refused, {server.sent / 1e6:,.0f} MB"
                print(f"{step}, at 133 requests a minute: {outcome}; {traffic}", flush=True)
                (root / "copy.zip").unlink(missing_ok=True)

            server.limit = 133
            copy("A copy")
            server.faults[:] = [None] * (len(server.requests) * 2 // 3) + [403]
            copy("A copy that is cut off")
            copy("The same command again")

        with hub_server(root / "hub") as hub:
            hub.link("lab/go", "store.zip", root / "store.zip")
            remote, layer = emostore.open("hf://datasets/lab/go/store.zip"), source.layers(model)[-1]
            remote.rows(word=source.words["word"][0])
            print(f"Opening it on the Hub: {len(hub.requests)} requests, {hub.storage.sent / 1e6:.2f} MB")
            moved, requests = [], []
            for word in source.words["word"]:
                hub.storage.sent, hub.requests = 0, []
                assert np.array_equal(remote.vectors(model, layer, word=word), source.vectors(model, layer, word=word))
                moved.append(hub.storage.sent / 1e6)
                requests.append(len(hub.requests))
            largest = f"at most {max(moved):.2f} MB and {max(requests)} requests"
            print(f"One layer of each of {len(moved)} words: median {np.median(moved):.2f} MB, {largest}")


def _apart(job: Callable) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job).result()


def _generate(path: Path, size: float, layers: int, dim: int) -> int:
    return len(generated_store(path, study_of(size), layers=layers, dim=dim).occurrences)


def _measure(step: str, path: Path, size: float) -> tuple[float, int]:
    job: Callable[[], object]
    copy = path.parent / "copies"
    if step == "select":
        from emostore.selection.settings import Settings
        from emostore.selection.study import select

        study = study_of(size)
        job = partial(select, study.corpus, study.lexicon, Settings())
    elif step == "cluster":
        from analysis.cluster import cluster

        job = partial(cluster, emostore.open(path))
    elif step == "verify":
        from emostore.store.verify import verify

        job = partial(verify, emostore.open(path))
    else:
        from emostore.sharing.export import export

        job = partial(export, emostore.open(path), copy / f"copy{step.split()[1]}")
    start = time.perf_counter()
    job()
    seconds = time.perf_counter() - start
    shutil.rmtree(copy, ignore_errors=True)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


if __name__ == "__main__":
    fire.Fire({"steps": steps, "traffic": traffic, "hosts": hosts})
