"""A report from start to end: analyse, draw, write."""

import os
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from analysis.later import on_demand, second_process
from analysis.report import folder
from analysis.report.contents import Contents, Options, analyse
from analysis.report.explorer import explorer
from analysis.report.page import page, terms_of_use
from analysis.workers import cores
from emostore.commands import command
from emostore.progress import SILENT, Progress
from emostore.running_text import running_text
from emostore.uses import Names, Numbers, Source, Uses, several, uses_of

_MAX_PAGE_BYTES = 14_000_000
_VALUES_FOR_A_PROCESS = 50_000_000


@command
def report(
    store: Source,
    out: str | os.PathLike[str],
    *,
    words: Names = None,
    text: bool = True,
    models: Names = None,
    layers: Numbers = None,
    reader: str | None = None,
    min_count: int | None = None,
    min_share: float | None = None,
    max_count: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = SILENT,
) -> Path:
    """Write every table and figure, and a page to explore.

    What the store is too small for is left out, and the page says why. Returns the path of the page.

    Example: emostore report go.zarr --out go-report --words damn,crazy

    Args:
        out: The folder to write to. An earlier report there is replaced; no other file is touched.
        words: Up to four words to draw in the figures. They change no score. Default: the largest test words.
        text: Quote no sentence and no rating of the lexicon, for sharing a report on data that may not be shared.
        reader: A file that `teach` wrote, to read emotions with. Default: each model's ready reader.
    """
    uses = uses_of(store)
    root = folder.checked_folder(out, uses)
    if not text and uses.marks_spans and uses.has_text:
        uses = _without_running_text(uses, progress)
    words, models, layers = (None if each is None else several(each) for each in (words, models, layers))
    options = Options(words, text, models, layers, reader, min_count, min_share, max_count, seed, jobs, scheduler)
    if is_shared := _repays_a_process(uses, options):
        options = replace(options, jobs=cores(jobs) // 2)  # for each of the two
    with second_process() if is_shared else nullcontext(on_demand) as later:
        contents = analyse(uses, options, progress, later)
        for part, reason in contents.left_out.items():
            progress.note(f"Left out of the report: {part}. {reason}")
        for note in contents.notes:
            progress.note(note)
        progress.note("\n".join(write_report(root, contents, progress)))
    return root / folder.PAGE


def write_report(root: Path, contents: Contents, progress: Progress) -> list[str]:
    """Write `report.html`, `tables/` and `figures/` in a checked folder, and return the report's terms of use."""
    progress.start("Drawing figures", len(contents.sections))
    files: dict[str, bytes] = {}
    for table in (table for section in contents.sections for table in section.tables):
        files |= {f"tables/{table.name}.csv": table.csv, f"tables/{table.name}.tex": table.latex}
    shown = explorer(contents)
    for section in reversed(contents.sections):  # a second process may still be drawing the clusters
        for drawing in section.drawings():
            files |= {f"figures/{drawing.name}.png": drawing.png, f"figures/{drawing.name}.pdf": drawing.pdf}
        progress.advance()
    progress.start("Writing the page")
    html = page(contents, shown).encode()
    if shown and len(html) > _MAX_PAGE_BYTES:
        shown = explorer(contents, _MAX_PAGE_BYTES - len(page(contents, None).encode()))
        html = page(contents, shown).encode()
    folder.replace_report(root, files | {folder.PAGE: html})
    return terms_of_use(contents, shown)


def _repays_a_process(uses: Uses, options: Options) -> bool:
    """Whether a second process has work worth the two seconds that it takes to start, and can open the store."""
    values = sum(len(uses) * len(model.layers) * model.dim for model in map(uses.model, uses.model_names()))
    is_local = "://" not in uses.name and not options.scheduler
    return is_local and bool(uses.emotions) and cores(options.jobs) > 1 and values >= _VALUES_FOR_A_PROCESS


def _without_running_text(uses: Uses, progress: Progress) -> Uses:
    """Leave out the marked spans that are clauses or whole sentences, since their names would quote the corpus."""
    quotes = uses.table["word"].isin(running_text(uses.table, uses.sentences["text"], uses.settings.words))
    if quotes.any():
        progress.note(f"Left out, so as to quote no text: {quotes.sum():,} marked spans that are running text.")
    return uses.take(~quotes)
