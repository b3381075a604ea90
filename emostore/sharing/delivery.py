"""Make a new store appear on a disk, whole and verified, or not at all. Uploads build on the same steps."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from emostore.errors import DamagedStoreError, InputError, StoreError
from emostore.progress import Progress
from emostore.sharing.contents import Contents
from emostore.sharing.terms import say_terms
from emostore.store import sizes
from emostore.store.arrays import Tree
from emostore.store.building import locked
from emostore.store.files import Folder
from emostore.store.forms import open_tree
from emostore.store.locations import Form, Location, form_of, hub_path, is_http, is_remote, local_path, public_name
from emostore.store.manifest import ArraySpec, Manifest
from emostore.store.reader import Store
from emostore.store.verify import find_faults
from emostore.store.zarr_form import ROOT, ZarrWriter


def deliver(contents: Contents, destination: Location, progress: Progress, public: bool = False) -> Store:
    """Write `contents` at a free `destination`, name their terms, and return the new store."""
    location, name = os.fspath(destination), public_name(destination)
    if not location.strip():
        raise InputError("The destination is empty. Name a new folder, .zip or .h5.")
    if is_http(location):
        raise InputError(
            f"{name} is on a web server, which can only be read. Write to a path and upload that, or, for the "
            "Hugging Face Hub, to hf://datasets/USER/NAME/store.zip."
        )
    place = hub_path(location)
    if public and not place:
        raise InputError("--public is for a new repository on the Hub, such as hf://datasets/USER/NAME/store.zip.")
    with writing(name):
        if place:
            from emostore.sharing.hub import publish

            store = publish(contents, location, place, public, progress)
        elif is_remote(location):
            from emostore.sharing.upload import upload

            store = upload(contents, location, progress)
        else:
            store = _to_disk(contents, location, progress)
    say_terms(store, progress)
    return store


@contextmanager
def writing(name: str) -> Iterator[None]:
    """Turn the system's refusals, such as a full disk, into a message."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"{name} could not be written: {error.strerror or error}. Nothing is lost.\n"
            "Check the free space and your rights there, and repeat the command."
        ) from None


@contextmanager
def exclusive(path: Path, progress: Progress) -> Iterator[Path]:
    """Become the only writer of `path`, and yield an empty folder beside it, cleared of a killed writer's files."""
    scratch, lock = (path.with_name(f".{path.name}.{ending}") for ending in ("partial", "lock"))
    with locked(lock, progress, f"another writer of {path}"):
        try:
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            with suppress(OSError):  # Windows deletes no open file
                lock.unlink()  # whoever waits for it notices, and locks a new one


def _to_disk(contents: Contents, location: str, progress: Progress) -> Store:
    path, form = local_path(location).resolve(), form_of(location)

    def taken() -> bool:
        return path.exists() and not (path.is_dir() and not any(path.iterdir()))

    if taken() and not (path.name and os.access(path.parent, os.W_OK)):
        return already_made(contents, location, progress)
    if not taken() and (path == Path.cwd() or os.path.ismount(path)):
        raise InputError(f"A store cannot take the place of {path}. Name a new folder inside it, such as store.zarr.")
    for folder in path.parents:
        if (folder / ROOT).exists() and (folder / "occurrences").is_dir():
            raise InputError(f"{location} lies inside the store {folder}. Name a place outside it.")
    with exclusive(path, progress) as scratch:
        if not taken():
            with _resumable(contents, path, progress) as resumable:
                build(resumable, scratch / path.name, form, location, progress)
            if not taken():  # other programs do not know our lock
                if path.is_dir():
                    path.rmdir()
                (scratch / path.name).rename(path)
                return Store(location)
    return already_made(contents, location, progress)


