"""The parts of a formula, each in SQL and in words, and the operators that join them."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Any

from agent.documents.metrics.builder import OPERATORS, value_test
from agent.documents.periods import parse_period
from agent.documents.readings.columns import flag_value, is_flag
from agent.documents.tables import Column, sql_name
from agent.documents.tables.sql import literal
from agent.errors import InputError

LONGEST_SQL = 20_000  # characters of one term
DURATION = re.compile(r"\d+:\d\d:\d\d")
NOTED_NUMBER = re.compile(r"(-?\d+(?:\.\d+)?)( ?\[[^]]*\]| \([^)]*\))?")  # as in "298 [110-510]" and "12 (est.)"
ARITHMETIC = {
    "+": ("{0} + {1}", "plus"),
    "-": ("{0} - {1}", "minus"),
    "*": ("{0}::DOUBLE * {1}", "times"),
    "/": ("{0} / nullif({1}, 0)", "divided by"),
    "**": ("power({0}, {1})", "to the power of"),
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Sort(StrEnum):
    NUMBER = "a number"
    TEXT = "text"
    TRUTH = "a condition"
    DATE = "a date"


SORTS = {"integer": Sort.NUMBER, "number": Sort.NUMBER, "text": Sort.TEXT, "boolean": Sort.TRUTH}


@dataclass(frozen=True)
class Term:
    sql: str
    said: str
    sort: Sort
    reads: frozenset[str] = frozenset()  # the columns that it takes of each row; none if it is one value in all
    column: Column | None = None  # if it is no more than that
    constant: Any = None
    unit: str = ""
    is_joined: bool = False  # by an operator, so that its words need brackets inside another
    counts: str = ""  # the condition in words, if it is 1 where that holds and 0 elsewhere

    def __post_init__(self) -> None:
        if len(self.sql) > LONGEST_SQL:
            raise InputError("The formula is too involved. Split it, or use `sql`.")

    @property
    def bracketed(self) -> str:
        return f"({self.said})" if self.is_joined else self.said


def of_column(column: Column) -> Term:
    sort = Sort.DATE if column.as_date else SORTS.get(column.kind, Sort.DATE)
    sql = column.as_date or sql_name(column.name)
    return Term(sql, column.name, sort, frozenset({column.name}), column, unit=column.unit or "")


def of_constant(value: Any) -> Term:
    if isinstance(value, bool):
        return Term(str(value).lower(), str(value).lower(), Sort.TRUTH, constant=value)
    if isinstance(value, str):
        return Term(literal(value), value, Sort.TEXT, constant=value)
    if isinstance(value, int | float) and abs(value) < 1e30 and math.isfinite(value):
        return Term(f"({value!r})" if value < 0 else repr(value), repr(value), Sort.NUMBER, constant=value)
    raise InputError(f"A formula cannot hold {str(value)[:20]}. For a blank cell use is_missing(column).")


def made_of(sql: str, said: str, sort: Sort, *parts: Term) -> Term:
    """`sql` has {0}, {1} and so on for the parts."""
    reads = frozenset().union(*(part.reads for part in parts))
    return Term(f"({sql.format(*(part.sql for part in parts))})", said, sort, reads)


def as_number(term: Term) -> Term:
    """Yes counts as 1 and no as 0, and a time such as 0:01:30 as its seconds."""
    if term.sort is Sort.NUMBER:
        return term
    column = term.column
    if term.sort is Sort.TRUTH or (column and is_flag(column)):
        truth = as_truth(term)
        return replace(made_of("{0}::INT", f"1 if {truth.said}, else 0", Sort.NUMBER, truth), counts=truth.said)
    if column and column.common and all(DURATION.fullmatch(str(value)) for value in column.common):
        return made_of("epoch({0}::INTERVAL)", f"{term.said} in seconds", Sort.NUMBER, term)
    if column and has_noted_numbers(column):  # any other cell fails the cast, and is not left out in silence
        sql = f"regexp_replace({{0}}, {literal(f'^{NOTED_NUMBER.pattern}$')}, '\\1')::DOUBLE"
        return made_of(sql, f"{term.said} (without the notes in brackets)", Sort.NUMBER, term)
    example = f", such as '{str(column.common[0])[:30]}'" if column and column.common else ""
    raise InputError((column and column.ambiguity) or f"{term.said} is {term.sort}{example}, and a number is needed.")


def has_noted_numbers(column: Column) -> bool:
    cells = [NOTED_NUMBER.fullmatch(str(cell)) for cell in (*column.common, column.minimum, column.maximum)]
    return column.kind == "text" and all(cells) and any(cell and cell[2] for cell in cells)


def as_truth(term: Term) -> Term:
    if term.sort is Sort.TRUTH:
        return term
    if term.column and is_flag(term.column):
        return compared(term, "=", of_constant(True))
    raise InputError(f"{term.said} is {term.sort}, and a condition is needed. Compare it with something.")


def as_date(term: Term) -> Term:
    if term.sort is not Sort.DATE:
        raise InputError((term.column and term.column.ambiguity) or f"{term.said} is {term.sort}, and not a date.")
    return term


def calculated(left: Term, operator: str, right: Term) -> Term:
    sql, word = ARITHMETIC[operator]
    if operator == "-" and left.sort is right.sort is Sort.DATE:
        return made_of("date_diff('day', {1}, {0})", f"days from {right.said} to {left.said}", Sort.NUMBER, left, right)
    left, right = as_number(left), as_number(right)
    term = made_of(sql, f"{left.bracketed} {word} {right.bracketed}", Sort.NUMBER, left, right)
    keeps_unit = operator in "+-" and left.unit == right.unit != "%"
    return replace(term, is_joined=True, unit=left.unit if keeps_unit else "")


def joined(word: str, terms: list[Term]) -> Term:
    """By "and" or "or"."""
    parts = [as_truth(term) for term in terms]
    sql = f" {word.upper()} ".join(f"{{{at}}}" for at in range(len(parts)))
    return replace(made_of(sql, f" {word} ".join(part.bracketed for part in parts), Sort.TRUTH, *parts), is_joined=True)


def negated(term: Term) -> Term:
    truth = as_truth(term)
    return made_of("NOT {0}", f"not ({truth.said})", Sort.TRUTH, truth)


def chosen(condition: Term, then: Term, otherwise: Term) -> Term:
    """A row whose condition cannot be told, since a cell is blank, gets neither."""
    truth = as_truth(condition)
    if then.sort is not otherwise.sort:
        raise InputError(f"One side of the `if` is {then.sort}, and the other {otherwise.sort}.")
    said = f"{then.said} if {truth.said}, else {otherwise.said}"
    return made_of("CASE {0} WHEN true THEN {1} WHEN false THEN {2} END", said, then.sort, truth, then, otherwise)


def compared(left: Term, operator: str, right: Term) -> Term:
    if left.constant is not None and right.constant is None:
        left, operator, right = right, MIRRORED.get(operator, operator), left
    if left.sort is Sort.DATE and right.constant is not None:
        return _against_time(left, operator, str(right.constant))
    if left.column and right.constant is not None and (value := _as_held(left.column, operator, right)) is not None:
        sql, said = value_test(left.column, operator, value)
        return Term(f"({sql})", said, Sort.TRUTH, left.reads)
    if left.sort is not right.sort:
        left, right = as_number(left), as_number(right)
    return made_of(
        f"{{0}} {operator} {{1}}", f"{left.said} {OPERATORS[operator]} {right.said}", Sort.TRUTH, left, right
    )


def _as_held(column: Column, operator: str, given: Term) -> Any:
    """The constant as the column would spell it, or None if they can only be compared as numbers."""
    value = given.constant
    if is_flag(column) and operator in ("=", "!="):
        as_flag = replace(column, common=(value,))
        for answer in ("yes", "no"):
            if flag_value(as_flag, answer) is not None and (held := flag_value(column, answer)) is not None:
                return held
    if column.kind == "text" and not has_noted_numbers(column):
        return str(value) if given.sort is Sort.TEXT or operator in ("=", "!=") else None
    if given.sort is Sort.TEXT:
        with suppress(ValueError):
            return of_constant(float(value)).constant
        raise InputError(f"{column.name} is {of_column(column).sort}, so it cannot be '{value}'.")
    return value if given.sort is Sort.NUMBER and column.kind in ("integer", "number") else None


def _against_time(day: Term, operator: str, text: str) -> Term:
    """A date is "equal" to the month, quarter or year that it lies in, and "above" one that has ended."""
    try:
        start = date.fromisoformat(text) if text.count("-") == 2 else None
    except ValueError:
        raise InputError(f"'{text}' is not a date. Write it as 2026-10-31.") from None
    if start:
        first, after = f"DATE '{start}'", f"DATE '{start}' + 1"
    else:
        period = parse_period(text)
        first, after = f"DATE '{period.start}'", f"DATE '{period.end}'"
    sql, word = {
        "=": (f"{{0}} >= {first} AND {{0}} < {after}", "is in"),
        "!=": (f"{{0}} < {first} OR {{0}} >= {after}", "is not in"),
        "<": (f"{{0}} < {first}", "is before"),
        "<=": (f"{{0}} < {after}", "is up to"),
        ">": (f"{{0}} >= {after}", "is after"),
        ">=": (f"{{0}} >= {first}", "is from"),
    }[operator]
    return made_of(sql, f"{day.said} {word} {text}", Sort.TRUTH, day)
