"""A reading while it is being worked out, and the doubts that remain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from agent.documents.readings.model import BLANK, Reading, Role
from agent.documents.tables import Column, Table
from agent.documents.tables.grid import parquet
from agent.documents.tables.sql import Database, literal, quoted

MOST_VALUES = 60  # in a column whose values each get a meaning


class Origin(StrEnum):
    CONFIRMED = "confirmed"
    KNOWN_EXPORT = "known export"
    MODEL = "model"
    DEFAULTS = "defaults"


@dataclass(frozen=True)
class Doubt:
    """What the table leaves open. Each answer is the part of a reading that settles it."""

    name: str  # of the table
    table: str  # as people call it
    text: str
    answers: dict[str, Reading] = field(default_factory=dict)  # none: the text says how to settle it
    assumed: str | None = None  # the likely answer. With none, the values that depend on it are withheld.
    columns: list[str] = field(default_factory=list)  # that it is about; none is the whole table
    withholds: bool = False  # every metric of the table, as opposed to only those that the open part reaches

    @property
    def question(self) -> str:
        return f"{self.table}: {self.text}" + (f" Most likely: {self.assumed}." if self.assumed else "")

    def stored(self) -> dict[str, Any]:
        return {"table": self.table, "text": self.text, "choices": list(self.answers), "assumed": self.assumed}

    @property
    def notice(self) -> str:
        if self.assumed:
            return f"{self.table}: {self.text} Assumed: {self.assumed}."
        return f"{self.table}: {self.text}"


@dataclass(frozen=True)
class Tally:
    """The rows that hold one value of a column."""

    value: str
    rows: int
    amount: float


@dataclass
class Draft:
    table: Table
    database: Database
    settled: Reading  # without anything that is only assumed
    origin: Origin
    export: str = ""  # the name of the known export that it is
    doubts: list[Doubt] = field(default_factory=list)
    _assumed: Reading = field(default_factory=Reading)

    @property
    def reading(self) -> Reading:
        return self._assumed.over(self.settled) if self.doubts else self.settled

    @property
    def source(self) -> str:
        return parquet(self.table.path)

    def offer(self, **fields: Any) -> None:
        """Fills in what is still open."""
        self.settled = self.settled.over(Reading(**fields))

    def overrule(self, **fields: Any) -> None:
        """For what arithmetic has shown, whatever was proposed."""
        self.settled = Reading(**fields).over(self.settled)

    def doubt(
        self,
        text: str,
        answers: Mapping[str, Reading] | None = None,
        assumed: str | None = None,
        columns: Sequence[str] = (),
        *,
        withholds: bool = False,
    ) -> None:
        table = self.table
        self.doubts.append(
            Doubt(table.name, title_of(table), text, dict(answers or {}), assumed, [*columns], withholds)
        )
        if answers and assumed:
            self._assumed = answers[assumed].over(self._assumed)

    def column(self, role: Role) -> Column | None:
        name = self.reading.column(role)
        return column_named(self.table, name) if name else None

    def open_columns(self) -> list[Column]:
        """Those that have no role yet."""
        decided = self.reading.columns
        return [column for column in self.table.columns if column.name not in decided]

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.execute(sql).fetchall()

    def tallies(self, name: str) -> list[Tally]:
        """The commonest first. One more than MOST_VALUES means that there are too many."""
        amount = self.column(Role.AMOUNT)
        total = f"coalesce(sum({quoted(amount.name)}), 0)" if amount and is_number(amount) else "0"
        counting = f"SELECT {value_sql(quoted(name))}, count(*), {total} FROM {self.source} GROUP BY 1"
        return [Tally(*row) for row in self.query(f"{counting} ORDER BY 2 DESC, 1 LIMIT {MOST_VALUES + 1}")]


def value_sql(cell: str) -> str:
    """A cell as a reading's `values` spell it."""
    return f"coalesce({cell}::TEXT, {literal(BLANK)})"


def title_of(table: Table) -> str:
    """The file, with the sheet if it has one."""
    layout = table.layout
    place = [layout.part or "", f"table {layout.number}" if layout.number > 1 else ""]
    return f"{table.source.name} ({', '.join(filter(None, place))})" if any(place) else table.source.name


def column_named(table: Table, name: str) -> Column:
    return next(column for column in table.columns if column.name == name)


def is_number(column: Column) -> bool:
    return column.kind in ("integer", "number")


def is_day(column: Column) -> bool:
    return column.kind in ("date", "timestamp") or column.as_date is not None


def day_sql(column: Column) -> str:
    return column.as_date or f"{quoted(column.name)}::DATE"
