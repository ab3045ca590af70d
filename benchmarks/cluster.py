"""Takes runs through a real cluster while its workers are killed and one is frozen, and counts what happened twice.

python benchmarks/cluster.py [--runs 100] [--kills 9] [--workers 3] [--heartbeat 20] [--seed 1]

It starts PostgreSQL, Temporal's dev server, two servers and the workers, each with a home of its own. The model and
the API that the runs POST to are loopback servers. Runs are sent in batches, with one fault for each batch. The seed
picks how long after a batch's first call its fault comes; where that falls in a run is up to the operating system.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx2
from websockets.asyncio.client import connect

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.server.cluster.local import LocalCluster
from agent.server.cluster.workflow import HEARTBEAT_VARIABLE
from agent.store.sql import SqlStore
from tests.support.providers import Say, Seen, provider_server
from tests.support.terminal import PROGRAM, environment, tool_step

TOKEN = "a-token-for-this-benchmark"
SERVERS = ("server-1", "server-2")
REPLY_SECONDS = {"GET": 1.0, "POST": 0.4}  # so that faults fall inside calls
PATIENCE = 300.0


class Outside(ThreadingHTTPServer):
    """What the runs act on. A POST has happened once it has arrived, whether or not its reply does."""

    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posted: defaultdict[str, list[str]] = defaultdict(list)  # bodies, by path
        self.paths: list[str] = []
        self.is_open = threading.Event()  # replies wait while it is not
        self.is_open.set()


class _Handler(BaseHTTPRequestHandler):
    server: Outside

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if self.command == "POST":
            self.server.posted[self.path].append(body)
        self.server.paths.append(self.path)
        time.sleep(REPLY_SECONDS[self.command])
        self.server.is_open.wait(PATIENCE)
        with suppress(ConnectionError):
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/plain\r\ncontent-length: 2\r\n\r\nok")

    do_GET = do_POST


@contextmanager
def outside() -> Iterator[Outside]:
    with Outside() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.is_open.set()
            server.shutdown()


def respond(seen: Seen) -> Say:
    name = re.findall(r"Draft <(\w+)>", seen.text)[-1]
    if seen.results:
        return Say("It is written.")
    return Say(calls=[("write_file", {"path": "draft.log", "content": f"draft of {name}"})])


def request_for(name: str, url: str, *, by_model: bool) -> dict[str, Any]:
    """A file is written, sent, and after an approval rewritten and sent again, with the run's upload in it."""
    draft = tool_step("draft", "write_file", path="draft.log", content=f"draft of {name}")
    if by_model:
        draft = {"id": "draft", "type": "llm", "prompt": f"Draft <{name}>", "produces": ["draft.log"]}
    steps = [
        draft,
        tool_step("look", "http_request", url=f"{url}/{name}/look"),
        tool_step("read", "read_file", path="draft.log"),
        tool_step("first", "http_request", method="POST", url=f"{url}/{name}/first", body="{{read.output}}"),
        {"id": "go_on", "type": "approval", "prompt": "Go on?"},
        tool_step("kept", "read_file", path="draft.log"),
        tool_step("given", "read_file", path="given.log"),
        tool_step("rewrite", "write_file", path="draft.log", content="{{kept.output}} + {{given.output}}"),
        tool_step("look_again", "http_request", url=f"{url}/{name}/look"),
        tool_step("reread", "read_file", path="draft.log"),
        tool_step("second", "http_request", method="POST", url=f"{url}/{name}/second", body="{{reread.output}}"),
    ]
    for before, step in itertools.pairwise(steps):
        step["depends_on"] = [before["id"]]
    return {"workflow": {"name": name, "steps": steps}, "files": [{"name": "given.log", "content": f"for {name}"}]}


def expected_posts(name: str) -> dict[str, list[str]]:
    return {f"/{name}/first": [f"draft of {name}"], f"/{name}/second": [f"draft of {name} + for {name}"]}


