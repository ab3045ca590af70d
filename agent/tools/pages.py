"""A web page as text. A parser can spend minutes and gigabytes on one, so the work is done in a child process."""

import contextlib
import re
from typing import Any
from urllib.parse import urljoin

from agent.engine.confined import TooCostlyError, call_confined, pack
from agent.errors import InputError

SECONDS = 10
MEGABYTES = 512
LARGEST_MARKDOWN = 20 * 2**20  # characters; a page's links grow when they are made absolute
UNSEEN = ("script", "style", "template", "svg", "nav", "img")
PLAIN_NOTE = "[This page is too large to keep its links and layout. This is its plain text.]"


async def page_text(content: bytes, charset: str | None, address: str) -> str:
    limits: dict[str, Any] = {"seconds": SECONDS, "megabytes": MEGABYTES}
    with contextlib.suppress(TooCostlyError):
        if (markdown := await call_confined(as_markdown, pack(content, charset, address), **limits)) is not None:
            return str(markdown)
    try:
        return f"{PLAIN_NOTE}\n\n{await call_confined(as_plain_text, pack(content, charset), **limits)}"
    except TooCostlyError as error:
        raise InputError(f"Reading the page needs {error}. Ask for a smaller one.") from None


def as_markdown(content: bytes, charset: str | None, address: str) -> str | None:
    """None when that is too long."""
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(content, "lxml", from_encoding=charset)
    for unseen in page(UNSEEN):
        unseen.decompose()
    for link in page("a", href=True):
        with contextlib.suppress(ValueError):
            link["href"] = urljoin(address, str(link["href"]))
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
    try:
        markdown = re.sub(r"\n{3,}", "\n\n", converter.convert_soup(page)).strip()
    except RecursionError:  # hundreds of unclosed tags
        return page.get_text("\n", strip=True)
    return markdown if len(markdown) <= LARGEST_MARKDOWN else None


def as_plain_text(content: bytes, charset: str | None) -> str:
    """Builds no tree, so it needs little more memory than the text."""
    from bs4 import UnicodeDammit
    from lxml import etree

    parser = etree.HTMLParser(target=_Text(), huge_tree=True)
    parser.feed(UnicodeDammit(content, [charset] if charset else [], is_html=True).unicode_markup)
    return str(parser.close())


class _Text:
    """A target for lxml's parser."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._hidden = 0

    def start(self, tag: str, attributes: object) -> None:
        self._hidden += tag in UNSEEN
        self._pieces.append("\n")

    def end(self, tag: str) -> None:
        self._hidden -= tag in UNSEEN
        self._pieces.append("\n")

    def data(self, text: str) -> None:
        if not self._hidden:
            self._pieces.append(text)

    def close(self) -> str:
        return "\n".join(filter(None, map(str.strip, "".join(self._pieces).split("\n"))))
