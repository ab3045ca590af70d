"""One real server, one scripted model and one headless Chromium for all of the page's tests."""

import os
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.server.page.people import PEOPLE, WithMouse
from tests.support.browser import chromium
from tests.support.providers import Say, provider_server
from tests.support.service import serving

TERMS = ["--allow", "http_request", "--max-steps", "12", "--max-raise", "2", "--max-upload", "1", "--max-body", "1"]
MANY = ["--runs-per-hour", "1000"]


@dataclass
class Site:
    server: object
    model: object
    project: Path
    home: Path

    def address(self, **order):
        """The page's address with its token and, if `order` describes a run to start, with that run selected."""
        run = order and self.server.start(**order)
        return f"{self.server.url.rstrip('/')}/{f'?run={run}' if run else ''}#token={self.server.token}"


@contextmanager
def open_site(home, project, *words):
    with (
        provider_server("openai", lambda seen: Say("Done.")) as model,
        serving(home, "--model", model.spec, "--project", project, *TERMS, *MANY, *words, env=model.env) as server,
    ):
        yield Site(server, model, project, home)


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("home").resolve(), tmp_path_factory.mktemp("project").resolve()) as opened:
        yield opened


@pytest.fixture(scope="module")  # Playwright holds the thread's event loop, which other modules' tests need back
def browser():
    with chromium() as launched:
        from playwright.sync_api import expect

        expect.set_options(timeout=30_000)
        yield launched


@pytest.fixture
def page(browser, site):
    with watched_page(browser, site, WithMouse) as opened:
        yield opened


@pytest.fixture(params=PEOPLE, ids=lambda kind: kind.name)
def person(request, browser, site):
    with watched_page(browser, site, request.param) as opened:
        yield request.param(opened)


@contextmanager
def watched_page(browser, site, kind):
    """Fails the test on a request to another origin, or a console error that `page.tolerated` does not name."""
    page = browser.new_page(reduced_motion="reduce", **dict(kind.screen))
    page.tolerated, page.sockets, errors, addresses = [], [], [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: addresses.append(request.url))
    page.on("websocket", lambda socket: page.sockets.append(socket.url))
    yield page
    page.close()
    addresses += [address.replace("ws:", "http:", 1) for address in page.sockets]
    assert [error for error in errors if not any(words in error for words in page.tolerated)] == []
    assert [
        a for a in addresses if not a.startswith((site.server.url, "data:", "blob:")) or site.server.token in a
    ] == []


@pytest.fixture
def picture(page):
    """Checks that a state fits a phone's width. With JOURNEYMAN_TEST_PICTURES=FOLDER, also saves how it looks."""

    def take(name):
        for width, scheme in ((400, "dark"), (1400, "light")):
            page.set_viewport_size({"width": width, "height": 900})
            assert page.evaluate("() => document.documentElement.scrollWidth") <= width, name
            if folder := os.environ.get("JOURNEYMAN_TEST_PICTURES"):
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=Path(folder, f"{name}-{width}-{scheme}.png"), full_page=True)

    return take
