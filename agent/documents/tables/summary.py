"""The facts about a cleaned column that a reader needs before writing a query."""

import math
import re
import unicodedata
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from agent.documents.tables.calendars import parse_month, read_months
from agent.documents.tables.cells import Typed
from agent.documents.tables.model import Column, shown
from agent.documents.tables.slices import batches, stacked
from agent.documents.tables.sql import Database, one, one_thread, quoted, sql_name
from agent.words import clipped

ALL_VALUES = 12
COMMON_VALUES = 5
MAX_VALUE_LENGTH = 200
MAX_CATEGORIES = 200
LONG_ROWS = 200_000
FIRST_ROWS = 4096
DATE_NAME = re.compile(
    r"date|timestamp|(^|[ _.])(created|updated|seen|signed|start|end|period|month|week|day|at|on|time|ts)($|[ _.])"
)
# The range that the years 1982 to 2064 or so take when they are stored as a number, and SQL to convert it.
DATE_NUMBERS = (
    (30_000, 60_000, "Excel's day numbers", "DATE '1899-12-30' + floor({})::INT"),
    (4e8, 3e9, "Unix times in seconds", "to_timestamp({})"),
    (4e11, 3e12, "Unix times in milliseconds", "epoch_ms({}::BIGINT)"),
)


@dataclass(frozen=True, slots=True)
class Tally:
    present: int = 0
    distinct: int = 0
    low: Any = None
    high: Any = None
    common: tuple[Any, ...] = ()


def summarise(database: Database, columns: list[Typed], rows: int) -> list[Column]:
    """Each column's `source` holds its final values, under its name."""
    tallies: dict[str, Tally] = {}
    if rows > LONG_ROWS:
        # Where few values repeat, merging what two threads have counted is as much work as the counting.
        with one_thread(database):
            tallies = _varied(database, columns)
    tallies |= _all_tallies(database, [column for column in columns if column.name not in tallies], rows)
    return [_summary(database, column, tallies.get(column.name, Tally()), rows) for column in columns]


def _varied(database: Database, columns: list[Typed]) -> dict[str, Tally]:
    """For the columns whose first values are nearly all different, as ids are. `common` is judged by those alone.

    Counting hashes takes half the time that counting values does. Among ten million different values, two share a hash
    in one column out of 300,000, and the count is then one too low.
    """
    starts = [replace(column, source=f"(FROM {column.source} LIMIT {FIRST_ROWS})") for column in columns]
    firsts = _all_tallies(database, starts, FIRST_ROWS)
    tallies = {}
    for column in columns:
        first, name = firsts.get(column.name, Tally()), quoted(column.name)
        if first.distinct >= FIRST_ROWS * 0.95:
            # Asked apart, since the file's own statistics answer these.
            facts = f"count({name}), count(*), min({name}), max({name})"
            present, rows, low, high = one(database, f"SELECT {facts} FROM {column.source}")
            (hashes,) = one(database, f"SELECT count(DISTINCT hash({name})) FROM {column.source}")
            tallies[column.name] = Tally(present, hashes - (present < rows), low, high, first.common)
    return tallies


def _all_tallies(database: Database, columns: list[Typed], rows: int) -> dict[str, Tally]:
    tallies: dict[str, Tally] = {}
    for kind in {column.kind for column in columns}:
        for batch in batches([column for column in columns if column.kind == kind], rows):
            tallies |= _tallies(database, batch)
    return tallies


def _tallies(database: Database, batch: list[Typed]) -> dict[str, Tally]:
    """By name, for the columns that hold any value."""
    cells = stacked(batch[0].source, [quoted(column.name) for column in batch])
    found = database.execute(
        f"SELECT k, sum(n), count(*), min(v), max(v), min({{rank: -n, v: v}}, {ALL_VALUES}) "
        f"FROM (SELECT k, v, count(*) AS n FROM {cells} WHERE v IS NOT NULL GROUP BY k, v) GROUP BY k"
    ).fetchall()
    return {
        batch[index].name: Tally(int(present), distinct, low, high, tuple(entry["v"] for entry in common))
        for index, present, distinct, low, high, common in found
    }


def _summary(database: Database, column: Typed, tally: Tally, rows: int) -> Column:
    values = [_json(value) for value in tally.common]
    has_months = column.kind == "text" and not column.ambiguity and any(map(parse_month, values))
    as_date, first_day, last_day = (has_months and read_months(database, column.source, column)) or (None, None, None)
    return Column(
        name=column.name,
        kind=column.kind,
        nulls=rows - tally.present,
        distinct=tally.distinct,
        minimum=_json(tally.low),
        maximum=_json(tally.high),
        common=tuple(values if tally.distinct <= ALL_VALUES else values[:COMMON_VALUES]),
        unit=column.unit,
        ambiguity=column.ambiguity,
        caveat=column.caveat or _caveat(database, column, tally),
        as_date=as_date,
        first_day=first_day,
        last_day=last_day,
    )


def _caveat(database: Database, column: Typed, tally: Tally) -> str | None:
    """Traps that cleaning must not remove, because the values may be meant as they are."""
    if column.kind in ("integer", "number") and tally.distinct and DATE_NAME.search(column.name.lower()):
        for start, end, meaning, sql in DATE_NUMBERS:
            if start <= tally.low and tally.high <= end:
                converted = sql.format(sql_name(column.name))
                return f"Column {shown(column.name)} may hold {meaning}: {converted} converts them."
    if column.kind == "text" and 1 < tally.distinct <= MAX_CATEGORIES:
        seen: dict[str, str] = {}
        for text in _categories(database, column, tally):
            key = unicodedata.normalize("NFKC", text or "").casefold().rstrip(".")
            if key and (other := seen.setdefault(key, text)) != text:
                return f"Column {shown(column.name)} has both {shown(other)} and {shown(text)}, which count apart."
    return None


def _categories(database: Database, column: Typed, tally: Tally) -> list[str]:
    if tally.distinct <= ALL_VALUES:
        return sorted(tally.common)
    query = f"SELECT DISTINCT {quoted(column.name)} FROM {column.source} ORDER BY 1"
    return [text for (text,) in database.execute(query).fetchall()]


def _json(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return clipped(value, MAX_VALUE_LENGTH) if isinstance(value, str) else value
