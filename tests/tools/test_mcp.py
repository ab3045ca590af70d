import asyncio
import os
import socket
import sys

import pytest

from agent.errors import OutcomeUnknownError
from agent.tools.base import TOOL_NAME
from agent.tools.mcp import _tool_name, connect
from tests.support.tool_calls import Workplace

pytest.importorskip("mcp")
import uvicorn

from tests.support import mcp_server

STDIO = {"command": sys.executable, "args": ["-P", mcp_server.__file__]}


@pytest.fixture
def work(tmp_path):
    return Workplace(tmp_path)


def program(code, **more):
    return {"command": sys.executable, "args": ["-S", "-c", code], **more}


async def test_a_stdio_server(work, monkeypatch, capfd):
    monkeypatch.setenv("SOME_API_KEY", "made-up-value")
    monkeypatch.setenv("CHOSEN", "yes")
    entry = {**STDIO, "env": {"GIVEN": "${CHOSEN} ${ABSENT:-no}"}, "allow": ["add", "refuse", "ad"], "call_seconds": 1}
    async with connect({"s": entry}) as (found, problems):
        tools = {tool.name: tool for tool in found}
        assert len(tools) == 6 and all(map(TOOL_NAME.fullmatch, tools))
        assert problems == ["MCP server 's': \"allow\" names 'ad', which it does not have. Did you mean 'add'?"]
        add, variable = tools["s__add"], tools[_tool_name("s", "env.read")]
        assert (add.description, add.input_schema()["required"]) == ("Add two numbers.", ["a", "b"])

        assert work.ask(add, a=1, b=2) is None and add.repeatable
        assert work.ask(tools["s__refuse"]) is None and not tools["s__refuse"].repeatable
        ask = work.ask(variable, name="GIVEN")
        assert '"name": "GIVEN"' in ask.text and ask.scope == variable.name and not variable.repeatable

        with pytest.raises(OutcomeUnknownError, match="no answer in 1 seconds"):
            await work.call(tools["s__hang"])
        assert "no such record" in await work.error(tools["s__refuse"])
        assert await asyncio.gather(*(work.output(add, a=n, b=1) for n in range(3))) == [1, 2, 3]
        assert await work.output(variable, name="GIVEN") == "yes no"
        assert await work.output(variable, name="SOME_API_KEY") == "unset"
        pid = await work.output(tools["s__env_read"])
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert "no longer connected" in await work.error(add, a=1, b=2)
    assert capfd.readouterr() == ("", "")


async def test_broken_servers_are_one_line_each_and_the_rest_work(work, tmp_path):
    pid = tmp_path / "pid"
    sleep = f"import os, time; open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(60)"
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        broken = {
            "No such file": {"command": str(tmp_path / "absent")},
            "It printed: bad token": program("raise SystemExit('first line\\nbad token')"),
            "no answer in 1 seconds": program(sleep, startup_seconds=1),
            "ConnectError": {"url": f"http://127.0.0.1:{closed.getsockname()[1]}/mcp"},
            'needs a "command"': {},
            "args: Input should be a valid list": {"command": "true", "args": "x"},
            "valid dictionary": "text",
            "ABSENT, which is not set": {"command": "${ABSENT}"},
        }
        servers = {f"s{index}": entry for index, entry in enumerate(broken.values())}
        async with connect({**servers, "off": {"disabled": True}, "good": STDIO}) as (found, problems):
            for expected, problem in zip(broken, problems, strict=True):
                assert expected in problem and "\n" not in problem
            tools = {tool.name: tool for tool in found}
            assert await work.output(tools["good__add"], a=1, b=2) == 3
            with pytest.raises(OutcomeUnknownError, match="MCP server 'good'"):
                await work.call(tools["good__crash"])
            assert "no longer connected" in await work.error(tools["good__add"], a=1, b=2)
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


@pytest.mark.parametrize(("kind", "path"), [("http", "mcp"), ("sse", "sse")])
async def test_an_http_server(work, kind, path):
    app = mcp_server.build().sse_app() if kind == "sse" else mcp_server.build().streamable_http_app()
    tokens = set()

    async def watching(scope, receive, send):
        if scope["type"] == "http":
            tokens.add(dict(scope["headers"]).get(b"authorization"))
        await app(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(watching, log_config=None, timeout_graceful_shutdown=1))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
        serving = asyncio.create_task(server.serve([listener]))
        try:
            entry = {"type": kind, "url": url, "headers": {"Authorization": "Bearer made-up"}}
            async with connect({"web": entry}) as (tools, problems):
                assert problems == []
                assert await work.output(tools[0], a=20, b=22) == 42
        finally:
            server.should_exit = True
            await serving
    assert tokens == {b"Bearer made-up"}


async def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    async with connect({"s": STDIO}) as (tools, problems):
        assert tools == [] and 'pip install ".[mcp]"' in problems[0]


def test_names_are_valid_and_unique():
    parts = ["a", "a_", "_b", "b", "a__b", "b__b", "a.b", "a b", "1", "é", "x" * 70, "x" * 71, ""]
    names = {_tool_name(server, tool) for server in parts for tool in parts}
    assert len(names) == len(parts) ** 2
    assert all(map(TOOL_NAME.fullmatch, names))
