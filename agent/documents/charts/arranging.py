"""A chart from the columns and rows of a result."""

import math
import re
from typing import Any

from agent.documents.charts.chart import Chart, Kind, Values, are_numbers, as_dates, as_label, totals_among
from agent.errors import InputError

TOTAL = "Total"


def arrange(
    kind: Kind, title: str, columns: list[str], rows: list[list[Any]], unit: str = "", source: str = ""
) -> Chart:
    """With no `unit`, a single series gives its name to the axis."""
    if not rows:
        raise InputError("The query returned no rows, so there is nothing to draw. Check its filters.")
    points = _points(columns, rows, kind)
    x = list({as_label(row[0]): _as_x(row[0]) for row in rows}.values())
    # Without ORDER BY, groups come back in any order. Time must run forwards all the same.
    if as_dates(x) or (kind in (Kind.LINE, Kind.HEATMAP) and are_numbers(x)):
        x.sort()
    series = {name: [_as_float(found.get(as_label(value))) for value in x] for name, found in points.items()}
    if _are_fractions(series):
        series = {name: [value and value * 100 for value in values] for name, values in series.items()}
        unit = "%"
    if not unit and len(series) == 1:
        unit = next(iter(series)).replace("_", " ")
    totals = []
    if kind is Kind.WATERFALL and len(series) == 1:
        (values,) = series.values()
        totals = totals_among(values)
        if totals[-1] != len(values) - 1:
            x.append(TOTAL)
            values.append(sum(value or 0 for value in values[totals[-1] :]))
            totals.append(len(values) - 1)
    return Chart(kind, as_label(title), x, series, unit.strip(), as_label(columns[0]), totals, source)


def _as_x(value: Any) -> Any:
    is_a_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    return value if is_a_number else as_label(value)


def _as_float(value: float | None) -> float | None:
    return float(value) if value is not None and math.isfinite(value) else None


def _are_fractions(series: dict[str, Values]) -> bool:
    """Rates between 0 and 1 are shown as percentages. Under a label that says "%" they would look 100 times smaller."""
    are_rates = all(re.search(r"(?i)rate|share|fraction", name) for name in series)
    are_percentages = re.search(r"(?i)pct|percent|%", " ".join(series))
    are_small = all(abs(value or 0) <= 1 for values in series.values() for value in values)
    return are_small and are_rates and not are_percentages


def _points(columns: list[str], rows: list[list[Any]], kind: Kind) -> dict[str, dict[str, Any]]:
    """The values of each series, by their label on the x axis."""
    names_at = _column_of_series_names(columns, rows)
    if kind is Kind.HEATMAP and names_at is None and len(columns) == 3 and len({row[0] for row in rows}) < len(rows):
        names_at = 1  # its columns are numbered, as a cohort's months are
    points: dict[str, dict[str, Any]] = {}
    for row in rows:
        label = as_label(row[0])
        if names_at is None:
            values = list(zip(map(as_label, columns[1:]), row[1:], strict=True))
        else:
            values = [(as_label(row[names_at]), row[2 if names_at == 1 else 1])]
        for name, value in values:
            if label in points.setdefault(name, {}):
                raise InputError(f"'{label}' has several values for '{name}'. GROUP BY the first column.")
            points[name][label] = value
    return points if names_at is None else {name: points[name] for name in sorted(points, key=_in_counting_order)}


def _in_counting_order(name: str) -> list[str]:
    """ "Month 2" comes before "Month 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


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
