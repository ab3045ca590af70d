"""Facts as a result's columns and rows, in which each value keeps its own name and unit."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.comparisons import is_derived, period_of

MONTH = "month"


class FactTable(NamedTuple):
    columns: list[str]
    units: list[str]
    rows: list[list[Any]]


def as_table(facts: Iterable[Fact], groups: Sequence[str]) -> FactTable:
    """A row for each value of the groups, which are labels or `MONTH`. The rest of a fact names its column."""
    units: dict[str, str] = {}
    cells: dict[tuple[str | None, ...], dict[str, float]] = {}
    for fact in facts:
        row = tuple(fact.period if group == MONTH else fact.labels.get(group) for group in groups)
        column = _column(fact, groups)
        units[column] = fact.unit
        cells.setdefault(row, {})[column] = fact.value
    rows = [[*row, *(values.get(column) for column in units)] for row, values in cells.items()]
    return FactTable([*groups, *units], [*("" for _ in groups), *units.values()], rows)


def _column(fact: Fact, groups: Sequence[str]) -> str:
    parts = [fact.name or fact.measure, *(value for label, value in fact.labels.items() if label not in groups)]
    if fact.scenario is not Scenario.ACTUAL:
        parts.append(fact.scenario.value)
    if MONTH not in groups and not is_derived(fact):
        parts.append(str(period_of(fact)))
    return ", ".join(parts) + (f" ({fact.unit})" if fact.unit else "")
