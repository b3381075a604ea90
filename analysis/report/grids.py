"""The paper's figures 2 to 4, with a panel for each model: bias radars, ABIC's confusion matrices, and t-SNE."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from analysis.figures import emotion_colours, emotion_shapes
from analysis.report.lettering import drawable
from analysis.report.names import counted
from analysis.report.panels import CONTROL, key, legend, panels
from analysis.report.projection import MIN_TSNE_POINTS, thinned, tsne
from analysis.report.results import Results
from emostore.store.reader import Store

_MARKERS = "o^sDvP"  # in the order of the explorer's, so that shape repeats what colour says
_INK = "#1A1A1A"
_MEASURED: dict[str, Any] = {"color": _INK, "linewidth": 1.1}
_SHUFFLED: dict[str, Any] = {"color": CONTROL, "linewidth": 1.0, "linestyle": (0, (2, 1.5))}
_RING: dict[str, Any] = {"marker": "o", "markersize": 3, "mfc": "white", "mew": 0.7}
_MAX_SPOKES = 8


def bias_radars(results: Results, emotions: Sequence[str]) -> Figure | None:
    """Draw a row for each model: the mean over the test words, then each featured word."""
    if not results.bias or results.featured_bias is None:
        return None
    words = results.featured_bias
    columns = [("All test words", results.bias.emotions)]
    columns += [(f"“{drawable(word.name)}”", words[words["word"] == word.name]) for word in results.featured]
    # The commonest emotions go side by side: on opposite spokes, a word with just those two would be a line.
    common = list(pd.concat([results.bias.words, words])["emotion"].value_counts().index)
    looks = _looks(emotions)
    figure, axes = panels(len(columns) * len(results.models), len(columns), 1.9, 1.75, projection="polar")
    for number, panel in enumerate(axes):
        (title, table), model = columns[number % len(columns)], list(results.models)[number // len(columns)]
        rows = table[table["model"] == model].set_index("emotion")
        spokes = common if len(common) <= _MAX_SPOKES else [each for each in common if each in rows.index][:_MAX_SPOKES]
        _radar(panel, rows.reindex(spokes), looks)
        if number < len(columns):
            panel.set_title(title, pad=10)
        if number % len(columns) == 0:
            panel.set_ylabel(drawable(results.models[model]), labelpad=16 if len(spokes) == 4 else 30, fontsize=9)
    legend(figure, {"bias": key(**_MEASURED), "labels shuffled": key(**_SHUFFLED, **_RING)})
    return figure


def _radar(panel: Any, rows: pd.DataFrame, looks: Mapping[str, dict]) -> None:
    count = max(len(rows), 3)
    angles = np.pi * (0.5 + (0 if count % 2 else 1 / count) - 2 * np.arange(count) / count) % (2 * np.pi)
    around = [*range(count), 0]
    values = rows[["bias", "shuffled"]].reset_index(drop=True).reindex(range(count)).fillna(0).to_numpy()
    panel.fill(angles, values[:, 0], color=_INK, alpha=0.1, linewidth=0)
    panel.plot(angles[around], values[around, 0], **_MEASURED)
    panel.plot(angles[around], values[around, 1], **_SHUFFLED)
    panel.set_xticks(angles[: len(rows)], map(drawable, rows.index), fontsize=7)
    for angle, label, (emotion, bias) in zip(angles, panel.get_xticklabels(), rows["bias"].items(), strict=False):
        if pd.isna(bias):
            label.set_color("#9A9A9A")
        else:
            panel.plot(angle, rows.loc[emotion, "shuffled"], clip_on=False, **_SHUFFLED, **_RING)
            panel.plot(angle, bias, markersize=5.5, clip_on=False, zorder=4, **looks[str(emotion)])
    panel.set(ylim=(0, 1), xlim=(0, 2 * np.pi))
    panel.set_yticks([0.25, 0.5, 0.75, 1], ["", "0.5", "", ""], fontsize=6, color=CONTROL, ha="center", va="top")
    panel.set_rlabel_position(270)
    panel.tick_params(axis="x", pad=1)
    panel.grid(color="#DDDDDD", linewidth=0.5)
    panel.spines["polar"].set_color("#BBBBBB")


def confusion_matrices(results: Results) -> Figure | None:
    """Draw ABIC's estimates against the truth for each model, then the guess from the sample size alone."""
    if not results.abic:
        return None
    own = {name: results.abic.words[results.abic.words["model"] == model] for model, name in results.models.items()}
    guesses = [(drawable(name), rows["estimate"]) for name, rows in own.items()]
    rows = next(iter(own.values()))
    guesses.append(("Sample size alone", rows["from_size"]))
    true = rows["true"].to_numpy()
    matrices = np.zeros((len(guesses), true.max(), max(true.max(), *(guess.max() for _, guess in guesses))), int)
    for matrix, (_, guess) in zip(matrices, guesses, strict=True):
        np.add.at(matrix, (true - 1, guess.to_numpy() - 1), 1)

    figure, axes = panels(len(guesses), 3 if len(guesses) in (5, 6) else 4, 2.2, 1.9)
    for panel, matrix, (title, _) in zip(axes, matrices, guesses, strict=True):
        edges = [np.arange(size + 1) + 0.5 for size in matrix.shape[::-1]]
        panel.pcolormesh(*edges, matrix, cmap="Purples", vmin=0, vmax=matrices.max(), edgecolors="white", linewidth=1)
        for (row, column), count in np.ndenumerate(matrix):
            ink = "white" if count > 0.6 * matrices.max() else _INK if count else "#AAAAAA"
            if count or matrix.shape[1] <= _MAX_SPOKES:
                panel.text(column + 1, row + 1, str(count), ha="center", va="center", color=ink)
            if row == column:
                panel.add_patch(Rectangle((row + 0.5, row + 0.5), 1, 1, fill=False, linewidth=0.8, clip_on=False))
        panel.set(title=f"{title}\naccuracy {matrix.trace() / matrix.sum():.2f}", xlabel="Estimated")
        panel.invert_yaxis()
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
        if panel.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            panel.set_ylabel("True number of emotions")
    return figure


