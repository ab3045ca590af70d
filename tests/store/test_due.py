"""The index of due runs: it may name a run that has nothing to do, and never misses one that has."""

import math
import shutil
from pathlib import Path

import pytest

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.journal import Journal
from agent.engine.lookout import Lookout
from agent.store.files import FileStore
from tests.support.stores import LASTING, execute, lines

FIXTURES = Path(__file__).parents[1] / "fixtures" / "sql-v2"
THEN = 4102444800.0  # the year 2100
BEGUN = [ev.StepsAdded(steps=[{"id": "a", "type": "approval"}]), ev.DriverStarted(epoch=1), ev.StepStarted(step="a")]
ASKS = [
    ev.QuestionAsked(id="q", step="a", kind="approval", text="?", choices=["approve", "reject"]),
    ev.StepWaited(step="a", question="q"),
]
SLEEPS = [ev.StepWaited(step="a", until=THEN)]


async def begin(store, run_id, waits):
    await store.init()
    created = ev.RunCreated(format=ev.FORMAT, run_id=run_id, name=run_id, kind="workflow", folder="unused")
    return await Journal.create(store, created, *BEGUN, *waits)


async def stop(journal):
    journal.emit(ev.DriverStopped(status="waiting", wakes_at=journal.state.wakes_at))
    journal.finish()
    await journal.write_until_finished(lambda durable: None)
    await journal.release()


async def found(store):
    return {state.created.name async for state in Lookout(store).found()}


async def test_a_run_is_due_from_its_moment_until_it_is_cancelled_or_deleted(connect):
    watcher, writer = connect(), connect()
    await watcher.init()
    assert await watcher.due(math.inf) == {}
    for name in ("kept", "cancelled", "deleted"):
        await stop(await begin(writer, name, SLEEPS))
    await stop(await begin(writer, "asks", ASKS))
    assert await watcher.due(THEN - 1) == {}
    assert set(await watcher.due(THEN)) == {"kept", "cancelled", "deleted"}
    await runs.cancel(writer, "cancelled")
    await writer.delete("deleted")
    await runs.remark(writer, "kept", "No hurry.")
    await runs.answer(writer, "asks", {"q": ("approve", None)})
    assert (list(await watcher.due(THEN - 1)), list(await watcher.due(THEN))) == (["asks"], ["kept", "asks"])
    if isinstance(watcher, FileStore):
        assert len(list(Path(watcher.path, "due").glob("*/*"))) == 2


async def test_an_answer_that_crosses_with_a_drivers_stop_keeps_the_run_due(connect):
    store = connect()
    journal = await begin(store, "before", ASKS)
    await runs.answer(store, "before", {"q": ("approve", None)})
    await stop(journal)
    await stop(journal := await begin(store, "after", ASKS))
    await runs.answer(store, "after", {"q": ("approve", None)})
    await runs.settle(store, journal.state)  # the driver's own, had it been slow
    assert await found(store) == {"before", "after"}


async def test_a_drivers_write_makes_its_run_due_whoever_settled_it(connect):
    store = connect()
    await store.init()
    lease = await store.create("a", lines("one"))
    assert list(await store.due(0)) == ["a"]
    await connect().settle("a", 1, None)
    assert await store.due(math.inf) == {}
    await lease.append(lines("two"))
    assert list(await store.due(0)) == ["a"]
    await lease.release()


async def test_a_run_whose_driver_died_as_it_fell_asleep_is_read_once_and_keeps_its_time(connect):
    store = connect()
    await (await begin(store, "a", SLEEPS)).release()
    assert list(await store.due(0)) == ["a"]
    assert await found(store) == set()
    assert (await store.due(THEN - 1), list(await store.due(THEN))) == ({}, ["a"])


@pytest.mark.parametrize("location", ["files"], indirect=True)
@pytest.mark.parametrize("lost", ["due", "due/[0-9]*"])
async def test_a_folder_whose_index_is_lost_or_lacks_runs_gets_it_back(location, connect, lost):
    store = connect()
    for name, waits in {"sleeps": SLEEPS, "asks": ASKS, "answered": ASKS}.items():
        await stop(await begin(store, name, waits))
    await runs.answer(store, "answered", {"q": ("approve", None)})
    for folder in Path(location).glob(lost):
        shutil.rmtree(folder)
    store = connect()
    assert await found(store) == {"answered"}
    assert (list(await store.due(THEN - 1)), list(await store.due(THEN))) == (["answered"], ["sleeps", "answered"])


@pytest.mark.parametrize("location", LASTING[1:], indirect=True)
async def test_tables_of_version_2_open_whole_and_their_runs_become_due(location, connect):
    execute(location, (FIXTURES / ("sqlite.sql" if location.startswith("sqlite") else "postgres.sql")).read_text())
    store = connect()
    listed = await runs.list_runs(store)
    assert [run.status for run in listed] == ["waiting", "interrupted", "waiting", "cancelled", "completed"]
    names = {run.run_id: run.name for run in listed}

    async def due(now):
        return {names[run_id] for run_id in await store.due(now)}

    assert await due(0) == {"asking", "answered", "sleeping"}
    assert await found(store) == {"answered"}
    assert (await due(THEN - 1), await due(THEN)) == ({"answered"}, {"answered", "sleeping"})
