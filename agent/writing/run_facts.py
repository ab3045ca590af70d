"""The facts that a run worked out from its data: the company's metrics, its forecasts, and its tables' cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from agent.documents.facts import Fact
from agent.documents.figures import Evidence
from agent.documents.figures.arithmetic import RATIO
from agent.documents.metrics.forecasts import forecast_facts, standing_forecasts
from agent.documents.metrics.history import history_of
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import facts_of
from agent.documents.periods import Period, as_period
from agent.documents.update.review import is_review
from agent.engine.expressions import as_text
from agent.engine.state import RunState
from agent.run.steps import PlanStep
from agent.run.stored import Json
from agent.tools.catalogue import conduct_of
from agent.tools.conduct import Gives
from agent.writing.provenance import add_metric, is_metric


class Result(NamedTuple):
    """A call of `measure` or a query that succeeded."""

    step: str
    arguments: Json
    output: Any


def results_of(state: RunState, gives: Gives) -> Iterator[Result]:
    for step in state.steps.values():
        if step.status not in ("completed", "running") or isinstance(step.spec, PlanStep):  # it only looked
            continue
        for call in step.effects("tool"):
            if call.outcome and call.outcome.error is None and conduct_of(call.intent.name).gives is gives:
                yield Result(step.id, call.intent.request, call.outcome.output)


def has_numbers(state: RunState) -> bool:
    """Whether it measured or queried anything, which a workbook needs."""
    return any(any(results_of(state, gives)) for gives in (Gives.METRIC, Gives.TABLE))


def reported_period(state: RunState) -> Period | None:
    """The one that the run was given, or else the latest that it measured. One that it measured whole comes first."""
    if given := as_period(state.parameters.get("period")):
        return given
    metrics = [metric for _, _, metric in results_of(state, Gives.METRIC) if is_metric(metric)]
    measured = (as_period(metric["period"]) for metric in [*filter(is_review, metrics)] or metrics)
    return max(filter(None, measured), key=lambda period: period.end, default=None)


def facts_of_run(state: RunState, *, with_history: bool = False) -> dict[str, Fact]:
    """By the ids that the figure check gives them. Of two results with one id, the later.

    `with_history` adds the months around the period, which the company's metrics keep for a writer.
    """
    measured = [metric for _, _, metric in results_of(state, Gives.METRIC) if is_metric(metric)]
    found = {fact.id: fact for metric in measured for fact in history_of(metric)} if with_history else {}
    for metric in measured:
        found |= {fact.id: fact for fact in facts_of(metric)} if "facts" in metric else _measured(metric)
    found |= {fact.id: fact for forecast in standing_forecasts(measured) for fact in forecast_facts(forecast)}
    for _, arguments, table in results_of(state, Gives.TABLE):
        found |= _queried(table, query_of(arguments))
    return found


def query_of(arguments: Json) -> str:
    return "\n".join(as_text(arguments[key]) for key in ("sql", "params") if arguments.get(key))


def is_table(output: Any) -> bool:
    """A user's own tool may have taken the name of the one that queries."""
    return isinstance(output, dict) and {"columns", "rows"} <= output.keys()


def ids_in_first_row(table: Any) -> list[str]:
    """One for each column of a query's result that has facts."""
    first: dict[tuple[str, str], str] = {}
    for id, fact in _queried(table, "").items():
        first.setdefault((fact.measure, fact.scenario), id)
    return list(first.values())


def _queried(table: Any, query: str) -> dict[str, Fact]:
    if not is_table(table):
        return {}
    evidence = Evidence()
    evidence.add_result({key: table[key] for key in ("columns", "rows")}, label="", origin=query)
    return _cells(evidence)


def _measured(metric: MetricResult) -> dict[str, Fact]:
    """Where there is a period before, the last column is the change since then, which follows from the others."""
    if metric["previous"]:
        metric = metric | {"columns": metric["columns"][:-1], "rows": [row[:-1] for row in metric["rows"]]}
    evidence = Evidence()
    add_metric(evidence, metric)
    return _cells(evidence)


def _cells(evidence: Evidence) -> dict[str, Fact]:
    """Those of a summary, and not of a long list of rows."""
    places = evidence.index.by_id.values()
    facts = [series.fact(point) for series, point in places if not (series.statistic or series.source.is_bulk)]
    return {fact.id: _readable(fact) for fact in facts}


def _readable(fact: Fact) -> Fact:
    """As the company's own facts are: with a name for people, a month, quarter or year, and a share in percent."""
    name = " ".join(fact.name.replace("_", " ").split())
    fact = replace(fact, name=name[:1].upper() + name[1:])
    if fact.period and as_period(fact.period) is None:
        fact = replace(fact, period="", labels=fact.labels | {"time": fact.period})
    return replace(fact, value=fact.value * 100, unit="%") if fact.unit == RATIO else fact
