"""What the server sends the page, read without a browser."""

import io
import shutil
from pathlib import Path
from zipfile import ZipFile

import docx
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from agent.documents.export.formats import FORMATS
from agent.documents.export.templates import remember
from agent.documents.told import workspace_folder
from agent.html import Markup
from agent.server.page import changes
from agent.server.page.drawing import finished
from tests.support.desk import CUSTOMERS, tool_step, writer
from tests.support.providers import Say


def sections(site, run, **query):
    return site.server.client.get(f"/page/runs/{run}", params=query).raise_for_status().json()["sections"]


def drawn(site, run):
    return BeautifulSoup("".join(section["html"] for section in sections(site, run)), "lxml")


@pytest.fixture
def note(site):
    """A run that has written a note, and that note's path."""
    site.model.respond = lambda seen: Say("# Customers\n\nWe have 137 customers.")
    count = tool_step("count", "query_data", {"sql": "select count(*) as customers from customers"})
    workflow = {"name": "Note", "steps": [count, writer(depends_on=["count"])]}
    run = site.server.start(workflow=workflow, files=[{"name": "customers.csv", "content": CUSTOMERS}])
    return run, Path(site.server.settled(run)["outputs"][0])


def test_only_the_pages_code_is_open_and_it_may_load_nothing_else(site):
    def get(path):
        return site.server.client.get(path, headers={"Authorization": ""})

    policy = get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert [get(path).status_code for path in ("/static/main.js", "/static/..%2Froutes.py")] == [200, 404]
    assert {get(path).status_code for path in ("/page/runs/a", "/page/runs/a/copies/a.md?format=md")} == {401}


def test_a_document_is_shown_as_it_is_now(site, note):
    run, path = note
    before = sections(site, run)
    path.write_text(path.read_text().replace("We have", "Our margin is 61.3%. We have"))
    after = sections(site, run, have=",".join(section["key"] for section in before))
    assert sum("html" in section for section in after) == 2  # the document, and the list of files that links to it
    assert [(span["class"], span.text) for span in drawn(site, run).select(".file article span")] == [
        (["bad"], "61.3%"),
        (["good"], "137"),
    ]
    copy = site.server.client.get(f"/page/runs/{run}/copies/note.md?format=md")
    assert "61.3% [unsupported]" in copy.text
    assert site.server.client.get(f"/page/runs/{run}/copies/note.md?format=exe").status_code == 422

    path.write_text(f"The token is {site.server.token}")
    assert site.server.token not in str(shown := drawn(site, run)) and "holds one of this server's keys" in shown.text

    (elsewhere := path.parent.parent / "private.md").write_text("Not the run's.")
    path.unlink()
    path.symlink_to(elsewhere)
    assert "has no document note.md" in drawn(site, run).text
    for name in ("note.md", "..%2Fprivate.md"):
        assert site.server.client.get(f"/page/runs/{run}/copies/{name}?format=md").status_code == 422
        assert site.server.client.get(f"/page/runs/{run}/edited/{name}").status_code == 422

    shutil.rmtree(path.parent)  # as on a server whose workers hold the folders
    assert [span.text for span in drawn(site, run).select(".file article .good")] == ["137"]


def test_a_document_comes_in_every_format_with_the_workspaces_look(site, note):
    run, path = note
    Image.new("RGB", (40, 30)).save(path.with_name("chart.png"))
    path.write_text("# Customers\n\nWe have 137 customers.\n\n![A chart](chart.png)\n")

    def copy(**query):
        return site.server.client.get(f"/page/runs/{run}/copies/note.md", params=query).raise_for_status()

    plain, packed = copy(format="md"), copy(format="md", charts=True)
    assert plain.text.startswith("# Customers") and ZipFile(io.BytesIO(packed.content)).read("note.md") == plain.content
    names = [copy(format=suffix, charts=True).headers["content-disposition"].rpartition("'")[2] for suffix in FORMATS]
    assert names == ["note.zip", "note.html", "note.docx", "note.pdf", "note.pptx", "note.xlsx"]
    assert "select count(*)" in site.server.client.get(f"/page/runs/{run}/evidence/note.md").text

    template, workspace = docx.Document(), workspace_folder(site.home / "storage", None)
    template.sections[0].header.paragraphs[0].text = "Kiln Ltd"
    template.save(content := io.BytesIO())
    remember(workspace, {"docx": content.getvalue()})
    word = docx.Document(io.BytesIO(copy(format="docx").content))
    remember(workspace, {})
    assert word.sections[0].header.paragraphs[0].text == "Kiln Ltd"


def test_a_reading_is_saved_only_for_an_open_plan(site, note):
    body = {"id": "plan.1", "choice": "0", "text": "kind: list"}
    assert site.server.client.post(f"/page/runs/{note[0]}/readings", json=body).status_code == 409


def test_a_diff_numbers_its_lines_and_shows_what_would_hide():
    diff = "@@ -7,3 +7,3 @@ def f():\n a\n--- b\n+\u202ec\n\\ No newline at end of file\n@@ -20 +20,2 @@\n d\n+e\n"
    rows = BeautifulSoup(changes.diff(diff, "f.py"), "lxml").select("tr")
    assert [(row["class"][0], *(cell["data-line"] for cell in row.select("[data-line]"))) for row in rows] == [
        ("remark", "", ""),
        ("same", "7", "7"),
        ("removed", "8", ""),
        ("added", "", "8"),
        ("remark", "", ""),
        ("remark", "", ""),
        ("same", "20", "20"),
        ("added", "", "21"),
    ]
    assert rows[3].text == "+U+202Ec"
    assert "501 more lines" in changes.diff("@@ -0,0 +1,2500 @@\n" + "+x\n" * 2500, "f.py")


def test_only_real_style_attributes_are_renamed():
    assert finished('<td title="a style=" style="left:0"> style=&quot;\x1b') == (
        '<td title="a style=" data-style="left:0"> style=&quot;\ufffd'
    )
    assert finished(Markup('<i class="a"\n   style="left:0"></i>')) == '<i class="a" data-style="left:0"></i>'


def test_questions_that_are_open_together_have_a_box_each(site):
    each = {"id": "approval", "type": "map", "map_input": ["a", "b"], "map_step": {"type": "approval"}}
    run = site.server.start(workflow={"name": "Both", "steps": [each]})
    site.server.settled(run)
    assert len({box["id"] for box in drawn(site, run).select(".decide textarea")}) == 2
