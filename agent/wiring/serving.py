"""`serving()`: a program's own process resumes its interrupted runs, wakes the due ones and follows answers."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, replace
from itertools import takewhile

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.graph import Graph
from agent.engine.lookout import Lookout
from agent.engine.state import RunState, fold
from agent.engine.storage import Store
from agent.errors import InputError
from agent.orchestrator.handlers import RunParts, require_code, uses_model
from agent.orchestrator.origin import Folder, Origin, model_of
from agent.orchestrator.runner import Result, Runner
from agent.wiring.dispatching import Dispatching

Drive = Callable[[Callable[[Runner], Awaitable[Result]]], Awaitable[Result]]
MOST_DEATHS = 5  # of drivers in a row, with no work done in between
PROGRESS = (ev.DriverStopped, ev.EffectFinished, ev.StepCompleted, ev.StepWoken, ev.QuestionAnswered)


class Serving(Dispatching):
    def __init__(self, store: Store, drive: Drive, graphs: Sequence[Graph], concurrency: int | None) -> None:
        if concurrency is not None and concurrency < 1:
            raise InputError(f"concurrency must be at least 1, not {concurrency}.")
        if not all(isinstance(graph, Graph) for graph in graphs):
            raise InputError("serving() takes only graphs. A workflow is stored with its run, so leave it out.")
        if len({(graph.name, *graph.names) for graph in graphs}) < len(set(graphs)):
            raise InputError("Two of these graphs have the same name and nodes. Give each its own: Graph(name=...).")
        super().__init__(Lookout(store), concurrency)
        self._store, self._drive, self._graphs = store, drive, graphs

    @asynccontextmanager
    async def among(self, active: list["Serving"]) -> AsyncIterator[None]:
        await self._store.init()
        self._loop = asyncio.get_running_loop()
        await self.start()
        active.append(self)
        try:
            yield
        finally:
            active.remove(self)
            await self.close()

    def nudge(self, run_id: str) -> None:
        """From any thread. It only saves the wait for the next look at the store."""
        with suppress(RuntimeError):  # the loop has closed
            self._loop.call_soon_threadsafe(self._take_up, run_id)

    async def _wants(self, state: RunState) -> bool:
        return True

    async def _stopping(self, states: Mapping[str, RunState]) -> None:
        """Any interrupted run is resumed, so these need no note."""

    async def _turn(self, run_id: str, *, is_asked: bool) -> None:
        events = await runs.load_events(self._store, run_id)
        if not scheduler.needs_driver(state := fold(events)):
            return
        if _deaths(events) >= MOST_DEATHS:
            raise InputError(
                f"{MOST_DEATHS} processes in a row died while they drove it, so it may be the cause. "
                "`resume` tries it again."
            )
        graph = self._graph_of(state)

        async def resume(runner: Runner) -> Result:
            _require_own(runner, state, graph)
            hooks = replace(runner.hooks, observers=[*runner.hooks.observers, self])
            return await replace(runner, hooks=hooks).resume(run_id, graph, retry_failed=False)

        await self._drive(resume)

    def _graph_of(self, state: RunState) -> Graph | None:
        """The one of its name that has its nodes. With none, they must be in the registry."""
        if (shape := state.details.graph) is None:
            return None
        fitting = [one for one in self._graphs if one.name == state.created.name and {*shape.nodes} <= {*one.names}]
        return min(fitting, key=lambda one: len(one.names), default=None) or Graph(**asdict(shape))


def _deaths(events: Sequence[ev.Event]) -> int:
    idle = takewhile(lambda event: not isinstance(event, PROGRESS), reversed(events))
    return sum(isinstance(event, ev.DriverStarted) for event in idle)


def _require_own(runner: Runner, state: RunState, graph: Graph | None) -> None:
    """Raises InputError for a run that is to be left alone, before any lease keeps its own program out."""
    if state.details.service:
        raise InputError("`journeyman serve` started it, and only a server applies the limits that it was given.")
    services = runner.services_for(runner.model or model_of(state), state.details.workspace, runner.options)
    require_code(RunParts(state, services, graph), [])
    origin, here = Origin.of_run(state), Origin.of_model(Folder.at(runner.folder, runner.store), services.model)
    if origin is None or not (graph or uses_model(state, runner.step_kinds)):
        return
    if not origin.folder.is_same(here.folder) and origin.endpoint != here.endpoint:
        raise InputError(
            f"It was started in {origin.folder.path}, with another model address or key. "
            "Serve it from that folder or with those settings, or `resume` it."
        )
