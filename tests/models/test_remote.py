"""What must hold for every provider, through its real SDK."""

import asyncio
from dataclasses import replace

import pytest

from agent.models import retry
from agent.models.base import ContextOverflowError, ModelError, Reply, ToolCall, ToolSpec, Usage, UserMessage
from agent.tools.registry import ToolRegistry
from tests.support.providers import (
    KEY,
    PROVIDERS,
    BadKey,
    CutOff,
    Hang,
    Overflow,
    Overloaded,
    RateLimited,
    Say,
    SpentQuota,
    Status,
    UnknownModel,
    unreachable_env,
)
from tests.support.providers.client import LIST, READ, TASK, results, session
from tests.support.providers.schema_rules import lacks_items

pytestmark = pytest.mark.parametrize("provider", PROVIDERS)

TOOLS = [READ, LIST]
CALLS = Say(calls=[("read_file", {"path": "notes é.md"}), ("list_files", {})])
PLAN = {
    "type": "object",
    "properties": {
        "kind": {"const": "plan"},
        "steps": {"type": "array", "minItems": 2, "maxItems": 5, "items": {"$ref": "#/$defs/step"}},
    },
    "required": ["kind", "steps"],
    "$defs": {"step": {"anyOf": [{"type": "string", "maxLength": 40}, {"enum": [1, 2]}, {"type": "null"}]}},
}


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    asked = []

    async def record(seconds):
        asked.append(seconds)

    monkeypatch.setattr(retry, "sleep", record)
    return asked


async def test_text_streams_and_usage_is_counted(provider):
    async with session(provider, Say("Churn is 26.5%.", input_tokens=900, output_tokens=31, cached_tokens=600)) as s:
        reply = await s.ask()
    assert (reply.text, reply.stop, reply.tool_calls) == ("Churn is 26.5%.", "end", ())
    assert len(s.deltas) > 1 and "".join(s.deltas) == reply.text
    assert reply.usage == Usage(900, 31, cache_read_tokens=600)
    assert (s.server.requests[0].system, s.server.requests[0].text) == ("Be exact.", TASK.text)


async def test_a_stored_turn_is_replayed_by_a_new_client(provider, caplog):
    async with session(provider, replace(CALLS, remark="Let me think.\n\nThe notes come first.")) as s:
        first = await s.ask(tools=TOOLS, tool_choice="required")
    assert [(call.name, call.arguments) for call in first.tool_calls] == CALLS.calls
    assert (first.stop, first.text, first.explanation) == ("tool_calls", "", "The notes come first.")
    assert len({call.id for call in first.tool_calls}) == 2
    async with session(provider, CALLS, Say("Done.")) as s:
        history = [TASK, first, results(first, '{"$ref": "x"}')]
        second = await s.ask(*history, tools=TOOLS)
        last = await s.ask(*history, second, results(second, "", True), UserMessage("Finish."), tools=TOOLS)
    assert last.text == "Done."
    assert s.server.requests[-1].results[:2] == ['{"$ref": "x"}'] * 2
    assert s.server.requests[-1].calls == CALLS.calls * 2
    signed = {"anthropic": "'signature'", "gemini": "-_8Ac2lnbmVk_g==", "openai": "extra_content"}
    assert str(s.sent).count(signed[provider]) >= 2
    assert caplog.records == []  # an SDK's warning would land in the middle of the live view


@pytest.mark.parametrize("native", [None, {"provider": "elsewhere", "content": 1}])
async def test_turns_from_elsewhere_are_rebuilt(provider, native):
    turn = Reply("Reading.", (ToolCall("odd id:0", "read_file", {"path": "a"}),), "tool_calls", native=native)
    async with session(provider, Say("Done.")) as s:
        await s.ask(TASK, turn, results(turn, "one"), turn, results(turn, "two"), tools=TOOLS)
    assert s.server.requests[0].results == ["one", "two"]
    assert s.server.requests[0].calls == [("read_file", {"path": "a"})] * 2


async def test_an_untidy_history_is_made_valid(provider):
    turn = Reply(tool_calls=(ToolCall("1", "list_files", {}),), stop="tool_calls")
    history = [TASK, Reply(" \n"), UserMessage(""), UserMessage("bad \udcff name"), Reply("Hm."), turn, results(turn)]
    async with session(provider, Say("Done.")) as s:
        assert (await s.ask(*history, Reply("So", stop="pause"), system="")).text == "Done."
    assert "bad ? name" in s.server.requests[0].text


