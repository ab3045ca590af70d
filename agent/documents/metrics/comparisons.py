"""Facts by what they are about, and the facts that follow from two of them: a change, and a gap to plan."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from enum import StrEnum

from agent.documents.facts import Fact, Scenario, Standing
from agent.documents.periods import Period, parse_period

POINTS = "points"  # the unit of a difference between two percentages


class Derived(StrEnum):
    """What ends the measure of a fact that is worked out from others, as in `mrr.change`. No other name has a dot."""

    CHANGE = ".change"  # since the period before
    GROWTH = ".growth"  # the same, in percent
    OVER_PLAN = ".over_plan"
    OVER_PLAN_PERCENT = ".over_plan_percent"
    USUAL = ".usual"  # the monthly mean before a move began
    SHARE = ".share"  # of the customers at the period's start


class Facts:
    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_id = {fact.id: fact for fact in facts}

    def __iter__(self) -> Iterator[Fact]:
        return iter(self._by_id.values())

    def get(
        self, measure: str, period: Period, scenario: Scenario = Scenario.ACTUAL, labels: Mapping[str, str] = {}
    ) -> Fact | None:
        return self._by_id.get(Fact(measure, period.code, 0, "", scenario, dict(labels)).id)


def is_derived(fact: Fact) -> bool:
    return "." in fact.measure


def period_of(fact: Fact) -> Period:
    return parse_period(fact.period)


def with_comparisons(facts: Iterable[Fact], period: Period) -> list[Fact]:
    """Each actual fact of the period, followed by the one before it, its plan, and the differences from those."""
    known, found = Facts(facts), []
    for fact in known:
        if fact.period != period.code:
            continue
        if fact.scenario is not Scenario.ACTUAL:
            if known.get(fact.measure, period, labels=fact.labels) is None:
                found.append(fact)
            continue
        found.append(fact)
        if before := known.get(fact.measure, period.previous, labels=fact.labels):
            name = f"{fact.name}, change from {period.previous}"
            found += [before, *_differences(fact, before, name, Derived.CHANGE, Derived.GROWTH)]
        if plan := known.get(fact.measure, period, Scenario.PLAN, fact.labels):
            name = f"{fact.name}, gap to plan"
            found += [plan, *_differences(fact, plan, name, Derived.OVER_PLAN, Derived.OVER_PLAN_PERCENT)]
    return found


def _differences(fact: Fact, other: Fact, name: str, absolute: Derived, relative: Derived) -> Iterator[Fact]:
    """A percentage of a loss, of nothing or of another percentage would only mislead."""
    if fact.unit != other.unit:
        return
    difference, formula = fact.value - other.value, f"{fact.id} - {other.id}"
    standing = fact.standing if other.standing is Standing.MEASURED else other.standing
    derived = replace(fact, name=name, definition="", standing=standing, parts={})
    unit = POINTS if fact.unit == "%" else fact.unit
    yield replace(derived, measure=fact.measure + absolute, value=round(difference, 4), unit=unit, source=formula)
    if fact.unit != "%" and other.value > 0 and fact.value >= 0:
        percent, formula = round(100 * difference / other.value, 4), f"({formula}) / {other.id}"
        yield replace(derived, measure=fact.measure + relative, value=percent, unit="%", source=formula)
