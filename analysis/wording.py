"""Phrases for findings, so that every analysis says the same thing in the same way."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from emostore.results import Finding


def listed(names: Sequence[str]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(names: Sequence[str], most: int = 5) -> str:
    """Return "'a', 'b' and 3 more"."""
    shown = ", ".join(map(repr, names[:most]))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def counted(number: int, noun: str) -> str:
    """Return "1 word" or "1,200 words"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_names(models: Iterable[str]) -> dict[str, str]:
    """Map each model to the last part of its name, unless another model shares that part."""
    last = {model: model.rsplit("/", 1)[-1] for model in models}
    sharing = Counter(last.values())
    return {model: short if sharing[short] == 1 else model for model, short in last.items()}


def with_interval(value: float, low: float, high: float) -> str:
    """Return "0.62 [0.58, 0.66]", or the value alone where there is no interval."""
    return f"{value:.2f}" if pd.isna(low) else f"{value:.2f} [{low:.2f},\N{NO-BREAK SPACE}{high:.2f}]"


def relation(low: float, high: float) -> str:
    """Say where a score stands to its control, given the interval of the score less the control."""
    return "against" if pd.isna(low) else "above" if low > 0 else "below" if high < 0 else "not clearly different from"


def leads(*lows: float) -> bool | None:
    """Return whether every interval with these lower ends lies above zero; None if one of them is missing."""
    return None if any(map(pd.isna, lows)) else all(bool(low > 0) for low in lows)


def verdict(answers: Mapping[str, bool | None], yes: str, no: str, evidence: Iterable[str]) -> Finding:
    """Return a headline with lines of evidence under it. It is `clear` only if every model's answer is yes."""
    winners, others = ([model for model in answers if bool(answers[model]) is side] for side in (True, False))
    if None in answers.values():
        return Finding("\n".join([f"There is too little data to tell whether {yes}.", *evidence]))
    text = no if not winners else f"for {listed(winners)}, {yes}; for {listed(others)}, not clearly" if others else yes
    return Finding("\n".join([f"{text[0].upper()}{text[1:]}.", *evidence]), clear=not others)
