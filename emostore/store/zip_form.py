"""The zip form: the Zarr folder's files in one archive, uncompressed, so that a range of a shard is a range of it."""

import struct
import zipfile
from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import IO

from emostore.errors import EmostoreError
from emostore.store.arrays import Damage, TreeWriter
from emostore.store.files import Blob, BlobFile, Bytes
from emostore.store.zarr_form import ROOT, ZarrWriter

_HEADER = struct.Struct("<4s2xH6xI8xHH")  # signature, flags, CRC, and the lengths of the name and of the extra field
_LONGEST_HEADER = _HEADER.size + 2 * 65_535
_CRC_FOLLOWS_DATA = 8


class ZipFiles:
    """The `Files` of an archive. One that a person made of a store folder, compressed or not, will do too."""

    def __init__(self, blob: Blob) -> None:
        self.name, self._blob = blob.name, blob
        with _blaming("its zip directory"):
            self._archive = zipfile.ZipFile(BlobFile(blob))
        names = set(self._archive.namelist())
        self._prefix = ""
        if ROOT not in names:
            roots = [name.removesuffix(ROOT) for name in names if name.endswith(f"/{ROOT}")]
            roots = [root for root in roots if f"{root}occurrences/{ROOT}" in names]
            self._prefix = roots[0] if len(roots) == 1 else ""
        self._starts = sorted([member.header_offset for member in self._archive.infolist()])
        self._inflated = lru_cache(maxsize=2)(self._inflate)

    def read(self, key: str, start: int = 0, stop: int | None = None) -> Bytes:
        try:
            member = self._archive.getinfo(self._prefix + key)
        except KeyError:
            raise FileNotFoundError(key) from None
        if member.compress_type != zipfile.ZIP_STORED:
            return self._inflated(member)[start:stop]
        at, size = member.header_offset, member.file_size
        if stop is not None:
            at += _header_size(member, self._blob.read(at, at + _HEADER.size))
            return self._blob.read(at + start, at + min(stop, size))
        following = bisect(self._starts, at)  # the header's length is unknown, so read up to the next member
        end = self._starts[following] if following < len(self._starts) else self._blob.size
        data = memoryview(self._blob.read(at, min(end, at + size + _LONGEST_HEADER), whole=True))
        return data[_header_size(member, data) :][start:size]

    def close(self) -> None:
        self._archive.close()
        self._blob.close()

    def _inflate(self, member: zipfile.ZipInfo) -> bytes:
        if member.file_size > max(1 << 28, 100 * member.compress_size):
            raise Damage(f"{member.filename} would inflate to {member.file_size:,} bytes")
        with _blaming(member.filename):
            return self._archive.read(member)


def _header_size(member: zipfile.ZipInfo, data: Bytes) -> int:
    if len(data) >= _HEADER.size:
        signature, flags, crc, name, extra = _HEADER.unpack_from(data)
        if signature == b"PK\x03\x04" and (flags & _CRC_FOLLOWS_DATA or crc == member.CRC):
            return _HEADER.size + name + extra
    raise Damage(f"{member.filename} has a broken zip header")


@contextmanager
def zip_writer(file: IO[bytes]) -> Iterator[TreeWriter]:
    """Yield a writer of a new archive. Its members carry no date, so equal stores give equal files."""
    with zipfile.ZipFile(file, "w") as archive:

        def put(key: str, data: bytes) -> None:
            member = zipfile.ZipInfo(key)
            member.external_attr = 0o100644 << 16
            archive.writestr(member, data)

        yield ZarrWriter(put)


@contextmanager
def _blaming(part: str) -> Iterator[None]:
    try:
        yield
    except EmostoreError:  # the network failed, not the archive
        raise
    except Exception:  # zipfile and its decompressors meet damage with a dozen kinds of error
        raise Damage(f"{part} cannot be read") from None
