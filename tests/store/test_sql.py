import asyncio
import socket
import sqlite3
import threading
from contextlib import closing

import pytest
import sqlalchemy as sa

from agent.errors import InputError, RunBusyError, StoreError
from agent.store import database, sql_rows
from agent.store.sql import SqlStore
from tests.support.postgres import Relay, postgres_url, store_location

A, B = ['{"type":"a"}'], ['{"type":"b"}']


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, tmp_path):
    with store_location(request.param, tmp_path) as url:
        yield url


async def test_a_driver_that_was_taken_over_cannot_append(url):
    store = SqlStore(url)
    old = await store.create("r", A)
    new = await SqlStore(url).acquire("r", force=True)
    assert new.epoch == old.epoch + 1
    for lines in (B, []):
        with pytest.raises(RunBusyError, match="taken over"):
            await old.append(lines)
    await old.release()
    assert await store.is_driven("r")
    await new.append(A)
    assert await store.read("r") == [{"type": "a"}] * 2


async def test_commits_wait_for_the_disk(url):
    is_sqlite = url.startswith("sqlite")
    store = SqlStore(url if is_sqlite else f"{url}?options=-csynchronous_commit%3Doff")
    query, expected = ("PRAGMA synchronous", 2) if is_sqlite else ("SHOW synchronous_commit", "on")
    assert await store._run(lambda db: db.sql.exec_driver_sql(query).scalar()) == expected


async def test_a_cancelled_acquire_leaves_the_run_free(url):
    store = SqlStore(url)
    await (await store.create("r", A)).release()
    for pause in range(12):
        attempt = asyncio.create_task(store.acquire("r"))
        await asyncio.sleep(pause / 2000)
        if not attempt.cancel():
            await attempt.result().release()
        await asyncio.wait([attempt])
        assert not await store.is_driven("r")


async def test_a_lost_connection_ends_the_lease_and_the_store_recovers():
    with postgres_url() as url, Relay(url) as relay:
        store = SqlStore(relay.url.replace("postgresql://", "postgres://"))
        lease = await store.create("r", A)
        relay.go_down()
        with pytest.raises(StoreError, match="Cannot use the database") as raised:
            await lease.append(B)
        assert relay.password not in str(raised.value) and "\n" not in str(raised.value)
        with pytest.raises(StoreError):
            await store.read("r")
        relay.is_up = True
        with pytest.raises(StoreError):
            await lease.append(B)
        await lease.release()
        await (await store.acquire("r")).release()
        relay.go_down()  # a restart while the store is idle goes unnoticed
        relay.is_up = True
        assert await store.read("r") == [{"type": "a"}]


async def test_a_server_that_refuses_or_never_answers_is_an_error(monkeypatch):
    monkeypatch.setitem(database.POSTGRES_DEFAULTS, "connect_timeout", "2")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        store = SqlStore(f"postgresql://me:hunter2-x@127.0.0.1:{silent.getsockname()[1]}/db?password=hunter2-x")
        with pytest.raises(StoreError, match="timeout") as timed_out:
            await store.init()
    with pytest.raises(StoreError, match="refused") as refused:
        await store.init()
    assert "hunter2" not in f"{timed_out.value}{refused.value}"


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("mysql://me:hunter2@127.0.0.1/db", "cannot be kept in 'mysql'"),
        ("sqlite://", "needs a file"),
        ("sqlite:///:memory:", "needs a file"),
        ("postgresql://me:hunter2@127.0.0.1:port/db", "cannot be read"),
        ("postgresql://me:a@hunter2@127.0.0.1/db", "%40"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, message):
    with pytest.raises(InputError, match=message) as raised:
        SqlStore(url)
    assert "hunter2" not in str(raised.value)


