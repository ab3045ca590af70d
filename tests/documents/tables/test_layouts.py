"""Headers, titles, several tables in a sheet, and long tables, through the loader."""

import random
from datetime import date

import openpyxl
import pytest

from agent.documents.options import ReadingOptions
from agent.documents.tables import body, build, long_tables
from agent.documents.tables.blocks import next_table
from agent.documents.tables.layout import find_header
from agent.documents.tables.model import SpecialRow
from tests.documents.tables.test_row_kinds import plain_table
from tests.support.tables import contents, given, load, load_tables


def grid(text):
    rows = [line.strip().split(";") for line in text.split(" / ")]
    width = max(map(len, rows))
    return {
        position: tuple(cell or None for cell in row + [""] * (width - len(row)))
        for position, row in enumerate(rows)
        if any(row)
    }


@pytest.mark.parametrize(
    ("text", "names", "end"),
    [
        ("Name;Q1;Q2 / Ash;TBD;TBC / Fir;10;20 / Oak;5;6", "Name;Q1;Q2", 0),
        ("Name;Score;Age / Ash;fehlt;unbekannt / Fir;10;20 / Oak;5;6", "Name;Score;Age", 0),
        (";Q1;Q2 / Ash;pending;pending / Fir;10;20 / Oak;5;6", ";Q1;Q2", 0),
        ("Day;In;Out / closed;closed;closed / 2026-07-02;10;20 / 2026-07-03;5;6", "Day;In;Out", 0),
        ("Date;Text;Amount / fees / 2026-07-01;Ink;5 / 2026-07-02;Pen;6", "Date;Text;Amount", 0),
        ("2026-07-01;Card;Corner shop;-12.40", ";;;", -1),
        ("Corner shop;-12.40", ";", -1),
        ("Item;2025;2026", "Item;2025;2026", 0),
        ("Item;2026-01-31;2026-02-28", "Item;2026-01-31;2026-02-28", 0),
        ("2026-07-01;Shop;pending / 2026-07-02;Inn;5 / 2026-07-03;Bar;6", ";;", -1),
        ("2026-07-01;;;;5 / 2026-07-02;Card;Inn;Leeds;5 / 2026-07-03;Card;Bar;York;6", ";;;;", -1),
        ("Ash;1990 / Fir;1985 / Oak;2001", ";", -1),
        ("Rent;2000;1950;2050 / Pay;300;310;305", ";;;", -1),
        ("Line;202607;202608 / Rent;40;41 / Pay;300;310", "Line;202607;202608", 0),
        ("Plan /  / ;2026-01-31;2026-02-28 / Income / Pots;1;2 / Mugs;3;4", ";2026-01-31;2026-02-28", 2),
        ("Kiln / P&L / Line;2026-01-31 / Pots;1 / Mugs;3", "Line;2026-01-31", 2),
        ("Kiln / P&L /  / ;Total / Income / Sales / Pots;1 / Costs / Site / Rent;3", ";Total", 3),
        ("Kiln / P&L /  / ;2026 / Income / Pots;100 / Costs / Rent;30", ";2026", 3),
        (
            ";Jan;;Feb; / Line;Actual;Budget;Actual;Budget / Pots;1;2;3;4 / Mugs;5;6;7;8",
            "Line;Jan Actual;Jan Budget;Feb Actual;Feb Budget",
            1,
        ),
        (
            "Kiln /  / ;2026-01-31;;2026-02-28; / ;ACT;BUD;ACT;BUD / Income / Pots;1;2;3;4 / Mugs;5;6;7;8",
            ";2026-01-31 ACT;2026-01-31 BUD;2026-02-28 ACT;2026-02-28 BUD",
            3,
        ),
        ("Line;Jan;Feb;Mar / ;Actual;Actual;Plan / Pots;1;2;3 / Mugs;5;6;7", "Line;Jan Actual;Feb Actual;Mar Plan", 1),
        (
            ";Actual;Plan / Line;2026-01-31;2026-02-28 / Pots;1;2 / Mugs;5;6",
            "Line;Actual 2026-01-31;Plan 2026-02-28",
            1,
        ),
        (";2025;;2026; / Line;H1;H2;H1;H2 / Pots;1;2;3;4 / Mugs;5;6;7;8", "Line;2025 H1;2025 H2;2026 H1;2026 H2", 1),
        (
            "Kiln Ltd;;;;4:10 PM / Trial Balance;;;;2026-10-05 / As of September 30;;;;Accrual / ;;Sep 30, 26"
            " / ;;Debit;;Credit / ;Bank;700 / ;Stock;300 / ;Sales;;;900 / ;Loan;;;100",
            ";;Debit;;Credit",
            4,
        ),
        (
            "Kiln Ltd;Sales;Page 1 / Run by;Ash;2026-10-05 /  / Item;Qty;Value / Pots;1;2 / Mugs;3;4",
            "Item;Qty;Value",
            3,
        ),
        ("Kiln Ltd;Sales;Page 1 / Run by;Ash;2026-10-05 / Item;Qty;Value / Pots;1;2 / Mugs;3;4", "Item;Qty;Value", 2),
        ("Kiln Ltd;Sales report;Monthly /  / Item;Qty;Value / Pots;1;2 / Mugs;3;4", "Item;Qty;Value", 2),
        (
            "Konto;DE12;Inhaber;Ash / Von;01.07.2026;Bis;31.07.2026 / Saldo;1000;Währung;EUR"
            " / Tag;Text;Betrag;Saldo / 01.07.2026;a;5;1005 / 02.07.2026;b;6;1011",
            "Tag;Text;Betrag;Saldo",
            3,
        ),
        (
            "Description;;Summary Amt. / Beginning balance;;1000 / Total credits;;11 / Ending balance;;1011 / "
            " / Date;Description;Amount;Running Bal. / 2026-07-01;a;5;1005 / 2026-07-02;b;6;1011",
            "Date;Description;Amount;Running Bal.",
            5,
        ),
        (
            "Account;Shop / Opening balance;1000 / Closing balance;1011 /  / Date;Amount;Text / 2026-07-01;5;a"
            " / 2026-07-02;6;b",
            "Date;Amount;Text",
            4,
        ),
        (
            "Account;Currency;Opening balance / 1234;EUR;1000 /  / Date;Text;Amount;Left / 2026-07-01;a;5;1005",
            "Date;Text;Amount;Left",
            3,
        ),
        ("01.11.2026;Anfangssaldo;100,00 / Datum;Name;Betrag / 02.11.2026;Kiosk;-2,00", "Datum;Name;Betrag", 1),
        ("Konto;12345678;Stand;30.11.2026 / Tag;Name;Betrag / 01.11.2026;Kiosk;-4,20", "Tag;Name;Betrag;", 1),
        ("Rent;40 / Clay;absent / Glaze;7 / Wood;9", ";", -1),
        ("Name;Town / Ash;Leeds / Fir;York / Oak;Hull", "Name;Town", 0),
        ("Name;Q1;Q2 / Fir;10;20 /  / Ash;TBD;TBC / Oak;5;6", "Name;Q1;Q2", 0),
        ("Name;Q1;Q2 / Fir;10;20 / Elm;1;2 /  / Name;Q1;Q2 / Oak;5;6", "Name;Q1;Q2", 0),
        ("Name;Sales / Fir;1200 / Elm;900 /  / Ash;2026 / Oak;500", "Name;Sales", 0),
        ("Name;Sales / Fir;1200 / Elm;900 /  / Ash;absent / Oak;500", "Name;Sales", 0),
        ("Name;Sales / Fir;1200 / Elm;900 /  / South / Oak;500", "Name;Sales", 0),
        (
            "Supplier;Quote;Due date / Alder;Declined;Never / Birch;420;2026-08-01 / Cedar;390;2026-08-09",
            "Supplier;Quote;Due date",
            0,
        ),
        (
            "Toimittaja;Hinta;Päivä / Alder;odottaa;avoin / Birch;420;2026-08-01 / Cedar;390;2026-08-09",
            "Toimittaja;Hinta;Päivä",
            0,
        ),
        (";Budget;Actual / Legal;None;Waived / Rent;400;410 / Power;90;85", ";Budget;Actual", 0),
        ("SKU;Price;Stock / Gift card;Varies;Unlimited / A-100;10;20 / A-101;5;6", "SKU;Price;Stock", 0),
        (
            "Fern Ltd;;Payroll;;Private / Employee;Gross;Tax;Net / Ash;20;4;16 / Fir;15;2;13",
            "Employee;Gross;Tax;Net;",
            1,
        ),
        ("Fern Ltd;Payroll;Private / Employee;Gross;Tax / Ash;20;4 / Fir;15;2", "Employee;Gross;Tax", 1),
        ("Report;By team / Period;Q3 2026 / Rep;Sales / Ash;10 / Fir;20", "Rep;Sales", 2),
        ("Rent;2000 / Ink;35.50 / Pens;12.25", ";", -1),
        ("Country;2000 / Peru;35.50 / Chile;12.25", "Country;2000", 0),
        ("INV-1001;Alder;2026 / INV-1002;Birch;350 / INV-1003;Cedar;1200", ";;", -1),
        ("ash@example.com;Ash / fir@example.com;Fir / oak@example.com;Oak", ";", -1),
        ("ch_1Ab;paid / ch_9Zx;paid / ch_7Qq;failed", ";", -1),
        ("Address 1;Address 2 / Flat 1;Mill Road / Flat 2;High St", "Address 1;Address 2", 0),
        ("CO2;Site / CO1;Mill / CO3;Shop", "CO2;Site", 0),
        ("Metric;Budget;Result / NPS;High;Good / Sales;10;20 / Leads;4;5", "Metric;Budget;Result", 0),
        ("Ash;Pro;true / Fir;Free;false / Oak;Pro;true", ";;", -1),
        ("09:00;Ash / 10:30;Fir / 11:15;Oak", ";", -1),
    ],
)
def test_the_header_of_a_single_table(text, names, end):
    rows = grid(text)
    assert next_table(rows) is None
    header = find_header(rows)
    assert (";".join(cell or "" for cell in header.cells), header.end) == (names, end)


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Product;Revenue / Pots;100 / Mugs;50 /  /  / Cost centre;Revenue / Kiln;9 / Shop;6", 5),
        ("Product;Revenue / Pots;100 / Mugs;50 /  / Day;Item;Cost / 2026-07-01;Clay;9", 4),
        ("Product;Revenue / Pots;100 /  / Team;Heads / Kiln;9", 3),
        ("# A / Day;Users / 0;10 / 1;20 /  / # Start: 20260701 / Day;New users / 0;4 / 1;6", 5),
        ("Actual / ;Jan;Feb / Pots;1;2 / Mugs;3;4 /  / Budget / ;Jan;Feb / Pots;5;6 / Mugs;7;8", 5),
        ("Item;2025;2026 / Pots;1;2 / Mugs;3;4 / Total;4;6 /  / Costs /  / Kind;2025;2026 / Clay;5;6", 5),
        ("Item;Sold / Pots;1 / Mugs;3 /  / Owner;Area / Ash;Kiln / Fir;Shop", 4),
        ("Who;Role;Town / Ash;Potter;Leeds / Fir;Clerk;York /  / Item;Sold / Pots;1 / Mugs;3", 4),
    ],
)
def test_where_a_second_table_starts(text, start):
    assert next_table(grid(text)) == start


