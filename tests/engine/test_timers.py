"""Sleeps and deadlines, on a clock that the tests move."""

import asyncio
import random
import time

import pytest

from agent import Graph, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, load_workflow, tool
from agent.engine import events as ev
from agent.errors import InputError

DAY = 86_400
WAIT = {"id": "pause", "type": "wait", "seconds": DAY}
ASK = {"id": "ok", "type": "approval", "prompt": "Refund?", "deadline": 3600}


class Clock:
    ahead = 0

    def now(self):
        return round(time.time() + self.ahead, 4)


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(ev, "now", (clock := Clock()).now)
    return clock


@pytest.fixture
def sent():
    return []


@pytest.fixture
def runner(tmp_path, sent):
    @tool
    def send(what: str) -> str:
        sent.append(what)
        return what

    return WorkflowRunner(ToolRegistry([send]), WorkflowStore(tmp_path / "storage"), outputs=tmp_path / "outputs")


def sending(what, *after, **fields):
    return {"id": what, "type": "tool", "tool": "send", "inputs": {"what": what}, "depends_on": list(after)} | fields


def flow(*steps, **fields):
    return WorkflowDefinition(steps=list(steps), **fields)


async def test_a_wait_holds_no_process_and_ends_at_its_first_time(runner, clock, sent):
    run, _ = await runner.run(flow(WAIT, sending("after", "pause"), sending("beside")))
    assert (run.status, run.questions, sent) == ("waiting", [], ["beside"])
    assert run.wakes_at == pytest.approx(time.time() + DAY, abs=600) and run.to_json()["wakes_at"] == run.wakes_at
    clock.ahead = DAY / 2
    assert (await runner.resume(run.instance_id))[0].wakes_at == run.wakes_at and sent == ["beside"]
    clock.ahead = DAY
    run, tracer = await runner.resume(run.instance_id)
    assert (run.status, run.wakes_at, sent) == ("completed", None, ["beside", "after"])
    assert [one.kind for one in tracer.decisions if one.step == "pause"] == ["step", "sleep", "wake"]


async def test_a_sleep_ends_while_another_step_is_still_at_work(runner, sent):
    @tool
    async def until_sent() -> None:
        while not sent:
            await asyncio.sleep(0.01)

    runner.registry.register(until_sent)
    busy = {"id": "busy", "type": "tool", "tool": "until_sent", "timeout": 60}
    run, _ = await runner.run(flow(WAIT | {"seconds": 0.05}, sending("after", "pause"), busy))
    assert run.status == "completed"


@pytest.mark.parametrize(
    ("fields", "wakes_at"),
    [
        ("until: 2099-01-01T00:00:00Z", 4070908800),
        ("until: '2099-01-01 01:00+01:00'", 4070908800),
        ("until: '{{parameters.when}}'", 4070908800),
        ("until: 2001-01-01", None),
        ("seconds: 0", None),
        ("seconds: '{{parameters.none}}'", None),
    ],
)
async def test_the_time_may_be_given_in_these_ways(runner, tmp_path, fields, wakes_at):
    (path := tmp_path / "flow.yaml").write_text(f"steps:\n  - id: pause\n    type: wait\n    {fields}\n")
    run, _ = await runner.run(load_workflow(path), {"when": "2099-01-01T00:00Z", "none": 0})
    assert (run.status, run.wakes_at) == ("waiting" if wakes_at else "completed", wakes_at)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ({"id": "a", "type": "wait"}, "either 'seconds' or 'until'"),
        (WAIT | {"until": "2099-01-01"}, "either 'seconds' or 'until'"),
        (WAIT | {"seconds": -1}, "from 0 to 100 years"),
        (WAIT | {"seconds": "1 day"}, "number of seconds"),
        (WAIT | {"seconds": "{{other.output}}"}, "not a step"),
        ({"id": "a", "type": "wait", "until": "tomorrow"}, "ISO time"),
        (WAIT | {"deadline": 5}, "belongs to approval"),
        (sending("a", on_reject="continue"), "belongs to approval"),
    ],
)
async def test_a_wrong_time_is_refused_before_anything_runs(runner, step, words):
    with pytest.raises(InputError, match=words):
        await runner.run(flow(step))


