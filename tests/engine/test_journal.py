"""A journal cut anywhere resumes to the same result, damage is reported, and old journals still open."""

import json
import random
import shutil
from pathlib import Path
from typing import get_args

import pytest

from agent import WorkflowRunner
from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.state import fold
from agent.errors import StoreError
from agent.store.files import FileStore
from tests.support.workflows import approval, flow, statuses, step

FIXTURE = Path(__file__).parents[1] / "fixtures" / "journal-v1"
WORKFLOW = flow(
    step("a", "send", value="é"),
    {"id": "m", "type": "map", "map_input": [1, 2], "map_step": step("", "send", value="{{item}}"), "depends_on": "a"},
    approval("ok", ["a"]),
    step("skip", after=["a"], options={"when": "not a"}),
    step("z", "send", ["m", "ok", "skip"], value="z"),
)


async def finish(rig, run_id):
    instance = await rig.resume(run_id)
    while instance.questions:
        instance = await rig.resume(run_id, {question.id: "approve" for question in instance.questions})
    return instance


@pytest.fixture
async def whole(rig):
    instance = await finish(rig, (await rig.run(WORKFLOW)).instance_id)
    return instance, Path(rig.location, "runs", instance.instance_id, "journal.jsonl")


async def test_cut_at_any_byte_every_whole_line_is_recovered(rig, whole):
    instance, path = whole
    content, store = path.read_bytes(), FileStore(Path(rig.location))
    entries = await store.read(instance.instance_id)
    with path.open("r+b") as file:
        for size in reversed(range(1, len(content))):
            file.truncate(size)
            notices = []
            after = max(0, content.count(b"\n", 0, size) - 2)
            assert await store.read(path.parent.name, after, notices) == entries[after : content.count(b"\n", 0, size)]
            assert bool(notices) != content[:size].endswith(b"\n")


async def test_cut_in_any_event_a_resume_ends_alike_and_repeats_no_recorded_call(rig, whole):
    expected, path = whole
    lines = path.read_bytes().splitlines(keepends=True)
    for kept in range(2, len(lines)):
        path.write_bytes(b"".join(lines[:kept]) + lines[kept][: len(lines[kept]) // 2])
        before = await runs.load_state(FileStore(Path(rig.location)), expected.instance_id)
        started = {e.intent.request["value"]: e.outcome for s in before.steps.values() for e in s.effects()}
        rig.sent.clear()
        first = await rig.resume(expected)
        assert "cut off" in first.notices[0] and not started.keys() & {*rig.sent}
        assert (await finish(rig, expected.instance_id)).steps == expected.steps
        assert sorted(map(str, rig.sent)) == [str(value) for value in (1, 2, "z", "é") if not started.get(value)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line[:20] + b"\n",
        lambda line: b"",
        lambda line: line * 2,
        lambda line: b"\0" * 50 + b"\n",
        lambda line: line.replace(b"effect_started", b"effect_begun"),
        lambda line: line.replace(b'"step":"a"', b'"step":"q"'),
    ],
)
async def test_damage_in_the_middle_is_reported_by_position_and_left_alone(rig, whole, damage):
    instance, path = whole
    lines = path.read_bytes().splitlines(keepends=True)
    lines[4] = damage(lines[4])
    path.write_bytes(b"".join(lines))
    for _ in range(2):  # the first refusal must not keep the run locked
        with pytest.raises(StoreError, match=r"damaged at (line|event) [56]"):
            await rig.resume(instance)
    assert path.read_bytes() == b"".join(lines)


async def test_a_journal_of_a_later_format_asks_for_an_upgrade(rig, whole):
    instance, path = whole
    path.write_bytes(path.read_bytes().replace(b'"format":%d' % ev.FORMAT, b'"format":%d' % (ev.FORMAT + 1)))
    with pytest.raises(StoreError, match="newer Journeyman"):
        await rig.resume(instance)


async def test_format_1_still_opens_and_resumes(rig):
    shutil.copytree(FIXTURE, rig.location)
    store = FileStore(Path(rig.location))
    assert {(run.run_id, run.status) for run in await runs.list_runs(store)} == {
        ("v1", "waiting"),
        ("v1c", "cancelled"),
    }
    events = [*await runs.load_events(store, "v1"), *await runs.load_events(store, "v1c")]
    assert {type(event) for event in events} == set(get_args(ev.Event)) - {
        ev.StepRestarted,
        ev.RecordKept,
        ev.RemarkMade,
        ev.StepWoken,
    }
    assert all(ev.from_json(json.loads(json.dumps(ev.to_json(event)))) == event for event in events)
    instance = await rig.resume("v1", {"sign": "approve"})
    assert (instance.status, rig.sent, instance.usage.model_calls) == ("completed", ["All is well."], 1)
    assert instance.steps["kept"].reused and len(instance.steps["large"].output) == 70_000


@pytest.mark.parametrize("seed", range(40))
async def test_random_graphs_of_steps_end_as_the_rules_say(rig, seed):
    chance, steps, expected = random.Random(seed), [], {}
    for n in range(chance.randint(1, 25)):
        name, after = f"s{n}", chance.sample(sorted(expected), min(n, chance.randrange(3)))
        ending = chance.choices(["completed", "skipped", "failed", "rejected", "approved", "map"], [8, 2, 1, 1, 1, 1])[
            0
        ]
        inner = step("", "flaky", failures=0)
        steps.append(
            {
                "completed": step(name, "send", after, value=name),
                "skipped": step(name, "send", after, {"when": "false"}, value=name),
                "failed": step(name, "flaky", after, failures=999),
                "map": {"id": name, "type": "map", "map_input": [1, 2], "map_step": inner, "depends_on": after},
            }.get(ending, approval(name, after, prompt=ending))
        )
        is_blocked = any(expected[other] not in ("completed", "skipped") for other in after)
        expected[name] = "blocked" if is_blocked else "completed" if ending in ("approved", "map") else ending
    chance.shuffle(steps)
    runner = WorkflowRunner(rig.registry, parallel=(parallel := chance.choice([1, 2, 5, 100])))
    instance, tracer = await runner.run(flow(*steps))
    while instance.questions:
        question = chance.choice(instance.questions)
        await runner.answer(instance.instance_id, question.id, "approve" if question.text == "approved" else "reject")
        instance, tracer = await runner.resume(instance.instance_id, retry_failed=False)
    assert {name: status for name, status in statuses(instance).items() if "." not in name} == expected
    assert sorted(rig.sent) == sorted(
        s["id"] for s in steps if s.get("tool") == "send" and expected[s["id"]] == "completed"
    )

    state = fold(tracer.events[:1])
    for event in tracer.events[1:]:
        if isinstance(event, ev.StepStarted):
            assert all(state.steps[d].status in ("completed", "skipped") for d in state.steps[event.step].depends_on)
            assert event.step == scheduler.startable(state)[0].id
        state.apply(event)
        assert len(state.running) <= parallel
    assert scheduler.settled_status(state) == instance.status
