"""A forecast once it is calculated: its facts, and what it says in words."""

from dataclasses import replace
from typing import Any

from agent.documents.facts import Fact
from agent.documents.forecast.limits import EventKind
from agent.documents.forecast.model import Assumption, CashForecast
from agent.documents.forecast.sheets import MONTHLY, ForecastSheets
from agent.documents.metrics.amounts import rounded, shown, whole
from agent.documents.metrics.forecasts import forecast_facts
from agent.documents.metrics.history import packed
from agent.documents.metrics.result import ForecastResult, MetricResult
from agent.documents.metrics.wording import in_a_sentence
from agent.documents.workbook.calculating import calculate
from agent.documents.workbook.sheets import Sheet
from agent.errors import InputError
from agent.run.stored import from_json, to_json

NAME = "Cash forecast"
FARTHEST = 120  # months of runway, beyond which no date is given
EVENT_WORDS = {
    EventKind.MONTHLY_COST: "costs {} a month from",
    EventKind.ONE_OFF_COST: "costs {} once, in",
    EventKind.FUNDING: "brings {} in",
}


def result_of(forecast: CashForecast) -> MetricResult:
    """Blocking. It has none of the company's own facts yet."""
    facts, money, last = _calculated(forecast), forecast.currency, forecast.months

    def found(measure: str, month: int | None = None) -> Fact | None:
        return facts.get(forecast.fact(measure, "", "", month).id)

    rows = [
        [forecast.month(month).code, *(fact.value for measure in MONTHLY if (fact := found(measure, month)))]
        for month in range(1, last + 1)
    ]
    headlines = [found("runway"), *(found(measure, last) for measure in ("cash", "revenue", "net_burn"))]
    headlines += [found("revenue_growth"), found("cost_growth")]
    name = f"{NAME}, {forecast.case}" if forecast.case else NAME
    summary, assumptions = _summary(forecast, rows, found("runway")), _assumptions(forecast)
    own = ForecastResult(
        model=to_json(forecast),
        facts=packed(facts.values()),
        headlines=[fact.id for fact in headlines if fact],
        basis=f"{name}: {_assumptions(forecast, with_basis=True)}",
        sheet=_sheet(forecast, rows, list(facts.values())),
    )
    return MetricResult(
        statement=f"{name}: {summary} {assumptions}",
        summary=f"{summary} {assumptions}",
        name=name,
        period=str(forecast.month(0)),
        previous="",
        definition="Revenue, costs and cash by month, worked out from assumptions.",
        unit=money,
        left_out="",
        notes=[],
        incomplete=[],
        missing={},
        sql=f"-- {name}",
        groups=["month"],
        columns=["month", *(title for title, _ in MONTHLY.values())],
        rows=rows,
        facts=[],
        measures=[],
        forecast=own,
    )


def sheets_of(result: MetricResult) -> list[Sheet]:
    """For the workbook, whose formulas must give the facts that the run had."""
    known = {fact.id: fact.value for fact in forecast_facts(result)}
    return ForecastSheets(from_json(CashForecast, result["forecast"]["model"]), known).sheets


def _calculated(forecast: CashForecast) -> dict[str, Fact]:
    """A runway with no end is no fact."""
    declared = ForecastSheets(forecast, {})
    calculated = calculate(declared.sheets)
    if calculated.faults:
        raise InputError("The forecast's numbers grow too large to calculate. Give lower rates, or fewer months.")
    growth, costs = (shown(one.value, "%") for one in (forecast.revenue_growth, forecast.cost_growth))
    source = f"a forecast's assumptions, such as that revenue grows {growth} and other costs {costs} a month"
    return {
        key: replace(fact, value=round(value, 2), source=source)
        for key, fact in declared.facts.items()
        if isinstance(value := calculated.value_of(key), int | float)
    }


def _summary(forecast: CashForecast, rows: list[list[Any]], runway: Fact | None) -> str:
    end, cash = forecast.month(forecast.months), rounded(rows[-1][-1], forecast.currency)
    closing = f"Forecast cash is {cash} at the end of {end}."
    if runway is None:
        return f"{closing} By then revenue covers the costs, so in this forecast cash does not run out."
    lasts = f"Forecast runway is {whole(runway.value, runway.unit)}"
    short = next((month for month, row in enumerate(rows, 1) if row[-1] < 0), None)
    if short:
        return f"{lasts}: cash runs out in {forecast.month(short)}. {closing}"
    out = forecast.month(int(runway.value) + 1) if runway.value <= FARTHEST else None
    return f"{closing} {lasts}, if burn then stays as it is{f': cash runs out in {out}' if out else ''}."


def _assumptions(forecast: CashForecast, *, with_basis: bool = False) -> str:
    money = forecast.currency

    def said(words: str, assumption: Assumption, unit: str) -> str:
        value = shown(assumption.value, unit) if unit == "%" else whole(assumption.value, unit)
        basis = f" ({in_a_sentence(assumption.basis).rstrip('.')})" if with_basis and not assumption.is_given else ""
        return words.format(value) + basis

    parts = [
        said("monthly revenue growth of {}", forecast.revenue_growth, "%"),
        said("monthly growth of other costs of {}", forecast.cost_growth, "%"),
        said("cost of sales of {} of revenue", forecast.cost_of_sales, "%"),
        said("starting cash of {}", forecast.cash, money),
        said("starting revenue of {}", forecast.revenue, money),
        said("starting other costs of {}", forecast.other_costs, money),
    ]
    events = [
        f"{one.name} {EVENT_WORDS[one.kind].format(whole(one.amount, money))} {forecast.month(one.month)}"
        for one in forecast.events
    ]
    also = f" It also assumes: {'; '.join(events)}." if events else ""
    return f"It assumes {', '.join(parts[:-1])} and {parts[-1]}.{also}"


def _sheet(forecast: CashForecast, rows: list[list[Any]], facts: list[Fact]) -> str:
    example = forecast.fact("cash", "", "", forecast.months).id
    undated = [fact for fact in facts if not fact.period]
    return "\n".join(
        [
            f"Cite each figure of the forecast, and say that it is one. An id is such as {example}.",
            f"month: {', '.join(MONTHLY)}",
            *(f"{code}: {', '.join(whole(value, '') for value in values)}" for code, *values in rows),
            *(f"{fact.id} = {whole(fact.value, fact.unit)}. {fact.definition}" for fact in undated),
        ]
    )
