"""Scenes about questions, reviews and follow-ups."""

import os
import signal
from dataclasses import replace

from playwright.sync_api import expect

from editors.vscode.walkthrough import shop
from editors.vscode.walkthrough.desk import contents
from editors.vscode.walkthrough.window import until

HALF = "Round the res"


def question(desk):
    """An answer is Markdown with no live markup, and its places open."""
    editor = desk.editor
    desk.ask(shop.QUESTION)
    editor.status_is("Answered")
    answer = editor.panel.locator(".answer")
    expect(answer.locator("strong")).to_have_text("one place")
    expect(answer).to_contain_text("<img src=x onerror=alert(1)> link (command:")
    expect(editor.panel.locator("img, a")).to_have_count(0)
    for place, line in (("test_shop.py:5", "Ln 5,"), ("shop.py:2", "Ln 2,")):
        expect(editor.button(place)).to_have_count(2)  # in the text, and in the list
        editor.button(place).first.click()
        expect(editor.page.locator(".tab.active")).to_have_text(place.partition(":")[0])
        expect(editor.page.locator(".statusbar")).to_contain_text(line)
    editor.pictures_in_both_themes("answer")
    assert contents(desk.shop) == shop.SHOP


def drafts(desk):
    """Half a request for changes outlasts another run, a reload, the server's death and a conflict."""
    editor, page = desk.editor, desk.editor.page
    desk.ask(shop.QUESTION)
    editor.status_is("Answered")
    desk.review(shop.TAX)
    for text in (shop.MARKUP, "2 passed", shop.TAX.caveats[0]):
        editor.shows(text)
    expect(editor.panel.locator("img, a")).to_have_count(0)
    editor.button("shop.py").click()
    editor.shows_diff(shop.FIRST)
    editor.pictures_in_both_themes("review")

    editor.box.fill(HALF)
    editor.open_run(shop.QUESTION.task)
    expect(editor.box).to_have_value("")
    editor.open_run("Waiting for you")
    expect(editor.box).to_have_value(HALF)

    editor.button("shop.py").click()
    editor.shows_diff(shop.FIRST)
    servers = desk.servers()
    editor.reload()
    editor.card_is("Review")
    editor.holds(HALF)
    editor.shows_diff(shop.FIRST)
    assert set(desk.servers()) <= set(servers)
    for server in desk.servers():
        os.kill(server, signal.SIGKILL)
    until(lambda: set(desk.servers()) - set(servers), "another server starts")
    editor.button("test_tax.py").click()
    editor.shows_diff("test_with_tax")

    editor.open_file(desk.shop / "shop.py")
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("RATE = 2")
    editor.button("Approve").click()
    editor.dialog("Go On Without It")
    editor.dialog("Save and Apply")
    editor.shows("Nothing was applied")
    editor.holds(HALF)
    assert contents(desk.shop) == shop.SHOP | {"shop.py": shop.SHOP["shop.py"] + b"RATE = 2"}
    editor.picture("conflict")

    desk.restore_files()
    desk.request_changes(shop.ROUNDING)
    editor.shows("rounded to cents")
    editor.holds("")
    expect(page.locator(".tab", has_text="(added)")).to_have_count(0)


