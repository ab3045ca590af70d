"""From one file to its cleaned tables and their profiles."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import Any

from agent.documents.bounded import ReaderLimits, run_bounded
from agent.documents.formats import SPLIT_ADVICE, TableFormat, load_reader
from agent.documents.options import ReadingOptions
from agent.documents.tables.calendars import may_hold_times, read_numbered_times
from agent.documents.tables.cells import Typed, type_columns
from agent.documents.tables.grid import Grid, check_width, parquet, write_parquet
from agent.documents.tables.layout import HEAD_ROWS, column_names, filled, find_header, row_text
from agent.documents.tables.model import STORED, Column, Kind, shown
from agent.documents.tables.slices import narrowed
from agent.documents.tables.sql import Database, connect, literal, one, quoted
from agent.documents.tables.summary import summarise
from agent.documents.tables.totals import repeated_header, rows_to_leave_out
from agent.errors import InputError
from agent.words import counted

SLICES = "slices"
TINY_BYTES = 8 * 2**10  # plain text of this size cannot cost much, and is read without a child process
BASE_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Built:
    """A table before it has a name. Nothing here depends on what the file is called."""

    file: str
    part: str | None
    rows: int
    columns: list[Column]
    notes: list[str]
    caveats: list[str]


def build(path: Path, kind: TableFormat, folder: Path, reading: ReadingOptions) -> list[Built]:
    """Write the file's tables into the folder. An InputError's message goes on from "FILE cannot be read: "."""
    found = path.stat()
    if found.st_size <= TINY_BYTES and not kind.is_binary:
        return _build(path, kind.reader, folder, reading)
    entries = run_bounded(
        _build_in_child,
        str(path.absolute()),
        kind.reader,
        str(folder.absolute()),
        astuple(reading),
        limits=ReaderLimits.for_size(found.st_size, BASE_SECONDS),
        advice=kind.if_too_large,
        subject=(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns),
    )
    return [Built(**entry | {"columns": [_column(fields) for fields in entry["columns"]]}) for entry in entries]


def _column(fields: dict[str, Any]) -> Column:
    return replace(Column(**fields), common=tuple(fields["common"]))


def _build_in_child(path: str, reader: str | None, folder: str, reading: list[Any]) -> list[dict[str, Any]]:
    return [asdict(table) for table in _build(Path(path), reader, Path(folder), ReadingOptions(*reading))]


def _build(path: Path, reader: str | None, folder: Path, reading: ReadingOptions) -> list[Built]:
    import duckdb

    if not _is_utf8(folder):
        raise InputError(f"the path {str(folder.parent)!a} is not valid UTF-8, which DuckDB needs. Use another --home.")
    link = folder / f"source{path.suffix}"
    if not _is_utf8(path):
        link.symlink_to(path.absolute())
        path = link
    try:
        with connect(folder) as database:
            return list(_tables(database, path, reader, folder, reading))
    except duckdb.OutOfMemoryException as error:
        raise InputError(f"it is too large: {str(error).splitlines()[0].rstrip('.')}. {SPLIT_ADVICE}") from error
    except duckdb.IOException as error:
        raise OSError(f"{str(error).splitlines()[0]}. Free some disk space, or split the file.") from error
    except duckdb.Error as error:
        raise InputError(f"{str(error).splitlines()[0].rstrip('.')}. Export it again.") from error
    finally:
        link.unlink(missing_ok=True)


def _is_utf8(path: Path) -> bool:
    return str(path).encode(errors="ignore").decode() == str(path)


def _tables(
    database: Database, path: Path, reader: str | None, folder: Path, reading: ReadingOptions
) -> Iterator[Built]:
    if reader is None:
        notes: list[str] = []
        source = parquet(path)
        columns = _stored_columns(database, source, notes)
        _narrow(database, source, [column for column in columns if may_hold_times(column)], folder)
        yield _save(database, source, columns, folder / "0.parquet", None, notes, [])
        return
    for index, grid in enumerate(load_reader(reader)(database, path, folder, reading)):
        if found := _body(database, grid):
            body, names, rows = found
            columns = [Typed(name, body, cell, f"ltrim({cell}, {literal(STORED)})") for cell, name in names.items()]
            _narrow(database, body, columns, folder)
            type_columns(database, columns, rows, reading, grid.decimal)
            yield _save(database, body, columns, folder / f"{index}.parquet", grid.part, grid.notes, grid.caveats)
        grid.path.unlink()


def _narrow(database: Database, source: str, columns: list[Typed], folder: Path) -> None:
    """Give each column a narrow source in which to examine it."""
    sources = narrowed(database, source, [column.cell for column in columns], folder / SLICES)
    for column, narrow in zip(columns, sources, strict=True):
        column.source = narrow


def _body(database: Database, grid: Grid) -> tuple[str, dict[str, str], int] | None:
    """SQL for the grid's data rows, the name of each column in use, and about how many rows. None for an empty grid."""
    where = "true" if grid.names else "opening IS NOT NULL"  # a record counts even if all of its values are null
    head = grid.rows(database, where, HEAD_ROWS)
    if not head:
        return None
    cells: list[str | None]
    if grid.names is None:
        header = find_header(head)
        grid.notes += header.notes
        grid.caveats += header.caveats
        cells, end, again = list(header.cells), header.end, repeated_header(grid, header.cells)
    else:
        cells, end, again = list(grid.names), -1, "false"
    where, rows = _rows_below(database, grid, where, end, again)
    sample = [row for position, row in head.items() if position > end and list(row) != cells]
    if grid.names is None and (left_out := rows_to_leave_out(database, grid, where, sample)):
        where += f" AND file_row_number NOT IN ({', '.join(map(str, left_out))})"
    used = _used_columns(database, grid, where, cells)
    names = column_names([cells[index] for index in used], grid.notes)
    body = f"(SELECT * FROM {grid.source} WHERE {where})"
    return body, {f"c{index}": name for index, name in zip(used, names, strict=True)}, rows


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


