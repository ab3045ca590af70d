"""A forecast's assumptions: those that were given, and for the rest what the company's last months show."""

import math
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from agent.documents.facts import Fact, snake_case
from agent.documents.forecast.limits import USUAL_MONTHS, EventKind
from agent.documents.forecast.model import Assumption, CashForecast, Event
from agent.documents.metrics.amounts import whole
from agent.documents.metrics.comparisons import Facts
from agent.documents.periods import Period, parse_period
from agent.errors import InputError

RECENT = 3  # months, as in the company's runway
GIVEN = "Given for this forecast."


class _Past:
    def __init__(self, facts: Facts, start: Period) -> None:
        self._facts, self.start = facts, start
        self.first = start.month(-RECENT)
        self.revenue = self.now("mrr") or self.now("revenue")

    def now(self, measure: str) -> Fact | None:
        return self._facts.get(measure, self.start)

    def value(self, measure: str, month: Period) -> float | None:
        fact = self._facts.get(measure, month)
        return fact.value if fact else None

    def burns(self) -> list[float]:
        found = (self.value("net_burn", month) for month in self.start.last_months(RECENT))
        return [burn for burn in found if burn is not None]

    def expenses(self, month: Period) -> float | None:
        """All that the P&L has below gross profit."""
        revenue, margin, result = (self.value(name, month) for name in ("revenue", "gross_margin", "net_income"))
        if revenue is None or result is None:
            return None
        return revenue * (100 if margin is None else margin) / 100 - result

    def growth(self, name: str, before: float | None, now: float | None) -> Assumption:
        if not (before and now and before > 0 and now > 0):
            return Assumption(0, f"None is assumed, since the inputs give no {name} for {self.first} and {self.start}.")
        rate = 100 * ((now / before) ** (1 / RECENT) - 1)
        return Assumption(round(rate, 1), f"The monthly growth of {name} from {self.first} to {self.start}.")


def assumed(given: Mapping[str, Any], facts: Facts, start: Period) -> CashForecast:
    """`given` has the arguments of the `forecast` tool. `start` is the last month before the forecast."""
    if not all(math.isfinite(value) for value in given.values() if isinstance(value, float)):
        raise InputError("A forecast's amounts and rates must be finite numbers.")
    past, months = _Past(facts, start), int(given.get("months", USUAL_MONTHS))

    def chosen(argument: str) -> Assumption | None:
        return Assumption(given[argument], GIVEN, is_given=True) if argument in given else None

    currency = _currency(given, past)
    revenue = chosen("revenue") or _revenue(past)
    if given.get("revenue_growth_percent") and not revenue.value:
        raise InputError(f"There is no revenue in {start} to grow. Give `revenue`, or leave its growth out.")
    share = chosen("cost_of_sales_percent") or _cost_of_sales(past)
    return CashForecast(
        start=start.code,
        months=months,
        currency=currency,
        cash=chosen("cash") or _cash(past),
        revenue=revenue,
        other_costs=_other_costs(given, past, revenue.value, share.value, currency),
        revenue_growth=chosen("revenue_growth_percent") or _revenue_growth(past),
        cost_growth=chosen("cost_growth_percent")
        or past.growth("the P&L's expenses", past.expenses(past.first), past.expenses(start)),
        cost_of_sales=share,
        events=_events(given.get("events", []), start, months),
        case=" ".join(given.get("case", "").split()),
    )


def _currency(given: Mapping[str, Any], past: _Past) -> str:
    measured = [past.now("cash") if "cash" not in given else None, past.revenue if "revenue" not in given else None]
    measured.append(None if given.keys() & {"costs", "net_burn"} else past.now("net_burn"))
    units = {fact.unit for fact in measured if fact} | {given.get("currency", "")}
    if len(units := units - {""}) > 1:
        raise InputError(
            f"The forecast would mix {' and '.join(sorted(units))}. Give `cash`, `revenue` and `costs` in one currency."
        )
    return str(units.pop()) if units else ""


def _cash(past: _Past) -> Assumption:
    if (cash := past.now("cash")) is None:
        raise InputError(
            f"The inputs give no cash in one currency for the end of {past.start}. "
            "Give `cash`, or add a bank statement with a balance."
        )
    return Assumption(cash.value, f"The closing balance in {cash.source}.")


def _revenue(past: _Past) -> Assumption:
    if past.revenue is None:
        return Assumption(0, f"None is assumed, since the inputs give no revenue in one currency for {past.start}.")
    return Assumption(past.revenue.value, f"{past.revenue.name} in {past.start}, from {past.revenue.source}.")


def _revenue_growth(past: _Past) -> Assumption:
    if past.revenue is None:
        return past.growth("revenue", None, None)
    name = "MRR" if past.revenue.measure == "mrr" else "revenue"
    return past.growth(name, past.value(past.revenue.measure, past.first), past.revenue.value)


def _cost_of_sales(past: _Past) -> Assumption:
    if (margin := past.now("gross_margin")) is None:
        return Assumption(0, "The inputs give no gross margin, so every cost is among the other costs.")
    return Assumption(round(100 - margin.value, 1), f"What the gross margin of {past.start} leaves.")


def _other_costs(given: Mapping[str, Any], past: _Past, revenue: float, share: float, currency: str) -> Assumption:
    """Where the burn is measured, so are the revenue and the margin that went with it, whatever is assumed of them."""
    burns = past.burns()
    if given.keys() >= {"costs", "net_burn"}:
        raise InputError("Give `costs` or `net_burn`, and not both: one follows from the other.")
    if "costs" in given:
        costs, basis = given["costs"], f"The costs that were given, {whole(given['costs'], currency)}"
    elif "net_burn" in given:
        costs = revenue + given["net_burn"]
        basis = f"Revenue plus the net burn that was given, {whole(given['net_burn'], currency)}"
    elif burns:
        revenue = past.revenue.value if past.revenue else revenue
        share = _cost_of_sales(past).value if past.now("gross_margin") else share
        costs, span = revenue + fmean(burns), "month" if len(burns) == 1 else f"{len(burns)} months"
        basis = f"Revenue plus the mean net burn of the last {span}, {whole(fmean(burns), currency)}"
    else:
        raise InputError(
            f"The inputs give no net burn for {past.start}. Give `costs` or `net_burn`, or add a bank statement."
        )
    if (other := costs - revenue * share / 100) < 0:
        raise InputError(
            f"Costs of {whole(costs, currency)} a month are less than the cost of sales alone. ({basis}.) "
            "Give `costs`, all that is paid out in a month, or a lower `cost_of_sales_percent`."
        )
    return Assumption(round(other, 2), f"{basis}, less the cost of sales.")


def _events(given: list[Mapping[str, Any]], start: Period, months: int) -> list[Event]:
    numbers = {start.month(number): number for number in range(1, months + 1)}
    events: dict[str, Event] = {}
    for one in given:
        name, month = " ".join(one["name"].split()), parse_period(one["month"])
        if month not in numbers:
            raise InputError(f"'{name}' is in {month}. Give a month from {min(numbers)} to {max(numbers)}.")
        if not math.isfinite(one["amount"]):
            raise InputError(f"The amount of '{name}' must be a finite number.")
        if not snake_case(name) or snake_case(name) in events:
            raise InputError(f"Each event needs a name of its own, which '{name}' is not.")
        events[snake_case(name)] = Event(name, EventKind(one["kind"]), one["amount"], numbers[month])
    return list(events.values())
