"""Three people at the page: with a mouse, on a phone, and with a keyboard alone. A test is written once for all."""

import os
import time
from pathlib import Path

from playwright.sync_api import expect

MOST_TABS = 150
DOUBLE_TAP = 0.45  # seconds, a little more than Chromium allows between its halves
WAY_TO = """target => {
  const focused = document.activeElement;
  if (focused === target) return null;
  return focused.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING ? "Tab" : "Shift+Tab";
}"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def status(page):
    return page.locator(".progress .status")


def approval(id, prompt="Send it?", **fields):
    return {"id": id, "type": "approval", "prompt": prompt} | fields


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content.encode()}


class WithMouse:
    name = "desktop"
    screen = (("viewport", {"width": 1400, "height": 900}),)

    def __init__(self, page):
        self.page = page

    def use(self, control):
        control.click()

    def use_twice(self, control, between):
        """As in a double click, whose second half lands on whatever is there by then."""
        control.click()
        between()
        control.hover()
        self.page.mouse.down(click_count=2)
        self.page.mouse.up(click_count=2)

    def press(self, name):
        self.use(button(self.page, name).first)

    def write(self, label, text, within=None):
        self._type((within or self.page).get_by_label(label), text)

    def _type(self, box, text):
        box.fill(text)

    def tick(self, label):
        self.use(self.page.get_by_label(label, exact=True))

    def choose_kind(self, label):
        self.use(self.page.get_by_role("radio", name=label))

    def select(self, label, words):
        menu = self.page.get_by_role("combobox", name=label)
        menu.select_option(menu.locator("option", has_text=words).first.get_attribute("value"))

    def attach(self, label, *files):
        with self.page.expect_file_chooser() as opened:
            self._open_chooser(label)
        opened.value.set_files(list(files))

    def _open_chooser(self, label):
        self.use(self.page.get_by_text(label))

    def download(self, name, within="main"):
        """The name that it is saved under, and its content."""
        with self.page.expect_download() as download:
            self.use(button(self.page.locator(within), f"Download {name}").first)
        return download.value.suggested_filename, Path(download.value.path()).read_bytes()

    def open_list(self):
        """A wide screen has it open."""

    def answer_dialog(self, name, *, agrees):
        """Presses a button that asks for a second yes, and gives the words that it asks in."""
        asked = []
        self.page.once("dialog", lambda box: (asked.append(box.message), box.accept() if agrees else box.dismiss()))
        self.press(name)
        return asked[0]

    def look(self, name):
        """Checks that the page fits the screen. With JOURNEYMAN_TEST_PICTURES=FOLDER, also saves how it looks."""
        assert self.page.evaluate("() => document.documentElement.scrollWidth") <= self.page.viewport_size["width"]
        if folder := os.environ.get("JOURNEYMAN_TEST_PICTURES"):
            self.page.screenshot(path=Path(folder, f"{name}-{self.name}.png"), full_page=True)


class OnPhone(WithMouse):
    name = "phone"
    screen = (("viewport", {"width": 375, "height": 740}), ("has_touch", True), ("is_mobile", True))
    _tapped = 0

    def use(self, control):
        """Taps that come faster than a person's would be taken for one double tap."""
        self.page.wait_for_timeout(1000 * max(0, self._tapped + DOUBLE_TAP - time.monotonic()))
        control.tap()
        self._tapped = time.monotonic()

    def use_twice(self, control, between):
        self.use(control)
        between()
        expect(control).to_be_enabled()
        control.dispatch_event("click", {"detail": 2})  # what a second tap gives

    def open_list(self):
        self.use(self.page.locator("#history summary"))


class WithKeyboard(WithMouse):
    name = "keyboard"

    def reach(self, control):
        expect(control).to_be_enabled()
        if self.page.evaluate("() => document.activeElement === document.body"):
            self.page.keyboard.press("Tab")
            if self.page.evaluate("() => document.activeElement.matches('#app > .skip')"):
                self.page.keyboard.press("Enter")
        for _ in range(MOST_TABS):
            if not (key := control.evaluate(WAY_TO)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"Tab does not reach {control}")

    def use(self, control):
        self.reach(control)
        self.page.keyboard.press("Enter")

    def use_twice(self, control, between):
        self.use(control)
        between()
        expect(control).to_be_enabled()
        self.page.keyboard.press("Enter")

    def _type(self, box, text):
        self.reach(box)
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.press("Delete")
        self.page.keyboard.insert_text(text)

    def tick(self, label):
        self.reach(self.page.get_by_label(label, exact=True))
        self.page.keyboard.press("Space")

    def choose_kind(self, label):
        self.reach(self.page.get_by_role("radio", checked=True))
        self._step_until(self.page.get_by_role("radio", name=label).is_checked)

    def select(self, label, words):
        self.reach(menu := self.page.get_by_role("combobox", name=label))
        expect(menu).to_contain_text(words)
        self._step_until(lambda: words in menu.locator("option:checked").text_content())

    def _step_until(self, is_there):
        for _ in range(MOST_TABS):
            if is_there():
                return
            self.page.keyboard.press("ArrowDown")
        raise AssertionError("The arrow keys do not reach it")

    def _open_chooser(self, label):
        self.use(self.page.get_by_label(label))


PEOPLE = (WithMouse, OnPhone, WithKeyboard)
