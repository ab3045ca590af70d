"""`make_chart`: a bar or line chart of a query's result. The model chooses the query and never supplies a value."""

import json
import math
import re
from dataclasses import replace
from typing import Any, ClassVar

from agent.documents.sql import Params
from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import paths
from agent.tools.builtin import BuiltinTool, text
from agent.tools.chart_drawing import COLOURS, ChartData, are_numbers, as_dates, as_label, draw
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query import QueryResult, run_query

MAX_BARS, MAX_POINTS = 60, 5_000


class MakeChartTool(BuiltinTool):
    name = "make_chart"
    conduct = Conduct(Does.COMPUTES, Gives.CHART, script="sql", needs_tables=True)
    description = (
        "Draw a PNG chart of a SQL SELECT over the input tables. The first column is the x axis and each number column "
        "a series; a second text column splits one number column into series. Show it with ![title](path)."
    )
    repeatable = True
    properties: ClassVar = {
        "sql": {"type": "string"},
        "path": text("Such as churn.png"),
        "title": {"type": "string", "maxLength": 200},
        "kind": {"type": "string", "enum": ["bar", "line"]},
        "params": {"type": ["array", "object", "null"]},
        "y_label": {"type": "string", "maxLength": 100},
    }
    required = ("sql", "path", "title")

    async def perform(
        self, sql: str, path: str, title: str, kind: str = "bar", params: Params = None, y_label: str = ""
    ) -> dict[str, Any]:
        context = current_context()
        place = place_for_chart(path, context)
        own = replace(context, read={})
        result = await run_query(sql, params, own)
        context.read.update(own.read)
        if not own.read:
            raise InputError("The query reads no input table. A chart shows the data: SELECT from an input table.")
        data = arrange(result["columns"], result["rows"], kind)
        await in_thread(_refuse_typed, result, f"{sql}\n{json.dumps(params, default=str)}", title)
        image = await in_thread(draw, data, kind, title, result["columns"][0], y_label)
        await in_thread(save_chart, image, place, context)
        return {"path": place.name, **result}


def place_for_chart(path: str, context: ToolContext) -> paths.Place:
    place = paths.for_writing(context, path)
    if place.outside or place.path.suffix.lower() != ".png":
        raise InputError(f"A chart is a PNG file in the run's folder, which '{path}' is not. Try 'chart.png'.")
    if paths.as_shown(place.name) != place.name:
        raise InputError(f"No document can show {place.name!a}, which is not valid UTF-8. Try 'chart.png'.")
    return place


def save_chart(image: bytes, place: paths.Place, context: ToolContext) -> None:
    with paths.CHANGING:
        place.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place.path, image)
        context.note_changed(place.path)


def arrange(columns: list[str], rows: list[list[Any]], kind: str) -> ChartData:
    if not rows:
        raise InputError("The query returned no rows, so there is nothing to draw. Check its filters.")
    points = _points(columns, rows)
    x = list({as_label(row[0]): row[0] for row in rows}.values())
    most = MAX_BARS if kind == "bar" else MAX_POINTS
    if len(x) > most or len(points) > len(COLOURS):
        raise InputError(
            f"A {kind} chart shows at most {most:,} x values and {len(COLOURS)} series, and this has {len(x):,} and "
            f"{len(points)}. Group the data more coarsely or add a LIMIT."
        )
    # Without ORDER BY, groups come back in any order. Time must run forwards all the same.
    if as_dates(x) or (kind == "line" and are_numbers(x)):
        x.sort()
    series = {name: [_as_float(found.get(as_label(value))) for value in x] for name, found in points.items()}
    if not any(math.isfinite(value) for values in series.values() for value in values):
        raise InputError("Every value in the result is empty, so there is nothing to draw.")
    return ChartData(x, series)


def _as_float(value: float | None) -> float:
    return math.nan if value is None else float(value)


def _points(columns: list[str], rows: list[list[Any]]) -> dict[str, dict[str, Any]]:
    """The values of each series, by their label on the x axis."""
    names_at = _column_of_series_names(columns, rows)
    points: dict[str, dict[str, Any]] = {}
    for row in rows:
        label = as_label(row[0])
        if names_at is None:
            values = list(zip(columns[1:], row[1:], strict=True))
        else:
            values = [(as_label(row[names_at]), row[2 if names_at == 1 else 1])]
        for name, value in values:
            if label in points.setdefault(name, {}):
                raise InputError(f"'{label}' has several values for '{name}'. GROUP BY the first column.")
            points[name][label] = value
    return points if names_at is None else dict(sorted(points.items()))


def _column_of_series_names(columns: list[str], rows: list[list[Any]]) -> int | None:
    """None if each column after the first is a series of its own."""
    texts = [n for n in range(1, len(columns)) if any(not isinstance(row[n], int | float | None) for row in rows)]
    if not texts and len(columns) >= 2:
        return None
    if len(texts) == 1 and len(columns) == 3:
        return texts[0]
    raise InputError(
        f"The columns ({', '.join(columns)}) do not fit a chart. Select a label and then numbers, "
        "or a label, a series name and one number."
    )


def _refuse_typed(result: QueryResult, typed: str, title: str) -> None:
    # Every session lists this tool at its start, and the figure check is slow to load.
    from agent.documents.figures import Evidence, check
    from agent.documents.figures.typed.taint import Typed

    written = Typed(typed)
    for row in result["rows"]:
        labels = [cell for cell in row if isinstance(cell, str)]
        for name, value in zip(result["columns"][1:], row[1:], strict=True):
            taint = written.taint(name, value, labels) if value and isinstance(value, int | float) else None
            if taint and taint.is_refused:
                raise InputError(f"The value {value:g} of '{name}' cannot be drawn. {taint.why}")
    evidence = Evidence()
    evidence.add_result(result, label="", origin="", typed=typed)
    for figure in check(title, evidence):
        if figure.status == "unsupported" and re.search(r"[%$€£]", figure.text):
            raise InputError(f"The title says {figure.text}, which is not in the result. Leave it out of the title.")
