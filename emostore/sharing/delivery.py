"""Make a new store appear on a disk, in a bucket or on the Hub: whole and verified, or not at all."""

import os
import shutil
from pathlib import Path

from emostore.errors import InputError
from emostore.files.locks import exclusive
from emostore.files.paths import Location, is_http, is_remote, local_target
from emostore.progress import Progress
from emostore.sharing.copies import already_made, build, writing
from emostore.sharing.draft import Draft
from emostore.sharing.terms import say_terms
from emostore.store import sizes
from emostore.store.files import ROOT
from emostore.store.locations import form_of, hub_path, public_name
from emostore.store.reader import Store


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
