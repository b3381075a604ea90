"""Extract into a `.zip` or `.h5`, which cannot be added to safely, by way of a working folder beside it."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from emostore.errors import DamagedStoreError, EmostoreError, StoreError
from emostore.files.locks import exclusive
from emostore.progress import SILENT, Progress
from emostore.sharing.copies import build, writing
from emostore.sharing.draft import Draft
from emostore.store import sizes
from emostore.store.building import WORK
from emostore.store.files import ROOT, Folder
from emostore.store.locations import Form, form_of
from emostore.store.manifest import Manifest
from emostore.store.reader import Store
from emostore.store.verify import faults_in, find_faults
from emostore.store.zarr_form import ZarrWriter

# Both are in the folder's WORK. The first lists the versions of the file that the folder holds all of, one a line.
_VERSIONS = "unpacked"
_USERS = "users"


@contextmanager
def unpacked(path: Path, progress: Progress = SILENT) -> Iterator[Path]:
    """Yield a Zarr folder, `NAME.unpacked`, that holds what the file at `path` holds, and pack it again afterwards.

    On a clean exit the file is replaced, atomically, if the folder has gained anything. The folder stays while it
    holds staged parts, another process uses it or the file lacks some of it, so that extraction can resume. Whatever is
    damaged in the file is missing in the folder, where extraction repairs it.
    """
    form, path = form_of(path), path.expanduser().resolve()
    folder = path.with_name(f"{path.name}.unpacked")
    with ExitStack() as using:
        with writing(str(folder)), exclusive(path, progress) as scratch:
            if not folder.exists():
                _unpack(path, scratch / "new", progress)
                (scratch / "new").rename(folder)
            _require_known(path, folder)
            mine = folder / WORK / _USERS / f"{secrets.token_hex(8)}.lock"
            using.enter_context(FileLock(mine))
        try:
            yield folder
        except Exception:
            with suppress(OSError, EmostoreError), exclusive(path, SILENT) as scratch:
                using.close()
                if _manifest(folder) in (None, _manifest(path)):  # a refused command leaves no copy behind
                    _remove_if_idle(folder, scratch)
            raise
        with writing(str(path)), exclusive(path, progress) as scratch:
            using.close()
            if _repack(path, form, folder, scratch, progress):
                _remove_if_idle(folder, scratch)


def _unpack(path: Path, folder: Path, progress: Progress) -> None:
    (folder / WORK / _USERS).mkdir(parents=True)
    (folder / WORK / _VERSIONS).touch()
    if not path.exists():
        return
    with Store(path) as store:
        manifest, writer = store.manifest, ZarrWriter(Folder(folder).put)
        sizes.require_space(folder, path.stat().st_size, f"Unpacking {path}")
        progress.start(f"Unpacking {path.name}", len(manifest.arrays))
        for name, spec in manifest.arrays.items():
            if spec.is_vectors:
                for position, start, stop in spec.shards():
                    with suppress(DamagedStoreError):
                        chunks = store.arrays.chunks(name.removesuffix("/vectors"), position, start, stop)
                        writer.write_shard(name, spec, position, start, np.concatenate(list(chunks)))
            else:
                with suppress(DamagedStoreError):
                    writer.write_array(name, spec, store.arrays.whole(name))
            progress.advance()
        writer.commit(manifest)
    _remember(folder, manifest)


def _repack(path: Path, form: Form, folder: Path, scratch: Path, progress: Progress) -> bool:
    """Bring the file up to date with the folder, and tell whether that could be done now."""
    _require_known(path, folder)
    if not (folder / ROOT).exists():
        return True
    store = Store(folder)
    if store.manifest == _manifest(path):
        with Store(path) as before:
            if not find_faults(before.arrays, progress):
                return True
    try:
        draft = Draft(store, store.models)
        sizes.require_space(path, draft.size(), f"Packing {folder}")
        build(draft, scratch / path.name, form, str(path), progress)
    except DamagedStoreError:
        if _is_busy(folder):  # the repair is under way, and whoever ends it will pack
            return False
        faults = {each.rpartition("/")[0] for each in faults_in(store.arrays, store.manifest.arrays)}
        if not (names := [record.name for record in store.manifest.models if faults & set(record.groups)]):
            raise
        raise StoreError(
            f"{path} has damaged vectors of {', '.join(names)}, so it was not replaced. The new work is in {folder}.\n"
            "Repeat the command with those among --models to repair them, or export the other models from that folder."
        ) from None
    _remember(folder, store.manifest)
    if path.exists():
        shutil.copymode(path, scratch / path.name)
    (scratch / path.name).replace(path)
    return True


def _require_known(path: Path, folder: Path) -> None:
    """Refuse a folder that is not ours, and a file that someone has replaced since the folder was filled from it."""
    if not (folder / WORK / _VERSIONS).exists():
        raise StoreError(f"{folder} is in the way of extracting to {path.name}. Rename it, or choose another name.")
    manifest = _manifest(path)
    if manifest and _version(manifest) not in (folder / WORK / _VERSIONS).read_text().split():
        raise StoreError(
            f"{path} was replaced after its extraction in {folder} began, so both are left alone.\n"
            "Rename the file and repeat the command, then merge the two; or delete the folder."
        )


def _remember(folder: Path, manifest: Manifest) -> None:
    key = f"{WORK}/{_VERSIONS}"
    Folder(folder).put(key, (folder / key).read_bytes() + f"{_version(manifest)}\n".encode())


def _version(manifest: Manifest) -> str:
    return str(manifest.to_attributes()["manifest_checksum"])


def _manifest(path: Path) -> Manifest | None:
    if not (path.is_file() or (path / ROOT).exists()):
        return None
    with Store(path) as store:
        return store.manifest


def _is_busy(folder: Path) -> bool:
    """Tell whether parts are staged, or a living process uses the folder. Call it as the file's only writer."""
    for user in (folder / WORK / _USERS).glob("*.lock"):
        try:
            with FileLock(user, timeout=0):
                pass
        except Timeout:
            return True
    return any((folder / WORK).glob("*/*/part-*.npy"))


def _remove_if_idle(folder: Path, scratch: Path) -> None:
    if not _is_busy(folder):
        folder.rename(scratch / "old")  # in one step, so that a kill cannot leave half a folder to resume from
