"""A model is not offered a tool that its workflow places behind an approval."""

import pytest

from agent import ToolRegistry, WorkflowRunner, tool
from tests.support.providers import Say, provider_server
from tests.support.workflows import approval, flow, step

DRAFT = {"id": "draft", "type": "llm", "prompt": "Look at the ticket."}
REFUND = {"type": "tool", "tool": "refund"}
SIGN = approval("sign", ["draft"])
GATED = {
    "a tool step": [SIGN, step("pay", "refund", ["sign"])],
    "a later step": [SIGN, step("look", "look_up", ["sign"]), step("pay", "refund", ["look"])],
    "a map": [SIGN, {"id": "each", "type": "map", "map_input": [1], "map_step": REFUND, "depends_on": ["sign"]}],
    "a model step": [SIGN, DRAFT | {"id": "pay", "tools": ["refund"], "depends_on": ["sign"]}],
    "a sub-workflow": [
        {
            "id": "inner",
            "type": "subworkflow",
            "depends_on": ["draft"],
            "sub_workflow": {"steps": [approval("sign"), step("pay", "refund", ["sign"])]},
        }
    ],
}


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with provider_server("openai", None, window=131_072) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        server.refunds = []
        server.respond = lambda seen: Say("Done.") if seen.calls else Say(calls=[("refund", {})])

        @tool
        def refund() -> None:
            """Pay the customer back."""
            server.refunds.append(1)

        @tool(repeatable=True)
        def look_up() -> None:
            """Find the order."""

        server.runner = WorkflowRunner(ToolRegistry([refund, look_up]), model=server.spec)
        yield server


@pytest.mark.parametrize("rest", GATED.values(), ids=GATED)
async def test_a_tool_behind_an_approval_is_neither_offered_nor_run(shop, rest):
    instance, _ = await shop.runner.run(flow(DRAFT, *rest))
    assert (instance.status, [question.kind for question in instance.questions]) == ("waiting", ["approval"])
    assert (shop.refunds, "refund" in shop.requests[0].tools) == ([], False)
    assert "not offered" in instance.notices[0]


async def test_a_step_that_names_the_tool_gets_it(shop):
    await shop.runner.run(flow(DRAFT | {"tools": ["refund"]}, *GATED["a tool step"]))
    assert shop.refunds == [1]


async def test_with_no_approval_nothing_is_withheld(shop):
    instance, _ = await shop.runner.run(flow(DRAFT, step("pay", "refund", ["draft"])))
    assert (shop.refunds, instance.notices) == ([1, 1], [])
