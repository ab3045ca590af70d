"""The HTML copy, in a browser, after what mail programs do to it."""

import pytest
from bs4 import BeautifulSoup
from PIL import Image

from agent.documents.export.files import export
from agent.documents.figures import Evidence, check
from tests.support.browser import chromium

UPDATE = """# Update

Margin was 61.3%.

| Plan | State | Seats |
|---|:-:|---|
| Pro | open | 1,200 |

![MRR by month](chart.png)

![Logo](logo.png)
"""
LOOK = """root => {
  const style = selector => getComputedStyle(root.querySelector(selector));
  const flag = [...root.querySelectorAll("p span")].findLast(span => span.textContent == "[unsupported]");
  return {
    aligned: [...root.querySelectorAll("th, td")].map(cell => getComputedStyle(cell).textAlign.split("-").at(-1)),
    cell: [style("td").borderBottomWidth, style("td").paddingLeft, style("table").borderCollapse],
    header: style("th").backgroundColor,
    typefaces: ["h1", "p", "td"].map(selector => style(selector).fontFamily.split(", ").at(-1)),
    flag: [getComputedStyle(flag).color, getComputedStyle(flag).backgroundColor],
    pictures: [...root.querySelectorAll("img")].map(image => [image.alt, image.width, image.height]),
  };
}"""
EXPECTED = {
    "aligned": ["left", "center", "right"] * 2,
    "cell": ["1px", "12px", "collapse"],
    "header": "rgb(245, 247, 250)",
    "typefaces": ["sans-serif"] * 3,
    "flag": ["rgb(163, 35, 27)", "rgb(253, 229, 226)"],
    "pictures": [["MRR by month", 680, 340], ["Logo", 90, 30]],
}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    Image.new("RGB", (1280, 640)).save(folder / "chart.png")
    Image.new("RGB", (90, 30)).save(folder / "logo.png")
    (folder / "update.md").write_text(UPDATE)
    return export(folder / "update.md", check(UPDATE, Evidence()), folder / "out", ["html"])[0]


def received(copy, *dropped):
    page = BeautifulSoup(copy.read_text(), "lxml")
    for element in page.find_all(True):
        element.attrs = {name: value for name, value in element.attrs.items() if name not in dropped}
    return page.main.decode_contents()


def test_its_look_lasts_without_the_head_and_through_the_clipboard(copy):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.set_content(received(copy, "class", "id"))
        assert page.locator("body").evaluate(LOOK) == EXPECTED
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.goto(copy.as_uri())
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.press("ControlOrMeta+c")
        page.goto("about:blank")
        page.set_content("<div contenteditable style='font-family: serif'></div>")
        message = page.locator("[contenteditable]")
        message.press("ControlOrMeta+v")
        page.wait_for_function("document.images.length == 2 && [...document.images].every(image => image.complete)")
        assert message.evaluate(LOOK) == EXPECTED


def test_alignment_widths_and_flags_last_with_no_styles_at_all(copy):
    page = BeautifulSoup(received(copy, "class", "style"), "lxml")
    assert [cell["align"] for cell in page.select("td")] == ["left", "center", "right"]
    assert [image["width"] for image in page.select("img")] == ["680", "90"]
    assert page.p.get_text() == "Margin was 61.3% [unsupported]."
