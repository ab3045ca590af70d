"""The view of the P&L and the plan: `statement_lines`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.documents.facts import snake_case
from agent.documents.metrics.currencies import Exchange
from agent.documents.periods import Period
from agent.documents.readings.lines import Cell, Line, lines_of
from agent.documents.readings.model import Meaning
from agent.documents.readings.propose import Understood
from agent.documents.readings.statements import income_lines, true_sign
from agent.documents.tables.sql import Database, literal

COSTS = (Meaning.COST_OF_SALES, Meaning.EXPENSES)


@dataclass(frozen=True)
class Entry:
    """One line in one period and scenario."""

    label: str
    meaning: Meaning
    is_placed: bool  # it is a total, or it is under revenue or one of the costs
    value: float
    unit: str
    source: str
    is_a_cost: bool = False  # it is one of the lines under the costs, and no total
    parts: dict[str, int] = field(default_factory=dict)  # of a total: 1 or -1 for each line, by its measure


class Books:
    def __init__(self, database: Database, statements: Sequence[Understood], exchange: Exchange) -> None:
        """Where two statements have a period, the one that runs later stands, unless they are of separate money."""
        self.cells: dict[Cell, list[Entry]] = {}
        self.notices: list[str] = []
        read = [(one, _entries(database, one, exchange)) for one in statements if one.reading.overlap != "same"]
        read.sort(key=lambda pair: (pair[0].reading.overlap == "separate", max(pair[1], default=()), len(pair[1])))
        for one, cells in read:
            repeated = {self.cells[cell][0].source for cell in cells if cell in self.cells}
            if one.reading.overlap == "separate":
                cells = {cell: [*self.cells.get(cell, ()), *entries] for cell, entries in cells.items()}
            elif repeated:
                self.notices.append(
                    f"{one.title} stands in place of {', '.join(sorted(repeated))} where both have a period."
                )
            self.cells |= cells

    @property
    def has_actuals(self) -> bool:
        return any(scenario == Meaning.ACTUAL for _, scenario in self.cells)

    @property
    def actual_months(self) -> list[Period]:
        return sorted(period for period, scenario in self.cells if scenario == Meaning.ACTUAL and period.months == 1)

    def entries(self, period: Period, scenario: str) -> list[Entry]:
        """Only for a period that the statements cover whole."""
        for months in (length for length in (12, 3, 1) if length <= period.months):
            parts = [(Period(period.shifted(start), months), scenario) for start in range(0, period.months, months)]
            if all(part in self.cells for part in parts):
                return _added([entry for part in parts for entry in self.cells[part]])
        return []

    def bind(self, database: Database, periods: Sequence[Period]) -> None:
        database.execute(
            "CREATE OR REPLACE TEMP TABLE statement_lines "
            "(period TEXT, scenario TEXT, line TEXT, meaning TEXT, is_placed BOOLEAN, value DOUBLE)"
        )
        cells = [
            (period.code, scenario, snake_case(entry.label), entry.meaning, entry.is_placed, entry.value)
            for period, scenario, entry in self.each(periods)
        ]
        rows = [f"({', '.join(map(literal, row))})" for row in cells]
        if rows:
            database.execute(f"INSERT INTO statement_lines VALUES {', '.join(rows)}")

    def each(self, periods: Sequence[Period]) -> Iterator[tuple[Period, str, Entry]]:
        for period in periods:
            for scenario in (Meaning.ACTUAL.value, Meaning.PLAN.value):
                for entry in self.entries(period, scenario):
                    yield period, scenario, entry


def _added(entries: list[Entry]) -> list[Entry]:
    by_line: dict[str, Entry] = {}
    for entry in entries:
        earlier = by_line.get(key := snake_case(entry.label))
        if earlier:
            entry = replace(earlier, value=earlier.value + entry.value, parts=earlier.parts | entry.parts)
        by_line[key] = entry
    return list(by_line.values())


def _parts(total: Line, signs: dict[Line, int]) -> dict[str, int]:
    """With the signs that hold once costs are positive. `signs` has each line that the statement keeps."""
    parts: dict[str, int] = {}
    for part, sign in total.parts:
        if part in signs:
            parts[snake_case(part.label)] = sign * signs[part] * signs[total]
    return parts


def _entries(database: Database, statement: Understood, exchange: Exchange) -> dict[Cell, list[Entry]]:
    reading = statement.reading
    lines = lines_of(statement.table, reading, database)
    income = income_lines(reading, lines)
    main = [line for line in lines if reading.lines.get(line.label) in (Meaning.REVENUE, *COSTS)]
    placed = {leaf for line in main for leaf, _ in line.leaves()}
    is_counted_twice = sum(len(list(line.leaves())) for line in main) > len(placed)
    results = [line for line in lines if line.parts and reading.lines.get(line.label) is Meaning.NET_INCOME]
    within = {leaf for line in results for leaf, _ in line.leaves()}
    within = within if placed <= within and within & income else set()
    costs = {leaf for line in main if reading.lines[line.label] in COSTS for leaf, _ in line.leaves()}
    unit, rate = exchange.of(reading.unit)
    cells: dict[Cell, list[Entry]] = defaultdict(list)
    signs = {line: true_sign(line, reading, lines, income) for line in lines}
    for line in lines:
        factor = signs[line] * (reading.scale or 1) * rate
        parts = _parts(line, signs)
        meaning = reading.lines.get(line.label, Meaning.LINE)
        is_placed = (line in placed or bool(line.parts)) and not is_counted_twice
        is_a_memo = bool(within) and line not in within and not line.parts and meaning is Meaning.LINE
        for cell, value in line.values.items():
            if is_a_memo:  # such as a headcount, which is no part of the result and has a unit of its own
                cells[cell].append(Entry(line.label, meaning, True, value, "", statement.title))
            else:
                cells[cell].append(
                    Entry(line.label, meaning, is_placed, value * factor, unit, statement.title, line in costs, parts)
                )
    # A month that is yet to come may stand there with zeros.
    return {cell: entries for cell, entries in cells.items() if any(entry.value for entry in entries)}
