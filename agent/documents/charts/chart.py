"""What a chart shows. Its fields are a stored format, since a chart's PNG carries them."""

import math
import re
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from agent.errors import InputError

MOST_BARS, MOST_POINTS, MOST_SERIES = 60, 5_000, 8
MOST_HEAT_ROWS = MOST_HEAT_COLUMNS = 36
LONGEST_LABEL = 60
ROUNDING = 0.001  # the share of a waterfall's largest step by which its total may miss the sum

Values = list[float | None]


class Kind(StrEnum):
    BAR = "bar"
    LINE = "line"
    STACKED = "stacked"
    WATERFALL = "waterfall"
    AGAINST_PLAN = "against_plan"  # the first series is what happened, and the second its plan
    HEATMAP = "heatmap"  # a row for each x, and a column for each series


@dataclass(frozen=True)
class Step:
    """A waterfall's bar."""

    value: float
    start: float
    is_total: bool

    @property
    def end(self) -> float:
        return self.start + self.value


@dataclass(frozen=True)
class Chart:
    kind: Kind
    title: str
    x: list[int | float | str]
    series: dict[str, Values]
    unit: str = ""  # a currency's code or sign, "%", or any words for the axis
    x_name: str = ""
    totals: list[int] = field(default_factory=list)  # the bars of a waterfall that stand on zero
    source: str = ""

    def __post_init__(self) -> None:
        most_x, most_series = _limits(self.kind)
        if len(self.x) > most_x or len(self.series) > most_series:
            raise InputError(
                f"A {self.kind} chart shows at most {most_x:,} x values and {most_series} series, and this has "
                f"{len(self.x):,} and {len(self.series)}. Group the data more coarsely or add a LIMIT."
            )
        if self.kind is Kind.AGAINST_PLAN and len(self.series) != 2:
            raise InputError("A chart against plan needs two series. Select a label, the actual value and the plan.")
        if any(len(values) != len(self.x) for values in self.series.values()):
            raise InputError("Each series of a chart needs a place for every x value.")
        if not self.values or not all(map(math.isfinite, self.values)):
            raise InputError("Every value in the result is empty, so there is nothing to draw.")

    @property
    def values(self) -> list[float]:
        return [value for values in self.series.values() for value in values if value is not None]

    @property
    def positions(self) -> list[Any] | None:
        """The x values as dates or numbers. None if they are only labels."""
        return as_dates(self.x) or (self.x if are_numbers(self.x) else None)

    @property
    def labels(self) -> list[str]:
        return _labels(self.x)

    @property
    def names(self) -> list[str]:
        """Of the series."""
        return [name.replace("_", " ") for name in _labels(list(self.series))]

    @property
    def is_sideways(self) -> bool:
        """Labels that would run into one another stand beside their bars."""
        if self.kind not in (Kind.BAR, Kind.STACKED) or self.positions:
            return False
        return max(map(len, self.labels)) * len(self.x) > 90

    @property
    def steps(self) -> list[Step]:
        """Of a waterfall."""
        steps: list[Step] = []
        for at, value in enumerate(next(iter(self.series.values()))):
            is_total = at in self.totals
            steps.append(Step(value or 0, 0 if is_total or not steps else steps[-1].end, is_total))
        return steps

    @property
    def floor(self) -> float:
        """Where a waterfall's axis starts: above zero only if its steps would be too thin to see."""
        levels = [level for step in self.steps for level in ([step.end] if step.is_total else [step.start, step.end])]
        low, high = min(levels), max(levels)
        if low <= 0 or not 0 < high - low < high / 4:
            return 0
        size = 10 ** math.floor(math.log10(high - low))
        return float(math.floor((low - (high - low) * 0.8) / size) * size)


def totals_among(values: Values) -> list[int]:
    """The first value, and each that is the sum of the steps before it. A step cannot be the sum of only one."""
    tolerance = ROUNDING * max((abs(value or 0) for value in values[1:-1]), default=0)
    totals = [0]
    for at in range(2, len(values)):
        level = sum(value or 0 for value in values[totals[-1] : at])
        if at > totals[-1] + 1 and math.isclose(values[at] or 0, level, abs_tol=tolerance):
            totals.append(at)
    return totals


def _limits(kind: Kind) -> tuple[int, int]:
    match kind:
        case Kind.LINE:
            return MOST_POINTS, MOST_SERIES
        case Kind.HEATMAP:
            return MOST_HEAT_ROWS, MOST_HEAT_COLUMNS
        case Kind.WATERFALL:
            return MOST_BARS, 1
    return MOST_BARS, MOST_SERIES


def _labels(values: list[Any]) -> list[str]:
    dates = as_dates(values)
    if dates and all(date.day == 1 and not date.hour for date in dates):
        return [f"{date:%b %Y}" for date in dates]
    return [as_label(value)[:LONGEST_LABEL] for value in values]


def as_label(value: Any) -> str:
    text = "(blank)" if value is None or value == "" else str(value)
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def are_numbers(x: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in x)


def as_dates(x: list[Any]) -> list[datetime] | None:
    """A month stands for its first day."""
    if not all(isinstance(value, str) and re.match(r"\d{4}-\d\d(?:-\d\d|$)", value) for value in x):
        return None
    days = [f"{value}-01" if len(value) == len("2026-01") else value for value in x]
    try:
        return [datetime.fromisoformat(day).replace(tzinfo=None) for day in days]
    except ValueError:
        return None
