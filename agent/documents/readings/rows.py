"""A reading as SQL: which rows of its table count, and for how much. Every sum of money goes through this."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from agent.documents.readings.draft import column_named, day_sql, is_day, is_number, value_sql
from agent.documents.readings.model import BLANK, MONTHS_IN, Kind, Meaning, Reading, Role
from agent.documents.readings.vocabulary import SIGNS, WITHOUT_CENTS
from agent.documents.tables import Table, sql_name
from agent.documents.tables.sql import literal

DATE_IN_TEXT = r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d? [A-Za-z]{3,9} \d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
DATE_FORMATS = ("%Y-%m-%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")


@dataclass(frozen=True)
class Selection:
    """The rows that hold some values in one column."""

    column: str
    values: tuple[str, ...]
    paid_out_in: str | None = None  # only those of them in which this column is negative

    @property
    def condition(self) -> str:
        holds = f"{value_sql(sql_name(self.column))} IN ({listed(self.values)})"
        return f"({holds} AND coalesce({sql_name(self.paid_out_in)} < 0, false))" if self.paid_out_in else holds

    def __str__(self) -> str:
        if self.paid_out_in:
            return "rows that are purchases"
        values = ["blank" if value == BLANK else value for value in self.values]
        return f"rows where {self.column} is {' or '.join(values)}"


def listed(values: Iterable[object]) -> str:
    return ", ".join(map(literal, values))


def months_in_text(cell: str) -> str:
    """SQL for the whole months between the two dates in a text. Of day first and month first, only one gives any."""
    found = f"regexp_extract_all({cell}::TEXT, {literal(DATE_IN_TEXT)})"
    tries = []
    for slashed in ("%d/%m/%Y", "%m/%d/%Y"):
        start, end = (f"try_strptime({found}[{n}], [{listed([*DATE_FORMATS, slashed])}])::DATE" for n in (1, 2))
        months = f"round(({end} - {start}) / 30.44)"
        tries.append(f"CASE WHEN {months} > 0 AND abs({end} - {start} - {months} * 30.44) <= 4 THEN {months} END")
    return f"coalesce({', '.join(tries)})"


@dataclass(frozen=True)
class Rows:
    table: Table
    reading: Reading
    stored: str  # SQL for the table as it was loaded
    chosen: Collection[str] = ()  # columns that a query picks rows by itself, so that their meanings stand back

    def cell(self, role: Role) -> str | None:
        name = self.reading.column(role)
        return sql_name(name) if name else None

    def day(self, role: Role = Role.DATE) -> str | None:
        name = self.reading.column(role)
        column = column_named(self.table, name) if name else None
        return day_sql(column) if column and is_day(column) else None

    def start(self) -> str | None:
        """SQL for the day from which a row counts."""
        day, trial = self.day(), self.day(Role.TRIAL_END)
        return f"greatest({day}, {trial})" if day and trial and self.reading.kind is Kind.SUBSCRIPTIONS else day

    @property
    def has_amount(self) -> bool:
        names = [self.reading.column(role) for role in (Role.AMOUNT, Role.PRICE, Role.MONEY_IN)]
        return any(is_number(column_named(self.table, name)) for name in names if name)

    @cached_property
    def source(self) -> str:
        """The table, with each order's values on all of its lines and its amounts on one, and with true signs."""
        if self.reading.signs == "from the balance" and self.cell(Role.BALANCE) and self.day():
            return self._signed_by_the_balance()
        order = self.cell(Role.ORDER) or self.cell(Role.ID)
        if not (order and self.reading.per_order):
            return self.stored
        replaced = []
        for name in self.reading.per_order:
            cell = sql_name(name)
            if is_number(column_named(self.table, name)):
                first = f"row_number() OVER (PARTITION BY {order} ORDER BY {cell} IS NULL, _row) = 1"
                replaced.append(f"CASE WHEN {order} IS NULL OR {first} THEN {cell} END AS {cell}")
            else:
                whole = f"max({cell}) OVER (PARTITION BY {order})"
                replaced.append(f"CASE WHEN {order} IS NULL THEN {cell} ELSE {whole} END AS {cell}")
        return f"(SELECT * EXCLUDE (_row) REPLACE ({', '.join(replaced)}) FROM {self._numbered})"

    @property
    def _numbered(self) -> str:
        return f"(SELECT *, row_number() OVER () AS _row FROM {self.stored})"

    def _signed_by_the_balance(self) -> str:
        """The oldest row has no balance before it. It goes by the opening row, or by the rows described like it."""
        amount, balance, day = self.cell(Role.AMOUNT), self.cell(Role.BALANCE), self.day()
        account = self.cell(Role.ACCOUNT) or "NULL"
        way = f"(SELECT CASE WHEN first({day}) > last({day}) THEN -1 ELSE 1 END FROM {self.stored})"
        change = f"{balance} - lag({balance} IGNORE NULLS) OVER (PARTITION BY {account} ORDER BY _row * {way})"
        stated = [value for row in self.table.layout.special_rows if row.kind == "balance" for _, value in row.figures]
        openings = [
            f"CASE WHEN abs(abs({balance} - {value}) - {amount}) < 0.011 THEN sign({balance} - {value}) END"
            for value in stated[:1] + stated[-1:]
        ]
        described = self.cell(Role.DESCRIPTION)
        alike = f"regexp_replace({described}::TEXT, '[0-9]', '', 'g')" if described else "_row"
        sign = ", ".join(["_sign", *openings, f"mode(_sign) OVER (PARTITION BY {alike})"])
        return (
            f"(SELECT * EXCLUDE (_row, _sign) REPLACE ({amount} * coalesce({sign}) AS {amount}) "
            f"FROM (SELECT *, sign({change}) AS _sign FROM {self._numbered}) ORDER BY _row)"
        )

    def selections(self, meaning: Meaning, *roles: Role) -> list[Selection]:
        """Of the values that the table holds, as far as that is known."""
        found = []
        for name in (name for role in roles for name in self.reading.all_with(role) if name not in self.chosen):
            column = column_named(self.table, name)
            held = {str(value).lower() for value in column.common} | ({BLANK} if column.nulls else set())
            values = [value for value, meant in self.reading.values.get(name, {}).items() if meant is meaning]
            if column.distinct <= len(column.common):
                values = [value for value in values if value.lower() in held or len(value) > 100]
            if values:
                found.append(Selection(name, tuple(values)))
        return found

    def where(self, meaning: Meaning, *roles: Role) -> str | None:
        return " OR ".join(selection.condition for selection in self.selections(meaning, *roles)) or None

    @cached_property
    def exclusions(self) -> list[Selection]:
        excluded = self.selections(Meaning.LEFT_OUT, Role.STATUS, Role.DIRECTION)
        amount = self.reading.column(Role.AMOUNT)
        if amount and (column_named(self.table, amount).minimum or 0) < 0:
            excluded += [replace(found, paid_out_in=amount) for found in self.selections(Meaning.RECEIVED, Role.STATUS)]
        totals = tuple(label for label, kind in self.reading.rows.items() if kind == "total")
        for column in self.table.columns if totals else ():
            may_hold_one = column.distinct > len(column.common) or not set(totals).isdisjoint(column.common)
            if column.kind == "text" and may_hold_one and column.name not in self.chosen:
                excluded.append(Selection(column.name, totals))
        return excluded

    @property
    def counts(self) -> str:
        return " AND ".join(f"NOT ({selection.condition})" for selection in self.exclusions) or "true"

    def signed(self, amount: str) -> str:
        """With the sign that the row's direction or type gives it."""
        outward = self.selections(Meaning.OUT, Role.DIRECTION) + self.selections(Meaning.SUBTRACTS, Role.STATUS)
        if outward:
            return f"CASE WHEN {' OR '.join(s.condition for s in outward)} THEN -abs({amount}) ELSE {amount} END"
        return amount

    def signed_amount(self) -> str:
        """What the row moved, in the table's own scale."""
        if inward := self.cell(Role.MONEY_IN):
            outward = self.reading.column(Role.MONEY_OUT)
            if outward is None:
                return inward
            column = column_named(self.table, outward)
            sign = "+" if (column.maximum or 0) <= 0 else "-"
            return f"(coalesce({inward}, 0) {sign} coalesce({sql_name(outward)}, 0))"
        amount = self.cell(Role.AMOUNT) or f"{self.cell(Role.PRICE)} * coalesce({self.cell(Role.QUANTITY) or 1}, 1)"
        if self.reading.signs == "reversed":
            amount = f"-({amount})"
        amount = self.signed(self.less_refunds(amount))
        charged = self.cell(Role.MONEY_OUT)  # beside an amount, it is a fee on top
        return f"({amount} - coalesce({charged}, 0))" if charged else amount

    def less_refunds(self, amount: str) -> str:
        refunded = self.cell(Role.REFUNDED)
        return f"({amount} - coalesce(abs({refunded}), 0))" if refunded else amount

    def currency(self, amount: str | None = None) -> str | None:
        """SQL for the code of a row's currency, if a column gives it."""
        name = self.reading.currency_of.get(amount or "") or self.reading.column(Role.CURRENCY)
        if name is None:
            return None
        code = f"upper({sql_name(name)})"
        signs = [sign for sign in column_named(self.table, name).common if sign in SIGNS]
        cases = "".join(f" WHEN {literal(sign)} THEN {literal(SIGNS[sign])}" for sign in signs)
        return f"CASE {code}{cases} ELSE {code} END" if cases else code

    def scaled(self, amount: str, scale: float | None, currency: str | None) -> str:
        if scale in (None, 1):
            return amount
        if scale != 0.01:
            return f"{amount} * {scale!r}"
        if currency:
            return f"{amount} / CASE WHEN {currency} IN ({listed(sorted(WITHOUT_CENTS))}) THEN 1 ELSE 100.0 END"
        return f"{amount} / 100.0"

    @property
    def may_recur(self) -> bool:
        return any(self.cell(role) for role in (Role.INTERVAL, Role.INTERVAL_COUNT, Role.COVERS, Role.COVERS_TO))

    @property
    def has_longer_plans(self) -> bool:
        return any(self.selections(meaning, Role.INTERVAL) for meaning, months in MONTHS_IN.items() if months > 1)

    def months(self) -> str | None:
        """SQL for how many months a row pays for, which is NULL for a one-off charge. None if the table cannot say."""
        count = f" * coalesce({cell}, 1)" if (cell := self.cell(Role.INTERVAL_COUNT)) else ""
        if self.reading.interval in MONTHS_IN:
            return f"{MONTHS_IN[self.reading.interval]}{count}"
        if name := self.reading.column(Role.INTERVAL):
            meanings = self.reading.values.get(name, {}).items()
            cases = [
                f"WHEN {literal(value)} THEN {MONTHS_IN[meant]}" for value, meant in meanings if meant in MONTHS_IN
            ]
            return f"(CASE {value_sql(sql_name(name))} {' '.join(cases)} END){count}" if cases else None
        if covers := self.cell(Role.COVERS):
            return months_in_text(covers)
        start, end = self.day(Role.COVERS_FROM) or self.day(), self.day(Role.COVERS_TO)
        if start and end and self.reading.kind is not Kind.SUBSCRIPTIONS:
            return f"nullif(round(({end} - {start}) / 30.44), 0)"
        return None
