"""How a table is laid out: which columns hold times, figures and labels, and the units that hold for all of it."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import Any

from agent.documents.figures.text.headers import currency_in, read_headers, scale_in
from agent.documents.figures.text.times import dated
from agent.documents.figures.text.values import cell_of
from agent.documents.figures.text.words import spoken, words

BULK_ROWS = 60  # past them, a cell counts only with a name that few rows have

_IDENTIFIER = re.compile(r"(?i)(?:^| )(?:id|uuid|zip|postcode|phone|code|sku)$|^(?:index|notes?)$")
_WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday mon tue wed thu fri sat sun")


@dataclass
class Sheet:
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    units: Sequence[str] = ()  # of each column, where known
    caption: str = ""
    totals: frozenset[int] = frozenset()  # the rows that are known to be


def is_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(spoken(name)))


def text_of(held: Any) -> str:
    if isinstance(held, date):
        return held.strftime("%Y-%m-%d")
    return "" if held is None or (isinstance(held, float) and math.isnan(held)) else str(held).strip()


class Grid:
    """`times`, `figures`, `labels`, `keys` and `numbering` are the indexes of columns."""

    def __init__(self, sheet: Sheet, *, is_printed: bool) -> None:
        self._sheet, self._is_printed = sheet, is_printed
        width = len(sheet.columns)
        self.rows = [[*row, *[None] * (width - len(row))] for row in sheet.rows]
        self.cells = [[cell_of(held) for held in row[:width]] for row in self.rows]
        self.times: list[int] = []
        self.figures: list[int] = []
        self.labels: list[int] = []
        for index in range(width):
            if self._is_of_times(index):
                self.times.append(index)
            elif self._has_figures(index):
                self.figures.append(index)
            else:
                self.labels.append(index)
        self._take_a_key()
        self.numbering = [index for index in self.figures[:2] if is_printed and self._is_a_numbering(index)]
        self.headers = dict(zip(self.figures, read_headers([sheet.columns[i] for i in self.figures]), strict=True))
        self.is_statement = any(header.when for header in self.headers.values())  # times run across it

    def scale(self) -> float | None:
        """A list's column has its own scale. Where times run across, any header's is the table's."""
        if not self._is_printed:
            return None
        named = [
            name for index, name in enumerate(self._sheet.columns) if self.is_statement or index in self.labels[:1]
        ]
        return scale_in(" ".join([*named, *self._notes(), self._sheet.caption]))

    def currency(self) -> str:
        if not self._is_printed:
            return ""
        signs = Counter(cell.unit for cells in self.cells[:200] for cell in cells if cell and cell.unit)
        signs.update(self._sheet.units)
        said = " ".join([*self._sheet.columns, self._sheet.caption, *self._notes()])
        return next((unit for unit, _ in signs.most_common() if len(unit) == 3), "") or currency_in(said)

    def is_yearly_and_small(self) -> bool:
        """As a statement in thousands or millions is."""
        is_yearly = any(header.when and header.when.span in (None, 12) for header in self.headers.values())
        return is_yearly and all(abs(cell.value) < 1e6 for row in self.cells for cell in row if cell)

    def may_head_a_section(self, number: int) -> bool:
        """A row with no figures, in a table with few columns of labels."""
        return len(self.labels) <= 2 and not any(self.cells[number][index] for index in self.figures)

    def _is_of_times(self, index: int) -> bool:
        held = [row[index] for row in self.rows[:200] if row[index] not in (None, "")]
        name = spoken(self._sheet.columns[index]).lower()
        if any(not isinstance(one, str | date) for one in held) and not re.search(r"\byear$|^season$|^fy$", name):
            return False
        found = [dated(text_of(one)) for one in held]
        return bool(held) and sum(bool(when) and not words(rest) - _WEEKDAYS for when, rest in found) > 0.7 * len(held)

    def _has_figures(self, index: int) -> bool:
        filled = [n for n, row in enumerate(self.rows[:200]) if row[index] not in (None, "")]
        numbers = sum(self.cells[n][index] is not None for n in filled)
        return numbers > 0 and numbers * 3 >= len(filled) + (len(filled) if index == 0 else 0)

    def _is_a_numbering(self, index: int) -> bool:
        """Such as the week or the rank, by which a sentence may name a row."""
        held = [number for row in self.rows if isinstance(number := row[index], int)]
        is_rising = len(held) == len(self.rows) and all(0 < b - a <= 3 for a, b in pairwise(held))
        return is_rising and 2 < len(held) <= BULK_ROWS and bool(words(self._sheet.columns[index]) - words("column1"))

    def _take_a_key(self) -> None:
        """A result with no words names its rows by its first column, as after GROUP BY tenure."""
        is_keyed = not (self.labels or self.times) and len(self.rows) > 1 and len(self.figures) > 1
        if is_keyed and all(isinstance(row[0], int) for row in self.rows):
            self.labels.append(self.figures.pop(0))
        self.keys = [index for index in self.figures if is_identifier(self._sheet.columns[index])]
        if not self._is_printed or len(self.rows) > BULK_ROWS:
            self.figures = [index for index in self.figures if index not in self.keys]
            self.labels += self.keys

    def _notes(self) -> Iterator[str]:
        """Rows with no figures, which may give the units."""
        for row, cells in zip(self.rows[:4], self.cells, strict=False):
            if not any(cells):
                yield " ".join(text_of(held) for held in row)
