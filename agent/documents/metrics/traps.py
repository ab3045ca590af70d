"""Why the plain sum of a money column is not revenue, read from the table's own columns and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents.tables import Column, Table, sql_name
from agent.documents.tables.sql import literal

MONEY = {
    "amount",
    "revenue",
    "gross",
    "net",
    "charge",
    "charges",
    "price",
    "mrr",
    "arr",
    "fee",
    "fees",
    "sales",
    "total",
}
RECURRING = {"monthly", "mrr", "arr", "recurring"}
NOT_EARNED = re.compile(
    r"fail|declin|cancel|void|pending|uncollect|draft|^open$|incomplete|^requires|block|expire|revers|unpaid|"
    r"uncaptured|disputed|chargeback|churn|inactive|trial|error|reject|^payout$|^transfer$|^stripe_fee$"
)
REFUNDED = re.compile(r"^(?:fully.?)?refund(?:ed)?$|^payment_refund$")
ANNUAL = re.compile(r"^(?:year|yearly|annual|annually|12 ?months?)$")
MONTHLY = re.compile(r"^(?:month|monthly)$")
YES, NO = ("yes", "true", "y", "1"), ("no", "false", "n", "0")
WHOLE_CURRENCIES = (
    "BIF",
    "CLP",
    "DJF",
    "GNF",
    "JPY",
    "KMF",
    "KRW",
    "MGA",
    "PYG",
    "RWF",
    "VND",
    "VUV",
    "XAF",
    "XOF",
    "XPF",
)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_money(column: Column) -> bool:
    named = {*words(column.name)}
    looks_it = bool(named & MONEY) or named == {"monthly"} or column.unit not in (None, "%")
    return column.kind in ("integer", "number") and looks_it and not named & {"id", "refunded", "refund", "count"}


def flag_value(column: Column, spellings: tuple[str, ...] = YES) -> object | None:
    """How a yes-or-no column spells yes (or no), or None if it is another kind of column."""
    if not column.common or any(str(value).lower() not in YES + NO for value in column.common):
        return None
    return next((value for value in column.common if str(value).lower() in spellings), None)


@dataclass(frozen=True)
class Exclusion:
    column: Column
    values: tuple[object, ...]

    @property
    def condition(self) -> str:
        listed = ", ".join(literal(str(value).lower()) for value in self.values)
        return f"coalesce(lower({sql_name(self.column.name)}::TEXT), '') NOT IN ({listed})"

    def __str__(self) -> str:
        return f"rows where {self.column.name} is {' or '.join(map(str, self.values))}"


@dataclass(frozen=True)
class Traps:
    money: Column
    exclusions: tuple[Exclusion, ...]
    refunds: Column | None  # an amount to subtract
    refund_rows: Exclusion | None  # rows that are themselves refunds
    currency: Column | None
    interval: Column | None  # only when it has annual plans
    cents: bool | None  # None: nothing in the table settles it

    @property
    def currencies(self) -> list[str]:
        return sorted({str(value).upper() for value in self.currency.common}) if self.currency else []

    @property
    def likely_cents(self) -> bool:
        """Payment APIs write whole cents, under lower-case names and beside lower-case currency codes."""
        lower = self.currency is not None and all(str(code).islower() for code in self.currency.common)
        lower = lower and self.money.name.islower()
        return lower if self.cents is None else self.cents

    def cautions(self) -> Iterator[tuple[str, str]]:
        """What a query that adds up the money must mention, and why."""
        for exclusion in self.exclusions:
            yield exclusion.column.name, f"{exclusion} are not revenue"
        if self.refunds:
            yield self.refunds.name, f"{self.refunds.name} must be subtracted"
        if self.refund_rows:
            yield self.refund_rows.column.name, f"{self.refund_rows} are refunds"
        if self.currency and len(self.currencies) > 1:
            yield self.currency.name, f"{', '.join(self.currencies)} cannot be added together"
        if self.likely_cents:
            yield "100", f"{self.money.name} {'is' if self.cents else 'seems to be'} in cents (divide by 100)"


def traps_of(table: Table, money: Column) -> Traps:
    own = {*words(money.name)}
    qualifier = own & {"converted"}  # "Converted Amount" goes with "Converted Currency"

    def named(*names: str) -> list[Column]:
        return [column for column in table.columns if {*words(column.name)} & {*names} and column is not money]

    def partner(columns: list[Column]) -> Column | None:
        return next((c for c in columns if {*words(c.name)} & {"converted"} == qualifier), None)

    def matching(column: Column, pattern: re.Pattern[str]) -> tuple[object, ...]:
        return tuple(value for value in column.common if pattern.search(str(value).lower()))

    amounts = [
        c for c in named("refunded", "refund", "refunds") if c.kind in ("integer", "number") and not flag_value(c)
    ]
    refunds = partner(amounts) if own & {"amount", "gross", "total", "charge", "revenue"} else None
    exclusions, refund_rows = [], None
    for column in (c for c in named("status", "outcome", "type", "category") if c.kind == "text" and c.distinct <= 12):
        is_status = bool({*words(column.name)} & {"status", "outcome"})
        if {*words(column.name)} & {"dispute", "card", "check", "marital"}:
            continue
        lost, refunded = matching(column, NOT_EARNED), matching(column, REFUNDED)
        if refunded and not is_status:
            refund_rows = Exclusion(column, refunded)
        if lost := lost + (refunded if is_status and not refunds else ()):
            exclusions.append(Exclusion(column, lost))
    flags = [(c, NO) for c in named("paid", "captured", "livemode")] + [
        (c, YES) for c in named("refunded") if not refunds
    ]
    if own & RECURRING:  # what former customers once paid is not recurring
        flags += [(c, YES) for c in named("churn", "churned", "cancelled", "canceled")] + [
            (c, NO) for c in named("active")
        ]
    exclusions += [Exclusion(c, (value,)) for c, side in flags if (value := flag_value(c, side)) is not None]
    currency = partner([column for column in named("currency") if column.kind == "text"])
    interval = next((c for c in named("interval", "billing", "cycle", "term", "plan") if matching(c, ANNUAL)), None)
    unsettled = money.kind == "integer" and not money.unit and (currency is not None or refunds is not None)
    cents = True if own & {"cents", "minor", "pence"} else None if unsettled else False
    return Traps(money, tuple(exclusions), refunds, refund_rows, currency, interval, cents)


def all_traps(table: Table) -> list[Traps]:
    return [traps_of(table, column) for column in table.columns if is_money(column)]


def objection(sql: str, tables: list[Table]) -> str | None:
    """Why a model's query would give a wrong total, if it adds up money and ignores what the table says about it."""
    text = sql.lower()
    for traps in (traps for table in tables for traps in all_traps(table)):
        # The whole name: "amount" is not added up by sum("converted amount").
        own = f'"{traps.money.name.lower()}"'
        bare = "".join(part if part == own or part[:1] != '"' else "_" for part in re.split(r'("[^"]*")', text))
        if re.search(rf"\bsum\s*\([^;]*?(?<!\w){re.escape(own[1:-1])}(?!\w)", bare) and (
            ignored := [
                why for name, why in traps.cautions() if not re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", text)
            ]
        ):
            return (
                f"This total would mislead: {'; '.join(ignored)}. Allow for that, or use the measure tool, which does. "
                "If the plain sum is really wanted, name those columns in a comment in the query."
            )
    return None
