"""`forecast` on numbers that are given, and the figure check on what it gives."""

import re

import pytest

from agent.documents import figures
from agent.documents.facts import Fact, Scenario, Standing
from agent.documents.metrics.forecasts import forecast_facts
from agent.documents.periods import parse_period
from agent.run.documents import Citation
from agent.tools.forecast import ForecastTool

START = {"period": "2026-10", "currency": "USD", "cash": 500_000, "revenue": 40_000, "costs": 90_000}


def event(kind, amount, month, name="Event"):
    return {"name": name, "kind": kind, "amount": amount, "month": month}


async def values(**given):
    result = await ForecastTool().execute(**START | given)
    assert result.error is None
    return {fact.id.removesuffix(":forecast"): fact.value for fact in forecast_facts(result.output)}


async def test_its_months_follow_from_its_assumptions():
    events = [event("monthly_cost", 8_000, "2027-01", "Hire"), event("one_off_cost", 5_000, "2026-12", "Audit")]
    found = await values(
        months=6, revenue_growth_percent=10, cost_growth_percent=2, cost_of_sales_percent=25, events=events
    )
    cash = 500_000
    for month in range(1, 7):
        cash += 0.75 * 40_000 * 1.1**month - 80_000 * 1.02**month - 8_000 * (month >= 3) - 5_000 * (month == 2)
    assert found["cash@2027-04"] == pytest.approx(cash, abs=0.01)
    assert found["total_burn"] == pytest.approx(500_000 - cash, abs=0.01)


@pytest.mark.parametrize(
    ("given", "months"),
    [
        ({"cash": 525_000}, 10.5),
        ({"months": 3}, 10),  # beyond its end
        ({"months": 3, "events": [event("one_off_cost", 100_000, "2027-01")]}, 8),  # which is not paid again
        ({"events": [event("funding", 1_000_000, "2027-03")]}, 30),
        ({"cash": 125_000, "events": [event("funding", 1_000_000, "2027-03")]}, 2.5),  # too late
        ({"cash": -1}, 0),
        ({"revenue_growth_percent": 20}, None),
        ({"costs": 40_000}, None),
    ],
)
async def test_runway_is_the_time_until_cash_first_runs_out(given, months):
    assert (await values(**given)).get("runway") == months


@pytest.mark.parametrize("months", [3, 12])
@pytest.mark.parametrize("cash", [500_000, 525_000])
async def test_the_month_that_cash_runs_out_is_named_within_the_forecast_or_beyond_it(cash, months):
    result = await ForecastTool().execute(**START | {"cash": cash, "months": months})
    assert "cash runs out in September 2027" in result.output["summary"]


@pytest.mark.parametrize(
    ("given", "fix"),
    [
        ({"cash": None}, "Give `cash`"),
        ({"costs": None}, "Give `costs` or `net_burn`, or add"),
        ({"net_burn": 1}, "not both"),
        ({"cash": float("nan")}, "finite"),
        ({"revenue": None, "revenue_growth_percent": 5}, "Give `revenue`"),
        ({"costs": 1, "cost_of_sales_percent": 50}, "less than the cost of sales"),
        ({"events": [event("funding", 1, "2030-01")]}, "from November 2026 to October 2027"),
        ({"events": [event("funding", 1, "2027-01")] * 2}, "a name of its own"),
    ],
)
async def test_what_cannot_be_forecast_says_what_to_give(given, fix):
    arguments = {name: value for name, value in (START | given).items() if value is not None}
    assert fix in (await ForecastTool().execute(**arguments)).error


async def test_a_forecast_is_assumed_where_it_is_meant_and_never_passes_for_the_present_or_the_plan():
    facts = forecast_facts((await ForecastTool().execute(**START, revenue_growth_percent=3)).output)
    assert {(fact.scenario, fact.standing) for fact in facts} == {(Scenario.FORECAST, Standing.ASSUMED)}
    evidence = figures.Evidence(period=parse_period("2026-10"))
    evidence.add_forecast(facts)
    evidence.add_facts([Fact("cash", "2026-10", 500_000, "USD", name="Cash")])
    evidence.add_facts([Fact("revenue", "2026-11", 45_000, "USD", Scenario.PLAN, name="Revenue")])

    def verdicts(text):
        citations = []
        while cited := re.search(r"\[(.*?)\]\((.*?)\)", text):
            citations.append(Citation(cited.start(), cited.start() + len(cited[1]), cited[2]))
            text = text.replace(cited[0], cited[1])
        return " ".join(figure.verdict for figure in figures.check(text, evidence, citations))

    wanted = {
        "Cash ends at [$451.2K](cash@2026-11:forecast).": "assumed",
        "Cash falls from $500K to $451.2K by November 2026.": "verified assumed",
        "We forecast revenue of $41.2K in November 2026.": "assumed",
        "Cash is [$451.2K](cash@2026-11:forecast) in June 2027.": "contradicted",
        "Forecast cash is $480K at the end of November 2026.": "contradicted",
        "Cash is $451.2K.": "contradicted",
        "The plan for November revenue is $41.2K.": "contradicted",
        "Our target is cash of $480K in November 2026.": "proposed",
    }
    assert {text: verdicts(text) for text in wanted} == wanted
