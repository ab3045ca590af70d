"""Finds the header among the first rows of a grid, and names the columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.documents.tables.blocks import SAMPLE_ROWS, heads
from agent.documents.tables.grid import Row
from agent.documents.tables.likeness import familiar_names, has_column_word, holds_remarks, is_like_rows_below
from agent.documents.tables.model import STORED, shown
from agent.documents.tables.rows import (
    TYPED,
    YEAR,
    are_periods,
    filled,
    is_wordy,
    kinds_of,
    named_columns,
    row_text,
    usual_kinds,
)
from agent.documents.tables.titles import MAX_TITLE_ROWS, title_rows

HEAD_ROWS = 200
MAX_BLOCK_ROWS = 16
UNIT = re.compile(r"[(\[].{1,20}[)\]]|[%$€£]|[A-Z]{3}|[a-zµ°][a-zA-Z/²³]{0,5}")
JOINED = "The header has two rows, which were joined."


@dataclass(slots=True)
class Header:
    cells: Row
    end: int  # the position of the last row that is not data
    title: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def find_header(head: dict[int, Row]) -> Header:
    """`head` holds the first rows that are not empty, by position."""
    positions, rows = list(head), list(head.values())
    kinds = [kinds_of(row) for row in rows]
    start = title_rows(positions, rows, kinds)
    header = _header_at(start, positions, rows, kinds)
    if (lower := _lower_header(header, positions, rows, kinds)) is not None:
        header = _header_at(lower, positions, rows, kinds)
    return header


def _header_at(start: int, positions: list[int], rows: list[Row], kinds: list[list[str]]) -> Header:
    adjoins = start > 0 and positions[start - 1] + 1 == positions[start] and len(filled(rows[start - 1])) > 1
    below = usual_kinds(kinds[start + 1 :])
    if adjoins and _is_data(rows[start:], kinds[start], below):
        start, adjoins = start - 1, False  # what looked like a title is a header that leaves columns unnamed
        below = usual_kinds(kinds[start + 1 :])
    header = Header(rows[start], positions[start], rows[:start])
    if _is_data(rows[start:], kinds[start], below):
        header.cells, header.end = [None] * len(rows[start]), positions[start] - 1
        header.caveats.append("The first row looks like data, not a header, so the columns are numbered.")
        return header
    if start + 2 < len(rows):
        _take_second_row(header, positions[start + 1], rows[start + 1 :], kinds[start + 1 :])
    if adjoins and header.end == positions[start]:
        _take_row_above(header, rows[start - 1])
    return header


def _lower_header(header: Header, positions: list[int], rows: list[Row], kinds: list[list[str]]) -> int | None:
    """The index of the real header, if this one is part of a heading block."""
    first = next((index for index, position in enumerate(positions) if position > header.end), len(rows))
    usual = usual_kinds(kinds[first:])
    has_records, has_misfits = False, not is_wordy(header.cells, kinds_of(header.cells))
    top = first + 2 if not any(header.cells) else first  # a line or two above a header may look like its records
    for index in range(first, min(len(rows) - 1, MAX_TITLE_ROWS)):
        row, later = rows[index], rows[index + 1 : index + SAMPLE_ROWS]
        if list(row) == list(header.cells):
            return None
        if len(filled(row)) > 1 and is_wordy(row, kinds[index]) and heads(row, kinds[index], later, rows[first:index]):
            named = named_columns(row, kinds[index], usual_kinds(kinds[index + 1 : index + SAMPLE_ROWS]))
            is_set_apart = positions[index] - positions[index - 1] > positions[index + 1] - positions[index]
            names_more = any(header.cells[column] is None for column in named) and index > first
            if not any(header.cells):
                names_more, has_misfits = len(named) > 1, False
            is_likelier = familiar_names(row) > familiar_names(header.cells) and index > first
            if named and (is_set_apart or (not has_records and (names_more or has_misfits or is_likelier))):
                return index
        has_records = has_records or (index >= top and _is_record(row, kinds[index], usual))
        has_misfits = has_misfits or _is_misfit(row, kinds[index], usual)
        if has_records and not _gap_ahead(index, positions):
            return None
    return None


def _is_misfit(row: Row, kinds: list[str], usual: list[str]) -> bool:
    """Whether it has a key such as "Account:", or a date or a number in a column of something else."""
    is_pair = (row[filled(row)[0]] or "").endswith(":")
    return is_pair or any(kinds[index] in TYPED and kinds[index] != usual[index] for index in filled(row))


def _is_record(row: Row, kinds: list[str], usual: list[str]) -> bool:
    """Whether it has a figure or a date where the table has those, and no word in their place."""
    typed = [index for index in filled(row) if usual[index] in TYPED and kinds[index] != "missing"]
    is_pair = (row[filled(row)[0]] or "").endswith(":")
    return any(kinds[index] == "number" for index in typed) and not is_pair and all(kinds[k] == usual[k] for k in typed)


def _gap_ahead(index: int, positions: list[int]) -> bool:
    """Whether an empty row comes as soon as it would after a heading block."""
    last = min(len(positions) - 1, MAX_BLOCK_ROWS)
    return index < last and positions[last] - positions[index] > last - index


def _take_second_row(header: Header, position: int, rows: list[Row], kinds: list[list[str]]) -> None:
    """The first of the rows, if it is not data, holds units, the rest of the names, or the real header."""
    second, below = rows[0], usual_kinds(kinds[1:])
    named = named_columns(second, kinds[0], below)
    is_heading = named == filled(second) == filled(rows[1])[:1]
    if not named or is_heading or ("number" in kinds[0] and (len(named) < 2 or not _has_gaps(header.cells, second))):
        return
    repeats = len(set(filter(None, header.cells))) < len(filled(header.cells))
    if not repeats and _is_units(second, kinds[0], below) and len(filled(header.cells)) >= len(filled(second)):
        header.end = position
        header.notes.append(f"Left out a row of units below the header: {row_text(second)}.")
    elif not repeats and holds_remarks(second, named, header.cells):
        return
    elif _is_spread_title(header.cells, second, below):
        header.title.append(header.cells)
        header.cells, header.end = second, position
    elif _has_gaps(header.cells, second) or _qualifies(second, named, below):
        header.cells, header.end = _joined(header.cells, second), position
        header.notes.append(JOINED)
    elif _names_every_column(second, named, rows[1:], below, header.cells):
        if position == header.end + 1:
            header.caveats.append(f"The header is taken to be {row_text(second)}, not the row above it.")
        header.title.append(header.cells)
        header.cells, header.end = second, position


def _is_spread_title(upper: Row, lower: Row, below: list[str]) -> bool:
    """Whether a row with gaps has a cell beside the table, whose columns the next row names, each differently."""
    used = [index for index, kind in enumerate(below) if kind != "missing"]
    is_complete = filled(lower) == used and len({lower[index] for index in used}) == len(used)
    return is_complete and _has_gaps(upper, lower) and upper[used[0]] is not None and filled(upper)[-1] > used[-1]


def _take_row_above(header: Header, above: Row) -> None:
    """What looked like a title is part of the header if, without it, names repeat or one is missing."""
    names = [cell for cell in header.cells if cell]
    spans_none = filled(above)[-1] >= filled(header.cells)[-1] and filled(above)[0] < filled(header.cells)[0] - 1
    if len(set(names)) < len(names) or (header.cells[filled(above)[0]] is None and not spans_none):
        header.cells = _joined(above, header.cells)
        header.title.pop()
        header.notes.append(JOINED)


def _is_data(rows: list[Row], kinds: list[str], below: list[str]) -> bool:
    """Of the first of the rows."""
    row = rows[0]
    numbers = [row[index] or "" for index, kind in enumerate(kinds) if kind == "number"]
    if not below:  # the only row
        return kinds.count("date") == 1 or (bool(numbers) and not are_periods(numbers))
    typed = [index for index, kind in enumerate(below) if kind in TYPED and kinds[index] != "missing"]
    if any(kinds[index] == below[index] == "date" for index in typed):
        return True
    if is_like_rows_below(row, rows[1:], [index for index, kind in enumerate(below) if kind not in TYPED]):
        return True
    if not typed or any(kinds[index] != below[index] for index in typed):
        return False
    cells = [row[index] or "" for index in typed]
    if len(cells) > 2 and cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1)):
        return False  # the columns are numbered
    if cells == ["2000"] and len(filled(row)) > 1 and not any(has_column_word(cell or "") for cell in row):
        return True  # far more often an amount than a year
    are_years_below = len(rows) > 2 and all(YEAR.fullmatch(other[typed[0]] or "2000") for other in rows)
    return are_years_below or not are_periods(cells)


def _is_units(row: Row, kinds: list[str], below: list[str]) -> bool:
    """Short signs above the columns of figures, and nothing but a bracketed word above the others."""
    cells = [(row[index] or "", below[index]) for index, kind in enumerate(kinds) if kind != "missing"]
    return all(UNIT.fullmatch(cell) and (kind == "number" or cell[0] in "([") for cell, kind in cells)


def _qualifies(row: Row, named: list[int], below: list[str]) -> bool:
    """Whether it has a word such as "Actual" above each of several columns of figures, and no label of its own."""
    return len(named) > 1 and named == filled(row) == [index for index, kind in enumerate(below) if kind == "number"]


def _names_every_column(row: Row, named: list[int], later: list[Row], below: list[str], upper: Row) -> bool:
    """Different words above several columns of figures are names, unless the row's other cells look like the data."""
    if len(set(filter(None, row))) < len(row) or len(named) < 2:
        return False
    if any(other[index] == row[index] for other in later for index in named) and row not in later:
        return False
    if familiar_names(row) > familiar_names(upper) + 1:
        return True
    if familiar_names(upper) and not familiar_names(row):
        return False
    texts = [index for index, kind in enumerate(below) if kind == "text"]
    is_unlike = any(all(_style(row[index]) != _style(other[index]) for other in later) for index in texts)
    return is_unlike or not texts or "date" in below


