"""The rows below a header, with their figures read, so that arithmetic can say what each row is."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise

from agent.documents.tables.cells import kind_of
from agent.documents.tables.grid import Row
from agent.documents.tables.labels import says_balance, says_result, says_total
from agent.documents.tables.model import STORED, RowKind
from agent.documents.tables.numbers import MARKS, depends_on_mark, number_value
from agent.documents.tables.rows import DECIMAL

SAMPLE_CELLS = 20_000
MAX_CHECKED_COLUMNS = 40  # of a wider table, the first ones are added up
MAX_LABELS = 3  # a row with more cells of text is a record
TIME = re.compile(r"<?\d+:\d\d(:\d\d)?|(\d+h )?\d+m \d+s")  # of day, or a duration: neither a label nor a figure
NINES = str.maketrans("012345678", "999999999")

Shape = frozenset[tuple[int, str]]  # the columns in which a row has a "figure", a "date", a "time" or a "text"


@dataclass(slots=True, eq=False)
class Line:
    position: int  # in the grid
    cells: Row = ()
    figures: dict[int, float] = field(default_factory=dict)  # by column
    texts: dict[int, str] = field(default_factory=dict)  # the cells that are neither figures nor dates
    dates: tuple[int, ...] = ()  # the columns that hold one
    count: int = 1  # in a long table a run of ordinary rows is one line, with their sums as its figures and no cells
    shape: Shape = frozenset()
    is_data: bool = False  # whatever arithmetic says
    after_gap: bool = False

    @property
    def label(self) -> str:
        return next(iter(self.texts.values()), "")

    @property
    def name(self) -> str:
        """Its label as people would give it: the text that says what it is, or else the first that has a letter."""
        texts = self.texts.values()
        telling = (text for text in texts if says_total(text) or says_balance(text) or says_result(text))
        return next(chain(telling, (text for text in texts if any(map(str.isalpha, text)))), self.label)

    @property
    def is_called_total(self) -> bool:
        return len(self.texts) <= MAX_LABELS and any(map(says_total, self.texts.values()))

    @property
    def is_lone_text(self) -> bool:
        return len(self.texts) == 1 and not self.figures and not self.dates and not self.is_data


@dataclass(slots=True)
class Verdicts:
    """What the lines are. One that is not named here is data."""

    kinds: dict[Line, RowKind] = field(default_factory=dict)
    groups: dict[Line, int] = field(default_factory=dict)  # the last position that each heading stands for
    doubtful: list[Line] = field(default_factory=list)  # kept, though they may be totals
    unequal: list[Line] = field(default_factory=list)  # totals by label and shape, that the rows do not add up to

    def add(self, other: "Verdicts") -> None:
        self.kinds |= other.kinds
        self.groups |= other.groups
        self.unequal += other.unequal
        self.doubtful = [line for line in dict.fromkeys(self.doubtful + other.doubtful) if line not in self.kinds]


class Reader:
    """Reads the rows of one table in the way that a sample of them suggests."""

    def __init__(self, sample: Sequence[Row], usual_mark: str | None, data_rows: Iterable[str]) -> None:
        self._kinds: dict[str, str] = {}
        self._shapes: dict[Shape, Shape] = {}
        self._data_rows = {_plain(label) for label in data_rows}
        width = len(sample[0])
        if len(sample) * width > SAMPLE_CELLS:
            half = max(10, SAMPLE_CELLS // width // 2)
            sample = [*sample[:half], *sample[half:][-half:]]
        columns = [[cell for cell in column if cell] for column in zip(*sample, strict=True)]
        tallies = [Counter(map(self.kind, column)) for column in columns]
        self.numeric = [k for k, tally in enumerate(tallies) if tally["number"] >= max(1, tally["text"], tally["date"])]
        self.dated = [k for k, tally in enumerate(tallies) if tally["date"] > tally["number"]]
        self.checked = self.numeric[:MAX_CHECKED_COLUMNS]
        self.mark = _mark([cell for k in self.checked for cell in columns[k]], usual_mark)
        self._is_numeric = set(self.numeric)
        self._steps = {k: self._step(columns[k]) for k in self.checked}

    def kind(self, cell: str) -> str:
        """Cells that differ only in their digits are of one kind."""
        shape = cell.translate(NINES)
        if shape not in self._kinds:
            self._kinds[shape] = kind_of(cell)
        return self._kinds[shape]

    def value(self, cell: str) -> float | None:
        if (self.mark == "point" or "." not in cell) and DECIMAL.fullmatch(cell):
            return float(cell)
        for mark in (self.mark, *MARKS):
            if (value := number_value(cell, mark)) is not None:
                return value
        return None

    def lines(self, rows: dict[int, Row]) -> list[Line]:
        """`rows` has no row missing but the empty ones."""
        lines = [self.line(position, row) for position, row in rows.items()]
        for before, line in pairwise(lines):
            line.after_gap = line.position > before.position + 1
        if sum(line.after_gap for line in lines) * 2 > len(lines):  # double spacing sets nothing apart
            for line in lines:
                line.after_gap = False
        return lines

    def line(self, position: int, row: Row) -> Line:
        line, times = Line(position, row), []
        for column, cell in enumerate(row):
            if cell is None:
                continue
            if column in self._is_numeric and (value := self.value(cell)) is not None:
                line.figures[column] = value
            elif (kind := self.kind(cell)) == "date":
                line.dates += (column,)
            elif TIME.fullmatch(cell):
                times.append(column)
            elif kind != "missing":
                line.texts[column] = cell.removeprefix(STORED)
        kinds = {"figure": line.figures, "date": line.dates, "time": times, "text": line.texts}
        shape = frozenset((column, kind) for kind, columns in kinds.items() for column in columns)
        line.shape = self._shapes.setdefault(shape, shape)
        line.is_data = bool(self._data_rows) and any(_plain(text) in self._data_rows for text in line.texts.values())
        return line

    def agrees(self, column: int, value: float, total: float, parts: int) -> bool:
        """Whether a figure is this total of so many parts, give or take the rounding of each."""
        rounding = self._steps.get(column, 0) * min((parts + 1) / 2, 1.5 * math.sqrt(parts))
        return abs(value - total) <= min(rounding, abs(value) * 0.005) + abs(value) * 1e-11 + 1e-7

    def _step(self, cells: list[str]) -> float:
        """What the column's figures were rounded to, or 0."""
        values = [value for cell in cells if not cell.endswith("%") and (value := self.value(cell))]
        for decimals in range(5):
            if all(round(value, decimals) == value for value in values):
                return 10.0**-decimals
        return 0


