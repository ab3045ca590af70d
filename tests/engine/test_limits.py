"""Limits hold across parallel steps, and reaching one loses nothing."""

import asyncio
import time

import pytest

from agent import Graph
from agent.errors import InputError
from tests.support.providers import Say, provider_server
from tests.support.workflows import approval, asked, flow, statuses, step

COUNTER = Graph({"count": lambda state: {"n": state["n"] + 1, "next": "count" if state["n"] < 9 else "end"}})


async def test_parallel_holds_inside_maps_too(rig):
    running, most = set(), 0

    @rig.registry.register
    async def work(n: int):
        nonlocal most
        running.add(n)
        most = max(most, len(running))
        await asyncio.sleep(0.02)
        running.remove(n)

    each = {"id": "m", "type": "map", "map_input": [*range(9)], "map_step": step("", "work", n="{{item}}")}
    for limit in (1, 3):
        instance, _ = await rig.runner(parallel=limit).run(flow(each, step("a", "work", n=-1)))
        assert (instance.status, most) == ("completed", limit)


async def test_eight_branches_share_one_cost_cap(rig, monkeypatch):
    def respond(seen):  # the dearest reply that the request allows, and that is not cut off
        return Say("Done.", output_tokens=min(seen.body["max_tokens"] - 1, 4000))

    branches = flow(*({"id": f"b{n}", "type": "llm", "prompt": "Think.", "tools": []} for n in range(8)))
    with provider_server("anthropic", respond) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        instance, _ = await rig.runner(model=server.spec, max_cost=0.10).run(branches)
        assert asked(instance) == [("max-cost", "limit")] and "$0.1" in instance.questions[0].text
        assert 0 < instance.usage.cost_usd <= 0.10 and len(server.requests) < 8
        instance, _ = await rig.runner(max_cost=5).resume(instance.instance_id)
    assert (instance.status, len(server.requests), server.violations) == ("completed", 8, [])


async def test_max_steps_counts_what_a_loop_adds_and_can_be_raised_by_an_answer(rig):
    assert (await rig.runner(max_steps=1).run(flow(step("a"), step("b"))))[0].status == "completed"
    instance, _ = await rig.runner(max_steps=3).run(COUNTER, parameters={"n": 0})
    assert (asked(instance), instance.state["n"]) == ([("max-steps", "limit")], 3)
    instance = await rig.resume(instance, {"max-steps": "approve"}, definition=COUNTER)
    assert instance.state["n"] == 6
    with pytest.raises(InputError, match="above 6"):
        await rig.runner().answer(instance.instance_id, "max-steps:2", "approve", text="5")
    await rig.runner().answer(instance.instance_id, "max-steps:2", "approve", text="10")
    assert (await rig.resume(instance, definition=COUNTER)).status == "completed"


async def test_declining_to_raise_a_limit_is_not_final(rig):
    instance, _ = await rig.runner(max_steps=3).run(COUNTER, parameters={"n": 0})
    instance = await rig.resume(instance, {"max-steps": "reject"}, definition=COUNTER)
    assert (await rig.resume(instance, definition=COUNTER)).status == "failed"
    instance, _ = await rig.runner(max_steps=20).resume(instance.instance_id, COUNTER)
    assert (instance.status, instance.state["n"]) == ("completed", 10)


async def test_the_time_limit_stops_all_steps_with_one_question(rig):
    instance, _ = await rig.runner(timeout=0.5).run(flow(step("a", "send"), step("b", "hold"), step("c", "hold")))
    assert statuses(instance) == {"a": "completed", "b": "waiting", "c": "waiting"}
    assert asked(instance) == [("timeout", "limit")]
    instance = await asyncio.wait_for(rig.resume(instance, definition=flow(step("a", "send"), step("c", "hold"))), 20)
    assert (statuses(instance)["c"], len(instance.questions)) == ("waiting", 1)  # though the step that asked is gone
    rig.gate.set()
    instance, _ = await rig.runner(timeout=60).resume(instance.instance_id)
    assert (instance.status, len(rig.sent)) == ("completed", 1)


async def test_waiting_for_a_person_is_not_working_time(rig, monkeypatch):
    instance, _ = await rig.runner(timeout=60).run(flow(approval("ok"), step("a", after=["ok"])))
    monkeypatch.setattr(time, "time", lambda real=time.time: real() + 86_400)
    assert (await rig.resume(instance, {"ok": "approve"})).status == "completed"


@pytest.mark.parametrize("limit", [{"parallel": 0}, {"parallel": 0.5}, {"timeout": -1}, {"max_cost": float("nan")}])
def test_a_senseless_limit_is_refused(rig, limit):
    with pytest.raises(InputError, match="must be a positive"):
        rig.runner(**limit)
