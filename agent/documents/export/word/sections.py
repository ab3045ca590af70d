"""The one page set-up that a copy takes from a template, which may have a cover, an appendix and more."""

import re
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE as LINK
from docx.oxml.ns import qn

from agent.documents.export.word.elements import element, keep_only, remove, select, text_of

_SET_UP = ("pgSz", "pgMar", "pgBorders", "titlePg", "bidi", "rtlGutter", "docGrid")
_USUAL = {
    "pgSz": {"w": 12240, "h": 15840},
    "pgMar": {"top": 1440, "right": 1440, "bottom": 1440, "left": 1440, "header": 720, "footer": 720, "gutter": 0},
}


def main_section(file: Any) -> Any:
    """The section with the most text, with the headers and footers that are printed on its pages."""
    found = _sections(file.element.body)
    number = max(range(len(found)), key=lambda number: found[number][1])
    sections = [section for section, _ in found[: number + 1]]
    while len(sections) > 1 and select(sections[-1], "w:type[@w:val = 'continuous']"):
        sections.pop()  # it shares a page with the one before, whose set-up that page has
    section = sections[-1]
    references = _printed(file, sections)
    keep_only(section, _SET_UP)
    remove(select(section, "w:pgBorders[*/@r:id]"))
    section[:0] = references
    section.titlePg_val = any(reference.get(qn("w:type")) == "first" for reference in references)
    _complete(section)
    return section


def _sections(body: Any) -> list[tuple[Any, int]]:
    """Each with the length of its text."""
    found, length = [], 0
    for part in select(body, ".//w:t | .//w:p[w:pPr/w:sectPr]"):
        if part.tag == qn("w:t"):
            length += len(part.text or "")
        else:  # a section's last paragraph, whose own text comes next
            own = len(text_of(part))
            found.append((part.pPr.sectPr, length + own))
            length = -own
    return [*found, (body.get_or_add_sectPr(), length)]


def _printed(file: Any, sections: list[Any]) -> list[Any]:
    """A section inherits the references of those before it, and keeps some that are switched off."""
    references: dict[tuple[str, str], Any] = {}
    for section in sections:
        for reference in select(section, "w:headerReference | w:footerReference"):
            link = file.part.rels.get(reference.get(qn("r:id")))
            if link and not link.is_external and link.reltype in (LINK.HEADER, LINK.FOOTER):
                references[reference.tag, reference.get(qn("w:type"), "default")] = reference
    first = [file.part.related_parts[one.get(qn("r:id"))] for (_, pages), one in references.items() if pages == "first"]
    is_printed = {
        "default": True,
        "even": file.settings.odd_and_even_pages_header_footer,
        # A first page with blank margins is meant for a cover, and a copy has none.
        "first": sections[-1].titlePg_val and not all(map(_is_blank, first)),
    }
    return [reference for (_, pages), reference in references.items() if is_printed.get(pages)]


def _is_blank(part: Any) -> bool:
    return not text_of(part.element).strip() and not select(part.element, ".//w:drawing | .//w:pict | .//w:object")


def _complete(section: Any) -> None:
    """Some programs leave lengths out, and Google Docs gives them fractions, which python-docx cannot read."""
    for tag, lengths in _USUAL.items():
        found = getattr(section, f"get_or_add_{tag}")()
        for name, usual in element(tag, **lengths).attrib.items():
            given = found.get(name, usual)
            found.set(name, str(round(float(given))) if re.fullmatch(r"-?\d+\.\d+", given) else given)
