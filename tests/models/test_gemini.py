import pytest

from agent.models.base import ModelError, Usage, UserMessage
from tests.support.providers import KEY, RateLimited, Say, SpentQuota
from tests.support.providers.client import READ, TASK, results, session
from tests.support.providers.gemini_wire import with_free_key


async def test_a_signature_on_an_empty_last_part_is_replayed():
    async with session("gemini", Say("One, two.")) as s:
        await s.ask(TASK, await s.ask(), UserMessage("More."))
    parts = s.sent["contents"][1]["parts"]
    assert len(parts) > 2 and parts[-1]["text"] == "" and parts[-1]["thoughtSignature"]


async def test_a_servers_call_id_is_echoed_and_ours_is_not():
    async with session("gemini", Say(calls=[("read_file", {"path": "a"})] * 2)) as s:
        reply = await s.ask(tools=[READ])
        reply.native["parts"][0]["function_call"]["id"] = "theirs"
        await s.ask(TASK, reply, results(reply, "Missing.", True), tools=[READ])
    responses = [part["functionResponse"] for part in s.sent["contents"][-1]["parts"]]
    assert [response.get("id") for response in responses] == ["theirs", None]
    assert responses[0]["response"] == {"error": "Missing."}


async def test_an_empty_reply_is_asked_for_once_more_and_both_are_counted():
    async with session("gemini", Say(input_tokens=100)) as s:
        reply = await s.ask()
    assert (reply.stop, reply.text, reply.usage, len(s.server.requests)) == ("end", "", Usage(200, 40), 2)


@pytest.mark.filterwarnings("ignore:.*is not a valid")
@pytest.mark.parametrize(
    ("reason", "stop", "explanation"),
    [
        ("MALFORMED_FUNCTION_CALL", "malformed", "MALFORMED_FUNCTION_CALL"),
        ("SOMETHING_NEW", "malformed", "SOMETHING_NEW"),
        ("IMAGE_SAFETY", "refusal", "IMAGE_SAFETY"),
        ("PROMPT_BLOCKED", "refusal", "PROHIBITED_CONTENT"),
    ],
)
async def test_an_unusable_reply_runs_no_call(reason, stop, explanation):
    async with session("gemini", Say(calls=[("read_file", {"path": "a"})], stop=reason)) as s:
        reply = await s.ask(tools=[READ])
    assert (reply.stop, reply.explanation, reply.tool_calls, reply.native) == (stop, explanation, (), None)


async def test_a_daily_quota_stops_the_call_despite_its_short_delay():
    async with session("gemini", SpentQuota()) as s:
        with pytest.raises(ModelError, match="midnight Pacific"):
            await s.ask()
    assert s.retries == []


@pytest.mark.parametrize("tools", [[], [READ]])
async def test_search_gives_pages_and_never_the_models_words_as_theirs(tools):
    async with session("gemini", Say("It rose.", sources=[("https://example.com/a", "A")])) as s:
        reply = await s.ask(tools=tools, tool_choice="required", web_search=True)
    assert reply.citations == ({"url": "https://example.com/a", "title": "A", "text": ""},)
    assert reply.usage.web_searches == 1 and {"googleSearch": {}} in s.sent["tools"]


async def test_searches_before_a_function_call_are_counted_and_replayed():
    found = Say(calls=[("read_file", {"path": "a"})], sources=[("https://example.com", "A")], queries=("a", "b", "a"))
    async with session("gemini", found, Say("Done.")) as s:
        reply = await s.ask(tools=[READ], web_search=True)
        await s.ask(TASK, reply, results(reply), tools=[READ], web_search=True)
    assert (reply.stop, reply.usage.web_searches) == ("tool_calls", 2)
    assert "toolCall" in s.sent["contents"][1]["parts"][0]


async def test_a_free_key_goes_on_at_once_without_search():
    async with session("gemini", Say("Done.")) as s:
        s.server.respond = with_free_key(s.server.respond)
        reply = await s.ask(tools=[READ], web_search=True)
    assert reply.text == "Done." and "Turn on billing" in reply.notice and s.retries == [(reply.notice, 0)]
    assert len(s.server.requests) == 2 and "search is not available" in s.server.requests[1].system


async def test_an_ordinary_rate_limit_keeps_the_search():
    async with session("gemini", RateLimited(), Say("Done.")) as s:
        reply = await s.ask(web_search=True)
    assert {"googleSearch": {}} in s.sent["tools"] and not reply.notice


async def test_a_call_can_be_forced():
    async with session("gemini", Say("Hi.")) as s:
        await s.ask(tools=[READ], tool_choice="required")
    assert s.sent["toolConfig"]["functionCallingConfig"]["mode"] == "ANY"


async def test_google_api_key_wins_and_is_the_one_named():
    async with session("gemini", Say("Hi."), env={"GOOGLE_API_KEY": KEY + "-stale"}) as s:
        with pytest.raises(ModelError, match="Check GOOGLE_API_KEY"):
            await s.ask()