def _style(cell: str | None) -> tuple[bool, bool, bool]:
    cell = cell or ""
    return cell[:1].isupper(), cell.isupper(), any(map(str.isdigit, cell))


def _has_gaps(upper: Row, lower: Row) -> bool:
    names = [cell for cell in upper if cell]
    return len(set(names)) < len(names) or any(upper[index] is None for index in filled(lower))


def _joined(upper: Row, lower: Row) -> Row:
    """A merged cell holds its text at its left end, and heads the columns up to the next one."""
    group, names = None, []
    for above, below in zip(upper, lower, strict=True):
        group = above or (group if below else None)
        names.append(" ".join(filter(None, (group, below))) or None)
    return names


def column_names(cells: Sequence[str | None], notes: list[str]) -> list[str]:
    """Names that are all different, also to SQL, which ignores case."""
    given = [" ".join((cell or "").replace(STORED, "").replace("\0", "").split()) for cell in cells]
    reserved = {name.lower() for name in given}
    taken: set[str] = set()
    names = []
    for position, original in enumerate(given, 1):
        name = stem = original or f"column{position}"
        copy = 1
        while name.lower() in taken or (name != original and name.lower() in reserved):
            copy += 1
            name = f"{stem}_{copy}"
        if original and name != original:
            notes.append(f"A second column named {shown(original)} is called {shown(name)}.")
        elif not original and any(given):
            notes.append(f"Column {position} has no name, and is called {shown(name)}.")
        taken.add(name.lower())
        names.append(name)
    return names
