import random
import subprocess
import sys

import duckdb
import pytest

from agent.documents import sql
from agent.documents.tables import sql_name

SCHEMA = {"sales": ["id", "date", "sales", "amount", "year", "sum", "plan"], "plans": ["plan", "amount"]}
UNPARSED = [
    "SELECT sum(amount) FROM sales WHERE",
    "SELECT sum(amount) FROM sales" + ", plans" * 200,
    "SELECT sum(amount) FROM sales WHERE id IN (" + "id, " * 3000 + "2)",
    "SELECT " + "(" * 3000 + "sum(amount)" + ")" * 3000 + " FROM sales",
    "SELECT " + " + ".join(["sum(amount)"] * 500) + " FROM sales",
    "SELECT sum(amount) FROM sales " + "JOIN x " * 40,  # sqlglot tries every way to nest these
]
NO_TOKENS = [
    "SELECT sum(amount), 'open FROM sales",
    "SELECT sum(amount) FROM sales /* open",
    "SELECT sum(amount) FROM sales WHERE id IN (" + "1, " * 40_000 + "2)",
]


@pytest.mark.parametrize(
    ("old", "query"),
    [
        ("date", "SELECT CAST(@ AS DATE), @::date FROM sales WHERE @ > DATE '2026-01-01'"),
        ("sales", "SELECT sum(@), sales.@, main.sales.@ FROM sales GROUP BY ALL"),
        ("year", "SELECT year(date), extract(year FROM date), @ FROM sales WHERE date > now() - INTERVAL 1 year"),
        ("sum", "SELECT sum (@) FROM sales"),
        ("amount", "SELECT sum(@) AS amount FROM sales WHERE @ > 0 HAVING amount > max(@) ORDER BY amount"),
        ("amount", "SELECT -@ amount FROM sales GROUP BY @ HAVING @ > 1 ORDER BY @ + 1"),
        ("amount", "WITH amount AS (SELECT @ FROM sales) SELECT amount.@ FROM amount"),
        ("amount", "WITH sales AS (SELECT 2 * @ AS amount FROM sales) SELECT amount FROM sales"),
        ("amount", "WITH c(amount) AS (SELECT @ FROM sales) SELECT amount FROM c"),
        ("amount", "SELECT @, 'amount', $amount, $$amount$$ /* it's amount */ FROM sales -- amount"),
        ("amount", "SELECT s.@, p.amount FROM sales s JOIN plans p USING (plan)"),
        ("amount", "SELECT (SELECT max(amount) FROM plans WHERE amount < s.@) FROM sales AS s"),
        ("amount", "SELECT @ FROM (SELECT * REPLACE (@ / 100 AS @) FROM sales)"),
        ("amount", "SELECT amount FROM (SELECT * RENAME (@ AS amount2, id AS amount) FROM sales)"),
        ("amount", "SELECT {amount: @}, list_transform([@], amount -> amount + 1), @.abs() FROM sales"),
        ("amount", "SELECT @ FROM sales UNION ALL SELECT amount FROM plans ORDER BY @"),
        ("amount", "```sql\nSELECT @ FROM sales\n```"),
        ("amount", "PIVOT sales ON plan IN ('a') USING sum(@)"),
        ("amount", "select 'é😀',\r\n\t@  from sales;\nselect @ from sales"),
    ],
)
def test_only_the_column_is_renamed(old, query):
    written = query.replace("@", old)
    assert sql.rename_columns(written, SCHEMA, {"sales": {old: "paid_on"}}) == query.replace("@", "paid_on")
    assert ("sales", old) in sql.columns(written, SCHEMA)


def test_names_are_matched_in_any_case_and_quoted_as_needed():
    renames = {"t": {"Unit Price": 'the "Price"', "a": "b", "b": "order"}}
    renamed = sql.rename_columns('SELECT "unit price", A, "b" FROM T', {"t": ["Unit Price", "a", "b"]}, renames)
    assert renamed == 'SELECT "the ""Price""", b, "order" FROM T'


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id AS net FROM sales ORDER BY amount",
        "SELECT id FROM sales JOIN plans USING (amount)",
        "SELECT id FROM sales NATURAL JOIN plans",
        "SELECT amount FROM sales UNION BY NAME SELECT amount FROM plans",
        "SELECT id AS net, net + 1 FROM sales ORDER BY amount",
        "SELECT amount FROM sales, (SELECT 1 AS net)",
    ],
)
def test_a_rename_that_would_change_the_meaning_is_refused(query):
    assert sql.rename_columns(query, SCHEMA, {"sales": {"amount": "net"}}) is None


