"""What a store's location says: where it is, which form it has, and how to name it without its secrets."""

import os
import re
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

Form = Literal["folder", "zip", "hdf5"]
Location = str | os.PathLike[str]

_ENDINGS: dict[str, Form] = {".zip": "zip", ".h5": "hdf5", ".hdf5": "hdf5"}
# Digits are a port, unless an "@" follows inside a name: then they may as well begin a password.
_PORT = r"\d+(?=[/?#\s]|$)(?![^?\s]*(?<!/)@)"
# A password may hold "/" or "?" unescaped, so it runs to the last "@" before the host.
_USER = re.compile(rf"(?<=://)(?:[^/:?\s\[]*:(?!{_PORT})[^@]*@(?:[^?\s]*(?<!/)@)?|[^/?\s]*@)")
_QUERY = re.compile(r"(://[^?\s]*)\?\S*")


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
    return Path(url2pathname(urlsplit(text).path)) if "://" in text else Path(os.path.expanduser(text))


def form_of(location: Location) -> Form:
    """Return the form that a name asks for. A folder that is already there is a folder, whatever its name."""
    if not is_remote(location) and local_path(location).is_dir():
        return "folder"
    name = public_name(location).rstrip("/").lower()
    return next((form for ending, form in _ENDINGS.items() if name.endswith(ending)), "folder")


def is_packed(location: Location) -> bool:
    """Tell whether a location names a store in one file, zip or HDF5."""
    return form_of(location) != "folder"


def public_name(location: Location) -> str:
    """Return a location without a URL's user, password or query, any of which may be a credential."""
    text = os.fspath(location)
    return _USER.sub("", text).partition("?")[0] if is_remote(text) else text


def without_secrets(message: str, url: str) -> str:
    """Return another library's message about `url` without that URL's credentials, or those of any URL in it."""
    user = _USER.search(url)
    secrets = [url.partition("?")[2], *(user[0].removesuffix("@").split(":", 1) if user else [])]
    message = _QUERY.sub(r"\1", _USER.sub("", message))
    for secret in filter(None, secrets):
        message = message.replace(secret, "...").replace(unquote(secret), "...")
    return message
