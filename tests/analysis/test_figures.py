from analysis.figures import emotion_shapes
from emostore.colours import emotion_colours
from emostore.inputs.goemotions import LABELS


def test_no_two_of_goemotions_labels_look_alike():
    labels = sorted(LABELS)
    assert len(set(zip(emotion_colours(labels).values(), emotion_shapes(labels), strict=True))) == len(labels) == 28
