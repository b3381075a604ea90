"""How well the regression of `compare` is calibrated, and how it scales. See `docs/results.md`.

python -m benchmarks.groups errors STORE [--unit COLUMN]    false alarms and coverage, over random groupings
python -m benchmarks.groups rewrites psychology.csv OUT     the corpus for `power`
python -m benchmarks.groups power STORE --lexicon FILE      a known shift in valence, beside dictionaries
python -m benchmarks.groups truth STORE                     estimates against known label shares
python -m benchmarks.groups scale FOLDER                    time and memory at 100,000 and 1,000,000 uses
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from analysis.groups.axis import Axis
from analysis.groups.design import arrange
from analysis.groups.differences import estimate
from analysis.groups.readings import Readings, read_uses
from analysis.groups.units import Unit
from analysis.lexicon_scores import LexiconUses
from analysis.readers import LayerMap, Reader, reader_for, save_reader
from analysis.statistics import false_discovery_rates
from benchmarks.generated import generated_store
from emostore.inputs.lexicon import read_lexicon
from emostore.inputs.records import Corpus, Origin
from emostore.progress import SILENT
from emostore.selection.matching import Matcher
from emostore.selection.settings import Settings
from emostore.selection.study import select
from emostore.terminal.dispatch import run
from emostore.uses import uses_of

Draw = dict[str, np.ndarray]
"""One made-up study: positions in the pool as `row`, with their `group`, and perhaps `unit`, `copy` and `weight`."""

_NEGATIVE = ["anger", "fear", "sadness"]


def errors(store: str, *, unit: str | None = None, rounds: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Count false alarms and missed true values, over random groupings of a store's real uses.

    Each round tests every measure in both views. `worst` is the rate of the worst of those, `any_q` the share of rounds
    with some q < 0.05, and `t_test` the rate of Welch's test on the same uses, taken as independent and unweighted.

    Args:
        unit: Make the groups of whole values of this column, such as author, with all words pooled.
        rounds: The random groupings of each design.
    """
    pool, rng, rows = read_pool(store), np.random.default_rng(seed), []
    members = list(pool.table.groupby(unit or "word").indices.values())
    designs = _designs_of_units if unit else _designs_of_texts
    for name, draw in designs(pool, members, rng):
        draws = [draw() for _ in range(rounds)]
        table = _tested(pool, draws, "trend" if "trend" in name else "groups")
        truth = np.concatenate(
            [draws[number].get("truth", np.zeros(pool.scores[0].size)) for number in table["word"].unique()]
        )
        missed = (table["low"] > truth) | (table["high"] < truth)
        row = {"design": name, "rounds": table["word"].nunique(), "covered": 1 - missed.mean()}
        row["least_covered"] = 1 - missed.groupby([table["view"], table["measure"]]).mean().max()
        if "truth" not in draws[0]:
            alarms = table["p"] < 0.05
            row |= {"alarms": alarms.mean(), "worst": alarms.groupby([table["view"], table["measure"]]).mean().max()}
            row["any_q"] = np.mean(
                [false_discovery_rates(p).min() < 0.05 for p in table["p"].to_numpy().reshape(row["rounds"], -1)]
            )
            row["t_test"] = np.nan if "trend" in name else np.mean([_welch(pool, each) < 0.05 for each in draws])
        rows.append(row)
    return pd.DataFrame(rows)


def _designs_of_texts(
    pool: Readings, words: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[str, Callable[[], Draw]]]:
    """Each round takes the uses of one word, so that the scores are as skewed as they are in a real study."""
    words = [each for each in words if len(each) >= 250]

    def shuffled(*sizes: int) -> Draw:
        rows = rng.choice(words[rng.integers(len(words))], sum(sizes), replace=False)
        return {"row": rows, "group": np.repeat(np.arange(len(sizes)), sizes)}

    def repeated() -> Draw:
        draw = shuffled(60, 60)
        copy = np.arange(120).repeat(np.minimum(rng.zipf(2, 120), 40))
        return {name: each[copy] for name, each in draw.items()} | {"copy": copy}

    def weighted() -> Draw:  # the first group keeps a quarter of its more negative half
        draw = shuffled(160, 90)
        valence = pool.column("sentence", "valence")[draw["row"]]
        weight = np.where((draw["group"] == 0) & (valence < np.median(valence)), 4.0, 1.0)
        keep = rng.random(250) < 1 / weight
        return {name: each[keep] for name, each in (draw | {"weight": weight}).items()}

    def different(size: int) -> Draw:
        return _different(pool, list(words[rng.integers(len(words))][:, None]), size, rng)

    yield "125 against 125 uses", partial(shuffled, 125, 125)
    yield "20 against 20", partial(shuffled, 20, 20)
    yield "10 against 200", partial(shuffled, 10, 200)
    yield "repeated texts", repeated
    yield "unequal weights", weighted
    yield "trend over 10 periods", partial(shuffled, *range(7, 37, 3))
    yield "true difference, 125 a side", partial(different, 125)
    yield "true difference, 20 a side", partial(different, 20)


