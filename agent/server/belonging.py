"""Which runs a server or a worker may drive. A run's words go only where the settings that started it send them."""

from dataclasses import dataclass, replace
from pathlib import Path

from agent.engine import events as ev
from agent.engine import runs, scheduler
from agent.engine.secrets import NAMED, Redactor
from agent.engine.state import RunState
from agent.engine.storage import Store
from agent.errors import InputError
from agent.models.choose import open_model
from agent.models.endpoint import IN_A_PROGRAM, LOCAL, Endpoint, endpoint_of, is_set_up
from agent.models.providers import PROVIDERS, is_local
from agent.orchestrator.handlers import stored_types, tools_named_by, uses_model
from agent.orchestrator.origin import Folder, Origin, model_of
from agent.server.run_policy import RunPolicy
from agent.server.shared_state import SharedState
from agent.tools.registry import ToolRegistry
from agent.wiring.session import Session
from agent.wiring.step_kinds import STEP_KINDS

FOLDERS = "folders"  # in the shared state: the endpoint that each folder's cluster server last started with


@dataclass(frozen=True)
class Hold:
    """Why a run is left as it is. If it waits for other settings, a process with any one of these will do."""

    why: str
    wanted: tuple[Folder | Endpoint, ...] = ()
    is_for_everyone: bool = False  # no other server or worker would drive it either


