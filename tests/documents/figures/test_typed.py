"""What a model's own numbers do to a result. Each query is run, so names and values are those that DuckDB gives."""

import duckdb
import pytest

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner
from agent.documents.figures.typed.taint import Taint, Typed
from tests.support.desk import calls, open_desk, writer

CLEAN, ASSUMED, REFUSED = "clean", "assumed", "refused"


@pytest.fixture(scope="module")
def database():
    with duckdb.connect() as database:
        rows = "('Pro', 2025, 120.0, 14, null), ('Pro', 2026, 150.0, 3, null), ('Team', 2026, 80.0, 27, null)"
        database.execute(f"create table sales as from (values {rows}) t(plan, year, amount, tenure, refund)")
        yield database


def standing(taint):
    if taint is None:
        return CLEAN
    return REFUSED if taint.is_refused else ASSUMED


def judged(database, query, known=()):
    """The standing of each number in the result, row by row."""
    typed, cursor = Typed(query, lambda number: number in known), database.execute(query)
    names = [column[0] for column in cursor.description]
    return [
        standing(typed.taint(name, float(cell), [label for label in row if isinstance(label, str)]))
        for row in cursor.fetchall()
        for name, cell in zip(names, row, strict=True)
        if not isinstance(cell, str | None)
    ]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("round(sum(amount) * 12 / 1000, 2)", CLEAN),
        ("100.0 * (max(amount) / min(amount) - 1)", CLEAN),
        ("sum(amount) * 0.01", CLEAN),
        ("avg(case when tenure > 13.5 then 1 else 0 end)", CLEAN),
        ("avg(if(tenure > 5, 100.0, 0))", CLEAN),
        ("sum(amount * case when plan = 'Pro' then 12 else 1 end)", CLEAN),
        ("count(*) filter (where amount * 1.07 > 99)", CLEAN),
        ("sum(1)", CLEAN),
        ("coalesce(sum(refund), 0)", CLEAN),
        ("coalesce(sum(amount), 10.2)", CLEAN),
        ("sum(amount) / nullif(count(*), 0)", CLEAN),
        ("quantile_cont(amount, 0.9)", CLEAN),
        ("percentile_cont(0.9) within group (order by amount)", CLEAN),
        ("max(floor(tenure / 5) * 5)", CLEAN),
        ("max(date_diff('day', make_date(year, 10, 31), date '2026-12-31' + interval 90 day))", CLEAN),
        ("sum(amount)::decimal(18, 5)", CLEAN),
        ("max(amount.round(2))", CLEAN),
        ("sum(amount) / 7043", CLEAN),
        ("1869 / 7043", CLEAN),
        ("sum(amount) * 1.07", ASSUMED),
        ("sum(amount) * (1 + 7 / 100)", ASSUMED),
        ("avg(amount) * 0.72 * 36", ASSUMED),
        ("sum(amount) + 1000", ASSUMED),
        ("multiply(sum(amount), 5)", ASSUMED),
        ("sum(case when plan = 'Pro' then 99 else 49 end)", ASSUMED),
        ("sum(coalesce(refund, 25))", ASSUMED),
        ("sum(amount * random())", ASSUMED),
        ("count(*) filter (where random() < 2)", ASSUMED),
        ("list_sum(list_transform(list(amount), lambda x: x * 1.07))", ASSUMED),
        ("10.2", REFUSED),
        ("12", REFUSED),
        ("7043", REFUSED),
        ("1870 / 7043", REFUSED),
        ("'10.2'::double", REFUSED),
        ("max(10.2)", REFUSED),
        ("count(*) * 0 + 12", REFUSED),
        ("count(*) - count(*) + 10.2", REFUSED),
        ("round(coalesce(max(refund), 5.13) * 2, 1)", REFUSED),
        ("case when count(*) > 1 then 10.2 else sum(amount) end", REFUSED),
        ("greatest(sum(amount), 5000)", REFUSED),
        ("(select avg(x) from (values (10), (10.4)) t(x))", REFUSED),
    ],
)
def test_each_column_is_judged_alone(database, expression, expected):
    for alias in ("", "as figure"):
        query = f"select count(*), 3 as three, sum(amount) * 1.5, {expression} {alias} from sales"
        assert judged(database, query, known=(1869, 7043)) == [CLEAN, REFUSED, ASSUMED, expected]


TWO = "(select sum(amount) as now, sum(amount) * 1.07 as later, 9.5 as guess from sales)"


