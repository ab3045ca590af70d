"""Finds the rows below the header that are not data: totals, footnotes and the header again."""

import math
import re

from agent.documents.tables.cells import kind_of
from agent.documents.tables.grid import Grid, Row
from agent.documents.tables.layout import filled, row_text
from agent.documents.tables.numbers import MARKS, number_text, number_value
from agent.documents.tables.slices import stacked
from agent.documents.tables.sql import Database, literal
from agent.words import counted

WORDS = r"(?:(?:grand|sub)[- ]?)?totals?|sum|summe|gesamt|gesamtsumme|totale|totaal|合計|合计"
LABEL = rf"(?:{WORDS})(?:[ :(].{{0,40}})?|.{{1,40}} (?:sub)?total:?"
FOOTNOTE = re.compile(
    r"[#*©]|```|(sources?|notes?|generated|exported|printed|confidential)\b|\(?\d+ (rows|records)", re.I
)
MAX_TOTALS = 2000


def rows_to_leave_out(database: Database, grid: Grid, where: str, sample: list[Row]) -> list[int]:
    """Positions among the rows that `where` selects. `sample` holds the first of those rows."""
    labelled = grid.rows(database, f"{where} AND regexp_full_match(opening, {literal(LABEL)}, 'i')", MAX_TOTALS)
    tail = grid.rows(database, where, 12, last=True)
    special = {*map(tuple, labelled.values()), *map(tuple, list(tail.values())[-1:])}
    ordinary = [row for row in sample if tuple(row) not in special and len(filled(row)) > 1]
    if not ordinary:
        return []
    always = {index for index in range(grid.width) if all(row[index] for row in ordinary)}
    left_out = []
    while len(tail) > 1 and _is_footnote(tail, ordinary):
        position, row = tail.popitem()
        labelled.pop(position, None)
        left_out.append(position)
        grid.notes.append(f"Left out below the table: {row_text(row)}.")
    last, last_row = tail.popitem()
    averages = bool(tail) and re.fullmatch(r"(average|avg|mean):?", last_row[filled(last_row)[0]] or "", re.I)
    final = max(tail) if averages else last  # a row of averages goes with the totals above it
    data = f"{where} AND file_row_number NOT IN ({', '.join(map(str, [*left_out, *labelled, last]))})"
    totals: dict[int, Row] = {}
    kept: list[Row] = []
    for position, row in labelled.items():
        label, *rest = (row[index] or "" for index in filled(row))
        figures_only = all(kind_of(cell) in ("number", "missing") for cell in rest)
        exact = re.fullmatch(f"(?:{WORDS}):?", label, re.I)
        sparse = bool(always - set(filled(row)))
        closing = position == final and not kept
        plainly = exact or (len(always) > 2 and (closing or re.match(r"sub|.* (sub)?total:?$", label, re.I)))
        if (figures_only and sparse and plainly) or (closing and _adds_up(database, grid, data, row)):
            totals[position] = row
        elif exact or (figures_only and re.search("total", label, re.I)):
            kept.append(row)
    if final in totals:
        totals[last] = last_row
    if (
        last not in labelled
        and len(ordinary) > 1
        and min(always, default=grid.width) < filled(last_row)[0]
        and all(kind_of(cell) == "number" for cell in last_row if cell)
        and _adds_up(database, grid, data, last_row)
    ):
        totals[last] = last_row
    if totals:
        grid.notes.append(f"Left out {counted(len(totals), 'row')} of totals: {row_text(list(totals.values())[-1])}.")
    if kept:
        grid.caveats.append(
            f"Kept {counted(len(kept), 'row')} that may hold totals, and so count twice: {row_text(kept[-1])}."
        )
    return [*left_out, *totals]


def _is_footnote(tail: dict[int, Row], ordinary: list[Row]) -> bool:
    """Whether the last row is a lone remark: worded as one, or in a block of such rows after an empty one."""
    positions = list(tail)
    row = tail[positions[-1]]
    if len(filled(row)) > 1 or filled(row)[0] > filled(ordinary[0])[0]:
        return False
    text = row[filled(row)[0]] or ""
    if FOOTNOTE.match(text):
        return True
    if kind_of(text) != "text" or len(text.split()) < 3:
        return False
    for before, position in zip(positions[-2::-1], positions[::-1], strict=False):
        if len(filled(tail[position])) > 1:
            break
        if position > before + 1:
            return True
    return all(kind_of(other[filled(row)[0]] or "") in ("number", "date") for other in ordinary)


def _adds_up(database: Database, grid: Grid, data: str, row: Row) -> bool:
    """Whether a figure in the row is the sum of its column, give or take the rounding of each cell."""
    figures, count = [index for index in filled(row) if kind_of(row[index] or "") == "number"], 1
    # The first figure usually settles it. Asking for more each time keeps a wide table to few queries.
    while figures:
        asked, figures, count = figures[:count], figures[count:], count * 8
        cells = stacked(f"{grid.source} WHERE {data}", [f"c{index}" for index in asked])
        sums = ", ".join(f"sum(TRY_CAST({number_text('v', ['(0)'], mark)} AS DOUBLE))" for mark in MARKS)
        for place, *totals in database.execute(f"SELECT k, {sums} FROM {cells} GROUP BY k").fetchall():
            for mark, total in zip(MARKS, totals, strict=True):
                value = number_value(row[asked[place]] or "", mark)
                if value and total is not None and math.isclose(total, value, rel_tol=1e-3):
                    return True
    return False


def repeated_header(grid: Grid, header: Row) -> str:
    """SQL that is true for a copy of the header, as in files that were joined end to end."""
    named = [f"c{index} = {literal(header[index])}" for index in filled(header)]
    return f"coalesce({' AND '.join(named)}, false)" if len(named) > 1 else "false"
