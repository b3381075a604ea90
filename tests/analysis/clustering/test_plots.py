import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from sklearn.decomposition import PCA

import emostore
from analysis.cluster import score_clusters
from analysis.clustering.fitted import fit_models
from analysis.clustering.plots import principal, tsne
from analysis.clustering.spaces import Method
from analysis.clustering.words import load_words
from analysis.workers import Workers
from emostore.progress import SILENT


def cut_off(figure):
    FigureCanvasAgg(figure).draw()
    titles = [text for panel in figure.axes for text in (panel.title, panel.xaxis.label, panel.yaxis.label)]
    texts = [*titles, *(text for legend in figure.legends for text in legend.findobj(Text))]
    boxes = [figure.get_tightbbox().transformed(figure.dpi_scale_trans), *(text.get_window_extent() for text in texts)]
    return [
        box
        for box in boxes
        if box.width and not all(figure.bbox.padded(1).contains(*corner) for corner in box.corners())
    ]


def test_all_text_lies_inside_the_canvas(planted):
    uses, models, workers = planted.select(), ["org/strong"], Workers(1, SILENT)
    words, methods = load_words(uses), [Method(), Method("sentence", "lexicon"), Method("sentence", "supervised")]
    fitted = [each for method in methods for each in fit_models(uses, models, words, method, workers)]
    others = (each(uses, models=models, layers=2, jobs=1) for each in (emostore.bias, emostore.abic, emostore.lexicon))
    for result in (score_clusters(fitted, words, workers), *others):
        for kind in result.plots():
            figure = result.plot(kind)
            assert not cut_off(figure) and figure.get_figwidth() <= 7, kind


def test_principal_components_are_scikit_learns():
    vectors = np.random.default_rng(0).normal(5, np.arange(1, 41), (25, 40))
    np.testing.assert_allclose(np.abs(principal(vectors)), np.abs(PCA(2).fit_transform(vectors)), atol=1e-8)


def test_identical_or_single_vectors_have_finite_places():
    assert principal(np.ones((1, 8), np.float32)).tolist() == [[0, 0]]
    assert tsne(np.ones((6, 8), np.float32), 0).tolist() == [[0, 0]] * 6