def _designs_of_units(
    pool: Readings, units: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[str, Callable[[], Draw]]]:
    def shuffled(*counts: int) -> Draw:
        chosen = [units[each] for each in rng.choice(len(units), sum(counts), replace=False)]
        return _of_units(chosen, np.repeat(np.arange(len(counts)), counts))

    yield "5 against 5 units", partial(shuffled, 5, 5)
    yield "5 against 40", partial(shuffled, 5, 40)
    yield "20 against 20", partial(shuffled, 20, 20)
    yield "trend over 20 units", partial(shuffled, *[2] * 10)
    yield "true difference, 20 a side", partial(_different, pool, units, 20, rng)


def _of_units(units: list[np.ndarray], groups: np.ndarray) -> Draw:
    unit = np.repeat(np.arange(len(units)), [len(each) for each in units])
    return {"row": np.concatenate(units), "group": groups[unit], "unit": unit}


def _different(pool: Readings, units: list[np.ndarray], size: int, rng: np.random.Generator) -> Draw:
    """Draw from two populations, of which the first favours the units with more positive sentences."""
    every = _of_units(units, np.zeros(len(units)))
    scores = pool.scores[every["row"]]
    valence = np.bincount(every["unit"], pool.column("sentence", "valence")[every["row"]]) / np.bincount(every["unit"])
    chance = stats.rankdata(valence)
    chances = [chance / chance.sum(), np.full(len(units), 1 / len(units))]
    first, second = (np.average(scores, axis=0, weights=each[every["unit"]]) for each in chances)
    chosen = np.concatenate([rng.choice(len(units), size, p=each) for each in chances])
    return _of_units([units[each] for each in chosen], np.repeat([0, 1], size)) | {"truth": first - second}


def _welch(pool: Readings, draw: Draw) -> np.ndarray:
    scores = pool.scores[draw["row"]]
    sides = [scores[draw["group"] == group] for group in (0, 1)]
    first, second = ((each.mean(axis=0), each.std(axis=0, ddof=1), len(each)) for each in sides)
    return stats.ttest_ind_from_stats(*first, *second, equal_var=False).pvalue


def rewrites(source: str, corpus: str, *, per_period: int | None = None, rewritten: int | None = None) -> Path:
    """Write LSC-Eval's sentences with a row for each `version`: real, positive or negative.

    Args:
        source: The table with the columns word, year, text, positive and negative.
        corpus: The CSV file to write.
        per_period: The most real sentences of a word and period, in a seeded sample. Default: all.
        rewritten: How many of them keep their rewrites. Default: all.
    """
    table = pd.read_csv(source).rename(columns={"text": "real"}).rename_axis("source").reset_index()
    if per_period:
        table = table.sample(frac=1, random_state=0).groupby(["word", "year"]).head(per_period)
    parts = [(table, ["real"]), (table[:rewritten], ["positive", "negative"])]
    long = [part.melt(["source", "year"], versions, "version", "text") for part, versions in parts]
    pd.concat(long).to_csv(corpus, index=False)
    return Path(corpus)