@pytest.mark.parametrize("seed", range(2))
def test_plain_data_with_empty_rows_is_one_table_below_its_first_row(seed):
    chance = random.Random(seed)
    for _ in range(100):
        header, *rows = plain_table(chance)
        text = " / ".join(";".join(row) + " / " * (chance.random() < 0.2) for row in [header, *rows])
        cells = grid(text)
        assert (next_table(cells), find_header(cells).end) == (None, 0), text


def test_each_table_of_a_file_has_its_own_name_and_title(tmp_path):
    text = "Sales\nProduct,Revenue\nPots,100\nMugs,50\n\nTeams\nTeam,Heads,Site\nKiln,9,Leeds\n\nTool,Age\nOven,8\n"
    first, second, third = load_tables([given(tmp_path, "t.csv", text)], tmp_path / "cache", ReadingOptions())
    assert [(table.name, table.layout.title) for table in (first, second, third)] == [
        ("t", ("Sales",)),
        ("t_2", ("Teams",)),
        ("t_3", ()),
    ]
    assert contents(first) == [["Product", "Revenue"], ["Pots", 100], ["Mugs", 50]]
    assert contents(second) == [["Team", "Heads", "Site"], ["Kiln", 9, "Leeds"]]
    assert all("second table" in " ".join(table.notes) for table in (first, second))


