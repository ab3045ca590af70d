"""Columns that tell the time without looking like dates: Unix times, Excel's day numbers, 20260701, and months."""

import re
from calendar import monthrange

from agent.documents.tables.cells import MISSING, MOSTLY, Typed
from agent.documents.tables.model import shown
from agent.documents.tables.months import Month, first_day_sql, is_named_for_months
from agent.documents.tables.months import parse_month as parse_month
from agent.documents.tables.sql import Database, one, quoted, sql_name
from agent.words import name_words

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
COMPACT_FORMATS = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}  # by the number of digits
COMPACT_YEARS = range(1900, 2100)
CALENDAR_NAME = re.compile(r"(?<!\bto )date\b|\b(?:day|dt|week|month|period|fecha|data|jour|dato)\b|(?:datum|tag)\b")
AMOUNT_OR_ID_NAME = re.compile(
    r"\b(?:id|no|nr|num|number|code|ref|reference|key|sku|invoice|order|account|batch|lot|version|build|phone"
    r"|amount|total|sum|price|cost|revenue|sales|balance|value|count|cents|population)s?\b|nummer|betrag|umsatz"
)


def _words(name: str) -> str:
    """Without digits, so that `date2` is named like `date`."""
    return " ".join(re.findall(r"[a-z]+", " ".join(name_words(name))))


def may_hold_times(column: Typed) -> bool:
    if column.kind not in ("integer", "number") or column.unit:
        return False
    return bool(TIME_NAME.fullmatch(_words(column.name))) or _may_be_compact(column) or _may_be_months(column)


def _may_be_compact(column: Typed) -> bool:
    """Whether its name and its examples, if it has any, allow for dates like 20260701."""
    words = _words(column.name)
    if column.kind != "integer" or (AMOUNT_OR_ID_NAME.search(words) and not CALENDAR_NAME.search(words)):
        return False
    if not column.examples:
        return bool(CALENDAR_NAME.search(words) or TIME_NAME.fullmatch(words))
    return all(re.fullmatch(r"(?:19|20)\d{6}(?:\d{6}|\.0)?", text) for text in column.examples)


def _may_be_months(column: Typed) -> bool:
    """Whether its name says months, and its examples, if it has any, are as long as 202607."""
    is_named_so = is_named_for_months(column.name) and not AMOUNT_OR_ID_NAME.search(_words(column.name))
    return column.kind == "integer" and is_named_so and all(re.fullmatch(r"\d{6}(?:\.0)?", x) for x in column.examples)


def _read_compact_months(database: Database, column: Typed, low: int, high: int) -> bool:
    """Writes 202607 as 2026-07, which `read_months` then reads."""
    if not _may_be_months(column) or low // 100 not in COMPACT_YEARS or high // 100 not in COMPACT_YEARS:
        return False
    (unreal,) = one(
        database, f"SELECT min({column.sql}) FROM {column.source} WHERE {column.sql} % 100 NOT BETWEEN 1 AND 12"
    )
    if unreal is not None:
        return False
    month = f"printf('%d-%02d', {column.sql} // 100, {column.sql} % 100)"
    column.kind, column.sql = "text", f"coalesce({month}, CAST({column.cell} AS VARCHAR))"
    column.notes.append(f"Column {shown(column.name)} was read as months, from numbers like {shown(low)}.")
    return True


def _read_compact_dates(database: Database, column: Typed, low: int, high: int) -> None:
    """Under a name that says nothing they must span months, which numbers that count up from a date do not."""
    first, last = str(low), str(high)
    if len(first) != len(last) or len(first) not in COMPACT_FORMATS or low < 0:
        return
    if int(first[:4]) not in COMPACT_YEARS or int(last[:4]) not in COMPACT_YEARS:
        return
    moment = f"try_strptime(CAST({column.sql} AS VARCHAR), '{COMPACT_FORMATS[len(first)]}')"
    (unreal,) = one(database, f"SELECT min({column.sql}) FROM {column.source} WHERE {moment} IS NULL")
    words = _words(column.name)
    is_named_so = CALENDAR_NAME.search(words) or TIME_NAME.fullmatch(words)
    if unreal is not None:
        if is_named_so:
            column.caveat = f"Column {shown(column.name)} stays numbers, because {shown(unreal)} is not a real date."
    elif is_named_so or first[:6] != last[:6]:
        column.kind, column.sql = ("date", f"CAST({moment} AS DATE)") if len(first) == 8 else ("timestamp", moment)
        column.notes.append(f"Column {shown(column.name)} was read as dates, from numbers like {shown(low)}.")
    else:
        column.caveat = f"Column {shown(column.name)} may hold dates like {shown(low)}. If so, put 'date' in its name."


def read_numbered_times(database: Database, column: Typed) -> None:
    """Makes dates or timestamps of a column of numbers, if its name allows it and every one of its values says so."""
    if not may_hold_times(column):
        return
    low, high = one(database, f"SELECT min({column.sql}), max({column.sql}) FROM {column.source}")
    if low is None:
        return
    if _read_compact_months(database, column, low, high):
        return
    if _may_be_compact(column):
        _read_compact_dates(database, column, low, high)
    if not TIME_NAME.fullmatch(_words(column.name)):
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
    is_named_so = is_named_for_months(column.name)
    if not is_named_so and (_are_year_spans(months) or _are_numbered_things(months)):
        return None
    if not is_named_so and (short := _may_be_a_day(months)):
        column.leave(f"{shown(short)} could be a month or a day", "Name the column 'month', or write the dates in full")
        return None
    starts = [month.start for month in months.values()]
    first, last = min(starts), max(starts)
    as_date = first_day_sql(sql_name(column.name), months)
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


def _are_numbered_things(months: dict[str, Month]) -> bool:
    """Whether all share one word that is a month only in another language, as "Set 10" and "Set 11" do."""
    words = {re.sub(r"\d\d$", "", text) for text, month in months.items() if not month.format}
    return len(words) == 1 and not any(month.format or re.search(r"\d{4}", text) for text, month in months.items())


def _may_be_a_day(months: dict[str, Month]) -> str | None:
    """A text such as "Mar-26", unless the months follow one another with no gap."""
    starts = sorted({month.start for month in months.values()})
    span = (starts[-1].year - starts[0].year) * 12 + starts[-1].month - starts[0].month + 1
    if len(starts) > 2 and len(starts) == span:
        return None
    return next((text for text in months if re.search(r"^\D*[^\d'’]\d\d$", text)), None)
