"""Tell a path on this machine from the address of something elsewhere."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from emostore.errors import InputError

Location = str | os.PathLike[str]


def is_remote(location: Location) -> bool:
    """Tell whether a location is a URL of something other than a local file."""
    text = os.fspath(location)
    return "://" in text and not text.lower().startswith("file://")


def is_http(location: str) -> bool:
    """Tell whether a location is on a web server."""
    return location.lower().startswith(("http://", "https://"))


def local_path(location: Location) -> Path:
    """Return the path of a location that is not remote."""
    text = os.fspath(location)
    if text.lower().startswith("file://"):
        from urllib.request import url2pathname  # which loads an HTTP client

        return Path(url2pathname(urlsplit(text).path))
    return Path(os.path.expanduser(text))


def local_target(path: Location, flag: str = "The output") -> Path:
    """Return the file on this machine that `path` names, with links followed. A remote address is refused."""
    text = os.fspath(path)
    if re.match(r"(?i)(?!file://)[a-z][a-z0-9+]+:/", text):  # `Path` shortens "://" to ":/"
        raise InputError(f"{flag} {text} is an address. Write a local file, and copy it there.")
    return Path(os.path.realpath(local_path(text)))
