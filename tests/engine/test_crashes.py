import json
import os
import random
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from agent import Memory, Orchestrator, WorkflowRunner, WorkflowStore
from agent.engine import events as ev
from agent.wiring.parts import open_store
from benchmarks import crash_work as work
from benchmarks.crash_audit import KNOWN, Audit, Ledger, Person, Record, check_ending, check_order
from benchmarks.crash_worker import EMPTY, Drive
from tests.support.postgres import VARIABLE, Cut, CuttingRelay, postgres_url
from tests.support.providers import provider_server

ROOT = Path(__file__).parents[2]


def benchmark(*flags):
    done = subprocess.run([sys.executable, "benchmarks/crash.py", *flags], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return json.loads(done.stdout)


def test_kills_can_be_asked_for_alone():
    report = benchmark("--kills", "2", "--seed", "1")
    assert (report["kills"], sum(report["kills by store"].values())) == (2, 2)
    assert list(report["faults by store"]) == ["kill"]


def test_a_mix_of_faults_repeats_nothing_and_loses_nothing():
    report = benchmark("--trials", "45", "--seed", "1", "--jobs", "2")
    assert (report["trials"], report["problems"]) == (45, [])
    assert report["runs completed"] == report["runs"]
    has_postgres = bool(os.environ.get(VARIABLE))
    assert len(report["trials by store"]) == 2 + has_postgres
    assert len(report["faults by store"]) == 3 + has_postgres
    assert len(report["trials by work"]) == 3


class Finished:
    """A run of the benchmark's work that met no fault, and that its audit has passed."""

    def __init__(self, kind, home):
        self.kind, self.home, self.location = kind, home, str(home / "storage")
        self.memory = Memory(self.location)
        self.ledger = Ledger()
        self.person = Person(self.ledger, random.Random(0))
        self.audit = Audit(kind, self.ledger, self.person)

    async def play(self, model):
        self.memory.add(KNOWN)
        parts = work.registry(self.ledger.enter), WorkflowStore(self.location), model
        if self.kind == "task":
            runner = Orchestrator(*parts, home=self.home, review=True)
        else:
            runner = WorkflowRunner(*parts, outputs=self.home / "outputs")
        definition = {"workflow": work.workflow(), "graph": work.graph(self.ledger.enter)}.get(self.kind)
        instance, _ = await runner.run(definition or work.TASK)
        self.run_id, self.folder = instance.instance_id, instance.folder
        while answers := self.person.answers(await self.record()):
            for question, answer in answers.items():
                await runner.answer(self.run_id, question, *answer)
            instance, _ = await runner.resume(self.run_id, definition)
        assert (instance.status, await self.problems()) == ("completed", [])

    async def record(self):
        return await Record.read(open_store(self.location), self.run_id, self.memory)

    async def problems(self, drive=None, **changes):
        return self.audit.check(drive or Drive(), replace(await self.record(), **changes))


@pytest.fixture
def finished(tmp_path, monkeypatch):
    async def play(kind):
        run = Finished(kind, tmp_path)
        with provider_server("openai", partial(work.respond, run.ledger.enter)) as server:
            for name, value in server.env.items():
                monkeypatch.setenv(name, value)
            await run.play(server.spec)
        return run

    return play


async def test_the_audit_notices_a_call_that_is_made_again(finished):
    run = await finished("workflow")
    run.ledger.enter("send:last")
    assert await run.problems() == [
        "send:last was on record and was made again",
        "send:last happened 2 times with 0 approved repeats",
        "the last call of send:last is not on record",
    ]


async def test_the_audit_notices_a_repeat_whose_yes_is_not_on_record(finished):
    run = await finished("graph")
    run.ledger["pay:2"].insert(0, work.new_receipt())
    run.person.repeats["pay.2"] = "pay:2"
    assert await run.problems() == ["pay:2 happened 2 times with 0 approved repeats"]


async def test_the_audit_notices_finished_work_that_was_redone_and_never_seen_on_record(finished):
    run = await finished("graph")
    run.ledger["count:2"].insert(0, work.new_receipt())
    run.ledger.order.insert(run.ledger.order.index("pay:2") + 1, "count:2")
    assert await run.problems() == ["count:2 was made after pay:2, which builds on it"]


async def test_the_audit_notices_a_journal_that_shrinks_or_swells(finished):
    run = await finished("workflow")
    events = (await run.record()).events
    assert await run.problems(events=events + events[-1:] * 300) == [
        f"the journal has grown to {len(events) + 300} events"
    ]
    assert await run.problems() == ["events that were on record are gone or changed"]


async def test_the_audit_notices_what_was_acknowledged_and_not_kept(finished):
    run = await finished("workflow")
    run.person.said["other"] = "approve", None
    answer, status = await run.problems(Drive(answered=["sign", "other"], returned=(run.run_id, "waiting")))
    assert answer == "the answer to other was acknowledged and is not on record"
    assert status.startswith("the worker was told")


async def test_the_audit_notices_lost_and_cut_files(finished):
    run = await finished("graph")
    (run.folder / "lap-1.log").unlink()
    os.truncate(run.folder / "lap-2.log", 100)
    copies = (await run.record()).copies | {"lap-3.log": None}
    assert await run.problems(copies=copies) == [
        "lap-1.log is on record and is gone",
        "lap-2.log is not as it was recorded",
        "the store has no copy of lap-3.log",
        "lap-3.log is wrong",
    ]


async def test_the_audit_notices_a_skipped_review_and_lost_memory(finished):
    run = await finished("task")
    events = (await run.record()).events
    last_review = [event for event in events if isinstance(event, ev.QuestionAsked)][-1]
    skipped = await run.problems(events=[event for event in events if event is not last_review])
    assert "the revision was not followed by exactly one review" in skipped
    await run.problems()
    for entry in run.memory.entries(["preference", "note"]):
        run.memory.forget(entry.id)
    known, preference = await run.problems()
    assert known == "memory has lost what it held before the run"
    assert preference.startswith(f"memory lacks '{work.PREFERENCE}'")


async def test_the_audit_notices_runs_in_the_wrong_order(tmp_path):
    runner = WorkflowRunner(store=WorkflowStore(str(tmp_path)))
    first, second = [(await runner.run(EMPTY))[0].instance_id for _ in range(2)]
    store = open_store(str(tmp_path))
    assert await check_order(store, {first: "waiting", second: "waiting"}) == []
    listing, last = await check_order(store, {second: "waiting", first: "waiting"})
    assert listing.startswith("the runs are listed as")
    assert last == "`last` is not the run that was started last"


@pytest.mark.parametrize(
    ("drive", "problem"),
    [
        (Drive(1, {"disk": "in a blob"}, printed="Traceback (most recent call last):"), "printed a traceback"),
        (Drive(1, {"clock": "between drives"}, printed="It was still going"), "exited with status 1"),
        (Drive(0, {"clock": "between drives"}, error="Cannot use the database"), "an error with no fault"),
    ],
)
def test_the_audit_notices_a_bad_ending(drive, problem):
    (found,) = check_ending(drive)
    assert problem in found


@pytest.mark.parametrize(("cut", "rows"), [(Cut("commit", 1), 1), (Cut("commit", 2), 2), (Cut("request", 1), 0)])
def test_a_connection_is_cut_before_the_server_acts_or_after_it_has_committed(cut, rows):
    with postgres_url() as url:
        import psycopg

        with psycopg.connect(url, autocommit=True) as direct, CuttingRelay(url, cut) as relay:
            direct.execute("CREATE TABLE sent (number int)")
            acknowledged = 0
            with suppress(psycopg.OperationalError), psycopg.connect(relay.url, sslmode="disable") as connection:
                for statement in ("SELECT 1", "INSERT INTO sent VALUES (1)") * 3:
                    connection.execute(statement)
                    connection.commit()
                    acknowledged += statement.startswith("INSERT")
            relay.wait_for_server()
            assert relay.has_cut
            assert direct.execute("SELECT count(*) FROM sent").fetchone() == (rows,)
            assert acknowledged == max(rows - 1, 0)
