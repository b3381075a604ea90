import pandas as pd

from analysis.context import in_context


def test_a_long_side_is_cut_between_words_and_a_short_one_is_whole():
    texts = ["so\n sick!", "first second third sick fourth fifth sixth", "我今天真的非常非常非常难过啊"]
    uses = pd.DataFrame({"text": texts, "start": [4, 19, 11], "end": [8, 23, 13]}, index=[7, 8, 9])
    assert in_context(uses, 10).to_dict("split") == {
        "index": [7, 8, 9],
        "columns": ["left", "form", "right"],
        "data": [["so ", "sick", "!"], ["…third ", "sick", " fourth…"], ["…今天真的非常非常非常", "难过", "啊"]],
    }
