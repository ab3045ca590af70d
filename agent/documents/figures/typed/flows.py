"""What an expression's value can be made of: data, typed numbers and chance. SQL and Python share these rules.

A `Flow` is every `Way` in which a value may have come about, such as each branch of a CASE or each row of a VALUES
list. An empty flow holds no number: it is a word, a date or a null.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from agent.documents.figures.arithmetic import CONVERSIONS
from agent.documents.figures.text.numbers import scan

MOST_WAYS = 400  # that arithmetic may give. Beyond that they are merged, and constants lose their values.
WHOLES = frozenset({0, 1, 100})  # adding one invents nothing, as in `1 - share`
LARGEST_OPTION = 100  # a whole number up to this, given to a function of data, is a count of digits, rows or the like

_OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": math.pow,
}
_FORMAT_OR_DATE = re.compile(r"%[-+,\d]*\.\d+[fge]|\{\w*(?::[^{}]*)?\}|\b\d{4}-\d\d(?:-\d\d)?(?:[T ][\d:]+)?")
_DIGITS = re.compile(r"(?<![\w.])(?:\d{1,20}(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d\d?)?")


@dataclass(frozen=True)
class Way:
    value: float | None = None  # of a constant, if it can be worked out
    is_data: bool = False
    is_random: bool = False
    chosen: frozenset[float] = frozenset()  # the typed numbers that reach it, without signs and conversions of units
    labels: frozenset[str] = frozenset()  # those of the only rows that can hold it, in lower case
    divisor: float | None = None  # what it was last divided by: `floor(age / 5) * 5` is only a bucket's edge

    @property
    def is_constant(self) -> bool:
        return not (self.is_data or self.is_random)


Flow = frozenset[Way]
NOTHING: Flow = frozenset()
DATA: Flow = frozenset([Way(is_data=True)])
RANDOM: Flow = frozenset([Way(is_random=True)])


def constant(value: Any) -> Flow:
    """A number, the numbers in a text, or those in a list or an object of them."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return either(*map(constant, value))
    if isinstance(value, str):
        return either(*map(constant, numbers_in_text(value)))
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        return NOTHING
    size = float(abs(value))
    converts = size in CONVERSIONS or (size <= 0.01 and round(1 / size, 3) in CONVERSIONS)
    return frozenset([Way(float(value), chosen=frozenset() if converts else frozenset([size]))])


def numbers_in_text(text: str) -> set[float]:
    """However they are written, but not those of a date or of a format such as `%.2f`."""
    text = _FORMAT_OR_DATE.sub(" ", text)
    found = {abs(quantity.readings[0].value) for quantity in scan(text)}
    return found | set(map(float, _DIGITS.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text))))


def either(*flows: Flow) -> Flow:
    return NOTHING.union(*flows)


def _fewer(ways: Flow) -> Flow:
    constants = frozenset(way for way in ways if way.is_constant)
    return blend(constants) | blend(ways - constants)


def blend(*flows: Flow) -> Flow:
    """One value that owes something to each of these, as their sum does."""
    ways = NOTHING.union(*flows)
    if not ways:
        return NOTHING
    chosen = frozenset[float]().union(*map(_added, ways))
    return frozenset([Way(None, any(way.is_data for way in ways), any(way.is_random for way in ways), chosen)])


def _added(way: Way) -> frozenset[float]:
    """Multiplying by 12 converts a unit, and adding 12 does not."""
    if way.value is None or way.chosen or abs(way.value) in WHOLES:
        return way.chosen
    return frozenset([abs(way.value)])


def combined(left: Flow, sign: str, right: Flow) -> Flow:
    if not (left and right):
        return blend(left, right)
    if len(left) * len(right) > MOST_WAYS:
        left, right = _fewer(left), _fewer(right)
    return frozenset(_combined(one, sign, other) for one in left for other in right)


def _combined(left: Way, sign: str, right: Way) -> Way:
    labels = left.labels | right.labels
    if sign == "*" and 0 in (left.value, right.value):
        return Way(0.0, labels=labels)
    for bucket, width in ((left, right), (right, left)):
        if sign == "*" and bucket.divisor is not None and bucket.divisor == width.value:
            return replace(bucket, chosen=bucket.chosen - width.chosen, divisor=None)
    chosen = _added(left) | _added(right) if sign in "+-" else left.chosen | right.chosen
    if sign == "**" and right.value == 0.5:  # a square root
        chosen = left.chosen
    value = None
    if left.value is not None and right.value is not None:
        with suppress(ArithmeticError, ValueError):
            value = _OPERATORS[sign](left.value, right.value)
    divides = sign in ("/", "//") and left.is_data and not left.chosen & right.chosen
    is_data, is_random = left.is_data or right.is_data, left.is_random or right.is_random
    return Way(value, is_data, is_random, chosen, labels, right.value if divides else None)


def mapped(flow: Flow, function: Callable[[float], float]) -> Flow:
    """After a function that keeps a number what it is, such as rounding."""

    def moved(way: Way) -> Way:
        if way.value is None or not math.isfinite(way.value):
            return way
        return replace(way, value=float(function(way.value)))

    return frozenset(map(moved, flow))


def rounded(flow: Flow, digits: Flow) -> Flow:
    places = int(max(-20, min(20, value_of(digits) or 0)))
    return mapped(flow, lambda value: round(value * (1 + 1e-12), places))  # a half goes up, as in SQL


def tested(*flows: Flow) -> Flow:
    """The outcome of a test, or a count. The numbers that it compares with only select."""
    return blend(frozenset(Way(None, way.is_data, way.is_random) for flow in flows for way in flow))


def picked(test: Flow, *branches: Flow) -> Flow:
    """One of the branches. A 0 or a 1 that the data picks is an indicator, and so is data itself."""
    test, ways = tested(test), either(*branches)
    if has_data(test):
        ways = frozenset(Way(is_data=True) if way.value in (0, 1) and not way.chosen else way for way in ways)
    if any(way.is_random for way in test):
        return blend(ways, test)
    return ways


def applied(*arguments: Flow) -> Flow:
    """The result of a function that has no rule of its own."""
    if not any(map(has_data, arguments)):
        return blend(*arguments)
    return blend(arguments[0], *(flow for flow in arguments[1:] if not _is_an_option(flow)))


def _is_an_option(flow: Flow) -> bool:
    value = value_of(flow)
    return value is not None and abs(value) <= LARGEST_OPTION and value.is_integer()


def has_data(flow: Flow) -> bool:
    return any(way.is_data for way in flow)


def value_of(flow: Flow) -> float | None:
    """If it can only be one constant."""
    values = {way.value for way in flow}
    return values.pop() if len(values) == 1 else None


def labelled(flow: Flow, labels: Iterable[str]) -> Flow:
    own = frozenset(label.lower() for label in labels)
    return frozenset(replace(way, labels=way.labels | own) for way in flow)


def unlabelled(flow: Flow) -> Flow:
    """For a value that may have come from another row."""
    return frozenset(replace(way, labels=frozenset()) for way in flow)
