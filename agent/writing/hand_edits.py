"""What a person changed in a document, and putting it back after a model has rewritten that document.

The unit is a sentence, a heading, a table row or a piece of code, so that mending one word does not freeze a whole
paragraph.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Literal

from agent.documents.blocks import Block, Span, blocks, lines_of, title
from agent.documents.figures.text.layout import is_prose
from agent.run.documents import HandEdits

ALIKE = 0.55  # the share of words at which a sentence counts as another's rewording
_SENTENCE = re.compile(r"\S.*?(?:[.!?][\"”’)*_]*(?=\s+[^\sa-z])|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class _Unit:
    kind: Literal["sentence", "heading", "row", "image", "code"]
    text: str  # with single spaces, so that wrapping the lines anew is no edit
    start: int
    end: int
    block: Block
    marker: str = ""  # what opens a sentence's list item or quotation
    name: str = ""  # a row's first cell


def _blocks(text: str) -> list[Block]:
    found = blocks(text, is_prose=partial(is_prose, text))
    return [part for block in found for part in _by_quoted_line(text, block)]


def _by_quoted_line(text: str, block: Block) -> Iterator[Block]:
    """Each line of a quotation stands alone, so that no sentence has a ">" inside it."""
    if block.kind == "paragraph" and block.is_quoted:
        for start, end in lines_of(text, block.start, block.end)[1:]:
            line = text[start:end]
            if line.lstrip().startswith(">"):
                yield replace(block, end=start, text_end=_end_of(text, block.start, start))
                block = replace(block, start=start, text_start=end - len(line.lstrip(" \t>")))
    yield block


def _units(text: str) -> list[_Unit]:
    return [unit for block in _blocks(text) for unit in _units_in(text, block) if re.search(r"\w", unit.text)]


def _units_in(text: str, block: Block) -> Iterator[_Unit]:
    inside = block.text(text)
    whole = (block.start, _end_of(text, block.start, block.end))
    if block.kind == "heading":
        yield _Unit("heading", _one_line(f"{'#' * block.level} {inside}"), *whole, block)
    elif block.kind == "table":
        for row in block.rows:
            end = _end_of(text, row.start, row.end)
            name = text[slice(*row.cells[0])] if row.cells else ""
            yield _Unit("row", _one_line(text[row.start : end]), row.start, end, block, name=name)
    elif block.kind != "paragraph":
        yield _Unit("code", _one_line(text[slice(*whole)]), *whole, block)
    elif inside.startswith("![") and "\n" not in inside and not (block.opens_item or block.is_quoted):
        yield _Unit("image", _one_line(inside), *whole, block)
    else:
        marker = text[block.start : block.text_start]
        for sentence in _SENTENCE.finditer(text, block.text_start, block.text_end):
            yield _Unit("sentence", _one_line(sentence[0]), *sentence.span(), block, marker)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _end_of(text: str, start: int, end: int) -> int:
    """Where these lines end, without the space and the line break after them."""
    return start + len(text[start:end].rstrip())


def find(generated: str, now: str, earlier: HandEdits | None = None) -> HandEdits:
    """The difference between two versions, with the `earlier` edits that still stand."""
    earlier = earlier or HandEdits()
    before = dict.fromkeys(unit.text for unit in _units(generated))
    after = dict.fromkeys(unit.text for unit in _units(now))
    return HandEdits(
        written=[text for text in after if text not in before or text in earlier.written],
        deleted=[text for text in dict.fromkeys([*earlier.deleted, *before]) if text not in after],
    )


def restore(revised: str, edited: str, edits: HandEdits) -> str:
    """`revised` with each sentence that the person wrote in `edited`, and none that they deleted."""
    originals = _units(edited)
    theirs = {unit.text for unit in originals}
    for index, own in enumerate(originals):
        if own.text not in edits.written or _has(revised, own):
            continue
        wording = edited[own.start : own.end]
        candidates = [unit for unit in _units(revised) if unit.text not in theirs]
        twin = max(candidates, key=partial(_likeness, own), default=None)
        if twin and _likeness(own, twin) >= ALIKE:
            revised = revised[: twin.start] + wording + revised[twin.end :]
        else:
            revised = _insert(revised, wording, own, originals[:index])
    while unwanted := next((unit for unit in _units(revised) if unit.text in edits.deleted), None):
        revised = _delete(revised, unwanted)
    return revised


def _has(text: str, own: _Unit) -> bool:
    if own.kind == "row":  # one that was put back without its table is no row
        return own.text in map(_one_line, text.split("\n"))
    return any(unit.text == own.text for unit in _units(text))


def _likeness(own: _Unit, other: _Unit) -> float:
    if own.kind != other.kind:
        return 0
    if own.block.is_heading(1) and other.block.is_heading(1):  # a document has one title
        return 1
    if own.kind == "row" and own.name == other.name:
        return 1
    ours, theirs = (re.findall(r"\w+", unit.text.lower()) for unit in (own, other))
    return SequenceMatcher(None, ours, theirs).ratio()


def _insert(text: str, wording: str, own: _Unit, preceding: list[_Unit]) -> str:
    """After the nearest thing that came before it and is still there."""
    present = {unit.text: unit for unit in reversed(_units(text))}
    before = next((unit for unit in reversed(preceding) if unit.text in present), None)
    if before is None:
        at = _after_title(text) if preceding else 0
        return f"{text[:at]}{own.marker}{wording}\n\n{text[at:]}"
    anchor = present[before.text]
    if own.kind == "sentence" and before.block == own.block:
        return f"{text[: anchor.end]} {wording}{text[anchor.end :]}"
    if own.kind == "row" and anchor.kind == "row":
        at = _after_row(text, anchor)
        return f"{text[:at]}\n{wording}{text[at:]}"
    return _insert_block(text, wording, own, anchor)


def _insert_block(text: str, wording: str, own: _Unit, anchor: _Unit) -> str:
    at = _end_of(text, anchor.block.start, anchor.block.end)
    if own.kind == "heading":  # it must not take over the rest of another section
        later = (block.start for block in _blocks(text) if block.kind == "heading" and block.start >= at)
        at = _end_of(text, 0, next(later, len(text)))
    rest = text[at:]
    if own.marker.strip():
        gap = "\n" if anchor.marker.strip() else "\n\n"
        return f"{text[:at]}{gap}{own.marker}{wording}{rest}"
    if re.match(r"\n[^\n]", rest):
        rest = f"\n{rest}"
    return f"{text[:at]}\n\n{own.marker}{wording}{rest}"


def _after_title(text: str) -> int:
    heading = title(text)
    if heading is None or not text[: heading.end].endswith("\n"):
        return 0
    return len(text) - len(text[heading.end :].lstrip("\n"))


def _after_row(text: str, row: _Unit) -> int:
    """Never between a table's header and its rule."""
    header, *body = row.block.rows
    if row.start != header.start:
        return row.end
    return _end_of(text, header.start, body[0].start if body else row.block.end)


def _delete(text: str, unit: _Unit) -> str:
    if unit.kind != "sentence":
        return _delete_lines(text, (unit.start, unit.end))
    block = unit.block
    left = text[block.text_start : unit.start] + text[unit.end : block.text_end].lstrip()
    if not left:
        return _delete_lines(text, (block.start, block.text_end))
    return text[: block.text_start] + left.rstrip() + text[block.text_end :]


def _delete_lines(text: str, lines: Span) -> str:
    before, after = text[: lines[0]], re.sub(r"\A[ \t]*\r?\n", "", text[lines[1] :])
    if not before or before.endswith("\n\n"):
        after = after.lstrip("\r\n")
    return before + after
