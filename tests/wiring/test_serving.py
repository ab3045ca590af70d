"""`serving()` in a program's own process, on a clock that the tests move."""

import asyncio
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from agent import Graph, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool
from agent.engine import events as ev
from agent.engine import lookout
from agent.errors import InputError, StoreError
from agent.server.driving import add_work
from agent.wiring import dispatching, serving
from tests.support.postgres import store_location
from tests.support.providers import Say, provider_server
from tests.support.stores import LASTING

DAY = 86_400
WAIT = {"id": "pause", "type": "wait", "seconds": DAY}
ASK = {"id": "pause", "type": "approval", "prompt": "Refund?"}
every_store = pytest.mark.parametrize("shop", ["memory", *LASTING], indirect=True)


class Shop:
    """Its runners stand for processes on one store."""

    def __init__(self, location, outputs):
        self.location, self.outputs, self.ahead = location, outputs, 0
        self.sent, self.begun, self.gate = [], [], asyncio.Event()
        self.gate.set()
        self.stores = []
        self.first = self.runner()

    def runner(self, has_tools=True):
        async def send(what: str) -> str:
            self.begun.append(what)
            await self.gate.wait()
            if what == "bad":
                raise ValueError("Refused.")
            self.sent.append(what)
            return what

        tools = [tool(send), tool(name="look", repeatable=True)(send)] if has_tools else []
        if self.location is None and hasattr(self, "first"):
            return self.first
        if self.location:
            self.stores.append(WorkflowStore(self.location))
        return WorkflowRunner(ToolRegistry(tools), self.location and self.stores[-1], outputs=self.outputs)

    async def start(self, name, *before, tool="send", **fields):
        step = {"id": "act", "type": "tool", "tool": tool, "inputs": {"what": name}}
        steps = [*(one | fields for one in before), step | {"depends_on": [one["id"] for one in before]}]
        await self.first.run(WorkflowDefinition(steps=steps), instance_id=name)

    async def status(self, name):
        return (await self.first.load(name))[0].status

    async def reaches(self, status, *names):
        async with asyncio.timeout(60):
            while {await self.status(name) for name in names} != {status}:
                await asyncio.sleep(0.01)

    async def passes(self, name):
        """One more run is woken, so whatever was due before it has been looked at."""
        await self.first.run(WorkflowDefinition(steps=[WAIT]), instance_id=name)
        self.ahead += DAY
        await self.reaches("completed", name)


@pytest.fixture
async def shop(request, tmp_path, monkeypatch):
    kind = getattr(request, "param", "files")
    with store_location("files" if kind == "memory" else kind, tmp_path) as location:
        shop = Shop(None if kind == "memory" else location, tmp_path / "outputs")
        monkeypatch.setattr(ev, "now", lambda: round(time.time() + shop.ahead, 4))
        monkeypatch.setattr(dispatching, "POLL_SECONDS", 0.01)
        monkeypatch.setattr(dispatching, "RETRY_SECONDS", 0.01)
        monkeypatch.setattr(lookout, "DRIVEN_SECONDS", 0.01)
        yield shop
        for store in shop.stores:
            await store.close()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@every_store
async def test_two_processes_wake_each_due_run_once_and_follow_answers(shop):
    await shop.start("early", WAIT)
    async with shop.runner().serving(), shop.runner().serving():
        await shop.start("late", WAIT)
        await shop.start("later", WAIT, seconds=3 * DAY)
        await shop.start("ignored", ASK, deadline=3600, on_reject="continue")
        await shop.start("asked", ASK)
        shop.ahead = DAY
        await shop.reaches("completed", "early", "late", "ignored")
        assert await shop.status("asked") == await shop.status("later") == "waiting"
        await shop.first.answer("asked", "pause", "approve")
        await shop.reaches("completed", "asked")
    assert sorted(shop.sent) == ["asked", "early", "ignored", "late"]


async def test_an_answer_through_the_runner_needs_no_look_at_the_store(shop, monkeypatch):
    monkeypatch.setattr(dispatching, "POLL_SECONDS", DAY)
    async with shop.first.serving():
        await asyncio.sleep(0)
        await shop.start("asked", ASK)
        await asyncio.to_thread(shop.first.answer_sync, "asked", "pause", "approve")
        await shop.reaches("completed", "asked")


