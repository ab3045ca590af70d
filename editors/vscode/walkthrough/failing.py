"""Scenes about runs that fail, and runs that a terminal acts on."""

import subprocess
from dataclasses import replace

from playwright.sync_api import expect

from editors.vscode.walkthrough import shop
from editors.vscode.walkthrough.desk import contents
from tests.support.coding_team import role_of
from tests.support.providers import KEY, SpentQuota, Status


def _keeps_its_work(desk, status, cause):
    editor = desk.editor
    editor.status_is(status)
    expect(editor.panel.locator("article .problem")).to_contain_text(cause)
    for text in (shop.TAX.task, shop.FEEDBACK):
        expect(editor.panel.locator("header")).to_contain_text(text)
    editor.button("shop.py").click()
    editor.shows_diff(shop.FIRST)
    desk.speaks_plainly()


def try_again(desk):
    """The model is down, then busy, then refuses the key. Each time the work stays, and none is done twice."""
    editor, model = desk.editor, desk.model
    desk.review(shop.TAX)
    model.go_down()
    desk.request_changes(shop.ROUNDING)
    _keeps_its_work(desk, "Failed", "cannot be reached")
    editor.pictures_in_both_themes("failed")

    model.fault = Status(503, "Back soon")
    model.come_up()
    editor.button("Try again").click()
    expect(editor.panel.locator("[data-status=running] .retries")).to_contain_text("is busy or failing")
    editor.picture("retrying")
    _keeps_its_work(desk, "Failed", "Back soon")

    model.fault = None
    desk.set_key("a-key-that-was-revoked")
    editor.button("Try again").click()
    editor.shows("rejected the API key")
    _keeps_its_work(desk, "Failed", "rejected the API key")

    desk.set_key(KEY)
    before = len(model.requests)
    editor.button("Try again").click()
    editor.card_is("Review")
    editor.button("shop.py").click()
    editor.shows_diff(shop.ROUNDED)
    assert [role_of(seen) for seen in model.requests[before:]].count("code") == 1


def limit(desk):
    editor = desk.editor
    editor.configure(**desk.settings("--max-cost", "0.4"))
    desk.review(shop.TAX)
    desk.request_changes(replace(shop.ROUNDING, planning_tokens=45_000))
    editor.card_is("Limit reached")
    desk.speaks_plainly()
    editor.picture("limit")
    editor.button("Stop here").click()
    _keeps_its_work(desk, "Stopped at a limit", "its limit of $0.4")
    editor.shows("This raises the limit to $")
    editor.picture("stopped")
    editor.button("Try again").click()
    editor.card_is("Review")
    editor.shows("rounded to cents")
    editor.configure(**desk.settings())


def permission(desk):
    """A command outside the sandbox is declined with a notice, and asked about once a setting allows that."""
    editor, job = desk.editor, replace(shop.TAX, command="echo hello")
    desk.review(job)
    editor.shows("outside the sandbox, which the settings do not allow")
    expect(editor.button("Open settings")).to_be_visible()
    desk.speaks_plainly()
    editor.picture("declined")

    editor.configure(**desk.settings(), askToLeaveSandbox=True)
    desk.ask(job)
    editor.card_is("Permission")
    expect(editor.panel.locator("pre")).to_contain_text(job.command)
    desk.speaks_plainly()
    editor.picture("permission")
    editor.button("Allow once").click()
    editor.card_is("Review")
    assert any("hello" in result for result in desk.model.requests[-1].results)
    editor.configure(**desk.settings())


def terminal(desk):
    """The view follows a resume, an approval, a commit and an undo in a terminal, also after a reload."""
    editor = desk.editor
    for words in ("init -q", "config user.name Ada", "config user.email ada@example.org", "add .", "commit -qm Begin"):
        subprocess.run(["git", *words.split()], cwd=desk.shop, env=desk.env, check=True)
    desk.model.fault = SpentQuota()
    desk.ask(shop.TAX)
    editor.status_is("Failed")
    desk.speaks_plainly()
    editor.reload()
    editor.status_is("Failed")

    desk.model.fault = None
    desk.terminal("resume", "last", status=3)
    editor.card_is("Review")
    desk.terminal("resume", "last", "--approve", "reviewer.1")
    editor.status_is("Applied")
    desk.terminal("commit", "last")
    editor.shows("adds a commit that reverts")
    editor.picture("committed")
    desk.terminal("undo", "last")
    editor.status_is("Undone")
    editor.reload()
    editor.status_is("Undone")
    expect(editor.button("Undo the change")).to_have_count(0)
    assert contents(desk.shop) == shop.SHOP
