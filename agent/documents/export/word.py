"""The Word copy, built from named styles so that the navigation pane, lists and later restyling all work."""

import io
import re
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from agent.documents.export.source import CleanDocument, Copy
from agent.documents.figures.marks import FLAG

_INK, _SOFT, _ACCENT, _BAD = "1C2430", "5B6675", "1F5FA8", "A3231B"
_WIDTH, _TALLEST = Inches(6.5), Inches(7.5)
_INDENT = 360  # twentieths of a point, for each level of a list
_ALIGN = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def write(document: CleanDocument) -> Copy:
    return Copy(_word_file(document.tokens, document.title))


def _word_file(tokens: list[Token], title: str) -> bytes:
    document = docx.Document()
    _set_styles(document)
    _set_page(document)
    properties = document.core_properties
    properties.title, properties.author, properties.comments, properties.last_modified_by = title[:255], "", "", ""
    properties.created = properties.modified = datetime.now(UTC)
    writer = _Writer(document)
    for node in SyntaxTreeNode(tokens).children:
        writer.block(node)
    result = io.BytesIO()
    document.save(result)
    return result.getvalue()


def _element(tag: str, *children: Any, **attributes: object) -> Any:
    element = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): str(value) for name, value in attributes.items()})
    element.extend(children)
    return element


def _set_styles(document: Any) -> None:
    def style(name: str, size: float, before: float, after: float, colour: str = _INK, font: str = "Calibri") -> Any:
        if name not in document.styles:
            document.styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = document.styles["Normal"]
        found = document.styles[name]
        # A theme font would win over the name set here, and contextual spacing would close up the lists.
        for inherited in found.element.xpath(".//w:rFonts | .//w:contextualSpacing"):
            inherited.getparent().remove(inherited)
        found.font.name, found.font.size, found.font.color.rgb = font, Pt(size), RGBColor.from_string(colour)
        found.paragraph_format.space_before, found.paragraph_format.space_after = Pt(before), Pt(after)
        return found

    style("Normal", 11, 0, 8).paragraph_format.line_spacing = 1.12
    for level, size in enumerate((22, 14, 12, 11, 11, 11), 1):
        heading = style(
            f"Heading {level}", size, 16 if level < 3 else 12, 10 if level == 1 else 4, _INK if level < 4 else _SOFT
        )
        heading.font.bold, heading.font.italic = True, False
    style("List Bullet", 11, 0, 4)
    style("List Number", 11, 0, 4)
    style("Table Text", 10, 3, 3).paragraph_format.line_spacing = 1
    style("Footer", 9, 0, 0, _SOFT).paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    style("Quote", 11, 4, 8, _SOFT).paragraph_format.left_indent = Inches(0.35)
    style("Code", 9, 2, 8, font="Consolas").paragraph_format.left_indent = Inches(0.2)


def _set_page(document: Any) -> None:
    section = document.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(1)
    section.footer.paragraphs[0]._p.append(_element("fldSimple", _element("r"), instr="PAGE"))