def test_headings_become_columns_and_special_rows_are_recorded(tmp_path):
    table = load(
        tmp_path,
        "Ledger,July\n\n,Date,Text,Amount\nO'Neil,,,\n,2026-07-01,a,9.00\nRent,,,\n"
        ",2026-07-01,b,40.00\n,2026-07-02,c,15.00\n"
        "Total Rent,,,55.00\nTotal O'Neil,,,64.00\nBirch,,,\n"
        ",2026-07-05,d,200.00\nTotal Birch,,,200.00\nTOTAL,,,264.00\n"
        "\nCash basis,,,\n",
    )
    assert [row[:2] + row[3:] for row in contents(table)] == [
        ["group", "group_2", "Text", "Amount"],
        ["O'Neil", None, "a", 9],
        ["O'Neil", "Rent", "b", 40],
        ["O'Neil", "Rent", "c", 15],
        ["Birch", None, "d", 200],
    ]
    assert (table.layout.title, table.layout.footer) == (("Ledger, July",), ("Cash basis",))
    assert table.layout.special_rows[-3:] == (
        SpecialRow("heading", "Birch", 3),
        SpecialRow("subtotal", "Total Birch", 4, (("Amount", 200),)),
        SpecialRow("total", "TOTAL", 4, (("Amount", 264),)),
    )
    assert sum("of totals" in note for note in table.notes) == 1


