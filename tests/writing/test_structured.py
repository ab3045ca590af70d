import json
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agent import Orchestrator
from agent.errors import InputError
from agent.repeat.rerun import rerun
from tests.support.desk import CUSTOMERS, calls, open_desk, tool_step, writer
from tests.support.plans import llm, plan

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


async def test_a_measured_value_is_supported(desk, customers):
    desk.script(calls("measure", table="customers", statistic="mean", column="monthly"), gives(113.16))
    run = await desk.start(asks(NUMBER, tools=["measure"]), inputs=customers)
    assert (run.data, run.doubt) == (113.16, None), desk.server.requests[-1].results


async def test_a_choice_or_a_number_that_was_given_needs_no_result(desk):
    rating = {"type": "integer", "minimum": 1, "maximum": 5}
    schema = {"properties": {"urgency": {"$ref": "#/$defs/rating"}, "tier": {"enum": [10, 20]}}}
    desk.script(gives({"urgency": 4, "tier": 20, "order": 88213, "paid": 1250.5, "days": 4, "is_late": True}))
    step = asks(schema | {"$defs": {"rating": rating}}, prompt="Order #88213, of $1,250.50, is late.")
    assert (await desk.start(step)).doubt == "No result or input of this run supports 4 (days)."


async def test_a_guess_is_a_doubt_of_all_that_builds_on_it_and_outlasts_a_rerun(desk):
    desk.script(gives({"team": "billing"}, "I guessed."), gives("Dear customer"))
    run = await desk.start(asks(TICKET), asks({"type": "string"}, "reply", depends_on=["ask"]))
    assert (run.data, run.doubt) == ("Dear customer", "The value of step 'ask' is in doubt: I guessed.")
    again, _ = await desk.runner.start(rerun(await desk.state()))
    assert (again.data, again.doubt, len(desk.server.requests)) == (run.data, run.doubt, 2)


async def test_the_doubt_about_an_item_of_a_map_is_a_notice(desk):
    desk.script(gives({"team": "billing"}, "I guessed."))
    run = await desk.start({"id": "all", "type": "map", "map_input": ["a"], "map_step": asks(TICKET)})
    assert run.steps["all"].output == [{"team": "billing"}]
    assert run.notices == ["The value of step 'all.0' is in doubt: I guessed."]


async def test_a_step_may_write_a_document_and_give_a_value(desk):
    desk.script("# Note\n\nIt goes to billing.", gives({"team": "billing"}))
    run = await desk.start(writer(output_schema=TICKET), review=False)
    assert (run.data, desk.text()) == ({"team": "billing"}, "# Note\n\nIt goes to billing.\n")


async def test_a_program_gives_a_task_a_schema_and_a_plan_that_writes_gets_a_last_step(desk, tmp_path):
    desk.script(plan(llm("note", tools=[], produces=["note.md"])), "# Note\n\nFor billing.", gives({"team": "billing"}))
    orchestrator = Orchestrator(model=desk.server.spec, home=tmp_path, remember=False)
    run, _ = await orchestrator.run("Write note.md", output_schema=TICKET)
    assert (run.data, list(run.steps)) == ({"team": "billing"}, ["note", "result"])
    assert "For billing." in desk.server.requests[-1].text


class Part(BaseModel):
    kind: Literal["bolt", "nut"]
    name: str | None = Field(None, pattern="^[a-z]+$")
    parts: list["Part"] = []


DRAFT_7 = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "array",
    "items": [{"$ref": "#/definitions/flag"}],
    "definitions": {"flag": {"type": "boolean"}},
}


@pytest.mark.parametrize(
    ("schema", "wrong", "right"),
    [
        (Part.model_json_schema(), {"kind": "nut", "parts": [{}]}, {"kind": "nut", "parts": [{"kind": "bolt"}]}),
        ({"type": "array", "items": {"$ref": "#"}}, [["a"]], [[], [[]]]),
        (DRAFT_7, ["yes"], [True, "more"]),
        ({"type": "boolean"}, "no", False),
        ({"type": ["string", "null"]}, True, None),
        ({"properties": {"value": {"type": "string"}}, "type": "object"}, {"value": True}, {"value": "a"}),
    ],
)
async def test_any_schema_is_held_to_and_a_bare_value_is_taken(desk, schema, wrong, right):
    desk.script(gives(wrong), f"```json\n{json.dumps(right)}\n```")
    run = await desk.start(asks(schema))
    assert (run.status, run.data, run.doubt, len(desk.server.requests)) == ("completed", right, None, 2)


@pytest.mark.parametrize(
    ("step", "told"),
    [
        (asks({"type": "strng"}), "'output_schema' cannot be used: it is not valid JSON Schema at type"),
        (tool_step("list", "list_files", output_schema=TICKET), "'output_schema' belongs to llm steps"),
    ],
)
async def test_a_workflow_with_a_bad_schema_does_not_start(desk, step, told):
    with pytest.raises(InputError, match=told):
        await desk.start(step)
