import io
import quopri
import re
import zipfile

import openpyxl
import pytest

from agent.errors import InputError
from tests.support.tables import contents, load

SALES = [["Region", "Rep", "Sales"], ["Süd", "Ash", 10.5], ["Süd", "Fir", 1200], ["West", "Oak", 5]]
PAGE = """<html><head><style>td {color: red}</style></head><body><h1>Sales by rep</h1>
<table><tr><td><table><thead><tr><th>Region<th>Rep<th>Sales</thead>
<tr><td rowspan=2>Süd</td><td><b>A</b>sh<br></td><td>10.50</td></tr><tr><td>Fir&nbsp;</td><td>1,200.00</td></tr>
<tr><td rowspan=99>West</td><td>Oak</td><td>5.00</td></tr></table></td></tr></table></body></html>"""
XML = """<?xml version="1.0"?><?mso-application progid="Excel.Sheet"?>
<Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet" xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
<Worksheet ss:Name="Q3"><Table>
<Row ss:Index="3"><Cell>[Region]</Cell><Cell>[Rep]</Cell><Cell>[Sales]</Cell></Row>
<Row><Cell ss:MergeDown="1">[Süd]</Cell><Cell>[Ash]</Cell><Cell><Data ss:Type="Number">10.5</Data></Cell></Row>
<Row><Cell ss:Index="2">[Fir]</Cell><Cell><Data ss:Type="Number">1200</Data></Cell></Row>
<Row><Cell>[West]</Cell><Cell>[Oak]</Cell><Cell ss:Formula="=2+3"><Data ss:Type="Number">5</Data></Cell></Row>
</Table></Worksheet><Worksheet ss:Name="Empty"/></Workbook>"""
XML = XML.replace("[", '<Data ss:Type="String">').replace("]", "</Data>")
TEXT = "".join("\t".join(map(str, row)) + "\r\n" for row in SALES)
ARCHIVED_PAGE = (
    b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\nContent-Type: text/html\n'
    b"Content-Transfer-Encoding: quoted-printable\n\n%s\n--b--\n" % quopri.encodestring(PAGE.encode())
)


def workbook(rows, merged=(), saved=None, calculate_on_opening=True):
    """`saved` holds what is stored as the result of each formula, in turn."""
    book = openpyxl.Workbook()
    book.calculation.fullCalcOnLoad = calculate_on_opening
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(plain := io.BytesIO())
    results = iter(saved or ())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(changed := io.BytesIO(), "w") as new:
        for name in old.namelist():
            xml = re.sub("</f><v ?/>|</f><v></v>", lambda _: f"</f><v>{next(results, '')}</v>", old.read(name).decode())
            new.writestr(name, xml)
    return changed.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "what"),
    [
        ("a.xls", PAGE, "web page"),
        ("a.xlsx", PAGE.encode("utf-16"), "web page"),
        ("a.xls", PAGE.replace("<head>", '<head><meta charset="cp850">').encode("cp850"), "web page"),
        ("a.csv", PAGE, "web page"),
        ("a.xls", ARCHIVED_PAGE, "web page"),
        ("a.xls", XML, "XML spreadsheet"),
        ("a.xls", TEXT.encode("utf-16"), "plain text"),
        ("a.xlsx", TEXT.replace("\t", ",").encode("cp1252"), "plain text"),
        ("a.csv", workbook(SALES), "a workbook"),
    ],
    ids=range(9),
)
def test_a_file_is_read_as_what_it_holds(tmp_path, name, content, what):
    table = load(tmp_path, content, name)
    assert contents(table) == SALES
    assert what in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<!DOCTYPE html><html><p>Please sign in", "no table"),
        (XML[:-30], "damaged"),
        ("%PDF-1.4\nx\n", "not a workbook"),
    ],
    ids=range(3),
)
def test_a_file_that_holds_no_table_says_so(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, "a.xls")


