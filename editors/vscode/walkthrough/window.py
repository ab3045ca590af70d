"""A real VS Code window: code-server on loopback, with the extension installed, in headless Chromium."""

import json
import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import expect, sync_playwright

PACKAGE = Path(__file__).parents[1] / "journeyman.vsix"
PATIENCE = 120  # seconds
OFFLINE = {
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "extensions.ignoreRecommendations": True,
    "json.schemaDownload.enable": False,
    "chat.disableAIFeatures": True,
    "remote.autoForwardPorts": False,
}
PLAIN = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "files.autoSave": "off",
}
BROWSER = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting until {what}"
        time.sleep(0.2)
    return found


class Window:
    def __init__(self, page, data, pictures):
        self.page, self.data, self.pictures = page, data, pictures
        self.panel = page.frame_locator("iframe.webview").frame_locator("#active-frame")

    def configure(self, **settings):
        _write_settings(self.data, settings)
        self.page.wait_for_timeout(2000)  # the window gives no sign of having read them

    def command(self, title):
        self.pick(f">{title}", title)

    def reload(self):
        with self.page.expect_event("load"):
            self.command("Developer: Reload Window")

    def pick(self, typed, row):
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(typed)
        self.page.locator(".quick-input-list .monaco-list-row", has_text=row, has_not_text="(proposed)").first.click()

    def button(self, label):
        return self.panel.get_by_role("button", name=label, exact=True)

    def dialog(self, label):
        self.page.locator(".monaco-dialog-box").get_by_role("button", name=label).click()

    def shows(self, text):
        expect(self.panel.get_by_text(text).first).to_be_visible()

    def picture(self, name):
        self.page.wait_for_timeout(700)  # for animations
        self.page.screenshot(path=self.pictures / f"{name}.png")
        print(name, flush=True)


def _write_settings(data, settings):
    ours = {f"journeyman.{name}": value for name, value in settings.items()}
    for scope, values in (("User", OFFLINE | PLAIN), ("Machine", OFFLINE | ours)):
        (data / scope).mkdir(parents=True, exist_ok=True)
        (data / scope / "settings.json").write_text(json.dumps(values))


@contextmanager
def window(scratch, folder, env, pictures):
    data, log = scratch / "code-server", scratch / "code-server.log"
    _write_settings(data, {})
    env = env | {"EXTENSIONS_GALLERY": "{}"}  # no marketplace
    program = ["code-server", "--config", data / "config.yaml", "--user-data-dir", data]
    program += ["--extensions-dir", data / "extensions", "--disable-telemetry", "--disable-update-check"]
    subprocess.run([*program, "--install-extension", PACKAGE], env=env, check=True, stdout=subprocess.DEVNULL)
    program += ["--bind-addr", "127.0.0.1:0", "--disable-proxy"]
    password = os.urandom(16).hex()
    with log.open("w") as output:
        process = subprocess.Popen(
            program, env=env | {"PASSWORD": password}, stdout=output, stderr=output, start_new_session=True
        )
    try:
        url = until(lambda: log.read_text().partition("HTTP server listening on ")[2].split(), "code-server listens")[0]
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER)
            page = browser.new_context(viewport={"width": 1280, "height": 800}).new_page()
            page.set_default_timeout(PATIENCE * 1000)
            expect.set_options(timeout=PATIENCE * 1000)
            page.on("dialog", lambda dialog: dialog.accept())
            page.request.post(f"{url}login", form={"password": password})
            page.goto(f"{url}?folder={quote(str(folder))}")
            opened = Window(page, data, pictures)
            try:
                yield opened
            except Exception:
                if not page.is_closed():
                    opened.picture("failure")
                raise
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
