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

from agent.documents.figures.facts import Fact
from agent.documents.figures.numbers import Quantity, Reading
from agent.documents.figures.words import words

FEW, MANY = 16, 400  # values in a source: up to FEW it is a direct answer, past MANY it is bulk data
BULK_ROWS = 50
MAX_CHANCE = 0.02  # the share of neighbours that may match when nothing names the fact
MAX_CHANCE_IN_COLUMN = 0.06  # the same within one column, when the text names the column and not the row
BULK_DIGITS = 6  # significant digits that identify a cell of bulk data without its row
NEIGHBOURS = 60  # on each side
MAX_TRIED = 20_000  # facts tried for one figure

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
class Index:
    """The facts that could be shown in one unit, sorted by the size that they would be shown at."""

    entries: list[tuple[float, Fact, Source]]
    sizes: list[float] = field(default_factory=list)
    pools: dict[object, list[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.entries.sort(key=lambda entry: entry[0])
        for size, fact, source in self.entries:
            self.sizes.append(size)
            if not fact.bound:
                for key in (*range(source.size, 3), (source, fact.name)):
                    self.pools.setdefault(key, []).append(size)


def build_index(facts: list[tuple[Fact, Source]], unit: str) -> Index:
    return Index([(abs(value), fact, source) for fact, source in facts for value in _shown_as(fact, unit)])


def _shown_as(fact: Fact, unit: str) -> Iterator[float]:
    if fact.unit == unit or fact.bound:
        yield fact.value
    elif unit == "%":
        whole = fact.value.is_integer()
        if fact.unit == "rate" or (fact.unit == "" and not whole):
            yield fact.value
        if abs(fact.value) <= (10 if fact.unit == "rate" else 2 if fact.unit == "" and not whole else -1):
            yield fact.value * 100
        elif fact.unit in ("money", "count", "plain") and 0 < abs(fact.value) < 1:
            yield fact.value * 100
    elif unit == "x":
        if fact.unit in ("", "rate", "plain") or (fact.unit in ("money", "count") and not fact.value.is_integer()):
            yield fact.value
    elif unit:
        if fact.unit in ("", "money") or (fact.unit == "plain" and abs(fact.value) >= 100):
            yield fact.value
    elif fact.unit != "%" and not (fact.prose and fact.unit != "plain" and abs(fact.value) < 100):
        yield fact.value


def find(quantity: Quantity, around: Surroundings, index: Index) -> Match | None:
    found = [match for reading in quantity.readings for match in _matches(quantity, reading, around, index)]
    return max(found, key=lambda match: (not match.fact.bound, match.named, -match.source.size), default=None)


def digits(reading: Reading) -> int:
    """Significant digits, not counting the zeros that end a round number."""
    return len(str(round(abs(reading.value) / reading.step)).rstrip("0"))


def _matches(quantity: Quantity, reading: Reading, around: Surroundings, index: Index) -> Iterator[Match]:
    size = abs(reading.value)
    units = str(round(size / reading.step))
    grain = reading.step * 10 ** (len(units) - len(units.rstrip("0"))) if size else reading.step
    below, above = _tolerance(quantity, reading, grain)
    chances: dict[object, float] = {}

    def chance(pool: object) -> float:
        if pool not in chances:
            steps = {grain, max(reading.step, below + above)}
            chances[pool] = max(_chance(index.pools.get(pool, []), size, step, below, above) for step in steps)
        return chances[pool]

    first = bisect_left(index.sizes, size - below)
    for shown, fact, source in index.entries[first : min(bisect_left(index.sizes, size + above), first + MAX_TRIED)]:
        name = words(fact.name)
        column = sum(not word.isdecimal() for word in name & around.near)
        if fact.bound:
            timed = re.search(r"(?i)\d\+? ?-?(?:day|week|month|year)", around.sentence)
            edge = quantity.hedge in ("over", "under") or quantity.ranged or timed
            if shown == size and quantity.unit != "%" and edge and (column or timed):
                yield Match(fact, source, column)
            continue
        if not _same_sign(quantity, reading, fact, around, column):
            continue
        row = sum(_names_row(label, around.wide) for label in fact.row)
        if source.confirmed:
            # Confirming "5" for one sentence does not vouch for every other 5, but its words are often unknown.
            accepted = math.isclose(shown, size) or digits(reading) > 1
        elif fact.unit == "rows":
            accepted = column > 0 and shown == size
        elif source.size == 2:
            precise = digits(reading) >= BULK_DIGITS and chance(2) <= MAX_CHANCE
            named_row = any(_names_row(label, around.near) for label in fact.row)
            accepted = precise or named_row or (column >= 2 and len(index.pools[source, fact.name]) <= FEW)
        elif chance(source.size) <= MAX_CHANCE and (digits(reading) > 2 or len(index.pools[source.size]) <= 6):
            accepted = True
        elif fact.row:
            accepted = row > 0 or (
                column > 0 and chance((source, fact.name)) <= MAX_CHANCE_IN_COLUMN and digits(reading) > 2
            )
        else:
            accepted = (
                column > 0
                or bool(name & around.wide and digits(reading) > 2)
                or (not name and chance(source.size) <= MAX_CHANCE_IN_COLUMN)
            )
        if accepted:
            yield Match(fact, source, column + 2 * row)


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
    own = words(label)
    # A month is named without its year, and "Bank transfer (automatic)" without its last word.
    needed = {word for word in words(label.partition(" (")[0]) if not re.fullmatch(r"(?:19|20)\d\d", word)} or own
    return bool(needed) and len(needed & text) >= (
        len(needed) if any(map(str.isdecimal, needed)) else (len(needed) + 1) // 2
    )
