"""The numbers and bullets that Word puts before paragraphs. A file holds only the rules for counting them."""

import re
from dataclasses import dataclass, field, replace

from agent.documents.word.markup import Element, attribute, children, find, integer, is_on, value
from agent.documents.word.numerals import numeral
from agent.documents.word.styles import Styles
from agent.documents.word.symbols import as_drawn

BULLET = "-"
MEANINGFUL_BULLETS = tuple("☐☑☒✓✔✗✘")
LONGEST_PATTERN = 255
PLACE = re.compile(r"%([1-9])")


@dataclass(frozen=True)
class Level:
    start: int
    form: str
    pattern: str  # such as "%1.%2", or the bullet
    restarts_after: int  # it starts again after a paragraph of any level up to this one, counted from 1
    is_legal: bool  # every level in its pattern is written in digits
    style: str | None

    @classmethod
    def of(cls, level: Element, depth: int) -> "Level":
        form, pattern = value(level, "numFmt") or "decimal", (value(level, "lvlText") or "")[:LONGEST_PATTERN]
        if form == "bullet":
            pattern = as_drawn(pattern, attribute(find(level, "rPr", "rFonts"), "ascii"))
        return cls(
            start=integer(value(level, "start"), 0),
            form=form,
            pattern=pattern,
            restarts_after=integer(value(level, "lvlRestart"), depth),
            is_legal=is_on(find(level, "isLgl")),
            style=value(level, "pStyle"),
        )


@dataclass
class NumberedList:
    levels: dict[int, Level]
    counts: dict[int, int]  # shared by all the lists of one definition, which count on from one another
    restarts: set[int] = field(default_factory=set)  # levels that start again when this list first comes to them

    def count(self, depth: int) -> None:
        if depth in self.restarts:
            self.restarts.remove(depth)
            self.counts.pop(depth, None)
        self.counts[depth] = self.counts.get(depth, self.levels[depth].start - 1) + 1
        for other, level in self.levels.items():
            if other < depth:
                self.counts.setdefault(other, level.start)  # a list that opens with 1.1 goes on with 2
            elif other > depth and depth < level.restarts_after:
                self.counts.pop(other, None)

    def label(self, depth: int) -> str:
        own = self.levels[depth]
        if own.form == "bullet":
            return own.pattern if own.pattern in MEANINGFUL_BULLETS else BULLET

        def written(place: re.Match[str]) -> str:
            other = int(place[1]) - 1
            level = self.levels.get(other)
            if level is None:
                return ""
            form = "decimal" if own.is_legal and level.form != "decimalZero" else level.form
            return numeral(self.counts.get(other, level.start), form)

        return PLACE.sub(written, own.pattern).strip()


class Numbering:
    def __init__(self, root: Element | None, styles: Styles) -> None:
        self._styles = styles
        self._definitions = {attribute(one, "abstractNumId"): one for one in children(root, "abstractNum")}
        self._instances = {attribute(one, "numId"): one for one in children(root, "num")}
        self._counts: dict[str | None, dict[int, int]] = {}
        self._lists: dict[str, NumberedList] = {}

    def next_label(self, properties: Element | None) -> str:
        """Counts the paragraph that has these properties, and gives what stands before it."""
        style, own = value(properties, "pStyle"), find(properties, "numPr")
        style_list, style_depth = self._styles.list_of(style)
        list_id = value(own, "numId") or style_list
        if list_id is None or list_id == "0" or list_id not in self._instances:
            return ""
        if list_id not in self._lists:
            self._lists[list_id] = self._read_list(self._instances[list_id])
        numbered = self._lists[list_id]
        depth = integer(value(own, "ilvl"), self._depth_for(style, numbered, integer(style_depth, 0)))
        if depth not in numbered.levels:
            return ""
        numbered.count(depth)
        return numbered.label(depth)

    def _depth_for(self, style: str | None, numbered: NumberedList, default: int) -> int:
        """A level may name the style that it belongs to."""
        depths = {level.style: depth for depth, level in numbered.levels.items()}
        if style in depths and style is not None:
            return depths[style]
        return default or next((depths[one] for one in self._styles.lineage(style) if one in depths), 0)

    def _read_list(self, instance: Element) -> NumberedList:
        definition_id = value(instance, "abstractNumId")
        if list_style := value(self._definitions.get(definition_id), "numStyleLink"):
            linked = self._instances.get(self._styles.list_of(list_style)[0])
            definition_id = value(linked, "abstractNumId") or definition_id
        numbered = NumberedList({}, self._counts.setdefault(definition_id, {}))
        for level in children(self._definitions.get(definition_id), "lvl"):
            depth = integer(attribute(level, "ilvl"), 0)
            numbered.levels[depth] = Level.of(level, depth)
        for override in children(instance, "lvlOverride"):
            depth = integer(attribute(override, "ilvl"), 0)
            if (level := find(override, "lvl")) is not None:
                numbered.levels[depth] = Level.of(level, depth)
            if (start := value(override, "startOverride")) and depth in numbered.levels:
                numbered.levels[depth] = replace(numbered.levels[depth], start=integer(start, 1))
                numbered.restarts.add(depth)
        return numbered
