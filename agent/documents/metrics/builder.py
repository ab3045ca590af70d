"""From one statistic of a table to its SQL and to its definition in words, from the same parts."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from agent.documents.metrics.dating import as_dates, dates_of
from agent.documents.metrics.money import Money
from agent.documents.metrics.statistics import EVERY, Takes
from agent.documents.metrics.summing import TOTALS, Summing, is_across
from agent.documents.periods import Period
from agent.documents.readings.columns import flag_value
from agent.documents.readings.draft import column_named
from agent.documents.readings.model import Kind, Role
from agent.documents.readings.propose import Understood
from agent.documents.readings.reconciling import Reconciliation
from agent.documents.readings.rows import Rows
from agent.documents.tables import Column, sql_name
from agent.documents.tables.sql import literal
from agent.errors import InputError, nearest
from agent.words import name_words

OPERATORS = {"=": "is", "!=": "is not", ">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most"}
MOST_GROUPS = 24
BEARING_ON_MONEY = (Role.AMOUNT, Role.PRICE, Role.STATUS, Role.DIRECTION, Role.ID, Role.ORDER)


@dataclass(frozen=True)
class Step:
    """One value on the way to a formula's. Its SQL may use the tests before it, as parameters."""

    name: str
    sql: str
    unit: str = ""
    parameter: str = ""  # that a test's result goes into
    test: Callable[[Any], float] | None = None
    caution: str = ""  # the step is only a check, and this is what it means if its value is true


@dataclass
class Metric:
    name: str
    sql: str
    definition: str
    unit: str = ""
    period: str = ""  # empty when the table has no dates, or the metric ignores them
    left_out: str = ""
    groups: list[str] = field(default_factory=list)  # the result's leading columns
    previous: str = ""  # the period that the result's last column is about, if there is one
    params: dict[str, Any] = field(default_factory=dict)
    reconciliation: Reconciliation | None = None  # of a total that leaves rows out
    understood: Understood | None = None  # its table
    notes: list[str] = field(default_factory=list)  # what the reading leaves open
    steps: list[Step] = field(default_factory=list)  # of a formula
    doubts: list[str] = field(default_factory=list)  # why a formula's value may mislead


def _day(column: Column) -> str:
    return column.as_date or sql_name(column.name)


def spoken(name: str) -> str:
    return " ".join(name_words(name)) or name


def _decimals_for(column: Column) -> int:
    """A rate such as 0.004 must not round to nothing."""
    if column.kind != "number" or column.maximum is None:
        return 2
    largest = max(abs(column.minimum), abs(column.maximum))
    if largest > 1:
        return 2
    return 4 if largest >= 0.1 else 6


def value_test(column: Column, operator: str, value: Any) -> tuple[str, str]:
    """In SQL and in words. A value of a column that has few must be one of them, in any letter case."""
    if column.kind == "text" and column.distinct <= len(column.common) and operator in ("=", "!="):
        held = {str(item).lower(): item for item in column.common}
        if str(value).lower() not in held:
            raise InputError(f"No row has {column.name} = '{value}'.{nearest(str(value), map(str, column.common))}")
        value = value if value in column.common else held[str(value).lower()]
    is_number = isinstance(value, int | float) and column.kind in ("integer", "number")
    shown = f"{sql_name(column.name)} {operator} {value if is_number else literal(value)}"
    return shown, f"{column.name} {OPERATORS[operator]} {value}"


