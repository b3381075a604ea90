"""Make a new store appear on a disk, whole and verified, or not at all. Uploads build on the same steps."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

from emostore.atomic import local_target
from emostore.errors import DamagedStoreError, InputError, StoreError
from emostore.progress import Progress
from emostore.sharing.draft import Draft
from emostore.sharing.terms import say_terms
from emostore.store import sizes
from emostore.store.arrays import Arrays, Writer
from emostore.store.building import locked
from emostore.store.files import ROOT, Folder
from emostore.store.forms import open_arrays
from emostore.store.locations import Form, Location, form_of, hub_path, is_http, is_remote, public_name
from emostore.store.manifest import Manifest
from emostore.store.reader import Store
from emostore.store.verify import find_faults
from emostore.store.zarr_form import ZarrWriter, zip_writer


def deliver(draft: Draft, destination: Location, progress: Progress, public: bool = False) -> Store:
    """Write a draft at a free `destination`, name their terms, and return the new store."""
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

            store = publish(draft, location, place, public, progress)
        elif is_remote(location):
            from emostore.sharing.upload import upload

            store = upload(draft, location, progress)
        else:
            store = _to_disk(draft, location, progress)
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


def _to_disk(draft: Draft, location: str, progress: Progress) -> Store:
    path = local_target(location, "The destination")

    def taken() -> bool:
        return path.exists() and not (path.is_dir() and not any(path.iterdir()))

    if taken() and not (path.name and os.access(path.parent, os.W_OK)):  # no lock can be made beside it
        return already_made(draft, location, progress)
    if not taken() and (path == Path.cwd() or os.path.ismount(path)):
        raise InputError(f"A store cannot take the place of {path}. Name a new folder inside it, such as store.zarr.")
    for folder in path.parents:
        if (folder / ROOT).exists() and (folder / "occurrences").is_dir():
            raise InputError(f"{location} lies inside the store {folder}. Name a place outside it.")
    with exclusive(path, progress) as scratch:
        if not taken():
            _build_resumably(draft, scratch / path.name, path, location, progress)
            if not taken():  # other programs do not know our lock
                if path.is_dir():
                    path.rmdir()
                (scratch / path.name).rename(path)
                return Store(location)
    return already_made(draft, location, progress)


def _build_resumably(draft: Draft, scratch: Path, path: Path, location: str, progress: Progress) -> None:
    """Keep what comes from a server beside `path` until the copy is made, if the disk has room for it twice."""
    downloads, size = path.with_name(f".{path.name}.downloads"), draft.size()
    sizes.require_space(path, size, f"Writing {path.name}")
    kept = sum(each.stat().st_size for each in downloads.glob("*"))
    if draft.is_remote() and shutil.disk_usage(path.parent).free > 2.2 * size - kept:
        draft.downloads = downloads
        if kept:
            progress.status(f"Resuming, with {sizes.readable(kept)} already downloaded.")
    build(draft, scratch, form_of(location), location, progress)
    draft.downloads = None
    shutil.rmtree(downloads, ignore_errors=True)


def build(draft: Draft, path: Path, form: Form, name: str, progress: Progress) -> Manifest:
    """Write a verified store at `path`, which is a scratch name for the destination `name`, and return its manifest."""
    if form == "folder":
        manifest = draft.write(ZarrWriter(Folder(path).put), f"Writing {name}", progress)
    else:
        with path.open("w+b") as file:
            manifest = pack(draft, file, form, name, progress)
            os.fsync(file.fileno())
    check(open_arrays(str(path)), manifest, name, progress)
    return manifest


def pack(draft: Draft, file: IO[bytes], form: Form, name: str, progress: Progress) -> Manifest:
    """Write a zip or HDF5 store into an empty file, and return its manifest."""
    if form == "hdf5":
        from emostore.store.hdf5_form import hdf5_writer
    with hdf5_writer(file) if form == "hdf5" else zip_writer(file) as writer:
        manifest = draft.write(writer, f"Writing {name}", progress)
    file.flush()
    return manifest


class ReadBackError(StoreError):
    """A new store is not what was written."""


def check(arrays: Arrays, manifest: Manifest, name: str, progress: Progress) -> None:
    """Read a new store back in full and close it. Refuse it unless it is what was written."""
    with closing(arrays):
        faults = find_faults(arrays, progress) if arrays.manifest == manifest else ["its manifest changed"]
    if faults:
        raise ReadBackError(
            f"{name} was not made, since it did not read back as a sound store: {faults[0]}.\n"
            "Check its disk or server, verify its source, and repeat the command."
        )


def already_made(draft: Draft, location: str, progress: Progress) -> Store:
    """Return the store at `location` if it is sound and has exactly these contents. Refuse anything else."""
    name, refusal = public_name(location), "so it is left alone.\nChoose another name, or remove it first."
    try:
        store = Store(location)
    except DamagedStoreError as error:
        raise StoreError(f"{name} exists and cannot be read ({error.fault}), {refusal}") from None
    except StoreError:
        raise StoreError(f"{name} exists and is not a store that can be read, {refusal}") from None
    with ExitStack() as on_failure:
        on_failure.callback(store.close)
        found, planned = store.manifest, draft.encoded()[0]
        # The tables first, since the checksums of the vectors are known only once all of them have been read.
        tables = replace(found, arrays={path: spec for path, spec in found.arrays.items() if path in planned.arrays})
        if tables != planned or draft.write(Writer(), f"Comparing with {name}", progress) != found:
            raise StoreError(f"{name} exists with other contents, {refusal}")
        if faults := find_faults(store.arrays, progress):
            raise StoreError(f"{name} exists but is damaged ({faults[0]}), {refusal}")
        on_failure.pop_all()
    progress.status(f"{name} already holds exactly this, so nothing was written.")
    return store
