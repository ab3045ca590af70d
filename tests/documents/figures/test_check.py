import json
from dataclasses import asdict

import pytest

from agent.documents.figures import Evidence, Figure, check


def table(**columns):
    return {"columns": list(columns), "rows": [list(row) for row in zip(*columns.values(), strict=True)]}


def knowing(output, typed=""):
    evidence = Evidence()
    evidence.add_result(output, label="Result", origin="the query", typed=typed)
    return evidence


def told(text):
    evidence = Evidence()
    evidence.add_text(text, label="Notes", origin="notes.md")
    return evidence


def statuses(document, evidence=None):
    return {figure.text: figure.status for figure in check(document, evidence or Evidence())}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        *[(0.26537, text) for text in ("26.5%", "27%", "26,5 %", "26.54 percent", "0.27", "twenty-seven percent")],
        *[(316985.75, text) for text in ("$317K", "$0.3M", "$316,986", "$317,000", "316.985,75 €", "USD 317k")],
        *[(316985.75, text) for text in ("316 985,75", "CHF 316'986", "₹3,16,986", "$0.32 million", "0,3 Mio")],
        (26.537, "26.5%"),
        (-0.052, "-5.2%"),
        (-1200, "−$1,200"),
        (3.24, "3.2x"),
        (0.0125, "125 bps"),
        (2.1e9, "$2.1bn"),
        (2_000_000, "two million dollars"),
        (7043, "7.043"),
        (0.125, "13%"),
    ],
)
def test_a_value_supports_its_roundings(value, shown):
    assert statuses(f"It is {shown} now.", knowing(table(x=[value]))) == {shown: "sourced"}
    assert statuses(f"It is {shown} now.", knowing(table(x=[value * 1.4]))) == {shown: "unsupported"}


@pytest.mark.parametrize(
    ("output", "text", "status"),
    [
        (table(x=[0.26537]), "It is 26.6%.", "unsupported"),
        (table(x=[7043]), "We have 7,000 customers.", "unsupported"),
        (table(x=[7043]), "We have about 7,000 customers.", "sourced"),
        (table(x=[7043]), "We have over 7,000 customers.", "sourced"),
        (table(x=[7043]), "We have over 5,000 customers.", "unsupported"),
        (table(customers=[7043]), "We have over 5,000 customers.", "sourced"),
        (table(customers=[7043]), "We have over 8,000 customers.", "unsupported"),
        (table(customers=[15]), "Growth was 15%.", "unsupported"),
        (table(customers=[150]), "It costs $150.", "unsupported"),
        (table(revenue_eur=[1234]), "Revenue is $1,234.", "unsupported"),
        (table(amount_cents=[123456]), "We took $1,234.56.", "sourced"),
        (table(change=[-0.052]), "Revenue fell 5.2%.", "sourced"),
        (table(change=[-0.052]), "Revenue grew 5.2%.", "unsupported"),
        (table(change=[0.052]), "The change was -5.2%.", "unsupported"),
        (table(churn=[0.5]) | {"unit": "%"}, "Churn is 50%.", "unsupported"),
        (table(churn=[0.5]) | {"unit": "%"}, "Churn is 0.5%.", "sourced"),
        (table(low=[0.1], high=[0.15]), "It is 10-15%.", "sourced"),
        (table(low=[0.1], high=[0.15]), "It is 10-18%.", "unsupported"),
        (table(low=[10000], high=[20000]), "It is $10–20K.", "sourced"),
        (table(churn=[0.26537]), "One in four customers left.", "sourced"),
        (table(churn=[0.26537]), "Half of our customers left.", "unsupported"),
        (table(customer_id=[4821]), "We have 4,821 customers.", "unsupported"),
        (table(region=["a", "b", "c"], x=[0.5, 0.25, 0.1]), "We sell in 3 regions.", "sourced"),
        ({"data": {"stars": 4821}}, "We have 4,821 stars.", "sourced"),
        ("mean    np.float64(64.7617)\n", "The mean is $64.76.", "sourced"),
        ("plan,users,mrr\nPro,120,450\nTeam,30,900\n", "Pro has 120 users.", "sourced"),
        ("2019\n", "We have 2,019 users.", "sourced"),
    ],
)
def test_precision_units_and_signs(output, text, status):
    assert [figure.status for figure in check(text, knowing(output))] == [status]


