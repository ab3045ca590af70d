"""Runs queries. A script for a warm, sandboxed process, which calls `answer` for each.

A query gets a new connection to a database that holds only its tables, and whose settings are locked. No SELECT can
change such a database, so it is kept for as long as queries name exactly those tables.

It imports nothing from the product, so that it starts quickly and the sandbox need not show it the product's files.
The tree that it checks is DuckDB's own, not sqlglot's: only the parser that runs a query can say what it will do.
"""

import json
import math
import os
import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, TypedDict

TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "json_each", "json_tree"}  # those that read nothing
EQUALITIES = {"COMPARE_EQUAL", "COMPARE_NOTEQUAL", "COMPARE_IN", "COMPARE_NOT_IN"}
MAX_FILTERS = 20
SETTINGS: dict[str, Any] = {
    "temp_directory": "spill",
    "async_threads": 1,  # the usual eight take time to start, and read a local file no sooner
    "enable_external_file_cache": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}
Node = dict[str, Any]  # of DuckDB's syntax tree


class QueryRequest(TypedDict, total=False):
    """With `sql` alone, it asks only which tables the query reads."""

    sql: str
    params: list[Any] | dict[str, Any]
    tables: dict[str, str]  # the Parquet file of each
    memory: str
    disk: str
    rows: int  # of the result, at most
    bytes: int


class Miss(TypedDict):
    """A filter on a value that its column never holds."""

    column: str
    value: str
    values: list[str]  # that it does hold, the nearest first
    also_asked: bool  # the query has the nearest one too


class QueryReply(TypedDict, total=False):
    """One of `error`, `exceeded` and `tables`, or else all the rest."""

    tables: list[str]  # that the query reads, in lower case
    error: str
    exceeded: str
    mentions: list[str]
    columns: list[str]
    rows: list[list[Any]]
    cut: bool
    misses: list[Miss]


class RefusedError(Exception):
    pass


def answer(request: QueryRequest) -> QueryReply:
    import duckdb

    try:
        tree = parse(parser(), request["sql"])
        if "tables" not in request:
            return {"tables": sorted({name.lower() for name in tables_in(tree, frozenset())})}
        # The sandbox knows a file by its inode, so a table that was deleted and loaded again is another table.
        files = tuple((name, path, os.stat(path).st_ino) for name, path in request["tables"].items())
        with database_of(files, request["memory"], request["disk"]).cursor() as connection:
            return run(connection, tree, request)
    except (duckdb.OutOfMemoryException, MemoryError):
        database_of.cache_clear()
        return {"exceeded": "memory"}
    except (duckdb.Error, RefusedError, OSError, OverflowError, RecursionError) as error:
        database_of.cache_clear()  # some errors leave a database unusable
        return {"error": str(error)}


@cache
def parser() -> Any:
    """An empty database, which parses every query and runs none."""
    import duckdb

    database = duckdb.connect(config=SETTINGS | {"threads": 1})
    lock(database, {})
    return database


@lru_cache(maxsize=1)
def database_of(files: tuple[tuple[str, str, int], ...], memory: str, disk: str) -> Any:
    import duckdb

    database_of.cache_clear()  # the last one closes first, as they would spill to one folder
    room: dict[str, Any] = {"memory_limit": memory, "max_temp_directory_size": disk, "threads": 2}
    database = duckdb.connect(config=SETTINGS | room)
    database.execute("SET GLOBAL TimeZone = 'UTC'")
    lock(database, {name: path for name, path, _ in files})
    return database


def run(database: Any, tree: Node, request: QueryRequest) -> QueryReply:
    tables = list(request["tables"])
    refuse_quoted_columns(database, tree, tables)
    reply = QueryReply(mentions=sorted(mentions(tree)))
    cursor = database.execute(request["sql"], request["params"] or None)
    reply["columns"] = [column[0] for column in cursor.description]
    reply["rows"], reply["cut"] = fetch(cursor, request["rows"], request["bytes"])
    reply["misses"] = list(misses(database, tree, tables, request["params"]))
    return reply


def parse(database: Any, sql: str) -> Node:
    parsed = json.loads(database.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()[0][0])
    if parsed["error"] and parsed.get("error_type") == "parser":
        raise RefusedError(f"Parser Error: {parsed['error_message']}")
    # DuckDB finds the values of such a PIVOT by creating a type, so its text is not one SELECT, and cannot be checked.
    if parsed["error"] and re.search(r"\bpivot(?:_wider)?\b", sql, re.IGNORECASE):
        raise RefusedError("PIVOT must list the values of each ON column, with no subquery, and stand in one SELECT.")
    if parsed["error"] or len(parsed["statements"]) != 1:
        raise RefusedError("Only one SELECT statement is allowed. For several steps, use WITH.")
    tree: Node = parsed["statements"][0]
    for node in nodes(tree):
        if node.get("type") == "TABLE_FUNCTION" and node["function"]["function_name"].lower() not in TABLE_FUNCTIONS:
            raise RefusedError(f"{node['function']['function_name']}() is not allowed. Name a table after FROM.")
    return tree


def lock(database: Any, tables: dict[str, str]) -> None:
    """After this the database can read those tables and nothing else, with or without a sandbox around it."""
    for name, path in tables.items():
        source = "'" + path.replace("'", "''") + "'"
        database.execute(f"CREATE VIEW {quoted(name)} AS FROM read_parquet({source}, hive_partitioning = false)")
    if tables:
        database.execute("SET allowed_paths = ?", [list(tables.values())])
    database.execute("SET enable_external_access = false; SET lock_configuration = true")


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def nodes(tree: Any) -> Iterator[Node]:
    pending = [tree]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            yield item
            pending += item.values()
        elif isinstance(item, list):
            pending += item


