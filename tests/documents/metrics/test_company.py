"""A company's metrics, from exports that are understood."""

# ruff: noqa: E501

from datetime import date

import pytest

from agent.documents.metrics.company import company_of
from agent.documents.options import ReadingOptions
from agent.documents.periods import parse_period
from agent.documents.readings.model import Reading
from agent.documents.readings.propose import Decided
from agent.engine.assignment import collect_inputs
from agent.errors import InputError
from tests.support.company import WAYS, Verdict, judge, simulate
from tests.support.exports import OCTOBER, bank, company, invoices, values
from tests.support.tables import load_tables

# benchmarks/saved_ways.py has them all.
SOME_WAYS = {
    "plain": Verdict.SAME,
    "subscriptions_beside_invoices": Verdict.SAME,
    "an_older_export_in_which_invoices_were_still_open": Verdict.SAME,
    "second_currency_with_rates": Verdict.SAME,
    "unsigned_with_only_a_balance": Verdict.SAME,
    "bank_exports_that_overlap": Verdict.SAME,
    "long_pnl_with_account_types_and_no_totals": Verdict.SAME,
    "german_with_subtotals_thousands_and_direction_letters": Verdict.SAME,
    "cents_payments_two_accounts_and_thousands": Verdict.SAME,
    "two_sheets_that_do_not_say_which_is_the_plan": Verdict.ASKED,
}
EURO = "x1,2026-10-20,c11,month,50.00,EUR,paid"


@pytest.mark.parametrize("name", SOME_WAYS)
def test_one_company_gives_the_same_numbers_however_it_is_saved(tmp_path, name):
    simulated, folder = simulate(), tmp_path / "exports"
    folder.mkdir()
    WAYS[name].save(simulated, folder)
    with company_of(load_tables(collect_inputs([folder]), tmp_path / "cache", ReadingOptions()), Decided()) as books:

        def metrics(code):
            facts = books.facts([period := parse_period(code), period.previous])
            questions = [doubt.stored() for doubt in books.doubts]
            return {"period": period.code, "facts": [fact.stored() for fact in facts], "questions": questions}

        assert judge(WAYS[name], simulated, metrics).verdict is SOME_WAYS[name]


def test_the_rhythm_of_the_bills_says_what_an_unknown_interval_means(tmp_path):
    quarterly = [f"q{m}{n},2026-{m:02}-20,q{n},kwartaal,90.00,USD,paid" for m in (5, 8) for n in range(3)]
    content = invoices(*quarterly, monthly="maand").replace("Interval", "Frequentie")
    with company(tmp_path, {"invoices.csv": content}) as books:
        assert (values(books, "mrr"), books.doubts) == ([1000 + 3 * 30], [])


BILLS = {
    "two dates under other names": "Billed,Client no,Total,From,Until\n2026-08-20,a,300.00,2026-08-20,2026-11-19\n2026-10-29,b,50.00,2026-10-29,2026-11-28\n",
    "two dates in one text": "Date,Client,Total,Item\n2026-08-20,a,300.00,Plan 08/20/2026 - 11/19/2026\n2026-10-29,b,50.00,Plan 10/29/2026 - 11/28/2026\n",
    "long names": "Date invoice was raised,Client,Months covered,Amount excluding GST,Settlement status\n2026-08-20,a,3,300.00,Paid\n2026-10-29,b,1,50.00,Paid\n2026-10-29,c,1,70.00,Void\n",
    "a plan that names it": "Date,Client,Total,Plan\n2026-08-20,a,1200.00,Pro (Annual)\n2026-10-29,b,50.00,Pro (Monthly)\n",
    "minor units and a count": "billed_at,cust_id,total_minor_units,tax_minor_units,cycle_interval,cycle_frequency\n2026-08-20,a,33000,3000,month,3\n2026-10-29,b,5500,500,month,1\n",
    "lines with tax on the bill": "Invoice,Date,Contact,Total,TaxTotal,Item,LineAmount\n1,2026-10-29,a,1500.00,250.00,Base - annual,1200.00\n1,2026-10-29,a,1500.00,250.00,Extra - monthly,50.00\n",
    "names with their table in front": "subs.started_at,subs.amount,subs.interval,subs.status,subs.mrr,customers.id\n2026-01-20,1200.00,year,active,0,a\n2026-02-20,50.00,month,active,0,b\n",
}  # fmt: skip


