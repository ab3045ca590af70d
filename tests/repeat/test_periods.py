import random
from datetime import date

import duckdb
import pytest

from agent.documents.periods import Period, parse_period
from agent.engine.expressions import render
from agent.repeat.period_rewriting import PeriodRewriter, fixed_dates
from agent.repeat.periods import spellings
from agent.run.steps import StepSpec, ToolStep

DAYS = "(SELECT unnest(generate_series(TIMESTAMP '2023-01-01', TIMESTAMP '2029-01-01', INTERVAL 1 DAY)) AS day)"
FILTERS = [
    "day >= '{period_start}' AND day < '{period_end}'",
    "day::DATE BETWEEN DATE '{period_start}' AND date '{period_last_day}'",
    "day >= '{previous_period_start}' AND day <= '{period_last_day} 23:59:59'",
    "day >= TIMESTAMP '{previous_period_start} 00:00:00' AND day < '{period_start}'",
    "strftime(day, '%Y-%m') BETWEEN '{period_first_month}' AND '{period_last_month}'",
    "day::TEXT LIKE '{period_last_month}%'",
    "year(day) = {period_year} AND {unit}(day) = {period_number}",
    "extract(year from day) = {period_year} AND date_part('{unit}', day) = {period_number}",
    "day >= '{period_start}'::DATE AND day < CAST('{period_end}' AS DATE)",
]


def query_step(**inputs):
    return ToolStep(tool="query_data", inputs=inputs)


def filled(value, period):
    return render(value, lambda name: spellings(period))


@pytest.mark.parametrize("condition", FILTERS)
def test_a_rolled_query_equals_the_one_written_for_the_other_period(condition):
    chance = random.Random(condition)
    with duckdb.connect() as database:
        database.execute(f"CREATE TABLE days AS {DAYS}")
        for months, unit in [(1, "month"), (3, "quarter")] * 4:
            old, new = (
                Period(date(chance.randint(2024, 2027), chance.randrange(1, 13, months), 1), months) for _ in "ab"
            )
            written, wanted = (
                "SELECT min(day), max(day) FROM days WHERE " + condition.format(unit=unit, **spellings(p))
                for p in (old, new)
            )
            step = PeriodRewriter(old).step(query_step(sql=written))
            inputs = filled(step.inputs, new)
            assert fixed_dates(step) == []
            assert database.execute(inputs["sql"], inputs["params"]).fetchall() == database.execute(wanted).fetchall()


@pytest.mark.parametrize(
    ("text", "later"),
    [
        (
            "Compare May 2026 with April, and plan June 2026.",
            "Compare December 2026 with November, and plan January 2027.",
        ),
        ("update_may_2026.md, 2026-05.csv", "update_2026-12.md, 2026-12.csv"),
        ("May I see what we may do in May?", "May I see what we may do in December?"),
        ("We had 2026 users on May 3, and launched in March 2024.", None),
        ("As in {{may_2026.output}}", None),
    ],
)
def test_text_follows_the_period(text, later):
    template = PeriodRewriter(parse_period("May 2026")).text(text)
    assert (filled(template, parse_period("2026-12")) if later else template) == (later or text)


def test_positional_values_survive_and_other_dates_are_reported():
    sql = "SELECT '?' FROM t WHERE plan = ? AND day >= '2026-07-01' AND day > '2025-02-14'"
    step = PeriodRewriter(parse_period("Q3 2026")).step(query_step(sql=sql, params=["pro"]))
    assert step.inputs["sql"].startswith("SELECT '?' FROM t WHERE plan = $p1 AND day >= $period_start")
    assert step.inputs["params"]["p1"] == "pro" and fixed_dates(step) == ["2025-02-14"]


@pytest.mark.parametrize(
    ("written", "params", "rewritten"),
    [
        (
            "SELECT /* it's */ 1 FROM t WHERE day >= '2026-07-01' -- '2026-07-01'",
            None,
            "SELECT /* it's */ 1 FROM t WHERE day >= $period_start -- '2026-07-01'",
        ),
        (
            "SELECT sum(q3) AS q3, 'quarter = 1' FROM t WHERE quarter(day) = 3 ORDER BY q3",
            None,
            "SELECT sum(q3) AS this_period, 'quarter = 1' FROM t WHERE quarter(day) = $period_number "
            "ORDER BY this_period",
        ),
        ("SELECT ? AS q3_total", [1], "SELECT $p1 AS this_period_total"),
        ("SELECT $1, '2026-07-01'", [1], "SELECT $p1, $period_start"),
        ("SELECT ?, '{{x}} 2026-07-01'", [1], "SELECT ?, '{{x}} 2026-07-01'"),
    ],
)
def test_a_query_is_read_as_sql_and_not_as_text(written, params, rewritten):
    step = PeriodRewriter(parse_period("Q3 2026")).step(query_step(sql=written, params=params))
    assert step.inputs["sql"] == rewritten


def test_the_arguments_of_any_kind_of_step_follow_the_period():
    step = StepSpec.read({"id": "hold", "type": "hold", "inputs": {"until": "2026-10-01"}})
    rewritten = PeriodRewriter(parse_period("Q3 2026")).step(step)
    assert rewritten.stored() == {"id": "hold", "type": "hold", "inputs": {"until": "{{parameters.period_end}}"}}


@pytest.mark.parametrize(
    ("name", "saved_as"),
    [
        ("Write our October investor update", "Write our investor update"),
        ("October 2026 board memo, against the September figures", "Board memo, against the previous figures"),
        ("Revenue for October 2026", "Revenue for the period"),
    ],
)
def test_a_saved_name_reads_well_without_its_period(name, saved_as):
    assert PeriodRewriter(parse_period("2026-10")).label(name) == saved_as
