"""Renders the page's templates, which are in `html/templates/page/`."""

import re
from hashlib import sha256

from agent import html
from agent.html import Markup
from agent.tracer.text import duration, iso, one_line, plain
from agent.words import counted

LONGEST_TEXT = 200_000  # characters of an answer or a question
STYLE_ATTRIBUTE = re.compile(r'(<\w+(?:\s+[\w-]+="[^"]*")*?)\s+style="')


def key(text: str) -> str:
    """Stands for any text where only letters and digits may, as in an element's id."""
    return sha256(html.printable(text).encode()).hexdigest()[:12]


def shortened(text: str) -> str:
    more = len(text) - LONGEST_TEXT
    return f"{text[:LONGEST_TEXT]}\n\n… and {more:,} more characters." if more > 0 else text


def draw(template: str, /, **values: object) -> Markup:
    """The template can also call the functions that are listed here."""
    functions = {function.__name__: function for function in (counted, duration, iso, key, one_line, plain, shortened)}
    return html.render(f"page/{template}", **functions, **values).strip()


def finished(section: str) -> str:
    """The page's policy forbids style attributes, so the script applies them, from `data-style`."""
    return STYLE_ATTRIBUTE.sub(r'\1 data-style="', html.printable(section))
