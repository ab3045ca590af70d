"""Rare punctuation carries the figures' positions through the parser without changing what is bold or italic."""

import re
from collections.abc import Callable, Iterable

from agent.html import Markup
from agent.run.documents import Figure

TAG = re.compile(r"<[^>]*>")
_MARKER = re.compile(r"⸦|⸧|⸨(\d+)⸩")
_FIGURE = re.compile(r"(?:⸦([^⸦⸧<]*)⸧)?⸨(\d+)⸩")


def put_in(text: str, numbered: Iterable[tuple[int, Figure]], encloses: Callable[[Figure], bool]) -> str:
    """Each figure is followed by its number. Only one that it `encloses` is handed to `draw` with its text."""
    characters = ["" if character in "⸦⸧⸨⸩\ufeff" else character for character in text]
    for number, figure in numbered:
        if encloses(figure):
            characters[figure.start] = "⸦" + characters[figure.start]
            characters[figure.end - 1] += "⸧"
        characters[figure.end - 1] += f"⸨{number}⸩"
    return "".join(characters)


def taken_out(text: str) -> str:
    return _MARKER.sub("", text)


def numbers_in(body: Markup) -> list[int]:
    """Of the figures that `drawn` draws."""
    return [int(number) for number in _MARKER.findall(_outside_tags(body)) if number]


def drawn(body: Markup, draw: Callable[[int, Markup], Markup]) -> Markup:
    """`draw` gets a figure's number and its text, which is a piece of the rendered body and so is escaped already."""
    marked = _FIGURE.sub(lambda match: draw(int(match[2]), Markup(match[1] or "")), _outside_tags(body))
    return Markup(taken_out(marked))


def _outside_tags(body: Markup) -> str:
    """A marker inside a tag, as in an image's description, only goes."""
    return TAG.sub(lambda tag: taken_out(tag[0]), str(body))
