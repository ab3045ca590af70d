"""Uses the packaged extension in code-server, from a request to `undo`. Only the model is scripted. Linux only.

From the repository's root: python -m editors.vscode.walkthrough --pictures FOLDER
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from playwright.sync_api import expect

from editors.vscode.walkthrough import shop
from editors.vscode.walkthrough.window import until, window
from tests.support.providers import provider_server

JOURNEYMAN = Path(sys.executable).with_name("journeyman")


def servers_of(project):
    """The pids of the servers that the extension has started for this walk-through's own folder."""
    found = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            command = file.read_bytes()
            if b"\0serve\0--project\0%s\0" % bytes(project) in command and b"keeper.js" not in command:
                found.append(int(file.parent.name))
    return found


def contents(project):
    return {file.name: file.read_text() for file in project.iterdir() if file.is_file()}


def status_is(editor, status):
    expect(editor.panel.locator(".status")).to_have_text(status)


def shows_diff(editor, text):
    expect(editor.page.locator(".monaco-diff-editor .editor.modified .view-lines").first).to_contain_text(text)


def request(editor, project, model):
    page = editor.page
    expect(page.locator(".monaco-dialog-box")).to_be_visible()
    expect(page.get_by_role("tab", name="Journeyman")).to_have_count(0)
    editor.dialog("Yes, I trust")
    editor.pick("rates.json", "rates.json")
    page.locator(".view-line", has_text="0.2").click()
    page.keyboard.press("Control+End")
    page.keyboard.press("Enter")  # an unsaved edit
    page.keyboard.press("Control+a")
    editor.command("Ask Journeyman for a Change")
    editor.shows("Include rates.json, lines 1–5, 2 problems")
    editor.panel.get_by_role("textbox").fill(shop.TASK)
    editor.picture("01-request")

    editor.configure(command=str(project / "absent"))
    editor.button("Send").click()
    editor.dialog("Save and Send")
    editor.shows("was not found")
    assert (project / "rates.json").read_text() == shop.FILES["rates.json"] + "\n"
    editor.picture("02-missing-program")

    editor.configure(command=str(JOURNEYMAN))
    editor.button("Send").click()
    expect(editor.panel.locator("[data-status=running]", has_text="Add with_tax")).to_contain_text("Asking the model")
    assert '"tax": 0.2' in model.requests[0].text
    assert "rates.json:2: warning: Duplicate object key" in model.requests[0].text
    editor.picture("03-progress")


def review(editor, project):
    editor.shows(shop.MARKUP)
    expect(editor.panel.locator("img, a")).to_have_count(0)
    editor.shows("2 passed")
    editor.button("shop.py").click()
    shows_diff(editor, shop.FIRST)
    editor.picture("04-review")

    [server] = servers_of(project)
    editor.reload()
    editor.shows(shop.MARKUP)
    shows_diff(editor, shop.FIRST)
    assert servers_of(project) == [server]
    editor.picture("05-reloaded")

    os.kill(server, signal.SIGKILL)
    until(lambda: set(servers_of(project)) - {server}, "another server starts")
    editor.button("test_tax.py").click()
    shows_diff(editor, "test_with_tax")
    editor.button("Request changes").click()
    editor.page.keyboard.type(shop.FEEDBACK)
    editor.picture("06-request-changes")
    editor.button("Send").click()
    editor.shows("rounded to cents")
    expect(editor.page.locator(".monaco-diff-editor")).to_have_count(0)


def close_and_open(editor, project):
    address, closed = editor.page.url, time.monotonic()
    editor.page.goto("about:blank")
    until(lambda: not servers_of(project), "the server stops")
    print(f"The server stopped {time.monotonic() - closed:.0f} s after its window closed.")
    editor.page.goto(address)
    expect(editor.page.locator(".notifications-toasts")).to_contain_text("a change for you to review")
    editor.page.locator(".notifications-toasts").get_by_role("button", name="Show").click()
    editor.shows("rounded to cents")
    editor.button("shop.py").click()
    shows_diff(editor, shop.ROUNDED)
    editor.picture("07-reopened")


def conflict(editor, project, before):
    editor.pick(str(project / "shop.py"), "shop.py")
    expect(editor.page.locator(".monaco-diff-editor")).to_have_count(0)
    editor.page.locator(".editor-instance .view-line", has_text="sum(prices)").click()
    editor.page.keyboard.press("Control+End")
    editor.page.keyboard.insert_text("RATE = 2")
    editor.button("Approve").click()
    editor.dialog("Save and Approve")
    editor.shows("Nothing was applied")
    assert contents(project) == before | {"shop.py": before["shop.py"] + "RATE = 2"}
    editor.picture("08-conflict")
    (project / "shop.py").write_text(before["shop.py"])


def approve_and_undo(editor, project, env, before):
    assert contents(project) == before
    editor.button("Approve").click()
    status_is(editor, "Applied")
    assert shop.ROUNDED in contents(project)["shop.py"]
    assert contents(project)["test_tax.py"] == shop.TEST
    command = editor.panel.locator("code").inner_text()
    expect(editor.page.locator(".notifications-toasts")).to_contain_text(command)
    expect(editor.page.locator(".editor-instance .view-lines")).to_contain_text(shop.ROUNDED)
    editor.picture("09-applied")

    subprocess.run([JOURNEYMAN, *command.split()[1:]], cwd=project, env=env, stdin=subprocess.DEVNULL, check=True)
    assert contents(project) == before
    editor.command("Journeyman: Open a Run")
    editor.page.locator(".quick-input-list .monaco-list-row", has_text="with_tax").click()
    status_is(editor, "Undone")
    editor.picture("10-undone")


def reject_and_cancel(editor, project, script, before):
    editor.panel.get_by_role("textbox").fill(shop.TASK)
    editor.button("Send").click()
    editor.button("Reject").click()
    editor.dialog("Reject")
    status_is(editor, "Rejected")

    script.may_write.clear()
    editor.panel.get_by_role("textbox").fill(shop.TASK)
    editor.button("Send").click()
    editor.button("Cancel").click()
    editor.dialog("Cancel the Run")
    status_is(editor, "Cancelled")
    assert contents(project) == before
    editor.picture("11-cancelled")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=Path, required=True, help="the folder for screenshots")
    pictures = parser.parse_args().pictures
    if missing := [name for name in ("code-server", "chromium") if not shutil.which(name)]:
        parser.error(f"{missing[0]} is not on PATH.")
    script = shop.Script()
    with tempfile.TemporaryDirectory() as temporary, provider_server("anthropic", script) as model:
        scratch = Path(temporary).resolve()
        (project := scratch / "shop").mkdir()
        for name, text in shop.FILES.items():
            (project / name).write_text(text)
        env = {name: value for name, value in os.environ.items() if not name.startswith("JOURNEYMAN_")} | model.env
        env |= {"XDG_CONFIG_HOME": f"{scratch}/config", "XDG_DATA_HOME": f"{scratch}/data"}
        env |= {"JOURNEYMAN_MODEL": model.spec}
        try:
            with window(scratch, project, env, pictures) as editor:
                request(editor, project, model)
                before = contents(project)
                script.may_write.set()
                review(editor, project)
                close_and_open(editor, project)
                conflict(editor, project, before)
                approve_and_undo(editor, project, env, before)
                reject_and_cancel(editor, project, script, before)
        finally:
            script.may_write.set()
            for server in servers_of(project):
                os.kill(server, signal.SIGTERM)
            until(lambda: not servers_of(project), "the server stops")
        assert model.violations == []
    print("The walk-through passed.")


if __name__ == "__main__":
    main()
