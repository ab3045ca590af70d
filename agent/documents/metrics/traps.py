"""Why the plain sum of a money column is not revenue, read from the table's own columns and values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent.documents import sql
from agent.documents.tables import Column, Table, sql_name
from agent.documents.tables.sql import literal
from agent.words import name_words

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


def is_money(column: Column) -> bool:
    named = {*name_words(column.name)}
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
    others = [column for column in table.columns if column is not money]
    refunds = _refunded_amount(money, others)
    by_status, refund_rows = _by_status(others, has_refunds=refunds is not None)
    exclusions = (*by_status, *_by_flag(money, others, has_refunds=refunds is not None))
    currency = _partner(money, [column for column in _named(others, "currency") if column.kind == "text"])
    intervals = _named(others, "interval", "billing", "cycle", "term", "plan")
    interval = next((column for column in intervals if _matching(column, ANNUAL)), None)
    cents = _is_in_cents(money, like_a_payment=currency is not None or refunds is not None)
    return Traps(money, exclusions, refunds, refund_rows, currency, interval, cents)


def _has_word(column: Column, *words: str) -> bool:
    return any(word in words for word in name_words(column.name))


def _named(columns: list[Column], *words: str) -> list[Column]:
    return [column for column in columns if _has_word(column, *words)]


def _partner(money: Column, columns: list[Column]) -> Column | None:
    """A "Converted Amount" goes with a "Converted Currency"."""
    alike = (column for column in columns if _has_word(column, "converted") == _has_word(money, "converted"))
    return next(alike, None)


def _matching(column: Column, pattern: re.Pattern[str]) -> tuple[object, ...]:
    return tuple(value for value in column.common if pattern.search(str(value).lower()))


def _refunded_amount(money: Column, others: list[Column]) -> Column | None:
    if not _has_word(money, "amount", "gross", "total", "charge", "revenue"):
        return None
    named = _named(others, "refunded", "refund", "refunds")
    amounts = [column for column in named if column.kind in ("integer", "number") and not flag_value(column)]
    return _partner(money, amounts)


def _by_status(others: list[Column], *, has_refunds: bool) -> tuple[list[Exclusion], Exclusion | None]:
    """The rows that earned nothing, and those that are themselves refunds."""
    exclusions, refund_rows = [], None
    for column in _named(others, "status", "outcome", "type", "category"):
        if column.kind != "text" or column.distinct > 12 or _has_word(column, "dispute", "card", "check", "marital"):
            continue
        is_status = _has_word(column, "status", "outcome")
        lost, refunded = _matching(column, NOT_EARNED), _matching(column, REFUNDED)
        if refunded and not is_status:
            refund_rows = Exclusion(column, refunded)
        if is_status and not has_refunds:
            lost += refunded
        if lost:
            exclusions.append(Exclusion(column, lost))
    return exclusions, refund_rows


def _by_flag(money: Column, others: list[Column], *, has_refunds: bool) -> Iterator[Exclusion]:
    flags = [(column, NO) for column in _named(others, "paid", "captured", "livemode")]
    if not has_refunds:
        flags += [(column, YES) for column in _named(others, "refunded")]
    if _has_word(money, *RECURRING):  # what former customers once paid is not recurring
        flags += [(column, YES) for column in _named(others, "churn", "churned", "cancelled", "canceled")]
        flags += [(column, NO) for column in _named(others, "active")]
    for column, spellings in flags:
        if (value := flag_value(column, spellings)) is not None:
            yield Exclusion(column, (value,))


def _is_in_cents(money: Column, *, like_a_payment: bool) -> bool | None:
    if _has_word(money, "cents", "minor", "pence"):
        return True
    if money.kind == "integer" and not money.unit and like_a_payment:
        return None
    return False


def all_traps(table: Table) -> list[Traps]:
    return [traps_of(table, column) for column in table.columns if is_money(column)]


def _mentions(query: str, name: str) -> bool:
    """In its plain text, as a mention in a comment counts."""
    return re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", query.lower()) is not None


def objection(query: str, tables: list[Table]) -> str | None:
    """Why a model's query would give a wrong total, if it adds up money and ignores what the table says about it."""
    for traps in (traps for table in tables for traps in all_traps(table)):
        ignored = [why for name, why in traps.cautions() if not _mentions(query, name)]
        if ignored and traps.money.name.lower() in sql.summed(query):
            return (
                f"This total would mislead: {'; '.join(ignored)}. Allow for that, or use the measure tool, which does. "
                "If the plain sum is really wanted, name those columns in a comment in the query."
            )
    return None
