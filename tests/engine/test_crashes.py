import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from agent import ToolRegistry, WorkflowRunner, WorkflowStore, tool
from agent.engine import runs
from benchmarks.crash import Trial
from benchmarks.crash_worker import enter
from tests.support.workflows import flow, step

ROOT = Path(__file__).parents[2]


def test_twenty_kills_repeat_nothing_and_lose_nothing():
    done = subprocess.run([sys.executable, "benchmarks/crash.py", "--kills", "20"], cwd=ROOT, capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    report = json.loads(done.stdout)
    assert (report["kills"], report["problems"]) == (20, [])
    assert all(report["kills by store"].values())


async def test_the_harness_notices_a_call_that_is_made_again(tmp_path):
    ledger, location = tmp_path / "ledger", str(tmp_path / "store")
    send = tool(name="send")(lambda key: enter(ledger, f"send:{key}"))
    runner = WorkflowRunner(ToolRegistry([send]), store=WorkflowStore(location))
    instance, _ = await runner.run(flow(step("a", "send", key="a")))
    trial = Trial("workflow", location, ledger, random.Random(0), Counter())
    state = await runs.load_state(trial.store, instance.instance_id)
    assert list(trial.audit(state)) == []
    send("a")
    assert list(trial.audit(state)) == [
        "send:a was on record and was made again",
        "send:a happened 2 times with 0 approved repeats",
    ]
