"""Dates and times as people write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime

from agent.documents.tables.month_names import LETTER, is_english, month_number
from agent.documents.tables.sql import literal
from agent.words import MONTHS, SHORT_MONTHS

ORDERS = {"dmy": "day first", "mdy": "month first"}
WEEKDAYS = (
    "(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|mo|di|mi|do|fr|sa|so|dienstag|mittwoch|donnerstag|freitag|samstag|sonntag"
    "|(?:lun|mar|mercre|jeu|vendre|same)di|dimanche|lunes|martes|miércoles|jueves|viernes|sábado|domingo"
    "|(?:lune|marte|mercole|giove|vener)dì|sabato|domenica|(?:maan|dins|woens|donder|vrij|zater|zon)dag"
)
TIME = r"\d:\d\d(?::\d\d(?:\.\d+)?)?(?: [ap]m\b)?"
ZONE_NAME = r"z|utc|[a-z]{1,4}t|mes?z|msk|[a-z]+(?:/[a-z_-]+){1,2}"
# An offset, a name, or both, as in "gmt-0700 (pacific daylight time)". It is dropped, so a time stays as written.
ZONE = rf"({TIME})(?: ?(?:{ZONE_NAME}|[-+]\d\d?(?::?\d\d)?|\([a-z ]+\)|\[[a-z/_]+\])){{1,3}}( \d{{4}})?$"
# Applied in turn to the lower-case text, here and in SQL alike, so that few spellings remain.
TIDYING = (
    (rf"^(?:{WEEKDAYS})\.?,? ", ""),
    (r"(\d)(?:st|nd|rd|th|er)\b", r"\1"),
    (rf"^(\d\d?)\.? ?([{LETTER}]{{3,}})\.?(\d)", r"\1 \2 \3"),
    (rf"([{LETTER}])\.", r"\1"),
    (rf"(\d)\. ?([{LETTER}])", r"\1 \2"),
    (r"^(\d\d?)\. (\d\d?)\. (\d{4})", r"\1.\2.\3"),
    (r"^(\d{4})(\d\d)(\d\d)[t ](\d\d):?(\d\d):?(\d\d)", r"\1-\2-\3 \4:\5:\6"),
    (r"(\d)t(\d)", r"\1 \2"),
    (r"[年月]", "-"),
    (r" (?:at|um|à|del?) | uhr\b", " "),
    ("[,\\s\u00a0\u202f日]+", " "),
    (r"(\.\d{6})\d+", r"\1"),
    (r"(\d)([ap]m)\b", r"\1 \2"),
    (r" $", ""),
    (ZONE, r"\1\2"),
    (rf" (\d?{TIME}) (\d{{4}})$", r" \2 \1"),
)
CLOCK = re.compile(r" \d\d?:\d\d(?P<seconds>:\d\d(?P<part>\.\d+)?)?(?P<half> [ap]m)?$")
WORD = re.compile(f"[{LETTER}]+")
COMPACT = re.compile(r"(?:19|20)\d{6}")
ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?")


@dataclass(frozen=True, slots=True)
class Spelling:
    dmy: str  # the strptime format if the day comes first
    mdy: str  # and if the month does; the same where the order is not in doubt
    zoned: bool = False  # whether it names a zone or an offset


@dataclass(frozen=True, slots=True)
class Tidied:
    text: str
    steps: list[tuple[str, str]]  # the patterns and replacements that changed it


def parse_date(text: str) -> Spelling | None:
    if not 6 <= len(text) <= 80 or not re.search(r"\d\d", text) or not re.search(r"\d\D+\d", text):
        return None
    tidied = _tidied(text)
    text, clock = _without_clock(tidied.text)
    day = _day_spelling(text)
    if day is None:
        return None
    return Spelling(day.dmy + clock, day.mdy + clock, any(pattern == ZONE for pattern, _ in tidied.steps))


def date_of(text: str, order: str | None = None) -> date | None:
    """The day that a text names. `order`, "dmy" or "mdy", settles one that could name two. Without it that is None."""
    text = text.strip()
    spelling = Spelling("%Y%m%d", "%Y%m%d") if COMPACT.fullmatch(text) else parse_date(text)
    if spelling is None:
        return None
    days = {}
    for reading in ORDERS:
        with suppress(ValueError):
            days[reading] = datetime.strptime(_tidied(text).text, getattr(spelling, reading)).date()
    if len(set(days.values())) == 1:
        return next(iter(days.values()))
    return days.get(order or "")


def _tidied(text: str) -> Tidied:
    text, steps = text.lower(), []
    for pattern, replacement in TIDYING:
        if (changed := re.sub(pattern, replacement, text)) != text:
            text = changed
            steps.append((pattern, replacement))
    word = WORD.search(text)
    if word and not is_english(word[0]) and (number := month_number(word[0])):
        pattern, replacement = f"(^|[^{LETTER}]){word[0]}([^{LETTER}])", rf"\1{SHORT_MONTHS[number - 1]}\2"
        text = re.sub(pattern, replacement, text)
        steps.append((pattern, replacement))
    return Tidied(text, steps)


def _without_clock(text: str) -> tuple[str, str]:
    """The text before its time of day, and the strptime format of that time."""
    found = CLOCK.search(text)
    if not found:
        return text, ""
    hours = " %I:%M" if found["half"] else " %H:%M"
    codes = {"seconds": ":%S", "part": ".%f", "half": " %p"}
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
    """SQL for the cells as timestamps, each with its clock time as written, and NULL for one that is no real date."""
    if all(ISO.fullmatch(text) for text in examples):
        return f"TRY_CAST({cell} AS TIMESTAMP)"
    needed = {step for text in examples for step in _tidied(text).steps}
    if any(letter.isalpha() for text in examples for letter in text):
        cell = f"lower({cell})"
    for pattern, replacement in [*(step for step in TIDYING if step in needed), *sorted(needed.difference(TIDYING))]:
        cell = f"regexp_replace({cell}, {literal(pattern)}, {literal(replacement)}, 'g')"
    formats = {getattr(spelling, order) for spelling in map(parse_date, examples) if spelling}
    # %Y would also take "26", as the year 26, and a day as a year: so the formats that start with it come last.
    ranked = sorted(formats, key=lambda format: ("%y" not in format, format.startswith("%Y"), format))
    return f"CAST(try_strptime({cell}, [{', '.join(map(literal, ranked))}]) AS TIMESTAMP)"
