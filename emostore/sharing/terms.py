"""The terms of use of what a store contains."""

import re

from emostore.inputs.catalog import own_origin
from emostore.inputs.records import Origin
from emostore.progress import Progress
from emostore.store.manifest import Manifest
from emostore.store.reader import Store

_FORBIDDEN = re.compile(r"\b(?:no|not(?: to)?(?: be)?) redistribut", re.IGNORECASE)


def terms(manifest: Manifest) -> list[str]:
    """Return a line for the corpus, the lexicon and the models: what the store holds of each, and on what terms."""
    held = "sentences and labels" if manifest.has_text else "labels and target words, but no sentences"
    lines = [_line("Corpus", manifest.corpus, held)]
    if manifest.lexicon:
        held = "all entries" if "lexicon" in manifest.tables else "no entries, though it may have chosen the words"
        lines.append(_line("Lexicon", manifest.lexicon, held))
    if manifest.models:
        names = ", ".join(dict.fromkeys(record.provenance.hub_name or record.name for record in manifest.models))
        lines.append(f"Models: {names} (vectors, but no weights). Each has its own licence.")
    return lines


def say_terms(store: Store, progress: Progress) -> None:
    """Name the terms of a new copy, and warn if it holds text that may not be passed on."""
    for line in terms(store.manifest):
        progress.status(line)
    if found := restricted(store.manifest):
        progress.note(f"{store.name} holds {found}, which may not be redistributed. {remedy(store.manifest)}")
    elif found := of_unknown_terms(store.manifest):
        progress.status(f"If you may not pass on {found}, export with --no-text.")


def restricted(manifest: Manifest) -> str:
    """Name the text in a store that may not be redistributed, if there is any."""
    return " and ".join(text for text, origin in _texts(manifest).items() if _FORBIDDEN.search(origin.terms))


def of_unknown_terms(manifest: Manifest) -> str:
    """Name the text in a store that came from the user's own files, if there is any."""
    return " and ".join(text for text, origin in _texts(manifest).items() if origin.terms == own_origin("", {}).terms)


def remedy(manifest: Manifest) -> str:
    """Say how to make a copy without the restricted text."""
    if _FORBIDDEN.search(manifest.corpus.terms):
        return "For a copy to pass on, export with --no-text."
    return "For a copy to pass on, export with --no-text, or with --no-lexicon, which keeps the sentences."


def _texts(manifest: Manifest) -> dict[str, Origin]:
    held = {f"the sentences of {manifest.corpus.name}": manifest.corpus} if manifest.has_text else {}
    if manifest.lexicon and "lexicon" in manifest.tables:
        held[f"the entries of {manifest.lexicon.name}"] = manifest.lexicon
    return held


def _line(kind: str, origin: Origin, held: str) -> str:
    return f"{kind}: {origin.name} ({held}). Terms: {origin.terms}" + (origin.citation and f" Cite: {origin.citation}")
