"""Running sums down a table, from which any run of rows can be added up at once."""

from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.tables.lines import Line
from agent.documents.tables.sums import SAMPLED_PARTS, Span

MAX_STARTS = 4  # of each kind
MAX_ANY_STARTS = 60


@dataclass(frozen=True, slots=True)
class Start:
    """A place where a group of rows may begin."""

    index: int  # of its first row
    heading: Line | None = None
    depth: int = 0  # of the total above it: 1 for a sum of rows, 2 for a sum of those


class Tally:
    def __init__(self, columns: list[int]) -> None:
        self.columns = columns
        self.rows: list[Line] = []
        self._sums = [[0.0] * len(columns)]
        self._counts = [0]
        self._breaks: list[Start] = []  # at headings and empty rows that no total has closed
        self._totals: dict[int, list[Start]] = {}  # below the totals that no other has used, by their depth
        self._closed: list[tuple[int, int]] = []  # the runs of rows that those totals cover

    def add(self, line: Line) -> None:
        self.rows.append(line)
        self._counts.append(self._counts[-1] + line.count)
        pairs = zip(self.columns, self._sums[-1], strict=True)
        self._sums.append([total + line.figures.get(column, 0) for column, total in pairs])

    def add_break(self, heading: Line | None = None) -> None:
        self._breaks.append(Start(len(self.rows), heading))

    def starts(self, *, anywhere: bool = False) -> Iterator[tuple[Start, bool]]:
        """Where a group that ends here may begin, each with whether that is a natural place. The nearest is first."""
        end = len(self.rows)
        natural = [*reversed(self._breaks[-MAX_STARTS:])]
        natural += [starts[-1] for starts in self._totals.values() if starts]
        seen = {end}
        for start in sorted([*natural, Start(0)], key=lambda start: (start.heading is None, -start.index)):
            if start.index not in seen and not self._splits_a_group(start.index):
                seen.add(start.index)
                yield start, True
        if anywhere:
            others = [*range(end - 1, max(end - MAX_ANY_STARTS, 0), -1)]
            others += [first for first, _ in self._closed[-MAX_ANY_STARTS:]]
            for index in others:
                if index not in seen and not self._splits_a_group(index):
                    seen.add(index)
                    yield Start(index), False

    def is_near(self, line: Line, start: Start) -> bool:
        """A quick test that rules out nearly every row."""
        for column, first, last in zip(self.columns, self._sums[start.index], self._sums[-1], strict=True):
            value = line.figures.get(column)
            if value is not None and abs(last - first - value) <= abs(value) * 0.005 + 1e-6:
                return True
        return False

    def span(self, start: Start, is_natural: bool = True, is_last: bool = False) -> Span:
        index, end = start.index, len(self.rows)
        sums = {k: last - first for k, first, last in zip(self.columns, self._sums[index], self._sums[-1], strict=True)}
        middle = min(index + SAMPLED_PARTS, end)
        parts = self.rows[index:middle] + self.rows[max(middle, end - SAMPLED_PARTS) :]
        count = self._counts[-1] - self._counts[index]
        return Span(sums, count, parts, start.heading, is_natural, is_last and index == 0)

    def close(self, start: Start) -> None:
        """A total has used the rows from `start` on."""
        depth = 1
        for level, starts in self._totals.items():
            while starts and starts[-1].index > start.index:
                starts.pop()
                depth = max(depth, level + 1)
        while self._breaks and self._breaks[-1].index > start.index:
            self._breaks.pop()
        if self._breaks and self._breaks[-1] == start:
            self._breaks.pop()
        while self._closed and self._closed[-1][0] >= start.index:
            self._closed.pop()
        self._closed.append((start.index, len(self.rows)))
        self._totals.setdefault(depth, []).append(Start(len(self.rows), None, depth))

    def rows_in_groups(self) -> int:
        return sum(end - first for first, end in self._closed)

    def _splits_a_group(self, index: int) -> bool:
        for first, end in reversed(self._closed[-MAX_ANY_STARTS:]):
            if index >= end:
                return False
            if index > first:
                return True
        return False
