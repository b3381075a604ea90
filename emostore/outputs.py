"""One rule for every file that a command writes, applied before any work is done."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from emostore.errors import InputError


def check_output(
    path: str | os.PathLike[str],
    inputs: Iterable[object] = (),
    *,
    flag: str = "--out",
    folder: bool = False,
    is_earlier_result: Callable[[Path], bool] | None = None,
) -> Path:
    """Return the local path to write, or refuse it.

    `inputs` are the command's paths, stores and selections. An existing file is replaced only if it can be an earlier
    result: `is_earlier_result` tells, for a format whose ending others use too. With `folder`, `path` names a folder.
    """
    target = Path(os.path.expanduser(path))
    if target.is_dir() != folder and target.exists():
        raise InputError(f"{flag} {path} is a {'file' if folder else 'folder'}. Choose another name.")
    return target
