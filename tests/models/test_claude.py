import json
import subprocess
import sys
from dataclasses import replace

import pytest

from agent.models.base import ModelError, ToolSpec, Usage, UserMessage
from agent.planner.planner import SCHEMA as PLAN
from tests.support.providers import Say, Status
from tests.support.providers.anthropic_wire import with_personal_key
from tests.support.providers.client import LIST, READ, TASK, results, session
from tests.support.providers.script import SpendLimit

CALL = Say(calls=[("read_file", {"path": "a"})])


def thinking_turns(body):
    turns = [message["content"] for message in body["messages"] if message["role"] == "assistant"]
    return [content[0]["type"] == "thinking" for content in turns]


async def converse(s, turns, history=(TASK,)):
    for _ in range(turns):
        reply = await s.ask(*history, tools=[READ])
        history = [*history, reply, results(reply)]
    return history


@pytest.mark.parametrize(
    ("position", "edit", "kept"),
    [
        (0, lambda task: task, [True, True, True]),
        (0, lambda task: UserMessage("A summary."), [False, False, False]),
        (1, lambda reply: replace(reply, native=None), [False, False, False]),
        (2, lambda outcome: replace(outcome, outcomes=(replace(outcome.outcomes[0], content="cut"),)), [False] * 3),
        (6, lambda outcome: replace(outcome, outcomes=(replace(outcome.outcomes[0], content="cut"),)), [True] * 3),
    ],
)
async def test_an_edited_history_loses_only_the_thinking_it_must(position, edit, kept):
    async with session("anthropic", CALL) as s:
        history = await converse(s, 3)
        history[position] = edit(history[position])
        await converse(s, 2, history)
    assert thinking_turns(s.sent) == [*kept, True]


@pytest.mark.parametrize("change", [{"system": "Another day.", "tools": [READ]}, {"tools": [READ, LIST]}, {}])
async def test_another_prompt_or_tool_list_drops_the_thinking(change):
    async with session("anthropic", CALL) as s:
        await s.ask(*await converse(s, 2), **change)
    assert thinking_turns(s.sent) == [False, False]


async def test_a_binding_that_the_server_disputes_is_dropped():
    async with session("anthropic", CALL, Status(400, "block is bound to a different conversation"), Say("Hi.")) as s:
        assert (await s.ask(*await converse(s, 1), tools=[READ])).text == "Hi."
    assert thinking_turns(s.sent) == [False]


async def test_a_paused_search_is_continued_untouched():
    found = Say("It rose.", sources=[("https://example.com/a", "A")], stop="pause_turn")
    async with session("anthropic", found, Say("Done.")) as s:
        paused = await s.ask(web_search=True)
        last = await s.ask(TASK, paused, web_search=True)
        assert s.sent["messages"][-1] == {"role": "assistant", "content": paused.native["content"]}
        await s.ask(TASK, paused, last, UserMessage("More."), web_search=True)
    assert (paused.stop, paused.tool_calls, paused.usage.web_searches) == ("pause", (), 1)
    assert paused.citations == ({"url": "https://example.com/a", "title": "A", "text": "It rose."},)
    assert s.sent["tools"][0]["type"].startswith("web_search_") and thinking_turns(s.sent) == [True, True]


@pytest.mark.parametrize(
    ("reason", "stop"),
    [("model_context_window_exceeded", "overflow"), ("schema_enforcement_failed", "malformed"), ("end_turn", "end")],
)
async def test_calls_run_only_on_tool_use(reason, stop):
    async with session("anthropic", replace(CALL, stop=reason)) as s:
        reply = await s.ask(tools=[READ])
    assert (reply.stop, reply.tool_calls, reply.native) == (stop, (), None)


async def test_half_written_arguments_are_an_error_the_model_can_be_told():
    async with session("anthropic", Say(calls=[("read_file", '{"path": "a", "more": "b')]), Say("Sorry.")) as s:
        history = await converse(s, 2)
    assert history[1].tool_calls[0].arguments == {} and "not valid JSON" in history[1].tool_calls[0].error


async def test_only_a_conversation_that_goes_on_is_cached_whole():
    async with session("anthropic", Say("Hi.")) as s:
        await s.ask(tools=[READ])
        assert "cache_control" in s.sent
        await s.ask()
        assert "cache_control" not in s.sent and "cache_control" in s.sent["system"][0]


@pytest.mark.parametrize(
    "properties",
    [{"inputs": {"type": "object"}}, {"value": {}}, {f"p{n}": {"type": "string"} for n in range(25)}],
    ids=["free-form", "untyped", "optional"],
)
async def test_a_schema_that_closing_would_change_is_asked_for_in_words(properties):
    async with session("anthropic", Say("{}")) as s:
        await s.ask(schema={"type": "object", "properties": properties})
    [seen] = s.server.requests
    assert seen.schema is None and next(iter(properties)) in seen.system