def follow_up_and_undo(desk):
    """By keyboard alone: a change, its follow-up, and an undo. The server has a --home, and no command is needed."""
    editor, keys = desk.editor, desk.editor.page.keyboard
    editor.command("Journeyman: Ask Journeyman")
    expect(editor.button("Send")).to_be_visible()
    for job in (shop.TAX, shop.DOUBLE):
        desk.model.job = job
        expect(editor.box).to_be_focused()
        keys.type(job.task)
        keys.press("Control+Enter")
        editor.card_is("Review")
        keys.press("Tab")
        expect(editor.button("Approve")).to_be_focused()
        keys.press("Enter")
        editor.status_is("Applied")
    assert any(
        shop.DOUBLE.task in seen.text and f"+    return {shop.FIRST}" in seen.text for seen in desk.model.requests
    )
    assert contents(desk.shop).keys() - shop.SHOP.keys() == {"test_tax.py", "double.py"}
    desk.speaks_plainly()
    editor.pictures_in_both_themes("followed-up")

    editor.button(f"After: {shop.TAX.task}").press("Enter")
    expect(editor.panel.locator(".task")).to_have_text(shop.TAX.task)
    applied = contents(desk.shop)["shop.py"]
    (desk.shop / "shop.py").write_bytes(applied.replace(b"1.2", b"1.3"))
    editor.undo()
    editor.shows("Nothing was undone")
    editor.picture("undo-refused")
    (desk.shop / "shop.py").write_bytes(applied)
    editor.undo()
    editor.status_is("Undone")
    assert contents(desk.shop) == shop.SHOP | {"double.py": shop.DOUBLE.changes[0][1].encode()}
    editor.picture("undone")


def all_that_lands(desk):
    """A plan comes first. The review shows a mode, every kind of file can be read, and only some are taken."""
    editor, page = desk.editor, desk.editor.page
    desk.ask(shop.REBRAND)
    editor.card_is("Plan")
    editor.shows(shop.REBRAND.assumptions[0])
    editor.picture("plan")
    desk.request_changes(replace(shop.REBRAND, task="Keep the tea", step="Change all but the tea"))
    editor.shows("Change all but the tea")
    editor.button("Approve").dblclick()
    editor.card_is("Review")
    expect(editor.panel.locator(".files li", has_text="deploy.sh")).to_contain_text(
        "+1 −1Mode changed from 644 to 755."
    )

    editor.button("menu.txt").click()
    editor.shows_diff("café vert 2")
    editor.picture("latin-1")
    editor.button("icon.svg").click()
    editor.shows_diff('fill="green"')
    editor.button("logo.png").click()
    editor.shows_images(2)
    editor.picture("png")
    editor.button("draft.png").click()
    editor.shows_images(1)
    editor.button("logo.png").click()

    for path in ("menu.txt", "icon.svg"):
        editor.panel.get_by_role("checkbox", name=f"Take {path}").uncheck()
    editor.reload()
    editor.shows_images(2)
    editor.pictures_in_both_themes("taking")
    editor.button("Take 3 of 5").click()
    editor.status_is("Applied")
    expect(editor.panel.locator(".change .path")).to_have_text(["deploy.sh", "draft.png", "logo.png"])
    expect(page.locator(".tab", has_text="logo.png")).to_have_count(0)
    taken = {"deploy.sh": b"#!/bin/sh\necho green\n", "logo.png": shop.SHOP["draft.png"]}
    assert contents(desk.shop) == {name: one for name, one in shop.SHOP.items() if name != "draft.png"} | taken
    assert os.access(desk.shop / "deploy.sh", os.X_OK)
    editor.picture("taken")


def rejection(desk):
    editor = desk.editor
    desk.review(shop.TAX)
    editor.box.fill("Not before the audit")
    editor.button("Reject").click()
    editor.dialog("Reject")
    editor.status_is("Rejected")
    editor.shows("Your reason: Not before the audit")
    expect(editor.button("Try again")).to_have_count(0)
    editor.command("Journeyman: Open a Run")
    expect(editor.page.locator(".quick-input-list .monaco-list-row").first).to_contain_text("Rejected")
    editor.picture("rejected")
    editor.page.keyboard.press("Escape")
    assert contents(desk.shop) == shop.SHOP


def closed_window(desk):
    """The server stops with its window, and the review is there when the folder is opened again."""
    editor = desk.editor
    desk.review(shop.TAX)
    editor.command("View: Show Explorer")
    editor.page.goto("about:blank")
    until(lambda: not desk.servers(), "the server stops")
    editor.open("folder", desk.shop)
    notifications = editor.page.locator(".notifications-toasts")
    expect(notifications).to_contain_text("a change for you to review")
    notifications.get_by_role("button", name="Show").click()
    editor.card_is("Review")
