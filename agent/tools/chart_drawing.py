"""Draws a bar or line chart as a PNG. The same data gives the same bytes."""

import io
import math
import re
import textwrap
import threading
import warnings
from dataclasses import dataclass
from datetime import datetime
from typing import Any

COLOURS = ("#1f5fa8", "#e08a1e", "#2e9c7a", "#c2455a", "#7a5cb8", "#5ab0d8", "#8a6d3b", "#7b8794")
_INK, _SOFT, _LINE = "#1c2430", "#5b6675", "#dde2e9"
_SETTINGS = {
    "text.parse_math": False,  # "$5 to $10" is text
    "font.size": 10,
    "text.color": _INK,
    **dict.fromkeys(("axes.labelcolor", "xtick.color", "ytick.color"), _SOFT),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left", "axes.spines.bottom"), False),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    "axes.axisbelow": True,
    "grid.color": _LINE,
}
_DRAWING = threading.Lock()  # matplotlib's settings and font cache belong to the whole process


@dataclass(frozen=True, slots=True)
class ChartData:
    x: list[Any]
    series: dict[str, list[float]]  # NaN where there is no value

    @property
    def positions(self) -> list[Any] | None:
        """The x values as dates or numbers. None if they are only labels."""
        if dates := as_dates(self.x):
            return dates
        return self.x if are_numbers(self.x) else None


def as_label(value: Any) -> str:
    text = "(blank)" if value is None or value == "" else str(value)
    return " ".join("".join(character if character.isprintable() else " " for character in text).split())


def are_numbers(x: list[Any]) -> bool:
    return all(isinstance(value, int | float) for value in x)


def as_dates(x: list[Any]) -> list[datetime] | None:
    """A month stands for its first day."""
    if not all(isinstance(value, str) and re.match(r"\d{4}-\d\d(?:-\d\d|$)", value) for value in x):
        return None
    days = [f"{value}-01" if len(value) == len("2026-01") else value for value in x]
    try:
        return [datetime.fromisoformat(day).replace(tzinfo=None) for day in days]
    except ValueError:
        return None


def draw(data: ChartData, kind: str, title: str, x_name: str, y_label: str) -> bytes:
    import matplotlib.style

    with _DRAWING, matplotlib.style.context(["default", _SETTINGS]), warnings.catch_warnings(action="ignore"):
        image = io.BytesIO()
        _figure(data, kind, title, x_name, y_label).savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def _figure(data: ChartData, kind: str, title: str, x_name: str, y_label: str) -> Any:
    from matplotlib.figure import Figure

    labels, numbers = _x_labels(data), _NumberFormat(data)
    sideways = kind == "bar" and not data.positions and max(map(len, labels)) * len(labels) > 90
    height = 1.3 + len(labels) * (0.18 + 0.2 * len(data.series)) if sideways else 4
    figure = Figure(figsize=(8, min(max(height, 2.8), 14)), dpi=160, layout="constrained")
    axes = figure.subplots()
    drawn = _bars(axes, data, labels, sideways, numbers) if kind == "bar" else _lines(axes, data, labels)

    only_series = next(iter(data.series)) if len(data.series) == 1 else ""
    values_axis = axes.xaxis if sideways else axes.yaxis
    values_axis.set_major_formatter(lambda value, _: numbers.on_axis(value))
    values_axis.grid(True)
    values_axis.set_label_text(as_label(y_label) if y_label else only_series.replace("_", " "))
    if are_numbers(data.x):
        axes.set_xlabel(x_name.replace("_", " "))
    figure.suptitle(textwrap.fill(as_label(title), 70), x=0.01, ha="left", fontsize=13, fontweight="bold")
    if not only_series:
        names = [name.replace("_", " ")[:40] for name in data.series]
        figure.legend(drawn, names, loc="outside lower center", ncols=min(len(names), 4), frameon=False)
    return figure


def _x_labels(data: ChartData) -> list[str]:
    dates = as_dates(data.x)
    if dates and all(date.day == 1 and not date.hour for date in dates):
        return [f"{date:%b %Y}" for date in dates]
    return [as_label(value)[:60] for value in data.x]


class _NumberFormat:
    """Rates between 0 and 1 are shown as percentages. Under a label that says "%" they would look 100 times smaller."""

    def __init__(self, data: ChartData) -> None:
        self._largest = max(abs(value) for values in data.series.values() for value in values if math.isfinite(value))
        are_rates = all(re.search(r"(?i)rate|share|fraction", name) for name in data.series)
        are_percentages = re.search(r"(?i)pct|percent|%", " ".join(data.series))
        self._are_fractions = self._largest <= 1 and are_rates and not are_percentages

    def on_bar(self, value: float) -> str:
        if not math.isfinite(value):
            return ""
        if not self._are_fractions:
            return _short(value, 3)
        return f"{value:.1%}" if self._largest > 0.1 else f"{value:.2%}"

    def on_axis(self, value: float) -> str:
        if not math.isfinite(value):
            return ""
        return f"{value * 100:g}%" if self._are_fractions else _short(value, 6)


def _short(value: float, digits: int) -> str:
    for least, unit, suffix in ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "K")):
        if abs(value) >= least:
            return _rounded(value / unit, digits) + suffix
    return _rounded(value, digits)


def _rounded(value: float, digits: int) -> str:
    return f"{value:,.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def _bars(axes: Any, data: ChartData, labels: list[str], sideways: bool, numbers: _NumberFormat) -> list[Any]:
    count = len(data.series)
    width = (0.6 if count == 1 else 0.8) / count
    drawn = []
    for index, values in enumerate(data.series.values()):
        centres = [position + (index - (count - 1) / 2) * width for position in range(len(labels))]
        drawn.append((axes.barh if sideways else axes.bar)(centres, values, width * 0.94, color=COLOURS[index]))
        if len(labels) * count <= (40 if sideways else 14):
            axes.bar_label(drawn[-1], list(map(numbers.on_bar, values)), padding=3, fontsize=9)
    (axes.axvline if sideways else axes.axhline)(0, color=_SOFT, linewidth=0.8)
    if sideways:
        axes.set_yticks(range(len(labels)), labels)
        axes.invert_yaxis()
        axes.margins(x=0.1, y=0.02)
    else:
        _label_x(axes, labels)
        axes.margins(y=0.1)
    return drawn


def _lines(axes: Any, data: ChartData, labels: list[str]) -> list[Any]:
    from matplotlib.dates import ConciseDateFormatter

    positions = data.positions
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
