"""One fault at a time. No worker is presumed dead here, since the heartbeat timeout is an hour."""

import asyncio
import json
import shutil
import signal

import pytest
from temporalio.api.enums.v1 import WorkflowExecutionStatus

from agent.engine import runs
from agent.server.cluster.connection import connect
from agent.server.cluster.workflow import workflow_id
from agent.store.sql import SqlStore
from benchmarks.cluster import client_of, cluster_in, expected_posts, launch_server, outside, request_for, until
from tests.support.temporal import require_programs
from tests.support.terminal import start, tool_step

KEY = "a-temporal-key-0123456789"


class Site:
    def __init__(self, cluster, api):
        self.cluster, self.api = cluster, api
        self.store = SqlStore(cluster.postgres.url)

    async def call(self, method, path, **options):
        async with client_of(self.cluster, "server") as client:
            return await client.request(method, path, **options)

    async def start(self, name):
        body = request_for(name, self.api.url, by_model=False)
        return (await self.call("POST", "/runs", json=body)).raise_for_status().json()["run_id"]

    async def approve(self, run_id, question="go_on"):
        answer = {"id": question, "choice": "approve"}
        (await self.call("POST", f"/runs/{run_id}/answers", json=answer)).raise_for_status()

    async def reaches(self, run_id, status):
        async def settled():
            found = (await self.call("GET", f"/runs/{run_id}")).json()
            is_idle = found["status"] not in ("running", "interrupted") and not await self.store.is_driven(run_id)
            return is_idle and found

        run = await until(settled, status)
        assert run["status"] == status, run
        return run

    async def is_called(self, path, times=1):
        async def called():
            return self.api.paths.count(path) >= times

        await until(called, path)

    def posts_of(self, name):
        return {path: bodies for path, bodies in self.api.posted.items() if path.startswith(f"/{name}/")}

    async def lose_server(self):
        """With its disk."""
        self.cluster.members["server"].process.kill()
        self.cluster.members["server"].process.wait()
        shutil.rmtree(self.cluster.folder / "server")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require_programs()

    async def start_all():
        await cluster.start()
        launch_server(cluster, "server")
        cluster.launch("worker", "worker")
        await cluster.ready()

    with cluster_in(tmp_path_factory.mktemp("cluster"), 3600, TEMPORAL_API_KEY=KEY) as cluster:
        asyncio.run(start_all())
        yield cluster


@pytest.fixture
async def site(cluster):
    with outside() as api:
        yield (site := Site(cluster, api))
        await site.store.close()


async def test_a_run_outlives_temporal_being_away_and_the_server_that_took_it(site):
    cluster = site.cluster
    answered = await site.start("answered")
    await site.reaches(answered, "waiting")
    cluster.temporal.stop()
    new = await site.start("new")
    await site.approve(answered)
    assert "Cannot reach Temporal" in cluster.members["server"].output
    await site.lose_server()
    await cluster.temporal.start()
    cluster.relaunch("server")
    await cluster.ready("server")
    await site.reaches(new, "waiting")
    await site.approve(new)
    for run_id, name in ((new, "new"), (answered, "answered")):
        await site.reaches(run_id, "completed")
        assert site.posts_of(name) == expected_posts(name)
    assert (await site.call("GET", f"/runs/{new}/files/draft.log")).text == "draft of new + for new"
    assert not (cluster.folder / "server" / "outputs").exists()


async def test_a_worker_takes_up_a_run_that_is_resumed_at_the_server(site):
    body = {"workflow": {"steps": [tool_step("read", "read_file", path="absent.txt")]}}
    run_id = (await site.call("POST", "/runs", json=body)).raise_for_status().json()["run_id"]
    await site.reaches(run_id, "failed")
    before = await runs.load_state(site.store, run_id)
    (await site.call("POST", f"/runs/{run_id}/resume")).raise_for_status()
    await site.reaches(run_id, "failed")
    after = await runs.load_state(site.store, run_id)
    assert after.epoch > before.epoch and after.steps["read"].attempt > before.steps["read"].attempt


