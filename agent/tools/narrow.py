"""`measure` as a small model sees it: a schema in which only real columns and real values can be named."""

from typing import Any

from agent.documents.metrics.compiler import OPERATORS
from agent.documents.tables import Table

MOST_TABLES = 6
MOST_COLUMNS = 150


def closed(properties: dict[str, Any], *optional: str) -> dict[str, Any]:
    """An object with these properties and no others, in this order."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def phrase(longest: int) -> dict[str, Any]:
    """One short sentence, which ends at its first full stop."""
    return {"type": "string", "pattern": rf'^[A-Z][^"\\\n.]{{3,{longest}}}\.?$'}


def measure_schema(tables: list[Table]) -> dict[str, Any]:
    return {"anyOf": [form for table in tables[:MOST_TABLES] for form in _forms(table, named=len(tables) > 1)]}


def _forms(table: Table, named: bool) -> list[dict[str, Any]]:
    columns = table.columns[:MOST_COLUMNS]
    numbers = {"enum": [column.name for column in columns if column.kind in ("integer", "number")]}
    every = {"enum": [column.name for column in columns]}
    listed = [column for column in columns if 0 < column.distinct <= len(column.common)]
    tests = [{"column": {"const": c.name}, "value": {"enum": list(c.common)}} for c in listed]
    if numbers["enum"]:
        tests.append({"column": numbers, "op": {"enum": list(OPERATORS)}, "value": {"type": "number"}})
    forms: list[dict[str, Any]] = [{"statistic": {"const": "count"}}]
    forms.append({"statistic": {"enum": ["count_distinct", "count_missing"]}, "column": every})
    forms += [{"statistic": {"const": "share"}} | test for test in tests]
    if numbers["enum"]:
        forms.append(
            {"statistic": {"enum": ["mean", "median", "sum", "min", "max", "std", "skewness"]}, "column": numbers}
        )
        forms.append({"statistic": {"const": "correlation"}, "column": numbers, "other": numbers})
    rest = {"by": every, "decimals": {"enum": [0, 1, 2, 3, 4]}}
    if tests:
        rest = {"where": {"type": "array", "items": {"anyOf": [*map(closed, tests)]}, "maxItems": 2}} | rest  # type: ignore[assignment]
    first = {"table": {"const": table.name}} if named else {}
    return [closed(first | form | rest, *rest) for form in forms]
