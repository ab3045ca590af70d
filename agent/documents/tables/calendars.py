"""Columns that tell the time without looking like dates: Unix times, Excel's day numbers, and months."""

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import date

from agent.documents.tables.cells import MISSING, MOSTLY, Typed
from agent.documents.tables.model import shown
from agent.documents.tables.sql import Database, literal, one, quoted, sql_name
from agent.words import MONTHS, SHORT_MONTHS, name_words

# Stricter than the names that earn a warning, since a revenue_to_date or a cpu_time must keep its numbers.
TIME_NAME = re.compile(
    r"(?:(?:.* )?(?:created|updated|modified|timestamp|datetime|ts|epoch|unix|(?<!\bto )date)|date .*"
    r"|.* (?:at|on|(?:period|trial) (?:start|end))|(?:period|trial) (?:start|end)"
    r"|(?:(?:.* )?(?:start|end|event|created?|creation|updated?|unix|epoch) )?time)"
    r"(?: (?:utc|gmt|ms|millis|s|secs?|seconds))*"
)
UNIX_RANGE = (946_684_800, 2_524_608_000)  # the years 2000 to 2049, in seconds
DAY_NAME = re.compile(r"(?:.* )?(?<!\bto )date|date of .*|.* at")  # stricter still: many amounts are of this size
DAY_RANGE = (36_526, 54_789)  # the same years, as Excel counts days
MAX_MONTHS = 5000
YEAR, NUMBER, NAME = r"(?P<year>(?:19|20)\d\d)", r"(?P<month>0?[1-9]|1[0-2])", r"(?P<month>[a-z]{3,9})"
# A spelling, and its strptime format with {} for the gap and the month.
SPELLINGS = (
    (rf"{YEAR}(?P<gap>[-/]){NUMBER}", "%Y{gap}{month}"),
    (rf"{NUMBER}(?P<gap>[-/]){YEAR}", "{month}{gap}%Y"),
    (rf"{YEAR}(?P<gap>[-/ ]){NAME}", "%Y{gap}{month}"),
    (rf"{NAME}(?P<gap>[-/ ]|[.,] ){YEAR}", "{month}{gap}%Y"),
    (rf"{NAME}(?P<gap>[-/ ]| ?['’])(?P<year>\d\d)", "{month}{gap}%y"),
)


def _words(name: str) -> str:
    """Without digits, so that `date2` is named like `date`."""
    return " ".join(re.findall(r"[a-z]+", " ".join(name_words(name))))


def may_hold_times(column: Typed) -> bool:
    return column.kind in ("integer", "number") and not column.unit and bool(TIME_NAME.fullmatch(_words(column.name)))


def read_numbered_times(database: Database, column: Typed) -> None:
    """Makes dates or timestamps of a column of numbers, if both its name and every one of its values say so."""
    if not may_hold_times(column):
        return
    low, high = one(database, f"SELECT min({column.sql}), max({column.sql}) FROM {column.source}")
    if low is None:
        return
    if DAY_NAME.fullmatch(_words(column.name)) and DAY_RANGE[0] <= low and high < DAY_RANGE[1]:
        moment = f"TIMESTAMP '1899-12-30' + to_seconds(round(CAST({column.sql} AS DOUBLE) * 86400))"
        whole = column.kind == "integer"
        column.kind, column.sql = ("date", f"CAST({moment} AS DATE)") if whole else ("timestamp", moment)
        column.notes.append(
            f"Column {shown(column.name)} was read as dates, from Excel's day numbers like {shown(low)}."
        )
    for unit, per_second in (("seconds", 1), ("milliseconds", 1000)):
        if UNIX_RANGE[0] <= low / per_second and high / per_second < UNIX_RANGE[1]:
            microseconds = f"CAST(CAST({column.sql} AS DOUBLE) * {10**6 // per_second} AS BIGINT)"
            column.kind, column.sql = "timestamp", f"make_timestamp({microseconds})"
            column.notes.append(
                f"Column {shown(column.name)} was read as timestamps in UTC, from Unix {unit} like {shown(low)}."
            )


@dataclass(frozen=True, slots=True)
class Month:
    start: date
    format: str


