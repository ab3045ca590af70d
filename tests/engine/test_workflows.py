"""Every kind of step, through the public API."""

import asyncio
import datetime
import sys
import threading

import pytest

from agent import BaseTool, ToolResult, WorkflowRunner, tool
from agent.engine import events as ev
from agent.tools import WriteFileTool
from tests.support.providers import Say, provider_server
from tests.support.workflows import approval, asked, flow, statuses, step


def each(name, items, inner, after=(), **fields):
    return {"id": name, "type": "map", "map_input": items, "map_step": inner, "depends_on": list(after), **fields}


async def test_templates_keep_types_and_are_filled_once(rig):
    data = {"rows": [[1, "a"], [2, "b"]], "net revenue": 2.5, "text": "\\{{parameters.who}}"}
    wanted = {
        "{{data.output.rows}}": [[1, "a"], [2, "b"]],
        "{{ data.output.rows[-1].0 }}": 2,
        "{{data.output['net revenue']}}": 2.5,
        "To {{parameters.who}}: {{data.output.rows.0}}": 'To board: [1, "a"]',
        "{{data.output.text}}!": "{{parameters.who}}!",
        "{{parameters.n}}": 3,
    }
    steps = step("data", value=data), step("use", after=["data"], value=list(wanted))
    instance = await rig.run(flow(*steps, parameters={"who": "investors", "n": 3}), parameters={"who": "board"})
    assert instance.steps["use"].output == list(wanted.values())


async def test_code_is_never_expanded_but_a_value_named_code_is(rig):
    @rig.registry.register
    def script(code: str, params: dict):
        return [code, params]

    steps = step("a", value="DE"), step("b", "script", ["a"], code="{{nothing}}", params={"code": "{{a.output}}"})
    assert (await rig.run(flow(*steps))).steps["b"].output == ["{{nothing}}", {"code": "DE"}]


async def test_a_missing_field_fails_the_step_with_the_nearest_name(rig):
    instance = await rig.run(flow(step("a", value={"total": 1}), step("b", after=["a"], value="{{a.output.totl}}")))
    assert "Did you mean 'total'" in instance.steps["b"].error


async def test_a_skipped_step_lets_dependants_run_and_a_failed_one_blocks_only_its_own(rig):
    instance = await rig.run(
        flow(
            step("rows", value={"rows": []}),
            step("note", "send", ["rows"], {"when": "len(rows['rows']) > 0"}),
            step("after", after=["note"], options={"when": "note is None"}, value=["{{note.output.x}}"]),
            step("broken", "flaky", failures=9),
            step("behind", after=["broken", "rows"]),
        )
    )
    assert instance.status == "failed"
    assert list(statuses(instance).values()) == ["completed", "skipped", "completed", "failed", "blocked"]
    assert (instance.steps["after"].output, rig.sent) == ([None], [])
    assert instance.steps["broken"].error == "ConnectionRefusedError: failure 1"


async def test_a_condition_cannot_change_a_result(rig):
    instance = await rig.run(flow(step("a", value=[1]), step("b", after=["a"], options={"when": "a.pop()"})))
    assert (instance.status, instance.steps["a"].output) == ("completed", [1])


async def test_a_step_starts_when_its_own_dependencies_end(rig):
    @rig.registry.register
    async def release():
        rig.gate.set()

    steps = step("slow", "hold"), step("a"), step("b", after=["a"]), step("c", "release", ["b"])
    assert (await asyncio.wait_for(rig.run(flow(*steps)), 20)).status == "completed"


async def test_plain_functions_run_side_by_side(rig):
    together = threading.Barrier(3, timeout=20)
    rig.registry.register(tool(name="meet")(lambda: together.wait()))
    assert (await rig.run(flow(*(step(name, "meet") for name in "abc")))).status == "completed"


async def test_a_tool_class_and_a_runner_with_no_store(rig):
    class Greet(BaseTool):
        name = "greet"

        def input_schema(self):
            return {"type": "object", "properties": {"who": {"type": "string"}}, "required": ["who"]}

        async def execute(self, who):
            return ToolResult(True, {"to": who, "on": datetime.date(2026, 1, 2), "pair": (1, float("nan"))})

    rig.registry.register(Greet())
    instance, _ = await WorkflowRunner(rig.registry).run(flow(step("a", "greet", who="x"), step("b", "greet")))
    assert instance.steps["a"].output == {"to": "x", "on": "2026-01-02", "pair": [1, None]}
    assert "who" in instance.steps["b"].error


async def test_retries_back_off_with_jitter_and_then_give_up(rig):
    options = {"max_retries": 3, "retry_delay": 0.01, "retry_backoff": 3}
    steps = step("a", "flaky", (), options, failures=3), step("b", "flaky", (), options, failures=9, name="b")
    instance, tracer = await rig.runner().run(flow(*steps))
    assert (instance.steps["a"].output, instance.steps["b"].error) == (4, "ConnectionRefusedError: failure 4")
    delays = [event.delay for event in tracer.events if isinstance(event, ev.StepRetried) and event.step == "a"]
    assert all(base <= delay <= base * 1.26 + 0.001 for base, delay in zip((0.01, 0.03, 0.09), delays, strict=True))