def test_a_word_that_is_no_column_is_not_a_use():
    query = "SELECT count(*) AS amount, year(now()), CAST('date' AS DATE) FROM sales ORDER BY amount -- id"
    assert sql.columns(query, SCHEMA) == set()


@pytest.mark.parametrize(
    ("query", "renamed"),
    [
        (
            "SELECT old.a, old.*, 'old' AS old FROM old -- old",
            "SELECT sales.a, sales.*, 'old' AS old FROM sales -- old",
        ),
        ('SELECT old.old FROM "OLD" AS old', 'SELECT old.old FROM "sales" AS old'),
        ("WITH old AS (FROM old) SELECT old.a FROM old", "WITH old AS (FROM sales) SELECT old.a FROM old"),
        (
            "WITH sales AS (FROM old) SELECT old.a FROM sales, old",
            "WITH sales AS (FROM sales) SELECT old.a FROM sales, main.sales AS old",
        ),
        ("SELECT 'old' FROM old WHERE", "SELECT 'old' FROM sales WHERE"),
    ],
)
def test_only_the_table_is_renamed(query, renamed):
    assert sql.rename_tables(query, {"old": "sales"}) == renamed


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(a) AS @, 'q3' FROM t ORDER BY @",
        "SELECT sum(q3) AS @ FROM t WHERE q3 > 0 ORDER BY @",
        'WITH q3 AS (SELECT 1 AS "@") SELECT q3.@ * 2 FROM q3',
        "SELECT 1 AS q3, now FROM t",
    ],
)
def test_only_the_alias_is_renamed(query):
    assert sql.rename_alias(query.replace("@", "q3"), "q3", "now") == query.replace("@", "now")


def test_what_a_statement_holds():
    query = (
        "WITH c AS (SELECT a * 2.5 AS X FROM T) SELECT sum(x), '?', ? FROM c, range(3) WHERE d < date 'it''s' -- $no"
    )
    assert (sql.tables(query), sql.summed(query), sql.aliases(query)) == ({"t"}, {"x", "a"}, ["X"])
    assert [(one.value, one.is_text, query[one.start : one.end]) for one in sql.literals(query)] == [
        ("2.5", False, "2.5"),
        ("?", True, "'?'"),
        ("3", False, "3"),
        ("it's", True, "date 'it''s'"),
    ]
    assert sql.parameters("SELECT $One+$two, '$three' -- $four") == {"one", "two"}
    assert sql.with_named_parameters("SELECT ?::date, '?', $2, $x", "p") == "SELECT $p1::date, '?', $p2, $x"
    tests = sql.date_part_tests("FROM t WHERE month(d) = 9 AND dayofmonth(d) = 3 AND fiscal_year = 2026")
    assert [(part, number.value) for part, number in tests] == [("month", "9"), ("year", "2026")]


def test_sql_is_told_from_other_scripts():
    queries = ["-- why\n(select 1)", "FROM t", "with c(a) as (select 1) from c", "VALUES (1)", "select * from"]
    others = ["from os import path", "with open('a') as f:\n  print(f)", "values = [1]", "values.sort()", "ls", ""]
    assert all(map(sql.is_query, queries)) and not any(map(sql.is_query, others))
    assert all(map(sql.only_looks, ["DESCRIBE t", "show tables", 'select *\nfrom "a b" limit 5;']))
    assert not sql.only_looks("SELECT * FROM t ORDER BY a LIMIT 5")


@pytest.mark.parametrize("query", UNPARSED + NO_TOKENS, ids=range(len(UNPARSED + NO_TOKENS)))
def test_what_cannot_be_parsed_gets_the_cautious_answer(query):
    assert sql.is_query(query) and not sql.only_looks(query)
    assert sql.tables(query) is None
    assert ("sales", "amount") in sql.columns(query, SCHEMA) and "amount" in sql.summed(query)
    assert sql.rename_columns(query, SCHEMA, {"sales": {"amount": "net"}}) is None
    assert sql.rename_alias(query, "amount", "net") == query
    assert sql.aliases(query) == sql.date_part_tests(query) == []


def test_a_long_chain_of_definitions_is_not_followed():
    chain = ", ".join(f"c{n + 1} AS (FROM c{n})" for n in range(600))
    query = f"WITH c0 AS (FROM sales), {chain} SELECT amount FROM c600"
    assert sql.rename_columns(query, SCHEMA, {"sales": {"amount": "net"}}) is None