async def test_tools_can_be_withheld_for_a_last_turn(provider):
    async with session(provider, CALLS, Say("Done.")) as s:
        first = await s.ask(tools=TOOLS)
        await s.ask(TASK, first, results(first), tools=TOOLS, tool_choice="none")
    assert "'none'" in str(s.sent).lower()


async def test_a_reply_cut_off_by_the_limit_runs_no_call(provider):
    stop = {"anthropic": "max_tokens", "gemini": "MAX_TOKENS", "openai": "length"}[provider]
    calls = [("list_files", {}), ("read_file", '{"path": "no')]
    async with session(provider, Say("I will", calls, stop=stop), Say("Done.")) as s:
        reply = await s.ask(tools=TOOLS)
        await s.ask(TASK, reply, UserMessage("Be brief."), tools=TOOLS)
    assert (reply.stop, reply.tool_calls, reply.usage.output_tokens) == ("length", (), 20)


async def test_a_refusal_says_why(provider):
    stop = {"anthropic": "refusal", "gemini": "SAFETY", "openai": "content_filter"}[provider]
    async with session(provider, replace(CALLS, stop=stop)) as s:
        reply = await s.ask(tools=TOOLS)
    assert (reply.stop, reply.tool_calls) == ("refusal", ())
    assert reply.explanation == {"anthropic": "reasoning_extraction"}.get(provider, stop)


@pytest.mark.parametrize(
    "fault", [CutOff(CALLS), CutOff(), CutOff(clean=False), Overloaded(), Overloaded(mid_stream=True)], ids=str
)
async def test_a_transient_fault_is_retried_and_its_output_is_void(provider, fault):
    async with session(provider, fault, Say("Whole.")) as s:
        reply = await s.ask(tools=TOOLS)
    assert (reply.text, reply.tool_calls, "".join(s.deltas)) == ("Whole.", (), "Whole.")
    assert len(s.retries) == 1


async def test_retries_are_bounded_and_only_ours(provider, waits):
    async with session(provider, Overloaded()) as s:
        with pytest.raises(ModelError, match=r"busy.*Try again"):
            await s.ask()
    assert len(s.server.requests) == 7
    assert waits == [delay for _, delay in s.retries] == sorted(waits) and 31 < sum(waits) < 35


async def test_a_servers_delay_is_honoured_up_to_the_cap(provider, waits):
    async with session(provider, RateLimited(36), RateLimited(3600)) as s:
        with pytest.raises(ModelError, match="Try again in 3600 s"):
            await s.ask()
    assert len(waits) == 1 and 36 <= waits[0] < 40


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (BadKey(), r"rejected the API key.*Check [A-Z]+_API_KEY"),
        (SpentQuota(), r"quota.* is spent.*another --model"),
        (UnknownModel(), r"does not know the model.*Check the id"),
        (Status(403, "No."), r"denied access.*may use"),
        (Status(400, f"{KEY}\n\x1b[2J" + "long " * 999), r"rejected the request \(\[redacted\]"),
    ],
    ids=["key", "quota", "model", "forbidden", "other"],
)
async def test_a_lasting_fault_is_one_line_and_is_not_retried(provider, fault, words):
    async with session(provider, fault) as s:
        with pytest.raises(ModelError, match=words) as raised:
            await s.ask()
    line = str(raised.value)
    assert line.isprintable() and len(line) < 400 and KEY not in line
    assert raised.value.__context__ is None and len(s.server.requests) == 1


@pytest.mark.parametrize(
    ("key", "words"), [("wrong-key-0123456789", "rejected the API key"), ("two wörds\nof-key", "Copy the key again")]
)
async def test_a_wrong_key_is_named_but_never_shown(provider, key, words):
    async with session(provider, Say("Hi."), env={f"{provider.upper()}_API_KEY": key}) as s:
        with pytest.raises(ModelError, match=words) as raised:
            await s.ask()
    assert key not in str(raised.value) and f"{provider.upper()}_API_KEY" in str(raised.value)


