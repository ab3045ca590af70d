"""Reporting periods: a month, a quarter or a year, however people spell them."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from agent.errors import InputError
from agent.words import MONTH_NAMES, MONTH_SPELLINGS, SHORT_MONTHS

_MONTHS = "|".join(MONTH_SPELLINGS)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = [
    rf"{_YEAR}[ -]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[ ,/-]*(?:of )?{_YEAR}",
    rf"(?<!\d )(?P<name>{_MONTHS})\.?[ ,-]*{_YEAR}",
    rf"{_YEAR}[-/](?P<month>0[1-9]|1[0-2])(?![-/]\d)",
]


@dataclass(frozen=True, order=True)
class Period:
    start: date
    months: int

    @property
    def end(self) -> date:
        """The first day after the period."""
        return self.shifted(self.months)

    @property
    def previous(self) -> "Period":
        return Period(self.shifted(-self.months), self.months)

    @property
    def code(self) -> str:
        """As a fact gives it: 2026-10, 2026-Q4 or 2026."""
        part = {1: f"-{self.start.month:02}", 3: f"-Q{self.start.month // 3 + 1}", 12: ""}
        return f"{self.start.year}{part[self.months]}"

    def shifted(self, months: int) -> date:
        year, month = divmod(self.start.year * 12 + self.start.month - 1 + months, 12)
        return date(year, month + 1, 1)

    def month(self, offset: int) -> "Period":
        """0 is its first month, and -1 the one before that."""
        return Period(self.shifted(offset), 1)

    @property
    def last_month(self) -> "Period":
        return self.month(self.months - 1)

    def last_months(self, count: int) -> list["Period"]:
        """Oldest first. They reach back before its start if it has fewer."""
        return [self.month(offset) for offset in range(self.months - count, self.months)]

    def __str__(self) -> str:
        name = {1: f"{MONTH_NAMES[self.start.month - 1]} ", 3: f"Q{self.start.month // 3 + 1} ", 12: ""}
        return f"{name[self.months]}{self.start.year}"


def periods_in(text: str) -> dict[str, Period]:
    """Each period that a text names, by its spelling there."""
    found = {}
    for match in (m for spelling in _SPELLINGS for m in re.finditer(rf"\b{spelling}\b", text, re.IGNORECASE)):
        parts = match.groupdict()
        if "quarter" in parts:
            month, months = int(parts["quarter"]) * 3 - 2, 3
        elif "name" in parts:
            month, months = SHORT_MONTHS.index(parts["name"][:3].lower()) + 1, 1
        else:
            month, months = int(parts["month"]), 1
        found[match[0]] = Period(date(int(parts["year"]), month, 1), months)
    return found


def parse_period(text: object) -> Period:
    if re.fullmatch(_YEAR, str(text).strip()):
        return Period(date(int(str(text)), 1, 1), 12)
    if len(found := set(periods_in(str(text)).values())) != 1:
        raise InputError(f"'{text}' is not a period. Write a quarter, month or year: Q3 2026, 2026-09 or 2026.")
    return found.pop()


def as_period(given: object) -> Period | None:
    """None for anything else, as a workflow of the user's may mean something else by `period`."""
    try:
        return parse_period(given)
    except InputError:
        return None


def latest_period(last_day: date, months: int) -> Period:
    """The last period that data ending on that day covers, give or take a quiet weekend."""
    day = last_day + timedelta(days=4)
    return Period(date(day.year, (day.month - 1) // months * months + 1, 1), months).previous


def period_parameters(period: Period) -> dict[str, Any]:
    """A run's parameters for a period. `period_end` is the first day after it."""
    return {"period": str(period), "period_start": str(period.start), "period_end": str(period.end)}
