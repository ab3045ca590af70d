"""Properties that a paragraph or a run takes from its style."""

import re
from dataclasses import dataclass, replace

from agent.documents.word.markup import Element, attribute, children, find, integer, is_on, name_of, value

LONGEST_CHAIN = 30  # of styles that are based on one another, which in a damaged file may form a circle
LEAST_SHIFT = 4  # half-points; less is a typesetter's nudge


@dataclass(frozen=True)
class Look:
    """As much of a run's formatting as changes what its text means."""

    script: str | None = None  # "superscript" or "subscript"
    shift: int = 0  # 1 if it is raised by hand, -1 if it is lowered
    is_struck: bool = False
    is_hidden: bool = False
    font: str | None = None

    def changed_by(self, properties: Element | None) -> "Look":
        look = self
        for one in () if properties is None else properties:
            match name_of(one):
                case "vertAlign":
                    look = replace(look, script=None if attribute(one) == "baseline" else attribute(one))
                case "position":
                    height = integer(attribute(one), 0)
                    look = replace(look, shift=(height >= LEAST_SHIFT) - (height <= -LEAST_SHIFT))
                case "strike":
                    look = replace(look, is_struck=is_on(one))
                case "dstrike" if is_on(one):
                    look = replace(look, is_struck=True)
                case "vanish":
                    look = replace(look, is_hidden=is_on(one))
                case "rFonts":
                    look = replace(look, font=attribute(one, "ascii") or look.font)
        return look


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = {attribute(style, "styleId"): style for style in children(root, "style")}
        self._looks: dict[tuple[str | None, str | None], Look] = {}
        self._lists: dict[str | None, tuple[str | None, str | None]] = {}

    def lineage(self, style_id: str | None) -> list[str]:
        """The style, the one that it is based on, and so on."""
        found: list[str] = []
        while style_id and style_id in self._styles and len(found) < LONGEST_CHAIN:
            found.append(style_id)
            style_id = value(self._styles[style_id], "basedOn")
        return found

    def look_of(self, run: Element, paragraph_style: str | None) -> Look:
        properties = find(run, "rPr")
        key = paragraph_style, value(properties, "rStyle")
        if key not in self._looks:
            look = Look()
            for style_id in reversed([*self.lineage(key[1]), *self.lineage(key[0])]):
                look = look.changed_by(find(self._styles[style_id], "rPr"))
            self._looks[key] = look
        return self._looks[key].changed_by(properties)

    def heading_level(self, style_id: str | None) -> int:
        """1 for a title, 2 for Heading 1, and so on up to 6. Word stores these names in English in every language."""
        for one in self.lineage(style_id):
            if named := re.fullmatch(r"title|heading (\d)", (value(self._styles[one], "name") or "").lower()):
                return min(int(named[1] or 0) + 1, 6)
        return 0

    def list_of(self, style_id: str | None) -> tuple[str | None, str | None]:
        """The id of the list that the style numbers its paragraphs with, and the level in it."""
        if style_id not in self._lists:
            list_id = level = None
            for one in self.lineage(style_id):
                numbering = find(self._styles[one], "pPr", "numPr")
                list_id, level = list_id or value(numbering, "numId"), level or value(numbering, "ilvl")
            self._lists[style_id] = list_id, level
        return self._lists[style_id]
