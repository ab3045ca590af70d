"""A listing's summaries are a cache, which an earlier release may have filled."""

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.journal import Journal
from agent.store.sql import SqlStore


async def test_a_summary_without_a_period_is_made_again(tmp_path):
    store = SqlStore(f"sqlite:///{tmp_path}/runs.db")
    await store.init()
    created = ev.RunCreated(
        format=1, run_id="a", name="Update", kind="workflow", folder=str(tmp_path), parameters={"period": "May 2026"}
    )
    await (await Journal.create(store, created)).release()
    [entry] = await runs.list_runs(store)
    [listed] = await store.newest(1)
    older = {key: value for key, value in listed.summary.items() if key != "period"}
    await store.keep_summaries([listed._replace(summary=older)])
    assert (await store.newest(1))[0].summary == older

    assert await runs.list_runs(store) == [entry] and entry.period == "May 2026"
    await store.close()
