"""The times that sentences and headers name, which are often partial: "October", "fiscal 2019", "a year ago"."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

from agent.documents.periods import Period
from agent.words import MONTH_NAMES, MONTH_SPELLINGS, SHORT_MONTHS

NO_FIT, LOOSE, EXACT = 0, 1, 2


@dataclass(frozen=True, slots=True)
class When:
    year: int | None = None
    quarter: int | None = None
    month: int | None = None
    day: int | None = None
    span: int | None = None  # in months; a day has none

    @classmethod
    def of(cls, period: Period) -> "When":
        start, span = period.start, period.months
        return cls(
            start.year, start.month // 3 + 1 if span == 3 else None, start.month if span == 1 else None, None, span
        )

    @property
    def last_month(self) -> int:
        return self.month or (self.quarter or 4) * 3

    @property
    def order(self) -> tuple[int, int, int]:
        return self.year or 0, self.last_month, self.day or 31

    @property
    def code(self) -> str:
        """As in a fact's id, where x stands for a year that is not given."""
        part = ""
        if self.quarter:
            part = f"-Q{self.quarter}"
        elif self.month and self.span != 12:
            part = f"-{self.month:02}"
        return f"{self.year or 'x'}{part}{f'-{self.day:02}' if self.day and not self.span else ''}"

    def earlier(self, months: int) -> "When":
        year, month = divmod((self.year or 2000) * 12 + self.last_month - 1 - months, 12)
        quarter = month // 3 + 1 if self.quarter else None
        return When(self.year and year, quarter, self.month and month + 1, None, self.span)

    def fit(self, other: "When") -> int:
        if self.month and other.month and self.month != other.month:  # as most are, which this tells quickly
            return NO_FIT
        if self._may_end_on(other) or other._may_end_on(self):
            return LOOSE
        if any(mine != theirs for mine, theirs in self._parts_shared_with(other)):
            return NO_FIT
        if self.day and other.day and self.day != other.day:
            return NO_FIT
        if self.span and other.span and self.span != other.span:
            inner, outer = (self, other) if self.span < other.span else (other, self)
            return NO_FIT if inner._is_outside(outer) else LOOSE
        return EXACT if self._is_surely(other) else LOOSE

    def _parts_shared_with(self, other: "When") -> list[tuple[int, int]]:
        """The year, the quarter and the month, where both give one."""
        pairs = ((self.year, other.year), (self.quarter, other.quarter), (self.month, other.month))
        return [(mine, theirs) for mine, theirs in pairs if mine and theirs]

    def _is_outside(self, longer: "When") -> bool:
        return bool(longer.quarter and self.month and _quarter_of(self.month) != longer.quarter)

    def _is_surely(self, other: "When") -> bool:
        """Whether two times that do not conflict say enough to be the same."""
        quarter, month = self.quarter or other.quarter, self.month or other.month
        if quarter and month:  # a fiscal quarter need not be the calendar's
            return _quarter_of(month) == quarter
        is_a_day_within_it = self.day and not self.span and not other.month
        return bool(self._parts_shared_with(other)) and not is_a_day_within_it

    def _may_end_on(self, day: "When") -> bool:
        """A fiscal year may end early in the next calendar year."""
        is_a_year = self.year and self.span == 12 and not self.month
        return bool(is_a_year and day.day and day.year == (self.year or 0) + 1 and day.last_month <= 2)

    def __str__(self) -> str:
        month = MONTH_NAMES[self.month - 1] if self.month and self.span != 12 else ""
        day = self.day if month and not self.span else ""
        return " ".join(str(part) for part in (day, f"Q{self.quarter}" if self.quarter else month, self.year) if part)


def _quarter_of(month: int) -> int:
    return (month + 2) // 3


@dataclass(frozen=True, slots=True)
class Ago:
    """A time that is counted back from the one that the sentence is about."""

    months: int | None  # None for "the period before", and 0 for "now"
    span: int | None = None  # 3 for "last quarter"


@dataclass(frozen=True, slots=True)
class Stretch:
    """The latest months together, as in "the last three months"."""

    months: int | None  # None for the year so far


Time = When | Ago | Stretch


@dataclass(frozen=True, slots=True)
class Mention:
    start: int
    end: int
    time: Time


