"""Which of the company's facts follow from others, and by what formula."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from agent.documents.facts import Fact, Scenario
from agent.documents.metrics.company import BRIDGE
from agent.documents.metrics.comparisons import POINTS, Derived, is_derived, period_of
from agent.documents.metrics.library import load_measures
from agent.documents.periods import Period
from agent.documents.workbook.sheets import Cell
from agent.documents.workbook.terms import Ref, Term, call, keys_in, total

# A quarter or a year has the sum of its months for a flow, and its last month's value for a stock.
FLOWS = (*BRIDGE, "net_new_mrr", "new_customers", "lost_customers", "revenue", "net_income", "net_burn")
STOCKS = ("mrr", "customers", "cash", "nrr", "grr", "retention")
ADD_UP = (*FLOWS, "mrr", "arr", "customers")  # over the values of a label


class FactCells:
    """A fact has its value or its formula in the first cell that shows it. Every later one refers to that."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.by_id = {fact.id: fact for fact in facts}
        self._built_in = {name: measure.definition for name, measure in load_measures(None).items()}
        self._placed: set[str] = set()

    def cell(self, fact: Fact | None) -> Cell:
        if fact is None:
            return Cell()
        if fact.id in self._placed:
            return Cell(formula=Ref(fact.id), unit=fact.unit)
        self._placed.add(fact.id)
        return Cell(fact.value, self._formula(fact), fact.id, fact.unit)

    def like(self, fact: Fact, period: Period, measure: str = "") -> Fact | None:
        """The one with its scenario and labels."""
        return self.by_id.get(_ref(fact, measure or fact.measure, period).key)

    def is_built_in(self, fact: Fact) -> bool:
        """A workspace may define a metric in its own way, which the formulas here would not follow."""
        return self._built_in.get(fact.measure) == fact.definition

    def _formula(self, fact: Fact) -> Term | None:
        """The first whose inputs are all there."""
        if not (fact.period and (is_derived(fact) or fact.is_a_line or self.is_built_in(fact))):
            return None
        ways = [_compared(fact)] if is_derived(fact) else [self._from_lines(fact), _defined(fact), _from_months(fact)]
        for formula in filter(None, ways):
            inputs = [self.by_id.get(key) for key in keys_in(formula)]
            if all(one and (is_derived(fact) or one.is_a_line or self.is_built_in(one)) for one in inputs):
                return formula
        return None

    def _from_lines(self, fact: Fact) -> Term | None:
        """A line with no figure in the period counts for nothing."""
        period = period_of(fact)
        parts = {name: sign for name, sign in fact.parts.items() if self.like(fact, period, name)}
        if not parts:
            return None
        summed = _signed(fact, parts)
        return summed / _ref(fact, "revenue", period) if fact.unit == "%" else summed


def _ref(fact: Fact, measure: str, period: Period) -> Ref:
    return Ref(Fact(measure, period.code, 0, "", fact.scenario, fact.labels).id)


def _signed(fact: Fact, signs: Mapping[str, int]) -> Term:
    refs = [(_ref(fact, name, period_of(fact)), sign) for name, sign in signs.items()]
    return total([ref for ref, sign in refs if sign > 0], less=[ref for ref, sign in refs if sign < 0])


def _defined(fact: Fact) -> Term | None:
    """As the built-in metric's SQL has it."""
    period = period_of(fact)
    match "" if fact.is_a_line else fact.measure:
        case "arr":
            return _ref(fact, "mrr", period) * 12
        case "mrr_growth":
            return _ref(fact, "mrr", period) / _ref(fact, "mrr", period.previous) - 1
        case "net_new_mrr":
            return _signed(fact, BRIDGE)
        case "arpa":
            return _ref(fact, "mrr", period) / _ref(fact, "customers", period)
        case "logo_churn" if period.months == 1:
            return _ref(fact, "lost_customers", period) / _ref(fact, "customers", period.previous)
        case "runway":
            burn = call("AVERAGE", *(_ref(fact, "net_burn", month) for month in period.last_months(3)))
            return call("MAX", _ref(fact, "cash", period), 0) / burn
    return None


def _from_months(fact: Fact) -> Term | None:
    period = period_of(fact)
    months = [_ref(fact, fact.measure, month) for month in period.last_months(period.months)]
    if len(months) == 1:
        return None
    if fact.is_a_line or fact.measure in FLOWS:
        return total(months)
    return months[-1] if fact.measure in STOCKS else None


def _compared(fact: Fact) -> Term | None:
    measure, dot, ending = fact.measure.partition(".")
    period, kind = period_of(fact), dot + ending
    now = _ref(fact, measure, period)
    if kind == Derived.SHARE:
        return now / _ref(fact, "customers", period.previous)
    if kind in (Derived.CHANGE, Derived.GROWTH):
        base = _ref(fact, measure, period.previous)
    elif kind in (Derived.OVER_PLAN, Derived.OVER_PLAN_PERCENT):
        base = _ref(replace(fact, scenario=Scenario.PLAN), measure, period)
    else:
        return None
    if kind in (Derived.GROWTH, Derived.OVER_PLAN_PERCENT):
        return now / base - 1
    return (now - base) * 100 if fact.unit == POINTS else now - base
