"""Writes a document's blocks into a Word file, which is the user's template or a blank one."""

import io
import re
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.image.exceptions import InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor, Twips
from markdown_it.tree import SyntaxTreeNode

from agent.documents.charts.style import COLOURS, LINE
from agent.documents.export.source import CleanDocument, Copy
from agent.documents.export.spans import plain
from agent.documents.export.word.elements import element
from agent.documents.export.word.lists import INDENT, new_list
from agent.documents.export.word.styles import CODE_FONT, TABLE_SIZE, Styles, set_built_in
from agent.documents.export.word.template import emptied
from agent.documents.figures.marks import FLAG
from agent.errors import InputError

_ACCENT, _BAD, _BAD_WASH = COLOURS[0], "A3231B", "FDE5E2"
_LEAST_ROOM = Inches(2.5)
_TALLEST, _TALLEST_SIDEWAYS = 0.8, 0.55  # a picture's share of the page's height, so that text fits above it
_CELL_MARGIN = Twips(108)
_CHARACTER = 0.64  # of the type's size: the width of a digit in a wide typeface
_BOLD = 1.15  # how much wider a header's characters are
_SMALLEST_TYPE = 6.5  # points
_LONGEST_WORD = 16  # characters. A longer one, such as an address, may be broken.
_ALIGN = {"text-align:right": WD_ALIGN_PARAGRAPH.RIGHT, "text-align:center": WD_ALIGN_PARAGRAPH.CENTER}


def write(document: CleanDocument) -> Copy:
    if content := document.templates.get("docx"):
        template = emptied(content, document.title)
        file, usage, warnings = template.file, template.usage, template.warnings
    else:
        file, usage, warnings = _blank_file(), None, []
    properties = file.core_properties
    properties.title = document.title[:255]
    properties.author = properties.comments = properties.last_modified_by = ""
    properties.created = properties.modified = datetime.now(UTC)
    _Writer(file, Styles(file, usage)).write(SyntaxTreeNode(document.tokens))
    result = io.BytesIO()
    file.save(result)
    return Copy(result.getvalue(), warnings=warnings)


def _blank_file() -> Any:
    file = docx.Document()
    set_built_in(file)
    section = file.sections[0]
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Inches(1)
    section.footer.paragraphs[0]._p.append(element("fldSimple", element("r"), instr="PAGE"))
    return file


