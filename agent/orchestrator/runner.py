"""Starts and resumes runs.

`Runner._drive` joins the parts. `flow.next_stage` says when to plan, review and remember, and the table in
`wiring/step_kinds.py` says which function does each of those, and each step of the plan.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Protocol

from agent.engine import events as ev
from agent.engine import runs
from agent.engine.assignment import Assignment
from agent.engine.definitions import WorkflowDefinition
from agent.engine.driver import Driver, Hooks
from agent.engine.graph import Graph
from agent.engine.journal import Journal
from agent.engine.state import RunState, fold
from agent.engine.storage import Store
from agent.engine.validation import validate
from agent.errors import InputError
from agent.executor.services import Services
from agent.executor.strategy import WithStrategy
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.creation import first_events
from agent.orchestrator.flow import next_stage, retries
from agent.orchestrator.handlers import RunParts, StepKinds, handlers_for, require_code, uses_model
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.origin import Folder, Origin, model_of, strategy_of
from agent.orchestrator.run_limits import RunLimits
from agent.repeat.opening import Notices, inherit_inputs
from agent.repeat.redefine import redefine
from agent.repeat.reuse import Reuse
from agent.run.details import Details, RunKind, RunOptions
from agent.tracer.logs import tracing
from agent.tracer.tracer import Tracer

Result = tuple[WorkflowInstance, Tracer]

log = logging.getLogger(__name__)


class ServicesFor(Protocol):
    def __call__(self, spec: str | None, workspace: str | None, options: RunOptions = ...) -> Services:
        """None is the default model, or the default workspace."""


@dataclass
class Runner:
    """`wiring/runner.py` builds one from the settings."""

    store: Store
    outputs: Path
    services_for: ServicesFor
    step_kinds: StepKinds
    model: str | None = None  # given explicitly, so it also applies to resumed runs
    default_model: str | None = None  # for new runs
    strategy: str | None = None  # these two are like those of the model
    default_strategy: str | None = None
    workspace: str | None = None
    options: RunOptions = field(default_factory=RunOptions)
    limits: RunLimits = field(default_factory=RunLimits)
    hooks: Hooks = field(default_factory=Hooks)
    on_notice: Callable[[str], None] = lambda notice: None
    # An empty folder for one resume to work in, filled from the store, in place of the folder that the run recorded.
    scratch: Path | None = None
    folder: Path = field(default_factory=Path.cwd)  # whose settings these are
    is_attended: bool = True  # a server or a worker checks the settings itself, and has nobody to tell

    async def start(self, assignment: Assignment, like: RunState | None = None) -> Result:
        """Raises InputError, with nothing stored, if the assignment cannot run. Cancelling interrupts the run.

        `like` is the run that this one repeats, and whose data it carries.
        """
        services = self._services_of_new_run()
        here = self._origin(services, like)
        journal = await self._create(assignment, services, here)
        try:
            if like:
                journal.notices += _what_differs(like, services, here)
            if journal.state.details.inputs_of:
                journal.notices += await kept_inputs.ready_inputs(journal, services.cache)
            return await self._drive(journal, _parts(journal.state, services, here, assignment.work), here, [])
        finally:
            await journal.release()

    async def create(self, assignment: Assignment, origin: Origin | None = None) -> None:
        """Store a run without driving it: `resume` does that, in this process or another."""
        services = self._services_of_new_run()
        here = self._origin(services, None)
        journal = await self._create(assignment, services, replace(origin or here, strategy=here.strategy))
        await journal.release()

    async def resume(
        self,
        run_id: str,
        definition: WorkflowDefinition | Graph | None = None,
        *,
        retry_failed: bool = True,
        more: Callable[[RunState], ev.StepsAdded] | None = None,
    ) -> Result:
        """`more` adds steps to the run, even to a finished one."""
        await self.store.init()
        journal = await Journal.acquire(self.store, run_id)
        try:
            state = journal.state
            if state.cancelled:
                raise InputError(f"Run {run_id} was cancelled. Start it again with: journeyman rerun {run_id}")
            services = self.services_for(self.model or model_of(state), state.details.workspace, self.options)
            added = _redefine(journal, definition, services)
            if more:
                added.append(more(state))
            first: list[ev.Event] = [*added]
            if retry_failed:
                first += retries(state, added)
            if state.stopped == "completed" and not first:
                return await self._as_it_ended(journal)
            await self._bring_files(journal, services)
            here = self._origin(services, state)
            if self.is_attended:
                journal.notices += _what_differs(state, services, here)
            return await self._drive(journal, _parts(journal.state, services, here, definition), here, first)
        finally:
            await journal.release()

    async def _drive(self, journal: Journal, parts: RunParts, here: Origin, first: Sequence[ev.Event]) -> Result:
        """Until the run ends or waits. `first` is recorded before any step starts."""
        state, services = parts.state, parts.services
        require_code(parts, first)
        called = services.model if uses_model(state, self.step_kinds) else None
        limits = self.limits.for_driver(state, called, journal.notices)
        for notice in journal.notices:
            self.on_notice(notice)

        hooks = replace(
            self.hooks,
            # Plan and remember: when no step can run, this adds the planner's step, a review, or memory's step.
            next_stage=next_stage,
            observers=[Notices(journal.notices, self.on_notice), *self.hooks.observers],
            reuse=Reuse(services.registry),
        )
        # Execute: the driver gives each step that is ready to the handler of its kind.
        driver = Driver(journal, handlers_for(self.step_kinds, parts), hooks)
        with tracing(state.run_id):
            await driver.drive(services.model.spec, limits, first, settings=_changed_origin(state, here))
        # Trace: all that happened is in the journal, and the tracer only reads it.
        return WorkflowInstance(state, notices=journal.notices), Tracer(journal.events)

    def _services_of_new_run(self) -> Services:
        return self.services_for(self.model or self.default_model, self.workspace, self.options)

    async def _create(self, assignment: Assignment, services: Services, origin: Origin) -> Journal:
        from_settings = Details(
            workspace=self.workspace or None,
            options=self.options,
            limits=self.limits.given.given(),
            origin=asdict(origin),
        )
        created, steps = await first_events(assignment, services, self.outputs, from_settings)
        await self.store.init()
        if created.kind != RunKind.TURN:  # it ends within moments, and a copy for each message would cost too much
            await kept_inputs.keep(self.store, created)
        await inherit_inputs(self.store, created)
        return await Journal.create(self.store, created, *steps)

    async def _bring_files(self, journal: Journal, services: Services) -> None:
        """Put the run's inputs and its own files where its steps will look. `journal.state` may be new afterwards."""
        moved = await kept_inputs.ready_inputs(journal, self.scratch or services.cache)
        if not self.scratch:  # a worker's inputs are always elsewhere
            journal.notices += moved
        journal.notices += await kept_inputs.ready_folder(journal, self.scratch)

    async def _as_it_ended(self, journal: Journal) -> Result:
        if kept_inputs.may_move(journal.state):
            journal.notices += await kept_inputs.ready_folder(journal, self.scratch)
        return WorkflowInstance(journal.state, notices=journal.notices), Tracer(journal.events)

    def _origin(self, services: Services, earlier: RunState | None) -> Origin:
        """These settings, for a new run or for one that is resumed or repeated."""
        origin = Origin.of_model(Folder.at(self.folder, self.store), services.model)
        return replace(origin, strategy=self.strategy or self._usual_strategy(services.model.spec, earlier))

    def _usual_strategy(self, model: str, earlier: RunState | None) -> str | None:
        """A run keeps its strategy for as long as it keeps its model."""
        if earlier is None:
            return self.default_strategy
        if model_of(earlier) is None:  # its server left the model to the first worker
            return strategy_of(earlier) or self.default_strategy
        return strategy_of(earlier) if model_of(earlier) == model else self.default_strategy


