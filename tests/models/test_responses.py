"""OpenAI's Responses API, through the real SDK."""

from dataclasses import replace

import pytest

from agent.models import meter, retry, server_facts
from agent.models.base import ContextOverflowError, ModelError, Usage, UserMessage
from agent.models.choose import open_model
from agent.models.server_facts import usual_api
from tests.support.desk import calls
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import CutOff, Endless, Filtered, Overflow, Overloaded, Say, SpentQuota, provider_server
from tests.support.providers.client import LIST, READ, TASK, results, session
from tests.support.providers.wire import data
from tests.test_whole_task import SHARE, finish, start, task

TOOLS = [READ, LIST]
CALLS = Say("Reading.", [("read_file", {"path": "notes é.md"}), ("list_files", {})], remark="The notes come first.")
WORD = {"type": "string", "maxLength": 9}


def kinds(body):
    return [item.get("type", item.get("role")) for item in body["input"]]


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(retry, "FIRST_DELAY", 0)


@pytest.mark.parametrize(
    ("url", "api"),
    [
        ("https://api.openai.com/v1", "responses"),
        ("https://eu.api.openai.com/v1/", "responses"),
        ("https://acme.openai.azure.com/openai/v1/", "responses"),
        ("https://acme.services.ai.azure.com/openai/v1", "responses"),
        ("https://acme.openai.azure.com/openai/deployments/writer", "chat"),
        ("https://api.openai.com.example/v1", "chat"),
        ("https://openrouter.ai/api/v1", "chat"),
        ("http://localhost:11434/v1", "chat"),
    ],
)
def test_the_address_decides_the_api(url, api):
    assert usual_api(url) == api


async def test_tools_are_called_and_a_new_client_replays_the_encrypted_reasoning():
    async with session("responses", CALLS) as s:
        first = await s.ask(tools=TOOLS, tool_choice="required")
    assert [(call.name, call.arguments) for call in first.tool_calls] == CALLS.calls
    assert (first.stop, first.text, first.explanation) == ("tool_calls", "Reading.", CALLS.remark)
    assert s.sent["tool_choice"] == "required"
    async with session("responses", Say("Churn is 26.5%.")) as s:
        last = await s.ask(TASK, first, results(first, "No such file.", True), tools=TOOLS, max_tokens=5)
    assert kinds(s.sent) == ["user", "reasoning", "message", *["function_call"] * 2, *["function_call_output"] * 2]
    assert s.sent["input"][2]["phase"] == "commentary"
    assert (s.server.requests[0].system, s.server.requests[0].results) == ("Be exact.", ["Error: No such file."] * 2)
    assert len(s.deltas) > 1 and "".join(s.deltas) == last.text == "Churn is 26.5%."


async def test_a_gateway_that_refuses_tools_on_chat_completions_gets_responses_from_then_on():
    async with session("responses", Say("A plan."), CALLS, Say("Done."), api="auto") as s:
        history = [TASK, await s.ask(), UserMessage("Do it.")]
        reply = await s.ask(*history, tools=TOOLS)
        assert (await s.ask(*history, reply, results(reply), tools=TOOLS)).text == "Done."
    assert ["input" in seen.body for seen in s.server.requests] == [False, False, True, True]


async def test_an_api_that_the_user_chose_is_kept():
    async with session("responses", CALLS, api="chat") as s:
        with pytest.raises(ModelError, match="use /v1/responses"):
            await s.ask(tools=TOOLS)


async def test_a_model_that_azure_serves_only_on_chat_completions_still_works(monkeypatch):
    monkeypatch.setattr(server_facts, "usual_api", lambda url: "responses")
    async with session("responses", CALLS, api="auto", serves_responses=False, spec="openai:Phi-4") as s:
        first = await s.ask(tools=TOOLS)
        await s.ask(TASK, first, results(first), tools=TOOLS)
    assert ["input" in seen.body for seen in s.server.requests] == [True, False, False]


@pytest.mark.parametrize(("before", "after"), [("chat", "responses"), ("responses", "chat")])
async def test_a_turn_stored_under_one_api_is_continued_under_the_other(before, after):
    async with session("responses", CALLS, api=before, spec="openai:gpt-5.4") as s:
        first = await s.ask(tools=TOOLS)
    async with session("responses", Say("Done."), api=after, spec="openai:gpt-5.4") as s:
        await s.ask(TASK, first, results(first), tools=TOOLS)
    assert first.native and (s.server.requests[0].calls, s.server.requests[0].results) == (
        CALLS.calls,
        ["the notes"] * 2,
    )


def test_a_run_that_stopped_under_chat_completions_resumes_under_responses(tmp_path):
    def respond(seen):
        if is_planning(seen):
            return plan(llm("churn", tools=["query_data"], produces=["churn.md"]))
        if not seen.results:
            return calls("query_data", sql=SHARE)
        return Say("# Churn\n\n29.2% of customers churned.") if "input" in seen.body else SpentQuota()

    with provider_server("responses", respond) as server:
        words = *task(tmp_path, server)[:-1], "openai:gpt-5.4"
        assert finish(start(tmp_path, server.env | {"JOURNEYMAN_OPENAI_API": "chat"}, *words))[0] == 1
        status, run = finish(start(tmp_path, server.env, "resume", "last"))
    assert (status, server.violations) == (0, [])
    assert [(figure["text"], figure["status"]) for figure in run["figures"]] == [("29.2%", "sourced")]
    assert [len(seen.results) for seen in server.requests if "input" in seen.body] == [1]


