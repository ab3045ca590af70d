import base64
import json
import os
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

from agent.server import schemas
from tests.support import plans
from tests.support.coding_team import Team, change, plan
from tests.support.providers import BadKey, Say
from tests.support.terminal import eventually, start, terminal, tool_step, workflow

SALES = "region,amount\nnorth,120\nsouth,80\n"
TOTAL = tool_step("total", "query_data", ["go"], sql="select sum(amount) as total from sales")
PAUSE = {"id": "go", "type": "approval", "prompt": "Go on?"}
NOTE = tool_step("note", "write_file", ["go"], path="note.txt", content="Approved")


def command(shared, *words):
    process = start(shared.folder, *words, "--json")
    printed, _ = process.communicate()
    return process.returncode, json.loads(printed)


def test_a_workflow_works_on_the_stores_copy_of_an_upload(shared, api):
    file = {"name": "q3/export.csv", "content_base64": base64.b64encode(SALES.encode()).decode(), "role": "sales"}
    run_id = api.start(workflow={"name": "sum", "inputs": {"sales": {}}, "steps": [PAUSE, TOTAL]}, files=[file])
    run = schemas.Run.model_validate(api.settled(run_id))
    assert (run.status, run.name, run.kind, run.questions[0].text) == ("waiting", "sum", "workflow", "Go on?")
    shutil.rmtree(shared.home / "storage" / "uploads" / run_id)
    assert api.answer(run_id, "go", "approve").status_code == 200
    assert api.settled(run_id)["steps"]["total"]["output"]["rows"] == [[200]]


def test_a_form_takes_a_workflow_file_inputs_and_parameters(api):
    flow = "steps:\n  - {id: a, type: tool, tool: read_file, inputs: {path: '{{parameters.name}}'}}\n"
    parts = [("workflow", ("flow.yaml", flow)), ("files", ("a.txt", "First")), ("notes", ("b.txt", "Second"))]
    reply = api.client.post("/runs", data={"parameters": '{"name": "b.txt"}', "auto_plan": "true"}, files=parts)
    assert api.settled(reply.json()["run_id"])["answer"] == "Second"


def test_a_refused_run_leaves_no_upload_behind(shared, api):
    before = set((shared.home / "storage" / "uploads").glob("*"))
    files = [{"name": "a.txt", "content": "One"}, {"name": "a.txt/b", "content": "Two"}]
    assert api.client.post("/runs", json={"task": "Read them", "files": files}).status_code == 422
    assert set((shared.home / "storage" / "uploads").glob("*")) == before


def test_a_model_step_runs_and_is_listed(api):
    run = api.settled(run_id := api.start(workflow={"steps": [{"id": "a", "type": "llm", "prompt": "Say done."}]}))
    assert (run["status"], run["answer"], run["usage"]["model_calls"]) == ("completed", "Done.", 1)
    [entry] = api.client.get("/runs", params={"status": "completed", "limit": 1}).json()
    assert schemas.RunEntry.model_validate(entry).run_id == run_id
    assert api.client.get("/runs", params={"project": "/nowhere"}).json() == []
    assert api.client.post(f"/runs/{run_id}/cancel").status_code == 409


def test_a_task_takes_a_schema(shared, api, monkeypatch):
    def respond(seen):
        if plans.is_planning(seen):
            return plans.plan(plans.llm("count", tools=[]))
        return Say('{"value": 12, "doubt": null}' if '{"type":"integer"}' in seen.text else "{}")

    monkeypatch.setattr(shared.model, "respond", respond)
    form = {"task": "Count the moons", "auto_plan": "true"}
    reply = api.client.post("/runs", data=form, files={"output_schema": ("schema.json", '{"type": "integer"}')})
    run = schemas.Run.model_validate(api.settled(reply.json()["run_id"]))
    assert (run.data, run.doubt) == (12, "No result or input of this run supports 12.")
    refused = api.client.post("/runs", json={"task": "Count", "output_schema": {"$ref": "other.json"}})
    assert refused.status_code == 422 and "never fetched" in refused.json()["detail"]


def test_a_failed_run_is_resumed_without_its_finished_steps(shared, api, monkeypatch):
    monkeypatch.setattr(shared.model, "respond", lambda seen: BadKey())
    greet = {"id": "greet", "type": "llm", "prompt": "Say hello.", "depends_on": ["note"]}
    run_id = api.start(workflow={"steps": [PAUSE, NOTE, greet]})

    def resume():
        return api.client.post(f"/runs/{run_id}/resume")

    api.settled(run_id)
    assert resume().status_code == 409 and "waiting for an answer" in resume().json()["detail"]
    api.answer(run_id, "go", "approve")
    assert api.settled(run_id)["status"] == "failed"
    monkeypatch.setattr(shared.model, "respond", lambda seen: Say("Hello."))
    with ThreadPoolExecutor(4) as pool:
        codes = {reply.status_code for reply in pool.map(lambda _: resume(), range(4))}
    assert 200 in codes and codes <= {200, 409}
    assert api.settled(run_id)["status"] == "completed"
    with api.socket(f"/runs/{run_id}/stream") as socket:
        events = [json.loads(message) for message in socket]
    assert [event["step"] for event in events if event["type"] == "step_retried"] == ["greet"]
    assert [event["step"] for event in events if event["type"] == "step_started"].count("note") == 1
    assert "it is completed" in resume().json()["detail"]


