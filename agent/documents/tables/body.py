"""Finds a table in a grid: its header, its data rows, and the rows that are something else."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import Grid, Row
from agent.documents.tables.layout import HEAD_ROWS, column_names, filled, find_header, row_text, whole_text
from agent.documents.tables.lines import Line, Reader
from agent.documents.tables.model import Layout, RowKind, SpecialRow
from agent.documents.tables.sql import Database, one
from agent.documents.tables.statements import as_statement
from agent.documents.tables.totals import repeated_header, rows_to_leave_out
from agent.errors import InputError
from agent.words import counted


@dataclass(slots=True)
class Body:
    sql: str  # for the data rows, in the file's order
    names: dict[str, str]  # of each of the grid's columns that is in use
    rows: int  # about how many
    layout: Layout = field(default_factory=Layout)
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)


def bodies(database: Database, grid: Grid, reading: ReadingOptions) -> Iterator[Body]:
    """The tables in a grid."""
    if body := _body(database, grid, reading):
        yield body


def _body(database: Database, grid: Grid, reading: ReadingOptions) -> Body | None:
    where = "true" if grid.names else "opening IS NOT NULL"  # a record counts even if all of its values are null
    head = grid.rows(database, where, HEAD_ROWS)
    if not head:
        return None
    cells: list[str | None]
    title: list[Row] = []
    if grid.names is None:
        header = find_header(head)
        grid.notes += header.notes
        grid.caveats += header.caveats
        cells, end, again, title = list(header.cells), header.end, repeated_header(grid, header.cells), header.title
    else:
        cells, end, again = list(grid.names), -1, "false"
    where, rows = _rows_below(database, grid, where, end, again)
    sample = {position: row for position, row in head.items() if position > end and list(row) != cells}
    special: list[tuple[Line, RowKind, int]] = []
    footer: list[Row] = []
    statement = None
    if grid.names is None and sample:
        reader = Reader(list(sample.values()), reading.decimal or grid.decimal, reading.data_rows)
        lines = [reader.line(position, row) for position, row in sample.items()]
        statement = as_statement(lines, reader, False) if len(head) < HEAD_ROWS else None
        left_out: list[int] = []
        if statement:
            while lines[-1].is_lone_text:
                left_out.append(lines[-1].position)
                footer.insert(0, lines.pop().cells)
            special = [(line, statement.kinds[line], at) for at, line in enumerate(lines) if line in statement.kinds]
            grid.caveats.append("This is a statement whose totals are rows too, so a sum of a column counts twice.")
        else:
            left_out = rows_to_leave_out(database, grid, where, list(sample.values()))
        if left_out:
            where += f" AND file_row_number NOT IN ({', '.join(map(str, left_out))})"
    used = _used_columns(database, grid, where, cells)
    names = dict(zip(used, column_names([cells[index] for index in used], grid.notes), strict=True))
    kept = tuple(
        SpecialRow(kind, line.label, at, tuple((names[k], value) for k, value in line.figures.items()), True)
        for line, kind, at in special
    )
    layout = Layout(grid.part, 1, tuple(map(whole_text, title)), tuple(map(whole_text, footer)), kept)
    sql = f"(SELECT * FROM {grid.source} WHERE {where})"
    return Body(sql, {f"c{index}": name for index, name in names.items()}, rows, layout, grid.notes, grid.caveats)


def _rows_below(database: Database, grid: Grid, where: str, end: int, is_header: str) -> tuple[str, int]:
    """`where`, narrowed to the rows after position `end` that do not repeat the header, and about how many they are."""
    where = f"file_row_number > {end} AND {where}"
    counting = f"count(*), max(file_row_number), count(*) FILTER ({is_header})"
    rows, last, repeats = one(database, f"SELECT {counting} FROM {grid.source} WHERE {where}")
    if rows and (empty := last - end - rows):
        grid.notes.append(f"Left out {counted(empty, 'empty row')}.")
    if repeats:
        where += f" AND NOT {is_header}"
        grid.notes.append(f"Left out {counted(repeats, 'repeat')} of the header.")
    return where, rows


def _used_columns(database: Database, grid: Grid, where: str, header: list[str | None]) -> list[int]:
    """The columns that have a name or a value."""
    unnamed = [index for index, cell in enumerate(header) if not cell]
    if not unnamed:
        return list(range(grid.width))
    counting = ", ".join(f"count(c{index})" for index in unnamed)
    counts = one(database, f"SELECT {counting} FROM {grid.source} WHERE {where}")
    unused = {index for index, count in zip(unnamed, counts, strict=True) if not count}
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
