"""Files that appear whole or not at all."""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from emostore.errors import InputError
from emostore.store.locations import Location, local_path


def local_target(path: Location, flag: str = "The output") -> Path:
    """Return the file on this machine that `path` names, with links followed. A remote address is refused."""
    text = os.fspath(path)
    if re.match(r"(?i)(?!file://)[a-z][a-z0-9+]+:/", text):  # `Path` shortens "://" to ":/"
        raise InputError(f"{flag} {text} is an address. Write a local file, and copy it there.")
    return Path(os.path.realpath(local_path(text)))


@contextmanager
def replacing(path: Location) -> Iterator[Path]:
    """Yield a temporary path beside `path`, with the same ending, and move it onto `path` if the block succeeds.

    A file that is replaced keeps its mode, and its new content is never more widely readable than the old.
    """
    target = local_target(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".partial-{secrets.token_hex(4)}-{target.name}")
    try:
        if target.is_file():
            temporary.touch(0o600)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(FileNotFoundError, PermissionError):  # a new file, or a disk that has no modes
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
