"""`measure` with `metric`, on the sample company."""

import csv
from datetime import date

import pytest

from agent.documents import figures
from agent.documents.export.source import load_image
from agent.documents.facts import Fact
from agent.documents.metrics import wording
from agent.engine.assignment import collect_inputs
from agent.tools.context import ToolContext, using
from agent.tools.measure import MeasureTool
from use_cases.planned import SAMPLES
from use_cases.samples import make

BOOKS = {row["Line"]: row for row in csv.DictReader((SAMPLES / "company" / "profit-and-loss.csv").open())}


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company")
    return ToolContext(folder, folder / "cache", tuple(collect_inputs([SAMPLES / "company"])))


async def measure(context, **spec):
    with using(context):
        return await MeasureTool().execute(**spec)


async def test_several_metrics_each_keep_their_name_and_unit(context):
    result = (await measure(context, metric=["Marketing", "runway", "customers"], period="2026-08")).output
    now, before = (int(BOOKS["Marketing"][month]) for month in ("Aug 2026", "Jul 2026"))
    assert (
        f"Marketing: ${now:,}, up {100 * (now / before - 1):.1f}% from ${before:,} in July 2026" in result["statement"]
    )
    facts = {fact.id: fact for fact in map(Fact.read, result["facts"])}
    assert facts["marketing.over_plan@2026-08"].value == now - facts["marketing@2026-08:plan"].value
    units = dict(zip(result["columns"], result["units"], strict=True))
    assert (units["Runway, August 2026 (months)"], units["Customers, August 2026"]) == ("months", "")
    evidence = figures.Evidence()
    evidence.add_facts(facts.values())
    assert {figure.status for figure in figures.check(wording.as_markdown([result]), evidence)} == {"sourced"}


async def test_a_series_by_a_label_adds_up_to_the_company_and_is_drawn(context):
    result = (await measure(context, metric="mrr", by="Plan", per="month", chart="mrr.png", name="By plan")).output
    assert (result["name"], result["period"], result["groups"]) == ("By plan", "September 2026", ["month", "plan"])
    september = sum(value for month, _, value in result["rows"] if month == "2026-09")
    assert september == pytest.approx(int(BOOKS["Revenue"]["Sep 2026"]), rel=1e-3)
    assert load_image("mrr.png", context.folder).chart.kind == "stacked"


@pytest.mark.parametrize(
    ("spec", "kind"),
    [
        ({"metric": "logo_churn", "by": "plan", "per": "month"}, "line"),  # rates do not add up
        ({"metric": "revenue", "per": "month"}, "against_plan"),
        ({"metric": "net_new_mrr", "period": "Q2 2026"}, "waterfall"),
        ({"metric": "retention"}, "heatmap"),
    ],
)
async def test_a_chart_takes_the_form_of_what_was_measured(context, spec, kind):
    assert (await measure(context, chart="a.png", **spec)).error is None
    assert load_image("a.png", context.folder).chart.kind == kind


@pytest.mark.parametrize(("export", "title"), [("invoices.csv", "MRR by month"), ("bank.csv", "Cash by month")])
async def test_all_with_a_chart_draws_the_first_headline_that_there_is(tmp_path, export, title):
    inputs = tuple(collect_inputs([SAMPLES / "company" / export]))
    result = (await measure(ToolContext(tmp_path, tmp_path / "cache", inputs), metric="all", chart="all.png")).output
    assert (result["chart"], result["chart_title"]) == ("all.png", title) and result["summary"]
    assert (tmp_path / "all.png").read_bytes().startswith(b"\x89PNG")
    assert wording.as_markdown([result]) == wording.as_markdown([result | {"chart": None}]) != ""


async def test_a_quarter_says_that_it_is_not_over_and_what_its_data_lacks(tmp_path):
    make.write_company(tmp_path, date(2026, 9, 14))
    inputs = collect_inputs([tmp_path / "invoices.csv", tmp_path / "crm.csv"])
    result = (
        await measure(ToolContext(tmp_path, tmp_path / "cache", tuple(inputs)), metric="all", period="Q3 2026")
    ).output
    assert result["summary"].startswith("The data for Q3 is not complete")
    assert "Our data does not give cash, net burn, runway or net income for Q3." in result["statement"]
    assert result["causes"] == []  # the invoices that are still to come look like churn


@pytest.mark.parametrize(
    ("spec", "problem"),
    [
        ({"metric": "mrrr"}, "Did you mean 'mrr'"),
        ({"metric": "mrr", "by": "colour"}, "Split by plan or channel"),
        ({"metric": "cash", "by": "plan"}, "cannot be split by plan"),
        ({"metric": "cash", "period": "2020-01"}, "does not cover January 2020"),
        ({"metric": "mrr", "per": "week"}, "monthly"),
        ({"metric": "mrr", "statistic": "sum"}, "takes no `statistic`"),
        ({"metric": "all", "by": "plan"}, "Name the metrics"),
    ],
)
async def test_what_cannot_be_measured_is_refused_with_the_cause(context, spec, problem):
    assert problem in (await measure(context, **spec)).error


@pytest.mark.parametrize(
    ("unit", "growth"), [("USD", "5.2"), ({"total_billed": "USD", "growth": "%", "invoices": ""}, "5.2%")]
)
async def test_each_column_of_a_query_keeps_its_name_and_unit(context, unit, growth):
    sql = "SELECT max(Amount) AS total_billed, 5.2 + 0 * count(*) AS growth, count(*) AS invoices FROM invoices"
    result = (await measure(context, sql=sql, name="Billing", definition="Own.", left_out="nothing", unit=unit)).output
    total, _, count = result["rows"][0]
    assert result["statement"] == f"Billing: Total billed: ${total:,.0f}; Growth: {growth}; Invoices: {count}"
    rows = [f"| Total billed | ${total:,.0f} |", f"| Growth | {growth} |", f"| Invoices | {count} |"]
    assert wording.as_markdown([result]).splitlines()[2:] == rows
    assert "USD for total billed" in wording.definition(result)