def test_a_resume_does_not_overrule_a_rejection(api):
    api.settled(run_id := api.start(workflow={"steps": [PAUSE, NOTE]}))
    api.answer(run_id, "go", "reject")
    assert api.settled(run_id)["status"] == "failed"
    refused = api.client.post(f"/runs/{run_id}/resume")
    assert refused.status_code == 409 and "it is rejected" in refused.json()["detail"]


def test_of_several_answers_at_once_one_stands(api):
    api.settled(run_id := api.start(workflow={"steps": [PAUSE, NOTE]}))
    assert api.answer(run_id, "go", "maybe").status_code == 422
    assert api.answer(run_id, "other", "approve").status_code == 404
    assert api.answer("0" * 12, "go", "approve").status_code == 404
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda _: api.answer(run_id, "go", "approve").status_code, range(4))
    assert sorted(replies) == [200, 409, 409, 409]
    assert api.settled(run_id)["files"] == ["note.txt"]


def test_cancelling_stops_a_step_and_ends_the_stream(api):
    run_id = api.start(workflow={"steps": [tool_step("a", "run_shell", command="sleep 600")]})
    with api.socket(f"/runs/{run_id}/stream") as socket:
        while json.loads(socket.recv())["type"] != "effect_started":
            pass
        assert api.client.post(f"/runs/{run_id}/cancel").json()["status"] == "cancelled"
        assert [json.loads(message)["type"] for message in socket] == ["run_cancelled", "driver_stopped"]


def test_the_terminal_answers_a_servers_run_and_the_stream_follows_it(shared, api):
    seq = api.settled(run_id := api.start(workflow={"steps": [PAUSE, NOTE]}))["seq"]
    with api.socket(f"/runs/{run_id}/stream?after={seq}") as socket:
        assert command(shared, "resume", run_id, "--approve", "go")[0] == 0
        events = [json.loads(message) for message in socket]
    assert [event["seq"] for event in events] == list(range(seq + 1, api.run(run_id)["seq"] + 1))


def test_a_terminals_run_goes_on_in_the_server_which_grants_it_nothing(shared, api):
    read = tool_step("read", "read_file", ["note"], path=str(shared.private.with_name("other.md")))
    status, run = command(shared, "run", "--workflow", workflow(shared.folder, PAUSE, NOTE, read))
    run_id = run["run_id"]
    assert (status, api.answer(run_id, "go", "approve").status_code) == (3, 200)
    run = api.settled(run_id)
    assert (run["files"], [question["kind"] for question in run["questions"]]) == (["note.txt"], ["permission"])
    refused = api.answer(run_id, "read", "approve")
    assert (refused.status_code, "--allow read_file" in refused.text) == (403, True)
    assert api.answer(run_id, "read", "reject").status_code == 200
    assert api.settled(run_id)["status"] == "failed"


def test_a_run_is_found_by_its_workspace(shared, api):
    flow = workflow(shared.folder, PAUSE, name="monthly.json")
    ids = {
        name: command(shared, "run", "--workflow", flow, "--workspace", name)[1]["run_id"] for name in ("kiln", "loom")
    }
    [entry] = api.client.get("/runs", params={"search": "KILN monthly"}).json()
    assert (entry["run_id"], entry["workspace"]) == (ids["kiln"], "kiln")


def test_a_live_terminal_follows_an_answer_given_over_http(shared, api):
    with terminal(shared.folder, "run", "--workflow", workflow(shared.folder, PAUSE, name="live.json")) as shell:
        shell.see("Go on?")
        [run] = eventually(lambda: [r for r in api.client.get("/runs?status=waiting").json() if r["name"] == "live"])
        assert api.answer(run["run_id"], "go", "approve").status_code == 200
        assert shell.exit_status() == 0
    with api.socket(f"/runs/{run['run_id']}/stream") as socket:
        assert [json.loads(message)["type"] for message in socket].count("driver_started") == 1


