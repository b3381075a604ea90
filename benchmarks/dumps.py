"""Scan a generated dump of Reddit-like comments, beside DuckDB alone.

python -m benchmarks.dumps FOLDER --lines 20000000
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

WORDS = ("sick", "kill", "cry", "damn", "mad", "trauma")
_FORMS = ("sick", "Sick", "killed", "kills", "cried", "crying", "DAMN", "damn", "mad", "trauma")
_SHARE = 0.02  # of comments that hold one of the words
_PHRASES = 50_000
_BLOCK = 250_000


def write_dump(folder: Path, lines: int, files: int = 8, seed: int = 0) -> None:
    """Write `lines` comments of about 30 words, from 20 forums over a year, as JSON Lines in several zstd files.

    Words follow Zipf's law over the lemmatiser's English dictionary. One comment in eight is not ASCII.
    """
    from simplemma.strategies import DefaultDictionaryFactory

    rng, dictionary = np.random.default_rng(seed), DefaultDictionaryFactory().get_dictionary("en")
    known = [form for form, lemma in dictionary.items() if form.isascii() and form.isalpha() and lemma not in WORDS]
    vocabulary = np.array(sorted(rng.permutation(sorted(known))[:50_000], key=len))
    chances = 1 / np.arange(3, len(vocabulary) + 3)
    drawn = rng.choice(vocabulary, (_PHRASES, 16), p=chances / chances.sum())
    marks = rng.choice([",", ".", "!\\n", " it’s"], _PHRASES, p=[0.45, 0.45, 0.06, 0.04])
    phrases = pa.array([" ".join(words[: 4 + at % 13]) + marks[at] for at, words in enumerate(drawn)])
    targets = pa.array(["", *(f" {form}" for form in _FORMS)])

    folder.mkdir(parents=True, exist_ok=True)
    for file, numbers in enumerate(np.array_split(np.arange(lines), files)):
        with pa.CompressedOutputStream(str(folder / f"RC_{file:02d}.zst"), "zstd") as out:
            for block in np.array_split(numbers, len(numbers) // _BLOCK + 1):
                size = len(block)
                word = targets.take((rng.random(size) < _SHARE) * rng.integers(1, len(targets), size))
                first, second, third = (phrases.take(rng.integers(_PHRASES, size=size)) for _ in range(3))
                fields = (
                    block,
                    rng.integers(10**6, size=size),
                    rng.integers(20, size=size),
                    1577836800 + block * 31_622_400 // lines,
                )
                number, author, forum, created = (pa.array(each).cast(pa.string()) for each in fields)
                text = pc.binary_join_element_wise(
                    *('{"id":"c', number, '","author":"user', author, '","subreddit":"forum', forum),
                    *('","created_utc":', created, ',"score":1,"body":"', first, word, " ", second, " ", third),
                    *('","edited":false,"gildings":{}}\n', ""),
                )
                out.write(text.buffers()[2][: pc.sum(pc.binary_length(text)).as_py()])


def _emostore(pattern: str, by: str) -> int:
    from emostore.extraction.request import study_for

    counts = study_for(pattern, words=WORDS, text_column="body", by=by).counts
    assert counts is not None
    return int(counts["with_copies"].sum())


def _duckdb(pattern: str, by: str) -> int:
    """Only count the comments with one of the listed forms: no lemmas, sample, groups or checksums."""
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    query = "SELECT count(*) FROM read_ndjson(?, columns = {body: 'VARCHAR'}) WHERE regexp_matches(lower(body), ?)"
    return connection.execute(query, [pattern, rf"\b({'|'.join(_FORMS).lower()})\b"]).fetchall()[0][0]


def _measured(job: Callable[[str, str], int], pattern: str, by: str) -> dict[str, float]:
    start, before = time.perf_counter(), time.process_time()
    found = job(pattern, by)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    seconds = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - before}
    return {"found": found, **seconds, "gigabytes": peak / 1e9}


def dumps(folder: Path, *, lines: int = 20_000_000) -> pd.DataFrame:
    """Time the scan of a generated dump.

    Args:
        folder: Where the dump is written, unless it is there.
        lines: How many comments it has.
    """
    place, rows = Path(folder) / f"{lines}-lines", []
    jobs = [
        ("DuckDB alone", _duckdb, ""),
        *((f"emostore --by {by}", _emostore, by) for by in ("subreddit", "created_utc")),
    ]
    # Each job has a process of its own, so that its peak memory is its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        if not place.exists():
            pool.submit(write_dump, place.with_suffix(".partial"), lines).result()
            place.with_suffix(".partial").rename(place)
        for name, job, by in jobs:
            measured = pool.submit(_measured, job, str(place / "*.zst"), by).result()
            rows.append({"scan": name, **measured, "lines_per_second": round(lines / measured["seconds"])})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    from emostore.terminal.dispatch import run

    run(dumps, sys.argv[1:])
