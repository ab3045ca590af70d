"""The public classes: the engine as a Python library."""

import builtins
import copy
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

from platformdirs import user_cache_path

from agent.engine import runs
from agent.engine.assignment import Assignment, Inputs
from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
from agent.engine.driver import Hooks
from agent.engine.expressions import escape
from agent.engine.following import RunEvent, follow
from agent.engine.graph import Graph
from agent.engine.limits import Limits
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError, nearest
from agent.executor.services import ValueCheck
from agent.models.base import Model
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.naming import create_named, start_named
from agent.orchestrator.policy import Policy
from agent.orchestrator.runner import Result, Runner, loaded
from agent.run.details import Details
from agent.run.stored import Json
from agent.run.view import ENDED
from agent.store.transient import TransientStore
from agent.tools.registry import ToolRegistry
from agent.tracer import otel
from agent.wiring.blocking import blocking, run_to_the_end
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.places import places
from agent.wiring.runner import build_runner
from agent.wiring.serving import Serving
from agent.wiring.settings import DEFAULT_LIMITS, Settings

T = TypeVar("T")
STATUSES = ("running", "waiting", "interrupted", *ENDED, "damaged", "upgrade")


@dataclass(frozen=True)
class RunSummary:
    instance_id: str
    status: str
    name: str  # of its workflow or graph, or the start of its task
    created: float  # seconds since 1970


class WorkflowStore:
    """Where runs are kept: a folder of JSON files, or a SQLite or PostgreSQL URL."""

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._location = os.fspath(location)
        self._store = open_store(location)

    async def init(self) -> None:
        await self._store.init()

    async def close(self) -> None:
        await self._store.close()


class _Running:
    """What the public classes that drive runs have in common."""

    _policy = Policy()
    _value_check: ValueCheck | None = None

    def __init__(
        self,
        registry: ToolRegistry | None = None,
        store: WorkflowStore | None = None,
        model: str | Model | None = None,
        *,
        outputs: str | os.PathLike[str] = "outputs",
        max_cost: float | None = None,
        max_steps: int | None = None,
        timeout: float | None = None,
        parallel: int | None = None,
    ) -> None:
        if store is not None and not isinstance(store, WorkflowStore):
            raise InputError(f"store takes a WorkflowStore: WorkflowStore({store!r}).")
        self.registry = ToolRegistry.with_builtins() if registry is None else registry
        self._store: Store = store._store if store else TransientStore()
        self._model, self._outputs = model, Path(outputs)
        limits = Limits(max_cost, max_steps, timeout, parallel)
        spec = model if isinstance(model, str | None) else model.spec
        self._settings = Settings().with_flags(model=spec, **limits.given())
        self._memory: str | None = None
        self._serving: builtins.list[Serving] = []

    async def resume(
        self, instance_id: str, definition: WorkflowDefinition | Graph | None = None, retry_failed: bool = True
    ) -> Result:
        """Carry on. With a changed definition, finished steps that the change does not reach are kept."""
        return await self._drive(lambda runner: runner.resume(instance_id, definition, retry_failed=retry_failed))

    async def answer(self, instance_id: str, question_id: str, choice: str, text: str | None = None) -> None:
        """Record an answer. A run that is being driven or served follows it; any other needs `resume`."""
        await self._store.init()
        await runs.answer(self._store, instance_id, {question_id: (choice, text)})
        for serving in self._serving:
            serving.nudge(instance_id)

    def serving(self, *graphs: Graph, concurrency: int | None = None) -> AbstractAsyncContextManager[None]:
        """While it is open, this process resumes interrupted runs, wakes due ones and carries on with answered ones.

        Pass the graphs whose nodes are not in the registry. At most `concurrency` runs are driven at once.
        """
        return Serving(self._store, self._drive, graphs, concurrency).among(self._serving)

    async def cancel(self, instance_id: str) -> None:
        await self._store.init()
        await runs.cancel(self._store, instance_id)

    async def load(self, instance_id: str) -> Result:
        """A run as it stands, without driving it."""
        await self._store.init()
        return await loaded(self._store, instance_id)

    async def list(self, status: str | None = None, *, limit: int | None = None) -> builtins.list[RunSummary]:
        """The store's runs, newest first."""
        if status not in (None, *STATUSES):
            raise InputError(f"No run has the status {status!r}.{nearest(str(status), STATUSES)}")
        await self._store.init()
        passed_over = [ending for ending in ENDED if status not in (None, *ENDED)]
        found: builtins.list[RunSummary] = []
        async with aclosing(runs.each_run(self._store, limit or runs.LARGEST_PAGE, passed_over)) as entries:
            async for entry in entries:
                if len(found) == limit:
                    break
                if status in (None, entry.status):
                    found.append(RunSummary(entry.run_id, entry.status, entry.name, entry.created))
        return found

    async def events(self, instance_id: str, *, after: int = 0) -> AsyncIterator[RunEvent]:
        """From the start or past that `seq`, and then live, until the run has ended."""
        await self._store.init()
        async for event in follow(self._store, instance_id, after):
            yield event

    resume_sync = blocking(resume)
    answer_sync = blocking(answer)

    async def _start(self, assignment: Assignment, instance_id: str | None) -> Result:
        if instance_id is None:
            return await self._drive(lambda runner: runner.start(assignment))
        return await self._drive(lambda runner: start_named(runner, assignment, instance_id))

    async def _drive(self, go: Callable[[Runner], Awaitable[Result]]) -> Result:
        services_for = ServicesFactory(self.registry, user_cache_path("journeyman"), self._memory)
        services_for.value_check = self._value_check
        model = self._model
        if not isinstance(model, str | None):
            services_for.models[model.spec] = model
        exporter = otel.from_environment()
        hooks = Hooks([exporter] if exporter else [], self._policy)
        try:
            return await go(build_runner(self._settings, self._store, self._outputs, services_for, hooks))
        finally:
            if exporter:
                await in_thread(exporter.close)
            if isinstance(model, str | None):  # a model object belongs to the caller
                await services_for.close()


