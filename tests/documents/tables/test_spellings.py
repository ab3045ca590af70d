import random
from datetime import date, timedelta

import duckdb
import pytest

from agent.documents.tables.calendars import parse_month
from agent.documents.tables.dates import date_of
from agent.documents.tables.month_names import LANGUAGES, month_number
from agent.documents.tables.numbers import number_value
from tests.support.tables import contents, load


def columns_of(folder, cells_by_name):
    """One table for many cases, since loading is what takes the time. Gives each column with its values."""
    rows = zip(*cells_by_name.values(), strict=True)
    table = load(folder, "\n".join(";".join(row) for row in [["key", *cells_by_name], *(["x", *r] for r in rows)]))
    values = list(zip(*contents(table)[1:], strict=True))
    return table, {column.name: (column, list(cells)) for column, cells in zip(table.columns, values, strict=True)}


TIMES = [
    "2026-09-30 18:30:00 -0700",
    "2026-09-30T18:30:00+13:00",
    "2026-09-30T18:30:00.000Z",
    "2026-09-30 18:30:00-07",
    "2026-09-30 18:30 CEST",
    "2026-09-30 18:30:00 +0200 CEST",
    "2026-09-30 18:30:00 America/Los_Angeles",
    "2026-09-30T18:30:00+02:00[Europe/Paris]",
    "Sep 30, 2026 6:30:00 PM PDT",
    "Sep 30, 2026 6:30 p.m. GMT-7",
    "9/30/2026 6:30PM (EST)",
    "Wed Sep 30 2026 18:30:00 GMT-0700 (Pacific Daylight Time)",
    "Wed Sep 30 18:30:00 PDT 2026",
    "Wed, 30 Sep 2026 18:30:00 +0000",
    "30.09.2026 18:30 Uhr MESZ",
    "30 sept. 2026 à 18:30:00 UTC+2",
    "20260930T183000Z",
]
DAYS = [
    "1. März 2026",
    "01-Mär-26",
    "01.Mrz.2026",
    "Sonntag, 1. März 2026",
    "1er mars 2026",
    "1 de marzo de 2026",
    "1 de março de 2026",
    "1 mrt. 2026",
    "1 marca 2026",
    "01MAR2026",
    "1. 3. 2026",
    "20260301",
]


def test_a_time_keeps_the_day_and_clock_that_are_written(tmp_path):
    table, found = columns_of(tmp_path, {f"when {n}": [text] for n, text in enumerate(TIMES)})
    assert [found[f"when {n}"][1] for n in range(len(TIMES))] == [["2026-09-30T18:30:00"]] * len(TIMES)
    assert sum("as written, whatever its zone" in note for note in table.notes) == len(TIMES)
    assert {date_of(text) for text in TIMES} == {date(2026, 9, 30)}


def test_days_in_other_languages(tmp_path):
    _, found = columns_of(tmp_path, {f"date {n}": [text] for n, text in enumerate(DAYS)})
    assert [found[f"date {n}"][1] for n in range(len(DAYS))] == [["2026-03-01"]] * len(DAYS)
    assert {date_of(text, "dmy") for text in DAYS} == {date(2026, 3, 1)}


def test_every_name_of_every_month_comes_back(tmp_path):
    chance = random.Random(1)
    days, rows = [], []
    for months in LANGUAGES.values():
        for number, spellings in enumerate(months.split(), 1):
            for name in spellings.split("|"):
                day = date(2026, number, 1) + timedelta(chance.randrange(28))
                written = chance.choice([name, name.title(), name.upper()])
                assert month_number(f"{written}.") == number
                days.append(day)
                spelling = chance.choice(["{} {} 2026", "{}. {}. 2026", "{}-{}-26"])
                rows.append(f"{spelling.format(day.day, written)};{written}{chance.choice([' 2026', '-26'])}")
    table = load(tmp_path, "\n".join(["day;month", *rows]))
    read = duckdb.connect().execute(f"SELECT day, {table.columns[1].as_date} FROM '{table.path}'").fetchall()
    assert read == [(day, day.replace(day=1)) for day in days]


@pytest.mark.parametrize("text", ["03/04/2026", "2026-02-30", "20261301", "Okt 2026", "1.2.10", "Invoice 1.7.2026"])
def test_a_text_that_names_no_single_day(text):
    assert date_of(text) is None


