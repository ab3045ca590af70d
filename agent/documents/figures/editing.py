"""Edits for repair and review. Each takes the text that was checked and returns a new one, to be checked again."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from agent.documents.blocks import Block, Row, lines_of
from agent.documents.figures.marks import insert
from agent.documents.figures.text.layout import Passage, introduces, outline, passages
from agent.errors import InputError
from agent.run.documents import Figure

EMPTY_CELL = "–"


def replace(document: str, figure: Figure, new_text: str) -> str:
    verify(document, [figure])
    new_text = " ".join(new_text.split())
    if _passages_of(document, [figure])[0].kind == "cell":
        new_text = re.sub(r"(?<!\\)\|", r"\\|", new_text)
    return document[: figure.start] + new_text + document[figure.end :]


def mark_assumed(document: str, figures: Sequence[Figure]) -> str:
    verify(document, figures)
    return insert(document, {(figure.end, " (assumed)") for figure in figures})


def remove(document: str, figures: Sequence[Figure]) -> str:
    """Take out the figures' sentences, list items or cells, and any heading, lead-in or table left with nothing."""
    verify(document, figures)
    doomed = set(_passages_of(document, figures))
    if not doomed:
        return document
    parts = [_Part(block, found, _without(document, block, found, doomed)) for block, found in outline(document)]
    # From the end, so that an emptied list empties its lead-in, and that its heading.
    following: Block | None = None
    has_lost = False
    for part in reversed(parts):
        if part.text is not None and has_lost:
            part.text = _after_loss(document, part, following, doomed)
        if part.text is None:
            has_lost = True
        elif part.block.kind != "rule":
            following, has_lost = part.block, False
    return _joined(document, parts)


def verify(document: str, figures: Sequence[Figure]) -> None:
    for figure in figures:
        if document[figure.start : figure.end] != figure.text:
            raise InputError(f"The document has changed since '{figure.text}' was checked. Check it again first.")


def _passages_of(document: str, figures: Sequence[Figure]) -> list[Passage]:
    found = passages(document)
    starts = [passage.start for passage in found]
    return [found[bisect_right(starts, figure.start) - 1] for figure in figures]


@dataclass
class _Part:
    block: Block
    passages: list[Passage]
    text: str | None  # what is left of its lines; None once it has gone


def _without(document: str, block: Block, found: list[Passage], doomed: set[Passage]) -> str | None:
    if doomed.isdisjoint(found):
        return document[block.start : block.end]
    if block.kind == "table":
        return _table_without(document, block, found, doomed)
    kept = [passage for passage in found if passage not in doomed]
    if all(document.startswith(("—", "–"), passage.start) for passage in kept):  # nothing, or a quotation's signature
        return None
    following = dict(zip(found, [*(passage.start for passage in found[1:]), found[-1].end], strict=True))
    body = "".join(document[passage.start : following[passage]] for passage in kept).rstrip()
    for emphasis in ("**", "__"):  # it may have opened or closed in a sentence that went
        if body.count(emphasis) % 2:
            body = "".join(body.rsplit(emphasis, 1))
    return document[block.start : found[0].start] + body + document[found[-1].end : block.end]


def _table_without(document: str, table: Block, found: list[Passage], doomed: set[Passage]) -> str | None:
    cells: dict[int, list[Passage]] = {row.start: [] for row in table.rows}
    for cell in found:
        cells[cell.block[0]].append(cell)
    header, *body = table.rows
    kept = [row for row in body if not _is_emptied(document, cells[row.start], doomed)]
    if body and not kept:
        return None
    rule = document[header.end : body[0].start if body else table.end]
    top, *rest = (_row_without(document, row, cells[row.start], doomed) for row in [header, *kept])
    return top + rule + "".join(rest)


def _is_emptied(document: str, cells: list[Passage], doomed: set[Passage]) -> bool:
    """Whether a row loses its last value."""
    if doomed.isdisjoint(cells):
        return False
    values = (cell for cell in cells if not cell.first and document[cell.start : cell.end] != EMPTY_CELL)
    return doomed.issuperset(values)


def _row_without(document: str, row: Row, cells: list[Passage], doomed: set[Passage]) -> str:
    text = document[row.start : row.end]
    for cell in reversed(cells):
        if cell in doomed:
            text = text[: cell.start - row.start] + EMPTY_CELL + text[cell.end - row.start :]
    return text


def _after_loss(document: str, part: _Part, following: Block | None, doomed: set[Passage]) -> str | None:
    """What stays of a block when all between it and `following` has gone: no heading or lead-in to nothing."""
    block = part.block
    if block.kind == "heading":
        is_emptied = following is None or 0 < following.level <= block.level
        return None if is_emptied else part.text
    kept = [passage for passage in part.passages if passage not in doomed]
    if block.kind != "paragraph" or not kept or not introduces(document[kept[-1].start : kept[-1].end]):
        return part.text
    if following and _belongs_under(block, following):
        return part.text
    return _without(document, block, part.passages, {kept[-1], *doomed})


def _belongs_under(lead: Block, block: Block) -> bool:
    if block.kind == "table":
        return not lead.opens_item or block.depth >= lead.depth
    return block.opens_item and (not lead.opens_item or block.depth > lead.depth)


def _joined(document: str, parts: list[_Part]) -> str:
    """What is left, without the blank lines that set off what has gone."""
    pieces: list[str | None] = []  # blocks, and the lines between them
    done, is_in_list, has_lost = 0, False, False
    for part in parts:
        block, text = part.block, part.text
        pieces += (document[start:end] for start, end in lines_of(document, done, block.start))
        if text and has_lost and block.depth and not is_in_list and text.startswith("    "):
            text = text.lstrip()  # or, with its list gone, it would turn into code
        if text:
            is_in_list = block.depth > 0
        pieces.append(text)
        done, has_lost = block.end, text is None
    pieces += (document[start:end] for start, end in lines_of(document, done, len(document)))
    return _close_gaps(pieces)


def _close_gaps(pieces: list[str | None]) -> str:
    kept: list[str] = []
    is_in_gap = False
    for piece in pieces:
        if piece is None:
            is_in_gap = True
        elif piece.strip():
            kept.append(piece)
            is_in_gap = False
        elif not is_in_gap or (kept and kept[-1].strip()):
            kept.append(piece)
    while is_in_gap and kept and not kept[-1].strip():
        kept.pop()
    return "".join(kept)
