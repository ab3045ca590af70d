"""Each known export, on a sample that has its header and made-up rows."""

from datetime import date
from pathlib import Path

import pytest

from agent.documents.facts import snake_case
from agent.documents.metrics.company import company_of
from agent.documents.periods import Period
from agent.documents.readings.known import EXPORTS, known_exports, recognise
from agent.documents.readings.model import LINE_MEANINGS, MEANINGS, Kind
from agent.documents.readings.propose import Decided
from tests.support.tables import load

SAMPLES = Path(__file__).with_name("samples")
KNOWN = dict(zip(sorted(path.stem for path in EXPORTS.glob("*.yaml")), known_exports(), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for the module, so that each sample is loaded once."""
    return tmp_path_factory.mktemp("exports")


def sample(folder, name):
    return load(folder, (SAMPLES / f"{name}.csv").read_bytes(), f"{name}.csv")


@pytest.mark.parametrize("name", KNOWN)
def test_a_sample_is_recognised_as_its_own_export_and_fits_no_other_as_well(folder, name):
    table = sample(folder, name)
    assert recognise(table) is KNOWN[name]
    assert [other for other, export in KNOWN.items() if export.fit(table) >= KNOWN[name].fit(table)] == [name]


@pytest.mark.parametrize("name", KNOWN)
def test_an_export_gives_only_meanings_that_its_roles_can_have(name):
    reading = KNOWN[name].reading
    for column, meanings in reading.values.items():
        assert set(meanings.values()) <= set(MEANINGS[reading.columns[column]]), column
        assert len({snake_case(value) for value in meanings}) == len(meanings), column
    assert set(reading.lines.values()) <= set(LINE_MEANINGS)
    assert {*reading.currency_of, *reading.currency_of.values()} <= reading.columns.keys()


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Date,Description,Amount,Balance\n2026-10-01,Rent,-50.00,950.00\n", None),
        ("id,created,amount,amount_refunded,currency,status,captured\nch_1,2026-10-01,1250,0,usd,paid,true\n", None),
        ("id,Date (UTC),Customer,Amount Due,Status\nin_1,2026-10-01,cus_a,9800,paid\n", None),
        ("Customer ID,Plan,Interval,Amount,Start Date\nc1,Team,month,50.00,2026-10-01\n", None),
        ("Date,Type,Gross,Fee,Net\n2026-10-01,Ticket,10.00,1.00,9.00\n", None),
        ("Name,Status,Total\nDesk,paid,120.00\n", None),
        ("Record ID,Company name,City\n1,Shop A,Leeds\n", None),
        ("Example Co\nBalance Sheet\n\nAccount,Sep 2026,Oct 2026\nBank,900,950\nLoans,40,30\n", None),
        ("Account,Sep 2026,Oct 2026\nSales,900,950\nRent,40,30\n", None),
        ("id,created,amount,amount_refunded,seller_message\nch_1,2026-10-01,12.50,0.00,Done\n", "stripe_payments"),
        ("Name,Financial Status,Total\n#1,paid,40.00\n", "shopify_orders"),
        ("Date, Time Zone, Type, Gross, Transaction ID\n10/14/2026,PDT,Refund,-2.00,1AA\n", "paypal_activity"),
        (
            "Opportunity Name,Stage,Amount,Account Name,Account Owner,Industry\nPilot,Won,9.00,Shop A,East,Retail\n",
            "salesforce_opportunities",
        ),
        (
            "Deal - Title,Deal - Value,Organization - Name,Organization - Owner\nPilot,9.00,Shop A,East\n",
            "pipedrive_deals",
        ),
    ],
)
def test_only_telling_columns_make_a_table_a_known_export(folder, text, name):
    assert recognise(load(folder, text)) is KNOWN.get(name)


def october(folder, *names, measures=None, by=()):
    """The month's facts, by measure and then by scenario or label."""
    tables = [sample(folder, name) for name in names]
    with company_of(tables, Decided()) as company:
        facts = company.facts([Period(date(2026, 10, 1), 1)], measures, by)
    return {(fact.measure, *(fact.labels.values() or [fact.scenario])): fact.value for fact in facts}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stripe_payments", {"revenue": 100 + (220 - 55) + 33}),
        ("stripe_invoices", {"mrr": 100 + 2400 / 12 + 90 / 3, "churned_mrr": 40, "revenue": 100 + 90 + 500}),
        ("stripe_subscriptions", {"mrr": 4 * 25 + 3 * 240 / 12 + 9 + 9, "new_mrr": 9, "churned_mrr": 2 * 25}),
        ("stripe_balance_report", {"revenue": 1000 - 120 + 120 - 200 + 65 + 450 - 30}),
        ("stripe_balance_history", {"revenue": 900 - 50 - 85 + 400}),
        ("paypal_activity", {"revenue": 1200 - 300 + 45}),
        ("shopify_orders", {"revenue": (60 - 20) + (53 - 4)}),
        ("mercury_transactions", {"net_burn": 9000 + 330 - 4200, "cash": None}),
        ("chase_checking", {"net_burn": 12000 + 750 - 1200 - 5000, "cash": 83450}),
        ("revolut_business", {"net_burn": 7005 + 182 - 3000, "cash": 44813}),
        ("revolut_personal", {"net_burn": 800 + 140 - 310, "cash": 5370}),
        ("wise_statement", {"net_burn": 4000.6 + 110 - 1500, "cash": 16889.4}),
        ("sparkasse_camt", {"net_burn": 6200 + 950 - 2380.5, "cash": None}),
        ("lloyds_statement", {"net_burn": 5400 + 64.5 - 2200, "cash": 26735.5}),
        ("starling_statement", {"net_burn": 3100 + 72 - 1250, "cash": 16078}),
    ],
)
def test_a_sample_gives_its_metrics(folder, name, expected):
    found = october(folder, name, measures=list(expected))
    assert {measure: found.get((measure, "actual")) for measure in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("vendor", "actual", "plan"),
    [("quickbooks", [50000, 80, -13210], [52500, 100, -8500]), ("xero", [20000, 75, -1255], [21500, 100, 1400])],
)
def test_a_budget_is_the_plan_for_its_profit_and_loss(folder, vendor, actual, plan):
    measures = ("revenue", "gross_margin", "net_income")
    found = october(folder, f"{vendor}_profit_and_loss", f"{vendor}_budget", measures=measures)
    assert [found[measure, "actual"] for measure in measures] == actual
    assert [found[measure, "plan"] for measure in measures] == plan


def test_deals_customers_and_ledger_details_give_no_metric(folder):
    names = [name for name, export in KNOWN.items() if export.reading.kind in (Kind.LIST, Kind.CUSTOMERS)]
    assert names and october(folder, *names) == {}


def test_a_crm_splits_the_mrr_of_the_customers_that_it_shares_an_id_with(folder):
    found = october(folder, "stripe_subscriptions", "hubspot_companies", measures=["mrr"], by=["industry"])
    assert (found["mrr", "Retail"], found["mrr", "Education"]) == (4 * 25 + 3 * 240 / 12, 9)
