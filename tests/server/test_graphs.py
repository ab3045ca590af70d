import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent.server import schemas
from tests.support.terminal import ROOT


def test_the_guides_commands_work_as_written(api, tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "service.md").read_text(), re.DOTALL))
    variables = {"URL": api.url, "TOKEN": api.token, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", script], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    waiting, _, ended, own, task, checked = (
        json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")
    )
    assert (schemas.GraphRun.model_validate(waiting).finished, waiting["logs"][-1]["status"]) == (False, "waiting")
    assert (ended["finished"], ended["graph_id"], ended["state"]["passed"]) == (True, "code-review", True)
    assert [entry["node"] for entry in ended["logs"]].count("review_wait") == 2
    numbers = re.findall(r"^(\d+) [a-z_]+ \S*$", done.stdout, re.MULTILINE)
    assert numbers == [str(n + 1) for n in range(api.run(ended["run_id"])["seq"])]
    assert "# Code review of input.py" in done.stdout
    assert own["finished"] and own["state"]["suggestions"]
    assert api.run(task["run_id"])["kind"] == "task"
    assert [(figure["text"], figure["status"]) for figure in checked["figures"]] == [("125", "unsupported")]


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        ({"nodes": ["detect_isues"]}, "Did you mean 'detect_issues'"),
        ({"nodes": [""]}, "registered"),
        ({"nodes": []}, "nodes"),
        ({"nodes": ["detect_issues"], "edges": {"detect_issues": "other"}}, "not a node"),
        ({"nodes": ["detect_issues"], "start": "other"}, "not a node"),
    ],
)
def test_a_graph_names_only_registered_nodes(api, graph, words):
    reply = api.client.post("/graph/create", json=graph)
    assert (reply.status_code, words in reply.json()["detail"]) == (422, True)


def test_an_endless_loop_ends_at_fifty_steps_and_says_so(api):
    loop = {"nodes": ["check_complexity"], "edges": {"check_complexity": "check_complexity"}}
    graph_id = api.client.post("/graph/create", json=loop).json()["graph_id"]
    run = api.client.post("/graph/run", json={"graph_id": graph_id, "state": {"input": "x = 1"}}).json()
    assert [entry["status"] for entry in run["logs"]] == ["completed"] * 50 + ["rejected"]
    assert (run["finished"], run["status"], run["graph_id"]) == (True, "failed", graph_id)
    assert "limit of 50 added steps" in run["error"]


def test_a_run_can_return_at_once_and_a_failure_has_its_reason(api):
    run = api.client.post("/graph/run", json={"graph_id": "code-review", "wait": False}).json()
    assert (run["finished"], api.settled(run["run_id"])["status"]) == (False, "failed")
    assert "input" in api.client.get(f"/graph/state/{run['run_id']}").json()["error"]
    for graph_id in ("0" * 16, "../runs-started"):
        assert api.client.post("/graph/run", json={"graph_id": graph_id}).status_code == 404
