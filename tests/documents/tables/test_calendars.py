import duckdb
import pytest

from agent.documents.metrics.compiler import compile_metric
from agent.errors import InputError
from tests.support.tables import contents, load


def table_of(folder, name, cells):
    return load(folder, f"key;{name}\n" + "".join(f"row;{cell}\n" for cell in cells))


def test_unix_times_under_a_name_for_a_time_become_timestamps(tmp_path):
    names = "created,paidAt,Date (UTC),current_period_end,event_time_ms,ts"
    table = load(tmp_path, f"{names}\n1782900000,1782900000250,1782900000,1782900000,1782900000000,1782900000.5\n")
    moment = "2026-07-01T10:00:00"
    assert contents(table)[1] == [moment, f"{moment}.250000", moment, moment, moment, f"{moment}.500000"]
    assert {column.kind for column in table.columns} == {"timestamp"}
    assert "'paidAt' was read as timestamps in UTC, from Unix milliseconds" in table.notes[1]


def test_excel_day_numbers_need_a_name_that_leaves_no_doubt(tmp_path):
    table = load(tmp_path, "Invoice Date,paid_at,spent_on,sales_to_date\n46217,46217.75,46217,46217\n")
    assert contents(table)[1] == ["2026-07-14", "2026-07-14T18:00:00", 46217, 46217]


def test_unix_times_in_parquet(tmp_path):
    duckdb.connect().execute(f"COPY (SELECT unnest([1782900000, NULL]) AS created) TO '{tmp_path}/a.parquet'")
    assert contents(load(tmp_path, None, "a.parquet"))[1:] == [["2026-07-01T10:00:00"], [None]]


def test_other_large_numbers_stay_numbers(tmp_path):
    names = "id,revenue_to_date,cpu_time,month_end,created_by,created,updated"
    table = load(tmp_path, f"{names}\n{'1782900000,' * 6}$1782900000\n{'1782900001,' * 5}7,$1782900001\n")
    assert {column.kind for column in table.columns} == {"integer"}


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-07", "2026-08", "2026-09"],
        ["Jul 2026", "AUG 2026", "Sept 2026"],
        ["July 2026", "August, 2026", "September 2026"],
        ["Jul-26", "Aug-26", "Sep-26"],
        ["07/2026", "8/2026", "09/2026"],
        ["Jul '26", "Aug-2026", "2026/9"],
    ],
)
def test_months_keep_their_text_and_can_be_read_as_dates(tmp_path, cells):
    table = table_of(tmp_path, "When due", [*cells, "n/a"])
    column = table.columns[1]
    assert [row[1] for row in contents(table)[1:4]] == cells
    assert (column.first_day, column.last_day) == ("2026-07-01", "2026-09-30")
    days = duckdb.connect().execute(f"SELECT {column.as_date}::VARCHAR FROM '{table.path}'").fetchall()
    assert days == [("2026-07-01",), ("2026-08-01",), ("2026-09-01",), (None,)]
    assert column.as_date in column.caveat


@pytest.mark.parametrize(
    ("name", "cells", "read"),
    [
        ("Month", ["202607", "", "202612"], ["2026-07", None, "2026-12"]),
        ("YearMonth", ["202512", "202601"], ["2025-12", "2026-01"]),
        ("Period", ["202612", "202613"], [202612, 202613]),
        ("Week", ["202607", "202608"], [202607, 202608]),
        ("Sales this month", ["202607", "202608"], [202607, 202608]),
    ],
)
def test_six_digits_are_months_under_a_name_that_says_so(tmp_path, name, cells, read):
    table = table_of(tmp_path, name, cells)
    assert [row[1] for row in contents(table)[1:]] == read
    assert bool(table.columns[1].as_date) == isinstance(read[0], str)


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["Jul-26", "Jul-27", "Aug-02"], "a month or a day"),
        (["2026-07", "2026-08", "2026-09", "YTD"], "'YTD' is not one"),
        (["2010-11", "2011-12"], ""),
        (["1001-01", "1001-02"], ""),
    ],
)
def test_what_only_looks_like_months_is_not_dated(tmp_path, cells, why):
    column = table_of(tmp_path, "value", cells).columns[1]
    assert (column.as_date, bool(column.ambiguity)) == (None, bool(why))
    assert why in (column.ambiguity or "")


def test_the_name_settles_a_two_digit_year(tmp_path):
    assert table_of(tmp_path, "Month", ["Feb-24"]).columns[1].last_day == "2024-02-29"


def measured(table, **spec):
    metric = compile_metric({"statistic": "sum", "column": "seats"} | spec, [table])
    with duckdb.connect() as database:
        database.execute(f"CREATE VIEW data AS FROM '{table.path}'")
        return database.execute(metric.sql).fetchall()


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Month", ["2026-06", "2026-07", "2026-09"]),
        ("Month", ["Jun-26", "Jul-26", "Sept-26"]),
        ("created", [1782863999, 1782864000, 1790812799]),
    ],
)
def test_a_period_applies(tmp_path, name, cells):
    table = load(tmp_path, "{},seats\n{},1\n{},10\n{},100\n".format(name, *cells))
    assert measured(table, period="Q3 2026") == [(110,)]
    assert measured(table, period="2026-09", date_column=name) == [(100, None)]
    assert measured(table, per="month") == [("2026-06", 1), ("2026-07", 10), ("2026-09", 100)]
    assert (table.columns[0].last_day or table.columns[0].maximum)[:10] == "2026-09-30"


def test_weeks_come_from_days_and_never_from_months(tmp_path):
    table = load(tmp_path, "month,day,seats\n2026-07,2026-07-15,3\n")
    assert measured(table, per="week") == [("2026-07-13", 3)]
    with pytest.raises(InputError, match="holds months"):
        measured(table, per="week", date_column="month")
