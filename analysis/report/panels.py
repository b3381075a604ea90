"""The layout that the figures share: equal panels, at most a page's text width in all."""

from collections.abc import Mapping
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.figures import new_figure

PAGE_INCHES = 7.0
CONTROL = "#707070"
_LEGEND_INCHES, _KEY_INCHES = 0.25, 1.15


def panels(count: int, columns: int, width: float, height: float, **axes: Any) -> tuple[Figure, list[Axes]]:
    """Return a figure of `count` panels, each `width` by `height` inches or narrower, with room for a legend."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = new_figure(min(PAGE_INCHES, max(3.4, columns * width)), rows * height + _LEGEND_INCHES)
    return figure, [figure.add_subplot(rows, columns, number + 1, **axes) for number in range(count)]


def key(**style: Any) -> Line2D:
    """Return a sample of a line or a marker, for a legend."""
    return Line2D([], [], **style)


def legend(figure: Figure, keys: Mapping[str, Artist]) -> None:
    """Put one legend under all the panels."""
    columns = min(len(keys), int(figure.get_figwidth() / _KEY_INCHES))
    figure.set_figheight(figure.get_figheight() + 0.17 * ((len(keys) - 1) // columns))
    figure.legend(list(keys.values()), list(keys), loc="outside lower center", ncols=columns, columnspacing=1.4)
