import io

import pypdf
import pytest
from PIL import Image

from agent.documents import figures
from agent.documents.export.files import export

HOSTILE = '#panic("x") #read("/etc/passwd") #include "main.typ" $x^2$ @ref // not a comment'


@pytest.fixture
def typeset(tmp_path):
    def typeset(text, flagged=False):
        (tmp_path / "note.md").write_text(text)
        found = figures.check(text, figures.Evidence()) if flagged else []
        warnings = []
        (path,) = export(
            tmp_path / "note.md", found, tmp_path / "out", ["pdf"], with_evidence=False, warn=warnings.append
        )
        reader = pypdf.PdfReader(path)
        return reader, [" ".join(page.extract_text().split()) for page in reader.pages], warnings

    return typeset


def test_markup_stays_text_in_a_title_a_cell_a_list_and_code(typeset):
    reader, (page,), warnings = typeset(f"# {HOSTILE}\n\n- {HOSTILE}\n\n|a|\n|-|\n|{HOSTILE}|\n\n```\n{HOSTILE}\n```\n")
    assert (page.replace(" ", "").count(HOSTILE.replace(" ", "")), reader.metadata.title, warnings) == (4, HOSTILE, [])


def test_an_open_flag_is_visible(typeset):
    assert "61.3% [unsupported]" in typeset("# Note\n\nMargin was 61.3%.", flagged=True)[1][0]


def test_a_long_table_repeats_its_header_on_numbered_pages(typeset):
    _, pages, _ = typeset("|Name|Value|\n|-|-|\n" + "".join(f"|row {n}|{n}|\n" for n in range(70)))
    assert len(pages) > 1
    for number, page in enumerate(pages, start=1):
        assert page.startswith("Name Value") and page.endswith(f"{number} / {len(pages)}")
    assert "row 69" in pages[-1]


def test_only_whole_pictures_in_the_documents_folder_are_drawn(typeset, tmp_path):
    picture = io.BytesIO()
    Image.new("RGB", (300, 200), "navy").save(picture, "png")
    (tmp_path / "chart.png").write_bytes(picture.getvalue())
    (tmp_path / "broken.png").write_bytes(picture.getvalue()[:40])
    reader, (page,), _ = typeset("![MRR](chart.png)\n\n![b](broken.png)\n\n![secret](/etc/passwd)")
    assert len(reader.pages[0].images) == 1
    assert "[damaged image: broken.png]" in page and "[image not included: secret]" in page


def test_other_scripts_are_set_and_a_character_with_no_font_is_reported(typeset):
    _, (page,), warnings = typeset("Выручка выросла. Τα έσοδα αυξήθηκαν.")
    assert ("Выручка выросла." in page, warnings) == (True, [])
    (warning,) = typeset("Unassigned: \U000e0fff \u0378")[2]
    assert warning.startswith("note.pdf: No font")


@pytest.mark.parametrize(
    "text", ["", "#", "-\n-\n\n1.\n\n>", "||\n|-|\n||", "|a|\n|-|", "> " * 60 + "deep", "[a](http://)"]
)
def test_odd_documents_are_still_typeset(typeset, text):
    assert len(typeset(text)[1]) == 1