async def test_optional_properties_keep_their_place_and_cannot_be_skipped():
    step = {"id": "a", "title": "A", "explanation": "", "type": "llm", "prompt": "Go."}
    said = {"goal": "G", "question": None, "assumptions": ["USD"], "steps": [step | {"depends_on": None}]}
    async with session("anthropic", Say(json.dumps(said))) as s:
        reply = await s.ask(schema=PLAN)
    sent = s.server.requests[0].schema
    assert list(sent["properties"]) == sent["required"] == list(PLAN["properties"])
    assert json.loads(reply.text) == {"goal": "G", "assumptions": ["USD"], "steps": [step]}


async def test_optional_properties_go_last_when_they_are_too_many_for_unions():
    names = [f"p{n}" for n in range(20)]
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": ["p19", "p18"]}
    async with session("anthropic", Say("{}")) as s:
        await s.ask(schema=schema)
    assert list(s.server.requests[0].schema["properties"]) == names[18:] + names[:18]


async def test_property_names_that_claude_refuses_are_renamed_both_ways():
    odd = ["$filter", "@filter", "filter", "größe", "名前", "x" * 70, "x" * 71, ""]
    row = {"properties": {name: {"type": "integer"} for name in odd} | {"$and": {"$ref": "#/$defs/row"}}}
    listed = {"type": "array", "items": {"anyOf": [{"$ref": "#/$defs/row"}, {"type": "null"}]}}
    tool = ToolSpec("find", "Find.", {"properties": {"$top": listed}, "required": ["$top"], "$defs": {"row": row}})

    def respond(seen):
        schema = seen.body["tools"][0]["input_schema"]
        [top] = schema["required"]
        *names, nested = schema["properties"][top]["items"]["anyOf"][0]["properties"]
        numbered = {name: at for at, name in enumerate(names)}
        return Say(calls=[("find", {top: [numbered | {nested: numbered}]})])

    async with session("anthropic", None) as s:
        s.server.respond = respond
        reply = await s.ask(tools=[tool])
        rebuilt = replace(reply, native=None)
        await s.ask(TASK, reply, results(reply), rebuilt, results(rebuilt), tools=[tool])
    numbered = {name: at for at, name in enumerate(odd)}
    assert reply.tool_calls[0].arguments == {"$top": [numbered | {"$and": numbered}]}
    as_it_came, as_rebuilt = s.server.requests[1].calls
    assert as_it_came == as_rebuilt and "$" not in str(as_rebuilt)


async def test_a_personal_key_names_its_workspace():
    async with session("anthropic", Say("Hi."), env={"ANTHROPIC_WORKSPACE_ID": " wrkspc_01 "}) as s:
        s.server.respond = with_personal_key("wrkspc_01", s.server.respond)
        assert (await s.ask()).text == "Hi."


@pytest.mark.parametrize("workspace", ["", "wrkspc_other", "Büro Süd"])
async def test_a_missing_or_wrong_workspace_names_its_variable(workspace):
    async with session("anthropic", Say("Hi."), env={"ANTHROPIC_WORKSPACE_ID": workspace}) as s:
        s.server.respond = with_personal_key("wrkspc_01", s.server.respond)
        with pytest.raises(ModelError, match=r"ANTHROPIC_WORKSPACE_ID.*wrkspc_") as raised:
            await s.ask()
    assert "--model" not in str(raised.value) and s.retries == []


@pytest.mark.parametrize("code", [None, "contract_spend_limit_reached", "enforced_spend_limit_reached"])
async def test_a_spend_limit_is_not_retried(code):
    async with session("anthropic", SpendLimit(code)) as s:
        with pytest.raises(ModelError, match=r"reached a spend limit.*Have the limit raised"):
            await s.ask()
    assert len(s.server.requests) == 1


async def test_an_older_model_gets_no_thinking_settings():
    async with session("anthropic", Say("Hi."), spec="anthropic:claude-haiku-4-5") as s:
        await s.ask()
        assert (await s.model.traits()).window == 200_000
    assert not {"thinking", "output_config"} & set(s.sent)
    assert s.model.price(Usage(1000, 10)) > 0


async def test_the_sdk_adds_no_spans_or_trace_headers():
    pytest.importorskip("opentelemetry.sdk")
    program = """
import asyncio, unittest.mock
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider, export
from agent.models.base import Request, UserMessage
from agent.models.choose import open_model

provider = TracerProvider()
provider.add_span_processor(export.SimpleSpanProcessor(export.ConsoleSpanExporter(formatter=lambda span: span.name)))
trace.set_tracer_provider(provider)
with trace.get_tracer("test").start_as_current_span("ours"):
    asyncio.run(open_model("anthropic").complete(Request("", [UserMessage("Hi.")], 100), unittest.mock.Mock()))
"""
    async with session("anthropic", Say("Hi.")) as s:
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, env=s.server.env)
    assert done.stdout == "ours", done.stderr
    assert "traceparent" not in s.server.requests[0].headers
