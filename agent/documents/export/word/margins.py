"""Frees a template's headers and footers from its body and properties, which the copy does not have."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE as LINK
from docx.oxml.ns import nsmap, qn

from agent.documents.export.word.elements import remove, select

# Word works these out from the page and the clock. Any other field would turn blank, or into an error message.
_LIVE = {"PAGE", "NUMPAGES", "SECTIONPAGES", "SECTION", "DATE", "TIME", "HYPERLINK", "SYMBOL", "IF", "="}
_TITLES = (["TITLE"], ["STYLEREF"], ["DOCPROPERTY", "TITLE"])
_UNSEEN = ".//w:commentRangeStart | .//w:commentRangeEnd | .//w:r[w:commentReference or w:rPr/w:vanish[not(@w:val)]]"
_FIRST_DRAWING = 100_000  # ids are unique across the file, and the body's count from 1


@dataclass
class _Field:
    code: list[Any] = field(default_factory=list)  # the elements that make it a field
    shown: list[Any] = field(default_factory=list)  # the texts of its last result
    instruction: str = ""


def detach(parts: list[Any], title: str) -> None:
    drawings = count(_FIRST_DRAWING)
    for part in parts:
        remove(select(part.element, _UNSEEN))
        _unbind_controls(part.element, title)
        _settle_fields(part.element, title)
        _drop_embedded(part)
        for drawing in select(part.element, ".//wp:docPr"):
            drawing.set("id", str(next(drawings)))


def _unbind_controls(root: Any, title: str) -> None:
    for control in select(root, ".//w:sdt[w:sdtPr/w:dataBinding[contains(@w:xpath, ':title[')]]"):
        _show(select(control, "w:sdtContent//w:t"), title)
        remove(select(control, "w:sdtPr/w:showingPlcHdr"))
    remove(select(root, ".//w:sdtPr/*[local-name() = 'dataBinding'] | .//w:sdtPr/w:placeholder"))


def _settle_fields(root: Any, title: str) -> None:
    for one in list(_fields(root)):
        words = one.instruction.upper().replace('"', " ").replace("=", "= ").split()
        if not words or words[0] in _LIVE:
            continue
        if any(words[: len(opening)] == opening for opening in _TITLES):
            _show(one.shown, title)
        elif words[0] in ("REF", "PAGEREF"):
            _show(one.shown, "")
        for part in one.code:
            for child in select(part, "self::w:fldSimple/*"):
                part.addprevious(child)
        remove(one.code)


def _fields(root: Any) -> Iterator[_Field]:
    begun: list[_Field] = []
    for part in select(root, ".//w:fldSimple | .//w:fldChar | .//w:instrText | .//w:t"):
        kind = part.get(qn("w:fldCharType"))
        if part.tag == qn("w:fldSimple"):
            yield _Field([part], select(part, ".//w:t"), part.get(qn("w:instr"), ""))
        elif kind == "begin":
            begun.append(_Field([part]))
        elif begun and part.tag == qn("w:t"):
            begun[-1].shown.append(part)
        elif begun:
            begun[-1].code.append(part)
            begun[-1].instruction += part.text or ""
            if kind == "end":
                yield begun.pop()


def _show(texts: list[Any], words: str) -> None:
    for number, text in enumerate(texts):
        text.text = "" if number else words


def _drop_embedded(part: Any) -> None:
    """An embedded file goes, and the picture that stands for it stays."""
    for name, link in list(part.rels.items()):
        if link.reltype not in (LINK.IMAGE, LINK.HYPERLINK):
            for user in _users(part, name):
                holders = "ancestor-or-self::*[local-name() = 'OLEObject' or self::a:ext or self::w:r][1]"
                remove(select(user, holders) or [user])
    for name in list(part.rels):
        if not _users(part, name):
            del part.rels[name]


def _users(part: Any, link: str) -> list[Any]:
    attributes = "@*[namespace-uri() = $links or local-name() = 'relid']"
    return select(part.element, f".//*[{attributes} = $link]", links=nsmap["r"], link=link)