def parse_month(text: str) -> Month | None:
    text = re.sub(r"\bsept\b", "sep", text.lower())
    for pattern, format in SPELLINGS:
        found = re.fullmatch(pattern, text, re.ASCII)
        if found and (month := _month_of(found["month"])):
            number, code = month
            return Month(date(_full_year(int(found["year"])), number, 1), format.format(gap=found["gap"], month=code))
    return None


def _month_of(text: str) -> tuple[int, str] | None:
    """The month's number, and the strptime code for the way it is written."""
    if text.isdigit():
        return int(text), "%m"
    if text in SHORT_MONTHS:
        return SHORT_MONTHS.index(text) + 1, "%b"
    if text in MONTHS:
        return MONTHS.index(text) + 1, "%B"
    return None


def _full_year(year: int) -> int:
    """As strptime reads two digits."""
    if year > 99:
        return year
    return year + (1900 if year > 68 else 2000)


def read_months(database: Database, source: str, column: Typed) -> tuple[str, str, str] | None:
    """For a cleaned column of months: SQL for each month's first day, and the first and last day that it covers.

    The column stays text, because `month = '2026-07'` is an error on a date.
    """
    texts = _distinct_texts(database, source, column)
    months = {text: month for text in texts if (month := parse_month(text))}
    if not months or len(months) < MOSTLY * len(texts):
        return None
    if odd := next((text for text in texts if text not in months), None):
        column.leave(f"it holds months, but {shown(odd)} is not one", "Correct or empty such cells to filter by date")
        return None
    is_named_so = re.search(r"\b(months?|period|cohort)\b", _words(column.name))
    if not is_named_so and _are_year_spans(months):
        return None
    if not is_named_so and (short := _may_be_a_day(months)):
        column.leave(f"{shown(short)} could be a month or a day", "Name the column 'month', or write the dates in full")
        return None
    starts = [month.start for month in months.values()]
    first, last = min(starts), max(starts)
    as_date = _first_day_sql(column, months)
    column.caveat = (
        f"Column {shown(column.name)} holds months ({first:%Y-%m} to {last:%Y-%m}) as text like {shown(texts[0])}. "
        f"To sort it or compare it with a date, use {as_date}."
    )
    return as_date, str(first), str(last.replace(day=monthrange(last.year, last.month)[1]))


def _distinct_texts(database: Database, source: str, column: Typed) -> list[str]:
    """In order, without the missing ones. There are none if the column has too many values to be one of months."""
    name = quoted(column.name)
    distinct = database.execute(f"SELECT DISTINCT {name} FROM {source} ORDER BY 1 LIMIT {MAX_MONTHS}").fetchall()
    if len(distinct) == MAX_MONTHS:
        return []
    return [text for (text,) in distinct if text and text.lower() not in MISSING]


def _are_year_spans(months: dict[str, Month]) -> bool:
    """2010-11 and 2011-12 are fiscal years or seasons."""
    return all(text == f"{month.start.year}-{(month.start.year + 1) % 100:02}" for text, month in months.items())


def _may_be_a_day(months: dict[str, Month]) -> str | None:
    """A text such as "Mar-26", unless the months follow one another with no gap."""
    starts = sorted({month.start for month in months.values()})
    span = (starts[-1].year - starts[0].year) * 12 + starts[-1].month - starts[0].month + 1
    if len(starts) > 2 and len(starts) == span:
        return None
    return next((text for text in months if re.search(r"^\D+[-/ ]\d\d$", text)), None)


def _first_day_sql(column: Typed, months: dict[str, Month]) -> str:
    # %Y would also take "26", as the year 26, and %m the start of a year.
    formats = sorted({month.format for month in months.values()}, key=lambda format: ("%y" not in format, format))
    cell = sql_name(column.name)
    if any(re.search(r"\bsept\b", text.lower()) for text in months):
        cell = rf"regexp_replace({cell}, '(?i)sept\b', 'Sep')"
    listed = literal(formats[0]) if len(formats) == 1 else f"[{', '.join(map(literal, formats))}]"
    return f"try_strptime({cell}, {listed})::DATE"
