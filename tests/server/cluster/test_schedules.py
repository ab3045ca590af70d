"""A schedule on a real Temporal, with a worker and PostgreSQL."""

import json

from agent.engine import runs
from agent.server.cluster.connection import connect
from agent.store.sql import SqlStore
from benchmarks.cluster import cluster_in, until
from tests.support.desk import writer
from tests.support.monthly import payments
from tests.support.providers import Say, provider_server
from tests.support.temporal import require_programs
from tests.support.terminal import PATIENCE, start


async def test_two_triggers_give_one_run_which_waits_at_its_review(tmp_path):
    require_programs()
    (tmp_path / "exports").mkdir()
    (tmp_path / "flow.json").write_text(json.dumps({"inputs": {"payments": {}}, "steps": [writer()]}))

    def schedule(*words, **variables):
        words = ("schedule", "flow.json", "--every", "month", "--input", "exports", "--workspace", "acme", *words)
        with start(tmp_path, *words, "--json", **settings, **variables) as process:
            out, errors = process.communicate(timeout=PATIENCE)
        assert process.returncode == 0, errors
        assert cluster.postgres.url.split(":")[2].partition("@")[0] not in out + errors  # its password
        return json.loads(out)

    async def trigger():
        before = (await handle.describe()).info.num_actions
        await handle.trigger()

        async def started():
            return (info := (await handle.describe()).info).num_actions > before and info.recent_actions[-1].action

        return await temporal.get_workflow_handle((await until(started, "the start")).workflow_id).result()

    async def waiting():
        return [run for run in await runs.list_runs(store) if run.status == "waiting"]

    with provider_server("openai", lambda seen: Say("All is well.")) as model, cluster_in(tmp_path, 3600) as cluster:
        await cluster.start()
        settings = model.env | {"JOURNEYMAN_MODEL": model.spec}
        cluster.launch("worker", "worker", **settings)
        on_temporal = {"DATABASE_URL": cluster.postgres.url, "JOURNEYMAN_TEMPORAL": cluster.temporal.address}
        made = schedule("--temporal", **on_temporal)
        store, temporal = SqlStore(cluster.postgres.url), await connect(cluster.temporal.address, configured=False)
        handle = temporal.get_schedule_handle(made["name"])
        await handle.pause()
        updated = schedule("--context", "We sell boats.", "--temporal", **on_temporal)
        assert (made["is_new"], updated["is_new"], (await handle.describe()).schedule.state.paused) == (
            True,
            False,
            True,
        )

        await cluster.ready()
        assert await trigger() is None
        payments(tmp_path / "exports" / "payments-2026-09.csv")
        run_id = await trigger()
        await until(waiting, "the review")
        assert await trigger() == run_id and await store.run_ids() == [run_id]
        state = await runs.load_state(store, run_id)
        assert [question.kind for question in state.open_questions.values()] == ["review"]
        assert state.details.workspace == "acme" and "We sell boats." in str(model.requests[0])
        await store.close()
