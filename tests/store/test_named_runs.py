"""One name gives one run, in every store and from any number of processes."""

import asyncio
import subprocess
import sys

import pytest

from agent import Graph, ToolRegistry, WorkflowDefinition, WorkflowRunner, WorkflowStore, tool
from agent.engine import runs
from agent.errors import InputError
from tests.support.desk import tool_step
from tests.support.terminal import ROOT

PAY = WorkflowDefinition(steps=[tool_step("pay", "pay", {"order": "{{parameters.order}}"})])
RACER = """
import sys
from agent import Graph, WorkflowRunner, WorkflowStore

def pay(state):
    with open("paid", "a") as file:
        print(state["order"], file=file)

runner = WorkflowRunner(store=WorkflowStore(sys.argv[1]))
runner.run_sync(Graph({"warm": lambda state: None}))
print(flush=True)
input()
for order in range(10):
    run, _ = runner.run_sync(Graph({"pay": pay}), {"order": order}, instance_id=f"order-{order}")
    assert run.status == "completed", run.summary()
"""


@pytest.fixture
def paid():
    return []


@pytest.fixture
async def runner(location, paid, tmp_path):
    @tool(repeatable=True)
    async def pay(order: int) -> None:
        if order < 0:
            raise ValueError("no such order")
        paid.append(order)
        await asyncio.sleep(0.05 if order else 60)

    store = None if location is None else WorkflowStore(location)
    yield WorkflowRunner(ToolRegistry([pay]), store, outputs=tmp_path / "outputs")
    if store:
        await store.close()


async def test_starts_at_once_or_later_give_one_run(runner, paid):
    starts = [runner.run(PAY, {"order": 17}, instance_id="order-17") for _ in range(4)]
    results = [*await asyncio.gather(*starts), await runner.run(PAY, {"order": 17}, instance_id="order-17")]
    assert {(run.instance_id, run.status) for run, _ in results} == {("order-17", "completed")} and paid == [17]

    other, _ = await runner.run(PAY, {"order": 1}, instance_id="order-1")
    assert other.folder != results[0][0].folder and await runs.resolve(runner._store, "order-1") == "order-1"


async def test_the_same_name_for_other_work_is_an_error(runner, tmp_path):
    (file := tmp_path / "order.txt").write_text("One.")
    await runner.run(PAY, {"order": 17}, [file], instance_id="a")
    with pytest.raises(InputError, match="other parameters"):
        await runner.run(PAY, {"order": 18}, [file], instance_id="a")
    with pytest.raises(InputError, match="another workflow"):
        await runner.start(Graph({"pay": print}), {"order": 17}, [file], instance_id="a")
    file.write_text("Two.")
    with pytest.raises(InputError, match="or inputs"):
        await runner.run(PAY, {"order": 17}, [file], instance_id="a")
    for name in ("", "../a", "a b", "last", "a" * 65, 17):
        with pytest.raises(InputError, match="cannot name a run"):
            await runner.run(PAY, {"order": 17}, instance_id=name)


async def test_runs_are_listed_by_status_and_a_start_carries_on_only_an_interrupted_one(runner, paid):
    await runner.run(PAY, {"order": -1}, instance_id="broken")
    await runner.run(WorkflowDefinition(steps=[{"id": "ok", "type": "approval"}]), instance_id="asks")
    await runner.start(PAY, {"order": 2}, instance_id="stored")
    slow = asyncio.create_task(runner.run(PAY, {"order": 0}, instance_id="slow"))
    while not paid:
        await asyncio.sleep(0.01)
    listed = [(run.instance_id, run.status) for run in await runner.list()]
    assert listed == [("slow", "running"), ("stored", "interrupted"), ("asks", "waiting"), ("broken", "failed")]
    slow.cancel()
    await asyncio.wait([slow])
    assert [run.instance_id for run in await runner.list(status="interrupted")] == ["slow", "stored"]
    assert [run.instance_id for run in await runner.list("failed", limit=1)] == ["broken"]
    with pytest.raises(InputError, match="Did you mean 'waiting'"):
        await runner.list("wating")

    assert (await runner.run(PAY, {"order": 2}, instance_id="stored"))[0].status == "completed"
    _, tracer = await runner.run(PAY, {"order": -1}, instance_id="broken")
    assert paid == [0, 2] and sum(decision.kind == "tool" for decision in tracer.decisions) == 1


def test_two_processes_at_once_give_one_run(location, tmp_path):
    if location is None:
        pytest.skip("memory is one process's")
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "cwd": tmp_path, "env": {"PYTHONPATH": str(ROOT)}}
    racers = [subprocess.Popen([sys.executable, "-c", RACER, str(location)], **options) for _ in range(2)]
    for racer in racers:
        racer.stdout.readline()
    for racer in racers:
        racer.stdin.write(b"\n")
        racer.stdin.flush()
    for racer in racers:
        racer.communicate(timeout=120)
    assert [racer.returncode for racer in racers] == [0, 0]
    assert sorted((tmp_path / "paid").read_text().split()) == [str(order) for order in range(10)]
