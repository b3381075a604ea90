"""The page: one file that holds its style, script, data and pictures, and asks for nothing else."""

import base64
import hashlib
import inspect
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import resources

import jinja2

import emostore
from analysis.figures import figure_bytes
from analysis.report.explorer import Explorer
from analysis.report.sections import Contents, Section
from analysis.report.tables import Table, split_caption
from analysis.wording import counted, listed, short_names
from emostore.errors import TooLittleDataError
from emostore.selection.settings import Settings
from emostore.text_safety import printable, spreadsheet_csv
from emostore.uses import Names

# Tables with a row for each use, sentence or lexicon entry are left to the commands.
_UNLISTED = ("assignments", "predictions", "uses", "entries")
# What `text=False` leaves out: a sentence, its words as written, and the lexicon's own rating.
_QUOTING = ["text", "form", "original"]
_MAX_EMBEDDED_CSV = 200_000
_TITLES = {"cluster": "Clusters", "abic": "ABIC", "classify": "Classification", "profile": "Profiles"}


@dataclass(frozen=True)
class Drawing:
    """A finished figure, `inches` wide."""

    name: str
    title: str
    explanation: str
    inches: float
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Chapter:
    """A section's result, ready for the page: its tables and its figures."""

    section: Section
    tables: list[Table]
    drawings: list[Drawing]

    @property
    def label(self) -> str:
        """A word or two for the page's menu."""
        name, by = self.section.name, self.section.keywords.get("by")
        return f"By {by}" if by else _TITLES.get(name, name.capitalize())

    @property
    def open_table(self) -> Table | None:
        """The table that is shown unfolded, and printed: the shortest with intervals."""
        return min(
            self.tables,
            key=lambda table: ("low" not in table.frame or table.name.endswith("compare"), len(table.frame)),
            default=None,
        )

    @property
    def introduction(self) -> str:
        """The second paragraph of the result's docstring, which says how to read it."""
        return " ".join([*(inspect.getdoc(self.section.result) or "").split("\n\n"), ""][1].split())


def tables_of(section: Section, *, text: bool) -> list[Table]:
    """Return the result's tables that have rows. Without `text`, one that quotes sentences is left out."""
    frames = {name: section.result.table(name) for name in section.result.captions() if name not in _UNLISTED}
    return [
        Table(f"{section.name}-{name}", section.result.captions()[name], frame.drop(columns=dropped))
        for name, frame in frames.items()
        if "text" not in (dropped := [] if text else [each for each in _QUOTING if each in frame]) and len(frame)
    ]


def drawings_of(section: Section, words: Names) -> list[Drawing]:
    """Draw each of the result's figures that has something to show, of the named `words` where it takes some."""
    drawings = []
    for kind, caption in section.result.plots().items():
        draw = getattr(section.result, f"plot_{kind}")
        with suppress(TooLittleDataError):
            takes_words = words is not None and "words" in inspect.signature(draw).parameters and not section.remark
            figure = draw(words=words) if takes_words else draw()
            if engine := figure.get_layout_engine():  # saving would lay it out, and draw it twice, for each file
                engine.execute(figure)
                figure.set_layout_engine(None)
            png = figure_bytes(figure, "png")
            name = f"{section.name}-{kind}".removeprefix("cluster-").replace("_", "-")
            drawings.append(
                Drawing(name, *split_caption(caption), figure.get_figwidth(), png, figure_bytes(figure, "pdf"))
            )
    return drawings


def terms_of_use(contents: Contents, shown: Explorer | None, chapters: Sequence[Chapter]) -> list[str]:
    """Say what the report takes from the corpus and the lexicon, and on what terms they come."""
    columns = {name for chapter in chapters for table in chapter.tables for name in table.frame}
    taken = [f"{counted(shown.quoted, 'sentence')} of the corpus"] if shown and shown.quoted else []
    if "text" in columns and not taken:
        taken.append("sentences of the corpus")
    if "lexicon" in contents.uses.origins and "original" in columns:
        taken.append("the lexicon's ratings of the target words")
    if taken:
        lines = [f"The report quotes {listed(taken)}. Check the terms before you share it, or make it with --no-text."]
    else:
        lines = ["The report quotes no sentence and no rating. It names the words, their labels and their groups."]
    for kind, origin in contents.uses.origins.items():
        cite = origin.citation and f" Cite: {origin.citation}"
        lines.append(f"{kind.capitalize()}: {origin.name}. Terms: {origin.terms}{cite}")
    return lines


def page(contents: Contents, chapters: Sequence[Chapter], shown: Explorer | None, terms: Sequence[str]) -> str:
    """Return the page's HTML."""
    source = resources.files(__package__)
    template, style, *scripts = (
        source.joinpath(name).read_text("utf-8") for name in ("page.html", "page.css", "page.js", "explorer.js")
    )
    script = "\n".join(scripts if shown else scripts[:1])
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"base64": _base64, "counted": counted, "embedded_csv": _embedded_csv}
    uses, options = contents.uses, vars(contents.options)
    changed = {name: options[name] for name in ("min_count", "min_share", "max_count") if options[name] is not None}
    return environment.from_string(template).render(
        contents=contents,
        corpus=uses.origins["corpus"],
        models=short_names(contents.models).values(),
        uses=sum(map(len, contents.words)),
        targets=sum(word.role == "target" for word in contents.words),
        findings=[(chapter, finding) for chapter in chapters for finding in chapter.section.result.findings()],
        chapters=chapters,
        explorer=shown,
        terms=terms,
        selection=replace(uses.settings, words=(), **changed).flags(Settings(emotions=uses.emotions)),
        records=[uses.model(model) for model in contents.models],
        version=emostore.__version__,
        style=style,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _embedded_csv(table: Table) -> tuple[str, str]:
    """Return a link's label and data: the whole table if it is small, and else its first rows."""
    if len(table.csv) <= _MAX_EMBEDDED_CSV:
        return "CSV", _base64(table.csv)
    head = table.frame.head(max(1, len(table.frame) * _MAX_EMBEDDED_CSV // len(table.csv)))
    return f"CSV of the first {counted(len(head), 'row')}", _base64(spreadsheet_csv(head))


def _visible(value: object) -> object:
    """Keep a name's control characters from reordering the text around it. Markup is a subclass, and is ours."""
    return printable(value) if type(value) is str else value


def _base64(data: bytes | str) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()