def tsne_maps(store: Store, results: Results) -> Figure | None:
    """Draw the featured words' raw vectors at each model's chosen layer, coloured by emotion."""
    words = [word for word in results.featured[: None if results.named else 1] if len(word) >= MIN_TSNE_POINTS]
    if not words or "raw" not in results.assignments:
        return None
    layers = results.assignments["raw"].groupby("model")["layer"].first()
    cases = [(word.only(thinned(len(word))), model) for word in words for model in results.models]
    figure, axes = panels(len(cases), min(4, len(results.models)) if len(results.models) > 1 else 2, 2.9, 2.55)
    looks, present = _looks(store.emotions), set()
    for panel, (word, model) in zip(axes, cases, strict=True):
        points = tsne(store.vectors_at(model, int(layers[model]), word.rows), results.seed)
        present |= set(word.emotions)
        # Points are drawn in corpus order, a tenth at a time, so that no emotion covers the others.
        for batch in np.array_split(np.arange(len(word)), 10):
            for label in np.unique(word.labels[batch]):
                look = looks[word.emotions[label]] if word.emotions else looks[""]
                panel.plot(*points[batch[word.labels[batch] == label]].T, markersize=4.2, **look)
        panel.set_title(f"{drawable(results.models[model])}\n“{drawable(word.name)}”, layer {layers[model]}")
        panel.set(xticks=[], yticks=[], xlabel="" if word.emotions else counted(len(word), "use"))
        panel.spines[:].set(visible=True, color="#CCCCCC")
    if present:
        legend(figure, {drawable(each): key(markersize=6, **looks[each]) for each in sorted(present)})
    return figure


def _looks(emotions: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Map each emotion to its marker's style, and the empty name to that of a point without one."""
    colours = emotion_colours(emotions) | {"": CONTROL}
    markers = [_MARKERS[shape] for shape in [*emotion_shapes(emotions), 0]]
    return {
        emotion: {"color": colour, "marker": marker, "linestyle": "", "mec": "white", "mew": 0.35}
        for (emotion, colour), marker in zip(colours.items(), markers, strict=True)
    }
