"""The page: one file that holds its style, script, data and pictures, and asks for nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib import resources

import jinja2

import emostore
from analysis.figures import emotion_colours
from analysis.report.explorer import Explorer
from analysis.report.figures import Drawing
from analysis.report.findings import MIN_WORDS, findings
from analysis.report.names import SENTENCE_VIEW, counted, listed
from analysis.report.results import Results
from analysis.report.tables import Table
from emostore.selection.settings import Settings
from emostore.sharing.terms import terms
from emostore.store.reader import Store
from emostore.text_safety import printable

MAX_ROWS = 600
_SELECTION = ("min_count", "min_share", "max_count")
_SECTIONS = {
    "clusters": "Clusters",
    "bias": "Bias",
    "abic": "Number of emotions",
    "lexicon": "Modified lexicon",
    "classification": "Classification",
}


def terms_of_use(store: Store, shown: Explorer | None, tables: Sequence[Table]) -> list[str]:
    """Say what the report takes from the corpus and the lexicon, then on what terms the store holds them."""
    taken = [f"{counted(shown.quoted, 'sentence')} of the corpus"] if shown and shown.quoted else []
    if store.manifest.lexicon and any("original" in table.frame for table in tables):
        taken.append("the lexicon's ratings of the target words")
    if taken:
        opening = f"The report quotes {listed(taken)}. Check the terms before you share it, or make it with --no-text."
    else:
        opening = "The report quotes no sentence and no rating. It names the target words and gives their labels."
    return [f"{opening} Its store holds:", *terms(store)]


def page(
    store: Store,
    results: Results,
    tables: Sequence[Table],
    figures: Sequence[Drawing],
    shown: Explorer | None,
    terms: Sequence[str],
) -> str:
    """Return the page's HTML."""
    source = resources.files(__package__)
    template, style, script = (
        source.joinpath(name).read_text("utf-8") for name in ("page.html", "page.css", "explorer.js")
    )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"base64": _base64, "counted": counted}
    changed = {name: value for name in _SELECTION if (value := results.scope.get(name)) is not None}
    settings = replace(store.settings, words=(), **changed)  # type: ignore[arg-type]
    return environment.from_string(template).render(
        results=results,
        corpus=store.manifest.corpus,
        colours=emotion_colours(store.emotions),
        targets=sum(word.role == "target" for word in results.words),
        uses=sum(map(len, results.words)),
        findings=findings(results),
        sections={name: title for name, title in _SECTIONS.items() if any(each.section == name for each in tables)},
        tables=tables,
        figures=figures,
        explorer=shown,
        terms=terms,
        selection=settings.flags(Settings(emotions=store.emotions)),
        records=[store.model(model) for model in results.models],
        version=emostore.__version__,
        max_rows=MAX_ROWS,
        min_words=MIN_WORDS,
        sentence_view=SENTENCE_VIEW,
        style=style,
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    )


def _visible(value: object) -> object:
    """Keep a name's control characters from reordering the text around it. Markup is a subclass, and is ours."""
    return printable(value) if type(value) is str else value


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
