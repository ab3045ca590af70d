"""From a metric's description, in any of its forms, to its SQL and its definition."""

from typing import Any

from agent.documents.metrics.builder import Builder, Metric
from agent.documents.metrics.formula import compile_formula
from agent.documents.metrics.statistics import STATISTICS
from agent.documents.periods import parse_period
from agent.documents.readings.propose import Decided, read_tables
from agent.documents.tables import Table
from agent.errors import InputError, nearest


def one_each(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """A description that lists several statistics, as one description for each."""
    listed = spec.get("statistic")
    if not isinstance(listed, list):
        return [spec]
    return [spec | {"statistic": name} | ({"name": None, "chart": None} if len(listed) > 1 else {}) for name in listed]


def compile_metric(spec: dict[str, Any], tables: list[Table], decided: Decided | None = None) -> Metric:
    """Blocking. Raises InputError, naming the nearest valid table or column."""
    period = parse_period(spec["period"]) if spec.get("period") else None
    if spec.get("sql"):
        if missing := [key for key in ("name", "definition") if not spec.get(key)]:
            raise InputError(f"A metric with its own sql also needs its {' and '.join(missing)}.")
        bounded = period is not None and "$period_" in spec["sql"]
        unit = spec.get("unit", "")
        if isinstance(unit, dict):
            unit = next(iter(unit.values())) if len(set(unit.values())) == 1 else ""
        metric = Metric(spec["name"], spec["sql"], spec["definition"], unit, str(period) if bounded else "")
        metric.left_out = spec.get("left_out", "")
        metric.params = {"period_start": str(period.start), "period_end": str(period.end)} if period else {}
        return metric
    by_name = {table.name.lower(): table for table in tables}
    name = str(spec.get("table") or (tables[0].name if len(tables) == 1 else "")).lower()
    if name not in by_name:
        raise InputError(f"There is no table '{name}'.{nearest(name, by_name) or ' Give a file with --input.'}")
    if "formula" not in spec and spec.get("statistic") not in STATISTICS:
        raise InputError(f"Give a statistic ({', '.join(STATISTICS)}), a formula, or sql with a name and a definition.")
    (understood,) = read_tables([by_name[name]], decided or Decided())
    if "formula" in spec:
        return compile_formula(spec, understood, period)
    return Builder(spec, understood, period).build()
