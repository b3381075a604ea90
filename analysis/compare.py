"""How a word's emotion differs between groups, or over time. See `docs/compare.md`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from analysis.groups import differences
from analysis.groups.comparison import Comparison, ranked_words, sentences_behind
from analysis.groups.design import Design, Kind, arrange, is_trend, people_column
from analysis.groups.readings import MIN_TEXTS, Readings, chosen_uses, complete_uses, partial_message, read_uses
from analysis.readers import GivenReader, Reader, reader_for
from analysis.readers.reader import VIEWS
from analysis.statistics import MIN_UNITS
from analysis.wording import quoted
from emostore.commands import command
from emostore.errors import EmostoreError, TooLittleDataError, unknown
from emostore.progress import SILENT, Progress
from emostore.uses import Names, Source, Uses, View, several


@command
def compare(
    store: Source,
    *,
    by: str,
    unit: str | None = None,
    adjust: Names = None,
    reference: str | None = None,
    kind: Kind = "auto",
    period: str | None = None,
    words: Names = None,
    view: View = "both",
    measures: Names = None,
    model: str | None = None,
    reader: GivenReader = None,
    progress: Progress = SILENT,
) -> Comparison:
    """Test how a word's emotion differs by group or over time.

    Example: emostore compare forums.zarr --by forum --unit author --figure forums.pdf

    Args:
        by: The kept column to compare by. Text gives groups; numbers and dates give a trend.
        unit: The column whose values are independent, such as an author. Default: the document, or else the text.
        adjust: Columns to hold constant. Numbers and dates with over 24 values are fitted as a straight line.
        reference: The group that the others stand against. Default: each stands against all the others.
        kind: Treat the column as groups or as a trend. auto takes a trend for numbers or dates of over two values.
        period: The length of a period: a number, or for dates day, week, month, quarter, year or decade.
      What to analyse:
        words: Compare only these words. Default: all.
        view: Read the word itself, the sentences that hold it, or both.
        measures: Test only these of valence, arousal and the emotions. Fewer tests give smaller q. Default: all.
        model: The store's model to read. Default: the first that has a reader.
        reader: A reader's file, as `teach` writes. Default: the model's ready reader.
    """
    uses, views = chosen_uses(store, words), VIEWS if view == "both" else [view]
    by, held = uses.column(by), tuple(dict.fromkeys(map(uses.column, several(adjust))))
    unit = uses.unit if unit is None else uses.column(unit)
    columns = [by, *held, *([unit] if unit else [])]
    uses = complete_uses(uses, columns, progress)
    is_trend(uses.table, by, kind, reference)  # refuses a column before any vector is read
    if by != "emotion":  # within a label, a sample drawn by label is fair
        uses = _without_partial_words(uses, progress)
    reader = reader_for(uses, model, reader)
    if unit is None and (people := people_column([name for name in uses.kept_columns if name != by])):
        progress.note(f"Each text counts as independent. If several share one {people!r}, give that column as --unit.")

    own = Readings.of(uses.table, read_uses(uses, reader, progress), reader.emotions)
    other = _other_text(uses, reader, columns)
    options: dict[str, Any] = {"unit": unit, "adjust": held, "reference": reference, "kind": kind, "period": period}
    result = compare_readings(
        own, other, by, views=views, measures=several(measures), model=reader.model.name, progress=progress, **options
    )
    if result.differences["tone"].isna().all() and by in uses.sentences:
        progress.note(
            "The store has too little other text to measure the groups' own tone, so a difference may belong to all "
            "their text. If the corpus has such text, add it with `emostore extract STORE --by COLUMN`."
        )
    return result


def compare_readings(
    uses: Readings,
    other: Readings | None,
    by: str,
    *,
    views: Sequence[str] = VIEWS,
    measures: Sequence[str] = (),
    model: str = "",
    progress: Progress = SILENT,
    **columns: Any,
) -> Comparison:
    """Compare scores that are already read. `columns` are `compare`'s `unit`, `adjust`, `reference`, and so on."""
    measures = [each.strip().lower() for each in measures] or uses.measures
    if strange := [each for each in measures if each not in uses.measures]:
        raise unknown("measure", strange[0], uses.measures)
    design, sample, other_sample = arrange(uses, other, by, **columns)
    rows, means, skipped = differences.estimate(uses, design, sample, other_sample, progress)
    if rows.empty:
        raise TooLittleDataError(f"No verdict is possible. {_why_skipped(skipped, design)}")
    if len(skipped):
        progress.note(f"Some groups get no verdict; the table `skipped` lists them. {_why_skipped(skipped, design)}")
    rows = differences.ranked(rows[rows["view"].isin(views) & rows["measure"].isin(measures)])
    means = means[means["view"].isin(views)].reset_index(drop=True)
    behind = sentences_behind(rows, uses, design, sample)
    return Comparison(design, model, rows, ranked_words(rows), means, behind, skipped)