async def loaded(store: Store, run_id: str) -> Result:
    """A run as it stands, without driving it."""
    notices: list[str] = []
    driven = await store.is_driven(run_id)
    events = await runs.load_events(store, run_id, notices)
    return WorkflowInstance(fold(events), driven=driven, notices=notices), Tracer(events)


def _changed_origin(state: RunState, here: Origin) -> dict[str, object]:
    """For the driver to record. It is empty if the run's record stands."""
    recorded = Origin.of_run(state)
    return here.stored() if recorded and recorded.is_replaced_by(here) else {}


def _what_differs(state: RunState, services: Services, here: Origin) -> list[str]:
    """It is also logged, which is how a Python program hears of it before anything is sent."""
    origin = Origin.of_run(state)
    differences = origin.differences(here) if origin else []
    if services.web_search and not state.details.options.web_search:
        differences.append("web search is on")
    if not differences:
        return []
    notice = f"These are not the settings that run {state.run_id} had: {'; '.join(differences)}."
    log.warning("%s", notice)
    return [notice]


def _redefine(journal: Journal, definition: object, services: Services) -> list[ev.StepsAdded]:
    """What turns the run's steps into those of a workflow that may have been edited."""
    if not isinstance(definition, WorkflowDefinition):
        return []
    validate(definition, services.registry.names(), journal.state.parameters)
    changes = redefine(journal.state, [step.as_step() for step in definition.steps], definition.parameters)
    if changes is None:
        return []
    if changes.steps or changes.supersedes:  # new retry settings alone need no notice
        journal.notices.append(changes.why)
    return [changes]


def _parts(state: RunState, services: Services, here: Origin, definition: object) -> RunParts:
    details = state.details
    if here.strategy:
        services = replace(services, model=WithStrategy(services.model, here.strategy))
    if services.memory and details.project and state.created.kind == RunKind.CODE:
        services = replace(services, memory=services.memory.of_project(details.project))
    if details.graph is None:
        return RunParts(state, services, None)
    graph = definition if isinstance(definition, Graph) else Graph(**asdict(details.graph))
    return RunParts(state, services, graph)
