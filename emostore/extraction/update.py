"""Bring a store folder up to date with a study and some models, beside other processes that do the same.

A process stages its share of each job, and whichever finds a job complete publishes it. When the tables change, they
are published in one step with the jobs of all stored models, whose rows must match them.
"""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from emostore.errors import InputError, StoreError
from emostore.extraction import require_torch, sources
from emostore.extraction.alignment import Aligner
from emostore.extraction.jobs import Job, assembled, job_for, stored_supply
from emostore.extraction.plan import Plan
from emostore.extraction.staging import Staging
from emostore.progress import Progress
from emostore.selection.study import Study
from emostore.store import building, sizes
from emostore.store.manifest import ArraySpec, ModelRecord, Provenance, model_key
from emostore.store.reader import Store
from emostore.store.verify import faults_in
from emostore.store.writing import encode_study, write_vectors

if TYPE_CHECKING:
    from emostore.extraction.runners import Runner, Task


@dataclass(frozen=True)
class Request:
    """The arguments of `extract`. `study_for(store)` gives all that the store should hold but the vectors."""

    study_for: Callable[[Store | None], Study]
    models: str | Iterable[str]
    layers: int | Iterable[int] | None
    all_sentences: bool
    model_path: str | None
    device: str
    precision: str
    storage: str
    share: int
    shares: int
    scheduler: str | None


