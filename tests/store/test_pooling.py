"""PostgreSQL through a real PgBouncer."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from agent.errors import RunBusyError, StoreError
from agent.server.cluster.programs import free_port
from agent.store.sql import SqlStore
from tests.support.postgres import postgres_url
from tests.support.stores import execute, lines

PROGRAM = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
SETTINGS = """
[databases]
{url.database} = host={url.host} port={port} user={url.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {own_port}
unix_socket_dir =
auth_type = any
"""


@contextmanager
def pgbouncer(**settings):
    if not PROGRAM and not os.environ.get("JOURNEYMAN_TEST_POOLER"):
        pytest.skip("install pgbouncer")
    with postgres_url() as direct, tempfile.TemporaryDirectory() as folder:
        own_port = free_port()
        url, config = sa.make_url(direct), Path(folder, "pgbouncer.ini")
        password = f"password={url.password}" if url.password else ""
        text = SETTINGS.format(url=url, port=url.port or 5432, password=password, own_port=own_port)
        config.write_text(text + "".join(f"{name} = {value}\n" for name, value in settings.items()))
        Path(folder).chmod(0o755)
        user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([PROGRAM, config], stderr=subprocess.PIPE, user=user) as pooler:
            try:
                assert any(b"process up" in line for line in pooler.stderr)
                yield url.set(host="127.0.0.1", port=own_port).render_as_string(hide_password=False), direct
            finally:
                pooler.kill()


@pytest.mark.parametrize(
    "settings",
    [
        {"pool_mode": "transaction"},
        {"pool_mode": "transaction", "default_pool_size": 1},
        {"pool_mode": "transaction", "server_round_robin": 1, "min_pool_size": 4},
    ],
)
async def test_a_pooler_that_shares_sessions_is_refused_before_anything_is_written(settings):
    with pgbouncer(**settings) as (pooled, direct):
        for _ in range(3):  # with no server connection yet, and with some
            with pytest.raises(StoreError, match=r"PgBouncer.*pool_mode = session"):
                await SqlStore(pooled).create("r", lines("a"))
        assert execute(direct, "SELECT tablename FROM pg_tables WHERE tablename LIKE 'journeyman%'") == []


async def test_a_pooler_in_statement_mode_names_the_cause_itself():
    with pgbouncer(pool_mode="statement") as (pooled, _), pytest.raises(StoreError, match="statement pooling mode"):
        await SqlStore(pooled).init()


async def test_a_pooler_in_session_mode_keeps_one_driver_to_a_run():
    with pgbouncer(pool_mode="session", default_pool_size=2) as (pooled, _):
        store, other = SqlStore(pooled), SqlStore(pooled)
        lease = await store.create("r", lines("a"))
        with pytest.raises(RunBusyError):
            await other.acquire("r")
        await lease.release()
        await other.acquire("r")
        await store.close()
        await other.close()
