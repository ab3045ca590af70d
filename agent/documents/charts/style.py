"""The one look of every chart, whatever draws it."""

from agent.documents.charts.chart import Chart, Kind

COLOURS = ("1F5FA8", "E08A1E", "2E9C7A", "C2455A", "7A5CB8", "5AB0D8", "8A6D3B", "7B8794")
INK, SOFT, LINE = "1C2430", "5B6675", "DDE2E9"
GAIN, LOSS = "2E9C7A", "C2455A"
CUT_AXIS = "The axis does not start at zero"
LOWEST_BAR = 0.15  # the share of the highest value that a bar needs to hold its label
DEEPEST_TINT = 0.55  # of a heat map's colour, so that dark text can be read on every cell


def shows_values(chart: Chart) -> bool:
    """Whether there is room to write each bar's value."""
    if chart.kind in (Kind.LINE, Kind.STACKED):
        return False
    if chart.kind is Kind.AGAINST_PLAN:  # they stand inside the bars, clear of the plan's marks
        actual = [value for value in next(iter(chart.series.values())) if value is not None]
        if min(actual, default=0) < max(chart.values) * LOWEST_BAR:
            return False
    bars = len(chart.x) * (len(chart.series) if chart.kind is Kind.BAR else 1)
    return bars <= (40 if chart.is_sideways else 14)


def tints(chart: Chart) -> list[list[float | None]]:
    """How much colour each cell of a heat map has, row by row."""
    low, high = min(chart.values), max(chart.values)

    def tint(value: float | None) -> float | None:
        return None if value is None else 0.06 + (DEEPEST_TINT - 0.06) * (value - low) / (high - low or 1)

    return [[*map(tint, row)] for row in zip(*chart.series.values(), strict=True)]
