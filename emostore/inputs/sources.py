"""From what a user names to its bytes: paths, globs, fetched names, folders, zips and compressed files."""

import bz2
import difflib
import glob
import gzip
import hashlib
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

from emostore.errors import InputError
from emostore.inputs.catalog import CATALOG, cache_folder
from emostore.inputs.records import CorpusSource

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BYTES = 2 * 1024**3
# The owners' archives nest their files at most four folders down.
ARCHIVE_DEPTH = 4
COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zstd")
TEXT_FILES = (".txt", ".text", ".md")
TABLE_FILES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

# By a file's first bytes. Reddit's dumps need a window of 2 GiB, which zstd refuses by default.
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY|\x17rE)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(
        zstd.open, options={zstd.DecompressionParameter.window_log_max: 31}
    ),
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_UNMEASURED_BYTES = 2**28
_ABOUT_FILES = re.compile(r"(readme|licen[cs]e|copying|citation)(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)

FilePath = Path | zipfile.Path


class File(NamedTuple):
    """A file's name, its decompressed content, and the SHA-256 of the file as it is saved."""

    name: str
    data: bytes
    checksum: str


def locate(source: str | os.PathLike[str]) -> Path:
    """Return the path of a local file or folder, or else of an already fetched name. Nothing is downloaded."""
    given = os.fspath(source)
    if not given.strip():
        raise InputError("The path is empty. Give a file, a folder or a fetched name.")
    path = Path(os.path.expanduser(given))
    if os.path.exists(path):
        return path
    name = given.strip().lower()
    if name in CATALOG:
        if not CATALOG[name].is_in(cache_folder(name)):
            raise InputError(f"{name} is not downloaded yet. Run `emostore fetch {name}`, or give the path of a copy.")
        return CATALOG[name].path_in(cache_folder(name))
    if address := re.search(r"\b([a-z][a-z0-9+]+):/", name):  # Any other part of it may be a credential.
        raise InputError(f"An address ({address[1]}) was given for a file. Download the file, and give its path.")
    beside = sorted(glob.glob(os.path.join(glob.escape(os.path.dirname(path)), "*")))[:1000]
    nearest = difflib.get_close_matches(given[:1000], [*CATALOG, *beside], n=1, cutoff=0.8)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"The names that can be fetched are {', '.join(CATALOG)}."
    raise InputError(f"There is no file or folder {given!r}. {hint}")


def named_paths(source: CorpusSource) -> list[Path]:
    """Return the files, folders and zips that `source` names, with globs expanded. Texts and DataFrames name none."""
    if isinstance(source, str | os.PathLike):
        source = [source]
    elif not (isinstance(source, list | tuple) and all(map(_names_files, source))):
        return []
    paths: list[Path] = []
    for each in source:
        given = os.path.expanduser(each if isinstance(each, os.PathLike) else str(each))
        matches = [] if os.path.exists(given) else sorted(glob.glob(given, recursive=True))
        paths += [Path(match) for match in matches] or [locate(given)]
    return list(dict.fromkeys(paths))


def _names_files(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    endings = (*COMPRESSED, *TEXT_FILES, *TABLE_FILES, ".zip")
    return item.lower().endswith(endings) and (" " not in item or os.path.isfile(item))


def corpus_files(source: CorpusSource) -> list[Path]:
    """Return the files on disk that `source` names, with a folder's tables and text files in place of the folder."""
    found = ([*data_files(path).values()] if path.is_dir() else [path] for path in named_paths(source))
    return list(dict.fromkeys(path for paths in found for path in paths if isinstance(path, Path)))


def is_bundle(path: Path) -> bool:
    """Whether `path` is a folder or a zip of files."""
    return path.is_dir() or path.suffix.lower() == ".zip"


def files_in(bundle: Path, depth: int | None = None) -> dict[str, FilePath]:
    """Map the names inside a folder or zip, at most `depth` folders down, to their files. Hidden ones are left out."""
    files: dict[str, FilePath]
    if bundle.is_dir():
        patterns = ["**/*"] if depth is None else ["*/" * level + "*" for level in range(depth + 1)]
        paths = (path for pattern in patterns for path in bundle.glob(pattern) if path.is_file())
        files = {path.relative_to(bundle).as_posix(): path for path in paths}
    else:
        with _reading(bundle.name):
            root = zipfile.Path(bundle)
            files = {name: root / name for name in root.root.namelist() if not name.endswith("/")}
    # Office marks an open file with a twin named ~$NAME, and macOS zips a twin of each under __MACOSX.
    return {name: files[name] for name in sorted(files) if not re.search(r"(^|/)(\.|~\$|__MACOSX/)", name)}


def data_files(bundle: Path, note: Callable[[str], None] | None = None) -> dict[str, FilePath]:
    """Return the tables and text files of a folder or zip, and `note` what else it holds."""
    files = {name: path for name, path in files_in(bundle).items() if not _ABOUT_FILES.fullmatch(path.name)}
    data = {name: path for name, path in files.items() if ending(name) in ("", *TEXT_FILES, *TABLE_FILES)}
    if note and (others := [name for name in files if name not in data]):
        shown = f"{', '.join(others[:3])}{f' and {len(others) - 3:,} more' if len(others) > 3 else ''}"
        note(f"{bundle.resolve().name}: left out {shown}, since only tables and text files are read.")
    return data


def find_file(files: Mapping[str, FilePath], pattern: str) -> File | None:
    """Read the one of `files` nearest the top whose base name matches `pattern`, in any case, compressed or not."""
    matches = re.compile(rf"{pattern}({'|'.join(map(re.escape, COMPRESSED))})?", re.IGNORECASE).fullmatch
    names = [name for name, path in files.items() if matches(path.name)]
    names.sort(key=lambda name: name.count("/"))
    if len(names) > 1 and names[0].count("/") == names[1].count("/"):
        raise InputError(f"There are both {names[0]} and {names[1]}. Give the path of the one to read.")
    return read_file(files[names[0]]) if names else None


def ending(name: str) -> str:
    """Return the ending that says what a file holds: `.csv` for `Data.CSV.gz`."""
    stem, last = os.path.splitext(name.lower())
    return os.path.splitext(stem)[1] if last in COMPRESSED else last


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """Open a file, decompressed. Damage that is found while it is read becomes an `InputError`."""
    with _reading(path.name), path.open("rb") as file, decompressed(file, path.name) as content:
        yield content


@contextmanager
def decompressed(file: Any, name: str) -> Iterator[IO[bytes]]:
    """Like `open_bytes`, for a buffered file that is already open."""
    with _reading(name):
        decompress = _decompressor(file.peek(8))
        with decompress(file) if decompress else nullcontext(file) as content:
            yield content


def read_file(path: FilePath, name: str | None = None) -> File:
    """Read a whole file, decompressed, unless it holds more than `MAX_BYTES`."""
    name = name or path.name
    with _reading(name):
        check_size(name, saved_size(path))
        with path.open("rb") as file:
            saved = b"".join(_blocks(name, file))
        data = saved
        if decompress := _decompressor(saved):
            # A large file is measured first, so that one past the limit takes no memory.
            with decompress(io.BytesIO(saved)) as file:
                data = b"".join(_blocks(name, file, keep=_UNMEASURED_BYTES))
                if (size := file.tell()) > len(data):
                    del data
                    file.seek(0)
                    data = file.read(size)
    return File(name, data, hashlib.sha256(saved).hexdigest())


def saved_size(path: FilePath) -> int:
    """Return the size of a file, or of a zip's member once it is unpacked."""
    return path.stat().st_size if isinstance(path, Path) else path.root.getinfo(path.at).file_size


def check_size(name: str, size: int) -> None:
    """Refuse content of more than `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} holds more than {MAX_BYTES / 1024**3:g} GiB once it is unpacked, which is the limit. "
            "Use a sample of it or, for a corpus in JSON Lines, name the words to look for with --words."
        )


def _blocks(name: str, file: Any, keep: float = float("inf")) -> Iterator[bytes]:
    """Yield a file's first `keep` bytes, and read on to check its size and that it is whole."""
    size = lines = 0
    try:
        while block := file.read1(2**22):
            size += len(block)
            check_size(name, size)
            if size <= keep:
                lines += block.count(b"\n")
                yield block
    except EOFError:
        place = f"line {lines:,}" if size <= keep else f"{size:,} bytes"
        raise InputError(f"{name} is cut off after {place}. Get it again.") from None


def _decompressor(start: bytes) -> Callable[..., Any] | None:
    return next((opener for signature, opener in _DECOMPRESSORS.items() if re.match(signature, start)), None)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError) as error:  # zipfile raises RuntimeError for a password or an unknown method.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None
        cause = str(error).partition("<")[0].strip() if "password" not in str(error) else "it has a password"
        raise InputError(f"{name} is cut off or damaged ({cause}). Get it again, or unpack it.") from None
