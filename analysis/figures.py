"""The look that all figures share: sizes fit for a paper, a shape for each emotion, and users' words drawn as text."""

import textwrap
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec

from emostore.outputs.colours import emotion_colours
from emostore.outputs.figure_files import figure_bytes

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

P = ParamSpec("P")

PAGE_INCHES = 7.0
INK, CONTROL = "#1A1A1A", "#707070"
# For clusters and groups, which must not be taken for emotions.
GROUP_COLOURS = ("#7E57E0", "#A6B727", "#8C5A3C", "#C9B6F2", "#E0218A", "#5B7480", "#F2B8A0", "#7FE0D0")
_LINE_CHARACTERS, _MAX_CHARACTERS = 22, 44
_STYLE = {
    "text.parse_math": False,  # users' words may hold dollar signs
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
}


def emotion_shapes(emotions: Iterable[str], shapes: int = 6) -> list[int]:
    """Give each emotion one of so many `shapes`, in turn; but two that share a colour get different ones."""
    taken: set[tuple[str, int]] = set()
    chosen = []
    for number, colour in enumerate(emotion_colours(emotions).values()):
        options = [(number + step) % shapes for step in range(shapes)]
        chosen.append(next((each for each in options if (colour, each) not in taken), options[0]))
        taken.add((colour, chosen[-1]))
    return chosen


def styled(draw: Callable[P, "Figure"]) -> Callable[P, "Figure"]:
    """Make a function draw in the shared style. Of the user's settings it keeps the fonts, for their script."""

    @wraps(draw)
    def drawn(*arguments: P.args, **keywords: P.kwargs) -> "Figure":
        from matplotlib import rcParams, style

        fonts = {name: rcParams[name] for name in ("font.family", "font.sans-serif", "font.serif")}
        with style.context(["default", _STYLE | fonts]):
            figure = draw(*arguments, **keywords)
            for panel in figure.axes:  # ticks are made on demand, and later ones copy the style of the first
                panel.xaxis.get_major_ticks(1)
                panel.yaxis.get_major_ticks(1)
        return figure

    return drawn


def new_figure(width: float, height: float) -> "Figure":
    """Return an empty figure of that size in inches. It needs no display and leaves pyplot's state alone."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    figure._repr_png_ = partial(figure_bytes, figure, "png", 130)  # type: ignore[attr-defined]  # for notebooks
    return figure


def panels(count: int, columns: int, width: float, height: float, **axes: Any) -> tuple["Figure", list["Axes"]]:
    """Return a figure of `count` panels, each `width` by `height` inches or narrower, at most a page wide in all."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure(min(PAGE_INCHES, max(3.4, columns * width)), rows * height)
    return figure, [figure.add_subplot(rows, columns, number + 1, **axes) for number in range(count)]


def dots(panel: "Axes", names: Sequence[str], values: Any, low: Any, high: Any) -> None:
    """Draw a row for each name, from the top down, with a point on its interval."""
    places = range(len(names))
    panel.hlines(places, low, high, color=INK, linewidth=1)
    panel.plot(values, places, "o", color=INK, markersize=4)
    panel.set_yticks(places, names)
    panel.set_ylim(len(names) - 0.5, -0.5)


def key(**style: Any) -> "Line2D":
    """Return a sample of a line or a marker, for a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], **style)


def legend(figure: "Figure", keys: Mapping[str, Any]) -> None:
    """Add one legend under all the panels, in as many columns as fit."""
    for rows in range(1, len(keys) + 1):
        box = figure.legend(keys.values(), keys, loc="outside lower center", ncols=-(-len(keys) // rows))
        size = box.get_window_extent()
        if size.width <= 0.97 * figure.bbox.width or rows == len(keys):
            figure.set_figheight(figure.get_figheight() + size.height / figure.dpi + 0.05)
            return
        box.remove()


def drawable(text: str) -> str:
    """Wrap a user's word or name, and spell out each character that the fonts lack: an emoji by name."""
    from matplotlib import rcParams

    known = _characters(tuple(rcParams["font.family"]))
    spelt = "".join(each if ord(each) in known and each.isprintable() else _spelt(each) for each in text)
    half = _MAX_CHARACTERS // 2
    short = spelt if len(spelt) <= _MAX_CHARACTERS else f"{spelt[: half - 1]}…{spelt[-half:]}"
    return textwrap.fill(short, _LINE_CHARACTERS)


def _spelt(character: str) -> str:
    if unicodedata.category(character) == "So":
        return f"[{unicodedata.name(character).lower()}]"
    return f"[U+{ord(character):04X}]"


@cache
def _characters(families: tuple[str, ...]) -> frozenset[int]:
    from matplotlib import font_manager

    paths = [font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families]
    return frozenset(code for path in paths for code in font_manager.get_font(path).get_charmap())
