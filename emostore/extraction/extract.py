"""Extraction from start to end: check everything, make the store, then bring each model up to date."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from emostore.errors import InputError, StoreError
from emostore.extraction import devices, steps
from emostore.extraction.dask_parts import on_dask
from emostore.extraction.jobs import Job, pending_jobs
from emostore.extraction.sources import Source, resolve_all
from emostore.extraction.staging import Staging
from emostore.progress import SILENT, Progress
from emostore.selection.study import Study
from emostore.sharing.packed import unpacked
from emostore.store import building, forms, sizes
from emostore.store.locations import local_path
from emostore.store.manifest import model_key
from emostore.store.reader import Store
from emostore.store.writing import encode_study


def extract(
    study: Study,
    store: str | os.PathLike[str],
    models: str | Iterable[str],
    *,
    device: str = "auto",
    precision: str = "auto",
    storage: str = "float16",
    all_sentences: bool = False,
    part: str = "1/1",
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Store:
    """Add every layer's word and sentence vectors of `models` to the store, making it if need be.

    It only adds: what is finished and sound is left alone, and what was interrupted is resumed. With `part="I/N"` this
    call does the I-th of N shares, and whichever call ends last publishes the model. With a `scheduler`, Dask's workers
    compute the parts.
    """
    numbers = re.fullmatch(r"(\d+)/(\d+)", part.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise InputError(f"--part is I/N with I from 1 to N, such as 2/8, not {part!r}.")
    if storage not in ("float16", "float32"):
        raise InputError(f"--storage is float16 or float32, not {storage!r}.")
    if forms.is_remote(os.fspath(store)):
        raise InputError("Extraction writes to a disk. Extract to a folder, then copy it with `emostore export`.")
    devices.choose_precision(precision, devices.choose_device("cpu" if scheduler else device))
    target = local_path(store).absolute()
    packed = forms.is_packed(str(target))
    if packed and int(numbers[2]) > 1:
        raise InputError("--part needs a folder store. Extract to a folder, then make the file with `emostore export`.")
    if not packed and (before := building.existing(target)):
        building.require_same_study(before, encode_study(study)[0])

    progress.start("Checking models")
    sources = resolve_all(models, lambda _: None)
    with ExitStack() as stack:
        root = stack.enter_context(unpacked(target, progress)) if packed else target
        before = building.existing(root)
        for source in sources:
            if before and (record := before.manifest.model(source.name)):
                steps.require_same_run(source, precision, record.provenance)
                if storage == "float32" != before.manifest.arrays[f"{record.word}/vectors"].dtype:
                    raise StoreError(f"{source.name} is stored as float16. Add it under another name with alias=path.")
        jobs = {source: pending_jobs(before, source.name, all_sentences) for source in sources}
        _require_space(root, study, jobs, storage, packed)

        building.create(root, study, progress)
        stack.callback(steps.loaded.cache_clear)
        runner = steps.HERE
        if scheduler and any(jobs.values()):
            runner = stack.enter_context(on_dask(scheduler, device, progress))
        for source in sources:
            if not jobs[source]:
                progress.note(f"{source.name} is already in the store.")
            for job in jobs[source]:
                task = steps.Task(root, source, job, device)
                _run(task, runner, precision, storage, (int(numbers[1]), int(numbers[2])), progress)
            _discard_stale_staging(root, source.name)
    return Store(target)


def _run(
    task: steps.Task, runner: steps.Runner, precision: str, storage: str, part: tuple[int, int], progress: Progress
) -> None:
    name, staging = task.source.name, task.staging
    share, shares = part

    def still_pending() -> bool:  # another worker may have done the job while this one waited or worked
        pending = pending_jobs(Store(task.root), name, task.job.sentences != "used")
        if task.job not in pending and pending:
            progress.note(f"Another extraction has stored {name} meanwhile. Repeat this command to add the rest.")
        return task.job in pending

    def compute(parts: list[int]) -> None:
        if parts:
            progress.start(f"Running {name}", sum(plan.tokens[each] for each in parts))
            runner.write_parts(task, parts, progress)

    with building.locked(_lock(task.root, name, f".{share}-of-{shares}"), progress, f"another extraction of {name}"):
        with building.locked(_lock(task.root, name)):
            if not still_pending():
                return
            plan = runner.make_plan(task, precision, storage)
        every = range(len(plan.parts))
        mine = every[share - 1 :: shares]
        missing = [each for each in mine if not staging.has(each)]
        if len(missing) < len(mine):
            progress.note(f"Resuming {name}: {len(mine) - len(missing)} of {len(mine)} parts are done.")
        compute(missing)

        with building.locked(_lock(task.root, name)):
            if not still_pending():
                return
            if waiting := sum(not staging.has(each) for each in every):
                progress.note(f"{name}: {waiting} of {len(every)} parts are left to other workers; the last publishes.")
                return
            compute([each for each in every if not staging.is_sound(plan, each)])
            steps.finish(task, plan, progress)


def _lock(root: Path, model: str, share: str = "") -> Path:
    return root / building.WORK / f"{model_key(model)}{share}.lock"


def _discard_stale_staging(root: Path, model: str) -> None:
    """Free the parts of jobs that are no longer needed, as after a kill between publishing and tidying up."""
    work = root / building.WORK / model_key(model)
    if not work.exists():
        return
    with building.locked(_lock(root, model)):
        store = Store(root)
        if store.manifest.model(model) and any(work.glob("*")):
            needed = {Staging(root, model, job).folder for job in pending_jobs(store, model, all_sentences=True)}
            for folder in set(work.glob("*")) - needed:
                shutil.rmtree(folder, ignore_errors=True)


def _require_space(root: Path, study: Study, jobs: dict[Source, list[Job]], storage: str, packed: bool) -> None:
    """The largest job's vectors are there twice while its parts become shards; all are, while a file is packed."""
    used, total = study.occurrences["sentence"].to_numpy(), len(study.corpus.sentences)
    final, staged = [], 0
    for source, each in jobs.items():
        for job in each:
            views = [len(job.sentence_ids(used, total)), len(used) if job.word_group else 0]
            final.append(sum(sizes.vector_bytes(rows, source.layers, source.dim, storage) for rows in views))
            staged += Staging(root, source.name, job).size()
    if final:
        held = sum(path.stat().st_size for path in root.glob("models/**/*") if path.is_file()) if packed else 0
        twice = sum(final) + held if packed else max(final)
        sizes.require_space(root, sum(final) + twice - staged, "This extraction, with its staging area,")