async def test_a_worker_wakes_a_sleeping_run_and_rejects_at_a_deadline(site):
    ask = {"id": "ok", "type": "approval", "deadline": 1, "on_reject": "continue", "depends_on": ["nap"]}
    body = {"workflow": {"steps": [{"id": "nap", "type": "wait", "seconds": 1}, ask]}}
    run_id = (await site.call("POST", "/runs", json=body)).raise_for_status().json()["run_id"]

    async def has_ended():
        return (await runs.load_state(site.store, run_id)).stopped == "completed"

    await until(has_ended, "its end")
    assert (await site.reaches(run_id, "completed"))["steps"]["ok"]["output"]["expired"]


async def test_a_run_goes_on_when_postgresql_is_back(site):
    site.api.is_open.clear()
    run_id = await site.start("away")
    await site.is_called("/away/look")
    site.cluster.postgres.stop()
    refusal = await site.call("GET", f"/runs/{run_id}")
    assert refusal.status_code == 503
    await site.cluster.members["worker"].until_it_says(f"Run {run_id} will be tried again. Cannot use the database")
    site.api.is_open.set()
    await site.cluster.postgres.start()
    await site.reaches(run_id, "waiting")
    await site.approve(run_id)
    await site.reaches(run_id, "completed")
    assert site.posts_of("away") == expected_posts("away")


async def test_a_worker_that_is_told_to_stop_finishes_its_post_and_hands_the_run_over(site):
    steps = [
        tool_step("send", "http_request", method="POST", url=f"{site.api.url}/stop/send", body="once"),
        tool_step("look", "http_request", ["send"], url=f"{site.api.url}/stop/look"),
    ]
    site.api.is_open.clear()
    run_id = (await site.call("POST", "/runs", json={"workflow": {"steps": steps}})).json()["run_id"]
    await site.is_called("/stop/send")
    worker = site.cluster.members["worker"]
    worker.process.send_signal(signal.SIGTERM)
    await worker.until_it_says("Stopping")
    site.api.is_open.set()
    assert await asyncio.to_thread(worker.process.wait, 60) == 0
    assert f"Run {run_id}: handed over." in worker.output
    assert not list((site.cluster.folder / "worker").glob("storage/work/*"))
    site.cluster.relaunch("worker")
    await site.reaches(run_id, "completed")
    assert site.posts_of("stop") == {"/stop/send": ["once"]}


async def test_a_terminal_answers_a_workers_run_and_keeps_it_while_it_lives(site, tmp_path):
    client = await connect(site.cluster.temporal.address, configured=False)
    run_id = await site.start("mine")
    await site.reaches(run_id, "waiting")
    handle = client.get_workflow_handle(workflow_id(run_id))

    async def holds_no_worker():
        return (await handle.describe()).status == WorkflowExecutionStatus.WORKFLOW_EXECUTION_STATUS_COMPLETED

    async def was_refused_twice():
        return any(attempt.attempt > 2 for attempt in (await handle.describe()).raw_description.pending_activities)

    await until(holds_no_worker, "the workflow to end")
    site.api.is_open.clear()
    words = ("resume", run_id, "--approve", "go_on", "--yes", "--json")
    with start(tmp_path, *words, JOURNEYMAN_STORE=site.cluster.postgres.url) as terminal:
        await site.is_called("/mine/look", times=2)
        await client.start_workflow("run", run_id, id=handle.id, task_queue="journeyman", start_signal="wake")
        await until(was_refused_twice, "a worker to be refused")
        site.api.is_open.set()
        output, errors = await asyncio.to_thread(terminal.communicate)
    assert json.loads(output)["status"] == "completed", errors
    assert site.posts_of("mine") == expected_posts("mine")
    assert (await runs.load_state(site.store, run_id)).epoch == 2
    await until(holds_no_worker, "the workflow to end")
    history = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)
    assert run_id.encode() in history and b"mine" not in history and b"draft" not in history


async def test_temporals_key_reaches_no_journal_and_no_script(site):
    steps = [tool_step("say", "write_file", path="key.log", content=KEY), tool_step("env", "run_shell", command="env")]
    run_id = (await site.call("POST", "/runs", json={"workflow": {"steps": steps}})).json()["run_id"]
    run = await site.reaches(run_id, "completed")
    assert "PATH=" in run["steps"]["env"]["output"] and "TEMPORAL" not in run["steps"]["env"]["output"]
    assert KEY not in json.dumps(await site.store.read(run_id))
