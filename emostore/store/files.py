"""Where a store's bytes lie: in many named files, or in one large file that is read by ranges. Both on a disk."""

import io
import os
import threading
import weakref
from pathlib import Path
from typing import IO, Any, Protocol

from emostore.atomic import replacing

Bytes = bytes | memoryview


class Files(Protocol):
    """Named byte strings: a folder, a zip file or a URL prefix. `name` is safe to print."""

    name: str

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Bytes:
        """Return a file or a range of it, shorter if it ends early. Raise FileNotFoundError if it is not there."""

    def close(self) -> None:
        """Release files and connections."""


class Blob(Protocol):
    """The one file of a zip or HDF5 store. `name` is safe to print."""

    name: str
    size: int

    def read(self, start: int, stop: int, whole: bool = False) -> Bytes:
        """Return a range, shorter if the file ends early. Any thread may call this.

        `whole` says that the range is all of a shard or column, so that the next one may be wanted too.
        """

    def close(self) -> None:
        """Release files and connections."""


class Folder:
    """The `Files` under `root`, which can also be written."""

    def __init__(self, root: Path) -> None:
        self.name = str(root)
        self._root = root.absolute()

    def read(self, key: str, start: int = 0, stop: int | None = None) -> bytes:
        try:
            with open(os.path.join(self._root, key), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                file.seek(min(start, size))
                return file.read(-1 if stop is None else max(0, min(stop, size) - start))
        except (IsADirectoryError, NotADirectoryError):
            raise FileNotFoundError(key) from None

    def put(self, key: str, data: bytes) -> None:
        """Write one file, whole or not at all."""
        with replacing(self._root / key) as temporary:
            temporary.write_bytes(data)

    def close(self) -> None:
        """Nothing stays open between reads."""


class LocalBlob:
    """The `Blob` of an open file. It takes no lock, and keeps reading the same bytes if the path is given to others."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name, self.size = name, os.fstat(file.fileno()).st_size
        self._file, self._seeking = file, threading.Lock()
        self._close = weakref.finalize(self, file.close)

    def read(self, start: int, stop: int, whole: bool = False) -> bytes:
        count = min(stop, self.size) - start
        if start < 0 or count <= 0:
            return b""
        if hasattr(os, "pread"):  # threads and forked processes share the file's position, which this leaves alone
            return os.pread(self._file.fileno(), count, start)
        with self._seeking:
            self._file.seek(start)
            return self._file.read(count)

    def close(self) -> None:
        self._close()


class BlobFile(io.RawIOBase):
    """A blob as a file object, for the libraries that parse its directory."""

    def __init__(self, blob: Blob) -> None:
        self._blob, self._position = blob, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._blob.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self._blob.read(self._position, self._position + len(view))
        view[: len(data)] = data
        self._position += len(data)
        return len(data)
