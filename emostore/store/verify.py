"""Check every byte of a store against its manifest, and its contents against the rules of the format."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from emostore.commands import command
from emostore.errors import DamagedStoreError
from emostore.progress import SILENT, Progress
from emostore.store import rules
from emostore.store.arrays import SHARD_CHUNKS, Arrays, Tree
from emostore.store.locations import Location
from emostore.store.manifest import CHUNK_ROWS
from emostore.store.reader import Store, opened


@command
def verify(store: Store | Location, *, progress: Progress = SILENT) -> str:
    """Check all of a store against its checksums and the format.

    Damage, or a broken rule of the format, is an error that names it.

    Example: emostore verify go.zarr

    Args:
        store: A store: a Zarr folder, a .zip or .h5 file, or its URL.
    """
    store = opened(store)
    if faults := find_faults(store, progress=progress):
        more = f"; and {len(faults) - 10} more" if len(faults) > 10 else ""
        repairable = not any(fault.startswith(rules.BROKEN) for fault in faults)
        raise DamagedStoreError(store.name, "; ".join(faults[:10]) + more, repairable)
    return f"{store.name} is sound: all {len(store.manifest.arrays)} arrays match their checksums."


def find_faults(store: Store | Tree, *, progress: Progress = SILENT) -> list[str]:
    """Return a line for each damaged part of a store, and for a broken rule; none if it is sound."""
    tree = store.arrays.tree if isinstance(store, Store) else store
    arrays, specs = Arrays(tree), tree.manifest.arrays
    progress.start("Verifying", sum(spec.shape[0] * spec.shape[1] for spec in specs.values() if spec.checksum is None))
    found = [fault for each in faults_in(arrays, specs, progress).values() for fault in each]
    if not found:
        try:
            rules.enforce(rules.relation_faults(tree.manifest, arrays.whole), tree.name)
        except DamagedStoreError as error:
            found.append(error.fault)
    return list(dict.fromkeys(found + tree.metadata_faults()))


def faults_in(arrays: Arrays, paths: Iterable[str], progress: Progress = SILENT) -> dict[str, list[str]]:
    """Read the arrays at `paths`, a shard at a time, and return what is wrong with each damaged one."""
    faults: dict[str, list[str]] = {}

    def check(path: str, read: Callable[..., object], *arguments: object) -> bool:
        try:
            read(*arguments)
        except DamagedStoreError as error:
            faults.setdefault(path, []).append(error.fault)
            return False
        return True

    def read_shard(group: str, position: int, first: int, stop: int) -> None:
        if not all(map(_is_finite, arrays.chunks(group, position, first, stop))):
            rules.enforce([f"{group}/vectors[{position}] holds NaN or infinity"], arrays.tree.name)

    for path in paths:
        spec, group = arrays.tree.manifest.arrays[path], path.removesuffix("/vectors")
        if spec.checksum is not None:
            check(path, arrays.whole, path)
        elif check(path, arrays.kept, f"{group}/checksums"):
            layers, rows, _ = spec.shape
            chunks = math.ceil(rows / CHUNK_ROWS)
            for position in range(layers):
                for first in range(0, chunks, SHARD_CHUNKS):
                    check(path, read_shard, group, position, first, min(first + SHARD_CHUNKS, chunks))
                progress.advance(rows)
    return faults


def _is_finite(chunk: np.ndarray) -> bool:
    if chunk.dtype == np.float16:  # NumPy's own test is ten times slower for this type
        return bool((chunk.view(np.uint16) & 0x7FFF).max() < 0x7C00)
    return bool(np.isfinite(chunk).all())
