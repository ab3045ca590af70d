import asyncio
import socket
import sqlite3
from contextlib import closing

import pytest

from agent.errors import InputError, RunBusyError, StoreError
from agent.store import database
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
    store = SqlStore(url if is_sqlite else f"{url}%20-csynchronous_commit%3Doff")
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
        ("UPDATE journeyman_schema SET version = 2", "newer Journeyman"),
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
