import pytest


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("year>=2021", "year >= 2021"),
        ("word=sick and year>=2021", "year >= 2021"),
        ("not (word=sick or year=2020)", "year != 2020"),
        ("word=sick or year=2020", "year > 0"),
    ],
)
def test_a_condition_keeps_the_other_text_in_which_a_use_could_meet_it(whole, where, expected):
    uses = whole[0].select()
    assert uses.where(where).background().equals(uses.background().query(expected))
