"""A P&L gives the same lines however it is laid out."""

# ruff: noqa: E501

import random

import pytest

from agent.documents.metrics.amounts import whole
from tests.support.exports import company, values

HEAD = "Line,Sep 2026,Oct 2026\n"
LAYOUTS = {
    "sums below": HEAD + "Fees,700,800\nSetup,90,200\nTotal revenue,790,1000\nHosting,210,250\nGross profit,580,750\nPay,850,900\nRent,45,50\nNet income,-315,-200\n",
    "sums above": HEAD + "Revenue,790,1000\nFees,700,800\nSetup,90,200\nDirect,210,250\nHosting,190,220\nSupport,20,30\nGross profit,580,750\nRunning,895,950\nPay,850,900\nRent,45,50\nBottom,-315,-200\n",
    "costs as negatives": HEAD + "Revenue,790,1000\nHosting,-210,-250\nGross profit,580,750\nPay,-850,-900\nRent,-45,-50\nNet income,-315,-200\n",
    "a loss as a positive": HEAD + "Revenue,790,1000\nHosting,210,250\nGross profit,580,750\nPay,850,900\nRent,45,50\nNet loss,315,200\n",
    "an unknown language": "Rivi,202608,202609,202610\nMyynti,500,790,1000\nOstot,-170,-210,-250\nKate,330,580,750\nPalkat,-820,-850,-900\nRent,-40,-45,-50\nKulut,-1030,-1105,-1200\nTulos,-530,-315,-200\n",
    "labels last": "Sep 2026,Oct 2026,Line\n790,1000,Revenue\n210,250,Hosting\n580,750,Gross profit\n850,900,Pay\n45,50,Rent\n-315,-200,Net income\n",
    "only headings": HEAD + "Income,,\nFees,700,800\nSetup,90,200\nCost of sales,,\nHosting,210,250\nExpenses,,\nPay,850,900\nRent,45,50\n",
    "periods down the side": "Month,Revenue,COGS,Rent,Net income\n2026-09,790,210,45,-315\n2026-10,1000,250,50,-200\n",
    "one month in the title": "Profit and loss for October 2026\n\nAccount,Amount\nRevenue,1000\nHosting,250\nGross profit,750\nPay,900\nRent,50\nNet profit,-200\n",
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_lines(tmp_path, layout):
    with company(tmp_path, {"pnl.csv": LAYOUTS[layout]}) as books:
        assert values(books, "revenue", "gross_margin", "net_income", "rent") == [1000, 75, -200, 50]


@pytest.mark.parametrize(("cost", "printed"), [(18_353, "81.6%"), (18_347, "81.7%"), (18_746, "81.3%")])
def test_a_margin_is_rounded_once(tmp_path, cost, printed):
    statement = f"Line,Oct 2026\nRevenue,100000\nHosting,{cost}\nGross profit,{100_000 - cost}\n"
    with company(tmp_path, {"pnl.csv": statement}) as books:
        assert whole(*values(books, "gross_margin"), "%") == printed


def test_a_line_outside_the_result_has_no_currency_and_no_scale(tmp_path):
    content = "In thousands of EUR\n\n" + LAYOUTS["sums below"] + "Headcount,13,14\n"
    with company(tmp_path, {"pnl.csv": content}) as books:
        facts = {fact.measure: (fact.value, fact.unit) for fact in books.facts([books.latest_period()])}
    assert (facts["rent"], facts["headcount"]) == ((50_000, "EUR"), (14, ""))


def test_an_earlier_result_is_not_taken_for_net_income(tmp_path):
    with company(tmp_path, {"pnl.csv": LAYOUTS["sums below"].replace("Net income", "EBITDA")}) as books:
        assert values(books, "net_income", "ebitda") == [None, -200]
        assert "a line for net income" in books.missing(books.latest_period())["net_income"]


def test_months_with_no_year_are_a_question(tmp_path):
    with company(tmp_path, {"pnl.csv": LAYOUTS["sums below"].replace(" 2026", "")}) as books:
        assert values(books, "revenue") == [None] and "Which year" in books.doubts[0].text


def test_random_figures_by_month_are_no_statement(tmp_path):
    chance = random.Random(3)
    rows = (",".join([f"Site {n}", *(str(chance.randrange(900)) for _ in range(3))]) for n in range(30))
    with company(tmp_path, {"visits.csv": "Site,Aug 2026,Sep 2026,Oct 2026\n" + "\n".join(rows)}) as books:
        assert books.tables[0].reading.kind == "list" and books.latest_period() is None
