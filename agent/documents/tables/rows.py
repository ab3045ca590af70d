"""What a row of a grid looks like, before its table's header is known."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from agent.documents.tables.cells import kind_of
from agent.documents.tables.grid import Row
from agent.documents.tables.model import STORED, shown

TYPED = ("number", "date")
DECIMAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,20})?")  # quick to tell, which counts in a wide table
YEAR = re.compile(r"(19|20)\d\d")
YEAR_AND_MONTH = re.compile(r"(19|20)\d\d[./]?(0[1-9]|1[0-2])")
PLACEHOLDER = re.compile(
    r"tb[acd]|pending|unknown|not (yet|available|set|known)|x+|\?+|k\. ?a\.?|n\.?[dc]\.?|offen", re.I
)


def filled(row: Row) -> list[int]:
    return [index for index, cell in enumerate(row) if cell is not None]


def whole_text(row: Row) -> str:
    return ", ".join(cell.removeprefix(STORED) for cell in row if cell)


def row_text(row: Row) -> str:
    return shown(", ".join(cell for cell in row if cell), 100)


def kinds_of(row: Row) -> list[str]:
    return [_kind(cell) if cell else "missing" for cell in row]


@lru_cache(8192)
def _kind(cell: str) -> str:
    return "number" if DECIMAL.fullmatch(cell) else kind_of(cell)


def usual_kinds(kinds: Sequence[list[str]]) -> list[str]:
    """Of each column. A tie goes to numbers and dates, since words stand in for those and not the other way round."""
    tallies = (Counter(kind for kind in column if kind != "missing") for column in zip(*kinds, strict=True))
    return [max(tally, key=lambda kind: (tally[kind], kind in TYPED), default="missing") for tally in tallies]


def is_wordy(row: Row, kinds: list[str]) -> bool:
    """Whether it could name columns: it has only words and periods."""
    numbers = [row[index] or "" for index, kind in enumerate(kinds) if kind == "number"]
    return not numbers or are_periods(numbers)


def are_periods(numbers: list[str]) -> bool:
    """Whether numbers read as years, or as months such as 202607."""
    if all(YEAR.fullmatch(number) for number in numbers):
        years = [int(number) for number in dict.fromkeys(numbers)]
        is_in_order = years in (sorted(years), sorted(years, reverse=True))
        return is_in_order and all(abs(first - second) <= 25 for first, second in pairwise(years))
    return len(numbers) > 1 and all(YEAR_AND_MONTH.fullmatch(number.removeprefix(STORED)) for number in numbers)


def named_columns(row: Row, kinds: list[str], below: list[str]) -> list[int]:
    """The columns of numbers or dates that the row could be naming. None if it reads as data."""
    typed = [index for index, kind in enumerate(below) if kind in TYPED and row[index]]
    if not is_wordy(row, kinds) or any(kinds[index] == below[index] == "date" for index in typed):
        return []
    if typed and sum(bool(PLACEHOLDER.fullmatch(row[index] or "")) for index in typed) * 2 > len(typed):
        return []
    return [index for index in typed if kinds[index] != "missing"]