class _Writer:
    def __init__(self, file: Any, styles: Styles) -> None:
        self.file, self.styles = file, styles
        page = file.sections[0]
        self.width: int = page.page_width - page.left_margin - page.right_margin - (page.gutter or 0)
        height = page.page_height - abs(page.top_margin) - abs(page.bottom_margin)
        self.tallest: float = height * (_TALLEST if page.page_height >= page.page_width else _TALLEST_SIDEWAYS)
        if min(self.width, height) < _LEAST_ROOM:
            raise InputError(
                "The Word template's page has too little room for a document. "
                "Give it a larger page or smaller margins, or use --template none."
            )
        self.is_titled = False

    def write(self, root: SyntaxTreeNode) -> None:
        tops = [node for node in root.walk() if node.type == "heading" and node.tag == "h1"]
        self.is_titled = len(tops) == 1 and self.styles.has_title
        for node in root.children:
            self._block(node)
        if not root.children or root.children[-1].type == "table":
            self._new_paragraph(self.styles.body)  # a Word file ends with one

    def _block(self, node: SyntaxTreeNode, style: str | None = None, depth: int = 0) -> None:
        match node.type:
            case "heading":
                level = int(node.tag[1]) - self.is_titled
                paragraph = self._new_paragraph(self.styles.named(f"Heading {level}" if level else "Title"))
                paragraph.paragraph_format.keep_with_next = True
                self._inline(paragraph, node, self.width)
            case "paragraph":
                paragraph = self._paragraph(node, style or self.styles.body, depth)
                self._inline(paragraph, node, self.width - Twips(depth * INDENT))
                paragraph.paragraph_format.keep_with_next = paragraph.text.endswith(":") or None
            case "bullet_list" | "ordered_list":
                self._list(node, depth)
            case "blockquote":
                for child in node.children:
                    self._block(child, self.styles.named("Quote"), depth)
            case "fence" | "code_block":
                _add_text(self._paragraph(node, self.styles.named("Code"), depth), node.content.rstrip("\n"))
            case "table":
                self._table(node)
            case "hr":
                paragraph = self._new_paragraph(self.styles.body)
                rule = element("pBdr", element("bottom", val="single", sz=4, color=LINE))
                paragraph._p.get_or_add_pPr().append(rule)

    def _new_paragraph(self, style: str | None) -> Any:
        paragraph = self.file.add_paragraph()
        paragraph._p.style = style
        return paragraph

    def _paragraph(self, node: SyntaxTreeNode, style: str | None, depth: int) -> Any:
        paragraph = self._new_paragraph(style)
        if depth:
            paragraph.paragraph_format.left_indent = Twips(depth * INDENT)
        if node.previous_sibling and node.previous_sibling.type in ("table", "bullet_list", "ordered_list"):
            paragraph.paragraph_format.space_before = Pt(10)
        return paragraph

    def _list(self, node: SyntaxTreeNode, depth: int) -> None:
        is_ordered = node.type == "ordered_list"
        style, like = self.styles.item(is_ordered, depth)
        number, level = new_list(self.file, like, is_ordered, int(node.attrs.get("start", 1)), depth)
        for item in node.children:
            paragraph = self._new_paragraph(style)
            numbering = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            numbering.get_or_add_ilvl().val, numbering.get_or_add_numId().val = level, number
            if not item.previous_sibling and node.previous_sibling and node.previous_sibling.type == "table":
                paragraph.paragraph_format.space_before = Pt(10)
            for index, child in enumerate(item.children):
                if index == 0 and child.type == "paragraph":
                    self._inline(paragraph, child, self.width - Twips(2 * INDENT * (depth + 1)))
                else:
                    self._block(child, depth=depth + 1)

    def _table(self, node: SyntaxTreeNode) -> None:
        rows = [row for part in node.children for row in part.children]
        if node.previous_sibling and node.previous_sibling.type == "table":
            self._new_paragraph(self.styles.body)  # or Word would join the two
        widths, size = _columns(rows, self.width)
        table, style = self._new_table(widths), self.styles.named("Table Text")
        for index, source in enumerate(rows):
            row = table.add_row()
            properties = row._tr.get_or_add_trPr()
            properties.append(element("cantSplit"))
            if index == 0:
                properties.append(element("tblHeader"))
            marks = frozenset() if index or self.styles.styles_table_header else frozenset({"strong"})
            for cell, content, width in zip(row.cells, source.children, widths, strict=True):
                paragraph = cell.paragraphs[0]
                paragraph._p.style, paragraph.alignment = style, _ALIGN.get(str(content.attrs.get("style")))
                paragraph.paragraph_format.keep_with_next = index < len(rows) - 1 and (len(rows) <= 12 or index == 0)
                self._inline(paragraph, content, width - 2 * _CELL_MARGIN, marks)
                if size < TABLE_SIZE:
                    for run in paragraph._p.iter(qn("w:r")):
                        run.get_or_add_rPr().sz_val = Pt(size)
                if index == 0 and not self.styles.table:
                    cell._tc.get_or_add_tcPr().append(element("shd", val="clear", fill="EEF1F6"))

    def _new_table(self, widths: list[int]) -> Any:
        table = self.file.add_table(0, len(widths))
        table.autofit = False
        for column, width in zip(table.columns, widths, strict=True):
            column.width = width
        table._tbl.tblPr.find(qn("w:tblLook")).attrib.update(
            {qn("w:val"): "0420", qn("w:firstColumn"): "0"}  # of a style's special rows, the header and the bands
        )
        layout = table._tbl.tblPr.find(qn("w:tblLayout"))
        sides = (element(side, w=_CELL_MARGIN.twips, type="dxa") for side in ("left", "right"))
        layout.addnext(element("tblCellMar", *sides))
        if self.styles.table:
            table._tbl.tblStyle_val = self.styles.table
        else:
            lines = (element(edge, val="single", sz=4, color="CBD2DB") for edge in ("bottom", "insideH"))
            layout.addprevious(element("tblBorders", *lines))
        return table

    def _inline(self, paragraph: Any, parent: SyntaxTreeNode, room: int, marks: frozenset[str] = frozenset()) -> None:
        """`room` is the width that a picture may have."""
        for node in parent.children:
            match node.type:
                case "text" | "code_inline" | "softbreak" | "hardbreak":
                    text = {"softbreak": " ", "hardbreak": "\n"}.get(node.type, node.content)
                    _add_text(paragraph, text, marks | {node.type})
                case "image":
                    self._image(paragraph, node, room)
                case "link" if not str(node.attrs["href"]).startswith("#"):
                    done = len(paragraph.runs)
                    self._inline(paragraph, node, room, marks | {"link"})
                    link = element("hyperlink", *(run._r for run in paragraph.runs[done:]))
                    target = paragraph.part.relate_to(node.attrs["href"], RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
                    link.set(qn("r:id"), target)
                    paragraph._p.append(link)
                case _:
                    self._inline(paragraph, node, room, marks | {node.type})

    def _image(self, paragraph: Any, node: SyntaxTreeNode, room: int) -> None:
        try:
            picture = paragraph.add_run().add_picture(io.BytesIO(node.meta["image"].content))
        except (InvalidImageStreamError, UnexpectedEndOfFileError, UnrecognizedImageError):
            paragraph.add_run(f"[damaged image: {node.meta['image'].name}]")
            return
        room = max(room, _CELL_MARGIN)
        scale = min(1, room / max(picture.width, 1), self.tallest / max(picture.height, 1))
        picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
        picture._inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
        picture._inline.docPr.set("descr", node.content)
        layout = paragraph.paragraph_format
        layout.space_before, layout.line_spacing = Pt(12), 1  # a style's fixed line height would crop the picture
        if room == self.width:  # and its indents would push it into the margin
            layout.left_indent = layout.right_indent = layout.first_line_indent = 0


def _columns(rows: list[SyntaxTreeNode], room: int) -> tuple[list[int], float]:
    """Their widths, and a size of type at which no figure or word is broken. Longer texts share what is left."""
    columns = [[plain(cell) for cell in column] for column in zip(*(row.children for row in rows), strict=True)]
    words = [max(_longest_word(texts[:1]) * _BOLD, _longest_word(texts)) for texts in columns]
    fitting = (room - 2 * _CELL_MARGIN * len(columns)) / (sum(words) * Pt(_CHARACTER))
    size = max(_SMALLEST_TYPE, min(TABLE_SIZE, int(fitting * 2) / 2))
    least = [2 * _CELL_MARGIN + word * Pt(_CHARACTER * size) for word in words]
    lines = [min(max(map(len, texts)), 60) + 2 for texts in columns]
    wishes = [max(room * line / sum(lines) - width, 1) for line, width in zip(lines, least, strict=True)]
    spare = max(room - sum(least), 0)
    widths = [width + spare * wish / sum(wishes) for width, wish in zip(least, wishes, strict=True)]
    return [int(room * width / sum(widths)) for width in widths], size


def _longest_word(texts: list[str]) -> int:
    return min(max(map(len, " ".join(texts).split()), default=1), _LONGEST_WORD)


def _add_text(paragraph: Any, text: str, marks: frozenset[str] = frozenset()) -> None:
    for piece in filter(None, re.split(f"({re.escape(FLAG.strip())})", text)):
        run = paragraph.add_run(piece)
        font = run.font
        font.bold, font.italic, font.strike = (mark in marks or None for mark in ("strong", "em", "s"))
        if "code_inline" in marks:
            font.name, font.size = CODE_FONT, Pt(10)
        if "link" in marks:
            font.underline, font.color.rgb = True, RGBColor.from_string(_ACCENT)
        if piece == FLAG.strip():  # it has a ground of its own, since a template's may be of any colour
            font.bold, font.color.rgb = True, RGBColor.from_string(_BAD)
            run._r.rPr.append(element("shd", val="clear", fill=_BAD_WASH))
