"""Download the catalog's corpora, lexicons and vectors from their owners."""

import logging
import tempfile
import zipfile
import zlib
from pathlib import Path

from emostore.commands import command
from emostore.errors import EmostoreError, InputError, unknown
from emostore.inputs.catalog import CATALOG, Download
from emostore.inputs.sources import cached_path, is_fetched, open_bytes
from emostore.progress import SILENT, Progress

TIMEOUT_SECONDS = 30


@command
def fetch(name: str, *, progress: Progress = SILENT) -> Path:
    """Download a public corpus, lexicon or set of word vectors.

    It goes into a cache, and its name then works in place of a path. Its terms and citation are shown.

    Example: emostore fetch goemotions

    Args:
        name: goemotions, semeval2018, nrc-intensity, nrc-emolex, glove or numberbatch.
    """
    name = name.strip().lower()
    if name not in CATALOG:
        raise unknown("download", name, CATALOG)
    resource = CATALOG[name]
    progress.note(f"{resource.title}. Terms: {resource.terms}")
    progress.note(f"Please cite: {resource.citation}")
    path = cached_path(name)
    if is_fetched(name) and _problem(name, path) is None:
        return path

    folder = path if len(resource.downloads) > 1 else path.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Files enter the cache only once all have arrived and been read, so an error page is never taken for data.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as temporary:
            staging = Path(temporary)
            for download in resource.downloads:
                _download(name, download, staging, progress)
            progress.start(f"Checking {name}")
            if problem := _problem(name, staging if path == folder else staging / path.name):
                raise _failure(name, problem)
            for download in resource.downloads:
                (staging / download.filename).replace(folder / download.filename)
    except OSError as error:
        cause = f"Cannot write to the cache {str(folder)!r}: {error.strerror}"
        raise InputError(f"{cause}. Set EMOSTORE_CACHE to a folder that has room and can be written.") from None
    return path


def _download(name: str, download: Download, folder: Path, progress: Progress) -> None:
    import pooch
    import requests

    downloader = pooch.HTTPDownloader(
        progressbar=_Bar(progress, f"Downloading {download.filename}"),
        chunk_size=2**18,
        timeout=TIMEOUT_SECONDS,
        headers={"User-Agent": "emostore"},
    )
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        pooch.retrieve(download.url, None, fname=download.filename, path=folder, downloader=downloader)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "with an error")
        raise _failure(name, f"the server answered {status} for {download.filename}") from None
    except requests.Timeout:
        raise _failure(name, "the server did not answer in time") from None
    except requests.RequestException:
        raise _failure(name, "the connection could not be made, or broke") from None
    finally:
        logger.setLevel(level)


def _problem(name: str, path: Path) -> str | None:
    """Return what is wrong with the copy of `name` at `path`, if anything."""
    import pooch

    for download in CATALOG[name].downloads:
        file = path / download.filename if path.is_dir() else path
        if download.sha256 and pooch.file_hash(str(file)) != download.sha256:
            return f"{download.filename} does not match its checksum"
    try:
        _read_through(name, path)
    except EmostoreError as error:
        return f"the file is not what was expected ({error.message.split('. ')[0]})"
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error):
        return f"{path.name} is not a whole archive"
    return None


def _read_through(name: str, path: Path) -> None:
    from emostore.inputs.corpus import read_corpus
    from emostore.inputs.lexicon import read_lexicon

    if name in ("goemotions", "semeval2018"):
        read_corpus(path)
    elif name.startswith("nrc-"):
        read_lexicon(path)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            if not archive.namelist() or archive.testzip():
                raise zipfile.BadZipFile
    else:
        with open_bytes(path) as file:
            if sum(map(len, iter(lambda: file.read(2**22), b""))) in (
                0,
                path.stat().st_size,
            ):  # or it was not compressed
                raise EOFError


def _failure(name: str, cause: str) -> EmostoreError:
    resource = CATALOG[name]
    first, *others = resource.downloads
    beside = f" and, from beside it, {', '.join(each.filename for each in others)}" if others else ""
    return EmostoreError(
        f"Could not fetch {name}: {cause}.\n"
        f"Download {first.url}{beside} by hand (see {resource.page}), "
        f"and give the {'folder' if others else 'file'}'s path wherever you would write {name}."
    )


class _Bar:
    """The part of tqdm's interface that pooch calls, passed on to a `Progress`."""

    def __init__(self, progress: Progress, task: str) -> None:
        self.total = 0
        self._progress = progress
        self._task = task
        self._done: int | None = None

    def update(self, amount: int) -> None:
        if self._done is None:
            self._progress.start(self._task, self.total or None)
            self._done = 0
        # pooch counts whole chunks, and the total once more at the end.
        amount = min(amount, self.total - self._done) if self.total else amount
        self._done += amount
        self._progress.advance(amount)

    def reset(self) -> None:
        pass

    def close(self) -> None:
        pass
