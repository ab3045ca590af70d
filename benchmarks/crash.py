"""Strikes real processes with faults in the middle of runs, resumes the runs, and audits what was lost or repeated.

python benchmarks/crash.py [--trials 2000] [--seed 1] [--jobs 2] [--faults kill disk clock connection] [--run N]
python benchmarks/crash.py --kills 200

A trial is one drive of a worker process during which a fault struck: SIGKILL, a full disk, a clock set back or a
dropped database connection. Workflows, graphs and planned tasks take turns on JSON files, SQLite and, if
JOURNEYMAN_TEST_POSTGRES is set, PostgreSQL. The model is a loopback server. The seed picks the faults and their
moments; exactly where the process is at that moment is up to the operating system.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from agent import JourneymanError, Memory
from agent.engine import events as ev
from agent.wiring.parts import open_store
from benchmarks import crash_faults, crash_work, crash_worker
from benchmarks.crash_audit import KNOWN, NOT_LEARNT, Audit, Ledger, Person, Record, check_ending, check_order
from benchmarks.crash_faults import CLOCK, CONNECTION, FAULTS, KILL, Faults
from benchmarks.crash_worker import Drive, Orders
from tests.support.postgres import VARIABLE, CuttingRelay, store_location
from tests.support.providers import provider_server

MOST_DRIVES = 100
MOST_TRIALS_A_RUN = 30
MOST_PROBLEMS = 20
CUTS = {"request": "before a request", "reply": "before a reply", "commit": "between COMMIT and its reply"}


class Tally:
    """What the jobs share: the trials that are left to play, and the counts."""

    def __init__(self, trials: int) -> None:
        self.left = trials
        self.problems: list[str] = []
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._lock = threading.Lock()

    def take_trial(self) -> bool:
        with self._lock:
            if not self.left:
                return False
            self.left -= 1
            return True

    def return_trial(self) -> None:
        with self._lock:
            self.left += 1

    def count(self, *name: str, by: int = 1) -> None:
        with self._lock:
            self._counts[name] += by

    def report(self) -> dict[str, Any]:
        """The counts, nested by the parts of their names."""
        report: dict[str, Any] = {}
        for (*groups, name), count in sorted(self._counts.items()):
            group = report
            for part in groups:
                group = group.setdefault(part, {})
            group[name] = count
        return report | {"problems": self.problems}


class Run:
    """One run, from its start to its end, through any number of faults."""

    def __init__(self, orders: Orders, store_name: str, faults: list[str], seed: str, tally: Tally) -> None:
        self.orders, self.store_name, self.faults, self.tally = orders, store_name, faults, tally
        self.chance = random.Random(seed)
        self.store = open_store(orders.location)
        self.memory = Memory(orders.location) if orders.kind == "task" else None
        self.ledger = Ledger()
        self.person = Person(self.ledger, random.Random(f"{seed} person"))
        self.audit = Audit(orders.kind, self.ledger, self.person)
        self.trials = 0
        self.history: list[str] = []  # what struck each drive

    async def play(self, trials: int) -> list[str]:
        """Drive the run until it is complete, with faults in up to that many of the drives."""
        if self.memory:
            self.memory.add(KNOWN)
        earlier = {}
        if self.chance.random() < 0.5:  # otherwise the faults meet a store that has yet to be set up
            earlier[self._start_another()] = "waiting"
        for _ in range(MOST_DRIVES):
            drive = self._trial() if self.trials < trials and self.tally.take_trial() else self._drive(Faults())
            self.history.append(" and ".join(f"{fault} ({form})" for fault, form in drive.struck.items()) or "none")
            problems = list(check_ending(drive))
            run_ids = set(await self.store.run_ids()) - earlier.keys()
            if not run_ids and not (problems or self.orders.run_id or self.ledger or drive.returned):
                continue
            if len(run_ids) != 1:
                return [*problems, f"the store holds {len(run_ids)} runs for this one"]
            record = await Record.read(self.store, run_ids.pop(), self.memory)
            self.tally.count("drives that left half a line in the journal", by=bool(record.notices))
            self.tally.count("drives that left a step failed", by=record.instance.status == "failed")
            problems += self.audit.check(drive, record)
            started = earlier | {record.instance.instance_id: record.instance.status}
            problems += await check_order(self.store, started)
            if problems:
                return problems
            if record.instance.status == "completed":
                self._count_outcome(record)
                return await check_order(self.store, started | {self._start_another(): "waiting"})
            self.orders = replace(self.orders, run_id=record.instance.instance_id, answers=self.person.answers(record))
            if self.chance.random() < 0.5:  # SQLite tidies up only when its last connection closes
                await self.store.close()
        return [f"the run had not ended after {MOST_DRIVES} drives"]

    def _trial(self) -> Drive:
        faults = crash_faults.draw(self.chance, self.faults, self.store_name, self.orders.kind)
        drive = self._drive(faults)
        if not drive.struck:
            self.tally.return_trial()
            return drive
        if faults.clock and CLOCK in drive.struck:
            self.orders = replace(self.orders, behind=self.orders.behind + faults.clock.seconds)
        self.trials += 1
        self.tally.count("trials")
        self.tally.count("trials that printed a warning", by=bool(drive.printed))
        self.tally.count("trials by store", self.store_name)
        self.tally.count("trials by work", self.orders.kind)
        self.tally.count("trials with several faults", by=len(drive.struck) > 1)
        for fault, form in drive.struck.items():
            self.tally.count("faults by store", fault, self.store_name)
            self.tally.count("faults by form", fault, form)
        return drive

    def _drive(self, faults: Faults) -> Drive:
        self.tally.count("drives")
        orders = replace(self.orders, faults=faults)
        if self.store_name != "postgres":
            return crash_worker.drive(orders, self.ledger.enter)
        with CuttingRelay(orders.location, faults.connection) as relay:
            drive = crash_worker.drive(replace(orders, location=relay.url), self.ledger.enter)
            relay.wait_for_server()
        if faults.connection and relay.has_cut:
            drive.struck[CONNECTION] = CUTS[faults.connection.where]
        return drive

    def _start_another(self) -> str:
        """Start a run that does nothing in the same store, on this run's clock. Returns its id."""
        drive = crash_worker.drive(replace(self.orders, kind="empty", run_id=None, answers={}), self.ledger.enter)
        if not drive.returned:
            raise JourneymanError(f"Another run could not be started. {drive.error or drive.printed}")
        return drive.returned[0]

    def _count_outcome(self, record: Record) -> None:
        asked = [event.kind for event in record.events if isinstance(event, ev.QuestionAsked)]
        not_learnt = any(line.startswith(NOT_LEARNT) for line in record.instance.learnt)
        self.tally.count("runs completed")
        self.tally.count("runs that said they could not learn", by=not_learnt)
        self.tally.count("unknown outcomes asked about", by=asked.count("unknown_outcome"))
        self.tally.count("calls", by=len(self.ledger))
        for key, receipts in self.ledger.items():
            is_repeatable = not key.startswith(crash_work.UNREPEATABLE)
            name = "repeatable calls redone" if is_repeatable else "repeats that a person approved"
            self.tally.count(name, by=len(receipts) - 1)


