"""The two steps of a job that need a device, planning it and computing its parts: in this process, or on Dask."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import torch

import emostore
from emostore import distributed
from emostore.errors import StoreError
from emostore.extraction import devices
from emostore.extraction.alignment import Aligner
from emostore.extraction.encoder import Encoder
from emostore.extraction.plan import Plan, Workload
from emostore.extraction.sources import Source, load_tokenizer, require_same_model, resolve
from emostore.extraction.staging import Staging
from emostore.progress import SILENT, Progress
from emostore.store.manifest import Provenance

_CPU_WORKERS = 2
# A Dask worker's threads share one model, and one pass already uses the whole device.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Task:
    """All that a worker needs to find a job's work. It is small, and can be sent to another machine."""

    staging: Staging
    source: Source
    device: str
    is_sent: bool


class Runner:
    """Runs the steps here or, given a `scheduler`, on its workers, each of which loads a model once."""

    def __init__(
        self, device: str, precision: str, scheduler: str | None, stack: ExitStack, progress: Progress
    ) -> None:
        chosen = devices.choose_device("cpu" if scheduler else device, progress)
        devices.choose_precision(precision, chosen)
        self._device, self._progress = device if scheduler else str(chosen), progress
        self._client: Any = None
        stack.callback(_loaded.cache_clear)
        if scheduler:
            environments = local_environments(device) if scheduler == "local" else []
            connection = distributed.connect(scheduler, len(environments), progress, environments)
            self._client = stack.enter_context(connection)

    def task(self, staging: Staging, source: Source) -> Task:
        """Return the task of running a model for the job in `staging`."""
        return Task(staging, source, self._device, is_sent=self._client is not None)

    def make_plan(self, task: Task, precision: str, storage: str) -> Plan:
        """Return a new plan. A worker makes it, since it depends on the workers' device."""
        if self._client is None:
            return _make_plan(task, precision, storage)
        return distributed.run_all(self._client, _make_plan, [(task, precision, storage)], lambda _: None)[0]

    def write_parts(self, task: Task, plan: Plan, parts: Sequence[int]) -> None:
        """Compute parts and stage them."""
        if not parts:
            return
        self._progress.start(f"Running {task.source.name}", sum(plan.tokens[part] for part in parts))
        made = plan.provenance.fingerprint, plan.provenance.precision, plan.storage
        if self._client is None:
            _write_parts(task, made, parts, self._progress)
        else:
            calls, tokens = [(task, made, [part]) for part in parts], [plan.tokens[part] for part in parts]
            distributed.run_all(self._client, _write_parts, calls, lambda done: self._progress.advance(tokens[done]))


def local_environments(device: str) -> list[dict[str, str]]:
    """Return the variables of each local worker: one for each GPU, or else two that divide the cores."""
    if device.lower() in ("auto", "cuda") and (gpus := torch.cuda.device_count()):
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, range(gpus)))).split(",")
        return [{"CUDA_VISIBLE_DEVICES": gpu} for gpu in visible[:gpus]]
    threads = str(max(1, torch.get_num_threads() // _CPU_WORKERS))
    return [{"OMP_NUM_THREADS": threads, "MKL_NUM_THREADS": threads}] * (1 if ":" in device else _CPU_WORKERS)


def _make_plan(task: Task, precision: str, storage: str) -> Plan:
    source, workload, device = task.source, _workload(task), devices.choose_device(task.device)
    libraries = {name: version(name) for name in ("torch", "transformers", "tokenizers")}
    provenance = Provenance(
        fingerprint=source.fingerprint,
        hub_name=source.hub_name,
        revision=source.revision,
        precision=devices.choose_precision(precision, device),
        device=device.type,
        libraries=libraries | {"emostore": emostore.__version__},
    )
    tokens = Aligner(load_tokenizer(source.location, source.revision)).lengths(workload.texts)
    return Plan(provenance, storage, devices.token_budget(device), *workload.divide(tokens, source.dim))


def _write_parts(task: Task, made: tuple[str, ...], parts: Sequence[int], progress: Progress = SILENT) -> None:
    """Each part is written while the next is computed."""
    writing: Future[None] | None = None
    with _ONE_AT_A_TIME, ThreadPoolExecutor(1) as writer:
        plan, workload, encoder = _loaded(task, made)
        for part in parts:
            vectors = encoder.embed(*workload.inputs(plan.parts[part]), storage=plan.storage, progress=progress)
            if writing:
                writing.result()
            writing = writer.submit(task.staging.write, plan, part, vectors)
        if writing:
            writing.result()


@lru_cache(maxsize=1)
def _loaded(task: Task, _made: tuple[str, ...]) -> tuple[Plan, Workload, Encoder]:
    """Load what a job's parts need, once for each process. `_made` tells its plan from an earlier one at that path."""
    _loaded.cache_clear()  # free the last model first, or both would have to fit
    source, workload, plan = task.source, _workload(task), task.staging.read_plan()
    if plan is None:
        raise StoreError(f"The plan in {task.staging.folder} is damaged. Run the same command again.")
    if source.hub_name is None and task.is_sent:  # on another machine, the same path may hold another model
        require_same_model(resolve(f"{source.name}={source.location}"), plan.provenance.fingerprint)
    return plan, workload, Encoder(source, task.device, plan.provenance.precision, plan.budget, workload.layers)


def _workload(task: Task) -> Workload:
    if workload := task.staging.read_workload():
        return workload
    raise StoreError(
        f"A worker cannot see {task.staging.folder}. Put the store on a disk that all share, and run the command again."
    )
