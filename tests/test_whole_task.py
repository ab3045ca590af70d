"""A task from the command line to a file, in real processes, through each provider's real SDK."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.desk import CUSTOMERS, calls
from tests.support.plans import conforming, is_planning, llm, plan
from tests.support.providers import KEY, PROVIDERS, BadKey, Say, SpentQuota, provider_server, unreachable_env
from tests.support.terminal import environment

ROOT = Path(__file__).parent.parent
SHARE = "select round(100.0 * count(*) filter (where churned = 'yes') / count(*), 1) as churn_percent from customers"


def start(folder, variables, *words, program=(sys.executable, ROOT / "main.py")):
    command = [*program, *words, "--home", folder, "--yes", "--json"]
    env = environment(folder, **variables)
    return subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    out, err = process.communicate(timeout=300)
    assert "Traceback" not in err
    return process.returncode, json.loads(out)


def task(folder, server):
    (folder / "customers.csv").write_text(CUSTOMERS)
    return "run", "What share churned? Write it to churn.md", "--input", "customers.csv", "--model", server.spec


def analyst(seen):
    if is_planning(seen):
        return plan(llm("churn", tools=["query_data", "run_python"], produces=["churn.md"]))
    turns = [
        calls("query_data", sql=SHARE, why="To compute the share."),
        calls("run_python", code="import time; time.sleep(3); print('checked')"),
        calls("write_file", path="churn.md", content="# Churn\n\n29.2% of customers churned.\n"),
        Say("Churn is in churn.md."),
    ]
    return turns[len(seen.results)]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_task_killed_during_a_tool_call_resumes_without_paying_again(tmp_path, provider):
    with provider_server(provider, analyst) as server:
        process = start(tmp_path, server.env, *task(tmp_path, server))
        while not any(
            '"name":"run_python","request"' in path.read_text() for path in tmp_path.glob("storage/runs/*/*.jsonl")
        ):
            assert process.poll() is None, process.communicate()
            time.sleep(0.05)
        process.kill()
        process.communicate()
        assert finish(start(tmp_path, server.env, "show", "last"))[1]["status"] == "interrupted"
        status, run = finish(start(tmp_path, server.env, "resume", "last"))
    assert (status, server.violations) == (0, [])
    assert [len(seen.results) for seen in server.requests] == [0, 0, 1, 2, 3]
    assert server.requests[-1].results[1].strip() == "checked"
    assert run["usage"]["model_calls"] == 5
    assert [(figure["text"], figure["status"], figure["source"]) for figure in run["figures"]] == [
        ("29.2%", "sourced", SHARE)
    ]
    assert "29.2% of customers churned." in Path(run["outputs"][0]).read_text()
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_bad_key_a_spent_quota_and_no_network_each_give_one_line_and_a_resumable_run(tmp_path):
    provider = "openai"  # how each adapter words these is tested without a process

    def failing(fault):
        return lambda seen: plan(llm("churn", produces=["churn.md"])) if is_planning(seen) else fault

    with provider_server(provider, failing(BadKey())) as server:
        ends = [finish(start(tmp_path, server.env, *task(tmp_path, server)))]
        server.respond = failing(SpentQuota())
        ends.append(finish(start(tmp_path, server.env, "resume", "last")))
        ends.append(finish(start(tmp_path, server.env | unreachable_env(provider), "resume", "last")))
        server.respond = failing(Say("# Churn\n\nSome customers left."))
        assert finish(start(tmp_path, server.env, "resume", "last"))[0] == 0
    errors = [run["steps"]["churn"]["error"] for _, run in ends]
    assert [status for status, _ in ends] == [1, 1, 1]
    assert len(set(errors)) == 3
    assert "key" in errors[0].lower()
    assert not any("\n" in error for error in errors)
    assert sum(map(is_planning, server.requests)) == 1


def package_files(folder):
    paths = (path for package in ("agent", "use_cases") for path in (folder / package).rglob("*"))
    return {path.relative_to(folder).as_posix() for path in paths if path.is_file() and path.suffix != ".pyc"}


def test_the_built_wheel_runs_a_use_case_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([*install, "--target", site, ROOT], check=True, env=os.environ)
    assert package_files(site) == package_files(ROOT) | {"agent/py.typed"}

    with provider_server(
        "openai", lambda seen: Say(json.dumps(conforming(seen.schema)) if seen.schema else "All is well."), window=8_192
    ) as server:
        variables = server.env | {"PYTHONPATH": str(site)}
        words = "run", "--use-case", "investor-update", "--sample", "--model", server.spec
        status, run = finish(start(tmp_path, variables, *words, program=[site / "bin" / "journeyman"]))
    assert status == 0, run
    assert "investor-update.md" in [Path(path).name for path in run["outputs"]]
    assert str(site / "use_cases") in next(tmp_path.glob("storage/runs/*/journal.jsonl")).read_text()
