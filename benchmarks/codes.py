"""How far estimates from `--codes` can be trusted, with people's labels as the coder. See `docs/results.md`.

python -m benchmarks.codes coverage STORE:LABEL ...    coverage and slope, with and without the correction
python -m benchmarks.codes worth STORE:LABEL ...       how many codes, used alone, the corrected ones are worth
python -m benchmarks.codes accuracy STORE:LABEL ...    the held-out accuracy of `teach --codes`
python -m benchmarks.codes scale FOLDER                the commands' time at 100,000 uses and 1,000 codes

LABEL is one of the store's labels, coded as yes or no, or two as positive-negative, coded as 1, 0 and -1. A store's
uses all count as one word. Each draw deals them into two groups of unequal size, by a chance that depends on their
code, draws a sheet, learns, and estimates the difference. The truth is the difference that such dealing gives on
average, so an interval must allow for the dealing as well as for the sheet.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit

import emostore
from analysis.codes.correction import corrected_fit
from analysis.codes.features import Features
from analysis.codes.learning import Learner, folds_of, predict_by_fold
from analysis.codes.sampling import chances, sheet_order, tickets
from analysis.groups.readings import Readings, read_uses
from analysis.groups.regression import Estimates, fit
from analysis.readers import reader_for
from benchmarks.groups import generate_at_scale
from emostore.progress import SILENT
from emostore.terminal.dispatch import run
from emostore.uses import uses_of

Condition = Literal["plain", "authors", "biased"]

_CONTRAST = np.array([[-1.0, 1.0]])
_AUTHORS = 60
_MOST_TILT = 0.8  # in log odds of joining the second group, for each standard deviation of a unit's mean code
_BIAS = 0.5  # in standard deviations of a reading
# The reading that a researcher would take for a label. Without `towards`, that is the word's valence.
_OWN_READINGS = {"positive-negative": [("towards", "valence"), ("word", "valence")], "aggression": [("word", "anger")]}


@dataclass(frozen=True)
class Population:
    """A store's uses: their `codes`, `vectors`, `readings` and `texts`. `own` is the reading that matches the code."""

    name: str
    codes: np.ndarray
    vectors: np.ndarray
    readings: np.ndarray
    texts: np.ndarray
    own: int

    @classmethod
    def of(cls, given: str) -> "Population":
        """Read STORE:LABEL."""
        location, _, label = given.rpartition(":")
        uses = uses_of(location).distinct()
        table, reader = uses.table, reader_for(uses)
        readings = Readings.of(table, read_uses(uses, reader, SILENT), reader.emotions)
        own = next(key for key in _OWN_READINGS.get(label, [("sentence", label)]) if key in readings.keys)
        vectors = Features.of(uses, table.index.to_numpy(), reader).vectors
        texts = pd.factorize(table["text_id"])[0]
        return cls(Path(location).stem, _codes(table, label), vectors, readings.scores, texts, readings.keys.index(own))


def coverage(*stores: str, draws: int = 1_000, sizes: Sequence[int] = (100, 200, 500)) -> pd.DataFrame:
    """Return how often 95% intervals hold the true difference, and the slope of estimates on it.

    `reader` takes the matching reading as it is, and `learnt` the learnt measure without the correction.

    Args:
        stores: Each as STORE:LABEL. They take turns.
        draws: For each condition and size.
        sizes: The numbers of codes.
    """
    populations, rows = list(map(Population.of, stores)), []
    for number, (condition, size) in enumerate((c, n) for c in ("plain", "authors", "biased") for n in sizes):
        for draw in range(draws):
            population = populations[draw % len(populations)]
            found = _draw(population, size, condition, number * draws + draw)  # type: ignore[arg-type]
            rows.append({"condition": condition, "codes": size, "store": population.name} | found)
    table = pd.DataFrame(rows)
    parts = [*table.groupby(["condition", "codes"], sort=False), *table.groupby("condition", sort=False)]
    parts += [*table.groupby("codes"), *table.groupby("store", sort=False), ("all", table)]
    return pd.DataFrame([_coverage_of(name, own) for name, own in parts])


