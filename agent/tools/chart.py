"""`make_chart`: a bar or line chart of a query's result. The model chooses the query and never supplies a value."""

import io
import json
import math
import re
import textwrap
import threading
import warnings
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from agent.engine.files import write_atomically
from agent.engine.threads import in_thread
from agent.errors import InputError
from agent.tools import paths
from agent.tools.base import BaseTool, ToolResult
from agent.tools.conduct import Conduct, Does, Gives
from agent.tools.context import ToolContext, current_context
from agent.tools.query import Params, run_query

MAX_BARS, MAX_POINTS = 60, 5_000
COLOURS = ("#1f5fa8", "#e08a1e", "#2e9c7a", "#c2455a", "#7a5cb8", "#5ab0d8", "#8a6d3b", "#7b8794")
_INK, _SOFT, _LINE = "#1c2430", "#5b6675", "#dde2e9"
_DRAWING = threading.Lock()  # matplotlib's settings and font cache belong to the whole process


@dataclass(frozen=True, slots=True)
class Data:
    x: list[Any]
    series: dict[str, list[float]]  # NaN where there is no value


class MakeChartTool(BaseTool):
    name = "make_chart"
    conduct = Conduct(Does.COMPUTES, Gives.CHART, script="sql", needs_tables=True)
    description = (
        "Draw a PNG chart of a SQL SELECT over the input tables. The first column is the x axis and each number column "
        "a series; a second text column splits one number column into series. Show it with ![title](path)."
    )
    repeatable = True

    def input_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {
                "sql": {"type": "string"},
                "path": {"type": "string", "description": "Such as churn.png"},
                "title": {"type": "string", "maxLength": 200},
                "kind": {"type": "string", "enum": ["bar", "line"]},
                "params": {"type": ["array", "object", "null"]},
                "y_label": {"type": "string", "maxLength": 100},
            },
            "required": ["sql", "path", "title"],
            "additionalProperties": False,
        }

    async def execute(
        self, sql: str, path: str, title: str, kind: str = "bar", params: Params = None, y_label: str = ""
    ) -> ToolResult:
        context = current_context()
        try:
            place = paths.for_writing(context, path)
            if place.outside or place.path.suffix.lower() != ".png":
                raise InputError(f"A chart is a PNG file in the run's folder, which '{path}' is not. Try 'chart.png'.")
            if paths.as_shown(place.name) != place.name:
                raise InputError(f"No document can show {place.name!a}, which is not valid UTF-8. Try 'chart.png'.")
            own = replace(context, read={})
            result = await run_query(sql, params, own)
            context.read.update(own.read)
            if not own.read:
                raise InputError("The query reads no input table. A chart shows the data: SELECT from an input table.")
            data = _arrange(result["columns"], result["rows"], kind)
            await in_thread(_refuse_typed, data, result, f"{sql}\n{json.dumps(params, default=str)}", title)
            image = await in_thread(_draw, data, kind, title, result["columns"][0], y_label)
            await in_thread(_save, image, place, context)
        except InputError as error:
            return ToolResult(False, error=str(error))
        return ToolResult(True, {"path": place.name, **result})


def _save(image: bytes, place: paths.Place, context: ToolContext) -> None:
    with paths.CHANGING:
        place.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(place.path, image)
        context.note_changed(place.path)


