import openpyxl
import pytest

from agent.documents.formulas import defuse


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.CSV", ";"), ("a.tsv", "\t")])
def test_formulas_become_text_and_nothing_else_changes(tmp_path, name, separator, encoding):
    path = tmp_path / name
    path.write_bytes('=1+1|é|-5\r\n"=A1 ""x"""|@SUM(A1)|-2+3\r\n'.replace("|", separator).encode(encoding))
    expected = '\'=1+1|é|-5\r\n"\'=A1 ""x"""|\'@SUM(A1)|\'-2+3\r\n'.replace("|", separator).encode(encoding)
    for _ in range(2):
        defuse(path)
        assert path.read_bytes() == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", 'x,-1.5,+3%,-$4.00,-€7,-1e-5,-,"-1,200","a,=b\n=c"\n'), ("a.md", "=1+1"), ("a.xlsx", "not a workbook")],
)
def test_harmless_files_keep_their_bytes(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content.encode())
    defuse(path)
    assert path.read_bytes() == content.encode()


def test_a_workbook_keeps_its_numbers_and_loses_its_formulas(tmp_path):
    path, book = tmp_path / "a.xlsx", openpyxl.Workbook()
    book.active.append([-5, "text"])
    book.save(path)
    before = path.read_bytes()
    defuse(path)
    assert path.read_bytes() == before
    book.active.append(['=IF(A1<0,"a","b")', 2])
    book.save(path)
    defuse(path)
    cells = [(cell.value, cell.data_type) for row in openpyxl.load_workbook(path).active for cell in row]
    assert cells == [(-5, "n"), ("text", "s"), ('=IF(A1<0,"a","b")', "s"), (2, "n")]