def _stored_columns(database: Database, source: str, notes: list[str]) -> list[Typed]:
    """Parquet has types of its own, which are kept."""
    described = database.execute(f"DESCRIBE SELECT * FROM {source}").fetchall()
    check_width(len(described))
    columns = []
    for (stored, type_name, *_), name in zip(
        described, column_names([row[0] for row in described], notes), strict=True
    ):
        cell = quoted(stored)
        kind: Kind
        if type_name.endswith("]") or type_name.startswith(("STRUCT", "MAP", "UNION")):
            kind, sql = "text", f"CAST(to_json({cell}) AS VARCHAR)"
            notes.append(f"Column {shown(name)} holds nested values, which became JSON text.")
        elif type_name.endswith(("INT", "INTEGER")):
            kind, sql = "integer", cell if type_name == "UBIGINT" else f"CAST({cell} AS BIGINT)"
        elif type_name.startswith(("DOUBLE", "FLOAT", "DECIMAL")):
            exact = f"CAST({cell} AS VARCHAR)" if type_name == "FLOAT" else cell  # so that 0.1 stays 0.1
            kind, sql = "number", f"nullif(CAST({exact} AS DOUBLE), 'NaN')"
        elif type_name.startswith("TIMESTAMP"):
            kind, sql = "timestamp", f"CAST({cell} AS TIMESTAMP)"
            if "ZONE" in type_name:
                notes.append(f"Column {shown(name)} is in UTC.")
        elif type_name in ("DATE", "BOOLEAN"):
            kind, sql = "date" if type_name == "DATE" else "boolean", cell
        else:
            kind, sql = "text", f"CAST({cell} AS VARCHAR)"
        columns.append(Typed(name, source, cell, sql, kind))
    return columns


def _save(
    database: Database,
    body: str,
    typed: list[Typed],
    path: Path,
    part: str | None,
    notes: list[str],
    caveats: list[str],
) -> Built:
    for column in typed:
        read_numbered_times(database, column)
    values = ", ".join(f"{column.sql} AS {quoted(column.name)}" for column in typed)
    write_parquet(database, f"SELECT {values} FROM {body}", len(typed), path)
    source = parquet(path)
    (rows,) = one(database, f"SELECT count(*) FROM {source}")
    for column in typed:
        column.cell = quoted(column.name)
    _narrow(database, source, typed, path.parent)
    columns = summarise(database, typed, rows)
    shutil.rmtree(path.with_name(SLICES), ignore_errors=True)
    notes = [*notes, *(note for column in typed for note in column.notes)]
    notes += [
        f"Column {shown(column.name)} has {counted(column.nulls, 'empty cell')}, which sums and averages leave out."
        for column in columns
        if column.nulls and column.kind in ("integer", "number")
    ]
    notes += [*caveats, *(column.caveat for column in columns if column.caveat)]
    return Built(path.name, part, rows, columns, list(dict.fromkeys(notes)), caveats)
