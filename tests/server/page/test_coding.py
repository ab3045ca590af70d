"""A question's answer, and a review whose files are taken one by one."""

from playwright.sync_api import expect

from tests.server.page.people import button
from tests.support import coding_team as team
from tests.support.projects import write


def test_an_answer_lists_the_lines_that_it_names(page, site, picture):
    write(project := site.project / "asked", {"rate.py": "RATE = 1 < 2\n"})
    site.model.respond = team.Team([], kind="question", answers=["It is set **once**, at rate.py:1."])
    page.goto(site.address(task="Where is the rate?", project=str(project)))
    expect(page.locator(".places li")).to_have_text(["rate.py:1 RATE = 1 < 2"])
    expect(page.locator(".prose strong")).to_have_text("once")
    picture("code-answer")


def test_a_review_shows_caveats_and_modes_and_applies_only_the_ticked_files(page, site, picture):
    write(project := site.project / "taken", {"rate.py": "RATE = 1\n", "go.sh": "echo 1\n"})
    edits = team.change(("rate.py", "1", "2"), {"path": "go.sh", "old": "1", "new": "2", "executable": True})
    steps = team.plan(("code", "Raise both", ["rate.py", "go.sh"])) | {"assumptions": ["Two is enough."]}
    site.model.respond = team.Team([steps], code=[edits])
    page.goto(site.address(task="Raise the rate", project=str(project)))
    expect(page.locator(".caveats")).to_contain_text("Two is enough.", timeout=90_000)
    expect(page.locator("summary", has_text="go.sh")).to_contain_text("Mode changed from 644 to 755.")

    page.get_by_text("Take some files").click()
    button(page, "Apply the ticked files").click()
    expect(page.locator(".take")).to_contain_text("Tick the files")
    page.get_by_role("checkbox", name="rate.py").check()
    button(page, "Approve").click()
    expect(page.locator(".decide")).to_contain_text("You have ticked files")
    picture("code-take")
    button(page, "Apply the ticked files").click()
    expect(page.get_by_role("heading", name="The change, as approved")).to_be_visible()
    assert [(project / name).read_text() for name in ("rate.py", "go.sh")] == ["RATE = 2\n", "echo 1\n"]
