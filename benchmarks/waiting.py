"""What 10,000 sleeping runs cost `serve` and `serving()`, and how late they wake when 100 are due together.

python benchmarks/waiting.py [--runs N] [--seconds N] [--rounds N] [--only cost|latency] [--postgres URL]

A real run that sleeps for a day is copied through the store. Each process is then started afresh, beside one on an
empty store. CPU is that of the whole process, from when it is ready, and memory is its peak resident size. For latency,
this process puts 100 more runs to sleep until one moment, and reads from their journals when each woke and ended.
It needs Linux's /proc. The PostgreSQL user must be able to create databases, and the server must be on this machine.
"""

import argparse
import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from datetime import UTC, datetime
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from agent import WorkflowDefinition, WorkflowRunner, WorkflowStore  # noqa: E402
from agent.engine import events as ev  # noqa: E402
from agent.engine import runs  # noqa: E402
from agent.wiring.parts import open_store  # noqa: E402
from benchmarks.listing import database  # noqa: E402

TOGETHER = 100
MODES = ("serve", "serving()")
PROGRAM = """
import asyncio, sys
from agent import WorkflowRunner, WorkflowStore

async def main():
    async with WorkflowRunner(store=WorkflowStore(sys.argv[1])).serving():
        print("ready", flush=True)
        await asyncio.Event().wait()

asyncio.run(main())
"""


def workflow(**wait: object) -> WorkflowDefinition:
    write = {"id": "note", "type": "tool", "tool": "write_file", "inputs": {"path": "done.txt", "content": "Done"}}
    steps = [{"id": "pause", "type": "wait", **wait}, write | {"depends_on": ["pause"]}]
    return WorkflowDefinition.model_validate({"steps": steps})


class Site:
    def __init__(self, folder: Path, kind: str, url: str | None) -> None:
        folder.mkdir()
        self.folder, self.kind = folder, kind
        self.location = url or (f"sqlite:///{folder}/runs.db" if kind == "SQLite" else str(folder / "storage"))

    async def start(self, definition: WorkflowDefinition, count: int) -> list[str]:
        runner = WorkflowRunner(store=(store := WorkflowStore(self.location)), outputs=self.folder / "outputs")
        with chdir(self.folder):  # a run belongs to the folder that starts it
            started = [(await runner.run(definition))[0] for _ in range(count)]
        await store.close()
        if any(run.status != "waiting" for run in started):
            raise SystemExit("The runs came due before all were asleep. Raise --lead.")
        return [run.instance_id for run in started]

    async def fill(self, count: int) -> None:
        [first], store = await self.start(workflow(seconds=86_400), 1), open_store(self.location)
        lines = [json.dumps(entry, separators=(",", ":")) for entry in await store.read(first)]
        wakes_at = json.loads(lines[-1])["wakes_at"]
        for _ in range(count - 1):
            run_id = secrets.token_hex(6)
            await (await store.create(run_id, [lines[0].replace(first, run_id), *lines[1:]])).release()
            await store.settle(run_id, len(lines), wakes_at)
        await store.close()

    @contextmanager
    def served(self, mode: str) -> Iterator[int]:
        where = ["--home", str(self.folder), *(["--store", self.location] if self.kind != "files" else [])]
        serve = [str(ROOT / "main.py"), "serve", "--port", "0", "--json", *where]
        command = [sys.executable, *(serve if mode == "serve" else ["-c", PROGRAM, self.location])]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "PYTHONPATH": str(ROOT)}
        with subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE) as process:
            try:
                assert process.stdout and process.stdout.readline(), f"{mode} did not start"
                yield process.pid
            finally:
                process.terminate()

    def backends(self) -> list[int]:
        """PostgreSQL's processes that work for this site."""
        if self.kind != "PostgreSQL":
            return []
        import psycopg

        with psycopg.connect(self.location) as db:
            query = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = %s"
            return [pid for (pid,) in db.execute(query, ["journeyman"])]

    async def lateness(self, lead: float) -> tuple[list[float], list[float]]:
        """Of each run's waking, and of its end."""
        moment = round(time.time() + lead, 3)
        names = await self.start(workflow(until=datetime.fromtimestamp(moment, UTC).isoformat()), TOGETHER)
        await asyncio.sleep(moment + 5 - time.time())
        store, woken, ended = open_store(self.location), [], []
        async with asyncio.timeout(120):
            for name in names:
                while (await runs.load_state(store, name)).stopped != "completed":
                    await asyncio.sleep(1)
                events = await runs.load_events(store, name)
                [wake] = [event for event in events if isinstance(event, ev.StepWoken)]
                woken.append(wake.ts - moment)
                ended.append(events[-1].ts - moment)
        await store.close()
        return sorted(woken), sorted(ended)


