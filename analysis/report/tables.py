"""A result's table as it is printed, on the page and in LaTeX. A wide one is cut into parts that each fit the line."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from analysis.wording import short_names
from emostore.outputs.text_safety import printable, spreadsheet_csv

MAX_ROWS = 300
_MAX_CHARACTERS = 400
_HEADERS = {"ari": "ARI", "rmse": "RMSE", "macro_f1": "macro-F1", "f1": "F1"}
_UNPRINTED = ("given", "row", "start", "end")
_NAMES_WITH_UNDERSCORES = ("features", "other_features", "measure")
# Widths are in digits. An article's line of 345 pt holds 81 at 8 pt, and a printed page of the report 100.
_LATEX_LINE, _PAGE_LINE = 80, 100
_GAP, _WIDEST_NAME, _WIDEST_TEXT = 1.5, 18, 40
_POINTS_PER_DIGIT = 4.25
_FLOAT_LINES = 50
_ESCAPES = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # at the start of a row, these two would be read as arguments of the line break before it
    "*": "{*}",
    "\n": " ",
}
# pdfLaTeX stops at a character that no package has set up, such as an emoji. This prints its number instead.
_CHARACTER = (
    r"\providecommand{\emochar}[2]{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else{[}U+#2]\fi\fi}"
)


@dataclass(frozen=True)
class Column:
    """A printed column. `limit` is the width at which its text wraps."""

    header: str
    cells: list[str]
    numeric: bool
    limit: float

    @cached_property
    def natural_width(self) -> float:
        """The width of the longest cell."""
        return max(map(_width, self.cells), default=0)

    @property
    def width(self) -> float:
        """The width once the header, and any long text, is wrapped."""
        return max(min(self.natural_width, self.limit), *map(_width, self.header.split() or [""]))


@dataclass(frozen=True)
class PrintedTable:
    """`frame` is the result's own table, and `description` its caption there, whose first sentence is the title."""

    name: str
    description: str
    frame: pd.DataFrame

    @property
    def title(self) -> str:
        """The caption's first sentence."""
        return split_caption(self.description)[0]

    @cached_property
    def explanation(self) -> str:
        """The rest of the caption, with the columns that never vary and what each method was given."""
        parts = [split_caption(self.description)[1]]
        parts += [f"{_header(name).capitalize()}: {self.frame[name].iloc[0]}." for name in self._constant]
        if "given" in self.frame and "given" not in self._constant:
            method = self.frame[next((name for name in ("space", "features") if name in self.frame), "given")]
            given = dict(zip(method.str.replace("_", " "), self.frame["given"], strict=True))
            parts.append(f"Given: {'; '.join(f'for {name}, {what}' for name, what in given.items())}.")
        if len(self.frame) > MAX_ROWS:
            parts.append(f"These are the first {MAX_ROWS} of {len(self.frame):,} rows.")
        return " ".join(filter(None, parts))

    @cached_property
    def csv(self) -> bytes:
        """The whole table, for a spreadsheet."""
        return spreadsheet_csv(self.frame).encode()

    @cached_property
    def latex(self) -> bytes:
        """A float or, for many rows, a table that runs over pages."""
        parts, caption = self.parts(_LATEX_LINE), escaped(f"{self.title}. {self.explanation}")
        heading = rf"\caption[{escaped(self.title)}]{{{caption}}}\label{{tab:{self.name}}}"
        size = r"\footnotesize\setlength{\tabcolsep}{3pt}"
        wraps = (max(math.ceil(1.3 * each.natural_width / each.limit - 0.3) for each in part) for part in parts)
        if sum(5 + lines * len(self.frame) for lines in wraps) + len(caption) / 55 <= _FLOAT_LINES:
            lines = [r"% \usepackage{booktabs}", r"\begin{table*}", r"\centering", heading, size]
            for part in parts:
                layout, head, body = _latex_rows(part)
                lines += [rf"\begin{{tabular}}{{{layout}}}", *head, *body, r"\end{tabular}\par\medskip"]
            lines.append(r"\end{table*}")
        else:
            lines = [r"% \usepackage{booktabs,longtable}", rf"\begingroup{size}\setlength{{\LTcapwidth}}{{\linewidth}}"]
            for part in parts:
                layout, head, body = _latex_rows(part)
                first = [heading + r" \\", *head, r"\endfirsthead"] if part is parts[0] else []
                lines += [] if first else [r"\addtocounter{table}{-1}"]
                lines += [rf"\begin{{longtable}}{{{layout}}}", *first, *head, r"\endhead", *body, r"\end{longtable}"]
            lines.append(r"\endgroup")
        if any(r"\emochar" in line for line in lines):
            lines.insert(1, _CHARACTER)
        return "\n".join([*lines, ""]).encode()

    def parts(self, line: float = _PAGE_LINE) -> list[list[Column]]:
        """Cut the columns into runs that fit a line. Each run repeats the leading columns that name a row."""

        def width(columns: Sequence[Column]) -> float:
            return sum(column.width + _GAP for column in columns)

        keys: list[Column] = []
        distinct = 1
        for column in self._columns:
            named = len(set(zip(column.cells, *(key.cells for key in keys), strict=True)))
            if named > distinct and "." not in column.cells[0] * column.numeric and width([*keys, column]) < line / 1.7:
                keys, distinct = [*keys, column], named
        for spare in list(keys):
            if len(set(zip(*(key.cells for key in keys if key is not spare), strict=True))) == distinct:
                keys.remove(spare)
        parts: list[list[Column]] = [[]]
        for column in self._columns:
            repeated = [key for key in keys if key in parts[-1]]
            if width([*parts[-1], column]) > line:
                # An interval stays beside its score.
                moved = [parts[-1].pop()] if column.header == "95% interval" and parts[-1][-1] not in keys else []
                parts.append(repeated + moved)
            parts[-1].append(column)
        return parts

    @cached_property
    def _constant(self) -> list[str]:
        texts = [name for name in self.frame if pd.api.types.is_string_dtype(self.frame[name].dtype)]
        same = [name for name in texts if self.frame[name].notna().all() and self.frame[name].nunique() == 1]
        return [name for name in same if len(self.frame) > 1 or name in ("model", "view", "space", "given")]

    @cached_property
    def _columns(self) -> list[Column]:
        """Models by their short names, three decimals, and each interval in one cell."""
        frame, columns = self.frame.head(MAX_ROWS).drop(columns=[*self._constant, *_UNPRINTED], errors="ignore"), []
        for name in frame:
            if name.endswith("high") and f"{name[:-4]}low" in frame:
                continue
            header, cells = _header(name), [_cell(value) for value in frame[name].astype(object)]
            if name in ("model", "other"):
                short = short_names(cells)
                cells = [short[cell] for cell in cells]
            elif name in _NAMES_WITH_UNDERSCORES:
                cells = [cell.replace("_", " ") for cell in cells]
            if name.endswith("low") and (upper := f"{name[:-3]}high") in frame:
                header = "95% interval" if name == "low" else header.removesuffix(" low").replace("over", "lead over")
                cells = [low and f"[{low}, {_cell(high)}]" for low, high in zip(cells, frame[upper], strict=True)]
            if any(cells):
                limit = _WIDEST_TEXT if name == "text" else _WIDEST_NAME
                columns.append(Column(header, cells, frame[name].dtype.kind in "iuf", limit))
        return columns


