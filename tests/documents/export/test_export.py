import re

import docx
import pytest
from markdown_it import MarkdownIt
from PIL import Image

from agent.documents.export.files import export
from agent.documents.figures import Evidence, annotate, check
from agent.errors import InputError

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
