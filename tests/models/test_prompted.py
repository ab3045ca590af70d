import json
from dataclasses import replace

import jsonschema
import pytest

from agent.models.base import Reply, Request, ToolCall, ToolOutcome, ToolResults, ToolSpec, Traits, Usage, UserMessage
from agent.models.prompted import PromptedTools

SQL = {"type": "object", "properties": {"sql": {"type": "string"}}, "required": ["sql"]}
QUERY = ToolSpec("query", "Run one SELECT.\n\nA long account of the dialect.", SQL)
ASK = Request("Be exact.", [UserMessage("How many?")], 100, [QUERY])
ACTION = '{"tool": "query", "arguments": {"sql": "SELECT \'é\'"}}'
FINISH = '{"tool": "finish"}'


class Script:
    spec = "script"

    def __init__(self, *replies):
        self.replies = [Reply(r, usage=Usage(10, 2)) if isinstance(r, str) else r for r in replies]
        self.requests, self.shown = [], []

    async def traits(self):
        return Traits(1000, 100)

    async def complete(self, request, progress):
        self.requests.append(request)
        progress.text(self.replies[0].text)
        return self.replies.pop(0)

    def text(self, delta):
        self.shown.append(delta)

    async def ask(self, request):
        return await PromptedTools(self).complete(request, self)

    def allows(self, action):
        return jsonschema.Draft202012Validator(self.requests[0].schema).is_valid(action)


async def test_an_action_becomes_a_call_and_is_not_shown():
    model = Script(ACTION)
    reply = await model.ask(ASK)
    assert (reply.stop, reply.text, model.shown) == ("tool_calls", "", [])
    assert [(call.name, call.arguments) for call in reply.tool_calls] == [("query", {"sql": "SELECT 'é'"})]
    assert not model.requests[0].tools
    assert "query(sql): Run one SELECT.\n" in model.requests[0].system
    assert "dialect" not in model.requests[0].system
    assert not (await PromptedTools(model).traits()).native_tools


@pytest.mark.parametrize("choice", ["auto", "required"])
async def test_the_schema_allows_only_valid_actions(choice):
    model = Script(ACTION)
    await model.ask(replace(ASK, tool_choice=choice))
    assert model.allows(json.loads(ACTION))
    assert model.allows(json.loads(FINISH)) == (choice == "auto")
    assert not model.allows({"tool": "query", "arguments": {}})
    assert not model.allows({"tool": "other", "arguments": {"sql": ""}})


async def test_the_answer_is_plain_text_and_prompts_share_their_beginning():
    model = Script(ACTION, FINISH, "There are 7.")
    first = await model.ask(ASK)
    history = [*ASK.messages, first, ToolResults((ToolOutcome(first.tool_calls[0], "7"),))]
    reply = await model.ask(replace(ASK, messages=history))
    assert reply == Reply("There are 7.", usage=Usage(20, 4))
    assert model.shown == ["There are 7."]
    _, choosing, writing = model.requests
    assert len({request.system for request in model.requests}) == 1
    assert choosing.messages[1:] == [
        Reply(ACTION),
        UserMessage(f"Result of query:\n7\n\nIf the task is done, reply {FINISH}."),
    ]
    assert writing.messages[:3] == [*choosing.messages[:2], UserMessage("Result of query:\n7")]
    assert writing.schema is None


@pytest.mark.parametrize("change", [{"tools": ()}, {"tool_choice": "none"}])
async def test_with_no_tool_to_choose_there_is_one_plain_call(change):
    model = Script("Seven.")
    assert (await model.ask(replace(ASK, **change))).text == "Seven."
    assert model.requests == [replace(ASK, tools=())]


async def test_a_forced_answer_still_sees_failed_calls():
    model, call = Script("I could not."), ToolCall("1", "query", {"sql": "x"})
    history = [*ASK.messages, Reply(tool_calls=(call,)), ToolResults((ToolOutcome(call, "no table", True),))]
    assert (await model.ask(replace(ASK, messages=history, tool_choice="none"))).text == "I could not."
    assert UserMessage("Error of query:\nno table") in model.requests[0].messages


@pytest.mark.parametrize("text", ["Sure!", "[]", '{"tool": 3}', FINISH])
async def test_a_server_that_ignores_the_schema_gives_a_malformed_reply(text):
    assert await Script(text).ask(replace(ASK, tool_choice="required")) == Reply(stop="malformed", usage=Usage(10, 2))


async def test_a_cut_off_action_is_neither_run_nor_taken_for_the_answer():
    assert await Script(Reply(ACTION[:30], stop="length")).ask(ASK) == Reply(stop="length")


async def test_tools_keep_their_own_definitions_and_names():
    def tool(name, kind):
        return ToolSpec(name, "", {"properties": {"x": {"$ref": "#/$defs/X"}}, "$defs": {"X": {"type": kind}}})

    model = Script('{"tool": "finish", "arguments": {"x": 1}}')
    reply = await model.ask(replace(ASK, tools=[tool("finish", "integer"), tool("b", "string")]))
    assert reply.tool_calls[0].name == "finish"
    assert model.allows({"tool": "finish", "arguments": {"x": 1}})
    assert model.allows({"tool": "b", "arguments": {"x": "1"}})
    assert not model.allows({"tool": "b", "arguments": {"x": 1}})
