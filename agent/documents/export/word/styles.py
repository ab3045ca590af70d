"""Which style each part of a copy is set in: the template's where it has one, and else one that is added."""

from collections import Counter
from copy import deepcopy
from typing import Any, NamedTuple

from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from docx.styles.style import StyleFactory

from agent.documents.charts.style import INK, SOFT
from agent.documents.export.word.elements import element, remove, select
from agent.documents.export.word.template import Usage
from agent.documents.word.styles import Styles as Inheritance

TABLE_SIZE = 10  # points
CODE_FONT = "Consolas"


class _Look(NamedTuple):
    size: float | None  # in points, as are the spaces. None is the size of the body's text.
    before: float
    after: float
    colour: str = INK
    indent: float = 0  # inches


_LOOKS = {
    "Normal": _Look(11, 0, 8),
    "Title": _Look(24, 0, 12),
    "Heading 1": _Look(22, 16, 10),
    "Heading 2": _Look(14, 16, 4),
    "Heading 3": _Look(12, 12, 4),
    **{f"Heading {level}": _Look(None, 12, 4, SOFT) for level in (4, 5, 6)},
    "List Bullet": _Look(None, 0, 4),
    "List Number": _Look(None, 0, 4),
    "Table Text": _Look(TABLE_SIZE, 3, 3),
    "Footer": _Look(9, 0, 0, SOFT),
    "Quote": _Look(None, 4, 8, SOFT, 0.35),
    "Code": _Look(9, 2, 8, indent=0.2),
}


