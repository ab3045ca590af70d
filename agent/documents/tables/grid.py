"""The form that every format is brought to first: rows of trimmed text cells, in a Parquet file."""

import codecs
import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from pathlib import Path

from agent.documents.tables.model import STORED
from agent.documents.tables.sql import Database, exact_path, literal
from agent.errors import InputError

MAX_COLUMNS = 2000
MAX_TABLES = 500  # in one file
WIDE = 100
MAX_ROW_BYTES = 4 * 2**20
LARGE_BYTES = 2**20
BLANKS = " \t\r\n\u00a0\u202f\u200b\ufeff\u3000\x1a"
UNTIDY_WHERE = {"=": "starts_with", "\r": "contains"}  # a blank needs tidying only at an end
PIECE_BYTES = 2**18

Row = Sequence[str | None]


@dataclass(slots=True)
class Grid:
    path: Path  # columns c0, c1, ..., where an empty cell is NULL, and `opening`: how the row's first text starts
    width: int
    part: str | None = None  # the sheet or key that it came from
    names: list[str] | None = None  # where the format itself names the columns
    decimal: str | None = None  # the decimal mark that the format suggests
    ragged: bool = False  # whether its rows had different numbers of cells in a delimited file
    notes: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)

    @property
    def source(self) -> str:
        return f"read_parquet({exact_path(self.path)}, file_row_number = true, hive_partitioning = false)"

    @property
    def cells(self) -> list[str]:
        return [f"c{index}" for index in range(self.width)]

    def rows(self, database: Database, where: str, limit: int, *, last: bool = False) -> dict[int, Row]:
        """Some rows by their position, counted from 0."""
        if last:  # sorting whole rows would hold many of them in memory
            ends = database.execute(f"SELECT max(file_row_number, {limit}) FROM {self.source} WHERE {where}").fetchall()
            where += f" AND file_row_number >= {min(ends[0][0] or [0])}"
        query = f"SELECT file_row_number, {', '.join(self.cells)} FROM {self.source} WHERE {where} LIMIT {limit}"
        return {row[0]: row[1:] for row in database.execute(query).fetchall()}


def cell_text(value: object) -> str:
    """A typed cell of a workbook or of JSON, spelled so that reading it back is exact."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e18 else f"{STORED}{value!r}"
        case datetime():
            return value.isoformat(" ")
        case date():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def grid_of_rows(database: Database, rows: Iterable[Sequence[str]], path: Path) -> Grid:
    staged = path.with_suffix(".csv")
    width = 1
    with staged.open("w", encoding="utf-8", errors="replace", newline="") as file:
        write = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\n").writerow
        for row in rows:
            if len(row) > width:
                width = len(row)
                check_width(width)
            write(row or [""])
    grid = grid_of_csv(database, staged, ",", width, path, "null_padding = true, parallel = false, new_line = '\\n'")
    staged.unlink()
    return grid


def grid_of_csv(database: Database, source: Path, separator: str, width: int, path: Path, options: str) -> Grid:
    """From UTF-8 that keeps strictly to the CSV standard. Anything else raises DuckDB's error."""
    grid = Grid(path, width)
    tidy = tidy_quickly if source.stat().st_size > LARGE_BYTES else _tidy
    trimmed = ", ".join(f"{tidy(cell)} AS {cell}" for cell in grid.cells)
    opening = f"left(coalesce({', '.join(grid.cells)}), 64)"
    reader = csv_source(source, separator, width, options)
    write_parquet(database, f"SELECT *, {opening} AS opening FROM (SELECT {trimmed} FROM {reader})", width, path)
    return grid


def csv_source(source: Path, separator: str, width: int, options: str) -> str:
    """SQL for the cells as they are written, in columns c0, c1, ..."""
    columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
    longest = min(MAX_ROW_BYTES, source.stat().st_size + 1024)
    return (
        f"read_csv({exact_path(source)}, columns = {{{columns}}}, delim = {literal(separator)}, quote = '\"', "
        "escape = '\"', header = false, auto_detect = false, strict_mode = true, hive_partitioning = false, "
        f"max_line_size = {longest}, buffer_size = {2 * longest}, {options})"
    )


def _tidy(cell: str) -> str:
    """Text that looks the same compares equal: composed accents, plain spaces, and no blanks at the ends.

    Exports write ="007" to keep a spreadsheet from dropping the zeros. That is the text within the quotes.
    """
    # One call for three jobs, since each call takes memory for every column.
    cleaned = rf"""regexp_replace({cell}, '^="([^"]*)"\s*$|\x00|\r(\n)', '\1\2', 'g')"""
    spaced = f"replace(nfc_normalize({cleaned}), chr(160), ' ')"
    return f"nullif(trim({spaced}, {literal(BLANKS)}), '')"


def tidy_quickly(cell: str, untidy: str | None = None) -> str:
    """The same for many rows: it passes over the cells that need nothing. `untidy` is from `untidy_characters`."""
    if untidy is None:
        tests = [f"{cell}[-1] > ' '", f"strlen({cell}) = length({cell})", f"NOT contains({cell}, chr(0))"]
        characters = "=\r"
    else:
        tests = []
        characters = f" \n{untidy}"
    tests += [f"NOT {UNTIDY_WHERE.get(char, 'suffix')}({cell}, chr({ord(char)}))" for char in characters]
    return f"CASE WHEN {cell} >= '!' AND {' AND '.join(tests)} THEN {cell} ELSE {_tidy(cell)} END"


def untidy_characters(path: Path) -> str | None:
    """Those in the file that could need tidying, besides spaces and new lines. None unless it is all ASCII text."""
    found: set[str] = set()
    with path.open("rb") as file:
        piece = file.read(PIECE_BYTES).removeprefix(codecs.BOM_UTF8)
        while piece:
            if not piece.isascii() or b"\0" in piece:
                return None
            found.update(char for char in "\t\r\x1a=" if ord(char) in piece)
            piece = file.read(PIECE_BYTES)
    return "".join(sorted(found))


def write_parquet(database: Database, query: str, width: int, path: Path) -> None:
    group = max(2048, min(122_880, 1_000_000 // width))  # a group of rows is held in memory whole
    # Compressing takes a third more time, and more again for each query. But without it each column holds more memory.
    options = f"ROW_GROUP_SIZE {group}, WRITE_BLOOM_FILTER false"
    if width <= WIDE:  # the second version's encodings are smaller and quicker, and only DuckDB reads these files
        options += ", COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 2048, PARQUET_VERSION v2"
    if width > WIDE:  # the search for shared expressions takes time with the square of the width
        database.execute("SET disabled_optimizers = 'common_subexpressions'")
    try:
        database.execute(f"COPY ({query}) TO {literal(path)} (FORMAT parquet, {options})")
    finally:
        if width > WIDE:
            database.execute("RESET disabled_optimizers")


def parquet(path: Path) -> str:
    return f"read_parquet({exact_path(path)}, hive_partitioning = false)"


def check_count(tables: int, noun: str) -> None:
    if tables > MAX_TABLES:
        raise InputError(f"it has over {MAX_TABLES} {noun}, which is the limit. Keep the ones that you need.")


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"it has over {MAX_COLUMNS:,} columns, which is the limit. Keep the ones that you need.")
