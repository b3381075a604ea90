"""What the exports of survey and annotation tools mean: extra header rows, rejected answers, and raters' rows."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from emostore.errors import InputError
from emostore.inputs.grid import fold, folded
from emostore.inputs.labels import DEFAULT_COLUMNS, RATER_COLUMNS, to_flag
from emostore.inputs.records import Span, Text
from emostore.inputs.structured import parse_nested, read_records
from emostore.inputs.table import Table, quoted, to_number, to_table
from emostore.progress import Progress

AGREEING_RATERS = 2


def plain_table(table: Table) -> Table:
    """Return an export as an ordinary table: without a survey's further header rows, and with nested tasks unfolded."""
    if table.header and table.find("data") is not None and table.find("annotations") is not None:
        first = parse_nested(table.column("data", optional=True)[0])
        if isinstance(first, dict):
            unfolded = read_records(table.name, _label_studio_rows(table), table.unit)
            return to_table(table.name, table.checksum, unfolded._replace(faults=table.faults))
    first_row = set(folded(table.rows[0]))
    imports = [at for at, row in enumerate(table.rows[:2]) if re.match(r"""\{["']ImportId["']""", row[0])]
    if imports:  # Qualtrics
        count = imports[0] + 1
    else:  # Qualtrics' workbooks have only the questions, and SurveyMonkey has the kinds of answer.
        is_qualtrics = "response id" in first_row and "responseid" in folded(table.header)
        count = int(is_qualtrics or "open-ended response" in first_row)
    if count == len(table):
        raise InputError(f"{table.name} has no responses below its header rows.")
    return table.without_first(count) if count else table


def _label_studio_rows(table: Table) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield a row for each annotation of Label Studio's full export, as its short export has them."""
    for row, cells in enumerate(zip(table.column("data"), table.column("annotations"), strict=True)):
        try:
            data, annotations = parse_nested(cells[0]), parse_nested(cells[1] or "[]")
            for annotation in [each for each in annotations if not each.get("was_cancelled")] or [{}]:
                answers = _label_studio_answers(annotation.get("result", []))
                if len(answers) == 1 and answers.keys().isdisjoint(DEFAULT_COLUMNS):
                    answers["label"] = next(iter(answers.values()))
                # Labels that came with the task are not this annotator's.
                task = {name: value for name, value in data.items() if fold(name) not in DEFAULT_COLUMNS}
                yield table.lines[row], {"id": row, **task, "annotator": annotation.get("completed_by"), **answers}
        except (AttributeError, LookupError, TypeError):
            table.fault(row, "this is not a Label Studio task. Export the project again, as JSON-MIN or CSV.")


def _label_studio_answers(results: list[dict[str, Any]]) -> dict[str, Any]:
    answers: dict[str, Any] = {}
    spans: dict[tuple[int, int], dict[str, Any]] = {}
    for result in results:
        if (value := result.get("value")) is None:  # a relation between two spans
            continue
        answer = value.get(result["type"], value.get("text"))
        if "start" not in value:
            answers[result["from_name"]] = answer
        elif result["type"] == "labels":
            span = spans.setdefault((value["start"], value["end"]), {"labels": []})
            span.update(value, labels=span["labels"] + answer)
            answers["label"] = list(spans.values())
        else:  # a choice or a rating for one span
            span = spans.setdefault((value["start"], value["end"]), {"labels": []})
            span[result["from_name"]] = answer[0] if isinstance(answer, list) and len(answer) == 1 else answer
    return answers


class _Answer(NamedTuple):
    """A row as one rater's answer about a text. In Prodigy's yes-or-no tasks it speaks only of the labels it shows."""

    text: Text
    table: Table
    row: int
    rater: str
    verdict: str
    is_yes_or_no: bool


def joined(
    tables: Sequence[Table],
    texts: Sequence[list[Text]],
    rows_are_spans: bool,
    ratings: Collection[str],
    progress: Progress,
) -> list[Text]:
    """Make one text of the rows that are about it: its spans, its raters' rows or its accepted answers.

    Where a text has several raters, a label or a span counts if two of them give it, and numbers are averaged.
    """
    raters = [_first_column(table, *RATER_COLUMNS) for table in tables]
    verdicts = [_verdicts(table) for table in tables]
    if not (rows_are_spans or any(raters) or any(verdicts)):
        return [text for each in texts for text in each]
    ids = _item_ids(tables, texts) if any(raters) else None
    groups: dict[tuple[str, str], list[_Answer]] = defaultdict(list)
    for at, table in enumerate(tables):
        views = set(_first_column(table, "_view_id"))
        is_yes_or_no = (
            bool(verdicts[at])
            and table.find("accept", "example_very_unclear") is None
            and views <= {"classification", "ner"}
        )
        for row, text in enumerate(texts[at]):
            rater, verdict = raters[at][row] if raters[at] else "", verdicts[at][row] if verdicts[at] else "accept"
            if verdict != "ignore":
                groups[
                    text.text if text.spans is not None else " ".join(text.text.split()), ids[at][row] if ids else ""
                ].append(_Answer(text, table, row, rater, verdict, is_yes_or_no))
    accepted = [group for group in groups.values() if any(answer.verdict == "accept" for answer in group)]
    result = [group[0].text if len(group) == 1 else _agreed(group, ratings) for group in accepted]
    if refused := sum(verdict != "accept" for each in verdicts for verdict in each):
        progress.note(
            f"{tables[0].name}: left out {refused:,} of the answers, which were rejected, ignored or unclear."
        )
    if rated := sum(len({answer.rater for answer in group}) > 1 for group in accepted):
        progress.note(f"{tables[0].name}: {rated:,} of the texts have several raters. A label counts where two agree.")
    return result


