"""A reading: what one table is. Its fields and their words are a stored format, which users also edit."""

from datetime import date
from enum import StrEnum
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints


class Kind(StrEnum):
    PAYMENTS = "payments"  # money from customers: invoices, charges, or a payment service's ledger
    ORDERS = "orders"  # the same, with a row for each line of an order
    SUBSCRIPTIONS = "subscriptions"
    BANK = "bank account"
    SCHEDULE = "mrr by customer"  # a row for each customer, and a column for each month
    STATEMENT = "statement"  # a P&L or a plan
    CUSTOMERS = "customers"
    LIST = "list"  # anything else


class Role(StrEnum):
    """What a column holds."""

    ID = "id"  # of the row
    ORDER = "order"  # that the row is a line of
    CUSTOMER = "customer"
    DATE = "date"  # the one that a period goes by. Of a subscription, its start.
    END = "end"  # of a subscription
    TRIAL_END = "trial end"  # a subscription is paid for from then on
    COVERS_FROM = "covers from"  # the time that an invoice pays for
    COVERS_TO = "covers to"
    COVERS = "covers"  # both dates in one text
    AMOUNT = "amount"
    PRICE = "price"  # for one of the quantity
    QUANTITY = "quantity"
    MONEY_IN = "money in"
    MONEY_OUT = "money out"
    REFUNDED = "refunded"  # the part of the amount that was given back
    TAX = "tax"  # the part of the amount that is tax
    MONEY = "money"  # any other amount, such as a fee
    BALANCE = "balance"
    CURRENCY = "currency"
    RATE = "rate"  # multiplies the amount to give it in the reading's `unit`
    STATUS = "status"  # its values say whether a row counts
    DIRECTION = "direction"  # its values say which way the money went
    INTERVAL = "interval"  # of billing
    INTERVAL_COUNT = "interval count"
    DESCRIPTION = "description"
    ACCOUNT = "account"
    LINE = "line"  # a statement's labels
    FIGURES = "figures"  # a statement's values, for one period or for one line
    SCENARIO = "scenario"
    LABEL = "label"  # metrics can be split by it
    OTHER = "other"


REPEATABLE = (Role.MONEY, Role.STATUS, Role.DESCRIPTION, Role.FIGURES, Role.LABEL, Role.OTHER)


class Meaning(StrEnum):
    """What one value of a column means."""

    COUNTS = "counts"
    RECEIVED = "counts if received"  # the same word stands for a purchase too, whose amount is negative
    LEFT_OUT = "left out"
    SUBTRACTS = "subtracts"  # a refund or a dispute, whatever its sign
    ENDED = "ended"  # a subscription that counted until its end
    IN = "in"
    OUT = "out"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    TWO_MONTHS = "two months"
    QUARTER = "quarter"
    HALF_YEAR = "half year"
    YEAR = "year"
    TWO_YEARS = "two years"
    THREE_YEARS = "three years"
    ONCE = "once"
    OPERATING = "operating"
    FINANCING = "financing"
    TRANSFER = "transfer"  # between the company's own accounts
    ACTUAL = "actual"
    PLAN = "plan"
    REVENUE = "revenue"
    COST_OF_SALES = "cost of sales"
    GROSS_PROFIT = "gross profit"
    EXPENSES = "expenses"
    NET_INCOME = "net income"
    LINE = "line"  # any other line of a statement


MONTHS_IN = {
    Meaning.DAY: 12 / 365,
    Meaning.WEEK: 12 / 52,
    Meaning.MONTH: 1.0,
    Meaning.TWO_MONTHS: 2.0,
    Meaning.QUARTER: 3.0,
    Meaning.HALF_YEAR: 6.0,
    Meaning.YEAR: 12.0,
    Meaning.TWO_YEARS: 24.0,
    Meaning.THREE_YEARS: 36.0,
}
MEANINGS = {
    Role.STATUS: (Meaning.COUNTS, Meaning.LEFT_OUT, Meaning.SUBTRACTS, Meaning.ENDED, Meaning.RECEIVED),
    Role.DIRECTION: (Meaning.IN, Meaning.OUT, Meaning.LEFT_OUT),
    Role.INTERVAL: (*MONTHS_IN, Meaning.ONCE),
    Role.DESCRIPTION: (Meaning.OPERATING, Meaning.FINANCING, Meaning.TRANSFER),
    Role.SCENARIO: (Meaning.ACTUAL, Meaning.PLAN, Meaning.LEFT_OUT),
}
LINE_MEANINGS = (
    Meaning.REVENUE,
    Meaning.COST_OF_SALES,
    Meaning.GROSS_PROFIT,
    Meaning.EXPENSES,
    Meaning.NET_INCOME,
    Meaning.LINE,
)
BLANK = "(blank)"  # stands for an empty cell among a column's values

Signs = Literal["as written", "reversed", "from the balance"]
Currency = Annotated[str, StringConstraints(pattern=r"^[A-Z]{3}$")]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Reading(BaseModel):
    """A field that is empty has not been decided, so a known export or an answer is a reading too, only a thin one."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    kind: Kind | None = None
    columns: dict[str, Role] = {}
    values: dict[str, dict[str, Meaning]] = {}  # by column, then by value
    lines: dict[str, Meaning] = {}  # of a statement, by label
    rows: dict[str, Literal["data", "total"]] = {}  # by label, where arithmetic has it wrong
    scale: Positive | None = None  # multiplies each amount: 0.01 for cents, 1000 for thousands
    unit: Currency | None = None
    currency_of: dict[str, str] = {}  # for an amount that has a currency column of its own
    refunds_of: dict[str, str] = {}  # or a column of refunds
    rates: dict[Currency, Positive] = {}  # how much of `unit` one of each other currency is
    signs: Signs | None = None
    per_order: list[str] | None = None  # the columns that are the order's, and not the line's
    interval: Meaning | None = None  # of every row, where no column says
    scenario: Literal["actual", "plan"] | None = None
    year: Annotated[int, Field(ge=1900, le=2200)] | None = None  # of a statement's first month, if it names none
    balance_on: dict[date, Annotated[float, Field(allow_inf_nan=False)]] = {}  # at a day's end, if no column has it
    overlap: Literal["same", "separate"] | None = None  # whether another file shows this one's money

    def all_with(self, role: Role) -> list[str]:
        return [name for name, held in self.columns.items() if held is role]

    def column(self, role: Role) -> str | None:
        return next(iter(self.all_with(role)), None)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def over(self, weaker: "Reading") -> Self:
        """This reading, with what it leaves open taken from the other."""
        mine, merged = self.stored(), weaker.stored()
        taken = {role for role in self.columns.values() if role not in REPEATABLE}
        merged["columns"] = {name: Role.OTHER if role in taken else role for name, role in weaker.columns.items()}
        for key, value in mine.items():
            merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
        merged["values"] = {
            name: weaker.values.get(name, {}) | self.values.get(name, {}) for name in merged.get("values", {})
        }
        return self.model_validate(merged)


OVERLAPS = {"same": Reading(overlap="same"), "separate": Reading(overlap="separate")}
