"""HTML in a text, as a browser shows it."""

import html.entities
import re
from collections.abc import Mapping

from emostore.errors import InputError
from emostore.inputs.cells import quoted

MAX_NESTING = 1_000  # Each closing tag is looked for among all the open ones.
_FED_BYTES = 2**16
# Not html.unescape alone, which would also turn the "&not" of "this&nothing" into a symbol.
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|([A-Za-z][A-Za-z0-9]{1,31}));")
_BLOCKS = (
    *("address", "article", "aside", "blockquote", "body", "caption", "dd", "details", "div", "dl", "dt", "fieldset"),
    *("figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main"),
    *("nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul"),
)
_INLINE = (
    *("a", "b", "cite", "code", "del", "em", "font", "i", "ins", "mark", "q", "s", "small", "span", "strong", "sub"),
    *("sup", "u"),
)
_UNSEEN = ("head", "title", "script", "style", "template", "noscript", "svg", "iframe")
# People write "<3", "a<b" and "<sigh>", and corpora hide names as "<user>". So only these show that a text is HTML.
_TAG = re.compile(rf"<br ?/?>|<p>|</(?:{'|'.join(_BLOCKS + _INLINE)})>", re.IGNORECASE)
_USUAL = {*_BLOCKS, *_INLINE, "br", "img", "wbr", "col", "input", "link", "meta", "source", "html", "tbody"}
# These are tags only where they are closed, since "<time>" or "<title>" may stand for a word that was taken out.
_RARE = {
    *_UNSEEN,
    *("abbr", "audio", "bdi", "big", "button", "center", "colgroup", "dfn", "kbd", "label", "nobr", "o:p", "picture"),
    *("rp", "rt", "ruby", "samp", "select", "strike", "textarea", "tfoot", "thead", "time", "tt", "var", "video"),
}
_NAME = r"[a-z][a-z0-9:]*"
# An attribute needs a value, but for a few, or "a<b and c>d" would hold a tag.
_ATTRIBUTE = (
    r"""[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+(?![^\s<>]))"""
    r"|data-[\w-]+|allowfullscreen|async|checked|controls|defer|disabled|download|hidden|itemscope|nowrap|open|selected"
)
_ANGLE = re.compile(
    rf"""<(?:/?({_NAME})(?:(?:\s+|(?<=["']))(?:{_ATTRIBUTE}))*\s*/?>|!--(?:(?!<!--).)*?-->|!doctype[^<>]*>)?""",
    re.IGNORECASE | re.DOTALL,
)


def without_markup(text: str) -> str:
    """Return a text with its entities decoded and, if it is HTML, without its tags."""
    if _TAG.search(text):
        return shown_text(_with_only_tags(text), f"The text {quoted(text)}")
    return _ENTITY.sub(_character, text)


def _with_only_tags(text: str) -> str:
    """Escape each `<` that starts no well-formed tag of HTML, so that the parser keeps it and what follows as text."""
    known = _USUAL | (_RARE & set(re.findall(rf"</({_NAME})", text.lower())))

    def escaped(found: re.Match[str]) -> str:
        is_markup = found[1].lower() in known if found[1] else found[0] != "<"
        return found[0] if is_markup else found[0].replace("<", "&lt;")

    return _ANGLE.sub(escaped, text)


def _character(entity: re.Match[str]) -> str:
    is_known = entity[1] is None or f"{entity[1]};" in html.entities.html5
    return html.unescape(entity[0]) if is_known else entity[0]


def shown_text(source: str, name: str, *, is_page: bool = False) -> str:
    """Return the text of some HTML, with an empty line between paragraphs. `name` is what messages call it.

    In a page, a line break is only a space. In a comment with a few tags, it is the writer's own.
    """
    from lxml import etree

    parser = etree.HTMLParser(target=_Shown(name, is_page), encoding="utf-8", huge_tree=True)
    data = source.encode("utf-8", "replace") or b" "
    for start in range(0, len(data), _FED_BYTES):  # An error in `_Shown` surfaces only between two pieces.
        parser.feed(data[start : start + _FED_BYTES])
    lines = (" ".join(line.split()) for line in parser.close().split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


class _Shown:
    """Gathers the visible text as lxml's parser goes through the elements."""

    def __init__(self, name: str, is_page: bool) -> None:
        self._name = name
        self._pieces: list[str] = []
        self._inside = [(True, not is_page)]  # for each open element: whether it shows, and keeps its line breaks

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if len(self._inside) > MAX_NESTING:
            raise InputError(f"{self._name} has HTML nested more than {MAX_NESTING:,} levels deep, which is the limit.")
        shows, keeps_lines = self._inside[-1]
        is_hidden = (
            tag in _UNSEEN or "hidden" in attributes or "display:none" in attributes.get("style", "").replace(" ", "")
        )
        self._inside.append((shows and not is_hidden, keeps_lines or tag == "pre"))
        if shows and (tag == "br" or tag in _BLOCKS):
            self._pieces.append("\n" if tag == "br" else "\n\n")

    def end(self, tag: str) -> None:
        if self._inside.pop()[0] and tag in _BLOCKS:
            self._pieces.append("\n\n")

    def data(self, text: str) -> None:
        shows, keeps_lines = self._inside[-1]
        if shows:
            self._pieces.append(text if keeps_lines else text.replace("\n", " "))

    def close(self) -> str:
        return "".join(self._pieces)
