"""Cuts a document's blocks into the passages that are checked and edited, keeping every position in the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from agent.documents.blocks import Block, Row, Span, blocks, lines_of

PassageKind = Literal["prose", "item", "quote", "heading", "cell"]

BOLD_LEVEL = 7  # a line that is all in bold heads what follows it, below any real heading
PROSE_LANGUAGES = ("markdown", "md", "text", "txt", "plaintext")

_BOLD = re.compile(r"\s*(\*\*|__)(?:(?!\1).)+\1:?\s*$")
_CHECKBOX = re.compile(r"\[[ xX]\][ \t]+")
_MAY_BE_CODE = re.compile(r"^\s*(?:select|with|def|import|from|class|\$|pip|[\w.]+ ?[=(])|[{};]\s*$", re.I | re.M)
_OPENS_AS_CODE = re.compile(r"(?:SELECT|WITH|select|def|import|from \S+ import|pip|\$|[a-z_][\w.]* =) |[a-z_][\w.]*\(")
_NUMBERING = re.compile(r"[*_]*(?:\d{1,2}(?:\.\d{1,2})*[.):]|\d(?:\.\d{1,2})*(?= +[A-Z][a-z]))[ \t]+")
_COUNTS_ROWS = re.compile(r"(?i)#|no\.?|rank|step|phase|week|day|month|id|")
_SENTENCE_END = re.compile(r"[.!?][\"”’)*_]*(\s+)(?=[^a-z\s])")
_ABBREVIATION = re.compile(
    r"\b(?:vs|e\.g|i\.e|approx|ca|est|No|Fig|Inc|Mrs?|Ms|Dr|U\.S|Mio|Mrd|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)$"
)
_QUOTED = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”')


@dataclass(frozen=True, slots=True)
class Passage:
    """A sentence, a heading or a table cell."""

    start: int
    end: int
    kind: PassageKind
    block: Span  # the whole lines of its paragraph, list item, heading or table row
    sections: tuple[str, ...] = ()  # the headings above it, outermost first, without the document's title
    lead: str = ""  # what introduces its list or table: "Our targets:", or the item it is nested in
    column: str = ""  # a cell's header
    row: str = ""  # the other cells of its row
    first: bool = False  # a row's first cell or a header cell, which names other cells


def passages(document: str, *, is_source: bool = False) -> list[Passage]:
    """`is_source`: the text is an input or a result, in which indentation never means code."""
    return [passage for _, found in outline(document, is_source=is_source) for passage in found]


def outline(document: str, *, is_source: bool = False) -> list[tuple[Block, list[Passage]]]:
    """Each block with its passages. Code has none."""
    cutter = _Cutter(document)
    found = blocks(document, is_prose=partial(is_prose, document, is_source=is_source))
    return [(part, cutter.passages(part)) for block in found for part in _with_bold_headings(document, block)]


def is_prose(document: str, code: Block, *, is_source: bool = False) -> bool:
    """Prose in a code block is still read, or a fence around a whole document would hide it."""
    if code.kind == "indented code":  # often by accident, so it takes more to count as code
        return is_source or not _OPENS_AS_CODE.match(code.text(document))
    if code.language:
        return code.language.lower() in PROSE_LANGUAGES
    return not _MAY_BE_CODE.search(code.text(document))


def _with_bold_headings(document: str, block: Block) -> Iterator[Block]:
    """Splits a paragraph at each line that is all in bold, which is a heading unless it is a sentence."""
    if block.kind != "paragraph":
        yield block
        return
    rest = block
    for start, end in lines_of(document, block.start, block.end):
        line = document[start:end]
        if not _BOLD.match(line):
            continue
        if start > rest.start:
            yield replace(rest, end=start, text_end=start)
            rest = replace(rest, start=start, text_start=start, opens_item=False)
        if not line.rstrip("*_ \r\n").endswith("."):
            yield replace(rest, kind="heading", level=BOLD_LEVEL, end=end, text_end=start + len(line.rstrip()))
            rest = replace(rest, start=end, text_start=end)
    if rest.start < rest.end:
        yield rest


class _Cutter:
    """Takes a document's blocks in order, and keeps track of the headings and lead-ins above each."""

    def __init__(self, document: str) -> None:
        self._document = document
        self._headings: list[tuple[int, str]] = []  # by level
        self._leads: list[tuple[int, str]] = []  # by depth in a list
        self._has_begun = False

    def passages(self, block: Block) -> list[Passage]:
        if not re.search(r"\w", block.text(self._document)):
            return []
        match block.kind:
            case "heading":
                found = [self._heading(block)]
            case "table":
                found = self._table(block)
            case "paragraph":
                found = self._paragraph(block)
            case _:
                return []
        self._has_begun = True
        return found

    @property
    def _sections(self) -> tuple[str, ...]:
        return tuple(text for _, text in self._headings)

    def _heading(self, block: Block) -> Passage:
        start, end = _after(_NUMBERING, self._document, block), block.text_end
        self._headings = [(level, text) for level, text in self._headings if level < block.level]
        self._leads = []
        passage = Passage(start, end, "heading", (block.start, block.end), self._sections)
        is_short = len(self._document[block.start : end].split()) <= 3  # "# Targets" heads a section, even at the top
        if block.level > 1 or self._has_begun or is_short:
            self._headings.append((block.level, self._document[start:end]))
        return passage

    def _paragraph(self, block: Block) -> list[Passage]:
        kind: PassageKind = "quote" if block.is_quoted else "prose"
        start, depth = block.text_start, 0
        if block.opens_item:
            kind, start, depth = "item", _after(_CHECKBOX, self._document, block), block.depth
        self._leads = [(outer, text) for outer, text in self._leads if outer < depth]
        lead = self._leads[-1][1] if self._leads else ""
        spans = list(_sentences(self._document, start, block.text_end))
        last = self._document[slice(*spans[-1])]
        if block.opens_item or introduces(last):
            self._leads.append((depth, last))
        return [Passage(*span, kind, (block.start, block.end), self._sections, lead) for span in spans]

    def _table(self, block: Block) -> list[Passage]:
        lead = self._leads[0][1] if self._leads else ""
        self._leads = []
        top, *body = block.rows
        header = [self._document[start:end] for start, end in top.cells]
        found = list(self._cells(top, [], lead))
        for row in body:
            found += self._cells(row, header, lead)
        return found

    def _cells(self, row: Row, header: list[str], lead: str) -> Iterator[Passage]:
        texts = [self._document[start:end] for start, end in row.cells]
        # A sentence right under a table is one more row of it, and names no other cell.
        has_label = "|" in self._document[row.start : row.end]
        for number, (start, end) in enumerate(row.cells):
            column = header[number] if number < len(header) else ""
            is_row_number = number == 0 and texts[0].isdecimal() and _COUNTS_ROWS.fullmatch(column)
            if start == end or is_row_number:
                continue
            others = " | ".join(texts[:number] + texts[number + 1 :]) if header else ""
            is_first = not header or (number == 0 and has_label)
            yield Passage(start, end, "cell", (row.start, row.end), self._sections, lead, column, others, is_first)


def introduces(sentence: str) -> bool:
    """Whether it leads in to a list or a table."""
    return sentence.rstrip("*_").endswith(":")


def _after(opening: re.Pattern[str], document: str, block: Block) -> int:
    """Where the block's text starts, leaving out what it opens with if that matches."""
    match = opening.match(document, block.text_start, block.text_end)
    return match.end() if match and document[match.end() : block.text_end].strip() else block.text_start


def _sentences(document: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    text = document[start:end]
    quoted = {position for match in _QUOTED.finditer(text) for position in range(*match.span())}
    cuts = {
        match.end()
        for match in _SENTENCE_END.finditer(text)
        if match.start(1) not in quoted and not _ABBREVIATION.search(text, max(0, match.start() - 8), match.start())
    }
    # "Label: value" lines with no blank line between them are separate statements.
    cuts |= {match.end() for match in re.finditer(r"\n(?=[*_]*[A-Z][^:\n.]{0,40}:)", text)}
    begin = 0
    for cut in sorted({*cuts, len(text)}):
        piece = text[begin:cut]
        if piece.strip():
            yield start + cut - len(piece.lstrip()), start + begin + len(piece.rstrip())
        begin = cut
