import pandas as pd

from emostore.selection.wording import wording


def test_mentions_and_links_end_where_a_text_without_spaces_goes_on():
    expected = {
        "回复@张三：我今天很开心": "回复我今天很开心",
        "回复@李四：他一点也不开心": "回复他一点也不开心",
        "@佐々木、嬉しい": "、嬉しい",
        "看http://t.cn/A6x我很开心": "看我很开心",
        "RT @zoë: So glad https://t.co/x?a=1": "soglad",
    }
    assert list(wording(pd.Series(list(expected)))) == list(expected.values())
