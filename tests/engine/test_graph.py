import asyncio

import pytest

from agent import Graph, node
from agent.errors import InputError
from tests.support.workflows import asked


def check(state):
    return {"next": "fix"} if state["score"] < state["goal"] else {"verdict": "good"}


async def fix(state):
    state["score"] += 1
    return state


def loop(**options):
    return Graph(nodes={"check": check, "fix": fix}, edges={"fix": "check"}, start="check", **options)


async def test_a_loop_runs_until_a_node_stops_choosing_it(rig):
    instance = await rig.run(loop(), parameters={"score": 0, "goal": 2})
    assert instance.state == {"score": 2, "goal": 2, "verdict": "good"}
    assert [visit["node"] for visit in instance.logs] == ["check", "fix", "check", "fix", "check"]
    assert (await rig.runner().load(instance.instance_id))[0].state == instance.state


async def test_max_visits_ends_a_loop_and_a_higher_one_carries_on(rig):
    instance = await rig.run(loop(max_visits=3), parameters={"score": 0, "goal": 5})
    assert (instance.status, instance.state["score"]) == ("failed", 3)
    assert "'check' has been visited 3 times" in instance.summary()
    instance = await rig.resume(instance, definition=loop(max_visits=6))
    assert (instance.status, instance.state["score"]) == ("completed", 5)


async def test_next_overrides_an_edge(rig):
    nodes = {"a": lambda state: {"next": state["to"]}, "b": lambda state: {"at": "b"}, "c": lambda state: {"at": "c"}}
    for to, at in (("c", "c"), (None, "b"), ("end", None)):
        assert (await rig.run(Graph(nodes, {"a": "b"}), parameters={"to": to})).state.get("at") == at


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda state: {"next": "chek"}, "Did you mean 'check'"),
        (lambda state: [1], "returned a list"),
        (lambda state: {"x": {1}}, "cannot be stored"),
        (lambda state: state["missing"], "KeyError: 'missing'"),
    ],
)
async def test_a_bad_visit_fails_and_leaves_the_state(rig, function, message):
    instance = await rig.run(Graph({"check": function}), parameters={"n": 1})
    assert (instance.status, instance.state) == ("failed", {"n": 1})
    assert message in instance.summary()


async def test_a_visit_that_named_a_wrong_successor_is_not_repeated_unasked(rig):
    def pay(state):
        rig.sent.append("paid")
        return {"next": "nowhere"}

    graph = Graph({"pay": pay})
    instance = await rig.resume(await rig.run(graph), definition=graph)
    assert (asked(instance), rig.sent) == ([("pay.1", "unknown_outcome")], ["paid"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "chek"}, "Did you mean 'check'"),
        ({"edges": {"check": "fx"}}, "leads to 'fx'"),
        ({"max_visits": 0}, "at least 1"),
        ({"nodes": {"a": 1}}, "must be a function"),
        ({"nodes": []}, "at least one node"),
    ],
)
def test_a_bad_graph_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        Graph(**{"nodes": {"check": check, "fix": fix}} | options)


async def test_registered_nodes_call_tools_and_wait_without_repeating_them(rig):
    async def publish(state, context):
        await context.call("send", value="draft")
        answer = await context.ask("Publish?")
        return {"published": answer.choice == "approve"}

    rig.registry.register_node(publish)
    with pytest.raises(InputError, match="publsh"):
        await rig.run(Graph(["publsh"]))
    instance = await rig.resume(await rig.run(Graph(["publish"])), {"publish.1": "approve"})
    assert (instance.state, rig.sent) == ({"published": True}, ["draft"])


@pytest.mark.parametrize("repeatable", [True, False])
async def test_a_visit_that_was_cut_short_is_repeated_only_if_declared_so(rig, repeatable):
    @node(repeatable=repeatable)
    async def slow(state):
        rig.at_gate.set()
        await rig.gate.wait()

    graph = Graph({"slow": slow})
    driving = asyncio.create_task(rig.run(graph))
    await rig.at_gate.wait()
    driving.cancel()
    await asyncio.wait([driving])
    rig.gate.set()
    instance = await rig.resume((await rig.only_run()).run_id, definition=graph)
    assert asked(instance) == ([] if repeatable else [("slow.1", "unknown_outcome")])


async def test_a_read_that_cannot_be_stored_says_so(rig):
    circle = []
    circle.append(circle)

    async def look(state, context):
        await context.read("circle", lambda: circle)

    instance = await rig.run(Graph({"look": look}))
    assert "cannot be stored as JSON" in instance.steps["look.1"].error