def set_built_in(file: Any) -> None:
    """Gives python-docx's blank document Journeyman's own look."""
    for name, look in _LOOKS.items():
        if name not in file.styles:
            file.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = file.styles["Normal"]
        style = file.styles[name]
        # A theme font would win over the name set here, and contextual spacing would close up the lists.
        remove(select(style.element, ".//w:rFonts | .//w:contextualSpacing"))
        style.font.name, style.font.color.rgb = "Calibri", RGBColor.from_string(look.colour)
        _shape(style, name)
    file.styles["Normal"].paragraph_format.line_spacing = 1.12
    file.styles["Footer"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER


def _shape(style: Any, name: str) -> None:
    look, layout = _LOOKS[name], style.paragraph_format
    style.font.size = look.size and Pt(look.size)
    layout.space_before, layout.space_after = Pt(look.before), Pt(look.after)
    if name in ("Normal", "List Bullet", "List Number"):
        return
    layout.left_indent, layout.first_line_indent = Inches(look.indent), 0
    layout.alignment = WD_ALIGN_PARAGRAPH.LEFT
    if name.startswith(("Title", "Heading")):
        style.font.bold, style.font.italic, layout.keep_with_next, layout.line_spacing = True, False, True, 1
    elif name == "Table Text":
        layout.line_spacing = 1
    elif name == "Code":
        style.font.name = CODE_FONT


class Styles:
    """It gives ids, which differ from one language of Word to the next. Names do not, except in letter case."""

    def __init__(self, file: Any, usage: Usage | None) -> None:
        """`usage` is None for the built-in look."""
        self._file, self._root, self._is_template = file, file.styles.element, usage is not None
        self._names = {
            "".join(select(style, "w:name/@w:val")).lower(): style.get(qn("w:styleId"))
            for style in select(self._root, "w:style[@w:type = 'paragraph'][@w:styleId]")
        }
        self._usage = usage or Usage(Counter({self._own("Heading 1"): 1}))
        marked = select(self._root, "w:style[@w:type = 'paragraph'][@w:default = '1' or @w:default = 'true']")
        self._normal = marked[-1].get(qn("w:styleId")) if marked else self._own("Normal")
        self.body = self._body()
        self.table = self._table()

    def named(self, name: str) -> str:
        return self._own(name) or self._add(name)

    @property
    def has_title(self) -> bool:
        """Whether a document's name is set as Title, with Heading 1 for its sections, or is itself a Heading 1."""
        title, heading, used = self._own("Title"), self._own("Heading 1"), self._usage.paragraphs
        return bool(self.list_of(heading) or (title and (used[title] or not used[heading])))

    @property
    def styles_table_header(self) -> bool:
        return bool(self._inherited(self.table, "w:tblStylePr[@w:type = 'firstRow']"))

    def item(self, is_ordered: bool, depth: int) -> tuple[str, tuple[int, int] | None]:
        """The style of a list's items, and the template's list and level for them if it has one."""
        name = "List Number" if is_ordered else "List Bullet"
        own = self._own(f"{name} {depth + 1}" if depth else name)
        if self._is_template and own and (listed := self.list_of(own)):
            return own, listed
        return self.named(name), None

    def list_of(self, style: str | None) -> tuple[int, int] | None:
        number, level = Inheritance(self._root).list_of(style)
        return (int(number), int(level or 0)) if number and number != "0" else None

    def _own(self, name: str) -> str | None:
        """A heading under any other name is known by its level in the outline."""
        found = self._names.get(name.lower())
        if found is None and name.startswith("Heading"):
            path = "w:style[@w:type = 'paragraph'][w:pPr/w:outlineLvl/@w:val = $level]/@w:styleId"
            same_level = select(self._root, path, level=str(int(name[-1]) - 1))
            found = next((one for one in same_level if one != self._names.get("title")), None)
        return found

    def _body(self) -> str | None:
        body, used = self._own("Body Text"), self._usage.paragraphs
        chosen = body if body and used[body] > used[None] + used[self._normal] else self._normal
        spaces = (self._inherited(chosen, f"w:pPr/w:spacing/@w:{side}") for side in ("before", "after"))
        if any(space and space[0] != "0" for space in spaces):
            return chosen
        spaced = self._new("Spaced Text", chosen)  # the template's author parts paragraphs with empty ones
        spaced.paragraph_format.space_after = Pt(_LOOKS["Normal"].after)
        return str(spaced.style_id)

    def _table(self) -> str | None:
        """The one that the template's own tables have, unless it draws nothing."""
        preferred = select(self._file.settings.element, "w:defaultTableStyle/@w:val")
        candidates = [style for style, _ in self._usage.tables.most_common()] + preferred
        drawn = "w:tblPr/w:tblBorders | w:tblStylePr"
        return next((str(style) for style in candidates if self._inherited(style, drawn)), None)

    def _inherited(self, style: str | None, path: str) -> list[Any]:
        """What the style has at this path, or else the nearest that it is based on, or else the file's defaults."""
        lineage = Inheritance(self._root).lineage(style)
        holders = [select(self._root, "w:style[@w:styleId = $id]", id=one)[0] for one in lineage]
        holders += select(self._root, "w:docDefaults/*")
        return next(filter(None, (select(holder, path) for holder in holders)), [])

    def _add(self, name: str) -> str:
        """It has the template's typeface and colour. A heading has those of the template's first."""
        style = self._new(name, self._normal if name == "Table Text" else self.body)
        if name.startswith(("Title", "Heading")):
            for path in ("w:rPr/w:rFonts", "w:rPr/w:color"):
                found = self._inherited(self._own("Heading 1") or self._own("Title") or self.body, path)
                style.element.get_or_add_rPr().extend(map(deepcopy, found))
        _shape(style, name)
        if name.startswith("Heading"):
            style.element.pPr.append(element("outlineLvl", val=int(name[-1]) - 1))
        return str(style.style_id)

    def _new(self, name: str, base: str | None) -> Any:
        is_words_own = name not in ("Table Text", "Spaced Text", "Code")
        stored = name.lower() if name.startswith("Heading") else name
        while stored.lower() in map(str.lower, select(self._root, "w:style/w:name/@w:val")):
            stored += " Paragraph"  # a style of another type has the name
        made = self._root.add_style_of_type(stored, WD_STYLE_TYPE.PARAGRAPH, is_words_own)
        made.styleId = name.replace(" ", "")
        while len(select(self._root, "w:style[@w:styleId = $id]", id=made.styleId)) > 1:
            made.styleId += "0"
        made.basedOn_val = base
        self._names[name.lower()] = made.styleId
        return StyleFactory(made)
