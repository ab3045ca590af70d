import json
import random
import re
from datetime import datetime

from agent import Graph
from agent.engine import events as ev
from agent.engine import runs
from agent.tracer.text import LARGEST_VALUE, bounded
from agent.tracer.tracer import Tracer
from tests.support.providers import BadKey


def told(tracer, *kinds):
    return [(decision.what, decision.why) for decision in tracer.decisions if decision.kind in kinds]


async def test_a_step_says_which_rule_let_it_start_or_skipped_it(rig):
    _, tracer = await rig.run(
        {"id": "a", "tool": "echo", "inputs": {"value": 0}, "explanation": "The rest needs the count"},
        {"id": "b", "tool": "echo", "depends_on": ["a"], "when": "a > 0"},
        {"id": "c", "tool": "echo", "depends_on": ["a", "b"], "description": "Sum up"},
    )
    assert told(tracer, "step", "skip") == [
        ("Start 'a'", "The rest needs the count."),
        ("Skip 'b'", "Its condition is false: a > 0"),
        ("Start 'c': Sum up", "It waited for 'a', which finished. It waited for 'b', which was skipped."),
    ]
    call = next(decision for decision in tracer.decisions if decision.kind == "tool")
    assert (call.step, call.inputs, call.outputs) == ("a", {"value": 0}, 0)
    assert abs(datetime.fromisoformat(call.to_json()["when"]).timestamp() - call.ts) < 0.002


async def test_a_tool_call_carries_the_reason_that_the_model_gave(run_note):
    _, tracer = await run_note()
    reasons = [d.why for d in tracer.decisions if d.kind == "tool" and d.step == "note"]
    assert reasons == ["To see the size of the table.", "The note needs it.", "Now I can write it."]
    [(what, why)] = told(tracer, "check")
    assert what == "Check the figures in note.md"
    assert re.search("1 (verified|found), 1 unsupported", why) and "$9,100" in why


async def test_retries_failure_and_resume_name_their_causes(rig):
    step = {"id": "save", "tool": "use", "inputs": {"thing": "disk"}, "max_retries": 1, "retry_delay": 0}
    instance, _ = await rig.run(step)
    rig.broken.clear()
    _, tracer = await rig.resume(instance)
    kinds = [decision.kind for decision in tracer.decisions]
    assert kinds == ["task", "plan", "step", "tool", "retry", "tool", "fail", "resume", "retry", "tool"]
    assert all("disk is broken" in why for _, why in told(tracer, "retry", "fail"))
    outputs = [decision.outputs for decision in tracer.decisions if decision.kind == "tool"]
    assert outputs == [{"error": "OSError: disk is broken"}] * 2 + ["disk"]


async def test_a_question_and_its_answer(rig):
    instance, _ = await rig.run({"id": "sign", "type": "approval", "prompt": "Send it?"})
    await runs.answer(rig.store, instance.instance_id, {"sign": ("reject", "Too early")})
    _, tracer = await rig.resume(instance)
    assert [what for what, _ in told(tracer, "step", "question", "answer", "reject")] == [
        "Start 'sign'",
        "Ask: Send it?",
        "Answer 'sign': reject (Too early)",
        "End 'sign' as rejected",
    ]


async def test_a_visit_names_the_edge_or_the_choice_that_led_to_it(rig):
    nodes = {"check": lambda state: {"next": "end" if state else "fix"}, "fix": lambda state: {"fixed": True}}
    _, tracer = await rig.start(Graph(nodes, edges={"fix": "check"}))
    visits = [decision for decision in tracer.decisions if decision.kind == "step"]
    assert [visit.why for visit in visits[1:]] == ["'check' chose it with \"next\".", "The edge from 'fix' leads here."]
    assert visits[1].outputs == {"fixed": True}


async def test_a_changed_definition_is_a_replan_and_what_it_missed_is_reused(rig):
    last = {"id": "b", "tool": "echo", "depends_on": ["a"]}
    instance, _ = await rig.run({"id": "a", "tool": "echo", "inputs": {"value": "x"}}, last)
    _, tracer = await rig.resume(instance, rig.workflow({"id": "a", "tool": "use", "inputs": {"thing": "x"}}, last))
    [(_, changed)], [(what, why)] = told(tracer, "replan"), told(tracer, "reuse")
    assert "Changed: a." in changed
    assert what == "Reuse 'b'" and "unchanged" in why


async def test_a_call_that_a_crash_cut_off_is_shown_with_its_repeat(rig):
    instance, tracer = await rig.run({"id": "a", "tool": "echo", "inputs": {"value": 1}})
    rig.keep_only(instance, 1 + next(n for n, e in enumerate(tracer.events) if isinstance(e, ev.EffectStarted)))
    _, tracer = await rig.resume(instance)
    first, resume, second = tracer.decisions[-3:]
    assert "No outcome" in first.outputs["error"]
    assert resume.why == "The process that ran it ended without warning, with 'a' unfinished."
    assert "made again" in second.why and second.outputs == 1


async def test_a_refused_key_is_the_reason_for_the_failure(run_note):
    instance, tracer = await run_note(respond=lambda seen: BadKey())
    assert told(tracer, "fail") == [("End 'note' as failed", instance.steps["note"].error)]
    assert tracer.report().totals.caveats == []


async def test_keys_are_hidden_although_the_events_in_memory_hold_them(rig, monkeypatch):
    monkeypatch.setenv("CRM_API_KEY", key := "crm-" + "0123456789" * 15)
    _, tracer = await rig.run({"id": "a", "tool": "use", "inputs": {"thing": f"Bearer {key}"}})
    shown = json.dumps([decision.to_json() for decision in tracer.decisions]) + repr(tracer.spans)
    assert "Bearer [redacted]" in shown and key[:20] not in shown


async def test_a_tracer_follows_a_growing_list(rig):
    _, whole = await rig.run({"id": "a", "tool": "echo"})
    tracer = Tracer(events := whole.events[:1])
    assert len(tracer.decisions) == 1
    events += whole.events[1:]
    assert tracer.decisions == whole.decisions


def test_any_value_is_bounded_and_a_small_one_is_unchanged():
    chance = random.Random(5)

    def value(depth):
        if not depth:
            return chance.choice([None, 1.5, "x" * chance.choice([3, 5_000, 100_000])])
        parts = [value(depth - 1)] * chance.choice([1, 3, 200])
        return parts if chance.random() < 0.5 else {f"k{n}": part for n, part in enumerate(parts)}

    for _ in range(200):
        assert len(json.dumps(bounded(value(chance.randrange(12))), ensure_ascii=False)) < 2 * LARGEST_VALUE
    assert bounded(small := {"rows": [[1, "a", None]]}) == small
    assert bounded(list(range(60)))[-1] == "… (10 more)"


async def test_a_new_description_is_an_amendment_and_no_new_plan(rig):
    first = {"id": "a", "tool": "use", "inputs": {"thing": "disk"}}
    second = {"id": "b", "tool": "echo", "depends_on": "a"}
    instance, _ = await rig.run(first, second)
    rig.broken.clear()
    _, tracer = await rig.resume(instance, rig.workflow(first, second | {"description": "Say it again"}))
    told = [(d.kind, d.what) for d in tracer.decisions if d.kind in ("plan", "replan", "amend")]
    assert told == [("plan", "Plan 2 steps: 'a' and 'b'"), ("amend", "Amend 'b'")]
    assert tracer.decisions[-2].what == "Start 'b': Say it again"
