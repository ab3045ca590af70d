"""The schemas that a model with no tool calls of its own is held to."""

import json

from agent.tools import ListFilesTool, MeasureTool
from tests.support.desk import CUSTOMERS
from tests.support.plans import conforming
from tests.support.providers import Say

FILES = {"customers.csv": CUSTOMERS}


class OnlyCounts(MeasureTool):
    def narrow_schema(self, request):
        self.request = request
        return {"type": "object", "properties": {"statistic": {"const": "count"}}, "required": ["statistic"]}


def first_choice(seen):
    return Say(json.dumps(conforming(seen.schema)) if seen.schema else "Done.")


async def test_beside_another_tool_measure_takes_a_formula_on_the_tables_columns(small_step):
    tools = [ListFilesTool(), MeasureTool()]
    _, requests = await small_step(first_choice, FILES, tools, prompt="Go.")
    schema = json.dumps(requests[0].schema)
    assert "id|plan|tenure|monthly|churned" in schema and '"sql"' not in schema


async def test_a_tools_own_narrow_schema_is_used(small_step):
    tool = OnlyCounts()
    _, requests = await small_step(first_choice, FILES, [tool], prompt="Give the mean tenure.")
    assert tool.request == "Give the mean tenure." and "formula" not in json.dumps(requests[0].schema)
    assert "137" in requests[1].text