async def test_interrupted_runs_are_resumed_and_failed_ones_are_not(shop):
    async def interrupt(name):
        task = asyncio.create_task(shop.start(name, tool="look"))
        await until(lambda: name in shop.begun)
        task.cancel()
        await asyncio.wait([task])

    await shop.start("bad")
    shop.gate.clear()
    await interrupt("before")
    async with shop.runner().serving():
        await interrupt("meanwhile")
        shop.gate.set()
        await shop.reaches("completed", "before", "meanwhile")
    assert (await shop.status("bad"), shop.begun.count("bad")) == ("failed", 1)


async def test_a_run_whose_tools_are_lacking_is_left_as_it_is_and_named_once(shop, caplog):
    await shop.start("foreign", WAIT)
    journal = Path(shop.location, "runs", "foreign", "journal.jsonl")
    before, shop.ahead = journal.read_text(), DAY
    async with shop.runner(has_tools=False).serving():
        await shop.passes("one")
        await shop.passes("two")
    assert journal.read_text() == before
    assert caplog.text.count("Run foreign is not driven here") == 1 and "tool(s) send" in caplog.text


async def test_a_graph_is_woken_only_by_a_process_that_was_given_it(shop):
    def graph(name):
        async def nap(state, context):
            await context.sleep(DAY)
            return {"by": name}

        return Graph({"nap": nap}, name=name)

    for name in ("ours", "theirs"):
        await shop.first.run(graph(name), instance_id=name)
    async with shop.runner().serving(graph("other"), graph("ours")):
        await shop.passes("one")
        await shop.passes("two")
        await shop.reaches("completed", "ours")
    assert (await shop.first.load("ours"))[0].state == {"by": "ours"}
    assert await shop.status("theirs") == "waiting"
    with pytest.raises(InputError, match="same name"):
        shop.first.serving(graph("ours"), graph("ours"))


async def test_a_run_that_could_reach_another_folders_model_is_left(shop, tmp_path, monkeypatch, caplog):
    steps = [WAIT, {"id": "write", "type": "llm", "prompt": "Private.", "depends_on": ["pause"]}]

    def runner_in(name, port):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", f"key-of-{name}")
        return WorkflowRunner(store=shop.stores[0], model="openai:any")

    with provider_server("openai", lambda seen: Say("Done.")) as model:
        port = urlsplit(model.env["OPENAI_BASE_URL"]).port
        await runner_in("ours", port).run(WorkflowDefinition(steps=steps), instance_id="private")
        async with runner_in("theirs", port).serving():
            await shop.passes("one")
            await until(lambda: "another model address or key" in caplog.text)
        assert model.requests == []


async def test_no_more_runs_than_allowed_and_an_exit_lets_an_unrepeatable_call_finish(shop):
    for name in "abcd":
        await shop.start(name, WAIT)
    shop.gate.clear()
    shop.ahead = DAY
    async with shop.runner().serving(concurrency=2):
        await until(lambda: len(shop.begun) >= 2)
        asyncio.get_running_loop().call_later(0.1, shop.gate.set)
    assert len(shop.sent) == len(shop.begun) == 2
    async with shop.runner().serving():
        await shop.reaches("completed", *"abcd")
    assert sorted(shop.sent) == [*"abcd"]


async def test_it_outlasts_an_outage_of_the_store(shop, caplog):
    await shop.start("nap", WAIT)
    due = Path(shop.location, "due")
    async with shop.runner().serving():
        await shop.passes("before")
        await shop.start("asleep", WAIT)
        due.rename(away := due.with_name("away"))
        due.touch()
        with pytest.raises(StoreError):
            await shop.first.cancel("asleep")
        shop.ahead += DAY
        await until(lambda: "cannot be found" in caplog.text)
        due.unlink()
        away.rename(due)
        await shop.reaches("completed", "asleep")


async def test_a_run_that_never_moves_is_not_driven_over_and_over(shop):
    await shop.start("stuck", WAIT)
    await add_work(shop.stores[0]._store, "stuck", lambda _: [ev.DriverStarted(epoch=2, limits={"parallel": 0})])
    async with shop.runner().serving():
        for name in ("one", "two", "three"):
            await shop.passes(name)
    assert Path(shop.location, "runs", "stuck", "journal.jsonl").read_text().count("driver_started") == 3


async def test_a_run_that_seems_to_kill_its_process_is_given_up(shop, caplog):
    await shop.start("killer", WAIT)
    shop.ahead = DAY
    starts = [ev.DriverStarted(epoch=2 + number) for number in range(serving.MOST_DEATHS)]
    await add_work(shop.stores[0]._store, "killer", lambda _: starts)
    async with shop.runner().serving():
        await until(lambda: "died while they drove it" in caplog.text)
    assert shop.sent == []
