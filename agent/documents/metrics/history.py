"""The facts around a period that a writer may mention, kept in little room. A model is shown only a few."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.result import MetricResult
from agent.documents.periods import Period

MONTHS_BACK = 12  # so that the same month of the year before is there
MONTHS_AHEAD = 3  # of the plan


def periods_around(period: Period) -> list[Period]:
    """The months from a year before it to a little after it, and the quarters among them."""
    months = [period.month(offset) for offset in range(-MONTHS_BACK, period.months + MONTHS_AHEAD)]
    quarters = [Period(month.start, 3) for month in months if month.start.month % 3 == 1]
    return [*months, *quarters]


def known_by(period: Period, facts: Iterable[Fact]) -> list[Fact]:
    """What has not ended with the period has a plan, and no actual value yet."""
    ended = {one.code for one in periods_around(period) if one.end <= period.end}
    return [fact for fact in facts if fact.period in ended or fact.scenario is not Scenario.ACTUAL]


def packed(facts: Iterable[Fact]) -> list[dict[str, Any]]:
    """Facts that differ only in their labels, period and value share the rest. The keys are a stored format."""
    groups: dict[str, dict[str, Any]] = {}
    for fact in facts:
        shared = replace(fact, period="", value=0, labels={})
        series = groups.setdefault(repr(shared), {"shared": shared.stored(), "series": {}})["series"]
        own = series.setdefault(repr(sorted(fact.labels.items())), {"labels": fact.labels, "values": {}})
        own["values"][fact.period] = fact.value
    return [group | {"series": list(group["series"].values())} for group in groups.values()]


def history_of(metric: MetricResult) -> Iterator[Fact]:
    return unpacked(metric.get("history", ()))


def unpacked(groups: Iterable[dict[str, Any]]) -> Iterator[Fact]:
    for group in groups:
        shared = Fact.read(group["shared"])
        for series in group["series"]:
            for period, value in series["values"].items():
                yield replace(shared, period=period, value=float(value), labels=series["labels"])
