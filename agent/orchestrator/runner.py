"""Starts and resumes runs: it puts the engine, the step handlers and the stages together."""

import datetime
import logging
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from agent.documents.metrics.periods import parse_period, period_parameters, periods_in
from agent.engine import events as ev
from agent.engine import reuse
from agent.engine.assignment import Assignment, collect_inputs
from agent.engine.codec import as_stored
from agent.engine.definitions import WorkflowDefinition
from agent.engine.driver import Driver, Hooks
from agent.engine.graph import Graph, visit
from agent.engine.journal import Journal
from agent.engine.limits import Limits
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.engine.validation import validate
from agent.errors import InputError
from agent.executor.services import Services
from agent.models.base import Usage
from agent.orchestrator import inputs as kept_inputs
from agent.orchestrator.argument_check import check_calls
from agent.orchestrator.flow import being_replanned, next_stage
from agent.orchestrator.handlers import handlers_for, require_code, uses_model
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.origin import Folder, Origin, model_of
from agent.orchestrator.reading import notes_on
from agent.repeat.opening import Notices, behind_question, inherit_inputs
from agent.repeat.periods import refreshed
from agent.tracer.logs import tracing
from agent.tracer.tracer import Tracer

HOSTED_LIMITS = {"max_cost": 5.0, "timeout": 3600.0}

log = logging.getLogger(__name__)


