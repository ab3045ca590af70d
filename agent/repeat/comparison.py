"""Two runs' facts side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.comparisons import is_derived
from agent.documents.periods import Period
from agent.engine.state import RunState
from agent.errors import InputError
from agent.run.stored import Json
from agent.writing.run_facts import facts_of_run, reported_period


@dataclass(frozen=True)
class Pair:
    """One measure in both runs, or in only one of them."""

    first: Fact | None
    second: Fact | None

    @property
    def either(self) -> Fact:
        fact = self.second or self.first
        assert fact is not None
        return fact

    @property
    def difference(self) -> float | None:
        if self.first is None or self.second is None or self.first.unit != self.second.unit:
            return None
        return round(self.second.value - self.first.value, 6)

    @property
    def percent(self) -> float | None:
        """A percentage of a loss, of nothing or of another percentage would only mislead."""
        if self.first is None or self.second is None or self.difference is None:
            return None
        if self.first.value <= 0 or self.second.value < 0 or self.first.unit == "%":
            return None
        return round(100 * self.difference / self.first.value, 4)

    @property
    def differs(self) -> bool:
        return self.first is not None and self.second is not None and self.difference != 0

    def stored(self) -> Json:
        fact = self.either
        sides = {"first": self.first and self.first.stored(), "second": self.second and self.second.stored()}
        about = {"measure": fact.measure, "name": fact.name, "labels": fact.labels, "scenario": fact.scenario.value}
        return about | sides | {"difference": self.difference, "percent": self.percent}


@dataclass(frozen=True)
class Comparison:
    periods: tuple[Period | None, Period | None]
    pairs: list[Pair]  # each measure in each run's own period
    restated: list[Pair]  # facts that both runs have, of whatever period, and that differ

    @property
    def is_of_one_period(self) -> bool:
        return self.periods[0] == self.periods[1]


def compare(first: RunState, second: RunState) -> Comparison:
    facts, other_facts = _facts(first), _facts(second)
    period, other_period = reported_period(first), reported_period(second)
    shared = [Pair(fact, other_facts[id]) for id, fact in facts.items() if id in other_facts]
    restated = [pair for pair in shared if pair.differs and (pair.either.period or period == other_period)]
    own, other_own = _of_period(facts.values(), period), _of_period(other_facts.values(), other_period)
    pairs = [Pair(own.get(key), other_own.get(key)) for key in own | other_own]
    return Comparison((period, other_period), pairs, restated)


def _facts(state: RunState) -> dict[str, Fact]:
    """Without changes and gaps to plan, which follow from the others."""
    facts = {fact.id: fact for fact in facts_of_run(state).values() if not is_derived(fact)}
    if not facts:
        raise InputError(
            f"Run {state.run_id} has no facts to compare. They come from finished steps that use `measure`, or "
            "`query_data` with a short result whose rows have labels. To find another run: journeyman runs"
        )
    return facts


def _of_period(facts: Iterable[Fact], period: Period | None) -> dict[str, Fact]:
    """By what they measure. A run with no period of its own has every month of a series."""
    if period is None:
        return {fact.id: fact for fact in facts}
    own = (fact for fact in facts if fact.period in ("", period.code) and fact.scenario is Scenario.ACTUAL)
    return {replace(fact, period="").id: fact for fact in own}
