"""Kills real processes with SIGKILL in the middle of runs, resumes the runs, and counts what happened twice.

python benchmarks/crash.py [--kills 200] [--seed 1]

Workflows and graphs take turns on JSON files, SQLite and, if JOURNEYMAN_TEST_POSTGRES is set, PostgreSQL. The model
is a loopback server. The seed picks after how many side effects, and how many milliseconds later, each kill comes;
where that falls in the process is up to the operating system.
"""

import argparse
import asyncio
import itertools
import json
import multiprocessing
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from agent.engine import runs, scheduler
from agent.engine.state import Effect, Question, RunState, StepState
from agent.errors import JourneymanError
from agent.store.files import FileStore
from agent.store.sql import SqlStore
from benchmarks import crash_worker
from benchmarks.crash_worker import enter, entries
from tests.support.postgres import VARIABLE, store_location
from tests.support.providers import Say, Seen, provider_server

UNREPEATABLE = ("send:", "pay:")
CALLS = {"workflow": 18, "graph": 4 * crash_worker.LAPS}
MOST_DRIVES = 100
PATIENCE = 120.0
# Workers are forked from a process that has imported these, which saves seconds on each.
PRELOADED = [
    "benchmarks.crash",
    "agent.executor.model_step",
    "agent.models.openai_compatible",
    "anyio._backends._asyncio",
    "genai_prices.data",
    "httpcore2",
    "openai.resources",
    "psycopg",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
]


def respond(ledger: Path, seen: Seen) -> Say:
    """With tools, the model looks, sends, then answers."""
    topic, turn = re.findall(r"Work on <([\w-]+)>", seen.text)[-1], len(seen.results)
    receipt = enter(ledger, f"model:{topic}-{turn}")
    calls = [(("look", "send")[turn], {"key": topic})] if seen.tools and turn < 2 else []
    return Say(receipt, calls=calls)


def key_of(step: StepState, effect: Effect) -> str:
    """A recorded call's key in the ledger."""
    intent = effect.intent
    if intent.kind == "model":
        topic = f"lap-{step.spec['visit']}" if step.type == "node" else step.id
        return f"model:{topic}-{step.effects('model').index(effect)}"
    return f"{intent.name}:{step.spec['visit'] if intent.kind == 'node' else intent.request['key']}"


