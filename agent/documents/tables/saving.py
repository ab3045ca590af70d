"""Writes each table of a file as typed Parquet, and profiles it."""

import shutil
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from agent.documents.formats import load_reader
from agent.documents.options import ReadingOptions
from agent.documents.tables.body import bodies
from agent.documents.tables.built import Built
from agent.documents.tables.calendars import may_hold_times, read_numbered_times
from agent.documents.tables.cells import Typed, type_columns
from agent.documents.tables.delimited import read_delimited
from agent.documents.tables.grid import check_width, parquet, write_parquet
from agent.documents.tables.layout import column_names
from agent.documents.tables.model import STORED, Kind, Layout, shown
from agent.documents.tables.one_pass import write_if_regular
from agent.documents.tables.slices import narrowed
from agent.documents.tables.sql import Database, literal, one, quoted
from agent.documents.tables.summary import summarise
from agent.words import counted

SLICES = "slices"


def saved_tables(
    database: Database, path: Path, reader: str | None, folder: Path, reading: ReadingOptions
) -> Iterator[Built]:
    if reader is None:
        notes: list[str] = []
        source = parquet(path)
        columns = _stored_columns(database, source, notes)
        _narrow(database, source, [column for column in columns if may_hold_times(column)], folder)
        yield _save(database, source, columns, folder / "0.parquet", Layout(), notes, [])
        return
    paths = (folder / f"{index}.parquet" for index in count())
    read = load_reader(reader)
    if read is read_delimited and (regular := write_if_regular(database, path, folder / "0.parquet", reading)):
        body, columns = regular
        yield _profiled(database, columns, folder / "0.parquet", body.layout, body.notes, body.caveats)
        return
    for grid in read(database, path, folder, reading):
        for body in bodies(database, grid, reading):
            columns = [
                Typed(name, body.sql, cell, f"ltrim({cell}, {literal(STORED)})") for cell, name in body.names.items()
            ]
            _narrow(database, body.sql, columns, folder)
            type_columns(database, columns, body.rows, reading, grid.decimal)
            yield _save(database, body.sql, columns, next(paths), body.layout, body.notes, body.caveats)
        grid.path.unlink()


def _narrow(database: Database, source: str, columns: list[Typed], folder: Path) -> None:
    """Give each column a narrow source in which to examine it."""
    sources = narrowed(database, source, [column.cell for column in columns], folder / SLICES)
    for column, narrow in zip(columns, sources, strict=True):
        column.source = narrow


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
    layout: Layout,
    notes: list[str],
    caveats: list[str],
) -> Built:
    for column in typed:
        read_numbered_times(database, column)
    values = ", ".join(f"{column.sql} AS {quoted(column.name)}" for column in typed)
    write_parquet(database, f"SELECT {values} FROM {body}", len(typed), path)
    return _profiled(database, typed, path, layout, notes, caveats)


def _profiled(
    database: Database, typed: list[Typed], path: Path, layout: Layout, notes: list[str], caveats: list[str]
) -> Built:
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
    return Built(path.name, layout, rows, columns, list(dict.fromkeys(notes)), caveats)
