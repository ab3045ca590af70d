"""A PowerPoint file, slide by slide: the title, the shapes in reading order, and the speaker's notes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lxml import etree
from pptx import Presentation

from agent.documents import tiles
from agent.documents.chart_data import chart_pieces
from agent.documents.markdown_rows import markdown_rows
from agent.documents.pieces import BREAK, Piece
from agent.documents.slides.arrangement import Box, Extent, in_reading_order, with_tiles_joined
from agent.documents.word.markup import Element, attribute, children, find, integer, name_of
from agent.documents.word.spans import Form, Span, joined

MOST_SHAPES = 2000  # on one slide
UNTITLED = "Untitled"  # it ends the section of the slide before
TITLES = ("title", "ctrTitle")
FURNITURE = ("sldNum", "dt")
TITLE_BAND = 0.2  # of the slide's height
LARGE_PICTURE = 0.1  # of the slide's area. A smaller one is taken for a logo or an icon.
BULLET = "- "
SOURCES = "Where each figure on this slide came from:"  # the lines that are indented under it claim nothing

Shape = Any


@dataclass(frozen=True)
class Axis:
    """Brings a position within a group to the slide."""

    scale: float = 1
    shift: float = 0

    def extent(self, start: int | None, length: int | None) -> Extent:
        first = (start or 0) * self.scale + self.shift
        return first, first + (length or 0) * self.scale

    def within(self, frame: Element | None, start: str, length: str) -> "Axis":
        def number(holder: str, name: str) -> int:
            return integer(attribute(find(frame, holder), name), 0)

        scale = number("ext", length) / number("chExt", length) if number("chExt", length) else 1
        shift = number("off", start) - number("chOff", start) * scale
        return Axis(self.scale * scale, self.scale * shift + self.shift)


def deck_pieces(path: Path) -> list[Piece]:
    deck = Presentation(str(path))
    width, height = deck.slide_width or 0, deck.slide_height or 0
    slides = (_Slide(slide, number, width, height) for number, slide in enumerate(deck.slides, 1))
    return [piece for slide in slides for piece in slide.pieces()]


class _Slide:
    def __init__(self, slide: Any, number: int, width: int, height: int) -> None:
        self._slide, self._number, self._width, self._height = slide, number, width, height
        self._place = f"slide {number}" + (" (hidden)" if slide.element.get("show") in ("0", "false") else "")
        self._title = self._section = ""

    def pieces(self) -> Iterator[Piece]:
        boxes = list(self._boxes(self._slide.shapes, Axis(), Axis()))
        if len(boxes) > MOST_SHAPES:
            raise ValueError(f"{self._place} has over {MOST_SHAPES:,} shapes")
        if not self._title and (top := self._typed_title(boxes)):
            boxes.remove(top)
            self._title = top.line
        body = [piece for box in in_reading_order(with_tiles_joined(boxes)) for piece in self._pieces_of(box)]
        body += self._notes()
        if self._section:
            yield from (Piece(line + BREAK, self._place) for line in (f"## {self._section}", f"### {self._title}"))
        elif self._title or any(piece.text for piece in body):
            yield Piece(f"{'#' if self._number == 1 else '##'} {self._title or UNTITLED}{BREAK}", self._place)
        yield from body

    def _typed_title(self, boxes: list[Box]) -> Box | None:
        """Many decks have a text box where the title should be: the highest line, with no number right by it."""
        top = min((box for box in boxes if box.lines), key=lambda box: box.down[0], default=None)
        if top is None or not top.line or tiles.is_value(top.line) or top.down[0] > self._height * TITLE_BAND:
            return None
        others = [box for box in boxes if box.lines and not tiles.is_value(box.line)]
        is_largest = top.size > max((box.size for box in others if box is not top), default=0)
        return top if is_largest and top in with_tiles_joined(boxes) else None

    def _boxes(self, shapes: Any, x: Axis, y: Axis) -> Iterator[Box]:
        for shape in shapes:
            element = shape.element
            if any(one.get("hidden") in ("1", "true") for one in element.xpath("./*/p:cNvPr")):
                continue
            if name_of(element) == "grpSp":
                frame = find(element, "grpSpPr", "xfrm")
                yield from self._boxes(shape.shapes, x.within(frame, "x", "cx"), y.within(frame, "y", "cy"))
            elif box := self._filled(shape, Box(x.extent(shape.left, shape.width), y.extent(shape.top, shape.height))):
                yield box

    def _filled(self, shape: Shape, box: Box) -> Box | None:
        element = shape.element
        if name_of(element) == "graphicFrame":
            return replace(box, pieces=self._framed(element))
        if name_of(element) == "pic":
            area = (box.across[1] - box.across[0]) * (box.down[1] - box.down[0])
            is_large = area >= LARGE_PICTURE * self._width * self._height
            return replace(box, pieces=[Piece("", self._place, unread="a picture")]) if is_large else None
        role = next((holder.get("type", "body") for holder in element.iter("{*}ph")), None)
        body = find(element, "txBody")
        if body is None or role in FURNITURE or not (lines := _lines(body)):
            return None
        if role in TITLES and not self._title:
            self._section = lines.pop(0) if len(lines) > 1 and _opens_smaller(body) else ""
            self._title = " ".join(lines)
            return None
        looks = [find(run, "rPr") for run in body.iter("{*}r")]
        size = max((integer(attribute(look, "sz"), 0) / 100 for look in looks), default=0)
        is_bold = bool(looks) and all(attribute(look, "b") in ("1", "true") for look in looks)
        is_list = role == "body" or next(body.iter("{*}buChar", "{*}buAutoNum"), None) is not None
        if len(lines) == 2 or not is_list:
            lines = tiles.as_statements(lines) or lines
        return replace(box, lines=_items(body) if is_list and len(lines) > 1 else lines, size=size, is_bold=is_bold)

    def _framed(self, frame: Element) -> list[Piece]:
        for inside in frame.iter("{*}tbl", "{*}chart", "{*}relIds"):
            if name_of(inside) == "tbl":
                return [Piece(line, self._place) for line in markdown_rows(_rows(inside))]
            if name_of(inside) == "chart":
                return chart_pieces(self._linked(attribute(inside, "id")), f"{self._place}, chart")
            diagram = self._linked(attribute(inside, "dm"))  # SmartArt
            return [Piece(line + BREAK, self._place) for line in _lines(diagram)]
        return [Piece("", self._place, unread="an embedded object")]

    def _linked(self, link_id: str | None) -> Element:
        return etree.fromstring(self._slide.part.related_part(link_id).blob, etree.XMLParser(resolve_entities=False))

    def _pieces_of(self, box: Box) -> list[Piece]:
        if box.is_bold and box.line:
            return [Piece(f"**{box.line}**{BREAK}", self._place)]
        return box.pieces or [Piece(line + BREAK, self._place) for line in box.lines]

    def _notes(self) -> list[Piece]:
        notes = self._slide.notes_slide.notes_placeholder if self._slide.has_notes_slide else None
        lines = [] if notes is None else _said_in_notes(find(notes.element, "txBody"))
        # Their own heading keeps them out of whatever section the slide ended with.
        return [Piece(line + BREAK, f"{self._place}, notes") for line in ["### Notes", *lines] if lines]


def _opens_smaller(title: Element) -> bool:
    """A line in smaller type above a title names the section that the slide is in."""
    sizes = [integer(attribute(find(paragraph, "r", "rPr"), "sz"), 0) for paragraph in children(title, "p")]
    return len(sizes) == 2 and 0 < sizes[0] < sizes[1]


def _said_in_notes(body: Element | None) -> list[str]:
    lines, is_in_sources = [], False
    for paragraph in children(body, "p"):
        own = _lines(paragraph)
        is_in_sources = own == [SOURCES] or (is_in_sources and _level(paragraph) > 0)
        lines += [] if is_in_sources else own
    return lines


def _level(paragraph: Element) -> int:
    return integer(attribute(find(paragraph, "pPr"), "lvl"), 0)


def _lines(body: Element | None) -> list[str]:
    """A forced break stays within its paragraph, unless it parts a number from its label."""
    lines = []
    for paragraph in () if body is None else body.iter("{*}p"):
        parts = _parts(paragraph)
        lines += parts if any(map(tiles.is_value, parts)) and all(map(tiles.is_short, parts)) else [" ".join(parts)]
    return list(filter(None, lines))


def _items(body: Element) -> list[str]:
    items, depth = [], -1
    for paragraph in children(body, "p"):
        if not (text := " ".join(_parts(paragraph))):
            continue
        if find(paragraph, "pPr", "buNone") is not None and not _level(paragraph):
            is_bold = all(attribute(find(run, "rPr"), "b") in ("1", "true") for run in children(paragraph, "r"))
            items.append(f"**{text}**" if is_bold else text)
            depth = -1
        else:
            depth = min(_level(paragraph), depth + 1)
            items.append(f"{'  ' * depth}{BULLET}{text}")
    return items


def _parts(paragraph: Element) -> list[str]:
    spans = []
    for run in paragraph:
        if name_of(run) == "br":
            spans.append(Span("\n"))
        elif name_of(run) in ("r", "fld") and run.get("type") != "slidenum":
            spans.append(Span(run.findtext("{*}t") or "", _form(find(run, "rPr"))))
    return [part.strip() for part in joined(spans).splitlines() if part.strip()]


def _form(look: Element | None) -> Form:
    if attribute(look, "strike") not in (None, "noStrike"):
        return Form.STRUCK
    return Form.SUPERSCRIPT if integer(attribute(look, "baseline"), 0) > 0 else Form.PLAIN


def _rows(table: Element) -> list[list[str]]:
    """A merged cell keeps its text in the file, where nobody sees it."""
    return [
        ["" if cell.get("hMerge") or cell.get("vMerge") else " ".join(_lines(cell)) for cell in children(row, "tc")]
        for row in children(table, "tr")
    ]
