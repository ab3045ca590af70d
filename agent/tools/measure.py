"""`measure`: a metric that carries its own definition, unit, period and the rows that it leaves out."""

from dataclasses import asdict, replace
from typing import Any, ClassVar

from agent.documents.metrics.compiler import (
    MOST_GROUPS,
    OPERATORS,
    STATISTICS,
    Metric,
    compile_metric,
    date_column,
    one_each,
)
from agent.documents.metrics.wording import statement
from agent.documents.tables import Table, load_readable
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools.builtin import BuiltinTool, text
from agent.tools.chart import MakeChartTool
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import current_context, using
from agent.tools.narrow import measure_schema
from agent.tools.query import run_query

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
    conduct = Conduct(Does.COMPUTES, Gives.METRIC, needs_tables=True)
    description = (
        "Compute one statistic of a table.\n\n"
        "The result states its definition, unit, period and the rows left out. A sum of money allows for failed "
        "payments, refunds, cents, currencies and former customers; `recurring` is monthly recurring revenue; `share` "
        "is the percentage of rows whose column has `value`. With a period, the one before is given too. For anything "
        "else give `sql` (it may use $period_start and $period_end, the day after) with name, definition and left_out."
    )
    repeatable = True
    properties: ClassVar = {
        "name": text("What the metric is called"),
        "table": {"type": "string"},
        "statistic": {"anyOf": [STATISTIC, {"type": "array", "items": STATISTIC, "minItems": 1, "maxItems": 8}]},
        "column": {"type": "string"},
        "op": OPERATOR,
        "value": VALUE,
        "other": text("The second column of a correlation"),
        "where": {"type": "array", "items": FILTER},
        "by": text("A column to break the result down by"),
        "per": {"type": "string", "enum": ["week", "month"], "description": "Gives a series over time"},
        "period": {"type": ["string", "integer", "null"], "description": "Such as Q3 2026 or 2026-09"},
        "date_column": {"type": "string"},
        "decimals": {"type": "integer", "minimum": 0, "maximum": 6},
        "amounts_in": {"type": "string", "enum": ["cents", "units"]},
        "as_is": {"type": "boolean", "description": "Treat a money column as plain numbers"},
        "chart": text("Also draw a result with `by` or `per` to this PNG file"),
        **{key: {"type": "string"} for key in ("sql", "definition", "unit", "left_out")},
    }

    def narrow_schema(self, request: str) -> dict[str, Any]:
        context = current_context()
        return measure_schema(load_readable(context.inputs, context.cache)[0], request)

    async def perform(self, **spec: Any) -> dict[str, Any]:
        results = [await self._measure(part) for part in one_each(spec)]
        return results[0] if len(results) == 1 else _together(results)

    async def _measure(self, spec: dict[str, Any]) -> dict[str, Any]:
        context = current_context()
        tables, problems = await in_thread(load_readable, context.inputs, context.cache)
        if problems and not tables:
            raise InputError(" ".join(problems.values()))
        metric = compile_metric({"unsettled_in": context.amounts_in} | spec, tables)
        result = await run_query(metric.sql, metric.params, context, guarded="sql" in spec)
        if not any(row[-1 - bool(metric.previous)] is not None for row in result["rows"]):
            raise InputError(
                f"No rows for '{metric.name}'{f' in {metric.period}' if metric.period else ''}.{_ranges(tables)}"
            )
        output = {key: value for key, value in asdict(metric).items() if key != "params"} | _labelled(
            metric, spec, result
        )
        if spec.get("chart"):
            kind = "line" if spec.get("per") else "bar"
            with using(replace(context, by_model=False)):  # the query has passed the guard, or needs none
                drawn = await MakeChartTool().execute(
                    metric.sql, spec["chart"], metric.name, kind, metric.params, metric.unit or " "
                )
            if not drawn.success:
                raise InputError(str(drawn.error))
            output["chart"] = spec["chart"]
        return output | {"statement": statement(output)}


def _together(results: list[dict[str, Any]]) -> dict[str, Any]:
    """Several statistics of one column as one result, with a row for each."""
    width = len(results[0]["groups"]) + 1
    return results[0] | {
        "name": _spoken_list([result["name"] for result in results]),
        "groups": ["statistic", *results[0]["groups"]],
        "columns": ["statistic", *results[0]["groups"], "value"],
        "rows": [[result["name"], *row[:width]] for result in results for row in result["rows"]],
        "previous": "",
        **{key: "; ".join(result[key] for result in results) for key in ("definition", "statement")},
        "sql": ";\n".join(result["sql"] for result in results),
    }


def _spoken_list(names: list[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _labelled(metric: Metric, spec: dict[str, Any], result: dict[str, Any]) -> dict[str, Any]:
    rows = result["rows"]
    if spec.get("sql"):
        labels = [name for name, value in zip(result["columns"][:-1], rows[0], strict=False) if isinstance(value, str)]
        return {"columns": result["columns"], "rows": rows, "groups": result["columns"][: len(labels)]}
    columns = [*metric.groups, metric.name]
    if metric.previous:
        is_share = metric.unit == "%"
        columns += [f"{metric.name} in {metric.previous}", f"Change in {metric.name} ({'points' if is_share else '%'})"]
        rows = [[*row, _change(row[-2], row[-1], is_share)] for row in rows]
    cut = not spec.get("per") and len(rows) > MOST_GROUPS
    return {"columns": columns, "rows": rows[:MOST_GROUPS] if cut else rows, "cut": cut}


def _change(now: Any, before: Any, in_points: bool) -> float | None:
    if not (isinstance(now, int | float) and isinstance(before, int | float) and (before or in_points)):
        return None
    return round(now - before if in_points else 100 * (now - before) / abs(before), 1)


def _ranges(tables: list[Table]) -> str:
    dated = [(table, column) for table in tables if (column := date_column(table))]
    return "".join(f" {t.name} runs from {str(c.minimum)[:10]} to {str(c.maximum)[:10]}." for t, c in dated)