def workflow_with_a_tool_that_the_server_lacks(shared):
    (shared.folder / "own.py").write_text("def greet() -> str:\n    return 'Hello'\n")
    (config := shared.folder / "user" / ".config" / "journeyman").mkdir(parents=True, exist_ok=True)
    (config / "config.toml").write_text(f"tools = ['{shared.folder}/own.py:greet']")
    return workflow(shared.folder, PAUSE, tool_step("a", "greet", ["go"]))


def test_another_folders_run_with_a_tool_of_its_own_waits_for_that_folder(shared, api):
    run_id = command(shared, "run", "--workflow", workflow_with_a_tool_that_the_server_lacks(shared))[1]["run_id"]
    api.answer(run_id, "go", "approve")
    assert f"started in {shared.folder}," in eventually(lambda: api.run(run_id).get("waits_for"))
    assert api.run(run_id)["status"] == "interrupted"
    assert command(shared, "resume", run_id)[1]["answer"] == "Hello"


def test_a_run_that_needs_a_tool_from_elsewhere_fails_with_the_reason(shared, api):
    flow = workflow_with_a_tool_that_the_server_lacks(shared)
    # It starts in the server's own folder, since a server leaves another folder's run alone if it lacks a tool.
    user = {"HOME": str(shared.folder / "user"), "JOURNEYMAN_HOME": str(shared.home)}
    started = start(shared.home, "run", "--workflow", str(shared.folder / flow), "--json", **user)
    run_id = json.loads(started.communicate()[0])["run_id"]
    api.answer(run_id, "go", "approve")
    assert "needs the tool(s) greet" in api.settled(run_id)["steps"]["go"]["error"]
    assert command(shared, "resume", run_id)[1]["answer"] == "Hello"


def test_a_coding_task_changes_a_served_folder_only_once_it_is_approved(shared, api, monkeypatch):
    (project := shared.project / "app").mkdir()
    (project / "greeting.txt").write_text("Hello\n")
    team = Team([plan(("code", "Say it in French", ["greeting.txt"]))], [change(("greeting.txt", "Hello", "Bonjour"))])
    monkeypatch.setattr(shared.model, "respond", team)
    run = api.settled(run_id := api.start(task="Translate the greeting", project="app", context="It is for Lyon."))
    [review] = run["questions"]
    [changed] = review["data"]["changes"]
    sides = [api.client.get(f"/runs/{run_id}/content/{changed[side]}").text for side in ("before", "after")]
    assert (sides, (project / "greeting.txt").read_text()) == (["Hello\n", "Bonjour\n"], "Hello\n")
    assert [entry["run_id"] for entry in api.client.get("/runs", params={"project": str(project)}).json()] == [run_id]
    assert api.answer(run_id, review["id"], "revise").status_code == 422
    assert api.answer(run_id, review["id"], "approve").status_code == 200
    assert (api.settled(run_id)["status"], (project / "greeting.txt").read_text()) == ("completed", "Bonjour\n")
    assert api.client.post(f"/runs/{run_id}/undo").status_code == 200
    assert (api.settled(run_id)["review"], (project / "greeting.txt").read_text()) == ("undone", "Hello\n")


def test_an_undo_outside_the_served_folders_is_refused_with_a_command_that_finds_the_run(shared, api, tmp_path):
    words = ["code", "Tidy up", "--project", str(tmp_path), "--model", shared.model.spec, "--json"]
    run_id = json.loads(start(shared.folder, *words, **shared.model.env).communicate()[0])["run_id"]
    refused = api.client.post(f"/runs/{run_id}/undo")
    assert refused.status_code == 403
    advised = shlex.split(refused.json()["plain"].partition("journeyman ")[2])
    assert "has nothing to undo" in start(tmp_path, *advised).communicate()[1]


def test_a_tasks_plan_waits_for_approval_unless_the_request_skips_that(shared, api, monkeypatch):
    def respond(seen):
        return plans.plan(plans.llm("reply")) if plans.is_planning(seen) else Say("Hello.")

    monkeypatch.setattr(shared.model, "respond", respond)
    asked, skipped = (api.settled(api.start(task="Greet the board", auto_plan=skip)) for skip in (False, True))
    assert [question["kind"] for question in asked["questions"]] == ["plan"]
    assert (skipped["status"], skipped["answer"]) == ("completed", "Hello.")


def test_a_file_is_listed_whatever_its_name_and_said_to_be_gone_once_it_is(api):
    run = api.settled(api.start(workflow={"steps": [tool_step("w", "write_file", path="tool-output/a", content="a")]}))
    assert (run["files"], run["notices"]) == (["tool-output/a"], [])
    assert "tool-output/a" in api.client.get(f"/page/runs/{run['run_id']}").text.partition("<h2>Files")[2]
    os.unlink(run["outputs"][0])
    assert "now gone" in api.run(run["run_id"])["notices"][0]