@pytest.mark.parametrize(
    "query",
    [
        f"with a as {TWO}, b(x, y, z) as (from a) select b.x, y / 12, round(z) from b",
        f"select * from {TWO}",
        f"select t.* exclude (guess) replace (later + now as later), guess from {TWO} t",
        "with k as (select 1.07 as g) select sum(amount), sum(amount * g), max(g) from sales, k",
        "select sum(amount) as now, now * 1.07 as later, 4.75 * 2 from sales",
        "select sum(amount), sum(amount * rate), max(rate) from sales "
        "join (values ('Pro', 1.08)) r(plan, rate) using (plan)",
        "select 'a', sum(amount) from sales union all select 'b', sum(amount) * 1.07 from sales "
        "union all select 'c', 9.5",
        f"unpivot {TWO} on now, later, guess into name measure value amount",
        f"with a as {TWO} unpivot a on columns(*)",
        f"select * from {TWO} unpivot (amount for measure in (now, later as 'Next year', guess))",
        f"select u.* from {TWO} unpivot (amount for measure in (columns(*))) u",
        "pivot (select year, amount, amount * 1.07 as more, 9.5 as guess from sales) on year in (2026) "
        "using sum(amount) as a, sum(more) as b, max(guess) as c",
        "from (select year, amount from sales) pivot (count(*) as a, sum(amount * 1.07) as b, max(9.5) as c "
        "for year in (2026))",
        "with recursive m(n, mrr) as (select 1, sum(amount) from sales union all select n + 1, mrr * 1.05 from m "
        "where n < 5) select (select count(*) from sales), max(mrr), max(n) from m",
    ],
)
def test_a_column_is_followed_through_the_whole_query(database, query):
    assert judged(database, query) == [CLEAN, ASSUMED, REFUSED]


def test_a_name_that_hides_a_tables_column_does_not_taint_it(database):
    assert judged(database, "select sum(amount) * 1.07 as amount, avg(amount) from sales") == [ASSUMED, CLEAN]
    assert judged(database, "select *, amount * 1.07 from sales limit 1") == [CLEAN, CLEAN, CLEAN, ASSUMED]


def test_each_reason_names_the_numbers():
    typed = Typed(
        'select sum(x) * $g as a, avg(x) * 0.72 * 36 as b, 1870 / 7043 as c from t\n{"g": 1.07}', {7043}.__contains__
    )
    assert typed.taint("a", 5) == Taint(False, "It rests on 1.07, which was typed into the query.")
    assert typed.taint("b", 5) == Taint(False, "It rests on 0.72 and 36, which were typed into the query.")
    assert "from 1,870, which was typed into the query, and which no source has" in typed.taint("c", 1870 / 7043).why


def test_the_edges_of_filters_are_told():
    query = "select count(*) from t where tenure < ? and 50 <= t.amount and age between 18 and 65 and n = 4\n[12]"
    assert sorted(Typed(query).bounds) == [("age", 18), ("age", 65), ("amount", 50), ("tenure", 12)]
    assert Typed("cut = 12\nprint((df['tenure'] < cut).sum())").bounds == [("tenure", 12)]


