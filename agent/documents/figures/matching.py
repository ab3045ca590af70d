"""Decides whether a figure that equals a fact came from it, or met it by chance.

Equality is strong evidence when few numbers of that size and precision would have matched, and none at all when
most would: among 7,000 monthly charges, every price from $19 to $118 is present. So the check measures it. It tries
the figure's neighbours (for 27%, also 26%, 28% and so on) against the same facts. If they match too often, the text
must also name the fact, by its column or its row.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from agent.documents.figures.facts import Fact
from agent.documents.figures.numbers import Quantity, Reading
from agent.documents.figures.words import words
from agent.words import SHORT_MONTHS

FEW, MANY = 16, 400  # values in a source: up to FEW it is a direct answer, past MANY it is bulk data

MAX_CHANCE = 0.02  # the share of neighbours that may match when nothing names the fact
MAX_LOOSE_CHANCE = 0.06  # the same when the text names the fact in part
MAX_DIRECT_CHANCE = 0.15  # the same among direct answers, when the text names no other measure
HANDFUL = 6  # with no more facts than this in all, equality is enough
BULK_DIGITS = 6  # significant digits that identify a cell of bulk data without its row
NEIGHBOURS = 60  # on each side
MAX_TRIED = 20_000  # facts tried for one figure

_MEASURES = words(
    "churn customers revenue price retention employees conversion growth signups orders cash margin profit cost cac "
    "ltv payback runway burn nps satisfaction market discount pipeline deals leads tickets uptime traffic visitors"
)
_PERIODS = words("day week month quarter year")
_YEAR_OF_A_PERIOD = re.compile(
    rf"(?i)^((?:{'|'.join(SHORT_MONTHS)})[a-z]*|[QH]\d)(?:\W+\d{{4}}|(?:-| ?['’])\d\d)$"
    r"|^\d{4}\W+([QH]\d)$"
)
_FALLS = re.compile(
    r"(?i)\b(?:f[ae]ll|drop|declin|decreas|down|los[ste]|negativ|minus|shr[aiu]nk|lower|less|fewer|below|burn|refund"
    r"|churn|contract|reduc|cut|deficit|short|dip|slip|behind|cost|spen[dt]|out)|\([$€£]?\d"
)


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    label: str
    origin: str
    definition: str = ""
    size: int = 0  # 0 for a direct answer, 1 for a summary table, 2 for bulk data
    confirmed: bool = False


@dataclass(frozen=True, slots=True)
class Match:
    fact: Fact
    source: Source
    named: int  # how many of the fact's words the text uses


@dataclass(frozen=True, slots=True)
class Surroundings:
    sentence: str
    near: frozenset[str]  # the words of the sentence, or of the cell's row and column
    wide: frozenset[str]  # also those of its heading and of the sentence before


@dataclass(slots=True)
class FactIndex:
    """The facts that could be shown in one unit, sorted by the size that they would be shown at."""

    entries: list[tuple[float, Fact, Source]]
    sizes: list[float] = field(default_factory=list)
    pools: dict[object, list[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.entries.sort(key=lambda entry: entry[0])
        for size, fact, source in self.entries:
            self.sizes.append(size)
            if not fact.bound:
                direct = ("direct",) if source.size == 0 and not fact.row else ()
                for key in (*range(source.size, 3), (source, fact.name), *direct):
                    self.pools.setdefault(key, []).append(size)


def build_index(facts: list[tuple[Fact, Source]], unit: str) -> FactIndex:
    return FactIndex([(abs(value), fact, source) for fact, source in facts for value in _shown_as(fact, unit)])


def _shown_as(fact: Fact, unit: str) -> Iterator[float]:
    """The values that a document may show for this fact in that unit."""
    if fact.unit == unit or fact.bound:
        yield fact.value
    elif unit == "%":
        yield from _as_percentage(fact)
    elif _may_take(fact, unit):
        yield fact.value


def _as_percentage(fact: Fact) -> Iterator[float]:
    size = abs(fact.value)
    if fact.unit == "rate" or (fact.unit == "" and not fact.value.is_integer()):
        yield fact.value
        if size <= (10 if fact.unit == "rate" else 2):
            yield fact.value * 100
    elif fact.unit in ("money", "count", "plain") and 0 < size < 1:
        yield fact.value * 100


def _may_take(fact: Fact, unit: str) -> bool:
    """Whether the fact may be shown as a multiple ("x"), in a currency, or with no unit ("")."""
    if fact.unit == "rate" and re.search("(?i)pct|percent|%", fact.name):
        return False
    if unit == "x":
        return fact.unit in ("", "rate") or (fact.unit in ("money", "count") and not fact.value.is_integer())
    if unit:
        return fact.unit in ("", "money") or (fact.unit == "plain" and abs(fact.value) >= 100)
    return fact.unit != "%" and not (fact.prose and fact.unit != "plain" and abs(fact.value) < 100)


def find(quantity: Quantity, around: Surroundings, index: FactIndex) -> Match | None:
    found = [match for reading in quantity.readings for match in _matches(quantity, reading, around, index)]
    return max(found, key=lambda match: (not match.fact.bound, match.named, -match.source.size), default=None)


def digits(reading: Reading) -> int:
    """Significant digits, not counting the zeros that end a round number."""
    return len(str(round(abs(reading.value) / reading.step)).rstrip("0"))


def _matches(quantity: Quantity, reading: Reading, around: Surroundings, index: FactIndex) -> Iterator[Match]:
    size, shown_digits = abs(reading.value), digits(reading)
    grain = reading.step * 10 ** (len(str(round(size / reading.step))) - shown_digits) if size else reading.step
    below, above = _tolerance(quantity, reading, grain)

    @cache
    def chance(pool: object) -> float:
        steps = {grain, max(reading.step, below + above)}
        return max(_chance(index.pools[pool], size, step, below, above) for step in steps)

    def is_believable(fact: Fact, source: Source, exact: bool, column: int, row: int) -> bool:
        if fact.unit == "rows":
            return exact and bool(words(fact.name) & around.near)
        if source.size == 2:
            named = any(_names_row(label, around.near) for label in fact.row)
            rare_name = column >= 2 and words(fact.name) <= fact.words
            return named or rare_name or (shown_digits >= BULK_DIGITS and chance(2) <= MAX_CHANCE)
        # A person wrote this very figure, with this unit. Only a round one is likely to recur for another measure.
        stated = fact.prose and source.size == 0 and fact.unit == quantity.unit
        recurs = round(size / reading.step) % 5 == 0 and words(fact.name) & _MEASURES and around.near & _MEASURES
        if exact and (source.confirmed or (stated and not recurs)):
            return True
        if len(index.pools[source.size]) <= HANDFUL or (shown_digits > 2 and chance(source.size) <= MAX_CHANCE):
            return True
        if fact.row:
            most = MAX_LOOSE_CHANCE if shown_digits > 2 else MAX_CHANCE
            return row > 0 or (column > 0 and shown_digits > 1 and chance((source, fact.name)) <= most)
        if column or (shown_digits > 2 and words(fact.name) & around.wide):
            return True
        if not words(fact.name) and words(source.label) & around.near:
            return True  # a value with no name, such as `count(*)`, goes by its source's
        # Writers paraphrase. A direct answer stands unless the text is plainly about some other measure.
        direct = source.size == 0 and (shown_digits > 1 or exact) and chance("direct") <= MAX_DIRECT_CHANCE
        return direct and not (words(fact.name) and around.near & _MEASURES)

    first = bisect_left(index.sizes, size - below)
    for value, fact, source in index.entries[first : min(bisect_left(index.sizes, size + above), first + MAX_TRIED)]:
        if source.size == 2 and shown_digits < BULK_DIGITS and not fact.bound and fact.words.isdisjoint(around.near):
            continue  # most of a big table, dismissed cheaply
        exact, column = math.isclose(value, size), _names_column(fact.name, around.near)
        if fact.bound:
            if exact and _describes_bound(quantity, fact, around, column):
                yield Match(fact, source, column)
        elif _same_sign(quantity, reading, fact, around, column):
            row = sum(_names_row(label, around.wide) for label in fact.row)
            if is_believable(fact, source, exact, column, row):
                yield Match(fact, source, column + 2 * row)


def _describes_bound(quantity: Quantity, fact: Fact, around: Surroundings, column: int) -> bool:
    """The words "under 12 months" may describe the filter `tenure < 12`, and "12 customers" does not."""
    about_it = column > 0 or bool(around.near & _PERIODS)
    return (
        about_it and quantity.unit != "%" and bool(fact.row or quantity.ranged or quantity.hedge in ("over", "under"))
    )


def _names_column(name: str, text: frozenset[str]) -> int:
    own = {word for word in words(name) if not word.isdecimal()}
    return len((own - _PERIODS or own) & text)  # "a month" is said of too many things to name one


def _tolerance(quantity: Quantity, reading: Reading, grain: float) -> tuple[float, float]:
    """How far below and above the figure a value may lie. Zeros are rounding in "about 7,000" and in "317,000"."""
    size = abs(reading.value)
    slack = size * 1e-12 + 1e-12
    half = reading.step / 2
    if quantity.hedge or digits(reading) >= 3:
        half = max(half, min(grain / 2, size * 0.05) if reading.step >= 1 else 0)
    reach = max(half, min(grain, size * 0.1))
    return (reach if quantity.hedge == "under" else half) + slack, (reach if quantity.hedge == "over" else half) + slack


def _chance(sizes: list[float], size: float, step: float, below: float, above: float) -> float:
    """The share of the figure's neighbours, within a factor of three, that these facts would support too."""
    steps = (offset for offset in range(-NEIGHBOURS, NEIGHBOURS + 1) if offset)
    neighbours = [other for offset in steps if size / 3 <= (other := size + offset * step) <= max(size * 3, 9 * step)]
    hits = sum(bisect_left(sizes, other - below) < bisect_left(sizes, other + above) for other in neighbours)
    return hits / max(len(neighbours), 1)


def _same_sign(quantity: Quantity, reading: Reading, fact: Fact, around: Surroundings, column: int) -> bool:
    if (reading.value < 0) == (fact.value < 0):
        return True
    if reading.value < 0:
        return column > 0 and bool(_FALLS.search(fact.name))  # refunds of 1200, shown as -$1,200
    return not quantity.signed and bool(_FALLS.search(around.sentence))


def _names_row(label: str, text: frozenset[str]) -> bool:
    label = _YEAR_OF_A_PERIOD.sub(r"\1\2", label)
    own = words(label)
    # A month is named without its year, and "Bank transfer (automatic)" without its last word.
    needed = {word for word in words(label.partition(" (")[0]) if word != label[:4] or label[4:5] != "-"} or own
    return bool(needed) and len(needed & text) >= (
        len(needed) if any(map(str.isdecimal, needed)) else (len(needed) + 1) // 2
    )
