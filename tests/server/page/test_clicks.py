"""No click answers a question that was not on the screen, and every state has a next step."""

import pytest
from playwright.sync_api import expect

from tests.server.page.people import approval, button, status
from tests.support import coding_team as team
from tests.support.plans import is_planning, llm, plan
from tests.support.projects import write
from tests.support.providers import BadKey, Say

TWO = [approval("first", "Send the draft?"), approval("second", "Pay the bill?", depends_on=["first"])]
CLICK_AS_IT_APPEARS = """() => new Promise((clicked) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".question")?.textContent.includes("Pay the bill?")) return;
  observer.disconnect();
  clicked(document.querySelector(".decide .primary").click());
}).observe(document.querySelector("#run"), { childList: true }))"""


def test_a_double_click_approves_one_question(person, site):
    page = person.page
    page.goto(site.address(workflow={"name": "Two", "steps": TWO}))
    person.use_twice(
        button(page, "Approve"), lambda: expect(page.locator(".question")).to_contain_text("Pay the bill?")
    )
    person.press("Reject")
    expect(status(page)).to_have_text("rejected")
    person.press("Start a new run")
    expect(page.get_by_role("heading", name="New run")).to_be_visible()


def test_a_question_that_appears_under_the_pointer_takes_no_click_at_once(page, site):
    page.goto(site.address(workflow={"name": "Two", "steps": TWO}))
    expect(button(page, "Approve")).to_be_visible()
    page.evaluate(f"() => void (window.clicked = ({CLICK_AS_IT_APPEARS})())")
    site.server.answer(page.url.partition("run=")[2], "first", "approve")
    page.evaluate("() => window.clicked")
    button(page, "Reject").click()
    expect(status(page)).to_have_text("rejected")


def test_a_failed_run_is_tried_again(person, site):
    page = person.page
    site.model.respond = lambda seen: plan(llm("greet")) if is_planning(seen) else BadKey()
    page.goto(site.address(task="Write a greeting", auto_plan=True))
    expect(status(page)).to_have_text("failed")
    person.look("failed")
    site.model.respond = lambda seen: Say("Good morning to the board.")
    person.press("Try again")
    expect(status(page)).to_have_text("completed")
    expect(page.locator("#run")).to_contain_text("Good morning to the board.")


@pytest.fixture
def applied(site, request):
    """A coding run that has changed a file, and that file."""
    project = site.project / request.node.callspec.id
    write(project, {"rate.py": "RATE = 1\n"})
    steps = team.plan(("code", "Raise the rate", ["rate.py"]))
    site.model.respond = team.Team([steps], code=[team.change(("rate.py", "= 1", "= 2"))])
    run = site.server.start(task="Raise the rate", project=str(project))
    [review] = site.server.settled(run)["questions"]
    site.server.answer(run, review["id"], "approve")
    assert site.server.settled(run)["may_undo"]
    return run, project / "rate.py"


def test_an_applied_change_is_undone_unless_an_edit_is_in_the_way(person, site, applied):
    page, (run, file) = person.page, applied
    file.write_text("RATE = 3\n")
    page.goto(site.address().replace("#", f"?run={run}#"))
    assert str(file.parent) in person.answer_dialog("Undo the change", agrees=True)
    expect(page.locator("#run")).to_contain_text("Nothing was undone")
    person.look("undo-refused")
    assert file.read_text() == "RATE = 3\n"

    file.write_text("RATE = 2\n")
    person.answer_dialog("Undo the change", agrees=True)
    expect(page.get_by_role("heading", name="The change that was undone")).to_be_visible()
    expect(button(page, "Undo the change")).to_have_count(0)
    assert file.read_text() == "RATE = 1\n"
    again = site.server.client.post(f"/runs/{run}/undo")
    assert (again.status_code, "nothing to undo" in again.text) == (409, True)
