"""Finding one run among more than the list shows."""

from playwright.sync_api import expect

from tests.server.page.test_browser import approval, button


def test_an_old_run_is_counted_found_and_reached(page, site, picture):
    def start(name, period):
        return site.server.start(workflow={"name": name, "parameters": {"period": period}, "steps": [approval("go")]})

    oldest = start("Update", "March 2026")
    for run_id in [oldest, *(start("Update", "April 2026") for _ in range(101))]:
        site.server.settled(run_id)
    page.goto(site.address())
    runs = page.locator("#runs a")
    expect(runs).to_have_count(100)
    expect(page.locator("#waiting")).to_have_text("102 waiting")
    button(page, "Older runs").press("Enter")
    expect(runs).to_have_count(102)

    page.get_by_label("Find a run").fill("march update")
    expect(runs).to_have_count(1)
    expect(runs).to_contain_text("March 2026")
    picture("search")
    runs.press("Enter")
    expect(page.locator(".question")).to_be_visible()
    assert page.url.endswith(oldest)

    def listed(**query):
        return [entry["run_id"] for entry in site.server.client.get("/runs", params=query).json()]

    assert listed(limit=51, page=2) == listed(limit=102)[51:]
    assert listed(search="june") == listed(limit=51, page=3) == []
