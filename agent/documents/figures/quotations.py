"""Finds words that a document attributes to someone or to a file. A slogan in quotation marks is not one."""

import re
from collections.abc import Iterator

from agent.documents.figures.layout import Passage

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
    if not found and (
        passage.kind != "quote"
        or _QUOTED.search(
            document, max(passage.block[0], passage.start - 500), min(passage.block[1], passage.end + 500)
        )
    ):
        return
    frame = f"{_QUOTED.sub(' ', text) if found else ''} {passage.column} {passage.lead}"
    if passage.kind == "quote":
        above = document[max(0, passage.block[0] - 200) : passage.block[0]].rstrip().rpartition("\n")[2]
        frame += above if above.endswith(":") else ""
    if _SUGGESTS.search(frame):
        return
    attributed = _ATTRIBUTES.search(frame) or (found and _ATTRIBUTES.search(" ".join(passage.sections[-1:])))
    for match in found:
        if len(match[0].split()) >= MIN_WORDS and (attributed or _SIGNED.match(document, passage.start + match.end())):
            yield match.span()
    if not found and len(text.split()) >= MIN_WORDS and not text.startswith(("—", "–", "-")):
        signature = re.search(r"\n[\s>]*(?:[—–]|--)\s*\w", text)
        if attributed or signature or _SIGNED.match(document, passage.end):
            yield 0, signature.start() if signature else len(text)
