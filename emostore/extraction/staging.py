"""The staging area: a job's plan and its finished parts, kept in the store's work folder until they become shards."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import xxhash

from emostore.files.atomic import replacing
from emostore.store.building import WORK
from emostore.store.manifest import Provenance, model_key

PLAN_FILE = "plan.json"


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

    def is_intact(self) -> bool:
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
class Plan:
    """How the job in `folder` is run. Its first worker fixes that, so that any other computes the same parts.

    `budget` is the padded tokens in a batch. `text_ids` lists the texts of each part, and `tokens` each part's length.
    """

    folder: Path
    provenance: Provenance
    storage: str
    budget: int
    text_ids: list[list[int]]
    tokens: list[int]

    @property
    def parts(self) -> list[Part]:
        """The job's parts, written or not."""
        return [
            Part(self.folder / f"part-{number}.npy", text_ids, self.tokens[number], self.provenance)
            for number, text_ids in enumerate(self.text_ids)
        ]

    def write(self) -> None:
        """Record the plan in its folder: a line with a checksum, and then JSON."""
        fields = {"provenance": asdict(self.provenance), "storage": self.storage, "budget": self.budget}
        body = json.dumps(fields | {"parts": self.text_ids, "tokens": self.tokens}).encode()
        with replacing(self.folder / PLAN_FILE) as temporary:
            temporary.write_bytes(xxhash.xxh3_64_hexdigest(body).encode() + b"\n" + body)

    @staticmethod
    def read(folder: Path) -> "Plan | None":
        """Return the plan in a job's folder, unless it is missing or damaged."""
        try:
            checksum, _, body = (folder / PLAN_FILE).read_bytes().partition(b"\n")
        except FileNotFoundError:
            return None
        if xxhash.xxh3_64_hexdigest(body).encode() != checksum:
            return None
        fields = json.loads(body)
        provenance = Provenance(**fields["provenance"])
        return Plan(folder, provenance, fields["storage"], fields["budget"], fields["parts"], fields["tokens"])


def staging_area(root: Path, model: str) -> Path:
    """Return where the store at `root` keeps a model's unfinished jobs, each in a folder."""
    return root / WORK / model_key(model)


def job_folders(root: Path, model: str) -> list[Path]:
    """Return the folders of a model's unfinished jobs."""
    return sorted(staging_area(root, model).glob("*"))


def staged_bytes(folder: Path) -> int:
    """Return the size of the parts in a job's folder."""
    return sum(path.stat().st_size for path in folder.glob("part-*.npy"))
