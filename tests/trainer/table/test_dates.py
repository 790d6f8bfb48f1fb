import polars as pl
import pytest

from visitscore_trainer.errors import DataError
from visitscore_trainer.table import Table
from visitscore_trainer.table.dates import with_times


def times(cells, date_format=None):
    table = Table("visits.csv", pl.DataFrame({"day": cells}), pl.Series(range(2, len(cells) + 2)))
    return with_times(table, "day", date_format).values("day")


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-01-31"],
        ["01/02/2024", "31/01/2024"],
        ["2/1/2024", "1/31/2024 12:00 AM"],
        ["01.02.2024", "31.01.2024"],
        ["2024/02/01", "2024/1/31"],
        ["1 Feb 2024", "January 31, 2024"],
        ["01FEB2024:00:00:00", "31-Jan-2024"],
    ],
)
def test_each_spelling_gives_the_same_dates(cells):
    assert times([*cells, "n/a"]) == ["2024-02-01", "2024-01-31", None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], r"row 2: .* day or the month first; set date_format"),
        (["13/02/2024", "02/13/2024"], "all dates one way"),
        (["2024-01-01", "45000"], "all dates or all numbers"),
        (["01/02/24"], "set date_format"),
        (["2024-01-01", "Feb 2024"], "row 3"),
        (["2024-01-01", "30/02/2024"], "row 3"),
    ],
)
def test_nothing_is_guessed(cells, message):
    with pytest.raises(DataError, match=message):
        times(cells)


def test_the_time_of_day_is_kept():
    found = times(["01/02/2024 9:05", "13/02/2024 1:05:30 PM"])
    assert found == ["2024-02-01T09:05:00", "2024-02-13T13:05:30"]


def test_a_stated_format_settles_it():
    assert times(["01/02/24", "03/04/24 09:30"], "%m/%d/%y") == [
        "2024-01-02",
        "2024-03-04T09:30:00",
    ]
