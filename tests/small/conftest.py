import pytest

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner
from agent.tools import MeasureTool
from tests.support.providers import provider_server


@pytest.fixture
def small_step(tmp_path, monkeypatch):
    """Runs one model step on a small model with no tool calls of its own. Gives the result and the requests."""

    async def run(respond, files, offered=None, **step):
        offered = offered or [MeasureTool()]
        step.setdefault("tools", [tool.name for tool in offered])
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        with provider_server("openai", respond, window=4_096) as server:
            for name, value in (server.env | {"JOURNEYMAN_TOOL_CALLS": "prompted"}).items():
                monkeypatch.setenv(name, value)
            runner = WorkflowRunner(ToolRegistry(offered), model=server.spec, outputs=tmp_path / "out")
            workflow = WorkflowDefinition(steps=[{"id": "a", "type": "llm", **step}])
            result, _ = await runner.run(workflow, inputs=[tmp_path / name for name in files])
        assert server.violations == []
        return result, server.requests

    return run