async def test_a_missing_key_names_its_variable(provider):
    async with session(provider, Say("Hi."), env={f"{provider.upper()}_API_KEY": " "}) as s:
        with pytest.raises(ModelError, match=f"{provider.upper()}_API_KEY"):
            await s.ask()
    assert s.server.requests == []


async def test_no_network_gives_up_within_seconds(provider, waits):
    async with session(provider, Say("Hi."), env=unreachable_env(provider)) as s:
        with pytest.raises(ModelError, match=r"cannot be reached.*connection to 127\.0\.0\.1:\d+ and \w+_BASE_URL"):
            await s.ask()
    assert len(waits) == 3 and sum(waits) < 4


async def test_an_address_without_a_scheme_is_explained(provider):
    env = {name: value.removeprefix("http://") for name, value in unreachable_env(provider).items()}
    async with session(provider, Say("Hi."), env=env) as s:
        with pytest.raises(ModelError, match="_BASE_URL is not an address"):
            await s.ask()


async def test_overflow_has_its_own_error(provider):
    async with session(provider, Overflow()) as s:
        with pytest.raises(ContextOverflowError):
            await s.ask()


async def test_cancelling_ends_a_silent_call_while_others_go_on(provider):
    async with session(provider, Hang(), Say("Done.")) as s:
        silent = asyncio.create_task(s.ask())
        async with asyncio.timeout(60):
            while not s.deltas and not silent.done():
                await asyncio.sleep(0.01)
        replies = await asyncio.gather(*(s.ask() for _ in range(4)))
        silent.cancel()
        with pytest.raises(asyncio.CancelledError):
            await silent
    assert [reply.text for reply in replies] == ["Done."] * 4


async def test_a_reply_schema_is_enforced_in_the_providers_dialect(provider):
    async with session(provider, Say('{"kind": "plan", "steps": ["a", 1]}')) as s:
        reply = await s.ask(schema=PLAN)
    assert reply.text == '{"kind": "plan", "steps": ["a", 1]}'
    sent = s.server.requests[0].schema
    assert list(sent["properties"]) == ["kind", "steps"] and "maxLength" in str(sent) and "maxItems" in str(sent)


async def test_a_schema_the_server_cannot_enforce_goes_in_the_prompt(provider):
    async with session(provider, Status(400, "The schema is too complex."), Say('```json\n{"a": 1}\n```')) as s:
        reply = await s.ask(schema=PLAN)
    assert reply.text == '{"a": 1}'
    assert s.server.requests[1].schema is None and s.server.requests[1].system.count('"maxItems":5') == 1


async def test_awkward_tool_schemas_are_accepted(provider):
    tree = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/definitions/tree"}}}}
    schemas = [
        {},
        {"$schema": "draft-07", "oneOf": [{"properties": {"id": {"type": "integer", "x-order": 1}}}, tree]},
        {"allOf": [{"$ref": "#/definitions/tree", "description": "A tree."}], "definitions": {"tree": tree}},
        {"type": "object", "properties": {"const": {"const": True}, "any": True, "list": {"type": "array"}}},
    ]
    async with session(provider, Say("Done.")) as s:
        await s.ask(tools=[ToolSpec(f"tool{n}", "A tool.", schema) for n, schema in enumerate(schemas)])
    assert s.server.requests[0].tools == ["tool0", "tool1", "tool2", "tool3"]


async def test_every_array_in_a_tools_schema_is_sent_with_items(provider):
    tools = [ToolSpec(tool.name, tool.description, tool.input_schema) for tool in ToolRegistry.with_builtins()]
    tools.append(ToolSpec("from_mcp", "A tool.", {"properties": {"ids": {"type": ["array", "null"]}}}))
    async with session(provider, Say("Done.")) as s:
        await s.ask(tools=tools)
    sent = list(objects_in(s.sent["tools"]))
    assert any(isinstance(node.get("type"), list) and "array" in node["type"] for node in sent)
    assert not any(lacks_items(node) for node in sent if node.get("type") == "object")


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for child in value if isinstance(value, list) else ():
        yield from objects_in(child)


async def test_the_output_limit_is_clamped_to_the_models(provider):
    async with session(provider, Say("Done.")) as s:
        await s.ask(max_tokens=10**7)
        traits = await s.model.traits()
    assert s.sent.get("max_tokens", s.sent.get("generationConfig", {}).get("maxOutputTokens")) == traits.max_output
