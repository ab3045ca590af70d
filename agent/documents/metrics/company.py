"""A company's facts, from its tables, their readings and the metrics' SQL. No model takes part."""

import json
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent.documents.facts import Fact, Scenario, Standing, snake_case
from agent.documents.metrics.library import COUNT, MONEY, Measure, load_measures, tables_read, unusable
from agent.documents.metrics.totals import with_parts
from agent.documents.metrics.views import LINES, NEEDS, RECURRING, SALES, View, Views
from agent.documents.periods import Period
from agent.documents.readings.draft import Doubt, Origin
from agent.documents.readings.model import Meaning
from agent.documents.readings.propose import Decided, Understood, read_tables
from agent.documents.readings.shelf import lasting_name
from agent.documents.tables import Table
from agent.documents.tables.grid import parquet
from agent.documents.tables.sql import Database, connect, literal, quoted
from agent.errors import InputError, nearest

SECONDS = 120  # for one metric
MOST_FACTS = 50_000  # of one metric at once
LIKE_REVENUE = (0.7, 1.12)  # MRR over revenue, beyond which one of them may be misread
BRIDGE = {"new_mrr": 1, "reactivated_mrr": 1, "expansion_mrr": 1, "contraction_mrr": -1, "churned_mrr": -1}


@contextmanager
def company_of(tables: Sequence[Table], decided: Decided, own_metrics: Path | None = None) -> Iterator["Company"]:
    """Blocking, as is every method of the company."""
    import duckdb

    measures, understood = load_measures(own_metrics), read_tables(tables, decided)
    with TemporaryDirectory(prefix="journeyman-metrics-") as scratch, connect(Path(scratch)) as database:
        # A workspace's metric can read these tables, and nothing else.
        database.execute(f"SET allowed_paths = [{', '.join(literal(table.path) for table in tables)}]::TEXT[]")
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        try:
            yield Company(database, understood, measures, decided)
        except duckdb.Error as error:
            raise InputError(f"The metrics could not be worked out: {str(error).splitlines()[0]}") from error


