"""Bring a store folder up to date with a study and some models, beside other processes that do the same.

A first extraction, resuming, growth, repair and job arrays are one loop: compare the store with the study to find each
model's job, stage this process's share of the parts that are missing, and publish every job that is complete. When the
tables change, they are published in one step with the jobs of all stored models, whose rows must match them.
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
from emostore.extraction.jobs import Job, job_for
from emostore.extraction.staging import Part, Plan, Staging, staging_root, stagings_of
from emostore.progress import Progress
from emostore.selection.study import Study
from emostore.store import building, sizes
from emostore.store.assembly import Assembly, stored_supply
from emostore.store.manifest import ArraySpec, Manifest, ModelRecord, Provenance, model_key
from emostore.store.reader import Store
from emostore.store.verify import faults_in
from emostore.store.writing import encode_study

if TYPE_CHECKING:
    from emostore.extraction.runners import Runner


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
    """One call's work on the folder `root`, which holds `store` or none yet. `stack` closes its Dask workers."""

    def __init__(self, root: Path, store: Store | None, request: Request, stack: ExitStack, progress: Progress) -> None:
        if not request.models and not (store and store.models):
            raise InputError("Name at least one model with --models, such as FacebookAI/roberta-base.")
        self._root, self._store, self._request, self._stack, self._progress = root, store, request, stack, progress
        self._choose_study()
        progress.start("Checking models")
        self._sources = sources.resolve_all(request.models, self._manifest.models, self._staged_provenance)
        self._named = list(self._sources)
        self._sound: set[tuple[str, str | None]] = set()  # groups that need no second reading, with their checksums
        self._jobs: dict[str, Job] = {}
        self._jobs_found_for: Manifest | None = None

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
        name = self._publish()
        while name:
            share = f"{model_key(name)}.{self._request.share}-of-{self._request.shares}.lock"
            with building.locked(self._root / building.WORK / share, self._progress, f"another extraction of {name}"):
                self._stage(name)
                name = self._publish()  # before the next holder of the lock looks for work
        if self._jobs:
            self._progress.status(f"Parts of {', '.join(self._jobs)} are left to other workers; the last publishes.")

    # What is to be done

    def _choose_study(self) -> None:
        self._study = self._request.study_for(self._store)
        self._tables, self._values = encode_study(self._study)

    @property
    def _manifest(self) -> Manifest:
        """The store's manifest, or the one that it will begin with."""
        return self._store.manifest if self._store else self._tables

    @property
    def _grows(self) -> bool:
        return not building.same_tables(self._manifest, self._tables)

    def _look(self) -> Store:
        """Open the store again, since others may have added to it. Call this while editing."""
        before = self._manifest
        store = self._store = building.tidied(self._root)
        if self._grows and not building.same_tables(before, store.manifest):
            self._choose_study()
        if self._jobs_found_for != store.manifest:
            self._find_jobs()
        return store

    def _find_jobs(self) -> None:
        stored = [record.name for record in self._manifest.models]
        asked = self._named or stored
        involved = [*stored, *asked] if self._grows else asked
        self._jobs, self._jobs_found_for = {}, self._manifest if self._store else None
        for name in dict.fromkeys([*involved, *(name for name in stored if stagings_of(self._root, name))]):
            job = self._job(name, name in asked)
            for staging in stagings_of(self._root, name) if self._store else ():
                if not staging.folder.name.startswith(job.state):  # its job has ended, or another has changed the model
                    staging.discard()
            if job.wanted and name in involved:
                self._jobs[name] = job
            if name in self._named and (record := self._manifest.model(name)):
                self._require_same_run(name, record.provenance, job.storage)

    def _job(self, name: str, is_asked: bool) -> Job:
        request, record, layers = self._request, self._manifest.model(name), []
        if is_asked and (request.layers is not None or not record):
            layers = sources.chosen_layers(name, self._source(name).layers, request.layers)
        return job_for(
            self._store,
            self._study,
            name,
            layers=layers,
            dim=(record or self._source(name)).dim,
            storage=request.storage,
            all_sentences=request.all_sentences and is_asked,
            is_sound=self._is_sound,
        )

    def _is_sound(self, store: Store, group: str) -> bool:
        version = group, store.manifest.arrays[f"{group}/checksums"].checksum
        if version not in self._sound:
            if faults_in(store.arrays, [path for path in store.manifest.arrays if path.startswith(f"{group}/")]):
                self._jobs_found_for = None  # a repair does not show in the manifest
                return False
            self._sound.add(version)
        return True

    def _staged_provenance(self, name: str) -> Provenance | None:
        plans = (staging.read_plan() for staging in stagings_of(self._root, name) if staging.size())
        return next((plan.provenance for plan in plans if plan), None)

    def _source(self, name: str) -> sources.ModelSource:
        """Return a model's files. Those of a stored model that was not named are looked for only when it must run."""
        if name not in self._sources:
            record = self._manifest.model(name)
            assert record
            if not (record.provenance.hub_name or self._request.model_path):
                raise InputError(
                    f"{name} came from a local folder, and stores keep no paths. Add `--models {name}=FOLDER`."
                )
            path = None if record.provenance.hub_name else self._request.model_path
            self._sources[name] = sources.resolve_stored(record, path)
        return self._sources[name]

    # Checks before any work

    def _check(self, packed: bool) -> None:
        for name in self._named:
            if name not in self._jobs:
                self._progress.status(f"{name} is already in the store.")
        if running := [job for job in self._jobs.values() if job.texts]:
            for job in running:
                if self._store and (record := self._manifest.model(job.name)):
                    self._require_same_run(job.name, record.provenance, job.storage)
                    self._require_same_pooling(self._store, record)
            self._require_space(packed)
            self._runner  # noqa: B018  (checks the device and the scheduler)

    def _require_same_run(self, name: str, earlier: Provenance, storage: str) -> None:
        """Refuse to mix vectors of one name from different weights or precisions."""
        sources.require_same_model(self._source(name), earlier.fingerprint)
        if self._named and name not in self._named:  # the flags are meant for other models
            return
        remedy = "Keep that, or add these under another name with alias=path."
        if (precision := self._request.precision) not in ("auto", earlier.precision):
            raise StoreError(f"{name} is stored with --precision {earlier.precision}, not {precision}. {remedy}")
        if (storage, self._request.storage) == ("float16", "float32"):
            raise StoreError(f"{name} is stored as float16. {remedy}")

    def _require_same_pooling(self, store: Store, record: ModelRecord) -> None:
        """Release 0.1.0 averaged a bare word marker into a word. Its new uses would stand apart from the old."""
        if "emostore" in record.provenance.libraries:
            return
        old, texts = store.occurrences, self._study.corpus.sentences["text"].to_numpy(object)
        gains_uses = self._study.occurrences["word"].value_counts().sub(old["word"].value_counts()) > 0
        aligner = Aligner(self._source(record.name).tokenizer)
        for use in old[old["word"].map(gains_uses)].itertuples():
            if aligner.has_bare_marker(texts[use.sentence], use.start, use.end):
                raise StoreError(
                    f"{record.name}'s vectors of {use.word!r} were made by emostore 0.1.0, which averaged the "
                    "tokenizer's word marker into them, so new uses would not be comparable. Extract to a new store."
                )

    def _require_space(self, packed: bool) -> None:
        """New vectors are written beside the old ones and beside their parts. A packed store then needs a copy."""
        jobs = self._jobs.values()
        for job in jobs:
            replaced = [group for group in job.sound if group.path in [each.path for each in job.wanted]]
            gain = sizes.readable(job.size(job.wanted) - job.size(replaced))
            self._progress.status(f"{job.name}: {len(job.texts):,} texts to run, for {gain} of new vectors.")
        written = sum(job.size(job.wanted) - self._staging(job).size() for job in jobs)
        # The stored models' parts wait for each other, and a new model's are published alone.
        beside = max(sum(job.staged_size() for job in jobs if job.sound), *(job.staged_size() for job in jobs))
        if packed:
            held = sum(path.stat().st_size for path in self._root.glob("models/**/*") if path.is_file())
            beside = max(beside, held + written)
        sizes.require_space(self._root, written + beside, "This extraction, with its staging area,")

    # The work

    @cached_property
    def _runner(self) -> "Runner":
        require_torch()
        from emostore.extraction.runners import Runner

        return Runner(self._request.device, self._request.scheduler, self._stack, self._progress)

    def _staging(self, job: Job) -> Staging:
        return Staging(staging_root(self._root, job.name) / job.id)

    def _my_share(self, parts: list[Part]) -> list[Part]:
        return parts[self._request.share - 1 :: self._request.shares]

    def _lacks_parts(self, job: Job, *, of_mine: bool = False) -> bool:
        staging = self._staging(job)
        if not (plan := staging.read_plan()):
            return bool(job.texts)
        parts = self._my_share(staging.parts(plan)) if of_mine else staging.parts(plan)
        return not all(part.path.exists() for part in parts)

    def _plan(self, job: Job) -> Plan:
        """Return the plan of the job's first worker, or make it. Call this while editing."""
        staging, record = self._staging(job), self._manifest.model(job.name)
        if plan := staging.read_plan():
            try:
                self._require_same_run(job.name, plan.provenance, plan.storage)
                return plan
            except StoreError:
                if staging.size():  # otherwise nothing came of it, as when the model was refused and has been mended
                    raise
        precision = record.provenance.precision if record else self._request.precision
        plan = self._runner.make_plan(job, self._source(job.name), precision)
        staging.write_plan(plan)
        return plan

    def _stage(self, name: str) -> None:
        """Compute what is missing of this process's share of a job."""
        with building.editing(self._root, self._progress):
            self._look()
            job = self._jobs.get(name)
            if not job or not self._lacks_parts(job, of_mine=True):
                return
            plan = self._plan(job)
        mine = self._my_share(self._staging(job).parts(plan))
        missing = [part for part in mine if not part.path.exists()]
        if len(missing) < len(mine):
            self._progress.status(f"Resuming {name}: {len(mine) - len(missing)} of {len(mine)} parts are done.")
        if missing:
            self._runner.write_parts(job, self._source(name), plan, missing)

    def _publish(self) -> str | None:
        """Publish all that is complete. Return a model of which this process's share is not, if there is one."""
        with building.editing(self._root, self._progress):
            while True:
                store = self._look()
                if self._grows:  # the new tables wait for all stored models
                    jobs = [job for job in self._jobs.values() if job.name in store.models]
                    is_ready = not any(map(self._lacks_parts, jobs))
                else:  # one model at a time, which frees the room of its parts
                    jobs = [job for job in self._jobs.values() if not self._lacks_parts(job)][:1]
                    is_ready = bool(jobs)
                if not is_ready:
                    break
                change = building.Change(self._root, store.manifest)
                if self._grows:
                    change.set_tables(self._tables, self._values)
                for job in jobs:
                    self._write(job, store, change)
                change.commit()
            return next((job.name for job in self._jobs.values() if self._lacks_parts(job, of_mine=True)), None)

    def _write(self, job: Job, store: Store, change: building.Change) -> None:
        """Add a complete job to a change, after computing any damaged parts again."""
        parts, storage = [], job.storage
        if job.texts:  # otherwise all rows come from the sound groups
            plan = self._plan(job)
            parts, storage = self._staging(job).parts(plan), plan.storage
            if damaged := [part for part in parts if not part.is_sound()]:
                self._runner.write_parts(job, self._source(job.name), plan, damaged)
        provenance = store.model(job.name).provenance if job.sound else plan.provenance

        self._progress.start(f"Storing {job.name}", len(job.layers) * sum(len(group.keys) for group in job.wanted))
        supplies = [stored_supply(store, job.name, group.path, group.keys) for group in job.sound]
        supplies += map(job.supply, parts)
        places = {group.path: group.path for group in job.sound}
        arrays: dict[str, ArraySpec] = {}
        for group in job.wanted:
            place = places[group.path] = change.place(group.path)
            assembly = Assembly(group.keys, supplies, job.layers, job.dim)
            arrays |= assembly.write(change.writer, place, group.sentences, self._progress)
            self._sound.add((group.path, arrays[f"{place}/checksums"].checksum))
        [word] = (place for place in places.values() if place.endswith("/word"))
        sentence = sorted(set(places.values()) - {word}, key=lambda place: int(place.rpartition("-")[2]))
        change.set_model(ModelRecord(job.name, provenance, job.layers, job.dim, word, sentence), arrays)
        if storage == "float16" and any(spec.dtype == "float32" for spec in arrays.values()):
            self._progress.note(f"{job.name} has values too large for float16, so it is stored as float32.")
