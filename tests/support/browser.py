"""A headless Chromium. Tests are skipped where there is none, unless JOURNEYMAN_TEST_BROWSER is set."""

import os
import shutil
from contextlib import contextmanager

import pytest

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    """Playwright holds the thread's event loop until it ends, so no fixture may keep one past its module."""
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        if os.environ.get("JOURNEYMAN_TEST_BROWSER"):
            pytest.fail("JOURNEYMAN_TEST_BROWSER is set, and there is no chromium on PATH.")
        pytest.skip("There is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)
