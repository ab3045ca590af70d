"""Sentences against a company's metrics, its notes and last month's update."""

import random

import pytest

from agent.documents.facts import Fact, Scenario, Standing
from agent.documents.figures import Evidence, check
from agent.documents.figures.showing import restyled
from agent.errors import InputError
from agent.run.documents import PROPOSED, Citation, Figure

MONTHS = ("2027-01", "2027-02", "2027-03", "2027-04")
METRICS = {
    ("mrr", "MRR", "EUR"): (31_200, 52_400, 61_850, 64_730),
    ("new_mrr", "New MRR", "EUR"): (4_100, 22_300, 11_020, 5_410),
    ("net_new_mrr", "Net new MRR", "EUR"): (3_900, 21_200, 9_450, 2_880),
    ("customers", "Customers", ""): (140, 171, 203, 212),
    ("new_customers", "New customers", ""): (19, 35, 38, 16),
    ("lost_customers", "Lost customers", ""): (3, 4, 6, 7),
    ("nrr", "Net revenue retention", "%"): (104.1, 103.2, 102.6, 99.4),
    ("grr", "Gross revenue retention", "%"): (91.0, 90.2, 88.7, 86.3),
    ("net_income", "Net income", "EUR"): (-58_100, -49_700, -44_900, -41_260),
    ("net_burn", "Net burn", "EUR"): (60_300, 52_800, 43_100, 47_950),
    ("runway", "Runway", "months"): (11.2, 10.9, 10.1, 9.2),
    ("payroll", "Payroll", "EUR"): (70_000, 74_500, 77_100, 78_340),
    ("travel", "Travel", "EUR"): (2_100, 3_300, 6_900, 5_125),
}
PLANS = {"Solo": (9_100, 9_870), "Growth": (30_250, 33_560), "Fleet": (22_500, 21_300)}


@pytest.fixture(scope="module")
def company():
    evidence, lines = Evidence(), {"payroll": "costs", "travel": "costs"}
    facts = [
        Fact(measure, month, value, unit, name=name, source="the exports", is_a_line=measure in lines)
        for (measure, name, unit), values in METRICS.items()
        for month, value in zip(MONTHS, values, strict=True)
    ]
    facts += [
        Fact("mrr", month, value, "EUR", labels={"plan": plan}, name="MRR")
        for plan, values in PLANS.items()
        for month, value in zip(MONTHS[2:], values, strict=True)
    ]
    facts.append(Fact("travel", "2027-04", 4_000, "EUR", Scenario.PLAN, name="Travel", is_a_line=True))
    evidence.add_facts(facts, families=lines)
    update = (
        "# March 2027 update\n\nThe dock pilot has 17 marinas.\n\n## Goals for April\n\n- 30 marinas on the dock pilot"
    )
    evidence.add_text(update, label="march.md", origin="march.md")
    evidence.add_text(
        "# Notes on April 2027\n\n- dock pilot now 26 marinas\n- team is 11 people", label="n", origin="n"
    )
    return evidence


def verdicts(text, evidence, *cited):
    citations = [Citation(text.index(shown), text.index(shown) + len(shown), formula) for shown, formula in cited]
    return {figure.text: figure.verdict for figure in check(text, evidence, citations)}


@pytest.mark.parametrize(
    "text",
    [
        "MRR rose 4.7% to €64.7K, from 212 customers.",
        "MRR was €64.7K (March: €61.9K).",
        "Monthly recurring revenue is up 107% since January.",
        "We won 16 customers and lost 7.",
        "Net new MRR was €2.9K, and new MRR €5.4K.",
        "Gross retention is 86.3% and net revenue retention is 99.4%.",
        "NRR slipped 3.2 points.",
        "The net loss narrowed to €41.3K.",
        "We made a net loss of 41,260.",
        "We won 16 customers and lost 7, a net gain of 9.",
        "April brought a net gain of 9 customers.",
        "Travel ran €1.1K, or 28%, over budget.",
        "Travel was €5,125 against a plan of €4,000.",
        "We began April with 203 customers.",
        "Over the last three months we burned an average of €48.0K.",
        "Runway is nine months.",
        "The Growth plan brings in 52% of MRR.",
        "Growth is our largest plan, and payroll is our biggest cost.",
        "Fleet MRR fell in April.",
        "MRR has doubled since January.",
        "March was a record month for new customers.",
        "The dock pilot grew from 17 to 26 marinas.",
        "| Metric | April | March | Change |\n|---|---|---|---|\n| MRR | €64,730 | €61,850 | +4.7% |",
        "| | April |\n|---|---|\n| Opening MRR | €61,850 |\n| New MRR | +€5,410 |",
        "MRR grew 4.7% to €64.7K as new MRR fell 51% to €5.4K.",
        "We lost 7 customers, against an average of 4.3 a month from January to March.",
        "We lost 7 of the 203 customers that we had in March.",
        "Solo MRR is €9.9K. That is up 8.5%.",
    ],
)
def test_a_true_claim_is_verified(company, text):
    assert set(verdicts(text, company).values()) == {"verified"}


