"""Servers with settings of their own: stopping and starting, limits, and several on one store."""

import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.postgres import store_location
from tests.support.service import serving
from tests.support.terminal import eventually, start, tool_step

PAUSE = {"id": "go", "type": "approval"}
TOOLS = """
import asyncio, os
from pathlib import Path
from agent import tool

@tool(repeatable=True)
async def gate(name: str) -> str:
    Path(f"{name}.reached").touch()
    while not Path(f"{name}.open").exists():
        await asyncio.sleep(0.02)
    return os.environ.get("JOURNEYMAN_TOKEN", "no token")
"""


@pytest.fixture
def home(tmp_path):
    """With a tool `gate`, which waits for a file. The terminal and the server have the same folders."""
    (config := tmp_path / "user" / ".config" / "journeyman").mkdir(parents=True)
    (config / "gate.py").write_text(TOOLS)
    (config / "config.toml").write_text('tools = ["gate.py:gate"]\nno_memory = true')
    return tmp_path


def gated(name, *before):
    return {"steps": [*before, tool_step("wait", "gate", [step["id"] for step in before], name=name)]}


def test_runs_go_on_after_a_stop_and_a_kill_but_not_after_a_persons_pause(home):
    first = tool_step("first", "write_file", path="a.txt", content="Once")
    with serving(home, "--concurrency", "1") as server:
        paused = server.start(workflow=gated("paused", PAUSE))
        server.settled(paused)
        active, queued = server.start(workflow=gated("active", first)), server.start(workflow=gated("queued"))
        shell = start(home, "resume", paused, "--approve", "go", "--home", home)
        eventually(lambda: (home / "paused.reached").exists() and (home / "active.reached").exists())
        shell.send_signal(signal.SIGINT)
        shell.communicate()
        assert (server.run(queued)["status"], (home / "queued.reached").exists()) == ("running", False)
        with server.socket(f"/runs/{active}/stream") as socket:
            server.process.terminate()
            assert server.process.wait() == 0
            eventually(lambda: socket.close_code)
            assert socket.close_code == 1012
    (home / "active.reached").unlink()
    with serving(home) as server:
        eventually(lambda: (home / "queued.reached").exists() and (home / "active.reached").exists())
        server.process.kill()
    for name in ("active", "queued", "paused"):
        (home / f"{name}.open").touch()
    with serving(home, env={"JOURNEYMAN_TOKEN": "a-token-of-the-operators"}) as server:
        assert server.token == "a-token-of-the-operators"
        assert [server.settled(run_id)["answer"] for run_id in (active, queued)] == ["no token"] * 2
        assert server.run(paused)["status"] == "interrupted"
        with server.socket(f"/runs/{active}/stream") as socket:
            assert [json.loads(message).get("name") for message in socket].count("write_file") == 1


def test_a_stop_waits_for_a_call_that_must_not_be_repeated(home):
    arrived, release = threading.Event(), threading.Event()

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            arrived.set()
            release.wait()
            self.send_response(204)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Slow) as site:
        threading.Thread(target=site.handle_request, daemon=True).start()
        address = f"127.0.0.1:{site.server_port}"
        with serving(home, "--allow", f"http_request {address}", "--yes") as server:
            post = tool_step("post", "http_request", method="POST", url=f"http://{address}/")
            run_id = server.start(workflow={"steps": [post]})
            assert arrived.wait(60)
            server.process.send_signal(signal.SIGINT)
            eventually((home / "storage" / "service" / "stopped.json").exists)
            release.set()
            assert server.process.wait() == 0
    assert '"type":"effect_finished"' in (home / "storage" / "runs" / run_id / "journal.jsonl").read_text()


def test_a_client_raises_a_limit_only_as_far_as_the_operator_allows(home):
    (home / ".env").write_text("JOURNEYMAN_TOKEN=from-a-cloned-folder\nJOURNEYMAN_MAX_RAISE=99\nJOURNEYMAN_TIMEOUT=99")
    (home / "journeyman.toml").write_text('allow = ["shell", "download"]\nproject = "/"\ntimeout = 99')
    with (home / "user" / ".config" / "journeyman" / "config.toml").open("a") as config:
        config.write("\ntimeout = 0.2\nmax_raise = 1.5")
    with serving(home) as server:
        assert (server.token != "from-a-cloned-folder", server.client.get("/about").json()["projects"]) == (True, [])
        run_id = server.start(workflow=gated("never"))
        assert server.settled(run_id)["questions"][0]["data"]["value"] == 0.2
        assert server.answer(run_id, "timeout", "approve", "1000").status_code == 403
        assert server.answer(run_id, "timeout", "approve").status_code == 200
        run = server.settled(run_id)
        assert (run["status"], run["questions"]) == ("failed", [])
        assert "limit of 0.3 s of working time" in run["notices"][0]


@pytest.mark.parametrize("kind", ["files", "sqlite", "postgres"])
def test_servers_on_one_store_share_graphs_and_the_count_of_runs(home, kind):
    with store_location(kind, home) as location:
        words, env = ["--runs-per-hour", "5"], {} if kind == "files" else {"DATABASE_URL": location}

        def run(server, client):
            body = {"graph_id": graph_id, "state": {"input": "x = 1"}}
            return server.client.post("/graph/run", json=body, headers={"X-Forwarded-For": client})

        with serving(home, *words, env=env) as one, serving(home, *words, env=env) as two:
            graph_id = one.client.post("/graph/create", json={"nodes": ["check_complexity"]}).json()["graph_id"]
            assert one.client.post("/runs", json={"use_case": "none"}).status_code == 422
            with ThreadPoolExecutor(12) as pool:
                replies = list(pool.map(lambda n: run((one, two)[n % 2], f"192.0.2.{n}"), range(12)))
        assert sorted(reply.status_code for reply in replies) == [200] * 5 + [429] * 7
        assert (home / "storage" / "service").exists() == (kind == "files")
        with serving(home, *words, "--trusted-proxy", "127.0.0.0/8", env=env) as server:
            assert 3000 < int(run(server, "").headers["Retry-After"]) <= 3600
            assert run(server, "192.0.2.1").json()["finished"]
            assert len(server.client.get("/runs").json()) == 6
