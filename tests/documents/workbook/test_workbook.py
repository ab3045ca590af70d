"""A workbook from facts and tables that are given by hand."""

from dataclasses import replace
from io import BytesIO
from zipfile import ZipFile

import pytest

from agent.documents.facts import Fact
from agent.documents.metrics.library import load_measures
from agent.documents.periods import parse_period
from agent.documents.workbook import book
from agent.documents.workbook.book import Contents, workbook
from agent.documents.workbook.tables import ResultTable
from agent.documents.workbook.terms import Address, Ref, spelled, total
from agent.run.documents import Figure
from tests.support.workbooks import Opened

MEASURES = load_measures(None)
HOSTILE = [
    '=HYPERLINK("http://example.com","x")',
    "{=SUM(A1:A2)}",
    "@SUM(1)",
    "<r><t>a</t></r></si><si><r><t>b</t></r>",
    "]]><c><f>1+1</f></c>&amp;",
    "https://example.com/a",
    "external:/etc/passwd",
    "file:///etc/passwd",
    "x'!A1&'[b.xlsx]S",
]


def metric(measure, period, value, unit="USD", **labels):
    known = MEASURES[measure]
    return Fact(measure, period, value, unit, labels=labels, name=known.title, definition=known.definition)


def line(name, value, **parts):
    return Fact(name.lower(), "2026-03", value, "USD", name=name, is_a_line=True, parts=parts)


def made(*facts, **contents):
    written = workbook(
        Contents(**{"title": "March", "origin": {}} | contents, period=parse_period("2026-03"), company=facts)
    )
    return Opened(written.content), written.warnings


def test_a_formula_keeps_the_order_of_its_tree_and_joins_neighbours():
    a, b, c, far = map(Ref, "abcd")
    places = {key: Address("S", row, 27) for row, key in enumerate("abc")} | {"d": Address("T 2", 0, 0)}
    assert spelled((a - (b - c)) / (a * far), places, "S") == "(AB1-(AB2-AB3))/(AB1*'T 2'!A1)"
    assert spelled(total([a, b, c, far], less=[a, c]), places, "S") == "SUM(AB1:AB3,'T 2'!A1)-SUM(AB1,AB3)"


def test_a_formula_that_misses_its_fact_is_shown_and_spoils_no_other():
    opened, warnings = made(
        line("Rent", 40), line("Pay", 60), line("Costs", 101, rent=1, pay=1), line("All", 101, costs=1)
    )
    assert warnings == ["1 formula did not give the fact. 'P&L'!C7 holds the fact, $101. =SUM(C5:C6) gives $100."]
    assert opened.formula("P&L", "Costs", "Mar 2026") == 101
    assert (opened.formula("P&L", "All", "Mar 2026"), opened.value("P&L", "All", "Mar 2026")) == ("=C7", 101)
    assert "=SUM(C5:C6) gives $100" in opened.text("About")
    assert all("did not give the fact" in page["A3"].value for page in opened.values)


def test_a_bridge_that_does_not_add_up_shows_by_how_much():
    facts = [metric("mrr", "2026-02", 100), metric("mrr", "2026-03", 130), metric("net_new_mrr", "2026-03", 20)]
    opened, [warning] = made(*facts)
    assert [opened.value("MRR bridge", row, "Mar 2026") for row in ("Closing MRR", "Difference")] == [120, -10]
    assert warning.endswith("should be $0. =ROUND(C7-C8,0) gives -$10.")


def test_rounding_is_no_fault_and_a_workspaces_own_definition_gets_no_formula():
    mrr, arr = metric("mrr", "2026-03", 33.33), metric("arr", "2026-03", 400)
    opened, warnings = made(mrr, arr)
    assert (opened.formula("Metrics", "ARR", "Mar 2026"), warnings) == ("=C5*12", [])
    opened, warnings = made(mrr, replace(arr, value=500, definition="MRR times twelve, plus services."))
    assert (opened.formula("Metrics", "ARR", "Mar 2026"), warnings) == (500, [])


def test_each_currency_keeps_its_own_row_and_is_never_added_to_another():
    facts = [metric("mrr", "2026-03", 10, unit, currency=unit, plan="Pro") for unit in ("EUR", "USD")]
    opened, _ = made(*facts, metric("mrr", "2026-03", 10, "EUR", currency="EUR"))
    assert opened.value("Summary", "MRR, EUR", "Mar 2026") == 10
    assert "EUR, Pro" in opened.text("By plan") and "Total" not in opened.text("By plan")


def test_hostile_text_stays_text_wherever_it_stands():
    facts = [metric("mrr", "2026-03", 1, plan=text) for text in HOSTILE]
    facts += [replace(line(f"L{number}", 1), name=text, unit=text) for number, text in enumerate(HOSTILE)]
    tables = [
        ResultTable(text, [text, "n"], [[text, 1], ["\x00\ud800", 2]], text, text, labels=1, adds_up=True)
        for text in HOSTILE
    ]
    flags = {"a.md": [Figure(text, "unsupported", "number", 0, 1, 1, text) for text in HOSTILE]}
    opened, warnings = made(*facts, tables=tables, flags=flags, title=HOSTILE[0], notice=HOSTILE[3], notes=HOSTILE)
    assert warnings == []
    for sheet in ("About", "By plan", "P&L", "Definitions"):
        assert [text for text in HOSTILE if text not in opened.text(sheet).split("\n")] == []
    formulas = [cell.value for cell in opened.cells() if cell.data_type == "f"]
    assert formulas and not any(text[1:] in formula for formula in formulas for text in HOSTILE)
    assert not any(set(name) & set("[]:*?/\\'\"=<") for name in opened.values.sheetnames)
    with ZipFile(BytesIO(opened.content)) as archive:
        assert not any(b"External" in archive.read(name) for name in archive.namelist())


def test_a_table_has_its_total_and_its_change_as_formulas_and_keeps_a_long_id_whole():
    rows = [["a", 110, 100, 10.0], ["b", 50, 150, -66.7], ["c", 5, None, None]]
    sales = ResultTable("Sales", ["plan", "now", "before", "change"], rows, "", labels=1, compares=True, adds_up=True)
    ids = ResultTable("sales", ["id", "flag"], [[12345678901234567890, True]], "")
    opened, warnings = made(tables=[sales, ids])
    assert (opened.formula("Sales", "b", "change"), warnings) == ("=(B6-C6)/ABS(C6)", [])
    assert (opened.formula("Sales", "Total", "now"), opened.value("Sales", "Total", "now")) == ("=SUM(B5:B7)", 165)
    assert opened.value("Sales", "Total", "change") == pytest.approx(165 / 250 - 1)
    assert opened.value("sales 2", "12345678901234567890", "flag") == "True"


def test_a_table_beyond_the_limit_is_left_out_and_named(monkeypatch):
    monkeypatch.setattr(book, "MOST_TABLE_CELLS", 5)
    opened, [warning] = made(
        tables=[ResultTable(name, ["n"], [[1]] * size, "") for name, size in (("Long", 5), ("Short", 2))]
    )
    assert "Short" in opened.values.sheetnames and "Long" not in opened.values.sheetnames
    assert warning.startswith("1 table left out, such as 'Long'") and warning in opened.text("About")
