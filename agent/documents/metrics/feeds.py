"""Brings each table of payments, subscriptions or bank movements to one shape, as its reading says."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from agent.documents.facts import snake_case
from agent.documents.readings.draft import column_named, is_number
from agent.documents.readings.model import Kind, Meaning, Role
from agent.documents.readings.propose import Understood
from agent.documents.readings.reconciling import Reconciliation
from agent.documents.readings.rows import Rows, Selection
from agent.documents.readings.schedules import ScheduleRows
from agent.documents.readings.vocabulary import rank
from agent.documents.tables import sql_name
from agent.documents.tables.grid import parquet
from agent.documents.tables.sql import Database, literal, one

MOST_LABELS = 16


@dataclass(eq=False)
class Feed:
    """One table, staged under `name` with the columns that `_selected` gives."""

    name: str
    understood: Understood
    rows: Rows
    first_day: date
    last_day: date
    size: int

    @property
    def title(self) -> str:
        return self.understood.title

    @property
    def kind(self) -> Kind | None:
        return self.understood.reading.kind

    @property
    def is_paid_money(self) -> bool:
        """As opposed to what customers have signed up for."""
        return self.kind in (Kind.PAYMENTS, Kind.ORDERS)

    @property
    def recurs(self) -> bool:
        return self.rows.months() is not None

    def has(self, role: Role) -> bool:
        return self.rows.cell(role) is not None

    def is_shaped_like(self, other: "Feed") -> bool:
        """Whether they are exports of the same thing: each role is in a column of the same name."""
        roles = (Role.ID, Role.CUSTOMER, Role.DATE, Role.AMOUNT, Role.PRICE, Role.MONEY_IN, Role.INTERVAL, Role.BALANCE)
        return self.kind is other.kind and all(self.rows.cell(role) == other.rows.cell(role) for role in roles)


def rows_of(understood: Understood) -> Rows:
    kind = ScheduleRows if understood.reading.kind is Kind.SCHEDULE else Rows
    return kind(understood.table, understood.reading, parquet(understood.table.path))


def label_names(tables: Sequence[Understood]) -> list[str]:
    """Of the tables that are about customers."""
    about_customers = [one for one in tables if one.reading.kind not in (Kind.BANK, Kind.STATEMENT, Kind.LIST)]
    names = [snake_case(name) for one in about_customers for name in _label_columns(one)]
    return list(dict.fromkeys(filter(None, names)))[:MOST_LABELS]


def _label_columns(understood: Understood) -> list[str]:
    """A plan's name that also gives the interval is a label still."""
    reading = understood.reading
    plans = [name for name in reading.all_with(Role.INTERVAL) if rank(name, "interval") is None]
    return [*reading.all_with(Role.LABEL), *plans]


def label_cells(understood: Understood, labels: Sequence[str]) -> list[str]:
    own = {snake_case(name): sql_name(name) for name in _label_columns(understood)}
    return [f"{own.get(label, 'NULL')}::TEXT AS label_{number}" for number, label in enumerate(labels)]


def customer_sql(rows: Rows) -> str:
    """Spelled so that two files agree on it."""
    cell = rows.cell(Role.CUSTOMER)
    return f"coalesce(lower({cell}::TEXT), '')" if cell else "NULL::TEXT"


def stage(database: Database, name: str, understood: Understood, labels: Sequence[str]) -> Feed | None:
    """None if it has no dated amounts."""
    rows = rows_of(understood)
    if not (rows.has_amount and rows.day()):
        return None
    selected = [f"{sql} AS {column}" for column, sql in _selected(rows).items()] + label_cells(understood, labels)
    database.execute(f"CREATE TEMP TABLE {name} AS SELECT {', '.join(selected)} FROM {rows.source}")
    first, last, size = one(database, f"SELECT min(day), max(day), count(*) FROM {name}")
    return Feed(name, understood, rows, first, last, size) if first else None


