import random
from datetime import date

import pytest

from agent.documents.metrics.wording import definition
from agent.documents.periods import latest_period, parse_period, periods_in
from agent.errors import InputError
from agent.tools import MeasureTool, QueryDataTool
from agent.tools.context import ToolContext, using
from tests.support.tables import given

# A payments export as the dashboard saves it, and as the API gives it.
DASHBOARD = """\
id,Created date (UTC),Amount,Amount Refunded,Currency,Captured,Converted Amount,Converted Amount Refunded,Converted Currency,Status,Interval
ch_1,2026-04-02 10:00:00,50.00,0.00,usd,true,50.00,0.00,usd,Paid,month
ch_2,2026-07-03 10:00:00,"1,200.00",0.00,usd,true,"1,200.00",0.00,usd,Paid,year
ch_3,2026-08-04 10:00:00,100.00,0.00,usd,false,100.00,0.00,usd,Failed,month
ch_4,2026-09-05 10:00:00,100.00,100.00,usd,true,100.00,100.00,usd,Refunded,month
ch_5,2026-09-30 23:59:00,100.00,25.50,usd,true,100.00,25.50,usd,Partially refunded,month
ch_6,2026-09-06 10:00:00,80.00,0.00,eur,true,88.00,0.00,usd,Paid,month
ch_7,2026-10-01 00:00:00,999.00,0.00,usd,true,999.00,0.00,usd,Paid,month
"""  # noqa: E501
API = """\
id,amount,amount_refunded,currency,status
ch_1,4900,0,usd,succeeded
ch_2,4900,900,usd,succeeded
ch_3,9900,0,usd,failed
ch_4,9900,0,usd,pending
ch_5,5000,0,jpy,succeeded
"""


@pytest.fixture
def run(tmp_path):
    async def run(content, tool=MeasureTool, by_model=False, **arguments):
        inputs = (given(tmp_path, "payments.csv", content),)
        with using(ToolContext(tmp_path / "out", tmp_path / "cache", inputs, by_model=by_model)):
            result = await tool().execute(**arguments)
        return result.output if result.success else result.error

    return run


async def test_revenue_allows_for_failures_refunds_currencies_and_the_period(run):
    output = await run(DASHBOARD, statistic="sum", column="Amount", period="Q3 2026")
    assert output["rows"] == [["USD", 1274.5, 50, 2449.0], ["EUR", 80, None, None]]
    for told in ("Status is Failed", "less Amount Refunded", "annual plans count in full", "no conversion", "Q3 2026"):
        assert told in definition(output)


async def test_converted_amounts_give_one_total(run):
    output = await run(DASHBOARD, statistic="sum", column="Converted Amount", period="2026-09")
    assert (output["rows"][0][0], output["unit"]) == (162.5, "USD")


async def test_recurring_revenue_spreads_an_annual_plan(run):
    output = await run(DASHBOARD, statistic="recurring", column="Converted Amount", period="Q3 2026")
    assert output["rows"][0][0] == 1200 / 12 + 74.5 + 88


async def test_cents_are_converted_except_in_currencies_that_have_none(run):
    output = await run(API, statistic="sum", column="amount")
    assert dict(output["rows"]) == {"USD": 89, "JPY": 5000}
    assert "cents (assumed)" in output["definition"]
    assert dict((await run(API, statistic="sum", column="amount", amounts_in="units"))["rows"])["USD"] == 8900


async def test_averages_and_customers_leave_out_failed_payments_too(run):
    assert dict((await run(API, statistic="mean", column="amount"))["rows"])["USD"] == 49
    assert (await run(API, statistic="count_distinct", column="id"))["rows"] == [[3]]


async def test_a_small_rate_keeps_its_digits_and_a_period_needs_dates(run):
    assert (await run("rate\n0.004\n0.005\n", statistic="mean", column="rate"))["rows"] == [[0.0045]]
    assert "no column of dates" in await run(API, statistic="count", period="Q3 2026")