_COUNTS = {
    "a": 1,
    "one": 1,
    "two": 2,
    "three": 3,
    "four": 4,
    "five": 5,
    "six": 6,
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
    "eleven": 11,
    "twelve": 12,
}
_LENGTHS = {"month": 1, "quarter": 3, "year": 12}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4}
_COUNT = rf"(?P<count>\d\d?|{'|'.join(_COUNTS)})"
_LENGTH = r"(?:(?:fiscal|financial|calendar|full)[ -])?(?P<length>month|quarter|year)"
_MONTH = rf"(?P<month>{'|'.join(MONTH_SPELLINGS)})(?![a-z])\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?![\d%]|[.,]\d{1,3}(?!\d))"
_DAY = r"(?P<day>[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?![\d%]|[.,]\d(?!\d{3}))"
_FISCAL = r"(?:(?:fiscal|financial|calendar)(?:[ ]years?)?[ ]|FY[ ]?)"
_ENDED = (
    r"(?:(?P<ended>(?:(?:fiscal|financial)[ ])?(?:years?|quarters?|months?|(?:\d\d|thirteen)[ -]weeks?|"
    rf"(?:{'|'.join(_COUNTS)}|\d\d?)[ -]months?)(?:[ ]periods?)?)"
    r"[ ](?:end(?:ed|ing)|(?<=months[ ])(?:to|through))[ ](?:on[ ])?)?"
)
_SHORT_YEAR = r"(?P<short>\d\d)(?![\d%]|[.,]\d)"
_PATTERNS = [
    rf"{_YEAR}[ ]?-[ ]?(?P<number>0[1-9]|1[0-2])[ ]?-[ ]?(?P<day>[0-3]\d)(?:[T ]\d\d:[\d:]+)?",
    rf"{_YEAR}-(?P<number>0[1-9]|1[0-2])(?!\d)",
    rf"(?:19|20)\d\d[ ]?[/–-][ ]?{_YEAR}",
    rf"(?:H(?P<half>[12])|(?P<ordinal_half>first|second)[ -]half)(?:[ ](?:of[ ])?(?:the[ ]year|{_FISCAL}?{_YEAR}))?",
    rf"{_ENDED}{_MONTH}[ ]?{_DAY}(?:[ ]?,?[ ]?{_YEAR})?",
    rf"{_ENDED}{_DAY}[ -](?:of[ ])?{_MONTH}(?!['’]s)(?:,?[ -]{_YEAR})?",
    rf"{_ENDED}{_MONTH}(?:[ ,_-]*(?:of[ ])?{_YEAR}|(?:-|[ ]?['’]){_SHORT_YEAR})?",
    rf"\d\d?[/.]\d\d?[/.]{_YEAR}",
    rf"{_MONTH}(?:[ ]{_YEAR})?[ ](?P<quarter_of>quarter)",
    rf"{_YEAR}[ _-]?Q(?P<quarter>[1-4])",
    rf"(?:Q(?P<quarter>[1-4])|(?P<ordinal>{'|'.join(_ORDINALS)})[ -](?:fiscal[ ])?quarter)"
    rf"(?:[ ,/-]*(?:of[ ])?(?:{_FISCAL}?{_YEAR}|(?:FY|F|['’])[ ]?{_SHORT_YEAR}))?(?!\d)",
    rf"{_FISCAL}?(?:19|20)\d\d[ ]?[/–-][ ]?{_SHORT_YEAR}",
    rf"(?:FY[ ]?['’]?|(?-i:F)|fiscal[ ]['’]?){_SHORT_YEAR}",
    rf"{_FISCAL}?{_YEAR}",
    rf"(?P<ago>){_COUNT}[ -]{_LENGTH}s?[ -](?:ago|earlier|before|prior)",
    rf"(?P<stretch>)(?:last|past|trailing|previous|prior|latest)[ ]{_COUNT}[ -]{_LENGTH}s?",
    rf"(?P<stretch>){_COUNT}[ -]{_LENGTH}(?=[ ](?:trailing[ ]|rolling[ ])?(?:average|mean|avg))",
    rf"(?P<stretch>)(?:(?<=for[ ]the[ ])|(?<=over[ ]the[ ]))(?:first[ ])?"
    rf"{_COUNT}[ ]{_LENGTH}s(?![ ](?:end|to|through))",
    r"(?P<so_far>year[ -]to[ -]date|YTD|cumulative|so[ ]far[ ]this[ ]year)",
    rf"(?P<ago>)(?:this|same|comparable|corresponding)[ ](?:period|month|quarter|time)[ ](?:(?:in|of)[ ]the[ ])?"
    rf"(?:last|prior|previous)[ -]{_LENGTH}",
    rf"(?P<last>)(?:last|prior|previous|preceding|past)[ -](?:{_LENGTH}|period)",
    rf"(?P<last>)the[ ]{_LENGTH}[ ]before",
    rf"(?P<on>){_LENGTH}[ -](?:over|on|(?<=year[ -])to)[ -](?P=length)",
    r"(?P<on>)(?P<letter>[YMQ])(?:o|/)(?P=letter)",
    rf"(?P<this>)(?:this|current)[ ](?:{_LENGTH}|period)",
    r"(?P<this>)(?:now|today|currently)",
]
_TIMES = [re.compile(rf"(?<![^\W_])(?<![$€£.#])(?:{pattern})(?![^\W\d_])", re.IGNORECASE) for pattern in _PATTERNS]
_MAY_NAME_ONE = re.compile(
    rf"(?i)\d|{'|'.join(SHORT_MONTHS)}|month|quarter|year|period|now|today|current|[ymq][o/]|ytd|cumul"
)
_ALSO_WORDS = ("may", "march", "mar", "dec", "sep", "jan", "august", "april", "june")  # or names, or "Inc (Dec)"


