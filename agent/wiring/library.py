"""The public classes: the engine as a Python library."""

import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from agent.engine import runs
from agent.engine.assignment import Assignment, Inputs
from agent.engine.definitions import StepDefinition, StepType, WorkflowDefinition
from agent.engine.driver import Hooks
from agent.engine.expressions import escape
from agent.engine.graph import Graph
from agent.engine.limits import Limits
from agent.engine.state import fold
from agent.engine.storage import Store
from agent.engine.threads import in_thread
from agent.errors import InputError, JourneymanError
from agent.models.base import Model
from agent.orchestrator.instance import WorkflowInstance
from agent.orchestrator.policy import Policy
from agent.orchestrator.runner import Result, Runner
from agent.run.details import Details
from agent.store.transient import TransientStore
from agent.tools.registry import ToolRegistry
from agent.tracer import otel
from agent.tracer.tracer import Tracer
from agent.wiring.parts import ServicesFactory, open_store
from agent.wiring.places import places
from agent.wiring.runner import build_runner
from agent.wiring.settings import DEFAULT_LIMITS, Settings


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

    async def resume(
        self, instance_id: str, definition: WorkflowDefinition | Graph | None = None, retry_failed: bool = True
    ) -> Result:
        """Carry on. With a changed definition, finished steps that the change does not reach are kept."""
        return await self._drive(lambda runner: runner.resume(instance_id, definition, retry_failed=retry_failed))

    async def answer(self, instance_id: str, question_id: str, choice: str, text: str | None = None) -> None:
        """Record an answer. A run that is being driven follows it; any other needs `resume`."""
        await self._store.init()
        await runs.answer(self._store, instance_id, {question_id: (choice, text)})

    async def cancel(self, instance_id: str) -> None:
        await self._store.init()
        await runs.cancel(self._store, instance_id)

    async def load(self, instance_id: str) -> Result:
        """A run as it stands, without driving it."""
        await self._store.init()
        notices: list[str] = []
        driven = await self._store.is_driven(instance_id)
        events = await runs.load_events(self._store, instance_id, notices)
        return WorkflowInstance(fold(events), driven=driven, notices=notices), Tracer(events)

    async def _drive(self, go: Callable[[Runner], Awaitable[Result]]) -> Result:
        services_for = ServicesFactory(self.registry, user_cache_path("journeyman"), self._memory)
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
        self, definition: WorkflowDefinition | Graph, parameters: dict[str, Any] | None = None, inputs: Inputs = ()
    ) -> Result:
        if not isinstance(definition, WorkflowDefinition | Graph):
            raise InputError("run() takes a WorkflowDefinition or a Graph. For a file, use load_workflow(path).")
        assignment = Assignment(definition, inputs or (), parameters or {}, trusted=True)
        return await self._drive(lambda runner: runner.start(assignment))


class Agent:
    """The bare loop between a model and tools: no plan, no memory, nothing stored."""

    def __init__(self, registry: ToolRegistry | None = None, model: str | Model | None = None, **options: Any) -> None:
        self._runner = WorkflowRunner(registry, model=model, **options)

    async def run(self, prompt: str, inputs: Inputs = ()) -> str:
        step = StepDefinition(id="agent", type=StepType.LLM, prompt=escape(prompt))
        instance, _ = await self._runner.run(WorkflowDefinition(name="agent", steps=[step]), inputs=inputs)
        if instance.questions:
            raise JourneymanError(
                f"An Agent cannot wait for a person; use a WorkflowRunner. {instance.questions[0].text}"
            )
        if instance.status != "completed":
            raise JourneymanError(instance.steps["agent"].error)
        return instance.answer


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
    ) -> Result:
        """With a JSON Schema, the instance has the result as `data`, and any `doubt` about it."""
        parameters = (parameters or {}) | ({"context": context} if context else {})
        assignment = Assignment(task, inputs or (), parameters, details=Details(output_schema=output_schema).stored())
        return await self._drive(lambda runner: runner.start(assignment))
