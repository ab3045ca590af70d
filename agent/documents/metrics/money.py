"""One column of money as `measure` adds it up, by its table's reading."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from agent.documents import sql
from agent.documents.readings.draft import column_named
from agent.documents.readings.model import Kind, Meaning, Role
from agent.documents.readings.propose import Understood
from agent.documents.readings.rows import Rows, Selection
from agent.documents.readings.scales import CENTS
from agent.documents.readings.vocabulary import SIGNS, currency_in, has_word
from agent.documents.tables import Column, sql_name

MAIN = (Role.AMOUNT, Role.PRICE)
ROLES = (*MAIN, Role.MONEY, Role.TAX, Role.MONEY_IN, Role.MONEY_OUT)


@dataclass(frozen=True)
class Money:
    understood: Understood
    column: Column
    rows: Rows

    @classmethod
    def of(cls, understood: Understood, column: Column, chosen: Collection[str] = ()) -> "Money | None":
        if understood.reading.columns.get(column.name) not in ROLES:
            return None
        return cls(
            understood, column, Rows(understood.table, understood.reading, sql_name(understood.table.name), chosen)
        )

    @property
    def is_main(self) -> bool:
        return self.understood.reading.columns[self.column.name] in MAIN

    @property
    def is_a_subscription(self) -> bool:
        return self.understood.reading.kind is Kind.SUBSCRIPTIONS

    @property
    def exclusions(self) -> list[Selection]:
        """What former customers once paid does not recur, though it was paid."""
        if self.is_a_subscription and not self.is_main:
            return []
        return self.rows.exclusions

    @property
    def ended(self) -> list[Selection]:
        return self.rows.selections(Meaning.ENDED, Role.STATUS) if self.is_main else []

    @property
    def outward(self) -> list[Selection]:
        """Rows whose amount is taken off. A fee or a net amount beside it has the right sign already."""
        if not self.is_main:
            return []
        return self.rows.selections(Meaning.OUT, Role.DIRECTION) + self.rows.selections(Meaning.SUBTRACTS, Role.STATUS)

    @property
    def refunds(self) -> str | None:
        reading = self.understood.reading
        return reading.refunds_of.get(self.column.name) or (reading.column(Role.REFUNDED) if self.is_main else None)

    @property
    def currency(self) -> Column | None:
        """The column that gives each row's, unless the amount's own name does."""
        reading = self.understood.reading
        if currency_in(self.column.name):
            return None
        name = reading.currency_of.get(self.column.name) or reading.column(Role.CURRENCY)
        return column_named(self.understood.table, name) if name else None

    @property
    def currencies(self) -> list[str]:
        if self.currency is None:
            return list(filter(None, [currency_in(self.column.name)]))
        return sorted({SIGNS.get(value, str(value).upper()) for value in self.currency.common})

    @property
    def code(self) -> str | None:
        """SQL for a row's currency."""
        return self.rows.currency(self.column.name) if self.currency else None

    @property
    def scale(self) -> float:
        if has_word(self.column.name, "minor units"):
            return CENTS
        scale = self.understood.reading.scale or 1
        return 1 if scale == CENTS and self.column.kind != "integer" else scale

    @property
    def is_scale_assumed(self) -> bool:
        return self.understood.settled.scale is None and self.understood.reading.scale is not None

    def cautions(self) -> Iterator[tuple[str, str]]:
        """What a query that adds up the money must mention, and why."""
        for selection in (*self.exclusions, *self.ended):
            yield selection.column, f"{selection} are not revenue"
        if self.refunds:
            yield self.refunds, f"{self.refunds} must be subtracted"
        for selection in self.outward:
            yield selection.column, f"{selection} are to be subtracted"
        if self.currency and len(self.currencies) > 1:
            yield self.currency.name, f"{', '.join(self.currencies)} cannot be added together"
        if self.scale == CENTS:
            yield (
                "100",
                f"{self.column.name} {'seems to be' if self.is_scale_assumed else 'is'} in cents (divide by 100)",
            )
        order = self.understood.reading.column(Role.ORDER)
        if order and self.column.name in (self.understood.reading.per_order or ()) and not self.column.nulls:
            yield order, f"{self.column.name} repeats on each line of one {order}"


def objection(query: str, tables: Sequence[Understood]) -> str | None:
    """Why a model's query would give a wrong total, if it adds up money and ignores what the table says about it."""
    summed = sql.summed(query)
    for understood in tables:
        for column in (column for column in understood.table.columns if column.name.lower() in summed):
            money = Money.of(understood, column)
            if ignored := [why for name, why in (money.cautions() if money else ()) if not _mentions(query, name)]:
                return (
                    f"This total would mislead: {'; '.join(ignored)}. Allow for that, or use the measure tool, which "
                    "does. If the plain sum is really wanted, name those columns in a comment in the query."
                )
    return None


def _mentions(query: str, name: str) -> bool:
    """In its plain text, as a mention in a comment counts."""
    return re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", query.lower()) is not None
