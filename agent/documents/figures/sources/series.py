"""Facts as the verifier holds them: each measure with its labels is one series, with a point for each time."""

import re
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import lru_cache

from agent.documents.facts import Fact, Scenario, Standing, snake_case
from agent.documents.figures.arithmetic import RATIO
from agent.documents.figures.text.times import When
from agent.documents.figures.text.words import Words, initials, words


class Form(Enum):
    """How much a source says of what its numbers mean."""

    TYPED = auto()  # metrics and approved facts, whose measure, period and unit are known
    COMPUTED = auto()  # a query's or a tool's result
    PRINTED = auto()  # a table as someone laid it out
    PROSE = auto()


class Kind(StrEnum):
    MONEY = "money"
    COUNT = "count"
    PERCENT = "percent"
    RATE = "rate"  # by its name; a fraction or a percentage
    PLAIN = "plain"  # written with no unit where one would have been
    UNKNOWN = "unknown"


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    label: str
    origin: str
    form: Form
    definition: str = ""
    is_bulk: bool = False  # so many rows that a value counts only with its row's name

    @property
    def words(self) -> Words:
        return words(self.label)


@dataclass(frozen=True, slots=True)
class Point:
    value: float
    when: When | None = None
    scenario: Scenario = Scenario.ACTUAL
    step: float = 0  # the place value of its last printed digit
    assumption: str = ""  # what it rests on
    refusal: str = ""  # why it is no source
    fact: Fact | None = None
    source: Source | None = None  # where it is not its series'


@dataclass(slots=True, eq=False)
class Series:
    source: Source
    measure: str  # in its source's words
    parts: tuple[tuple[Words, ...], ...]  # a sentence names it by one wording of each part
    labels: dict[str, str] = field(default_factory=dict)
    extra: Words = frozenset()  # they help to name it, and need not be used
    kind: Kind = Kind.UNKNOWN
    unit: str = ""  # a currency's code or "months"; in prose, the thing counted
    scale: float = 1  # that its table was printed in
    may_be_scaled: bool = False  # it is of a yearly statement of small numbers that gives no scale
    points: list[Point] = field(default_factory=list)
    column: str = ""  # of a result, as the query or the code names it
    family: object = None  # shared by those that can be ranked with it
    is_total: bool = False
    is_forecast: bool = False
    is_change: bool = False  # its values are movements
    is_in_points: bool = False  # as printed
    of: "Series | None" = None  # what it is a change or a percentage of
    statistic: str = ""  # sum, average, highest, lowest or count, if it is worked out from a list's rows
    negative_is: int = 0  # -1 if a negative value is a loss or an outflow, and 1 if it is a gain, as in "loss (gain)"

    @property
    def root(self) -> "Series":
        return self.of or self

    @property
    def title(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.measure, *list(self.labels.values())[:3]))))

    @property
    def words(self) -> Words:
        return _all_words(self.parts, self.extra)

    def fact(self, point: Point) -> Fact:
        if point.fact:
            return point.fact
        is_fraction = self.kind is Kind.RATE and all(abs(one.value) <= 1 for one in self.points)
        unit = "%" if self.kind is Kind.PERCENT else self.unit
        measure = snake_case(self.measure)
        return Fact(
            measure if measure[:1].isalpha() else f"value_{measure}".rstrip("_"),
            point.when.code if point.when else "",
            point.value,
            RATIO if is_fraction else unit,
            point.scenario,
            {snake_case(name): label.replace("]", ")") for name, label in self.labels.items()},
            name=self.measure,
            source=self.source.origin,
            standing=Standing.ASSUMED if point.assumption else Standing.MEASURED,
        )


@lru_cache(maxsize=4096)
def _all_words(parts: tuple[tuple[Words, ...], ...], extra: Words) -> Words:
    return extra.union(*(wording for part in parts for wording in part))


@dataclass(frozen=True, slots=True)
class Naming:
    """A number that is part of a name, such as a filter's edge or the 6.25% of "6.25% notes". It measures nothing."""

    value: float
    name: str
    source: Source
    is_a_limit: bool = False


def wordings(*names: str) -> tuple[Words, ...]:
    """The ways to name a thing: each name, each without what it has in brackets, and each abbreviated."""
    short = [name.partition("(")[0] for name in names if len(words(name.partition("(")[0])) > 0]
    asides = [
        aside for name in names for aside in re.findall(r"\(([^\W\d]+(?: [^\W\d]+)+)\)$", name) if len(words(aside)) > 1
    ]
    found = [*map(words, [*names, *short, *asides]), *map(initials, short)]
    return tuple(dict.fromkeys(filter(None, found)))
