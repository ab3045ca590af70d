"""Finds the lines above a header: titles, comments, and pairs of a key and a value."""

import re
from collections import Counter

from agent.documents.tables.blocks import SAMPLE_ROWS, heads
from agent.documents.tables.grid import Row
from agent.documents.tables.rows import filled, is_wordy

MAX_TITLE_ROWS = 50


def title_rows(positions: list[int], rows: list[Row], kinds: list[list[str]]) -> int:
    """How many there are."""
    return next((i for i in range(min(len(rows), MAX_TITLE_ROWS)) if not _is_title(i, positions, rows, kinds)), 0)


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
    """Whether a row has more cells than `width`, and only words and periods among them."""
    return any(
        len(filled(row)) > width and is_wordy(row, row_kinds) and row_kinds.count("date") != 1
        for row, row_kinds in zip(rows, kinds, strict=False)
    )


def _header_after_gap(index: int, positions: list[int], rows: list[Row], kinds: list[list[str]]) -> bool:
    """Whether a short block of narrow rows, starting here, ends at an empty row with a header after it."""
    for after in range(index + 1, min(index + 8, len(rows) - 1)):
        if len(filled(rows[after - 1])) > 2:
            return False
        if positions[after] > positions[after - 1] + 1:
            return heads(rows[after], kinds[after], rows[after + 1 : after + SAMPLE_ROWS], rows[index:after])
    return False
