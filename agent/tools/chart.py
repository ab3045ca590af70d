"""`make_chart`: a chart of a query's result. The model chooses the query and never supplies a value."""

import json
import re
from dataclasses import replace
from typing import Any, ClassVar

from agent.documents.charts.arranging import arrange
from agent.documents.charts.chart import Chart, Kind
from agent.documents.charts.drawing import as_png
from agent.documents.sql import Params
from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import paths
from agent.tools.builtin import BuiltinTool, text
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query import QueryResult, run_query


class MakeChartTool(BuiltinTool):
    name = "make_chart"
    conduct = Conduct(Does.COMPUTES, Gives.CHART, script="sql", needs_tables=True)
    description = (
        "Draw a PNG chart of a SQL SELECT over the input tables. The first column is the x axis and each number column "
        "a series; a second text column splits one number column into series. Show it with ![title](path). "
        "A waterfall takes an opening value and signed steps; against_plan, actual and plan."
    )
    repeatable = True
    properties: ClassVar = {
        "sql": {"type": "string"},
        "path": text("Such as churn.png"),
        "title": {"type": "string", "maxLength": 200},
        "kind": {"type": "string", "enum": [kind.value for kind in Kind]},
        "params": {"type": ["array", "object", "null"]},
        "y_label": text("Or the unit, such as USD or %") | {"maxLength": 100},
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
        files = ", ".join(name.removeprefix("input:") for name in own.read if name.startswith("input:"))
        chart = arrange(Kind(kind), title, result["columns"], result["rows"], y_label, files)
        await in_thread(_refuse_typed, result, f"{sql}\n{json.dumps(params, default=str)}", title)
        await in_thread(save_chart, chart, place, context)
        return {"path": place.name, **result}


def place_for_chart(path: str, context: ToolContext) -> paths.Place:
    place = paths.for_writing(context, path)
    if place.outside or place.path.suffix.lower() != ".png":
        raise InputError(f"A chart is a PNG file in the run's folder, which '{path}' is not. Try 'chart.png'.")
    if paths.as_shown(place.name) != place.name:
        raise InputError(f"No document can show {place.name!a}, which is not valid UTF-8. Try 'chart.png'.")
    return place


def save_chart(chart: Chart, place: paths.Place, context: ToolContext) -> None:
    """Blocking."""
    image = as_png(chart)
    with paths.CHANGING:
        place.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place.path, image)
        context.note_changed(place.path)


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
