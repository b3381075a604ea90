"""A real Dask scheduler with two worker processes gives the single-process results, even when one is killed."""

import multiprocessing
import os
import shutil
import signal
import time
from multiprocessing import forkserver

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from analysis.abic import abic
from analysis.cluster import cluster
from benchmarks.generated import generated_store
from emostore.errors import EmostoreError, InputError, StoreError
from emostore.extraction.extract import extract
from emostore.parallel import distributed
from emostore.progress import Progress
from emostore.store.verify import verify


@pytest.fixture(scope="module", autouse=True)
def forked_workers():
    """Workers, and those that replace the killed ones, fork from one process that has done the slow imports."""
    multiprocessing.set_forkserver_preload(["distributed", "analysis.abic", "emostore.extraction.runners"])
    forkserver.ensure_running()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as client:
        yield client


@pytest.fixture(scope="module")
def clustered(planted):
    return cluster(planted)


class Killer(Progress):
    """Kills one worker as soon as the first call of a step has ended."""

    def __init__(self, client, step):
        client.wait_for_workers(2)
        self.victim, self.step, self.armed = min(client.run(os.getpid).values()), step, False

    def start(self, task, total=None):
        self.armed = task.startswith(self.step)

    def advance(self, amount=1):
        if self.armed and self.victim:
            os.kill(self.victim, signal.SIGKILL)
            self.victim = None


def test_analyses(client, planted, clustered):
    address, killer = client.scheduler.address, Killer(client, "Sweeping")
    pd.testing.assert_frame_equal(cluster(planted, scheduler=address, progress=killer).words, clustered.words)
    assert killer.victim is None
    method = {"space": "supervised", "view": "both", "models": "strong"}
    pd.testing.assert_frame_equal(abic(planted, scheduler=address, **method).summary, abic(planted, **method).summary)


def test_extraction(client, sample_study, tiny_model, tmp_path, monkeypatch):
    def use_small_parts():  # local, so that it is sent whole: a worker may know another package named `tests`
        from emostore.extraction import jobs

        jobs.PART_TOKENS = 1_000

    killer = Killer(client, "Running")
    client.run(use_small_parts)
    monkeypatch.setattr("emostore.extraction.jobs.PART_TOKENS", 1_000)
    options = {"scheduler": client.scheduler.address, "progress": killer}
    spread = extract(sample_study, tmp_path / "dask.zarr", tiny_model(), **options)
    alone = extract(sample_study, tmp_path / "alone.zarr", tiny_model())
    assert killer.victim is None
    verify(spread)
    np.testing.assert_array_equal(spread.vectors("bert"), alone.vectors("bert"))


def test_a_worker_that_cannot_see_the_store_says_so(client, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("emostore.extraction.staging.Plan.write", lambda *_: None)
    with pytest.raises(StoreError, match="A worker cannot see"):
        extract(["so mad"], tmp_path / "s", tiny_model(), words=["mad"], scheduler=client.scheduler.address)


def test_a_local_cluster(planted, clustered):
    pd.testing.assert_frame_equal(cluster(planted, scheduler="local", jobs=1).layers, clustered.layers)


def test_a_scheduler_that_is_no_address_is_named(planted, monkeypatch):
    monkeypatch.setattr(distributed, "_CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers at nonsense://"):
        cluster(planted, scheduler="nonsense://")


def test_a_worker_refuses_a_store_that_was_replaced(client, tmp_path):
    opened = generated_store(tmp_path / "s")
    assert len(opened.occurrences) and len(opened.words) and len(opened.sentences)
    shutil.rmtree(tmp_path / "s")
    generated_store(tmp_path / "s", signal=0)
    with pytest.raises(StoreError, match="another store"):
        cluster(opened, scheduler=client.scheduler.address)


def test_a_lost_scheduler_is_named():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False, "protocol": "tcp://"}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),  # or closing waits 30 s for the lost scheduler
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as local,
        Client(local.scheduler_address, timeout=2) as client,
        pytest.raises(EmostoreError, match="scheduler was lost"),
    ):
        distributed.run_all(client, time.sleep, [(0.5,)] * 3, lambda _: local.sync(local.scheduler.close))
