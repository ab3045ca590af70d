"""A statement's lines, in whichever way its table is laid out, with the totals that arithmetic finds among them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import product
from typing import Any

from agent.documents.periods import Period
from agent.documents.readings.draft import column_named, value_sql
from agent.documents.readings.headings import NO_YEAR, period_of, read_heading, stated_period, stated_year, with_years
from agent.documents.readings.model import Meaning, Reading, Role
from agent.documents.readings.vocabulary import word_for
from agent.documents.tables import Table
from agent.documents.tables.grid import parquet
from agent.documents.tables.sql import Database, quoted

MOST_ROWS = 20_000
MOST_LINES = 2_000
MOST_PARTS = 300
MOST_SIGNED_PARTS = 6  # of a total that also subtracts

Cell = tuple[Period, str]  # and its scenario


@dataclass(eq=False)
class Line:
    label: str
    values: dict[Cell, float] = field(default_factory=dict)
    is_heading: bool = False  # the file gives it no figures: they are the sum of the lines under it
    parts: list[tuple["Line", int]] = field(default_factory=list)  # of a total or a heading, each with its sign

    @property
    def total(self) -> float:
        return sum(self.values.values())

    def leaves(self, sign: int = 1) -> Iterator[tuple["Line", int]]:
        if not self.parts:
            yield self, sign
        for part, own in self.parts:
            yield from part.leaves(sign * own)


def lines_of(table: Table, reading: Reading, database: Database) -> list[Line]:
    """In the file's order, each with a label of its own."""
    figures = reading.all_with(Role.FIGURES)
    scenario, group = reading.column(Role.SCENARIO), reading.column(Role.LABEL)
    cells = [reading.column(Role.LINE), reading.column(Role.DATE), group]
    selected = [f"{quoted(name)}::TEXT" if name else "NULL" for name in cells]
    selected += [value_sql(quoted(scenario)) if scenario else "NULL", *map(quoted, figures)]
    rows = database.execute(f"SELECT {', '.join(selected)} FROM {parquet(table.path)} LIMIT {MOST_ROWS}").fetchall()
    rows = _with_special_rows(table, reading, rows, figures)
    if reading.column(Role.LINE) is None:
        lines = _lines_across(table, reading, rows, figures)
    else:
        lines = _lines_down(table, reading, rows, figures)
    if len(lines) > MOST_LINES:
        return []
    _find_totals(lines, reading, {row.label for row in table.layout.special_rows})
    _sum_headings(lines)
    return _labelled_apart([line for line in lines if line.values])


def _with_special_rows(table: Table, reading: Reading, rows: list[Any], figures: list[str]) -> list[Any]:
    """The loader may have left out headings and totals, which are lines here."""
    if reading.column(Role.DATE):
        return rows
    rows = list(rows)
    for row in reversed([row for row in table.layout.special_rows if not row.is_kept]):
        rows.insert(row.at, (row.label, None, None, None, *(dict(row.figures).get(name) for name in figures)))
    return rows


def periods_of_columns(table: Table, reading: Reading) -> dict[str, Period | None]:
    names = reading.all_with(Role.FIGURES)
    periods = _dated(table, reading, [read_heading(name).period for name in names])
    if not any(periods):
        periods = [stated_period(table)] * len(names)
    return dict(zip(names, periods, strict=True))


def _dated(table: Table, reading: Reading, periods: list[Period | None]) -> list[Period | None]:
    bare = [period for period in periods if period and period.start.year == NO_YEAR]
    year = stated_year(table) or reading.year
    dated = iter(with_years(bare, year) if bare and year else [None] * len(bare))
    return [next(dated) if period and period.start.year == NO_YEAR else period for period in periods]


