"""The facts about a cleaned column that a reader needs before writing a query."""

import math
import re
import unicodedata
from datetime import date
from typing import Any

from agent.documents.tables.calendars import parse_month, read_months
from agent.documents.tables.cells import Typed
from agent.documents.tables.model import Column, shown
from agent.documents.tables.sql import Database, one, quoted, sql_name

ALL_VALUES = 12
COMMON_VALUES = 5
MAX_VALUE_LENGTH = 200
MAX_CATEGORIES = 200
DATE_NAME = re.compile(
    r"date|timestamp|(^|[ _.])(created|updated|seen|signed|start|end|period|month|week|day|at|on|time|ts)($|[ _.])"
)
# The range that the years 1982 to 2064 or so take when they are stored as a number, and SQL to convert it.
DATE_NUMBERS = (
    (30_000, 60_000, "Excel's day numbers", "DATE '1899-12-30' + floor({})::INT"),
    (4e8, 3e9, "Unix times in seconds", "to_timestamp({})"),
    (4e11, 3e12, "Unix times in milliseconds", "epoch_ms({}::BIGINT)"),
)


def summarise(database: Database, source: str, column: Typed, rows: int) -> Column:
    name = quoted(column.name)
    present, distinct, low, high, common = one(
        database,
        f"SELECT sum(n), count(*), min(v), max(v), min({{rank: -n, v: v}}, {ALL_VALUES}) "
        f"FROM (SELECT {name} AS v, count(*) AS n FROM {source} WHERE {name} IS NOT NULL GROUP BY 1)",
    )
    values = [_json(entry["v"]) for entry in common or ()]
    has_months = column.kind == "text" and not column.ambiguity and any(map(parse_month, values))
    as_date, first_day, last_day = (has_months and read_months(database, source, column)) or (None, None, None)
    return Column(
        name=column.name,
        kind=column.kind,
        nulls=rows - int(present or 0),
        distinct=distinct,
        minimum=_json(low),
        maximum=_json(high),
        common=tuple(values if distinct <= ALL_VALUES else values[:COMMON_VALUES]),
        unit=column.unit,
        ambiguity=column.ambiguity,
        caveat=column.caveat or _caveat(database, source, column, distinct, low, high),
        as_date=as_date,
        first_day=first_day,
        last_day=last_day,
    )


def _caveat(database: Database, source: str, column: Typed, distinct: int, low: Any, high: Any) -> str | None:
    """Traps that cleaning must not remove, because the values may be meant as they are."""
    if column.kind in ("integer", "number") and distinct and DATE_NAME.search(column.name.lower()):
        for start, end, meaning, sql in DATE_NUMBERS:
            if start <= low and high <= end:
                converted = sql.format(sql_name(column.name))
                return f"Column {shown(column.name)} may hold {meaning}: {converted} converts them."
    if column.kind == "text" and 1 < distinct <= MAX_CATEGORIES:
        seen: dict[str, str] = {}
        for (text,) in database.execute(f"SELECT DISTINCT {quoted(column.name)} FROM {source} ORDER BY 1").fetchall():
            key = unicodedata.normalize("NFKC", text or "").casefold().rstrip(".")
            if key and (other := seen.setdefault(key, text)) != text:
                return f"Column {shown(column.name)} has both {shown(other)} and {shown(text)}, which count apart."
    return None


def _json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value[: MAX_VALUE_LENGTH - 1] + "…" if isinstance(value, str) and len(value) > MAX_VALUE_LENGTH else value
