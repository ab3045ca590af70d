import re

import docx
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt
from PIL import Image

from agent.documents.charts.carrying import with_chart
from agent.documents.charts.chart import Chart, Kind
from agent.documents.export.files import export
from agent.documents.figures import Evidence, annotate, check
from agent.errors import InputError
from tests.support import word_templates

UPDATE = """# Update

Churn is **26.5%** and CAC is $100. See [the site](https://example.com).

## Detail

1. First
   - nested

| Plan | Churn |
|---|---|
| Pro | 26.5% |

![Churn](charts/churn.png)
"""


@pytest.fixture
def send(tmp_path):
    (tmp_path / "run/charts").mkdir(parents=True)
    for name in ("run/charts/churn.png", "private.png"):
        Image.new("RGB", (40, 20)).save(tmp_path / name)
    evidence = Evidence()
    evidence.add_result(0.26537, label="Churn <rate>", origin="select avg(churned) from t where a < b")

    def send(text, destination="out", saved=None, **options):
        figures = check(text, evidence)
        (tmp_path / "run/update.md").write_bytes((saved or annotate(text, figures)).encode())
        return export(tmp_path / "run/update.md", figures, tmp_path / destination, **options)

    return send


def test_copies_are_clean_and_the_evidence_is_apart(send, tmp_path):
    markdown, html, word, evidence = send(UPDATE)
    assert markdown.read_text() == UPDATE.replace("$100", "$100 [unsupported]")
    assert (tmp_path / "out/charts/churn.png").is_file()
    assert "[unsupported]" in html.read_text()
    assert 'src="data:image/png;base64,' in html.read_text()
    assert "select" not in html.read_text()
    assert "from t where a &lt; b" in evidence.read_text()
    assert "Churn &lt;rate&gt;" in evidence.read_text()
    assert len(re.findall('href="#source-', evidence.read_text())) == 3
    document = docx.Document(word)
    assert [(paragraph.style.name, paragraph.text) for paragraph in document.paragraphs if paragraph.text] == [
        ("Heading 1", "Update"),
        ("Normal", "Churn is 26.5% and CAC is $100 [unsupported]. See the site."),
        ("Heading 2", "Detail"),
        ("List Number", "First"),
        ("List Bullet", "nested"),
    ]
    assert [cell.text for cell in document.tables[0].rows[1].cells] == ["Pro", "26.5%"]
    assert len(document.inline_shapes) == 1


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert()</script>\n\n<img src=x onerror=y>",
        "[a](javascript:alert()) [b](&#106;avascript:x) <javascript:x> [c](file:///tmp/x)",
        "[a\nb](javascript:x)\n\n[c][r] ![d][r]\n\n[r]: javascript:x",
        "![a](https://example.com/a.png) ![b](../private.png) ![c](link.png) ![d](update.md) ![e](%00)",
        "`a\n`<img src=x>`\x0b\x1b &#12;",
    ],
)
def test_model_text_stays_text(send, tmp_path, text):
    (tmp_path / "run/link.png").symlink_to(tmp_path / "private.png")
    markdown, html, word, evidence = send(text)
    trusting = MarkdownIt()
    trusting.validateLink = lambda url: True
    for page in (trusting.render(markdown.read_text()), html.read_text(), evidence.read_text()):
        assert not re.search('<script|<img|href="[^#]', page)
    assert not [link for link in docx.Document(word).part.rels.values() if link.is_external or "image" in link.reltype]


@pytest.mark.parametrize(
    "hostile",
    [
        '=HYPERLINK("file:///etc/passwd")',
        '</w:t></w:r><w:fldSimple w:instr="INCLUDETEXT /etc/passwd"/> ]]> <!ENTITY x SYSTEM "/etc/passwd"> &x;',
        '</title></td>" onerror="x" style="display:none"><iframe src=/etc/passwd> {{ title }}',
    ],
)
def test_a_title_a_cell_and_a_charts_label_stay_text(send, tmp_path, hostile):
    chart = Chart(Kind.BAR, "Seats", [hostile[:50]], {"seats": [5]})
    picture = tmp_path / "run/charts/churn.png"
    picture.write_bytes(with_chart(picture.read_bytes(), chart))
    text = f"# {hostile}\n\n| {hostile} |\n|-|\n| {hostile} |\n\n![](charts/churn.png)"
    html, word, _ = send(
        text, formats=["html", "docx"], templates={"docx": word_templates.saved(word_templates.letterhead())}
    )

    page = BeautifulSoup(html.read_text(), "lxml")
    assert [page.find(tag).get_text() for tag in ("title", "h1", "th", "td")] == [hostile] * 4
    assert hostile[:50] in page.img["alt"] and not page.select("iframe, [onerror], [style*=none], a")
    document = docx.Document(word)
    cells = [cell.text for cell in document.tables[0].column_cells(0)]
    assert [document.core_properties.title, document.paragraphs[0].text, *cells] == [hostile] * 4
    assert hostile[:50] in document.inline_shapes[0]._inline.docPr.get("descr")
    assert not document.element.xpath("//w:fldSimple | //w:instrText | //w:hyperlink")


def test_a_windows_editors_copy_exports(send):
    markdown, _ = send(UPDATE, saved="\ufeff" + UPDATE.replace("\n", "\r\n"), formats=["md"])
    assert "$100 [unsupported]" in markdown.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formats": ["htm"]}, "Did you mean 'html'"),
        ({"destination": "run"}, "another folder"),
        ({"destination": "private.png"}, "Cannot write"),
        ({"saved": "Changed.\n" + UPDATE}, "Check it again"),
    ],
)
def test_refusals_name_the_fix(send, options, message):
    with pytest.raises(InputError, match=message):
        send(UPDATE, **options)