def _periods_of_rows(table: Table, reading: Reading, rows: list[Any]) -> dict[str | None, Period | None]:
    name = reading.column(Role.DATE)
    texts = list(dict.fromkeys(row[1] for row in rows if row[1]))
    if name and column_named(table, name).kind in ("date", "timestamp"):
        return {text: Period(date.fromisoformat(text[:10]).replace(day=1), 1) for text in texts}
    return dict(zip(texts, _dated(table, reading, [period_of(text) for text in texts]), strict=True))


def _scenario(reading: Reading, in_row: str | None, in_header: str | None) -> str | None:
    """None leaves the figure out."""
    if in_row is None:
        return in_header or reading.scenario or Meaning.ACTUAL.value
    meaning = reading.values.get(reading.column(Role.SCENARIO) or "", {}).get(in_row)
    return meaning.value if meaning in (Meaning.ACTUAL, Meaning.PLAN) else None


def _lines_across(table: Table, reading: Reading, rows: list[Any], figures: list[str]) -> list[Line]:
    """Periods down the side, and a column for each line."""
    periods = _periods_of_rows(table, reading, rows)
    lines: dict[str, Line] = {}
    for index, name in enumerate(figures, 4):
        heading = read_heading(name)
        label = heading.rest if heading.scenario and heading.rest else name
        line = lines.setdefault(label, Line(label))
        for row in rows:
            period, scenario = periods.get(row[1]), _scenario(reading, row[3], heading.scenario)
            if period and scenario and row[index] is not None:
                line.values[period, scenario] = line.values.get((period, scenario), 0) + row[index]
    return list(lines.values())


def _lines_down(table: Table, reading: Reading, rows: list[Any], figures: list[str]) -> list[Line]:
    """A row for each line, or for each line and period."""
    is_long = bool(reading.column(Role.DATE) or reading.column(Role.SCENARIO))
    of_rows, of_columns = _periods_of_rows(table, reading, rows), periods_of_columns(table, reading)
    scenarios = [read_heading(name).scenario for name in figures]
    lines: dict[object, Line] = {}
    groups: dict[str, Line] = {}
    for number, (label, day, group, in_row, *values) in enumerate(rows):
        if label is None:
            continue
        line = lines.setdefault((group, label) if is_long else number, Line(label))
        for name, in_header, value in zip(figures, scenarios, values, strict=True):
            period = of_rows.get(day) if reading.column(Role.DATE) else of_columns[name]
            scenario = _scenario(reading, in_row, in_header)
            if period and scenario and value is not None:
                line.values[period, scenario] = line.values.get((period, scenario), 0) + value
        line.is_heading = not line.values
        if group and line.values and (line, 1) not in groups.setdefault(group, Line(group, is_heading=True)).parts:
            groups[group].parts.append((line, 1))
    return [*lines.values(), *groups.values()]


def _find_totals(lines: list[Line], reading: Reading, marked: set[str]) -> None:
    """A total takes the place of its parts among the open lines, so that a later total can build on it.

    One figure can equal a sum by chance, so a line with only one must be `marked` by the loader or named as a total.
    """
    step = 0.01 if any(value % 1 for line in lines for value in line.values.values()) else 1.0
    if step < 1 and not any(round(value * 10, 6) % 1 for line in lines for value in line.values.values()):
        step = 0.1
    figures = [line for line in lines if not line.is_heading]

    def may_be_a_total(line: Line) -> bool:
        has_second_sign = len({*line.values.values()} - {0}) > 1 or line.label in marked or word_for(line.label, "line")
        return bool(has_second_sign) and any(line.values.values()) and reading.rows.get(line.label) != "data"

    def left_open(tops: list[Line]) -> int:
        open_lines: list[Line] = []
        for line in tops:
            if may_be_a_total(line) and not line.parts:
                open_lines = _after_taking_parts(line, open_lines, step)
            open_lines.append(line)
        return len(open_lines)

    # A section's sum may stand below its lines or above them. The right way leaves the fewest lines unexplained.
    if (unexplained := left_open(figures)) <= 1:
        return
    below = {line: line.parts for line in figures}
    for line in figures:
        line.parts = []
    if left_open(_under_their_sums(figures, may_be_a_total, step)) >= unexplained:
        for line, parts in below.items():
            line.parts = parts


