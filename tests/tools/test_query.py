from dataclasses import replace

import pytest

from agent.errors import InputError
from agent.tools import query, sandbox
from agent.tools.context import ToolContext, using
from agent.tools.query import QueryDataTool, run_query
from tests.support.tables import given


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [1]")
    inputs = (
        given(folder, "customers.csv", "id,Churn,Unit Price,joined\n1,Yes,0.1,2026-01-31\n2,No,0.2,2026-02-01\n"),
        given(folder, "plans.csv", "id,renews\n1,03/04/2026\n"),
        given(folder, "broken.xlsx", "nonsense"),
    )
    return folder, inputs


@pytest.fixture
def context(files):
    folder, inputs = files
    return ToolContext(folder / "run", folder / "cache", inputs)


async def test_numbers_are_numbers_and_dates_are_iso_text(context):
    sql = (
        'select count(*) as n, sum("Unit Price") as total, max(joined) as last, 1.50 as d, 1/0 as none from customers;'
    )
    with using(context):
        result = await QueryDataTool().execute(sql=sql)
    assert result.output == {
        "columns": ["n", "total", "last", "d", "none"],
        "rows": [[2, 0.3, "2026-02-01", 1.5, None]],
    }
    assert context.read == {"input:customers.csv": context.inputs[0].sha256}


@pytest.mark.parametrize(("mark", "params"), [("?", ["Yes"]), ("$churn", {"churn": "Yes", "unused": 1})])
async def test_parameters(context, mark, params):
    assert (await run_query(f"select id from customers where churn = {mark}", params, context))["rows"] == [[1]]


async def test_a_parameter_in_a_string_or_a_comment_is_not_passed(context):
    result = await run_query("select '$a', $b -- $c", {"a": 1, "b": 2, "c": 3}, context)
    assert result["rows"] == [["$a", 2]]


@pytest.mark.parametrize(
    ("sql", "read"),
    [
        ("with customers as (select 5 as id) select * from customers -- from plans", []),
        ("with plans as (select id from plans) select * from plans", ["plans"]),
        ("with recursive n as (select 1 i union all select i + 1 from n where i < 3) from n", []),
        ("select (select count(*) from PLANS) from customers", ["customers", "plans"]),
        ("describe customers", ["customers"]),
    ],
)
async def test_exactly_the_tables_that_are_read_are_recorded(context, sql, read):
    await run_query(sql, None, context)
    assert sorted(context.read) == [f"input:{name}.csv" for name in read]


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("select unit_price from customers", 'Did you mean "Unit Price"?'),
        ("select avg(Unit Price) from customers", 'Write "Unit Price" with its double quotes'),
        ("select avg('Unit Price') from customers", 'write "Unit Price"'),
        ("select [Unit Price] from customers", "double quotes"),
        ("select id from customers where 'Churn' = 'Yes'", 'write "Churn"'),
        ("select * from customer", "Did you mean customers?"),
        ("select * from broken", "broken.xlsx cannot be read"),
        ("select renews from customers", "column of plans"),
        ('select id from customers where Churn = "Yes"', "single quotes: 'Yes'"),
        ("select id from customers where Churn = 'yes'", "write 'Yes'"),
        ("select id from customers where Churn = 1", "values such as 'No', 'Yes'"),
        ("select date_format(joined, '%Y') from customers", "strftime"),
        ("select id from customers where id = ?", "params list"),
    ],
)
async def test_errors_say_what_to_write(context, sql, hint):
    with using(context):
        result = await QueryDataTool().execute(sql=sql)
    assert not result.success
    assert hint in result.error


async def test_a_result_that_may_mislead_has_notes(context):
    result = await run_query("select count(*) from customers where churn = ?", ["Maybe"], context)
    assert result["rows"] == [[0]]
    assert all(value in result["notes"][0] for value in ("'Maybe'", "'Yes'", "'No'"))
    assert "day first or month first" in (await run_query("select max(renews) from plans", None, context))["notes"][0]
    assert "notes" not in await run_query("select count(*) from plans", None, context)


@pytest.mark.parametrize(
    "sql",
    [
        "select * from read_text('{other}')",
        "select * from '{other}'",
        "copy customers to '{other}'",
        "create temp table customers as select 1; select * from customers",
        "select * from query('select 1')",
    ],
)
async def test_only_one_select_over_the_inputs_runs_even_with_no_sandbox(context, tmp_path, monkeypatch, sql):
    absent = replace(sandbox.status(), available=False)
    monkeypatch.setattr(sandbox, "status", lambda: absent)
    other = tmp_path / "other.csv"
    other.write_text("a\n1\n")
    with pytest.raises(InputError, match=r"allowed|does not exist"):
        await run_query(sql.format(other=other), None, context)
    assert other.read_text() == "a\n1\n"


def test_the_database_itself_refuses_other_files(tmp_path):
    import duckdb

    from agent.tools.query_child import lock

    (tmp_path / "other.csv").write_text("a\n1\n")
    database = duckdb.connect()
    lock(database, {})
    with pytest.raises(duckdb.PermissionException):
        database.execute(f"from '{tmp_path}/other.csv'")
    with pytest.raises(duckdb.Error, match="locked"):
        database.execute("set enable_external_access = true")


@pytest.mark.parametrize(
    ("limit", "sql", "message"),
    [
        (("MAX_ROWS", 10), "from range(11)", "over the limit"),
        (("MAX_RESULT_BYTES", 5000), "select repeat('x', 6000)", "over the limit"),
        (("SECONDS", 1), "select sum(hash(range)) from range(1000000000000)", "more than 1 seconds"),
        (("MEMORY_BYTES", 400 * 2**20), "select length(repeat('x', 1000000000 + range::int)) from range(2)", "400 MB"),
    ],
)
async def test_limits(context, monkeypatch, limit, sql, message):
    monkeypatch.setattr(query, *limit)
    with pytest.raises(InputError, match=message):
        await run_query(sql, None, context)


@pytest.mark.parametrize(
    "sql",
    [
        "PIVOT customers ON Churn{} USING count(*) GROUP BY id",
        "with p as (pivot_wider customers on Churn{} using count(*) group by id) select * from p",
    ],
)
async def test_a_pivot_is_told_which_values_to_list(context, sql):
    for wrong in ("", " IN (SELECT Churn FROM customers)"):
        with pytest.raises(InputError, match=r"PIVOT must list .* Write ON Churn IN \('No', 'Yes'\)"):
            await run_query(sql.format(wrong), None, context)
    result = await run_query(sql.format(" IN ('No', 'Yes')"), None, context)
    assert (result["columns"], sorted(result["rows"])) == (["id", "No", "Yes"], [[1, 0, 1], [2, 1, 0]])
