"""What `measure` makes of a column of money, by its table's reading."""

# ruff: noqa: E501

import pytest

from agent.tools import MeasureTool
from agent.tools.context import ToolContext, using
from tests.support.tables import given

Q3 = {"period": "Q3 2026"}
RECURRING = Q3 | {"statistic": "recurring"}
SUBSCRIPTIONS = """\
Account ID,Cycle,Unit price,Seats,State,Started,Cancelled on
a,monthly,10.00,3,active,2026-01-15,
b,annual,240.00,1,active,2025-03-14,
c,monthly,50.00,1,cancelled,2026-02-15,2026-09-20
d,monthly,70.00,1,cancelled,2026-02-15,2026-10-20
e,monthly,90.00,1,trial,2026-09-25,
"""
CASES = {
    "a word inside a category": ("category,sales\nTrial sizes,9.50\nOpen plan,1.00\n", "sales", {}, [[10.5]]),
    "a status of something else": ("Total,Payment status,Delivery status\n4.00,paid,completed\n6.00,paid,pending\n", "Total", {}, [[10]]),
    "a status by its values": ("Amount,Stage\n5.00,Settled\n7.00,Refused\n1.00,Settled\n", "Amount", {}, [[6]]),
    "a status named like an interval": ("Customer,Amount,Billing\na,5.00,paid\nb,7.00,failed\n", "Amount", {}, [[5]]),
    "one payment a customer": ("Customer,Amount,Status\na,5.00,paid\nb,7.00,failed\n", "Amount", {}, [[5]]),
    "a failure in other words": ("Price,Status\n10.00,Shipped\n20.00,Cancelled by user\n", "Price", {}, [[10]]),
    "a project's status": ("Fee,Status\n10.00,Green\n20.00,Amber\n", "Fee", {}, [[30]]),
    "a state that is a place": ("Amount,State\n5.00,OK\n7.00,TX\n1.00,CA\n", "Amount", {}, [[13]]),
    "a direction": ("Date,Amount,Dr/Cr\n2026-07-01,90.00,CR\n2026-07-02,40.00,DR\n", "Amount", {}, [[50]]),
    "a kind of card": ("Customer,Amount,Funding\na,90.00,credit\nb,40.00,debit\n", "Amount", {}, [[130]]),
    "signs from the balance": ("Date,Text,Amount,Balance\n2026-07-01,In,5.00,105.00\n2026-07-02,Out,20.00,85.00\n2026-07-03,In,1.00,86.00\n", "Amount", {}, [[-14]]),
    "an order's total on each line": ("Order ID,Order Total,Item Price\n1,30.00,10.00\n1,30.00,20.00\n2,5.00,5.00\n", "Order Total", {}, [[35]]),
    "a line's price": ("Order ID,Order Total,Item Price\n1,30.00,10.00\n1,30.00,20.00\n2,5.00,5.00\n", "Item Price", {}, [[35]]),
    "a ledger's types": ("Type,Gross\nCard Payment,100.00\nGeneral Withdrawal,-90.00\nPayment Refund,-10.00\n", "Gross", {}, [[90]]),
    "a transfer that is a way to pay": ("Type,Amount\nCard payment,10.00\nWire transfer,20.00\n", "Amount", {}, [[30]]),
    "a currency in the name": ("Original Currency,Original Amount,Amount (GBP)\nUSD,50.00,39.00\nEUR,30.00,26.00\n", "Amount (GBP)", {}, [[65]]),
    "currencies as signs": ("Item,Cost,Unit\nInk,20.00,€\nPens,10.00,£\n", "Cost", {}, [["EUR", 20], ["GBP", 10]]),
    "the invoice's date": ("Due,Issued,Amount\n2026-10-02,2026-09-02,5.00\n2026-09-03,2026-06-04,7.00\n", "Amount", Q3, [[5]]),
    "months across": ("Item,Jul 2026,Aug 2026,Sep 2026,Oct 2026,Total\nInk,1,2,4,8,15\nPens,10,30,20,70,130\n", "Total", Q3, [[67]]),
    "a term in months": ("Date,Amount,Term (months)\n2026-09-02,1200.00,12\n2026-09-03,40.00,1\n", "Amount", RECURRING, [[140]]),
    "two years": ("Date,Amount,Interval\n2026-09-02,2400.00,2 years\n2026-09-03,40.00,month\n", "Amount", RECURRING, [[140]]),
    "subscriptions": (SUBSCRIPTIONS, "Unit price", RECURRING, [[30 + 20 + 70, 170, -29.4]]),
}  # fmt: skip


async def measured(folder, content, **arguments):
    with using(ToolContext(folder / "out", folder / "cache", (given(folder, "t.csv", content),))):
        result = await MeasureTool().execute(**{"statistic": "sum"} | arguments)
    return result.output or result.error


@pytest.mark.parametrize("case", CASES)
async def test_a_sum_goes_by_the_reading(tmp_path, case):
    content, column, more, rows = CASES[case]
    assert (await measured(tmp_path, content, column=column, **more))["rows"] == rows


async def test_a_sum_reconciles_to_all_the_rows(tmp_path):
    content = "Amount,Status\n10.00,paid\n20.00,paid\n4.00,void\n1.50,failed\n"
    notes = (await measured(tmp_path, content, column="Amount"))["notes"]
    assert notes == ["Revenue collected: 4 rows = 2 counted (30.00) + 2 where Status is failed or void (5.50)."]


async def test_an_unknown_status_is_named_with_its_amount(tmp_path):
    content = "Date,Customer,Amount,Status\n2026-07-01,a,10.00,paid\n2026-07-02,b,4.00,escrow\n"
    output = await measured(tmp_path, content, column="Amount")
    assert output["rows"] == [[14]] and "'escrow' in 1 row, for 4.00" in output["notes"][0]


async def test_each_column_of_a_query_keeps_its_own_unit(tmp_path):
    spec = {"sql": "select sum(a) as mrr, 5.0 as growth from t", "name": "MRR", "definition": "Both."}
    output = await measured(tmp_path, "a\n171916\n", unit="USD", **spec)
    assert output["units"] == ["USD", ""] and "$171,916" in output["statement"] and "$5" not in output["statement"]
    assert "5%" in (await measured(tmp_path, "a\n1\n", unit={"mrr": "USD", "growth": "%"}, **spec))["statement"]
    assert "Did you mean 'growth'?" in await measured(tmp_path, "a\n1\n", unit={"grwth": "%"}, **spec)
