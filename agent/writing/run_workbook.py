"""What a run has for its workbook."""

from collections.abc import Iterator, Mapping, Sequence

from agent.documents import sql
from agent.documents.facts import Fact
from agent.documents.forecast.result import sheets_of
from agent.documents.metrics.forecasts import standing_forecasts
from agent.documents.metrics.history import history_of
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.wording import definition, facts_of
from agent.documents.workbook.book import Contents
from agent.documents.workbook.tables import ResultTable
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.run.documents import Figure
from agent.run.steps import ModelStep
from agent.run.stored import Json
from agent.tools.conduct import Gives
from agent.words import clipped_line
from agent.writing.provenance import is_metric
from agent.writing.run_facts import facts_of_run, is_table, query_of, reported_period, results_of

ADDITIVE = ("sum", "count", "count_missing")  # the statistics whose groups add up to the whole
MOST_INPUTS = 30  # that are named


def contents_of(state: RunState, flags: Mapping[str, Sequence[Figure]]) -> Contents:
    metrics = [metric for _, _, metric in results_of(state, Gives.METRIC) if is_metric(metric)]
    company, forecasts = _company_facts(metrics), standing_forecasts(metrics)
    tables = list({(table.query, repr(table.rows)): table for table in _tables(state)}.values())
    if not (company or forecasts or tables):
        raise InputError(
            f"Run {state.run_id} has no workbook: it measured nothing and queried no table. "
            "Run the task with --input and a table, or choose another format."
        )
    period, use_case = reported_period(state), state.details.use_case
    names = [given.name for given in state.inputs]
    inputs = ", ".join(names[:MOST_INPUTS]) + (", ..." if len(names) > MOST_INPUTS else "")

    return Contents(
        title=use_case.replace("-", " ").capitalize() if use_case else clipped_line(state.created.name, 120),
        origin={"Period": str(period or ""), "Run": state.run_id, "Inputs": inputs},
        period=period,
        company=list(company.values()),
        models=[sheet for forecast in forecasts for sheet in sheets_of(forecast)],
        other_facts=[fact for id, fact in facts_of_run(state).items() if id not in company],
        tables=tables,
        notice=state.details.notice or "",
        flags=flags,
        notes=list(dict.fromkeys(_notes(state, metrics))),
    )


def _notes(state: RunState, metrics: list[MetricResult]) -> Iterator[str]:
    for metric in metrics:
        yield from (*metric.get("incomplete", ()), *metric.get("notes", ()), *metric.get("cautions", ()))
    for _, _, table in results_of(state, Gives.TABLE):
        yield from table.get("notes", ()) if is_table(table) else ()


def _company_facts(metrics: list[MetricResult]) -> dict[str, Fact]:
    """The history comes first, since it has every line of the P&L in the statement's order."""
    history = (fact for metric in metrics for fact in history_of(metric))
    return {fact.id: fact for fact in [*history, *(fact for metric in metrics for fact in facts_of(metric))]}


def _tables(state: RunState) -> Iterator[ResultTable]:
    for result in results_of(state, Gives.METRIC):
        if is_metric(result.output) and "facts" not in result.output:
            yield _measured(result.output, result.arguments)
    for result in results_of(state, Gives.TABLE):
        table, query = result.output, query_of(result.arguments)
        if is_table(table) and table["rows"] and not sql.only_looks(query):
            name = _purpose(state.steps[result.step], result.arguments)
            yield ResultTable(name, table["columns"], table["rows"], query)


def _purpose(step: StepState, arguments: Json) -> str:
    """A tool step's title, or what a model said that its call was for."""
    calls = step.effects("tool") if isinstance(step.spec, ModelStep) else []
    why = next((call.intent.why for call in calls if call.intent.request == arguments), "")
    return clipped_line(why or step.spec.description or step.id.replace("_", " "), 120)


def _measured(metric: MetricResult, arguments: Json) -> ResultTable:
    labels, values = len(metric["groups"]), len(metric["columns"]) - len(metric["groups"])
    has_currencies = any("currency" in group.lower() for group in metric["groups"])
    is_additive = arguments.get("statistic") in ADDITIVE and not arguments.keys() & {"sql", "formula"}
    unit = "" if has_currencies and metric["unit"] != "%" else metric["unit"]
    return ResultTable(
        name=metric["name"],
        columns=metric["columns"],
        rows=metric["rows"],
        query=metric["sql"],
        definition=definition(metric),
        units=metric.get("units") or [""] * labels + [unit] * values,
        labels=labels,
        compares=bool(metric["previous"]),
        adds_up=is_additive and not (has_currencies or metric.get("cut")),
    )
