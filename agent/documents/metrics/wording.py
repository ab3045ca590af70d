"""A measured metric in words: for a prompt, for a plan, and for a document's table of key figures."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from agent.documents.metrics.result import MetricResult

FIGURES_IN_A_SUMMARY = 3
SIGNS = {"USD": "$", "EUR": "€", "GBP": "£"}


def shown(value: Any, unit: str = "") -> str:
    if value is None or isinstance(value, bool | str):
        return "blank" if value is None else str(value)
    unit = SIGNS.get(unit, unit)
    number = f"{abs(value):,.6f}".rstrip("0").rstrip(".")
    if unit not in ("", "%") and len(number.partition(".")[2]) == 1:
        number += "0"
    sign = "-" if value < 0 else ""
    if unit == "%":
        return f"{sign}{number}%"
    return f"{sign}{unit}{number}" if len(unit) < 2 else f"{sign}{number} {unit}"


def readings(metric: MetricResult) -> list[tuple[str, str, str, str]]:
    """For each row: its label, its value and, where there is a period before, that value and the change."""
    groups, found = metric["groups"], []
    for row in metric["rows"]:
        labels, values = row[: len(groups)], row[len(groups) :]
        unit = next((str(v) for g, v in zip(groups, labels, strict=True) if "currency" in g.lower()), metric["unit"])
        label = ", ".join("blank" if part is None else str(part) for part in labels)
        if not metric["previous"]:
            found.append((label, ", ".join(shown(value, unit) for value in values), "", ""))
        elif values[2] is None:
            found.append((label, shown(values[0], unit), "", ""))
        elif values[2] == 0:
            found.append((label, shown(values[0], unit), shown(values[1], unit), "unchanged"))
        else:
            change = f"{'up' if values[2] >= 0 else 'down'} {shown(abs(values[2]))}"
            found.append(
                (label, shown(values[0], unit), shown(values[1], unit), change + (" points" if unit == "%" else "%"))
            )
    return found


def statement(metric: MetricResult) -> str:
    rows = readings(metric)
    parts = []
    for label, value, before, change in rows:
        comparison = f", {change} from {before} in {metric['previous']}" if change else ""
        parts.append(f"{label + ': ' if label else ''}{value}{comparison}")
    when = f" ({metric['period']})" if metric["period"] else ""
    more = "; and more groups, not shown" if metric.get("cut") else ""
    return f"{metric['name']}{when}: {'; '.join(parts)}{more}"


def gist(metric: MetricResult) -> str:
    """With no list of numbers to misquote: a breakdown is only ranked, and a series is left out."""
    rows, groups = readings(metric), [group for group in metric["groups"] if "currency" not in group.lower()]
    if not groups or groups == ["statistic"]:
        return statement(metric) + ("" if metric["period"] else " to date")
    if groups[0] in ("month", "week") or len(groups) < len(metric["groups"]):
        return ""
    ranked = [
        label for _, (label, *_) in sorted(zip((row[len(groups)] or 0 for row in metric["rows"]), rows, strict=True))
    ]
    return f"{metric['name']} is highest for {ranked[-1]} and lowest for {ranked[0]}"


def summary(metrics: Sequence[MetricResult]) -> str:
    """The first few figures, and how each breakdown ranks, as prose that cannot misread them."""
    figures, rankings = [], []
    for metric in metrics:
        if any("currency" not in group.lower() for group in metric["groups"]):
            if ranking := gist(metric):
                rankings.append(f"{_plain(ranking)}.")
            continue
        for label, value, before, change in readings(metric):
            name = _plain(f"{metric['name'][:1].lower()}{metric['name'][1:]}{f' in {label}' if label else ''}")
            comparison = f", {change} from {before} in {metric['previous']}" if change else ""
            subject = "the " * name.startswith(("share", "number", "average")) + name
            opening = f"In {metric['period']}, {subject} was" if metric["period"] else f"{subject} is"
            figures.append(f"{opening[0].upper()}{opening[1:]} {value}{comparison}.")
    return " ".join([*figures[:FIGURES_IN_A_SUMMARY], *rankings])


def definition(metric: Mapping[str, Any]) -> str:
    """Of a result, or of the fields of a `Metric` that has not been run."""
    parts = [
        metric["definition"].rstrip("."),
        f"Unit: {metric['unit'] or 'as in the data'}",
        f"Period: {metric['period'] or 'all rows'}",
        f"Left out: {metric['left_out'].rstrip('.') or 'nothing'}",
    ]
    return ". ".join(parts) + "."


def as_markdown(metrics: Sequence[MetricResult]) -> str:
    """One table of the metrics that have few values. A series is left to its chart."""
    rows = [
        (label if metric["groups"][:1] == ["statistic"] else f"{metric['name']}{': ' + label if label else ''}", *rest)
        for metric in metrics
        if len(metric["rows"]) <= 4 or not metric.get("chart")
        for label, *rest in readings(metric)
    ]
    previous = next((metric["previous"] for metric in metrics if metric["previous"]), None)
    header = ["Metric", "Value", previous, "Change"] if previous else ["Metric", "Value"]
    table = [header, ["---", *["---:"] * (len(header) - 1)], *([*map(_plain, row[: len(header)])] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in table) if rows else ""


def definitions_markdown(metrics: Sequence[MetricResult]) -> str:
    return "\n".join(f"- **{_plain(metric['name'])}**: {_plain(definition(metric))}" for metric in metrics)


def _plain(text: str) -> str:
    return re.sub(r"([\\`*\[\]<|]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
