"""What `show last` and the first page of `GET /runs` cost with 5,000 stored runs, against 50.

python benchmarks/listing.py [--runs N] [--rounds N] [--postgres URL]

Two real runs of 12 steps, one of which waits, are copied through the store, so that one run in five waits. `show last`
is the CPU time of the whole command. The page is the time that a client of a real server waits: for its first request,
which finds no summaries, and the median of later ones, taken in turns. The PostgreSQL user must be able to create
databases.
"""

import argparse
import asyncio
import http.client
import json
import os
import resource
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from agent import ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore  # noqa: E402
from agent.wiring.parts import open_store  # noqa: E402

FEW, PAGE, TARGET = 50, 100, 2.0
REQUESTS_PER_ROUND = 20


async def real_journals(folder: Path) -> list[tuple[str, list[str]]]:
    """The id and lines of a run that waits, and of one that has ended."""

    async def echo(text: str) -> str:
        return text

    steps = [{"id": f"s{n}", "type": "tool", "tool": "echo", "inputs": {"text": "x"}} for n in range(12)]
    runner = WorkflowRunner(ToolRegistry([echo]), WorkflowStore(folder), outputs=folder / "outputs")
    journals = []
    for work in ([*steps, {"id": "ok", "type": "approval"}], steps):
        instance, _ = await runner.run(WorkflowDefinition.model_validate({"steps": work}))
        entries = await open_store(folder).read(instance.instance_id)
        journals.append((instance.instance_id, [json.dumps(entry, separators=(",", ":")) for entry in entries]))
    return journals


async def fill(location: str, journals: list[tuple[str, list[str]]], count: int) -> str:
    """Returns the id of the last run."""
    store = open_store(location)
    await store.init()
    for number in range(count):
        (old_id, lines), run_id = journals[number % 5 > 0], secrets.token_hex(6)
        await (await store.create(run_id, [lines[0].replace(old_id, run_id), *lines[1:]])).release()
    await store.close()
    return run_id


@contextmanager
def database(server: str) -> Iterator[str]:
    import psycopg

    name = f"listing_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Home:
    def __init__(self, folder: Path, url: str | None, journals: list[tuple[str, list[str]]], count: int) -> None:
        folder.mkdir()
        self._folder, self._count = folder, count
        self._where = ["--json", "--home", str(folder), *(["--store", url] if url else [])]
        self._last = asyncio.run(fill(url or str(folder / "storage"), journals, count))

    def _start(self, *words: str) -> subprocess.Popen[bytes]:
        command = [sys.executable, str(ROOT / "main.py"), *words, *self._where]
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "JOURNEYMAN_MODEL": "openai:unused"}
        return subprocess.Popen(command, cwd=self._folder, env=environment, stdout=-1, stderr=subprocess.DEVNULL)

    def show_last(self) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        shown = json.loads(self._start("show", "last").communicate()[0])
        assert shown["run_id"] == self._last
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self._start("serve", "--port", "0") as server:
            try:
                self._server = json.loads(server.stdout.readline())
                wait_until_idle(server.pid)
                yield
            finally:
                server.terminate()

    def page(self) -> float:
        client = http.client.HTTPConnection(urlsplit(self._server["url"]).netloc, timeout=120)
        client.connect()
        began = time.perf_counter()
        client.request("GET", "/runs", headers={"Authorization": f"Bearer {self._server['token']}"})
        body = client.getresponse().read()
        took, listed = time.perf_counter() - began, json.loads(body)
        client.close()
        assert (len(listed), listed[0]["run_id"]) == (min(self._count, PAGE), self._last)
        return took


def wait_until_idle(pid: int) -> None:
    """A server begins by looking for interrupted runs. This needs Linux's /proc."""
    before = None
    while before != (used := Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]):
        before = used
        time.sleep(1)


def measure(homes: list[Home], rounds: int) -> dict[str, list[float]]:
    shown = [[home.show_last() for home in homes] for _ in range(rounds)]
    with ExitStack() as servers:
        for home in homes:
            servers.enter_context(home.serving())
        first = [home.page() for home in homes]
        pages = [[home.page() for home in homes] for _ in range(rounds * REQUESTS_PER_ROUND)]
    return {
        "show last": [statistics.median(samples) for samples in zip(*shown, strict=True)],
        "GET /runs": [statistics.median(samples) for samples in zip(*pages, strict=True)],
        "GET /runs, first request": first,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--postgres", help="a server's URL")
    options, is_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as databases:
        journals = asyncio.run(real_journals(Path(scratch, "real")))
        for kind in ("files", "SQLite", *(["PostgreSQL"] if options.postgres else [])):
            homes = []
            for size, count in (("few", FEW), ("many", options.runs)):
                folder = Path(scratch, f"{kind}-{size}")
                url = f"sqlite:///{folder}/runs.db" if kind == "SQLite" else None
                if kind == "PostgreSQL":
                    url = databases.enter_context(database(options.postgres))
                homes.append(Home(folder, url, journals, count))
            for name, (few, many) in measure(homes, options.rounds).items():
                print(f"{kind:<11}{name:<26}{many / few:5.2f}x  {many * 1e3:.1f} ms, {few * 1e3:.1f} ms", flush=True)
                is_met &= many < TARGET * few or "first" in name
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
