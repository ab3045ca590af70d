"""Cuts Markdown into the passages that are checked and edited, keeping every position in the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+")
ITEM = re.compile(r"[ \t>]*(?:[-*+•]|\d{1,3}[.)])[ \t]+(?:\[[ xX]\][ \t]+)?")
TABLE_RULE = re.compile(r"(?=.*\|)[ \t>]*\|?[ \t]*:?-+:?[ \t]*(?:\|[ \t]*:?-+:?[ \t]*)*\|?\s*$")
BOLD_LINE = re.compile(r"\s*(\*\*|__)(?:(?!\1).)+\1:?\s*$")
_FENCE = re.compile(r"[ \t]*(`{3,}|~{3,})[ \t]*([^`\s]*)[^`]*$")
_UNDERLINE = re.compile(r" {0,3}(=+|-{2,})\s*$")
_CODE = re.compile(r"^\s*(?:select|with|def|import|from|class|\$|pip|[\w.]+ ?[=(])|[{};]\s*$", re.I | re.M)
_NUMBERING = re.compile(r"[*_]*(?:\d{1,2}(?:\.\d{1,2})*[.):]|\d(?:\.\d{1,2})*(?= +[A-Z][a-z]))[ \t]+")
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
    kind: Literal["prose", "item", "quote", "heading", "cell"]
    block: tuple[int, int]  # the whole lines of its paragraph, list item, heading or table row
    sections: tuple[str, ...] = ()  # the headings above it, outermost first, without the document's title
    lead: str = ""  # what introduces its list or table: "Our targets:", or the item it is nested in
    column: str = ""  # a cell's header
    row: str = ""  # the other cells of its row
    first: bool = False  # a row's first cell or a header cell, which names other cells


def passages(document: str) -> list[Passage]:
    lines = list(re.finditer(r"[^\n]*\n|[^\n]+", document))
    texts = _without_code([line[0] for line in lines])
    found: list[Passage] = []
    headings: list[tuple[int, str]] = []
    leads: list[tuple[int, str]] = []  # by indentation
    index = 0
    while index < len(lines):
        text, start = texts[index], lines[index].start()
        following = texts[index + 1] if index + 1 < len(lines) else ""
        sections = tuple(title for _, title in headings)
        stop = index + 1
        if not re.search(r"\w", text):
            pass
        elif level := _heading_level(text, following):
            offset = marker.end() if (marker := HEADING.match(text)) else 0
            offset = number.end() if (number := _NUMBERING.match(text, offset)) else offset
            headings, leads = [entry for entry in headings if entry[0] < level], []
            above = tuple(title for _, title in headings)
            found.append(Passage(start + offset, start + len(text.rstrip()), "heading", lines[index].span(), above))
            if level > 1 or len(found) > 1 or len(text.split()) <= 3:
                headings.append((level, text[offset:].strip()))
        elif "|" in text and TABLE_RULE.match(following):
            stop = next((n for n in range(index + 2, len(lines)) if "|" not in texts[n]), len(lines))
            found += _table([lines[index], *lines[index + 2 : stop]], sections, leads[0][1] if leads else "")
            leads = []
        else:
            while stop < len(lines) and _continues(texts, stop):
                stop += 1
            block = (start, lines[stop - 1].end())
            item, quote = ITEM.match(text), re.match(r"[ \t]*>[ \t>]*", text)
            indent = len(text) - len(text.lstrip()) if item else -1
            leads = [entry for entry in leads if entry[0] < indent]
            marker = item or quote
            kind: Literal["item", "quote", "prose"] = "item" if item else "quote" if quote else "prose"
            spans = list(_sentences(document, start + (marker.end() if marker else 0), block[1]))
            found += (Passage(*span, kind, block, sections, leads[-1][1] if leads else "") for span in spans)
            last = document[slice(*spans[-1])] if spans else ""
            if item or last.rstrip("*_").endswith(":"):
                leads.append((indent, last))
        index = stop
    return found


def _heading_level(text: str, following: str) -> int:
    if marker := HEADING.match(text):
        return len(marker[1])
    if (rule := _UNDERLINE.match(following)) and not ITEM.match(text):
        return 1 if "=" in rule[1] else 2
    return 7 if BOLD_LINE.match(text) and not text.rstrip("*_ \r\n").endswith(".") else 0


def _continues(texts: list[str], index: int) -> bool:
    text, before = texts[index], texts[index - 1]
    if not re.search(r"\w", text) or HEADING.match(text) or ITEM.match(text) or BOLD_LINE.match(text):
        return False
    if text.lstrip().startswith(">") and not before.lstrip().startswith(">"):
        return False
    return not (index + 1 < len(texts) and TABLE_RULE.match(texts[index + 1]))


def _without_code(lines: list[str]) -> list[str]:
    """Blank out code blocks. Prose in a fence stays, or a fence around a whole document would hide it."""
    texts, index = list(lines), 0
    while index < len(lines):
        if fence := _FENCE.match(lines[index]):
            closes = (n for n in range(index + 1, len(lines)) if lines[n].strip().startswith(fence[1]))
            close = next(closes, len(lines))
            language = fence[2].lower()
            prose = language in ("markdown", "md", "text", "txt", "plaintext") or not (
                language or _CODE.search("".join(lines[index + 1 : close]))
            )
            for number in (index, close) if prose else range(index, close + 1):
                if number < len(lines):
                    texts[number] = ""
            index = close
        index += 1
    return texts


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


def _table(rows: list[re.Match[str]], sections: tuple[str, ...], lead: str) -> Iterator[Passage]:
    header: list[str] = []
    for row in rows:
        cells = list(_cells(row))
        texts = [row.string[start:end] for start, end in cells]
        for number, (start, end) in enumerate(cells):
            column = header[number] if number < len(header) else ""
            if start == end or (
                number == 0
                and re.fullmatch(r"(?i)#|no\.?|rank|step|phase|week|day|month|id|", column)
                and texts[0].isdecimal()
            ):
                continue
            others = " | ".join(texts[:number] + texts[number + 1 :]) if header else ""
            yield Passage(start, end, "cell", row.span(), sections, lead, column, others, not header or number == 0)
        header = header or texts


def _cells(row: re.Match[str]) -> Iterator[tuple[int, int]]:
    text = row[0].rstrip()
    opening = re.match(r"[ \t>]*\|", text)
    for cell in re.compile(r"((?:\\.|[^|])*)(?:\||$)").finditer(text, opening.end() if opening else 0):
        if cell[0]:
            start = row.start() + cell.end(1) - len(cell[1].lstrip())
            yield start, start + len(cell[1].strip())