@dataclass
class Runner:
    store: Store
    outputs: Path
    # The services for a model (None: the default one) and a workspace (None: the default one).
    services_for: Callable[[str | None, str | None], Services]
    model: str | None = None  # given explicitly, so it also applies to resumed runs
    workspace: str | None = None
    limits: Limits = field(default_factory=Limits)  # likewise
    default_limits: Limits = field(default_factory=Limits)  # for new runs
    hooks: Hooks = field(default_factory=Hooks)
    on_notice: Callable[[str], None] = lambda notice: None
    # An empty folder for one resume to work in, filled from the store, in place of the folder that the run recorded.
    scratch: Path | None = None
    folder: Path = field(default_factory=Path.cwd)  # whose settings these are
    is_attended: bool = True  # a server or a worker checks the settings itself, and has nobody to tell

    async def start(self, assignment: Assignment, like: RunState | None = None) -> tuple[WorkflowInstance, Tracer]:
        """Raises InputError, with nothing stored, if the assignment cannot run. Cancelling interrupts the run.

        `like` is the run that this one repeats, and whose data it carries.
        """
        services = self.services_for(self.model, self.workspace)
        journal = await self._create(assignment, services, self._origin(services))
        try:
            journal.notices += self._what_differs(like, services) if like else []
            if "inputs_of" in journal.state.created.details:
                journal.notices += await kept_inputs.restore(self.store, journal.state, services.cache)
            graph = assignment.work if isinstance(assignment.work, Graph) else None
            return await self._drive(journal, services, graph, [])
        finally:
            await journal.release()

    async def create(self, assignment: Assignment, origin: Origin | None = None) -> None:
        """Store a run without driving it: `resume` does that, in this process or another."""
        services = self.services_for(self.model, self.workspace)
        await (await self._create(assignment, services, origin or self._origin(services))).release()

    def _origin(self, services: Services) -> Origin:
        return Origin.of_model(Folder.at(self.folder, self.store), services.model)

    def _what_differs(self, state: RunState, services: Services) -> list[str]:
        """It is also logged, which is how a Python program hears of it before anything is sent."""
        origin = Origin.of_run(state)
        differences = origin.differences(self._origin(services)) if origin else []
        if services.web_search and not state.created.details.get("options", {}).get("web_search"):
            differences.append("web search is on")
        if not differences:
            return []
        notice = f"These are not the settings that run {state.run_id} had: {'; '.join(differences)}."
        log.warning("%s", notice)
        return [notice]

    async def _create(self, assignment: Assignment, services: Services, origin: Origin) -> Journal:
        assignment = replace(assignment, details=assignment.details | origin.stored())
        created, steps = await self._prepare(assignment, services)
        await self.store.init()
        await kept_inputs.keep(self.store, created)
        if "inputs_of" in created.details:
            await inherit_inputs(self.store, created)
        return await Journal.create(self.store, created, *steps)

    async def resume(
        self,
        run_id: str,
        definition: WorkflowDefinition | Graph | None = None,
        *,
        retry_failed: bool = True,
        more: Callable[[RunState], ev.StepsAdded] | None = None,
    ) -> tuple[WorkflowInstance, Tracer]:
        """`more` adds steps to the run, even to a finished one."""
        await self.store.init()
        journal = await Journal.acquire(self.store, run_id)
        try:
            state = journal.state
            if state.cancelled:
                raise InputError(f"Run {run_id} was cancelled. Start it again with: journeyman rerun {run_id}")
            services = self.services_for(self.model or model_of(state), state.created.details.get("workspace"))
            first: list[ev.Event] = []
            if isinstance(definition, WorkflowDefinition):
                validate(definition, services.registry.names(), state.parameters)
                if changes := reuse.redefine(
                    state, [step.as_step() for step in definition.steps], definition.parameters
                ):
                    first.append(changes)
                    journal.notices.append(changes.why)
            if more:
                first.append(more(state))
            first += _retries(state, first) if retry_failed else []
            is_done = state.stopped == "completed" and not first
            if not is_done:
                moved = await kept_inputs.restore(self.store, state, self.scratch or services.cache)
                journal.notices += [] if self.scratch else moved  # a worker's inputs are always elsewhere
            if not is_done or kept_inputs.may_move(state):
                journal.notices += await kept_inputs.restore_files(self.store, state, journal.events, self.scratch)
            if is_done:
                return WorkflowInstance(state, notices=journal.notices), Tracer(journal.events)
            if self.is_attended:
                journal.notices += self._what_differs(state, services)
            return await self._drive(journal, services, definition if isinstance(definition, Graph) else None, first)
        finally:
            await journal.release()

    async def _prepare(self, assignment: Assignment, services: Services) -> tuple[ev.RunCreated, list[ev.StepsAdded]]:
        work, details, task = assignment.work, dict(assignment.details), assignment.task
        parameters = as_stored(assignment.parameters, None, "A parameter")
        inputs = await in_thread(collect_inputs, assignment.inputs) if assignment.inputs else []
        if isinstance(work, str):
            kind, name, task, steps = "task", " ".join(work.split())[:60], work, []
            details = {"plans": True, "review": True} | details
            if "period" not in parameters and len(named := set(periods_in(work).values())) == 1:
                parameters["period"] = str(named.pop())
        elif isinstance(work, WorkflowDefinition):
            validate(work, services.registry.names(), parameters)
            kind, name, task = "workflow", work.name, task or work.description
            parameters = as_stored(work.parameters, None, "A parameter") | parameters
            steps = [ev.StepsAdded(steps=[step.as_step() for step in work.steps])]
            if doubts := list(check_calls(steps[0].steps, services.registry)):
                details["notices"] = [*details.get("notices", ()), *doubts]
            if missing := sorted(work.inputs.keys() - {given.role for given in inputs}):
                raise InputError(f"'{name}' needs {' '.join(f'--input {role}=PATH' for role in missing)}")
        elif isinstance(work, Graph):
            kind, name, steps = "graph", work.name, [visit(work.start, 1, why="The graph starts here.")]
            details["graph"] = work.shape()
            require_code(work.names, {**services.registry.nodes, **work.nodes}, "node")
        else:
            kind, name, steps = details.pop("kind"), assignment.name, work
        if parameters.get("period") and (kind == "task" or "period_start" in parameters):
            parameters = refreshed(parameters | period_parameters(parse_period(parameters["period"])))
        if inputs and kind != "graph" and not assignment.reuses:
            notes = await in_thread(notes_on, inputs, services.cache, needs_one=kind == "task")
            details |= {"notices": [*details.get("notices", ()), *notes]} if notes else {}
        if question := details.pop("confirm", None):
            steps = behind_question(steps, question)
        name = assignment.name or name
        slug = "-".join(re.findall(r"[^\W_]+", name.lower()))[:40].strip("-") or "run"
        folder = f"{datetime.date.today()}-{slug}-{assignment.run_id[:6]}"
        details |= {"workspace": self.workspace} if self.workspace else {}
        details |= {"limits": limits} if (limits := self.limits.given()) else {}
        details |= {"learns": True} if services.memory and kind != "graph" else {}
        return ev.RunCreated(
            format=ev.FORMAT,
            run_id=assignment.run_id,
            name=name,
            kind=kind,
            folder=str(assignment.folder or self.outputs.resolve() / folder),
            task=task,
            parameters=parameters,
            inputs=[*map(asdict, inputs)],
            trusted=assignment.trusted,
            reuses=assignment.reuses,
            details=details,
        ), steps

    async def _drive(
        self, journal: Journal, services: Services, graph: Graph | None, first: Sequence[ev.Event]
    ) -> tuple[WorkflowInstance, Tracer]:
        state = journal.state
        handlers = handlers_for(state, services, graph, first)
        limits = self._limits(state, services, journal.notices)
        for notice in journal.notices:
            self.on_notice(notice)
        hooks = replace(self.hooks, follow_up=next_stage, is_volatile=partial(_is_volatile, services))
        hooks = replace(hooks, observers=[Notices(journal.notices, self.on_notice), *hooks.observers])
        recorded, here = Origin.of_run(state), self._origin(services)
        settings = here.stored() if recorded and recorded.is_replaced_by(here) else {}
        with tracing(state.run_id):
            await Driver(journal, handlers, hooks).drive(services.model.spec, limits, first, settings=settings)
        return WorkflowInstance(state, notices=journal.notices), Tracer(journal.events)

    def _limits(self, state: RunState, services: Services, notices: list[str]) -> dict[str, float]:
        defaults = self.default_limits.given()
        billed = uses_model(state) and not services.model.spec.startswith("local")
        priced = billed and services.model.price(Usage(1, 1)) is not None
        if priced or (billed and not services.model.spec.startswith("openai:")):
            defaults = HOSTED_LIMITS | defaults
        if not state.epoch:  # it was killed, or only stored, before a driver could record the limits that it was given
            defaults |= state.created.details.get("limits", {})
        limits = {name: value for name, value in defaults.items() if name not in state.limits} | self.limits.given()
        if billed and not priced and "max_cost" in limits | state.limits:
            notices.append(f"The price of {services.model.spec} is not known, so the cost limit cannot be enforced.")
        return limits


def _retries(state: RunState, changes: Sequence[ev.Event]) -> list[ev.Event]:
    added = [event for event in changes if isinstance(event, ev.StepsAdded)]
    displaced: set[Any] = {name for e in added for name in (*e.supersedes, *(spec["id"] for spec in e.steps))}
    displaced |= being_replanned(state)
    failed = (step for step in state.steps.values() if step.status == "failed" and step.id not in displaced)
    return [
        ev.StepRetried(step=step.id, why=f"The run was resumed after this failure: {step.error}") for step in failed
    ]


def _is_volatile(services: Services, tool: str) -> bool:
    return tool not in services.registry or services.registry.get(tool).volatile
