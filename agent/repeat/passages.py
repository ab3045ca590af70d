"""A document as the units in which it is carried over: sentences, headings, table rows, pictures and code."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from agent.documents.blocks import Block
from agent.documents.figures.text.layout import Passage, outline

UnitKind = Literal["sentence", "heading", "header", "row", "picture", "code"]

_GONE = "\0"
_PICTURES = re.compile(r"(?:!\[[^\]]*\]\([^)]*\)\s*)+")
_EMPTIED_LINE = re.compile(rf"^[ \t>]*(?:(?:[-*+]|\d+[.)]|#+)[ \t]+(?:\[[ xX]\] )?)?(?:{_GONE}[ \t]*)+(?:\n|\Z)", re.M)


@dataclass(frozen=True)
class Unit:
    kind: UnitKind
    text: str
    start: int
    end: int
    block: Block

    @property
    def line(self) -> str:
        """With single spaces, so that wrapping makes no difference."""
        return " ".join(self.text.split())


def units_of(text: str) -> list[Unit]:
    return [unit for block, found in outline(text) for unit in _units_in(text, block, found)]


def _units_in(text: str, block: Block, found: list[Passage]) -> Iterator[Unit]:
    def unit(kind: UnitKind, start: int, end: int) -> Unit:
        written = text[start:end].rstrip()
        return Unit(kind, written, start, start + len(written), block)

    if block.kind == "table":
        for (start, end), _ in groupby(cell.block for cell in found):
            yield unit("header" if start == block.rows[0].start else "row", start, end)
    elif block.kind == "heading":
        yield from (unit("heading", heading.start, heading.end) for heading in found)
    elif _PICTURES.fullmatch(block.text(text)):
        yield unit("picture", block.text_start, block.text_end)
    elif found:
        yield from (unit("sentence", sentence.start, sentence.end) for sentence in found)
    elif re.search(r"\w", block.text(text)):
        yield unit("code", block.start, block.end)


def spliced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    """Each span gives way to its new text. One that is emptied takes its bullet, its line or its space with it."""
    pieces, done = [], 0
    for start, end, new in sorted(changes):
        pieces += [text[done:start], new or _GONE]
        done = end
    result = "".join(pieces) + text[done:]
    if _GONE not in result:
        return result
    result = re.sub(rf"{_GONE}[ \t]+|[ \t]*{_GONE}(?![ \t])", "", _EMPTIED_LINE.sub("", result))
    return re.sub(r"\n{3,}", "\n\n", result).strip("\n") + "\n"


def without_emptied_sections(before: str, after: str) -> str:
    """A heading goes when all that stood under it has gone."""
    emptied = _bare_headings(after)
    always_bare = {unit.text for unit in _bare_headings(before)}
    return spliced(after, [(unit.block.start, unit.end, "") for unit in emptied if unit.text not in always_bare])


def _bare_headings(text: str) -> list[Unit]:
    units = units_of(text)
    bare = []
    for unit, following in zip(units, [*units[1:], None], strict=False):
        is_followed = following and (following.kind != "heading" or following.block.level > unit.block.level)
        if unit.kind == "heading" and unit.block.level > 1 and not is_followed:
            bare.append(unit)
    return bare
