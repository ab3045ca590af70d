"""Finds words that a document attributes to someone or to a file. A slogan in quotation marks is not one."""

import re
from collections.abc import Iterator

from agent.documents.figures.text.layout import Passage

MIN_WORDS = 3

_QUOTED = re.compile(r'"[^"]{1,2000}"|“[^“”]{1,2000}”|„[^„“]{1,2000}“|«[^«»]{1,2000}»|(?<!\w)‘[^‘]{1,2000}?’(?!\w)')
_ATTRIBUTES = re.compile(
    r"\b(?:said|says|wrote|writes|told|tells|states?|stated|noted|notes|reads"
    r"|reported|reports|according to|put it|puts it"
    r"|quot(?:e[sd]?|ing)|commented|remarked|explained|complained|mention(?:s|ed)"
    r"|describe[sd]|called it|concludes?d?|added"
    r"|warn(?:s|ed)|words|feedback|testimonials?|interviews?|survey|memo"
    r"|transcript)\b|\w\.(?:md|txt|pdf|docx|csv|xlsx)\b",
    re.IGNORECASE,
)
_SUGGESTS = re.compile(
    r"(?i)\b(?:tagline|slogan|headline|subject|could|should|would|might|will"
    r"|example|e\.g|such as|ask|button|banner|cta)\b"
)
_SIGNED = re.compile(r"[*_]*(?:[\s>]*(?:[—–]|--)|[ ]*(?:\r?\n>[ >]*)?-)\s*[*_]*[A-Z]")


def quotations(document: str, passage: Passage) -> Iterator[tuple[int, int]]:
    """Spans within the passage, quotation marks included."""
    text = document[passage.start : passage.end]
    found = list(_QUOTED.finditer(text))
    if not found and not _is_bare_quotation(document, passage):
        return
    frame = f"{_QUOTED.sub(' ', text) if found else ''} {passage.column} {passage.lead}{_line_above(document, passage)}"
    if _SUGGESTS.search(frame):
        return
    is_attributed = bool(_ATTRIBUTES.search(frame))
    if not found:
        yield from _whole_passage(document, passage, is_attributed)
        return
    is_attributed = is_attributed or bool(_ATTRIBUTES.search(" ".join(passage.sections[-1:])))
    for match in found:
        is_signed = _SIGNED.match(document, passage.start + match.end())
        if len(match[0].split()) >= MIN_WORDS and (is_attributed or is_signed):
            yield match.span()


def _is_bare_quotation(document: str, passage: Passage) -> bool:
    """Whether it is in a block quotation that has no quotation marks near it."""
    start, end = max(passage.block[0], passage.start - 500), min(passage.block[1], passage.end + 500)
    return passage.kind == "quote" and not _QUOTED.search(document, start, end)


def _line_above(document: str, passage: Passage) -> str:
    """The line that introduces a block quotation."""
    if passage.kind != "quote":
        return ""
    above = document[max(0, passage.block[0] - 200) : passage.block[0]].rstrip().rpartition("\n")[2]
    return above if above.endswith(":") else ""


def _whole_passage(document: str, passage: Passage, is_attributed: bool) -> Iterator[tuple[int, int]]:
    text = document[passage.start : passage.end]
    if len(text.split()) < MIN_WORDS or text.startswith(("—", "–", "-")):
        return
    if signature := re.search(r"\n[\s>]*(?:[—–]|--)\s*\w", text):
        yield 0, signature.start()
    elif is_attributed or _SIGNED.match(document, passage.end):
        yield 0, len(text)
