"""The layouts that slides are made from: the user's template without its slides, or the built-in look."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER as HOLDS
from pptx.opc.constants import RELATIONSHIP_TYPE as LINK
from pptx.oxml.ns import nsdecls

from agent.documents.export.deck import libreoffice
from agent.documents.export.deck.built_in import built_in
from agent.documents.export.deck.measuring import Box
from agent.errors import InputError

POINT = 12_700  # in the file's units
USUAL_HEIGHT = 540
SMALLEST_AREA = 0.12  # of the slide, for a placeholder that content goes into
TITLES = (HOLDS.TITLE, HOLDS.CENTER_TITLE)
CONTENT = (HOLDS.OBJECT, HOLDS.BODY)
FURNITURE = (HOLDS.DATE, HOLDS.FOOTER, HOLDS.SLIDE_NUMBER)
EMPTIED = {LINK.PRES_PROPS: "presentationPr", LINK.VIEW_PROPS: "viewPr"}  # they must be there, and may name slides
# What a deck needs of a template. The rest tells of its own slides: a thumbnail, their titles, comments.
KEPT = (
    *(LINK.OFFICE_DOCUMENT, LINK.SLIDE_MASTER, LINK.NOTES_MASTER, LINK.HANDOUT_MASTER),
    *(LINK.THEME, LINK.TABLE_STYLES, LINK.FONT, *EMPTIED),
)
_OF_ITS_SLIDES = "p:sldIdLst/* | p:custShowLst | p:custDataLst | p:extLst | p:modifyVerifier"


@dataclass(frozen=True)
class Area:
    """A layout's placeholder, with what it inherits."""

    index: int
    box: Box
    margins: tuple[float, float]  # at the sides, and above and below
    size: float
    is_in_capitals: bool
    has_bullets: bool
    ink: Any  # the fill of its text, as XML, or None for the theme's

    def inside(self, box: Box) -> Box:
        return Box(box.left, box.top, box.width - self.margins[0], box.height - self.margins[1])


@dataclass(frozen=True)
class Layout:
    source: Any
    title: Area
    areas: list[Area]  # from left to right


@dataclass(frozen=True)
class Look:
    deck: Any  # it has no slides
    cover: Layout
    single: Layout
    double: Layout | None  # two areas, side by side

    @property
    def scale(self) -> float:
        """Type on a smaller slide is smaller by as much."""
        return min(float(self.deck.slide_height), self.deck.slide_width * 0.75) / POINT / USUAL_HEIGHT


def look_of(template: bytes | None) -> Look:
    deck: Any = Presentation(BytesIO(template)) if template else built_in()
    used = [slide.slide_layout.slide_master for slide in deck.slides]  # a template's first slide is its cover
    _empty(deck)
    for master in deck.slide_masters:
        libreoffice.mend(master)
    sources = [layout for master in deck.slide_masters for layout in master.slide_layouts]
    least = SMALLEST_AREA * (deck.slide_width or 0) * (deck.slide_height or 0) / POINT**2
    layouts = sorted(filter(None, (_layout(one, CONTENT, least) for one in sources)), key=_plainest_first)
    layouts.sort(key=lambda layout: -used[1:].count(layout.source.slide_master))
    sources.sort(key=lambda source: source.slide_master not in used[:1])
    single = next((layout for layout in layouts if len(layout.areas) == 1), None)
    if single is None or not least:
        raise InputError(
            "The PowerPoint template has no layout with a title and one place for content. "
            "Add one under View, Slide Master, or use --template none."
        )
    alike = (layout for layout in layouts if layout.source.slide_master == single.source.slide_master)
    covers = (_layout(one, (HOLDS.SUBTITLE, HOLDS.BODY), 0) for one in sources if _is_a_cover(one))
    return Look(deck, next(filter(None, covers), single), single, next(filter(_is_side_by_side, alike), None))


def _empty(deck: Any) -> None:
    for element in deck.element.xpath(_OF_ITS_SLIDES):
        element.getparent().remove(element)
    for links in (deck.part.rels, deck.part.package._rels):
        for name in [name for name, link in links.items() if link.reltype not in KEPT]:
            links.pop(name)
    for link in deck.part.rels.values():
        if link.reltype in EMPTIED:
            link.target_part._blob = f"<p:{EMPTIED[link.reltype]} {nsdecls('p')}/>".encode()
            for name in list(link.target_part.rels):
                link.target_part.rels.pop(name)


def _is_a_cover(source: Any) -> bool:
    kinds = {holder.placeholder_format.type for holder in source.placeholders}
    return source.element.get("type") == "title" or bool(kinds & {HOLDS.CENTER_TITLE, HOLDS.SUBTITLE})


def _is_side_by_side(layout: Layout) -> bool:
    boxes = [area.box for area in layout.areas]
    return len(boxes) == 2 and boxes[0].left + boxes[0].width <= boxes[1].left + 1


def _plainest_first(layout: Layout) -> tuple[bool, bool, int, float]:
    """PowerPoint's own "Title and Content" and "Two Content", by any name, then the barest and the roomiest."""
    others = [one for one in layout.source.placeholders if one.placeholder_format.type not in FURNITURE]
    is_standard = layout.source.element.get("type") in ("obj", "twoObj")
    room = sum(area.box.width * area.box.height for area in layout.areas)
    return not is_standard, _is_a_cover(layout.source), len(others), -room


def _layout(source: Any, kinds: tuple[Any, ...], least: float) -> Layout | None:
    upright = [one for one in source.placeholders if one.width and one.height and one.element.ph_orient != "vert"]
    titles = [_area(source, one, "titleStyle") for one in upright if one.placeholder_format.type in TITLES]
    areas = [_area(source, one, "bodyStyle") for one in upright if one.placeholder_format.type in kinds]
    areas = [area for area in areas if area.box.width * area.box.height >= least]
    return Layout(source, titles[0], sorted(areas, key=lambda area: area.box.left)) if titles else None


def _area(source: Any, holder: Any, style: str) -> Area:
    master = source.slide_master
    kinds = TITLES if style == "titleStyle" else CONTENT
    shapes = [holder.element, *(one.element for one in master.placeholders if one.placeholder_format.type in kinds)]
    levels = [level for shape in shapes for level in shape.xpath("p:txBody/a:lstStyle/a:lvl1pPr")]
    levels += master.element.xpath(f"p:txStyles/p:{style}/a:lvl1pPr")

    def inherited(*path: str) -> Iterator[Any]:
        return (found for level in levels for found in level.iterfind("/".join(f"{{*}}{name}" for name in path)))

    def type_has(name: str, default: str) -> str:
        return str(next((look.get(name) for look in inherited("defRPr") if look.get(name)), default))

    def margin(side: str, default: float) -> float:
        given = [value for shape in shapes for value in shape.xpath(f"p:txBody/a:bodyPr/@{side}Ins")]
        return int(given[0]) / POINT if given else default

    bullets = (found for level in levels for found in level.iter("{*}buNone", "{*}buChar", "{*}buBlip"))
    return Area(
        index=holder.placeholder_format.idx,
        box=Box(*((length or 0) / POINT for length in (holder.left, holder.top, holder.width, holder.height))),
        margins=(margin("l", 7.2) + margin("r", 7.2), margin("t", 3.6) + margin("b", 3.6)),
        size=int(type_has("sz", "2800")) / 100,
        is_in_capitals=type_has("cap", "none") != "none",
        has_bullets=next((not found.tag.endswith("buNone") for found in bullets), False),
        ink=next(inherited("defRPr", "solidFill"), None),
    )
