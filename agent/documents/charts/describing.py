"""A chart in words, for a reader who cannot see it."""

from agent.documents.charts.chart import Chart, Kind, Values
from agent.documents.charts.numbers import Numbers

MOST_LISTED = 8
NAMES = {
    Kind.BAR: "Bar chart",
    Kind.LINE: "Line chart",
    Kind.STACKED: "Stacked bar chart",
    Kind.WATERFALL: "Waterfall chart",
    Kind.AGAINST_PLAN: "Bar chart against plan",
    Kind.HEATMAP: "Heat map",
}


def alternative_text(chart: Chart, caption: str = "") -> str:
    numbers, labels, names = Numbers.of(chart), chart.labels, chart.names
    opening = f"{NAMES[chart.kind]}: {(caption or chart.title).rstrip('.')}"
    if numbers.axis_title:
        opening += f" ({numbers.axis_title})"
    if chart.kind is Kind.HEATMAP:
        span = f"{numbers.text(min(chart.values))} to {numbers.text(max(chart.values))}"
        return f"{opening}. Rows {labels[0]} to {labels[-1]}, columns {names[0]} to {names[-1]}, values {span}."
    said = [f"{name}: {_series(chart, values)}." for name, values in zip(names, chart.series.values(), strict=True)]
    return " ".join([f"{opening}.", *said])


def _series(chart: Chart, values: Values) -> str:
    numbers = Numbers.of(chart)
    points = [(value, label) for value, label in zip(values, chart.labels, strict=True) if value is not None]

    def point(value: float, label: str) -> str:
        return f"{label} {numbers.text(value)}"

    if not points:
        return "no values"
    if chart.positions and len(points) > 2:
        return f"from {point(*points[0])} to {point(*points[-1])}"
    if len(points) > MOST_LISTED:
        return f"highest {point(*max(points))}, lowest {point(*min(points))}"
    return ", ".join(point(*one) for one in points)
