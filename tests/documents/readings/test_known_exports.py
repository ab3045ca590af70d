"""Each known export, on a sample that has its header and made-up rows."""

from pathlib import Path

import pytest

from agent.documents.facts import snake_case
from agent.documents.readings.known import EXPORTS, known_exports, recognise
from agent.documents.readings.model import LINE_MEANINGS, MEANINGS
from tests.support.tables import load

SAMPLES = Path(__file__).with_name("samples")
KNOWN = dict(zip(sorted(path.stem for path in EXPORTS.glob("*.yaml")), known_exports(), strict=True))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for the module, so that each sample is loaded once."""
    return tmp_path_factory.mktemp("exports")


def sample(folder, name):
    return load(folder, (SAMPLES / f"{name}.csv").read_bytes(), "export.csv")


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