@pytest.mark.parametrize(
    "text",
    [
        "# 1. Summary\n\n## 2.3 Costs\n\n### 4 Risks\n\n1. First\n2) Second\n\n**3. Third**",
        "On 2026-03-04, 4 March 2026, March 4th, 2026, 03/04/2026 and at 10:30 in Q3 of FY26, H1 2025-26.",
        "Version 2.1, v3.4.1, Python 3.11, SOC 2, ISO 27001, GPT-4, B2B, S3, 7590-VHVEG, INV-2041, #482.",
        "See app.py:42, line 17, https://example.com/a/12?b=3, [the page](http://x.test/5) and note [1].",
        "Phase 2 (Weeks 3-4) follows step 1. Our top 5 risks for the next 90 days, with 24/7 support.",
        "There are two reasons, and one of them is new.",
        "```sql\nselect 42\n```\n\nRun `head -n 5 x` and `limit=20`.",
        "| # | Year | Owner |\n|---|---|---|\n| 1 | 2025 | Sales |",
        "Our 2026 customers page and the 30-60-90 day plan.",
    ],
)
def test_what_is_not_a_figure(text):
    assert statuses(text) == {}


@pytest.mark.parametrize(
    ("text", "figure"),
    [
        ("We have 2000 customers.", "2000"),
        ("| Name | Users |\n|---|---|\n| Pro | 2010 |", "2010"),
        ("In March 15% left.", "15%"),
        ("In May 12 customers left.", "12"),
        ("## Churn fell to 4%", "4%"),
        ("## 500 Customers and counting", "500"),
        ("```markdown\nChurn is 4%.\n```", "4%"),
        ("Churn is `4%`.", "4%"),
        ("Churn is _4%_.", "4%"),
        ("We signed three new customers.", "three"),
        ("It costs $49/month.", "$49"),
        ("Rated 4.8/5.", "4.8"),
        ("It is 3X faster.", "3X"),
        ("## Goals and achievements\n\nNPS is 70.", "70"),
        ("We have 1.234.567 users.", "1.234.567"),
        ("Revenue was $2024.", "$2024"),
        ("ARR-500K is wrong, ARR: 750K", "750K"),
    ],
)
def test_figures_that_look_like_something_else(text, figure):
    assert statuses(text).get(figure) == "unsupported"


@pytest.mark.parametrize(
    ("text", "proposed", "stated"),
    [
        ("We aim to cut churn from 26% to 20%.", ["20%"], ["26%"]),
        ("We expect a good year. Revenue was $5M.", [], ["$5M"]),
        ("We expect 8% next year, and churn is 4%.", ["8%"], ["4%"]),
        ("We expect growth because revenue reached $5M.", [], ["$5M"]),
        ("As expected, revenue hit $5M.", [], ["$5M"]),
        ("We beat our target of 500 with 620 customers.", ["500"], ["620"]),
        ("Revenue of $5M beat the target.", [], ["$5M"]),
        ("Our target market has 40,000 firms.", [], ["40,000"]),
        ("We will keep serving our 12,000 customers.", [], ["12,000"]),
        ("We assume churn is 5% and CAC is $90.", ["5%", "$90"], []),
        ("CAC is $100 (assumed) and LTV is $900.", ["$100"], ["$900"]),
        ("An estimated 300 users, and a $50K target.", ["300", "$50K"], []),
        ("- Hire 2 engineers\n- Increase of 9% in sales", ["2"], ["9%"]),
        ("Targets:\n\n- MRR: $50K\n\nMRR is $20K.", ["$50K"], ["$20K"]),
        ("## Proposed pricing\n\nPro: $49. We had 80 users.\n\n## Results\n\nPro: $39", ["$49"], ["80", "$39"]),
        ("## Goals\n\n| | Current | Q4 |\n|---|---|---|\n| MRR | $1K | $2K |", ["$2K"], ["$1K"]),
        ("| | Now | Target |\n|---|---|---|\n| NPS | 45 | 60 |", ["60"], ["45"]),
        ("## Results against target\n\nMRR: $5K", [], ["$5K"]),
        ("# Our goals and the year in review\n\nMRR: $5K", [], ["$5K"]),
        ("## Next steps\n\nChurn is 31% among new users.", [], ["31%"]),
        ("Investors will be glad that MRR is $80K.", [], ["$80K"]),
        ("We cut our budget and saved $40K.", [], ["$40K"]),
    ],
)
def test_a_proposal_covers_only_its_own_figures(text, proposed, stated):
    assert statuses(text) == dict.fromkeys(proposed, "proposed") | dict.fromkeys(stated, "unsupported")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("select 10.2 as growth", 10.2),
        ("select 10.2/100 as growth from customers", 0.102),
        ("select ROUND(10.23, 1) from customers", 10.2),
        ("select 5.1 * 2 from customers", 10.2),
        ("select (3 + 2.1) * 2 from customers", 10.2),
        ("select count(*) * 0 + 10.2 from customers", 10.2),
        ("select '10.2%' from customers", "10.2%"),
        ("select avg(x) from (values (10), (10.4)) t(x)", 10.2),
        ("with t as (select 10 x union select 10.4) select avg(x) from t", 10.2),
        ("select coalesce(max(g), 10.2) from customers", 10.2),
        ("select case when n > 3 then 10.2 end from customers", 10.2),
        ('select $g from customers\n{"g": 10.2}', 10.2),
        ('{"sql": "select ? from customers", "params": [10.2]}', 10.2),
        ("print('Growth: 10.2%')", "Growth: 10.2%"),
        ("a = 5.1\nb = a * 2\nprint(len(customers), b)", "10.2"),
        ("import statistics\nprint(statistics.mean([10, 10.4]))", "10.2"),
        ('print(g * 2)\n{"g": 5.1}', "10.2"),
    ],
)
def test_a_typed_number_is_no_source(typed, value):
    assert statuses("Growth is 10.2%.", knowing(table(growth=[value]))) == {"10.2%": "sourced"}
    assert statuses("Growth is 10.2%.", knowing(table(growth=[value]), typed)) == {"10.2%": "unsupported"}


