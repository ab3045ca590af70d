"""A review of documents, from its flags to the copies that are sent."""

import io
from pathlib import Path
from zipfile import ZipFile

import docx
import pytest
from playwright.sync_api import expect

from tests.server.page.people import button, status
from tests.support.desk import CUSTOMERS, calls
from tests.support.plans import call, is_planning, llm, plan
from tests.support.providers import Say

SHARE = "select round(100.0 * count(*) filter (where churned = 'yes') / count(*), 1) as churn_percent from customers"
BY_PLAN = "select plan, count(*) as churned from customers where churned = 'yes' group by plan order by plan"
YEAR = "# The year\n\nOur margin is 61.3% this year. Support took 4.7 days to answer. We have 212 partners.\n"
BOARD = "# For the board\n\nThe margin stands at 61.3% now.\n"
CHURN = "# Churn\n\n29.2% of customers churned. We have 212 partners.\n\n![Churned by plan](churn.png)\n"
TASK = "Write a note on the year"


def start(page, site, documents, *steps, **order):
    """Opens the review of these documents, which are written after `steps`."""

    def writer(seen):
        if is_planning(seen):
            return plan(*steps, llm("note", produces=list(documents), depends_on=[step["id"] for step in steps]))
        if seen.results:
            return Say("They are written.")
        if "Name the year" in seen.text:
            return calls("edit_file", path="year.md", old="The year", new="The past year")
        return Say(calls=[("write_file", {"path": name, "content": text}) for name, text in documents.items()])

    site.model.respond = writer
    page.goto(site.address(task=TASK, auto_plan=True, **order))
    expect(page.locator(".question article").last).to_be_visible()


@pytest.fixture
def flags(person, site):
    """Those of a note under review, which has three figures that nothing backs."""
    start(person.page, site, {"year.md": YEAR})
    return person.page.locator("article .bad")


def test_quick_clicks_each_settle_their_own_figure_and_a_removal_is_undone(person, flags):
    page, held = person.page, []
    page.route("**/answers", lambda route: held.append(route), times=1)
    person.press("Confirm 61.3%")
    person.press("Remove 4.7")  # while the first is still on its way
    held[0].continue_()
    expect(flags).to_have_text(["212"])
    expect(page.locator("article")).to_contain_text("61.3%")
    expect(page.locator("article")).not_to_contain_text("Support took")
    expect(page.locator(".last-edit")).to_contain_text("Support took")
    person.look("removed")

    person.press("Undo")
    expect(flags).to_have_text(["4.7", "212"])
    expect(button(page, "Undo")).to_have_count(0)

    warning = person.answer_dialog("Approve", agrees=False)
    assert warning.startswith('2 flags would stay open, so "[unsupported]" will be in every copy.')
    person.press("Confirm 212")
    expect(flags).to_have_count(1)
    assert person.answer_dialog("Approve", agrees=True).startswith("1 flag would")
    expect(status(page)).to_have_text("completed")


def test_an_unsent_correction_is_kept_and_a_revision_shows_its_changes(person, flags):
    page = person.page
    person.write("Correct 4.7 to", "3")
    person.write("What should change?", "Name the year")
    person.press("Request changes")
    expect(page.get_by_role("alert")).to_contain_text("has not been sent")
    expect(page.get_by_label("Correct 4.7 to")).to_be_focused()
    page.keyboard.press("Enter")
    expect(flags).to_have_text(["61.3%", "212"])
    expect(page.get_by_label("What should change?")).to_have_value("Name the year")

    person.press("Request changes")
    expect(page.locator(".revised ins")).to_have_text(["past"])
    expect(page.locator("article")).to_contain_text("Support took 3")
    person.look("revised")

    person.write("What should change?", "The margin is last year's")
    person.press("Reject")
    expect(status(page)).to_have_text("rejected")
    expect(page.locator("#run")).to_contain_text("Rejected: The margin is last year's")
    person.open_list()
    expect(page.locator("nav [aria-current=true] .status")).to_have_text("rejected")
    person.look("rejected")
    person.press("Start again")
    expect(page.get_by_label("What should be done?")).to_have_value(TASK)


def test_a_correction_keeps_its_unit_and_is_offered_in_another_document(person, site):
    page = person.page
    start(page, site, {"board.md": BOARD, "year.md": YEAR})
    person.write("Correct 61.3% to", "58.9", within=page.locator(".flagged li", has_text="board.md"))
    page.keyboard.press("Enter")
    expect(page.locator(".corrections")).to_contain_text("year.md")
    person.look("correction")
    person.press("Accept 58.9%")
    expect(page.locator("article", has_text="58.9%")).to_have_count(2)


def test_a_figures_source_and_every_copy_with_an_edit_made_by_hand(person, site):
    page = person.page
    chart = call("chart", "make_chart", {"sql": BY_PLAN, "path": "churn.png", "title": "Churned by plan"})
    share = call("share", "query_data", {"sql": SHARE}, title="The share that churned")
    start(page, site, {"churn.md": CHURN}, share, chart, files=[{"name": "customers.csv", "content": CUSTOMERS}])

    panel = page.get_by_role("dialog")
    person.use(page.get_by_label("Source of 29.2%") if person.name == "keyboard" else page.locator("article .good"))
    expect(panel.locator("header")).to_contain_text("verified")
    expect(panel.locator("pre")).to_have_text(SHARE)
    expect(panel).to_be_in_viewport(ratio=1)
    person.look("figure")
    person.press("Close")
    expect(page.get_by_label("Source of 29.2%")).to_be_focused()
    person.use(page.get_by_label("Source of 212"))
    expect(panel).to_contain_text("No source has it.")
    page.keyboard.press("Escape")
    expect(panel).to_be_hidden()

    run = site.server.run(page.url.partition("run=")[2])
    [note] = (Path(path) for path in run["outputs"] if path.endswith(".md"))
    note.write_text(note.read_text().replace("# Churn", "# Churn, by hand"))
    page.reload()
    assert page.locator(".downloads").bounding_box()["y"] < page.locator("article").bounding_box()["y"]
    assert b"by hand" in person.download("churn.md", within=".files")[1]
    name, packed = person.download("churn.md")
    assert (name, sorted(ZipFile(io.BytesIO(packed)).namelist())) == ("churn.zip", ["churn.md", "churn.png"])
    word = docx.Document(io.BytesIO(person.download("churn.docx")[1]))
    assert word.paragraphs[0].text == "Churn, by hand" and "[unsupported]" in word.paragraphs[1].text
    name, workbook = person.download("the Excel workbook")
    assert name == "churn.xlsx" and "xl/workbook.xml" in ZipFile(io.BytesIO(workbook)).namelist()
    offered = ["PowerPoint", "PDF", "Word", "HTML", "Markdown", "Excel", "Evidence"]
    expect(page.locator(".downloads button")).to_have_text(offered)