def suggested(uses: Uses) -> list[dict[str, Any]]:
    """Return the keywords of a comparison by each kept column that allows one, with its authors as the unit."""
    people, found = people_column(uses.kept_columns), []
    for name in sorted(uses.kept_columns, key=lambda name: name != uses.settings.by):
        if name in (people, uses.unit) and name != uses.settings.by:
            continue
        try:
            is_trend(uses.table, name)
        except EmostoreError:
            continue
        found.append({"by": name} | ({"unit": people} if people and people != name else {}))
    return found


def _without_partial_words(uses: Uses, progress: Progress) -> Uses:
    """Leave out the words that lack some labels' uses. No weight repairs that, since the groups may differ in them."""
    words = uses.occurrences["word"]
    partial = sorted(set(uses.partial_words) & set(words.unique()))
    if not partial:
        return uses
    if words.isin(partial).all():
        raise TooLittleDataError(f"No verdict is possible. {partial_message(partial)}")
    progress.note(f"Some words get no verdict. {partial_message(partial)}")
    return uses.take(~words.isin(partial))


def _other_text(uses: Uses, reader: Reader, columns: list[str]) -> Readings | None:
    """Read the sampled sentences that hold none of the store's words, if there are any."""
    other = uses.background(reader.stored_model(uses).name)
    if not set(columns) <= set(other.columns):
        return None
    other = other[(other["words"].map(len) == 0) & other[columns].notna().all(axis=1)]
    if other.empty:
        return None
    answers = reader.answers(reader.scores(uses, "sentence", other.index.to_numpy()))
    return Readings.of(other, [answers], reader.emotions)


def _why_skipped(skipped: pd.DataFrame, design: Design) -> str:
    """Name the first case of each reason for no verdict, with its remedy."""
    part = "A trend needs, before and after its mean," if design.trend else "A group needs"
    remedies = {
        differences.FEW_TEXTS: f"{part} {MIN_TEXTS} distinct texts: add text, join groups (for numbers and "
        "dates, by --period), or extract with `--by` and a higher `--max-count`",
        differences.FEW_UNITS: f"{part} {MIN_UNITS} independent units, here values of {design.unit!r}: add text from "
        "more of them or, if only these matter, choose a finer --unit, such as text_id",
        differences.NO_OTHERS: f"What a group stands against also needs {MIN_TEXTS} texts and {MIN_UNITS} units: add "
        "text, or choose another --reference",
        differences.CONFOUNDED: f"{quoted(design.adjust)} cannot be told apart from {design.by!r}: change --adjust",
    }
    first = skipped.drop_duplicates("reason")
    if len(first) > 1:  # a lack of others follows from the other reasons
        first = first[first["reason"] != differences.NO_OTHERS]
    return " ".join(
        f"For {row.word!r} in {row.group!r} (uses: {row.n:,}, units: {row.units:,}): {row.reason}. "
        f"{remedies[row.reason]}."
        for row in first.itertuples()
    )
