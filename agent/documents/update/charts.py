"""The charts that a company's facts have a usual form for. Each is None if the facts are too few."""

from collections.abc import Callable, Iterable

from agent.documents.charts.chart import Chart, Kind, Values
from agent.documents.facts import COHORT, Fact, Scenario
from agent.documents.metrics.comparisons import Facts
from agent.documents.periods import Period
from agent.documents.update.review import BRIDGE_GAINS, BRIDGE_LOSSES, KEY_FIGURES

MONTHS_IN_A_SERIES = 12
RETENTION = "retention"


def months_up_to(period: Period) -> list[Period]:
    return period.last_months(max(MONTHS_IN_A_SERIES, period.months))


def by_month(facts: Facts, measure: str, period: Period) -> Chart | None:
    """Against its plan, if it has one."""
    months = [month for month in months_up_to(period) if facts.get(measure, month)]
    actual = [facts.get(measure, month) for month in months]
    plan = [facts.get(measure, month, Scenario.PLAN) for month in months]
    shown = [fact for fact in [*actual, *plan] if fact]
    if not months or len({fact.unit for fact in shown}) > 1:
        return None
    name = KEY_FIGURES.get(measure, shown[0].name)
    kind, title, series = Kind.LINE, f"{name} by month", {name: _values(actual)}
    if any(plan):
        kind, title, series = Kind.AGAINST_PLAN, f"{name} against plan", series | {f"{name}, plan": _values(plan)}
    return Chart(kind, title, [month.code for month in months], series, shown[0].unit, "Month", source=source_of(shown))


def bridge(facts: Facts, period: Period) -> Chart | None:
    opening, closing = facts.get("mrr", period.previous), facts.get("mrr", period)
    if not (opening and closing):
        return None
    bars = {str(period.previous): opening.value}
    for sign, steps in ((1, BRIDGE_GAINS), (-1, BRIDGE_LOSSES)):
        for measure, name in steps.items():
            if (fact := facts.get(measure, period)) and fact.value:
                bars[name] = sign * fact.value
    bars[str(period)] = closing.value
    series: dict[str, Values] = {"MRR": list(bars.values())}
    totals = [0, len(bars) - 1]
    return Chart(Kind.WATERFALL, f"MRR bridge, {period}", [*bars], series, closing.unit, "Step", totals, closing.source)


def retention(facts: Facts, period: Period) -> Chart | None:
    """A row for each month's new customers, and a column for each month since."""
    months = months_up_to(period)
    rows = {}
    for at, first in enumerate(months):
        row = [facts.get(RETENTION, month, labels={COHORT: first.code}) for month in months[at + 1 :]]
        if any(row):
            rows[first.code] = row
    if not rows:
        return None
    ages = range(max(map(len, rows.values())))
    series = {
        f"Month {age + 1}": _values(row[age] if age < len(row) else None for row in rows.values()) for age in ages
    }
    shown = [fact for row in rows.values() for fact in row if fact]
    title = "Retention by cohort: the share of customers who still pay"
    return Chart(Kind.HEATMAP, title, [*rows], series, "%", "Cohort", source=source_of(shown))


def cohorts_of(facts_of: Callable[[list[Period], list[str]], list[Fact]], period: Period) -> list[Fact]:
    """The facts that the heat map shows."""
    months = months_up_to(period)
    recent = {month.code for month in months}
    return [fact for fact in facts_of(months, [RETENTION]) if fact.labels.get(COHORT) in recent - {fact.period}]


def source_of(facts: Iterable[Fact]) -> str:
    return ", ".join(dict.fromkeys(name for fact in facts for name in fact.source.split(", ") if name))


def _values(facts: Iterable[Fact | None]) -> Values:
    return [float(fact.value) if fact else None for fact in facts]
