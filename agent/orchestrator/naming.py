"""Runs that a program names. However often and wherever a name is started, there is one run."""

import asyncio
import hashlib
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from agent.engine import runs, scheduler
from agent.engine.assignment import Assignment, collect_inputs
from agent.engine.codec import as_stored
from agent.engine.definitions import WorkflowDefinition
from agent.engine.graph import Graph
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, RunBusyError, RunExistsError
from agent.orchestrator.runner import Result, Runner, loaded
from agent.run.details import Details, Identity
from agent.run.ids import checked_name

T = TypeVar("T")
PAUSE_SECONDS = 0.05


async def start_named(runner: Runner, assignment: Assignment, name: str) -> Result:
    """The run as it stands once it has ended or waits, whoever drove it there."""
    named = await _named(assignment, name)
    with suppress(RunExistsError):
        return await runner.start(named)

    await _require_same(runner, named)
    graph = assignment.work if isinstance(assignment.work, Graph) else None
    resumed = await carry_on(runner.store, name, lambda _: runner.resume(name, graph, retry_failed=False))
    return resumed or await loaded(runner.store, name)


async def carry_on(
    store: Store, run_id: str, resume: Callable[[RunState], Awaitable[T]], on_busy: Callable[[], None] = lambda: None
) -> T | None:
    """Wait for any process that drives the run, and `resume` what is then left to do. None if nothing is."""
    while True:
        while await store.is_driven(run_id):
            on_busy()
            await asyncio.sleep(PAUSE_SECONDS)
        state = await runs.load_state(store, run_id)
        if not scheduler.needs_driver(state):
            return None
        with suppress(RunBusyError):
            return await resume(state)


async def create_named(runner: Runner, assignment: Assignment, name: str) -> None:
    """Store the run unless it is there, and drive nothing."""
    named = await _named(assignment, name)
    try:
        await runner.create(named)
    except RunExistsError:
        await _require_same(runner, named)


async def _named(assignment: Assignment, name: str) -> Assignment:
    details = Details(identity=await in_thread(_identity_of, assignment)).stored()
    return replace(assignment, run_id=checked_name(name), details=assignment.details | details)


def _identity_of(assignment: Assignment) -> Identity:
    """Blocking. An input counts by its role and content, wherever it lies."""
    work: object = assignment.work
    if isinstance(work, WorkflowDefinition):
        work = [work.name, work.parameters, [step.as_step() for step in work.steps]]
    elif isinstance(work, Graph):
        work = [work.name, work.shape()]
    files = sorted((given.role or "", given.sha256) for given in collect_inputs(assignment.inputs))
    return Identity(_hash([work, assignment.details]), _hash([assignment.parameters, files]))


def _hash(value: object) -> str:
    text = json.dumps(as_stored(value, None, "A parameter"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


async def _require_same(runner: Runner, named: Assignment) -> None:
    name, identity = named.run_id, Details.read(named.details).identity
    state = await runs.load_state(runner.store, name)
    stored = state.details.identity
    if stored is None or identity is None or state.run_id != name:  # a file system may ignore letter case
        difference = "that was not started under this name"
    elif stored.work != identity.work:
        difference = "of another workflow, graph or task"
    elif stored.given != identity.given:
        difference = "with other parameters or inputs"
    else:
        return
    raise InputError(f"'{name}' is already the id of a run {difference}. Give another id, or load or resume that run.")
