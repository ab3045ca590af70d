"""A template that LibreOffice saved, put as PowerPoint would have it.

Its look is only in the sample text of each master. Its layouts have no numbers for their placeholders, and may have
the positions of another master.
"""

from copy import deepcopy
from typing import Any

from pptx.enum.shapes import PP_PLACEHOLDER as HOLDS

from agent.documents.export.deck.markup import element

_TITLES = (HOLDS.TITLE, HOLDS.CENTER_TITLE)
_TEXT = (HOLDS.OBJECT, HOLDS.BODY, HOLDS.SUBTITLE)


def mend(master: Any) -> None:
    has_styles = bool(master.element.xpath("p:txStyles"))
    title, body = (master.placeholders.get(kind) for kind in (HOLDS.TITLE, HOLDS.BODY))
    for layout in master.slide_layouts:
        holders = sorted(layout.placeholders, key=lambda holder: holder.placeholder_format.type not in _TITLES)
        if len({holder.placeholder_format.idx for holder in holders}) < len(holders):
            for index, holder in enumerate(holders):
                holder.element.ph.idx = index
        for model, kinds in ((title, _TITLES), (body, _TEXT)):
            if model is not None and not has_styles:
                _share(model, [holder for holder in holders if holder.placeholder_format.type in kinds])


def _share(model: Any, holders: list[Any]) -> None:
    """They get the look of the master's placeholder, and stand side by side in its place."""
    for at, holder in enumerate(holders):
        width = model.width // len(holders)
        holder.left, holder.top, holder.width, holder.height = model.left + at * width, model.top, width, model.height
        for look in model.element.xpath("p:txBody/a:p[1]/a:r[1]/a:rPr"):
            styles = element("<a:lstStyle><a:lvl1pPr><a:defRPr/></a:lvl1pPr></a:lstStyle>")
            styles[0].set("algn", next(iter(model.element.xpath("p:txBody/a:p[1]/a:pPr/@algn")), "l"))
            styles[0][0].attrib.update(look.attrib)
            styles[0][0].extend(map(deepcopy, look))
            for own in holder.element.xpath("p:txBody/a:lstStyle"):
                own.getparent().remove(own)
            holder.element.get_or_add_txBody().insert(1, styles)
