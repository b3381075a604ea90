"""A report from start to end: analyse, draw, write."""

import os
from pathlib import Path
from typing import Unpack

from analysis.clustering.scope import Scope, checked
from analysis.report import folder
from analysis.report.explorer import explorer
from analysis.report.figures import FIGURES, draw_figures
from analysis.report.latex import latex
from analysis.report.page import page, terms_of_use
from analysis.report.results import analyse
from analysis.report.tables import TABLES, gather_tables
from emostore.progress import SILENT, Progress
from emostore.store.reader import Names, Store
from emostore.text_safety import spreadsheet_csv

PAGE = "report.html"
_FILES = [
    PAGE,
    *(f"tables/{name}.{ending}" for name in TABLES for ending in ("csv", "tex")),
    *(f"figures/{name}.{ending}" for name in FIGURES for ending in ("png", "pdf")),
]


def report(
    store: Store,
    out: str | os.PathLike[str],
    *,
    words: Names = None,
    text: bool = True,
    progress: Progress = SILENT,
    **scope: Unpack[Scope],
) -> Path:
    """Write `report.html`, `tables/` and `figures/` in the folder `out`, and return the page's path.

    `words` are drawn in the radars and the t-SNE figure; they change no score. `text=False` quotes no sentence and no
    rating of the lexicon. An earlier report in `out` is replaced, and no other file is touched.
    """
    root = folder.checked_folder(out, store, _FILES)
    results = analyse(store, words, checked(scope, Scope), progress)
    tables = gather_tables(results, ratings=text)
    figures = draw_figures(store, results, progress)
    progress.start("Writing the page")
    shown = explorer(store, results, text=text)
    terms = terms_of_use(store, shown, tables)

    files = {f"figures/{each.name}.{ending}": data for each in figures for ending, data in each.files.items()}
    for table in tables:
        files[f"tables/{table.name}.csv"] = spreadsheet_csv(table.frame).encode()
        files[f"tables/{table.name}.tex"] = latex(table).encode()
    files[PAGE] = page(store, results, tables, figures, shown, terms).encode()
    folder.replace_report(root, files, _FILES)
    progress.note("\n".join(terms))
    return root / PAGE
