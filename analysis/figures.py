"""The look that all figures share: one colour-blind-safe colour for each emotion, and print-ready files."""

import os
from collections.abc import Iterable
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

from emostore.atomic import replacing
from emostore.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's palette, then Paul Tol's muted one.
_FIXED = {
    "anger": "#D55E00",
    "fear": "#009E73",
    "joy": "#E69F00",
    "sadness": "#0072B2",
    "disgust": "#CC79A7",
    "surprise": "#56B4E9",
    "neutral": "#8A8A8A",
    "none": "#8A8A8A",
}
_SPARE = ("#332288", "#882255", "#44AA99", "#999933", "#AA4499", "#117733", "#CC6677", "#88CCEE", "#DDCC77")


def emotion_colours(emotions: Iterable[str]) -> dict[str, str]:
    """Map emotions to hex colours. Ekman's six always get the same; pass a study's whole list to fix the others."""
    names = list(emotions)
    spare = dict(zip(sorted(set(names) - set(_FIXED)), cycle(_SPARE)))
    return {name: _FIXED.get(name) or spare[name] for name in names}


def emotion_shapes(emotions: Iterable[str], shapes: int = 6) -> list[int]:
    """Give each emotion one of so many `shapes`, in turn; but two that share a colour get different ones."""
    taken: set[tuple[str, int]] = set()
    chosen = []
    for number, colour in enumerate(emotion_colours(emotions).values()):
        options = [(number + step) % shapes for step in range(shapes)]
        chosen.append(next((each for each in options if (colour, each) not in taken), options[0]))
        taken.add((colour, chosen[-1]))
    return chosen


def new_figure(width: float, height: float) -> "Figure":
    """Return an empty figure of that size in inches. It needs no display and leaves pyplot's state alone."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def figure_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a figure's name asks for, or refuse the name."""
    ending = Path(path).suffix.lower()
    if ending not in (".png", ".pdf", ".svg"):
        raise InputError(f"Cannot tell the figure's format from {Path(path).name!r}. End it in .png, .pdf or .svg.")
    return ending[1:]


def save_figure(figure: "Figure", path: str | os.PathLike[str]) -> None:
    """Write a PNG, PDF or SVG file. A PDF embeds TrueType fonts, since publishers refuse Type 3."""
    import matplotlib

    metadata = {"CreationDate": None} if figure_format(path) == "pdf" else None
    with replacing(path) as temporary, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(temporary, dpi=200, metadata=metadata)