@pytest.mark.parametrize("case", BILLS)
def test_the_time_that_a_row_pays_for_is_found_in_any_form(tmp_path, case):
    with company(tmp_path, {"bills.csv": BILLS[case]}) as books:
        assert values(books, "mrr") == [150]


def test_a_total_is_assumed_to_include_its_tax(tmp_path):
    with company(
        tmp_path,
        {"bills.csv": "Date,Client,Cycle,Total,VAT\n2026-10-29,a,month,120.00,20.00\n2026-10-29,b,month,60.00,10.00\n"},
    ) as books:
        assert (values(books, "mrr"), [doubt.assumed for doubt in books.doubts]) == ([150], ["included"])


def test_a_due_date_is_not_the_end_of_what_was_paid_for(tmp_path):
    rows = "".join(f"2026-{month:02}-20,c{month},10.00,2026-{month + 1:02}-20\n" for month in range(5, 11))
    with company(tmp_path, {"bills.csv": "Date,Client,Total,Pay by\n" + rows}) as books:
        assert values(books, "mrr", "revenue") == [None, 10]


def test_contracts_are_told_from_bills_by_not_coming_again(tmp_path):
    rows = [f"2026-{n % 9 + 1:02}-15,k{n},monthly,10.00,{'2026-10-15' if n < 4 else ''}" for n in range(18)]
    with company(tmp_path, {"list.csv": "\n".join(["Date,Customer,Cycle,Amount,Slut", *rows])}) as books:
        assert values(books, "mrr", "lost_customers") == [140, 4]


def test_a_retainer_runs_until_it_is_finished(tmp_path):
    rows = [f"k{n % 16},10.00,2025-{n % 9 + 1:02}-15,{f'2026-{n + 1:02}-15' if n < 10 else ''}" for n in range(18)]
    with company(
        tmp_path, {"list.csv": "\n".join(["Client,Monthly retainer (AUD),Commenced,Finished", *rows])}
    ) as books:
        assert values(books, "mrr", "churned_mrr") == [80, 10]


def test_an_mrr_that_the_books_do_not_bear_out_is_flagged(tmp_path):
    pnl = "Line,Sep 2026,Oct 2026\nRevenue,830,{}\nCosts,900,910\nNet income,-70,{}\n"
    for revenue, is_flagged in ((833, True), (1010, False)):
        with company(tmp_path, {"invoices.csv": invoices(), "pnl.csv": pnl.format(revenue, revenue - 910)}) as books:
            assert any("check how invoices.csv is read" in notice for notice in books.notices(OCTOBER)) is is_flagged


def test_bills_with_no_interval_are_monthly_only_by_a_stated_assumption(tmp_path):
    with company(tmp_path, {"invoices.csv": invoices().replace("Interval,", "").replace("month,", "")}) as books:
        (fact,) = books.facts([OCTOBER], ["mrr"])
        assert (fact.value, fact.standing, books.doubts[0].assumed) == (1000, "assumed", "month")


def test_an_unknown_status_of_many_rows_withholds_what_depends_on_it(tmp_path):
    held = [f"x{n},2026-10-20,x{n},month,50.00,USD,escrow" for n in range(10)]
    with company(tmp_path, {"invoices.csv": invoices(*held), "bank.csv": bank()}) as books:
        assert values(books, "mrr", "revenue", "cash") == [None, None, 38_000]
        assert books.missing(OCTOBER)["arr"] == "It waits for an answer about invoices.csv."


