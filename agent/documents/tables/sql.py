"""DuckDB as the loader uses it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Database: TypeAlias = "DuckDBPyConnection"


SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "enable_external_file_cache": False,  # a scratch file's name is used again for other contents
}
SESSION = "SET TimeZone = 'UTC'; SET enable_progress_bar = false"
# What DuckDB does not take as a bare name. Asking it would cost each process a tenth of a second.
_KEYWORDS = """
all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
collation column columns concurrently constraint create cross default deferrable desc describe distinct do else end
except false fetch for foreign freeze from full generated glob group having ilike in initially inner intersect into is
isnull join lambda lateral leading left like limit map natural not notnull null offset on only or order outer overlaps
pivot pivot_longer pivot_wider placing positional primary qualify references returning right select semi show similar
some struct summarize symmetric table tablesample then to trailing true try_cast tuple union unique unpack unpivot
using variadic verbose when where window with
"""
KEYWORDS = frozenset(_KEYWORDS.split())


def connect(scratch: Path) -> Database:
    """A database that spills to disk, so that memory does not grow with the file."""
    import duckdb

    limits: dict[str, Any] = {"memory_limit": "500MB", "threads": 2, "temp_directory": str(scratch / "spill")}
    return duckdb.connect(config=SETTINGS | limits).execute(SESSION)


def connect_for_tiny() -> Database:
    """A session of a database that the process keeps, since starting one costs as much as reading a tiny file."""
    return _kept(os.getpid()).cursor().execute(SESSION)


@cache
def _kept(process: int) -> Database:
    """By the process's id, so that a fork starts its own."""
    import duckdb

    return duckdb.connect(config=SETTINGS | {"threads": 1, "async_threads": 0, "temp_directory": ""})


@contextmanager
def one_thread(database: Database) -> Iterator[None]:
    (threads,) = one(database, "SELECT current_setting('threads')")
    database.execute("SET threads = 1")
    try:
        yield
    finally:
        database.execute(f"SET threads = {threads}")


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
    return name if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in KEYWORDS else quoted(name)
