"""What may happen while a run waits: a release, a clock that is set back, a home that is moved."""

import asyncio
import itertools
import shutil
import time

import pytest

from agent.engine import runs
from agent.engine.definitions import WorkflowDefinition
from agent.engine.limits import Limits
from agent.orchestrator.assignment import Assignment
from agent.orchestrator.run_limits import RunLimits
from agent.planner import planner
from agent.planner import step as planning
from agent.run.values import Value
from agent.tools.registry import ToolRegistry
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.desk import calls, open_desk, tool_step, writer
from tests.support.monthly import open_office, payments
from tests.support.plans import is_planning, llm, plan
from tests.support.providers import Say

SIGN = {"id": "sign", "type": "approval"}


@pytest.fixture
async def desk(tmp_path, monkeypatch):
    async with open_desk(tmp_path, monkeypatch, memory=str(tmp_path / "storage")) as desk:
        yield desk


async def wait_at_the_plan(desk, **fields):
    desk.server.respond = lambda seen: plan(llm("a", **fields)) if is_planning(seen) else Say("# Note\n\nAll is well.")
    desk.run, _ = await desk.runner.start(Assignment("Look into it."))
    assert desk.question.kind == "plan"
    return desk.question.data["workflow"]["steps"][0]


async def test_the_plan_that_runs_is_the_plan_that_was_shown(desk, monkeypatch):
    shown = await wait_at_the_plan(desk)
    assert "run_shell" not in shown["tools"]
    monkeypatch.setattr(planner, "USUAL_TOOLS", [*planner.USUAL_TOOLS, "run_shell"])
    assert (await desk.answer("approve")).status == "completed"
    assert (await desk.state()).steps["a"].stored_spec["tools"] == shown["tools"]
    assert "run_shell" not in desk.server.requests[-1].tools


async def test_a_new_trace_note_or_value_strands_no_run(desk, monkeypatch):
    await wait_at_the_plan(desk)
    released = planning.run_plan_step

    async def with_more_records(services, context):
        context.decide("plan", "Begin to plan", "A later release says so.")
        await context.record(Value("new", None), lambda: asyncio.sleep(0))
        return await released(services, context)

    monkeypatch.setattr(planning, "run_plan_step", with_more_records)
    run = await desk.answer("approve")
    assert (run.status, run.notices, sum(map(is_planning, desk.server.requests))) == ("completed", [], 1)


async def test_a_shared_repair_is_asked_again_when_its_first_step_is_corrected(tmp_path, monkeypatch):
    def query(name, column, statistic):
        return tool_step(name, "query_data", {"sql": f"SELECT {statistic}({column}) FROM payments"})

    async with open_office(tmp_path, monkeypatch) as office:
        steps = query("total", "amount", "sum"), query("top", "amount", "max")
        await office.flow(*steps, inputs=[payments(tmp_path / "payments.csv")])
        saved = await office.save()
        await office.again(saved, payments(tmp_path / "new.csv", header="payment_id,created,net,status"))
        asking = office.desk.question.step
        corrected = saved.model_dump(mode="json", exclude_unset=True)
        for step in corrected["steps"]:
            if step["id"] == asking:
                step["inputs"]["sql"] = step["inputs"]["sql"].replace("(amount)", "(net)")
        run = await asyncio.wait_for(office.desk.resume(definition=WorkflowDefinition(**corrected)), 60)
        assert (run.steps[asking].status, office.desk.question.step == asking) == ("completed", False)
        assert (await office.answer("approve")).steps["top"].output["rows"] == [[2617]]
        assert len(await runs.load_events(office.runner.store, run.instance_id)) < 60


@pytest.fixture
def clock_runs_backwards(monkeypatch):
    real, ticks = time.time, itertools.count()
    monkeypatch.setattr(time, "time", lambda: real() - 60 * next(ticks))


async def test_a_revision_is_reviewed_and_learnt_from_once_whatever_the_clock_says(desk, clock_runs_backwards):
    desk.script("# Note\n\nAll is well.\n")
    await desk.start(writer())
    desk.script(calls("write_file", path="note.md", content="# Note\n\nMargin is 61.3% this year.\n"), "Done.")
    await desk.answer("revise", "Add the margin")
    assert (desk.question.kind, desk.flagged) == ("review", ["61.3%"])
    assert (await desk.answer("approve")).status == "completed"
    assert [step.type for step in (await desk.state()).steps.values()].count("learn") == 1