async def test_an_answer_about_cents_leaves_other_money_alone(tmp_path):
    inputs = (given(tmp_path, "invoices.csv", "amount\n4100.50\n4300.25\n"),)
    with using(ToolContext(tmp_path / "out", tmp_path / "cache", inputs, amounts_in="cents")):
        assert (await MeasureTool().execute(statistic="sum", column="amount")).output["rows"] == [[8400.75]]


async def test_a_models_chart_of_converted_amounts_is_drawn(run, tmp_path):
    spec = {"statistic": "sum", "column": "Converted Amount", "per": "month", "chart": "revenue.png"}
    assert (await run(DASHBOARD, by_model=True, **spec))["chart"] == "revenue.png"
    assert (tmp_path / "out" / "revenue.png").read_bytes().startswith(b"\x89PNG")


async def test_a_models_plain_sum_is_refused_and_a_users_is_not(run):
    sql = "select sum(amount) from payments"
    refusal = await run(API, QueryDataTool, by_model=True, sql=sql)
    assert all(trap in refusal for trap in ("failed", "amount_refunded", "JPY, USD", "cents"))
    assert (await run(API, QueryDataTool, sql=sql))["rows"] == [[34600]]
    renamed = "with p as (select amount as paid from payments) select sum(paid) from p"
    assert "would mislead" in await run(API, QueryDataTool, by_model=True, sql=renamed)
    only_filtered = "select sum(1) from payments where amount > 0"
    assert (await run(API, QueryDataTool, by_model=True, sql=only_filtered))["rows"] == [[5]]
    careful = "select currency, sum(amount - amount_refunded) / 100 from payments where status = 'succeeded' group by 1"
    assert ["usd", 89] in (await run(API, QueryDataTool, by_model=True, sql=careful))["rows"]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ({"statistic": "sum", "column": "Amount", "period": "Q1 2027"}, "runs from 2026-04-02 to 2026-10-01"),
        ({"statistic": "count", "period": "Q1 2027"}, "No rows"),
        ({"statistic": "mean", "column": "Status"}, "holds text"),
        ({"statistic": "share", "column": "Status", "value": "Payed"}, "Did you mean 'Paid'?"),
        ({"statistic": "count", "period": "soon"}, "Q3 2026"),
        ({"sql": "select 1"}, "name and definition"),
    ],
)
async def test_what_the_data_cannot_support_is_said(run, arguments, told):
    assert told in await run(DASHBOARD, **arguments)


async def test_names_and_values_from_a_file_stay_text_in_the_query(run):
    content = '"a""; --",n\nit\'s,1\nit\'s,3\nother,5\n'
    where = [{"column": 'a"; --', "value": "it's"}]
    assert (await run(content, statistic=["mean", "max"], column="n", where=where))["rows"][0][1] == 2


def test_every_spelling_of_a_period_reads_back():
    chance = random.Random(5)
    for _ in range(200):
        day = date(chance.randint(1990, 2099), chance.randint(1, 12), 1)
        quarter = (day.month + 2) // 3
        months = [f"{day:%Y-%m}", f"{day:%B %Y}", f"{day:%b. %Y}".upper()]
        quarters = [f"Q{quarter} {day.year}", f"{day.year}-q{quarter}", f"q{quarter} of {day.year}"]
        for spelling in months + quarters:
            period = parse_period(f"the update for {spelling}.")
            assert period.start <= day < period.end
            assert (period.months, parse_period(period), period.previous.end) == (
                1 if spelling in months else 3,
                period,
                period.start,
            )


def test_a_day_is_no_period_and_two_periods_are_not_one():
    assert periods_in("on 2026-09-14 or 3 May 2026") == {}
    assert str(latest_period(date(2026, 9, 29), 3)) == "Q3 2026"
    assert str(latest_period(date(2026, 9, 14), 3)) == "Q2 2026"
    with pytest.raises(InputError):
        parse_period("Q1 2026 or Q2 2026")
