"""What a loaded table is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from agent.engine.files import InputFile
from agent.words import clipped

# Goes before what the file stored as a number, so that its point is never taken for a thousands mark.
STORED = "\x02"

Kind = Literal["integer", "number", "text", "date", "timestamp", "boolean"]


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    kind: Kind
    nulls: int
    distinct: int
    minimum: Any
    maximum: Any
    common: tuple[Any, ...]  # most frequent first; every value when there are at most 12
    unit: str | None = None  # the sign that was taken off the numbers, such as "$" or "%"
    ambiguity: str | None = None  # why it stayed text; also listed in the table's `ambiguities`
    caveat: str | None = None  # what a query on it must allow for; also listed in the table's `notes`
    as_date: str | None = None  # for months, which stay text: SQL for the first day of each
    first_day: str | None = None  # of the earliest of those months
    last_day: str | None = None  # of the latest


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    path: Path  # the cleaned table, as Parquet
    source: InputFile
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...] = ()
    ambiguities: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()  # those of the notes that bear on every query


def shown(value: object, limit: int = 60) -> str:
    """A value from a file, short and on one line, for a message."""
    text = " ".join(
        "".join(char if char.isprintable() else " " for char in str(value).replace(STORED, "")[: limit * 2]).split()
    )
    return f"'{clipped(text, limit)}'"
