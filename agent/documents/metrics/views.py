"""The standard views that metrics are written over, from the tables that feed them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

from agent.documents.metrics import cash, currencies, overlaps, recurring
from agent.documents.metrics.booked import Books
from agent.documents.metrics.feeds import (
    Feed,
    customer_sql,
    hold_back_open_purposes,
    label_names,
    reconcile,
    rows_of,
    stage,
)
from agent.documents.periods import Period
from agent.documents.readings.draft import Doubt
from agent.documents.readings.model import Kind, Role
from agent.documents.readings.propose import Understood
from agent.documents.tables.sql import Database, one
from agent.words import counted

RECURRING, SALES, MOVEMENTS, BALANCES, LINES = (
    "recurring_revenue",
    "sales",
    "cash_movements",
    "cash_balances",
    "statement_lines",
)
STAGED = {RECURRING: "_recurring", SALES: "_sales", MOVEMENTS: "_movements", BALANCES: "_balances"}
NEEDS = {
    RECURRING: "invoices with a billing interval, or subscriptions with their start dates",
    SALES: "payments or orders",
    MOVEMENTS: "a bank statement",
    BALANCES: "a bank statement",
    LINES: "a P&L",
}
FROM_CUSTOMERS = (Kind.PAYMENTS, Kind.ORDERS, Kind.SUBSCRIPTIONS, Kind.SCHEDULE)
QUIET_DAYS = 4  # at a month's end, as over a long weekend


@dataclass
class View:
    tables: list[Understood] = field(default_factory=list)
    feeds: list[Feed] = field(default_factory=list)
    currencies: list[str] = field(default_factory=list)
    held_back_by: list[Doubt] = field(default_factory=list)


class Views:
    def __init__(self, database: Database, tables: Sequence[Understood], rates: Mapping[str, float]) -> None:
        self._database = database
        self.labels = label_names(tables)
        self.doubts = [
            doubt
            for table in tables
            for doubt in table.doubts
            if table.reading.kind is not Kind.LIST or (doubt.withholds and doubt.answers)
        ]
        self.notices: list[str] = []
        self.by_name = {name: View() for name in NEEDS}
        paying = overlaps.choose(database, self._stage(tables, FROM_CUSTOMERS))
        self._note_gaps(paying)
        banks = self._stage(tables, (Kind.BANK,))
        for feed in banks:
            hold_back_open_purposes(database, feed)
        statements = [table for table in tables if table.reading.kind is Kind.STATEMENT]
        self.feeds = [*paying.used, *banks]
        exchange = currencies.convert(database, self.feeds, [*(f.understood for f in self.feeds), *statements], rates)
        self.doubts = [doubt for doubt in [*self.doubts, *paying.doubts] if doubt not in paying.moot]
        self.notices += [*paying.notices, *exchange.notices]
        self.main_currency = exchange.main or ""

        recurs = [feed for feed in paying.used if one(database, f"SELECT count(months) FROM {feed.name}")[0]]
        self._feed(RECURRING, recurs, tables, FROM_CUSTOMERS)
        self._feed(SALES, [feed for feed in paying.used if feed.is_paid_money], tables, FROM_CUSTOMERS[:2])
        self._feed(MOVEMENTS, banks, tables, (Kind.BANK,))
        self.by_name[BALANCES] = self.by_name[MOVEMENTS]
        usable = [table for table in statements if not any(doubt.withholds for doubt in table.doubts)]
        self.books = Books(database, usable, exchange)
        units = sorted({entry.unit for entries in self.books.cells.values() for entry in entries if entry.unit})
        self.by_name[LINES] = View(usable, [], units, [d for t in statements for d in t.doubts if d.withholds])

        recurring.stage_customers(database, tables, self.labels)
        recurring.stage_recurring(database, self.by_name[RECURRING].feeds, len(self.labels), self._last_day(recurs))
        recurring.stage_sales(database, self.by_name[SALES].feeds, len(self.labels))
        self.notices += [*cash.stage_cash(database, self.by_name[MOVEMENTS].feeds), *self.books.notices]
        self._ask_for_rates()
        self.doubts = [doubt for doubt in self.doubts if not cash.is_a_paired_transfer(database, doubt)]

    def _stage(self, tables: Sequence[Understood], kinds: Sequence[Kind]) -> list[Feed]:
        numbered = [(number, table) for number, table in enumerate(tables) if table.reading.kind in kinds]
        staged = (stage(self._database, f"_feed_{number}", table, self.labels) for number, table in numbered)
        return [feed for feed in staged if feed]

    def _note_gaps(self, paying: overlaps.Choice) -> None:
        for feed in paying.used:
            undated, blank = one(
                self._database,
                f"SELECT count_if(has_ended AND ends IS NULL), count_if(customer = '') FROM {feed.name} WHERE counts",
            )
            if undated:
                text = f"{counted(undated, 'subscription')} ended, with no date. When? Export it with the end dates."
                paying.doubts.append(Doubt(feed.understood.table.name, feed.title, text, withholds=True))
            if blank and feed.recurs:
                paying.notices.append(f"{feed.title}: {counted(blank, 'row')} with no customer count as one customer.")

    def _feed(self, name: str, feeds: list[Feed], tables: Sequence[Understood], kinds: Sequence[Kind]) -> None:
        """One table in doubt holds the whole view back, since the rest would pass for all of it."""
        view = self.by_name[name]
        # Payments that are in doubt hold back no MRR that other tables give, unless they may recur too.
        of_its_kinds = [table for table in tables if table.reading.kind in kinds]
        if name == RECURRING and feeds:
            of_its_kinds = [
                table for table in of_its_kinds if rows_of(table).months() or table.reading.column(Role.INTERVAL)
            ]
        bearing = {table.table.name for table in of_its_kinds}
        view.held_back_by = [doubt for doubt in self.doubts if doubt.withholds and doubt.name in bearing]
        if view.held_back_by:
            return
        view.feeds, view.tables = feeds, [feed.understood for feed in feeds]
        held = (
            self._database.execute(f"SELECT DISTINCT currency FROM {f.name} WHERE counts").fetchall() for f in feeds
        )
        view.currencies = sorted({code for codes in held for (code,) in codes})

    def _last_day(self, recurs: list[Feed]) -> date:
        """Bills say nothing of the months after them. A subscription runs on until it is ended."""
        if billed := [feed.last_day for feed in recurs if feed.kind is not Kind.SUBSCRIPTIONS]:
            return max(billed)
        months = [period.start for period in self.books.actual_months]
        return max([date.today(), *months, *(feed.last_day for feed in self.feeds)])

    def _ask_for_rates(self) -> None:
        for name in (RECURRING, SALES, MOVEMENTS, LINES):
            view = self.by_name[name]
            if len(view.currencies) < 2:
                continue
            others = [code for code in view.currencies if code != self.main_currency]
            example = ",".join(f"{code}=RATE" for code in others)
            text = (
                f"Its amounts are in several currencies ({', '.join(view.currencies)}), which are kept apart. What is "
                f"one {' and one '.join(others)} in {self.main_currency}? Give the rates with --set rates={example}"
            )
            doubt = Doubt(view.tables[0].table.name, ", ".join(table.title for table in view.tables), text)
            if doubt not in self.doubts:
                self.doubts.append(doubt)
            if name == LINES:
                view.held_back_by.append(doubt)
                self.books.cells.clear()

    def bind(self, periods: Sequence[Period], by: Sequence[str]) -> None:
        database = self._database
        rows = ", ".join(
            f"('{period.code}', '{period.previous.code}', DATE '{period.start}', "
            f"DATE '{period.shifted(period.months - 1)}', DATE '{period.shifted(-1)}')"
            for period in periods
        )
        columns = "period, period_before, first_month, last_month, month_before"
        database.execute(f"CREATE OR REPLACE TEMP TABLE periods AS FROM (VALUES {rows}) AS _({columns})")
        numbers = {label: self.labels.index(label) for label in by}
        for name, staged in STAGED.items():
            split = numbers if name in (RECURRING, SALES) else {}
            recurring.bind(database, name, staged, split, by_currency=len(self.by_name[name].currencies) > 1)
        self.books.bind(database, periods)

    def latest_month(self) -> Period | None:
        """The last whole month of most of the sources."""
        ends = [month for month in self.books.actual_months[-1:] if month.start <= date.today() or not self.feeds]
        for feeds in reversed(self._by_source()):
            if ends and feeds[0].kind is Kind.SUBSCRIPTIONS:  # its last start says little of when it was exported
                continue
            last = Period(self._end_of(feeds).replace(day=1), 1)
            is_all_there_is = min(feed.first_day for feed in feeds) >= last.start
            ends.append(last if is_all_there_is or self._is_whole(feeds, last) else last.previous)
        tally = Counter(ends)
        return min(tally, key=lambda month: (-tally[month], month), default=None)

    def _by_source(self) -> list[list[Feed]]:
        groups = [self.by_name[RECURRING].feeds or self.by_name[SALES].feeds, self.by_name[MOVEMENTS].feeds]
        return [feeds for feeds in groups if feeds]

    def _end_of(self, feeds: list[Feed]) -> date:
        return max(feed.last_day for feed in feeds)

    def _is_whole(self, feeds: list[Feed], period: Period) -> bool:
        """Whether the rows reach as near to the period's end as they have come to the end of earlier months."""
        last = self._end_of(feeds)
        days = " UNION ALL ".join(f"SELECT day FROM {feed.name}" for feed in feeds)
        earlier = f"({days}) WHERE day < '{last.replace(day=1)}'"
        gaps = f"SELECT last_day(day) - max(day) AS gap FROM {earlier} GROUP BY last_day(day)"
        (usual,) = one(self._database, f"SELECT quantile_disc(gap, 0.9) FROM ({gaps})")
        return last + timedelta(max(usual or 0, QUIET_DAYS - 1) + 1) >= period.end

    def incomplete(self, period: Period) -> list[str]:
        notices = []
        for feeds in self._by_source():
            titles = ", ".join(feed.title for feed in feeds[-3:])
            first, last = min(feed.first_day for feed in feeds), self._end_of(feeds)
            if last >= period.start and not self._is_whole(feeds, period):
                notices.append(f"{period} is not complete: {titles} ends on {last}.")
            if (
                feeds[0].kind not in (Kind.SUBSCRIPTIONS, Kind.SCHEDULE)
                and period.start + timedelta(14) < first < period.end
            ):
                notices.append(f"{period} may not be complete: {titles} starts on {first}.")
        return notices

    def on_period(self, period: Period) -> list[str]:
        """What makes the period's figures less than whole."""
        notices = self.incomplete(period)
        for feed in self.by_name[RECURRING].feeds[:1]:
            if feed.kind is Kind.SUBSCRIPTIONS and feed.last_day < period.start:
                notices.append(f"{feed.title} has no start after {feed.last_day}, and is taken to be up to date.")
            (longest,) = one(self._database, f"SELECT max(months) FROM {feed.name} WHERE counts")
            first = min(other.first_day for other in self.by_name[RECURRING].feeds)
            if feed.is_paid_money and first.replace(day=1) > period.shifted(-round(longest or 1)):
                notices.append(
                    f"The invoices start on {first}. What was paid before then is not in MRR, and a customer's first "
                    "invoice in the file counts as new."
                )
        return notices + cash.breaks(
            self._database, period.shifted(min(0, period.months - 3)), period.shifted(period.months - 1)
        )

    def reconciliations(self) -> list[str]:
        used = dict.fromkeys(feed for view in self.by_name.values() for feed in view.feeds)
        return [reconcile(self._database, feed) for feed in used]

    def unmatched_customers(self, tables: Sequence[Understood]) -> list[str]:
        """Lists of customers that the bills do not share an id with."""
        notices = []
        for table in (
            table for table in tables if table.reading.kind is Kind.CUSTOMERS and table.reading.all_with(Role.LABEL)
        ):
            rows = rows_of(table)
            listed = f"SELECT {customer_sql(rows)} FROM {rows.source}"
            paying = "SELECT customer FROM _recurring UNION SELECT customer FROM _sales"
            lacking, total = one(
                self._database, f"SELECT count_if(customer NOT IN ({listed})), count(customer) FROM ({paying})"
            )
            if lacking:
                notices.append(
                    f"{lacking:,} of {counted(total, 'paying customer')} are not in {table.title}, "
                    "so its labels are blank for them."
                )
        return notices
