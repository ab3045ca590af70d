"""No click answers a question that was not on the screen, and nothing typed or chosen is lost."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.server.page.test_browser import approval, button, status
from tests.support.desk import calls
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say

NOTE = "# The year\n\nOur margin is 61.3% this year. Support took 4.7 days to answer. We have 212 partners.\n"


@pytest.fixture
def review(page, site):
    """The page at the review of a note with three figures that nothing backs."""

    def writer(seen):
        if is_planning(seen):
            return plan(llm("note", produces=["year.md"]))
        return Say("It is in year.md.") if seen.results else calls("write_file", path="year.md", content=NOTE)

    site.model.respond = writer
    page.goto(site.address(task="Write a note on the year", auto_plan=True))
    expect(page.locator("article .bad")).to_have_text(["61.3%", "4.7", "212"])


def test_a_double_click_approves_one_question(page, site):
    steps = [approval("first", "Send the draft?"), approval("second", "Pay the bill?", depends_on=["first"])]
    page.goto(site.address(workflow={"name": "Two", "steps": steps}))
    button(page, "Approve").hover()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".question")).to_contain_text("Pay the bill?")
    button(page, "Approve").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    button(page, "Reject").click()
    expect(status(page)).to_have_text("failed")


def test_a_correction_that_was_not_sent_stops_a_request_for_changes(page, review):
    page.get_by_label("Correct 4.7 to").fill("3")
    page.get_by_label("What should change?").fill("Shorter")
    button(page, "Request changes").click()
    expect(page.get_by_role("alert")).to_contain_text("has not been sent")
    expect(page.get_by_label("Correct 4.7 to")).to_be_focused()
    expect(page.get_by_label("What should change?")).to_have_value("Shorter")


def test_two_quick_clicks_each_settle_their_own_figure(page, review):
    page.evaluate(
        "buttons => buttons.forEach((button) => button.click())",
        [button(page, name).element_handle() for name in ("Confirm 61.3%", "Remove 4.7")],
    )
    expect(page.locator("article .bad")).to_have_text(["212"])
    expect(page.locator("article")).to_contain_text("61.3%")
    expect(page.locator("article")).not_to_contain_text("Support took")


def test_approving_with_open_flags_takes_a_second_yes(page, review):
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    button(page, "Approve").press("Enter")
    button(page, "Confirm 212").click()
    expect(page.locator("article .bad")).to_have_count(2)

    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    button(page, "Approve").press("Enter")
    expect(status(page)).to_have_text("completed")
    assert [words.partition(" would")[0] for words in asked] == ["3 flags", "2 flags"]


def test_a_rejected_run_says_so_and_why(page, review, picture):
    page.get_by_label("What should change?").fill("The margin is last year's")
    button(page, "Reject").click()
    expect(status(page)).to_have_text("rejected")
    expect(page.locator("#run")).to_contain_text("Rejected: The margin is last year's")
    picture("rejected")


def test_two_files_of_one_name_are_both_sent(page, site):
    site.model.respond = lambda seen: plan(llm("compare"))
    page.goto(site.address())
    page.get_by_label("What should be done?").fill("Compare them")
    for content in (b"plan,seats\nStarter,3\n", b"plan,seats\nTeam,9\n"):
        page.get_by_label("Choose files").set_input_files(
            {"name": "export.csv", "mimeType": "text/csv", "buffer": content}
        )
    button(page, "Start").click()
    expect(page.locator("#run header")).to_contain_text("export.csv")
    expect(page.locator("#run header")).to_contain_text("export-2.csv")


def test_a_document_edited_by_hand_is_downloaded_with_the_edit(page, site, review):
    run = site.server.run(page.url.partition("run=")[2])
    Path(run["outputs"][0]).write_text("# The year\n\nA quiet one.\n")
    page.reload()
    with page.expect_download() as download:
        page.locator(".files button").filter(has_text="year.md").click()
    assert Path(download.value.path()).read_text() == "# The year\n\nA quiet one.\n"


def test_half_typed_words_are_there_in_a_new_tab(browser, site):
    context = browser.new_context()
    first, second = context.new_page(), context.new_page()
    first.goto(site.address())
    first.get_by_label("What should be done?").fill("Compare the two quar")
    first.close()
    second.goto(site.address())
    expect(second.get_by_label("What should be done?")).to_have_value("Compare the two quar")
    context.close()
