"""The functions of a formula that take one row at a time."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from agent.documents.metrics.formula.terms import Sort, Term, as_date, as_number, made_of
from agent.errors import InputError

MOST_DECIMALS = 12


def _as_it_is(term: Term) -> Term:
    return term


class OfOne(NamedTuple):
    sql: str
    said: str
    gives: Sort = Sort.NUMBER
    takes: Callable[[Term], Term] = as_number

    def __call__(self, term: Term) -> Term:
        term = self.takes(term)
        return made_of(self.sql, self.said.format(term.bracketed), self.gives, term)


OF_ONE = {
    "abs": OfOne("abs({0})", "the size of {}"),
    "log": OfOne("ln({0})", "the natural logarithm of {}"),
    "log10": OfOne("log10({0})", "the logarithm to base 10 of {}"),
    "sqrt": OfOne("sqrt({0})", "the square root of {}"),
    "length": OfOne("length({0}::VARCHAR)", "the characters in {}", takes=_as_it_is),
    "is_missing": OfOne("{0} IS NULL", "{} is blank", Sort.TRUTH, _as_it_is),
    "year": OfOne("year({0})", "the year of {}", takes=as_date),
    "month": OfOne("strftime({0}, '%Y-%m')", "the month of {}", Sort.TEXT, as_date),
    "month_number": OfOne("month({0})", "the month's number in {}", takes=as_date),
    "weekday": OfOne("dayname({0})", "the weekday of {}", Sort.TEXT, as_date),
}


class Shorthand(NamedTuple):
    formula: str  # of x
    said: str


SHORTHANDS = {
    "zscore": Shorthand("(x - mean(x)) / population_std(x)", "the z-score of {}"),
    "normalized": Shorthand("(x - min(x)) / range(x)", "{} scaled to lie between 0 and 1"),
    "is_outlier": Shorthand(
        "x < quantile(x, 0.25) - 1.5 * iqr(x) or x > quantile(x, 0.75) + 1.5 * iqr(x)",
        "{} is over 1.5 interquartile ranges outside the quartiles",
    ),
}


def rounded(term: Term, places: Term) -> Term:
    if not isinstance(places.constant, int) or not 0 <= places.constant <= MOST_DECIMALS:
        raise InputError(f"round takes a number of decimals from 0 to {MOST_DECIMALS}.")
    term = as_number(term)
    made = made_of(f"round({{0}}, {int(places.constant)})", term.said, Sort.NUMBER, term)
    said = f"{term.said}, rounded to {places.constant} decimals" if term.reads else term.said
    return replace(made, said=said, unit=term.unit, is_joined=term.is_joined or bool(term.reads))


def filled(term: Term, value: Term) -> Term:
    if term.sort is not value.sort:
        term, value = as_number(term), as_number(value)
    made = made_of("coalesce({0}, {1})", f"{term.said} (with {value.said} for a blank)", term.sort, term, value)
    return replace(made, unit=term.unit)


def containing(term: Term, text: Term) -> Term:
    sql = "contains(lower({0}::VARCHAR), lower({1}::VARCHAR))"
    return made_of(sql, f"{term.said} contains '{text.said}'", Sort.TRUTH, term, text)


OF_TWO: dict[str, Callable[[Term, Term], Term]] = {"round": rounded, "fill": filled, "contains": containing}
