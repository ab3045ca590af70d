"""A large, regular CSV file goes straight to its typed Parquet file, with no grid of text between.

The header and the types come from a sample, and the pass that writes the file tests every cell against them. If a cell
does not fit, or a row may be something other than data, the result is dropped and the file is read the general way.
A total or a footer at the very end is cut off before the pass, and judged after it, when the sums are known.
"""

import math
import os
import shutil
from dataclasses import replace
from pathlib import Path

from agent.documents.options import ReadingOptions
from agent.documents.tables import delimited
from agent.documents.tables.body import Body, bodies
from agent.documents.tables.calendars import read_numbered_times
from agent.documents.tables.cells import MISSING, Typed, type_columns
from agent.documents.tables.delimited import Dialect
from agent.documents.tables.grid import (
    Grid,
    csv_source,
    grid_of_rows,
    parquet,
    tidy_quickly,
    write_parquet,
)
from agent.documents.tables.guesses import condition
from agent.documents.tables.labels import BALANCE, TOTAL
from agent.documents.tables.lines import MAX_LABELS
from agent.documents.tables.model import STORED
from agent.documents.tables.samples import Sample, sample_of
from agent.documents.tables.sql import Database, literal, one, one_thread, quoted

SCRATCH = "sample.parquet"
MAX_WIDTH = 200
TOP_ROWS = 120  # that are given to the search for the header
RECORD_TEXTS = MAX_LABELS + 2  # a row with so many cells of text is a record, whatever they say
END_ROWS = 10  # at each end, where a total or a balance would be


class IrregularError(Exception):
    """The file has to be read the general way."""


def write_if_regular(
    database: Database, path: Path, target: Path, reading: ReadingOptions
) -> tuple[Body, list[Typed]] | None:
    """The table that is now at `target`. None if nothing was written."""
    import duckdb

    if path.stat().st_size <= delimited.DIRECT_BYTES:
        return None
    dialect = Dialect.of(path, reading)
    sample = sample_of(path, dialect) if dialect.suits_duckdb else None
    if sample is None or sample.width > MAX_WIDTH:
        return None
    scratch, cut = target.with_name(SCRATCH), target.with_name("records.csv")
    try:
        body, start = _plain_body(database, sample, dialect, scratch, reading)
        rows = [*sample.head[start:], *sample.middle, *sample.tail]
        grid = grid_of_rows(database, rows, scratch)
        dialect.describe(grid)
        columns = _typed(database, grid, body, reading)
        if sample.ending:  # DuckDB can skip a file's first lines, but not its last
            path = shutil.copyfile(path, cut)
            os.truncate(cut, sample.record_bytes)
        source = csv_source(path, dialect.separator, sample.width, f"skip = {dialect.skipped + start}")
        first = one(database, f"FROM {source} LIMIT 1")
        if [(cell or "").split() for cell in first] != [cell.split() for cell in rows[0]]:  # DuckDB skipped other lines
            raise IrregularError
        by_cell = dict(zip(body.names, columns, strict=True))
        tidied = _tidied(source, by_cell, rows, dialect.untidy)
        with one_thread(database):  # two would copy every row once more, to put them back in order
            write_parquet(database, _checked_values(tidied, by_cell, rows), sample.width, target)
        _check_rows(database, parquet(target), columns, grid)
        if sample.ending:
            body = _with_ending(database, sample, dialect, start, by_cell, target, reading)
    except (IrregularError, duckdb.InvalidInputException, duckdb.ConversionException):
        target.unlink(missing_ok=True)
        return None
    finally:
        scratch.unlink(missing_ok=True)
        cut.unlink(missing_ok=True)
    return body, columns


