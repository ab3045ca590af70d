"""`measure`: a metric that carries its own definition, unit, period and the rows that it leaves out."""

from dataclasses import replace
from typing import Any, ClassVar, cast

from agent.documents.metrics.builder import MOST_GROUPS, OPERATORS, Metric
from agent.documents.metrics.compiler import compile_metric, one_each
from agent.documents.metrics.dating import date_column
from agent.documents.metrics.result import MetricResult
from agent.documents.metrics.statistics import FURTHER, STATISTICS
from agent.documents.metrics.wording import statement
from agent.documents.notes import left_out
from agent.documents.tables import Table, load_named, load_readable
from agent.engine.threads import in_thread
from agent.errors import InputError, nearest
from agent.tools.builtin import BuiltinTool, text
from agent.tools.chart import MakeChartTool
from agent.tools.company import note_readings
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context, using
from agent.tools.measure_company import PROPERTIES, measure_company
from agent.tools.measure_steps import take_steps
from agent.tools.query import QueryResult, run_query

VALUE = {"type": ["string", "number", "boolean"]}
STATISTIC = {"type": "string", "enum": list(STATISTICS)}
OPERATOR = {"type": "string", "enum": list(OPERATORS)}
FILTER = {
    "type": "object",
    "properties": {"column": {"type": "string"}, "op": OPERATOR, "value": VALUE},
    "required": ["column", "value"],
    "additionalProperties": False,
}


class MeasureTool(BuiltinTool):
    name = "measure"
    conduct = Conduct(Does.COMPUTES, Gives.METRIC, draws_to="chart", needs_tables=True)
    description = (
        "Compute the company's metrics, or one statistic of a table.\n\n"
        "The result states its definition, unit, period and the rows left out. A sum of money allows for failed "
        "payments, refunds, cents, currencies and former customers; `recurring` is monthly recurring revenue; `share` "
        "is the percentage of rows whose column has `value`. With a period, the one before is given too. For anything "
        "else give `sql` (it may use $period_start and $period_end, the day after) with name, definition and left_out."
    )
    repeatable = True
    properties: ClassVar = {
        "name": text("What the metric is called"),
        **PROPERTIES,
        "table": {"type": "string"},
        "statistic": {"anyOf": [STATISTIC, {"type": "array", "items": STATISTIC, "minItems": 1, "maxItems": 8}]},
        "column": {"type": "string"},
        "op": OPERATOR,
        "value": VALUE,
        "other": text("The second column of a correlation"),
        "where": {"type": "array", "items": FILTER},
        "formula": text(
            "In place of a statistic, several in Python's syntax, with columns in snake case: "
            f"median(a * b, where=c == 'x' and a > mean(a)). It also has {', '.join(FURTHER)}, zscore and is_outlier."
        ),
        "by": text("A column to break the result down by"),
        "per": {"type": "string", "enum": ["week", "month"], "description": "Gives a series over time"},
        "period": {"type": ["string", "integer", "null"], "description": "Such as Q3 2026 or 2026-09"},
        "date_column": {"type": "string"},
        "decimals": {"type": "integer", "minimum": 0, "maximum": 6},
        "amounts_in": {"type": "string", "enum": ["cents", "units"]},
        "as_is": {"type": "boolean", "description": "Treat a money column as plain numbers"},
        "chart": text("Also draw a result with `by` or `per` to this PNG file"),
        **{key: {"type": "string"} for key in ("sql", "definition", "left_out")},
        "unit": {
            "type": ["string", "object"],
            "additionalProperties": {"type": "string"},
            "description": "Of the value of `sql`. For several columns, each one's by its name.",
        },
    }

    async def perform(self, **spec: Any) -> MetricResult:
        if spec.get("metric"):
            return await measure_company(spec, current_context())
        results = [await _measure(part, current_context()) for part in one_each(spec)]
        return results[0] if len(results) == 1 else _together(results)


async def _measure(spec: dict[str, Any], context: ToolContext) -> MetricResult:
    metric, tables = await in_thread(_compiled, spec, context)
    taken = await take_steps(metric, context)
    params = metric.params | taken.params
    queried = await run_query(metric.sql, params, context, guarded="sql" in spec)
    value_at = -2 if metric.previous else -1
    if all(row[value_at] is None for row in queried["rows"]):
        when = f" in {metric.period}" if metric.period else ""
        raise InputError(f"No rows for '{metric.name}'{when}.{await in_thread(_ranges, tables)}")
    result = _result(metric, spec, queried)
    if "formula" in spec:
        result |= {"formula": spec["formula"], "steps": taken.values, "doubts": taken.doubts}
    rows_left_out = left_out(metric.understood.table) if metric.understood else []
    if notes := [*metric.notes, *taken.doubts, *await _reconciled(metric, context)]:
        result["notes"] = notes
    if about_the_file := [*queried.get("notes", ()), *rows_left_out]:
        result["cautions"] = about_the_file
    if path := spec.get("chart"):
        kind = "line" if spec.get("per") else "bar"
        with using(replace(context, by_model=False)):  # the query has passed the guard, or needs none
            await MakeChartTool().perform(metric.sql, path, metric.name, kind, params, metric.unit or " ")
        result["chart"] = path
    # A model is shown the keys in order, and the statement sums up what comes before it.
    described = {key: value for key, value in result.items() if key != "statement"}
    return cast(MetricResult, described | {"statement": statement(result)})


