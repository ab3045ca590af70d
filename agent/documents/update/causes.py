"""Where the period's changes in churn, new business and expansion came from, with the facts that show it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.comparisons import Derived
from agent.documents.periods import Period
from agent.documents.update.segments import BASELINE_MONTHS, EARLIER_START, Finding, Segment, Series, find_segment

MOST_LABELS = 4
MOST_SEGMENTS = 500  # of one label or pair. With more, its values name customers rather than groups of them.
WHOLE: Segment = ()

FactsOf = Callable[[Sequence[Period], Sequence[str], Sequence[str]], list[Fact]]  # by periods, measures and labels


@dataclass(frozen=True)
class Cause:
    """Its fields are stored keys."""

    measure: str
    labels: dict[str, str]
    rose: bool
    since: str  # the month in which the move began
    usual_from: str  # the first month of those that it is measured against


@dataclass(frozen=True)
class Topic:
    measure: str
    exposure: str | None  # the measure at the month's start that it is a rate of
    amount: str  # the step of the bridge that it makes


# Customers are counted where they can be, since one large account can move an amount by chance.
TOPICS = (
    Topic("lost_customers", "customers", "churned_mrr"),
    Topic("new_customers", None, "new_mrr"),
    Topic("new_mrr", None, "new_mrr"),
    Topic("expansion_mrr", "mrr", "expansion_mrr"),
    Topic("contraction_mrr", "mrr", "contraction_mrr"),
)
MEASURES = ("customers", "mrr", "churned_mrr", *(topic.measure for topic in TOPICS))


def find_causes(facts_of: FactsOf, labels: Sequence[str], period: Period) -> tuple[list[Cause], list[Fact]]:
    """At most one for each step of the bridge."""
    if not labels:
        return [], []
    history = _History(facts_of, labels[:MOST_LABELS], period)
    causes, explained = [], set()
    facts: list[Fact] = []
    for topic in TOPICS:
        if topic.amount in explained or not (finding := history.find(topic)):
            continue
        explained.add(topic.amount)
        since, usual_from = (history.months[at].code for at in (finding.baseline.stop, finding.baseline.start))
        causes.append(Cause(topic.measure, dict(finding.segment), finding.rose, since, usual_from))
        facts += history.facts_behind(topic, finding)
    return causes, facts


class _History:
    """The months up to the period's end, for the company and for each segment."""

    def __init__(self, facts_of: FactsOf, labels: Sequence[str], period: Period) -> None:
        self._period = period
        first = -(BASELINE_MONTHS + EARLIER_START + 1)
        months = [period.month(offset) for offset in range(first, period.months)]
        self._values: dict[Segment, dict[tuple[str, str], float]] = defaultdict(dict)
        self._examples: dict[str, Fact] = {}  # of each measure, for its name and unit
        for by in [(), *combinations(labels, 1), *combinations(labels, 2)]:
            self._add([fact for fact in facts_of(months, MEASURES, by) if fact.labels.keys() == set(by)])
        # In the data's first month every customer is new, so a month counts only if the one before it had some.
        self.months: list[Period] = []
        for month in reversed(months[1:]):
            if not self._value(WHOLE, "customers", month.previous):
                break
            self.months.insert(0, month)

    def _add(self, facts: list[Fact]) -> None:
        actual = [(tuple(sorted(fact.labels.items())), fact) for fact in facts if fact.scenario is Scenario.ACTUAL]
        if len({segment for segment, _ in actual}) > MOST_SEGMENTS:
            return
        for segment, fact in actual:
            self._values[segment][fact.measure, fact.period] = fact.value
            self._examples.setdefault(fact.measure, fact)

    def _value(self, segment: Segment, measure: str, month: Period) -> float:
        return self._values[segment].get((measure, month.code), 0.0)

    def _monthly(self, segment: Segment, measure: str) -> list[float]:
        return [self._value(segment, measure, month) for month in self.months]

    def find(self, topic: Topic) -> Finding | None:
        if not any(self._monthly(WHOLE, topic.measure)):
            return None
        segments = {segment: self._series(segment, topic) for segment in self._values if _is_named(segment)}
        return find_segment(self._series(WHOLE, topic), segments, self._period.months)

    def _series(self, segment: Segment, topic: Topic) -> Series:
        events = self._monthly(segment, topic.measure)
        if topic.exposure:
            exposure = [self._value(segment, topic.exposure, month.previous) for month in self.months]
        else:
            exposure = [sum(events) / sum(self._monthly(WHOLE, topic.measure))] * len(events)
        if topic.measure != topic.amount:
            return Series(events, exposure)
        revenue, customers = (sum(self._monthly(segment, measure)) for measure in ("mrr", "customers"))
        return Series(events, exposure, lump=revenue / customers if customers else 1.0)

    def facts_behind(self, topic: Topic, finding: Finding) -> Iterator[Fact]:
        segment, period = finding.segment, self._period
        for measure in dict.fromkeys([topic.measure, topic.amount]):
            if measure in self._examples:
                yield self._fact(measure, segment, sum(self._monthly(segment, measure)[-period.months :]))
        for whose in (segment, WHOLE):
            monthly = self._monthly(whose, topic.measure)
            usual = self._fact(
                topic.measure, whose, sum(monthly[at] for at in finding.baseline) / len(finding.baseline)
            )
            first, last = self.months[finding.baseline[0]], self.months[finding.baseline[-1]]
            yield replace(
                usual,
                measure=topic.measure + Derived.USUAL,
                name=f"{usual.name}, monthly mean from {first} to {last}",
                definition="",
            )
        opening = self._value(segment, "customers", period.previous)
        if topic.exposure == "customers" and period.months == 1 and opening:
            yield replace(self._fact("customers", segment, opening), period=period.previous.code)
            lost = self._fact(topic.measure, segment, 100 * self._value(segment, topic.measure, period) / opening)
            name = f"{lost.name}, share of those at the start"
            yield replace(lost, measure=topic.measure + Derived.SHARE, unit="%", name=name, definition="")

    def _fact(self, measure: str, segment: Segment, value: float) -> Fact:
        return replace(self._examples[measure], period=self._period.code, labels=dict(segment), value=round(value, 4))


def _is_named(segment: Segment) -> bool:
    """Customers who lack a label are no group that anyone could act on."""
    return bool(segment) and all(value and not value.startswith("(") for _, value in segment)
