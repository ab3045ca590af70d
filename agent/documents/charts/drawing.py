"""Draws a chart as a picture. The same chart gives the same bytes."""

import io
import math
import textwrap
import threading
import warnings
from datetime import datetime
from functools import cache
from importlib import util
from pathlib import Path
from typing import Any

from agent.documents.charts import style
from agent.documents.charts.carrying import with_chart
from agent.documents.charts.chart import Chart, Kind, Values, are_numbers, as_label
from agent.documents.charts.numbers import Numbers

_COLOURS = [f"#{colour}" for colour in style.COLOURS]
_INK, _SOFT = f"#{style.INK}", f"#{style.SOFT}"
_SETTINGS = {
    "text.parse_math": False,  # "$5 to $10" is text
    "font.size": 10,
    "text.color": _INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _SOFT),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "axes.spines.bottom"), False),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    "axes.axisbelow": True,
    "grid.color": f"#{style.LINE}",
    "svg.hashsalt": "chart",
}
# For scripts that matplotlib's own font lacks, on Linux, macOS and Windows.
_OTHER_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai", "Arial Unicode MS"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),
)
_DRAWING = threading.Lock()  # matplotlib's settings and font cache belong to the whole process


def as_png(chart: Chart) -> bytes:
    return with_chart(_saved(chart, "png", {"Software": None}), chart)


def as_svg(chart: Chart) -> bytes:
    """Its letters are outlines, so it needs no font."""
    return _saved(chart, "svg", {"Creator": None, "Date": None})


def fonts_folder() -> Path:
    """Where the charts' typeface, DejaVu Sans, is. It comes with matplotlib, which is slow to import."""
    matplotlib = util.find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"


def _saved(chart: Chart, suffix: str, metadata: dict[str, None]) -> bytes:
    import matplotlib.style

    image = io.BytesIO()
    with (
        _DRAWING,
        warnings.catch_warnings(action="ignore"),
        matplotlib.style.context(["default", _SETTINGS | {"font.family": _fonts()}]),
    ):
        _figure(chart).savefig(image, format=suffix, metadata=metadata)
    return image.getvalue()


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return ["DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed)]


def _figure(chart: Chart) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, min(max(_height(chart), 2.8), 14)), dpi=160, layout="constrained")
    axes, numbers = figure.subplots(), Numbers.of(chart)
    figure.suptitle(textwrap.fill(as_label(chart.title), 70), x=0.01, ha="left", fontsize=12, fontweight="bold")
    if chart.kind is Kind.HEATMAP:
        _heat_map(axes, chart, numbers)
        return figure
    values_axis = axes.xaxis if chart.is_sideways else axes.yaxis
    values_axis.set_major_formatter(lambda value, _: numbers.on_axis(value))
    values_axis.grid(True)
    values_axis.set_label_text(numbers.axis_title)
    drawn = _DRAWERS[chart.kind](axes, chart, numbers)
    if are_numbers(chart.x):
        axes.set_xlabel(chart.x_name.replace("_", " "))
    if len(drawn) > 1:
        names = [name[:40] for name in chart.names]
        figure.legend(drawn, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return figure


def _height(chart: Chart) -> float:
    """In inches."""
    if chart.kind is Kind.HEATMAP:
        return 1.1 + 0.26 * len(chart.x)
    if chart.is_sideways:
        return 1.3 + len(chart.x) * (0.18 + 0.2 * (len(chart.series) if chart.kind is Kind.BAR else 1))
    return 3.6


def _gapped(values: Values) -> list[float]:
    return [math.nan if value is None else value for value in values]


def _bars(axes: Any, chart: Chart, numbers: Numbers) -> list[Any]:
    count, draw = len(chart.series), axes.barh if chart.is_sideways else axes.bar
    width = (0.6 if count == 1 else 0.8) / count
    drawn = []
    for index, values in enumerate(chart.series.values()):
        centres = [position + (index - (count - 1) / 2) * width for position in range(len(values))]
        drawn.append(draw(centres, _gapped(values), width * 0.94, color=_COLOURS[index]))
        if style.shows_values(chart):
            axes.bar_label(drawn[-1], [*map(numbers.text, values)], padding=3, fontsize=8.5)
    _label_bars(axes, chart)
    return drawn


def _stacked(axes: Any, chart: Chart, numbers: Numbers) -> list[Any]:
    """What is below zero is stacked downwards."""
    draw, places = axes.barh if chart.is_sideways else axes.bar, range(len(chart.x))
    reached = [{True: 0.0, False: 0.0} for _ in places]
    drawn = []
    for series, colour in zip(chart.series.values(), _COLOURS, strict=False):
        values = [value or 0 for value in series]
        starts = [ends[value >= 0] for ends, value in zip(reached, values, strict=True)]
        drawn.append(draw(places, values, 0.6, starts, color=colour))
        for ends, value in zip(reached, values, strict=True):
            ends[value >= 0] += value
    axes.use_sticky_edges = min(chart.values) >= 0
    _label_bars(axes, chart)
    return drawn


def _against_plan(axes: Any, chart: Chart, numbers: Numbers) -> list[Any]:
    actual, plan = chart.series.values()
    places = range(len(actual))
    bars = axes.bar(places, _gapped(actual), 0.86 if len(actual) > 8 else 0.6, color=_COLOURS[0])
    line = "--" if chart.positions else "none"
    (marks,) = axes.plot(places, _gapped(plan), color=_COLOURS[1], linestyle=line, linewidth=1.6, marker="D")
    if style.shows_values(chart):
        for place, value in enumerate(actual):
            _write_above(axes, numbers.text(value), place, 0, "white")
    _label_bars(axes, chart)
    return [bars, marks]


def _waterfall(axes: Any, chart: Chart, numbers: Numbers) -> list[Any]:
    steps, places = chart.steps, range(len(chart.x))
    colours = [_COLOURS[0] if one.is_total else f"#{style.GAIN if one.value >= 0 else style.LOSS}" for one in steps]
    bars = axes.bar(places, [one.value for one in steps], 0.6, [one.start for one in steps], color=colours)
    axes.hlines(
        [one.end for one in steps[:-1]],
        [at + 0.3 for at in places[:-1]],
        [at - 0.3 for at in places[1:]],
        _SOFT,
        linewidth=0.8,
    )
    if style.shows_values(chart):
        for place, step in enumerate(steps):
            _write_above(axes, numbers.text(step.value, is_signed=not step.is_total), place, max(step.start, step.end))
    levels = [level for step in steps for level in (step.start, step.end)]
    low, high = chart.floor or min(levels), max(levels)
    axes.set_ylim(low, high + ((high - low) * 0.12 or 1))
    if chart.floor:
        axes.set_xlabel(style.CUT_AXIS, loc="left", fontsize=8.5)
    _label_every_bar(axes, chart.labels)
    return [bars]


def _write_above(axes: Any, text: str, x: float, y: float, colour: str = _INK) -> None:
    axes.annotate(
        text, (x, y), (0, 3), color=colour, textcoords="offset points", ha="center", va="bottom", fontsize=8.5
    )


def _lines(axes: Any, chart: Chart, numbers: Numbers) -> list[Any]:
    from matplotlib.dates import ConciseDateFormatter

    positions = chart.positions
    x = positions or list(range(len(chart.x)))
    marker = "o" if len(x) <= 36 else None
    drawn = [
        axes.plot(x, _gapped(values), color=colour, linewidth=2, marker=marker, markersize=4)[0]
        for values, colour in zip(chart.series.values(), _COLOURS, strict=False)
    ]
    if not positions or (len(x) <= 24 and not isinstance(x[0], float)):
        _label_x(axes, chart.labels, x)
    elif isinstance(x[0], datetime):
        concise = ConciseDateFormatter(axes.xaxis.get_major_locator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(concise)
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, 0), max(high * 1.05, 0))  # from zero, so that a small change looks small
    return drawn