async def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    (path := tmp_path / "notes.db").write_text("my notes\n" * 100)
    with pytest.raises(StoreError, match="not a database"):
        await SqlStore(f"sqlite:///{path}").init()
    assert path.read_text() == "my notes\n" * 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("UPDATE journeyman_schema SET version = version + 1", "newer Journeyman"),
        ("UPDATE journeyman_events SET event = '{' WHERE seq = 2", "damaged at event 2"),
        ("DELETE FROM journeyman_events WHERE seq = 2", "damaged at event 2"),
    ],
)
async def test_tables_that_cannot_be_trusted_are_refused(tmp_path, change, message):
    path = tmp_path / "new folder" / "runs.db"
    store = SqlStore(f"sqlite+aiosqlite:///{path}")
    await store.create("r", A + B + A)
    await store.close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(change)
    with pytest.raises(StoreError, match=message):
        await store.acquire("r")


async def test_only_a_revocable_lease_can_be_revoked(url):
    terminal, worker, other = SqlStore(url), SqlStore(url), SqlStore(url)
    worker.revocable = other.revocable = True
    kept = await terminal.create("r", A)
    assert not await other.revoke("r")
    await kept.append(A)
    await kept.release()
    for revoker in (other, worker):  # a worker may be handed a run that an earlier attempt of its own still holds
        lost = await worker.acquire("r")
        assert await revoker.revoke("r")
        assert not await other.is_driven("r")
        for lines in (B, []):
            with pytest.raises(RunBusyError, match="taken over"):
                await lost.append(lines)
    kept = await terminal.acquire("r")
    assert not await other.revoke("r")
    await kept.append(A)
    assert await other.read("r") == [{"type": "a"}] * 3


async def test_a_driver_frozen_inside_a_transaction_holds_up_no_other_run_and_is_taken_over(monkeypatch):
    with postgres_url() as url:
        frozen, other = SqlStore(url), SqlStore(url)
        frozen.revocable = True
        await (await frozen.create("r", A)).release()
        lease, beside = await frozen.acquire("r"), await other.create("s", A)
        is_frozen, thaw, insert = threading.Event(), threading.Event(), sql_rows.insert

        def insert_and_freeze(db, run_id, lines, after):
            insert(db, run_id, lines, after)
            if run_id == "r" and lines:
                is_frozen.set()
                thaw.wait(60)

        monkeypatch.setattr(sql_rows, "insert", insert_and_freeze)
        monkeypatch.setattr(database, "STALLED_SECONDS", 60)
        appending = asyncio.create_task(lease.append(B))
        await asyncio.to_thread(is_frozen.wait)
        revoking = asyncio.create_task(other.revoke("r"))
        for _ in range(5):
            await beside.append(B)
        assert not revoking.done()
        monkeypatch.setattr(database, "STALLED_SECONDS", 0)
        await asyncio.wait_for(revoking, 15)  # sooner than the server's own timeout
        taken = await other.acquire("r")
        thaw.set()
        with pytest.raises(StoreError):
            await appending
        assert taken.history == await other.read("r") == [{"type": "a"}]


async def test_followers_share_queries_and_miss_nothing(url):
    store, writer = SqlStore(url), SqlStore(url)
    names = [f"r{number}" for number in range(50)]
    leases = [await store.create(name, A) for name in names]
    queries, busy = [], threading.Event()
    await store._run(lambda db: sa.event.listen(db.sql, "before_execute", lambda *_: queries.append(1)))
    (await store._connected()).submit(lambda db: busy.wait(60))
    polls = asyncio.gather(*(lease.append([]) for lease in leases), *(store.read(name, after=1) for name in names))
    await asyncio.sleep(0)
    busy.set()
    assert await polls == [[]] * 100
    assert len(queries) == 1

    async def write_and_follow(name, lease):
        await writer.append(name, B, 1, ())
        return await lease.append([]), await store.read(name, after=1)

    assert await asyncio.gather(*map(write_and_follow, names, leases)) == [([{"type": "b"}], [{"type": "b"}])] * 50
    with pytest.raises(InputError, match="no run"):
        await store.read("gone", after=1)
