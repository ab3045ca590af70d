"""What goes on which slide, where and how large, so that nothing overflows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.documents.export.deck import measuring
from agent.documents.export.deck.content import (
    Item,
    Paragraph,
    Picture,
    Section,
    Spans,
    Table,
    Text,
    add,
    marked,
    text_of,
)
from agent.documents.export.deck.look import Area, Layout, Look
from agent.documents.export.deck.measuring import LINE, Box
from agent.documents.export.deck.splitting import split_table, split_text
from agent.documents.export.spans import Mark, Span
from agent.errors import InputError

MOST_SLIDES = 500
# In points, on a slide that is 7.5 inches high.
TEXT_SIZES, UNDER_SIZES, TABLE_SIZES, HEAT_SIZES = (22, 20, 18, 16), (16, 14), (16, 14, 13, 12, 11), (12, 11, 10, 9)
SMALL_TITLE, SMALLEST_TITLE, ABOVE_TITLE, CAPTION, GAP = 24, 16, 13, 14, 10
SMALLEST_PICTURE = (330, 200)
SHORT_TEXT = 0.2  # the share of the height that a text may take, and still go under a picture for choice
CONTINUED = Span(" (continued)")


@dataclass(frozen=True)
class Placed:
    item: Item
    box: Box
    size: float  # of its type
    area: Area | None  # whose placeholder it takes
    widths: list[float] = field(default_factory=list)  # of a table's columns


@dataclass(frozen=True)
class Title:
    paragraph: Paragraph
    size: float
    above: Paragraph | None = None
    above_size: float = 0
    is_cut: bool = False


@dataclass(frozen=True)
class Page:
    layout: Layout
    title: Title
    placed: list[Placed]


def pages_of(sections: list[Section], look: Look) -> list[Page]:
    pages = []
    for page in _Fitter(look, sections).pages():
        pages.append(page)
        if len(pages) > MOST_SLIDES:
            raise InputError(f"It would take over {MOST_SLIDES} slides. Export it as PDF or Word, or shorten it.")
    return pages


def caption_height(size: float) -> float:
    """Of the line above a heat map."""
    return size * LINE * 2


class _Fitter:
    def __init__(self, look: Look, sections: list[Section]) -> None:
        """Titles share one size, unless that would be small. Text is smaller than they are."""
        self._look, self._scale, self._sections = look, look.scale, sections
        (self._whole,) = look.single.areas
        area = look.single.title
        sizes = [_title(section, area, area.size, self._scale).size for section in sections[1 : MOST_SLIDES + 1]]
        self._title_size = max(min(sizes, default=area.size), min(SMALL_TITLE * self._scale, area.size))
        self._text_sizes = [size for size in TEXT_SIZES[:-1] if (size + 4) * self._scale <= self._title_size]
        self._text_sizes.append(TEXT_SIZES[-1])

    def pages(self) -> Iterator[Page]:
        (opening, *sections), cover = self._sections, self._look.cover
        items, under, title = opening.items, None, _title(opening, cover.title, cover.title.size, self._scale)
        if items and cover.areas and isinstance(items[0], Text) and not any(one.depth for one in items[0].paragraphs):
            under = self._fitted(items[0], cover.areas[0].box, cover.areas[0], TEXT_SIZES + UNDER_SIZES)
        yield Page(cover, title, [under] if under else [])
        if (rest := items[1:] if under else items) or title.is_cut:
            yield from self._section(replace(opening, items=rest))
        for section in sections:
            yield from self._section(section)

    def _section(self, section: Section) -> Iterator[Page]:
        items = list(section.items)
        layouts = [layout for layout in (self._look.single, self._look.double) if layout]
        continued = replace(section, title=replace(section.title, spans=[*section.title.spans, CONTINUED]))
        if any(_title(section, layout.title, self._title_size, self._scale).is_cut for layout in layouts):
            whole = [marked(one, Mark.STRONG) for one in (section.above, section.title) if one]
            items, later = [Text(whole)], items
            for item in later:
                add(items, item)
        for at, (layout, placed) in enumerate(self._bodies(items) if items else [(self._look.single, [])]):
            yield Page(
                layout, _title(continued if at else section, layout.title, self._title_size, self._scale), placed
            )

    def _bodies(self, items: list[Item]) -> Iterator[tuple[Layout, list[Placed]]]:
        at = 0
        while at < len(items):
            pieces = self._alone(items[at])
            pair = self._together(pieces[-1].item, items[at + 1]) if at + 1 < len(items) else None
            yield from ((self._look.single, [piece]) for piece in (pieces[:-1] if pair else pieces))
            yield from [pair] if pair else []
            at += 2 if pair else 1

    def _alone(self, item: Item) -> list[Placed]:
        area, box = self._whole, self._whole.box
        if isinstance(item, Picture):
            return [Placed(item, box, CAPTION * self._scale, area)]
        if placed := self._fitted(item, box, area):
            return [placed]
        if isinstance(item, Text):
            size = TEXT_SIZES[-1] * self._scale
            return [Placed(piece, box, size, area) for piece in split_text(item, area.inside(box), size)]
        size = (HEAT_SIZES[-1] if item.of else TABLE_SIZES[-2]) * self._scale
        room = replace(box, height=box.height - self._above(item))
        return [Placed(piece, box, size, area, widths) for piece, widths in split_table(item, room, size)]

    def _together(self, first: Item, second: Item) -> tuple[Layout, list[Placed]] | None:
        """A picture stands beside all but a few lines. A table keeps its full width if it can."""
        if isinstance(first, Text) and isinstance(second, Text):
            return None
        stacked, beside = self._stacked(first, second), self._beside(first, second)
        has_picture = isinstance(first, Picture) or isinstance(second, Picture)
        texts = [one for one in (stacked[1] if stacked else []) if isinstance(one.item, Text)]
        is_short = any(one.box.height <= SHORT_TEXT * self._whole.box.height for one in texts)
        return (beside or stacked) if has_picture and not is_short else (stacked or beside)

    def _beside(self, first: Item, second: Item) -> tuple[Layout, list[Placed]] | None:
        if (layout := self._look.double) is None:
            return None
        left, right = (
            self._fitted(item, area.box, area, self._text_sizes[-3:], may_wrap=False)
            for item, area in zip((first, second), layout.areas, strict=True)
        )
        return (layout, [left, right]) if left and right else None

    def _stacked(self, first: Item, second: Item) -> tuple[Layout, list[Placed]] | None:
        """The text, or else a table, takes the height that it needs and the placeholder. The other has the rest."""
        box, gap = self._whole.box, GAP * self._scale
        leads = isinstance(first, Text) or (isinstance(first, Table) and not isinstance(second, Text))
        firm, other = (first, second) if leads else (second, first)
        if isinstance(firm, Picture):
            return None
        for size in UNDER_SIZES if isinstance(firm, Text) else TABLE_SIZES[1:]:
            if not (own := self._sized(firm, box, self._whole, size * self._scale)):
                continue
            height = self._height(own)
            upper, lower = box.cut(height if leads else box.height - height - gap, gap)
            if not (rest := self._fitted(other, lower if leads else upper, None)):
                continue
            if leads:
                return self._look.single, [replace(own, box=upper), rest]
            if isinstance(other, Table):  # the text follows it closely
                lower = box.cut(self._height(rest), gap)[1]
            return self._look.single, [rest, replace(own, box=lower)]
        return None

    def _fitted(
        self, item: Item, box: Box, area: Area | None, text_sizes: Sequence[int] = (), may_wrap: bool = True
    ) -> Placed | None:
        """In the largest type that fits. A table takes a smaller one if no row then wraps."""
        if isinstance(item, Picture):
            width, height = (length * self._scale for length in SMALLEST_PICTURE)
            fits = box.width >= width and box.height >= height
            return Placed(item, box, CAPTION * self._scale, area) if fits else None
        sizes = (text_sizes or self._text_sizes) if isinstance(item, Text) else HEAT_SIZES if item.of else TABLE_SIZES
        fitting = [placed for size in sizes if (placed := self._sized(item, box, area, size * self._scale))]
        if isinstance(item, Table):
            fitting = [placed for placed in fitting if not _wraps(item, placed)] or (fitting if may_wrap else [])
        return next(iter(fitting), None)

    def _sized(self, item: Text | Table, box: Box, area: Area | None, size: float) -> Placed | None:
        widths = measuring.column_widths(item, box.width, size) if isinstance(item, Table) else []
        if widths is None:
            return None
        placed = Placed(item, box, size, area, widths)
        return placed if self._height(placed) <= box.height else None

    def _height(self, placed: Placed) -> float:
        if isinstance(placed.item, Table):
            return self._above(placed.item) + sum(measuring.row_heights(placed.item, placed.widths, placed.size))
        assert isinstance(placed.item, Text) and placed.area
        inside = placed.area.inside(placed.box)
        return measuring.text_height(placed.item, inside.width, placed.size) + placed.box.height - inside.height

    def _above(self, table: Table) -> float:
        return caption_height(CAPTION * self._scale) if table.of else 0


def _title(section: Section, area: Area, size: float, scale: float) -> Title:
    """In that size or less. One that is too long for its place is cut, and then stands whole in the slide's body."""
    spans, small, height = section.title.spans, ABOVE_TITLE * scale, area.inside(area.box).height
    room = height - (len(_title_lines(section.above.spans, area, small)) * LINE * small if section.above else 0)
    smallest = min(size, SMALLEST_TITLE * scale)
    while size >= smallest:
        if len(_title_lines(spans, area, size)) * LINE * size <= room:
            return Title(section.title, size, section.above, small)
        size -= 1
    ends = _title_lines(spans, area, smallest)[: max(int(height / (LINE * smallest)), 1)]
    if ends[-1] < len(text_of(spans)):  # before any figure, so that none is left without its flag or its meaning
        shown = re.split(r"\d", text_of(spans)[: max(ends[-1] - 2, 0)])[0]
        spans = [Span(f"{shown.rpartition(' ')[0] or shown}…")]
    return Title(replace(section.title, spans=spans), smallest, is_cut=True)


def _title_lines(spans: Spans, area: Area, size: float) -> list[int]:
    shown = [replace(span, text=span.text.upper()) for span in spans] if area.is_in_capitals else spans
    return measuring.line_ends(shown, area.inside(area.box).width, size, is_bold=True)


def _wraps(table: Table, placed: Placed) -> bool:
    return any(
        len(ends) > 1 for row in table.rows for ends in measuring.cell_line_ends(row, placed.widths, placed.size)
    )
