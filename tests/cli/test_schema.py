import json

import pytest

from tests.support.desk import CUSTOMERS, calls
from tests.support.plans import call, conforming, is_planning, llm, plan
from tests.support.providers import PROVIDERS, Say, provider_server
from tests.support.terminal import workflow

SCHEMA = {
    "type": "array",
    "items": {"$ref": "#/$defs/Row"},
    "$defs": {
        "Row": {
            "type": "object",
            "properties": {"plan": {"enum": ["pro", "basic"]}, "count": {"type": "integer"}, "why": {"type": "string"}},
            "required": ["plan", "count"],
        }
    },
}
SQL = "SELECT plan, count(*) AS n FROM customers GROUP BY plan ORDER BY plan"
ROWS = [{"plan": "basic", "count": 46}, {"plan": "pro", "count": 91}]
RUN = ("run", "Count the customers by plan", "--schema", "schema.json", "--yes", "--no-memory")


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    (tmp_path / "customers.csv").write_text(CUSTOMERS)


def gives(value, doubt=None):
    return Say(json.dumps({"value": value, "doubt": doubt}))


def counts(seen):
    if is_planning(seen):
        return plan(llm("count", tools=["query_data"]))
    if seen.schema or "query_data" not in seen.tools:
        return gives(ROWS)
    return Say("46 are on basic, and 91 on pro.") if seen.results else calls("query_data", sql=SQL)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_task_with_tools_ends_in_data_on_every_provider(journeyman, provider):
    with provider_server(provider, counts) as server:
        ended = journeyman(*RUN, "--input", "customers.csv", "--json", "--model", server.spec, **server.env)
    assert server.violations == []
    assert (ended.status, ended.json["data"], ended.json["doubt"]) == (0, ROWS, None)
    assert len(server.requests) == 4


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_schema_that_a_provider_cannot_enforce_still_works(journeyman, tmp_path, provider):
    schema = {"properties": {"below": {"$ref": "#"}, "tags": {"type": "object"}, "any": {}}, "required": ["tags"]}
    value = {"tags": {"colour": "red"}, "below": {"tags": {}, "any": [True]}}
    file = workflow(tmp_path, {"id": "tree", "type": "llm", "prompt": "Go.", "tools": [], "output_schema": schema})
    with provider_server(provider, lambda seen: gives(value)) as server:
        ended = journeyman("run", "--workflow", file, "--json", "--model", server.spec, **server.env)
    assert (server.violations, ended.json["data"]) == ([], value)


def test_a_saved_run_and_a_rerun_keep_the_schema_and_check_the_value_against_their_own_data(journeyman, tmp_path):
    (tmp_path / "fewer").mkdir()
    (tmp_path / "fewer/customers.csv").write_text("".join(CUSTOMERS.splitlines(keepends=True)[:100]))
    with provider_server("openai", counts) as server:
        env = server.env | {"JOURNEYMAN_MODEL": server.spec}
        journeyman(*RUN, "--input", "customers.csv", **env)
        journeyman("save", "last", "count.yaml", **env)
        again = journeyman("rerun", "--input", "fewer/customers.csv", "--yes", **env)
        saved = journeyman("run", "--workflow", "count.yaml", "--input", "customers.csv", "--json", **env)
    assert '"plan": "basic"' in again.out
    assert "Doubt    No result or input of this run supports 46 (0.count), 91 (1.count)." in again.out
    assert (saved.json["data"], saved.json["doubt"]) == (ROWS, None)


def test_no_answer_is_null_with_its_reason_and_is_not_planned_around(journeyman):
    def respond(seen):
        return plan(call("look", "list_files", {})) if is_planning(seen) else gives(None, "There is no data.")

    with provider_server("openai", respond) as server:
        ended = journeyman(*RUN, "--json", "--model", server.spec, **server.env)
    assert (ended.status, ended.json["data"], len(server.requests)) == (1, None, 2)
    assert ended.json["doubt"] == "The model could not answer: There is no data."


def test_a_small_model_with_no_tables_gives_data(journeyman):
    def respond(seen):
        if not seen.schema:
            return Say("There are none.")
        return gives([]) if "doubt" in seen.schema["properties"] else Say(json.dumps(conforming(seen.schema)))

    with provider_server("openai", respond, window=8192) as server:
        ended = journeyman(*RUN, "--json", "--model", server.spec, **server.env)
    assert (ended.status, ended.json["data"], ended.json["doubt"]) == (0, [], None)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        (None, "cannot be read (No such file"),
        ("type: object", "it is not JSON"),
        ('{"maximum": NaN}', "it is not JSON"),
        ("[1]", "it is not a JSON Schema"),
        ('{"name": "Ann", "age": 3}', "it is not a JSON Schema"),
        ('{"required": "name"}', "not valid JSON Schema at required"),
        ('{"pattern": "("}', "not valid JSON Schema at pattern"),
        ('{"$ref": "SERVER/other.json"}', "is never fetched"),
        ('{"type": "string", "$defs": {"unused": {"$ref": "other.json"}}}', "is never fetched"),
        ('{"$ref": "#/$defs/gone"}', "leads nowhere"),
        ('{"$ref": "#"}', "back to itself"),
        pytest.param(json.dumps({"const": "x" * 100_000}), "over 100,000 characters", id="large"),
        pytest.param('{"items":' * 50 + "{}" + "}" * 50, "nested more than 40", id="deep"),
        pytest.param("[" * 100_000 + "]" * 100_000, "nested more than 40", id="too deep to parse"),
    ],
)
def test_a_bad_schema_is_refused_before_any_call(journeyman, tmp_path, text, told):
    with provider_server("openai", counts) as server:
        (tmp_path / "schema.json").unlink()
        if text:
            (tmp_path / "schema.json").write_text(text.replace("SERVER", f"http://127.0.0.1:{server.server_port}"))
        ended = journeyman(*RUN, "--model", server.spec, **server.env)
    assert (ended.status, server.requests) == (2, [])
    assert "The schema schema.json cannot be used" in ended.err and told in ended.err


def test_a_schema_goes_with_a_task(journeyman):
    ended = journeyman("run", "--use-case", "saas-launch", "--schema", "schema.json")
    assert ended.status == 2 and "give an llm step an output_schema" in ended.err
