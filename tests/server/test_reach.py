"""What a request can and cannot get at on the server."""

import json

import pytest

from agent.wiring.records import Records
from tests.support import plans
from tests.support.terminal import tool_step

PAGES = ("a.html", 'in/é "b".svg')


def everything_in(api, run_id):
    run = api.settled(run_id)
    files = [api.client.get(f"/runs/{run_id}/files/{name}").text for name in run["files"]]
    with api.socket(f"/runs/{run_id}/stream") as events:
        return run, "".join([*events, *files])


@pytest.mark.parametrize("name", ["../x", "/tmp/x", "a/../../x", "a\\b", "", ".", "a//b", "a\0b", "a\nb", "é" * 200])
def test_an_uploads_name_cannot_lead_anywhere(api, name):
    reply = api.client.post("/runs", json={"task": "Read it", "files": [{"name": name, "content": "x"}]})
    assert (reply.status_code, "cannot name a file" in reply.text) == (422, True)


def test_no_tool_reads_outside_and_the_run_says_why(shared, api):
    private = str(shared.private)
    Records(shared.home / "storage" / "permissions.json").put(f"read_file {private}", "2026-01-01")
    steps = [
        tool_step("absolute", "read_file", path=private),
        tool_step("relative", "read_file", path="../../../private/vault.md"),
        tool_step("link", "read_file", path=f"{shared.project}/link/vault.md"),
        tool_step("dots", "read_file", path=f"{shared.project}/../private/vault.md"),
        tool_step("search", "search_files", path=str(shared.private.parent), query="vault"),
        tool_step("sql", "query_data", sql=f"select * from read_text('{private}')"),
        tool_step("script", "run_shell", command=f"cat {private}"),
        tool_step("unconfined", "run_shell", command=f"cat {private}", unsandboxed=True),
        tool_step("web", "http_request", url=f"{api.url}/health"),
    ]
    run, seen = everything_in(api, api.start(workflow={"steps": steps}, files=[{"name": "a.csv", "content": "a\n1\n"}]))
    assert {step["status"] for step in run["steps"].values()} == {"failed", "rejected"}
    assert "code is 4711" not in seen
    for name in ("read_file", "search_files", "shell", "http_request"):
        assert any(notice.endswith(f"serve --allow {name}") for notice in run["notices"]), name


def test_a_workflow_cannot_name_a_file_of_the_server(shared, api):
    (inner := shared.private.with_name("flow.json")).write_text('{"steps": [{"id": "a", "type": "approval"}]}')
    read = tool_step("a", "read_file", path="vault.md")
    for workflow in (
        {"steps": [{"id": "a", "type": "subworkflow", "sub_workflow": str(inner)}]},
        str(inner),
        {"inputs": {"data": {"last_used": str(shared.private)}}, "steps": [read]},
    ):
        assert api.client.post("/runs", json={"workflow": workflow}).status_code == 422


def test_a_plan_cannot_produce_a_file_outside_the_runs_folder(shared, api, monkeypatch):
    step = plans.call("a", "write_file", {"path": "a.csv", "content": "a"}, produces=["{{parameters.name}}"])
    monkeypatch.setattr(shared.model, "respond", lambda seen: plans.plan(step))
    before = shared.private.read_text()
    run_id = api.start(task="Do it", parameters={"name": "../../../private/vault.md"}, auto_plan=True)
    assert api.settled(run_id)["status"] == "failed"
    assert "code is 4711" not in everything_in(api, run_id)[1]
    assert shared.private.read_text() == before


def test_code_review_takes_no_path_from_its_state(shared, api):
    state = {"input": "x = 1\n", "path": str(shared.private), "name": str(shared.private), "last_read": "other"}
    reply = api.client.post("/graph/run", json={"graph_id": "code-review", "state": state}).json()
    assert (reply["finished"], reply["state"]["input"]) == (True, "x = 1\n")
    named = api.client.post("/runs", json={"use_case": "code-review", "parameters": {"path": str(shared.private)}})
    assert named.status_code == 422


@pytest.mark.parametrize(
    "project", ["{private}", "{project}/..", "{project}/link", "../private", "{project}x", "\0", "\ud800"]
)
def test_a_project_must_be_a_served_folder(shared, api, project):
    project = project.format(private=shared.private.parent, project=shared.project)
    assert api.client.post("/runs", content=json.dumps({"task": "Fix it", "project": project})).status_code == 403


def test_a_client_grants_what_the_operator_allowed_and_always_is_not_saved(shared, api):
    (shared.folder / "drop").mkdir()
    steps = [
        tool_step("read", "read_file", path=str(shared.project / "notes.md")),
        tool_step("write", "write_file", ["read"], path=str(shared.folder / "drop" / "a.txt"), content="Hello"),
        tool_step("beside", "write_file", ["write"], path=str(shared.folder / "dropped.txt"), content="Hello"),
    ]
    run_id = api.start(workflow={"steps": steps})
    for name in ("read", "write"):
        assert [question["id"] for question in api.settled(run_id)["questions"]] == [name]
        assert api.answer(run_id, name, "always").status_code == 200
    run = api.settled(run_id)
    assert [step["status"] for step in run["steps"].values()] == ["completed", "completed", "rejected"]
    assert (run["steps"]["read"]["output"], run["files"]) == ("Shared notes.", [])
    assert (shared.folder / "drop" / "a.txt").read_text() == "Hello" and not (shared.folder / "dropped.txt").exists()
    assert "notes.md" not in json.dumps(Records(shared.home / "storage" / "permissions.json").read())


def test_files_are_the_runs_own_and_never_run_in_a_browser(shared, api):
    steps = [tool_step(f"s{n}", "write_file", path=path, content="<script>1</script>") for n, path in enumerate(PAGES)]
    run = api.settled(run_id := api.start(workflow={"steps": steps}))
    for name in PAGES:
        reply = api.client.get(f"/runs/{run_id}/files/{name}")
        assert (reply.text, reply.headers["content-type"]) == ("<script>1</script>", "application/octet-stream")
        assert reply.headers["content-disposition"].startswith("attachment")
        assert "sandbox" in reply.headers["content-security-policy"]
        assert reply.headers["x-content-type-options"] == "nosniff"
    for path in ("..%2F..%2F..%2Fprivate%2Fvault.md", str(shared.private), "%00", "other.txt", ""):
        assert api.client.get(f"/runs/{run_id}/files/{path}").status_code == 404

    blobs = list((shared.home / "storage" / "runs" / run_id / "blobs").iterdir())
    assert api.client.get(f"/runs/{run_id}/content/{blobs[0].name}").status_code == 404  # it is in no review
    for blob in blobs:
        blob.unlink()
    assert api.client.get(f"/runs/{run_id}/files/a.html").text == "<script>1</script>"  # now from the folder
    (page := shared.home / next(path for path in run["outputs"] if path.endswith("a.html"))).unlink()
    page.symlink_to(shared.private)
    assert api.client.get(f"/runs/{run_id}/files/a.html").status_code == 404
