"""Writes a page's look into its elements, where it lasts when the page is pasted into an email."""

import re

from agent import html
from agent.html import Markup

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_RULE = re.compile(r"([^{}]+)\{([^{}]*)\}")


def inlined(body: Markup, stylesheet: str) -> Markup:
    """`stylesheet` is the name of one with plain rules only. An element's own style wins over them."""
    from bs4 import BeautifulSoup  # slow to import, and the server starts without it

    page = BeautifulSoup(body, "html.parser")
    styles: dict[int, dict[str, str]] = {}
    for selector, declarations in _RULE.findall(_COMMENT.sub("", str(html.stylesheet(stylesheet)))):
        for element in page.select(selector):
            styles.setdefault(id(element), {}).update(_properties(declarations))
    for element in page.find_all(True):
        style = styles.get(id(element), {}) | _properties(str(element.get("style", "")))
        if style:
            element["style"] = ";".join(f"{name}:{value}" for name, value in style.items())
        if element.name in ("th", "td"):  # for a program that drops even these styles
            element["align"] = style.get("text-align", "left")
    return Markup(page.decode())


def _properties(declarations: str) -> dict[str, str]:
    pairs = (declaration.partition(":") for declaration in declarations.split(";"))
    return {name.strip(): value.strip() for name, _, value in pairs if value}
