"""What a table's reading does to one statistic of it: the rows that it leaves out, and the amount of each."""

from dataclasses import dataclass, field

from agent.documents.metrics.money import Money
from agent.documents.periods import Period
from agent.documents.readings.lines import periods_of_columns
from agent.documents.readings.model import Reading, Role
from agent.documents.readings.rows import Selection
from agent.documents.readings.scales import CENTS
from agent.documents.readings.vocabulary import WITHOUT_CENTS
from agent.documents.tables import Column, Table, sql_name
from agent.errors import InputError

TOTALS = ("sum", "recurring")


def is_across(reading: Reading) -> bool:
    """Whether the table's periods are its columns."""
    return bool(reading.column(Role.FIGURES)) and not reading.column(Role.DATE)


@dataclass
class Summing:
    """Each method gives SQL for the amount, and notes what it did in words."""

    table: Table
    reading: Reading
    statistic: str
    period: Period | None  # None once the choice of columns has seen to it
    amounts_in: str | None
    excluded: list[tuple[str, str]] = field(default_factory=list)  # rows, in words and in SQL
    left_out: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    by_currency: dict[str, str] = field(default_factory=dict)  # the column that the result is split by, and its SQL
    unit: str = ""

    def leave_out(self, selections: list[Selection]) -> None:
        self.excluded += [(str(selection), selection.condition) for selection in selections]
        self.left_out += map(str, selections)

    def in_money(self, money: Money) -> str:
        amount, is_total = sql_name(money.column.name), self.statistic in TOTALS
        if is_total or (money.currency and not money.is_a_subscription):
            self.leave_out(money.exclusions)
        if is_total:
            amount = self.by_interval(money, self.net(money, amount))
        code = money.code
        amount = self.in_whole_units(money, amount, code)
        if money.currency and code and len(money.currencies) > 1:
            self.by_currency = {money.currency.name: code}
            self.remarks.append("each currency on its own, with no conversion")
        elif money.currencies:
            self.unit = money.currencies[0]
        return amount

    def net(self, money: Money, amount: str) -> str:
        if money.column.name in (self.reading.per_order or ()):
            self.remarks.append("once for each order")
        if money.refunds:
            amount = f"({amount} - coalesce(abs({sql_name(money.refunds)}), 0))"
            self.remarks.append(f"less {money.refunds}")
        if money.outward:
            amount = money.rows.signed(amount)
            self.remarks += [f"less {selection}" for selection in money.outward]
        return amount

    def in_whole_units(self, money: Money, amount: str, code: str | None) -> str:
        """`code` is SQL for a row's currency."""
        told = self.amounts_in
        scale = {"cents": CENTS, "units": 1}[told] if told else money.scale
        assumed = " (assumed)" if money.is_scale_assumed and not told else ""
        if scale == CENTS:
            self.remarks.append(f"amounts are read as cents{assumed}")
        elif scale != 1:
            self.remarks.append(f"amounts are multiplied by {scale:,g}{assumed}")
        elif money.column.kind == "integer" and not money.column.unit and (money.currency or money.refunds):
            self.remarks.append(f"amounts are read as whole units{assumed}")
        lacks_cents = money.currency and (money.currency.distinct > 12 or WITHOUT_CENTS & {*money.currencies})
        return money.rows.scaled(amount, scale, code if lacks_cents else None)

    def by_interval(self, money: Money, amount: str) -> str:
        months, is_dated = money.rows.months(), self.period and money.rows.day(Role.END)
        if self.statistic == "sum" or not is_dated:
            self.leave_out(money.ended)
        if self.statistic == "sum":
            if money.rows.has_longer_plans:
                self.remarks.append("annual plans count in full when they are paid")
            return amount
        if self.reading.columns[money.column.name] is Role.PRICE and (quantity := money.rows.cell(Role.QUANTITY)):
            amount = f"{amount} * coalesce({quantity}, 1)"
            self.remarks.append(f"times {self.reading.column(Role.QUANTITY)}")
        if money.is_a_subscription:
            self.leave_out_ended(money)
        if months is None:
            self.remarks.append("every row is taken as a monthly charge, as no column tells the billing interval")
            return amount
        if self.reading.interval is None:
            self.excluded.append(("one-off charges", f"{months} IS NULL"))
            self.left_out.append("one-off charges")
            self.remarks.append("an annual plan counts as a twelfth of its price in each month that it covers")
        return f"{amount} / {months if money.is_a_subscription else f'greatest({months}, 1)'}"

    def leave_out_ended(self, money: Money) -> None:
        end = money.rows.day(Role.END)
        if end and not self.period:
            self.excluded.append(("rows that have ended", f"{end} <= current_date"))
            self.left_out.append(self.excluded[-1][0])
        elif end:
            self.remarks.append("a subscription counts from its start until the month of its end")
            self.excluded += [
                (f"{ended}, with no end date", f"{ended.condition} AND {end} IS NULL") for ended in money.ended
            ]

    def of_figures(self, column: Column, chosen: set[str], *, as_is: bool) -> str:
        """Its totals are rows too, and its periods may be columns."""
        line = self.reading.column(Role.LINE)
        rows = self.table.layout.special_rows
        totals = tuple(dict.fromkeys(row.label for row in rows if row.is_kept and row.kind != "heading"))
        if line and totals and line not in chosen and not as_is:
            self.excluded.append(("rows of totals, which would count twice", Selection(line, totals).condition))
            self.left_out.append(self.excluded[-1][0])
        if self.reading.scale not in (None, 1):
            self.remarks.append(f"the figures are as written, in units of {self.reading.scale:,g}")
        if not (is_across(self.reading) and self.period):
            return sql_name(column.name)
        period, self.period = self.period, None
        periods = periods_of_columns(self.table, self.reading)
        inside = {
            name: own for name, own in periods.items() if own and period.start <= own.start and own.end <= period.end
        }
        if column.name in periods:
            inside = {name: own for name, own in inside.items() if name == column.name}
        if sum(own.months for own in inside.values()) != period.months or len({*inside.values()}) < len(inside):
            raise InputError(f"In {self.table.name} the months are columns, and {column.name} is not for {period}.")
        self.remarks.append(f"for {period}, from {' + '.join(inside)}")
        return " + ".join(f"coalesce({sql_name(name)}, 0)" for name in inside)