class Trial:
    """One run, from its start to its end, through any number of kills."""

    def __init__(self, kind: str, location: str, ledger: Path, chance: random.Random, tally: Counter[str]) -> None:
        self.kind, self.location, self.ledger, self.chance, self.tally = kind, location, ledger, chance, tally
        self.store = SqlStore(location) if "://" in location else FileStore(Path(location))
        self.run_id: str | None = None
        self.settled: dict[str, int] = {}  # how often a call had happened when its outcome was first on record
        self.allowed: Counter[str] = Counter()  # repeats that the person agreed to, knowing of the first

    async def play(self, kills: int) -> list[str]:
        self.ledger.touch()
        with provider_server("openai", lambda seen: respond(self.ledger, seen)) as server:
            for _ in range(MOST_DRIVES):
                status = self._drive(server.spec, server.env, kill=self.tally["kills"] < kills)
                if status not in (0, -signal.SIGKILL):
                    return [f"the worker exited with status {status}"]
                if not (run_ids := await self.store.run_ids()):
                    if entries(self.ledger):
                        return ["a call was made before the run was on record"]
                    continue
                self.run_id = run_ids[0]
                state = await runs.load_state(self.store, self.run_id)
                self.tally["kills"] += bool(status) and state.stopped is None
                if problems := [*self.audit(state), *server.violations]:
                    return problems
                if state.stopped in ("completed", "failed"):
                    return list(self._final_audit(state))
                answers = {q.id: (self._choose(state, q), None) for q in state.open_questions.values()}
                await runs.answer(self.store, self.run_id, {**answers})
        return [f"the run had not ended after {MOST_DRIVES} drives"]

    def _drive(self, model: str, environment: dict[str, str], kill: bool) -> int | None:
        arguments = (self.kind, self.location, self.ledger, self.run_id, model, environment)
        effects, delay = self._effects() + self.chance.randint(0, 7), self.chance.uniform(0, 0.012)
        if effects == self._effects():  # somewhere in starting up, taking over or replaying
            delay *= 10
        worker = multiprocessing.get_context("forkserver").Process(target=crash_worker.main, args=arguments)
        worker.start()
        deadline = time.monotonic() + PATIENCE
        while worker.is_alive() and not (kill and self._effects() >= effects):
            if time.monotonic() > deadline:
                worker.terminate()
            time.sleep(0.001)
        worker.join(delay)
        worker.kill()
        worker.join()
        return worker.exitcode

    def _effects(self) -> int:
        return self.ledger.read_bytes().count(b"\n")

    def _choose(self, state: RunState, question: Question) -> str:
        """The person checks the ledger. Now and then they repeat a call although it did happen."""
        if question.kind != "unknown_outcome":
            return "approve"
        self.tally["unknown outcomes asked about"] += 1
        step = state.steps[question.step]
        key = key_of(step, step.effects()[-1])
        if len(entries(self.ledger).get(key, ())) <= self.allowed[key]:
            return "approve"
        if self.chance.random() < 0.8:
            return "done"
        self.allowed[key] += 1
        return "approve"

    def audit(self, state: RunState) -> Iterator[str]:
        made = entries(self.ledger)
        outcomes = {key_of(s, e): e.outcome for s in state.steps.values() for e in s.effects() if e.outcome}
        yield from (f"the outcome of {key} was on record and is gone" for key in self.settled.keys() - outcomes.keys())
        for key, outcome in outcomes.items():
            receipts = made.get(key, [])
            if not receipts:
                yield f"{key} is on record and never happened"
            elif self.settled.setdefault(key, len(receipts)) != len(receipts):
                yield f"{key} was on record and was made again"
            elif outcome.output is not None and receipts[-1] not in json.dumps(outcome.output):
                yield f"the record of {key} is not that of its last call"
        for key, receipts in made.items():
            if key.startswith(UNREPEATABLE) and len(receipts) > 1 + self.allowed[key]:
                yield f"{key} happened {len(receipts)} times with {self.allowed[key]} approved repeats"

    def _final_audit(self, state: RunState) -> Iterator[str]:
        made = entries(self.ledger)
        if scheduler.settled_status(state) != "completed":
            yield f"the run failed: {[step.error for step in state.steps.values() if step.error]}"
        if len(made) != CALLS[self.kind]:
            yield f"{len(made)} different calls were made, not {CALLS[self.kind]}"
        self.tally["calls"] += len(made)
        for key, receipts in made.items():
            kind = "repeats that a person approved" if key.startswith(UNREPEATABLE) else "repeatable calls redone"
            self.tally[kind] += len(receipts) - 1


async def measure(kills: int, seed: int) -> dict[str, Any]:
    multiprocessing.set_forkserver_preload(PRELOADED)
    stores = ["files", "sqlite", *(["postgres"] if os.environ.get(VARIABLE) else [])]
    turns = itertools.cycle(itertools.product(("workflow", "graph"), stores))
    tally: Counter[str] = Counter()
    by_store, problems = dict.fromkeys(stores, 0), []
    while tally["kills"] < kills and not problems:
        (kind, name), before = next(turns), tally["kills"]
        tally["runs"] += 1
        with tempfile.TemporaryDirectory() as folder, store_location(name, Path(folder)) as location:
            trial = Trial(kind, location, Path(folder, "ledger"), random.Random(f"{seed} {tally['runs']}"), tally)
            try:
                found = await trial.play(min(kills, before + max(kills // 6, 1)))
            except JourneymanError as error:
                found = [f"the run is unreadable: {error}"]
            finally:
                await trial.store.close()
        problems += [f"run {tally['runs']} ({kind}, {name}): {problem}" for problem in found]
        by_store[name] += tally["kills"] - before
    return {"seed": seed, **tally, "kills by store": by_store, "problems": problems}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    report = asyncio.run(measure(options.kills, options.seed))
    print(json.dumps(report, indent=2))
    return 1 if report["problems"] else 0


if __name__ == "__main__":
    sys.exit(main())
