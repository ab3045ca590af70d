"""Servers and workers in folders of their own, on one database and one Temporal."""

from contextlib import chdir

from agent.engine import runs
from agent.server.cluster.connection import connect
from agent.server.cluster.workflow import workflow_id
from agent.store.sql import SqlStore
from benchmarks.cluster import client_of, cluster_in, until
from tests.support.providers import Say, provider_server
from tests.support.temporal import require_programs
from tests.support.terminal import tool_step

ASK = {"id": "ask", "type": "llm", "prompt": "Summarise the private contract."}
LATER = [{"id": "go", "type": "approval"}, ASK | {"depends_on": ["go"]}]


async def test_a_run_reaches_only_a_worker_with_its_folder_or_its_address_and_key(tmp_path):
    require_programs()

    def launch(name, command, model):
        (tmp_path / name).mkdir(exist_ok=True)
        settings = model.env | {"JOURNEYMAN_MODEL": model.spec} if model else {}
        with chdir(tmp_path / name):
            cluster.launch(name, command, *["--port=0"] * (command == "serve"), **settings)

    async def call(server, path, body=None):
        async with client_of(cluster, server) as client:
            return (await client.request("POST" if body else "GET", path, json=body)).raise_for_status().json()

    async def start(server, steps):
        return (await call(server, "/runs", {"workflow": {"steps": steps}}))["run_id"]

    async def reaches(run_id, status):
        async def reached():
            return (run := await call("server", f"/runs/{run_id}"))["status"] == status and run

        return await until(reached, status)

    with (
        provider_server("openai", lambda seen: Say("Done.")) as ours,
        provider_server("openai", lambda seen: Say("Done.")) as theirs,
        cluster_in(tmp_path, 3600, JOURNEYMAN_NO_MEMORY="1") as cluster,
    ):
        await cluster.start()
        launch("server", "serve", ours)
        launch("keyless", "serve", None)
        launch("stranger", "worker", theirs)
        await cluster.ready()
        store, temporal = SqlStore(cluster.postgres.url), await connect(cluster.temporal.address, configured=False)
        private, later = await start("server", [ASK]), await start("server", LATER)
        write = tool_step("write", "write_file", path="a.txt", content="a")
        done = await reaches(await start("keyless", [ASK, write]), "completed")  # it left the model to the workers
        assert done["files"] == ["a.txt"] and "gone" not in str(done["notices"])  # it is in the store
        assert len(theirs.requests) == 1

        assert ours.env["OPENAI_BASE_URL"] in (await reaches(private, "interrupted"))["waits_for"]
        assert (await runs.load_state(store, private)).epoch == 0
        assert len((await temporal.get_workflow_handle(workflow_id(private)).fetch_history()).events) < 20

        launch("own", "worker", ours)
        await reaches(private, "completed")
        await reaches(later, "waiting")
        assert (len(ours.requests), len(theirs.requests)) == (1, 1)

        # The server's folder changes its model's address, and the run follows it to the workers that have that.
        for name in ("server", "own"):
            cluster.members[name].stop()
        launch("server", "serve", theirs)
        await cluster.ready("server")
        await call("server", f"/runs/{later}/answers", {"id": "go", "choice": "approve"})
        await reaches(later, "completed")
        assert (len(ours.requests), len(theirs.requests)) == (1, 2)
        await store.close()
