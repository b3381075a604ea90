"""The `report` command: check the folder, analyse, and write."""

import os
from contextlib import nullcontext
from pathlib import Path

from analysis.later import on_demand, second_process
from analysis.report import folder
from analysis.workers import cores
from emostore.commands import command
from emostore.outputs.running_text import running_text
from emostore.progress import SILENT, Progress
from emostore.uses import Names, Numbers, Source, Uses, several, uses_of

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
    if is_shared := cores(jobs) > 1 and not scheduler and _repays_a_process(uses):
        jobs = cores(jobs) // 2  # for each of the two
    with second_process("analysis.report.contents") if is_shared else nullcontext(on_demand) as later:
        # Only now, so that the two processes load these side by side.
        from analysis.report.contents import Options, analyse
        from analysis.report.writing import write_report

        options = Options(words, text, models, layers, reader, min_count, min_share, max_count, seed, jobs, scheduler)
        contents = analyse(uses, options, progress, later)
        for part, reason in contents.left_out.items():
            progress.note(f"Left out of the report: {part}. {reason}")
        for note in contents.notes:
            progress.note(note)
        progress.note("\n".join(write_report(root, contents, progress)))
    return root / folder.PAGE


def _repays_a_process(uses: Uses) -> bool:
    """Whether a second process has work worth the two seconds that it takes to start, and can open the store."""
    values = sum(len(uses) * len(model.layers) * model.dim for model in map(uses.model, uses.model_names()))
    return "://" not in uses.name and bool(uses.emotions) and values >= _VALUES_FOR_A_PROCESS


def _without_running_text(uses: Uses, progress: Progress) -> Uses:
    """Leave out the marked spans that are clauses or whole sentences, since their names would quote the corpus."""
    quotes = uses.table["word"].isin(running_text(uses.table, uses.sentences["text"], uses.settings.words))
    if quotes.any():
        progress.note(f"Left out, so as to quote no text: {quotes.sum():,} marked spans that are running text.")
    return uses.take(~quotes)
