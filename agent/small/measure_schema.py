"""The schema of `measure` for a small model. Every choice that a schema leaves out is a mistake that cannot be made.

It is narrowed to real columns and real values and, where the question names some, to those.
"""

from agent.documents.metrics.builder import OPERATORS
from agent.documents.tables import Column, Table
from agent.executor.schemas import closed
from agent.run.stored import Json
from agent.small import mentions
from agent.small.mentions import MOST_COLUMNS, columns_in, is_number

MOST_TABLES = 6
OF_NUMBERS = ("mean", "median", "sum", "min", "max", "std", "skewness")


def measure_schema(tables: list[Table], question: str) -> Json:
    forms = [form for table in _tables(tables, question) for form in _forms(table, question, named=len(tables) > 1)]
    return {"anyOf": forms}


def outline(tables: list[Table], question: str) -> str:
    """The columns that the schema offers, which is all of the profile that the model needs."""
    lines = []
    for table in _tables(tables, question):
        columns = columns_in(table, question) or table.columns[:MOST_COLUMNS]
        lines.append(f"Table {table.name}: {', '.join(map(_described, columns))}")
    return "\n".join(lines)


def _described(column: Column) -> str:
    if 0 < column.distinct <= 4:
        return f"{column.name} ({'/'.join(map(str, column.common))})"
    return f"{column.name} ({column.kind})"


def _tables(tables: list[Table], question: str) -> list[Table]:
    return ([table for table in tables if columns_in(table, question)] or tables)[:MOST_TABLES]


def _forms(table: Table, question: str, named: bool) -> list[Json]:
    """Each form that a call about this table may take. `named`: the call has to say which table it means."""
    mentioned = columns_in(table, question)
    tests = _tests(mentioned, question)
    first = {"table": {"const": table.name}} if named else {}
    groups = mentions.groups_in(mentioned, question)
    by = {"by": {"enum": groups}} if groups else {}
    places = mentions.decimals_in(question)
    last = {} if places is None else {"decimals": {"const": places}}
    forms = []
    for shape in _shapes_for(table, mentioned, mentions.statistics_in(question), tests):
        optional = _where(shape, tests) | by
        forms.append(closed(first | shape | optional | last, *optional))
    return forms


def _tests(columns: list[Column], question: str) -> list[Json]:
    """The conditions on rows that the question could mean."""
    tests: list[Json] = []
    for column in columns:
        if values := mentions.values_in(column, question):
            tests.append({"column": {"const": column.name}, "value": {"enum": values}})
        elif is_number(column) and (bounds := mentions.bounds_in(column, question)):
            tests.append({"column": {"const": column.name}, "op": {"enum": list(OPERATORS)}, "value": {"enum": bounds}})
    return tests


def _shapes_for(table: Table, mentioned: list[Column], wanted: list[str], tests: list[Json]) -> list[Json]:
    """The wanted statistics of the mentioned columns. Where those allow none, any statistic of any column."""
    every = table.columns[:MOST_COLUMNS]
    numbers = [column.name for column in mentioned if is_number(column)]
    numbers_needed = 2 if wanted == ["correlation"] else 1
    if len(numbers) < numbers_needed:
        numbers = [column.name for column in every if is_number(column)]
    if shapes := _shapes(wanted, numbers, [column.name for column in mentioned or every], tests):
        return shapes
    return _shapes(list(mentions.CUES), numbers, [column.name for column in every], tests)


def _where(shape: Json, tests: list[Json]) -> Json:
    """A small model uses every option that it is given, so it gets no filter on the very column that it measures."""
    measured = [_only_value(shape[key]) for key in ("column", "other") if key in shape]
    others = [closed(test) for test in tests if test["column"]["const"] not in measured]
    if not others:
        return {}
    return {"where": {"type": "array", "items": {"anyOf": others}, "maxItems": min(len(others), 2)}}


def _only_value(schema: Json) -> str | None:
    """The value that the schema allows, if it allows just one."""
    values = schema.get("enum", [schema.get("const")])
    return str(values[0]) if len(values) == 1 else None


def _shapes(wanted: list[str], numbers: list[str], columns: list[str], tests: list[Json]) -> list[Json]:
    shapes: list[Json] = [{"statistic": {"const": "count"}}] if "count" in wanted else []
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
