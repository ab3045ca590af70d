"""The library as a program uses it: typed values, approvals, tracebacks, events and calls that are not async."""

import asyncio
import logging
import os
import signal
import subprocess
import sys
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel, field_validator

import agent
from agent import Agent, Graph, JourneymanError, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool
from agent.errors import InputError, RunNotFoundError
from agent.testing import ScriptedModel
from tests.support.desk import tool_step
from tests.support.terminal import ROOT


class Ticket(BaseModel):
    team: Literal["billing", "support"]
    order: str = "A"
    due: date | None = None

    @field_validator("order")
    @classmethod
    def _starts_with_a(cls, order):
        if not order.startswith("A"):
            raise ValueError("orders start with A")
        return order


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def refunded():
    return []


@pytest.fixture
def refund(refunded):
    @tool(needs_approval=True)
    def refund(order: str) -> str:
        refunded.append(order)
        return "Refunded."

    return refund


def flow(*steps):
    return WorkflowDefinition(steps=list(steps))


@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (Ticket, Ticket(team="billing", due=date(2027, 1, 2)), Ticket(team="billing", due=date(2027, 1, 2))),
        (list[Ticket], '```json\n[{"team": "support"}]\n```', [Ticket(team="support")]),
        (bool, "true", True),
    ],
)
async def test_an_agent_returns_a_value_of_the_type(kind, reply, value, tmp_path):
    assert await Agent(ToolRegistry(), ScriptedModel(reply)).run("Classify.", output_type=kind) == value
    assert not any(tmp_path.iterdir())


async def test_what_the_schema_or_a_validator_refuses_goes_back_and_no_tool_runs_again():
    looked = []
    registry = ToolRegistry([tool(name="look")(lambda: looked.append(1))])
    replies = [ScriptedModel.call("look"), {"team": "sales"}, {"team": "billing", "order": "B"}, {"team": "billing"}]
    model = ScriptedModel(replies)
    assert await Agent(registry, model).run("Classify.", output_type=Ticket) == Ticket(team="billing")
    assert "orders start with A" in model.requests[-1].messages[-1].text and looked == [1]


@pytest.mark.parametrize(
    ("reply", "words"),
    [({"team": "billing", "order": "B"}, "orders start with A"), ({"value": None, "doubt": "No ticket."}, "No ticket")],
)
async def test_no_valid_value_is_an_error_that_says_why(reply, words):
    with pytest.raises(JourneymanError, match=words):
        await Agent(ToolRegistry(), ScriptedModel(reply, repeat_last=True)).run("Classify.", output_type=Ticket)


async def test_a_doubt_is_logged_and_a_type_that_is_no_data_is_refused_before_any_call(caplog):
    model = ScriptedModel({"value": {"team": "billing"}, "doubt": "It could be either."})
    with pytest.raises(InputError, match="output_type"):
        await Agent(ToolRegistry(), model).run("Classify.", output_type=asyncio.Lock)
    await Agent(ToolRegistry(), model).run("Classify.", output_type=Ticket)
    assert "It could be either." in caplog.text
    with pytest.raises(JourneymanError, match="no reply left"):
        await Agent(ToolRegistry(), model).run("Again.")


@pytest.mark.parametrize(("choice", "status", "orders"), [("approve", "completed", ["A"]), ("reject", "failed", [])])
async def test_a_node_gets_a_typed_value_once_and_its_call_waits_for_a_person(refund, refunded, choice, status, orders):
    async def triage(state, context):
        ticket = await context.complete("Classify.", output_type=Ticket)
        return {"ticket": ticket, "said": await context.call(refund, ticket.order), "id": context.instance_id}

    runner, graph = WorkflowRunner(model=ScriptedModel({"team": "billing"})), Graph({"triage": triage})
    run, _ = await runner.run(graph, instance_id="t-1")
    assert [(one.kind, one.text) for one in run.questions] == [("approval", 'Call refund(order="A")?')]
    await runner.answer("t-1", run.questions[0].id, choice)
    run, _ = await runner.resume("t-1", graph)
    assert (run.status, refunded) == (status, orders)
    assert run.state.get("id") == "t-1" if orders else "declined" in run.error


async def test_a_model_cannot_call_such_a_tool_unasked_and_each_call_is_asked_about(refund, refunded):
    model = ScriptedModel(ScriptedModel.call("refund", order="A"), ScriptedModel.call("refund", order="B"), "Done.")
    runner = WorkflowRunner(ToolRegistry([refund]), model=model)
    run, _ = await runner.run(flow({"id": "work", "type": "llm", "prompt": "Refund."}))
    for choice in ("reject", "approve"):
        assert refunded == []
        await runner.answer(run.instance_id, run.questions[0].id, choice)
        run, _ = await runner.resume(run.instance_id)
    assert (run.answer, refunded) == ("Done.", ["B"])


