"""Schemas for small models. Every choice that a schema leaves out is a mistake that cannot be made.

`measure` is narrowed to real columns and real values and, where the question names some, to those.
"""

import re
from typing import Any

from agent.documents.metrics.compiler import OPERATORS
from agent.documents.metrics.traps import flag_value, words
from agent.documents.tables import Column, Table

PLAIN = "[A-Za-zÀ-ž0-9 ,;:%$€£'’()/&+_-]"  # the characters of a sentence, without its full stop
MOST_TABLES = 6
MOST_COLUMNS = 60
CUES = {
    "count_missing": r"(?:how many|number of|count)\b[^.?]*\b(?:missing|null|blank|empty)",
    "count_distinct": r"\b(?:distinct|unique|different)\b",
    "count": r"\bhow many\b|\bcount\b|\bnumber of\b",
    "share": r"\b(?:share|percent\w*|proportion|fraction|rate)\b",
    "mean": r"\b(?:mean|average)\b",
    "median": r"\bmedian\b",
    "sum": r"\b(?:sum|total|revenue|how much)\b",
    "min": r"\b(?:min|minimum|lowest|smallest|least|cheapest)\b",
    "max": r"\b(?:max|maximum|highest|largest|most|biggest)\b",
    "std": r"\b(?:standard deviation|std)\b",
    "skewness": r"\bskew",
    "correlation": r"\bcorrelat",
}
OF_NUMBERS = ("mean", "median", "sum", "min", "max", "std", "skewness")
FILLER = {"of", "no", "the", "in", "is", "id", "number"}
NUMBER_WORDS = {"zero": 0, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6}


def closed(properties: dict[str, Any], *optional: str) -> dict[str, Any]:
    """An object with these properties and no others, in this order."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def phrase(longest: int, opening: str = "[A-Z]") -> dict[str, Any]:
    """One short sentence, which ends at its first full stop."""
    return {"type": "string", "pattern": rf"^{opening}{PLAIN}{{3,{longest}}}\.?$"}


def measure_schema(tables: list[Table], question: str) -> dict[str, Any]:
    forms = [form for table in _tables(tables, question) for form in _forms(table, question, named=len(tables) > 1)]
    return {"anyOf": forms}


def outline(tables: list[Table], question: str) -> str:
    """The columns that the schema offers, which is all of the profile that the model needs."""
    lines = []
    for table in _tables(tables, question):
        columns = _mentioned(table, question) or table.columns[:MOST_COLUMNS]
        described = (f"{c.name} ({'/'.join(map(str, c.common)) if 0 < c.distinct <= 4 else c.kind})" for c in columns)
        lines.append(f"Table {table.name}: {', '.join(described)}")
    return "\n".join(lines)


def _tables(tables: list[Table], question: str) -> list[Table]:
    return ([table for table in tables if _mentioned(table, question)] or tables)[:MOST_TABLES]


def _mentioned(table: Table, question: str) -> list[Column]:
    """The columns whose name, or one of whose values, the question has; else those that it half names."""
    said = words(question)

    def share(column: Column) -> float:
        parts = [part for part in words(column.name) if part not in FILLER] or words(column.name)
        heard = [
            any(w == p or (min(len(w), len(p)) > 3 and (w.startswith(p) or p.startswith(w))) for w in said)
            for p in parts
        ]
        return sum(heard) / len(heard) if heard else 0

    columns = table.columns[:MOST_COLUMNS]
    if quoted := [c for c in columns if re.search(rf"[\"'`]{re.escape(c.name)}[\"'`]", question)]:
        columns = tuple(
            c
            for c in columns
            if c in quoted or not any(q.kind == c.kind and {*words(q.name)} & {*words(c.name)} for q in quoted)
        )
    whole = [
        c for c in columns if share(c) == 1 or (c.kind == "text" and flag_value(c) is None and _values(c, question))
    ]
    has_number = any(column.kind in ("integer", "number") for column in whole)
    return whole + [c for c in columns if c not in whole and not has_number and share(c) >= 0.5]


def _values(column: Column, question: str) -> list[Any]:
    """The values of a column with few of them that the question could mean."""
    if not 0 < column.distinct <= len(column.common):
        return []
    if flag_value(column) is not None:
        return list(column.common)
    said = f" {' '.join(words(question))} "
    return [
        v
        for v in column.common
        if words(str(v)) not in ([], ["no"]) and re.search(rf" {' '.join(words(str(v)))}s? ", said)
    ]


def _statistics(question: str) -> list[str]:
    """Those that the first sentences ask for, since later ones tend to explain; else any that are named; else all."""
    first = re.split(r"(?<=[a-z\"')][.?])\s", question.strip())[0]
    for text in (first, question):
        if named := [name for name, cue in CUES.items() if re.search(cue, text, re.IGNORECASE)]:
            return [name for name in named if name != "count"] or named  # "the mean number of cases" is no count
    return list(CUES)


def _forms(table: Table, question: str, named: bool) -> list[dict[str, Any]]:
    mentioned, every = _mentioned(table, question), list(table.columns[:MOST_COLUMNS])
    rounding = re.search(r"(\d|\w+) decimal", question)
    conditions = re.sub(r"\w+ decimal|^\d+\. |between -?[\d.]+ and -?[\d.]+", " ", question)
    figures = list(
        dict.fromkeys(float(n) if "." in n else int(n) for n in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?\b", conditions))
    )
    numbers = [c.name for c in mentioned if c.kind in ("integer", "number")]
    tests = [
        {"column": {"const": c.name}, "value": {"enum": v}}
        for c in mentioned
        if c.kind != "number" and (v := _values(c, conditions))
    ]
    if numbers and figures:
        tests.append({"column": {"enum": numbers}, "op": {"enum": list(OPERATORS)}, "value": {"enum": figures}})
    if len(numbers) < 1 + ("correlation" in _statistics(question)):
        numbers = [c.name for c in every if c.kind in ("integer", "number")]
    rest: dict[str, Any] = {}
    if re.search(r"\b(?:by|per|each|which)\b", question, re.IGNORECASE) and (
        groups := [c.name for c in mentioned if c.kind == "text"]
    ):
        rest["by"] = {"enum": groups}
    fixed: dict[str, Any] = {"table": {"const": table.name}} if named else {}
    places = rounding and (int(rounding[1]) if rounding[1].isdigit() else NUMBER_WORDS.get(rounding[1].lower()))
    if places is None and re.search(r"\b(?:an?|positive|nearest) (?:integer|whole number)", question):
        places = 0
    last = {"decimals": {"const": min(places, 6)}} if isinstance(places, int) else {}
    forms = _shapes(_statistics(question), numbers, [c.name for c in mentioned or every], tests)
    forms = forms or _shapes(list(CUES), numbers, [c.name for c in every], tests)
    optional = [_where(form, tests) | rest for form in forms]
    return [closed(fixed | form | more | last, *more) for form, more in zip(forms, optional, strict=True)]


def _where(form: dict[str, Any], tests: list[dict[str, Any]]) -> dict[str, Any]:
    """A small model uses every option that it is given, so it gets no filter on the very column that it measures."""
    others = [
        test
        for test in tests
        if test["column"] not in (form.get("column"), {"enum": [form.get("column", {}).get("const")]})
    ]
    others = [] if form["statistic"] == {"const": "correlation"} and all("op" in test for test in others) else others
    return (
        {"where": {"type": "array", "items": {"anyOf": [*map(closed, others)]}, "maxItems": min(len(others), 2)}}
        if others
        else {}
    )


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