def test_currencies_stay_apart_until_there_is_a_rate(tmp_path):
    with company(tmp_path, {"invoices.csv": invoices(EURO)}) as books:
        facts = books.facts([OCTOBER], ["mrr"])
        assert [(f.labels, f.value, f.unit) for f in facts] == [
            ({"currency": "EUR"}, 50, "EUR"),
            ({"currency": "USD"}, 1000, "USD"),
        ]
        assert "--set rates=EUR=RATE" in books.doubts[0].text
    with company(tmp_path, {"invoices.csv": invoices(EURO)}, Decided(rates={"EUR": 1.1})) as books:
        assert values(books, "mrr") == [1055] and any("1 EUR = 1.1 USD" in notice for notice in books.notices(OCTOBER))


def test_a_sheet_of_mrr_by_customer_ends_at_its_total(tmp_path):
    rows = "Ash,100,100,150\nFir,70,70,\nOak,,40,45\nTotal,170,210,195\nCount,2,3,2\n"
    with company(tmp_path, {"mrr.csv": "Customer,Aug 2026,Sep 2026,Oct 2026\n" + rows}) as books:
        assert values(books, "mrr", "customers", "churned_mrr", "expansion_mrr", "revenue") == [195, 2, 70, 55, None]


def test_a_split_takes_its_labels_from_a_list_that_shares_the_customers_id(tmp_path):
    crm = "Customer ID,Channel\n" + "".join(f"C{n},{'Ads' if n < 3 else 'Referral'}\n" for n in range(9))
    with company(tmp_path, {"invoices.csv": invoices(), "crm.csv": crm}) as books:
        split = {fact.labels["channel"]: fact.value for fact in books.facts([OCTOBER], ["mrr"], ["Channel"])}
        assert split == {"Ads": 300, "Referral": 600, "(blank)": 100}
        assert any("1 of 10 paying customers are not in crm.csv" in notice for notice in books.notices(OCTOBER))
        with pytest.raises(InputError, match="Did you mean 'channel'"):
            books.facts([OCTOBER], ["mrr"], ["chanel"])


def test_retention_is_by_the_month_in_which_customers_first_paid(tmp_path):
    later = [f"x{m}{n},2026-{m:02}-20,x{n},month,9.00,USD,paid" for n in range(4) for m in range(8, 11 if n else 9)]
    with company(tmp_path, {"invoices.csv": invoices(*later)}) as books:
        assert {f.labels["cohort"]: f.value for f in books.facts([OCTOBER], ["retention"])} == {
            "2026-05": 100,
            "2026-08": 75,
        }


def test_a_month_that_is_not_complete_says_so_and_is_not_the_default(tmp_path):
    with company(tmp_path, {"invoices.csv": invoices("x1,2026-11-05,c1,month,100.00,USD,paid")}) as books:
        assert books.latest_period() == OCTOBER and not any("not complete" in one for one in books.notices(OCTOBER))
        assert "November 2026 is not complete: invoices.csv ends on 2026-11-05." in books.notices(
            parse_period("2026-11")
        )


def test_what_the_data_cannot_give_is_said(tmp_path):
    with company(tmp_path, {"invoices.csv": invoices()}) as books:
        missing = books.missing(OCTOBER)
        assert missing["runway"] == "It needs a bank statement." and "twelve months earlier" in missing["nrr"]
        assert books.missing(parse_period("2027-01"))["mrr"] == "invoices.csv does not cover January 2027."


