import pandas as pd
import pytest

from emostore.errors import EmostoreError
from emostore.selection.columns import typed
from emostore.selection.comparing import compared
from emostore.selection.conditions import outcome, parse

TABLE = pd.DataFrame(
    {
        "year": ["1989", "1990", "1995", "2000", ""],
        "party": ["Whig", "Law and Order", "New Deal", "", "Whig"],
        "last name": ["O'Brien", "OR", "Émile", "china", "China"],
        "date": ["2019-12-31", "2020-03-01", "2020-03-31T22:00", "2020-04-01", ""],
        "decade": ["1960s", "1970s", "1980s", "1990s", "2000s"],
        "age": ["20", "25", "30", "41", "-99"],
    }
).apply(typed)
TABLE["negated"] = pd.array([True, False, None, False, True])
TABLE["labels"] = [("joy",), ("joy", "fear"), (), ("fear",), ()]


def kept(text):
    found = outcome(parse(text), lambda each: compared(each, TABLE[each.column], may_hold_codes=True))
    return "".join(map(str, TABLE.index[found.may_hold]))


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("year>=1990", "123"),
        ("year == 1990.0", "1"),
        ("year!=1990", "023"),
        ("not year=1990", "023"),
        ("1990 <= year < 2000", "12"),
        ("year BETWEEN 1990 AND 2000 and party=new deal", "2"),
        ("year is missing or party is missing", "34"),
        ("party is not missing & ~(year<1995)", "2"),
        ("party = 'Law and Order'", "1"),
        ("party in [Whig, “New Deal”,]", "024"),
        ("party not in (Whig)", "12"),
        ("party=Whig,New Deal, year>1989", "2"),
        ("party=Whig or party=New Deal and year>1990", "024"),
        ("(party=Whig or party=New Deal) and year>1990", "2"),
        ("last name=O'Brien or `last name`=OR", "01"),
        ("last name=e\u0301mile", "2"),
        ("last name=China", "4"),
        ("last name=CHINA", "34"),
        ("party contains AND", "1"),
        ("date=2020-03", "12"),
        ("date<=2020-03-31", "012"),
        ("date>2019", "123"),
        ("date>=31 March 2020", "23"),
        ("date<2020-03-31 21:00", "01"),
        ("decade>=1980s", "234"),
        ("age<30", "01"),
        ("age=-99", "4"),
        ("negated=no", "13"),
        ("labels=fear", "13"),
        ("labels!=joy", "234"),
    ],
)
def test_a_condition_keeps_the_rows_that_it_describes(text, rows):
    assert kept(text) == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a column"),
        ("year", "quotes around the whole"),
        ("year>=", "needs a value"),
        ("party=Law and Order", "a comparison for 'Order'"),
        ("party='Whig", "does not close"),
        ("(year>1", "closing bracket"),
        ("year>1)", "the end"),
        ("party=Wig", "Did you mean 'Whig'"),
        ("year>soon", "Give a number"),
        ("party>Whig", "holds text"),
        ("date>03/04/2020", "Write 2020"),
        ("date>2020-13", "Write 2020"),
        ("len(party)>1", "needs a comparison"),
        ("not " * 21 + "year>1", "nested"),
        (" or ".join(["year>1"] * 101), "100 comparisons"),
        ("(" * 5001, "5,000"),
    ],
    ids=lambda each: each[:20],
)
def test_a_faulty_condition_is_refused_with_its_cause(text, message):
    with pytest.raises(EmostoreError, match=message):
        kept(text)