async def test_an_earlier_version_is_kept_in_the_store(desk):
    desk.script("# Note\n\nFirst words.\n")
    await desk.start(writer())
    desk.edit("First words.", "First words, and mine.")
    desk.script(calls("edit_file", path="note.md", old="# Note", new="# Memo"), "Done.")
    run = await desk.answer("revise", "Call it a memo")
    shutil.rmtree(run.folder)
    await desk.answer("approve")
    [version] = (run.folder / "versions").iterdir()
    assert version.read_text().startswith("# Note\n\nFirst words, and mine.")
    assert desk.run.outputs == [str(run.folder / "note.md")]


async def test_a_listed_file_that_is_gone_is_said_to_be(desk):
    desk.script("# Note\n\nAll is well.\n")
    run = await desk.start(writer(), review=False)
    assert run.gone == []
    (run.folder / "note.md").unlink()
    assert f"now gone: {run.folder / 'note.md'}" in run.gone[0]


def runner_in(home, location):
    services_for = ServicesFactory(ToolRegistry.with_builtins(), home / "cache", None)
    return build_runner(Settings(), open_store(location.format(home=home), home), home / "outputs", services_for)


async def test_a_copy_that_lacks_a_project_of_its_home_does_not_use_the_original(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "shop").mkdir(parents=True)
    work = WorkflowDefinition(steps=[SIGN])
    run, _ = await runner_in(old, "{home}/storage").start(Assignment(work, details={"project": str(old / "shop")}))
    shutil.copytree(old, new, ignore=shutil.ignore_patterns("shop"))
    state = await runs.load_state(runner_in(new, "{home}/storage").store, run.instance_id)
    assert state.created.details["project"] == str(new / "shop")


async def test_a_run_that_no_driver_reached_keeps_its_limits(tmp_path):
    first, assignment = runner_in(tmp_path, "{home}/storage"), Assignment(WorkflowDefinition(steps=[SIGN]))
    first.limits = RunLimits(Limits(max_cost=0.25))
    await first.create(assignment)
    await runner_in(tmp_path, "{home}/storage").resume(assignment.run_id)
    assert (await runs.load_state(first.store, assignment.run_id)).limits["max_cost"] == 0.25


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("location", ["{home}/storage", "sqlite:///{home}/storage/runs.db"])
@pytest.mark.parametrize("is_copied", [False, True], ids=["moved", "copied"])
async def test_a_home_in_another_place_goes_on_with_its_own_files(tmp_path, location, is_copied):
    old, new = tmp_path / "old", tmp_path / "new"
    (old / "storage").mkdir(parents=True)
    (old / "facts.txt").write_text("Some facts.")
    work = WorkflowDefinition(
        steps=[
            tool_step("write", "write_file", {"path": "note.md", "content": "# Draft\n"}),
            {"id": "sign", "type": "approval", "depends_on": ["write"]},
            tool_step("edit", "edit_file", {"path": "note.md", "old": "Draft", "new": "Final"}, depends_on=["sign"]),
            tool_step("read", "read_file", {"path": "facts.txt"}, depends_on=["sign"]),
        ]
    )
    runner = runner_in(old, location)
    run, _ = await runner.start(Assignment(work, [old / "facts.txt"]))
    await runner.store.close()
    (run.folder / "note.md").write_text("# Draft\n\nMy own words.\n")
    (shutil.copytree if is_copied else shutil.move)(old, new)
    before, runner = snapshot(old), runner_in(new, location)
    await runs.answer(runner.store, run.instance_id, {"sign": ("approve", None)})
    run, _ = await runner.resume(run.instance_id)
    assert run.status == "completed" and "Some facts." in str(run.steps["read"].output)
    assert run.folder.is_relative_to(new) and (run.folder / "note.md").read_text() == "# Final\n\nMy own words.\n"
    assert (snapshot(old), old.exists()) == (before, is_copied)
