"""DuckDB as the loader uses it."""

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Database: TypeAlias = "DuckDBPyConnection"


def connect(scratch: Path) -> Database:
    """A database that spills to disk, so that memory does not grow with the file."""
    import duckdb

    database = duckdb.connect(
        config={
            "memory_limit": "500MB",
            "threads": 2,
            "temp_directory": str(scratch / "spill"),
            "autoinstall_known_extensions": False,
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def one(database: Database, query: str) -> tuple[Any, ...]:
    return tuple(database.execute(query).fetchall()[0])


def literal(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def exact_path(path: Path) -> str:
    """A path for DuckDB's readers, which would take "report [1].csv" as a pattern."""
    return literal(re.sub(r"[\[*?]", r"[\g<0>]", str(path)))


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def sql_name(name: str) -> str:
    """A table's or column's name as a query must spell it."""
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _keywords() else quoted(name)


@cache
def _keywords() -> frozenset[str]:
    import duckdb

    with duckdb.connect(config={"threads": 1}) as database:
        query = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
        return frozenset(word for (word,) in database.execute(query).fetchall())