def _plain_body(
    database: Database, sample: Sample, dialect: Dialect, scratch: Path, reading: ReadingOptions
) -> tuple[Body, int]:
    """The one table that the ends of the file make, and the position from which every row of theirs is its data."""
    ends = [*sample.head[:TOP_ROWS], *sample.tail[-END_ROWS:]]
    body, positions = _only_body(database, ends, sample.width, dialect, scratch, reading)
    if body.layout.special_rows or body.layout.footer or len(positions) <= END_ROWS or positions.stop != len(ends):
        raise IrregularError
    if any(len(row) != sample.width for row in sample.head[positions.start :]):
        raise IrregularError
    return body, positions.start


def _only_body(
    database: Database, rows: list[list[str]], width: int, dialect: Dialect, scratch: Path, reading: ReadingOptions
) -> tuple[Body, range]:
    """The rows must make one table that is in no doubt, with its data in one run. Also gives where that run is."""
    grid = grid_of_rows(database, rows, scratch)
    dialect.describe(grid)
    found = list(bodies(database, grid, reading))
    if len(found) != 1 or grid.width != width:
        raise IrregularError
    (body,) = found
    if body.caveats or not body.names.keys() <= set(grid.cells):
        raise IrregularError
    count, first, last = one(database, f"SELECT count(*), min(file_row_number), max(file_row_number) FROM {body.sql}")
    if not count or count != last - first + 1:
        raise IrregularError
    return body, range(first, last + 1)


def _with_ending(
    database: Database,
    sample: Sample,
    dialect: Dialect,
    start: int,
    columns: dict[str, Typed],
    target: Path,
    reading: ReadingOptions,
) -> Body:
    """The table that the whole file makes, if no row of its ending is data.

    It is read from a short copy, in which one row stands for all those in the middle, and holds their sums.
    """
    head, tail = sample.head[:TOP_ROWS], sample.tail[-END_ROWS:]
    (written,) = one(database, f"SELECT count(*) FROM {parquet(target)}")
    middle = range(len(head) - start, written - len(tail))
    rows = [*head, _row_of_sums(database, target, middle, columns, like=tail[0]), *tail]
    scratch = target.with_name(SCRATCH)
    body, positions = _only_body(database, [*rows, *sample.ending], sample.width, dialect, scratch, reading)
    if positions != range(start, len(rows)) or body.names != {cell: column.name for cell, column in columns.items()}:
        raise IrregularError
    special_rows = tuple(replace(row, at=written) for row in body.layout.special_rows)
    return replace(body, rows=written, layout=replace(body.layout, special_rows=special_rows))


def _row_of_sums(database: Database, table: Path, rows: range, columns: dict[str, Typed], like: list[str]) -> list[str]:
    """A copy of the row `like`, with the sums of those rows of the table in place of its figures."""
    cells = {f"c{index}": text for index, text in enumerate(like)}
    figures = {cell: quoted(column.name) for cell, column in columns.items() if column.kind in ("integer", "number")}
    if figures:
        sums = ", ".join(f"fsum({name})" for name in figures.values())
        source = f"(FROM {parquet(table)} LIMIT {len(rows)} OFFSET {rows.start})"
        for cell, total in zip(figures, one(database, f"SELECT {sums} FROM {source}"), strict=True):
            cells[cell] = "" if total is None else f"{STORED}{total:.15g}"
    return list(cells.values())


def _typed(database: Database, grid: Grid, body: Body, reading: ReadingOptions) -> list[Typed]:
    columns = [Typed(name, grid.source, cell, cell, is_sampled=True) for cell, name in body.names.items()]
    type_columns(database, columns, body.rows, reading, grid.decimal)
    for column in columns:
        read_numbered_times(database, column)
    return columns


def _tidied(source: str, columns: dict[str, Typed], sample: list[list[str]], untidy: str | None) -> str:
    """A figure that needs tidying fails its test, so figures are tidied only where those in the sample need it."""
    texts = []
    for index, cells in enumerate(zip(*sample, strict=True)):
        cell = f"c{index}"
        is_bare = cell in columns and columns[cell].kind != "text" and all(map(_is_tidy, cells))
        texts.append(cell if is_bare else f"{tidy_quickly(cell, untidy)} AS {cell}")
    return f"(SELECT {', '.join(texts)} FROM {source})"


