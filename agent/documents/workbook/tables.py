"""The results of a run's queries and statistics, each on a sheet."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agent.documents.workbook.sheets import Cell, Look, Sheet, in_look
from agent.documents.workbook.terms import Ref, call, total

LARGEST_EXACT = 10**15  # a spreadsheet keeps 15 digits, so a longer whole number is an id, and stays text
MOST_DECIMALS = 4  # that are shown
ROUNDING_OF_A_CHANGE = 0.05


@dataclass(frozen=True)
class ResultTable:
    name: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]
    query: str
    definition: str = ""
    units: Sequence[str] = ()  # one for each column, or none
    labels: int = 0  # the leading columns that name a row
    compares: bool = False  # a row ends with a value, the one before it, and the change
    adds_up: bool = False  # so a total of its rows means something

    @property
    def size(self) -> int:
        return len(self.columns) * len(self.rows)


def table_sheet(table: ResultTable, key: str) -> Sheet:
    """`key` sets its cells apart from those of other tables."""
    units = table.units or [""] * len(table.columns)
    columns = [_column([row[number] for row in table.rows], unit) for number, unit in enumerate(units)]
    rows = [list(row) for row in zip(*columns, strict=True)]
    if table.compares or table.adds_up:
        rows = [
            [replace(cell, key=f"{key}, cell {row} {column}") for column, cell in enumerate(cells)]
            for row, cells in enumerate(rows)
        ]
    has_total = table.adds_up and table.labels > 0 and len(rows) > 1
    if has_total:
        rows.append(_total(table, rows, key))
    if table.compares:
        rows = [_with_change(row) for row in rows]
    about = table.definition or "The result of a query, which is given under Definitions."
    is_a_list = len(rows) > 1 and not (has_total or table.compares)
    return Sheet(table.name, table.name, about, table.columns, rows, is_a_list=is_a_list)


def as_given(value: Any, unit: str) -> Cell:
    return _column([value], unit)[0]


def _is_a_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return isinstance(value, int) and not isinstance(value, bool) and abs(value) < LARGEST_EXACT


def _column(values: list[Any], unit: str) -> list[Cell]:
    numbers = [value for value in values if _is_a_number(value)]
    may_be_years = not unit and all(isinstance(one, int) and 1900 <= one <= 2100 for one in numbers)
    number = partial(Cell, unit=unit, decimals=_decimals(numbers), is_grouped=not may_be_years)
    return [number(value) if _is_a_number(value) else _as_text(value) for value in values]


def _as_text(value: Any) -> Cell:
    return Cell(None if value is None else str(value))


def _decimals(numbers: list[float]) -> int:
    """As few as show them all, and no more than two once one of them is large."""
    most = 2 if any(abs(number) >= 10 for number in numbers) else MOST_DECIMALS
    return next((places for places in range(most) if all(round(one, places) == one for one in numbers)), most)


def _total(table: ResultTable, rows: list[list[Cell]], key: str) -> list[Cell]:
    cells = [Cell("Total"), *[Cell()] * (table.labels - 1)]
    for column in range(table.labels, len(table.columns) - table.compares):
        numbers = [row[column] for row in rows if isinstance(row[column].value, int | float)]
        if not numbers:
            cells.append(Cell())
            continue
        value = math.fsum(float(cell.value or 0) for cell in numbers)
        summed = total(Ref(row[column].key) for row in rows if not isinstance(row[column].value, str))
        cells.append(replace(numbers[0], value=value, formula=summed, key=f"{key}, total {column}"))
    return in_look(Look.TOTAL, [*cells, *[Cell()] * table.compares])


def _with_change(row: list[Cell]) -> list[Cell]:
    *rest, now, before, change = row
    is_a_share = now.unit == "%"
    are_numbers = isinstance(now.value, int | float) and isinstance(before.value, int | float)
    if not (are_numbers and (before.value or is_a_share)):
        return row
    difference = Ref(now.key) - Ref(before.key)
    formula = difference * 100 if is_a_share else difference / call("ABS", Ref(before.key))
    unit = "points" if is_a_share else "%"
    return [*rest, now, before, replace(change, formula=formula, unit=unit, decimals=1, rounding=ROUNDING_OF_A_CHANGE)]
