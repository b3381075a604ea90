"""What every form of a store offers, and the checked reads above that: nothing leaves a store that fails a checksum."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from emostore.errors import DamagedStoreError, StoreError
from emostore.store import rules
from emostore.store.manifest import CHUNK_ROWS, SHARD_ROWS, ArraySpec, Manifest, checksum, describe

SHARD_CHUNKS = SHARD_ROWS // CHUNK_ROWS
_CHUNKS_IN_CACHE = 8  # so many stay in the processor's cache until they are checked and converted
_WORTH_A_REQUEST = 1 << 22  # from a server, fewer unwanted bytes than this between two ranges are fetched with them


class NoStoreError(StoreError):
    """What is at a location is no store of the form that was tried."""


class Damage(Exception):
    """A form found bytes missing or wrong. The reader adds which store and array they belong to."""


class Tree(Protocol):
    """A store's arrays, for reading from any thread. `name` is safe to print: it holds no credentials."""

    name: str
    manifest: Manifest

    def read_array(self, path: str) -> np.ndarray:
        """Return a whole array that is not vectors; strings have dtype object."""

    def read_chunks(self, path: str, layer: int, first: int, stop: int) -> list[np.ndarray]:
        """Return chunks `first` to `stop`, all in one shard, at position `layer`: each (rows, dim), unpadded."""

    def latest_manifest(self) -> Manifest:
        """Return the manifest as it is now. A folder's changes when the store grows."""

    def metadata_faults(self) -> list[str]:
        """Describe any damage to the metadata that other tools read, and we do not need."""

    def close(self) -> None:
        """Release files and connections."""


class TreeWriter(Protocol):
    """A place to put a store's arrays. Readers see none of them before `commit`."""

    def write_array(self, path: str, spec: ArraySpec, values: np.ndarray) -> None:
        """Write a whole array that is not vectors."""

    def write_shard(self, path: str, spec: ArraySpec, layer: int, start: int, values: np.ndarray) -> None:
        """Write the vectors of one shard: up to `SHARD_ROWS` rows from row `start`, at position `layer`."""

    def commit(self, manifest: Manifest) -> None:
        """Publish the manifest."""


def numpy_dtype(spec: ArraySpec) -> np.dtype:
    """Return the type of an array's values as they are stored."""
    return np.dtype(object) if spec.dtype == "string" else np.dtype(spec.dtype).newbyteorder("<")


class Arrays:
    """A store's arrays, whatever its form."""

    def __init__(self, tree: Tree, remote: bool = False) -> None:
        self.tree, self.remote = tree, remote
        self._kept: dict[str, np.ndarray] = {}

    def whole(self, path: str) -> np.ndarray:
        """Read an array that is not vectors."""
        spec = self.tree.manifest.arrays[path]
        try:
            values = self.tree.read_array(path)
            if describe(values, spec.dimensions) != spec:
                raise Damage(f"{path} fails its checksum")
        except Damage as damage:
            raise self._error(path, damage) from None
        rules.enforce(rules.column_faults(self.tree.manifest, path, values), self.tree.name)
        return values

    def kept(self, path: str) -> np.ndarray:
        """Like `whole`, but read only once."""
        if path not in self._kept:
            self._kept[path] = self.whole(path)
        return self._kept[path]

    def chunks(self, group: str, position: int, first: int, stop: int) -> Iterator[np.ndarray]:
        """Yield a run of chunks of a group's vectors, as stored, from the layer at `position`."""
        while first < stop:
            end = min(stop, (first // SHARD_CHUNKS + 1) * SHARD_CHUNKS)
            yield from self.within_shard(group, position, first, end)
            first = end

    def within_shard(self, group: str, position: int, first: int, stop: int) -> Iterator[np.ndarray]:
        """Like `chunks`, for a run that lies in one shard."""
        expected = self.kept(f"{group}/checksums")[position]
        try:
            for number, chunk in enumerate(self.tree.read_chunks(f"{group}/vectors", position, first, stop), first):
                if checksum(chunk) != expected[number]:
                    raise Damage(f"{group}/vectors[{position}] fails its checksum in chunk {number}")
                yield chunk
        except Damage as damage:
            raise self._error(f"{group}/checksums", damage) from None

    def gather(self, group: str, position: int, rows: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` (len(rows), dim) with `rows`, given in any order. Each chunk that holds some is read once."""
        order = np.argsort(rows, kind="stable")
        numbers, starts = np.unique(rows[order] // CHUNK_ROWS, return_index=True)
        places = dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))
        for first, stop in self._runs(numbers.tolist(), out.shape[1]):
            for number, chunk in enumerate(self.within_shard(group, position, first, stop), first):
                if number in places:
                    _copy_rows(chunk, rows[places[number]] % CHUNK_ROWS, out, places[number])

    def _runs(self, numbers: list[int], dim: int) -> list[tuple[int, int]]:
        """Join ascending chunk numbers into ranges to read at once: long ones from a server, short ones from a disk."""
        longest = SHARD_CHUNKS if self.remote else _CHUNKS_IN_CACHE
        gap = _WORTH_A_REQUEST // (2 * CHUNK_ROWS * dim) if self.remote else 0
        runs: list[tuple[int, int]] = []
        for number in numbers:
            joins = runs and number - runs[-1][1] <= gap and number // longest == runs[-1][0] // longest
            runs.append((runs.pop()[0] if joins else number, number + 1))
        return runs

    def _error(self, path: str, damage: Damage) -> StoreError:
        if self.tree.latest_manifest().arrays.get(path) != self.tree.manifest.arrays[path]:
            return StoreError(f"{self.tree.name} has changed since it was opened. Open it again.")
        return DamagedStoreError(self.tree.name, str(damage))


def _copy_rows(chunk: np.ndarray, rows: np.ndarray, out: np.ndarray, places: np.ndarray) -> None:
    """Do `out[places] = chunk[rows]`, without temporary arrays where either is a slice."""
    values = chunk[rows[0] : rows[-1] + 1] if _is_range(rows) else chunk[rows]
    if _is_range(places):
        _convert(values, out[places[0] : places[-1] + 1])
    else:
        _convert(values, converted := np.empty(values.shape, out.dtype))
        out[places] = converted


def _is_range(numbers: np.ndarray) -> bool:
    return bool((numbers[1:] - numbers[:-1] == 1).all())


def _convert(source: np.ndarray, out: np.ndarray) -> None:
    """Copy into `out`. From float16 to float32, shifting bits is exact for finite values and beats NumPy's cast."""
    if source.dtype != np.float16 or out.dtype != np.float32:
        out[...] = source
        return
    bits = out.view(np.int32)
    bits[...] = source.view(np.int16)
    bits <<= 13
    bits &= ~0x70000000  # sign extension set these three exponent bits
    out *= np.float32(2.0**112)  # the difference between the two exponent biases
