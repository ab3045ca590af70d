"""The schema of `measure` for a small model. Every choice that a schema leaves out is a mistake that cannot be made.

It is narrowed to real columns and real values and, where the question names some, to those.
"""

from typing import Any

from agent.documents.metrics.compiler import OPERATORS
from agent.documents.tables import Table
from agent.executor.schemas import closed
from agent.small import mentions
from agent.small.mentions import MOST_COLUMNS, columns_in, is_number

MOST_TABLES = 6
OF_NUMBERS = ("mean", "median", "sum", "min", "max", "std", "skewness")


def measure_schema(tables: list[Table], question: str) -> dict[str, Any]:
    forms = [form for table in _tables(tables, question) for form in _forms(table, question, named=len(tables) > 1)]
    return {"anyOf": forms}


def outline(tables: list[Table], question: str) -> str:
    """The columns that the schema offers, which is all of the profile that the model needs."""
    lines = []
    for table in _tables(tables, question):
        columns = columns_in(table, question) or table.columns[:MOST_COLUMNS]
        described = (f"{c.name} ({'/'.join(map(str, c.common)) if 0 < c.distinct <= 4 else c.kind})" for c in columns)
        lines.append(f"Table {table.name}: {', '.join(described)}")
    return "\n".join(lines)


def _tables(tables: list[Table], question: str) -> list[Table]:
    return ([table for table in tables if columns_in(table, question)] or tables)[:MOST_TABLES]


def _forms(table: Table, question: str, named: bool) -> list[dict[str, Any]]:
    mentioned, every = columns_in(table, question), table.columns[:MOST_COLUMNS]
    wanted = mentions.statistics_in(question)
    tests: list[dict[str, Any]] = []
    for column in mentioned:
        if values := mentions.values_in(column, question):
            tests.append({"column": {"const": column.name}, "value": {"enum": values}})
        elif is_number(column) and (bounds := mentions.bounds_in(column, question)):
            tests.append({"column": {"const": column.name}, "op": {"enum": list(OPERATORS)}, "value": {"enum": bounds}})
    numbers = [column.name for column in mentioned if is_number(column)]
    if len(numbers) < 1 + (wanted == ["correlation"]):
        numbers = [column.name for column in every if is_number(column)]
    forms = _shapes(wanted, numbers, [column.name for column in mentioned or every], tests)
    forms = forms or _shapes(list(mentions.CUES), numbers, [column.name for column in every], tests)
    first = {"table": {"const": table.name}} if named else {}
    by = {"by": {"enum": groups}} if (groups := mentions.groups_in(mentioned, question)) else {}
    last = {} if (places := mentions.decimals_in(question)) is None else {"decimals": {"const": places}}
    optional = [_where(form, tests) | by for form in forms]
    return [closed(first | form | more | last, *more) for form, more in zip(forms, optional, strict=True)]


def _where(form: dict[str, Any], tests: list[dict[str, Any]]) -> dict[str, Any]:
    """A small model uses every option that it is given, so it gets no filter on the very column that it measures."""
    measured = [form.get(key, {}) for key in ("column", "other")]
    own = [
        part.get("const") or part["enum"][0] for part in measured if "const" in part or len(part.get("enum", ())) == 1
    ]
    if not (others := [closed(test) for test in tests if test["column"]["const"] not in own]):
        return {}
    return {"where": {"type": "array", "items": {"anyOf": others}, "maxItems": min(len(others), 2)}}


def _shapes(
    wanted: list[str], numbers: list[str], columns: list[str], tests: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    shapes: list[dict[str, Any]] = [{"statistic": {"const": "count"}}] if "count" in wanted else []
    if counts := [name for name in ("count_distinct", "count_missing") if name in wanted]:
        shapes.append({"statistic": {"enum": counts}, "column": {"enum": columns}})
    if "share" in wanted:
        shapes += [{"statistic": {"const": "share"}} | test for test in tests]
    if numbers and (asked := [name for name in OF_NUMBERS if name in wanted]):
        several = 1 < len(asked) < len(OF_NUMBERS)
        shapes.append({"statistic": {"const": asked} if several else {"enum": asked}, "column": {"enum": numbers}})
    if "correlation" in wanted:
        for index, name in enumerate(numbers[:-1]):
            shapes.append(
                {
                    "statistic": {"const": "correlation"},
                    "column": {"const": name},
                    "other": {"enum": numbers[index + 1 :]},
                }
            )
    return shapes
