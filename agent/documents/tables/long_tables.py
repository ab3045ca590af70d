"""The lines of a table that is too long to read row by row.

Those are its first and last rows, and the rows between that lack what ordinary ones have or are labelled as totals or
balances. Each run of the rest becomes one line, which holds their sums.
"""

from dataclasses import dataclass
from itertools import pairwise

from agent.documents.tables.blocks import MAX_TITLE, SAMPLE_ROWS, next_table
from agent.documents.tables.grid import Grid, Row
from agent.documents.tables.labels import BALANCE, TOTAL, says_balance, says_everything
from agent.documents.tables.lines import MAX_LABELS, Line, Reader, Shape, shared_shape
from agent.documents.tables.numbers import number_text
from agent.documents.tables.rows import filled, is_wordy, kinds_of
from agent.documents.tables.sql import Database, literal, one

MAX_UNUSUAL_ROWS = 20_000
MAX_UNUSUAL_CELLS = 400_000
MAX_SUMMED = 4  # columns
MAX_HEADERS = 20  # rows that are looked at as the header of another table
TAIL_ROWS = 30


@dataclass(slots=True)
class Survey:
    """What one scan says of the rows below the header."""

    rows: int
    last: int  # position
    unusual: dict[int, Row]
    is_complete: bool  # whether those are all the unusual rows
    empty: set[int]  # the positions of the first empty rows
    shape: Shape  # of ordinary rows


