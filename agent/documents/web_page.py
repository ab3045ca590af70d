"""An HTML file as its reader sees it."""

import re
from itertools import pairwise
from pathlib import Path

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from agent.documents import tiles
from agent.documents.blocks import blocks
from agent.documents.decoding import decode
from agent.documents.options import ReadingOptions
from agent.documents.pieces import Piece
from agent.words import clipped_line

NEVER_SHOWN = "head, script, style, template, svg, img"
OWN_NOTES = "[data-journeyman]"  # what the check adds to an annotated copy, which is no part of the document
_HIDING = re.compile(r"display\s*:\s*none", re.IGNORECASE)


def outline_page(path: Path, reading: ReadingOptions) -> list[Piece]:
    """One for each section, since a page has no numbered lines or sheets."""
    text = _markdown(decode(path.read_bytes(), path.name, reading.encoding))
    headings = [block for block in blocks(text) if block.kind == "heading"]
    places = ["at the top", *(f"under “{clipped_line(block.text(text).strip('*'), 40)}”" for block in headings)]
    cuts = pairwise([0, *(block.start for block in headings), len(text)])
    return [Piece(text[start:end], place) for (start, end), place in zip(cuts, places, strict=True)]


def _markdown(source: str) -> str:
    page = BeautifulSoup(source, "lxml")
    for unseen in [*page.select(f"{NEVER_SHOWN}, {OWN_NOTES}, [hidden]"), *page.find_all(style=_HIDING)]:
        unseen.extract()
    for holder in page.find_all(["div", "li", "section", "article", "figure", "dl", "td"]):
        _join_tile(holder)
    converter = MarkdownConverter(heading_style="ATX", strip=["a"], table_infer_header=True, escape_underscores=False)
    try:
        return converter.convert_soup(page).strip()
    except RecursionError:
        return page.get_text("\n")


def _join_tile(holder: Tag) -> None:
    """A tile holds nothing but a few elements, each with one short line."""
    parts = [part for part in holder.children if isinstance(part, Tag) or part.get_text(strip=True)]
    if not 2 <= len(parts) <= tiles.MOST_LINES:
        return
    if not all(isinstance(part, Tag) and not part.find(["div", "p", "li", "tr"]) for part in parts):
        return
    lines = [" ".join(part.get_text().split()) for part in parts]
    statements = tiles.as_statements(list(filter(None, lines)))
    if statements and len(statements) == 1:
        holder.string = statements[0]