def test_a_query_that_cannot_be_followed_is_not_trusted():
    typed = Typed("select " + "(" * 300 + "sum(x) * 1.07" + ")" * 300 + " as a, 10.2 as b from t")
    assert [standing(typed.taint("a", 55)), standing(typed.taint("b", 10.2))] == [ASSUMED, REFUSED]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("x = round(df.charge.sum() * 12 / 1000, 2)", CLEAN),
        ("x = df[df.tenure > 17].charge.fillna(0).quantile(0.9)", CLEAN),
        ("x = 0\nfor row in df:\n    if row['age'] > 55:\n        x += 1", CLEAN),
        ("x = sum(1 for row in df if row.age > 55)", CLEAN),
        ("def under(months):\n    return (df.tenure < months).mean()\nx = under(55)", CLEAN),
        ("df['ltv'] = df.charge * 0.72\nx = df.charge.mean()", CLEAN),
        ("import pandas as pd\nx = df.groupby(pd.cut(df.age, [0, 18, 150])).size()", CLEAN),
        ("df['one'] = 1\nx = df.one.sum()", CLEAN),
        ("for month in range(1, 13):\n    x = [month, df[df.month == month].charge.sum()]", CLEAN),
        ("x = 1869 / 7043", CLEAN),
        ("x = df.charge.mean() * 0.72 * 36", ASSUMED),
        ("margin = 0.72\ndf['ltv'] = df.charge * margin\nx = df.groupby('plan').agg({'ltv': 'mean'})", ASSUMED),
        ("def ltv(charge, months=36):\n    return charge * months\nx = ltv(df.charge.mean())", ASSUMED),
        ("x = df.charge.apply(lambda charge: charge * 1.07).sum()", ASSUMED),
        ("x = (df.charge * df.currency.map({'EUR': 1.08, 'USD': 1})).sum()", ASSUMED),
        ("import random\nx = sum(random.uniform(0, 1) for _ in df.index)", ASSUMED),
        (
            "import numpy as np\nrng = np.random.default_rng(1)\ndf['n'] = rng.normal(size=len(df))\nx = df.n.sum()",
            ASSUMED,
        ),
        ("import duckdb\nx = duckdb.sql('select sum(charge) * 1.07 from df').fetchone()[0]", ASSUMED),
        ("x = 110 / 2", REFUSED),
        ("import statistics\nx = statistics.mean([50, 60])", REFUSED),
        ("x = df.charge.max() if len(df) > 9 else 55", REFUSED),
    ],
)
def test_a_printed_number_is_told_by_the_words_before_it(code, expected):
    typed = Typed(f"{code}\nprint('Rows:', len(df), f'Lifetime value: {{x:.2f}}')", {1869, 7043}.__contains__)
    assert standing(typed.taint("Lifetime value", 55)) == expected
    assert typed.taint("Rows", 137) is None


def test_a_column_that_a_script_adds_does_not_taint_the_tables_others():
    typed = Typed("df['ltv'] = df.charge * 36\nprint(df.describe())")
    assert [standing(typed.taint(column, 55)) for column in ("charge", "ltv")] == [CLEAN, ASSUMED]


@pytest.mark.parametrize("count", [2, 400])
def test_numbers_that_are_printed_beside_data_are_refused_and_taint_nothing(count):
    typed = Typed(f"print(read(), {[1000.5 + 10 * n for n in range(count)]})")
    assert [standing(typed.taint("", value)) for value in (1010.5, 55)] == [REFUSED, CLEAN]


def test_a_script_with_no_data_gives_no_source():
    typed = Typed("import random\nprint('churn', random.random())")
    assert not typed.has_data and typed.taint("churn", 0.31).is_refused
    assert Typed("print(1869 / 7043)", {1869, 7043}.__contains__).has_data


async def checked_in_a_run(tmp_path, monkeypatch, queries, text):
    """The figures of a model that runs these queries and then writes that text."""
    lines = "".join(f"line_{n},{4_117 + 731 * n * n},{60_013 + 977 * n}\n" for n in range(9))
    (tmp_path / "costs.csv").write_text(f"line,spent,allowed\n{lines}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    async with open_desk(tmp_path, monkeypatch) as desk:
        desk.script(*(calls("query_data", sql=query) for query in queries), text)
        runner = WorkflowRunner(ToolRegistry.with_builtins(), model=desk.server.spec, outputs=tmp_path / "outputs")
        run, _ = await runner.run(WorkflowDefinition(name="test", steps=[writer()]), {}, [tmp_path / "costs.csv"])
    return run.figures


async def test_the_cells_of_an_unpivot_are_sources(tmp_path, monkeypatch):
    query = "unpivot costs on spent, allowed into name kind value amount"
    figures = await checked_in_a_run(tmp_path, monkeypatch, [query], "Line 0 spent 4,117. Line 1 is allowed 60,990.")
    assert [figure["status"] for figure in figures] == ["sourced", "sourced"]


async def test_of_nine_ratios_in_one_select_only_that_with_an_unknown_number_is_refused(tmp_path, monkeypatch):
    names = ["rent", "travel", "legal", "hosting", "payroll", "marketing", "insurance", "software", "recruiting"]
    pairs = [(4_117 + 731 * n * n, 60_013 + 977 * n) for n in range(8)] + [(55_321, 67_829)]
    ratios = ", ".join(f"100 * {a} / {b} as {name}_pct" for name, (a, b) in zip(names, pairs, strict=True))
    text = "\n\n".join(f"{name.title()} is at {a / b:.1%}." for name, (a, b) in zip(names, pairs, strict=True))
    figures = await checked_in_a_run(tmp_path, monkeypatch, ["from costs", f"select {ratios}"], text)
    assert [figure["status"] for figure in figures] == ["sourced"] * 8 + ["unsupported"]
    assert "55,321" in figures[-1]["reason"]
