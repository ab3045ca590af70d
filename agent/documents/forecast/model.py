"""All that a cash forecast rests on. Field names are stored keys."""

from dataclasses import dataclass, field

from agent.documents.facts import Fact, Scenario, Standing
from agent.documents.forecast.limits import EventKind
from agent.documents.periods import Period, parse_period

CASE = "case"  # the label that sets a run's forecasts apart


@dataclass(frozen=True)
class Event:
    name: str
    kind: EventKind
    amount: float
    month: int  # of the forecast, from 1


@dataclass(frozen=True)
class Assumption:
    value: float
    basis: str  # where the number comes from, in a sentence
    is_given: bool = False


@dataclass(frozen=True)
class CashForecast:
    start: str  # the last month before it, as 2026-10
    months: int
    currency: str
    cash: Assumption  # at the end of that month
    revenue: Assumption  # in that month, as are the other costs
    other_costs: Assumption
    revenue_growth: Assumption  # in percent a month, as is that of the other costs
    cost_growth: Assumption
    cost_of_sales: Assumption  # in percent of revenue
    events: list[Event] = field(default_factory=list)
    case: str = ""

    def month(self, number: int) -> Period:
        """0 is the last before the forecast."""
        return parse_period(self.start).month(number)

    def fact(self, measure: str, name: str, unit: str, month: int | None = None, **labels: str) -> Fact:
        """One of its facts, with no value yet."""
        labels |= {CASE: self.case} if self.case else {}
        period = "" if month is None else self.month(month).code
        labels = {label: value.replace("]", ")") for label, value in labels.items()}  # it would end an id's label
        return Fact(measure, period, 0, unit, Scenario.FORECAST, labels, name, standing=Standing.ASSUMED)
