import json
import random
from dataclasses import replace
from unittest.mock import Mock

import pytest

from agent.errors import InputError
from agent.models import retry
from agent.models.base import ContextOverflowError, ModelError, Request, Traits, Usage, UserMessage
from agent.models.chat_format import ChatTurn
from agent.models.server_facts import is_local
from tests.support.providers import Overflow, Overloaded, Say, Status, UnknownModel
from tests.support.providers.client import READ, TASK, results, session

LONG = UserMessage("The quarter went well for the team. " * 800)  # about 7,000 tokens
ACTION = Say(json.dumps({"tool": "read_file", "arguments": {"path": "a"}}))


@pytest.mark.parametrize(
    ("server", "window", "compact"),
    [
        ({"flavour": "vllm"}, 131_072, False),
        ({"flavour": "llama.cpp", "window": 8192}, 8192, True),
        ({"flavour": "llama.cpp", "parameters": 4 * 10**9}, 131_072, True),
        ({"flavour": "ollama", "window": 65_536, "loaded": False}, 65_536, False),
        ({"flavour": "lmstudio", "window": 65_536, "loaded": False}, 65_536, False),
        ({"flavour": "lmstudio", "parameters": 4 * 10**9}, 131_072, True),
        ({"flavour": "plain"}, 4096, True),
    ],
)
async def test_traits_are_what_the_server_reports(server, window, compact):
    async with session("openai", Say("Hi."), **server) as s:
        traits = await s.model.traits()
        assert replace(traits, caveat="") == Traits(window, min(window // 2, 16_384), hosted=False, compact=compact)
        assert ("4,096 tokens is assumed" in traits.caveat) == (server["flavour"] == "plain")
        assert s.model.price((await s.ask()).usage) is None


@pytest.mark.parametrize("flavour", ["ollama", "plain"])
async def test_input_that_a_server_would_drop_is_never_sent(flavour):
    async with session("openai", Say("Hi."), flavour=flavour, window=4096) as s:
        with pytest.raises(ContextOverflowError, match=r"4,096.*OLLAMA_CONTEXT_LENGTH"):
            await s.ask(LONG)
    assert s.server.requests == []


async def test_dropped_input_is_noticed_when_the_window_was_overstated():
    env = {"JOURNEYMAN_CONTEXT_WINDOW": "32768"}
    async with session("openai", Say("Hi."), flavour="plain", window=4096, env=env) as s:
        with pytest.raises(ModelError, match="read only 4,096 tokens"):
            await s.ask(LONG)
    async with session("openai", Say("Hi."), flavour="plain", window=32_768, env=env) as s:
        assert (await s.ask(LONG)).text == "Hi."


@pytest.mark.parametrize(
    "env",
    [
        {"JOURNEYMAN_CONTEXT_WINDOW": "32k"},
        {"JOURNEYMAN_CONTEXT_WINDOW": "8"},
        {"JOURNEYMAN_TOOL_CALLS": "yes"},
        {"JOURNEYMAN_THINKING": "high"},
        {"JOURNEYMAN_OPENAI_API": "v2"},
    ],
)
async def test_a_bad_setting_is_named(env):
    async with session("openai", Say("Hi."), env=env) as s:
        with pytest.raises(InputError, match=next(iter(env))):
            await s.model.traits()


@pytest.mark.parametrize(
    "server",
    [
        {"flavour": "llama.cpp", "native_tools": False},
        {"flavour": "ollama", "native_tools": False},
        {"flavour": "ollama", "capabilities": ("completion",)},
        {"flavour": "vllm", "native_tools": False},
        {"flavour": "lmstudio", "native_tools": False},
        {"env": {"JOURNEYMAN_TOOL_CALLS": "prompted"}},
    ],
)
async def test_a_model_without_tool_calls_still_uses_tools(server):
    async with session("openai", ACTION, **server) as s:
        reply = await s.ask(tools=[READ])
        await s.ask(TASK, reply, results(reply, "42 notes"), tools=[READ])
        assert not (await s.model.traits()).native_tools
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("read_file", {"path": "a"})]
    assert sum(bool(seen.tools) for seen in s.server.requests) <= 1
    assert s.server.requests[-1].schema and "42 notes" in s.server.requests[-1].text


@pytest.mark.parametrize("flavour", ["vllm", "llama.cpp"])
async def test_odd_calls_are_read_and_replayed_validly(flavour):
    calls = [("read_file", {"path": "a"}), ("read_file", '{"path": '), ("read_file", "[1]")]
    async with session("openai", Say(calls=calls, stop="stop"), flavour=flavour) as s:
        reply = await s.ask(tools=[READ])
        await s.ask(TASK, reply, results(reply, "No such file.", True), tools=[READ])
    assert [call.error is None for call in reply.tool_calls] == [True, False, False]
    assert s.server.requests[-1].results == ["Error: No such file."] * 3


async def test_a_call_cut_off_by_the_limit_is_not_believed_finished():
    async with session("openai", Say(calls=[("read_file", '{"path": "a')], output_tokens=1000)) as s:
        assert (await s.ask(tools=[READ], max_tokens=1000)).stop == "length"


async def test_a_reply_that_fills_the_window_is_an_overflow():
    async with session("openai", Say("So", input_tokens=8000, output_tokens=192, stop="length"), window=8192) as s:
        assert (await s.ask()).stop == "overflow"


async def test_the_newer_name_for_the_limit_is_learned():
    refusal = Status(400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
    async with session("openai", refusal, Say("Hi."), flavour="plain") as s:
        await s.ask()
        await s.ask()
    assert ["max_completion_tokens" in seen.body for seen in s.server.requests] == [False, True, True]


async def test_an_unknown_model_points_to_the_servers_own():
    async with session("openai", UnknownModel(), spec="openai:test-modle") as s:
        with pytest.raises(ModelError, match="Did you mean 'test-model'"):
            await s.ask()


async def test_a_call_printed_as_text_is_a_call_only_at_the_end_of_a_reply():
    printed = '<tool_call>\n{"name": "read_file", "arguments": {"path": "a"}}\n</tool_call>'
    async with session("openai", Say(f"Reading.\n{printed}"), Say(f"It looks like this:\n{printed}\nSee?")) as s:
        reply = await s.ask(tools=[READ])
        quoted = await s.ask(TASK, reply, results(reply), tools=[READ])
    assert (reply.text, reply.tool_calls[0].arguments, quoted.stop) == ("Reading.", {"path": "a"}, "end")


async def test_a_streamed_refusal_is_a_refusal_and_not_an_empty_reply():
    async with session("openai", Say("I cannot help with that.", stop="refusal")) as s:
        reply = await s.ask()
    assert (reply.stop, reply.text, reply.explanation) == ("refusal", "", "I cannot help with that.")


async def test_cache_writes_are_counted():
    async with session("openai", Say("Hi.", input_tokens=900, cached_tokens=100), cache_writes=700) as s:
        assert (await s.ask()).usage == Usage(900, 20, cache_read_tokens=100, cache_write_tokens=700)


@pytest.mark.parametrize("flavour", ["ollama", "llama.cpp", "vllm"])
@pytest.mark.parametrize(("setting", "tokens"), [("", 20), ("on", 620)])
async def test_thinking_is_off_unless_asked_for_and_never_takes_a_short_replys_tokens(flavour, setting, tokens):
    env = {"JOURNEYMAN_THINKING": setting}
    async with session("openai", Say("Sales rose."), flavour=flavour, thinks=True, env=env) as s:
        reply = await s.ask(max_tokens=150)
    assert (reply.text, reply.stop, reply.usage.output_tokens) == ("Sales rose.", "end", tokens)


async def test_ollama_is_sent_the_models_own_temperature_which_it_would_replace_with_1():
    async with session("openai", Say("Hi."), flavour="ollama") as s:
        await s.ask()
    assert s.server.requests[0].body["temperature"] == 0.6 and "top_p" not in s.server.requests[0].body


async def test_an_ollama_that_cannot_turn_thinking_off_is_not_asked_again():
    async with session("openai", Status(400, 'invalid think value: "none"'), Say("Hi."), flavour="ollama") as s:
        await s.ask()
        await s.ask()
    assert ["reasoning_effort" in seen.body for seen in s.server.requests] == [True, False, False]


@pytest.mark.parametrize(("flavour", "source"), [("lmstudio", ""), ("openrouter", "Upstream: ")])
async def test_the_cause_of_an_error_is_found_where_the_server_puts_it(flavour, source, monkeypatch):
    monkeypatch.setitem(retry.RETRIES, retry.Cause.BUSY, 0)
    answers = Status(400, "No model is loaded"), Status(200, "It crashed"), Overloaded(mid_stream=True), Overflow()
    async with session("openai", *answers, flavour=flavour) as s:
        for words in ("No model is loaded", "It crashed", "The server is overloaded"):
            with pytest.raises(ModelError, match=rf"\({source}{words}\)"):
                await s.ask()
        with pytest.raises(ContextOverflowError):
            await s.ask()


async def test_lm_studio_without_v1_in_its_address_is_not_taken_for_a_broken_stream():
    async with session("openai", Say("Hi."), flavour="lmstudio") as s:
        s.model.server.url = s.model.server.url.removesuffix("/v1")
        with pytest.raises(ModelError, match=r"Unexpected endpoint.*address in OPENAI_BASE_URL"):
            await s.ask()
    assert s.retries == []


async def test_openrouters_reasoning_details_are_replayed_whole():
    call = Say(calls=[("read_file", {"path": "a"})], remark="The notes come first.")
    async with session("openai", call, Say("Done."), flavour="openrouter") as s:
        reply = await s.ask(tools=[READ])
        assert (await s.ask(TASK, reply, results(reply), tools=[READ])).text == "Done."
    assert [detail.get("text") for detail in s.sent["messages"][2]["reasoning_details"]] == [call.remark, None]


def gather(*deltas):
    turn = ChatTurn()
    for delta in deltas:
        turn.add({"choices": [{"delta": delta}]}, Mock())
    turn.add({"choices": [{"finish_reason": "stop"}]}, Mock())
    return turn.reply("openai:m", Request("", [TASK], 100, [READ]))


@pytest.mark.parametrize(
    ("raw", "text"),
    [("\n<think>a <b> c</think>\n\nYes, <think> is a tag.", "Yes, <think> is a tag."), ("<table>", "<table>")],
)
def test_thinking_in_the_text_is_removed_wherever_the_chunks_break(raw, text):
    generator = random.Random(1)
    for _ in range(50):
        cuts = sorted(generator.sample(range(len(raw)), 5))
        assert gather(*({"content": raw[a:b]} for a, b in zip([0, *cuts], [*cuts, None], strict=True))).text == text


def test_calls_that_share_an_index_are_told_apart_by_id():
    calls = [{"index": 0, "id": name, "function": {"name": "read_file", "arguments": "{}"}} for name in "ab"]
    assert [call.id for call in gather(*({"tool_calls": [call]} for call in calls)).tool_calls] == ["a", "b"]


def test_local_addresses_are_told_from_hosted_ones():
    assert all(map(is_local, ["http://localhost:1/v1", "http://[::1]/v1", "http://10.0.0.2/v1", "http://gpu.lan/v1"]))
    assert not is_local("https://models.example.com/v1")
