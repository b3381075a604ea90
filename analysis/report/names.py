"""What the report calls methods and models, in its prose, tables and figures alike."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from analysis.clustering.scope import SpaceName, View


@dataclass(frozen=True)
class Approach:
    """One of the three ways to cluster that a report compares."""

    view: View
    label: str
    given: str


APPROACHES: dict[SpaceName, Approach] = {
    "raw": Approach("word", "raw word vectors", "the word's own vectors and nothing else, as in the paper"),
    "lexicon": Approach("sentence", "lexicon subspace", "the sentence's vectors and the lexicon"),
    "supervised": Approach("sentence", "supervised subspace", "the sentence's vectors and the dev words' labels"),
}
SENTENCE_VIEW = (
    "The subspaces use the sentence's vector, and labels belong to sentences, so their scores partly measure the "
    "sentence's emotion and not the word's."
)


def short_names(models: Sequence[str]) -> dict[str, str]:
    """Map each model to the last part of its name, unless another model shares that part."""
    last = {model: model.rsplit("/", 1)[-1] for model in models}
    uses = Counter(last.values())
    return {model: short if uses[short] == 1 else model for model, short in last.items()}


def listed(names: Sequence[str]) -> str:
    """Return "a", "a and b" or "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(number: int, noun: str) -> str:
    """Return "1 word" or "1,200 words"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
