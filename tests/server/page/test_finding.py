"""Finding one run among more than the list shows."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.page.conftest import open_site
from tests.server.page.people import approval
from tests.support.desk import tool_step
from tests.support.exports import invoices


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """102 runs of one name wait. The oldest was given no period, and measured October."""
    with open_site(tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("project")) as site:
        steps = [tool_step("mrr", "measure", {"metric": "mrr"}), approval("go", depends_on=["mrr"])]
        files = [{"name": "invoices.csv", "content": invoices()}]
        started = [
            site.server.start(workflow={"name": "Update", "steps": steps}, files=files, context="Kiln sells tea.")
        ]
        later = {"name": "Update", "parameters": {"period": "April 2026"}, "steps": [approval("go")]}
        started += [site.server.start(workflow=later, context="Loom sells wool.") for _ in range(101)]
        for run_id in started:
            site.server.settled(run_id)
        yield site


def listed(site, **query):
    return [entry["run_id"] for entry in site.server.client.get("/runs", params=query).json()]


def test_an_old_run_is_counted_found_and_reached(person, site):
    page = person.page
    page.goto(site.address())
    runs = page.locator("#runs a")
    expect(page.locator("#waiting")).to_have_text("102 waiting")
    person.open_list()
    expect(runs).to_have_count(100)
    person.press("Older runs")
    expect(runs).to_have_count(102)

    page.reload()
    person.open_list()
    page.keyboard.press("Tab")
    person.write("Find a run", "kiln october")
    expect(runs).to_have_count(1)
    expect(runs).to_contain_text("October 2026")
    person.look("search")
    person.use(runs)
    expect(page.locator(".question")).to_be_visible()
    assert page.url.endswith(listed(site, limit=102)[-1])


def test_the_list_has_pages_and_knows_a_period_in_either_spelling(site):
    everything = listed(site, limit=102)
    assert listed(site, limit=51, page=2) == everything[51:]
    assert listed(site, search="2026-10") == everything[-1:]
    assert listed(site, search="2026-04 loom", limit=102) == everything[:-1]
    assert listed(site, search="june") == listed(site, limit=51, page=3) == []


def test_a_sleeping_run_says_when_it_wakes_and_is_not_counted_as_waiting(page, site):
    run_id = site.server.start(workflow={"steps": [{"id": "nap", "type": "wait", "until": "2100-06-15T00:00Z"}]})
    site.server.settled(run_id)
    page.goto(site.address().replace("#", f"?run={run_id}#"))
    for shown in (page.locator(".progress"), page.locator(f"#run-{run_id}")):
        expect(shown).to_contain_text(re.compile(r"sleeping.*wakes .*2100", re.DOTALL))
    assert "●" not in page.title()
    asking = [run for run in site.server.client.get("/runs?status=waiting&limit=200").json() if not run["wakes_at"]]
    expect(page.locator("#waiting")).to_have_text(f"{len(asking)} waiting")