async def test_a_node_goes_on_after_each_sleep_and_repeats_nothing_even_if_the_clock_goes_back(runner, clock, sent):
    async def remind(state, context):
        for number in range(12):
            await context.call("send", what=str(number))
            await context.sleep(DAY)
        return {"choice": (await context.ask("Close it?")).choice}

    graph = Graph(nodes={"remind": remind}, start="remind")
    run, _ = await runner.run(graph)
    while run.wakes_at:
        clock.ahead += DAY
        run, _ = await runner.resume(run.instance_id, graph)
    clock.ahead = 0
    await runner.answer(run.instance_id, "remind.1", "approve")
    run, _ = await runner.resume(run.instance_id, graph)
    assert run.state == {"choice": "approve"} and sent == [str(number) for number in range(12)]


@pytest.mark.parametrize(("choice", "branch"), [("approve", "yes"), ("reject", "no"), (None, "no")])
async def test_a_rejection_can_be_a_branch_and_a_passed_deadline_is_one(runner, clock, sent, choice, branch):
    branches = sending("yes", "ok", when="ok['approved']"), sending("no", "ok", when="not ok['approved']")
    run, _ = await runner.run(flow(ASK | {"on_reject": "continue"}, *branches))
    assert run.wakes_at == pytest.approx(time.time() + 3600, abs=600) and "rejected" in run.view.cards[0].deadline
    if choice:
        await runner.answer(run.instance_id, "ok", choice)
    clock.ahead = 3600  # an answer that came in time stands, however late the run goes on
    run, _ = await runner.resume(run.instance_id)
    assert (run.status, sent) == ("completed", [branch])
    assert run.steps["ok"].output.get("expired", False) is (choice is None)


async def test_a_late_yes_is_refused_though_nothing_has_woken_the_run(runner, clock, sent):
    run, _ = await runner.run(flow(ASK, sending("yes", "ok")))
    clock.ahead = 3600
    with pytest.raises(InputError, match="has passed"):
        await runner.answer(run.instance_id, "ok", "approve")
    run, _ = await runner.resume(run.instance_id)
    assert (run.status, run.steps["ok"].error, sent) == ("failed", "Nobody answered before the deadline.", [])


async def test_a_cancelled_or_redefined_sleep_never_wakes(runner, sent):
    run, _ = await runner.run(flow(WAIT))
    await runner.cancel(run.instance_id)
    assert (await runner.load(run.instance_id))[0].wakes_at is None

    run, _ = await runner.run(flow(WAIT, sending("after", "pause")))
    run, _ = await runner.resume(run.instance_id, flow(WAIT | {"seconds": 0}, sending("after", "pause")))
    assert (run.status, run.wakes_at, sent) == ("completed", None, ["after"])


@pytest.mark.parametrize("seed", range(5))
async def test_each_step_of_a_random_workflow_runs_once_and_no_sooner_than_its_waits_allow(runner, clock, sent, seed):
    rng, steps, days = random.Random(seed), [], {}
    for number in range(12):
        after, own = rng.sample(sorted(days), min(len(days), rng.randrange(3))), rng.randrange(3)
        steps += [
            WAIT | {"id": f"w{number}", "seconds": own * DAY, "depends_on": after},
            sending(f"s{number}", f"w{number}"),
        ]
        days[f"s{number}"] = max((days[name] for name in after), default=0) + own
    run, _ = await runner.run(flow(*steps))
    for day in range(max(days.values()) + 1):
        assert sorted(sent) == sorted(name for name in days if days[name] <= day)
        clock.ahead += DAY
        run, _ = await runner.resume(run.instance_id)
    assert run.status == "completed"
