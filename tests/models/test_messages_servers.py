"""The `anthropic` adapter against servers that are not Anthropic's."""

import pytest

from agent.models.base import ModelError
from tests.support.providers import BadKey, Say, Status, UnknownModel
from tests.support.providers.client import LIST, READ, TASK, results, session

CALLS = Say(calls=[("read_file", {"path": "a"}), ("list_files", {})], remark="The notes come first.")
SERVERS = ["llama.cpp", "ollama"]


@pytest.mark.parametrize("flavour", [*SERVERS, "bare"])
async def test_a_task_with_tools_is_finished(flavour):
    async with session("anthropic", CALLS, Say("Done."), flavour=flavour) as s:
        first = await s.ask(tools=[READ, LIST], tool_choice="required")
        last = await s.ask(TASK, first, results(first), tools=[READ, LIST], tool_choice="none")
    assert [(call.name, call.arguments) for call in first.tool_calls] == CALLS.calls
    assert (last.text, s.server.requests[-1].results, s.server.requests[-1].tools) == ("Done.", ["the notes"] * 2, [])


@pytest.mark.parametrize("flavour", SERVERS)
async def test_the_traits_are_the_servers_and_not_claudes(flavour):
    async with session("anthropic", Say("Hi."), flavour=flavour, window=8192) as s:
        traits = await s.model.traits()
        reply = await s.ask(max_tokens=16_000)
    assert (traits.window, traits.compact, traits.hosted, traits.web_search) == (8192, True, False, False)
    assert s.sent["max_tokens"] == 4096 and s.model.price(reply.usage) is None


async def test_a_server_with_no_other_route_has_its_window_assumed():
    async with session("anthropic", Say("Hi."), flavour="bare") as s:
        assert "JOURNEYMAN_CONTEXT_WINDOW" in (await s.model.traits()).caveat


@pytest.mark.parametrize("flavour", SERVERS)
@pytest.mark.parametrize(("setting", "thought"), [("", ""), ("on", CALLS.remark)])
async def test_thinking_is_off_unless_asked_for(flavour, setting, thought):
    async with session("anthropic", CALLS, flavour=flavour, env={"JOURNEYMAN_THINKING": setting}) as s:
        assert (await s.ask(tools=[READ, LIST])).explanation == thought


async def test_a_server_that_refuses_the_thinking_switch_is_not_sent_it_again():
    async with session("anthropic", Status(400, "thinking: not supported"), Say("Hi."), flavour="bare") as s:
        await s.ask()
        await s.ask()
    assert ["thinking" in seen.body for seen in s.server.requests] == [True, False, False]


async def test_a_schema_is_also_given_in_words():
    async with session("anthropic", Say('```json\n{"total": 1}\n```'), flavour="ollama") as s:
        reply = await s.ask(schema={"type": "object", "properties": {"total": {"type": "integer"}}})
    assert reply.text == '{"total": 1}' and '"total"' in s.server.requests[0].system


async def test_a_model_without_tool_calls_is_prompted():
    refusal, action = Status(400, "it does not support tools"), Say('{"tool": "read_file", "arguments": {"path": "a"}}')
    async with session("anthropic", refusal, action, flavour="ollama") as s:
        [call] = (await s.ask(tools=[READ])).tool_calls
    assert (call.name, call.arguments, s.server.requests[-1].tools) == ("read_file", {"path": "a"}, [])


async def test_no_key_is_needed_until_the_server_asks_for_one():
    async with session("anthropic", BadKey(), flavour="bare", env={"ANTHROPIC_API_KEY": ""}) as s:
        with pytest.raises(ModelError, match=r"The model server rejected the API key.*Check ANTHROPIC_API_KEY"):
            await s.ask()


async def test_a_mistyped_name_is_answered_with_the_servers_own():
    async with session("anthropic", UnknownModel(), flavour="ollama", spec="anthropic:test-modle") as s:
        with pytest.raises(ModelError, match="test-model"):
            await s.ask()