@pytest.mark.parametrize(
    ("row", "burn", "assumed"),
    [
        (("2026-10-14", "SEED ROUND WIRE", 91_234), 3000, []),
        (("2026-10-14", "LOAN REPAYMENT", -500), 3000, []),
        (("2026-10-14", "LOAN INTEREST", -500), 3500, []),
        (("2026-10-14", "SAFE DEPOSIT BOX", -40), 3040, []),
        (("2026-10-14", "WIRE 8812", 90_000), 3000, ["financing"]),
        (("2026-10-14", "WIRE 8812", 91_234.56), None, [None]),
    ],
)
def test_burn_leaves_out_financing_and_asks_about_an_outsize_receipt(tmp_path, row, burn, assumed):
    with company(tmp_path, {"bank.csv": bank(row)}) as books:
        assert values(books, "net_burn", "cash") == [burn, 38_000 + row[2]]
        assert values(books, "net_burn", period=OCTOBER.previous) == [3000]
        assert [doubt.assumed for doubt in books.doubts] == assumed


def test_an_account_with_no_descriptions_says_that_it_cannot_tell_financing(tmp_path):
    content = "\n".join(",".join(line.split(",")[:1] + line.split(",")[2:]) for line in bank().splitlines())
    with company(tmp_path, {"bank.csv": content}) as books:
        assert (values(books, "net_burn"), books.doubts[0].assumed) == ([3000], "none is financing or a transfer")


def test_a_balance_that_its_rows_do_not_explain_is_reported(tmp_path):
    lacking = "".join(line for line in bank().splitlines(keepends=True) if not line.startswith("2026-10-20"))
    with company(tmp_path, {"bank.csv": lacking}) as books:
        assert any("balance moves by 400.00 more than its rows" in notice for notice in books.notices(OCTOBER))


def test_one_known_balance_gives_cash_where_no_column_does(tmp_path):
    content = "\n".join(line.rpartition(",")[0] for line in bank().splitlines())
    with company(tmp_path, {"bank.csv": content}) as books:
        assert values(books, "cash", "net_burn") == [None, 3000]
    told = Decided(agreed={"bank": Reading(balance_on={date(2026, 8, 31): 12_000})})
    with company(tmp_path, {"bank.csv": content}, told) as books:
        assert values(books, "cash", "runway") == [6000, 2]


def own_metric(folder, name, sql, head="-- name: Own\n-- unit: money\n-- definition: Ours.\n"):
    (folder / "metrics").mkdir(exist_ok=True)
    (folder / "metrics" / f"{name}.sql").write_text(head + sql)
    return folder / "metrics"


def test_a_workspace_replaces_a_metric_and_adds_one(tmp_path):
    joined = "periods JOIN recurring_revenue ON month = last_month"
    own_metric(
        tmp_path, "mrr", f"SELECT period, segment, sum(mrr) + max(month(month)) AS value FROM {joined} GROUP BY ALL;"
    )
    own = own_metric(tmp_path, "rows", "SELECT period, (SELECT count(*) FROM invoices) AS value FROM periods")
    with company(tmp_path, {"invoices_2026-10.csv": invoices()}, own=own) as books:
        assert values(books, "mrr", "arr", "rows") == [1010, 12 * 1010, 60]
        assert "The MRR bridge for October 2026 is out by 1.00." in books.notices(OCTOBER)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DROP TABLE periods", "must be one SELECT"),
        ("SELECT 1 AS value", "needs the columns period and value"),
        ("SELECT period, value FROM own", "depends on itself"),
        ("SELECT period, nothing AS value FROM periods", "nothing"),
        ("SELECT period, mrr AS value FROM periods, recurring_revenue", "several values for one period"),
        ("SELECT period, 1 AS value FROM periods, read_text('{other}')", "disabled by configuration"),
    ],
)
def test_a_metric_that_cannot_be_used_is_named(tmp_path, sql, cause):
    (other := tmp_path / "other.txt").write_text("not an input")
    own = own_metric(tmp_path, "own", sql.format(other=other))
    with (
        pytest.raises(InputError, match=f"own.sql cannot be used.*{cause}"),
        company(tmp_path, {"i.csv": invoices()}, own=own) as books,
    ):
        books.facts([OCTOBER], ["own"])
