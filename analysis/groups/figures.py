"""The figures of profiles and comparisons. Each takes rows of a result's table, in the order to draw them."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.figures import CONTROL, INK, PAGE_INCHES, drawable, key, legend, new_figure
from analysis.groups.readings import CODED, DIMENSIONS, VIEWS
from analysis.groups.verdicts import CLEAR
from analysis.readers.reader import TOWARDS
from emostore.errors import TooLittleDataError
from emostore.outputs.colours import emotion_colours

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_VIEW_TITLES = {view: words.title for view, words in VIEWS.items()}
_POINT: dict[str, Any] = {"marker": "o", "markersize": 4.5, "color": INK, "linestyle": ""}
_TONE: dict[str, Any] = {"marker": "D", "markersize": 3, "color": CONTROL, "linestyle": ""}
_ALONE: dict[str, Any] = _TONE | {"marker": "s"}
_TREND: dict[str, Any] = {"color": "#8A63D9", "linewidth": 1.8}


def draw_differences(rows: pd.DataFrame, labels: pd.Series, axis_label: str) -> "Figure":
    """Draw differences with their intervals, on a line for each of `labels` and in a panel for each view."""
    lines = list(dict.fromkeys(labels))
    has_tone, has_codes = rows["tone"].notna().any(), (rows["view"] == CODED).any() and "alone" in rows
    figure, grid = _grid(1, rows, 0.85 + _height(lines, 0.34 if has_tone or has_codes else 0.26))
    for panel, (view, own) in zip(grid[0], _by_view(rows), strict=True):
        y = labels[own.index].map(lines.index).to_numpy() - 0.13 * (has_tone or has_codes)
        clear = (own["verdict"] == CLEAR).to_numpy()
        panel.axvline(0, color=CONTROL, linewidth=0.6)
        panel.hlines(y, own["low"], own["high"], color=INK, linewidth=1.2)
        panel.plot(own["difference"][clear], y[clear], **_POINT)
        panel.plot(own["difference"][~clear], y[~clear], **_POINT, markerfacecolor="white")
        panel.hlines(y + 0.3, own["tone_low"], own["tone_high"], color=CONTROL, linewidth=0.7)
        panel.plot(own["tone"], y + 0.3, **_TONE)
        if "alone" in own:
            panel.hlines(y + 0.3, own["alone_low"], own["alone_high"], color=CONTROL, linewidth=0.7)
            panel.plot(own["alone"], y + 0.3, **_ALONE)
        panel.locator_params(axis="x", nbins=6)
        panel.set(title=_VIEW_TITLES[view], xlabel=axis_label)
    _name_lines(grid[0][0], lines)
    keys = {
        "Clear": key(**_POINT),
        "Not clear, or tone": key(**_POINT, markerfacecolor="white"),
        "95% interval": key(color=INK, linewidth=1.2),
    }
    keys |= {"The codes alone": key(**_ALONE)} if has_codes else {}
    legend(figure, keys | ({"Expected from other text": key(**_TONE)} if has_tone else {}))
    return figure


def draw_curves(means: pd.DataFrame, words: list[str], measure: str, by: str) -> "Figure":
    """Draw each word's trend and its means by period, in a row of panels with one for each view."""
    from matplotlib import dates
    from matplotlib.ticker import MaxNLocator

    figure, grid = _grid(len(words), means, 0.55 + 1.55 * len(words), sharey=False)
    for word, row in zip(words, grid, strict=True):
        for panel, (view, own) in zip(row, _by_view(means[means["word"] == word]), strict=True):
            toned = own.dropna(subset="tone")
            panel.plot(toned["position"], toned["tone"], color=CONTROL, linestyle="--", linewidth=1)
            panel.plot(own["position"], own["fitted"], **_TREND)
            panel.vlines(own["position"], own["low"], own["high"], color=INK, linewidth=0.8)
            areas = 6 + 44 * own["corpus_uses"] / own["corpus_uses"].max()
            fills = np.where(own["low"].isna(), "white", INK)
            panel.scatter(own["position"], own["mean"], areas, c=fills, edgecolors=INK, linewidths=0.7, zorder=3)
            panel.set_title(_VIEW_TITLES[view] if word == words[0] else "")
        row[0].set_ylabel(f"“{drawable(word)}”\n{measure_name(measure, means)}")
    span = max(np.ptp(panel.get_ylim()) for panel in grid.flat)
    for panel in grid.flat:  # one scale for all, so that slopes compare, but each around its own level
        middle = float(np.mean(panel.get_ylim()))
        bottom = middle - span / 2 if _is_rating(measure, means) else max(middle - span / 2, 0)
        panel.set_ylim(bottom, bottom + span)
    for panel in grid[-1]:
        panel.set_xlabel(drawable(by))
    axis = grid[0][0].xaxis
    if means["position"].dtype.kind == "M":
        axis.set_major_locator(locator := dates.AutoDateLocator(minticks=3, maxticks=7))
        axis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axis.set_major_locator(MaxNLocator(6, integer=np.ptp(means["position"]) >= 2, steps=[1, 2, 5, 10]))
        grid[0][0].ticklabel_format(axis="x", useOffset=False)
    keys = {"Fitted trend": key(**_TREND), "Mean, 95% interval": key(**_POINT)}
    if means["low"].hasnans:
        keys["Too thin for an interval"] = key(**_POINT, markerfacecolor="white")
    tone = {"Other text": key(color=CONTROL, linestyle="--")} if means["tone"].notna().any() else {}
    legend(figure, keys | tone)
    return figure


