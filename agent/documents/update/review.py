"""A company's period as `measure` gives it whole: what the sections of an update are written from."""

from dataclasses import dataclass, field
from typing import Self

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.amounts import shows_as_zero
from agent.documents.metrics.comparisons import Derived, Facts
from agent.documents.metrics.history import history_of
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import facts_of
from agent.documents.periods import Period, parse_period
from agent.documents.update.causes import Cause

# What investors ask for, in their words and in the order of the table of key figures.
KEY_FIGURES = {
    "mrr": "MRR",
    "arr": "ARR",
    "cash": "Cash",
    "net_burn": "Net burn",
    "runway": "Runway",
    "customers": "Customers",
    "logo_churn": "Customer churn",
    "nrr": "Net revenue retention",
    "revenue": "Revenue",
    "gross_margin": "Gross margin",
    "net_income": "Net income",
}
BRIDGE_GAINS = {"new_mrr": "New customers", "reactivated_mrr": "Reactivated", "expansion_mrr": "Expansion"}
BRIDGE_LOSSES = {"contraction_mrr": "Contraction", "churned_mrr": "Churn"}
HEADLINES = ("mrr", "cash", "net_burn", "runway", "revenue", "net_income")  # with none of them there is no update


@dataclass(frozen=True)
class Review:
    period: Period
    facts: Facts
    lines: list[str] = field(default_factory=list)  # the measures that are lines of the P&L
    causes: list[Cause] = field(default_factory=list)
    missing: dict[str, str] = field(default_factory=dict)
    incomplete: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    history: Facts = field(default_factory=lambda: Facts([]))  # the months before, which no table shows

    @classmethod
    def of(cls, metric: MetricResult) -> Self:
        causes = [Cause(**stored) for stored in metric["causes"]]
        said = metric["missing"], metric["incomplete"], metric["notes"]
        history = Facts(history_of(metric))
        return cls(parse_period(metric["period"]), facts_of(metric), metric["lines"], causes, *said, history)

    def now(self, measure: str, derived: Derived | None = None) -> Fact | None:
        return self.facts.get(measure + (derived or ""), self.period)

    def by_currency(self, measure: str) -> list[Fact]:
        """Its values where they are in several currencies, and no rate makes them one."""
        current = (fact for fact in self.facts if (fact.measure, fact.period) == (measure, self.period.code))
        return [fact for fact in current if fact.labels.keys() == {"currency"} and fact.scenario is Scenario.ACTUAL]

    def before(self, measure: str) -> Fact | None:
        return self.facts.get(measure, self.period.previous)

    def plan(self, measure: str) -> Fact | None:
        return self.facts.get(measure, self.period, Scenario.PLAN)

    @property
    def this_period(self) -> str:
        return short_name(self.period)

    @property
    def last_period(self) -> str:
        return short_name(self.period.previous)


def is_review(metric: MetricResult) -> bool:
    return "causes" in metric


def short_name(period: Period) -> str:
    """October, Q4 or 2026."""
    return str(period).partition(" ")[0]


def is_nothing(difference: Fact) -> bool:
    return shows_as_zero(difference.value, difference.unit)


def listed(names: list[str], last: str = "and") -> str:
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
