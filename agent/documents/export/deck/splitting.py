"""Text and tables that are too much for one slide, as pieces that each fit."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from agent.documents.export.deck import measuring
from agent.documents.export.deck.content import Paragraph, Row, Spans, Table, Text, text_of
from agent.documents.export.deck.measuring import BETWEEN, CELL_TOP, LINE, Box
from agent.errors import InputError

_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？]")


def split_text(text: Text, box: Box, size: float) -> list[Text]:
    pieces: list[list[Paragraph]] = [[]]
    used = 0.0
    for paragraph in (part for whole in text.paragraphs for part in _parts(whole, box, size)):
        height = measuring.paragraph_height(paragraph, box.width, size)
        if pieces[-1] and used + height > box.height + BETWEEN * size:
            lead = pieces[-1][-1]
            used = measuring.paragraph_height(lead, box.width, size)
            moves_too = lead.leads_on and len(pieces[-1]) > 1 and used + height <= box.height
            pieces.append([pieces[-1].pop()] if moves_too else [])
            used = used if moves_too else 0
        pieces[-1].append(paragraph)
        used += height
    return [Text(piece) for piece in pieces]


def _parts(paragraph: Paragraph, box: Box, size: float) -> Iterator[Paragraph]:
    width, most = box.width - measuring.indent_of(paragraph, size), int(box.height / (LINE * size))
    for at, spans in enumerate(_in_stretches(paragraph.spans, width, size, most)):
        yield replace(paragraph, spans=spans, is_item=paragraph.is_item and at == 0)


def _in_stretches(spans: Spans, width: float, size: float, most_lines: int) -> list[Spans]:
    """Each ends with a sentence, if one ends in it. Such a stretch starts within a line, so it is given one less."""
    ends, text = measuring.line_ends(spans, width, size), text_of(spans)
    if len(ends) <= most_lines:
        return [spans]
    cuts, line = [0], 0  # the line in which the last cut is
    while (last := line + max(most_lines - 2, 0)) < len(ends) - 1:
        cuts.append(max((end.end() for end in _SENTENCE_END.finditer(text, cuts[-1], ends[last])), default=ends[last]))
        while ends[line] <= cuts[-1]:
            line += 1
    return [measuring.sliced(spans, start, end) for start, end in pairwise([*cuts, len(text)])]


def split_table(table: Table, box: Box, size: float) -> Iterator[tuple[Table, list[float]]]:
    """With its columns' widths. Each piece has the header, and the first column."""
    for part in _by_columns(table, box.width, size):
        widths = measuring.column_widths(part, box.width, size) or [box.width / len(part.header.cells)] * len(
            part.header.cells
        )
        room = box.height - measuring.row_height(part.header, widths, size, is_bold=True)
        if room < (LINE + 2 * CELL_TOP) * size:
            name = text_of(part.header.cells[0].spans)[:40]
            raise InputError(f"The header of the table that begins '{name}' is too long for a slide. Shorten it.")
        rows: list[Row] = []
        used = 0.0
        for row in (piece for whole in part.rows for piece in _row_parts(whole, widths, room, size)):
            height = measuring.row_height(row, widths, size)
            if rows and used + height > room:
                yield replace(part, rows=rows), widths
                rows, used = [], 0
            rows.append(row)
            used += height
        yield replace(part, rows=rows), widths


def _by_columns(table: Table, width: float, size: float) -> Iterator[Table]:
    needs = [word for word, _ in measuring.column_needs(table, size)]
    groups, used = [[0]], needs[0]
    for at in range(1, len(needs)):
        if used + needs[at] > width and len(groups[-1]) > 1:
            groups.append([0])
            used = needs[0]
        groups[-1].append(at)
        used += needs[at]
    for group in groups:
        header, *rows = (replace(row, cells=[row.cells[at] for at in group]) for row in [table.header, *table.rows])
        yield replace(table, header=header, rows=rows)


def _row_parts(row: Row, widths: list[float], room: float, size: float) -> Iterator[Row]:
    most = int((room / size - 2 * CELL_TOP) / LINE)
    margins = 2 * measuring.CELL_SIDE * size
    cells = zip(row.cells, widths, strict=True)
    stretches = [_in_stretches(cell.spans, width - margins, size, most) for cell, width in cells]
    for at in range(max(map(len, stretches))):
        parts = zip(row.cells, stretches, strict=True)
        yield replace(row, cells=[replace(cell, spans=own[at] if at < len(own) else []) for cell, own in parts])
