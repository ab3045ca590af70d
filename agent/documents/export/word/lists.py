"""The numbering of a copy's lists. Each has its own, or Word would count on from the list before."""

from typing import Any

from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.parts.numbering import NumberingPart

from agent.documents.export.word.elements import element, select

INDENT = 360  # twentieths of a point, for each level
_DEEPEST = 8


def new_list(file: Any, like: tuple[int, int] | None, is_ordered: bool, start: int, depth: int) -> tuple[int, int]:
    """Its id and level. `like` is one of the template's, whose bullets and indents it takes."""
    definitions = _definitions(file)
    if like and (shared := select(definitions, "w:num[@w:numId = $id]/w:abstractNumId/@w:val", id=str(like[0]))):
        if not is_ordered:
            return like
        restarted = definitions.add_num(int(shared[0]))
        restarted.add_lvlOverride(like[1]).add_startOverride(start)
        return restarted.numId, like[1]
    depth = min(depth, _DEEPEST)
    identity = 1 + max(map(int, select(definitions, "w:abstractNum/@w:abstractNumId")), default=0)
    levels = (
        element(
            "lvl",
            element("start", val=start),
            element("numFmt", val="decimal" if is_ordered else "bullet"),
            element("lvlText", val=f"%{level + 1}." if is_ordered else "•–"[level % 2]),
            element("pPr", element("ind", left=INDENT * (level + 1), hanging=INDENT - 60)),
            ilvl=level,
        )
        for level in range(depth + 1)
    )
    definition = element("abstractNum", *levels, abstractNumId=identity)
    definitions.insert_element_before(definition, "w:num", "w:numIdMacAtCleanup")
    return definitions.add_num(identity).numId, depth


def _definitions(file: Any) -> Any:
    """python-docx cannot make the part for a file that never had a list."""
    if all(link.reltype != RELATIONSHIP_TYPE.NUMBERING for link in file.part.rels.values()):
        name = PackURI("/word/numbering.xml")
        part = NumberingPart(name, CONTENT_TYPE.WML_NUMBERING, element("numbering"), file.part.package)
        file.part.relate_to(part, RELATIONSHIP_TYPE.NUMBERING)
    return file.part.numbering_part.element