async def test_reasoning_that_another_organisation_encrypted_is_dropped():
    async with session("responses", CALLS, organisation="theirs") as s:
        first = await s.ask(tools=TOOLS)
    async with session("responses", Say("Done.")) as s:
        assert (await s.ask(TASK, first, results(first), tools=TOOLS)).text == "Done."
    assert "reasoning" not in kinds(s.sent) and s.server.requests[-1].calls == CALLS.calls


@pytest.mark.parametrize(("server", "requests"), [({"reasons": False}, 3), ({"encrypts": False}, 2)])
async def test_a_model_with_no_encrypted_reasoning_works(server, requests):
    async with session("responses", CALLS, Say("Done."), **server) as s:
        first = await s.ask(tools=TOOLS)
        assert (await s.ask(TASK, first, results(first), tools=TOOLS)).text == "Done."
    assert len(s.server.requests) == requests


@pytest.mark.parametrize(
    ("answer", "stop", "explanation"),
    [
        (Say("I cannot help with that.", stop="refusal"), "refusal", "I cannot help with that."),
        (replace(CALLS, stop="content_filter"), "refusal", "content_filter"),
        (Say(stop="bio_policy"), "refusal", "It failed: bio_policy."),
        (Filtered(), "refusal", "The prompt triggered the content management policy."),
        (replace(CALLS, stop="max_output_tokens"), "length", ""),
        (Say(stop="reasoning_deadline_exceeded"), "malformed", "reasoning_deadline_exceeded"),
        (Say("I will write it now.", stop="commentary"), "malformed", "commentary with no answer"),
    ],
)
async def test_a_reply_that_is_no_answer_says_why_and_runs_no_call(answer, stop, explanation):
    async with session("responses", answer) as s:
        reply = await s.ask(tools=TOOLS)
    assert (reply.stop, reply.explanation, reply.tool_calls, reply.native) == (stop, explanation, (), None)


async def test_commentary_is_no_part_of_the_answer():
    async with session("responses", Say("# Update"), preamble="I will write it now.") as s:
        assert (await s.ask()).text == "# Update"


@pytest.mark.parametrize("fault", [CutOff(CALLS), Overloaded(mid_stream=True), Say("Half", stop="server_error")])
async def test_a_broken_stream_is_retried_and_its_output_is_void(fault):
    async with session("responses", fault, Say("Whole.")) as s:
        reply = await s.ask(tools=TOOLS)
    assert (reply.text, reply.tool_calls, "".join(s.deltas), len(s.retries)) == ("Whole.", (), "Whole.", 1)


@pytest.mark.parametrize("fault", [Overflow(), Say(stop="context_length_exceeded")])
async def test_overflow_has_its_own_error(fault):
    async with session("responses", fault) as s:
        with pytest.raises(ContextOverflowError):
            await s.ask()


@pytest.mark.parametrize("kind", ["output_text", "function_call_arguments", "reasoning_summary_text"])
async def test_a_reply_that_does_not_end_is_cut_off(kind, monkeypatch):
    monkeypatch.setattr(meter, "SPARE_CHARACTERS", 0)
    async with session(
        "responses", Endless(data({"type": f"response.{kind}.delta", "delta": "a" * 999}).encode())
    ) as s:
        with pytest.raises(ModelError, match="over 16,000 characters"):
            await s.ask()


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        ({"properties": {"a": {"type": "array", "items": {"anyOf": [WORD, {"const": 1}]}}}, "required": ["a"]}, True),
        ({"properties": {"a": WORD, "b": WORD}, "required": ["a"]}, True),
        ({"properties": {"a": {"type": "object", "additionalProperties": WORD}}, "required": ["a"]}, False),
        ({"properties": {"a": {}, "b": WORD}, "required": ["a", "b"]}, False),
        ({"type": "array", "items": WORD}, None),
    ],
)
async def test_a_schema_is_strict_where_it_can_be_and_in_the_prompt_where_it_cannot_be_sent(schema, strict):
    async with session("responses", Say("{}")) as s:
        await s.ask(schema=schema)
    assert s.sent.get("text", {}).get("format", {}).get("strict") is strict
    assert ("maxLength" in s.sent["instructions"]) == (strict is None) and "maxLength" in str(s.sent)


async def test_the_null_that_strict_mode_needs_for_an_optional_property_is_taken_out():
    async with session("responses", Say('{"a": "x", "b": null}')) as s:
        reply = await s.ask(schema={"properties": {"a": WORD, "b": WORD}, "required": ["a"]})
    assert reply.text == '{"a": "x"}'


async def test_cache_reads_and_writes_are_counted_and_priced(monkeypatch):
    answer = Say("Hi.", input_tokens=100_000, output_tokens=1000, cached_tokens=20_000)
    async with session("responses", answer, cache_writes=40_000) as s:
        usage = (await s.ask()).usage
    assert usage == Usage(100_000, 1000, cache_read_tokens=20_000, cache_write_tokens=40_000)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    price = open_model(s.server.spec).price
    assert price(usage) > price(replace(usage, cache_write_tokens=0))
