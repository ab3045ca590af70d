"""A server wakes runs when their time has come, wherever they were put to sleep."""

import asyncio
import json

from agent import ToolRegistry, WorkflowRunner, WorkflowStore
from agent.engine.workflow_file import parse_workflow
from tests.server.test_restarts import home  # noqa: F401
from tests.support.service import serving
from tests.support.terminal import eventually, start, tool_step

NAP = {"id": "nap", "type": "wait", "seconds": 1}
FAR, THEN = {"id": "nap", "type": "wait", "until": "2100-01-01T00:00Z"}, 4102444800


def terminal(folder, *words):
    return start(folder, *words, "--home", folder).communicate()[0]


def test_a_terminals_run_is_woken_and_goes_on_after_its_server_is_killed(home):  # noqa: F811
    (home / "flow.json").write_text(json.dumps({"steps": [NAP, tool_step("after", "gate", ["nap"], name="woken")]}))
    with serving(home) as server:
        run_id = json.loads(terminal(home, "run", "--workflow", "flow.json", "--json"))["run_id"]
        eventually((home / "woken.reached").exists)
        server.process.kill()
    (home / "woken.open").touch()
    with serving(home) as server:
        assert server.settled(run_id)["status"] == "completed"
    assert (home / "storage" / "runs" / run_id / "journal.jsonl").read_text().count('"step_woken"') == 1


def test_a_programs_run_is_left_as_it_is_and_a_deadline_passes(shared, monkeypatch):
    def refund() -> str:
        return "Refunded"

    monkeypatch.chdir(shared.home)
    runner = WorkflowRunner(ToolRegistry([refund]), WorkflowStore(shared.home / "storage"))
    run, _ = asyncio.run(runner.run(parse_workflow({"steps": [NAP, tool_step("pay", "refund", ["nap"])]})))
    log, said = shared.home / "storage" / "logs" / "journeyman.jsonl", f"Run {run.instance_id} is not driven here"
    eventually(lambda: log.exists() and said in log.read_text())
    ask = {"id": "ok", "type": "approval", "deadline": 1, "on_reject": "continue"}
    ignored = shared.server.start(workflow={"steps": [ask]})
    eventually(lambda: shared.server.run(ignored)["status"] == "completed")
    assert shared.server.run(ignored)["steps"]["ok"]["output"]["expired"]
    assert "tools or nodes" in shared.server.run(run.instance_id)["waits_for"] and log.read_text().count(said) == 1
    assert asyncio.run(runner.resume(run.instance_id, retry_failed=False))[0].status == "completed"


def test_sleeps_and_deadlines_are_shown(shared, api):
    asleep = api.start(workflow={"name": "Asleep", "steps": [FAR]})
    asking = api.start(workflow={"steps": [{"id": "ok", "type": "approval", "deadline": 86_400}]})
    run = api.settled(asleep)
    assert (run["status"], run["wakes_at"], run["is_sleeping"], run["questions"]) == ("waiting", THEN, True, [])
    assert "With no answer by" in api.settled(asking)["questions"][0]["card"]["deadline"]

    def listed(**query):
        return {run["run_id"]: run for run in api.client.get("/runs", params={"status": "waiting", **query}).json()}

    assert (listed()[asleep]["wakes_at"], listed()[asking]["is_sleeping"]) == (THEN, False)
    assert listed(sleeping=False).keys() & {asleep, asking} == {asking}
    assert "sleeping" in api.client.post(f"/runs/{asleep}/resume").json()["detail"]
    assert "With no answer by" in api.client.get(f"/page/runs/{asking}").text
    assert "Asleep (sleeps until 2" in terminal(shared.home, "runs")