def _arrange(columns: list[str], rows: list[list[Any]], kind: str) -> Data:
    if not rows:
        raise InputError("The query returned no rows, so there is nothing to draw. Check its filters.")
    texts = [n for n in range(1, len(columns)) if any(not isinstance(row[n], int | float | None) for row in rows)]
    if len(columns) < 2 or (texts and (len(texts), len(columns)) != (1, 3)):
        raise InputError(
            f"The columns ({', '.join(columns)}) do not fit a chart. Select a label and then numbers, "
            "or a label, a series name and one number."
        )
    points: dict[str, dict[str, Any]] = {}
    for row in rows:
        values = [(_name(row[texts[0]]), row[3 - texts[0]])] if texts else zip(columns[1:], row[1:], strict=True)
        for name, value in values:
            if _name(row[0]) in points.setdefault(name, {}):
                raise InputError(f"'{_name(row[0])}' has several values for '{name}'. GROUP BY the first column.")
            points[name][_name(row[0])] = value
    x = list({_name(row[0]): row[0] for row in rows}.values())
    most = MAX_BARS if kind == "bar" else MAX_POINTS
    if len(x) > most or len(points) > len(COLOURS):
        raise InputError(
            f"A {kind} chart shows at most {most:,} x values and {len(COLOURS)} series, and this has {len(x):,} and "
            f"{len(points)}. Group the data more coarsely or add a LIMIT."
        )
    # Without ORDER BY, groups come back in any order. Time must run forwards all the same.
    if _dates(x) or (kind == "line" and all(isinstance(value, int | float) for value in x)):
        x.sort()
    series = {
        name: [math.nan if (value := found.get(_name(label))) is None else float(value) for label in x]
        for name, found in (sorted(points.items()) if texts else points.items())
    }
    if not any(math.isfinite(value) for values in series.values() for value in values):
        raise InputError("Every value in the result is empty, so there is nothing to draw.")
    return Data(x, series)


def _refuse_typed(data: Data, result: dict[str, Any], typed: str, title: str) -> None:
    from agent.documents.figures import Evidence, check
    from agent.documents.figures.literals import analyse

    written = analyse(typed)
    for name, series in data.series.items():
        values = [value for value in series if value and math.isfinite(value)]
        echoed = [value for value in values if written.echoes(value)]
        # A small count may equal a bucket's width by chance.
        if echoed and (3 * len(echoed) >= len(values) or any(value > 31 or value % 1 for value in echoed)):
            raise InputError(f"The value {echoed[0]:g} of '{name}' was typed into the query. Compute it from a table.")
    evidence = Evidence()
    evidence.add_result(result, label="", origin="", typed=typed)
    for figure in check(title, evidence):
        if figure.status == "unsupported" and re.search(r"[%$€£]", figure.text):
            raise InputError(f"The title says {figure.text}, which is not in the result. Leave it out of the title.")


def _name(value: Any) -> str:
    text = "(blank)" if value is None or value == "" else str(value)
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def _dates(x: list[Any]) -> list[datetime] | None:
    if not all(isinstance(value, str) and re.match(r"\d{4}-\d\d(?:-\d\d|$)", value) for value in x):
        return None
    try:
        return [datetime.fromisoformat(value + "-01" * (len(value) == 7)).replace(tzinfo=None) for value in x]
    except ValueError:
        return None


def _short(value: float, digits: int = 3) -> str:
    size, suffix = next(((s, n) for s, n in ((1e9, "B"), (1e6, "M"), (1e3, "K")) if abs(value) >= max(s, 1e4)), (1, ""))
    scaled = value / size
    return (f"{scaled:,.0f}" if abs(scaled) >= 10 ** (digits - 1) else f"{scaled:.{digits}g}") + suffix


