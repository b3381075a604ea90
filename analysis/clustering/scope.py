"""The keyword arguments that the analyses share. Each is also a flag of the same name."""

from collections.abc import Sequence
from typing import Literal, TypedDict, TypeVar

from emostore.errors import unknown

View = Literal["word", "sentence", "both"]
SpaceName = Literal["raw", "lexicon", "supervised"]


class Scope(TypedDict, total=False):
    """What to analyse, and with how many cores.

    By default: every model and layer, the store's own selection, seed 0, and all cores of this machine.
    """

    models: str | Sequence[str] | None
    layers: int | Sequence[int] | None
    min_count: int | None
    min_share: float | None
    max_count: int | None
    seed: int
    jobs: int | None
    scheduler: str | None


class Method(Scope, total=False):
    """A scope, and which vectors to cluster. By default the paper's: the `word` view in the `raw` space.

    `subspace_from` is the location of another store, on which the directions are learnt instead.
    """

    view: View
    space: SpaceName
    subspace_from: str | None


S = TypeVar("S", bound=Scope)


def checked(given: S, kind: type[S]) -> S:
    """Refuse a misspelt keyword, which `**kwargs` would otherwise swallow and leave at its default."""
    for name in given:
        if name not in kind.__annotations__:
            raise unknown("argument", name, kind.__annotations__)
    return given
