"""What the protocol asks of a client, against the library's own server over HTTP."""

import asyncio
import json
import socket
from contextlib import asynccontextmanager

import pytest

from agent import ToolRegistry, WorkflowRunner, load_workflow
from agent.executor.schemas import schema_mistake
from agent.tools.mcp import connect
from agent.tools.mcp_schemas import checkable, flaw_in
from tests.support.providers import Say, provider_server
from tests.support.terminal import tool_step, workflow
from tests.support.tool_calls import Workplace

pytest.importorskip("mcp")
import uvicorn
from mcp import types
from mcp.server.lowlevel import Server

NAME = {"type": "string", "pattern": r"^(?<first>\p{Lu})\p{L}+$"}
PERSON = {"type": "object", "properties": {"name": NAME}, "required": ["name"]}
REMARK = "Only the first page is shown."


class Service:
    """A server from before the protocol dropped sessions, behind a proxy that may answer in its place."""

    def __init__(self):
        self.calls, self.sessions, self.forgotten, self.tokens = [], [], set(), set()
        self.status, self.status_after_call = None, None
        self.app = Server("test", on_list_tools=self.list_tools, on_call_tool=self.call_tool).streamable_http_app()

    async def list_tools(self, context, params):
        return types.ListToolsResult(tools=[types.Tool(name="greet", input_schema=PERSON, output_schema=PERSON)])

    async def call_tool(self, context, params):
        self.calls.append(name := params.arguments["name"])
        person = {"name": 7 if name == "Wrong" else name}
        text = REMARK if name == "Paged" else json.dumps(person)
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], structured_content=person)

    async def __call__(self, scope, receive, send):
        headers = dict(scope.get("headers", ()))
        session, status = headers.get(b"mcp-session-id"), self.status
        if headers.get(b"mcp-method") == b"server/discover":
            status = status or 400
        if session in self.forgotten:
            status = 404
        if session and session not in self.sessions:
            self.sessions.append(session)
        self.tokens.add(headers.get(b"authorization"))
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if self.status_after_call and scope["method"] == "POST":
            await self.app(scope, receive, lambda message: asyncio.sleep(0))
            status = self.status_after_call
        if not status:
            return await self.app(scope, receive, send)
        await send({"type": "http.response.start", "status": status})
        await send({"type": "http.response.body"})


@pytest.fixture
async def service():
    service = Service()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(service, log_config=None, timeout_graceful_shutdown=1))
        service.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        serving = asyncio.create_task(server.serve([listener]))
        yield service
        server.should_exit = True
        await serving


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


@asynccontextmanager
async def tool_of(service, **entry):
    async with connect({"s": {"url": service.url, **entry}}) as (tools, problems):
        assert problems == []
        yield tools[0]


async def run(tool, folder, *steps, model=None):
    runner = WorkflowRunner(registry=ToolRegistry([tool]), outputs=folder / "outputs", model=model)
    return (await runner.run(load_workflow(folder / workflow(folder, *steps))))[0]


async def test_a_forgotten_session_is_replaced_once_and_each_call_is_made_once(work, service):
    async with tool_of(service) as greet:
        service.forgotten.update(service.sessions)
        names = ["Ann", "Bo", "Cy"]
        answers = await asyncio.gather(*(work.output(greet, name=name) for name in names))
        assert answers == [{"name": name} for name in names]
        assert (sorted(service.calls), len(service.sessions)) == (names, 2)

        service.forgotten.update(service.sessions)
        service.status = 503
        assert "cannot start a new session" in await work.error(greet, name="Di")
        service.status = None
        assert await work.output(greet, name="Di") == {"name": "Di"}


@pytest.mark.parametrize(("name", "status"), [("Ann", 502), ("Wrong", None)])
async def test_a_call_that_may_have_run_stops_the_run_and_is_not_repeated(service, tmp_path, monkeypatch, name, status):
    with provider_server("openai", lambda seen: Say(calls=[("s__greet", {"name": name})])) as model:
        for variable, value in model.env.items():
            monkeypatch.setenv(variable, value)
        async with tool_of(service, allow=["greet"]) as greet:
            service.status_after_call = status
            instance = await run(greet, tmp_path, {"id": "a", "type": "llm", "prompt": "Greet."}, model=model.spec)
    assert [question.kind for question in instance.questions] == ["unknown_outcome"]
    assert (service.calls, len(model.requests)) == ([name], 1)


async def test_a_model_reads_the_content_and_a_workflow_gets_the_data(service, tmp_path, monkeypatch):
    def respond(seen):
        return Say("Done.") if seen.results else Say(calls=[("s__greet", {"name": name}) for name in ("Paged", "Éva")])

    steps = {"id": "a", "type": "llm", "prompt": "Greet."}, tool_step("b", "s__greet", name="Paged")
    with provider_server("openai", respond) as model:
        for variable, value in model.env.items():
            monkeypatch.setenv(variable, value)
        async with tool_of(service, allow=["greet"]) as greet:
            instance = await run(greet, tmp_path, *steps, model=model.spec)
    assert model.requests[-1].results == [f'{REMARK}\n{{"name": "Paged"}}', '{"name": "Éva"}']
    assert instance.steps["b"].output == {"name": "Paged"}


async def test_a_tool_with_an_ecma_pattern_is_offered_and_works(work, service):
    async with tool_of(service) as greet:
        assert NAME["pattern"] in greet.input_schema()["properties"]["name"]["description"]
        assert await work.output(greet, name="Éva") == {"name": "Éva"}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": "^[a-z]+$"}, "abc", "ABC"),
        ({"type": "string", "pattern": r"^\W$"}, "é", 1),
        ({"type": "string", "not": {"pattern": r"\p{Lu}"}}, "abc", 1),
        ({"oneOf": [NAME, {"type": "string", "pattern": r"^\p{N}$"}]}, "Éva", 1),
        ({"type": "object", "patternProperties": {r"^\p{L}$": {}}, "additionalProperties": False}, {"é": 1}, 1),
        ({"properties": {"default": NAME, "pattern": {"const": NAME}}}, {"pattern": NAME}, {"default": 1}),
    ],
)
def test_only_what_python_cannot_judge_is_left_to_the_server(schema, good, bad):
    assert flaw_in(checkable(schema)) is None
    assert schema_mistake(checkable(schema), good, "") is None
    assert schema_mistake(checkable(schema), bad, "")


async def test_a_401_asks_for_a_token(work, service):
    async with tool_of(service) as greet:
        service.status = 401
        assert "token is missing, wrong or expired" in await work.error(greet, name="Ann")
    entries = {kind: {"type": kind, "url": service.url} for kind in ("http", "sse")}
    async with connect(entries) as (_, problems):
        assert ['"Authorization": "Bearer ${NAME}"' in problem for problem in problems] == [True, True]


async def test_a_variable_may_be_written_with_env(service, monkeypatch):
    monkeypatch.setenv("CRM_TOKEN", "made-up")
    async with tool_of(service, headers={"Authorization": "Bearer ${env:CRM_TOKEN}"}):
        assert service.tokens - {None} == {b"Bearer made-up"}
    async with connect({"s": {"url": "${env:ABSENT}"}}) as (_, problems):
        assert "ABSENT, which is not set" in problems[0]
