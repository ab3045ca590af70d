"""The form that starts a run or a check: nothing typed or chosen is lost, and nothing starts by a slip."""

from contextlib import ExitStack
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.server.page.conftest import open_site
from tests.server.page.people import PEOPLE, button, status, upload
from tests.support.exports import HEADER, invoices
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say

DRAFT = "# October\n\nMRR was $1,000 in October. We have 12 customers. Cash is $77,123. <b>Bold</b>\n"


def test_the_form_says_what_it_wants_and_outlives_enter_and_a_reload(person, site):
    page, posted = person.page, []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.post_data_json))
    site.model.respond = lambda seen: plan(llm("compare"))
    page.goto(site.address())
    person.choose_kind("Use case")
    person.select("Use case", "Investor Update")
    expect(page.locator("#uploads")).to_contain_text("It works from invoices, a bank statement")
    person.write("Which quarter", "October 2026")
    page.keyboard.press("Enter")
    for count, row in enumerate(("Starter,3", "Team,9"), start=1):
        person.attach("Choose files", upload("export.csv", f"plan,seats\n{row}\n"))
        expect(page.locator("#chosen li")).to_have_count(count)
    person.tick("Run the plan without showing it first")

    page.reload()
    expect(page.get_by_label("Which quarter")).to_have_value("October 2026")
    expect(page.locator("#chosen li")).to_contain_text(["export.csv", "export-2.csv"])
    expect(page.get_by_label("without showing it first")).to_be_checked()
    person.look("form")
    assert posted == []

    person.press("Start")
    expect(page.locator("#run header")).to_contain_text("export.csv, export-2.csv")
    assert len({file["content_base64"] for file in posted[0]["files"]}) == 2
    person.answer_dialog("Cancel run", agrees=True)
    person.press("Start again")
    expect(page.get_by_label("Which quarter")).to_have_value("October 2026")
    expect(page.locator("#uploads")).to_contain_text("Last time: export.csv, export-2.csv.")
    expect(page.locator("#chosen li")).to_have_count(0)


def test_half_typed_words_outlive_a_restart_with_a_new_token(browser, tmp_path):
    with ExitStack() as closing:
        contexts = {kind: closing.enter_context(browser.new_context(**dict(kind.screen))) for kind in PEOPLE}
        with open_site(tmp_path / "home", tmp_path) as before:
            for kind, context in contexts.items():
                person = kind(context.new_page())
                person.page.goto(before.address())
                person.write("What should be done?", "Compare the two quar")
        with open_site(tmp_path / "home", tmp_path, "--port", urlsplit(before.server.url).port) as after:
            assert after.server.token != before.server.token
            for context in contexts.values():
                (page := context.new_page()).goto(after.address())
                expect(page.get_by_label("What should be done?")).to_have_value("Compare the two quar")


def test_a_document_is_checked(person, site):
    page = person.page
    page.tolerated.append("status of 422")
    page.goto(site.address())
    person.choose_kind("Check")
    person.press("Check")
    expect(page.get_by_role("alert")).to_have_text("Choose the document to check.")
    person.attach("Choose the document, or", upload("invoices.csv", invoices()))
    person.attach("Choose files", upload("invoices.csv", invoices()))
    expect(page.locator("#chosen li")).to_have_count(1)
    person.press("Check")
    expect(page.get_by_role("alert")).to_contain_text("is a table. Choose a document")

    person.attach("Choose the document, or", upload("update.md", DRAFT))
    expect(button(page, "Remove update.md")).to_be_visible()
    person.press("Check")
    expect(page.get_by_role("heading", name="2 things to correct in update.md")).to_be_focused()
    expect(page.locator(".flagged")).to_contain_text("Change 12 to 10.")
    expect(page.locator("article")).to_contain_text("<b>Bold</b>")
    person.look("checked")
    person.use(page.get_by_label("Source of $1,000"))
    expect(page.get_by_role("dialog")).to_contain_text("invoices.csv")
    person.press("Close")
    name, annotated = person.download("the annotated copy")
    assert name == "update-checked.html" and b"$77,123" in annotated


def test_a_document_is_checked_against_a_run(page, site):
    person = PEOPLE[0](page)
    steps = [{"id": "look", "type": "tool", "tool": "list_files"}]
    site.server.settled(site.server.start(workflow={"name": "Count cash", "steps": steps}, context="Cash is $77,123."))
    page.goto(site.address())
    person.choose_kind("Check")
    person.attach("Choose the document, or", upload("update.md", "Cash is $77,123.\n"))
    person.select("Check it against", "Count cash")
    expect(page.locator("#uploads")).to_be_hidden()
    person.press("Check")
    expect(page.get_by_role("heading", name="Nothing is flagged in update.md")).to_be_visible()


def test_a_reading_is_asked_about_changed_and_confirmed(person, site):
    page, shelf = person.page, site.home / "storage" / "workspaces" / "default" / "readings"
    for earlier in shelf.glob("*"):
        earlier.unlink()
    page.tolerated.append("status of 422")
    site.model.respond = lambda seen: plan(llm("greet")) if is_planning(seen) else Say("Done.")
    page.goto(site.address())
    person.write("What should be done?", "Sum up the invoices")
    person.attach("Choose files", upload("billing.csv", invoices("i0,2026-10-03,c0,month,70.00,USD,zq", header=HEADER)))
    expect(page.locator("#chosen li")).to_have_count(1)
    person.press("Start")
    expect(page.locator(".question")).to_contain_text("zq")
    person.look("doubt")
    person.use(page.locator(".decide button").first)

    expect(page.locator(".readings")).to_contain_text("billing.csv")
    person.use(page.get_by_text("Change this reading"))
    text = page.get_by_label("The reading of").input_value()
    person.write("The reading of", text.replace("Amount: amount", "Amount: price tag"))
    person.press("Save this reading")
    expect(page.get_by_role("alert")).to_contain_text("The reading billing.yaml cannot be used")
    person.look("reading")
    person.press("Approve")
    expect(page.locator(".decide [role=alert]")).to_contain_text("has not been sent")
    person.press("Discard my edit")
    expect(page.get_by_label("The reading of")).to_have_value(text)
    person.write("The reading of", text.replace("Customer: customer", "Customer: other"))
    person.press("Save this reading")
    expect(page.locator(".readings")).to_contain_text("Your own reading is saved")
    person.press("Approve")
    expect(status(page)).to_have_text("completed")
    kept = (shelf / "billing.yaml").read_text()
    assert "Customer: other" in kept and "zq" in kept and "draft:" not in kept
