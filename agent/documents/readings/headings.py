"""What a statement's headers and title say about periods and scenarios."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from agent.documents.periods import Period
from agent.documents.readings.vocabulary import CURRENCIES, SIGNS, key, word_for
from agent.documents.tables import Table
from agent.documents.tables.calendars import parse_month
from agent.documents.tables.dates import date_of

YEAR = r"(?:19|20)\d\d"
NO_YEAR = 1904  # stands in until a title gives the year


@dataclass(frozen=True)
class Heading:
    period: Period | None
    scenario: str | None
    rest: str  # what it says besides


def read_heading(text: str) -> Heading:
    words = re.split(r"[\s_()|:]+|(?<=\D)-(?=\D)", re.sub(r"_\d$", "", text))
    scenarios = {word: word_for(word, "scenario") for word in words}
    named = set(filter(None, scenarios.values()))
    is_said = [word for word in words if word and not scenarios[word] and word.upper() not in {*CURRENCIES, *SIGNS}]
    rest = " ".join(is_said).strip(" ,-/")
    period = period_of(rest)
    return Heading(period, named.pop() if len(named) == 1 else None, "" if period else rest)


def period_of(text: str) -> Period | None:
    """A text that is nothing but a month, a day of it, a quarter or a year."""
    text = text.strip()
    if month := parse_month(text):
        return Period(month.start, 1)
    if day := date_of(text.removesuffix(" 00 00 00")):
        return Period(day.replace(day=1), 1)
    if found := re.fullmatch(rf"(?i)[QT]([1-4])[ /'-]*({YEAR}|\d\d)|({YEAR})[ /-]*Q([1-4])", text):
        year, quarter = int(found[2] or found[3]), int(found[1] or found[4])
        return Period(date(year if year > 99 else 2000 + year, quarter * 3 - 2, 1), 3)
    if found := re.fullmatch(rf"({YEAR})(0[1-9]|1[0-2])", text):
        return Period(date(int(found[1]), int(found[2]), 1), 1)
    if re.fullmatch(YEAR, text):
        return Period(date(int(text), 1, 1), 12)
    return _named_month(text)


def _named_month(text: str) -> Period | None:
    """Such as "Oct", "31 Oct 2026" or "Oct 1-28, 2026"."""
    names, years = re.findall(r"[^\W\d_]+", text), re.findall(YEAR, text)
    if len(names) != 1 or len(years) > 1 or (not years and re.search(r"\d", text)):
        return None
    month = parse_month(f"{names[0]} {years[0] if years else NO_YEAR}")
    return Period(month.start, 1) if month else None


def surroundings(table: Table) -> list[str]:
    """What names the table, the nearest first."""
    name = table.source.name.rpartition("/")[2].rpartition(".")[0]
    return [table.layout.part or "", *table.layout.title, table.columns[0].name, name]


def stated_scenario(table: Table) -> str | None:
    for text in surroundings(table):
        named = set(filter(None, (word_for(word, "scenario") for word in key(text).split())))
        if len(named) == 1:
            return named.pop()
    return None


def stated_period(table: Table) -> Period | None:
    """Of a statement whose columns name none: "July - September, 2026", or "For the month ended 31 October 2026"."""
    for text in surroundings(table):
        years = set(re.findall(YEAR, text))
        if len(years) != 1:
            continue
        year = years.pop()
        if numbered := re.search(rf"{year}[-_ ]?(0[1-9]|1[0-2])(?![-_ ]?\d)|Q[1-4][ _-]?{year}", text):
            return period_of(f"{year}-{numbered[1]}" if numbered[1] else numbered[0].replace("_", " "))
        months = [m.start for word in re.findall(r"[^\W\d_]+", text) if (m := parse_month(f"{word} {year}"))]
        if months:
            return _span(months, text)
    return None


def _span(months: list[date], text: str) -> Period | None:
    """Only a calendar month, quarter or year is a period."""
    length = months[-1].month - months[0].month + 1
    if len(months) == 1 and re.search(r"(?i)\b(year|months|quarter|ytd)\b", text):
        return None
    return Period(months[0], length) if length in (1, 3, 12) and (months[0].month - 1) % length == 0 else None


def stated_year(table: Table) -> int | None:
    years = (re.findall(rf"(?<!\d){YEAR}(?!\d)", text) for text in surroundings(table))
    return next((int(found[0]) for found in years if found), None)


def with_years(periods: Sequence[Period], year: int) -> list[Period]:
    """Months that name no year run on from the first, which is in `year`."""
    dated = [Period(periods[0].start.replace(year=year), 1)]
    for before, period in pairwise(periods):
        year += period.start < before.start
        dated.append(Period(period.start.replace(year=year), 1))
    return dated
