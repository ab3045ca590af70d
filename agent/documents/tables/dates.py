"""Dates and times as people write them."""

import re
from dataclasses import dataclass

from agent.documents.tables.sql import literal
from agent.words import MONTHS, SHORT_MONTHS

ORDERS = {"dmy": "day first", "mdy": "month first"}
# Applied in turn to the lower-case text, here and in SQL alike, so that few spellings remain.
TIDYING = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r"(\d)(?:st|nd|rd|th)\b", r"\1"),
    (r"\bsept\b", "sep"),
    (r"([a-z])\.", r"\1"),
    (r"(\d)\. ([a-z])", r"\1 \2"),
    (r"(\d)t(\d)", r"\1 \2"),
    (r"[年月]", "-"),
    (r" at ", " "),
    ("[,\\s\u00a0\u202f日]+", " "),
    (r"(\.\d{6})\d+", r"\1"),
    (r"(\d)([ap]m)", r"\1 \2"),
    (r" ?(?:z|utc|gmt)$", "+00:00"),
    (r"(:\d\d(?:\.\d+)?(?: [ap]m)?) (?:utc|gmt)?([-+]\d)", r"\1\2"),
    (r" $", ""),
)
CLOCK = re.compile(r" \d\d?:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> [ap]m)?(?P<zone>[-+]\d\d(:?\d\d)?)?$")
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?")


@dataclass(frozen=True, slots=True)
class Spelling:
    dmy: str  # the strptime format if the day comes first
    mdy: str  # and if the month does; the same where the order is not in doubt


def parse_date(text: str) -> Spelling | None:
    if not 6 <= len(text) <= 60 or not re.search(r"\d\d", text):
        return None
    text = text.lower()
    for pattern, replacement in TIDYING:
        text = re.sub(pattern, replacement, text)
    text, clock = _without_clock(text)
    day = _day_spelling(text)
    return Spelling(day.dmy + clock, day.mdy + clock) if day else None


def _without_clock(text: str) -> tuple[str, str]:
    """The text before its time of day, and the strptime format of that time."""
    found = CLOCK.search(text)
    if not found:
        return text, ""
    hours = " %I:%M" if found["half"] else " %H:%M"
    codes = {"seconds": ":%S", "part": ".%f", "half": " %p", "zone": "%z"}
    return text[: found.start()], hours + "".join(code for part, code in codes.items() if found[part])


def _day_spelling(text: str) -> Spelling | None:
    found = re.fullmatch(r"([0-9]+|[a-z]+)([-/. ])([0-9]+|[a-z]+)\2([0-9]+)", text)
    if not found:
        return None
    first, gap, second, third = found.groups()
    shape = " ".join(_shape(part) for part in (first, second, third))
    year = "%Y" if len(third) == 4 else "%y"
    if shape in ("Y n n", "Y b n", "Y B n") and gap != " ":
        dmy = mdy = ["%Y", "%m" if second.isdigit() else f"%{_shape(second)}", "%d"]
    elif len(third) not in (2, 4):
        return None
    elif re.fullmatch("n [bB] [nY]", shape):
        dmy = mdy = ["%d", f"%{_shape(second)}", year]
    elif re.fullmatch("[bB] n [nY]", shape):
        dmy = mdy = [f"%{_shape(first)}", "%d", year]
    elif re.fullmatch("n n [nY]", shape) and gap != " " and (gap == "/" or len(text) >= 8):  # 1.2.10 is a version
        dmy, mdy = ["%d", "%m", year], ["%m", "%d", year]
    else:
        return None
    return Spelling(gap.join(dmy), gap.join(mdy))


def _shape(part: str) -> str:
    """The letter "n" is a day or a month, "Y" a year, and "b" and "B" a month's short and long name."""
    if part.isdigit():
        if len(part) <= 2:
            return "n"
        return "Y" if len(part) == 4 and part[0] != "0" else "?"
    if part in SHORT_MONTHS:
        return "b"
    return "B" if part in MONTHS else "?"


def timestamp(cell: str, examples: list[str], order: str) -> str:
    """SQL for the cells as timestamps in UTC, with NULL for one that is no real date."""
    if all(ISO.fullmatch(text) for text in examples):
        return f"TRY_CAST({cell} AS TIMESTAMP)"
    cell, texts = f"lower({cell})", [text.lower() for text in examples]
    for pattern, replacement in TIDYING:
        if (tidied := [re.sub(pattern, replacement, text) for text in texts]) != texts:
            cell, texts = f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)}, 'g')", tidied
    formats = {getattr(spelling, order) for spelling in map(parse_date, examples) if spelling}
    # %Y would also take "26", as the year 26, and a day as a year: so the formats that start with it come last.
    ranked = sorted(formats, key=lambda format: ("%y" not in format, format.startswith("%Y"), format))
    return f"CAST(try_strptime({cell}, [{', '.join(map(literal, ranked))}]) AS TIMESTAMP)"
