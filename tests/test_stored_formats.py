"""What format 1 stored still opens, and its unfinished runs still finish.

The fixtures were written by the command line. HOME stands for the folder that each was in.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from agent import WorkflowDefinition, WorkflowRunner, WorkflowStore
from tests.support.desk import calls
from tests.support.plans import is_planning
from tests.support.providers import Say, provider_server
from tests.support.terminal import PROGRAM, environment
from tests.test_whole_task import finish, start

FIXTURES = Path(__file__).parent / "fixtures"


def writer(seen):
    assert not is_planning(seen)
    if "Do page." in seen.text:
        return Say("The page was not read.")
    return Say("Saved.") if seen.results else calls("write_file", path="note.md", content="There are 137 customers.")


@pytest.fixture
def home(tmp_path, request):
    shutil.copytree(FIXTURES / getattr(request, "param", "storage-v1"), tmp_path, dirs_exist_ok=True)
    for path in (*tmp_path.rglob("*.json*"), *tmp_path.glob("*.yaml")):
        path.write_text(path.read_text().replace("HOME", str(tmp_path)))
    return tmp_path


def test_runs_that_stopped_at_each_kind_of_question_finish(home):
    with provider_server("openai", writer) as server:
        waiting = [run["run_id"] for run in finish(start(home, server.env, "runs"))[1] if run["status"] == "waiting"]
        shown = [finish(start(home, server.env, "show", run))[1]["questions"][0] for run in waiting]
        assert sorted(question["kind"] for question in shown) == ["permission", "plan", "review"]
        for run, question in zip(waiting, shown, strict=True):
            answer = ("--reject" if question["kind"] == "permission" else "--approve", question["id"])
            status, ended = finish(start(home, server.env, "resume", run, *answer))
            assert (status, ended["status"]) == (0, "completed")
    assert len(server.requests) == 3  # two for the approved plan's step, one after the refusal, none for the review


def test_a_saved_workflow_permissions_and_memory_open(home):
    with provider_server("openai", writer) as server:
        words = "run", "--workflow", "saved.yaml", "--input", "customers.csv", "--model", server.spec
        status, run = finish(start(home, server.env, *words))
        assert (status, {(figure["text"], figure["status"]) for figure in run["figures"]}) == (0, {("137", "sourced")})
        assert "http_request 127.0.0.1:9" in json.dumps(finish(start(home, {}, "permissions"))[1])
        assert "amounts in EUR" in server.requests[0].text


@pytest.mark.parametrize("home", ["coding-v1"], indirect=True)
def test_a_waiting_code_review_is_approved_and_an_applied_change_is_undone(home):
    runs = {run["status"]: run["run_id"] for run in finish(start(home, {}, "runs"))[1]}
    greeting, farewell = home / "project" / "greeting.txt", home / "project" / "farewell.txt"
    with provider_server("openai", writer) as server:
        assert finish(start(home, server.env, "resume", runs["waiting"], "--approve", "reviewer.2"))[0] == 0
        assert (greeting.read_text(), farewell.read_text()) == ("Bonjour\n", "Adieu\n")
        assert finish(start(home, server.env, "undo", runs["completed"]))[0] == 0
    assert (greeting.read_text(), farewell.read_text(), server.requests) == ("Hello\n", "Adieu\n", [])


@pytest.mark.parametrize("home", ["conversation-v1"], indirect=True)
def test_a_stored_conversation_goes_on_with_all_that_it_held(home):
    with provider_server("openai", lambda seen: Say("Still here.")) as server:
        words = [*PROGRAM, "--continue", "--home", str(home), "--model", server.spec]
        done = subprocess.run(
            words, input="And now?\n", env=environment(home, **server.env), cwd=home, capture_output=True, text=True
        )
    assert "Still here." in done.stdout
    (seen,) = server.requests
    assert [name for name, _ in seen.calls] == ["query_data", "remember"]
    assert "[[60]]" in seen.results[0] and "Leave out trials" in seen.text


def test_a_named_run_with_a_sleep_and_a_deadline_is_found_again_and_wakes(tmp_path):
    shutil.copytree(FIXTURES / "sleeping-v2", tmp_path, dirs_exist_ok=True)
    pause = {"id": "pause", "type": "wait", "seconds": 1}
    ask = {"id": "ok", "type": "approval", "prompt": "Refund it?", "deadline": 1, "on_reject": "continue"}
    work = WorkflowDefinition(name="refund", steps=[pause, ask])
    runner = WorkflowRunner(store=WorkflowStore(tmp_path / "storage"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("agent.engine.events.now", lambda: 2e9)  # after both, whatever this machine's clock says
        run, _ = runner.run_sync(work, {"order": 17}, instance_id="order-17")
    assert (run.status, run.steps["ok"].output["expired"]) == ("completed", True)