def worth(*stores: str, draws: int = 1_000, size: int = 200, useless: bool = False) -> pd.DataFrame:
    """Return the number of codes that, used alone, would give intervals as narrow, or errors as small.

    Args:
        stores: Each as STORE:LABEL.
        draws: For each store.
        size: The number of codes.
        useless: Give each use another's vectors and readings, at random, so that nothing can be learnt.
    """
    rows = []
    for population in map(Population.of, stores):
        found = []
        for draw in range(draws):
            found.append(_draw(_shuffled(population, draw) if useless else population, size, "plain", draw))
        table = pd.DataFrame(found)
        squares = table[["corrected", "alone"]].sub(table["truth"], axis=0).pow(2).mean()
        ratios = table["corrected_margin"] / table["alone_margin"]
        width = table["corrected_margin"].mean() / table["alone_margin"].mean()
        rows.append(
            {"store": population.name, "draws": draws, "r": table["r"].mean(), "width": width}
            | {"width_99th": ratios.quantile(0.99), "worth_by_width": size / width**2}
            | {"worth_by_error": size * squares["alone"] / squares["corrected"], "covers": _covers(table, "corrected")}
        )
    return pd.DataFrame(rows)


def _shuffled(population: Population, seed: int) -> Population:
    """Part the codes and texts from the vectors and readings."""
    order = np.random.default_rng([seed, 1]).permutation(len(population.codes))
    return replace(population, codes=population.codes[order], texts=population.texts[order])


def _draw(population: Population, size: int, condition: Condition, seed: int) -> dict[str, float]:
    """Deal the groups, code a sheet, and return the truth beside each estimate and its margin."""
    rng, true = np.random.default_rng(seed), population.codes
    units = _authors(population, rng) if condition == "authors" else population.texts
    means = np.bincount(units, true) / np.bincount(units)
    chance = expit(-0.6 + rng.uniform(-_MOST_TILT, _MOST_TILT) * (means - means.mean()) / means.std())
    groups = (rng.random(len(chance)) < chance)[units].astype(int)
    truth = np.average(true, weights=chance[units]) - np.average(true, weights=1 - chance[units])

    readings = population.readings
    if condition == "biased":  # in one group, every reading leans towards a higher code
        leaning = np.sign((true - true.mean()) @ readings) * readings.std(axis=0)
        readings = readings + _BIAS * np.outer(groups, leaning)
    keys = np.arange(len(true), dtype=np.uint64)
    coded = np.zeros(len(true), bool)
    coded[sheet_order(np.zeros_like(groups), groups, tickets(keys, seed))[:size]] = True

    folds = folds_of(units, coded, seed)
    predictors = Learner(population.vectors[coded], readings[coded], true[coded, None]).cross_fit(folds[coded])
    predictions = predict_by_fold(predictors, folds, population.vectors, readings)
    design, weights, codes = np.eye(2)[groups], np.ones(len(true)), np.where(coded, true, np.nan)[:, None]
    corrected = corrected_fit(design, codes, predictions, chances(groups, coded), weights, units, 2).contrast(_CONTRAST)
    plain = fit(design, np.column_stack([readings[:, population.own], predictions]), weights, units, 2).contrast(
        _CONTRAST
    )
    found = {"truth": truth, "r": np.corrcoef(predictions[:, 0], true)[0, 1]}
    found |= _columns("corrected", corrected) | _columns("alone", corrected.alone)
    return found | _columns("reader", plain) | _columns("learnt", plain, 1)


def _authors(population: Population, rng: np.random.Generator) -> np.ndarray:
    """Give texts with like codes to the same author. The most prolific writes about five times as much as the least."""
    means = np.bincount(population.texts, population.codes) / np.bincount(population.texts)
    ranks = np.argsort(np.argsort(means + rng.normal(0, 2 * means.std(), len(means))))
    ends = rng.uniform(1, 5, _AUTHORS).cumsum()
    return np.unique(np.searchsorted(ends / ends[-1], ranks / len(ranks)), return_inverse=True)[1][population.texts]