class _Writer:
    def __init__(self, document: Any) -> None:
        self.document = document

    def block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        match node.type:
            case "heading":
                self._inline(self.document.add_heading(level=int(node.tag[1])), node)
            case "paragraph":
                paragraph = self._paragraph(node, style, depth)
                self._inline(paragraph, node)
                paragraph.paragraph_format.keep_with_next = paragraph.text.endswith(":") or None
            case "bullet_list" | "ordered_list":
                self._list(node, depth)
            case "blockquote":
                for child in node.children:
                    self.block(child, "Quote", depth)
            case "fence" | "code_block":
                self._paragraph(node, "Code", depth).add_run(node.content.rstrip("\n"))
            case "table":
                self._table(node)
            case "hr":
                rule = _element("pBdr", _element("bottom", val="single", sz=4, color="DDE2E9"))
                self.document.add_paragraph()._p.get_or_add_pPr().append(rule)

    def _paragraph(self, node: SyntaxTreeNode, style: str | None, depth: int) -> Any:
        paragraph = self.document.add_paragraph(style=style)
        if depth:
            paragraph.paragraph_format.left_indent = Pt(depth * _INDENT / 20)
        if node.previous_sibling and node.previous_sibling.type in ("table", "bullet_list", "ordered_list"):
            paragraph.paragraph_format.space_before = Pt(10)
        return paragraph

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        ordered = node.type == "ordered_list"
        number = self._numbering(ordered, int(node.attrs.get("start", 1)), depth)
        for item in node.children:
            paragraph = self.document.add_paragraph(style="List Number" if ordered else "List Bullet")
            numbering = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = min(depth, 8), number
            for index, child in enumerate(item.children):
                if index == 0 and child.type == "paragraph":
                    self._inline(paragraph, child)
                else:
                    self.block(child, depth=depth + 1)

    def _numbering(self, ordered: bool, start: int, depth: int) -> int:
        """Each list has a definition of its own, or Word would count on from the list before."""
        definitions = self.document.part.numbering_part.element
        identity = 100 + len(definitions)
        levels = (
            _element(
                "lvl",
                _element("start", val=start),
                _element("numFmt", val="decimal" if ordered else "bullet"),
                _element("lvlText", val=f"%{level + 1}." if ordered else "•–"[level % 2]),
                _element("pPr", _element("ind", left=_INDENT * (level + 1), hanging=_INDENT - 60)),
                ilvl=level,
            )
            for level in range(min(depth, 8) + 1)
        )
        definitions.xpath("w:num")[0].addprevious(_element("abstractNum", *levels, abstractNumId=identity))
        return int(definitions.add_num(identity).numId)

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [row for part in node.children for row in part.children]
        if node.previous_sibling and node.previous_sibling.type == "table":
            self.document.add_paragraph()  # or Word would join the two
        table = self.document.add_table(0, len(rows[0].children))
        table.autofit = False
        lines = (_element(edge, val="single", sz=4, color="CBD2DB") for edge in ("bottom", "insideH"))
        table._tbl.tblPr.find(qn("w:tblLayout")).addprevious(_element("tblBorders", *lines))
        for column, width in zip(table.columns, _column_widths(rows), strict=True):
            column.width = width
        style = self.document.styles["Table Text"].style_id
        for index, source in enumerate(rows):
            row = table.add_row()
            properties = row._tr.get_or_add_trPr()
            properties.append(_element("cantSplit"))
            if index == 0:
                properties.append(_element("tblHeader"))
            for cell, content in zip(row.cells, source.children, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style, paragraph.alignment = style, _ALIGN.get(str(content.attrs.get("style")))
                paragraph.paragraph_format.keep_with_next = index < len(rows) - 1 and (len(rows) <= 12 or index == 0)
                self._inline(paragraph, content, frozenset() if index else frozenset({"strong"}))
                if index == 0:
                    cell._tc.get_or_add_tcPr().append(_element("shd", val="clear", fill="EEF1F6"))

    def _inline(self, paragraph: Any, parent: SyntaxTreeNode, marks: frozenset[str] = frozenset()) -> None:
        for node in parent.children:
            match node.type:
                case "text" | "code_inline" | "softbreak" | "hardbreak":
                    text = {"softbreak": " ", "hardbreak": "\n"}.get(node.type, node.content)
                    for piece in filter(None, re.split(f"({re.escape(FLAG.strip())})", text)):
                        _format(paragraph.add_run(piece), marks | {node.type})
                case "image":
                    self._image(paragraph, node)
                case "link" if not str(node.attrs["href"]).startswith("#"):
                    done = len(paragraph.runs)
                    self._inline(paragraph, node, marks | {"link"})
                    link = _element("hyperlink", *(run._r for run in paragraph.runs[done:]))
                    target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
                    link.set(qn("r:id"), target)
                    paragraph._p.append(link)
                case _:
                    self._inline(paragraph, node, marks | {node.type})

    def _image(self, paragraph: Any, node: SyntaxTreeNode) -> None:
        try:
            picture = paragraph.add_run().add_picture(io.BytesIO(node.meta["image"].content))
        except (InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError):
            paragraph.add_run(f"[damaged image: {node.meta['image'].name}]")
            return
        scale = min(1, _WIDTH / max(picture.width, 1), _TALLEST / max(picture.height, 1))
        picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
        picture._inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        picture._inline.docPr.set("descr", node.content)
        paragraph.paragraph_format.space_before = Pt(12)


def _column_widths(rows: list[SyntaxTreeNode]) -> list[int]:
    """Shares of the page's width, by each column's longest text within limits."""
    columns = zip(*(row.children for row in rows), strict=True)
    lengths = [max(len(cell.children[0].content) for cell in column) for column in columns]
    weights = [min(max(length, 8), 45) + 4 for length in lengths]
    return [int(_WIDTH * weight / sum(weights)) for weight in weights]


def _format(run: Any, marks: frozenset[str]) -> None:
    font = run.font
    font.bold, font.italic, font.strike = (mark in marks or None for mark in ("strong", "em", "s"))
    if "code_inline" in marks:
        font.name, font.size = "Consolas", Pt(10)
    if "link" in marks:
        font.underline, font.color.rgb = True, RGBColor.from_string(_ACCENT)
    if run.text == FLAG.strip():
        font.bold, font.color.rgb = True, RGBColor.from_string(_BAD)