def tables_in(item: Any, defined: frozenset[str]) -> Iterator[str]:
    """The tables that a query reads. A name defined by WITH hides a table, but not within its own definition."""
    if isinstance(item, list):
        for child in item:
            yield from tables_in(child, defined)
    elif isinstance(item, dict):
        for entry in item.get("cte_map", {}).get("map", ()):
            yield from tables_in(entry["value"], defined)
            defined |= {entry["key"].lower()}
        if item.get("type") == "BASE_TABLE" and (item["schema_name"] or item["table_name"].lower() not in defined):
            yield item["table_name"]
        if item.get("type") == "SHOW_REF" and item.get("table_name"):
            yield item["table_name"].strip('"')
        for key, child in item.items():
            if key != "cte_map":
                recursive = item.get("type") == "RECURSIVE_CTE_NODE" and key == "right"
                yield from tables_in(child, defined | {item["cte_name"].lower()} if recursive else defined)


def mentions(tree: Node) -> set[str]:
    """The columns that a query names, in lower case, with "*" for all of them."""
    return {
        node["column_names"][-1].lower() if node["class"] == "COLUMN_REF" else "*"
        for node in nodes(tree)
        if node.get("class") in ("COLUMN_REF", "STAR")
    }


def refuse_quoted_columns(database: Any, tree: Node, tables: list[str]) -> None:
    """`'Plan' = 'pro'` is valid SQL that matches no row, and never what was meant."""
    for node in nodes(tree):
        if node.get("class") and node["type"] in EQUALITIES:
            sides = node.get("children") or [node["left"], node["right"]]
            if all(side["class"] == "CONSTANT" for side in sides):
                text = str(sides[0]["literal"].get("text"))
                if any(name.lower() == text.lower() for table in tables for name, _ in columns_of(database, table)):
                    raise RefusedError(f"Single quotes make text: for the column, write {quoted(text)}.")


def columns_of(database: Any, table: str) -> list[tuple[str, str]]:
    return [(row[0], row[1]) for row in database.execute(f"DESCRIBE {quoted(table)}").fetchall()]


def fetch(cursor: Any, max_rows: int, max_bytes: int) -> tuple[list[Any], bool]:
    rows: list[Any] = []
    while (row := cursor.fetchone()) is not None:
        values = plain(row)
        max_bytes -= len(json.dumps(values)) + 2
        if len(rows) == max_rows or max_bytes < 0:
            return rows, True
        rows.append(values)
    return rows, False


def plain(value: Any) -> Any:
    match value:
        case None | bool() | int() | str():
            return value
        case float():  # 15 digits are all that a float holds for certain; the rest is noise from adding
            return float(f"{value:.15g}") if math.isfinite(value) else None
        case Decimal():
            return int(value) if value.as_tuple().exponent == 0 else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(value).removesuffix(", 0:00:00")
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
        case bytes():
            return value.hex()
    return str(value)


def filters(tree: Node, params: Any) -> Iterator[tuple[str, str]]:
    """Each column that is compared with a piece of text, and that text."""
    given = {str(n): value for n, value in enumerate(params, 1)} if isinstance(params, list) else params
    for node in nodes(tree):
        if node.get("class") and node["type"] in EQUALITIES:
            sides = node.get("children") or [node["left"], node["right"]]
            columns = [side["column_names"][-1] for side in sides if side["class"] == "COLUMN_REF"]
            if len(columns) != 1:
                continue
            for side in sides:
                if side["class"] == "CONSTANT" and side["literal"]["kind"] == "STRING":
                    yield columns[0], side["literal"]["text"]
                elif side["class"] == "PARAMETER" and isinstance(given.get(side["identifier"]), str):
                    yield columns[0], given[side["identifier"]]


def misses(database: Any, tree: Node, tables: list[str], params: Any) -> Iterator[Miss]:
    """Filters on a value that its column never holds, with the nearest values that it does hold."""
    wanted = sorted(set(filters(tree, params)))
    if not wanted:
        return
    aliases = {node["alias"].lower() for node in nodes(tree) if node.get("class") and node.get("alias")}
    owners: dict[str, list[str]] = {}
    for table in tables:
        for name, kind in columns_of(database, table):
            if kind == "VARCHAR" and name.lower() not in aliases:
                owners.setdefault(name.lower(), []).append(table)
    for column, value in wanted[:MAX_FILTERS]:
        union = " UNION ALL ".join(
            f"SELECT {quoted(column)} AS v FROM {quoted(t)}" for t in owners.get(column.lower(), ())
        )
        if union and not database.execute(f"SELECT 1 FROM ({union}) WHERE v = ? LIMIT 1", [value]).fetchall():
            nearest = database.execute(
                f"SELECT DISTINCT left(v, 80) AS near FROM (FROM ({union}) WHERE v IS NOT NULL LIMIT 200000) "
                "ORDER BY jaro_winkler_similarity(lower(near), lower(?)) DESC, near LIMIT 13",
                [value[:80]],
            ).fetchall()
            values = [near for (near,) in nearest]
            also_asked = bool(values) and (column, values[0]) in wanted
            yield {"column": column, "value": value, "values": values, "also_asked": also_asked}