def test_a_statement_in_a_workbook_keeps_its_totals(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Kiln Works"],
        [None, date(2026, 7, 31), date(2026, 8, 31)],
        ["Income"],
        ["   Pots", 100, 110.5],
        ["Total Income", 100, 110.5],
        [],
        ["   Rent", 40, 40],
        ["Net Income", 60, 70.5],
    ):
        book.active.append(row)
    book.save(tmp_path / "pl.xlsx")
    table = load(tmp_path, None, "pl.xlsx")
    assert table.layout.special_rows[-1] == SpecialRow(
        "total", "Net Income", 4, (("2026-07-31", 60), ("2026-08-31", 70.5)), is_kept=True
    )
    assert [contents(table)[row.at + 1][0] for row in table.layout.special_rows] == [
        "Income",
        "Total Income",
        "Net Income",
    ]
    assert "twice" in table.for_queries[0]


def test_labels_that_are_indented_by_columns_are_joined(tmp_path):
    table = load(tmp_path, ",,,Jul 26\n,Income,,\n,,Pots,100\n,Total Income,,100\n,,Rent,40\nNet Income,,,60\n")
    assert contents(table)[1:] == [
        ["Income", None],
        ["Pots", 100],
        ["Total Income", 100],
        ["Rent", 40],
        ["Net Income", 60],
    ]


def long_report(subtotal, *, groups=4):
    """Lines of a CSV file with groups of 150 rows, and the sum of them all."""
    chance = random.Random(1)
    lines, total = ["Day,Shop,Amount"], 0
    for group in range(groups):
        cents = [chance.randrange(100, 90_000) for _ in range(150)]
        lines += [f"2026-07-{n % 28 + 1:02},Shop {'ABCDEF'[group]},{part / 100:.2f}" for n, part in enumerate(cents)]
        lines += [subtotal.format(sum(cents) / 100)] if subtotal else []
        total += sum(cents)
    return lines, total / 100


@pytest.fixture
def long_from_200_rows(monkeypatch):
    monkeypatch.setattr(body, "WHOLE_CELLS", 0)
    monkeypatch.setattr(build, "TINY_BYTES", 2**30)  # so that it is read in this process


@pytest.mark.usefixtures("long_from_200_rows")
@pytest.mark.parametrize(
    ("subtotal", "first", "last", "special"),
    [
        (None, [], [], 0),
        (",Iomlán,{:.2f}", [], [",,{total:.2f}"], 5),
        ("2026-07-31,Zwischensumme,{:.2f}", [], ["Day,Shop,Amount", "", "Made by the till"], 4),
        (None, [",Iomlán,{total:.2f}"], [], 1),
        (None, ["2026-07-01,Opening balance,0.00"], ["2026-07-31,Closing balance,{total:.2f}"], 2),
        (None, [], ["2026-07-31,Total,{total:.2f}", "", "Team,Heads", "Kiln,4", "Shop,2"], 1),
    ],
)
def test_a_long_table(tmp_path, subtotal, first, last, special):
    (header, *rows), total = long_report(subtotal)
    text = "\n".join([header, *first, *rows, *last]).format(total=total)
    table, *others = load_tables([given(tmp_path, "t.csv", text)], tmp_path / "cache", ReadingOptions())
    assert (table.rows, len(table.layout.special_rows), table.caveats) == (600, special, ())
    assert sum(row[2] for row in contents(table)[1:]) == pytest.approx(total)
    assert {row.at for row in table.layout.special_rows} <= {0, 150, 300, 450, 600}
    assert [other.rows for other in others] == ([2] if "Team,Heads" in last else [])


@pytest.mark.usefixtures("long_from_200_rows")
def test_too_many_subtotals_are_all_kept_with_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(long_tables, "MAX_UNUSUAL_ROWS", 3)
    lines, _ = long_report("Subtotal,,{:.2f}", groups=6)
    table = load(tmp_path, "\n".join(lines))
    assert (table.rows, table.layout.special_rows) == (906, ())
    assert "count twice" in table.caveats[0]
