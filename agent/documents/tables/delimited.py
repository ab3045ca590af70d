"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from agent.documents.tables.grid import MAX_ROW_BYTES, Grid, check_width, grid_of_csv, grid_of_rows
from agent.documents.tables.sql import Database
from agent.documents.text import encoding_of
from agent.errors import InputError

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the rarer in text wins a tie
SAMPLE_BYTES = 2**18
DIRECT_BYTES = 8 * 2**20  # from here on, DuckDB's faster but stricter reader is tried first


def read_delimited(database: Database, path: Path, scratch: Path) -> Iterator[Grid]:
    import duckdb

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    encoding = _encoding(path)
    with path.open(encoding=encoding, errors="replace") as file:
        head = file.read(SAMPLE_BYTES).removeprefix("\ufeff")
    declared = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
    separator = declared[1] if declared else _separator(head)
    grid = None
    if path.stat().st_size > DIRECT_BYTES and encoding == "utf_8" and f'{separator} "' not in head:
        width = max(map(len, _sample(head, separator)), default=1)
        check_width(width)
        with suppress(duckdb.InvalidInputException):
            options = f"skip = {int(bool(declared))}"
            grid = grid_of_csv(database, path, separator, width, scratch / "grid.parquet", options)
    if grid is None:
        with path.open(encoding="utf_8_sig" if encoding == "utf_8" else encoding) as file:
            rows = _rows(islice(file, int(bool(declared)), None), separator)
            grid = grid_of_rows(database, rows, scratch / "grid.parquet")
    if not encoding.startswith("utf"):
        grid.notes.append(f"The text is not UTF-8 and was read as {encoding}. If letters look wrong, save it as UTF-8.")
    if separator != ",":
        grid.notes.append(f"Columns are separated by {SEPARATORS.get(separator, repr(separator))}.")
    elif grid.width > 1:
        grid.decimal = "point"
    yield grid


def is_tab_separated(path: Path) -> bool:
    """Whether a .txt file is a table, as spreadsheets save one."""
    try:
        with path.open(encoding=_encoding(path), errors="replace") as file:
            rows = _sample(file.read(SAMPLE_BYTES), "\t")
    except InputError:
        return False
    return (
        len(rows) > 1
        and len(rows[0]) > 1
        and all(rows[0][1:])
        and len(set(map(len, rows[:-1] or rows))) == 1 < min(len(row) for row in rows[:2])
    )


def _encoding(path: Path) -> str:
    """Judged on the first part of the file that is not plain ASCII."""
    with path.open("rb") as file:
        while sample := file.read(SAMPLE_BYTES):
            if b"\0" not in sample:  # UTF-16 and UTF-32 are cut at a whole character already
                sample += file.readline(MAX_ROW_BYTES)
            elif sample.isascii() and sample.count(0) * 10 < len(sample):
                continue
            if not sample.isascii() or b"\0" in sample:
                return encoding_of(sample, "it")
    return "utf_8"


def _sample(head: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    return [row for row in islice(rows, 200) if any(row)]


def _separator(head: str) -> str:
    """The one that splits the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        rows = _sample(head, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or (widths.total() * 2 < len(rows) and len(rows[0]) == 1 and len(rows) > 12):
            return 0, 0
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
        if separator != "," and any(re.search(r'",|,"', cell) for row in rows for cell in row) and len(rows[0]) == 1:
            return 0, 0  # it only occurs inside the quoted cells of a comma-separated file
        return count, width if separator != "," or not _decimal_commas(rows) else 0

    best = max(SEPARATORS, key=fit)
    if fit(best)[0] == 0:
        return ","
    rows = _sample(head, best)
    return ";" if best == "," and len(rows[0]) == 1 and _decimal_commas(rows) and ";" not in head else best


def _decimal_commas(rows: list[list[str]]) -> bool:
    """Whether every comma below the first row may be inside a number, in a table of one column."""
    return len(rows) > 1 and all(re.fullmatch(r"-?[\d.]+(,\d+)*", ",".join(row)) for row in rows[1:])


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        for line in lines:
            yield line.replace("\0", "")
        ended = True

    reader = csv.reader(watched(), delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if ended:  # the reader asks for a line past the last only while it is inside quotes
                raise InputError(f'the quote (") opened in the row at line {start:,} is never closed. Close it.')
            yield row
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"the row at line {start:,} is over {MAX_ROW_BYTES >> 20} MB, which is the limit. Is a quote left open?"
        ) from error
    except UnicodeError as error:
        raise InputError(f"its encoding changes after line {start:,}. Save it again as UTF-8.") from error
