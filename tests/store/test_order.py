"""Runs are in the order in which they were started, and finding some does not read the others."""

import asyncio
import shutil
import time
from pathlib import Path

import pytest

from agent.engine import codec, runs
from agent.engine import events as ev
from agent.engine.secrets import Redactor
from agent.errors import StoreError
from agent.store import file_notes, file_order, stamps
from tests.support.stores import LASTING, damage

V1 = Path(__file__).parents[1] / "fixtures" / "storage-v1" / "storage"
only_files = pytest.mark.parametrize("location", ["files"], indirect=True)


async def add(store, run_id, status="completed"):
    created = ev.RunCreated(ts=time.time(), format=ev.FORMAT, run_id=run_id, name=run_id, kind="workflow", folder="x")
    last = ev.RunCancelled() if status == "cancelled" else ev.DriverStopped(status=status)
    events = [created, ev.DriverStarted(epoch=1), last]
    await (await store.create(run_id, await codec.encode(events, store, run_id, Redactor()))).release()


async def listed(store, **options):
    return [entry.run_id for entry in await runs.list_runs(store, **options)]


def lose_indexes(location):
    for path in Path(location).rglob("*.json") if location and "://" not in location else ():
        if path.name in (file_order.INDEX, file_notes.ENDINGS, file_notes.SUMMARY):
            path.unlink()


def set_clock(monkeypatch, seconds):
    monkeypatch.setattr(time, "time", lambda: seconds)
    monkeypatch.setattr(time, "time_ns", lambda: int(seconds * 1e9))


async def test_a_clock_that_is_set_back_changes_no_order(location, connect, monkeypatch):
    now, watcher = time.time(), connect()
    for name, offset in (("c", 9e6), ("a", 0), ("d", -9e6), ("b", -9e6)):
        set_clock(monkeypatch, now + offset)
        await add(connect(), name)
        assert await runs.resolve(watcher, "last") == name
    lose_indexes(location)
    assert await listed(connect()) == ["b", "d", "a", "c"]
    await connect().delete("b")
    assert await runs.resolve(watcher, "last") == "d"


@pytest.mark.parametrize("location", LASTING, indirect=True)
@pytest.mark.parametrize("position", [1, 2, 3])
@pytest.mark.parametrize("keeps_indexes", [True, False])
async def test_last_never_passes_over_a_damaged_run(location, connect, position, keeps_indexes):
    for name in ("old", "new"):
        await add(connect(), name)
    await listed(connect())
    damage(location, "new", position)
    if not keeps_indexes:
        lose_indexes(location)
    store = connect()
    with pytest.raises(StoreError, match=r"new.* is damaged"):
        await runs.load_state(store, await runs.resolve(store, "last"))
    assert [entry.status for entry in await runs.list_runs(store)] == ["damaged", "completed"]
    await add(connect(), "next")
    assert await runs.resolve(connect(), "last") == "next"


@only_files
@pytest.mark.parametrize(
    "lose", [Path.unlink, lambda path: path.write_bytes(b""), lambda path: path.rename(f"{path}~")]
)
async def test_last_never_passes_over_a_run_that_has_lost_its_journal(location, connect, lose):
    for name in ("old", "new"):
        await add(connect(), name)
    lose(Path(location, "runs/new/journal.jsonl"))
    lose_indexes(location)
    with pytest.raises(StoreError, match="run new is damaged"):
        await runs.resolve(connect(), "last")
    assert [entry.status for entry in await runs.list_runs(connect())] == ["damaged", "completed"]
    await connect().delete("new")
    assert await runs.resolve(connect(), "last") == "old"


@only_files
async def test_what_is_no_run_and_a_damaged_index_are_passed_over(location, connect):
    for name in ("old", "new"):
        await add(connect(), name)
    killed = connect()
    await killed.put_blob("unborn", b"input")
    await killed.close()
    shutil.copytree(Path(location, "runs/new"), Path(location, "runs/new copy"))
    Path(location, "runs/notes").write_text("mine")
    assert await listed(connect()) == ["new", "old"]
    index = Path(location, file_order.INDEX)
    index.write_bytes(index.read_bytes().replace(b'"old":1', b'"old":3'))
    assert await listed(connect()) == ["new", "old"]


@only_files
async def test_runs_of_format_1_go_by_their_times_and_come_before_new_ones(location, connect, monkeypatch):
    shutil.copytree(V1, location)
    old = await runs.list_runs(connect())
    assert len(old) == 4 and [entry.created for entry in old] == sorted((entry.created for entry in old), reverse=True)
    set_clock(monkeypatch, 1000.0)
    await add(connect(), "new")
    lose_indexes(location)
    assert await listed(connect()) == ["new", *(entry.run_id for entry in old)]


async def test_pages_and_settled_runs(connect, monkeypatch):
    monkeypatch.setattr(runs, "LARGEST_PAGE", 2)
    store, statuses = connect(), ["failed", "completed", "interrupted", "cancelled", "completed", "failed", "completed"]
    for number, status in enumerate(statuses):
        await add(store, f"r{number}", status)
    assert [entry.status for entry in await runs.list_runs(store)] == statuses[::-1]
    assert await listed(store, limit=3) == ["r6", "r5", "r4"]
    assert await listed(store, settled=runs.FINISHED) == ["r5", "r2", "r0"]
    await connect().append("r1", ['{"type":"driver_started","epoch":2}'], 3, ())
    assert await runs.ids_of_runs(store, (*runs.FINISHED, "failed")) == ["r2", "r1"]


@pytest.mark.parametrize("location", LASTING, indirect=True)
async def test_only_the_journals_that_are_wanted_and_have_changed_are_read(connect, monkeypatch):
    writer = connect()
    for number in range(30):
        await add(writer, f"r{number}", "completed" if number else "failed")
    await asyncio.sleep(stamps.TICK_NS / 1e9)  # until then, a file's time does not show that it is unchanged
    read, load_state, read_ends = [], runs.load_state, file_notes.read_ends
    monkeypatch.setattr(runs, "load_state", lambda store, run_id: read.append(run_id) or load_state(store, run_id))
    assert await runs.resolve(connect(), "last") == "r29" and read == []
    assert await listed(connect(), settled=runs.FINISHED) == read == ["r0"]
    await listed(connect(), limit=runs.SMALLEST_PAGE)
    assert len(read) == 1 + runs.SMALLEST_PAGE

    read.clear()
    monkeypatch.setattr(file_notes, "read_ends", lambda path: read.append(path) or read_ends(path))
    await listed(connect(), limit=runs.SMALLEST_PAGE)
    assert await listed(connect(), settled=runs.FINISHED) == ["r0"] and read == []
    await runs.cancel(writer, "r0")
    assert await listed(connect(), settled=runs.FINISHED) == []
