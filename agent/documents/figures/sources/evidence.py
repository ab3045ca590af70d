"""Everything that a document's figures may come from."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from agent.documents.facts import COHORT, Fact, Scenario, Standing
from agent.documents.figures.arithmetic import POINTS, Worked, work_out
from agent.documents.figures.sources.grid import BULK_ROWS, Sheet
from agent.documents.figures.sources.index import Index, loosely
from agent.documents.figures.sources.prose import read_prose, time_of
from agent.documents.figures.sources.results import read_result, texts_of
from agent.documents.figures.sources.series import Form, Kind, Naming, Point, Series, Source, wordings
from agent.documents.figures.sources.statistics import statistics_of
from agent.documents.figures.sources.tabular import Contents, read_sheet
from agent.documents.figures.text import cues
from agent.documents.figures.text.cohorts import cohort_name
from agent.documents.figures.text.times import When
from agent.documents.figures.text.trends import Trend, trends_in
from agent.documents.figures.text.words import Words, plain, spoken, words
from agent.documents.figures.typed.taint import Typed, echoes
from agent.documents.metrics.comparisons import Derived
from agent.documents.metrics.library import MONEY, load_measures
from agent.documents.periods import Period, parse_period
from agent.errors import InputError, nearest

_WORKED_OUT_HERE = (Derived.CHANGE, Derived.GROWTH, Derived.OVER_PLAN, Derived.OVER_PLAN_PERCENT)
LONGEST_DOCUMENT = 5_000_000  # characters of an input that are searched for figures
GIVEN = "Given by you"  # the label of the user's own words
_UNCONFIRMED = "It rests on a reading of the inputs that is not confirmed."


class Evidence:
    """Add sources in the order in which they arose: a calculation counts only if its inputs were known before it."""

    def __init__(self, *, has_history: bool = True, period: Period | None = None) -> None:
        self.has_history = has_history  # False when nothing could show a change over time
        self.period = period  # that the document reports on, if someone has said
        self.latest: When | None = None  # the period that the company's facts are complete to
        self.measures = load_measures(None)
        self.namings: list[Naming] = []
        self.forecasts: Evidence | None = None  # see `verifier/forecasts.py`
        self._series: list[Series] = []
        self._typed: dict[tuple[object, ...], Series] = {}
        self._facts: dict[str, Fact] = {}
        self._index: Index | None = None
        self._wordings: list[tuple[str, str, Source]] = []  # the text, and what the model typed to get it
        self._statements: list[tuple[str, Source]] = []
        self._trends: list[tuple[Trend, Source]] | None = None
        self._confirmed: dict[str, Source] = {}

    @property
    def index(self) -> Index:
        if self._index is None:
            self._index = Index(self._series)
        return self._index

    def add_facts(self, facts: Iterable[Fact], *, origin: str = "", families: Mapping[str, str] = {}) -> None:
        """Facts whose meaning is known, such as the company's metrics. A measured one replaces a stated one.

        With no `origin`, each names its own source. `families` has the section of each line of a statement.
        """
        for fact in facts:
            known = self._facts.get(fact.id)
            if known and (fact.standing is Standing.STATED or known.standing is not Standing.STATED):
                continue
            self._facts[fact.id] = fact
            if fact.measure.endswith(_WORKED_OUT_HERE):
                continue
            source = Source(fact.name, origin or fact.source, Form.TYPED, fact.definition)
            key = (fact.measure, *sorted(fact.labels.items()))
            if key not in self._typed:
                self._typed[key] = self._typed_series(fact, source, families)
                self._series.append(self._typed[key])
            when = When.of(parse_period(fact.period)) if fact.period else None
            assumption = _UNCONFIRMED if fact.standing is Standing.ASSUMED else ""
            others = [point for point in self._typed[key].points if point.fact is not known or known is None]
            point = Point(fact.value, when, fact.scenario, assumption=assumption, fact=fact, source=source)
            if fact.scenario is Scenario.FORECAST:  # among a forecast's facts alone, it is the one scenario
                point = replace(point, scenario=Scenario.ACTUAL, assumption=f"It rests on {fact.source}.")
            self._typed[key].points = [*others, point]
        self._index = None

    def add_forecast(self, facts: Iterable[Fact]) -> None:
        self.forecasts = self.forecasts or Evidence()
        self.forecasts.add_facts(facts)

    def _typed_series(self, fact: Fact, source: Source, families: Mapping[str, str]) -> Series:
        measure = None if fact.is_a_line else self.measures.get(fact.measure)
        names = (fact.name, fact.measure, *(measure.other_names if measure else ()))
        is_money = bool(re.fullmatch("[A-Z]{3}", fact.unit)) or (measure.unit == MONEY if measure else fact.is_a_line)
        kind = Kind.MONEY if is_money else Kind.COUNT
        if fact.unit in ("%", POINTS):
            kind = Kind.PERCENT
        labels = fact.labels
        line = families.get(fact.measure)
        return Series(
            source,
            fact.name,
            (wordings(*map(spoken, names)), *filter(None, map(_label_wordings, labels.items()))),
            labels,
            extra=words(" ".join([*labels, "cost spend expense overhead outgoing" if line or fact.is_a_line else ""])),
            kind=kind,
            unit="" if kind is Kind.PERCENT else fact.unit,
            family=(fact.measure, *sorted(labels)) if labels else line,
            is_change=bool(cues.NAMES_A_CHANGE.search(fact.name)),
            negative_is=cues.negative_is(fact.name),
            is_forecast=fact.scenario is Scenario.FORECAST,
        )

    def add_table(self, sheet: Sheet, *, label: str, origin: str, is_summed: bool = False) -> None:
        """A table as someone laid it out, or a list of rows. `is_summed`: metrics give its totals, by its reading."""
        source = Source(label, origin, Form.PRINTED)
        contents = read_sheet(sheet, replace(source, is_bulk=is_summed or len(sheet.rows) > BULK_ROWS))
        if not is_summed:
            contents.series += list(statistics_of(contents.series, source))
        self._add(contents)

    def add_text(self, text: str, *, label: str, origin: str, period: Period | None = None) -> None:
        """The user's words, an input document or a web page. With no period, its title or its label may give one."""
        source = Source(label, origin, Form.PROSE)
        self._add(read_prose(text, source, When.of(period) if period else time_of(text, label)))
        self._wordings.append((f" {plain(text)} ", "", source))
        self._statements.append((text, source))
        self._trends = None

    def add_result(self, output: Any, *, label: str, origin: str, typed: str = "") -> None:
        """A tool's result. `typed` is the SQL or code that the model wrote, then a line with its params as JSON."""
        definition = output.get("definition") if isinstance(output, dict) else None
        source = Source(label, origin, Form.COMPUTED, definition if isinstance(definition, str) else "")
        contents = read_result(output, source)
        if typed:
            written = Typed(typed, self._is_known)
            for series in contents.series:
                series.points = [_tainted(point, series, written) for point in series.points]
            if not written.has_data:
                self._add(Contents(contents.series))
                return
            contents.namings += (Naming(value, name, source, is_a_limit=True) for name, value in written.bounds)
        self._add(contents)
        self._wordings.append((f" {' | '.join(map(plain, texts_of(output)))} ", f" {plain(typed)} ", source))

    def add_figure(self, text: str, *, label: str, origin: str) -> None:
        """A figure that a person confirmed, now or in an earlier run: the `text` of a number, quotation or trend."""
        self._confirmed[" ".join(text.casefold().split())] = Source(label, origin, Form.PROSE)

    def confirmation(self, text: str) -> Source | None:
        return self._confirmed.get(" ".join(text.casefold().split()))

    def _add(self, contents: Contents) -> None:
        self._series += (series for series in contents.series if series.points)
        self.namings += contents.namings
        self._index = None

    def _is_known(self, number: float) -> bool:
        """Whether an earlier source has a number that a model typed, as in `print(1869 / 7043)`."""
        return any(
            echoes(number, [point.value])
            for series in self._series
            if not series.source.is_bulk
            for point in series.points
            if not point.refusal and point.scenario is not Scenario.GOAL
        )

    def place_of(self, id: str) -> tuple[Series, Point] | None:
        """Of several results with the same column and row, the latest. A label may be given without its name."""
        return self.index.by_id.get(loosely(id)) or (self.forecasts.place_of(id) if self.forecasts else None)

    def fact(self, id: str) -> Fact:
        """It raises InputError, with the nearest ids, if there is none."""
        if id in self._facts:
            return self._facts[id]
        if place := self.place_of(id):
            if place[1].refusal:
                raise InputError(f"'{id}' is no source. {place[1].refusal}")
            return place[0].fact(place[1])
        known = [*self._facts, *(series.fact(point).id for series, point in self.index.by_id.values())]
        known = [*(self.forecasts._facts if self.forecasts else ()), *known]
        raise InputError(f"There is no fact '{id}'.{nearest(id, known[:5_000]) if known else ''}")

    def work_out(self, formula: str) -> Worked:
        return work_out(formula, self.fact)

    def quotation(self, text: str) -> Source | None:
        """The source that holds these words in this order. An ellipsis or [an insertion] may stand for others."""
        parts = [f" {part} " for piece in re.split(r"\.{3}|…|\[[^\]]*\]", text) if (part := plain(piece))]
        for wording, typed, source in self._wordings:
            position = 0
            for part in parts:
                if (position := wording.find(part, position)) < 0 or part in typed:
                    break
            else:
                return source
        return self.confirmation(text)

    def wording(self, word: str, sentence: str) -> Source | None:
        """A source with a sentence that has this word and shares a subject with this one."""
        subject = words(sentence) - cues.FRAME
        for text, source in self._statements:
            if word not in text.lower():
                continue
            for said in re.findall(rf"(?i)[^.\n]{{0,200}}\b{re.escape(word)}\b[^.\n]{{0,200}}", text):
                if words(said) & subject:
                    return source
        return None

    def trend(self, claim: Trend, text: str) -> Source | None:
        if self._trends is None:
            self._trends = [(told, source) for said, source in self._statements for told in trends_in(said)]
        stated = (source for told, source in self._trends if told.supports(claim))
        return self.confirmation(text) or next(stated, None)


def _label_wordings(label: tuple[str, str]) -> tuple[Words, ...]:
    name, value = label
    return (*wordings(value), cohort_name(value)) if name == COHORT else wordings(value)


def _tainted(point: Point, series: Series, written: Typed) -> Point:
    if series.statistic and written.has_data:
        return point
    taint = written.taint(series.column, point.value, series.labels.values())
    if taint is None:
        return point
    return replace(point, refusal=taint.why) if taint.is_refused else replace(point, assumption=taint.why)
