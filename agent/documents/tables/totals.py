"""Finds the rows below the header that are not data: totals, footnotes and the header again."""

import math
import re
from collections.abc import Callable
from functools import partial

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
    footnotes = _take_footnotes(grid, tail, ordinary)
    labelled = {position: row for position, row in labelled.items() if position not in footnotes}
    not_data = ", ".join(map(str, [*footnotes, *labelled, max(tail)]))
    adds_up = partial(_adds_up, database, grid, f"{where} AND file_row_number NOT IN ({not_data})")
    totals, doubtful = _totals(labelled, tail, ordinary, adds_up)
    if totals:
        grid.notes.append(f"Left out {counted(len(totals), 'row')} of totals: {row_text(list(totals.values())[-1])}.")
    if doubtful:
        grid.caveats.append(
            f"Kept {counted(len(doubtful), 'row')} that may hold totals, and so count twice: {row_text(doubtful[-1])}."
        )
    return [*footnotes, *totals]


def _take_footnotes(grid: Grid, tail: dict[int, Row], ordinary: list[Row]) -> list[int]:
    """Takes the remarks below the table off the end of `tail`, and returns their positions."""
    footnotes = []
    while len(tail) > 1 and _is_footnote(tail, ordinary):
        position, row = tail.popitem()
        footnotes.append(position)
        grid.notes.append(f"Left out below the table: {row_text(row)}.")
    return footnotes


def _totals(
    labelled: dict[int, Row], tail: dict[int, Row], ordinary: list[Row], adds_up: Callable[[Row], bool]
) -> tuple[dict[int, Row], list[Row]]:
    """The rows of totals by position, and the rows that are labelled like totals but may be data."""
    always_filled = set.intersection(*(set(filled(row)) for row in ordinary))
    last, closing = max(tail), _closing_position(tail)
    totals: dict[int, Row] = {}
    doubtful: list[Row] = []
    for position, row in labelled.items():
        closes = position == closing and not doubtful
        if _is_plainly_a_total(row, always_filled, closes) or (closes and adds_up(row)):
            totals[position] = row
        elif _may_be_a_total(row):
            doubtful.append(row)
    may_lack_its_label = last not in labelled and len(ordinary) > 1 and _is_bare_figures(tail[last], always_filled)
    if closing in totals or (may_lack_its_label and adds_up(tail[last])):
        totals[last] = tail[last]
    return totals, doubtful


def _closing_position(tail: dict[int, Row]) -> int:
    """Where the grand total would be: in the last row, or above it if that holds averages, which go with it."""
    *earlier, last = tail
    if earlier and re.fullmatch(r"(average|avg|mean):?", _label(tail[last]), re.I):
        return earlier[-1]
    return last


def _is_plainly_a_total(row: Row, always_filled: set[int], closes: bool) -> bool:
    """Whether it has only its label and figures, and leaves empty a column that every ordinary row fills."""
    if not _has_only_figures(row) or always_filled.issubset(filled(row)):
        return False
    if _has_exact_label(row):
        return True
    return len(always_filled) > 2 and (closes or bool(re.match(r"sub|.* (sub)?total:?$", _label(row), re.I)))


def _may_be_a_total(row: Row) -> bool:
    return _has_exact_label(row) or (_has_only_figures(row) and bool(re.search("total", _label(row), re.I)))


def _is_bare_figures(row: Row, always_filled: set[int]) -> bool:
    """Whether it holds nothing but numbers, and starts further right than every ordinary row."""
    if not always_filled or filled(row)[0] <= min(always_filled):
        return False
    return all(kind_of(cell) == "number" for cell in row if cell)


def _label(row: Row) -> str:
    return row[filled(row)[0]] or ""


def _has_exact_label(row: Row) -> bool:
    return bool(re.fullmatch(f"(?:{WORDS}):?", _label(row), re.I))


def _has_only_figures(row: Row) -> bool:
    """After its label."""
    return all(kind_of(row[index] or "") in ("number", "missing") for index in filled(row)[1:])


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