def cpu(*pids: int) -> float:
    ticks = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids)
    return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def load() -> str:
    return f"load {os.getloadavg()[0]:.1f}"


def cost(mode: str, full: list[Site], empty: list[Site], seconds: float) -> None:
    with ExitStack() as stack:
        pids, marks = {}, {}
        for site in (*empty, *full):
            pids[site] = stack.enter_context(site.served(mode))
            marks[site] = [(cpu(pids[site]), time.monotonic())]
        time.sleep(seconds)
        backends = {site: (found := site.backends(), cpu(*found)) for site in full}
        for pause in (0, seconds):
            time.sleep(pause)
            for site, pid in pids.items():
                marks[site].append((cpu(pid), time.monotonic()))

        def share(site: Site, span: int) -> str:
            (used, began), (used_then, ended) = marks[site][span : span + 2]
            return f"{(used_then - used) / (ended - began):.2%}"

        for site, control in zip(full, empty, strict=True):
            found, before = backends[site]
            print(
                f"{mode:9} {site.kind:10} start {marks[site][0][0]:.1f} s of CPU;"
                f" first {seconds:g} s {share(site, 0)}, next {share(site, 1)} (empty {share(control, 1)});"
                f" {peak_megabytes(pids[site]):.0f} MB (empty {peak_megabytes(pids[control]):.0f});"
                + (f" database {(cpu(*found) - before) / seconds:.2%};" if found else ""),
                load(),
                flush=True,
            )


def latency(mode: str, site: Site, rounds: int, lead: float) -> None:
    with site.served(mode) as pid:
        for _ in range(rounds):
            before = cpu(pid)
            woken, ended = asyncio.run(site.lateness(lead))
            print(
                f"{mode:9} {site.kind:10} woke after {woken[len(woken) // 2]:.2f} s (median), {woken[-1]:.2f} s (last);"
                f" ended by {ended[-1]:.2f} s; {cpu(pid) - before:.1f} s of CPU; {peak_megabytes(pid):.0f} MB;",
                load(),
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=60, help="of each of the two spans after a start")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--lead", type=float, default=8, help="seconds for putting the 100 runs to sleep")
    parser.add_argument("--only", choices=("cost", "latency"))
    parser.add_argument("--postgres", metavar="URL")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as top, ExitStack() as stack:

        def site(kind: str, name: str) -> Site:
            url = stack.enter_context(database(options.postgres)) if kind == "PostgreSQL" else None
            return Site(Path(top, f"{kind}-{name}"), kind, url)

        kinds = ["files", "SQLite", *(["PostgreSQL"] if options.postgres else [])]
        full, empty = [site(kind, "full") for kind in kinds], [site(kind, "empty") for kind in kinds]
        for one in full:
            asyncio.run(one.fill(options.runs))
        for mode in MODES if options.only != "latency" else ():
            cost(mode, full, empty, options.seconds)
        for mode in MODES if options.only != "cost" else ():
            for one in full:
                latency(mode, one, options.rounds, options.lead)


if __name__ == "__main__":
    main()
