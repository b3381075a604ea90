"""Arguments that take one value or several, such as `word="god"` and `word=["god", "hell"]`."""

from collections.abc import Iterable
from typing import Any

Names = str | Iterable[str] | None
Numbers = int | Iterable[int] | None


def several(value: Any) -> list[Any]:
    """Return an argument that takes none, one value or several as a list."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
