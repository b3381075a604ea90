"""Recognise a store's form, and open it. Each form's libraries load only when it is met."""

from emostore.errors import DamagedStoreError, StoreError
from emostore.store.arrays import Damage, NoStoreError, Tree
from emostore.store.files import Blob, Folder, LocalBlob
from emostore.store.locations import Form, form_of, is_remote, local_path, public_name
from emostore.store.zarr_form import ZarrTree

_SIGNATURES: dict[bytes, Form] = {b"PK\x03\x04": "zip", b"\x89HDF": "hdf5"}


def open_tree(location: str) -> Tree:
    """Open the arrays at a path or URL, creating nothing."""
    name = public_name(location)
    try:
        if is_remote(location):
            return _open_remote(location)
        path = local_path(location)
        if path.is_dir():
            return ZarrTree(Folder(path))
        if path.is_file():
            return open_packed(LocalBlob(path.open("rb"), str(path)), form_of(location))
    except FileNotFoundError:
        pass
    except PermissionError:
        raise StoreError(f"You may not read {name}. Ask its owner for access.") from None
    raise NoStoreError(f"There is no store at {name}. Check the path, or make one with `emostore extract`.")


def open_packed(blob: Blob, named: Form) -> Tree:
    """Open a store in one file. Its first bytes decide the form, or failing that the form that it is `named` as."""
    try:
        head = bytes(blob.read(0, 64))
        if head.lstrip().lower().startswith((b"<!doctype html", b"<html")):
            raise NoStoreError(f"{blob.name} is a web page, not a store. Use the address of the file's download link.")
        form = _SIGNATURES.get(head[:4], named)
        if form == "zip":
            from emostore.store.zip_form import ZipFiles

            return ZarrTree(ZipFiles(blob))
        if form == "hdf5":
            from emostore.store.hdf5_form import Hdf5Tree

            return Hdf5Tree(blob)
        raise NoStoreError(f"{blob.name} is not a store, which is a Zarr folder, a .zip or an .h5 file.")
    except BaseException as error:
        blob.close()
        if isinstance(error, Damage):
            raise DamagedStoreError(blob.name, str(error), repairable=False) from None
        raise


def _open_remote(url: str) -> Tree:
    """Open a store behind a URL. Archives such as Zenodo and figshare give a file an address without its ending."""
    from emostore.store.remote import RefusedError, remote_files

    files, form = remote_files(url), form_of(url)
    if form == "folder" and files.name.rstrip("/").lower().endswith(".zarr"):
        return ZarrTree(files)
    try:
        return open_packed(files.blob(), form)
    except (FileNotFoundError, NoStoreError, RefusedError) as as_file:
        if form != "folder":
            raise
        try:
            return ZarrTree(files)
        except StoreError as as_folder:
            # A server may give one page for every address, and what is no JSON passes for a damaged folder.
            is_no_folder = isinstance(as_folder, NoStoreError | RefusedError) or "zarr.json" in as_folder.message
            raise as_file if is_no_folder and isinstance(as_file, StoreError) else as_folder from None