class Company:
    def __init__(
        self, database: Database, tables: Sequence[Understood], measures: dict[str, Measure], decided: Decided
    ) -> None:
        self._database, self.tables, self.measures = database, tables, measures
        self._views = Views(database, tables, decided.rates)
        self._reads = {name: tables_read(measure, database) for name, measure in measures.items()}
        self._made: set[str] = set()
        self.unread: list[str] = []  # why each input that could not be read is so
        self._inputs = {name: one for one in tables for name in (lasting_name(one.table), one.table.name.lower())}
        for name in self._inputs.keys() - {*measures, *NEEDS, "periods"}:
            if any(name in reads for reads in self._reads.values()):
                database.execute(f"CREATE TEMP VIEW {quoted(name)} AS FROM {parquet(self._inputs[name].table.path)}")

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self._views.labels)

    @property
    def doubts(self) -> list[Doubt]:
        return self._views.doubts

    def latest_period(self) -> Period | None:
        return self._views.latest_month()

    def sections(self) -> dict[str, str]:
        """For each line of the P&L that is one of several alike, what they are."""
        entries = (entry for entries in self._views.books.cells.values() for entry in entries)
        return {snake_case(entry.label): "costs" for entry in entries if entry.is_a_cost}

    def name_of(self, wanted: str) -> str:
        """A measure or a line of the P&L, by any of its names."""
        names = {
            snake_case(entry.label): snake_case(entry.label)
            for entries in self._views.books.cells.values()
            for entry in entries
        }
        for measure in self.measures.values():
            names |= {
                snake_case(name): measure.name
                for name in (*measure.other_names, measure.title)
                if snake_case(name) not in names
            }
        names |= {name: name for name in self.measures}
        if snake_case(wanted) not in names:
            raise InputError(f"There is no metric '{wanted}'.{nearest(snake_case(wanted), names)}")
        return names[snake_case(wanted)]

    def facts(
        self, periods: Sequence[Period], measures: Sequence[str] | None = None, by: Sequence[str] = ()
    ) -> list[Fact]:
        """With no measures named: every metric that has no labels of its own, and every line of the P&L."""
        by = [self._label(name) for name in by]
        wanted = None if measures is None else [self.name_of(name) for name in measures]
        self._bind(periods, by)
        codes = {period.code: number for number, period in enumerate(periods)}
        facts = []
        for measure in self.measures.values():
            if wanted is None or measure.name in wanted:
                found = [fact for fact in self._facts_of(measure, codes) if fact.labels.keys() >= set(by)]
                facts += [fact for fact in found if wanted or fact.labels.keys() <= {*by, "currency"}]
        if not by:
            facts += list(self._line_facts(periods, {(fact.measure, fact.period, fact.scenario) for fact in facts}))
            facts = [fact for fact in self._with_parts(facts, periods) if wanted is None or fact.measure in wanted]
        return sorted(facts, key=lambda fact: codes[fact.period])

    def _with_parts(self, facts: list[Fact], periods: Sequence[Period]) -> list[Fact]:
        by_code = {period.code: period for period in periods}
        alike: dict[tuple[str, Scenario], list[Fact]] = {}
        for fact in facts:
            alike.setdefault((fact.period, fact.scenario), []).append(fact)
        found = {
            (code, scenario): iter(with_parts(own, self._views.books.entries(by_code[code], scenario)))
            for (code, scenario), own in alike.items()
        }
        return [next(found[fact.period, fact.scenario]) for fact in facts]

    def _label(self, name: str) -> str:
        if snake_case(name) not in self.labels:
            advice = (
                nearest(name, self.labels) or " No table of customers or payments has a column with the role label."
            )
            raise InputError(f"There is no label '{name}' to split by.{advice}")
        return snake_case(name)

    def _bind(self, periods: Sequence[Period], by: Sequence[str]) -> None:
        """A metric may look back at the period before, and at the last three months."""
        months = [month for period in periods for month in reversed(period.last_months(3))]
        self._views.bind(sorted({*periods, *(period.previous for period in periods), *months}), by)
        for name in self._made:
            self._database.execute(f"DROP TABLE {quoted(name)}")
        self._made.clear()

    def _make(self, measure: Measure, waiting: tuple[str, ...] = ()) -> bool:
        """Works it out into a table of its name, after the metrics that it reads. False if it lacks a table."""
        import duckdb

        if measure.name in waiting:
            raise unusable(measure.path, f"it depends on itself, through {' and '.join(waiting)}.")
        if measure.name in self._made:
            return True
        reads = sorted(self._reads[measure.name] & self.measures.keys())
        if self._lacking(measure) or not all(
            self._make(self.measures[name], (*waiting, measure.name)) for name in reads
        ):
            return False
        timer = threading.Timer(SECONDS, self._database.interrupt)
        timer.daemon = True
        timer.start()
        try:
            self._database.execute(f"CREATE TEMP TABLE {quoted(measure.name)} AS {measure.sql}")
        except duckdb.InterruptException:
            raise unusable(measure.path, f"it needs more than {SECONDS} seconds.") from None
        except duckdb.Error as error:
            raise unusable(measure.path, " ".join(str(error).partition("\n\nLINE")[0].split())) from None
        finally:
            timer.cancel()
        self._made.add(measure.name)
        return True

    def _lacking(self, measure: Measure) -> set[str]:
        return self._reads[measure.name] - {*self.measures, *NEEDS, "periods", *self._inputs}

    def _view_names(self, name: str, seen: frozenset[str] = frozenset()) -> list[str]:
        reads = self._reads[name] - seen
        found = [view for view in NEEDS if view in reads]
        for other in sorted(reads & self.measures.keys()):
            found += self._view_names(other, seen | {name})
        return list(dict.fromkeys(found))

    def _sources(self, measure: Measure) -> list[View]:
        """Where there is a P&L, it is the source of what payments could give too."""
        names = self._view_names(measure.name)
        if LINES in names and SALES in names and self._views.books.has_actuals:
            names.remove(SALES)
        return [self._views.by_name[name] for name in names]

    def _facts_of(self, measure: Measure, codes: dict[str, int]) -> list[Fact]:
        views = self._sources(measure)
        if any(view.held_back_by and view.tables == [] for view in views) or not self._make(measure):
            return []
        cursor = self._database.execute(f"FROM {quoted(measure.name)} ORDER BY ALL LIMIT {MOST_FACTS + 1}")
        columns = [column[0].lower() for column in cursor.description or ()]
        if not {"period", "value"} <= set(columns):
            raise unusable(measure.path, "its result needs the columns period and value.")
        rows = [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]
        if len(rows) > MOST_FACTS:
            raise unusable(measure.path, f"it gives over {MOST_FACTS:,} values, which is the limit.")
        facts = [self._fact(measure, row, views) for row in rows if row["period"] in codes and row["value"] is not None]
        if len({fact.id for fact in facts}) < len(facts):
            raise unusable(measure.path, "it gives several values for one period. Group by period and segment.")
        return [fact for fact in facts if math.isfinite(fact.value)]

    def _fact(self, measure: Measure, row: dict[str, Any], views: list[View]) -> Fact:
        try:
            value, scenario = float(row.pop("value")), Scenario(row.pop("scenario", Scenario.ACTUAL))
            period, labels = row.pop("period"), json.loads(row.pop("segment", "") or "{}")
            labels |= {name: str(held) for name, held in row.items()}
        except (TypeError, ValueError):
            why = "value must be a number, scenario actual, plan or goal, and segment as a view gives it."
            raise unusable(measure.path, why) from None
        tables = [table for view in views for table in view.tables]
        tables += [
            self._inputs[name] for name in self._reads[measure.name] & self._inputs.keys() - {*NEEDS, *self.measures}
        ]
        tables = [table for table in tables if (table.reading.scenario or scenario) == scenario] or tables
        currency = labels.get("currency") or next((view.currencies[0] for view in views if view.currencies), "")
        return Fact(
            measure.name,
            period,
            _rounded(value, is_a_rate=measure.unit != MONEY),
            {MONEY: currency, COUNT: ""}.get(measure.unit, measure.unit),
            scenario,
            labels,
            name=measure.title,
            definition=measure.definition,
            source=", ".join(dict.fromkeys(table.title for table in tables)),
            standing=_standing(tables),
        )

    def _line_facts(self, periods: Sequence[Period], given: set[tuple[str, str, Scenario]]) -> Iterator[Fact]:
        """A line that is named like a metric stands in for it where the metric has no value, as in a sheet of KPIs."""
        by_title = {table.title: table for table in self._views.by_name[LINES].tables}
        for period, scenario, entry in self._views.books.each(periods):
            name, unit = snake_case(entry.label), entry.unit
            measure = self.measures.get(name)
            is_free = entry.meaning is Meaning.LINE and (name, period.code, scenario) not in given
            if name and (measure is None or (measure.unit == MONEY and is_free)):
                yield Fact(
                    name,
                    period.code,
                    _rounded(entry.value),
                    unit,
                    Scenario(scenario),
                    name=entry.label,
                    definition=f"The line {entry.label} of the P&L.",
                    source=entry.source,
                    standing=_standing([by_title[entry.source]]),
                    is_a_line=True,
                )

    def missing(self, period: Period) -> dict[str, str]:
        """For each metric that has no value in the period, what it lacks."""
        self._bind([period], ())
        valued = {
            fact.measure for fact in self.facts([period], list(self.measures)) if fact.scenario is Scenario.ACTUAL
        }
        return {
            name: self._why_missing(measure, period) for name, measure in self.measures.items() if name not in valued
        }

    def _why_missing(self, measure: Measure, period: Period) -> str:
        if lacking := self._lacking(measure):
            return f"It needs a table named {' and '.join(sorted(lacking))}."
        names = self._view_names(measure.name)
        views = [self._views.by_name[name] for name in names]
        if held := [doubt.table for view in views for doubt in view.held_back_by]:
            return f"It waits for an answer about {held[0]}."
        if views and not any(view.tables for view in views):
            return f"It needs {', or '.join(dict.fromkeys(NEEDS[name] for name in names))}."
        for name, view in zip(names, views, strict=True):
            if name == LINES and view.tables and not self._views.books.has_actuals:
                return "It needs the P&L's actual figures, and the inputs have only the plan."
            if view.tables and not self._covers(name, period):
                return f"{', '.join(table.title for table in view.tables[:3])} does not cover {period}."
        return measure.otherwise or "The data gives it no value."

    def _covers(self, view: str, period: Period) -> bool:
        if view == LINES:
            return bool(self._views.books.entries(period, Scenario.ACTUAL))
        month = period.shifted(period.months - 1)
        return bool(self._database.execute(f"SELECT 1 FROM {view} WHERE month = '{month}' LIMIT 1").fetchall())

    def incomplete(self, period: Period) -> list[str]:
        """Where the data stops short of the period's start or its end."""
        return self._views.incomplete(period)

    def warnings(self, period: Period) -> list[str]:
        """What could change a figure, apart from the doubts."""
        views = self._views
        return [
            *views.on_period(period),
            *self._bridge_gap(period),
            *self._unlike_revenue(period),
            *views.notices,
            *views.unmatched_customers(self.tables),
        ]

    def reconciliations(self) -> list[str]:
        return self._views.reconciliations()

    def notices(self, period: Period) -> list[str]:
        return [*self.unread, *(doubt.notice for doubt in self.doubts), *self.warnings(period), *self.reconciliations()]

    def _unlike_revenue(self, period: Period) -> list[str]:
        """The P&L is a second witness to the MRR."""
        month = period.last_month
        if not (self._views.by_name[RECURRING].tables and self._views.books.entries(month, Scenario.ACTUAL)):
            return []
        actual = [fact for fact in self.facts([month], ["mrr", "revenue"]) if fact.scenario is Scenario.ACTUAL]
        found = {fact.measure: fact for fact in actual if not fact.labels}
        if len(found) < 2 or len({fact.unit for fact in found.values()}) > 1:
            return []
        mrr, revenue = found["mrr"].value, found["revenue"].value
        if LIKE_REVENUE[0] * revenue <= mrr <= LIKE_REVENUE[1] * revenue:
            return []
        return [
            f"MRR in {month} is {mrr:,.0f}, and the P&L's revenue is {revenue:,.0f}. Unless one-off sales or cash "
            f"accounting explain that, check how {found['mrr'].source} is read: tax, statuses and intervals."
        ]

    def _bridge_gap(self, period: Period) -> list[str]:
        """The built-in bridge adds up by its making. A workspace's own definitions may not."""
        if not self._views.by_name[RECURRING].tables:
            return []
        facts = self.facts([period.previous, period], ["mrr", *BRIDGE])
        values = {(fact.measure, fact.period): fact.value for fact in facts if not fact.labels}
        needed = [("mrr", period.code), ("mrr", period.previous.code), *((name, period.code) for name in BRIDGE)]
        if not all(key in values for key in needed):
            return []
        moved = sum(sign * values[name, period.code] for name, sign in BRIDGE.items())
        gap = values[needed[0]] - values[needed[1]] - moved
        return [f"The MRR bridge for {period} is out by {gap:,.2f}."] if abs(gap) > 0.05 else []


def _rounded(value: float, *, is_a_rate: bool = False) -> float:
    if not math.isfinite(value):
        return value
    decimals = 2 if abs(value) >= 0.1 else 6
    if is_a_rate and round(round(value, 2), 1) != round(value, 1):  # as 81.65, 81.647 would be printed as 81.7
        decimals = max(decimals, 4)
    value = round(float(value), decimals)
    return int(value) if value.is_integer() else value


def _standing(tables: Sequence[Understood]) -> Standing:
    is_assumed = any(table.origin is Origin.MODEL or any(doubt.assumed for doubt in table.doubts) for table in tables)
    return Standing.ASSUMED if is_assumed else Standing.MEASURED
