"""What a table's headers and captions say: the time, scenario, scale and currency of each column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from agent.documents.facts import Scenario
from agent.documents.figures.text import cues
from agent.documents.figures.text.numbers import CODES, CURRENCIES
from agent.documents.figures.text.times import When, dated
from agent.documents.figures.text.words import spoken, words

_SIGN = rf"(?:(?:US|A|C|NZ|HK|S)?\$|[€£¥₹]|(?<![A-Za-z])(?:{CODES}|[Dd]ollars?|[Ee]uros?|[Pp]ounds)(?![a-ln-z]))"
_SCALE = re.compile(
    rf"(?i:\b(?P<word>thousand|million|billion)s?\b)|(?P<zeros>\(1[,.]000s?\)|(?:['’‘`]|(?<![\d,.]))000s?(?!,?\d))"
    rf"|(?:{_SIGN} ?['’]?|\()(?P<letter>(?i:k|mm?|mn|bn?))\b(?!&)|\b(?P<before>[kKmM])(?={_SIGN})"
)
_SCALES = {"t": 1e3, "k": 1e3, "m": 1e6, "b": 1e9}
_UNITS_ONLY = words(
    "year years ended ending end fiscal month months period quarter amounts except share data percentages us u dollars "
    "unaudited audited note restated actual actuals column"
)
_BARE = words("% percent amount value")


@dataclass(slots=True)
class Header:
    text: str
    rest: str  # without its time, scenario and units
    when: When | None
    scenario: Scenario
    scale: float | None
    currency: str
    is_percent: bool
    is_change: bool


def scale_in(text: str) -> float | None:
    found = _SCALE.search(text)
    if not found:
        return None
    return 1e3 if found["zeros"] else _SCALES[(found["word"] or found["letter"] or found["before"])[0].lower()]


def currency_in(text: str) -> str:
    """The first that it names. Any dollar is taken for the US one, as in a sentence."""
    found = re.search(_SIGN, text)
    sign = found[0] if found else ""
    return "USD" if sign.endswith("$") else CURRENCIES.get(sign) or CURRENCIES.get(sign.lower().rstrip("s"), sign)


def is_percent(text: str) -> bool:
    said = re.sub(r"(?i)except[^)]*|\d(?:\.\d+)? ?%", "", text)
    return bool(re.search(r"(?i)%|\bper ?cent(?:age)?\b|\bpct\b", said))


def without_units(text: str) -> str:
    text = re.sub(r"\([^()]*\)", lambda aside: " " if _SCALE.search(aside[0]) else aside[0], text)
    text = re.sub(rf"{_SCALE.pattern}|{_SIGN}|\(\w\)|\(\d\d?(?:, ?\d)*\)|(?<=[a-z]{{3}})\d$", " ", text)
    return " ".join(re.sub(r"\(\s*\)|,(?=[\s,(]*(?:,|\)|$))", " ", text).split()).strip(" ,:;.-")


def read_header(name: str) -> Header:
    text = spoken(re.sub(r"_\d\d?$|^column\d+$", "", name))
    when, rest = dated(text)
    named = [word for word in re.findall("[a-z]+", rest.lower()) if word in cues.SCENARIOS]
    is_change = bool(cues.NAMES_A_CHANGE.search(rest))
    rest = re.sub(r"(?i) (?:in|for|at|of|as of|from)$", "", without_units(rest)) if when else without_units(rest)
    scenario = Scenario.ACTUAL
    if named and not is_change and not words(rest) - words(" ".join(named)) - _UNITS_ONLY:
        scenario, rest = cues.SCENARIOS[named[0]], ""
    if not words(rest) - _UNITS_ONLY and (when or words(rest) <= words("actual column")) and "%" not in rest:
        rest = ""
    return Header(text, rest, when, scenario, scale_in(text), currency_in(text), is_percent(text), is_change)


def read_headers(names: Sequence[str]) -> list[Header]:
    """Of the columns that hold figures. A header that spanned several was written over only one of them."""
    headers = [read_header(name) for name in names]
    _spread_times(headers)
    _spread_names(headers)
    return headers


def _spread_times(headers: list[Header]) -> None:
    """The "%" after "Change" is a change too, and the "Budget" after "2019" is of 2019."""
    repeated = Counter(header.rest for header in headers if header.when is None)
    for before, header in pairwise(headers):
        if header.when or header.is_change:
            continue
        if before.is_change and words(header.rest) <= _BARE:
            header.is_change, header.when, header.rest = True, before.when, f"{before.rest} {header.rest}"
        elif before.when and (repeated[header.rest] > 1 or header.is_percent or header.scenario is not Scenario.ACTUAL):
            header.when = before.when


def _spread_names(headers: list[Header]) -> None:
    """The "Revenue" of "Revenue 2019", "2018" names both columns."""
    timed = [header for header in headers if header.when and not header.is_change]
    for run in _runs([header for header in timed if not header.is_percent]):
        rests = list(dict.fromkeys(filter(None, (header.rest for header in run))))
        if len(run) > 1 and (len(rests) == 1 or len(run) == len(timed)):
            for header in run:
                header.rest = " ".join(rests)


def _runs(headers: list[Header]) -> list[list[Header]]:
    """A new one starts wherever a time comes again."""
    runs: list[list[Header]] = []
    for header in headers:
        if not runs or any(_is_same_time(header, other) for other in runs[-1]):
            runs.append([])
        runs[-1].append(header)
    return runs


def _is_same_time(one: Header, other: Header) -> bool:
    return bool(one.when and other.when and one.when.fit(other.when) and one.scenario is other.scenario)