@lru_cache(maxsize=2**14)
def mentions(text: str) -> tuple[Mention, ...]:
    """In order. Of two that overlap, the longer is meant."""
    if not _MAY_NAME_ONE.search(text):
        return ()
    spaced = re.sub(r"\s", " ", text)
    matches = [match for pattern in _TIMES for match in pattern.finditer(spaced) if not _is_another_word(match)]
    found: list[Mention] = []
    for match in sorted(matches, key=lambda match: (match.start(), -match.end())):
        if not found or match.start() >= found[-1].end:
            found.append(Mention(*match.span(), _time(match.groupdict())))
    return tuple(found)


def is_a_comparison(text: str, mention: Mention) -> bool:
    """Whether it is such as "year over year", which needs no "from" to be what a figure is compared with."""
    return isinstance(mention.time, Ago) and bool(
        re.search(r"(?i)[ -](?:over|on|to)[ -][^d]|^[ymq][o/][ymq]$", text[mention.start : mention.end])
    )


def _is_another_word(match: re.Match[str]) -> bool:
    word, before = match[0].rstrip("."), match.string[max(0, match.start() - 12) : match.start()].lower()
    if word.lower() not in _ALSO_WORDS or len(word) == len(match.string.strip()):
        return False
    if word == "May":
        return bool(re.match(r" (?:I|we|you|be|the|it)\b", match.string[match.end() :]))
    if word.islower():
        is_led_in = re.search(r"\b(?:in|of|since|from|for|to|on|than|and|vs\.?|by|until) $", before)
        return not (is_led_in or match.string.startswith(("'s", "’s"), match.end()))
    return before.endswith("(") and word == "Dec" and "inc" in before


def _time(parts: dict[str, str | None]) -> Time:
    length = _LENGTHS.get((parts.get("length") or "").lower())
    count = parts.get("count") or "1"
    months = (_COUNTS.get(count.lower()) or int(count)) * length if length else None
    if "stretch" in parts or "so_far" in parts:
        return Stretch(months)
    if "this" in parts:
        return Ago(0, length)
    if "last" in parts:
        return Ago(months, length)
    if "ago" in parts or "on" in parts:
        return Ago(months or {"y": 12, "q": 3, "m": 1}[(parts["letter"] or "").lower()])
    return _when(parts)


def _when(parts: dict[str, str | None]) -> When:
    year, month, day = _year(parts), _month(parts), int(parts.get("day") or 0)
    if parts.get("quarter_of") and not month % 3:
        return When(year, month // 3, span=3)
    if half := _position(parts.get("half"), parts.get("ordinal_half")):
        return When(year, None, 6 * half, None, 6)
    quarter = _position(parts.get("quarter"), parts.get("ordinal"))
    ended = parts.get("ended")
    span = _span_of(ended.lower()) if ended else _span_of_the_finest(quarter, month, day)
    return When(year, quarter, month or None, day or None, span)


def _year(parts: dict[str, str | None]) -> int | None:
    if year := parts.get("year"):
        return int(year)
    if short := parts.get("short"):
        return int(short) + (2000 if int(short) < 70 else 1900)
    return None


def _month(parts: dict[str, str | None]) -> int:
    name = parts.get("month")
    return SHORT_MONTHS.index(name[:3].lower()) + 1 if name else int(parts.get("number") or 0)


def _position(digit: str | None, ordinal: str | None) -> int | None:
    """The 2 of "Q2" or of "second quarter"."""
    return int(digit) if digit else _ORDINALS.get((ordinal or "").lower())


def _span_of_the_finest(quarter: int | None, month: int, day: int) -> int | None:
    if day:
        return None
    if month:
        return 1
    return 3 if quarter else 12


def _span_of(ended: str) -> int:
    count = re.match(r"\d+|\w+", ended)
    if "week" in ended and count:
        return round(int(count[0]) * 12 / 52) if count[0].isdecimal() else 3
    if "month" in ended and count:
        return int(count[0]) if count[0].isdecimal() else _COUNTS.get(count[0], 1)
    return 3 if "quarter" in ended else 12


def dated(text: str) -> tuple[When | None, str]:
    """The latest time that a header or a label names, and the rest of it."""
    found = [mention for mention in mentions(text) if isinstance(mention.time, When)]
    whens = [mention.time for mention in found if isinstance(mention.time, When)]
    for mention in reversed(found):
        text = f"{text[: mention.start]} {text[mention.end :]}"
    if not whens:
        return None, text
    latest = max(whens, key=lambda when: when.year or 0)
    other = next((when for when in whens if not when.year), None)
    if other and latest.span == 12 and not latest.month:
        latest = replace(other, year=latest.year)  # a header of two rows: "Three months ended June 30," over "2019"
    return latest, text
