"""`export --template`, and what the workspace remembers of it."""

import docx
import pytest

from tests.support.terminal import tool_step, workflow
from tests.support.word_templates import letterhead, rewritten, saved

NOTE = tool_step("note", "write_file", path="note.md", content="# Note\n\nAll is well.")


@pytest.fixture
def footer(journeyman, tmp_path):
    """Exports a run, and gives what its Word copy has at the foot of the page."""
    letterhead().save(tmp_path / "brand.docx")
    assert journeyman("run", "--workflow", workflow(tmp_path, NOTE)).status == 0

    def footer(*words):
        [copy, *_] = journeyman("export", "--format", "docx", "--json", *words).json["files"]
        return docx.Document(copy).sections[0].footer.paragraphs[0].text

    return footer


def test_a_template_is_kept_by_its_workspace_until_none_is_given(journeyman, footer, tmp_path):
    assert [footer(), footer("--template", "brand.docx")] == ["", "Tidewell Ltd"]
    (tmp_path / "brand.docx").unlink()
    assert "--template none" in journeyman("export").out
    journeyman("run", "--workflow", "flow.json", "--workspace", "other")
    assert footer("--workspace", "other") == ""
    journeyman("run", "--workflow", "flow.json")
    assert [footer(), footer("--template", "none"), footer()] == ["Tidewell Ltd", "", ""]


def test_a_dotx_is_kept_for_later_when_no_word_copy_is_asked_for(journeyman, footer, tmp_path):
    (tmp_path / "Brand.DOTX").write_bytes(rewritten(saved(letterhead()), b"document.main", b"template.main"))
    [warning] = journeyman("export", "--format", "md", "--template", "Brand.DOTX", "--json").json["warnings"]
    assert "kept for later" in warning
    assert footer() == "Tidewell Ltd"


def test_a_bad_file_is_named_and_the_earlier_template_stays(journeyman, footer, tmp_path):
    card = docx.Document()
    card.sections[0].page_width = card.sections[0].left_margin
    files = {
        "look.pdf": (b"%PDF", "cannot be a template"),
        "text.docx": (b"plain text", "is damaged or is not a Word file"),
        "locked.docx": (b"\xd0\xcf\x11\xe0", "locked with a password"),
        "broken.docx": (rewritten(saved(letterhead()), b"</w:hdr>", b""), "is damaged or is not a Word file"),
        "word.pptx": (saved(letterhead()), "is not a PowerPoint file"),
        "card.docx": (saved(card), "too little room"),
    }
    footer("--template", "brand.docx")
    for name, (content, message) in files.items():
        (tmp_path / name).write_bytes(content)
        ended = journeyman("export", "--template", name)
        assert (ended.status, message in " ".join(ended.err.split())) == (2, True), ended.err
    assert "There is no template" in journeyman("export", "--template", "absent.docx").err
    assert footer() == "Tidewell Ltd"