@contextmanager
def _resumable(contents: Contents, path: Path, progress: Progress) -> Iterator[Contents]:
    """Keep what comes from a server beside `path` until the copy is made, if the disk has room for it twice."""
    folder, size = path.with_name(f".{path.name}.downloads"), contents.size()
    sizes.require_space(path, size, f"Writing {path.name}")
    kept = sum(each.stat().st_size for each in folder.glob("*"))
    if contents.is_remote() and shutil.disk_usage(path.parent).free > 2.2 * size - kept:
        contents = replace(contents, downloads=folder)
        if kept:
            progress.status(f"Resuming, with {sizes.readable(kept)} already downloaded.")
    yield contents
    shutil.rmtree(folder, ignore_errors=True)


def build(contents: Contents, path: Path, form: Form, name: str, progress: Progress) -> None:
    """Write a verified store at `path`, which is a scratch name for the destination `name`."""
    if form == "folder":
        writer = ZarrWriter(Folder(path).put)
        manifest = contents.write(writer, f"Writing {name}", progress)
        writer.commit(manifest)
    else:
        with path.open("w+b") as file:
            manifest = pack(contents, file, form, name, progress)
            os.fsync(file.fileno())
    check(open_tree(str(path)), manifest, name, progress)


def pack(contents: Contents, file: IO[bytes], form: Form, name: str, progress: Progress) -> Manifest:
    """Write a zip or HDF5 store into an empty file, and return its manifest."""
    if form == "zip":
        from emostore.store.zip_form import zip_writer

        opened = zip_writer(file)
    else:
        from emostore.store.hdf5_form import hdf5_writer

        opened = hdf5_writer(file)
    with opened as writer:
        manifest = contents.write(writer, f"Writing {name}", progress)
        writer.commit(manifest)
    file.flush()
    return manifest


class ReadBackError(StoreError):
    """A new store is not what was written."""


def check(tree: Tree, manifest: Manifest, name: str, progress: Progress) -> None:
    """Read a new store back in full and close it. Refuse it unless it is what was written."""
    try:
        faults = find_faults(tree, progress=progress) if tree.manifest == manifest else ["its manifest changed"]
    finally:
        tree.close()
    if faults:
        raise ReadBackError(
            f"{name} was not made, since it did not read back as a sound store: {faults[0]}.\n"
            "Check its disk or server, verify its source, and repeat the command."
        )


class _Different(Exception):
    """The first array that differs ends the comparison."""


class _Comparison:
    """A `TreeWriter` that writes nothing. Vectors are compared through the array of their checksums."""

    def __init__(self, manifest: Manifest) -> None:
        self._arrays = manifest.arrays

    def write_array(self, path: str, spec: ArraySpec, values: np.ndarray) -> None:
        if self._arrays.get(path) != spec:
            raise _Different

    def write_shard(self, path: str, spec: ArraySpec, layer: int, start: int, values: np.ndarray) -> None:
        self.write_array(path, spec, values)

    def commit(self, manifest: Manifest) -> None:
        """There is nothing to publish."""


def already_made(contents: Contents, location: str, progress: Progress) -> Store:
    """Return the store at `location` if it is sound and has exactly these contents. Refuse anything else."""
    name, refusal = public_name(location), "so it is left alone.\nChoose another name, or remove it first."
    try:
        store = Store(location)
    except DamagedStoreError as error:
        raise StoreError(f"{name} exists and cannot be read ({error.fault}), {refusal}") from None
    except StoreError:
        raise StoreError(f"{name} exists and is not a store that can be read, {refusal}") from None
    try:
        found, records = store.manifest, [model.record for model in contents.models]
        if replace(found, arrays={}) != replace(contents.base, models=records):
            raise _Different
        if contents.write(_Comparison(found), f"Comparing with {name}", progress) != found:
            raise _Different
        if faults := find_faults(store, progress=progress):
            raise StoreError(f"{name} exists but is damaged ({faults[0]}), {refusal}")
    except BaseException as error:
        store.close()
        if isinstance(error, _Different):
            raise StoreError(f"{name} exists with other contents, {refusal}") from None
        raise
    progress.status(f"{name} already holds exactly this, so nothing was written.")
    return store
