"""Put a row of a comparison into sentences that can go into a paper."""

from typing import Any

import numpy as np
import pandas as pd

from analysis.groups.design import Design
from analysis.groups.readings import CODED, VIEWS
from analysis.groups.verdicts import CLEAR, NOT_CLEAR, SMALL_EFFECT, TONE
from analysis.readers.reader import TOWARDS
from analysis.wording import listed
from emostore.results import Finding

_DIRECTIONS = {"valence": ("more negative", "more positive"), "arousal": ("calmer", "more aroused")}
_SLIGHT = 0.02  # a share that goes from 0.001 to 0.005 may have a large d


def finding(row: Any, differences: pd.DataFrame, design: Design, other: str | None, boilerplate: str) -> Finding:
    """Return a headline with its evidence. `other` is the group that the row's stands against, if it is only one."""
    evidence = [figures(row)]
    if row.view == CODED:
        evidence.append("This is the learnt measure, uncorrected for its mistakes; the codes would correct it.")
    if row.verdict != NOT_CLEAR and not np.isnan(row.beyond):
        evidence.append(
            f"The tone of other text accounts for {signed(row.tone)}, which leaves {signed(row.beyond)} "
            f"({signed(row.beyond_low)} to {signed(row.beyond_high)}; {_q(row.beyond_q)})."
        )
    if row.verdict != NOT_CLEAR and boilerplate:
        evidence.append(f"The {'periods' if design.trend else 'groups'} differ in whether texts have {boilerplate}.")
    same = (differences[["word", "view", "group"]] == [row.word, row.view, row.group]).all(axis=1)
    also = differences[same & (differences["measure"] != row.measure) & (differences["verdict"] == CLEAR)]
    if others := [f"{each.measure} {signed(each.difference)}" for each in also.itertuples()]:
        evidence.append(f"Also clear: {listed(others)}.")
    uses = f"{row.n:,} uses" if design.trend else f"{row.n:,} uses in “{row.group}”"
    evidence.append(design.independent.sentence(uses, row.units))
    return Finding(f"{claim(row, design, other)}\n{' '.join(evidence)}", bool(row.verdict == CLEAR))


def claim(row: Any, design: Design, other: str | None) -> str:
    """Return a row's headline."""
    text = _claim(row, design, f"“{other}”" if other else "the other groups")
    held = f", with {' and '.join(design.adjust)} held constant" if design.adjust else ""
    return f"{text[0].upper()}{text[1:]}{held}."


def figures(row: Any) -> str:
    """Return a row's estimate and test as a sentence."""
    return (
        f"{row.measure.capitalize()} {signed(row.difference)} (95% CI {signed(row.low)} to {signed(row.high)}; "
        f"d = {row.effect:.2f}, {_q(row.q)}, df = {row.df:,.{int(row.df < 10)}f})."
    )


def _claim(row: Any, design: Design, against: str) -> str:
    view = VIEWS[row.view]
    subject, kind = view.subject.format(row.word), "change" if design.trend else "difference"
    span = f"from {row.group} ({design.by})"
    between = span if design.trend else f"between “{row.group}” and {against}"
    if row.verdict == NOT_CLEAR:
        return f"no clear {kind} in {f'“{row.measure}” for ' * (row.view == CODED)}{subject} {between}"
    if row.verdict == TONE:
        cause = "boilerplate" if np.isnan(row.tone) else "the tone of other text"
        verb = "accounts" if row.tone / row.difference >= 0.5 else "may account"
        return f"{cause} {verb} for the {kind} {between}, so nothing follows about {subject}"

    degree = "slightly " * bool(abs(row.effect) < SMALL_EFFECT or abs(row.difference) < _SLIGHT)
    where = span if design.trend else f"in “{row.group}” than in {against}"
    if row.view == CODED and "=" in row.measure:
        column, _, level = row.measure.partition("=")
        verb = "came to have" if design.trend else "has"
        return (
            f"{subject} {verb} the {column} “{level}” {degree}{'more' if row.difference > 0 else 'less'} often {where}"
        )
    if row.view == CODED:
        verb = "came to score" if design.trend else "scores"
        return f"{subject} {verb} {degree}{'higher' if row.difference > 0 else 'lower'} on {row.measure} {where}"
    if row.view == TOWARDS:
        verb = "became" if design.trend else "is"
        return f"{subject} {verb} {degree}{'more' if row.difference > 0 else 'less'} favourable {where}"
    if row.measure in _DIRECTIONS:
        verb = "became" if design.trend else "read as" if view.is_plural else "reads as"
        return f"{subject} {verb} {degree}{_DIRECTIONS[row.measure][row.difference > 0]} {where}"
    verb = "came to carry" if design.trend else "carry" if view.is_plural else "carries"
    return f"{subject} {verb} {degree}{'more' if row.difference > 0 else 'less'} {row.measure} {where}"


def _q(value: float) -> str:
    return "q < 0.001" if value < 0.001 else f"q = {value:.3f}"


def signed(value: float) -> str:
    """Write a number with its sign, and with more decimals where two would show none."""
    return f"{value:+.{2 + (abs(value) < 0.0095) + (abs(value) < 0.00095)}f}"
