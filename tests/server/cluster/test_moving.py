"""What lets a run move between machines, without Temporal: its files, and the fence before a call."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from agent import ToolRegistry
from agent.engine import effects, runs
from agent.engine import events as ev
from agent.engine.driver import Hooks
from agent.errors import RunBusyError
from agent.orchestrator.assignment import Assignment
from agent.store.sql import SqlStore
from agent.wiring.parts import ServicesFactory
from agent.wiring.runner import build_runner
from agent.wiring.settings import Settings
from tests.support.workflows import Rig, approval, flow, step


def runner_in(folder, registry):
    return build_runner(
        Settings(),
        SqlStore(f"sqlite:///{folder / 'runs.db'}"),
        folder / "outputs",
        ServicesFactory(registry, folder / "cache"),
    )


async def test_a_folder_catches_up_with_a_turn_taken_elsewhere_and_keeps_a_persons_changes(tmp_path):
    def write(name, content, after=()):
        return step(f"{name}_{content}", "write_file", after, path=f"{name}.log", content=content)

    here = runner_in(tmp_path, ToolRegistry.with_builtins())
    steps = [write(name, "one") for name in ("stale", "edited", "deleted", "reverted")]
    steps.append(approval("first", [written["id"] for written in steps]))
    steps += (later := [write(name, "two", ["first"]) for name in ("stale", "edited", "reverted", "new")])
    steps.append(approval("second", [written["id"] for written in later]))
    instance, _ = await here.start(Assignment(flow(*steps), details={"service": {}}))
    run_id, folder = instance.instance_id, instance.folder
    (folder / "edited.log").write_text("mine")
    (folder / "deleted.log").unlink()

    await runs.answer(here.store, run_id, {"first": ("approve", None)})
    await replace(here, scratch=tmp_path / "worker").resume(run_id)
    assert (tmp_path / "worker" / folder.name / "deleted.log").read_text() == "one"
    assert (folder / "stale.log").read_text() == "one"
    await asyncio.sleep(0.05)  # a file's clock ticks coarsely
    (folder / "reverted.log").write_text("one")

    await here.resume(run_id)
    found = {path.stem: path.read_text() for path in folder.iterdir()}
    assert found == {"stale": "two", "edited": "mine", "reverted": "one", "new": "two"}


async def test_resuming_a_run_that_a_worker_completed_brings_its_files(tmp_path):
    here = runner_in(tmp_path, ToolRegistry.with_builtins())
    work = Assignment(flow(step("a", "write_file", path="a.log", content="one")), details={"service": {}})
    await here.create(work)
    instance, _ = await replace(here, scratch=tmp_path / "worker").resume(work.run_id)
    assert instance.status == "completed" and not instance.folder.exists()
    await here.resume(work.run_id)
    assert (instance.folder / "a.log").read_text() == "one"


async def test_a_driver_that_froze_after_an_intent_and_lost_the_run_does_not_make_the_call(tmp_path, monkeypatch):
    monkeypatch.setattr(effects, "STALE_SECONDS", 0.01)
    rig = Rig(tmp_path)
    runner, other = runner_in(tmp_path, rig.registry), runner_in(tmp_path, rig.registry).store

    class Freezer:
        def on_events(self, events, state):
            if any(isinstance(event, ev.EffectStarted) for event in events):
                with ThreadPoolExecutor() as elsewhere:
                    elsewhere.submit(asyncio.run, other.acquire(state.run_id, force=True)).result()
                time.sleep(0.02)

    with pytest.raises(RunBusyError, match="taken over"):
        await replace(runner, hooks=Hooks([Freezer()])).start(Assignment(flow(step("a", "send", value=1))))
    assert rig.sent == []
