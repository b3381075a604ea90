"""Real answers of the shipped readers, so that swapped or damaged weights fail. No sentence here was trained on."""

from pathlib import Path

import numpy as np
import pytest

import emostore
from analysis.readers import READY_MODELS, ready_reader
from emostore.errors import EmostoreWarning

CASES = [
    ("She was terrified of the landlord.", "terrified", "fear"),
    ("I am furious about the parking fine.", "furious", "anger"),
    ("That solo was sick, best gig I have ever seen!", "sick", "joy"),
    ("Their hypocrisy makes me sick.", "sick", "disgust"),
    ("The driver triggers a kernel panic on boot.", "panic", "none"),
    ("We were not afraid of the examiner.", "afraid", "none"),
    ("HE WAS SO LONELY THAT WINTER.", "lonely", "sadness"),
]
FOR_AND_AGAINST = [
    "We must protect the pension that our parents earned.",
    "We will gladly scrap this wasteful pension.",
]
VECTORS = Path(__file__).with_name("ready-vectors.npz")


def test_the_small_reader_on_real_text():
    texts = [*(text for text, _, _ in CASES), *FOR_AND_AGAINST, "Lost my keys :(", "Tengo mucho miedo de la operación."]
    words = [*{word for _, word, _ in CASES}, "pension", ":("]
    with pytest.warns(EmostoreWarning, match="1 of the texts, from number 10, seem not to be English"):
        table = emostore.annotate(texts, words=words, model="distilroberta-base")
    assert table["emotion"][: len(CASES)].tolist() == [emotion for _, _, emotion in CASES]
    assert table["negated_emotion"].dropna().tolist() == ["fear"]
    in_favour, against = table["towards"][table["word"] == "pension"]
    assert in_favour - against > 0.3 and table["valence"].iloc[-1] < 0


@pytest.mark.parametrize("model", [name for name in READY_MODELS if "large" in name])
def test_the_large_readers_on_kept_vectors(model):
    """The file has (word or sentence, layers, the first six cases, dim) for each model, which spares a download."""
    reader = ready_reader(model)
    with np.load(VECTORS) as kept:
        words, sentences = (
            dict(zip(reader.layers, each, strict=True)) for each in kept[Path(model).name].astype(float)
        )
    answers = reader.answers(*reader.use_scores(words.__getitem__, sentences.__getitem__))
    assert answers["emotion"].tolist() == [emotion for _, _, emotion in CASES[:6]]
    assert np.sign(reader.answers(reader.sentence(sentences.__getitem__))["valence"][:4]).tolist() == [-1, -1, 1, -1]
