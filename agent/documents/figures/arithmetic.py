"""Works out a formula over facts, such as `mrr@2026-10 / mrr@2026-09 - 1`, and the unit of its result."""

import ast
import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from agent.documents.facts import Fact
from agent.errors import InputError

RATIO = "ratio"  # a quotient of like units: 0.05 is shown as 5%, and 3 as 3x
POINTS = "points"  # a difference of two percentages
LONGEST = 4_000  # characters of a formula
# Factors that convert units. Any other number in a formula is one that somebody chose.
CONVERSIONS = frozenset({0, 1, 2, 3, 4, 6, 7, 12, 24, 30, 52, 60, 100, 365, 1000, 3600, 86400, 1e6, 1e9})

_PERIOD = r"(?:\d{4}|x)(?:-(?:[QH]\d|\d\d)(?!\d))?(?:-\d\d(?![\d.]))?"
FACT_ID = re.compile(rf"(?<![\w.])(?:[^\W\d][\w.]*)(?![\w.(])(?:@{_PERIOD})?(?::[a-z]+)?(?:\[[^\]]*\])*")
_FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "abs": lambda values: abs(values[0]),
    "sum": math.fsum,
    "mean": lambda values: math.fsum(values) / len(values),
    "min": min,
    "max": max,
}


@dataclass(frozen=True)
class Worked:
    value: float
    unit: str
    facts: tuple[Fact, ...] = ()  # in the formula's order
    chosen: tuple[float, ...] = ()  # its numbers that are neither facts nor conversions


def work_out(formula: str, fact_of: Callable[[str], Fact]) -> Worked:
    """`fact_of` raises InputError for an id that it does not know, as this does for a formula that is none."""
    if len(formula) > LONGEST:
        raise InputError(f"A formula has at most {LONGEST:,} characters.")
    facts: list[Fact] = []

    def named(match: re.Match[str]) -> str:
        facts.append(fact_of(match[0]))
        return f"_{len(facts) - 1}"

    expression = FACT_ID.sub(named, formula).strip()
    try:
        worked = _value(ast.parse(expression, mode="eval").body, facts)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        how = f"Use facts' ids, numbers, + - * / and {', '.join(_FUNCTIONS)}."
        raise InputError(f"'{formula[:80]}' is not a formula. {how}") from None
    except ZeroDivisionError:
        raise InputError(f"'{formula[:80]}' divides by zero.") from None
    if not math.isfinite(worked.value):
        raise InputError(f"'{formula[:80]}' has no finite value.")
    return worked


def _value(node: ast.expr, facts: list[Fact]) -> Worked:
    match node:
        case ast.Name(id=name) if name[1:].isdecimal() and int(name[1:]) < len(facts):
            fact = facts[int(name[1:])]
            return Worked(fact.value, fact.unit, (fact,))
        case ast.Constant(value=int() | float() as number):
            return Worked(float(number), "", chosen=() if number in CONVERSIONS else (number,))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            inner = _value(operand, facts)
            return _from(-inner.value if isinstance(sign, ast.USub) else inner.value, inner.unit, inner)
        case ast.BinOp(left=left, op=operator, right=right):
            return _combined(_value(left, facts), operator, _value(right, facts))
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]) if name in _FUNCTIONS:
            parts = [_value(argument, facts) for argument in arguments]
            return _from(_FUNCTIONS[name]([part.value for part in parts]), parts[0].unit, *parts)
    raise ValueError


def _combined(left: Worked, operator: ast.operator, right: Worked) -> Worked:
    match operator:
        case ast.Add():
            return _from(left.value + right.value, left.unit or right.unit, left, right)
        case ast.Sub():
            unit = POINTS if left.unit == right.unit == "%" else left.unit or right.unit
            return _from(left.value - right.value, unit, left, right)
        case ast.Mult():
            return _product(*((right, left) if right.unit in ("%", RATIO) else (left, right)))
        case ast.Div() if right.facts and left.facts and (left.unit == right.unit or left.unit == POINTS):
            return _from(left.value / right.value, RATIO, left, right)
        case ast.Div() if left.unit == "%" and not right.facts and right.value == 100:
            return _from(left.value / 100, RATIO, left, right)
        case ast.Div():
            return _from(left.value / right.value, left.unit, left, right)
    raise ValueError


def _product(share: Worked, other: Worked) -> Worked:
    """`share` is the percentage or the ratio, if either is one."""
    value = share.value * other.value
    if share.unit == RATIO and not other.facts:
        return _from(value, "%" if other.value == 100 else RATIO, share, other)
    if share.unit in ("%", RATIO) and other.facts:
        return _from(value / 100 if share.unit == "%" else value, other.unit, share, other)
    return _from(value, share.unit or other.unit, share, other)


def _from(value: float, unit: str, *parts: Worked) -> Worked:
    facts = tuple(fact for part in parts for fact in part.facts)
    return Worked(value, unit, facts, tuple(number for part in parts for number in part.chosen))
