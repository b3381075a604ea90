import pytest

from emostore.errors import InputError
from emostore.inputs.corpus import read_corpus
from emostore.inputs.dates import iso_dates


@pytest.mark.parametrize(
    "cells",
    [
        ("2020/3/4", "1999/12/25"),
        ("04/03/2020", "25/12/1999"),
        ("3/4/20", "12/25/99"),
        ("4.3.2020", "25. 12. 1999"),
        ("04-03-2020", "25-12-1999"),
        ("4 March 2020", "25th of Dec 1999"),
        ("March 4, 2020", "Saturday, December 25, 1999"),
        ("04-Mar-20", "25-Dec-99"),
        ("43894", "36519.0"),
        ("20200304", "19991225"),
        ("2020-03-04", "Dec. 25, 1999"),
        ("1583280000", "946080000.0"),
        ("1583280000000", "946080000000"),
    ],
)
def test_days(cells):
    assert iso_dates([cells[0], "", "NA", cells[1]], "Date") == ["2020-03-04", "", "NA", "1999-12-25"]


@pytest.mark.parametrize(
    "cell",
    [
        "Wed Mar 25 15:04:05 +0000 2020",
        "Wed, 25 Mar 2020 17:04:05 +0200",
        "3/25/2020 3:04:05 PM",
        "25.03.2020, 15:04:05",
        "2020-03-25 15:04:05 UTC",
        "1585148645",
        "Mar 26, 2020, 12:04:05 AM GMT+9",
        "Mar 25, 2020, 10:04:05 AM GMT-5",
        "2020-03-25 20:34:05 UTC+05:30",
        "Wed Mar 25 2020 08:04:05 GMT-0700 (Pacific Daylight Time)",
        "Wed Mar 25 08:04:05 PDT 2020",
        "25 March 2020 16:04:05 CET",
        "3/25/2020 11:04:05 AM ET",
        "2020-03-25 16:04:05 Europe/Paris",
        "2020-03-25T16:04:05+01:00[Europe/Paris]",
        "2020-03-25 16:04:05 +0100 CET",
    ],
)
def test_times(cell):
    assert iso_dates([cell], "createdAt") == ["2020-03-25 15:04:05"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("candidate", ["1583280000"]),
        ("date_id", ["1583280000"]),
        ("phone", ["20200304"]),
        ("version", ["1.2.10"]),
        ("year", ["1970", "1975"]),
        ("time", ["12", "10:30"]),
        ("month", ["May", "June"]),
        ("date", ["2020-03-04T10:00:00+02:00"]),
    ],
)
def test_other_columns_stay_as_written(name, cells):
    assert iso_dates(cells, name) == cells


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2020"], "'03/04/2020' may have the day or the month first.*day-first"),
        (["13/04/2020", "04/13/2020"], "day first in '13/04/2020' and second in '04/13/2020'"),
        (["2020-03-25 10:00 IST"], "time zone is unknown, or has several meanings"),
        (["31/02/2020"], "'31/02/2020' cannot be read"),
        ([f"{day}/1/2020" for day in range(10, 20)] + ["soon"], "'soon' cannot be read"),
    ],
)
def test_doubtful_dates_get_a_message(cells, message):
    with pytest.raises(InputError, match=message):
        iso_dates(cells, "day")
    assert iso_dates(cells, "day", "none") == cells


def test_the_order_can_be_given():
    assert iso_dates(["03/04/2020"], "day", "day-first") == ["2020-04-03"]
    assert iso_dates(["03/04/2020"], "day", "month-first") == ["2020-03-04"]
    with pytest.raises(InputError, match="cannot be read"):
        iso_dates(["13/04/2020"], "day", "month-first")


def test_one_file_settles_the_order_for_all(write, tmp_path):
    write("text,label,day\na,joy,03/04/2020\n", "all/a.csv")
    write("text,label,day\nb,joy,13/04/2020\n", "all/b.csv")
    assert list(read_corpus(tmp_path / "all", keep_columns=["day"]).sentences.day) == ["2020-04-03", "2020-04-13"]
