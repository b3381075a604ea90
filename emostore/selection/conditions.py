"""Parse a condition such as `year>=1990 and party in (Democratic, Whig)`. It is never evaluated as code.

either     = both ("or" both)*
both       = single (("and" | ",") single)*
single     = "not" single | "(" either ")" | comparison
comparison = COLUMN SIGN VALUE | VALUE SIGN COLUMN SIGN VALUE | COLUMN ["not"] "in" VALUES
           | COLUMN ["not"] "between" VALUE "and" VALUE | COLUMN ["not"] "contains" VALUE
           | COLUMN "is" ["not"] ("missing" | VALUE)
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from emostore.errors import InputError

MAX_LENGTH = 5_000
MAX_DEPTH = 20
MAX_COMPARISONS = 100

_TOKEN = re.compile(
    r"""(?P<quoted>"[^"]*"|'[^']*'|`[^`]*`|“[^”]*”|‘[^’]*’)"""
    r"|(?P<sign>[<>=!]=|=[<>]|<>|&&|\|\||[<>=≤≥≠&|!~,()\[\]])"
    r"""|(?P<word>[^\s"'`“‘<>=≤≥≠&|,()\[\]](?:(?!!=)[^\s<>=≤≥≠&|,()\[\]])*)"""
    r"|(?P<unclosed>\S)"
)
_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "=<": "<=", "≥": ">=", "=>": ">=", "[": "(", "]": ")"}
_SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "~": "not"}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_SIGNS = ("=", "!=", *_MIRRORED)
_VERBS = ("in", "not", "is", "between", "contains")
_JOINS = ("and", "or")
_MISSING = ("missing", "empty", "null", "na", "none")


class Outcome(NamedTuple):
    """For each row, whether a condition may hold and whether it may fail.

    As in SQL, a missing value does neither, so no comparison keeps its row, with or without `not`.
    """

    may_hold: np.ndarray
    may_fail: np.ndarray

    @classmethod
    def undecided(cls, rows: int) -> "Outcome":
        """Return the outcome for a column that these rows do not have, or not yet."""
        return cls(np.ones(rows, bool), np.ones(rows, bool))


@dataclass(frozen=True)
class Comparison:
    """A `column` as it was typed, and a `test`: `in`, `contains`, `missing`, `<`, `<=`, `>` or `>=`."""

    column: str
    test: str
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Joined:
    """Some conditions under `and` or `or`, or one under `not`."""

    word: Literal["and", "or", "not"]
    parts: tuple["Comparison | Joined", ...]


Condition = Comparison | Joined


