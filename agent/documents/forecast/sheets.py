"""The forecast's arithmetic, declared once as two sheets. The tool calculates them, and the workbook shows them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from agent.documents.facts import Fact
from agent.documents.forecast.limits import EventKind
from agent.documents.forecast.model import Assumption, CashForecast, Event
from agent.documents.workbook.sheets import Cell, Look, Sheet, column_name, heading, in_look
from agent.documents.workbook.terms import Ref, Term, Words, call, total, when

NO_END = "No end"  # the runway, if cash has stopped falling
# By measure: its name and its definition.
MONTHLY = {
    "revenue": ("Revenue", "The month before's, times its growth. It is taken to be paid in its month."),
    "cost_of_sales": ("Cost of sales", "A fixed share of revenue."),
    "other_costs": ("Other costs", "The month before's, times their growth."),
    "total_costs": ("Total costs", "The cost of sales, the other costs, and the costs of any events."),
    "net_burn": ("Net burn", "Total costs less revenue."),
    "cash": ("Cash", "The month before's closing cash, less net burn, plus any funding."),
}
RUNWAY = (
    "The months until cash first runs out. Beyond the forecast's last month, cash goes on falling at that month's "
    "burn, without its one-off costs."
)
EVENTS = {
    EventKind.MONTHLY_COST: "A cost in every month, from its first.",
    EventKind.ONE_OFF_COST: "A cost that is paid once.",
    EventKind.FUNDING: "Cash that comes in once. It is no part of net burn.",
}


class ForecastSheets:
    """`facts` has one for each cell that is a fact, by the cell's key. Only the assumptions have values yet."""

    def __init__(self, forecast: CashForecast, known: Mapping[str, float]) -> None:
        """`known` has the results of any earlier calculation, which the formulas are then held to."""
        self._forecast, self._known, self._money = forecast, known, forecast.currency
        self._months = range(1, forecast.months + 1)
        self.facts: dict[str, Fact] = {}
        self.sheets = [self._assumptions(), self._by_month()]

    def _ref(self, measure: str, month: int | None = None, **labels: str) -> Ref:
        return Ref(self._forecast.fact(measure, "", "", month, **labels).id)

    def _result(self, fact: Fact, definition: str, formula: Term) -> Cell:
        self.facts[fact.id] = replace(fact, definition=definition)
        decimals = None if fact.unit == "months" else 0
        return Cell(self._known.get(fact.id), formula, fact.id, fact.unit, decimals=decimals)

    def _sheet(self, name: str, title: str, about: str, header: list[str], rows: list[list[Cell]]) -> Sheet:
        if case := self._forecast.case:
            name, title = f"{name}, {case}", f"{title}: {case}"
        return Sheet(name, title, about, header, rows)

    def _assumptions(self) -> Sheet:
        forecast, money, start = self._forecast, self._money, self._forecast.month(0)
        rows = [
            heading("What is assumed", 4),
            self._choice("revenue_growth", "Monthly revenue growth", "%", forecast.revenue_growth),
            self._choice("cost_growth", "Monthly growth of other costs", "%", forecast.cost_growth),
            self._choice("cost_of_sales_share", "Cost of sales as a share of revenue", "%", forecast.cost_of_sales),
            *(row for event in forecast.events for row in self._event_choices(event)),
            [],
            heading(f"Where it starts, in {start}", 4),
            self._choice("starting_cash", "Starting cash", money, forecast.cash),
            self._choice("starting_revenue", "Starting revenue", money, forecast.revenue),
            self._choice("starting_other_costs", "Starting other costs", money, forecast.other_costs),
            [],
            heading("What follows", 4),
            *self._outcome(),
        ]
        about = "Change a yellow cell, and the forecast and its runway follow."
        header = ["Item", "Value", "Unit", "Basis"]
        return self._sheet("Assumptions", "Assumptions of the cash forecast", about, header, rows)

    def _choice(self, measure: str, name: str, unit: str, assumption: Assumption, **labels: str) -> list[Cell]:
        fact = self._forecast.fact(measure, name, unit, None, **labels)
        self.facts[fact.id] = replace(fact, value=assumption.value, definition=assumption.basis)
        decimals = 2 if unit == "%" and round(assumption.value, 1) != assumption.value else None
        value = Cell(assumption.value, key=fact.id, unit=unit, look=Look.CHOICE, decimals=decimals)
        return [Cell(labels.get("event", name)), value, Cell(unit), Cell(assumption.basis, look=Look.PROSE)]

    def _event_choices(self, event: Event) -> Iterator[list[Cell]]:
        name, amount = event.kind.replace("_", " ").capitalize(), Assumption(event.amount, EVENTS[event.kind])
        yield self._choice(event.kind, name, self._money, amount, event=event.name)
        month = Cell(event.month, key=self._ref("month", event=event.name).key, look=Look.CHOICE)
        said = f"Month {event.month} of the forecast is {self._forecast.month(event.month)}."
        yield [Cell("In month", look=Look.PART), month, Cell(), Cell(said, look=Look.PROSE)]

    def _outcome(self) -> Iterator[list[Cell]]:
        forecast, last, ref = self._forecast, self._forecast.months, self._ref
        covered = total(ref("covered", month) for month in self._months)
        one_offs = [ref("event", last, event=one.name) for one in forecast.events if one.kind == EventKind.ONE_OFF_COST]
        burn = total([ref("net_burn", last)], less=one_offs)
        beyond = when(burn, ">", 0, covered + ref("cash", last) / burn, Words(NO_END))
        runway = when(ref("covered", last), "<", 1, covered, beyond)
        lowest = call("MIN", *(ref("cash", month) for month in self._months))
        burnt = total(ref("net_burn", month) for month in self._months)
        for fact, definition, formula in (
            (forecast.fact("runway", "Runway", "months"), RUNWAY, runway),
            (forecast.fact("lowest_cash", "Lowest cash", self._money), "The lowest closing cash of any month.", lowest),
            (forecast.fact("total_burn", "Total burn", self._money), "The net burn of all its months.", burnt),
        ):
            value = self._result(fact, definition, formula)
            yield [Cell(fact.name), value, Cell(fact.unit), Cell(definition, look=Look.PROSE)]
        closing = Cell(formula=ref("cash", last), unit=self._money, decimals=0)
        yield [Cell(f"Cash at the end of {forecast.month(last)}"), closing, Cell(self._money)]

    def _by_month(self) -> Sheet:
        forecast, ref = self._forecast, self._ref
        costs = [event for event in forecast.events if event.kind != EventKind.FUNDING]
        funding = [event for event in forecast.events if event.kind == EventKind.FUNDING]

        def before(measure: str, month: int) -> Ref:
            return ref(measure, month - 1) if month > 1 else ref(f"starting_{measure}")

        def grown(measure: str, rate: str) -> Callable[[int], Term]:
            return lambda month: before(measure, month) * (ref(rate) + 1)

        def cost_of_sales(month: int) -> Term:
            return ref("revenue", month) * ref("cost_of_sales_share")

        def all_costs(month: int) -> Term:
            own = [ref("event", month, event=event.name) for event in costs]
            return total([ref("cost_of_sales", month), ref("other_costs", month), *own])

        def closing(month: int) -> Term:
            left = ref("opening", month) - ref("burnt", month)
            return left + total(ref("event", month, event=event.name) for event in funding) if funding else left

        rows = [
            [Cell("Month"), *(Cell(month, key=ref("month", month).key) for month in self._months)],
            self._facts_row("revenue", grown("revenue", "revenue_growth")),
            in_look(Look.PART, self._facts_row("cost_of_sales", cost_of_sales)),
            in_look(Look.PART, self._facts_row("other_costs", grown("other_costs", "cost_growth"))),
            *map(self._event_row, costs),
            in_look(Look.TOTAL, self._facts_row("total_costs", all_costs)),
            in_look(Look.TOTAL, self._facts_row("net_burn", lambda m: ref("total_costs", m) - ref("revenue", m))),
            [],
            self._working("Opening cash", "opening", lambda month: before("cash", month)),
            in_look(Look.PART, self._working("Less: net burn", "burnt", lambda month: ref("net_burn", month))),
            *map(self._event_row, funding),
            in_look(Look.TOTAL, [Cell("Closing cash"), *self._facts_row("cash", closing)[1:]]),
            [],
            self._working("Part of the month that cash covers", "covered", self._covered, is_money=False),
            in_look(Look.TOTAL, [Cell("Runway, in months"), Cell(formula=ref("runway"), unit="months")]),
        ]
        header = [self._money or "Line", *(column_name(forecast.month(month)) for month in self._months)]
        about = "Every amount is a formula over the assumptions. None is measured."
        return self._sheet("Forecast", f"Cash forecast to {forecast.month(forecast.months)}", about, header, rows)

    def _covered(self, month: int) -> Term:
        """Once cash has run out, later funding is too late."""
        opening, closing = self._ref("opening", month), self._ref("cash", month)
        own = when(closing, ">=", 0, 1, when(opening, ">", 0, opening / (opening - closing), 0))
        return when(self._ref("covered", month - 1), "<", 1, 0, own) if month > 1 else own

    def _facts_row(self, measure: str, formula: Callable[[int], Term]) -> list[Cell]:
        name, definition = MONTHLY[measure]
        facts = {month: self._forecast.fact(measure, name, self._money, month) for month in self._months}
        return [Cell(name), *(self._result(fact, definition, formula(month)) for month, fact in facts.items())]

    def _working(
        self, name: str, measure: str, formula: Callable[[int], Term], *, is_money: bool = True, **labels: str
    ) -> list[Cell]:
        """A row that is no fact."""
        unit, decimals = (self._money, 0) if is_money else ("", 2)
        keys = {month: self._ref(measure, month, **labels).key for month in self._months}
        return [Cell(name), *(Cell(None, formula(month), key, unit, decimals=decimals) for month, key in keys.items())]

    def _event_row(self, event: Event) -> list[Cell]:
        amount, first = self._ref(event.kind, event=event.name), self._ref("month", event=event.name)
        is_monthly = event.kind == EventKind.MONTHLY_COST

        def paid(month: int) -> Term:
            return when(self._ref("month", month), ">=" if is_monthly else "=", first, amount, 0)

        name = f"Plus: {event.name}" if event.kind == EventKind.FUNDING else event.name
        return in_look(Look.PART, self._working(name, "event", paid, event=event.name))