async def until(condition: Callable[[], Awaitable[Any]], what: str) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not (found := await condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {PATIENCE:g} s for {what}.")
        await asyncio.sleep(0.05)
    return found


def launch_server(cluster: LocalCluster, name: str) -> None:
    cluster.launch(name, "serve", "--port=0", "--yes", "--allow=http_request", "--runs-per-hour=100000")


def client_of(cluster: LocalCluster, name: str) -> httpx2.AsyncClient:
    url = re.findall(r"Serving at (\S+)/", cluster.members[name].output)[0]
    headers = {"Authorization": f"Bearer {TOKEN}"}
    limits = httpx2.Limits(keepalive_expiry=1)
    return httpx2.AsyncClient(base_url=url, headers=headers, timeout=PATIENCE, limits=limits, trust_env=False)


def cluster_in(folder: Path, heartbeat: int, **variables: str) -> LocalCluster:
    variables |= {"JOURNEYMAN_TOKEN": TOKEN, HEARTBEAT_VARIABLE: str(heartbeat)}
    return LocalCluster(folder / "cluster", PROGRAM, environment(folder, **variables))


@dataclass
class Report:
    hit: dict[str, list[int]] = field(default_factory=lambda: {"kill": [], "freeze": []})  # runs in flight, by fault
    settled: Counter[str] = field(default_factory=Counter)  # before any unknown outcome is answered
    unknown: Counter[str] = field(default_factory=Counter)  # by the answer that the record of POSTs called for
    takeovers: int = 0
    forced: int = 0  # of those, from a worker that still held its lock
    posts: int = 0
    twice: int = 0
    events: int = 0
    seconds: float = 0.0
    faults: list[str] = field(default_factory=list)


class Storm:
    def __init__(self, cluster: LocalCluster, api: Outside, workers: list[str], seed: int) -> None:
        self._cluster, self._api, self._workers = cluster, api, workers
        self._chance = random.Random(seed)
        self._clients = [client_of(cluster, name) for name in SERVERS]
        self._store = SqlStore(cluster.postgres.url)
        self._names: dict[str, str] = {}  # by run id
        self._streamed: defaultdict[str, list[dict[str, Any]]] = defaultdict(list)
        self._numbers = itertools.count(len(workers) + 1)
        self.report = Report()

    async def run(self, count: int, kills: int) -> None:
        faults = ["kill"] * kills
        faults.insert(kills // 2, "freeze")
        try:
            async with asyncio.TaskGroup() as streams:
                async with asyncio.TaskGroup() as thawing:
                    for index, fault in enumerate(faults):
                        batch = [await self._submit(number, streams) for number in range(index, count, len(faults))]
                        await self._strike(fault, batch, thawing)
                self.report.settled = Counter(await self._settled())
                while "waiting" in await self._settled():
                    await self._answer_unknown_outcomes()
            await self._check()
        finally:
            await asyncio.gather(self._store.close(), *(client.aclose() for client in self._clients))

    async def _submit(self, number: int, streams: asyncio.TaskGroup) -> str:
        """One server takes the run. The other streams it, and takes its approval."""
        name, (one, other) = f"r{number}", self._chance.sample(self._clients, 2)
        body = request_for(name, self._api.url, by_model=self._chance.random() < 0.5)
        run_id: str = (await one.post("/runs", json=body)).raise_for_status().json()["run_id"]
        self._names[run_id] = name
        streams.create_task(self._follow(other, run_id))
        return run_id

    async def _follow(self, client: httpx2.AsyncClient, run_id: str) -> None:
        url = f"{client.base_url.copy_with(scheme='ws')}/runs/{run_id}/stream"
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with connect(url, additional_headers=headers, proxy=None, open_timeout=PATIENCE) as socket:
            async for message in socket:
                self._streamed[run_id].append(event := json.loads(message))
                if event["type"] == "question_asked" and event["kind"] == "approval":
                    await self._answer(client, run_id, event["id"], "approve")

    async def _answer(self, client: httpx2.AsyncClient, run_id: str, question: str, choice: str) -> None:
        (await client.post(f"/runs/{run_id}/answers", json={"id": question, "choice": choice})).raise_for_status()

    async def _strike(self, fault: str, batch: list[str], thawing: asyncio.TaskGroup) -> None:
        async def has_begun() -> bool:
            return any(f"/{self._names[run_id]}/look" in self._api.paths for run_id in batch)

        async def caught() -> tuple[str, dict[str, int]] | None:
            """The busiest worker, stopped, with the epochs of the runs that it is in the middle of."""
            name = max(self._workers, key=lambda name: len(self._turns_of(name)))
            process = self._cluster.members[name].process
            process.send_signal(signal.SIGSTOP)
            states = [await runs.load_state(self._store, run_id) for run_id in self._turns_of(name)]
            held = {
                state.run_id: state.epoch
                for state in states
                if state.running and await self._store.is_driven(state.run_id)
            }
            if held or all([await self._status(run_id) != "interrupted" for run_id in batch]):
                return name, held
            process.send_signal(signal.SIGCONT)
            return None

        await until(has_begun, "a batch to begin")
        await asyncio.sleep(self._chance.uniform(0, sum(REPLY_SECONDS.values()) * 1.5))
        name, held = await until(caught, "a worker with a run")
        self.report.hit[fault].append(len(held))
        self._workers.remove(name)
        if fault == "freeze":
            thawing.create_task(self._thaw(name, held))
            return
        self._cluster.members[name].process.kill()
        self._cluster.launch(new := f"worker-{next(self._numbers)}", "worker")
        await self._cluster.ready(new)
        self._workers.append(new)

    def _turns_of(self, worker: str) -> list[str]:
        return [path.name.split("-")[1] for path in (self._cluster.folder / worker).glob("storage/work/turn-*")]

    async def _thaw(self, name: str, held: dict[str, int]) -> None:
        async def all_moved() -> bool:
            return all([(await runs.load_state(self._store, run_id)).epoch > held[run_id] for run_id in held])

        async def has_let_go() -> bool:
            return not held.keys() & self._turns_of(name)

        await until(all_moved, "the frozen worker's runs to be taken over")
        self._cluster.members[name].process.send_signal(signal.SIGCONT)
        await until(has_let_go, "the thawed worker to let go of its runs")
        self._workers.append(name)

    async def _status(self, run_id: str) -> str:
        """A run that waits for its approval is about to get it, so it counts as under way."""
        state = await runs.load_state(self._store, run_id)
        is_approved_next = any(question.kind == "approval" for question in state.open_questions.values())
        return "interrupted" if is_approved_next else scheduler.run_status(state, driven=False)

    async def _settled(self) -> list[str]:
        async def settled(run_id: str) -> str | None:
            return None if (status := await self._status(run_id)) == "interrupted" else status

        return [await until(lambda r=run_id: settled(r), f"run {run_id} to end or wait") for run_id in self._names]

    async def _answer_unknown_outcomes(self) -> None:
        """As a person would: by looking whether the POST arrived."""
        for run_id, name in self._names.items():
            for question in (await runs.load_state(self._store, run_id)).open_questions.values():
                if question.kind == "unknown_outcome":
                    choice = "done" if f"/{name}/{question.step}" in self._api.posted else "approve"
                    self.report.unknown[choice] += 1
                    await self._answer(self._clients[0], run_id, question.id, choice)
                elif question.kind != "approval":
                    raise AssertionError(f"Run {run_id} asks something unexpected: {question.text}")

    async def _check(self) -> None:
        report, posted = self.report, self._api.posted
        for run_id, name in self._names.items():
            events, expected = await runs.load_events(self._store, run_id), expected_posts(name)
            turns = [event for event in events if isinstance(event, ev.DriverStarted | ev.DriverStopped)]
            report.takeovers += sum(
                isinstance(a, ev.DriverStarted) for a, b in itertools.pairwise(turns) if type(a) is type(b)
            )
            report.events += len(events)
            files = [(await client.get(f"/runs/{run_id}/files/draft.log")).text for client in self._clients]
            checks = {
                "did not complete": await self._status(run_id) == "completed",
                "did not send each POST once, with the right body": all(posted[p] == expected[p] for p in expected),
                "has the wrong file on a server": files == expected[f"/{name}/second"] * 2,
                "was streamed wrongly": self._streamed[run_id]
                == [ev.to_json(event) | {"seq": seq} for seq, event in enumerate(events, 1)],
            }
            report.faults += [f"Run {run_id} ({name}) {fault}." for fault, holds in checks.items() if not holds]
        report.posts = sum(map(len, posted.values()))
        report.twice = sum(len(bodies) > 1 for bodies in posted.values())
        report.forced = sum(member.output.count("taken over from") for member in self._cluster.members.values())


async def measure(folder: Path, *, count: int, kills: int, workers: int, heartbeat: int, seed: int) -> Report:
    with (
        outside() as api,
        provider_server("openai", respond) as model,
        cluster_in(folder, heartbeat, JOURNEYMAN_MODEL=model.spec, **model.env) as cluster,
    ):
        await cluster.start()
        names = [f"worker-{number}" for number in range(1, workers + 1)]
        for name in SERVERS:
            launch_server(cluster, name)
        for name in names:
            cluster.launch(name, "worker")
        await cluster.ready()
        storm, began = Storm(cluster, api, names, seed), time.monotonic()
        await storm.run(count, kills)
        storm.report.seconds = time.monotonic() - began
        return storm.report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for flag, default in {"runs": 100, "kills": 9, "workers": 3, "heartbeat": 20, "seed": 1}.items():
        parser.add_argument(f"--{flag}", type=int, default=default)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder in which to leave the data and logs")
    options = vars(parser.parse_args())
    if options["workers"] < 2 or options["runs"] <= options["kills"]:
        parser.error("It takes two workers or more, and more runs than kills.")
    with tempfile.TemporaryDirectory(prefix="journeyman-cluster-") as scratch:
        folder = options.pop("keep") or Path(scratch)
        report = asyncio.run(measure(folder.resolve(), count=options.pop("runs"), **options))
    for fault, held in report.hit.items():
        print(f"{fault}: {len(held)}, of which {sum(map(bool, held))} hit runs in flight ({sum(held)} runs in all)")
    print(f"takeovers: {report.takeovers}; leases revoked from a worker that still held them: {report.forced}")
    print(f"runs after the faults: {dict(report.settled)}; unknown outcomes, by answer: {dict(report.unknown)}")
    print(f"POSTs: {report.posts}; sent twice: {report.twice}; events streamed: {report.events}")
    print(
        f"{report.seconds:.0f} s",
        *(report.faults or ["Every run completed, with the right POSTs and files."]),
        sep="\n",
    )
    return bool(report.faults or report.twice)


if __name__ == "__main__":
    sys.exit(main())
