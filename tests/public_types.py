"""What a user's type checker sees. mypy checks this file, and nothing runs it."""

from typing import assert_type

from pydantic import BaseModel

from agent import Agent, Graph, NodeContext, RunEvent, RunSummary, WorkflowInstance, WorkflowRunner, tool
from agent.testing import ScriptedModel


class Triage(BaseModel):
    team: str


@tool(repeatable=True)
def refund(order: str, cents: int) -> str:
    return f"{order}: {cents}"


async def of_an_agent() -> None:
    agent = Agent(model=ScriptedModel("Hello."))
    assert_type(await agent.run("?"), str)
    assert_type(await agent.run("?", output_type=Triage), Triage)
    assert_type(agent.run_sync("?", output_type=list[Triage]), list[Triage])


async def of_a_runner(runner: WorkflowRunner, graph: Graph) -> None:
    assert_type((await runner.run(graph, instance_id="a"))[0], WorkflowInstance)
    assert_type(runner.run_sync(graph)[0], WorkflowInstance)
    assert_type((await runner.load("a"))[0].wakes_at, float | None)
    assert_type(await runner.list(status="waiting"), list[RunSummary])
    async for event in runner.events("a"):
        assert_type(event, RunEvent)


async def of_a_node(context: NodeContext) -> None:
    assert_type(await context.complete("?", output_type=Triage), Triage)
    assert_type((await context.ask("?")).choice, str)
    assert_type(refund("a", 1), str)
    # In strict mode an ignore that is not needed is an error, so this line says that the mistake is found.
    await context.call(refund, "a", "one")  # type: ignore[call-overload]