def split_caption(caption: str) -> tuple[str, str]:
    """Return a caption's first sentence, without its full stop, and the rest."""
    title, _, rest = caption.partition(". ")
    return title.removesuffix("."), rest


def escaped(text: str) -> str:
    """Return LaTeX that prints `text` as it is."""
    plain = re.sub(r"-(?=-)", "-{}", printable(text).translate(str.maketrans(_ESCAPES)))
    return re.sub(r"[^\x00-\xff]", lambda found: rf"\emochar{{{found[0]}}}{{{ord(found[0]):04X}}}", plain)


def _width(text: str) -> float:
    """Return a text's width in digits, erring on the wide side."""
    narrow, wide = (len(re.findall(kind, text)) for kind in (r"[.,:;'()\[\] fijl]", r"[-+=<>%&@#mwA-Z]|[^\x00-\xff]"))
    return 1.03 * len(text) - 0.42 * narrow + 0.6 * wide


def _header(name: str) -> str:
    return _HEADERS.get(name, name.replace("_", " "))


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    if pd.isna(value):  # type: ignore[call-overload]
        return ""
    text = f"{value:z.3f}" if isinstance(value, float) else str(value)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"


def _latex_rows(columns: Sequence[Column]) -> tuple[str, list[str], list[str]]:
    """Return the column layout, the head and the body of one part."""

    def wrapped(text: str, column: Column, side: str) -> str:
        runs = re.findall(r"\S{1,12}\s*|\s+", text)  # so that a long name or address can break too
        body = r"\allowbreak{}".join(map(escaped, runs))
        align = r"\raggedleft" if column.numeric else r"\raggedright"
        return rf"\parbox[{side}]{{{column.width * _POINTS_PER_DIGIT:.0f}pt}}{{{align}\strut {body}\strut}}"

    def cell(text: str, column: Column) -> str:
        if column.numeric:
            return escaped(text).replace("-", "$-$")
        return wrapped(text, column, "t") if column.natural_width > column.limit else escaped(text)

    headers = [wrapped(c.header, c, "b") if " " in c.header else escaped(c.header) for c in columns]
    rows = zip(*([cell(text, column) for text in column.cells] for column in columns), strict=True)
    layout = "@{}" + "".join("r" if column.numeric else "l" for column in columns) + "@{}"
    body = [" & ".join(row) + r" \\" for row in rows]
    return layout, [r"\toprule", " & ".join(headers) + r" \\", r"\midrule"], [*body, r"\bottomrule"]
