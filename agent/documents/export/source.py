"""Reads a model's Markdown under the rules that every format shares: what may be a link, and what an image."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from markdown_it.token import Token

from agent.documents.blocks import parser
from agent.documents.charts.carrying import taken_apart
from agent.documents.charts.chart import Chart
from agent.documents.charts.describing import alternative_text
from agent.run.documents import Figure

MAX_IMAGE_BYTES = 20 << 20

_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")  # Word refuses a file that holds one
SAFE_LINK = re.compile(r"https?://|mailto:|#", re.IGNORECASE)
_NUMERIC = re.compile(r"[-−+~≈<>(]*[$€£¥₹]?\s?-?\d[\d.,\s]*(?:%|[KMBkx×€]|pp)?\)?(?:\s*[(\[].*)?")


@dataclass(frozen=True, slots=True)
class Image:
    name: str  # its path below the document's folder
    content: bytes
    media_type: str
    chart: Chart | None = None  # what it shows, if Journeyman drew it. `content` is without that data.


@dataclass(frozen=True)
class CleanDocument:
    """What a format is written from. It has no list of sources, and each unsupported figure is flagged."""

    text: str  # as the model wrote it, so its links and images are not safe
    tokens: list[Token]  # from `parse`, and the format's own to change
    title: str
    folder: Path  # where its images are
    figures: Sequence[Figure] = ()  # their lines are those of `text`, and their positions are not
    templates: Mapping[str, bytes] = field(default_factory=dict)  # see `templates.py`


@dataclass(frozen=True)
class Copy:
    """What a format writes."""

    content: bytes
    beside: dict[str, bytes] = field(default_factory=dict)  # files that it refers to, by their paths from it
    warnings: list[str] = field(default_factory=list)  # of what the format could not show


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")  # the name of the document, or of an input, may not be valid UTF-8


def parse(text: str, folder: Path) -> list[Token]:
    """Tokens that are safe to render. Each image that remains has its `Image` in `meta["image"]`."""
    tokens = parser().parse(text)
    for token in tokens:
        if token.children:
            token.children = _safe_inline(token.children, folder)
        for part in (token, *(token.children or ())):
            part.content = _CONTROLS.sub("", part.content)
    _align_numbers(tokens)
    return tokens


def title_of(tokens: list[Token]) -> str:
    headings = (tokens[index + 1] for index, token in enumerate(tokens) if token.type == "heading_open")
    return next(("".join(child.content for child in heading.children or ()) for heading in headings), "")


def load_image(target: str, folder: Path) -> Image | None:
    """A PNG, JPEG or GIF inside the folder. Links are resolved first, so none leads out of it."""
    try:
        path = (folder / unquote(target)).resolve()
        if not (path.is_relative_to(folder.resolve()) and path.is_file() and path.stat().st_size <= MAX_IMAGE_BYTES):
            return None
        content = path.read_bytes()
    except (OSError, ValueError, RuntimeError):
        return None
    kind = next((kind for signature, kind in _SIGNATURES.items() if content.startswith(signature)), None)
    if kind is None:
        return None
    picture, chart = taken_apart(content)
    return Image(path.relative_to(folder.resolve()).as_posix(), picture, kind, chart)


def left_out(description: str) -> str:
    return f"[image not included: {description}]" if description else "[image not included]"


def _safe_inline(children: list[Token], folder: Path) -> list[Token]:
    kept: list[Token] = []
    refused = False
    for index, child in enumerate(children):
        if child.type == "link_open" and not SAFE_LINK.match(str(child.attrs["href"])):
            refused = True
        elif child.type == "link_close" and refused:
            refused = False
        elif child.type == "image":
            kept.append(_safe_image(child, folder))
        elif child.type == "softbreak" and _starts_own_line(children, index):
            kept.append(Token("hardbreak", "br", 0))
        else:
            kept.append(child)
    return kept


def _safe_image(token: Token, folder: Path) -> Token:
    """Its content is its alternative text."""
    image = token.meta["image"] = load_image(str(token.attrs["src"]), folder)
    if image is None:
        return Token("text", "", 0, content=left_out(token.content))
    if image.chart:
        token.content = alternative_text(image.chart, token.content)
        token.children = [Token("text", "", 0, content=_CONTROLS.sub("", token.content))]
    return token


def _starts_own_line(children: list[Token], index: int) -> bool:
    """Writers mean "**To:** ..." lines, a signature and a sign-off to stay on lines of their own."""
    following = next(
        (child for child in children[index + 1 : index + 3] if child.type != "text" or child.content), None
    )
    before = children[index - 1].content
    signs_off = len(before) < 20 and before.endswith(",") and before[0].isupper()
    return signs_off or bool(following and (following.type == "strong_open" or following.content.startswith("—")))


def _align_numbers(tokens: list[Token]) -> None:
    """Right-align columns of numbers, unless the table says otherwise."""
    columns: dict[int, list[tuple[Token, str]]] = {}
    position = 0
    for index, token in enumerate(tokens):
        if token.type == "tr_open":
            position = 0
        elif token.type in ("th_open", "td_open"):
            text = "".join(child.content for child in tokens[index + 1].children or ())
            columns.setdefault(position, []).append((token, re.sub(r"⸦|⸨\d+⸩|⸧", "", text)))
            position += 1
        elif token.type == "table_close":
            for number, cells in columns.items():
                values = [text for _, text in cells[1:] if text.strip("-–— ") not in ("", "n/a")]
                if number and values and all(map(_NUMERIC.fullmatch, values)):
                    for cell, _ in cells:
                        cell.attrs.setdefault("style", "text-align:right")
            columns = {}
