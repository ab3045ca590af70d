"""Code changes while a run waits. What is harmless goes on, and what a person agreed to holds."""

import asyncio
import itertools
import json
import random
from dataclasses import replace

import pytest

from agent import Graph, tool
from agent.engine import events as ev
from agent.engine import runs
from agent.engine.outcomes import Suspended
from agent.errors import StoreError
from agent.run.values import Value
from agent.wiring.parts import open_store
from agent.wiring.step_kinds import STEP_KINDS
from tests.support.workflows import approval, asked, flow, step


def paying(amount):
    async def pay(state, context):
        if (await context.ask(f"Pay ${amount:,}?")).choice == "approve":
            await context.call("send", value=amount)

    return Graph({"pay": pay})


def doing(*actions):
    """A node that takes these actions in order: ("read", name), ("ask", text), or a tool's name and its value."""
    ticks = itertools.count(random.getrandbits(40))

    async def work(state, context):
        seen = {}
        for action, value in actions:
            if action == "read":
                seen[value] = await context.read(value, next, ticks)
            elif action == "ask":
                await context.ask(value)
            else:
                seen[f"{action} {value}"] = await context.call(action, value=value)
        return seen

    return Graph({"work": work})


async def say(rig, instance, choice, graph):
    [question] = instance.questions
    return await rig.resume(instance, {question.id: choice}, definition=graph)


async def test_a_yes_to_one_amount_is_no_yes_to_another(rig):
    instance = await say(rig, await rig.run(paying(10)), "approve", paying(10_000))
    assert ([question.text for question in instance.questions], rig.sent) == (["Pay $10,000?"], [])
    assert "starts again" in instance.notices[0]
    instance = await say(rig, instance, "approve", paying(10_000))
    assert (instance.status, rig.sent) == ("completed", [10_000])


@pytest.mark.parametrize("field", ["prompt", "description"])
async def test_a_corrected_workflow_asks_its_changed_question_again(rig, field):
    def pays(amount):
        sign = approval("sign", **{field: f"Pay ${amount}?"})
        return flow(sign, approval("wait"), step("pay", "send", ["sign", "wait"], value=amount))

    instance = await rig.resume(await rig.run(pays(10)), {"sign": "approve"})
    instance = await rig.resume(instance, {"wait": "approve"}, definition=pays(9000))
    assert ([question.text for question in instance.questions], rig.sent) == (["Pay $9000?"], [])


async def test_a_result_is_given_back_only_for_the_same_arguments(rig):
    instance = await rig.run(doing(("echo", "pen"), ("echo", "ink"), ("ask", "Go on?")))
    instance = await say(rig, instance, "approve", doing(("echo", "car"), ("echo", "ink"), ("ask", "Go on?")))
    assert (instance.status, instance.state) == ("completed", {"echo car": "car", "echo ink": "ink"})
    assert rig.calls["echo"] == 3


async def test_true_and_one_are_not_the_same_argument(rig):
    instance = await rig.run(doing(("echo", 1), ("ask", "Go on?")))
    instance = await say(rig, instance, "approve", doing(("echo", True), ("ask", "Go on?")))
    assert instance.state["echo True"] is True


async def test_a_new_value_anywhere_disturbs_nothing(rig):
    instance = await rig.run(doing(("read", "a"), ("send", 1), ("read", "b"), ("ask", "Go on?"), ("send", 2)))
    before = (await runs.load_state(open_store(rig.location), instance.instance_id)).steps["work.1"]
    later = doing(("read", "new"), ("read", "b"), ("send", 1), ("ask", "Go on?"), ("read", "a"), ("send", 2))
    instance = await say(rig, instance, "approve", later)
    assert (instance.status, instance.notices, rig.sent) == ("completed", [], [1, 2])
    assert [instance.state[name] for name in "ab"] == [
        before.recorded(Value(f"{ev.NODE_READ}{name}", object)) for name in "ab"
    ]


@pytest.mark.parametrize(("choice", "sent"), [("approve", [1, 2]), ("reject", [1])])
async def test_a_step_that_starts_again_asks_before_an_unrepeatable_call(rig, choice, sent):
    later = doing(("send", 2), ("ask", "Go on?"))
    instance = await say(rig, await rig.run(doing(("send", 1), ("ask", "Go on?"))), "approve", later)
    assert rig.sent == [1]
    assert 'send({"value": 1})' in instance.questions[0].text and 'send({"value": 2})' in instance.questions[0].text
    instance = await say(rig, instance, choice, later)
    assert (instance.questions, rig.sent) == ([], sent)


def raise_version(monkeypatch, name):
    kind = STEP_KINDS[name]
    monkeypatch.setitem(STEP_KINDS, name, replace(kind, version=kind.version + 1))


