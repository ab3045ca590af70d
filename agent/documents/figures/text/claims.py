"""A claim: one figure, with what the words around it say that it is."""

from dataclasses import dataclass
from enum import Enum, auto

from agent.documents.facts import Scenario
from agent.documents.figures.text.numbers import Quantity
from agent.documents.figures.text.times import Time, When
from agent.documents.figures.text.words import Words


class Role(Enum):
    LEVEL = auto()
    CHANGE = auto()
    EITHER = auto()  # a level, unless only a change fits
    SHARE = auto()  # "22% of revenue"


@dataclass(slots=True, eq=False)
class Claim:
    start: int
    end: int
    quantity: Quantity | None  # None where only a direction is claimed
    own: Words = frozenset()  # of its own phrase
    near: Words = frozenset()  # also those of the subject that it goes on from
    wide: Words = frozenset()  # also the whole sentence, the one before, and the heading
    whole: Words = frozenset()  # what it is a share of
    noun: str = ""  # what it counts
    abbreviations: Words = frozenset()  # of runs of its own words
    beside: str = ""  # the word right after it
    role: Role = Role.EITHER
    group: int = 0  # the figures of a sentence that share a subject
    is_base: bool = False  # it is what another figure is compared with
    time: Time | None = None
    since: Time | None = None  # of what it is compared with; for a base, the time of the figure compared with it
    setting: When | None = None  # the time that its heading or the sentence before is about
    scenario: Scenario = Scenario.ACTUAL
    against: Scenario | None = None  # "over plan"
    direction: int = 0
    valence: int = 0  # 1 for "improved", whose direction depends on the measure
    polarity: int = 0  # 1 for a profit, and -1 for a loss
    names: Words = frozenset()  # everyday words that it uses as names, such as a plan called Growth
    is_of_all: bool = False  # the 23 of "14 of 23 customers", to which no label of the sentence applies
    is_a_key: bool = False  # the 4 of "episode 4"
    is_at_the_start: bool = False  # of its time, as in "we began October with", and so at the end of the one before
    refers_back: bool = False  # by a word such as "it", so its subject may be far off
    is_borrowed: bool = False  # its subject is a guess from the sentence before
    has_moved: bool = False  # its group says that something rose or fell
    is_current: bool = False  # the sentence goes on to say how it moved, so it is the latest value
    is_one_of_several: bool = False  # "A and B were 1 and 2, respectively"
    is_arrival: bool = False  # "rose to"
