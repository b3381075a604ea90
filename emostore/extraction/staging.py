"""The staging area: a job's plan and its finished parts, kept in the store's work folder until they become shards."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import xxhash

from emostore.files.atomic import replacing
from emostore.store.building import WORK
from emostore.store.manifest import Provenance, model_key


@dataclass(frozen=True)
class Plan:
    """A job's precision and batches, fixed by its first worker so that any other computes the same parts.

    `budget` is the padded tokens in a batch. `parts` lists the ids of each part's texts, and `tokens` their length.
    """

    provenance: Provenance
    storage: str
    budget: int
    parts: list[list[int]]
    tokens: list[int]


@dataclass(frozen=True)
class Part:
    """The file for the vectors of some texts: a `.npy` array of (layers, rows, dim), and then a checksum."""

    path: Path
    text_ids: list[int]
    tokens: int
    provenance: Provenance

    def write(self, vectors: np.ndarray) -> None:
        """Write the part. Doing so twice, even at once, does no harm; nor does another process discarding the job."""
        with suppress(FileNotFoundError), replacing(self.path) as temporary, temporary.open("wb") as file:
            # Not `np.save`, whose error for a full disk has no errno.
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(vectors))
            file.write(vectors.data)
            file.write(self._checksum(vectors))

    def is_sound(self) -> bool:
        """Tell whether the file is whole, unchanged, and was made from these texts by this model."""
        try:
            with self.path.open("rb") as file:
                return self._checksum(np.lib.format.read_array(file)) == file.read()
        except Exception:  # a damaged header fails in NumPy's parser in many ways
            return False

    def mapped(self) -> np.ndarray:
        """Return the vectors, which are read from the disk as they are used."""
        return np.load(self.path, mmap_mode="r")

    def _checksum(self, vectors: np.ndarray) -> bytes:
        made = [self.provenance.fingerprint, self.provenance.precision, self.text_ids, vectors.shape, vectors.dtype.str]
        digest = xxhash.xxh3_64(json.dumps(made).encode())
        digest.update(np.ascontiguousarray(vectors).data)
        return digest.digest()


@dataclass(frozen=True)
class Staging:
    """One job's folder."""

    folder: Path

    @property
    def plan_file(self) -> Path:
        """A line with a checksum, and then the plan as JSON."""
        return self.folder / "plan.json"

    def read_plan(self) -> Plan | None:
        """Return the plan, unless it is missing or damaged."""
        try:
            checksum, _, body = self.plan_file.read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        if xxhash.xxh3_64_hexdigest(body).encode() != checksum:
            return None
        fields = json.loads(body)
        return Plan(**fields | {"provenance": Provenance(**fields["provenance"])})

    def write_plan(self, plan: Plan) -> None:
        """Record the plan."""
        body = json.dumps(asdict(plan)).encode()
        with replacing(self.plan_file) as temporary:
            temporary.write_bytes(xxhash.xxh3_64_hexdigest(body).encode() + b"\n" + body)

    def parts(self, plan: Plan) -> list[Part]:
        """Return the plan's parts, written or not."""
        return [
            Part(self.folder / f"part-{number}.npy", text_ids, plan.tokens[number], plan.provenance)
            for number, text_ids in enumerate(plan.parts)
        ]

    def size(self) -> int:
        """Return the bytes staged so far."""
        return sum(path.stat().st_size for path in self.folder.glob("part-*.npy"))

    def discard(self) -> None:
        """Delete the job's files."""
        shutil.rmtree(self.folder, ignore_errors=True)


def staging_root(root: Path, model: str) -> Path:
    """Return where the store at `root` keeps a model's staging areas."""
    return root / WORK / model_key(model)


def stagings_of(root: Path, model: str) -> list[Staging]:
    """Return the staging areas of a model's unfinished jobs."""
    return [Staging(folder) for folder in sorted(staging_root(root, model).glob("*"))]