async def test_a_new_version_of_a_kind_keeps_answers_and_identical_calls(rig, monkeypatch):
    graph = doing(("read", "a"), ("send", 1), ("ask", "Go on?"), ("send", 2))
    instance = await rig.run(graph)
    raise_version(monkeypatch, "node")
    instance = await say(rig, instance, "approve", graph)
    assert "This kind of step has changed" in instance.notices[0]
    assert (rig.sent, 'Call send({"value": 2})?' in instance.questions[0].text) == ([1], True)
    instance = await say(rig, instance, "approve", graph)
    assert (instance.status, rig.sent) == ("completed", [1, 2])


async def test_a_new_version_of_every_kind_asks_nothing_twice(rig, monkeypatch):
    each = {"type": "map", "map_input": [1, 2], "map_step": {"type": "approval", "prompt": "Take {{item}}?"}}
    instance = await rig.run(flow({"id": "each", **each}, approval("sign", ["each"]), step("go", "send", ["sign"])))
    for name in STEP_KINDS:
        raise_version(monkeypatch, name)
    instance = await rig.resume(instance, {question.id: "approve" for question in instance.questions})
    assert asked(instance) == [("sign", "approval")]
    assert ((await rig.resume(instance, {"sign": "approve"})).status, rig.sent) == ("completed", [None])


async def test_a_step_begun_by_a_newer_release_says_upgrade(rig, monkeypatch):
    with monkeypatch.context() as newer:
        raise_version(newer, "approval")
        instance = await rig.run(flow(approval("sign")))
    assert "Upgrade" in (await rig.resume(instance, {"sign": "approve"})).steps["sign"].error


@pytest.mark.parametrize(
    "event",
    [
        {"type": "run_cancelled", "ts": 1.0, "colour": "red"},
        {"type": "run_paused", "ts": 1.0},
        {"type": "run_cancelled", "ts": 1.0, "format": ev.FORMAT + 1},
    ],
)
async def test_an_event_of_a_newer_release_says_upgrade(rig, event):
    instance = await rig.run(flow(approval("sign")))
    store = open_store(rig.location)
    await store.append(instance.instance_id, [json.dumps(event)], 0, ())
    with pytest.raises(StoreError, match="Upgrade") as raised:
        await rig.resume(instance)
    assert "damaged" not in str(raised.value)


async def test_a_step_that_wakes_and_waits_for_nothing_is_stopped(rig):
    async def restless(state, context):
        raise Suspended("no such question")

    instance = await asyncio.wait_for(rig.run(Graph({"restless": restless})), 60)
    assert (instance.status, "again and again" in instance.summary()) == ("failed", True)
    assert len(await runs.load_events(open_store(rig.location), instance.instance_id)) < 40


@pytest.mark.parametrize("seed", range(12))
async def test_however_the_code_changes_no_action_is_repeated_and_no_result_is_wrong(rig, seed):
    chance = random.Random(seed)
    possible = [(action, n) for action in ("send", "echo") for n in range(4)] + [("ask", "A?"), ("ask", "B?")]
    possible += [("read", "x"), ("read", "y")]

    def code():
        return [*chance.sample(possible, 6), ("ask", "Last?")]

    actions = code()
    instance = await rig.run(doing(*actions))
    while instance.status == "waiting":
        actions = code() if chance.random() < 0.4 else actions
        instance = await say(rig, instance, "approve", doing(*actions))
    calls = {f"{action} {value}": value for action, value in actions if action in ("send", "echo")}
    assert instance.status == "completed" and calls.items() <= instance.state.items()
    assert len(rig.sent) == len(set(rig.sent)) and rig.calls["echo"] <= 4


def wrapped(error):
    try:
        raise RuntimeError("The payment service failed.") from error
    except RuntimeError as outer:
        return outer


LOST = [TimeoutError(), ConnectionResetError(), ConnectionError("closed"), wrapped(BrokenPipeError())]


@pytest.mark.parametrize("error", LOST, ids=repr)
async def test_a_timeout_or_a_lost_connection_is_an_unknown_outcome(rig, error):
    @rig.registry.register
    def charge():
        rig.sent.append("charge")
        raise error

    instance = await rig.run(flow(step("pay", "charge", (), {"max_retries": 2, "retry_delay": 0}), approval("other")))
    instance = await rig.resume(instance, {"other": "approve"})
    assert (asked(instance), rig.sent) == ([("pay", "unknown_outcome")], ["charge"])
    assert ((await rig.resume(instance, {"pay": "done"})).status, rig.sent) == ("completed", ["charge"])


async def test_a_node_that_timed_out_is_asked_about(rig):
    def charge(state):
        rig.sent.append("charge")
        raise TimeoutError

    instance = await rig.resume(await rig.run(Graph({"charge": charge})), definition=Graph({"charge": charge}))
    assert (asked(instance), rig.sent) == ([("charge.1", "unknown_outcome")], ["charge"])


async def test_a_repeatable_call_that_timed_out_is_simply_retried(rig):
    @rig.registry.register
    @tool(repeatable=True)
    def look():
        rig.calls["look"] += 1
        if rig.calls["look"] == 1:
            raise TimeoutError

    instance = await rig.run(flow(step("look", "look", (), {"max_retries": 1, "retry_delay": 0})))
    assert (instance.status, rig.calls["look"]) == ("completed", 2)
