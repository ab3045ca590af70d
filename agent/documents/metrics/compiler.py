"""From a metric's description to its SQL and to its definition in words, from the same parts."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from agent.documents.metrics.periods import Period, parse_period
from agent.documents.metrics.traps import (
    ANNUAL,
    MONTHLY,
    RECURRING,
    WHOLE_CURRENCIES,
    Traps,
    all_traps,
    flag_value,
    is_money,
    traps_of,
)
from agent.documents.tables import Column, Table, sql_name
from agent.documents.tables.sql import literal
from agent.errors import InputError, nearest
from agent.words import name_words

# statistic -> its SQL, and how a name and a definition say it
STATISTICS = {
    "count": ("count({})", "Number of"),
    "count_distinct": ("count(DISTINCT {})", "Number of distinct"),
    "count_missing": ("count(*) - count({})", "Number of blanks in"),
    "share": ("100.0 * count(*) FILTER (WHERE {}) / nullif(count(*), 0)", "Share of"),
    "sum": ("sum({})", "Total"),
    "recurring": ("sum({})", "Monthly recurring"),
    "mean": ("avg({})", "Average"),
    "median": ("median({})", "Median"),
    "min": ("min({})", "Lowest"),
    "max": ("max({})", "Highest"),
    "std": ("stddev_samp({})", "Sample standard deviation of"),
    "skewness": ("skewness({})", "Skewness of"),
    "correlation": ("corr({})", "Pearson correlation of"),
}
ANY_COLUMN = ("count", "count_distinct", "count_missing", "share", "min", "max")
TOTALS = ("sum", "recurring")
OPERATORS = {"=": "is", "!=": "is not", ">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most"}
MOST_GROUPS = 24
DATE_NAMES = ("created", "date", "paid", "day", "month", "time", "timestamp")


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


def date_column(table: Table, per: str | None = None) -> Column | None:
    """A column of months is given as dates, which range from the first month's start to the last one's end."""
    days = [column for column in table.columns if column.kind in ("date", "timestamp")]
    dated = days if per == "week" and days else [_as_dates(c) for c in table.columns if c.as_date or c in days]
    return next((c for c in dated if {*name_words(c.name)} & {*DATE_NAMES}), next(iter(days or dated), None))


def _as_dates(column: Column) -> Column:
    return replace(column, kind="date", minimum=column.first_day, maximum=column.last_day) if column.as_date else column


def _day(column: Column) -> str:
    return column.as_date or sql_name(column.name)


def one_each(spec: dict[str, Any]) -> list[dict[str, Any]]:
    """A description that lists several statistics, as one description for each."""
    listed = spec.get("statistic")
    if not isinstance(listed, list):
        return [spec]
    return [spec | {"statistic": name} | ({"name": None, "chart": None} if len(listed) > 1 else {}) for name in listed]


def compile_metric(spec: dict[str, Any], tables: list[Table]) -> Metric:
    """Raises InputError, naming the nearest valid table or column."""
    period = parse_period(spec["period"]) if spec.get("period") else None
    if spec.get("sql"):
        if missing := [key for key in ("name", "definition") if not spec.get(key)]:
            raise InputError(f"A metric with its own sql also needs its {' and '.join(missing)}.")
        bounded = period is not None and "$period_" in spec["sql"]
        metric = Metric(
            spec["name"], spec["sql"], spec["definition"], spec.get("unit", ""), str(period) if bounded else ""
        )
        metric.left_out = spec.get("left_out", "")
        metric.params = {"period_start": str(period.start), "period_end": str(period.end)} if period else {}
        return metric
    by_name = {table.name.lower(): table for table in tables}
    name = str(spec.get("table") or (tables[0].name if len(tables) == 1 else "")).lower()
    if name not in by_name:
        raise InputError(f"There is no table '{name}'.{nearest(name, by_name) or ' Give a file with --input.'}")
    if spec.get("statistic") not in STATISTICS:
        raise InputError(f"Give a statistic ({', '.join(STATISTICS)}), or sql with a name and a definition.")
    # What the user said about cents is about the columns in doubt or, if none is, about any of whole numbers.
    doubted = any(traps.cents is None for table in tables for traps in all_traps(table))
    return _Builder(spec | {"any_in_doubt": doubted}, by_name[name], period).build()


def _spoken(name: str) -> str:
    return " ".join(name_words(name)) or name


def _decimals_for(column: Column) -> int:
    """A rate such as 0.004 must not round to nothing."""
    if column.kind != "number" or column.maximum is None:
        return 2
    largest = max(abs(column.minimum), abs(column.maximum))
    if largest > 1:
        return 2
    return 4 if largest >= 0.1 else 6


class _Builder:
    def __init__(self, spec: dict[str, Any], table: Table, period: Period | None) -> None:
        self.spec, self.table, self.statistic = spec, table, spec["statistic"]
        named = spec.get("date_column")
        self.dates = _as_dates(self.column(named)) if named else date_column(table, spec.get("per"))
        if self.dates and self.dates.as_date and spec.get("per") == "week":
            raise InputError(f"{self.dates.name} holds months, so it says nothing about weeks. Set 'per' to month.")
        if named and self.dates and self.dates.kind not in ("date", "timestamp"):
            raise InputError(self.dates.ambiguity or f"{self.dates.name} does not hold dates.")
        if not self.dates and (period or spec.get("per")):
            if unclear := next(
                (c.ambiguity for c in table.columns if c.ambiguity and "date" in c.ambiguity.lower()), None
            ):
                raise InputError(unclear)
            advice = "Leave out 'period' and 'per' to measure all of its rows."
            raise InputError(f"{table.name} has no column of dates, so it says nothing about a period. {advice}")
        self.period = period
        self.decimals = 2
        self.conditions: list[str] = []
        self.among: list[str] = []  # the conditions in words
        self.left_out: list[str] = []
        self.remarks: list[str] = []
        self.groups: dict[str, str] = {}
        self.unit = ""
        self.annual: str | None = None  # the condition for an annual plan, when recurring revenue spreads those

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

    def test(self, column: Column, operator: str, value: Any) -> tuple[str, str]:
        if column.kind == "text" and column.distinct <= len(column.common) and operator in ("=", "!="):
            held = {str(item).lower(): item for item in column.common}
            if str(value).lower() not in held:
                raise InputError(f"No row has {column.name} = '{value}'.{nearest(str(value), map(str, column.common))}")
            value = value if value in column.common else held[str(value).lower()]
        is_number = isinstance(value, int | float) and column.kind in ("integer", "number")
        shown = f"{sql_name(column.name)} {operator} {value if is_number else literal(value)}"
        return shown, f"{column.name} {OPERATORS[operator]} {value}"

    def build(self) -> Metric:
        for wanted in self.spec.get("where") or ():
            condition, said = self.test(self.column(wanted["column"]), wanted.get("op", "="), wanted["value"])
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
        name = self.spec.get("name") or f"{name}{qualifier}{f' by {_spoken(split)}' if split else ''}"
        definition = f"{subject} in {self.table.name}{qualifier}{f', by {split}' if split else ''}"
        if self.period and self.dates and not per and self.statistic != "recurring":
            definition += f", for rows whose {self.dates.name} is in the period"
        sql, previous = self.query(argument)
        when = f"up to the end of {self.period}" if per and self.period else str(self.period or "")
        definition = "; ".join([definition, *self.remarks])
        return Metric(name, sql, definition, self.unit, when, "; ".join(self.left_out), [*self.groups], previous)

    def subject(self) -> tuple[str, str, str]:
        """The aggregate's argument, the start of the definition, and the default name."""
        statistic, said = self.statistic, STATISTICS[self.statistic][1]
        if statistic == "count" and not self.spec.get("column"):
            return "*", "Number of rows", f"Number of {self.noun()}"
        if not self.spec.get("column"):
            raise InputError(f"Name the column whose {statistic} is wanted.")
        column = (self.column if statistic in ANY_COLUMN else self.number)(self.spec["column"])
        if statistic == "share":
            return self.share(column)
        if statistic == "correlation":
            other = self.number(self.spec.get("other"))
            both = f"{column.name} and {other.name}"
            return f"{sql_name(column.name)}, {sql_name(other.name)}", f"{said} {both}", f"Correlation of {both}"
        if column.nulls and statistic != "count_missing":
            self.left_out.append(f"rows where {column.name} is blank")
        name = f"{said} {_spoken(column.name)}".replace("Total total", "Total")
        if statistic == "count_distinct":
            name = f"Distinct {_spoken(column.name).removesuffix(' id').rstrip('s')}s in {self.table.name}"
            self.leave_out_failed_payments()
        if statistic.startswith("count"):
            return sql_name(column.name), f"{said} {column.name} values", name
        return self.amount(column, name)

    def share(self, column: Column) -> tuple[str, str, str]:
        value, operator = self.spec.get("value", flag_value(column)), self.spec.get("op", "=")
        if value is None:
            raise InputError(
                f"A share needs the value of {column.name} to count.{nearest('', map(str, column.common))}"
            )
        condition, test = self.test(column, operator, value)
        self.unit = "%"
        trait = f"where {test}"
        if value == flag_value(column) and operator == "=":
            flag = re.sub(r"^churn$", "churned", _spoken(column.name))
            trait = f"that {flag}" if flag.split()[0].endswith("ed") else f"with {flag}"
        return condition, f"Rows where {test}, as a share of all rows", f"Share of {self.noun()} {trait}"

    def leave_out_failed_payments(self) -> None:
        """A customer whose payment failed is not a paying one."""
        payments = [t for t in all_traps(self.table) if t.currency and not RECURRING & {*name_words(t.money.name)}]
        if payments and not self.spec.get("as_is"):
            self.leave_out(payments[0])

    def amount(self, column: Column, name: str) -> tuple[str, str, str]:
        if self.statistic != "skewness":
            self.unit, self.decimals = column.unit or "", _decimals_for(column)
        expression = sql_name(column.name)
        if is_money(column) and not self.spec.get("as_is"):
            expression = self.money(traps_of(self.table, column))
            name = self.revenue_name(column) or name
        said = "Sum of" if self.statistic in TOTALS else STATISTICS[self.statistic][1]
        return expression, f"{said} {column.name}", name

    def revenue_name(self, column: Column) -> str | None:
        is_net = self.statistic == "sum" and bool(self.left_out)
        if is_net and name_words(column.name) in (["amount"], ["gross"]):
            return "Revenue collected"
        if self.statistic == "recurring" or (is_net and "monthly" in name_words(column.name)):
            return "Monthly recurring revenue"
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

    def leave_out(self, traps: Traps) -> None:
        for exclusion in (e for e in traps.exclusions if e.column.name not in self.chosen()):
            self.conditions.append(exclusion.condition)
            self.left_out.append(str(exclusion))

    def money(self, traps: Traps) -> str:
        amount, is_total = sql_name(traps.money.name), self.statistic in TOTALS
        if is_total or (traps.currency and not RECURRING & {*name_words(traps.money.name)}):
            self.leave_out(traps)
        if is_total:
            amount = self.plans(traps, self.less_refunds(traps, amount))
        code = f"upper({sql_name(traps.currency.name)})" if traps.currency else ""
        amount = self.in_whole_units(traps, amount, code)
        if traps.currency and len(traps.currencies) > 1:
            self.groups[traps.currency.name] = code
            self.remarks.append("each currency on its own, with no conversion")
        elif traps.currencies:
            self.unit = traps.currencies[0]
        return amount

    def less_refunds(self, traps: Traps, amount: str) -> str:
        if traps.refunds:
            amount = f"({amount} - coalesce(abs({sql_name(traps.refunds.name)}), 0))"
            self.remarks.append(f"less {traps.refunds.name}")
        if traps.refund_rows and traps.refund_rows.column.name not in self.chosen():
            amount = f"CASE WHEN {traps.refund_rows.condition} THEN {amount} ELSE -abs({amount}) END"
            self.remarks.append(f"less {traps.refund_rows}")
        return amount

    def in_whole_units(self, traps: Traps, amount: str, code: str) -> str:
        """`code` is SQL for a row's currency."""
        is_meant = traps.cents is None if self.spec["any_in_doubt"] else traps.money.kind == "integer"
        told = self.spec.get("amounts_in") or (self.spec.get("unsettled_in") if is_meant else None)
        if {"cents": True, "units": False}.get(told or "", traps.likely_cents):
            whole = ", ".join(literal(c) for c in traps.currencies if c in WHOLE_CURRENCIES)
            amount += f" / CASE WHEN {code} IN ({whole}) THEN 1 ELSE 100.0 END" if whole else " / 100.0"
            self.remarks.append("amounts are read as cents" + ("" if traps.cents or told else " (assumed)"))
        elif traps.cents is None:
            self.remarks.append("amounts are read as whole units" + ("" if told else " (assumed)"))
        return amount

    def plans(self, traps: Traps, amount: str) -> str:
        if traps.interval is None:
            if self.statistic == "recurring":
                self.remarks.append("every row is taken as a monthly charge, as no column tells the billing interval")
            return amount
        if self.statistic == "sum":
            self.remarks.append("annual plans count in full when they are paid")
            return amount
        interval = sql_name(traps.interval.name)
        annual, monthly = ([v for v in traps.interval.common if p.search(str(v).lower())] for p in (ANNUAL, MONTHLY))
        self.annual = f"{interval} IN ({', '.join(map(literal, annual))})"
        self.conditions.append(f"{interval} IN ({', '.join(map(literal, annual + monthly))})")
        self.left_out.append("one-off charges")
        self.remarks.append("an annual plan counts as a twelfth of its price in each month that it covers")
        return f"{amount} / CASE WHEN {self.annual} THEN 12.0 ELSE 1 END"

    def within(self, period: Period) -> str:
        assert self.dates is not None
        day, start = _day(self.dates), f"DATE '{period.start}'"
        if self.statistic == "recurring":  # what was being paid for in the period's last month
            last_month, last_year = (f"DATE '{period.shifted(period.months - back)}'" for back in (1, 12))
            start = f"CASE WHEN {self.annual} THEN {last_year} ELSE {last_month} END" if self.annual else last_month
        return f"{day} >= {start} AND {day} < DATE '{period.end}'"

    def query(self, argument: str) -> tuple[str, str]:
        """The SQL, and the period before if the result has its value too."""
        per, by, period = self.spec.get("per"), self.spec.get("by"), self.period
        if self.statistic == "recurring" and self.dates and (per or not period):
            raise InputError("Recurring revenue from dated payments needs one period, such as Q3 2026, and no 'per'.")
        if self.statistic == "recurring" and period:
            self.remarks.append("as of the period's last month")
        value = self.aggregate(argument)
        if per:
            return self.series(value), ""
        if period and not by and self.covers(period.previous):
            return self.comparison(value, period), str(period.previous)
        within = [self.within(period)] if period else []
        limit = f"\nLIMIT {MOST_GROUPS + 1}" if by else ""
        return self.select(value, *within) + self.order("value") + limit, ""

    def aggregate(self, argument: str) -> str:
        value = STATISTICS[self.statistic][0].format(argument)
        if self.statistic in ("count", "count_distinct", "count_missing", "min", "max") and "/" not in argument:
            return value
        decimals = 4 if self.statistic == "correlation" else self.decimals
        return f"round({value}, {int(self.spec.get('decimals', decimals))})"

    def select(self, value: str, *more: str) -> str:
        keys = [f"{sql} AS {sql_name(label)}" if sql != sql_name(label) else sql for label, sql in self.groups.items()]
        lines = [f"SELECT {', '.join([*keys, f'{value} AS value'])}", f"FROM {sql_name(self.table.name)}"]
        if self.conditions or more:
            lines.append(f"WHERE {' AND '.join([*self.conditions, *more])}")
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
