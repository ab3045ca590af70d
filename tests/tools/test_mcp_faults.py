"""MCP servers that fail in the middle of a call, or never stop sending."""

import itertools
import json
import sys
import threading
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.errors import OutcomeUnknownError
from agent.tools import mcp_limits
from agent.tools.mcp import connect
from tests.support import raw_mcp_server
from tests.support.raw_mcp_server import PROGRESS, reply_to
from tests.support.tool_calls import Workplace

pytest.importorskip("mcp")

JSON, STREAM = "application/json", "text/event-stream"
FILLER = itertools.repeat(b"x" * 2**16)
OVER_HTTP = {  # the status, the type and the pieces of the reply
    "500": (500, "text/plain", [b"oops"]),
    "endless error": (502, JSON, FILLER),
    "403": (403, "text/plain", [b"no"]),
    "not JSON": (200, JSON, [b"{broken"]),
    "cut stream": (200, STREAM, []),
    "endless body": (200, JSON, FILLER),
    "endless line": (200, STREAM, FILLER),
    "endless progress": (200, STREAM, itertools.repeat(f"data: {PROGRESS}\n\n".encode())),
    "resumable stream": (200, STREAM, [b"id: 1\nretry: 1\ndata: \n\n"]),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        how = message.get("params", {}).get("arguments", {}).get("how")
        if how == "drop":
            return
        if how == "resumable stream":
            self.server.stop()
        usual = (200, JSON, [reply_to(message).encode()]) if "id" in message else (202, JSON, [])
        status, kind, pieces = OVER_HTTP.get(how, usual)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        with suppress(OSError):
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    block_on_close = False

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def server():
    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.stop()


@pytest.fixture
def work(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_limits, "LARGEST_MESSAGE", 2**19)
    return Workplace(tmp_path)


@asynccontextmanager
async def tools_of(server=None, **entry):
    """The tools `pay`, and `look`, which is repeatable."""
    if server:
        entry["url"] = f"http://127.0.0.1:{server.server_port}/mcp"
    else:
        entry |= {"command": sys.executable, "args": ["-SP", raw_mcp_server.__file__]}
    async with connect({"s": {"allow": ["look"], **entry}}) as (tools, problems):
        assert problems == []
        yield tools


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("500", "status 500"),
        ("endless error", "status 502"),
        ("drop", "disconnected"),
        ("not JSON", "Failed to parse"),
        ("cut stream", "ended without a response"),
        ("endless body", "which is the limit"),
        ("endless line", "which is the limit"),
        ("endless progress", "which is the limit"),
        ("wrong output", "Invalid structured content"),
    ],
)
async def test_a_call_that_may_have_been_carried_out_is_unknown_unless_repeatable(work, server, how, cause):
    async with tools_of(server) as (pay, look):
        with pytest.raises(OutcomeUnknownError, match=cause):
            await work.call(pay, how=how)
        assert cause in await work.error(look, how=how)
        assert await work.output(pay) == {"paid": 1}


async def test_a_refusal_and_a_refused_connection_are_plain_failures(work, server):
    async with tools_of(server) as (pay, _):
        assert "error response" in await work.error(pay, how="403")
        assert "No such account" in await work.error(pay, how="refuse")
        with pytest.raises(OutcomeUnknownError):  # only the attempts to pick up its reply are refused
            await work.call(pay, how="resumable stream")
        assert "cannot connect" in await work.error(pay)


@pytest.mark.parametrize(
    ("how", "cause", "seconds"),
    [
        ("endless line", "which is the limit", 60),
        ("endless progress", "no answer in 0.5 seconds", 0.5),
        ("endless noise", "no answer in 0.5 seconds", 0.5),
        ("wrong output", "Invalid structured content", 60),
    ],
)
async def test_a_program_that_misbehaves_leaves_the_outcome_unknown(work, how, cause, seconds):
    async with tools_of(call_seconds=seconds) as (pay, _):
        with pytest.raises(OutcomeUnknownError, match=cause):
            await work.call(pay, how=how)


async def test_a_program_that_logs_a_lot_is_not_held_up(work):
    async with tools_of() as (pay, _):
        assert await work.output(pay, how="log") == {"paid": 1}
