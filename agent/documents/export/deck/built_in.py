"""The look of a deck with no template: python-pptx's plain one, made wide and given the charts' colours."""

import re
from typing import Any

from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE as LINK
from pptx.util import Pt

from agent.documents.charts import style
from agent.documents.export.deck.markup import element

WIDTH, HEIGHT, SIDE = 960, 540, 40
FULL, HALF = WIDTH - 2 * SIDE, (WIDTH - 2 * SIDE - 20) // 2
# By each placeholder's index: left, top, width and height, in points.
MASTER = {
    0: (SIDE, 14, FULL, 88),
    1: (SIDE, 116, FULL, 380),
    2: (SIDE, 504, 140, 24),
    3: (200, 504, 560, 24),
    4: (WIDTH - SIDE - 140, 504, 140, 24),
}
LAYOUTS = {
    "title": {0: (80, 140, 800, 140), 1: (80, 304, 800, 120)},
    "obj": {},
    "twoObj": {1: (SIDE, 116, HALF, 380), 2: (WIDTH - SIDE - HALF, 116, HALF, 380)},
    "titleOnly": {},
    "blank": {},
}
THEME = {"dk1": style.INK, "dk2": style.SOFT, "lt2": style.LINE, "hlink": style.COLOURS[0]} | {
    f"accent{at}": colour for at, colour in enumerate(style.COLOURS[:6], start=1)
}
_BAR = """<p:sp><p:nvSpPr><p:cNvPr id="99" name="Bar"/><p:cNvSpPr/><p:nvPr userDrawn="1"/></p:nvSpPr>
<p:spPr><a:xfrm><a:off x="{}" y="{}"/><a:ext cx="{}" cy="{}"/></a:xfrm><a:prstGeom prst="rect"><a:avLst/></a:prstGeom>
<a:solidFill><a:schemeClr val="accent1"/></a:solidFill><a:ln><a:noFill/></a:ln></p:spPr></p:sp>"""


def built_in() -> Any:
    deck: Any = Presentation()
    deck.slide_width, deck.slide_height = Pt(WIDTH), Pt(HEIGHT)
    deck.element.sldSz.attrib.pop("type", None)
    master = deck.slide_master
    _colour(master.part.part_related_by(LINK.THEME))
    _place(master, MASTER)
    _add_bar(master, 0, 0, WIDTH, 6)
    (title,) = master.element.xpath("p:txStyles/p:titleStyle/a:lvl1pPr")
    title.set("algn", "l")
    master.placeholders[0].element.txBody.bodyPr.set("anchor", "b")
    title.find("{*}defRPr").attrib.update({"sz": "2800", "b": "1"})
    for layout in list(deck.slide_layouts):
        if layout.element.get("type") in LAYOUTS:
            _place(layout, LAYOUTS[layout.element.get("type")])
        else:
            deck.slide_layouts.remove(layout)
    _dress_cover(deck.slide_layouts[0])
    return deck


def _colour(theme: Any) -> None:
    text = theme.blob.decode()
    for name, colour in THEME.items():
        text = re.sub(f"(?s)<a:{name}>.*?</a:{name}>", f'<a:{name}><a:srgbClr val="{colour}"/></a:{name}>', text)
    theme._blob = text.encode()


def _place(owner: Any, boxes: dict[int, tuple[int, int, int, int]]) -> None:
    for holder in owner.placeholders:
        if box := boxes.get(holder.placeholder_format.idx):
            holder.left, holder.top, holder.width, holder.height = map(Pt, box)


def _add_bar(owner: Any, *box: int) -> None:
    owner.shapes.element.insert(2, element(_BAR.format(*map(Pt, box))))


def _dress_cover(layout: Any) -> None:
    _add_bar(layout, 87, 288, 90, 4)
    title, subtitle = (layout.placeholders.get(idx=index).element.txBody for index in (0, 1))
    title.find("{*}lstStyle").append(element('<a:lvl1pPr><a:defRPr sz="4400"/></a:lvl1pPr>'))
    subtitle.find("{*}lstStyle/{*}lvl1pPr").set("algn", "l")
