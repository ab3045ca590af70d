"""Keeps the time for a table in proportion to its width.

Planning a query takes time for every column of its source, and even the smallest query takes milliseconds. So a wide
table is cut into narrow files, and the columns of a short table are examined many at a time.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Protocol, TypeVar

from agent.documents.tables.grid import parquet, write_parquet
from agent.documents.tables.sql import Database

NARROW = 24
MOST_SLICES = 12  # cut from one source; wider slices are cut again
CELLS_AT_ONCE = 200_000


class InSource(Protocol):
    @property
    def source(self) -> str: ...


C = TypeVar("C", bound=InSource)


def narrowed(database: Database, source: str, columns: list[str], folder: Path) -> list[str]:
    """For each column, a source of few columns that holds it."""
    if len(columns) <= NARROW:
        return [source] * len(columns)
    folder.mkdir(exist_ok=True)
    width = NARROW if len(columns) <= NARROW * MOST_SLICES else NARROW * MOST_SLICES
    sources = []
    for start in range(0, len(columns), width):
        some, path = columns[start : start + width], folder / f"{start}.parquet"
        write_parquet(database, f"SELECT {', '.join(some)} FROM {source}", len(some), path)
        sources += narrowed(database, parquet(path), some, folder / str(start))
    return sources


def batches(columns: Sequence[C], rows: int) -> Iterator[list[C]]:
    """Runs of columns from one source, with few enough cells for one query."""
    size = max(1, CELLS_AT_ONCE // max(rows, 1))
    for _, run in groupby(columns, key=lambda column: column.source):
        together = list(run)
        for start in range(0, len(together), size):
            yield together[start : start + size]


def stacked(source: str, cells: Sequence[str]) -> str:
    """SQL for columns of one type below each other: each cell as `v`, beside its column's index as `k`."""
    if len(cells) == 1:
        return f"(SELECT 0 AS k, {cells[0]} AS v FROM {source})"
    return f"(SELECT unnest({[*range(len(cells))]}) AS k, unnest([{', '.join(cells)}]) AS v FROM {source})"
