"""Which of the words printed on a page are the label of a box. A PDF says only where each of them is."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

from pypdf import PageObject
from pypdf.generic import ContentStream, NameObject, NumberObject

from agent.documents.pdf.entries import Box, Entry

SHOWS_TEXT = (b"Tj", b"TJ", b"'", b'"')
NO_MOVE = ([NumberObject(number) for number in (1, 0, 0, 1, 0, 0)], b"cm")
BETWEEN_RULES = re.compile(r"(?:(?!_{2}|\.{4}|…| {3})[^\n])+|[_.…]+| +")  # a line to write on ends a label
LETTER_WIDTH, SPACE_WIDTH = 0.5, 0.28  # of the font's size. Only where a piece of text starts is known exactly.
COLUMN_GAP = 3  # font sizes of empty space, which set two texts on a line apart
NEAR = 20  # points between a box and a label that is above it, or after it
SLACK = 3  # points by which a box may overlap its label
TALLEST_LINE = 30  # points. The label of a taller box is beside its top.


@dataclass(frozen=True)
class Words:
    text: str
    left: float
    right: float
    baseline: float
    size: float


class Labels:
    def __init__(self, page: PageObject, entries: list[Entry]) -> None:
        self._words = sorted(_words_on(page), key=lambda words: words.baseline)
        self._entries = sorted(entries, key=_height)

    def of(self, entry: Entry) -> str:
        """Empty where the layout does not say."""
        if entry.box == Box():
            return ""
        if entry.is_ticked is None:
            return self._before(entry) or self._above(entry)
        # In "Yes ☐ No ☒" and in "☐ Yes ☒ No", the last box of the line shows on which side the labels are.
        ticks = [other for other in self._beside(entry) if other.is_ticked is not None]
        last = max(ticks, key=lambda other: other.box.left, default=entry)
        return self._after(entry) if self._after(last) else self._before(entry)

    def _beside(self, entry: Entry) -> list[Entry]:
        """The entries on its line, and itself."""
        box = entry.box
        ends = (bisect_left(self._entries, top, key=_height) for top in (box.bottom, box.top + TALLEST_LINE))
        middle = box.top - min(box.top - box.bottom, TALLEST_LINE) / 2
        return [other for other in self._entries[slice(*ends)] if other.box.bottom <= middle <= other.box.top]

    def _between(self, low: float, high: float) -> list[Words]:
        ends = (bisect_left(self._words, height, key=lambda words: words.baseline) for height in (low, high))
        return self._words[slice(*ends)]

    def _line_of(self, box: Box) -> list[Words]:
        return self._between(max(box.bottom, box.top - TALLEST_LINE) - SLACK, box.top - SLACK)

    def _before(self, entry: Entry) -> str:
        box = entry.box
        others = (other.box.right for other in self._beside(entry) if other.box.left < box.left)
        start = max(others, default=float("-inf"))
        before = (words for words in self._line_of(box) if words.left < box.left - SLACK)
        phrases = _phrases([words for words in before if (words.left + words.right) / 2 >= start])
        return phrases[-1].text if phrases else ""

    def _after(self, entry: Entry) -> str:
        box = entry.box
        others = (other.box.left for other in self._beside(entry) if other.box.left > box.left)
        end = min(others, default=float("inf"))
        phrases = _phrases([words for words in self._line_of(box) if box.right - SLACK <= words.left < end])
        return phrases[0].text if phrases and phrases[0].left - box.right < NEAR else ""

    def _above(self, entry: Entry) -> str:
        """Only text that starts where the box does, and only if none is nearer below, as under a line to sign on."""
        box = entry.box

        def aligned(low: float, high: float) -> list[Words]:
            return [words for words in self._between(low, high) if box.left - NEAR <= words.left < box.right]

        above = aligned(box.top - SLACK, box.top + NEAR)
        if not above:
            return ""
        nearest = above[0].baseline
        below = aligned(box.bottom - NEAR, box.bottom - SLACK)
        if any(box.bottom - words.baseline - words.size * 0.7 < nearest - box.top for words in below):
            return ""
        phrases = _phrases([words for words in above if words.baseline - nearest < 1])
        return phrases[0].text if phrases and phrases[0].left < box.left + NEAR else ""


def _height(entry: Entry) -> float:
    return entry.box.top


def _phrases(line: list[Words]) -> list[Words]:
    """Pieces that follow one another, joined, from left to right. One with no letter, such as "$", is no label."""
    phrases: list[Words] = []
    for words in sorted(line, key=lambda words: (round(words.baseline / -4), words.left)):
        last = phrases[-1] if phrases else None
        if last and abs(words.baseline - last.baseline) < 4 and words.left - last.right < COLUMN_GAP * words.size:
            phrases[-1] = Words(last.text + words.text, last.left, words.right, last.baseline, words.size)
        elif last and abs(words.left - last.left) < SLACK:  # it goes on in a second line
            phrases[-1] = Words(f"{last.text} {words.text}", last.left, words.right, words.baseline, words.size)
        else:
            phrases.append(words)
    tidy = (Words(" ".join(one.text.split()), one.left, one.right, one.baseline, one.size) for one in phrases)
    return sorted((one for one in tidy if any(map(str.isalpha, one.text))), key=lambda one: one.left)


def _words_on(page: PageObject) -> list[Words]:
    found: list[Words] = []

    def visit(text: str, outer: list[float], inner: list[float], font: Any, size: float) -> None:
        across = inner[0] * outer[0] + inner[1] * outer[2]
        upwards = inner[0] * outer[1] + inner[1] * outer[3]
        if across <= 0 or abs(upwards) > across / 100:  # it is turned
            return
        left = inner[4] * outer[0] + inner[5] * outer[2] + outer[4]
        baseline = inner[4] * outer[1] + inner[5] * outer[3] + outer[5]
        size = abs(size) * across
        for piece in BETWEEN_RULES.findall(text):
            narrow = sum(map(piece.count, " ."))
            right = left + size * (LETTER_WIDTH * (len(piece) - narrow) + SPACE_WIDTH * narrow)
            if piece.strip("_.… ") or len(piece) == 1:
                found.append(Words(piece, left, right, baseline, size))
            left = right

    _piece_by_piece(page).extract_text(visitor_text=visit)
    return found


def _piece_by_piece(page: PageObject) -> PageObject:
    """pypdf gives one position for a whole line, but starts afresh at each change of coordinates, even an empty one.

    Embedded drawings are left out, since it gives the positions within them and not those on the page.
    """
    marked = ContentStream(page.get("/Contents"), page.pdf, "bytes")  # each font decodes its own text
    operations = []
    for operands, operator in marked.operations:
        if operator in SHOWS_TEXT:
            operations.append(NO_MOVE)
        if operator != b"Do":
            operations.append((operands, operator))
    marked.operations = operations
    copy = PageObject(page.pdf)
    copy.update(page)
    copy[NameObject("/Contents")] = marked
    return copy
