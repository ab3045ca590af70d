"""One statistic in a formula, built by the same rules as one that stands alone."""

from dataclasses import dataclass, replace

from agent.documents.metrics.builder import Builder, Metric
from agent.documents.metrics.formula.terms import Sort, Term, as_number, as_truth
from agent.documents.metrics.money import Money
from agent.documents.metrics.statistics import EVERY, Takes
from agent.documents.metrics.summing import TOTALS
from agent.documents.periods import Period
from agent.documents.readings.propose import Understood
from agent.documents.readings.scales import CENTS
from agent.errors import InputError

OF_A_CONDITION = {"sum": "Number of", "mean": "Fraction of"}


@dataclass(frozen=True)
class Asked:
    """A call such as `mean(price, where=units > 1, by=city)`."""

    statistic: str
    terms: list[Term]
    where: Term | None = None
    by: Term | None = None

    @property
    def sort(self) -> Sort:
        picks_a_value = self.statistic in ("min", "max", "mode")
        return self.terms[0].sort if picks_a_value else Sort.NUMBER


def checked(asked: Asked) -> Asked:
    """With each term of the sort that the statistic takes."""
    name, terms, takes = asked.statistic, asked.terms, EVERY[asked.statistic].takes
    if name == "count" and not terms:
        return asked
    if len(terms) != (2 if EVERY[name].takes_two else 1):
        raise InputError(f"{name} takes {'two columns' if EVERY[name].takes_two else 'one column'}.")
    if name == "quantile" and not (isinstance(terms[1].constant, int | float) and 0 <= terms[1].constant <= 1):
        raise InputError("quantile takes a column and a share from 0 to 1, as in quantile(price, 0.75).")
    if stray := next((term for term in terms[: 1 if name == "quantile" else 2] if not term.reads), None):
        raise InputError(f"{name} needs a column, and {stray.said} is a single value.")
    if name == "count" and terms[0].column is None:
        raise InputError(
            f"count takes a column or a condition, and {terms[0].said} is neither. Compare it with something."
        )
    if name == "share":
        terms = [as_truth(terms[0])]
    elif takes in (Takes.NUMBERS, Takes.TWO_NUMBERS):
        terms = [as_number(term) for term in terms]
    elif takes is Takes.NUMBERS_AND_GROUP:
        terms = [as_number(terms[0]), terms[1]]
    elif name in ("min", "max") and terms[0].sort is Sort.TEXT:  # the last in the alphabet is never what is meant
        terms = [as_number(terms[0])]
    return replace(asked, terms=terms)


class StepBuilder(Builder):
    """`as_is`: its value is held against cells, so money must stay as those have it."""

    def __init__(self, asked: Asked, understood: Understood, period: Period | None, *, as_is: bool) -> None:
        super().__init__({"statistic": asked.statistic, "as_is": as_is}, understood, period)
        self.asked = asked
        self.doubts: list[str] = []

    def build(self) -> Metric:
        if where := self.asked.where:
            self.conditions.append(where.sql)
            self.among.append(where.said)
            self.doubt_money(where, is_added_up=False)
        if by := self.asked.by:
            self.groups[by.said] = by.sql
            self.conditions.append(f"{by.sql} IS NOT NULL")
        return replace(super().build(), doubts=self.doubts)

    def chosen(self) -> set[str]:
        return {name for term in (self.asked.where, self.asked.by) if term for name in term.reads}

    def subject(self) -> tuple[str, str, str]:
        terms, statistic = self.asked.terms, EVERY[self.statistic]
        if not terms:
            return super().subject()
        first = terms[0]
        self.other = terms[-1].sql
        is_a_plain_column = first.column is not None and first.sort is not Sort.TRUTH
        if first.column and is_a_plain_column and (len(terms) == 1 or self.statistic == "quantile"):
            self.spec["column"] = first.column.name
            argument, subject, name = super().subject()
        else:
            argument, self.unit = first.sql, first.unit if statistic.unit is None else ""
            subject = name = f"{statistic.said} {' and '.join(term.bracketed for term in terms[:2])}"
            if self.statistic == "share":
                subject = name = f"Share of {self.noun()} where {first.said}"
            if first.counts and self.statistic in OF_A_CONDITION:
                subject = name = f"{OF_A_CONDITION[self.statistic]} {self.noun()} where {first.counts}"
            if statistic.unit is None or self.statistic == "share":
                self.doubt_money(first, is_added_up=self.statistic in TOTALS)
        if self.statistic == "quantile":
            at = f" at {terms[1].said}"
            subject, name = (f"{statistic.said} {first.bracketed}{at}",) * 2
        self.unit = self.unit if statistic.unit is None else statistic.unit
        return argument, subject, name

    def doubt_money(self, term: Term, *, is_added_up: bool) -> None:
        """A term takes cells as they are written, where a plain column of money goes by the table's reading."""
        for name in sorted(term.reads):
            money = Money.of(self.understood, self.column(name), self.chosen())
            if money and is_added_up:
                whys = [why for about, why in money.cautions() if about not in self.chosen() | term.reads]
                self.doubts += [f"{name} was added up as it is written, but {why}." for why in whys]
            elif money and money.scale == CENTS and not self.spec["as_is"]:
                self.doubts.append(f"{name} was taken as it is written, which is in cents.")

    def query(self, argument: str) -> tuple[str, str]:
        value = EVERY[self.statistic].sql.format(argument, self.other)
        return self.select(value, *([self.within(self.period)] if self.period else [])), ""