def _checked_values(source: str, columns: dict[str, Typed], sample: list[list[str]]) -> str:
    """SQL for the typed rows, that fails at the first cell that does not fit. `columns` are by their cell's name."""
    values, checked, unused = [], [], []
    for index, cells in enumerate(zip(*sample, strict=True)):
        cell, value = f"c{index}", f"v{index}"
        column = columns.get(cell)
        if column is None:
            unused.append(f"{cell} IS NULL")
            continue
        test = condition(
            column, value, is_empty=all(not text.strip() or text.strip().lower() in MISSING for text in cells)
        )
        if test is None:
            raise IrregularError
        values.append(f"{column.sql} AS {value}")
        fitting = value if test == "true" else _or_fail(f"({test}) OR {column.cell} IS NULL", value)
        checked.append(f"{fitting} AS {quoted(column.name)}")
    rows = f"SELECT *, {', '.join(values)} FROM {source}"
    where = f" WHERE {_or_fail(' AND '.join(unused), 'true')}" if unused else ""
    return f"SELECT {', '.join(checked)} FROM ({rows}){where}"


def _is_tidy(text: str) -> bool:
    return text == text.strip() and "\u00a0" not in text and not text.startswith("=")


def _or_fail(test: str, value: str) -> str:
    return f"CASE WHEN {test} THEN {value} ELSE error('A cell is unlike the sample.') END"


def _check_rows(database: Database, table: str, columns: list[Typed], sample: Grid) -> None:
    """No row may have a sign of being a heading, a total, a balance or the header again."""
    gaps = one(database, f"SELECT {', '.join(f'count(*) - count({c.cell})' for c in columns)} FROM {sample.source}")
    full = [column for column, empty in zip(columns, gaps, strict=True) if not empty]
    if not full:
        raise IrregularError
    texts = [column for column in full if column.kind == "text"]
    dates = [column for column in full if column.kind in ("date", "timestamp")]
    needed = (full[0], *texts[: RECORD_TEXTS if len(texts) >= RECORD_TEXTS else 1], *texts[-1:], *dates[:1])
    signs = [f"{quoted(column.name)} IS NULL" for column in needed]
    if texts:
        signs.append(f"{quoted(texts[0].name)} = {literal(texts[0].name)}")
    if 0 < len(texts) < RECORD_TEXTS:
        signs.append(_is_label(quoted(texts[0].name)))
    for sign in dict.fromkeys(signs):  # one at a time, since the file's own statistics answer most
        if database.execute(f"SELECT 1 FROM {table} WHERE {sign} LIMIT 1").fetchall():
            raise IrregularError
    figures = [quoted(column.name) for column in columns if column.kind in ("integer", "number")]
    if figures and _has_a_total(database, table, figures):
        raise IrregularError


def _is_label(cell: str) -> str:
    """The search for words is slow, and an id needs none: it has no space, and is long or ends in a digit."""
    is_id = f"NOT contains({cell}, ' ') AND (length({cell}) > 24 OR {cell}[-1] BETWEEN '0' AND '9')"
    return f"CASE WHEN {is_id} THEN false ELSE regexp_matches(lower({cell}), {literal(f'{TOTAL}|{BALANCE}')}) END"


def _has_a_total(database: Database, table: str, figures: list[str]) -> bool:
    """Whether the greatest or the least figure of a column is the sum of all the others."""
    facts = ", ".join(f"[sum({cell}), min({cell}), max({cell})]::DOUBLE[]" for cell in figures)
    return any(
        extreme and math.isclose(total, 2 * extreme, rel_tol=1e-3)
        for total, *extremes in one(database, f"SELECT {facts} FROM {table}")
        for extreme in extremes
    )
