"""Finds the tables in a grid: for each its header, its data rows, and the rows that are something else."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice

from agent.documents.options import ReadingOptions
from agent.documents.tables.blocks import next_table
from agent.documents.tables.grid import Grid, Row, check_count, parquet, write_parquet
from agent.documents.tables.kinds import Sorted, sort_lines
from agent.documents.tables.layout import HEAD_ROWS, Header, column_names, find_header
from agent.documents.tables.lines import Reader, Verdicts
from agent.documents.tables.long_tables import among, long_lines, second_table, survey, unusual_limit
from agent.documents.tables.model import Layout
from agent.documents.tables.rows import filled, row_text, whole_text
from agent.documents.tables.sql import Database, literal, one
from agent.errors import InputError
from agent.words import counted

WHOLE_CELLS = 30_000  # a table up to this size is read row by row
MAX_LISTED = 200  # rows left out that a query lists; with more, the data rows are written to a file
MAX_SHOWN = 3
NOT_EMPTY = "opening IS NOT NULL"


@dataclass(slots=True)
class Body:
    sql: str  # for the data rows, in the file's order
    names: dict[str, str]  # of each of its columns that is in use
    rows: int  # about how many
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Extent:
    """The part of a grid that one table takes up."""

    header: Header
    stop: int | None  # the position at which the next table starts
    is_whole: bool = True  # whether each of its rows is a line
    repeats: int = 0  # of the header
    empty: int = 0
    table: Sorted = field(default_factory=Sorted)

    @property
    def bounds(self) -> str:
        before_next = "" if self.stop is None else f" AND file_row_number < {self.stop}"
        return f"file_row_number > {self.header.end}{before_next}"

    @property
    def where(self) -> str:
        """SQL for the rows below the header, but for empty ones and copies of it, as in files joined end to end."""
        where = f"{self.bounds} AND {NOT_EMPTY}"
        return f"{where} AND NOT {self.is_header}" if self.repeats else where

    @property
    def is_header(self) -> str:
        cells = self.header.cells
        return f"coalesce({' AND '.join(f'c{index} = {literal(cells[index])}' for index in filled(cells))}, false)"

    def is_repeat(self, row: Row) -> bool:
        named = (row[index] == cell for index, cell in enumerate(self.header.cells) if cell)
        return all(named) and len(filled(self.header.cells)) > 1


def bodies(database: Database, grid: Grid, reading: ReadingOptions) -> Iterator[Body]:
    """The tables in a grid."""
    if grid.names is not None:
        yield from _records(database, grid, grid.names)
        return
    limit = max(HEAD_ROWS, WHOLE_CELLS // grid.width)
    rows = grid.rows(database, NOT_EMPTY, limit)
    has_more = len(rows) == limit
    for number in count(1):
        if not rows:
            return
        check_count(number, "tables in one sheet")
        extent = _extent(database, grid, rows, has_more, reading)
        yield _body(database, grid, extent, number)
        grid.path.with_suffix(".rows").unlink(missing_ok=True)
        if extent.stop is None:
            return
        rows = {position: row for position, row in rows.items() if position >= extent.stop}
        if has_more:
            rows = grid.rows(database, f"file_row_number >= {extent.stop} AND {NOT_EMPTY}", limit)
            has_more = len(rows) == limit


def _records(database: Database, grid: Grid, names: list[str]) -> Iterator[Body]:
    """Where the format names the columns, every row is data, even if all of its values are null."""
    (rows,) = one(database, f"SELECT count(*) FROM {grid.source}")
    if rows:
        used = _used_columns(database, grid, "true", names)
        cells = dict(zip((f"c{k}" for k in used), column_names([names[k] for k in used], grid.notes), strict=True))
        yield Body(f"(SELECT * FROM {grid.source})", cells, rows, Layout(grid.part), grid.notes, grid.caveats)


def _extent(database: Database, grid: Grid, rows: dict[int, Row], has_more: bool, reading: ReadingOptions) -> Extent:
    """The first table in the rows. `has_more` says that the grid goes on below them."""
    stop = next_table(rows)
    if stop is not None:
        rows, has_more = {position: row for position, row in rows.items() if position < stop}, False
    head = dict(islice(rows.items(), HEAD_ROWS))
    extent = Extent(find_header(head), stop, not has_more)
    below = {position: row for position, row in (head if has_more else rows).items() if position > extent.header.end}
    own = {position: row for position, row in below.items() if not extent.is_repeat(row)}
    extent.repeats = len(below) - len(own)
    if not own:
        return extent
    reader = Reader(list(own.values()), reading.decimal or grid.decimal, reading.data_rows)
    header = [cell or "" for cell in extent.header.cells]
    if has_more:
        _read_long(database, grid, extent, head, own, reader)
    else:
        extent.table = sort_lines(reader.lines(own), reader, header)
        last = extent.table.lines[-1].position
        extent.empty = last - extent.header.end - sum(position <= last for position in below)
    return extent


def _read_long(
    database: Database, grid: Grid, extent: Extent, head: dict[int, Row], own: dict[int, Row], reader: Reader
) -> None:
    """`own` has those of the rows in `head` that belong to the table."""
    first, cells = reader.lines(own), extent.header.cells
    found = survey(database, grid, extent.bounds, first, cells)
    extent.stop = second_table(database, grid, head, found, cells)
    if extent.stop is not None:
        found = survey(database, grid, extent.bounds, first, cells)
    extent.empty = found.last - extent.header.end - found.rows
    if len(filled(cells)) > 1 and (not found.is_complete or any(map(extent.is_repeat, found.unusual.values()))):
        (extent.repeats,) = one(
            database, f"SELECT count(*) FROM {grid.source} WHERE {extent.bounds} AND {extent.is_header}"
        )
        found.rows -= extent.repeats
        found.unusual = {position: row for position, row in found.unusual.items() if not extent.is_repeat(row)}
    lines = long_lines(database, grid, extent.where, first, found, reader)
    table = extent.table = sort_lines(lines, reader, [cell or "" for cell in cells])
    inner = [
        line for line, kind in table.verdicts.kinds.items() if kind != "total" and line not in (lines[0], lines[-1])
    ]
    is_partial = any(not found.is_complete or line.position not in found.unusual for line in inner)
    if is_partial and any(not line.cells for line in lines):
        table.verdicts = Verdicts()
        extent.header.caveats.append(
            f"Kept rows such as {row_text(inner[0].cells)}, which are not data and may count twice. In a table this "
            f"long, up to {unusual_limit(grid):,} totals and headings are found, by their labels or empty cells. "
            "Export it without them."
        )


def _body(database: Database, grid: Grid, extent: Extent, number: int) -> Body:
    header, table = extent.header, extent.table
    left_out = sorted(line.position for line in table.left_out)
    where = extent.where
    if left_out:
        where += (
            f" AND NOT {among(left_out)}" if len(left_out) > MAX_LISTED else f" AND file_row_number NOT IN {left_out}"
        )
    notes = [*grid.notes, *_notes(extent, number)]
    used = _used_columns(database, grid, where, header.cells, table if extent.is_whole else None)
    selected = "*"
    labels = table.label_columns()
    if len(labels) > 1 and len(named := [index for index in labels if header.cells[index]]) < 2:
        (target, *_) = named or labels
        selected = f"* REPLACE (coalesce({', '.join(f'c{index}' for index in labels)}) AS c{target})"
        used = [index for index in used if index == target or index not in labels]
        notes.append(f"The labels stood in {len(labels)} columns, which were joined.")
    groups = table.groups()
    depth = max(map(len, groups.values()), default=0)
    added = {f"g{level}": f"group_{level + 1}" if level else "group" for level in range(depth)}
    names = column_names([*(header.cells[index] for index in used), *added.values()], notes)
    cells = dict(zip([*(f"c{index}" for index in used), *added], names, strict=True))
    if added:
        cells = {cell: cells[cell] for cell in (*added, *cells)}
        notes.append(f"What the headings said is in the column {row_text([cells['g0']])}.")
    sql = f"(SELECT {selected} FROM {grid.source} WHERE {where})"
    if groups or len(left_out) > MAX_LISTED:
        sql = _written(database, grid, sql, groups, depth)
    title, footer = tuple(map(whole_text, header.title)), tuple(whole_text(line.cells) for line in table.footer)
    layout = Layout(grid.part, number, title, footer, table.special_rows(dict(zip(used, names, strict=False))))
    rows = sum(line.count for line in table.lines + table.footer) - len(left_out)
    return Body(sql, cells, rows, layout, notes, [*grid.caveats, *header.caveats, *table.caveats()])


def _notes(extent: Extent, number: int) -> list[str]:
    notes = []
    if number > 1:
        notes.append(f"This is {'the second table' if number == 2 else f'table {number}'} of its file or sheet.")
    elif extent.stop is not None:
        notes.append(f"A second table starts at row {extent.stop + 1:,}. It has the same name, with _2 at the end.")
    for place, rows in (
        ("above the header", extent.header.title),
        ("below the table", [line.cells for line in extent.table.footer]),
    ):
        if rows:
            more = f" and {counted(len(rows) - MAX_SHOWN, 'more line')}" if len(rows) > MAX_SHOWN else ""
            notes.append(f"Left out {place}: {', '.join(map(row_text, rows[:MAX_SHOWN]))}{more}.")
    if extent.empty:
        notes.append(f"Left out {counted(extent.empty, 'empty row')}.")
    if extent.repeats:
        notes.append(f"Left out {counted(extent.repeats, 'repeat')} of the header.")
    return [*notes, *extent.header.notes, *extent.table.notes()]


def _written(database: Database, grid: Grid, rows: str, groups: dict[int, list[str]], depth: int) -> str:
    """The rows in a file of their own, with a column for each level of the headings that they are under."""
    query = f"SELECT {', '.join(grid.cells)} FROM {rows}"
    if groups:
        entries = json.dumps([{"start": start, "labels": labels} for start, labels in groups.items()])
        structure = '[{"start": "BIGINT", "labels": ["VARCHAR"]}]'
        listed = f"(SELECT unnest(from_json({literal(entries)}, '{structure}'), max_depth := 2))"
        cells = ", ".join([*grid.cells, *(f"labels[{level + 1}] AS g{level}" for level in range(depth))])
        query = f"SELECT {cells} FROM {rows} ASOF LEFT JOIN {listed} ON file_row_number >= start"
    path = grid.path.with_suffix(".rows")
    write_parquet(database, f"{query} ORDER BY file_row_number", grid.width + depth, path)
    return f"(SELECT * FROM {parquet(path)})"


def _used_columns(database: Database, grid: Grid, where: str, header: Row, whole: Sorted | None = None) -> list[int]:
    """The columns that have a name or a value. `whole` has all of the rows, if they were read."""
    unnamed = [index for index, cell in enumerate(header) if not cell]
    if not unnamed:
        return list(range(grid.width))
    if whole:
        left_out = set(whole.left_out)
        kept = [line.cells for line in whole.lines if line not in left_out]
        unused = {index for index in unnamed if not any(row[index] for row in kept)}
    else:
        counts = one(database, f"SELECT {', '.join(f'count(c{k})' for k in unnamed)} FROM {grid.source} WHERE {where}")
        unused = {index for index, cells in zip(unnamed, counts, strict=True) if not cells}
    if grid.ragged and (named := filled(header)):
        _refuse_spill(database, grid, where, [index for index in unnamed if index > named[-1] and index not in unused])
    return [index for index in range(grid.width) if index not in unused]


def _refuse_spill(database: Database, grid: Grid, where: str, beyond: list[int]) -> None:
    """Cells past the header's end mean that a separator inside a value has shifted the rest of its row."""
    if beyond:
        spilled = f"{where} AND coalesce({', '.join(f'c{index}' for index in beyond)}) IS NOT NULL"
        ((position, row),) = grid.rows(database, spilled, 1).items()
        raise InputError(
            f"row {position + 1:,} has more cells than the header has names: {row_text(row)}. "
            "Put quotes around a value that holds the separator, or name the extra column."
        )
