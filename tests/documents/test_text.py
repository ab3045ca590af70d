import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from agent.documents.options import ReadingOptions
from agent.documents.text import read_text
from agent.errors import InputError


def pdf(path, *pages, password=None):
    def entries(**items):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in items.items()})

    writer = PdfWriter()
    font = entries(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page = writer.add_blank_page(200, 200)
        page[NameObject("/Resources")] = entries(Font=entries(F1=font))
        stream = StreamObject()
        stream.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password is not None:
        writer.encrypt(password, "owner")
    writer.write(path)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_plain_text(tmp_path, encoding):
    (tmp_path / "a.md").write_bytes("Café\r\n£5 – €6\r\n".encode(encoding))
    assert read_text(tmp_path / "a.md", ReadingOptions()) == "Café\n£5 – €6\n"


@pytest.mark.parametrize("text", ["", "$$$,%%%,###\n€€,¥¥,±±\n", "1 а1вн,Иа 埠粉眷拒"])
def test_valid_utf8_is_never_taken_for_something_else(tmp_path, text):
    (tmp_path / "a.py").write_bytes(text.encode())
    assert read_text(tmp_path / "a.py", ReadingOptions()) == text


def test_pdf(tmp_path):
    text = read_text(pdf(tmp_path / "a.pdf", "Revenue was 12%", "", password=""), ReadingOptions())
    assert text.startswith("Revenue was 12%\n\n[This page holds no text")
    with pytest.raises(InputError, match="scanned PDF"):
        read_text(pdf(tmp_path / "b.pdf", ""), ReadingOptions())
    with pytest.raises(InputError, match="locked with a password"):
        read_text(pdf(tmp_path / "c.pdf", "Secret", password="word"), ReadingOptions())


def test_word_keeps_tables_in_place_and_accepts_tracked_changes(tmp_path):
    document = docx.Document()
    paragraph = document.add_paragraph("Churn was ")
    namespace = nsdecls("w")
    paragraph._p.append(parse_xml(f"<w:del {namespace}><w:r><w:delText>9%</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {namespace}><w:r><w:t>4%</w:t></w:r></w:ins>"))
    cells = document.add_table(1, 2).rows[0].cells
    cells[0].text, cells[1].text = "MRR", "120"
    document.add_paragraph("The end")
    document.save(tmp_path / "a.docx")
    assert read_text(tmp_path / "a.docx", ReadingOptions()) == "Churn was 4%\n\n| MRR | 120 |\n\nThe end"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.docx", b"\xd0\xcf\x11\xe0", "locked with a password"),
        ("a.docx", b"words", "not a Word file"),
        ("a.pdf", b"words", "not a PDF"),
        ("a.PNG", b"", "an image"),
        ("a.xlsx", b"", "query_data"),
        ("a.bin", b"\x01\x00\x00\x00" * 50, "binary"),
        ("a.txt", None, "No such file"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_says_what_it_is(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / name, ReadingOptions())
