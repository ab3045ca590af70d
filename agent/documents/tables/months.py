"""Months as people write them: 2026-10, Okt 26, 10.2026, 2026M10."""

import re
from dataclasses import dataclass
from datetime import date

from agent.documents.tables.month_names import is_english, month_number
from agent.documents.tables.sql import literal
from agent.words import SHORT_MONTHS, name_words

YEAR, NUMBER, NAME = r"(?P<year>(?:19|20)[0-9]{2})", r"(?P<month>0?[1-9]|1[0-2])", r"(?P<month>[^\W\d_]{3,12})"
# A spelling, and its strptime format with {} for the gap and the month.
SPELLINGS = (
    (rf"{YEAR}(?P<gap>[-/]|[- ]?[Mm]){NUMBER}", "%Y{gap}{month}"),
    (rf"{YEAR}(?P<gap>年){NUMBER}月", "%Y{gap}{month}月"),
    (rf"{NUMBER}(?P<gap>[-/.]){YEAR}", "{month}{gap}%Y"),
    (rf"{YEAR}(?P<gap>[-/ ]){NAME}", "%Y{gap}{month}"),
    (rf"{NAME}(?P<gap>\.?[-/ ]?|, |\.? de ){YEAR}", "{month}{gap}%Y"),
    (rf"{NAME}(?P<gap>\.?[-/ ]?|\.? ?['’])(?P<year>[0-9]{{2}})", "{month}{gap}%y"),
)
COLUMN_NAME = re.compile(r"\b(?:months?|period[eo]?|période|cohort|mois|mese?|mês|maand)\b|monat\b")


@dataclass(frozen=True, slots=True)
class Month:
    start: date
    format: str  # for strptime, or empty if that does not know the month's name
    name: str = ""  # in lower case, if it is written with one


def parse_month(text: str) -> Month | None:
    for pattern, format in SPELLINGS:
        if found := re.fullmatch(pattern, text):
            return _month(found, format)
    return None


def _month(found: re.Match[str], format: str) -> Month | None:
    year, written = _full_year(int(found["year"])), found["month"].lower()
    if written.isdigit():
        return Month(date(year, int(written), 1), format.format(gap=found["gap"], month="%m"))
    number = month_number(written)
    if number is None:
        return None
    if not is_english(written):
        return Month(date(year, number, 1), "", written)
    code = "%b" if written in SHORT_MONTHS else "%B"
    return Month(date(year, number, 1), format.format(gap=found["gap"], month=code), written)


def _full_year(year: int) -> int:
    """As strptime reads two digits."""
    if year > 99:
        return year
    return year + (1900 if year > 68 else 2000)


def is_named_for_months(name: str) -> bool:
    return COLUMN_NAME.search(re.sub(r"\d", "", " ".join(name_words(name)))) is not None


def are_dotted_months(name: str, examples: list[str]) -> bool:
    """Whether numbers such as 10.2026 are months: the name says so, or several have a year of this age."""
    months = [month for text in examples if (month := parse_month(text))]
    if len(months) < len(examples):
        return False
    return is_named_for_months(name) or (len(months) > 1 and all(2010 < month.start.year < 2040 for month in months))


def first_day_sql(cell: str, months: dict[str, Month]) -> str:
    """SQL for the first day of the month in a cell, which is one of these or else gives NULL."""
    # %Y would also take "26", as the year 26, and %m the start of a year.
    formats = sorted({month.format for month in months.values()}, key=lambda format: ("%y" not in format, format))
    readings = []
    if known := [literal(format) for format in formats if format]:
        readings.append(f"try_strptime({cell}, {known[0] if len(known) == 1 else '[' + ', '.join(known) + ']'})")
    if names := {month.name: month.start.month for month in months.values() if not month.format}:
        cases = " ".join(f"WHEN {literal(name)} THEN '{number} '" for name, number in names.items())
        number = rf"CASE regexp_extract(lower({cell}), '\pL+') {cases} END"
        readings.append(f"try_strptime({number} || regexp_extract({cell}, '[0-9]+'), ['%m %y', '%m %Y'])")
    return f"{readings[0]}::DATE" if len(readings) == 1 else f"coalesce({', '.join(readings)})::DATE"
