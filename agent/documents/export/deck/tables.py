"""A native table: thin rules, and the theme's first colour for its header and for a heat map's cells."""

from typing import Any

from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.util import Pt

from agent.documents.export.deck import measuring
from agent.documents.export.deck.content import Cell, Table, text_of
from agent.documents.export.deck.markup import element, fill
from agent.documents.export.deck.measuring import Box
from agent.documents.export.deck.text import next_paragraph, write_in_ink
from agent.documents.export.spans import Span

NO_STYLE = "{2D5ABB26-0587-4C30-8999-92F81FD0307C}"  # PowerPoint's "No Style, No Grid"
ALIGNMENTS = {"left": PP_ALIGN.LEFT, "center": PP_ALIGN.CENTER, "right": PP_ALIGN.RIGHT}
_FAINT = (
    '<a:solidFill><a:schemeClr val="tx1"><a:lumMod val="25000"/><a:lumOff val="75000"/></a:schemeClr></a:solidFill>'
)


def add_table(slide: Any, table: Table, box: Box, widths: list[float], size: float, ink: Any) -> Any:
    heights = measuring.row_heights(table, widths, size)
    frame = slide.shapes.add_table(len(heights), len(widths), *map(Pt, (box.left, box.top, box.width, sum(heights))))
    grid = frame.table
    grid.horz_banding = False
    grid._tbl.tblPr.find("{*}tableStyleId").text = NO_STYLE
    for column, width in zip(grid.columns, widths, strict=True):
        column.width = Pt(width)
    for at, (target, row, height) in enumerate(zip(grid.rows, [table.header, *table.rows], heights, strict=True)):
        target.height = Pt(height)
        for place, cell in zip(target.cells, row.cells, strict=True):
            _write(place, cell, size, ink, is_header=at == 0)
            _rule(place, cell, is_header=at == 0, is_ruled=at == 0 or table.of is None)
    return frame


def _write(place: Any, cell: Cell, size: float, ink: Any, is_header: bool) -> None:
    place.margin_left = place.margin_right = Pt(measuring.CELL_SIDE * size)
    place.margin_top = place.margin_bottom = Pt(measuring.CELL_TOP * size)
    place.vertical_anchor = MSO_ANCHOR.BOTTOM if is_header else MSO_ANCHOR.TOP
    target = next_paragraph(place.text_frame, 0)
    target.alignment = ALIGNMENTS[cell.align]
    spans = cell.spans if text_of(cell.spans) else [Span(" ")]  # LibreOffice makes an empty cell high
    write_in_ink(target, spans, size, ink, is_bold=is_header)


def _rule(place: Any, cell: Cell, is_header: bool, is_ruled: bool) -> None:
    looks = place._tc.get_or_add_tcPr()
    looks.extend(element(f'<a:ln{side} w="0"><a:noFill/></a:ln{side}>') for side in "LR")
    below = element(f'<a:lnB w="{Pt(1.5 if is_header else 0.5)}"/>')
    below.append(fill("accent1") if is_header else element(_FAINT if is_ruled else "<a:noFill/>"))
    looks.extend([below, element("<a:noFill/>") if cell.tint is None else fill("accent1", cell.tint)])