@pytest.mark.parametrize(
    ("text", "wrong", "why"),
    [
        ("MRR is €61.9K.", "€61.9K", "MRR in April 2027 is €64,730. The figure given is MRR in March 2027."),
        ("# March 2027\n\nMRR is €64.7K.", "€64.7K", "MRR in March 2027 is €61,850."),
        ("MRR fell 4.7%.", "4.7%", "higher than €61,850"),
        ("MRR rose by €64.7K.", "€64.7K", "The change in MRR"),
        ("We lost 16 customers.", "16", "New customers"),
        ("Net new MRR was €5.4K.", "€5.4K", "New MRR"),
        ("Gross retention is 86.3% and net revenue retention is 86.3%.", "86.3%", "Net revenue retention"),
        ("We made a profit of €41.3K.", "€41.3K", "a loss"),
        ("NRR slipped 3.2%.", "3.2%", "percentage points"),
        ("Travel was €4,000 in April.", "€4,000", "the plan"),
        ("Travel came in €1.1K under budget.", "€1.1K", "higher than"),
        ("Solo MRR is €21.3K.", "€21.3K", "MRR, Solo in April 2027 is €9,870."),
        ("Fleet is our largest plan.", "largest", "Growth"),
        ("Travel is our biggest cost.", "biggest", "Payroll"),
        ("Net burn fell in April.", "fell", "higher than €43,100"),
        ("MRR has tripled since January.", "tripled", "2.1 times"),
        ("April was our best month of the year for new customers.", "best", "March"),
        ("The dock pilot now has 17 marinas.", "17", "26 marinas"),
        ("The dock pilot has 30 marinas.", "30", "goal"),
        ("| Metric | April | March |\n|---|---|---|\n| MRR | €61,850 | €61,850 |", "€61,850", "MRR in April"),
    ],
)
def test_a_wrong_claim_is_contradicted(company, text, wrong, why):
    [figure] = [figure for figure in check(text, company) if figure.is_unsupported]
    assert (figure.text, figure.verdict) == (wrong, "contradicted") and why in figure.reason


@pytest.mark.parametrize(
    "text", ["We have 26 employees.", "CAC payback is 11 months.", "Our NPS is 16.", "CAC is €5,410."]
)
def test_a_figure_of_something_else_is_no_source(company, text):
    assert [figure.status for figure in check(text, company)] == ["unsupported"]


@pytest.mark.parametrize("text", ["Morale rose in April.", "Berlin is our biggest worry.", "MRR should fall in May."])
def test_words_that_name_no_fact_or_claim_nothing_are_left_alone(company, text):
    assert check(text, company) == []


def test_a_fact_of_another_measure_offers_no_correction(company):
    [figure] = check("Support tickets from customers were 1,340.", company)
    assert (figure.verdict, figure.expected) == ("unsupported", None)


def test_a_cost_that_is_shown_with_a_minus_keeps_it_in_its_formula(company):
    [figure] = check("| | April |\n|---|---|\n| Travel | -€5,125 |", company)
    assert company.work_out(figure.formula).value == figure.value == -5_125


@pytest.mark.parametrize("top", ["## Results (€K)\n\n| |", "In thousands of euros\n\n| |", "| €'000 |"])
def test_a_table_takes_its_scale_from_what_stands_over_it(company, top):
    table = f"{top} April |\n|---|---|\n| Payroll | 78.3 |\n| Customers | 212 |\n| MRR | 61.9 |"
    payroll, customers, mrr = check(table, company)
    assert (payroll.verdict, customers.verdict, mrr.expected) == ("verified", "verified", "64.7")
    assert restyled(payroll.text, company.work_out(payroll.formula).value) == payroll.text


GROWTH = "mrr@2027-04 / mrr@2027-03 - 1"


@pytest.mark.parametrize(
    ("text", "shown", "formula", "verdict"),
    [
        ("MRR grew 4.7%.", "4.7%", GROWTH, "verified"),
        ("MRR grew 5.9%.", "5.9%", GROWTH, "contradicted"),
        ("MRR fell 4.7%.", "4.7%", GROWTH, "contradicted"),
        ("MRR grew 4.7% in February.", "4.7%", GROWTH, "contradicted"),
        ("Net burn was €64.7K.", "€64.7K", "mrr@2027-04", "contradicted"),
        ("We burn €226 for each customer.", "€226", "net_burn@2027-04 / customers@2027-04", "verified"),
        ("We burn $226 for each customer.", "$226", "net_burn@2027-04 / customers@2027-04", "contradicted"),
        ("With tax that is €77.0K.", "€77.0K", "mrr@2027-04 * 1.19", "assumed"),
        ("The market is €900K.", "€900K", "900000", "unsupported"),
        ("The trial lasts 21 days.", "21", PROPOSED, "proposed"),
        ("MRR is €61.9K.", "€61.9K", PROPOSED, "contradicted"),
    ],
)
def test_a_citation_gives_the_arithmetic_and_excuses_no_words(company, text, shown, formula, verdict):
    assert verdicts(text, company, (shown, formula)) == {shown: verdict}


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("mrrr@2027-04", "mrr@2027-04"),
        ("mrr@2027-04 /", "not a formula"),
        ("mrr@2027-04 / 0", "divides by zero"),
        ("mrr@2027-04 ** 999", "not a formula"),
        ("print(1)", "not a formula"),
        ("(" * 900 + "1" + ")" * 900, "not a formula"),
    ],
)
def test_a_bad_formula_says_why(company, formula, cause):
    with pytest.raises(InputError, match=cause):
        company.work_out(formula)