async def test_a_call_that_needs_approval_and_would_repeat_another_is_asked_about_once(refund, refunded):
    runner, step = WorkflowRunner(ToolRegistry([refund])), tool_step("pay", "refund", {"order": "A"})
    run, _ = await runner.run(flow(step))
    for definition in (None, flow(step | {"inputs": {"order": "B"}}), None):
        if run.questions:
            await runner.answer(run.instance_id, run.questions[0].id, "approve")
        run, _ = await runner.resume(run.instance_id, definition)
    assert (run.status, refunded) == ("completed", ["A", "B"])


async def test_a_node_is_retried_from_the_call_that_failed():
    made = []

    @tool
    def pay(step: str) -> None:
        made.append(step)
        if made.count("second") in (1, 2):
            raise ValueError("busy")

    @agent.node(max_retries=2, retry_delay=0)
    async def both(state, context):
        await context.call(pay, "first")
        await context.call(pay, "second")

    run, _ = await WorkflowRunner().run(Graph({"both": both}))
    assert (run.status, made) == ("completed", ["first", "second", "second", "second"])


def look_up_in_the_ledger(state=None):
    raise KeyError(os.environ["SHOP_API_KEY"])


async def with_context(state, context):
    look_up_in_the_ledger()


@pytest.mark.parametrize(
    "work",
    [flow(tool_step("it", "look_up_in_the_ledger")), Graph({"it": look_up_in_the_ledger}), Graph({"it": with_context})],
)
async def test_an_exception_keeps_its_traceback_and_no_key(work, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("SHOP_API_KEY", "sk-0123456789abcdefghij")
    run, _ = await WorkflowRunner(ToolRegistry([look_up_in_the_ledger]), WorkflowStore("storage")).run(work)
    stored, _ = await WorkflowRunner(store=WorkflowStore("storage")).load(run.instance_id)
    [step] = stored.steps.values()
    assert "in look_up_in_the_ledger" in step.traceback and "sk-0123" not in step.traceback
    assert [(one.levelno, one.exc_info[0]) for one in caplog.records] == [(logging.ERROR, KeyError)]


async def test_events_come_from_the_start_and_then_live_through_a_wait():
    runner, other = (WorkflowRunner(store=WorkflowStore("storage")) for _ in range(2))
    work, seen = flow({"id": "ok", "type": "approval"}), []
    starting = asyncio.create_task(runner.run(work, instance_id="x"))
    async for event in other.events("x"):
        seen.append(event)
        if event.type == "driver_stopped" and event.data["status"] == "waiting":
            await starting
            await runner.answer("x", "ok", "approve")
            await runner.resume("x")
    assert [event.seq for event in seen] == list(range(1, len(seen) + 1)) and seen[0].type == "run_created"
    assert [(event.step, event.data["output"]["approved"]) for event in seen if event.type == "step_completed"] == [
        ("ok", True)
    ]
    assert [event async for event in other.events("x", after=3)] == seen[3:]


async def test_the_events_of_no_run_are_an_error(monkeypatch):
    monkeypatch.setattr("agent.engine.following.BIRTH_SECONDS", 0)
    with pytest.raises(RunNotFoundError):
        await anext(WorkflowRunner().events("nothing"))


def use_without_await():
    runner = WorkflowRunner(store=WorkflowStore("sqlite:///runs.db"))
    run, _ = runner.run_sync(flow({"id": "ok", "type": "approval"}))
    runner.answer_sync(run.instance_id, "ok", "approve")
    ticket = Agent(ToolRegistry(), ScriptedModel({"team": "support"})).run_sync("Classify.", output_type=Ticket)
    return runner.resume_sync(run.instance_id)[0].status, ticket.team


def test_a_plain_script_needs_no_loop():
    assert use_without_await() == ("completed", "support")


async def test_nor_does_a_running_loop_get_in_the_way_as_in_a_notebook():
    assert use_without_await() == ("completed", "support")


@pytest.mark.parametrize(
    "press",
    [lambda: os.kill(os.getpid(), signal.SIGINT), lambda: signal.raise_signal(signal.SIGINT)],
    ids=["to the process", "to a thread that is not the waiting one"],
)
@pytest.mark.parametrize("after", [0, 0.2])
def test_ctrl_c_interrupts_a_run_that_is_not_async(press, after):
    @tool(repeatable=True)
    async def slow() -> None:
        await asyncio.sleep(after)
        press()
        await asyncio.sleep(60)

    runner, usual = WorkflowRunner(ToolRegistry([slow])), signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            runner.run_sync(flow(tool_step("it", "slow")))
    finally:
        signal.signal(signal.SIGINT, usual)
    assert [run.status for run in asyncio.run(runner.list())] == ["interrupted"]


def test_importing_creates_no_file_and_loads_no_terminal_code(tmp_path):
    program = f"import sys, agent.testing; from agent import {', '.join(agent.__all__)}; print(*sys.modules)"
    env = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    loaded = subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True, check=True).stdout
    unwanted = ("agent.terminal", "agent.cli", "agent.server", "rich", "prompt_toolkit")
    assert [name for name in loaded.split() if name.startswith(unwanted)] == [] and not any(tmp_path.iterdir())
