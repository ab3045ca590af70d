"""Runs that cannot go on: each is left alone in the end, and holds up no other."""

import asyncio
from contextlib import suppress

import httpx2

from agent.engine import events as ev
from agent.engine.journal import Journal
from agent.server.tries import MOST_TRIES
from agent.store.files import FileStore
from tests.support.service import serving
from tests.support.terminal import PATIENCE, eventually, start, tool_step

TOOLS = """
import asyncio, os
from pathlib import Path
from agent import tool

@tool(repeatable=True)
async def crash() -> str:
    await asyncio.sleep(0.2)
    with open("crashes", "a") as file:
        file.write("x")
    os._exit(9)

@tool(repeatable=True)
async def gate() -> str:
    while not Path("open").exists():
        await asyncio.sleep(0.02)
    return "through"
"""


def test_a_run_that_kills_its_server_is_given_up_and_its_neighbour_is_not(tmp_path):
    (config := tmp_path / "user" / ".config" / "journeyman").mkdir(parents=True)
    (config / "own.py").write_text(TOOLS)
    (config / "config.toml").write_text('tools = ["own.py"]\nno_memory = true')
    with serving(tmp_path) as server:
        neighbour = server.start(workflow={"steps": [tool_step("wait", "gate")]})
        with suppress(httpx2.TransportError):
            server.start(workflow={"steps": [tool_step("boom", "crash")]})
        assert server.process.wait(PATIENCE) == 9
    for number in range(1, MOST_TRIES + 1):
        if number == MOST_TRIES:
            (tmp_path / "open").touch()
        with start(tmp_path, "serve", "--port", "0", "--home", tmp_path) as process:
            try:
                assert process.wait(PATIENCE) == 9
            finally:
                process.kill()
    with serving(tmp_path) as server:
        assert server.settled(neighbour)["answer"] == "through"
        [killer] = server.client.get("/runs?status=interrupted").json()
        assert "got no further" in server.run(killer["run_id"])["waits_for"]
        eventually(lambda: "got no further" in (tmp_path / "storage" / "logs" / "journeyman.jsonl").read_text())
    assert (tmp_path / "crashes").read_text() == "x" * (1 + MOST_TRIES)


def test_runs_that_are_damaged_newer_or_never_move_are_left_as_they_are(tmp_path, monkeypatch):
    def path(run_id):
        return tmp_path / "storage" / "runs" / run_id / "journal.jsonl"

    async def store(run_id, step, *more):
        folder, details = str(tmp_path / run_id), {"service": {}}
        created = ev.RunCreated(
            format=ev.FORMAT, run_id=run_id, name="", kind="workflow", folder=folder, details=details
        )
        await (files := FileStore(tmp_path / "storage")).init()
        await (await Journal.create(files, created, ev.StepsAdded(steps=[step]), *more)).release()

    write = tool_step("write", "write_file", path="a.log", content="a")
    no_room = ev.DriverStarted(epoch=1, limits={"parallel": 0})
    asyncio.run(store("damaged", write))
    with monkeypatch.context() as later_release:
        later_release.setattr(ev, "FORMAT", ev.FORMAT + 1)
        asyncio.run(store("newer", write))
    asyncio.run(store("novel", {"id": "new", "type": "hologram"}))
    asyncio.run(store("stuck", write, no_room))
    asyncio.run(store("sound", write))
    path("damaged").write_text("{\n" + path("damaged").read_text())
    before = {run_id: path(run_id).read_text() for run_id in ("damaged", "newer", "novel")}
    log = tmp_path / "storage" / "logs" / "journeyman.jsonl"
    with serving(tmp_path) as server:
        assert server.settled("sound")["status"] == "completed"
        eventually(lambda: "driver_stopped" in path("stuck").read_text())
        assert server.settled(server.start(workflow={"steps": [write]}))["status"] == "completed"
        assert "Upgrade" in server.run("novel")["waits_for"]
        assert server.run("stuck")["status"] == "interrupted"
    assert {run_id: path(run_id).read_text() for run_id in before} == before
    assert path("stuck").read_text().count("driver_started") == 2
    said = [line for line in log.read_text().splitlines() if "is not driven here" in line]
    assert [sum(f"Run {run_id} is not" in line for line in said) for run_id in before] == [1, 1, 1]
