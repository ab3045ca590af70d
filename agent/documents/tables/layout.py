"""Finds the header among the first rows of a grid, and names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.documents.tables.cells import kind_of
from agent.documents.tables.grid import Row
from agent.documents.tables.model import STORED, shown

HEAD_ROWS = 200
MAX_TITLE_ROWS = 50
UNIT = re.compile(r"[(\[].{1,20}[)\]]|[%$€£]|[A-Z]{3}|[a-zµ°][a-zA-Z/²³]{0,5}")


@dataclass(slots=True)
class Header:
    cells: Row
    end: int  # the position of the last row that is not data
    title: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell is not None]


def row_text(row: Row) -> str:
    return shown(", ".join(cell for cell in row if cell), 100)


def whole_text(row: Row) -> str:
    return ", ".join(cell.removeprefix(STORED) for cell in row if cell)


def find_header(head: dict[int, Row]) -> Header:
    """`head` holds the first rows that are not empty, by position."""
    positions, rows = list(head), list(head.values())
    kinds = [[kind_of(cell) if cell else "missing" for cell in row] for row in rows]
    start = next((i for i in range(min(len(rows), MAX_TITLE_ROWS)) if not _is_title(i, positions, rows, kinds)), 0)
    adjoins = start > 0 and positions[start - 1] + 1 == positions[start] and len(filled(rows[start - 1])) > 1
    if adjoins and _is_data(rows[start], kinds[start], _usual_kinds(kinds[start + 1 :])):
        start, adjoins = start - 1, False  # what looked like a title is a header that leaves columns unnamed
    header = Header(rows[start], positions[start], rows[:start])
    header.notes = [f"Left out above the header: {row_text(row)}." for row in rows[:start]]
    if _is_data(rows[start], kinds[start], _usual_kinds(kinds[start + 1 :])):
        header.cells, header.end = [None] * len(rows[start]), positions[start] - 1
        header.caveats.append("The first row looks like data, not a header, so the columns are numbered.")
    elif _continues_header(start + 1, rows, kinds):
        _take_second_row(header, rows[start + 1], positions[start + 1], _usual_kinds(kinds[start + 2 :]))
    elif adjoins:
        _take_row_above(header, rows[start - 1])
    return header


def _take_second_row(header: Header, second: Row, position: int, usual_kinds: list[str]) -> None:
    """A row below the header that is not data holds units, the rest of the names, or the real header."""
    if _is_units(second, usual_kinds) and len(filled(header.cells)) >= len(filled(second)):
        header.end = position
        header.notes.append(f"Left out a row of units below the header: {row_text(second)}.")
    elif _has_gaps(header.cells, second):
        header.cells, header.end = _joined(header.cells, second), position
        header.notes.append("The header has two rows, which were joined.")
    elif _names_every_column(second, usual_kinds):
        header.notes.append(f"Left out above the header: {row_text(header.cells)}.")
        header.cells, header.end = second, position


def _take_row_above(header: Header, above: Row) -> None:
    """What looked like a title is part of the header if, without it, names repeat or one is missing."""
    names = [cell for cell in header.cells if cell]
    if len(set(names)) < len(names) or header.cells[filled(above)[0]] is None:
        header.cells = _joined(above, header.cells)
        header.notes[-1] = "The header has two rows, which were joined."


def _is_title(index: int, positions: list[int], rows: list[Row], kinds: list[list[str]]) -> bool:
    """A title, a comment or a "key, value" line: narrower than the table below it, or set apart from a header."""
    later = rows[index + 1 :]
    if not later:
        return False
    own = filled(rows[index])
    used = _mostly_filled(later)
    header_follows = _has_wider_header(len(own), later[:MAX_TITLE_ROWS], kinds[index + 1 :])
    if header_follows and _is_comment(rows[index][own[0]]):
        return True
    if used and own == used[1:]:  # a saved data frame leaves its first column unnamed
        return False
    if len(own) == 1 and len(used) <= 1:  # over a table of one column, or a few rows that are outnumbered by titles
        return (header_follows and len(filled(later[-1])) > 1) or _header_after_gap(index, positions, rows, kinds)
    if len(own) * 2 <= len(used):
        return True
    if len(own) == 2 and header_follows and own[-1] < _last_filled(later):
        return True
    return len(own) <= _widest(later[:MAX_TITLE_ROWS]) and _header_after_gap(index, positions, rows, kinds)


def _is_comment(cell: str | None) -> bool:
    return bool(cell and re.match(r"#\s?\w+ |//", cell))


def _widest(rows: list[Row]) -> int:
    return max(len(filled(row)) for row in rows)


def _mostly_filled(rows: list[Row]) -> list[int]:
    """The columns in which at least half of the rows have a cell."""
    counts = Counter(column for row in rows for column in filled(row))
    return sorted(column for column, count in counts.items() if count * 2 >= len(rows))


def _last_filled(rows: list[Row]) -> int:
    return max(column for row in rows for column in filled(row))


def _has_wider_header(width: int, rows: list[Row], kinds: list[list[str]]) -> bool:
    """Whether a row has more cells than `width`, and no number or date among them."""
    return any(
        len(filled(row)) > width and "number" not in row_kinds and "date" not in row_kinds
        for row, row_kinds in zip(rows, kinds, strict=False)
    )


def _header_after_gap(index: int, positions: list[int], rows: list[Row], kinds: list[list[str]]) -> bool:
    """Whether a short block of narrow rows, starting here, ends at an empty row with a header after it."""
    for after in range(index + 1, min(index + 8, len(rows) - 1)):
        if len(filled(rows[after - 1])) > 2:
            return False
        if positions[after] > positions[after - 1] + 1:
            return _continues_header(after, rows, kinds)
    return False


def _usual_kinds(kinds: list[list[str]]) -> list[str]:
    tallies = (Counter(kind for kind in column if kind != "missing") for column in zip(*kinds, strict=True))
    return [tally.most_common(1)[0][0] if tally else "missing" for tally in tallies]


def _is_data(row: Row, kinds: list[str], below: list[str]) -> bool:
    typed = [index for index, kind in enumerate(below) if kind in ("number", "date") and row[index]]
    if not typed or any(kinds[index] != below[index] for index in typed):
        return False
    cells = [row[index] or "" for index in typed]
    years = all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells)
    counting = len(cells) > 2 and cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    return not years and not counting


def _continues_header(index: int, rows: list[Row], kinds: list[list[str]]) -> bool:
    """Whether this row has only words, some of them above a column of numbers or dates."""
    if index + 1 >= len(rows) or {"number", "date"} & set(kinds[index]):
        return False
    below = _usual_kinds(kinds[index + 1 :])
    return any(kind == "text" and usual in ("number", "date") for kind, usual in zip(kinds[index], below, strict=True))


def _is_units(row: Row, below: list[str]) -> bool:
    """Short signs above the columns of figures, and nothing but a bracketed word above the others."""
    cells = [(cell, kind) for cell, kind in zip(row, below, strict=True) if cell and kind_of(cell) != "missing"]
    return all(UNIT.fullmatch(cell) and (kind != "text" or cell[0] in "([") for cell, kind in cells)


def _names_every_column(row: Row, below: list[str]) -> bool:
    """Different words above several columns of figures are names. One word may be a remark in place of a figure."""
    words = [cell for cell in row if cell and kind_of(cell) == "text"]
    return len(set(words)) == len(row) and sum(kind in ("number", "date") for kind in below) > 1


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