def test_sqlglot_is_loaded_on_first_use_and_prints_nothing():
    code = (
        "import sys; from agent.documents import sql; assert 'sqlglot' not in sys.modules; "
        "assert sql.tables('CALL x(1)') is None"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


NAMES = ["date", "year", "month", "sum", "t", "c", "amount", "Unit Price", "interval", "order", "value", "text", "é"]
SHAPES = [
    "SELECT {a}, CAST({b} AS TEXT) AS {x}, '{a}' FROM t /* {a} */ ORDER BY {y} DESC, 1, 2",
    "SELECT {a} % 2 AS {x}, sum({b}) AS {y} FROM t GROUP BY 1 HAVING {y} > 3 AND sum({a}) > 0 ORDER BY {x} DESC",
    "WITH c AS (SELECT {a}, -{b} AS {x} FROM t WHERE {b} > 1) SELECT c.{y}, {a} FROM c ORDER BY ALL",
    "SELECT t.{a}, u.{x} FROM t JOIN u ON t.{b} > u.{x} ORDER BY ALL",
    "SELECT {a} FROM t WHERE EXISTS (SELECT 1 FROM u WHERE {x} > t.{b} + {y}) ORDER BY ALL",
    "SELECT {y} FROM (SELECT * EXCLUDE ({a}), year(DATE '2026-01-01') - {a} AS {x} FROM t) z ORDER BY ALL",
    "SELECT sum({a}) OVER (ORDER BY {b}) AS {x}, {y} + 1 FROM t ORDER BY {b}, 1",
    "SELECT {a} FROM t UNION ALL SELECT {x} FROM u ORDER BY {a}",
]


def rows(database, schema, query):
    values = {"t": "(1, 9, 4), (2, 7, 6), (3, 8, 5)", "u": "(6, 2), (12, 8)"}
    for table, names in schema.items():
        listed = ", ".join(map(sql_name, names))
        database.execute(f"CREATE OR REPLACE VIEW {table} AS FROM (VALUES {values[table]}) AS v({listed})")
    return database.execute(query).fetchall()


def test_a_renamed_query_gives_the_same_rows_from_the_renamed_table():
    chance, compared = random.Random(1), 0
    with duckdb.connect(config={"threads": 1}) as database:
        for shape in SHAPES * 15:
            *held, other, new = chance.sample(NAMES, 5)
            schema = {"t": held, "u": [held[0], other]}
            a, b = chance.sample(held, 2)
            x, y = chance.choices([a, b, other, new], k=2)
            query = shape.format(a=sql_name(a), b=sql_name(b), x=sql_name(x), y=sql_name(y))
            try:
                wanted = rows(database, schema, query)
            except duckdb.BinderException:
                continue
            old = chance.choice([a, b])
            renamed = sql.rename_columns(query, schema, {"t": {old: new}})
            if renamed is None:
                assert new in (x, y), query
                continue
            after = schema | {"t": [new if name == old else name for name in held]}
            assert rows(database, after, renamed) == wanted, (query, renamed)
            compared += 1
    assert compared > 40


def test_mangled_text_never_raises():
    chance = random.Random(2)
    for shape in SHAPES * 25:
        parts = shape.format(a="amount", b="date", x="year", y="amount").replace("FROM t", "FROM sales").split()
        for _ in range(chance.randint(1, 3)):
            parts[chance.randrange(len(parts))] = chance.choice([*parts, *"()'\"$?;.,*", "", "/*", "\0", "PIVOT"])
        query = " ".join(parts)
        for read in (sql.is_query, sql.only_looks, sql.unquoted, sql.literals, sql.tables, sql.summed, sql.aliases):
            read(query)
        sql.rename_columns(query, SCHEMA, {"sales": {"amount": "net"}})
        sql.rename_alias(sql.rename_tables(query, {"sales": "s"}), "year", "y")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(amount.round(2)) FROM pay",
        "SELECT sum(columns('amount')) FROM pay",
        "SELECT sum(x) FROM (SELECT amount FROM pay) t(x)",
        "SELECT sum(x) FROM (SELECT fee AS x FROM fees UNION ALL SELECT amount FROM pay)",
    ],
)
def test_a_column_is_summed_however_it_reaches_the_sum(query):
    assert "amount" in sql.summed(query)
    assert sql.summed(query.replace("sum(", "max(")) == set()
