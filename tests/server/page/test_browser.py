"""The review page as a person uses it."""

import socket
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.server.page.people import approval, button, status
from tests.support import coding_team as team
from tests.support.desk import CUSTOMERS, calls, tool_step
from tests.support.plans import call, is_planning, llm, plan
from tests.support.projects import write
from tests.support.providers import BadKey, Say

SHARE = "select round(100.0 * count(*) filter (where churned = 'yes') / count(*), 1) as churn_percent from customers"
BY_PLAN = "select plan, count(*) as churned from customers where churned = 'yes' group by plan order by plan"
NOTE = """# Churn this year

29.2% of customers churned. Our margin is 61.3% this year. Support took 4.7 days to answer.

![Churned customers by plan](churn.png)

## Next steps

We aim to bring churn down to 20% next year.

| Measure | Value |
| --- | --- |
| Churn | 29.2% |
"""
MARKUP = "<img src=x onerror=alert()><b class='live'>bold</b>"


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, f"Download {name}").first.click()
    return Path(download.value.path()).read_bytes()


def test_the_token_comes_from_a_prompt_or_the_address(page, site, picture):
    page.tolerated += ["status of 401", "status of 404"]
    page.goto(site.server.url)
    page.get_by_label("Access token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not accept this token")
    picture("token")
    page.get_by_label("Access token").fill(site.server.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="New run")).to_be_visible()

    page.evaluate("() => sessionStorage.clear()")
    page.goto(site.address().replace("#", "?run=missing#"))
    expect(page.get_by_role("alert")).to_contain_text("no run of that name")
    expect(page.get_by_role("alert")).not_to_contain_text("GET")
    assert page.url.endswith("/?run=missing")


