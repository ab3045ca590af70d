"""A measured metric in words: for a prompt, for a plan, and for a document's table of key figures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.amounts import shown, shows_as_zero, whole
from agent.documents.metrics.comparisons import Derived, Facts, period_of
from agent.documents.metrics.forecasts import forecast_facts, is_forecast
from agent.documents.metrics.result import MetricResult

FIGURES_IN_A_SUMMARY = 3


class Reading(NamedTuple):
    """One value of a result, in words."""

    label: str
    value: str
    before: str = ""  # in the period before
    change: str = ""


def facts_of(metric: MetricResult) -> Facts:
    return Facts(map(Fact.read, metric.get("facts", ())))


def names_its_values(metric: MetricResult) -> bool:
    """Whether it has several measures, so that each reading's label says which it is."""
    has_several_columns = not metric["previous"] and len(metric["columns"]) > len(metric["groups"]) + 1
    return "facts" in metric or has_several_columns or metric["groups"][:1] == ["statistic"]


def readings(metric: MetricResult) -> list[Reading]:
    if is_forecast(metric):
        by_id = {fact.id: fact for fact in forecast_facts(metric)}
        return [_forecast_reading(by_id[id]) for id in metric["forecast"]["headlines"]]
    if "facts" in metric:
        facts = facts_of(metric)
        return [fact_reading(fact, facts, metric["groups"]) for fact in asked_for(metric)]
    return [reading for row in metric["rows"] for reading in _row_readings(metric, row)]


def _forecast_reading(fact: Fact) -> Reading:
    when = [str(period_of(fact))] if fact.period else []
    label = ", ".join([f"Forecast {in_a_sentence(fact.name)}", *fact.labels.values(), *when])
    return Reading(label, whole(fact.value, fact.unit))


def asked_for(metric: MetricResult) -> list[Fact]:
    """Its facts, without those that are there for comparison."""
    found = [
        fact for fact in facts_of(metric) if fact.scenario is Scenario.ACTUAL and fact.measure in metric["measures"]
    ]
    found = [fact for fact in found if fact.labels.keys() <= set(metric["groups"])]
    if metric["previous"]:
        found = [fact for fact in found if str(period_of(fact)) == metric["period"]]
    return sorted(found, key=lambda fact: metric["measures"].index(fact.measure))


def company_definitions(metric: MetricResult) -> list[str]:
    """Of the company's metrics that were asked for. A statistic of a table has its own `definition`."""
    facts = asked_for(metric) if "facts" in metric else []
    return list(dict.fromkeys(f"{fact.name}: {fact.definition}" for fact in facts if fact.definition))


def fact_reading(fact: Fact, facts: Facts, groups: Sequence[str] = ()) -> Reading:
    period = period_of(fact)
    label = ", ".join([fact.name, *fact.labels.values(), *([str(period)] if "month" in groups else [])])
    before, change = facts.get(fact.measure, period.previous, labels=fact.labels), change_of(fact, facts)
    if before is None or change is None:
        return Reading(label, whole(fact.value, fact.unit))
    moved = f"{'up' if change.value > 0 else 'down'} {whole(abs(change.value), change.unit)}"
    if shows_as_zero(change.value, change.unit):
        moved = "unchanged"
    return Reading(label, whole(fact.value, fact.unit), whole(before.value, before.unit), moved)


def change_of(fact: Fact, facts: Facts) -> Fact | None:
    """Since the period before: in percent where that means something, and a time in its own unit."""
    period = period_of(fact)
    change = facts.get(fact.measure + Derived.CHANGE, period, labels=fact.labels)
    if fact.unit == "months":
        return change
    return facts.get(fact.measure + Derived.GROWTH, period, labels=fact.labels) or change


def _row_readings(metric: MetricResult, row: list[Any]) -> Iterator[Reading]:
    groups = metric["groups"]
    labels, values = row[: len(groups)], row[len(groups) :]
    label, units = _label(labels), _units(metric, labels)
    if not metric["previous"]:
        for name, value, unit in zip(metric["columns"][len(groups) :], values, units, strict=True):
            own = _spoken(name) if len(values) > 1 else ""
            yield Reading(", ".join(filter(None, [own, label])), shown(value, unit))
        return
    (now, before, change), unit = values, units[0]
    if change is None:
        yield Reading(label, shown(now, unit))
    elif change == 0:
        yield Reading(label, shown(now, unit), shown(before, unit), "unchanged")
    else:
        moved = f"{'up' if change > 0 else 'down'} {shown(abs(change))}{' points' if unit == '%' else '%'}"
        yield Reading(label, shown(now, unit), shown(before, unit), moved)


def _units(metric: MetricResult, labels: list[Any]) -> list[str]:
    """Of a row's values. A result's one unit, or its row's currency, can only be meant for the first of them."""
    groups = metric["groups"]
    units = list(metric.get("units", [])[len(groups) :])
    if not units:
        units = [metric["unit"], *("" for _ in metric["columns"][len(groups) + 1 :])]
    currency = next((str(v) for g, v in zip(groups, labels, strict=True) if "currency" in g.lower()), None)
    if currency and units[0] != "%":
        units[0] = currency
    return units