def _plain(label: str) -> str:
    return " ".join(label.casefold().split())


def _mark(cells: list[str], usual: str | None) -> str:
    """The decimal mark that fits the most cells. If both fit all, three digits after a mark are thousands."""
    written = list({cell.translate(NINES): cell for cell in cells if depends_on_mark(cell)}.values())
    fits = {mark: sum(number_value(cell, mark) is not None for cell in written) for mark in MARKS}
    if len(set(fits.values())) > 1:
        return max(fits, key=lambda mark: fits[mark])
    return usual or ("comma" if any(re.search(r"\.\d{3}", cell) for cell in written) else "point")


def shared_shape(lines: Iterable[Line]) -> Shape:
    """What all of the lines have."""
    shapes = {line.shape for line in lines}
    return frozenset.intersection(*shapes) if shapes else frozenset()


def is_telling(value: float, parts: Iterable[float]) -> bool:
    """Whether it means something that the parts make the value. 1, 2, 3 and 49, 49, 98 happen all the time."""
    is_small = abs(value) < 10 and value == round(value)
    return not is_small and len({abs(part) for part in parts if part}) > 1


def digits(value: float, parts: Iterable[float]) -> float:
    """How many digits had to agree for the parts to make the value: chance does it one time in ten for each."""
    cents = [round(abs(number) * 100) for number in (value, *parts) if abs(number) < 1e18]
    return math.log10(cents[0] / math.gcd(*cents)) if cents and cents[0] else 0