def test_markup_in_the_cells_of_a_csv_is_text(tmp_path):
    assert contents(load(tmp_path, "<b>Name</b>,Body\nx,<table>\n")) == [["<b>Name</b>", "Body"], ["x", "<table>"]]


def test_a_merged_label_is_in_each_row_and_a_merged_number_in_one(tmp_path):
    rows = [
        [None, "Order", "Day", "Item", "Shipping"],
        [None, "007", "2026-07-01", "Mug", 5],
        [None, None, None, "Cap", None],
        [None, "008", "2026-07-02", "Bag", 7],
    ]
    table = load(tmp_path, workbook(rows, ["B2:B3", "C2:C3", "E2:E3", "B4:B5"]), "a.xlsx")
    assert contents(table)[1:] == [
        ["007", "2026-07-01", "Mug", 5],
        ["007", "2026-07-01", "Cap", None],
        ["008", "2026-07-02", "Bag", 7],
    ]
    assert "merged over several rows, such as '5'" in table.caveats[0]


@pytest.mark.parametrize("title", [[], [["Company", "Kiln Works"], []]])
def test_merged_cells_in_a_header_stay_as_they_are(tmp_path, title):
    rows = [
        ["Region", "Sales", None, "Costs", None],
        [None, "Q1", "Q2", "Q1", "Q2"],
        ["N", 1, 5, 3, 9],
        ["S", 7, 2, 8, 4],
    ]
    top = len(title) + 1
    merged = [f"A{top}:A{top + 1}", f"B{top}:C{top}", f"D{top}:E{top}"]
    table = load(tmp_path, workbook(title + rows, merged), "a.xlsx")
    assert contents(table) == [["Region", "Sales Q1", "Sales Q2", "Costs Q1", "Costs Q2"], *rows[2:]]


def stock(second="=B3*C3"):
    return [["Item", "Qty", "Cost", "Value"], ["Ink", 2, 5, "=B2*C2"], ["Pens", 3, 11, second]]


@pytest.mark.parametrize(
    ("saved", "on_opening", "values"),
    [
        (None, True, [10, 33]),
        ([0, 0], True, [10, 33]),
        ([0, 0], False, [10, 33]),
        ([12, ""], False, [12, 33]),
        ([12, 0], False, [12, 0]),
    ],
)
def test_only_formulas_without_a_result_are_calculated(tmp_path, saved, on_opening, values):
    table = load(tmp_path, workbook(stock(), saved=saved, calculate_on_opening=on_opening), "a.xlsx")
    assert [row[3] for row in contents(table)[1:]] == values
    assert any("Calculated" in note for note in table.notes) == (values[1] == 33)
    assert not table.caveats


def test_formulas_beyond_the_last_value_are_calculated(tmp_path):
    rows = [['="n"', "Item"], ["=1+1", "Ink"], ["=A2*4", '="Pe"&"ns"']]
    assert contents(load(tmp_path, workbook(rows), "a.xlsx")) == [["n", "Item"], [2, "Ink"], [8, "Pens"]]


@pytest.mark.parametrize(
    ("formula", "values", "cause"),
    [("=IFERROR(OWN(B3),0)", [None, None], "OWN"), ("=D3+1", [None, None], "CIRC"), ("=B3/0", [10, None], "#DIV/0!")],
)
def test_a_formula_that_cannot_be_calculated_is_never_a_silent_zero(tmp_path, formula, values, cause):
    table = load(tmp_path, workbook(stock(formula), saved=[0, 0]), "a.xlsx")
    assert [row[3] for row in contents(table)[1:]] == values
    assert cause in table.caveats[0] and "let it calculate" in table.caveats[0]


def test_a_placeholder_in_an_xml_spreadsheet(tmp_path):
    table = load(tmp_path, XML.replace(">5<", ">0<"), "a.xls")
    assert contents(table)[3] == ["West", "Oak", None]
    assert "no result for 1 formula" in table.caveats[0]
