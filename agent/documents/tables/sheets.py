"""A sheet of any format as a grid, with the labels of its merged cells in every row that they cover."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.documents.tables.cells import kind_of
from agent.documents.tables.grid import Grid, grid_of_rows
from agent.documents.tables.model import shown
from agent.documents.tables.numbers import parse_number
from agent.documents.tables.sql import Database
from agent.words import counted


@dataclass(frozen=True, slots=True)
class Merge:
    """By position among the rows and their cells, from 0. The ends are included."""

    top: int
    left: int
    bottom: int
    right: int


def grid_of_sheet(database: Database, rows: Iterable[list[str]], merges: Iterable[Merge], path: Path) -> Grid:
    filler = _Filler(merges)
    grid = grid_of_rows(database, filler.filled(rows), path)
    if filler.labels:
        grid.notes.append(
            f"Repeated the text of {counted(len(filler.labels), 'merged cell')} in each row covered, "
            f"such as {shown(next(iter(filler.labels.values())))}."
        )
    if filler.numbers:
        grid.caveats.append(
            f"A number in a cell merged over several rows, such as {shown(next(iter(filler.numbers.values())))}, is "
            "only in the first of them, so that sums count it once. If it is a label, unmerge it and fill each row."
        )
    return grid


class _Filler:
    def __init__(self, merges: Iterable[Merge]) -> None:
        self._by_top: dict[int, list[Merge]] = defaultdict(list)
        for merge in merges:
            self._by_top[merge.top].append(merge)
        self.labels: dict[Merge, str] = {}  # that were repeated
        self.numbers: dict[Merge, str] = {}  # that were not

    def filled(self, rows: Iterable[list[str]]) -> Iterator[list[str]]:
        covering: dict[Merge, str] = {}
        is_below_header = False
        for position, row in enumerate(rows):
            if covering:
                covering = {merge: text for merge, text in covering.items() if merge.bottom >= position}
                self._fill(row, covering)
            starting = [merge for merge in self._by_top.get(position, ()) if merge.left < len(row)]
            if starting and is_below_header and not _heads_groups(row, starting):
                covering |= {merge: row[merge.left] for merge in starting if merge.bottom > position}
            is_below_header = is_below_header or sum(map(bool, row)) > 1
            yield row

    def _fill(self, row: list[str], covering: dict[Merge, str]) -> None:
        if not any(row):  # the row only makes the one above it taller
            return
        for merge, text in covering.items():
            row += [""] * (merge.left + 1 - len(row))
            number = parse_number(text.strip())
            if number and not number.code:
                self.numbers[merge] = text
            elif text:
                row[merge.left] = self.labels[merge] = text


def _heads_groups(row: list[str], starting: list[Merge]) -> bool:
    """Whether this is the upper row of a header: a cell spans columns, and no other holds a figure or a date."""
    spanning = {merge.left for merge in starting if merge.right > merge.left and merge.bottom == merge.top}
    others = (kind_of(cell.strip()) for index, cell in enumerate(row) if cell and index not in spanning)
    return bool(spanning) and not {"number", "date"}.intersection(others)