def _draw(data: Data, kind: str, title: str, x_name: str, y_label: str) -> bytes:
    import matplotlib.style
    from matplotlib.figure import Figure

    settings = {
        "text.parse_math": False,  # "$5 to $10" is text
        "font.size": 10,
        "text.color": _INK,
        **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _SOFT),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "axes.spines.bottom"), False),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
        "axes.axisbelow": True,
        "grid.color": _LINE,
    }
    with _DRAWING, matplotlib.style.context(["default", settings]), warnings.catch_warnings(action="ignore"):
        dates = _dates(data.x)
        monthly = dates and all(date.day == 1 and not date.hour for date in dates)
        labels = [f"{date:%b %Y}" for date in dates] if dates and monthly else [_name(value)[:60] for value in data.x]
        ordered = bool(dates) or all(isinstance(value, int | float) for value in data.x)
        sideways = kind == "bar" and not ordered and max(map(len, labels)) * len(labels) > 90
        height = 1.3 + len(labels) * (0.18 + 0.2 * len(data.series)) if sideways else 4
        figure = Figure(figsize=(8, min(max(height, 2.8), 14)), dpi=160, layout="constrained")
        axes = figure.subplots()
        values_axis = axes.xaxis if sideways else axes.yaxis
        # A rate between 0 and 1 under a label that says "%" would otherwise be read a hundred times too small.
        largest = max(abs(value) for values in data.series.values() for value in values if math.isfinite(value))
        fractions = largest <= 1 and all(re.search(r"(?i)rate|share|fraction", name) for name in data.series)
        fractions = fractions and not re.search(r"(?i)pct|percent|%", " ".join(data.series))

        def shown(value: float, digits: int = 3) -> str:
            if not math.isfinite(value):
                return ""
            if fractions:
                return f"{value:.{1 if largest > 0.1 else 2}%}" if digits == 3 else f"{value * 100:g}%"
            return _short(value, digits)

        if kind == "bar":
            drawn = _bars(axes, data, labels, sideways, shown)
        else:
            drawn = _lines(axes, data, labels, dates or (data.x if ordered else None))
        values_axis.set_major_formatter(lambda value, _: shown(value, 6))
        values_axis.grid(True)
        only = next(iter(data.series)) if len(data.series) == 1 else ""
        values_axis.set_label_text(_name(y_label) if y_label else only.replace("_", " "))
        if ordered and not dates:
            axes.set_xlabel(x_name.replace("_", " "))
        figure.suptitle(textwrap.fill(_name(title), 70), x=0.01, ha="left", fontsize=13, fontweight="bold")
        if not only:
            names = [name.replace("_", " ")[:40] for name in data.series]
            figure.legend(drawn, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def _bars(axes: Any, data: Data, labels: list[str], sideways: bool, shown: Any) -> list[Any]:
    count = len(data.series)
    width = (0.6 if count == 1 else 0.8) / count
    drawn = []
    for index, values in enumerate(data.series.values()):
        centres = [position + (index - (count - 1) / 2) * width for position in range(len(labels))]
        drawn.append((axes.barh if sideways else axes.bar)(centres, values, width * 0.94, color=COLOURS[index]))
        if len(labels) * count <= (40 if sideways else 14):
            axes.bar_label(drawn[-1], list(map(shown, values)), padding=3, fontsize=9)
    (axes.axvline if sideways else axes.axhline)(0, color=_SOFT, linewidth=0.8)
    if sideways:
        axes.set_yticks(range(len(labels)), labels)
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.02)
    else:
        _label_x(axes, labels)
        axes.margins(y=0.1)
    return drawn


def _lines(axes: Any, data: Data, labels: list[str], positions: list[Any] | None) -> list[Any]:
    from matplotlib.dates import ConciseDateFormatter

    x = positions or list(range(len(labels)))
    marker = "o" if len(x) <= 36 else None
    drawn = [
        axes.plot(x, values, color=colour, linewidth=2, marker=marker, markersize=4)[0]
        for values, colour in zip(data.series.values(), COLOURS, strict=False)
    ]
    if not positions or (len(x) <= 24 and not isinstance(x[0], float)):
        _label_x(axes, labels, x)
    elif isinstance(x[0], datetime):
        concise = ConciseDateFormatter(axes.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(concise)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0), max(high * 1.05, 0))  # from zero, so that a small change looks small
    return drawn


def _label_x(axes: Any, labels: list[str], positions: list[Any] | None = None) -> None:
    every = math.ceil(len(labels) * (max(map(len, labels)) + 2) / 100) if len(labels) > 6 else 1
    axes.set_xticks((positions or range(len(labels)))[::every], labels[::every])