def draw_shares(means: pd.DataFrame, labels: pd.Series) -> "Figure":
    """Draw the emotions' shares as a stacked bar for each of `labels`. What a bar leaves is no emotion."""
    from matplotlib.patches import Patch

    means = means[~means["measure"].isin([*DIMENSIONS, "none"]) & (means["view"] != CODED)]
    if means.empty:
        raise TooLittleDataError("There are no emotions to draw, only coded measures.")
    lines, colours = list(dict.fromkeys(labels[means.index])), emotion_colours(means["measure"].unique())
    figure, grid = _grid(1, means, 0.85 + _height(lines, 0.22))
    for panel, (view, own) in zip(grid[0], _by_view(means), strict=True):
        shares = own.assign(line=labels).pivot_table("mean", "line", "measure")
        shares = shares.reindex(index=lines, columns=list(colours), fill_value=0)  # labels may teach one view others
        for emotion, colour in colours.items():
            left = shares.cumsum(axis=1)[emotion] - shares[emotion]
            panel.barh(range(len(lines)), shares[emotion], 0.72, left, color=colour, edgecolor="white", linewidth=0.4)
        panel.set(title=_VIEW_TITLES[view], xlabel="Share of uses; the rest have no emotion", xlim=(0, 1))
    _name_lines(grid[0][0], lines)
    legend(figure, {drawable(emotion): Patch(color=colour) for emotion, colour in colours.items()})
    return figure


def draw_dimensions(means: pd.DataFrame) -> "Figure":
    """Draw each word's valence and arousal with their intervals, with a marker for each view."""
    words, views = list(dict.fromkeys(means["word"])), _by_view(means[means["view"] != CODED])
    lines = [drawable(word) for word in words]
    figure = new_figure(PAGE_INCHES, 0.7 + _height(lines, 0.1 + 0.12 * len(views)))
    grid = figure.subplots(1, 2, sharey=True)
    styles = {"word": _POINT, "sentence": _TONE, TOWARDS: _POINT | {"marker": "s", "color": _TREND["color"]}}
    for panel, measure in zip(grid, DIMENSIONS, strict=True):
        panel.axvline(0, color=CONTROL, linewidth=0.6)
        for number, (view, rows) in enumerate(views):
            own = rows[rows["measure"] == measure]
            y = pd.Index(words).get_indexer(own["word"]) + 0.3 * (number - (len(views) - 1) / 2)
            panel.hlines(y, own["low"], own["high"], color=styles[view]["color"], linewidth=1)
            panel.plot(own["mean"], y, **styles[view])
        panel.set_xlabel(f"{measure.capitalize()}, with 95% interval")
    _name_lines(grid[0], lines)
    legend(figure, {_VIEW_TITLES[view]: key(**styles[view]) for view, _ in views})
    return figure


def measure_name(measure: str, rows: pd.DataFrame) -> str:
    """Return for an axis the name of the measure of some rows."""
    return drawable(measure) if _is_rating(measure, rows) else f"share of {drawable(measure)}"


def _is_rating(measure: str, rows: pd.DataFrame) -> bool:
    return measure in DIMENSIONS or bool((rows["view"] == CODED).any())


def _by_view(rows: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(view, own) for view in _VIEW_TITLES if len(own := rows[rows["view"] == view])]


def _grid(count: int, rows: pd.DataFrame, height: float, sharey: bool = True) -> tuple["Figure", np.ndarray]:
    views = rows["view"].nunique()
    figure = new_figure(PAGE_INCHES if views > 1 else 5, height)
    return figure, figure.subplots(count, views, sharex=True, sharey=sharey, squeeze=False)


def _height(lines: list[str], inches: float) -> float:
    return max(0.5, len(lines) * max(inches, 0.15 * max(line.count("\n") + 1 for line in lines)))


def _name_lines(panel: "Axes", lines: list[str]) -> None:
    panel.set_yticks(range(len(lines)), lines)
    panel.set_ylim(len(lines) - 0.45, -0.55)
