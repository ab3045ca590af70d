"""Tables that bd994f1 wrote: three runs on one input, of which the second waits."""

import asyncio
from pathlib import Path

import pytest

from agent.engine import runs
from agent.errors import StoreError
from agent.store import schema
from tests.support.stores import execute
from tests.support.workflows import Rig

FIXTURES = Path(__file__).parents[1] / "fixtures" / "sql-v1"
TERMS = b"Payment is due in 30 days.\n"
pytestmark = pytest.mark.parametrize("location", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def version_1(location, tmp_path):
    dump = FIXTURES / ("sqlite.sql" if location.startswith("sqlite") else "postgres.sql")
    execute(location, dump.read_text().replace("HOME", str(tmp_path)))


async def test_old_runs_open_in_order_share_their_input_and_resume(location, connect):
    first, *others = await asyncio.gather(*(runs.list_runs(connect()) for _ in range(3)))
    assert others == [first, first]
    assert [(run.name, run.status) for run in first] == [
        ("third", "completed"),
        ("second", "waiting"),
        ("first", "completed"),
    ]
    held = "SELECT (SELECT sum(length(content)) FROM journeyman_blobs), count(*) FROM journeyman_contents"
    assert execute(location, held) == [(0, 1)]
    store, rig = connect(), Rig(location)
    await store.delete(first[0].run_id)
    instance = await rig.resume(await runs.resolve(store, "last"), {"ok": "approve"})
    assert (instance.status, len(rig.sent), rig.calls["echo"]) == ("completed", 1, 0)
    [given] = (await runs.load_state(store, instance.instance_id)).inputs
    assert await store.get_blob(instance.instance_id, given.sha256) == TERMS


async def test_a_migration_that_fails_changes_nothing(location, connect):
    execute(location, "CREATE TABLE journeyman_summaries (taken INTEGER)")
    with pytest.raises(StoreError, match="already exists"):
        await connect().init()
    assert execute(location, "SELECT version FROM journeyman_schema") == [(1,)]
    execute(location, "DROP TABLE journeyman_summaries")
    assert len(await runs.list_runs(connect())) == 3
    assert execute(location, "SELECT version FROM journeyman_schema") == [(schema.VERSION,)]


async def test_an_old_run_whose_time_cannot_be_read_may_be_the_last(location, connect):
    execute(location, """UPDATE journeyman_events SET event = '{' WHERE event LIKE '%"name":"third"%'""")
    with pytest.raises(StoreError, match="started last cannot be told"):
        await runs.resolve(connect(), "last")
