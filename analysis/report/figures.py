"""Which figures a report has, their captions, and their files."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from analysis.figures import save_figure
from analysis.report import curves, grids
from analysis.report.lettering import paper_style
from analysis.report.names import SENTENCE_VIEW
from analysis.report.results import Results
from emostore.progress import Progress
from emostore.store.reader import Store

_FEATURED = "By default, the words are chosen for having the most emotions and sentences, not for their results."
# The page's section, the title and the caption.
FIGURES = {
    "match-rates": (
        "clusters",
        "Match rate on the test words",
        "At the layer chosen on the dev words, with 95% intervals over words, beside both controls.",
    ),
    "layers": (
        "clusters",
        "Match rate by layer",
        "On the dev words, with 95% intervals over words. A star marks the chosen layer. Chance depends on the "
        "clusters' sizes, so each method has its own.",
    ),
    "tsne": (
        "clusters",
        "t-SNE of a word's raw vectors",
        f"Each point is one use of the word. Distances between far groups mean little. {_FEATURED}",
    ),
    "bias-radars": (
        "bias",
        "Bias towards each emotion",
        "Raw word vectors. An emotion that the word lacks is in grey, with no point; the outline passes through the "
        f"centre there. Rings are at 0.25, 0.5, 0.75 and 1. {_FEATURED}",
    ),
    "abic-confusion": (
        "abic",
        "True against estimated number of emotions",
        "Counts of test words, with raw word vectors. Outlined cells are right. The last panel is the control.",
    ),
}


@dataclass(frozen=True)
class Drawing:
    """A finished figure. `files` maps `png` and `pdf` to their bytes, and `inches` is its width."""

    name: str
    section: str
    title: str
    caption: str
    inches: float
    files: dict[str, bytes]


def draw_figures(store: Store, results: Results, progress: Progress) -> list[Drawing]:
    """Return each of `FIGURES` that the results allow."""
    makers = {
        "match-rates": lambda: curves.match_rates(results),
        "layers": lambda: curves.layer_curves(results),
        "tsne": lambda: grids.tsne_maps(store, results),
        "bias-radars": lambda: grids.bias_radars(results, store.emotions),
        "abic-confusion": lambda: grids.confusion_matrices(results),
    }
    progress.start("Drawing figures", len(makers))
    drawings = []
    with paper_style(), threadpool_limits(1):
        for name, (section, title, caption) in FIGURES.items():
            if figure := makers[name]():
                if name in ("match-rates", "layers") and len(results.clusterings) > 1:
                    caption += f" {SENTENCE_VIEW}"
                drawings.append(Drawing(name, section, title, caption, figure.get_figwidth(), _files(figure)))
            progress.advance()
    return drawings


def _files(figure: Figure) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        paths = {ending: Path(folder, f"figure.{ending}") for ending in ("png", "pdf")}
        for path in paths.values():
            save_figure(figure, path)
            figure.set_layout_engine("none")  # laying out is most of the cost, and once is enough
        return {ending: path.read_bytes() for ending, path in paths.items()}
