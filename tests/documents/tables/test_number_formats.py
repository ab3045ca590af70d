import openpyxl
import pytest

from agent.documents.tables.number_formats import NumberFormat, parse_format
from tests.support.tables import contents, load


def workbook(folder, rows, top=1, left=1):
    """A cell is a value, or a value and its format."""
    book = openpyxl.Workbook()
    sheet = book.create_sheet("R&D")
    for down, row in enumerate(rows, top):
        for across, cell in enumerate(row, left):
            value, code = cell if isinstance(cell, tuple) else (cell, "General")
            sheet.cell(down, across, value).number_format = code
    book.save(folder / "book.xlsx")
    return load(folder, None, "book.xlsx")


@pytest.mark.parametrize(("top", "left"), [(1, 1), (4, 26)])
def test_a_sheet_gives_the_table_that_its_csv_gives(tmp_path, top, left):
    percent, dollars, euros = "0.0%", '"$"#,##0.00', "#,##0\\ [$€-407]"
    rows = [
        ["plan", ("churn", percent), "price", "cost", "seats"],
        ["a", (0.021, percent), (1200, dollars), (5, euros), 3],
        [],
        ["b", (0.07, "0%"), (-20, dollars), (-7, euros), 4],
        ["c", ("n/a", percent), (0, dollars), (None, euros), 5],
        ["Total", (0.05, percent), (1180, dollars), (-2, euros), 13],
    ]
    sheet = workbook(tmp_path, rows, top, left)
    saved = load(
        tmp_path,
        'plan,churn,price,cost,seats\na,2.1%,"$1,200.00",5 €,3\n,,,,\nb,7%,-$20.00,-7 €,4\nc,n/a,$0.00,,5\n'
        'Total,5.0%,"$1,180.00",-2 €,13\n',
    )
    assert contents(sheet)[1:] == [["a", 2.1, 1200, 5, 3], ["b", 7, -20, -7, 4], ["c", None, 0, None, 5]]
    assert [column.unit for column in sheet.columns] == [None, "%", "$", "€", None]
    assert (contents(sheet), sheet.columns) == (contents(saved), saved.columns)


def test_a_long_sheet_keeps_hidden_digits_and_each_cell_its_own_format(tmp_path):
    rows = [[n, (0.01234, "0%") if n % 7 else (1.234, '0.0"%"')] for n in range(2000)]
    rate = workbook(tmp_path, [["n", "rate"], *rows]).columns[1]
    assert (rate.common, rate.unit) == ((1.234,), "%")


def test_a_column_of_mixed_formats_is_not_added_up(tmp_path):
    table = workbook(tmp_path, [["line", "july"], ["Revenue", (41000, "$#,##0")], ["Margin", (0.805, "0.0%")]])
    assert contents(table)[1:] == [["Revenue", "$41000"], ["Margin", "80.5%"]]
    assert "mixes units" in table.ambiguities[0]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("0.00%;[Red]-0.00%", NumberFormat("%", 100, True)),
        ("0\\%", NumberFormat("%", 1, False)),
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', NumberFormat("$", 1, True)),
        ("[$£-809]#,##0", NumberFormat("£", 1, False)),
        ("[$CHF]\\ 0", NumberFormat("CHF", 1, False)),
        ('$0.0,"K"', NumberFormat("$", 1, False)),
        ('0.0" kg"', NumberFormat("kg", 1, False)),
        ('0.0,," MB"', None),
        ("#,##0.00\\ _€", None),
        ("0.0_%", None),
        ("[$-409]0.00", None),
        ('0" items"', None),
        ("yyyy-mm-dd", None),
        ("General", None),
    ],
)
def test_the_sign_of_a_format(code, expected):
    assert parse_format(code) == expected