async def test_a_timeout_retries_what_is_repeatable_and_asks_about_the_rest(rig):
    options = {"timeout": 0.3, "max_retries": 1, "retry_delay": 0}
    instance = await rig.run(flow(step("read", "hold", (), options), step("post", "send", (), options, hang=True)))
    assert "Timed out after 0.3 s" in instance.steps["read"].error
    assert (rig.calls["hold"], len(rig.sent), asked(instance)) == (3, 1, [("post", "unknown_outcome")])


@pytest.mark.parametrize("error", [SystemExit(2), asyncio.CancelledError(), StopIteration()], ids=repr)
async def test_whatever_a_tool_raises_fails_only_its_step(rig, error):
    @rig.registry.register
    def explode():
        raise error

    instance = await asyncio.wait_for(rig.run(flow(step("a", "explode"), step("b"))), 20)
    assert statuses(instance) == {"a": "failed", "b": "completed"}


@pytest.mark.parametrize("kind", ["object", "deep"])
async def test_an_action_whose_result_cannot_be_stored_is_not_repeated_unasked(rig, kind):
    @rig.registry.register
    async def charge():
        rig.sent.append("charged")
        value = sys if kind == "object" else []
        for _ in range(300):
            value = [value]
        return value

    instance = await rig.run(flow(step("a", "charge")))
    assert "The result of charge" in instance.steps["a"].error
    instance = await rig.resume(instance, retry_failed=True)
    assert (asked(instance), rig.sent) == ([("a", "unknown_outcome")], ["charged"])


async def test_odd_and_large_results_come_back_the_same_after_a_restart(rig):
    values = ["\0\ud800 \u2028🙂\r\n", "x" * 200_000, {"type": "t", "blob": "b", "seq": 1}, 10**40, False, 0, "", []]
    rig.registry.register(tool(name="pick")(lambda n: values[n]))
    picks = [step(f"s{n}", "pick", n=n) for n in range(len(values))]
    instance = await rig.resume(await rig.run(flow(*picks, approval("ok"))), {"ok": "approve"})
    assert repr([instance.steps[each["id"]].output for each in picks]) == repr(values)


async def test_maps_keep_order_nest_and_treat_items_as_data(rig):
    inner = step("", options={"when": "item != 0"}, value="{{item}}/{{label.output}}")
    instance = await rig.run(
        flow(
            step("label", value="L"),
            each("m", [[1, 0], [], ["\\{{label.output}}"]], each("", "{{item}}", inner), ["label"]),
            each("wrong", "{{label.output}}", step(""), ["label"]),
        )
    )
    assert instance.steps["m"].output == [["1/L", None], [], ["{{label.output}}/L"]]
    assert "must be a list" in instance.steps["wrong"].error


async def test_a_resume_redoes_only_the_item_that_failed(rig):
    inner = step("", "flaky", failures="{{item.failures}}", name="{{item.name}}")
    items = [{"name": "a", "failures": 0}, {"name": "b", "failures": 1}]
    instance = await rig.run(flow(each("m", items, inner), step("z", after=["m"])))
    assert statuses(instance) == {"m": "failed", "z": "blocked", "m.0": "completed", "m.1": "failed"}
    instance = await rig.resume(instance, retry_failed=True)
    assert (instance.status, instance.steps["m"].output) == ("completed", [1, 2])


async def test_a_subworkflow_has_its_own_names_and_can_wait(rig):
    inner = {
        "parameters": {"to": "nobody", "greeting": "Hi"},
        "steps": [
            step("a", value="{{parameters.greeting}} {{parameters.to}}"),
            approval("ok", ["a"], prompt="Send {{a.output}}?"),
            step("b", "send", ["ok"], value="{{a.output}}"),
        ],
    }
    sub = {"id": "s", "type": "subworkflow", "sub_workflow": inner, "inputs": {"to": "{{a.output}}"}, "depends_on": "a"}
    instance = await rig.run(flow(step("a", value="you"), sub, step("z", after=["s"], value="{{s.output.b}}")))
    assert [(question.id, question.text) for question in instance.questions] == [("s.ok", "Send Hi you?")]
    assert statuses(instance)["s"] == "waiting"
    instance = await rig.resume(instance, {"s.ok": "approve"})
    assert (instance.steps["z"].output, rig.sent) == ("Hi you", ["Hi you"])


async def test_a_step_is_not_done_until_it_has_written_what_it_produces(rig):
    rig.registry.register(WriteFileTool())
    wrote = step("a", "write_file", (), {"produces": ["a.csv"]}, path="a.csv", content="x")
    instance = await rig.run(flow(wrote, step("b", options={"produces": ["b.csv"]})))
    assert statuses(instance) == {"a": "completed", "b": "failed"}
    assert "did not write b.csv" in instance.steps["b"].error


async def test_a_model_step_uses_tools_and_outputs_its_final_text(rig, monkeypatch):
    def respond(seen):
        return Say(f"Sent {seen.results[0]}.") if seen.results else Say(calls=[("send", {"value": "hello"})])

    note = {"id": "note", "type": "llm", "prompt": "Greet {{who.output}}", "depends_on": ["who"]}
    with provider_server("openai", respond) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        instance, _ = await rig.runner(model=server.spec).run(flow(step("who", value="the board"), note))
    assert (instance.steps["note"].output, rig.sent, server.violations) == ("Sent hello.", ["hello"], [])
    assert "Greet the board" in server.requests[0].text