class Belonging:
    def __init__(self, session: Session, store: Store, registry: ToolRegistry, shared: SharedState) -> None:
        self._session, self._store, self._registry, self._shared = session, store, registry, shared
        self._folder = Folder.at(session.folder, store)
        self._is_in_cluster = bool(session.settings.temporal)
        self._built_in = set(ToolRegistry.with_builtins().names())

    def origin_of_new_runs(self) -> Origin:
        model = open_model(self._session.model)
        origin = Origin.of_model(self._folder, model)
        assert origin.endpoint is not None
        if not self._is_in_cluster or origin.endpoint.key:
            return origin
        if is_set_up(model):
            return replace(origin, is_left_to_workers=True)
        if origin.endpoint.address == LOCAL and self._session.settings.model:
            return origin
        return Origin(self._folder, self._session.settings.model, None, is_left_to_workers=True)

    async def announce(self) -> None:
        """Let workers in other folders follow a change of this folder's key or address, for runs from before it."""
        own = self.origin_of_new_runs()
        await self._shared.update(FOLDERS, lambda known: (known or {}) | {self._folder.path: own.stored()})

    def offered(self) -> set[Folder | Endpoint]:
        """All that a `Hold` could want and this worker has."""
        models = [open_model(f"{provider}:any") for provider in PROVIDERS]
        endpoints = {endpoint_of(model) for model in models if is_set_up(model)}
        endpoints |= {replace(endpoint, key="") for endpoint in endpoints}
        if self._has_local_model():
            endpoints.add(Endpoint(LOCAL))
        return {self._folder, *endpoints}

    async def hold_on(self, state: RunState) -> Hold | None:
        """None if this process may drive the run."""
        if unknown := sorted({step.type for step in state.steps.values()} - stored_types(STEP_KINDS)):
            return Hold(f"It has a kind of step that this release lacks ({unknown[0]}). Upgrade Journeyman.")
        origin, keys = Origin.of_run(state), await self._keys_of(state)
        hold = await self._hold_by_origin(state, origin, keys) if origin else self._hold_by_project(state)
        if hold is None and (missing := sorted(keys - Redactor().secrets.keys())):
            return Hold(f"It waits for a server or worker that has the key in {', '.join(missing)}.")
        return hold

    async def _hold_by_origin(self, state: RunState, origin: Origin, keys: set[str]) -> Hold | None:
        if hold := self.hold_for_everyone(state):
            return hold
        try:
            here = endpoint_of(open_model(model_of(state) or self._session.model))
        except InputError:
            return Hold(f"This release does not know its model, {model_of(state)}. Upgrade Journeyman.")
        if origin.folder.is_same(self._folder):
            return self._hold_by_trust(origin, here)
        records = [origin, *await self._announced(origin)]
        has_the_same_model = any(self._fits(record, here) for record in records)
        needs_no_settings = not keys and self._is_plain(state, origin)
        if not (has_the_same_model or needs_no_settings):
            endpoints = [record.endpoint for record in records if record.endpoint]
            return Hold(waits_for(state), (origin.folder, *dict.fromkeys(endpoints)))
        # Here it would fail, or act with another account's key of the same name.
        if not self._is_in_cluster and (keys or not self._has_its_code(state)):
            return Hold(f"It waits for a server in {origin.folder.path}, which has its tools, keys and options.")
        return None

    def hold_for_everyone(self, state: RunState) -> Hold | None:
        origin = Origin.of_run(state)
        if origin is not None and origin.endpoint == Endpoint(IN_A_PROGRAM):
            why = "Its model is an object in the Python program that started it. Resume it from that program."
            return Hold(why, is_for_everyone=True)
        is_timed = state.woken_at or scheduler.is_due(state, ev.now())
        if is_timed and RunPolicy.of_run(state) is None and not self._has_its_code(state):  # here it could only fail
            why = "It needs tools or nodes that this server lacks. Serve or resume it from the program that has them."
            return Hold(why, is_for_everyone=True)
        return None

    def _hold_by_trust(self, origin: Origin, here: Endpoint) -> Hold | None:
        """While this folder is not trusted, its own address may be among the settings that are ignored."""
        is_redirected = origin.endpoint is not None and str(origin.endpoint) != str(here)
        if is_redirected and self._session.sources.held:
            return Hold(f"Its words would go to {here}, not {origin.endpoint}. {self._session.sources.warning}")
        return None

    async def _keys_of(self, state: RunState) -> set[str]:
        """The variables whose keys are in the run's definition. Few runs have any, and only those are read again."""
        if not (state.created.keys or NAMED.search(str([step.spec for step in state.steps.values()]))):
            return set()
        events = await runs.load_events(self._store, state.run_id)
        return {name for event in events if isinstance(event, ev.RunCreated | ev.StepsAdded) for name in event.keys}

    def is_a_guest(self, state: RunState) -> bool:
        """Whether the run is another folder's. A cluster's workers work for all of its servers, so none has guests."""
        origin = Origin.of_run(state)
        return not (origin is None or self._is_in_cluster or origin.folder.is_same(self._folder))

    def _fits(self, origin: Origin, here: Endpoint) -> bool:
        if origin.is_left_to_workers and self._is_in_cluster:
            return origin.endpoint in (None, replace(here, key=""))
        return origin.endpoint == here and (here.address != LOCAL or self._has_local_model())

    def _has_local_model(self) -> bool:
        follows_its_servers = self._is_in_cluster and not self._session.settings.model
        return follows_its_servers or is_local(self._session.model)

    async def _announced(self, origin: Origin) -> list[Origin]:
        known = await self._shared.get(FOLDERS) if self._is_in_cluster else None
        announced = Origin.read((known or {}).get(origin.folder.path, {}))
        return [announced] if announced and announced.endpoint else []

    def _hold_by_project(self, state: RunState) -> Hold | None:
        """A run of version 1 has no record, so only a coding run's project says whose it is."""
        project, served = state.details.project, self._session.settings.project
        if project is None or project == self._folder.path or (self._is_in_cluster and not served):
            return None
        if any(Path(project).is_relative_to(Path(folder).expanduser().resolve()) for folder in served):
            return None
        return Hold(f"It waits for a server that is started in {project}, or has that folder as a --project.")

    def _is_plain(self, state: RunState, origin: Origin) -> bool:
        """Whether it can reach no model, and no tool that a folder's settings bring."""
        if origin.is_left_to_workers:  # whoever drove it would become its owner
            return False
        details = state.details
        if uses_model(state, STEP_KINDS) or details.graph or details.columns or details.review:
            return False
        return _tools_of(state) <= self._built_in

    def _has_its_code(self, state: RunState) -> bool:
        nodes = state.details.graph.nodes if state.details.graph else []
        return _tools_of(state) <= set(self._registry.names()) and all(name in self._registry.nodes for name in nodes)


def waits_for(state: RunState) -> str:
    origin = Origin.of_run(state)
    assert origin is not None
    wanted = f"It waits for a server or worker that is started in {origin.folder.path}"
    if origin.endpoint is None:
        return f"{wanted}, or for a worker of its cluster."
    return f"{wanted}, or that uses {origin.endpoint}{' with the same key' if origin.endpoint.key else ''}."


def _tools_of(state: RunState) -> set[str]:
    return tools_named_by(step.spec for step in state.steps.values())
