"""What a question can be answered from: one table, or the company's own metrics. A step's opening records them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from agent.documents.metrics.formula.names import columns_of
from agent.documents.metrics.formula.terms import Sort, as_number, of_column
from agent.documents.readings.columns import is_flag
from agent.documents.tables import Column, Table
from agent.errors import InputError
from agent.run.stored import Json
from agent.small.analysis import cues
from agent.small.analysis.examples import Example, examples_for
from agent.small.analysis.fields import Field, Wants
from agent.small.analysis.grammar import CANNOT, Grammar, any_of
from agent.tools.company import open_company
from agent.tools.context import ToolContext
from agent.tools.measure_company import headline_measures
from agent.words import clipped_line, name_words, singular

MOST_TABLES = 8
MOST_COLUMNS = 40
FEW_VALUES = 5
QUALIFIERS = {"of", "and", "per", "new", "net", "total", "gross", "average"}  # in the names of metrics

TABLE_GUIDE = "You turn questions about a table into short formulas. They skip blank cells, and are rounded for you."
COMPANY_GUIDE = """\
You turn questions about a company into formulas. A formula is a metric and a month, quarter or year. Its result is \
compared with the period before.
Examples:
Revenue in March 2025: revenue('2025-03')
How did cash change in the first quarter? cash('2025-Q1')
Customers in each country, or in one: customers('2025-03', by=country)
What no metric gives: cannot"""
METRIC = re.compile(r"(\w+)\('([^']+)'(?:, by=(\w+))?\)")


@dataclass(frozen=True)
class ColumnOffer:
    word: str  # in a formula
    name: str
    is_number: bool
    is_date: bool
    values: list[Any]  # all of them if they are few, or else those that the question has

    def __str__(self) -> str:
        if self.values:
            shown = (value if isinstance(value, int) else clipped_line(str(value), 50) for value in self.values)
            return f"{self.word} ({', '.join(map(repr, shown))})"
        return self.word if self.is_number else f"{self.word} ({'date' if self.is_date else 'text'})"


@dataclass(frozen=True)
class TableSource:
    name: str
    columns: list[ColumnOffer]

    guide = TABLE_GUIDE

    def examples(self, request: str, fields: list[Field] | None) -> list[Example]:
        may_break_down = fields is None or any(one.wants is Wants.BREAKDOWN for one in fields)
        question = cues.question_in(request)
        labels = (str(word) for column in self.columns if column.values for word in (column.name, *column.values))
        names_a_group = any(len(word) > 3 and is_said(word, question) for word in labels)
        names = [one.name for one in fields or ()]
        return examples_for(request, names, may_break_down=may_break_down, names_a_group=names_a_group)

    @property
    def outline(self) -> str:
        return f"Columns: {', '.join(map(str, self.columns))}"

    @property
    def contents(self) -> list[str]:
        return [column.word for column in self.columns]

    def plain(self, text: str) -> str:
        return cues.plain(text, (column.name for column in self.columns))

    def pattern(self, field: Field, request: str) -> str:
        name = self.plain(field.name)
        return Grammar(field, self.contents, name, self.plain(f"{request} {field.about}"), self._label(field)).pattern

    def _label(self, field: Field) -> str | None:
        """As `city_name` for "top_city" and `country` for "country_with_most_sales", but none for "city_count"."""
        said = [word for word in name_words(field.name) if word != "name"]
        if not said or any(cue.functions not in (("max",), ("min",)) for cue in cues.named_by(self.plain(field.name))):
            return None
        for column in self.columns:
            own = " ".join(word for word in name_words(column.name) if word != "name")
            if not column.is_number and own and re.search(rf"(?:^| ){own}$|^{own} (?:with|of)\b", " ".join(said)):
                return column.word
        return None

    def arguments(self, formula: str, field: Field) -> Json:
        rounding = {"decimals": field.decimals[0]} if len(field.decimals) == 1 and field.decimals[0] <= 6 else {}
        return {"table": self.name, "formula": formula} | rounding


@dataclass(frozen=True)
class CompanySource:
    measures: list[str]
    labels: list[str]
    latest: str

    name = "company metrics"
    guide = COMPANY_GUIDE

    def examples(self, request: str, fields: list[Field] | None) -> list[Example]:
        return []  # the guide has them

    @property
    def outline(self) -> str:
        by = f"\nThey can be split by: {', '.join(self.labels)}" if self.labels else ""
        return f"Metrics: {', '.join(self.measures)}{by}\nThe latest month is {self.latest}."

    @property
    def contents(self) -> list[str]:
        return [*self.measures, *(f"by {label}" for label in self.labels)]

    def seems_to_answer(self, request: str, tables: list[TableSource]) -> bool:
        """Left to choose, a small model would work a metric out of the invoices, and get it wrong."""
        own = {word for name in (*self.measures, *self.labels) for word in name_words(name)} - QUALIFIERS
        names_a_metric = any(own & {*name_words(request)} & {*name_words(name)} for name in self.measures)
        names = (name for table in tables for name in (table.name, *table.contents) if is_said(name, request))
        return names_a_metric and all({*map(singular, name_words(name))} <= {*map(singular, own)} for name in names)

    def pattern(self, field: Field, request: str) -> str:
        by = f"(?:, by={any_of(self.labels)})?" if self.labels else ""
        return rf"^(?:{any_of(self.measures)}\('20[0-9]{{2}}(?:-[01][0-9]|-Q[1-4])?'{by}\)|{CANNOT})$"

    def arguments(self, formula: str, field: Field) -> Json:
        if not (call := METRIC.fullmatch(formula.strip())):
            raise InputError(f"Write a metric and a period, as in {self.measures[0]}('{self.latest}').")
        return {"metric": call[1], "period": call[2]} | ({"by": call[3]} if call[3] else {})


Source = TableSource | CompanySource


@dataclass(frozen=True)
class Sources:
    tables: list[TableSource]
    company: CompanySource | None
    known: str  # the user's facts and preferences


def table_sources(tables: list[Table], request: str) -> list[TableSource]:
    """Of too many tables or columns, those whose names the request has most of."""
    said = {singular(word) for word in name_words(request)}

    def share_said(name: str) -> float:
        parts = name_words(name)
        return sum(singular(part) in said for part in parts) / max(len(parts), 1)

    def relevance(table: Table) -> float:
        return 2 * share_said(table.name) + max(share_said(column.name) for column in table.columns)

    sources = []
    for table in sorted((one for one in tables if one.columns), key=relevance, reverse=True)[:MOST_TABLES]:
        named = columns_of(table)
        kept = sorted(named, key=lambda word: -share_said(word))[:MOST_COLUMNS]
        sources.append(TableSource(table.name, [_offer(word, named[word], request) for word in named if word in kept]))
    return sources


def _offer(word: str, column: Column, request: str) -> ColumnOffer:
    term, is_number = of_column(column), False
    with suppress(InputError):
        is_number = bool(as_number(term))
    is_a_label = (column.kind == "text" and not is_number and term.sort is not Sort.DATE) or is_flag(column)
    values = list(column.common) if is_a_label else []
    if column.distinct > FEW_VALUES:
        values = [value for value in values if is_said(str(value), request)]
    return ColumnOffer(word, column.name, is_number, term.sort is Sort.DATE, values)


def is_said(name: str, text: str) -> bool:
    """Whether the text has the name's words in a row, in any case or number."""
    wanted, said = (" ".join(map(singular, name_words(one))) for one in (name, text))
    return bool(wanted) and f" {wanted} " in f" {said} "


def company_source(context: ToolContext) -> CompanySource | None:
    """Blocking. None unless the inputs are a company's books."""
    if not headline_measures(context, None):
        return None
    with open_company(context) as company:
        latest = company.latest_period()
        assert latest is not None
        measures = [fact.measure for fact in company.facts([latest]) if not fact.labels.keys() - {"currency"}]
        return CompanySource(list(dict.fromkeys(measures))[:MOST_COLUMNS], list(company.labels), latest.code)
