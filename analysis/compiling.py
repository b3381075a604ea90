"""Compile the inner loops with numba, also where the install and the home folder are read-only."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(**options: Any) -> Callable:
    """Compile with numba, and cache the machine code if there is a folder that it can write to."""

    def decorate(function: Callable) -> Callable:
        try:
            return numba.njit(function, cache=True, nogil=True, error_model="numpy", **options)
        except RuntimeError:
            return numba.njit(function, nogil=True, error_model="numpy", **options)

    return decorate