async def _reconciled(metric: Metric, context: ToolContext) -> list[str]:
    """How the total comes to all the rows, if it leaves any out."""
    if metric.reconciliation is None:
        return []
    parts = (await run_query(metric.reconciliation.sql, None, context, guarded=False))["rows"]
    sums = metric.reconciliation.in_words(parts, metric.unit)
    return [f"{metric.name}: {sums}."] if any(part for part, *_ in parts) else []


def _compiled(spec: dict[str, Any], context: ToolContext) -> tuple[Metric, list[Table]]:
    """Blocking. A metric with its own SQL loads its tables as any query does."""
    if spec.get("sql"):
        return compile_metric(spec, []), []
    where = (context.inputs, context.cache, context.reading)
    tables, problems = load_named(*where, [str(spec["table"])]) if spec.get("table") else ([], {})
    if not (tables or problems):
        tables, problems = load_readable(*where)
    if problems and not tables:
        raise InputError(" ".join(problems.values()))
    metric = compile_metric(spec, tables, context.told.decided(context.amounts_in))
    note_readings([metric.understood] if metric.understood else [], context)
    return metric, tables


def _result(metric: Metric, spec: dict[str, Any], queried: QueryResult) -> MetricResult:
    result = MetricResult(
        name=metric.name,
        sql=metric.sql,
        definition=metric.definition,
        unit=metric.unit,
        period=metric.period,
        left_out=metric.left_out,
        groups=list(metric.groups),
        previous=metric.previous,
        columns=queried["columns"],
        rows=queried["rows"],
        statement="",
    )
    if spec.get("sql"):
        labels = [value for value in queried["rows"][0][:-1] if isinstance(value, str)]
        result["groups"] = queried["columns"][: len(labels)]
        result["units"] = _units(spec.get("unit"), queried["columns"], len(labels))
        return result
    result["columns"] = [*metric.groups, metric.name]
    if metric.previous:
        is_share = metric.unit == "%"
        change_unit = "points" if is_share else "%"
        result["columns"] += [f"{metric.name} in {metric.previous}", f"Change in {metric.name} ({change_unit})"]
        result["rows"] = [[*row, _change(row[-2], row[-1], is_share)] for row in result["rows"]]
    result["cut"] = not spec.get("per") and len(result["rows"]) > MOST_GROUPS
    if result["cut"]:
        result["rows"] = result["rows"][:MOST_GROUPS]
    return result


def _units(given: str | dict[str, str] | None, columns: list[str], labels: int) -> list[str]:
    """One unit for several columns is only the first value's: the next may be a count, or a rate."""
    if not isinstance(given, dict):
        given = {columns[labels]: given or ""}
    if unknown := sorted(given.keys() - set(columns)):
        raise InputError(f"`unit` names '{unknown[0]}', which the result does not have.{nearest(unknown[0], columns)}")
    return [given.get(column, "") for column in columns]


def _together(results: list[MetricResult]) -> MetricResult:
    """Several statistics of one column as one result, with a row for each."""
    first = results[0]
    width = len(first["groups"]) + 1
    together: MetricResult = first | {
        "name": _spoken_list([result["name"] for result in results]),
        "groups": ["statistic", *first["groups"]],
        "columns": ["statistic", *first["groups"], "value"],
        "rows": [[result["name"], *row[:width]] for result in results for row in result["rows"]],
        "previous": "",
        "definition": "; ".join(result["definition"] for result in results),
        "statement": "; ".join(result["statement"] for result in results),
        "sql": ";\n".join(result["sql"] for result in results),
    }
    return together


def _spoken_list(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _change(now: Any, before: Any, in_points: bool) -> float | None:
    if not (isinstance(now, int | float) and isinstance(before, int | float) and (before or in_points)):
        return None
    return round(now - before if in_points else 100 * (now - before) / abs(before), 1)


def _ranges(tables: list[Table]) -> str:
    dated = [(table, column) for table in tables if (column := date_column(table))]
    return "".join(f" {t.name} runs from {str(c.minimum)[:10]} to {str(c.maximum)[:10]}." for t, c in dated)
