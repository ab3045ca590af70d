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


RowKind = Literal["heading", "subtotal", "total", "balance"]


@dataclass(frozen=True, slots=True)
class SpecialRow:
    """A row below the header that is not data."""

    kind: RowKind
    label: str
    at: int  # how many of the table's rows are above it
    figures: tuple[tuple[str, float], ...] = ()  # each with its column's name
    is_kept: bool = False  # it is the table's row `at`, as in a statement, whose totals are worth asking for


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a table stood in its file, and what stood around it."""

    part: str | None = None  # the sheet or key that it came from
    number: int = 1  # among the tables of that part
    title: tuple[str, ...] = ()  # the lines above the header
    footer: tuple[str, ...] = ()
    special_rows: tuple[SpecialRow, ...] = ()

    @classmethod
    def read(cls, fields: dict[str, Any]) -> "Layout":
        """From its fields as JSON."""
        rows = [SpecialRow(**row | {"figures": tuple(map(tuple, row["figures"]))}) for row in fields["special_rows"]]
        return cls(fields["part"], fields["number"], tuple(fields["title"]), tuple(fields["footer"]), tuple(rows))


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
    layout: Layout = Layout()

    @property
    def for_queries(self) -> tuple[str, ...]:
        """The caveats, and what only the writer of a query must know: a statement's totals are among its rows."""
        total = next((row for row in self.layout.special_rows if row.is_kept and row.kind != "heading"), None)
        if total is None:
            return self.caveats
        return (
            *self.caveats,
            f"Totals such as {shown(total.label)} are rows of this statement, so the sum of a column counts amounts "
            "twice. Choose rows by their label.",
        )


def shown(value: object, limit: int = 60) -> str:
    """A value from a file, short and on one line, for a message."""
    text = " ".join(
        "".join(char if char.isprintable() else " " for char in str(value).replace(STORED, "")[: limit * 2]).split()
    )
    return f"'{clipped(text, limit)}'"