def _first_column(table: Table, *names: str) -> list[str]:
    position = table.find(*names)
    return [] if position is None else [cell.strip() for cell in table.column(position, optional=True)]


def _verdicts(table: Table) -> list[str]:
    """Return Prodigy's `answer` for each row; none means not annotated. In GoEmotions, unclear is rejected."""
    if unclear := _first_column(table, "example_very_unclear"):
        return ["reject" if to_flag(cell) else "accept" for cell in unclear]
    answers = list(map(fold, _first_column(table, "answer")))
    is_prodigy = any(answers) and set(answers) <= {"accept", "reject", "ignore", ""}
    return [answer or "ignore" for answer in answers] if is_prodigy else []


def _item_ids(tables: Sequence[Table], texts: Sequence[list[Text]]) -> list[list[str]] | None:
    """Return the column `id` if it names what was rated and not the row. Two comments may have the same words."""
    ids = [_first_column(table, "id") for table in tables]
    if not all(ids):
        return None
    pairs = {(each, text.text) for at in range(len(ids)) for each, text in zip(ids[at], texts[at], strict=True)}
    return ids if len(dict(pairs)) == len(pairs) < sum(map(len, ids)) else None


def _agreed(answers: list[_Answer], ratings: Collection[str]) -> Text:
    raters = {answer.rater for answer in answers}
    asked: dict[object, set[str]] = defaultdict(set)
    gave: dict[object, set[str]] = defaultdict(set)
    for text, _, _, rater, verdict, _ in answers:
        marks = [(span.start, span.end, label) for span in text.spans or () for label in (None, *span.labels)]
        for item in (*text.labels, *marks):
            asked[item].add(rater)
            gave[item].update([rater] if verdict == "accept" else [])

    def counts(item: object) -> bool:
        return len(gave[item]) >= min(AGREEING_RATERS, len(asked[item] if answers[0].is_yes_or_no else raters))

    def columns(rows: Sequence[Text | Span]) -> dict[str, str]:
        numeric = {name for name in rows[0].columns if name in ratings or (len(raters) > 1 and not _is_id(name))}
        return {
            name: _one_value([row.columns.get(name, "") for row in rows], name in numeric) for name in rows[0].columns
        }

    texts = [answer.text for answer in answers if answer.verdict == "accept"]
    same: dict[tuple[int, int], list[Span]] = defaultdict(list)
    for span in (span for text in texts for span in text.spans or ()):
        same[span.start, span.end].append(span)
    spans = tuple(
        Span(
            *at,
            tuple(sorted({each for span in same[at] for each in span.labels if counts((*at, each))})),
            columns(same[at]),
        )
        for at in sorted(same)
        if counts((*at, None))
    )
    splits = list(dict.fromkeys(answer.text.split for answer in answers if answer.text.split))
    if len(splits) > 1:
        later = next(answer for answer in answers if answer.text.split == splits[1])
        later.table.fault(
            later.row, f"{quoted(later.text.text)} is in {splits[0]} and in {splits[1]}. Give it one split."
        )
    labels = tuple(sorted({label for text in texts for label in text.labels if counts(label)}))
    return Text(texts[0].text, columns(texts), None if texts[0].spans is None else spans, labels, "".join(splits[:1]))


def _is_id(name: str) -> bool:
    return fold(name) in RATER_COLUMNS or bool(re.search(r"(^|[\W_])id$|Id$|ID$", name))


def _one_value(cells: list[str], averaged: bool) -> str:
    filled = [cell for cell in cells if cell]
    numbers = [number for cell in filled if averaged and (number := to_number(cell)) is not None]
    if len(set(filled)) > 1 and len(numbers) == len(filled):
        return f"{fmean(numbers):.12g}"
    return ", ".join(dict.fromkeys(filled))
