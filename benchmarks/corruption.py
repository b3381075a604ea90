"""Damage a store at random, and judge what is then read from it."""

import random
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import pandas as pd

import emostore
from emostore.errors import EmostoreError
from emostore.store.reader import Store
from emostore.store.verify import find_faults

Reading: TypeAlias = np.ndarray | pd.DataFrame


def corrupt(files: dict[str, bytes], rng: random.Random) -> tuple[str, bytes | None, str]:
    """Choose one of a store's files; return its key, its new content or None to delete it, and a description."""
    kinds = ["flip"] * 5 + ["zeros", "noise", "noise", "cut"] + ["delete", "empty", "swap"] * (len(files) > 1)
    # The root's metadata is one file in a hundred, but the only one that holds the manifest.
    key = "zarr.json" if len(files) > 1 and rng.random() < 0.1 else rng.choice(sorted(files))
    kind, data = rng.choice(kinds), bytearray(files[key])
    at = rng.randrange(len(data))
    length = min(rng.choice([2, 8, 64, 512, 4096]), len(data) - at)
    if kind == "flip":
        data[at] ^= 1 << rng.randrange(8)
    elif kind in ("zeros", "noise"):
        data[at : at + length] = bytes(length) if kind == "zeros" else rng.randbytes(length)
    elif kind == "swap":
        data[:] = files[rng.choice([each for each in sorted(files) if each.count("/") == key.count("/")])]
    else:
        del data[at if kind == "cut" else 0 :]
    if data == files[key]:
        return corrupt(files, rng)
    return key, None if kind == "delete" else bytes(data), f"{kind} in {key or 'the file'} at {at} ({length})"


def readings(store: Store) -> dict[tuple, Callable[[], Reading]]:
    """Return a function for each table of a store, and for each layer of each view."""
    found: dict[tuple, Callable[[], Reading]] = {(name,): partial(store.table, name) for name in store.manifest.tables}
    for model in store.models:
        for layer in store.layers(model):
            found[model, layer, "word"] = partial(store.vectors, model, layer)
            found[model, layer, "sentence"] = partial(store.vectors, model, layer, view="sentence")
    return found


def judge(location: str, truth: dict[tuple, Reading]) -> str:
    """Read everything. Assert that each part is right or refused, and that `verify` sees whatever a read does."""
    with emostore.open(location) as store:
        found, refused = readings(store), False
        assert found.keys() == truth.keys(), "the store lists other contents"
        for key, read in found.items():
            try:
                value = read()
            except EmostoreError:
                refused = True
                continue
            same = value.equals(truth[key]) if isinstance(value, pd.DataFrame) else np.array_equal(value, truth[key])
            assert same, f"wrong data in {key}"
        faults = find_faults(store.arrays)
    assert faults or not refused, "a read was refused, and verify found nothing"
    return "clear error" if refused else "right data, verify objects" if faults else "right data"
