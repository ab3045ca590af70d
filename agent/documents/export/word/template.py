"""Empties the user's Word file of all but its look. What stays is listed, so that nothing unforeseen is sent on."""

import io
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import docx
from docx.opc.constants import RELATIONSHIP_TYPE as LINK
from docx.oxml.ns import qn

from agent.documents.export.word import margins, sections
from agent.documents.export.word.elements import keep_only, remove, select, text_of
from agent.errors import InputError

_PARTS = {LINK.STYLES, LINK.NUMBERING, LINK.THEME, LINK.FONT_TABLE, LINK.SETTINGS}
_SETTINGS = (
    "displayBackgroundShape",
    "embedTrueTypeFonts",
    "mirrorMargins",
    "gutterAtTop",
    "defaultTabStop",
    "autoHyphenation",
    "hyphenationZone",
    "defaultTableStyle",
    "evenAndOddHeaders",
    "characterSpacingControl",
    "compat",
    "themeFontLang",
    "clrSchemeMapping",
)
_PICTURES = ".//a:blip | .//*[local-name() = 'imagedata']"
_LOGO_LEFT_OUT = (
    "The template's pictures were left out with its text. To keep a logo, move it into the template's header or footer."
)


@dataclass(frozen=True)
class Usage:
    """Which styles the template's body was set in, by their ids. A file defines many more than its author chose."""

    paragraphs: Counter[str | None] = field(default_factory=Counter)  # in characters
    tables: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Template:
    file: Any  # python-docx's document, with one section and nothing in it
    usage: Usage
    warnings: list[str]


def emptied(content: bytes, title: str) -> Template:
    """`title` goes wherever a header or footer showed the template's own."""
    file = docx.Document(io.BytesIO(content))
    root, body = file.element, file.element.body
    if body is None:
        raise InputError("The Word template has no pages. Open it in Word and save it again.")
    usage, had_pictures = _usage(body), bool(select(body, _PICTURES))
    section = sections.main_section(file)
    body[:] = [section]
    keep_only(root, ("background", "body"))
    remove(select(root, "w:background/*"))
    _drop_parts(file, kept=select(section, "*/@r:id"))
    printed = [file.part.related_parts[link] for link in select(section, "*/@r:id")]
    margins.detach(printed, title)
    has_logo = any(select(part.element, _PICTURES) for part in printed)
    return Template(file, usage, [_LOGO_LEFT_OUT] if had_pictures and not has_logo else [])


def _usage(body: Any) -> Usage:
    usage = Usage(tables=Counter(select(body, ".//w:tblPr/w:tblStyle/@w:val")))
    for paragraph in body.iter(qn("w:p")):
        usage.paragraphs[paragraph.style] += len(text_of(paragraph))
    return usage


def _drop_parts(file: Any, kept: list[str]) -> None:
    """A part that nothing links to is not saved."""
    for name, link in list(file.part.package.rels.items()):
        if link.reltype != LINK.OFFICE_DOCUMENT:
            del file.part.package.rels[name]
    for name, link in list(file.part.rels.items()):
        if link.is_external or (link.reltype not in _PARTS and name not in kept):
            del file.part.rels[name]
        elif link.reltype == LINK.SETTINGS:
            keep_only(link.target_part.element, _SETTINGS)
            link.target_part.rels.clear()
        elif hasattr(link.target_part, "element"):
            _accept_changes(link.target_part.element)


def _accept_changes(root: Any) -> None:
    remove(select(root, ".//w:tr[w:trPr/w:del] | .//w:del | .//w:moveFrom"))
    for insertion in select(root, ".//w:ins | .//w:moveTo"):
        for child in list(insertion):
            insertion.addprevious(child)
    # Every kind of tracked change names its author.
    remove(select(root, ".//*[@w:author] | .//w:moveFromRangeEnd | .//w:moveToRangeEnd"))