async def play(number: int, options: argparse.Namespace, tally: Tally) -> None:
    turns = list(itertools.product(crash_work.KINDS, stores_for(options.faults)))
    kind, store = turns[(number - 1) % len(turns)]
    trials = min(MOST_TRIALS_A_RUN, max(options.trials // len(turns), 1))  # a small sample still reaches every turn
    tally.count("runs")
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        location = stack.enter_context(store_location(store, home))
        server = stack.enter_context(provider_server("openai", None))
        orders = Orders(kind, location, home, server.spec, server.env)
        run = Run(orders, store, crash_faults.possible(options.faults, store), f"{options.seed} {number}", tally)
        server.respond = partial(crash_work.respond, run.ledger.enter)
        stack.push_async_callback(run.store.close)
        try:
            found = [*await run.play(trials), *server.violations]
        except JourneymanError as error:
            found = [f"the store is unusable: {error}"]
    if found:
        tally.problems.append(f"run {number} ({kind}, {store}): {'; '.join(found)}. Faults: {', '.join(run.history)}")


def stores_for(faults: list[str]) -> list[str]:
    stores = ["files", "sqlite", *(["postgres"] if os.environ.get(VARIABLE) else [])]
    return [store for store in stores if crash_faults.possible(faults, store)]


def measure(options: argparse.Namespace) -> dict[str, Any]:
    multiprocessing.set_forkserver_preload(["benchmarks.crash_preload"])
    tally, began = Tally(options.trials), time.monotonic()
    numbers = iter([options.run]) if options.run else itertools.count(1)
    stopping = threading.Event()

    def job() -> None:
        while tally.left and len(tally.problems) < MOST_PROBLEMS and not stopping.is_set():
            if (number := next(numbers, None)) is None:
                return
            asyncio.run(play(number, options, tally))

    with ThreadPoolExecutor(options.jobs) as pool:
        try:
            for started in [pool.submit(job) for _ in range(options.jobs)]:
                started.result()
        finally:
            stopping.set()
    report = tally.report()
    kills = report.get("faults by store", {}).get(KILL, {})
    return {
        "seed": options.seed,
        "seconds": round(time.monotonic() - began),
        "kills": sum(kills.values()),
        "kills by store": {store: kills.get(store, 0) for store in stores_for(options.faults)},
        **report,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument("--trials", type=int, default=2000)
    amount.add_argument("--kills", type=int, metavar="N", help="short for --trials N --faults kill")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="runs that are played at once")
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--run", type=int, help="play only the run of this number, to look into its problem")
    options = parser.parse_args()
    if options.kills is not None:
        options.trials, options.faults = options.kills, [KILL]
    if min(options.trials, options.jobs) < 1:
        parser.error("--trials, --kills and --jobs must be at least 1")
    if not stores_for(options.faults):
        parser.error(f"a dropped connection needs PostgreSQL: set {VARIABLE} to a server's URL")
    report = measure(options)
    print(json.dumps(report, indent=2))
    return 1 if report["problems"] else 0


if __name__ == "__main__":
    sys.exit(main())