def _selected(rows: Rows) -> dict[str, str]:
    reading = rows.reading
    currency = rows.currency()

    def money(sql: str | None) -> str:
        return f"({rows.scaled(sql, reading.scale, currency)})::DOUBLE" if sql else "NULL::DOUBLE"

    unit = literal(reading.unit) if reading.unit else "NULL::TEXT"
    return {
        "position": "row_number() OVER ()",
        "id": f"{rows.cell(Role.ID) or rows.cell(Role.ORDER) or 'NULL'}::TEXT",
        "customer": customer_sql(rows),
        "account": f"coalesce({rows.cell(Role.ACCOUNT) or 'NULL'}::TEXT, '')",
        "day": f"{rows.start()}",
        "ends": f"{rows.day(Role.END) or 'NULL'}::DATE",
        "has_ended": rows.where(Meaning.ENDED, Role.STATUS) or "false",
        "months": f"({rows.months() or 'NULL'})::DOUBLE",
        "amount": money(_less_tax(rows)),
        "balance": money(rows.cell(Role.BALANCE)),
        "currency": f"coalesce({currency}, {unit})" if currency else unit,
        "rate": f"{rows.cell(Role.RATE) or 'NULL'}::DOUBLE",
        "counts": rows.counts,
        "purpose": _purpose(rows),
        "description": f"concat_ws(' ', {', '.join(map(sql_name, reading.all_with(Role.DESCRIPTION))) or 'NULL'})",
    }


def _less_tax(rows: Rows) -> str:
    """A refund gives back its share of the tax too."""
    amount, whole, tax = rows.signed_amount(), rows.cell(Role.AMOUNT), rows.cell(Role.TAX)
    return f"({amount}) * (1 - coalesce(abs({tax} / nullif({whole}, 0)), 0))" if tax and whole else amount


def _purpose(rows: Rows) -> str:
    cases = [
        f"WHEN {condition} THEN {literal(meaning)}"
        for meaning in (Meaning.FINANCING, Meaning.TRANSFER)
        if (condition := rows.where(meaning, Role.DESCRIPTION))
    ]
    return f"CASE {' '.join(cases)} ELSE 'operating' END" if cases else "'operating'"


def hold_back_open_purposes(database: Database, feed: Feed) -> None:
    """A movement that is in question has no purpose, and so its month has no burn."""
    for doubt in feed.understood.doubts:
        asked = doubt.answers.get(Meaning.FINANCING)
        if asked is None or doubt.assumed:
            continue
        for name, values in asked.values.items():
            numbered = f"(SELECT *, row_number() OVER () AS _at FROM {feed.rows.source})"
            positions = f"SELECT _at FROM {numbered} WHERE {Selection(name, tuple(values)).condition}"
            database.execute(f"UPDATE {feed.name} SET purpose = NULL WHERE position IN ({positions})")


def reconcile(database: Database, feed: Feed) -> str:
    rows, reading = feed.rows, feed.understood.reading
    parts = [(str(selection), selection.condition) for selection in rows.exclusions]
    parts.append(("with no date", f"{rows.day()} IS NULL"))
    if feed.kind is Kind.BANK:
        for meaning in (Meaning.FINANCING, Meaning.TRANSFER):
            if condition := rows.where(meaning, Role.DESCRIPTION):
                parts.append((f"of {meaning}", condition))
    elif feed.recurs:
        parts.append(("one-off, and so not in MRR", f"{rows.months()} IS NULL"))
    amount = rows.scaled(_less_tax(rows), reading.scale, rows.currency())
    sums = Reconciliation(rows.source, amount, rows.currency(), parts)
    tax = reading.column(Role.TAX)
    less = f", all without {tax}" if tax and is_number(column_named(feed.understood.table, tax)) else ""
    return f"{feed.title}: {sums.in_words(database.execute(sums.sql).fetchall(), reading.unit)}{less}."
