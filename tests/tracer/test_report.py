import json
from dataclasses import replace

import pytest

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.state import fold
from agent.tracer.page import report_page
from agent.tracer.tracer import Tracer


async def test_totals_agree_with_the_run_and_an_unknown_price_is_not_zero(run_note):
    _, tracer = await run_note()
    report, usage = tracer.report(workflow_name="Renamed"), fold(tracer.events).usage
    calls = [span for span in report.spans if span.kind == "model"]
    assert (report.totals.input_tokens, report.totals.output_tokens) == (1000 * len(calls), 50 * len(calls))
    assert report.cost_usd == usage.cost_usd > 0
    [step] = [span for span in report.spans if span.name == "note"]
    assert all(call.parent == step.id and step.start <= call.start <= call.end <= step.end for call in calls)
    assert report.summary().startswith("Renamed (run ")
    assert f"Estimated cost: ${report.cost_usd:.4f}" in report.summary()
    assert json.loads(json.dumps(report.to_json()))["totals"]["model_calls"] == usage.model_calls == len(calls)

    def without_prices(number):
        priced = [event for event in tracer.events if getattr(event, "usage", None)][:number]
        return Tracer([replace(e, usage=e.usage | {"cost_usd": None}) if e in priced else e for e in tracer.events])

    for number, words in ((1, "at least $"), (len(calls), "unknown")):
        report = without_prices(number).report()
        assert report.cost_usd is None and f"Estimated cost: {words}" in report.summary()


async def test_a_crash_at_any_event_leaves_a_readable_trace(run_note):
    _, tracer = await run_note()
    for length in range(1, len(tracer.events)):
        events = tracer.events[:length]
        started = sum(isinstance(event, ev.EffectStarted) for event in events)
        open_calls = started - sum(isinstance(event, ev.EffectFinished) for event in events)
        resumed = [*events, ev.DriverStarted(epoch=2, ts=events[-1].ts + 86_400)]
        for journal, status in ((events, "unfinished"), (resumed, "interrupted")):
            report = Tracer(journal).report()
            calls = [span for span in report.spans if span.kind != "step"]
            assert (len(calls), sum(call.status == status for call in calls)) == (started, open_calls)
            assert all(span.end <= events[-1].ts + 1 for span in report.spans)
            if isinstance(events[-1], ev.EffectStarted) and events[-1].kind == "model":
                assert "1 model call that never returned" in report.summary()
                assert "cut off" in report_page(journal)


async def test_a_timeout_cuts_its_call_off(rig):
    _, tracer = await rig.run({"id": "slow", "tool": "pause", "inputs": {"seconds": 30}, "timeout": 0.3})
    assert [(span.kind, span.status) for span in tracer.spans] == [("step", "failed"), ("tool", "interrupted")]
    assert "slow: Timed out" in tracer.report().summary()


async def test_waiting_for_a_person_takes_no_time(rig):
    instance, tracer = await rig.run({"id": "sign", "type": "approval"})
    before = len(tracer.events)
    await runs.answer(rig.store, instance.instance_id, {"sign": ("approve", None)})
    _, tracer = await rig.resume(instance)
    next_day = Tracer([e if n < before else replace(e, ts=e.ts + 86_400) for n, e in enumerate(tracer.events)])
    assert [span.status for span in next_day.spans] == ["waiting", "completed"]
    assert next_day.report().duration == pytest.approx(tracer.report().duration, abs=0.001)


@pytest.mark.parametrize(("items", "status"), [(["a", "b"], "completed"), (["a", "disk"], "failed")])
async def test_a_map_is_one_span_around_its_items(rig, items, status):
    each = {"type": "tool", "tool": "use", "inputs": {"thing": "{{item}}"}}
    _, tracer = await rig.run({"id": "each", "type": "map", "map_input": items, "map_step": each})
    tree = [(depth, span.name) for depth, span, _ in tracer.report().tree()]
    assert tree == [(0, "each"), (1, "each.0"), (2, "use"), (1, "each.1"), (2, "use")]
    assert tracer.spans[0].status == status and tracer.spans[0].end == max(span.end for span in tracer.spans)