def test_months_as_people_write_them(tmp_path):
    spellings = ["Okt 2026", "Okt. 26", "oct.-26", "10.2026", "2026M10", "Oct. 2026", "octubre de 2026", "2026年10月"]
    assert {parse_month(text).start for text in spellings} == {date(2026, 10, 1)}
    assert not any(map(parse_month, ["13.2026", "2026M13", "Markt 26", "Okt", "10.26"]))
    table, _ = columns_of(tmp_path, {f"Monat {n}": [text] for n, text in enumerate(spellings)})
    days = ", ".join(column.as_date for column in table.columns[1:])
    assert set(duckdb.connect().execute(f"SELECT {days} FROM '{table.path}'").fetchone()) == {date(2026, 10, 1)}


def test_compact_dates_and_what_only_looks_like_dates(tmp_path):
    real = ["20260630", "20260701"]
    dated = dict.fromkeys(["Date", "Buchungstag", "DateKey", "Invoice Date", "päivä"], real)
    undated = dict.fromkeys(["Invoice", "order_id", "Amount", "revenue_to_date", "Belegnummer"], real) | {
        "Due date": ["20260630", "20260631"],
        "ticket": ["20260701", "20260702"],
        "rate": ["1.2026", "1.3456"],
        "kit": ["Set 10", "Set 11"],
    }
    _, found = columns_of(tmp_path, dated | undated | {"created": ["20260630235959", "20260701000000"]})
    assert [found[name][1] for name in dated] == [["2026-06-30", "2026-07-01"]] * len(dated)
    assert {name: list(map(str, found[name][1])) for name in undated} == undated
    assert found["created"][1] == ["2026-06-30T23:59:59", "2026-07-01T00:00:00"]
    assert "'20260631' is not a real date" in found["Due date"][0].caveat
    assert "may hold dates" in found["ticket"][0].caveat
    assert (found["kit"][0].as_date, found["kit"][0].ambiguity) == (None, None)


SIDED = [
    ("1,900.50 CR", "250.00 DR"),
    ("1900.50CR", "250DR"),
    ("CR 1,900.50", "DR 250"),
    ("CR1900.50", "DR250.00"),
    ("$1,900.50 Cr.", "$250.00 Dr."),
    ("1,900.50 USD CR", "250.00 USD DR"),
    ("1,900.50 cr", "(250.00) dr"),
    ("1.900,50 H", "250,00 S"),
    ("1.900,50H", "250,00S"),
    ("H 1.900,50", "S 250,00"),
    ("1.900,50 EUR H", "250,00 EUR S"),
    ("1.900,50 C", "250,00 D"),
    ("1.900,50+", "250,00-"),
    ("1.900,50", "250,00 −"),
    ("1,900.50", "250.00 DR"),
    ("S$1,900.50", "-S$250.00"),
    ("1,900.50 SGD", "-250.00 SGD"),
]


def test_credits_and_debits(tmp_path):
    _, found = columns_of(tmp_path, {f"amount {n}": cells for n, cells in enumerate(SIDED)})
    for n, cells in enumerate(SIDED):
        column, values = found[f"amount {n}"]
        assert (values, column.caveat) == ([1900.5, -250], None), cells
        assert [number_value(cell, "comma" if ",50" in cells[0] else "point") for cell in cells] == values


def test_marks_on_one_side_are_read_with_a_caveat_or_are_no_marks(tmp_path):
    read = {"card": ["80.00", "30.00 CR"], "bank": ["-80.00", "30.00 CR"], "soll": ["80,00 S", "30,00 S"]}
    texts = {
        "battery": ["CR2032", "DR2025"],
        "request": ["CR 17", "CR 18"],
        "half": ["H1", "S2"],
        "size": ["10 S", "12 H"],
        "heat": ["36.60 C", "37.10 C"],
        "age": ["18+", "65+"],
    }
    _, found = columns_of(tmp_path, read | texts)
    assert [found[name][1] for name in read] == [[80, -30], [-80, 30], [-80, -30]]
    assert all("amounts marked" in found[name][0].caveat for name in read)
    assert {name: found[name][1] for name in texts} == texts


@pytest.mark.parametrize("row", ['="00417",="1,212.50",="",a="b"', '"=""00417""","=""1,212.50""","=""""","a=""b"""'])
def test_cells_wrapped_for_a_spreadsheet(tmp_path, row):
    table = load(tmp_path, f'="Order",Amount,Note,Rule\n{row}\n="10418",="7.50",x,"c,=""d"""\n')
    assert contents(table) == [
        ["Order", "Amount", "Note", "Rule"],
        ["00417", 1212.5, None, 'a="b"'],
        ["10418", 7.5, "x", 'c,="d"'],
    ]
