import zipfile

import openpyxl
import pytest

from agent.documents.formulas import defuse
from agent.documents.options import ReadingOptions
from agent.errors import InputError


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "separator"),
    [
        ("a.csv", ","),
        ("a.CSV", ";"),
        ("a.tsv", "\t"),
        ("a.Tab", "\t"),
        ("a.psv", "|"),
        ("a.txt", "\t"),
        ("a.xls", "\t"),
        (".csv", ","),
        ("a.csv. ", ","),
    ],
)
def test_formulas_become_text_and_nothing_else_changes(tmp_path, name, separator, encoding):
    path = tmp_path / name
    path.write_bytes('=1+1|é|-5\r\n"=A1 ""x"""|@SUM(A1)|-2+3\r\n'.replace("|", separator).encode(encoding))
    expected = '\'=1+1|é|-5\r\n"\'=A1 ""x"""|\'@SUM(A1)|\'-2+3\r\n'.replace("|", separator).encode(encoding)
    for _ in range(2):
        defuse(path, ReadingOptions())
        assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'x,-1.5,+3%,-$4.00,-€7,-1e-5,-,"-1,200","a,=b\n=c"\n'),
        ("a.md", "=1+1"),
        ("csv", "=1+1"),
        ("a.txt", "- a list\n- of things\n=====\n"),
        ("a.xlsx", "not a workbook"),
    ],
)
def test_harmless_files_keep_their_bytes(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode())
    defuse(path, ReadingOptions())
    assert path.read_bytes() == content.encode()


@pytest.mark.parametrize("name", ["a.xlsx", "a.XLSM", "a.xltx"])
def test_a_workbook_keeps_its_numbers_and_loses_its_formulas(tmp_path, name):
    path, book = tmp_path / name, openpyxl.Workbook()
    book.active.append([-5, "text"])
    book.save(path)
    before = path.read_bytes()
    defuse(path, ReadingOptions())
    assert path.read_bytes() == before
    book.active.append(['=IF(A1<0,"a","b")', 2])
    book.save(path)
    defuse(path, ReadingOptions())
    cells = [(cell.value, cell.data_type) for row in openpyxl.load_workbook(path).active for cell in row]
    assert cells == [(-5, "n"), ("text", "s"), ('=IF(A1<0,"a","b")', "s"), (2, "n")]


CELL = '<table:table-cell%s office:value="2"><text:p>2</text:p></table:table-cell>'


def test_an_opendocument_cell_keeps_its_value_and_loses_its_formula(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("content.xml", CELL % ' table:formula="of:=IF(1>0;2;3)"')
    defuse(tmp_path / "a.ods", ReadingOptions())
    with zipfile.ZipFile(tmp_path / "a.ods") as archive:
        assert archive.read("content.xml").decode() == CELL % ""
        assert archive.infolist()[0].compress_type == zipfile.ZIP_STORED


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.fods", CELL % " table:formula='of:=1+1'", CELL % ""),
        ("a.xls", '<Cell ss:Formula="=1+1"><Data>2</Data></Cell>', "<Cell><Data>2</Data></Cell>"),
        ("a.xls", "<table><tr><td>=1+1</td><td>-5</td>", "<table><tr><td>'=1+1</td><td>-5</td>"),
    ],
)
def test_markup_that_opens_as_a_spreadsheet(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    defuse(tmp_path / name, ReadingOptions())
    assert (tmp_path / name).read_text() == expected


def test_a_format_that_cannot_be_checked_is_refused(tmp_path):
    (tmp_path / "a.SLK").write_text("ID;P\nC;X1;Y1;E1+1\nE\n")
    with pytest.raises(InputError, match=r"cannot be checked for formulas\. Write a\.SLK as \.csv"):
        defuse(tmp_path / "a.SLK", ReadingOptions())
