"""How far a change of form, such as capitals or a link, moves a reader's answers."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from analysis.readers import Reader
from analysis.recipe.cache import CachedModel
from analysis.recipe.examples import first_texts, words_of
from analysis.recipe.forms import FORMS, in_other_form
from emostore.inputs.corpus import read_corpus

_TEXTS = 150


def form_spans(data: Path, split: str) -> dict[str, pd.DataFrame]:
    """Return the content words of some GoEmotions comments of a split: as they are, and in each of `FORMS`."""
    comments = read_corpus(data / "goemotions").sentences
    words = words_of(first_texts(comments[comments["split"] == split], _TEXTS)["text"].unique())
    return {"original": words} | {form: in_other_form(words, pd.Series(form, words.index)) for form in FORMS}


def shifts(reader: Reader, model: CachedModel, spans: dict[str, pd.DataFrame]) -> Iterator[dict[str, object]]:
    """Yield a row for each form, view and measure, in standard deviations of the measure over the original uses.

    `shift` is the mean change, which is what would make up a difference between two groups. `absolute` is the mean
    size of one use's change.
    """
    before = _readings(reader, model, spans["original"])
    for form in FORMS:
        changes = ((_readings(reader, model, spans[form]) - before) / before.std()).dropna(axis=1)
        for (view, measure), change in changes.items():
            about = {"form": form, "view": view, "measure": measure}
            yield about | {"shift": change.mean(), "absolute": change.abs().mean()}


def _readings(reader: Reader, model: CachedModel, spans: pd.DataFrame) -> pd.DataFrame:
    """Return the measures that `compare` reads, with a column for each view and measure."""
    words, sentences = model.words(spans), model.sentences(spans["text"])
    of_words = reader.answers(*reader.use_scores(words, sentences))
    measures = ["valence", "arousal", *(f"p_{name}" for name in reader.classes)]
    views = {
        "word": of_words[measures],
        "sentence": reader.answers(reader.sentence(sentences))[measures],
        "towards": of_words[["towards"]].set_axis(["valence"], axis=1),
    }
    return pd.concat(views, axis=1)