@pytest.mark.parametrize(
    "typed",
    [
        "select count(*) from customers where tenure = 12",
        "select count(*) from customers where tenure between 6 and 12 limit 12",
        "select count(*) from customers where tenure in (6, 12)",
        "select round(sum(x) * 12, 12) from customers -- 12",
        "select count(*) from customers where tenure > ?\n[12]",
        "cut = 12\nprint((customers.tenure > cut).sum())",
        "print(len(customers[customers.tenure <= 12].head(12)))",
    ],
)
def test_a_result_may_equal_a_filter(typed):
    assert statuses("We lost 12 customers.", knowing(table(n=[12]), typed)) == {"12": "sourced"}


def test_arithmetic_counts_only_on_known_numbers():
    for known, status in ((table(lost=[1869], customers=[7043]), "sourced"), (table(customers=[7043]), "unsupported")):
        evidence = knowing(known)
        evidence.add_result("0.26537", label="Script", origin="code", typed="print(1869 / 7043)")
        assert statuses("Churn is 26.5%.", evidence) == {"26.5%": status}


def test_a_filter_supports_its_own_description_only():
    evidence = knowing(table(churn=[0.474]), "select avg(churned) churn from customers where tenure < 12")
    assert set(statuses("With under 12 months of tenure, churn is 47.4%.", evidence).values()) == {"sourced"}
    assert statuses("We signed 12 customers.", evidence) == {"12": "unsupported"}


def test_a_cell_of_a_big_table_needs_its_row():
    rows = range(2000)
    evidence = knowing(table(name=[f"Acct-{n}" for n in rows], plan=["Pro"] * 2000, charge=[20 + n / 20 for n in rows]))
    assert statuses("CAC is $100. The average Pro charge is $45.50.", evidence) == dict.fromkeys(
        ["$100", "$45.50"], "unsupported"
    )
    assert statuses("Acct-510 pays $45.50. \n\nAcct-511 pays $46.50.", evidence) == {
        "$45.50": "sourced",
        "$46.50": "unsupported",
    }
    evidence.add_result(table(x=[64.76]), label="Mean", origin="mean")
    assert check("It is $64.76.", evidence)[0].source == "mean"


def test_the_users_words_keep_their_units():
    evidence = told("We raised $2.5M and have 14 employees. Margin is 70%.")
    found = statuses("We raised $2,500,000 with 14 people. Growth is 14%, from 70 customers and €2.5M.", evidence)
    assert [text for text, status in found.items() if status == "sourced"] == ["$2,500,000", "14"]


def test_a_wrong_number_and_a_made_up_quotation_are_flagged():
    evidence = told("The rollout was slower than we hoped,\nbut support was excellent.")
    evidence.add_result(0.83, label="Score", origin="score()")
    document = (
        'The score is 1.7, not 0.83. notes.md says "the rollout was a total success".\n\n'
        "It also says “The rollout was slower … but **support** was excellent.”\n\n"
        'Our tagline could be "Ship with real confidence".\n\n> Best tool we ever bought.\n> — A customer\n'
    )
    assert [(figure.kind, figure.status) for figure in check(document, evidence)] == [
        ("number", "unsupported"),
        ("number", "sourced"),
        ("quotation", "unsupported"),
        ("quotation", "sourced"),
        ("quotation", "unsupported"),
    ]


def test_a_printed_quotation_that_was_typed_is_no_source():
    evidence = knowing("we love this product", "print(len(df), 'we love this product')")
    assert list(statuses('A user said "we love this product".', evidence).values()) == ["unsupported"]


