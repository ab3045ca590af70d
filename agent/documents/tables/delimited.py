"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agent.documents.decoding import encoding_of, open_text
from agent.documents.options import ReadingOptions
from agent.documents.tables.grid import MAX_ROW_BYTES, Grid, check_width, grid_of_csv, grid_of_rows, untidy_characters
from agent.documents.tables.sql import Database
from agent.errors import InputError
from agent.words import counted

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the rarer in text wins a tie
SAMPLE_BYTES = 2**18
DIRECT_BYTES = 8 * 2**20  # from here on, DuckDB's faster but stricter reader is tried first


@dataclass(frozen=True, slots=True)
class Dialect:
    """How a file is written, to judge by its start."""

    encoding: str
    head: str
    separator: str
    skipped: int  # 1 if the first line only declares the separator
    has_wrapped_cells: bool  # written as ="...", with no quotes around that
    untidy: str | None  # from `untidy_characters`, and so of the whole file

    @classmethod
    def of(cls, path: Path, reading: ReadingOptions) -> "Dialect":
        untidy = untidy_characters(path)
        encoding = encoding_of(path, "it", reading.encoding) if untidy is None else "utf_8"
        with open_text(path, encoding, "replace") as file:
            head = file.read(SAMPLE_BYTES)
        declared = re.match(r'"?sep=(.)"?[,;\t]*\n', head, re.IGNORECASE)
        separator = declared[1] if declared else _separator(head)
        has_wrapped_cells = any(f'{before}="' in f"\n{head}" for before in ("\n", separator))
        return cls(encoding, head, separator, int(bool(declared)), has_wrapped_cells, untidy)

    @property
    def suits_duckdb(self) -> bool:
        return self.encoding == "utf_8" and f'{self.separator} "' not in self.head and not self.has_wrapped_cells

    def describe(self, grid: Grid) -> None:
        """Adds what the way of writing says about the cells."""
        if not self.encoding.startswith("utf"):
            grid.notes.append(
                f"The text is not UTF-8 and was read as {self.encoding}. If it looks wrong, set JOURNEYMAN_ENCODING."
            )
        if self.has_wrapped_cells or '"=""' in self.head:
            grid.notes.append('Cells written as ="..." were read as the text within the quotes.')
        if self.separator == ",":
            grid.decimal = "point"
        elif grid.width > 1:
            grid.notes.append(f"Columns are separated by {SEPARATORS.get(self.separator, repr(self.separator))}.")


def read_delimited(database: Database, path: Path, scratch: Path, reading: ReadingOptions) -> Iterator[Grid]:
    import duckdb

    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    dialect, target = Dialect.of(path, reading), scratch / "grid.parquet"
    grid = None
    if path.stat().st_size > DIRECT_BYTES and dialect.suits_duckdb:
        width = max(map(len, _sample(dialect.head, dialect.separator)), default=1)
        check_width(width)
        with suppress(duckdb.InvalidInputException):
            grid = grid_of_csv(database, path, dialect.separator, width, target, f"skip = {dialect.skipped}")
    if grid is None:
        grid = _read_leniently(database, path, dialect, target)
    dialect.describe(grid)
    yield grid


def _read_leniently(database: Database, path: Path, dialect: Dialect, target: Path) -> Grid:
    head, separator = dialect.head, dialect.separator
    is_escaped = '\\"' in head and not _is_standard(head, separator) and _is_standard(head, separator, "\\")
    widths: Counter[str] = Counter()
    with open_text(path, dialect.encoding) as file:
        lines: Iterable[str] = islice(file, dialect.skipped, None)
        if dialect.has_wrapped_cells:
            lines = _unwrapped(lines, separator)
        grid = grid_of_rows(database, _rows(lines, separator, "\\" if is_escaped else None, widths), target)
    grid.ragged = widths.total() > 0
    if widths["short"]:
        grid.notes.append(f"Too few cells in {counted(widths['short'], 'row')}: the missing ones count as empty.")
    return grid


def is_tab_separated(path: Path, reading: ReadingOptions) -> bool:
    """Whether a .txt file is a table, as spreadsheets save one."""
    try:
        with open_text(path, encoding_of(path, "it", reading.encoding), "replace") as file:
            rows = _sample(file.read(SAMPLE_BYTES), "\t")
    except InputError:
        return False
    # The last row of the sample may be cut short, and indented prose or code starts its lines with a tab.
    regular = len(rows) > 1 and len({len(row) for row in rows[: max(2, len(rows) - 1)]}) == 1
    return regular and len(rows[0]) > 1 and all(rows[0])


def _sample(head: str, separator: str) -> list[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    rows = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    return [row for row in islice(rows, 200) if any(row)]


def _separator(head: str) -> str:
    """The one that splits the most rows into the same number of cells."""

    def fit(separator: str) -> tuple[int, int]:
        rows = _sample(head, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths or (len(rows[0]) == 1 and _is_one_column(rows, separator, widths.total())):
            return 0, 0
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
        return count, width

    best = max(SEPARATORS, key=fit)
    return best if fit(best)[0] else next((separator for separator in ",\t;|" if _splits_nothing(head, separator)), ",")


def _splits_nothing(head: str, separator: str) -> bool:
    return all(len(row) == 1 for row in _sample(head, separator))


def _is_one_column(rows: list[list[str]], separator: str, split: int) -> bool:
    """Whether the separator is just a character in the values below a header of one cell, such as a decimal comma."""
    if separator == "," and all(re.fullmatch(r"-?[\d.]+(,\d+)*", ",".join(row)) for row in rows[1:]):
        return True
    return split < 2 or (split * 2 < len(rows) and len(rows) > 12)


def _is_standard(text: str, separator: str, escape: str | None = None) -> bool:
    """Whether every quote that closes a cell is followed by a separator or the end of its line."""
    lines = io.StringIO(text)
    try:
        for _ in csv.reader(lines, delimiter=separator, escapechar=escape, skipinitialspace=True, strict=True):
            pass
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def _unwrapped(lines: Iterable[str], separator: str) -> Iterator[str]:
    """With plain quotes in place of ="...", so that a separator within them does not split the cell."""
    other = f"[^{re.escape(separator)}\n]"
    cell = re.compile(f'(?<!{other})=?("(?:[^"]|"")*+")(?!{other})')
    return (cell.sub(r"\1", line) for line in lines)


def _rows(lines: Iterable[str], separator: str, escape: str | None, widths: Counter[str]) -> Iterator[list[str]]:
    """Lenient about quotes within a line, strict where a stray one would swallow the rows after it."""
    taken: list[str] = []

    def watched() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line
        taken.append('"?')  # still here when a row is returned only if the file ended inside its quotes

    start, widest = 1, 0
    try:
        for row in csv.reader(watched(), delimiter=separator, escapechar=escape, skipinitialspace=True):
            if len(taken) > 1 and not _is_standard("".join(taken), separator, escape):
                raise InputError(f'a quote (") in the row at line {start:,} is never closed. Close or remove it.')
            if len(row) != widest and min(len(row), widest) > 1:
                widths["short" if len(row) < widest else "long"] += 1
            widest = max(widest, len(row))
            yield row
            start += len(taken)
            taken.clear()
    except csv.Error as error:
        raise InputError(
            f"the row at line {start:,} is over {MAX_ROW_BYTES >> 20} MB, which is the limit. Is a quote left open?"
        ) from error
    except UnicodeError as error:
        raise InputError(f"its encoding changes after line {start:,}. Save it again as UTF-8.") from error
