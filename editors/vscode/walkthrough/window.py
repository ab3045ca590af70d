"""A real VS Code window: code-server on loopback, with the extension installed, in headless Chromium."""

import json
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Error, expect, sync_playwright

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
    "window.autoDetectColorScheme": True,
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
    def __init__(self, page, url, data, pictures):
        self.page, self.url, self.data, self.pictures = page, url, data, pictures
        self.panel = page.frame_locator("iframe.webview[src*='purpose=webviewView']").frame_locator("#active-frame")
        self.box = self.panel.get_by_role("textbox")
        self._trusted = set()
        self._taken = 0

    def open(self, kind, path):
        """A folder or a workspace. Until that is trusted, the extension is not there."""
        self.page.goto(f"{self.url}?{kind}={quote(str(path))}")
        if path not in self._trusted:
            expect(self.page.locator(".monaco-dialog-box")).to_be_visible()
            expect(self.page.get_by_role("tab", name="Journeyman")).to_have_count(0)
            self.dialog("Yes, I trust")
            self._trusted.add(path)
        expect(self.page.get_by_role("tab", name="Journeyman")).to_be_visible()

    def open_workspace(self, path, folder):
        """code-server now and then opens a new workspace without its folders."""

        def has_its_folders():
            self.open("workspace", path)
            with suppress(Error):
                self.page.get_by_role("treeitem", name=folder).first.wait_for(timeout=15_000)
                return True

        until(has_its_folders, "the workspace shows its folders")

    def configure(self, **settings):
        _write_machine_settings(self.data, settings)
        self.page.wait_for_timeout(3000)  # the window gives no sign of having read them

    def command(self, title):
        self.pick(f">{title}", title)

    def reload(self):
        with self.page.expect_event("load"):
            self.command("Developer: Reload Window")

    def pick(self, typed, row):
        """An editor that is still opening closes the list, and one that opens early lacks the extension's commands."""

        def is_picked():
            try:
                self.page.locator(".command-center-center").click(timeout=5000)
                self.page.locator(".quick-input-box input").fill(typed, timeout=5000)
                self._row(row).click(timeout=10_000, no_wait_after=True)
            except Error:
                self.page.keyboard.press("Escape")
                return False
            return True

        until(is_picked, f"{row} is picked")

    def open_file(self, path):
        """The list of files may change under the pointer, as its search goes on."""

        def is_open():
            self.pick(str(path), re.compile(rf"^{re.escape(path.name)}"))
            with suppress(AssertionError):
                expect(self.page.locator(".tab.active")).to_have_text(path.name, timeout=10_000)
                return True

        until(is_open, f"{path.name} is open")
        self.page.locator(".editor-instance .view-line").first.click()

    def save(self):
        expect(self.page.locator(".tab.active.dirty")).to_have_count(1)
        self.page.keyboard.press("Control+s")
        expect(self.page.locator(".tab.active.dirty")).to_have_count(0)

    def close_settings(self):
        self.page.get_by_role("dialog").get_by_role("button", name="Close").first.click()
        expect(self.page.locator(".settings-editor")).to_have_count(0)

    def open_run(self, row):
        self.command("Journeyman: Open a Run")
        self._row(row).click()

    def undo(self):
        self.button("Undo the change").press("Enter")
        self.dialog("Undo the Change")

    def button(self, label):
        return self.panel.get_by_role("button", name=label, exact=True)

    def dialog(self, label):
        self.page.locator(".monaco-dialog-box").get_by_role("button", name=label).click()

    def shows(self, text):
        expect(self.panel.get_by_text(text).first).to_be_visible()

    def holds(self, text):
        expect(self.box).to_have_value(text)
        expect(self.box).to_be_in_viewport()

    def status_is(self, status):
        expect(self.panel.locator(".status")).to_have_text(status)

    def card_is(self, title):
        expect(self.panel.get_by_role("heading", level=2)).to_have_text(title)

    def shows_diff(self, text):
        expect(self.page.locator(".monaco-diff-editor .editor.modified .view-lines").first).to_contain_text(text)

    def shows_images(self, count):
        def loaded():
            found = 0
            for frame in self.page.frames:
                with suppress(Error):  # a preview's frame may be replaced meanwhile
                    found += frame.evaluate("[...document.images].filter((one) => one.naturalWidth === 160).length")
            return found == count

        until(loaded, f"{count} images are shown")

    def picture(self, name):
        self._taken += 1
        self.page.wait_for_timeout(700)  # for animations
        self.page.screenshot(path=self.pictures / f"{self._taken:02}-{name}.png")

    def pictures_in_both_themes(self, name):
        for theme in ("dark", "light"):
            self.page.emulate_media(color_scheme=theme)
            expect(self.panel.locator(f"body.vscode-{theme}")).to_be_attached()
            self.picture(f"{name}-{theme}")

    def _row(self, text):
        return self.page.locator(".quick-input-list .monaco-list-row", has_text=text, has_not_text="(modified)").first


def _write_machine_settings(data, settings):
    _write(data / "Machine", OFFLINE | {f"journeyman.{name}": value for name, value in settings.items()})


def _write(folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(settings))


@contextmanager
def window(scratch, folder, env, settings, pictures):
    data, log = scratch / "code-server", scratch / "code-server.log"
    _write(data / "User", OFFLINE | PLAIN)
    _write_machine_settings(data, settings)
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
            opened = Window(page, url, data, pictures)
            try:
                opened.open("folder", folder)
                yield opened
            except Exception:
                if not page.is_closed():
                    opened.picture("failure")
                raise
    finally:
        os.killpg(process.pid, signal.SIGTERM)
        process.wait()