def test_a_task_from_its_file_through_plan_and_revision_to_approval(page, site, picture):
    may_write = threading.Event()

    def analyst(seen):
        if is_planning(seen):
            chart = {"sql": BY_PLAN, "path": "churn.png", "title": "Churned customers by plan"}
            return plan(
                call("share", "query_data", {"sql": SHARE}, title="Work out the share that churned"),
                call("chart", "make_chart", chart, title="Chart churn by plan"),
                llm("note", title="Write the note", produces=["churn.md"], depends_on=["share", "chart"]),
                goal="A short note on churn, with a chart.",
            )
        may_write.wait(60)
        if "Name the year" in seen.text:
            edit = calls("edit_file", path="churn.md", old="Churn this year", new="Churn in the past year")
            return Say("The title is changed.") if seen.results else edit
        return Say("The note is in churn.md.") if seen.results else calls("write_file", path="churn.md", content=NOTE)

    site.model.respond = analyst
    page.goto(site.address())
    page.get_by_label("What should be done?").fill("What share of customers churned? Write a note with a chart.")
    page.get_by_label("Choose files").set_input_files(
        {"name": "customers.csv", "mimeType": "text/csv", "buffer": CUSTOMERS.encode()}
    )
    picture("start")
    button(page, "Start").click()
    expect(page.locator(".plan > li")).to_have_count(3)
    picture("plan")
    page.get_by_role("link", name="Skip to your decision").focus()
    for key in ("Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(button(page, "Approve")).to_be_focused()
    expect(button(page, "Approve")).to_be_enabled()
    page.keyboard.press("Enter")
    expect(page.locator(".graph [data-running]").filter(has_text="note")).to_be_visible()
    expect(page.locator(".graph .good").filter(has_text="chart")).to_be_visible()
    picture("running")
    may_write.set()

    document = page.locator(".question .document")
    expect(document.locator("article .good").first).to_have_text("29.2%")
    expect(document.locator("article .warn")).to_have_text("20%")
    expect(document.locator("article .bad")).to_have_text(["61.3%", "4.7"])
    expect(document.locator("aside")).to_contain_text(SHARE)
    expect(document.locator("td").last).to_have_css("text-align", "right")
    assert document.get_by_role("img").evaluate("image => image.naturalWidth") > 100
    picture("documents")

    page.get_by_label("What should change?").press_sequentially("Name the year")
    assert page.evaluate("() => scrollY") == 0  # the box floats over the document, which stays where it is being read
    page.get_by_label("Correct 4.7 to").fill("3")
    page.get_by_label("Correct 61.3% to").fill("58.9%")
    page.keyboard.press("Enter")
    expect(document.locator("article .bad")).to_have_text(["4.7"])
    expect(page.get_by_label("Correct 4.7 to")).to_have_value("3")
    page.get_by_label("Correct 4.7 to").clear()
    button(page, "Remove 4.7").click()
    expect(document).not_to_contain_text("Support took")
    page.reload()
    expect(page.get_by_label("What should change?")).to_have_value("Name the year")
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("would not send what you wrote")
    button(page, "Request changes").click()
    expect(document).to_contain_text("Churn in the past year")
    expect(page.get_by_label("What should change?")).to_be_empty()
    button(page, "Approve").click()
    expect(status(page)).to_have_text("completed")
    expect(page.locator("nav [aria-current=true]")).to_contain_text("completed")

    assert downloaded(page, "churn.png").startswith(b"\x89PNG")
    page.locator(".graph a").filter(has_text="share").click()
    expect(page.locator(".decision:target")).to_contain_text("share")
    picture("completed")


def test_a_coding_task_through_its_review_to_the_applied_file(page, site, picture):
    old = 'def total(prices):\n    """The sum of an order, in cents."""\n    return sum(prices)\n'
    test = "from orders import total\n\n\ndef test_total():\n    assert total([500, 500]) == 1000\n"
    write(site.project, {"orders.py": old, "test_orders.py": test})
    discount = team.change(
        ("orders.py", "(prices):", "(prices, percent_off=0):"),
        ("orders.py", "return sum(prices)", f"# {MARKUP}\n    return sum(prices) * (100 - percent_off) // 100"),
        ("test_orders.py", "500]) == 1000", "500], percent_off=10) == 900"),
    )
    site.model.respond = team.Team(
        [team.plan(("code", "Take a percentage off the total, and test it", ["orders.py", "test_orders.py"]))],
        code=[discount],
        summary="total() takes an optional percentage off, and rounds down to a whole cent.",
    )
    page.goto(site.address())
    page.get_by_role("radio", name="Coding task").check()
    page.get_by_label("What should be done?").fill("Let an order have a discount")
    picture("start-coding")
    button(page, "Start").click()

    review = page.locator(".question")
    expect(review.locator(".checks li").filter(has_text="Tests").first).to_contain_text("1 passed", timeout=90_000)
    expect(review).to_contain_text("Take a percentage off the total")
    expect(review.locator(".note")).to_contain_text(["Existing tests were changed"])
    expect(review.locator("summary").filter(has_text="existing test")).to_contain_text("test_orders.py")
    expect(review.locator(".removed").first).to_have_text("-def total(prices):")
    expect(review.locator(".added")).to_contain_text([MARKUP])
    assert downloaded(page, "before-orders.py").decode() == old == (site.project / "orders.py").read_text()
    picture("code-review")
    button(page, "Approve").click()
    expect(page.get_by_role("heading", name="The change, as approved")).to_be_visible()
    assert "100 - percent_off" in (site.project / "orders.py").read_text()
    picture("code-applied")


def test_markup_stays_text(page, site, picture):
    words = f"{MARKUP} [link](javascript:alert()) ![far](https://example.invalid/far.png)"

    def respond(seen):
        if is_planning(seen):
            return plan(
                llm("note", title=MARKUP, explanation=MARKUP, prompt=MARKUP, produces=["<i>note.md"]), goal=MARKUP
            )
        return (
            Say(words)
            if seen.results
            else calls("write_file", path="<i>note.md", content=f"# {words}\n\n61.3% {words}")
        )

    def expect_text_in(*places):
        for place in places:
            expect(page.locator(place).first).to_contain_text(MARKUP)
        assert page.locator("main .live, main img, nav .live, [href^=javascript], summary i").count() == 0

    site.model.respond = respond
    page.goto(site.address(task=MARKUP, files=[{"name": "<i>in.txt", "content": "Notes."}]))
    expect_text_in("#title", "#runs", ".lead", ".plan")
    expect(page.locator("header")).to_contain_text("<i>in.txt")
    button(page, "Approve").click()
    expect_text_in("article", ".flagged")
    expect(page.locator(".file > summary")).to_contain_text("<i>note.md")
    picture("markup")
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Approve").click()
    page.get_by_text("Timeline and decisions").click()
    expect_text_in("section:has(> h2:text-is('Answer'))", "#trace")

    page.goto(site.address(workflow={"name": "Sign", "steps": [approval("sign", MARKUP)]}))
    expect_text_in(".question")
    page.get_by_label("Comment").fill(MARKUP)
    button(page, "Reject").click()
    expect_text_in(".errors")


def test_typing_outlives_events_and_a_dropped_stream(page, site):
    routes = []
    page.route_web_socket("**/stream*", lambda route: routes.append((route, route.connect_to_server())))
    page.goto(site.address(workflow={"name": "Three", "steps": [approval("a"), approval("b"), approval("c")]}))
    run = page.url.partition("run=")[2].partition("#")[0]
    expect(page.locator(".question")).to_have_count(3)
    box = page.get_by_label("Comment").last
    box.press_sequentially("half a sen")

    site.server.answer(run, "a", "approve")
    expect(page.locator(".graph .good")).to_have_count(1)
    before = routes[0][0].url
    routes[0][1].close()
    routes[0][0].close(code=4000)
    while len(routes) < 2:
        page.wait_for_timeout(50)
    assert int(routes[1][0].url.partition("after=")[2]) > int(before.partition("after=")[2])
    site.server.answer(run, "b", "approve")
    expect(page.locator(".question")).to_have_count(1)
    page.keyboard.type("tence")
    expect(box).to_have_value("half a sentence")

    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Cancel run").click()
    expect(status(page)).to_have_text("cancelled")
    expect(page.locator(".question")).to_have_count(0)


def test_a_use_case_starts_with_its_sample(page, site, picture):
    page.goto(site.address())
    page.get_by_role("radio", name="Use case").check()
    page.get_by_role("combobox", name="Use case").select_option("investor-update")
    expect(page.get_by_label("Which quarter")).to_be_visible()
    picture("use-case")
    page.get_by_role("combobox", name="Use case").select_option("code-review")
    page.get_by_label("Use the sample data").check()
    button(page, "Start").click()
    expect(button(page, "Fix")).to_be_visible()
    picture("code-quality")
    button(page, "Stop").click()
    expect(status(page)).to_have_text("completed")


def test_a_question_an_edited_plan_and_a_failure(page, site, picture):
    def respond(seen):
        if not is_planning(seen):
            return BadKey()
        return plan(llm("greet"), **{} if "the board" in seen.text else {"question": "Who is it for?"})

    site.model.respond = respond
    page.goto(site.address(task="Write a greeting"))
    button(page, "Send answer").click()
    expect(page.get_by_role("alert")).to_contain_text("needs your words")
    picture("input")
    page.get_by_label("Your answer").fill("the board")
    button(page, "Send answer").click()

    page.get_by_text("Edit the plan").click()
    editor = page.get_by_label("The plan as YAML")
    text = editor.input_value()
    editor.fill(text.replace("type: llm", "type: magic"))
    button(page, "Use this plan").click()
    expect(page.locator(".question .note.bad")).to_contain_text("Your edit was not used")
    picture("plan-edit")
    editor.fill(text.replace("Step greet", "Greet the board"))
    button(page, "Approve").click()
    expect(page.get_by_role("alert")).to_contain_text("has not been sent")
    button(page, "Use this plan").click()
    expect(page.locator(".plan")).to_contain_text("Greet the board")
    button(page, "Approve").click()
    expect(status(page)).to_have_text("failed")
    expect(page.locator(".errors")).to_contain_text("key")
    picture("failed")


def test_a_permission_and_an_unknown_outcome(page, site, picture):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        post = {"method": "POST", "url": f"http://127.0.0.1:{silent.getsockname()[1]}/invoices", "body": MARKUP}
        page.goto(
            site.address(
                workflow={
                    "name": "Bill",
                    "steps": [tool_step("send", "http_request", post, timeout=0.5, max_retries=1, retry_delay=0)],
                }
            )
        )
        expect(page.locator(".question pre")).to_contain_text(MARKUP)
        picture("permission")
        button(page, "Allow once").click()
        expect(page.get_by_role("heading", name="Unknown outcome")).to_be_visible()
    picture("unknown-outcome")
    button(page, "It happened, go on").click()
    expect(status(page)).to_have_text("completed")


def test_a_limit_is_raised_within_the_servers_terms(page, site, picture):
    page.tolerated.append("status of 403")
    site.model.respond = lambda seen: plan(*(call(f"look_{n}", "list_files", {}) for n in range(13)))
    page.goto(site.address(task="Look around", auto_plan=True))
    page.get_by_label("Another limit").fill("500")
    button(page, "Raise it").click()
    expect(page.get_by_role("alert")).to_contain_text("24 at most")
    picture("limit")
    page.get_by_label("Another limit").fill("20")
    button(page, "Raise it").click()
    expect(status(page)).to_have_text("completed")


def test_a_refused_start_keeps_the_form(page, site, tmp_path):
    page.tolerated.append("status of 413")
    page.goto(site.address())
    page.get_by_label("What should be done?").fill("Sum it")
    (tmp_path / "big.csv").write_bytes(b"1" * 2**21)
    page.get_by_label("Choose files").set_input_files(tmp_path / "big.csv")
    button(page, "Start").click()
    expect(page.get_by_role("alert")).to_contain_text("takes 1 MB of files")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    expect(page.get_by_label("What should be done?")).to_have_value("Sum it")
    button(page, "Remove big.csv").click()
    expect(page.locator("#chosen")).to_be_empty()
