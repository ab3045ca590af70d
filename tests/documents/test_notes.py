from dataclasses import replace

import pytest

from agent.documents.notes import file_line
from agent.documents.options import ReadingOptions
from agent.documents.tables import Column, Table
from agent.documents.tables.model import Layout, SpecialRow
from agent.engine.files import InputFile
from tests.support.tables import given, load_tables

FILE = InputFile("Q1 sales.csv", "/data/Q1 sales.csv", "0" * 64)
PLAIN = Table("q1_sales", None, FILE, 2, (Column("n", "integer", 0, 2, 1, 2, (1, 2)),))
TOTAL = Layout(special_rows=(SpecialRow("total", "Summe", 2),))
MORE = "journeyman readings --input '/data/Q1 sales.csv'"


@pytest.mark.parametrize(
    ("fields", "line"),
    [
        ({}, None),
        ({"notes": ("Left out a total, it seems.", "Ambiguous!")}, None),
        ({"layout": Layout(special_rows=(SpecialRow("total", "Summe", 1, is_kept=True),))}, None),
        ({"layout": TOTAL, "notes": ("Total.",)}, "Left out 1 row of totals: 'Summe'."),
        ({"caveats": ("B.",), "notes": ("x.", "B.", "y."), "ambiguities": ("A.",)}, f"A. B. And 2 more notes: {MORE}"),
        ({"columns": (replace(PLAIN.columns[0], caveat="Two\nlines."),), "notes": ("Two\nlines.",)}, "Two lines."),
        (
            {"ambiguities": ("A.", "B.", "C.", "D."), "layout": TOTAL, "notes": ("Total.",)},
            f"A. Left out 1 row of totals: 'Summe'. B. C. And 1 more note: {MORE}",
        ),
    ],
)
def test_only_what_could_change_a_result_is_told(fields, line):
    assert file_line(FILE, [replace(PLAIN, **fields)]) == (line and f"Q1 sales.csv: {line}")


def test_the_sheets_of_a_file_share_its_line():
    sheets = [replace(PLAIN, name=f"q1_sales_{part}", layout=Layout(part), caveats=("Mind.",)) for part in ("eu", "us")]
    sheets[1] = replace(sheets[1], ambiguities=("Unclear.",))
    assert file_line(FILE, sheets) == "Q1 sales.csv: [q1_sales_us] Unclear. Mind."


def test_a_table_that_lost_its_name_is_told_of(tmp_path):
    inputs = [given(tmp_path, name, "n\n1\n2\n") for name in ("sales.csv", "old/sales.csv")]
    tables = load_tables(inputs, tmp_path / "cache", ReadingOptions())
    first, second = (file_line(file, tables) for file in inputs)
    assert first is None and second.startswith("old/sales.csv: ") and second.endswith("is sales_2.")