class WorkflowRunner(_Running):
    """Runs workflows and graphs. With no store, runs last as long as this object."""

    async def run(
        self,
        definition: WorkflowDefinition | Graph,
        parameters: dict[str, Any] | None = None,
        inputs: Inputs = (),
        *,
        instance_id: str | None = None,
    ) -> Result:
        """Until it ends or waits. An `instance_id` that was started before gives that run, and no second."""
        return await self._start(_assignment(definition, parameters, inputs), instance_id)

    async def start(
        self,
        definition: WorkflowDefinition | Graph,
        parameters: dict[str, Any] | None = None,
        inputs: Inputs = (),
        *,
        instance_id: str | None = None,
    ) -> Result:
        """Store the run and return at once. `serving()` drives it, in this process or another."""
        assignment = _assignment(definition, parameters, inputs)
        name = assignment.run_id if instance_id is None else instance_id

        async def create(runner: Runner) -> Result:
            await create_named(runner, assignment, name)
            return await loaded(self._store, name)

        return await self._drive(create)

    run_sync = blocking(run)


class Agent:
    """The bare loop between a model and tools: no plan, no memory, nothing stored."""

    def __init__(self, registry: ToolRegistry | None = None, model: str | Model | None = None, **options: Any) -> None:
        self._runner = WorkflowRunner(registry, model=model, **options)

    @overload
    async def run(self, prompt: str, inputs: Inputs = ()) -> str: ...
    @overload
    async def run(self, prompt: str, inputs: Inputs = (), *, output_type: type[T]) -> T: ...
    async def run(self, prompt: str, inputs: Inputs = (), *, output_type: type[Any] | None = None) -> Any:
        """The model's final text, or a value of that pydantic type."""
        if output_type is None:
            return (await _completed(self._runner, prompt, inputs, None)).answer
        from agent.executor.output_types import OutputType  # it loads jsonschema, which is slow

        wanted, runner = OutputType(output_type), copy.copy(self._runner)
        runner._value_check = wanted.mistake_in
        instance = await _completed(runner, prompt, inputs, wanted.schema)
        return wanted.read(instance.data, instance.doubt)

    @overload
    def run_sync(self, prompt: str, inputs: Inputs = ()) -> str: ...
    @overload
    def run_sync(self, prompt: str, inputs: Inputs = (), *, output_type: type[T]) -> T: ...
    def run_sync(self, prompt: str, inputs: Inputs = (), *, output_type: Any = None) -> Any:
        return run_to_the_end(self.run(prompt, inputs, output_type=output_type))


async def _completed(runner: WorkflowRunner, prompt: str, inputs: Inputs, schema: Json | None) -> WorkflowInstance:
    step = StepDefinition(id="agent", type=StepType.LLM, prompt=escape(prompt), output_schema=schema)
    instance, _ = await runner.run(WorkflowDefinition(name="agent", steps=[step]), inputs=inputs)
    if instance.questions:
        raise JourneymanError(f"An Agent cannot wait for a person; use a WorkflowRunner. {instance.questions[0].text}")
    if instance.status != "completed":
        failed = instance.steps["agent"]
        error = JourneymanError(failed.error)
        if failed.traceback:
            error.add_note(failed.traceback)
        raise error
    return instance


def _assignment(definition: WorkflowDefinition | Graph, parameters: Json | None, inputs: Inputs) -> Assignment:
    if not isinstance(definition, WorkflowDefinition | Graph):
        raise InputError("run() takes a WorkflowDefinition or a Graph. For a file, use load_workflow(path).")
    return Assignment(definition, _listed(inputs), parameters or {}, trusted=True)


def _listed(inputs: Inputs) -> Inputs:
    """A generator could be read only once."""
    return list(inputs) if isinstance(inputs, Iterator) else inputs or ()


class Orchestrator(_Running):
    """Plans a task, does it and remembers it, in the same storage as the command line.

    The plan and the documents are not shown for approval unless `review` is set. Permissions are always questions.
    """

    def __init__(
        self,
        registry: ToolRegistry | None = None,
        store: WorkflowStore | None = None,
        model: str | Model | None = None,
        *,
        home: str | os.PathLike[str] | None = None,
        workspace: str | None = None,
        remember: bool = True,
        review: bool = False,
        **limits: Any,
    ) -> None:
        where = places(home or os.environ.get("JOURNEYMAN_HOME"))
        store = store or WorkflowStore(where.storage)
        limits.setdefault("outputs", where.outputs)
        super().__init__(registry, store, model, **limits)
        self._settings = self._settings.with_defaults(workspace=workspace, **DEFAULT_LIMITS)
        self._memory = store._location if remember else None
        self._policy = Policy(kinds=() if review else ("plan", "input", "review"), by="Orchestrator(review=False)")

    async def run(
        self,
        task: str,
        inputs: Inputs = (),
        context: str = "",
        parameters: dict[str, Any] | None = None,
        *,
        output_schema: dict[str, Any] | None = None,
        instance_id: str | None = None,
    ) -> Result:
        """With a JSON Schema, the instance has the result as `data`, and any `doubt` about it."""
        parameters = (parameters or {}) | ({"context": context} if context else {})
        details = Details(output_schema=output_schema).stored()
        return await self._start(Assignment(task, _listed(inputs), parameters, details=details), instance_id)

    run_sync = blocking(run)
