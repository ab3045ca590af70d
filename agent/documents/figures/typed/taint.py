"""What a model's own numbers did to a result: a value is clean, rests on an assumption, or is refused as a source."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from agent.documents import sql
from agent.documents.figures.arithmetic import CONVERSIONS
from agent.documents.figures.typed import flows, python_flows
from agent.documents.figures.typed.flows import DATA, NOTHING, Flow, Way

NEAR = 0.05  # of a value: the most that rounding is taken to have moved it
MOST_NAMED = 4  # numbers in a reason
MEND = "Compute it from the data."


@dataclass(frozen=True)
class Taint:
    is_refused: bool  # it is a typed number, and no source. Otherwise it only rests on one.
    why: str  # a sentence that a person or a model can act on


class Typed:
    """The SQL or code that a model wrote, perhaps followed by a line with its parameters as JSON."""

    def __init__(self, typed: str, is_known: Callable[[float], bool] = lambda number: False) -> None:
        """`is_known` says whether an earlier source has that number."""
        code, params = _split(typed)
        self._is_known = cache(is_known)
        self._where = "the query" if sql.is_query(code) else "the code"
        self._flow_of: Callable[[str], Flow] = lambda column: DATA
        self._suspects = NOTHING  # constants that may be shown under any name
        self._unfollowed: frozenset[float] = frozenset()  # the numbers of a query that cannot be parsed
        self._reads_data = True
        self.bounds: list[tuple[str, float]] = []  # ("tenure", 12) for `tenure < 12`
        made = self._follow_query(code, params) if sql.is_query(code) else self._follow_code(code, params)
        self._ways = made | self._suspects
        self._by_size = sorted((way for way in self._suspects if way.value is not None), key=_size)
        self._flow_of = cache(self._flow_of)
        self.has_data = self._reads_data or any(map(self._is_grounded, self._ways))

    def _follow_query(self, code: str, params: Any) -> Flow:
        from agent.documents.figures.typed import sql_flows  # loads sqlglot

        if followed := sql_flows.follow(code, params):
            self._flow_of, self._reads_data, self.bounds = followed.result.flow_of, followed.reads_data, followed.bounds
            return followed.result.everything()
        self._suspects = _constants([literal.value for literal in sql.literals(code)] or [code], params)
        self._unfollowed = frozenset[float]().union(*(way.chosen for way in self._suspects))
        return NOTHING

    def _follow_code(self, code: str, params: Any) -> Flow:
        if not (script := python_flows.follow(code, params)):  # a shell command
            self._suspects = _constants([code], params)
            return NOTHING
        self._suspects, self.bounds = frozenset(script.escaped), list(dict.fromkeys(script.bounds))
        if script.shown:
            self._flow_of, self._reads_data = script.flow_of, script.reads_data
        return NOTHING.union(*(flow for _, flow in script.shown))

    @property
    def numbers(self) -> frozenset[float]:
        """Those that can reach its result or a file that it writes, as they were typed or after arithmetic."""
        values = {abs(way.value) for way in self._ways if way.value is not None}
        return frozenset(values).union(*(way.chosen for way in self._ways))

    def taint(self, column: str, value: float, row: Collection[str] = ()) -> Taint | None:
        """`column` is the result's column or key, or the words beside a printed number.

        `row` has the texts in the value's row. With them, one branch of a UNION or an UNPIVOT does not taint the rest.
        """
        if refusal := self._of_constants(list(self._suspects_like(value)), value):
            return refusal
        if numbers := self._unknown(self._unfollowed):
            return Taint(False, f"It may rest on {_listed(numbers)}: the query is too intricate to follow.")
        ways = _in_row(self._flow_of(column), row)
        if not self._reads_data:
            ways = frozenset(Way(way.value, is_random=way.is_random, chosen=way.chosen) for way in ways)
        constants = [way for way in ways if way.is_constant]
        if fitting := [way for way in constants if way.value is not None and _is_near(value, way.value)]:
            return self._of_constants(fitting, value)
        if len(constants) == len(ways):
            return self._of_constants([way for way in constants if way.value is None] or constants or [Way()], value)
        return self._of_computed([way for way in ways if way.value is None], value)

    def _suspects_like(self, value: float) -> Iterator[Way]:
        """A file that a model wrote may have thousands."""
        for size in (abs(value), abs(value) * 100, abs(value) / 100):
            start = bisect_left(self._by_size, size * (1 - NEAR), key=_size)
            end = bisect_right(self._by_size, size * (1 + NEAR), key=_size)
            yield from (way for way in self._by_size[start:end] if echoes(value, [_size(way)]))

    def _of_constants(self, ways: list[Way], value: float) -> Taint | None:
        refusals = filter(None, (self._of_constant(way, value) for way in ways))
        return min(refusals, key=lambda refusal: refusal.why, default=None)

    def _of_constant(self, way: Way, value: float) -> Taint | None:
        """Arithmetic on numbers that are all known counts as computed, as in `1869 / 7043`."""
        if not way.chosen or echoes(value, way.chosen):
            return Taint(True, f"It was typed into {self._where}. {MEND}")
        if numbers := self._unknown(way.chosen):
            return Taint(True, f"It is worked out from {self._typed(numbers)}, and which no source has. {MEND}")
        return None

    def _of_computed(self, ways: list[Way], value: float) -> Taint | None:
        if any(way.is_random for way in ways):
            return Taint(not self._reads_data, f"It rests on random numbers that {self._where} drew.")
        numbers = self._unknown(number for way in ways for number in way.chosen)
        if any(math.isclose(abs(value), number) for number in numbers):
            return Taint(True, f"It was typed into {self._where}. {MEND}")
        return Taint(False, f"It rests on {self._typed(numbers)}.") if numbers else None

    def _is_grounded(self, way: Way) -> bool:
        is_bare = way.value is not None and abs(way.value) in way.chosen
        return bool(way.chosen) and not (is_bare or way.is_random or self._unknown(way.chosen))

    def _unknown(self, numbers: Iterable[float]) -> list[float]:
        return sorted(number for number in set(numbers) if not self._is_known(number))

    def _typed(self, numbers: list[float]) -> str:
        return f"{_listed(numbers)}, which {'was' if len(numbers) == 1 else 'were'} typed into {self._where}"


def echoes(value: float, typed: Iterable[float]) -> bool:
    """Whether the value is one of these numbers, perhaps rounded, or scaled as a percentage."""
    for number in map(abs, typed):
        scalings = [number] if number in CONVERSIONS else [number, number * 100, number / 100]
        if any(_is_near(value, scaled) for scaled in scalings):
            return True
    return False


def _size(way: Way) -> float:
    return abs(way.value or 0)


def _is_near(value: float, typed: float) -> bool:
    """Whether the value is the typed number, perhaps rounded. A printed number may have lost its sign."""
    value, gap = abs(value), abs(abs(typed) - abs(value))
    if gap > NEAR * value:
        return False
    decimals = len(f"{value:.12f}".rstrip("0").partition(".")[2])
    return bool(gap <= max(0.5001 * 10.0**-decimals, 1e-6 * value))


def _in_row(flow: Flow, row: Collection[str]) -> Flow:
    if not (row and any(way.labels for way in flow)):
        return flow
    labels = {label.lower() for label in row}
    fitting = frozenset(way for way in flow if way.labels <= labels)
    return fitting if any(way.labels for way in fitting) else flow


def _constants(texts: list[str], params: Any) -> Flow:
    numbers = {number for text in [*texts, json.dumps(params)] for number in flows.numbers_in_text(text)}
    return NOTHING.union(*map(flows.constant, numbers))


def _listed(numbers: list[float]) -> str:
    shown = [re.sub(r"\.0$", "", f"{number:,}") for number in numbers[:MOST_NAMED]]
    if len(numbers) > MOST_NAMED:
        shown.append(f"{len(numbers) - MOST_NAMED} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _split(typed: str) -> tuple[str, Any]:
    head, _, tail = typed.rstrip().rpartition("\n")
    with suppress(ValueError, RecursionError):
        params = json.loads(tail)
        if not head and isinstance(params, dict) and isinstance(code := params.get("sql") or params.get("code"), str):
            return code, params.get("params")
        if head and (params is None or isinstance(params, dict | list)):
            return head, params
    return typed, None
