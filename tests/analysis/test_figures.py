from analysis.figures import drawable, emotion_shapes
from emostore.inputs.layouts.goemotions import LABELS
from emostore.outputs.colours import emotion_colours


def test_no_two_of_goemotions_labels_look_alike():
    labels = sorted(LABELS)
    assert len(set(zip(emotion_colours(labels).values(), emotion_shapes(labels), strict=True))) == len(labels) == 28


def test_characters_that_the_font_lacks_are_spelt_out():
    spelt = [drawable(each) for each in ("café", "🥳", "怒")]
    assert spelt == ["café", "[face with party horn\nand party hat]", "[U+6012]"]