class Builder:
    def __init__(self, spec: dict[str, Any], understood: Understood, period: Period | None) -> None:
        self.spec, self.understood, self.statistic = spec, understood, spec["statistic"]
        self.table = table = understood.table
        self.reading = understood.reading
        self.source = sql_name(table.name)
        self.is_across = is_across(self.reading)
        named = spec.get("date_column")
        self.dates = as_dates(self.column(named)) if named else dates_of(understood, spec.get("per"))
        if self.dates and self.dates.as_date and spec.get("per") == "week":
            raise InputError(f"{self.dates.name} holds months, so it says nothing about weeks. Set 'per' to month.")
        if named and self.dates and self.dates.kind not in ("date", "timestamp"):
            raise InputError(self.dates.ambiguity or f"{self.dates.name} does not hold dates.")
        sums_months = self.is_across and not self.statistic.startswith(("count", "share", "correlation"))
        if not self.dates and (spec.get("per") or (period and not sums_months)):
            raise InputError(self.why_undated())
        self.period = period
        self.decimals = 2
        self.conditions: list[str] = []
        self.among: list[str] = []  # the conditions in words
        self.summing = Summing(table, self.reading, self.statistic, period, spec.get("amounts_in"))
        self.groups: dict[str, str] = {}
        self.unit = ""
        self.money: Money | None = None
        self.other = ""  # SQL for the second column, of a statistic that takes two

    def why_undated(self) -> str:
        if self.is_across:
            return f"In {self.table.name} the months are columns. Name one as `column`, or give a `period`."
        stuck = [column_named(self.table, name) for name in self.reading.all_with(Role.DATE)]
        stuck += [column for column in self.table.columns if "date" in (column.ambiguity or "").lower()]
        advice = "Leave out 'period' and 'per' to measure all of its rows."
        undated = f"{self.table.name} has no column of dates, so it says nothing about a period. {advice}"
        return next((column.ambiguity for column in stuck if column.ambiguity), undated)

    def column(self, name: Any) -> Column:
        columns = {column.name: column for column in self.table.columns}
        alike = [column for column in self.table.columns if name_words(column.name) == name_words(str(name))]
        if name not in columns and len(alike) != 1:
            raise InputError(f"The table {self.table.name} has no column '{name}'.{nearest(str(name), columns)}")
        return columns.get(name) or alike[0]

    def number(self, name: Any) -> Column:
        column = self.column(name)
        if column.kind not in ("integer", "number"):
            raise InputError(column.ambiguity or f"{column.name} holds {column.kind}, so it has no {self.statistic}.")
        return column

    def build(self) -> Metric:
        for wanted in self.spec.get("where") or ():
            condition, said = value_test(self.column(wanted["column"]), wanted.get("op", "="), wanted["value"])
            self.conditions.append(condition)
            self.among.append(said)
        if per := self.spec.get("per"):
            assert self.dates is not None
            start = f"date_trunc('{per}', {_day(self.dates)})"
            self.groups[per] = f"strftime({start}, '{'%Y-%m' if per == 'month' else '%Y-%m-%d'}')"
            self.conditions.append(f"{_day(self.dates)} IS NOT NULL")
        if by := self.spec.get("by"):
            self.groups[self.column(by).name] = sql_name(self.column(by).name)
        split = " and ".join(self.groups)
        argument, subject, name = self.subject()
        qualifier = f" where {' and '.join(self.among)}" if self.among else ""
        name = self.spec.get("name") or f"{name}{qualifier}{f' by {spoken(split)}' if split else ''}"
        definition = f"{subject} in {self.table.name}{qualifier}{f', by {split}' if split else ''}"
        if self.period and self.dates and not per and self.statistic != "recurring":
            definition += f", for rows whose {self.dates.name} is in the period"
        sql, previous = self.query(argument)
        when = f"up to the end of {self.period}" if per and self.period else str(self.period or "")
        definition = "; ".join([definition, *self.summing.remarks])
        metric = Metric(
            name, sql, definition, self.unit, when, "; ".join(self.summing.left_out), [*self.groups], previous
        )
        return replace(
            metric, reconciliation=self.reconciliation(argument), understood=self.understood, notes=self.notes()
        )

    def reconciliation(self, amount: str) -> Reconciliation | None:
        if self.statistic not in TOTALS or not self.summing.excluded:
            return None
        picked = [*self.conditions, *([self.within(self.period)] if self.period and not self.spec.get("per") else [])]
        currency = self.money.code if self.money else None
        return Reconciliation(self.source, amount, currency, self.summing.excluded, " AND ".join(picked) or "true")

    def notes(self) -> list[str]:
        """The doubts that bear on this metric."""
        bearing = {self.dates.name} if self.dates and (self.period or self.spec.get("per")) else set()
        if self.spec.get("date_column"):
            bearing.clear()
        if self.money:
            bearing |= {name for name, role in self.reading.columns.items() if role in BEARING_ON_MONEY}
            bearing |= {*(self.reading.all_with(Role.INTERVAL) if self.statistic == "recurring" else ())}
        doubts = [doubt for doubt in self.understood.doubts if bearing & {*doubt.columns} - self.chosen()]
        if self.spec.get("amounts_in"):
            doubts = [doubt for doubt in doubts if "cents" not in doubt.answers]
        return [doubt.notice if doubt.assumed else f"{doubt.notice} Here they stand as written." for doubt in doubts]

    def subject(self) -> tuple[str, str, str]:
        """The aggregate's argument, the start of the definition, and the default name."""
        statistic, said = self.statistic, EVERY[self.statistic].said
        if statistic == "count" and not self.spec.get("column"):
            return "*", "Number of rows", f"Number of {self.noun()}"
        if not self.spec.get("column"):
            raise InputError(f"Name the column whose {statistic} is wanted.")
        column = (self.column if EVERY[statistic].takes is Takes.ANY else self.number)(self.spec["column"])
        if statistic == "share":
            return self.share(column)
        if statistic == "correlation":
            other = self.number(self.spec.get("other"))
            both = f"{column.name} and {other.name}"
            self.other = sql_name(other.name)
            return sql_name(column.name), f"{said} {both}", f"Correlation of {both}"
        if column.nulls and not statistic.endswith("_missing"):
            self.summing.left_out.append(f"rows where {column.name} is blank")
        name = f"{said} {spoken(column.name)}".replace("Total total", "Total")
        if statistic == "count_distinct":
            name = f"Distinct {spoken(column.name).removesuffix(' id').rstrip('s')}s in {self.table.name}"
            self.leave_out_failed_payments()
        if statistic.startswith("count") or statistic.endswith("_missing"):
            return sql_name(column.name), f"{said} {column.name} values", name
        return self.amount(column, name)

    def share(self, column: Column) -> tuple[str, str, str]:
        value, operator = self.spec.get("value", flag_value(column)), self.spec.get("op", "=")
        if value is None:
            raise InputError(
                f"A share needs the value of {column.name} to count.{nearest('', map(str, column.common))}"
            )
        condition, test = value_test(column, operator, value)
        self.unit = "%"
        trait = f"where {test}"
        if value == flag_value(column) and operator == "=":
            flag = re.sub(r"^churn$", "churned", spoken(column.name))
            trait = f"that {flag}" if flag.split()[0].endswith("ed") else f"with {flag}"
        return condition, f"Rows where {test}, as a share of all rows", f"Share of {self.noun()} {trait}"

    def leave_out_failed_payments(self) -> None:
        """A customer whose payment failed is not a paying one."""
        is_of_payments = self.reading.column(Role.CURRENCY) and self.reading.kind is not Kind.SUBSCRIPTIONS
        if is_of_payments and not self.spec.get("as_is"):
            self.summing.leave_out(Rows(self.table, self.reading, self.source, self.chosen()).exclusions)

    def amount(self, column: Column, name: str) -> tuple[str, str, str]:
        if EVERY[self.statistic].unit is None:
            self.unit, self.decimals = column.unit or "", _decimals_for(column)
        expression = sql_name(column.name)
        if self.reading.kind is Kind.STATEMENT or (self.is_across and self.period):
            expression = self.summing.of_figures(column, self.chosen(), as_is=bool(self.spec.get("as_is")))
            self.period = self.summing.period
        elif not self.spec.get("as_is"):
            self.money = Money.of(self.understood, column, self.chosen())
            rows = Rows(self.table, self.reading, self.source, self.chosen())
            if self.money or column.name in (self.reading.per_order or ()):
                self.source = rows.source
        if self.money:
            expression = self.summing.in_money(self.money)
            self.groups |= self.summing.by_currency
            self.unit = (self.summing.unit or self.unit) if EVERY[self.statistic].unit is None else ""
            name = self.revenue_name(self.money) or name
        said = "Sum of" if self.statistic in TOTALS else EVERY[self.statistic].said
        return expression, f"{said} {column.name}", name

    def revenue_name(self, money: Money) -> str | None:
        is_net = self.statistic == "sum" and bool(self.summing.excluded)
        if self.statistic == "recurring" or (is_net and money.is_a_subscription and self.reading.interval == "month"):
            return "Monthly recurring revenue"
        if is_net and name_words(money.column.name) in (["amount"], ["gross"]) and self.reading.kind is not Kind.BANK:
            return "Revenue collected"
        return None

    def noun(self) -> str:
        """What a row is: the table's key column says so better than the file's name does."""
        for column in self.table.columns:
            *thing, last = name_words(column.name) or [""]
            if thing and last == "id" and column.distinct == self.table.rows:
                return f"{' '.join(thing)}s"
        return f"rows in {self.table.name}"

    def chosen(self) -> set[str]:
        """The columns that the description itself filters or groups by, which no rule then overrides."""
        return {self.column(wanted["column"]).name for wanted in self.spec.get("where") or ()} | {*self.groups}

    def within(self, period: Period) -> str:
        assert self.dates is not None
        day, start = _day(self.dates), f"DATE '{period.start}'"
        if self.statistic == "recurring":  # what was being paid for in the period's last month
            start = f"DATE '{period.shifted(period.months - 1)}'"
            if self.money and self.money.is_a_subscription:
                day, end = self.money.rows.start() or day, self.money.rows.day(Role.END)
                return f"{day} < DATE '{period.end}'" + (
                    f" AND coalesce({end} >= DATE '{period.end}', true)" if end else ""
                )
            if self.money and (months := self.money.rows.months()):
                start = f"{start} - to_months(greatest(round({months}), 1)::INT - 1)"
        return f"{day} >= {start} AND {day} < DATE '{period.end}'"

    def query(self, argument: str) -> tuple[str, str]:
        """The SQL, and the period before if the result has its value too."""
        per, by, period = self.spec.get("per"), self.spec.get("by"), self.period
        is_a_list = self.reading.kind is Kind.SUBSCRIPTIONS
        if self.statistic == "recurring" and self.dates and (per or not (period or is_a_list)):
            raise InputError("Recurring revenue from dated payments needs one period, such as Q3 2026, and no 'per'.")
        if self.statistic == "recurring" and period:
            self.summing.remarks.append("as of the period's last month")
        value = self.aggregate(argument)
        if per:
            return self.series(value), ""
        if period and not by and self.covers(period.previous):
            return self.comparison(value, period), str(period.previous)
        within = [self.within(period)] if period else []
        limit = f"\nLIMIT {MOST_GROUPS + 1}" if by else ""
        return self.select(value, *within) + self.order("value") + limit, ""

    def aggregate(self, argument: str) -> str:
        value = EVERY[self.statistic].sql.format(argument, self.other)
        if self.statistic in ("count", "count_distinct", "count_missing", "min", "max") and "/" not in argument:
            return value
        decimals = 4 if self.statistic == "correlation" else self.decimals
        return f"round({value}, {int(self.spec.get('decimals', decimals))})"

    def select(self, value: str, *more: str) -> str:
        keys = [f"{sql} AS {sql_name(label)}" if sql != sql_name(label) else sql for label, sql in self.groups.items()]
        lines = [f"SELECT {', '.join([*keys, f'{value} AS value'])}", f"FROM {self.source}"]
        if conditions := [*self.conditions, *(f"NOT ({condition})" for _, condition in self.summing.excluded), *more]:
            lines.append(f"WHERE {' AND '.join(conditions)}")
        if keys:
            lines.append("GROUP BY " + ", ".join(str(n + 1) for n in range(len(keys))))
        elif more:
            lines.append("HAVING count(*) > 0")
        return "\n".join(lines)

    def order(self, value: str) -> str:
        if not self.groups:
            return ""
        return f"\nORDER BY {value} {'ASC' if self.statistic == 'min' else 'DESC'} NULLS LAST, 1"

    def series(self, value: str) -> str:
        """With a period, it covers the twelve months that end with it."""
        assert self.dates is not None
        day, span = _day(self.dates), []
        if period := self.period:
            span = [f"{day} >= DATE '{period.shifted(period.months - 12)}' AND {day} < DATE '{period.end}'"]
        return f"{self.select(value, *span)}\nORDER BY ALL"

    def comparison(self, value: str, period: Period) -> str:
        keys = ", ".join(map(sql_name, self.groups))
        now, before = self.select(value, self.within(period)), self.select(value, self.within(period.previous))
        both = f"WITH this_period AS ({now}),\nprevious AS ({before})"
        joined = f"FROM this_period LEFT JOIN previous {f'USING ({keys})' if keys else 'ON true'}"
        return f"{both}\nSELECT this_period.*, previous.value AS previous\n{joined}{self.order('this_period.value')}"

    def covers(self, period: Period) -> bool:
        """Whether the data starts early enough for a comparison with this period to be fair."""
        return self.dates is not None and str(self.dates.minimum)[:10] <= str(period.start.replace(day=8))