def _heat_map(axes: Any, chart: Chart, numbers: Numbers) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("tints", ["white", _COLOURS[0]])
    cells = [*map(_gapped, style.tints(chart))]
    axes.pcolormesh(cells, cmap=colours, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    size = min(8.5, 105 / len(chart.series))
    if size >= 5:
        for column, values in enumerate(chart.series.values()):
            for row, value in enumerate(values):
                axes.text(column + 0.5, row + 0.5, numbers.text(value), ha="center", va="center", fontsize=size)
    names = [
        textwrap.fill(name, max(int(85 / len(chart.series)), 4), max_lines=3, placeholder="…") for name in chart.names
    ]
    axes.set_xticks([at + 0.5 for at in range(len(names))], names, fontsize=max(size, 5))
    axes.set_yticks([at + 0.5 for at in range(len(chart.x))], chart.labels, fontsize=8.5)
    axes.set_ylabel(chart.x_name.replace("_", " "))
    axes.xaxis.tick_top()
    axes.invert_yaxis()


def _label_bars(axes: Any, chart: Chart) -> None:
    (axes.axvline if chart.is_sideways else axes.axhline)(0, color=_SOFT, linewidth=0.8)
    if chart.is_sideways:
        axes.set_yticks(range(len(chart.x)), chart.labels)
        axes.invert_yaxis()
        axes.margins(x=0.12, y=0.02)
        return
    if chart.positions:
        _label_x(axes, chart.labels)
    else:
        _label_every_bar(axes, chart.labels)
    axes.margins(y=0.12, x=0.02)


def _label_every_bar(axes: Any, labels: list[str]) -> None:
    """A name cannot be told from its neighbours, as a date can."""
    room = 96 // len(labels)
    if room >= max(len(word) for label in labels for word in label.split() or [""]):
        axes.set_xticks(range(len(labels)), [textwrap.fill(label, room) for label in labels], fontsize=9)
    else:
        short = [label if len(label) <= 20 else f"{label[:19]}…" for label in labels]
        axes.set_xticks(range(len(labels)), short, fontsize=8, rotation=45, ha="right", rotation_mode="anchor")


def _label_x(axes: Any, labels: list[str], positions: list[Any] | None = None) -> None:
    """Counted from the last, which is the one that a reader looks for."""
    if len(labels) > 6:
        labels = [label.replace(" ", "\n", 1) for label in labels]  # a month above its year
    every = math.ceil(len(labels) * (max(len(line) for label in labels for line in label.split("\n")) + 2) / 90)
    first = (len(labels) - 1) % every
    axes.set_xticks((positions or range(len(labels)))[first::every], labels[first::every])


_DRAWERS = {
    Kind.BAR: _bars,
    Kind.LINE: _lines,
    Kind.STACKED: _stacked,
    Kind.WATERFALL: _waterfall,
    Kind.AGAINST_PLAN: _against_plan,
}