def power(store: str, *, lexicon: str, ratings: str | None = None, rounds: int = 200, seed: int = 0) -> pd.DataFrame:
    """Set 125 uses of one version against 125 of which a rising share are positive rewrites.

    The columns 0% to 100% hold the mean effect d in valence, and `found` the share of rounds with p < 0.05 at 100%.
    `needed` is the uses a side at which a t-test has 80% power for that d; `compare` takes no fewer than 10.

    Args:
        store: A store of the corpus that `rewrites` writes, with all occurrences and the column version.
        lexicon: An emotion lexicon. A sentence's score is its joy less the mean of its anger, fear and sadness.
        ratings: Warriner's table. A sentence's score is the mean valence of its rated words.
        rounds: The draws, with replacement, at each share.
    """
    pool, rng, rows = read_pool(store), np.random.default_rng(seed), []
    found = _lexicon_scores(pool.table["text"], lexicon, ["joy", *_NEGATIVE])
    scores = {"lexicon": found[:, 0] - found[:, 1:].mean(axis=1)}
    scores |= {"ratings": _mean_ratings(pool.table["text"], ratings)} if ratings else {}
    keys = [key for key in pool.keys if key[1] == "valence"]
    columns = [*(pool.column(*key) for key in keys), *scores.values()]
    pool = Readings(pool.table, np.column_stack(columns), (*keys, *(("sentence", name) for name in scores)))
    members, shares = pool.table.groupby(["word", "version"]).indices, np.linspace(0, 1, 5)
    for word, base in [(word, base) for base in ("negative", "real") for word in pool.table["word"].unique()]:
        draws = []
        for positive in np.round(125 * shares).astype(int).repeat(rounds):
            parts = rng.choice(members[word, "positive"], positive), rng.choice(members[word, base], 250 - positive)
            draws.append({"row": np.concatenate(parts), "group": np.repeat([0, 1], 125)})
        table = _tested(pool, draws)
        score_names = table["view"].where(table["measure"] == "valence", table["measure"])
        for score, own in table.groupby(score_names, sort=False):
            effects = own["effect"].groupby(own["word"] // rounds).mean()
            row = {"word": word, "against": base, "score": score}
            row |= {f"{share:.0%}": effect for share, effect in zip(shares, effects, strict=True)}
            rows.append(row | {"found": (own["p"][-rounds:] < 0.05).mean(), "needed": _needed(effects.iloc[-1])})
    return pd.DataFrame(rows)


def _needed(effect: float) -> int:
    sizes = np.unique(np.geomspace(2, 1e6, 4000).astype(int))
    powers = stats.nct.sf(stats.t.isf(0.025, 2 * sizes - 2), 2 * sizes - 2, abs(effect) * np.sqrt(sizes / 2))
    return int(sizes[np.argmax(np.r_[powers[:-1], 1] >= 0.8)])


def _lexicon_scores(texts: pd.Series, lexicon: str, emotions: list[str]) -> np.ndarray:
    entries = read_lexicon(lexicon).entries
    return LexiconUses(texts, entries["word"].unique(), Matcher("lemma", "en")).features(entries, emotions)


def _mean_ratings(texts: pd.Series, ratings: str) -> np.ndarray:
    table = pd.read_csv(ratings, usecols=["Word", "V.Mean.Sum"], keep_default_na=False)
    entries = pd.DataFrame({"word": table["Word"].str.lower(), "emotion": "valence", "score": table["V.Mean.Sum"]})
    found = LexiconUses(texts, entries["word"].unique(), Matcher("lemma", "en"))
    rated = pd.Series(found.scores(entries, ["valence"])[:, 0]).groupby(found.positions).mean()
    return rated.reindex(range(len(texts)), fill_value=rated.mean()).to_numpy()


def truth(store: str, *, lexicon: str | None = None, rounds: int = 1000, seed: int = 0) -> pd.DataFrame:
    """Set estimated differences in an emotion's share against the true ones, in groups built from labelled uses.

    Each round draws two groups of 125, with random shares of the labels. `slope` is the estimate over the truth.
    `found` is the share of true differences of at least 0.2 with p < 0.05 and the right sign; `reversed`, the wrong.

    Args:
        store: A store of a labelled corpus, such as GoEmotions.
        lexicon: An emotion lexicon, whose scores of the same sentences are tested too.
        rounds: The pairs of groups: of one word's uses, and of any words' outside the training split.
    """
    pool, rng, rows = read_pool(store), np.random.default_rng(seed), []
    emotions = sorted(set(pool.table["emotion"].dropna()) & set(pool.measures))
    pool = pool.take(pool.table["emotion"].isin(emotions).to_numpy())
    keys = tuple((view, emotion) for view in ("word", "sentence") for emotion in emotions)
    pools = {"": Readings(pool.table, np.column_stack([pool.column(*key) for key in keys]), keys)}
    if lexicon:
        scores = _lexicon_scores(pool.table["text"], lexicon, emotions)
        pools["lexicon"] = Readings(pool.table, np.tile(scores, 2), keys)
    codes = pd.Index(emotions).get_indexer(pool.table["emotion"])
    words = [each for each in pool.table.groupby("word").indices.values() if len(set(codes[each])) > 1]
    for name, sources in [("one word", words), ("any word", [np.flatnonzero(pool.table["split"] != "train")])]:
        draws, true = [], []
        for source in (sources[each] for each in rng.integers(len(sources), size=rounds)):
            counts = np.bincount(codes[source], minlength=len(emotions))
            shares = rng.dirichlet(np.ones(len(emotions)), 2) * (counts > 0) / np.maximum(counts, 1)
            sides = [rng.choice(source, 125, p=each[codes[source]] / (each @ counts)) for each in shares]
            draws.append({"row": np.concatenate(sides), "group": np.repeat([0, 1], 125)})
            first, second = (np.bincount(codes[side], minlength=len(emotions)) / 125 for side in sides)
            true.append(np.tile(np.where(counts > 0, first - second, np.nan), 2))
        for kind, each in pools.items():
            table = _tested(each, draws).assign(true=np.concatenate(true)).dropna(subset="true")
            for view, own in table[(table["view"] == "sentence") | (not kind)].groupby("view", sort=False):
                line, large = stats.linregress(own["true"], own["difference"]), own[own["true"].abs() >= 0.2]
                signs = np.sign(large["difference"] * large["true"]) * (large["p"] < 0.05)
                row = {"uses": name, "score": kind or view, "r": line.rvalue, "slope": np.nan if kind else line.slope}
                rows.append(row | {"found": (signs > 0).mean(), "reversed": (signs < 0).mean()})
    return pd.DataFrame(rows)


def read_pool(store: str) -> Readings:
    """Read a store's uses, with one for each word and text."""
    uses = uses_of(store)
    uses = uses.take(~uses.table.duplicated(["word", "text_id"]))
    reader = reader_for(uses)
    return Readings.of(uses.table, read_uses(uses, reader, SILENT), reader.emotions)


def _tested(pool: Readings, draws: list[Draw], kind: str = "groups") -> pd.DataFrame:
    """Return `compare`'s rows for the first group of each draw. The draws go in as words, named by their numbers."""
    tables = []
    for start in range(0, len(draws), 250):
        batch, columns = draws[start : start + 250], []
        for number, draw in enumerate(batch, start):
            size = len(draw["row"])
            text = draw.get("copy", np.arange(size))
            own = (np.full(size, number), number * 10**6 + text, draw["group"], draw.get("unit", text))
            columns.append(np.column_stack(own))
        table = pd.DataFrame(np.vstack(columns), columns=["word", "text_id", "group", "unit"])
        table["weight"] = np.concatenate([each.get("weight", np.ones(len(each["row"]))) for each in batch])
        rows = np.concatenate([each["row"] for each in batch])
        uses = Readings(table.assign(start=0), pool.scores[rows], pool.keys).counted_once()
        axis = Axis("group", trend=kind == "trend")
        arranged = arrange(uses, None, axis, Unit("unit"), reference=None if axis.trend else 1)
        tables.append(estimate(uses, *arranged)[0])
    return pd.concat(tables, ignore_index=True).astype({"word": int})


def scale(folder: str, *, sizes: tuple[float, ...] = (1, 10), layers: int = 8, dim: int = 1024) -> pd.DataFrame:
    """Time the whole `compare` command, with authors and tone, on generated stores of 200 words in 20 groups.

    Args:
        folder: Where to make each store. Size 1 needs 3.6 GB at the default width, which is freed afterwards.
        sizes: Multiples of 100,000 uses.
        layers: The layers that the reader reads; roberta-large's reads 8.
        dim: The vectors' width.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    rows = []
    for size in sizes:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            store, reader, count = Path(scratch, "s.zarr"), Path(scratch, "r.npz"), round(100_000 * size)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:  # a child inherits our peak
                worker.submit(generate_at_scale, store, reader, count, layers, dim).result()
            files = ["--reader", reader, "--out", Path(scratch, "out.csv")]
            command = ["compare", store, "--by", "forum", "--unit", "author", *files]
            started = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-m", "cli", *map(str, command)], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                raise RuntimeError("compare failed.")
            seconds, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
            megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            rows.append({"uses": count, "seconds": seconds, "cpu_seconds": cpu, "megabytes": megabytes})
    return pd.DataFrame(rows)


def generate_at_scale(store: Path, reader: Path, count: int, layers: int, dim: int, word_count: int = 200) -> None:
    """Write a store of `count` uses in 20 forums, with authors and other text, and a random reader for it."""
    rng, words = np.random.default_rng(0), [f"word{number}" for number in range(word_count)]
    used = [*rng.choice(words, count), *["it"] * (count // 10)]
    authors = rng.integers(count // 20, size=len(used))
    sentences = pd.DataFrame({"text": [f"Line {number} has {word}." for number, word in enumerate(used)], "split": ""})
    sentences = sentences.assign(
        labels=[()] * len(used), forum=[f"f{each % 20}" for each in authors], author=authors.astype(str)
    )
    corpus = Corpus(sentences, (), Origin("generated", "", "", {}))
    study = select(corpus, None, Settings(tuple(words), match="exact", all_occurrences=True))
    model = uses_of(generated_store(store, study, layers=layers, dim=dim, all_sentences=True)).model()
    linear = LayerMap(
        tuple(range(layers)), rng.normal(0, (layers * dim) ** -0.5, (layers, dim, 10)).astype(np.float32), np.zeros(10)
    )
    save_reader(Reader(model, ("anger", "disgust", "fear", "joy", "sadness", "surprise"), linear, linear), reader)


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (errors, rewrites, power, truth, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    run(benchmarks[sys.argv[1]], sys.argv[2:])