CLAIMS = [
    "Revenue grew steadily.",
    "We are pleased to report a 10% increase in revenue.",
    "Our churn rate is a significant improvement.",
    "We have not only grown revenue.",
    "MRR is $317K, up from last quarter.",
    "Our customer base has been growing.",
    "Churn has declined.",
    "We saw strong growth in subscriptions.",
    "This quarter, we have seen a significant increase in revenue.",
    "Sales rose year over year.",
    "We are pleased to report that our revenue has increased.",
    "Revenue for the Pro plan grew.",
    "Retention is higher than last year.",
    "The company continues to grow.",
]
NOT_CLAIMS = [
    "We plan to grow revenue.",
    "We hope that churn has declined by June.",
    "The data has no dates, so we cannot say whether revenue grew.",
    "Month-over-month growth cannot be computed.",
    "Growth: not available.",
    "Churn falls as tenure increases.",
    "Churn is higher among new customers.",
    "Our goal is steady growth.",
    "The market has grown.",
    "Longer contracts are linked to reduced churn.",
    "We improved the onboarding guide.",
    "Has revenue grown?",
    "## Targets\n\n- Month-over-month growth in revenue",
    "We expect 10% growth.",
]


@pytest.mark.parametrize("text", CLAIMS + NOT_CLAIMS)
def test_trends_need_history(text):
    found = [figure.status for figure in check(text, Evidence(has_history=False)) if figure.kind == "trend"]
    assert found == (["unsupported"] if text in CLAIMS else [])
    assert not [figure for figure in check(text, Evidence()) if figure.kind == "trend"]


def test_the_user_may_state_a_trend():
    evidence = told("Sales grew a lot this year.")
    evidence.has_history = False
    found = statuses("Revenue has increased. Revenue fell. Churn rose.", evidence)
    assert list(found.values()) == ["sourced", "unsupported", "unsupported"]


def test_whatever_a_person_confirms_is_sourced():
    document = (
        'CAC is $100, or 10-15% of 2000 users. Revenue grew. One user said "it just works". Half of our users pay.'
    )
    evidence = Evidence(has_history=False)
    for figure in check(document, evidence):
        evidence.add_figure(figure.text, label="Confirmed", origin="review")
    assert [figure.source for figure in check(document, evidence)] == ["review"] * 6


def test_a_figure_says_where_it_is_and_where_it_came_from():
    evidence = knowing(table(mrr=[316985.75]) | {"definition": "Active customers only."})
    [figure] = check("# Update\n\nHello. MRR is $317K.\n", evidence)
    label = "Result: mrr. Active customers only."
    place = ("$317K", "sourced", "number", 24, 29, 3, "MRR is $317K.", 317000, label, "the query")
    assert figure == Figure(*place, "verified", "Mrr is $316,986.", None, ["mrr"], "mrr")
    assert Figure(**json.loads(json.dumps(asdict(figure)))) == figure


@pytest.mark.parametrize("months", [("Aug 2026", "Sep 2026"), ("August 2026", "Sept 2026"), ("Aug-26", "Sep-26")])
def test_a_month_names_its_row_without_the_year_however_many_facts_there_are(months):
    evidence = knowing(table(month=["Jul 2026", *months], churn_rate=[0.021, 0.018, 0.025]))
    evidence.add_result(table(a_rate=[0.0213], b_rate=[0.0341], c_rate=[0.0122]), label="Other", origin="another")
    assert statuses("Churn was 2.5% in September.", evidence) == {"2.5%": "sourced"}
    assert statuses("Churn was 2.5% in August.", evidence) == {"2.5%": "unsupported"}


@pytest.mark.parametrize(
    ("text", "flagged"),
    [
        ("Users can pick the last 7, 30 or 90 days. It meets WCAG 2.1 AA.", []),
        ("It must export up to 10,000 rows, and must load in under 2 seconds.", []),
        ("## Requirements\n\n- Refresh every 15 minutes.\n- It must serve 250 users.", []),
        ("## Rollout\n\n| Phase | Audience |\n|---|---|\n| Beta | 10% of accounts |\n| GA | 100% |", []),
        ("## Asks\n\nIntros to 2-3 clinic chains.", []),
        ("We must protect $4.2M of revenue.", ["$4.2M"]),
        ("We must act, because churn is up to 31%.", ["31%"]),
        ("Pages load in under 2 seconds.", ["2"]),
        ("## Requirements\n\n- It must serve the 4,200 accounts.\n- Exports take up to 45 seconds.", ["4,200", "45"]),
        ("## Requirements\n\n- 62% of users asked for it.", ["62%"]),
        ("## Rollout\n\n| Phase | Adoption |\n|---|---|\n| Beta | 43% |\n\n61% of accounts use it.", ["43%", "61%"]),
        ("## Asks\n\nIntros to chains like the 14 that we signed. 38 clinics use us.", ["14", "38"]),
    ],
)
def test_a_specification_proposes_and_its_claims_still_need_a_source(text, flagged):
    assert [figure for figure, status in statuses(text).items() if status == "unsupported"] == flagged
