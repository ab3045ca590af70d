"""What the update says of figures that the sample company does not have."""

from datetime import date

import pytest

from agent.documents import figures
from agent.documents.facts import Fact
from agent.documents.metrics.amounts import rounded
from agent.documents.metrics.comparisons import Facts, with_comparisons
from agent.documents.metrics.fact_table import as_table
from agent.documents.periods import Period
from agent.documents.update.parts import FROM_FACTS
from agent.documents.update.review import Review

JANUARY = Period(date(2027, 1, 1), 1)
NAMES = {"mrr": "MRR", "net_burn": "Net burn", "net_income": "Net income", "cash": "Cash", "runway": "Runway"}


def fact(measure, value, unit="EUR", period="2027-01", **fields):
    return Fact(measure, period, value, unit, name=NAMES[measure], **fields)


def before(measure, value, unit="EUR"):
    return fact(measure, value, unit, "2026-12")


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        (
            [fact("mrr", 9_000), before("mrr", 10_000)],
            "€9.0K at the end of January, down 10.0% from €10.0K in December.",
        ),
        ([fact("mrr", 500), before("mrr", 500.1)], "MRR was €500 at the end of January, level with December."),
        ([fact("mrr", 500), before("mrr", 0)], "up from €0 in December"),
        ([fact("mrr", 52_340, "")], "MRR was 52,340 at the end"),
        ([fact("mrr", 5_200, "CHF")], "There are no figures for December"),
        ([fact("net_burn", -4_100), before("net_burn", 2_000)], "took in €4.1K more cash than we spent"),
        ([fact("net_burn", -4_100), fact("cash", 80_000)], "does not give MRR, revenue or net income for January."),
        ([fact("net_burn", 4_100), before("net_burn", -2_000)], "against a net inflow of €2.0K"),
        ([fact("net_income", 1_250_000), before("net_income", -300)], "net profit of €1.25M"),
        ([fact("runway", 7.04, "months"), before("runway", 9, "months")], "7.0 months, which is less than a year"),
        (
            [fact("mrr", 2_100, unit, labels={"currency": unit}) for unit in ("USD", "GBP")],
            "MRR was $2.1K and £2.1K, with no exchange rate",
        ),
    ],
)
def test_it_is_said_plainly_and_every_figure_has_a_source(facts, said):
    compared = with_comparisons(facts, JANUARY)
    text = "\n\n".join(write(Review(JANUARY, Facts(compared))).text for write in FROM_FACTS.values())
    assert said in text
    evidence = figures.Evidence()
    evidence.add_result(as_table(compared, [])._asdict(), label="Company metrics", origin="the exports")
    assert [figure.text for figure in figures.check(text, evidence) if figure.status != "sourced"] == []


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (999.4, "USD", "$999"),
        (49.5, "USD", "$49.50"),
        (999_970, "USD", "$1.00M"),
        (-107_052, "GBP", "-£107.1K"),
        (3.2e9, "JPY", "3.20B JPY"),
        (-0.01, "%", "0.0%"),
        (12_345, "", "12,345"),
    ],
)
def test_values_are_rounded_as_people_write_them(value, unit, text):
    assert rounded(value, unit) == text