class Update:
    """One call's work on the folder `root`, which holds `store` or none yet. `stack` closes its models and workers."""

    def __init__(self, root: Path, store: Store | None, request: Request, stack: ExitStack, progress: Progress) -> None:
        self._root, self._request, self._stack, self._progress = root, request, stack, progress
        self._store = store
        if not request.models and not (self._store and self._store.models):
            raise InputError("Name at least one model with --models, such as FacebookAI/roberta-base.")
        self._choose_study()
        progress.start("Checking models")
        models = [self._in_full(model) for model in sources.expanded(request.models)]
        self._sources = {source.name: source for source in sources.resolve_all(models, self._provenance)}
        self._named = list(self._sources)
        self._sound: set[tuple[str, str | None]] = set()
        self._jobs: dict[str, Job] = {}
        self._is_current = False

    def run(self, packed: bool) -> None:
        """Check everything, then work until nothing is left of this process's share."""
        if self._store:
            with building.editing(self._root, self._progress):
                self._look()
        else:
            self._find_jobs()
        self._check(packed)
        if not self._store:
            building.create(self._root, self._study)
        while name := self._publish():
            share = f"{model_key(name)}.{self._request.share}-of-{self._request.shares}.lock"
            with building.locked(self._root / building.WORK / share, self._progress, f"another extraction of {name}"):
                self._stage(name)
                self._publish()  # before the next holder of the lock looks for work
        if self._jobs:
            self._progress.status(f"Parts of {', '.join(self._jobs)} are left to other workers; the last publishes.")

    # What is to be done

    def _choose_study(self) -> None:
        self._study = self._request.study_for(self._store)
        self._tables, self._values = encode_study(self._study)
        self._chosen_for = self._store and self._store.manifest

    @property
    def _grows(self) -> bool:
        return bool(self._store and not building.same_tables(self._store.manifest, self._tables))

    def _look(self) -> Store:
        """Open the store again, since others may have added to it. Call this while editing."""
        before, store = self._store, building.tidied(self._root)
        self._store = store
        if self._grows and not (self._chosen_for and building.same_tables(self._chosen_for, store.manifest)):
            self._choose_study()
        if not (self._is_current and before and before.manifest == store.manifest):
            self._find_jobs()
        return store

    def _find_jobs(self) -> None:
        stored = self._store.models if self._store else []
        asked = self._named or stored
        self._jobs, self._is_current = {}, True
        involved = [*(stored if self._grows else ()), *asked]
        for name in dict.fromkeys([*involved, *(name for name in stored if Staging.all_of(self._root, name))]):
            layers: list[int] = []
            if name in asked and (self._request.layers is not None or name not in stored):
                layers = sources.chosen_layers(name, self._source(name).layers, self._request.layers)
            whole = self._request.all_sentences and name in asked
            job = job_for(self._store, self._study, name, layers, whole, self._is_sound)
            if job.wanted and name in involved:
                self._jobs[name] = job
            for staging in Staging.all_of(self._root, name) if self._store else ():
                if not staging.folder.name.startswith(job.state):  # its job has ended, or another has changed the model
                    staging.discard()

    def _is_sound(self, store: Store, group: str) -> bool:
        """Read a group's vectors, but not twice if they are sound."""
        version = group, store.manifest.arrays[f"{group}/checksums"].checksum
        if version not in self._sound:
            if faults_in(store.arrays, [path for path in store.manifest.arrays if path.startswith(f"{group}/")]):
                self._is_current = False  # another's repair would not show in the manifest
                return False
            self._sound.add(version)
        return True

    def _record(self, name: str) -> ModelRecord | None:
        return self._store.manifest.model(name) if self._store else None

    def _in_full(self, model: str) -> str:
        """Spell out a stored model that is named as analyses name it, by its alias or without its owner."""
        records = self._store.manifest.models if self._store and not Path(model).is_dir() else []
        found = [each for each in records if each.name == model]
        found = found or [each for each in records if each.name.rpartition("/")[2] == model]
        if len(found) == 1 and (hub_name := found[0].provenance.hub_name):
            return f"{found[0].name}={hub_name}"
        return model

    def _provenance(self, name: str) -> Provenance | None:
        """Return how a model's stored vectors were made or, if there are none yet, its staged ones."""
        plans = (staging.read_plan() for staging in Staging.all_of(self._root, name) if staging.size())
        made = self._record(name) or next(filter(None, plans), None)
        return made.provenance if made else None

    def _source(self, name: str) -> sources.Source:
        if name not in self._sources:
            record, path = self._record(name), self._request.model_path
            assert record
            if not (record.provenance.hub_name or path):
                raise InputError(
                    f"{name} came from a local folder, and stores keep no paths. Add `--models {name}=FOLDER`."
                )
            self._sources[name] = sources.resolve_stored(record, None if record.provenance.hub_name else path)
        return self._sources[name]

    def _storage(self, name: str) -> str:
        record = self._record(name)
        if self._store and record:
            return self._store.manifest.arrays[f"{record.word}/vectors"].dtype
        return self._request.storage

    def _dim(self, name: str) -> int:
        return (self._record(name) or self._source(name)).dim

    # Checks before any work

    def _check(self, packed: bool) -> None:
        for name in self._named:
            if record := self._record(name):
                self._require_same_run(name, record.provenance, self._storage(name))
                if name not in self._jobs:
                    self._progress.status(f"{name} is already in the store.")
        if running := [job for job in self._jobs.values() if len(job.missing)]:
            for job in running:
                self._source(job.name)
                self._require_same_pooling(job)
            self._require_space(packed)
            self._runner  # noqa: B018  (checks the device and the scheduler)

    def _require_same_run(self, name: str, earlier: Provenance, storage: str) -> None:
        """Refuse to mix vectors of one name from different weights or precisions."""
        sources.require_same_model(self._source(name), earlier.fingerprint)
        if name not in self._named and self._named:
            return
        remedy = "Keep that, or add these under another name with alias=path."
        if (precision := self._request.precision) not in ("auto", earlier.precision):
            raise StoreError(f"{name} is stored with --precision {earlier.precision}, not {precision}. {remedy}")
        if self._request.storage == "float32" != storage:
            raise StoreError(f"{name} is stored as float16. {remedy}")

    def _require_same_pooling(self, job: Job) -> None:
        """Release 0.1.0 averaged a bare word marker into a word. Its new uses would stand apart from the old."""
        record, source = self._record(job.name), self._source(job.name)
        if not self._store or not record or "emostore" in record.provenance.libraries:
            return
        old, texts = self._store.occurrences, self._study.corpus.sentences["text"].to_numpy(object)
        more = self._study.occurrences["word"].value_counts().sub(old["word"].value_counts()) > 0
        aligner = Aligner(sources.load_tokenizer(source.location, source.revision))
        for use in old[old["word"].map(more)].itertuples():
            if aligner.has_bare_marker(texts[use.sentence], use.start, use.end):
                raise StoreError(
                    f"{job.name}'s vectors of {use.word!r} were made by emostore 0.1.0, which averaged the tokenizer's "
                    "word marker into them, so new uses would not be comparable. Extract to a new store."
                )

    def _require_space(self, packed: bool) -> None:
        """Parts lie beside the shards that they become, and old vectors beside new; all are twice in a packed store."""
        written, together, apart = 0, 0, [0]
        for name, job in self._jobs.items():
            shape = len(job.layers), self._dim(name), self._storage(name)
            size = sum(sizes.vector_bytes(len(group.keys), *shape) for group in job.wanted)
            replaced = [group for group in job.sound if group.path in [each.path for each in job.wanted]]
            gain = size - sum(sizes.vector_bytes(len(group.keys), *shape) for group in replaced)
            self._progress.status(
                f"{name}: {len(job.workload.texts):,} texts to run, for {sizes.readable(gain)} of new vectors."
            )
            staged = sizes.vector_bytes(len(job.workload.texts) + len(job.workload.spans), *shape)
            written += size - Staging.of(self._root, job).size()
            if job.sound:
                together += staged
            else:
                apart.append(staged)
        held = sum(path.stat().st_size for path in self._root.glob("models/**/*") if path.is_file()) if packed else 0
        needed = written + max(together, *apart, (written + held) * packed)
        sizes.require_space(self._root, needed, "This extraction, with its staging area,")

    # The work

    @cached_property
    def _runner(self) -> "Runner":
        require_torch()
        from emostore.extraction.runners import Runner

        request = self._request
        return Runner(request.device, request.precision, request.scheduler, self._stack, self._progress)

    def _task(self, job: Job) -> "Task":
        return self._runner.task(Staging.of(self._root, job), self._source(job.name))

    def _waiting(self, job: Job, mine: bool) -> bool:
        """Tell whether a job lacks any parts, or any of this process's share."""
        if not len(job.missing):
            return False
        staging = Staging.of(self._root, job)
        plan = staging.read_plan()
        return not plan or not all(map(staging.has, self._share(plan) if mine else range(len(plan.parts))))

    def _share(self, plan: Plan) -> range:
        return range(self._request.share - 1, len(plan.parts), self._request.shares)

    def _stage(self, name: str) -> None:
        """Compute what is missing of this process's share, under the plan of the job's first worker."""
        with building.editing(self._root, self._progress):
            self._look()
            job = self._jobs.get(name)
            if not job or not self._waiting(job, mine=True):
                return
            task, record = self._task(job), self._record(name)
            task.staging.write_workload(job.workload)
            if record:
                self._require_same_run(name, record.provenance, self._storage(name))
            if plan := task.staging.read_plan():
                try:
                    self._require_same_run(name, plan.provenance, plan.storage)
                except StoreError:
                    if task.staging.size():
                        raise
                    plan = None  # nothing came of it, as when the model was refused and has been mended
            if not plan:
                precision = record.provenance.precision if record else self._request.precision
                plan = self._runner.make_plan(task, precision, self._storage(name))
                task.staging.write_plan(plan)
        mine = self._share(plan)
        parts = [part for part in mine if not task.staging.has(part)]
        if len(parts) < len(mine):
            self._progress.status(f"Resuming {name}: {len(mine) - len(parts)} of {len(mine)} parts are done.")
        self._runner.write_parts(task, plan, parts)

    def _publish(self) -> str | None:
        """Publish all that is complete. Return a model of which this process's share is not, if there is one."""
        with building.editing(self._root, self._progress):
            while True:
                store = self._look()
                ready = [job for job in self._jobs.values() if not self._waiting(job, mine=False)]
                if self._grows:
                    jobs = [job for job in self._jobs.values() if job.name in store.models]
                    if not {job.name for job in jobs} <= {job.name for job in ready}:
                        break
                elif not (jobs := ready[:1]):
                    break
                self._commit(store, jobs)
            return next((job.name for job in self._jobs.values() if self._waiting(job, mine=True)), None)

    def _commit(self, store: Store, jobs: list[Job]) -> None:
        change = building.Change(self._root, store.manifest)
        if self._grows:
            change.set_tables(self._tables, self._values)
        for job in jobs:
            change.set_model(*self._written(store, job, change))
        change.commit()
        self._is_current = False
        for job in jobs:
            for staging in Staging.all_of(self._root, job.name):
                staging.discard()

    def _written(self, store: Store, job: Job, change: building.Change) -> tuple[ModelRecord, dict[str, ArraySpec]]:
        """Write a job's groups from the stored vectors and the staged ones; return the model's record and arrays."""
        earlier, dim, storage = self._record(job.name), self._dim(job.name), self._storage(job.name)
        supplies = [stored_supply(store, job.name, group) for group in job.sound]
        provenance = earlier and earlier.provenance
        if len(job.missing):
            staging = Staging.of(self._root, job)
            plan = staging.read_plan()
            assert plan
            self._require_same_run(job.name, plan.provenance, plan.storage)
            if damaged := [part for part in range(len(plan.parts)) if not staging.is_sound(plan, part)]:
                staging.write_workload(job.workload)
                self._runner.write_parts(self._task(job), plan, damaged)
            supplies.append(staging.supply(job, plan, dim))
            provenance, storage = provenance if job.sound else plan.provenance, plan.storage
        assert provenance

        self._progress.start(f"Storing {job.name}", len(job.layers) * sum(len(group.keys) for group in job.wanted))
        arrays: dict[str, ArraySpec] = {}
        paths = {group.path: group.path for group in job.sound}
        for group in job.wanted:
            read, dtype = assembled(group, supplies, dim)
            paths[group.path] = change.place(group.path)
            arrays |= write_vectors(
                change.writer,
                paths[group.path],
                read,
                layers=job.layers,
                rows=len(group.keys),
                dim=dim,
                dtype=dtype,
                sentences=group.sentences,
                progress=self._progress,
            )
            self._sound.add((group.path, arrays[f"{paths[group.path]}/checksums"].checksum))
        if dtype != storage:
            self._progress.note(f"{job.name} has values too large for {storage}, so it is stored as {dtype}.")
        *sentence, word = (
            paths[path] for path in sorted(paths, key=lambda path: (path.endswith("word"), len(path), path))
        )
        return ModelRecord(job.name, provenance, job.layers, dim, word, sentence), arrays