def _columns(name: str, estimates: Estimates, measure: int = 0) -> dict[str, float]:
    value = estimates.value[0, measure]
    return {name: value, f"{name}_margin": estimates.interval()[1][0, measure] - value}


def _covers(table: pd.DataFrame, name: str) -> float:
    return ((table[name] - table["truth"]).abs() <= table[f"{name}_margin"]).mean()


def _coverage_of(name: object, table: pd.DataFrame) -> dict[str, object]:
    row = {"draws of": ", ".join(map(str, name)) if isinstance(name, tuple) else str(name), "draws": len(table)}
    row |= {each: _covers(table, each) for each in ("corrected", "alone", "learnt", "reader")}
    return row | {f"{each}_slope": np.polyfit(table["truth"], table[each], 1)[0] for each in ("corrected", "reader")}


def accuracy(*stores: str, size: int = 500) -> pd.DataFrame:
    """Return the held-out accuracy of `teach --codes`, beside its controls, for one sheet of each store.

    Args:
        stores: Each as STORE:LABEL, or as STORE: to code all its labels as one category.
        size: The number of codes.
    """
    tables = []
    for location, _, label in (each.rpartition(":") for each in stores):
        uses = uses_of(location)
        with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
            ids = emostore.sheet(uses, count=size)["use_id"]
            codes = pd.DataFrame({Path(location).stem: _codes(uses.table, label)}, uses.table["use_id"]).loc[ids]
            tables.append(emostore.teach(uses, codes=codes, out=Path(folder, "reader.npz")).table("accuracy"))
    return pd.concat(tables, ignore_index=True).drop(columns=["lead", "lead_low", "lead_high"])


def _codes(table: pd.DataFrame, label: str) -> np.ndarray:
    """Code each use by its own labels, or else by its sentence's."""
    labels = table.get("span_labels", table["labels"])
    if not label:
        return np.array(["+".join(each) for each in labels])
    positive, _, negative = label.partition("-")
    return np.array([(positive in each) - (negative in each) for each in labels], float)


def scale(folder: str, *, uses: int = 100_000, codes: int = 1_000, layers: int = 5, dim: int = 1024) -> pd.DataFrame:
    """Time whole commands on a generated store of 4 words in 20 groups, with a rating and a category coded at random.

    Args:
        folder: Where to make the store, which needs 2.3 GB at the default size and is deleted afterwards.
        uses: The store's size.
        codes: The sheet's size.
        layers: The layers that the reader reads.
        dim: The vectors' width.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        store, reader, sheet = (Path(scratch, name) for name in ("s.zarr", "r.npz", "sheet.csv"))
        generate_at_scale(store, reader, uses, layers, dim, word_count=4)
        rng, drawn = np.random.default_rng(0), emostore.sheet(store, count=codes)
        drawn.assign(code=rng.integers(1, 6, codes), sense=rng.choice(["a", "b", "c"], codes)).to_csv(
            sheet, index=False
        )
        compare = ["compare", store, "--by", "forum", "--unit", "author", "--reader", reader]
        commands = {
            "compare": compare,
            "compare --codes": [*compare, "--codes", sheet],
            "teach --codes": ["teach", store, "--codes", sheet, "--reader", reader, "--out", Path(scratch, "new.npz")],
        }
        rows = []
        for name, command in commands.items():
            started, before = time.perf_counter(), os.times()
            subprocess.run([sys.executable, "-m", "cli", *map(str, command)], capture_output=True, check=True)
            cpu = sum(os.times()[2:4]) - sum(before[2:4])
            rows.append({"command": name, "seconds": time.perf_counter() - started, "cpu_seconds": cpu})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    benchmarks = {each.__name__: each for each in (coverage, worth, accuracy, scale)}
    if len(sys.argv) < 2 or sys.argv[1] not in benchmarks:
        sys.exit(__doc__)
    run(benchmarks[sys.argv[1]], sys.argv[2:])  # type: ignore[arg-type]
