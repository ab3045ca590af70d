"""How much room text takes, in points.

It is measured in DejaVu Sans, which is wider than the typefaces of slides, so what fits here fits in those.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate

from PIL import ImageFont

from agent.documents.charts.drawing import fonts_folder
from agent.documents.export.deck.content import Paragraph, Row, Spans, Table, Text, text_of
from agent.documents.export.spans import Mark

LINE = 1.22  # a line's height, in sizes of its type
BETWEEN = 0.55  # the same, of the space above a paragraph
INDENT = 1.3  # the same, of a list's level
CELL_SIDE, CELL_TOP = 0.4, 0.3  # the same, of a cell's margins
LONGEST_WORD = 14  # the same, of a word that a column makes room for
BOLD, CODE = 1.12, 0.62
_WORD = re.compile(r"\S+\s*|\s+")


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    def cut(self, height: float, gap: float) -> tuple["Box", "Box"]:
        """Into an upper one of that height, and the rest."""
        return replace(self, height=height), replace(
            self, top=self.top + height + gap, height=self.height - height - gap
        )


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(fonts_folder() / "DejaVuSans.ttf", 1000)


@cache
def _advance(character: str) -> float:
    return 1.05 if unicodedata.east_asian_width(character) in "WF" else _font().getlength(character) / 1000


def _advances(spans: Spans, is_bold: bool) -> list[float]:
    """Of each character, in sizes of the type."""
    found = []
    for span in spans:
        weight = BOLD if is_bold or span.marks & {Mark.STRONG, Mark.FLAG} else 1
        least = CODE if Mark.CODE in span.marks else 0
        found += [max(_advance(character), least) * weight for character in span.text]
    return found


def width_of(spans: Spans, size: float, is_bold: bool = False) -> float:
    return sum(_advances(spans, is_bold)) * size


def line_ends(spans: Spans, width: float, size: float, is_bold: bool = False) -> list[int]:
    """Where in its text each line ends. A word that is wider than a line is broken."""
    text, room = text_of(spans), width / size + 1e-6
    reach = [0.0, *accumulate(_advances(spans, is_bold))]
    after = accumulate(len(span.text) for span in spans)
    forced = {end for span, end in zip(spans, after, strict=True) if Mark.BREAK in span.marks}
    ends, start = [], 0
    for word in _WORD.finditer(text):
        last = word.start() + len(word[0].rstrip())
        if reach[last] - reach[start] > room and word.start() > start:
            ends.append(start := word.start())
        for at in range(word.start() + 1, last):
            if reach[at + 1] - reach[start] > room:
                ends.append(start := at)
        if not forced.isdisjoint(range(last + 1, word.end() + 1)):
            ends.append(start := word.end())
    return [*ends, len(text)]


def sliced(spans: Spans, start: int, end: int) -> Spans:
    kept, at = [], 0
    for span in spans:
        if text := span.text[max(start - at, 0) : max(end - at, 0)]:
            kept.append(replace(span, text=text))
        at += len(span.text)
    return kept


def indent_of(paragraph: Paragraph, size: float) -> float:
    digits = len(str(paragraph.number)) if paragraph.number is not None else 0
    return (paragraph.depth * INDENT + digits * 0.4) * size


def paragraph_height(paragraph: Paragraph, width: float, size: float) -> float:
    lines = line_ends(paragraph.spans, width - indent_of(paragraph, size), size)
    return (len(lines) * LINE + BETWEEN) * size


def text_height(text: Text, width: float, size: float) -> float:
    return sum(paragraph_height(paragraph, width, size) for paragraph in text.paragraphs) - BETWEEN * size


def column_needs(table: Table, size: float) -> list[tuple[float, float]]:
    """For each column, the width that breaks no word and the width that wraps no line."""
    needs = []
    for column in zip(*(row.cells for row in [table.header, *table.rows]), strict=True):
        word = line = size
        for at, cell in enumerate(column):
            advances = _advances(cell.spans, is_bold=at == 0)
            words = (sum(advances[one.start() : one.end()]) for one in re.finditer(r"\S+", text_of(cell.spans)))
            word = max(word, min(max(words, default=0), LONGEST_WORD) * size)
            line = max(line, sum(advances) * size)
        needs.append((word + 2 * CELL_SIDE * size, line + 2 * CELL_SIDE * size))
    return needs


def column_widths(table: Table, width: float, size: float) -> list[float] | None:
    """They fill the width. None if words would be broken."""
    needs = column_needs(table, size)
    least, most = (sum(one) for one in zip(*needs, strict=True))
    if least > width:
        return None
    if most <= width:
        return [line + (width - most) / len(needs) for _, line in needs]
    widths, spare = [word for word, _ in needs], width - least
    by_need = sorted(range(len(needs)), key=lambda at: needs[at][1] - needs[at][0])
    for done, at in enumerate(by_need):  # short cells stay on one line, and long ones share the rest
        given = min(needs[at][1] - needs[at][0], spare / (len(needs) - done))
        widths[at], spare = widths[at] + given, spare - given
    return widths


def cell_line_ends(row: Row, widths: list[float], size: float, is_bold: bool = False) -> list[list[int]]:
    cells = zip(row.cells, widths, strict=True)
    return [line_ends(cell.spans, width - 2 * CELL_SIDE * size, size, is_bold) for cell, width in cells]


def row_height(row: Row, widths: list[float], size: float, is_bold: bool = False) -> float:
    return (max(map(len, cell_line_ends(row, widths, size, is_bold))) * LINE + 2 * CELL_TOP) * size


def row_heights(table: Table, widths: list[float], size: float) -> list[float]:
    return [
        row_height(table.header, widths, size, is_bold=True),
        *(row_height(row, widths, size) for row in table.rows),
    ]