def parse(text: str) -> Condition:
    """Return a condition's tree, or say what is wrong with it."""
    if not isinstance(text, str):
        raise InputError(f"--where takes a condition as text, such as 'year>=1990', not a {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"--where has {len(text):,} characters, and the limit is {MAX_LENGTH:,}. Shorten it.")
    parser = _Parser(text)
    condition = parser.either(depth=0)
    if parser.ahead != "end":
        raise parser.expected("`and`, `or` or the end")
    if len(_comparisons(condition)) > MAX_COMPARISONS:
        raise InputError(f"--where has over {MAX_COMPARISONS} comparisons. Join some, as in 'year in (1990, 1994)'.")
    return condition


def columns_in(text: str | None) -> list[str]:
    """Return the columns that a condition names, as they were typed."""
    return [] if text is None else [each.column for each in _comparisons(parse(text))]


def outcome(condition: Condition, compare: Callable[[Comparison], Outcome]) -> Outcome:
    """Join the outcomes that `compare` gives for a condition's comparisons."""
    if isinstance(condition, Comparison):
        return compare(condition)
    holds, fails = zip(*(outcome(part, compare) for part in condition.parts), strict=True)
    if condition.word == "not":
        return Outcome(fails[0], holds[0])
    if condition.word == "and":
        return Outcome(np.logical_and.reduce(holds), np.logical_or.reduce(fails))
    return Outcome(np.logical_or.reduce(holds), np.logical_and.reduce(fails))


def _comparisons(condition: Condition) -> list[Comparison]:
    if isinstance(condition, Comparison):
        return [condition]
    return [each for part in condition.parts for each in _comparisons(part)]


def _negated(condition: Condition, is_negated: bool = True) -> Condition:
    return Joined("not", (condition,)) if is_negated else condition


class _Parser:
    """Recursive descent, with a method for each rule of the grammar above."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.position = 0
        if any(token.lastgroup == "unclosed" for token in self.tokens):
            raise InputError("--where opens a quotation mark and does not close it.")

    @property
    def kind(self) -> str | None:
        """What the next token is: `quoted`, `sign`, `word` or `end`."""
        return self.tokens[self.position].lastgroup if self.position < len(self.tokens) else "end"

    @property
    def ahead(self) -> str:
        """The next token in its usual spelling, or `end`. A word is in angle brackets unless the grammar has it."""
        if self.kind == "end":
            return "end"
        text = self.tokens[self.position][0].lower()
        return _SPELLINGS.get(text, text) if self.kind == "sign" or text in (*_VERBS, *_JOINS) else f"<{text}>"

    def take(self, *wanted: str) -> str:
        """Pass over the next token and return it, if it is one of the `wanted`."""
        found = self.ahead if self.ahead in wanted else ""
        self.position += bool(found)
        return found

    def expected(self, what: str) -> InputError:
        place = (
            "at its end" if self.kind == "end" else f"before {self.text[self.tokens[self.position].start() :][:30]!r}"
        )
        return InputError(
            f"--where needs {what} {place}. Write it as in \"year>=1990 and party in (Whig, 'Law and Order')\", with "
            "quotes around the whole in a shell, and around a value that holds `and`, `or` or a sign."
        )

    def either(self, depth: int) -> Condition:
        parts = [self.both(depth)]
        while self.take("or"):
            parts.append(self.both(depth))
        return Joined("or", tuple(parts))

    def both(self, depth: int) -> Condition:
        parts = [self.single(depth)]
        while self.take("and", ","):
            parts.append(self.single(depth))
        return Joined("and", tuple(parts))

    def single(self, depth: int) -> Condition:
        if depth > MAX_DEPTH:
            raise InputError(f"--where is nested more than {MAX_DEPTH} deep. Use fewer brackets.")
        if self.take("not"):
            return _negated(self.single(depth + 1))
        if not self.take("("):
            return self.comparison()
        inner = self.either(depth + 1)
        if not self.take(")"):
            raise self.expected("a closing bracket")
        return inner

    def comparison(self) -> Condition:
        column = self.phrase("a column", until=(*_VERBS, *_JOINS))
        if sign := self.take(*_MIRRORED):
            value = self.value()
            if second := self.take(*_MIRRORED):  # as in 1990 <= year < 2000, where the column is in the middle
                lower = Comparison(value, _MIRRORED[sign], (column,))
                return Joined("and", (lower, Comparison(value, second, (self.value(),))))
            return Comparison(column, sign, (value,))
        if sign := self.take("=", "!="):
            return _negated(Comparison(column, "in", self.values()), sign == "!=")
        has_is = self.take("is")
        is_negated = bool(self.take("not"))
        if self.take("in"):
            return _negated(Comparison(column, "in", self.values()), is_negated)
        if self.take("contains"):
            return _negated(Comparison(column, "contains", (self.value(),)), is_negated)
        if self.take("between"):
            lower = Comparison(column, ">=", (self.value(),))
            if not self.take("and"):
                raise self.expected("`and`")
            return _negated(Joined("and", (lower, Comparison(column, "<=", (self.value(),)))), is_negated)
        if not has_is:
            raise self.expected(f"a comparison for {column[:30]!r}, such as =, >= or `in`,")
        if self.take(*(f"<{each}>" for each in _MISSING)):
            return _negated(Comparison(column, "missing"), is_negated)
        return _negated(Comparison(column, "in", self.values()), is_negated)

    def values(self) -> tuple[str, ...]:
        """Read values with commas between. Outside brackets, a comma may also begin the next comparison."""
        has_brackets = self.take("(")
        values = [self.value()]
        while (has_brackets or not self.comparison_follows()) and self.take(",") and self.ahead != ")":
            values.append(self.value())
        if has_brackets and not self.take(")"):
            raise self.expected("a comma or a closing bracket")
        return tuple(values)

    def comparison_follows(self) -> bool:
        """Tell whether a comma comes next, and then a column and its sign."""
        start, follows = self.position, False
        if self.take(",") and self.kind in ("word", "quoted"):
            self.phrase("a column", until=(*_VERBS, *_JOINS))
            follows = self.ahead in (*_SIGNS, *_VERBS)
        self.position = start
        return follows

    def value(self) -> str:
        return self.phrase("a value", until=_JOINS)

    def phrase(self, what: str, until: Collection[str]) -> str:
        """Read a quoted text, or else words up to a sign or one of `until`. The first may be any, as in state=OR."""
        if self.kind not in ("word", "quoted"):
            raise self.expected(what)
        first = self.tokens[self.position]
        self.position += 1
        if first.lastgroup == "quoted":
            return first[0][1:-1]
        while self.kind == "word" and self.ahead not in until:
            self.position += 1
        return self.text[first.start() : self.tokens[self.position - 1].end()]
