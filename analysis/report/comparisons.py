"""Which comparisons a report makes, what they count as independent, and which labels it may show without text."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from analysis.groups.axis import Axis, is_quantity, name_of, names_people
from analysis.groups.readings import Readings, read_uses
from analysis.groups.units import Unit, choose_unit, named_unit, possible_columns, stored_axis
from analysis.readers import Reader
from emostore.errors import EmostoreError
from emostore.outputs.running_text import word_count
from emostore.progress import Progress
from emostore.selection.units import unit_numbers
from emostore.uses import Uses

MAX_COMPARISONS = 4

_OF_CUTTING = ("document", "position", "sentence_position")
_LABEL_WORDS = 3
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # "user.screenName" has three
_PEOPLE = re.compile(
    r"\b(?:author|speaker|user|writer|participant|respondent|subject|sender|recipient|nick|handle|login|account|e?mail|"
    r"poster|commenter|reviewer|moderator|owner|creator|person|people|member|patient|client|customer|employee|teacher|"
    r"student|pupil|doctor|therapist|interviewee|interviewer|coder|rater|annotator)(?:name|id)?s?\b"
    r"|\b(?:screen|display|full|first|last|given|family|real|sur) ?names?\b|^names?$|\b(?:from|to|by)(?: name| id)?$"
)


@dataclass(frozen=True)
class Plan:
    """`unit` is what the page counts as independent, and `comparisons` gives the unit for each column to compare by.

    A comparison has a unit of its own only where the page's is the very column that it compares, or is too fine for it.
    `passed_over` are the columns that the page has no room for.
    """

    unit: Unit | None
    comparisons: dict[str, Unit]
    passed_over: list[str]


def plan(uses: Uses, reader: Reader | None, by: str | None, unit: str | None, progress: Progress) -> Plan:
    """Compare by the column `by`, or else by each kept column that allows it, starting with the store's own."""
    given = named_unit(uses, unit)
    axes = [Axis.of(uses.table, uses.column(by))] if by else _possible_axes(uses, given)
    if reader is None:
        return Plan(given, {}, [])
    if given:
        names = [axis.column for axis in axes]
        return Plan(given, dict.fromkeys(names[:MAX_COMPARISONS], given), names[MAX_COMPARISONS:])

    readings = Readings.of(uses.table, read_uses(uses, reader, progress), reader.emotions).counted_once()
    columns, asked = possible_columns(uses), uses.column(by) if by else uses.settings.by
    overall = choose_unit(readings, columns, axes[0] if by else stored_axis(uses))
    if not asked:  # then the column that was found may as well be the groups, such as twenty forums
        asked = overall.column if len(axes) == 1 and overall.column == axes[0].column else ""
    axes = [axis for axis in axes if axis.column != overall.column or axis.column == asked]
    own = {axis.column: choose_unit(readings, columns, axis) for axis in axes[:MAX_COMPARISONS]}
    shared = next((each for each in (overall, *own.values()) if each.inflation and each.column not in own), overall)
    units = {name: each if each.inflation or shared.column == name else shared for name, each in own.items()}
    return Plan(shared, units, [axis.column for axis in axes[MAX_COMPARISONS:]])


def _possible_axes(uses: Uses, unit: Unit | None) -> list[Axis]:
    axes = []
    for name in sorted(uses.kept_columns, key=lambda name: name != uses.settings.by):
        is_unit = names_people(name) or (unit and unit.column == name) or (uses.unit and name in _OF_CUTTING)
        if name == uses.settings.by or not is_unit:
            with suppress(EmostoreError):
                axes.append(Axis.of(uses.table, name))
    return axes


def without_names(uses: Uses, planned: Plan, by: str | None) -> Uses:
    """Replace the values of the corpus's own columns by numbers, as in "author 7", but for some compared labels.

    Any column may hold names or running text, whatever it is called. So short labels stay only where the user named the
    column in `--by` or it gives a trend, and never where its name speaks of people.
    """
    units = {unit.column for unit in (planned.unit, *planned.comparisons.values()) if unit}
    asked = {uses.settings.by, uses.column(by) if by else ""}
    holders = {"sentences": uses.sentences, "spans": uses.occurrences}
    of_sentences, of_spans = {}, {}
    for name in dict.fromkeys([*uses.kept_columns, *uses.span_columns]):
        # A column may describe both sentences and spans, and a value must get the same number in each.
        values = pd.concat({kind: table[name] for kind, table in holders.items() if name in table})
        may_stay = name in planned.comparisons and not speaks_of_people(name)
        if may_stay and name in asked:
            if is_quantity(values) or _are_short(uses.table[name].dropna().unique()):
                continue
            shown = _numbered(values, name)
        elif may_stay and name not in units and (axis := Axis.of(uses.table, name)).trend:
            # Text that has no place in the trend may be anything, and a note would quote it.
            shown = values.where(values.isin(list(axis.positions))) if axis.positions else values
        else:
            shown = _numbered(values, name)
        if name in uses.kept_columns:
            of_sentences[name] = shown.loc["sentences"]
        if name in uses.span_columns:
            of_spans[name] = shown.loc["spans"]
    return uses.with_columns(of_sentences).with_use_columns(of_spans)


def speaks_of_people(column: str) -> bool:
    """Tell whether any part of a column's name is a word for people, as in `post_author` or `user.screenName`."""
    fields = (" ".join(_NAME_PART.findall(field)).lower() for field in column.split("."))
    return any(map(_PEOPLE.search, fields))


def _are_short(labels: Collection[str]) -> bool:
    return all(word_count(label) <= _LABEL_WORDS for label in labels)


def _numbered(values: pd.Series, name: str) -> pd.Series:
    """Number a column's values. Those that name nobody, such as "[deleted]", stay as they are."""
    labels = pd.Series(pd.factorize(values)[0] + 1, values.index).map(lambda number: f"{name} {number}")
    if not is_quantity(values):
        labels = labels.where(unit_numbers(values) >= 0, values.map(name_of))
    return labels.where(values.notna()).astype("str")
