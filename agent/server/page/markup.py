"""Small pieces of HTML. Whatever is called `text` is escaped here; whatever is called `html` was by the caller."""

import re
from collections.abc import Iterable
from hashlib import sha256
from html import escape
from pathlib import Path

from agent.documents.export.html import render
from agent.documents.export.source import parse
from agent.html import printable

LONGEST_TEXT = 200_000  # characters of an answer or a question


def key(text: str) -> str:
    """Stands for any text where only letters and digits may, as in an element's id."""
    return sha256(printable(text).encode()).hexdigest()[:12]


def clipped(text: str) -> str:
    more = len(text) - LONGEST_TEXT
    return f"{text[:LONGEST_TEXT]}\n\n… and {more:,} more characters." if more > 0 else text


def listing(html: Iterable[str], name: str = "", tag: str = "ul") -> str:
    items = "".join(f"<li>{item}</li>" for item in html)
    return f'<{tag} class="{name}">{items}</{tag}>' if items else ""


def notes(texts: Iterable[str], tone: str = "warn") -> str:
    return "".join(f'<p class="note {tone}">{escape(text)}</p>' for text in texts)


def disclosure(name: str, summary_html: str, html: str, *, is_open: bool = False, look: str = "") -> str:
    """The id lets the page keep it open or closed, as the reader left it, when it is drawn again."""
    return (
        f'<details id="x{key(name)}" class="{look}"{" open" * is_open}>'
        f'<summary id="s{key(name)}">{summary_html}</summary>{html}</details>'
    )


def download(text: str, address: str, name: str) -> str:
    """A button, since a link cannot carry the token."""
    target = f'data-download="{escape(address)}" data-name="{escape(name)}"'
    return f'<button type="button" class="small" {target} aria-label="Download {escape(name)}">{escape(text)}</button>'


def prose(text: str, folder: Path) -> str:
    return f'<div class="prose">{demoted(render(parse(text, folder)))}</div>'


def demoted(html: str) -> str:
    """A document's headings rank below the page's own."""
    return re.sub(r"(</?h)([1-6])>", lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}>", html)


def finished(html: str) -> str:
    """The page's policy forbids style attributes, so the script applies them, from `data-style`."""
    return printable(re.sub(r'(<\w+(?:\s+[\w-]+="[^"]*")*?)\s+style="', r'\1 data-style="', html))
