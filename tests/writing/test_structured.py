import json

import pytest

from tests.support.desk import CUSTOMERS, calls, open_desk, tool_step

TICKET = {
    "type": "object",
    "properties": {"team": {"enum": ["billing", "support"]}, "note": {"type": "string"}},
    "required": ["team"],
}
NUMBER = {"type": "number"}


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch) as desk:
        yield desk


@pytest.fixture
def customers(tmp_path):
    (tmp_path / "customers.csv").write_text(CUSTOMERS)
    return [tmp_path / "customers.csv"]


def asks(schema, id="ask", **fields):
    return {"id": id, "type": "llm", "prompt": "Answer.", "tools": [], "output_schema": schema} | fields


def gives(value, doubt=None):
    return json.dumps({"value": value, "doubt": doubt})


async def test_a_value_reaches_templates_and_conditions_as_data(desk):
    def route(team):
        inputs = {"path": f"{team}.log", "content": "For {{ask.output.team}}"}
        return tool_step(team, "write_file", inputs, depends_on=["ask"], when=f"ask['team'] == '{team}'")

    desk.script(gives({"team": "billing"}))
    run = await desk.start(asks(TICKET), route("billing"), route("support"))
    assert (run.data, run.doubt, run.steps["support"].status) == ({"team": "billing"}, None, "skipped")
    assert (desk.text("billing.log"), len(desk.server.requests)) == ("For billing", 1)


async def test_a_wrong_value_goes_back_until_the_budget_is_spent(desk):
    desk.script(gives({"team": "sales"}))
    run = await desk.start(asks(TICKET))
    assert (run.status, run.data, len(desk.server.requests)) == ("failed", None, 3)
    assert "value.team: 'sales' is not one of" in run.doubt
    desk.script(gives({"team": "support"}))
    run = await desk.resume()
    assert (run.data, run.doubt) == ({"team": "support"}, None)


async def test_no_answer_fails_the_step_with_its_reason_and_a_resume_asks_again(desk):
    desk.script(gives(None, "No ticket was given."))
    run = await desk.start(asks(TICKET))
    assert (run.status, run.data, run.doubt) == ("failed", None, "The model could not answer: No ticket was given.")
    desk.script(gives({"team": "support"}))
    run = await desk.resume()
    assert (run.data, run.doubt) == ({"team": "support"}, None)


@pytest.mark.parametrize(
    ("value", "unsupported"),
    [
        ([29.2, 0.292, 29, 137, -3.5, 2019], None),
        ([41.7], "41.7 (0)"),
        ([3.5], "3.5 (0)"),
        ([0], "0 (0)"),
        ([61.25], "61.25 (0)"),
        (["29.2", "41.7"], "41.7 (1)"),
        (["Churn is 29.2%.", "Margin is 44.4%."], "44.4% (1)"),
        ([10**400], "1000000"),
    ],
)
async def test_a_number_must_come_from_a_result(desk, customers, value, unsupported):
    sql = (
        "SELECT max(tenure) + min(tenure) + 1991 AS year, 100 * avg((churned = 'yes')::int) AS churn, 61.25 AS typed,"
        " (min(tenure) - max(tenure)) / count(DISTINCT tenure % 8) AS slope FROM customers"
    )
    desk.script(calls("query_data", sql=sql), gives(value))
    run = await desk.start(asks({"type": "array"}, tools=["query_data"]), inputs=customers)
    assert run.data == value
    assert run.doubt is None if unsupported is None else f"supports {unsupported}" in run.doubt
