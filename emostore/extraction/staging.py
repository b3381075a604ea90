"""The staging area: a job's plan and its finished parts, kept in the store's work folder until they become shards."""

import json
import shutil
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import xxhash

from emostore.atomic import replacing
from emostore.extraction.jobs import Job, Supply
from emostore.extraction.plan import Plan, Workload
from emostore.store.building import WORK
from emostore.store.manifest import Provenance, model_key


@dataclass(frozen=True)
class Staging:
    """One job's files. A part is a `.npy` file of (layers, rows, dim), then a checksum of itself and of its plan."""

    folder: Path

    @classmethod
    def of(cls, root: Path, job: Job) -> "Staging":
        """Return the staging area of a job."""
        return cls(root / WORK / model_key(job.name) / job.id)

    @classmethod
    def all_of(cls, root: Path, model: str) -> list["Staging"]:
        """Return the staging areas of a model's unfinished jobs."""
        return [cls(folder) for folder in sorted((root / WORK / model_key(model)).glob("*"))]

    def read_plan(self) -> Plan | None:
        """Return the plan, unless it is missing or damaged."""
        fields = json.loads(self._read("plan.json") or "null")
        return fields and Plan(**fields | {"provenance": Provenance(**fields["provenance"])})

    def write_plan(self, plan: Plan) -> None:
        """Record the plan."""
        self._write("plan.json", json.dumps(asdict(plan)).encode())

    def read_workload(self) -> Workload | None:
        """Return the workload, unless it is missing or damaged."""
        content = self._read("job.json")
        return Workload.decoded(content) if content else None

    def write_workload(self, workload: Workload) -> None:
        """Record the workload for the workers, unless that is done. Its texts need not be in the store yet."""
        if not self._read("job.json"):
            self._write("job.json", workload.encoded())

    def has(self, part: int) -> bool:
        """Tell whether a part has been written."""
        return self._path(part).exists()

    def size(self) -> int:
        """Return the bytes staged so far."""
        return sum(path.stat().st_size for path in self.folder.glob("part-*.npy"))

    def write(self, plan: Plan, part: int, vectors: np.ndarray) -> None:
        """Write one part. Doing so twice, even at once, does no harm; nor does another process discarding the job."""
        with suppress(FileNotFoundError), replacing(self._path(part)) as temporary, temporary.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(vectors))
            file.write(vectors.data)
            file.write(_seal(plan, part, vectors))

    def is_sound(self, plan: Plan, part: int) -> bool:
        """Tell whether a part is whole, unchanged, and was made under this plan."""
        try:
            with self._path(part).open("rb") as file:
                return _seal(plan, part, np.lib.format.read_array(file)) == file.read()
        except Exception:  # a damaged header fails in NumPy's parser in many ways
            return False

    def supply(self, job: Job, plan: Plan, dim: int) -> Supply:
        """Return the vectors of all parts, one part after another."""
        headers = []
        for part in range(len(plan.parts)):
            mapped = np.load(self._path(part), mmap_mode="r")
            headers.append((mapped.offset, mapped.shape[1], mapped.dtype))
        widest = np.result_type(*{dtype for _, _, dtype in headers})
        starts = np.cumsum([0, *(height for _, height, _ in headers)])

        def read(layer: int, rows: np.ndarray) -> np.ndarray:
            out, order = np.empty((len(rows), dim), widest), np.argsort(rows)
            parts = np.searchsorted(starts, rows, "right") - 1
            for here in np.split(order, np.flatnonzero(np.diff(parts[order])) + 1):
                part = int(parts[here[0]])
                within, (offset, height, dtype) = rows[here] - starts[part], headers[part]
                offset += (job.layers.index(layer) * height + within[0]) * dim * dtype.itemsize
                block = np.fromfile(self._path(part), dtype, (within[-1] + 1 - within[0]) * dim, offset=offset)
                out[here] = block.reshape(-1, dim)[within - within[0]]
            return out

        return Supply(job.computed_keys(plan.parts), job.layers, widest.name, read)

    def discard(self) -> None:
        """Delete the job's files."""
        shutil.rmtree(self.folder, ignore_errors=True)

    def _path(self, part: int) -> Path:
        return self.folder / f"part-{part}.npy"

    def _read(self, name: str) -> bytes | None:
        try:
            checksum, _, body = (self.folder / name).read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        return body if xxhash.xxh3_64_hexdigest(body).encode() == checksum else None

    def _write(self, name: str, body: bytes) -> None:
        with replacing(self.folder / name) as temporary:
            temporary.write_bytes(xxhash.xxh3_64_hexdigest(body).encode() + b"\n" + body)


def _seal(plan: Plan, part: int, vectors: np.ndarray) -> bytes:
    provenance = plan.provenance
    made = [provenance.fingerprint, provenance.precision, plan.parts[part], vectors.shape, vectors.dtype.str]
    digest = xxhash.xxh3_64(json.dumps(made).encode())
    digest.update(np.ascontiguousarray(vectors).data)
    return digest.digest()