def test_a_fact_that_rests_on_an_unconfirmed_reading_is_assumed():
    evidence = Evidence()
    evidence.add_facts([Fact("mrr", "2027-04", 64_730, "EUR", name="MRR", standing=Standing.ASSUMED)])
    assert verdicts("MRR is €64.7K.", evidence) == {"€64.7K": "assumed"}


def test_what_was_measured_outranks_what_someone_wrote(company):
    evidence = Evidence()
    evidence.add_text("MRR is €70K. We raised €400K.", label="notes", origin="notes")
    evidence.add_facts([company.fact("mrr@2027-04")])
    assert verdicts("MRR is €70K, and we raised €400K.", evidence) == {"€70K": "contradicted", "€400K": "verified"}


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ("Do not use the old 41% figure.", "Churn is 41%."),
        ("Our goal is a churn of 18%.", "Churn is 18%."),
        ("Rent is $4,200 a month.", "CAC is $4,200."),
    ],
)
def test_a_disowned_figure_a_goal_and_another_measure_are_no_source(said, text):
    evidence = Evidence()
    evidence.add_text(said, label="Given by you", origin="the task")
    assert [figure.status for figure in check(text, evidence)] == ["unsupported"]


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("MRR rose 4.2% to $317K.", {"4.2%": 4.2, "$317K": 317_000}),
        ("Two year contracts churn less.", {}),
        ("| Rep | Deals this quarter |\n|---|---|\n| Ana | 14 |", {"14": 14}),
        ("Costs were RMB6,712 million.", {"RMB6,712 million": 6_712e6}),
        ("本月新增客户312家，收入增长18%。", {"312": 312, "18%": 18}),
        ("We have nine months of cash.", {"nine": 9}),
        ("We hit our target of 1,250 customers.", {"1,250": 1_250}),
        ("## Budget\n\nWe spent $84,300.", {"$84,300": 84_300}),
    ],
)
def test_these_are_figures_that_need_a_source(text, figures):
    found = check(text, Evidence())
    assert {figure.text: figure.value for figure in found} == figures
    assert all(figure.is_unsupported for figure in found)


@pytest.mark.parametrize(
    ("text", "value", "written"),
    [
        ("€61.9K", 64_730, "€64.7K"),
        ("-3.1%", 2.94, "2.9%"),
        ("1.234,5 €", 98_765.43, "98.765,4 €"),
        ("125 bps", 1.5, "150 bps"),
    ],
)
def test_a_value_is_written_in_a_figures_own_style(text, value, written):
    assert restyled(text, value) == written


def test_a_check_that_was_stored_with_no_verdict_has_one():
    statuses = ("sourced", "proposed", "unsupported")
    assert [Figure("1", status, "number", 0, 1, 1, "1").verdict for status in statuses] == ["found", *statuses[1:]]


def test_any_jumble_of_a_reports_words_is_checked_without_a_crash(company):
    rng = random.Random(0)
    words = (
        "MRR Growth customers travel rose fell doubled largest more than to from by of and or , ( ) : ; → it the plan"
    )
    phrases = "net loss|over|March|Q1 2027|last year|year to date|the last three months|H1|a record|\n- "
    pieces = [*words.split(), *phrases.split("|"), "€64.7K", "0", "4.7%", "3x", "-5", "10-15%"]
    for _ in range(300):
        text = " ".join(rng.choices(pieces, k=rng.randint(1, 14)))
        for figure in check(text, company):
            assert text[figure.start : figure.end] == figure.text and figure.reason


@pytest.mark.parametrize(("cell", "verdict"), [("85%", "verified"), ("90%", "contradicted"), ("70%", "contradicted")])
def test_a_cohort_tables_cell_is_of_its_rows_customers_so_many_months_later(cell, verdict):
    kept = {("2026-11", "2026-12"): 90, ("2026-11", "2027-01"): 85, ("2026-12", "2027-01"): 70}
    evidence = Evidence()
    evidence.add_facts(
        Fact("retention", month, value, "%", labels={"cohort": cohort}, name="Retention by cohort")
        for (cohort, month), value in kept.items()
    )
    table = f"## Retention by cohort\n\n| Cohort | M2 |\n|-|-|\n| November 2026 | {cell} |\n"
    assert verdicts(table, evidence) == {cell: verdict}
