"""Moves what was written for one period on to another: the periods in its formulas, and those that its words name."""

import re
from dataclasses import dataclass

from agent.documents.periods import Period, parse_period
from agent.errors import InputError
from agent.repeat.period_rewriting import is_a_month
from agent.words import MONTH_NAMES, MONTH_SPELLINGS, SHORT_MONTHS

_YEAR = r"(?:19|20)\d\d"
_IN_AN_ID = re.compile(rf"(?<=@){_YEAR}(?:-(?:Q\d|\d\d(?:-\d\d)?))?(?!\d)")
_MONTH = "|".join(name.capitalize() for name in MONTH_SPELLINGS)
_NAMED = re.compile(
    rf"(?<![^\W_])(?:(?P<code>{_YEAR}-(?:Q[1-4]|0[1-9]|1[0-2])(?!-\d))|(?P<name>{_MONTH}|Q[1-4])(?P<year> {_YEAR})?)"
    r"(?![^\W_])"
)


@dataclass(frozen=True)
class Shift:
    before: Period
    now: Period

    @property
    def months(self) -> int:
        return (self.now.start.year - self.before.start.year) * 12 + self.now.start.month - self.before.start.month

    def formula(self, formula: str) -> str | None:
        """None if it has a period with no counterpart, as a quarter has none a month later."""
        try:
            moved = {code: self._moved(parse_period(code)) for code in _IN_AN_ID.findall(formula)}
        except InputError:  # a day
            return None
        codes = {code: period.code for code, period in moved.items() if period}
        return _IN_AN_ID.sub(lambda match: codes[match[0]], formula) if codes.keys() == moved.keys() else None

    def text(self, text: str) -> str:
        """Each month or quarter moves on, and is spelt as it was. A day, such as "3 March", stays."""
        return _NAMED.sub(lambda match: self._respelt(match) or match[0], text)

    def without_periods(self, text: str) -> str:
        """The words that `text` leaves as they are."""
        return _NAMED.sub(lambda match: " " if self._respelt(match) else match[0], text)

    def _moved(self, period: Period) -> Period | None:
        return None if self.months % period.months else Period(period.shifted(self.months), period.months)

    def _respelt(self, match: re.Match[str]) -> str | None:
        if match["code"]:
            moved = self._moved(parse_period(match["code"]))
            return moved.code if moved else None
        name, year = match["name"], match["year"] or f" {self.before.start.year}"
        is_a_quarter = name.startswith("Q")
        if not _names_a_period(match) or (moved := self._moved(parse_period(name + year))) is None:
            return None
        new = str(moved).partition(" ")[0]
        if not is_a_quarter and name not in MONTH_NAMES:
            new = SHORT_MONTHS[moved.start.month - 1].capitalize()
        return f"{new} {moved.start.year}" if match["year"] else new


def periods_named(text: str) -> list[str]:
    """The months and quarters in it, as they are spelt, with a year or without."""
    return list(dict.fromkeys(match[0] for match in _NAMED.finditer(text) if _names_a_period(match)))


def _names_a_period(match: re.Match[str]) -> bool:
    name, before = match["name"], match.string[: match.start()]
    if match["code"]:
        return True
    is_one = name.startswith("Q") or match["year"] or is_a_month(name, before, _after(match))
    return bool(is_one) and not re.search(r"\d $", before)


def _after(match: re.Match[str]) -> str:
    return match.string[match.end() :]
