"""Scenes about settings, keys and folders."""

from playwright.sync_api import expect

from editors.vscode.walkthrough import shop
from editors.vscode.walkthrough.desk import contents
from editors.vscode.walkthrough.model import Job, scripted_model
from tests.support.providers import KEY
from tests.support.service import serving


def first_request(desk):
    """With no program and then no key, doing what the view says is enough."""
    editor, model, page = desk.editor, desk.model, desk.editor.page
    desk.set_key(None)
    editor.configure(command=str(desk.shop / "absent"))
    editor.open_file(desk.shop / "rates.json")
    page.keyboard.press("Control+End")
    page.keyboard.press("Enter")  # an unsaved edit
    page.keyboard.press("Control+a")
    editor.command("Journeyman: Ask Journeyman")
    editor.shows("Include rates.json, lines 1–5, 2 problems")
    expect(editor.panel.locator(".where strong")).to_have_text("shop")
    editor.box.fill(shop.TAX.task)
    editor.picture("request")

    editor.button("Send").click()
    editor.dialog("Save and Send")
    editor.shows("was not found")
    assert contents(desk.shop)["rates.json"] == shop.SHOP["rates.json"] + b"\n"
    editor.button("Open settings").click()
    expect(page.locator(".settings-editor")).to_contain_text("Serve Arguments")
    editor.picture("settings")
    editor.close_settings()

    editor.configure(**desk.settings())
    editor.button("Send").click()
    editor.shows("has no model yet")
    editor.button("Open that file").click()
    page.locator(".editor-instance .view-line", has_text="ANTHROPIC_BASE_URL").click()
    editor.picture("no-key")
    page.keyboard.press("Control+End")
    page.keyboard.insert_text(f"ANTHROPIC_API_KEY={KEY}")
    editor.save()
    page.locator(".tab", has_text="rates.json").click()
    editor.shows("Include rates.json, lines 1–5")

    model.job = shop.TAX
    model.may_write.clear()
    editor.button("Send").click()
    expect(editor.panel.locator("[data-status=running]", has_text=shop.TAX.step)).to_contain_text("Asking the model")
    assert '"tax": 0.2' in model.requests[-1].text
    assert "rates.json:2: warning: Duplicate object key" in model.requests[-1].text
    editor.picture("progress")
    editor.button("Cancel").click()
    editor.dialog("Cancel the Run")
    editor.status_is("Cancelled")
    model.may_write.set()


def two_folders(desk):
    """The folder is named and chosen before any work. Its own settings wait for trust, and the view says so."""
    editor, usual = desk.editor, desk.model
    with scripted_model() as own:
        (desk.blog / ".env").write_text(f"ANTHROPIC_BASE_URL={own.url}\n")
        editor.open_workspace(desk.workspace, "blog")
        editor.open_file(desk.shop / "shop.py")
        editor.command("Journeyman: Ask Journeyman")
        chooser = editor.panel.get_by_role("combobox", name="Folder")
        expect(chooser).to_have_value(str(desk.shop))
        editor.shows("Include shop.py")
        editor.box.fill(shop.TYPO.task)
        editor.open_file(desk.blog / "post.md")
        expect(editor.panel.get_by_text("Include")).to_be_hidden()
        expect(chooser).to_have_value(str(desk.shop))
        editor.open_file(desk.shop / "shop.py")
        editor.shows("Include shop.py")
        chooser.select_option(label="blog")
        expect(editor.panel.get_by_text("Include")).to_be_hidden()
        editor.reload()
        expect(chooser).to_have_value(str(desk.blog))
        expect(editor.box).to_have_value(shop.TYPO.task)
        editor.picture("two-folders")

        usual.job = own.job = shop.TYPO
        editor.button("Send").click()
        editor.card_is("Review")
        expect(editor.panel.locator(".folder")).to_contain_text("blog")
        assert "shop.py" not in usual.requests[-1].text
        editor.shows("ignored until you trust them: ANTHROPIC_BASE_URL in .env")
        desk.speaks_plainly()
        editor.picture("untrusted")
        editor.button("Approve").click()
        editor.status_is("Applied")
        assert (contents(desk.blog)["post.md"], contents(desk.shop)) == (b"# Hello\n", shop.SHOP)

        editor.button("Read them").click()
        expect(editor.page.locator(".tab.active")).to_have_text(".env")
        editor.button("Trust them…").click()
        editor.dialog("Trust Them")
        expect(editor.button("Trust them…")).to_have_count(0)
        assert own.requests == []
        own.job = Job("What is the title?", answer="It is at post.md:1.")
        editor.box.fill(own.job.task)
        editor.button("Follow up").click()
        editor.shows("It is at")
        assert "has .env open" not in own.requests[-1].text
        editor.open("folder", desk.shop)


def own_server(desk):
    """One that the user runs is reached with its token, and is never restarted."""
    editor = desk.editor
    env = desk.model.server.env
    with serving(desk.home, "--project", desk.shop, "--model", "anthropic", env=env, cwd=desk.shop) as server:
        editor.configure(serverUrl=server.url)
        desk.ask(shop.QUESTION)
        editor.page.locator(".quick-input-box input[type=password]").fill(server.token)
        editor.page.keyboard.press("Enter")
        editor.status_is("Answered")
        (desk.shop / "journeyman.toml").write_text("max_cost = 1\n")
        editor.box.fill("And the tax?")
        editor.button("Follow up").click()
        editor.shows("Restart it to use them.")
        expect(editor.panel.locator(".task")).to_have_text("And the tax?")
        editor.status_is("Answered")
    editor.shows("The connection to the server was lost")
    editor.picture("lost")
    editor.configure(**desk.settings())
