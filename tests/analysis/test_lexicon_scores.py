import numpy as np
import pandas as pd

from analysis.lexicon_scores import LexiconUses
from emostore.selection.matching import Matcher


def test_equation_5_by_hand():
    entries = pd.DataFrame(
        [("kill", "anger", 0.8), ("killing", "anger", 0.4), ("killing", "joy", 0.2), ("😊", "joy", 0.9)],
        columns=["word", "emotion", "score"],
    )
    texts = ["Kill, kill the lights!", "KILLING it 😊", "it killed", "nothing here", "..."]
    features = LexiconUses(texts, entries["word"], Matcher()).features(entries, ["anger", "joy", "fear"])
    # "killed" has no entry of its own, so it gets that of its lemma.
    expected = [[1.6 / 4, 0, 0], [0.4 / 3, 1.1 / 3, 0], [0.8 / 2, 0, 0], [0, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(features, expected)


def test_an_entry_rates_only_itself_and_its_inflections():
    entries = pd.DataFrame([("longing", "joy", 0.4), ("wan", "joy", 0.2)], columns=["word", "emotion", "score"])
    assert not LexiconUses(["I want a long walk"], entries["word"], Matcher()).features(entries, ["joy"]).any()
    entries = pd.DataFrame([("liebe", "joy", 0.9), ("lieben", "joy", 0.5)], columns=["word", "emotion", "score"])
    uses = LexiconUses(["Ich liebe die Liebe"], entries["word"], Matcher(language="de"))
    assert uses.scores(entries, ["joy"]).ravel().tolist() == [0.5, 0.9]