def _spoken(column: str) -> str:
    name = " ".join(column.replace("_", " ").split())
    return name[:1].upper() + name[1:]


def statement(metric: MetricResult) -> str:
    parts = [in_words(reading, metric["previous"]) for reading in readings(metric)]
    when = f" ({metric['period']})" if metric["period"] else ""
    more = "; and more groups, not shown" if metric.get("cut") else ""
    return f"{metric['name']}{when}: {'; '.join(parts)}{more}"


def in_words(reading: Reading, previous: str) -> str:
    comparison = f", {reading.change} from {reading.before} in {previous}" if reading.change else ""
    return f"{reading.label + ': ' if reading.label else ''}{reading.value}{comparison}"


def gist(metric: MetricResult) -> str:
    """With no list of numbers to misquote: a breakdown is only ranked, and a series is left out."""
    if "summary" in metric:
        return metric["summary"]
    groups = [group for group in metric["groups"] if "currency" not in group.lower()]
    if not groups or groups == ["statistic"]:
        return statement(metric) + ("" if metric["period"] else " to date")
    if groups[0] in ("month", "week") or len(groups) < len(metric["groups"]):
        return ""
    width = len(groups)
    sizes = [(row[width] or 0, _label(row[:width])) for row in metric["rows"]]
    name = _spoken(metric["columns"][width]) if names_its_values(metric) else metric["name"]
    return f"{name} is highest for {max(sizes)[1]} and lowest for {min(sizes)[1]}"


def _label(parts: list[Any]) -> str:
    return ", ".join("blank" if part is None else str(part) for part in parts)


def summary(metrics: Sequence[MetricResult]) -> str:
    """The first few figures, and how each breakdown ranks, as prose that cannot misread them."""
    figures, rankings = [], []
    for metric in metrics:
        if "summary" in metric:
            figures.append(metric["summary"])
            continue
        if any("currency" not in group.lower() for group in metric["groups"]):
            if ranking := gist(metric):
                rankings.append(f"{plain(ranking)}.")
            continue
        for label, value, before, change in readings(metric):
            name = label if names_its_values(metric) else f"{metric['name']}{f' in {label}' if label else ''}"
            name = plain(in_a_sentence(name))
            comparison = f", {change} from {before} in {metric['previous']}" if change else ""
            subject = "the " * name.startswith(("share", "number", "average")) + name
            opening = f"In {metric['period']}, {subject} was" if metric["period"] else f"{subject} is"
            figures.append(f"{opening[0].upper()}{opening[1:]} {value}{comparison}.")
    return " ".join([*figures[:FIGURES_IN_A_SUMMARY], *rankings])


def in_a_sentence(name: str) -> str:
    """Without its first capital, unless it opens with initials such as MRR."""
    return name if name[1:2].isupper() else name[:1].lower() + name[1:]


def definition(metric: Mapping[str, Any]) -> str:
    """Of a result, or of the fields of a `Metric` that has not been run."""
    parts = [
        metric["definition"].rstrip("."),
        f"Unit: {_unit_in_words(metric)}",
        f"Period: {metric['period'] or 'all rows'}",
        f"Left out: {metric['left_out'].rstrip('.') or 'nothing'}",
    ]
    return ". ".join(parts) + "."


def _unit_in_words(metric: Mapping[str, Any]) -> str:
    each = list(zip(metric.get("columns", ()), metric.get("units", ()), strict=False))
    if len(each) < len(metric.get("groups", ())) + 2:
        return metric["unit"] or "as in the data"
    return (
        ", ".join(f"{unit} for {in_a_sentence(_spoken(column))}" for column, unit in each if unit) or "as in the data"
    )


def as_markdown(metrics: Sequence[MetricResult]) -> str:
    """One table of the metrics that have few values. A series is left to its chart."""
    rows = [
        (label if names_its_values(metric) else f"{metric['name']}{': ' + label if label else ''}", *rest)
        for metric in metrics
        if len(metric["rows"]) <= 4 or not metric.get("chart") or "chart_title" in metric
        for label, *rest in readings(metric)
    ]
    previous = next((metric["previous"] for metric in metrics if metric["previous"]), None)
    header = ["Metric", "Value", previous, "Change"] if previous else ["Metric", "Value"]
    table = [header, ["---", *["---:"] * (len(header) - 1)], *([*map(plain, row[: len(header)])] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in table) if rows else ""


def definitions_markdown(metrics: Sequence[MetricResult]) -> str:
    named = dict.fromkeys(pair for metric in metrics for pair in _definitions(metric))
    return "\n".join(f"- **{plain(name)}**: {plain(text)}" for name, text in named)


def _definitions(metric: MetricResult) -> list[tuple[str, str]]:
    if "facts" not in metric:
        return [(metric["name"], definition(metric))]
    return [(fact.name, fact.definition) for fact in asked_for(metric) if fact.definition]


def plain(text: str) -> str:
    """Text from a file, so that Markdown shows it as it is."""
    return re.sub(r"([\\`*\[\]<|]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
