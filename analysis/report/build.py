"""A report from start to end: analyse, draw, write."""

import os
from pathlib import Path

from analysis.report import folder
from analysis.report.explorer import explorer
from analysis.report.page import Chapter, drawings_of, page, tables_of, terms_of_use
from analysis.report.sections import Contents, Options, analyse
from emostore.commands import command
from emostore.progress import SILENT, Progress
from emostore.uses import Names, Numbers, Source, Uses, uses_of

_MAX_PAGE_BYTES = 14_000_000
_LONGEST_WORD = 40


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
        uses = _single_words(uses, progress)
    options = Options(words, models, layers, reader, min_count, min_share, max_count, seed, jobs, scheduler)
    return write_report(root, analyse(uses, options, progress), text=text, progress=progress)


def write_report(root: Path, contents: Contents, *, text: bool = True, progress: Progress = SILENT) -> Path:
    """Write `report.html`, `tables/` and `figures/` in a checked folder, and return the page's path."""
    progress.start("Drawing figures", len(contents.sections))
    chapters: list[Chapter] = []
    files: dict[str, bytes] = {}
    for section in contents.sections:
        chapters.append(Chapter(section, tables_of(section, text=text), drawings_of(section, contents.options.words)))
        for table in chapters[-1].tables:
            files |= {f"tables/{table.name}.csv": table.csv, f"tables/{table.name}.tex": table.latex}
        for drawing in chapters[-1].drawings:
            files |= {f"figures/{drawing.name}.png": drawing.png, f"figures/{drawing.name}.pdf": drawing.pdf}
        progress.advance()
    progress.start("Writing the page")
    shown = explorer(contents, _MAX_PAGE_BYTES - len(page(contents, chapters, None, [""]).encode()), text=text)
    terms = terms_of_use(contents, shown, chapters)
    folder.replace_report(root, files | {folder.PAGE: page(contents, chapters, shown, terms).encode()})
    progress.note("\n".join(terms))
    return root / folder.PAGE


def _single_words(uses: Uses, progress: Progress) -> Uses:
    """Leave out the marked spans that are phrases or whole sentences, since their names would quote the corpus."""
    forms, texts = uses.table["form"], uses.table["text"].str.strip()
    quotes = forms.str.contains(r"\s") | (forms.str.len() > _LONGEST_WORD) | (forms.str.len() >= texts.str.len() - 1)
    if quotes.any():
        progress.note(f"Left out, so as to quote no text: {quotes.sum():,} marked spans that are more than a word.")
    return uses.take(~quotes)
