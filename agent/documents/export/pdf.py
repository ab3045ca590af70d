"""The PDF copy, typeset by Typst.

The document reaches `pdf.typ` as JSON, which that file draws. No text is ever put into Typst's source, so none can be
taken for markup, code or a path.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Sequence
from importlib import resources
from io import BytesIO
from pathlib import Path
from typing import Any

import typst
from markdown_it.tree import SyntaxTreeNode
from PIL import Image as Picture

from agent.documents.charts.drawing import as_svg, fonts_folder
from agent.documents.export.source import CleanDocument, Copy, Image, encoded
from agent.documents.export.spans import Span, is_right_to_left, plain, spans_of
from agent.errors import InputError

Node = dict[str, Any]

DEEPEST = 12  # lists and quotations inside one another; Typst gives up not far beyond
SHORT_TABLE = 14  # rows that are kept on one page
LONGEST_LABEL = 36  # characters of a cell that need not wrap
MOST_MEASURED = 8  # cells of a column
LONGEST_WORD = 40  # characters, past which it may break anywhere
_MISSING_GLYPH = "could not be displayed"
_LONG_WORD = re.compile(rf"\S{{{LONGEST_WORD},}}")


def write(document: CleanDocument) -> Copy:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        blocks = _Tree(folder).blocks(SyntaxTreeNode(document.tokens), 0)
        data = {"title": document.title, "blocks": blocks}
        (folder / "document.json").write_bytes(encoded(json.dumps(data, ensure_ascii=False)))
        with resources.as_file(resources.files(__package__) / "pdf.typ") as template:
            shutil.copyfile(template, folder / "main.typ")
        return _compiled(typst.Compiler(folder / "main.typ", root=folder, font_paths=[_own_fonts(folder)]))


def _own_fonts(folder: Path) -> Path:
    """The charts' typeface, so that the text looks the same on every computer.

    The fonts beside it are left out: one has a box for every character, which would hide that a real one is missing.
    """
    (fonts := folder / "fonts").mkdir()
    for font in fonts_folder().glob("DejaVuSans*.ttf"):
        shutil.copyfile(font, fonts / font.name)
    return fonts


def _compiled(compiler: typst.Compiler) -> Copy:
    """The archival standard refuses a character that no font has, which Typst would otherwise draw as a box."""
    try:
        try:
            return Copy(_pdf(compiler, "a-2b"))
        except typst.TypstError as error:
            if _MISSING_GLYPH not in error.message:
                raise
            warning = "No font on this computer has some of its characters, so the PDF shows boxes for them."
            return Copy(_pdf(compiler, "1.7"), warnings=[f"{warning} Install one, such as Noto Sans CJK."])
    except typst.TypstError as error:
        raise InputError(f"It cannot be typeset as a PDF: {error.message}. Export it as Word or HTML.") from None


def _pdf(compiler: typst.Compiler, standard: "typst.PDFStandard") -> bytes:
    content = compiler.compile(format="pdf", pdf_standards=[standard])
    assert isinstance(content, bytes)
    return content


class _Tree:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pictures: dict[str, Node] = {}

    def blocks(self, parent: SyntaxTreeNode, depth: int) -> list[Node]:
        return [block for node in parent.children for block in self._block(node, depth)]

    def _block(self, node: SyntaxTreeNode, depth: int) -> list[Node]:
        match node.type:
            case "heading":
                return [{"type": "heading", "level": int(node.tag[1])} | self._line(node)]
            case "paragraph":
                return self._paragraph(node)
            case "bullet_list" | "ordered_list" | "list_item" | "blockquote" if depth >= DEEPEST:
                return self.blocks(node, depth)
            case "bullet_list" | "ordered_list":
                items = [self.blocks(item, depth + 1) for item in node.children]
                is_rtl = is_right_to_left(plain(node.children[0]))
                return [{"type": node.type, "items": items, "start": int(node.attrs.get("start", 1)), "rtl": is_rtl}]
            case "blockquote":
                return [{"type": "quote", "blocks": self.blocks(node, depth + 1)}]
            case "fence" | "code_block":
                return [{"type": "code", "text": _breakable(node.content.rstrip("\n"))}]
            case "table":
                return [self._table(node)]
        return [{"type": "rule"}] if node.type == "hr" else []

    def _paragraph(self, node: SyntaxTreeNode) -> list[Node]:
        """Its pictures follow it, each at the width of the text."""
        pictures = [self._picture(child) for child in node.walk() if child.type == "image"]
        line = self._line(node, names_pictures=False)
        has_words = any(span["text"].strip() for span in line["spans"])
        leads_on = plain(node).rstrip("*_ ").endswith(":")
        return [*([{"type": "paragraph", "sticky": leads_on} | line] if has_words else []), *pictures]

    def _line(self, node: SyntaxTreeNode, *, names_pictures: bool = True) -> Node:
        return {"spans": [*map(_as_node, spans_of(node, names_pictures))], "rtl": is_right_to_left(plain(node))}

    def _table(self, node: SyntaxTreeNode) -> Node:
        rows = [row for part in node.children for row in part.children]
        columns = list(zip(*(row.children for row in rows), strict=True))
        longest = [max(len(plain(cell)) for cell in column) for column in columns]
        return {
            "type": "table",
            "header": [self._line(cell) for cell in rows[0].children],
            "cells": [self._line(cell) for row in rows[1:] for cell in row.children],
            "align": [str(cell.attrs.get("style", "")).removeprefix("text-align:") for cell in rows[0].children],
            "weights": [min(max(length, 6), 45) + 3 for length in longest],
            "widest": [[*map(self._line, _longest_of(column))] for column in columns],
            "has_sentences": max(longest) > LONGEST_LABEL,
            "is_short": len(rows) <= SHORT_TABLE and max(longest) < 200,
        }

    def _picture(self, node: SyntaxTreeNode) -> Node:
        image: Image = node.meta["image"]
        if image.name not in self._pictures:
            self._pictures[image.name] = self._saved(image, f"picture-{len(self._pictures)}")
        return self._pictures[image.name] | {"alt": node.content or image.name}

    def _saved(self, image: Image, name: str) -> Node:
        """Reading it here tells a damaged one, which would otherwise fail the whole document."""
        try:
            with Picture.open(BytesIO(image.content)) as picture:
                file = self._folder / f"{name}.{'svg' if image.chart else 'png'}"
                if image.chart:
                    file.write_bytes(as_svg(image.chart))
                else:
                    picture.convert("RGBA").save(file, compress_level=1)
                return {"type": "picture", "file": file.name, "width": picture.width, "height": picture.height}
        except (OSError, ValueError, SyntaxError, Picture.DecompressionBombError):
            spans = [{"text": f"[damaged image: {image.name}]"}]
            return {"type": "paragraph", "sticky": False, "rtl": False, "spans": spans}


def _longest_of(cells: Sequence[SyntaxTreeNode]) -> list[SyntaxTreeNode]:
    """By their letters. Typst measures these, as measuring every cell of a long table would be slow."""
    return sorted(cells, key=lambda cell: len(plain(cell)))[-MOST_MEASURED:]


def _as_node(span: Span) -> Node:
    marks = {mark.value: True for mark in span.marks}
    return marks | {"text": _breakable(span.text)} | ({"link": span.link} if span.link else {})


def _breakable(text: str) -> str:
    """A long address would otherwise run off the page."""
    return _LONG_WORD.sub(lambda word: "\u200b".join(word[0]) if word[0].isascii() else word[0], text)