def unusual_limit(grid: Grid) -> int:
    return min(MAX_UNUSUAL_ROWS, MAX_UNUSUAL_CELLS // grid.width)


def survey(database: Database, grid: Grid, bounds: str, head: list[Line], header: Row) -> Survey:
    """`bounds` is SQL for the positions that the table may take up."""
    figured = [line for line in head[2:] if len(line.shape) > 1 and not line.is_called_total]
    shape = _usual_shape(figured or head)
    limit = unusual_limit(grid)
    is_unusual = _is_unusual(shape, header)
    rows, last, positions, empty = one(
        database,
        "SELECT count(opening), max(file_row_number) FILTER (opening IS NOT NULL), "
        f"min(file_row_number, {limit + 1}) FILTER (opening IS NOT NULL AND ({is_unusual})), "
        f"min(file_row_number, {limit * 2}) FILTER (opening IS NULL) FROM {grid.source} WHERE {bounds}",
    )
    positions = (positions or [])[: limit + 1]
    unusual = grid.rows(database, among(positions[:limit]), limit) if positions else {}
    return Survey(rows, last, dict(sorted(unusual.items())), len(positions) <= limit, set(empty or ()), shape)


def among(positions: list[int]) -> str:
    """SQL that is true of the rows at these positions. The bounds let DuckDB skip the rest of the file."""
    if not positions:
        return "false"
    return (
        f"(file_row_number BETWEEN {min(positions)} AND {max(positions)} AND file_row_number IN {_listed(positions)})"
    )


def _listed(positions: list[int]) -> str:
    """As one text, which is much quicker to parse than thousands of numbers."""
    return f"(SELECT unnest(CAST('{positions}' AS BIGINT[])))"


def _usual_shape(lines: list[Line]) -> Shape:
    """What all the rows have, or else all but those that may be subtotals: the ones with the fewest words and dates."""
    most = max(len(line.texts) + len(line.dates) for line in lines)
    if most > MAX_LABELS:
        return shared_shape(line for line in lines if len(line.texts) + len(line.dates) > 1)
    full = [line for line in lines if len(line.texts) + len(line.dates) == most]
    return shared_shape(full if len(full) * 2 >= len(lines) else lines)


def _is_unusual(shape: Shape, header: Row) -> str:
    dates, texts, figures = (
        [k for k, kind in sorted(shape) if kind == wanted] for wanted in ("date", "text", "figure")
    )
    tests = [f"c{column} IS NULL" for column in {*texts[:1], *texts[-1:]}]
    tests += [f"NOT coalesce(regexp_matches(c{column}, '[0-9]'), false)" for column in dates[:1] or figures[:1]]
    first = min(shape, default=(0, "text"))
    labels = (
        [f"c{column}" for column in texts[:1]] if first[1] == "text" else ["opening", *(f"c{k}" for k in texts[:1])]
    )
    tests += [f"regexp_matches(lower({cell}), {literal(f'{TOTAL}|{BALANCE}')})" for cell in labels or ["opening"]]
    tests += [f"c{column} = {literal(header[column])}" for column in filled(header)[:1]]
    return " OR ".join(tests)


def second_table(database: Database, grid: Grid, head: dict[int, Row], found: Survey, header: Row) -> int | None:
    """The position at which another table starts. `head` has the first one's header and first rows."""
    headers = [
        position
        for position, row in found.unusual.items()
        if len(filled(row)) > 1 and list(row) != list(header) and position > max(head)
        if not found.empty.isdisjoint(range(position - MAX_TITLE, position)) and is_wordy(row, kinds_of(row))
    ]
    for position in headers[:MAX_HEADERS]:
        first = max(max(head) + 1, position - MAX_TITLE * 2)
        window = grid.rows(database, f"file_row_number >= {first} AND opening IS NOT NULL", MAX_TITLE * 2 + SAMPLE_ROWS)
        above = {first - len(head) + index: row for index, row in enumerate(head.values())}
        if (start := next_table(above | window)) is not None and start >= first:
            return start
    return None


def long_lines(
    database: Database, grid: Grid, where: str, head: list[Line], found: Survey, reader: Reader
) -> list[Line]:
    """`where` is SQL for the table's rows, and `found.unusual` has no others."""
    after = max(head[-1].position, found.last - TAIL_ROWS)
    tail = reader.lines(grid.rows(database, f"file_row_number > {after} AND {where}", TAIL_ROWS))
    between = (reader.line(at, row) for at, row in found.unusual.items() if head[-1].position < at <= after)
    middle = [line for line in between if _may_be_special(line, found.shape)]
    for line in middle:
        line.after_gap = line.position - 1 in found.empty
    lines = [*head, *middle, *tail]
    summed = _columns_to_sum(head, middle, tail, found, reader)
    if summed or middle:
        reader.checked = summed
        runs = _runs(database, grid, where, lines, reader)
    else:
        reader.checked = reader.checked if after == head[-1].position else []
        runs = [Line(head[-1].position + 1, count=found.rows - len(lines))] if found.rows > len(lines) else []
    for run in runs:
        run.shape = found.shape
    return sorted(lines + runs, key=lambda line: line.position)


def _may_be_special(line: Line, shape: Shape) -> bool:
    if line.is_called_total or any(map(says_balance, line.texts.values())):
        return True
    return bool(shape - line.shape) and not line.dates and len(line.texts) <= MAX_LABELS


def _columns_to_sum(head: list[Line], middle: list[Line], tail: list[Line], found: Survey, reader: Reader) -> list[int]:
    """None, if no row could be the sum of a long run: then no second scan is needed."""
    ends = [*head[:2], *tail[-8:]]
    odd = [line for line in (*head, *middle, *tail) if line.figures and _may_be_special(line, found.shape)]
    ordinary = [line for line in head[2:] + tail[:-8] if not _may_be_special(line, found.shape)]
    bounds = {k: max((abs(line.figures.get(k, 0)) for line in ordinary), default=0) for k in reader.checked}
    odd += [
        line
        for line in ends
        if says_everything(line.label) or any(abs(line.figures.get(k, 0)) > bounds[k] * 10 for k in reader.checked)
    ]
    uses = {k: sum(abs(line.figures.get(k, 0)) > bounds[k] for line in odd[:1000]) for k in reader.checked}
    return sorted(sorted(reader.checked, key=lambda k: -uses[k])[:MAX_SUMMED]) if odd else []


def _runs(database: Database, grid: Grid, where: str, lines: list[Line], reader: Reader) -> list[Line]:
    spans = [
        (first.position, second.position) for first, second in pairwise(lines) if second.position - first.position > 1
    ]
    if not spans:
        return []
    examples = {
        k: [cell for line in lines[:200] + lines[-30:] if k in line.figures and (cell := line.cells[k])]
        for k in reader.checked
    }
    sums = [f"coalesce(fsum({_value(f'c{k}', examples[k], reader.mark)}), 0)" for k in reader.checked]
    starts, ends = (f"unnest(CAST('{[span[side] for span in spans]}' AS BIGINT[]))" for side in (0, 1))
    found = database.execute(
        f"SELECT {', '.join(['min(file_row_number)', 'count(*)', *sums])} "
        f"FROM (SELECT * FROM {grid.source} WHERE {where}) "
        f"ASOF JOIN (SELECT {starts} AS above, {ends} AS below) ON file_row_number > above "
        "WHERE file_row_number < below GROUP BY above"
    ).fetchall()
    return [Line(at, (), dict(zip(reader.checked, own, strict=True)), count=count) for at, count, *own in found]


def _value(cell: str, examples: list[str], mark: str) -> str:
    """The quick way that suits the examples, and for a cell that it fails on, the way that reads any number."""
    quick, thorough = (f"TRY_CAST({number_text(cell, texts, mark)} AS DOUBLE)" for texts in (examples, ["(0)"]))
    return thorough if quick == thorough or mark == "comma" else f"coalesce({quick}, {thorough})"