def _after_taking_parts(line: Line, open_lines: list[Line], step: float) -> list[Line]:
    """A sum of all costs may reach back past gross profit, to the costs within that."""
    last = max((index for index, other in enumerate(open_lines) if other.parts), default=None)
    tries = [open_lines]
    if last is not None and last < len(open_lines) - 1:
        tries.append([*open_lines[:last], *(part for part, _ in open_lines[last].parts), *open_lines[last + 1 :]])
    for above in tries:
        if parts := _parts_of(line, above, step):
            line.parts = parts
            return above[: -len(parts)]
    return open_lines


def _under_their_sums(lines: list[Line], may_be_a_total: Callable[[Line], bool], step: float) -> list[Line]:
    """The lines that remain once each sum has taken the lines below it."""
    later: list[Line] = []  # the last first
    for line in reversed(lines):
        parts = _parts_of(line, later, step) if may_be_a_total(line) else []
        # Gross profit is the sum of the expenses and the result below it, but it heads no section.
        if parts and all(sign > 0 and not part.parts and part.total * line.total >= 0 for part, sign in parts):
            line.parts = parts[::-1]
            del later[-len(parts) :]
        later.append(line)
    return later[::-1]


def _parts_of(line: Line, above: list[Line], step: float) -> list[tuple[Line, int]]:
    cells = sorted(line.values, key=lambda cell: -abs(line.values[cell]))
    largest, added = line.values[cells[0]], 0.0
    for count in range(1, min(len(above), MOST_PARTS) + 1):
        first = above[-count].values.get(cells[0], 0)
        added += first
        slack = min(step * (count + 1) / 2, abs(largest) / 50) if count > 1 else step / 10
        choices = []
        if abs(added - largest) <= slack:
            choices.append((1,) * count)
        if abs(2 * first - added - largest) <= slack:
            choices.append((1, *(-1,) * (count - 1)))
        if 1 < count <= MOST_SIGNED_PARTS and (len(cells) > 1 or count < 4):
            choices += product((1, -1), repeat=count)
        # Two costs may be alike by chance. A total of one line repeats a line that changes, or a sum.
        if count == 1 and len(set(line.values.values())) == 1 < len(cells) and not above[-1].parts:
            continue
        for signs in choices:
            parts = list(zip(above[-count:], signs, strict=True))
            if all(abs(_sum(parts, cell) - line.values[cell]) <= slack for cell in cells):
                return parts
    return []


def _sum(parts: list[tuple[Line, int]], cell: Cell) -> float:
    return sum(sign * part.values.get(cell, 0) for part, sign in parts)


def _sum_headings(lines: list[Line]) -> None:
    """A heading stands for the plain lines from it to the next heading or total."""
    heading = None
    for line in lines:
        if line.is_heading:
            heading = None if line.parts else line
        elif line.parts:
            heading = None
        elif heading:
            heading.parts.append((line, 1))
    for heading in (line for line in lines if line.is_heading):
        heading.parts = [(part, sign) for part, sign in heading.parts if not part.parts]
        sums: dict[Cell, float] = defaultdict(float)
        for part, _ in heading.parts:
            for cell, value in part.values.items():
                sums[cell] += value
        heading.values = dict(sums)


def _labelled_apart(lines: list[Line]) -> list[Line]:
    """A line with figures of its own keeps its label, and a heading gives way to it."""
    own = {line.label for line in lines if not line.is_heading}
    lines = [line for line in lines if not (line.is_heading and line.label in own and len(line.parts) == 1)]
    seen: Counter[str] = Counter()
    for line in sorted(lines, key=lambda line: (line.is_heading, not line.parts)):
        seen[line.label] += 1
        if seen[line.label] > 1:
            line.label = f"{line.label} ({seen[line.label]})"
    return lines
