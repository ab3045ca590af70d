"""The schemas that a model with no tool calls of its own is held to."""

import json

import pytest

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner
from agent.tools import MeasureTool
from tests.support.desk import CUSTOMERS
from tests.support.plans import conforming
from tests.support.providers import Say, provider_server


class OnlyCounts(MeasureTool):
    def narrow_schema(self, request):
        self.request = request
        return {"type": "object", "properties": {"statistic": {"const": "count"}}, "required": ["statistic"]}


@pytest.fixture
def measure_with(tmp_path, monkeypatch):
    async def run(tool):
        (tmp_path / "customers.csv").write_text(CUSTOMERS)
        with provider_server("openai", lambda seen: Say(json.dumps(conforming(seen.schema))), window=8_192) as server:
            for name, value in (server.env | {"JOURNEYMAN_TOOL_CALLS": "prompted"}).items():
                monkeypatch.setenv(name, value)
            step = {"id": "a", "type": "llm", "prompt": "Give the mean tenure. Format: <n>", "tools": ["measure"]}
            runner = WorkflowRunner(ToolRegistry([tool]), model=server.spec, outputs=tmp_path)
            result, _ = await runner.run(WorkflowDefinition(steps=[step]), inputs=[tmp_path / "customers.csv"])
        return result.answer, json.dumps(server.requests[0].schema)

    return run


async def test_measure_is_narrowed_to_what_the_request_names(measure_with):
    _, schema = await measure_with(MeasureTool())
    assert [word in schema for word in ("tenure", "mean", "monthly", "median")] == [True, True, False, False]


async def test_a_tools_own_narrow_schema_is_used(measure_with):
    tool = OnlyCounts()
    answer, _ = await measure_with(tool)
    assert (answer, tool.request) == ("137", "Give the mean tenure. Format: <n>")
