"""What a kind of step is to the orchestrator, and the handlers that one run gets. `wiring/step_kinds.py` lists them."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent.engine import events as ev
from agent.engine.effects import Handler, StepContext, versioned
from agent.engine.graph import Graph
from agent.engine.state import RunState
from agent.engine.step_state import StepState
from agent.errors import InputError
from agent.executor.services import Services
from agent.run.steps import StepSpec

UNFINISHED = ("pending", "running", "waiting", "failed")


@dataclass(frozen=True)
class RunParts:
    """What a handler is made from."""

    state: RunState
    services: Services
    graph: Graph | None


@dataclass(frozen=True)
class StepKind:
    handler_for: Callable[[RunParts], Handler]
    # Raise it when a change to the kind gives a value on record another shape or meaning, or puts a value before
    # another of its name. Unfinished steps of the kind then start again. New names and notes need no new version.
    version: int = 1
    may_restart: Callable[[StepState], bool] = lambda step: True  # under a new version
    calls_model: bool = False
    spec: type[StepSpec] | None = None  # tells it from the kind whose stored type it shares


StepKinds = Mapping[str, StepKind]  # by stored type or, with a `spec`, by a name of its own


def handlers_for(kinds: StepKinds, parts: RunParts) -> dict[str, Handler]:
    """By stored type, which is how the driver looks them up."""
    handlers = {
        name: versioned(kind.handler_for(parts), kind.version, kind.may_restart) for name, kind in kinds.items()
    }
    names = _names_by_spec(kinds)

    def run_step(context: StepContext) -> Awaitable[Any]:
        return handlers[_name_of(context.step.spec, names)](context)

    return dict.fromkeys(stored_types(kinds), run_step)


def stored_types(kinds: StepKinds) -> set[str]:
    return {name for name, kind in kinds.items() if kind.spec is None}


def _names_by_spec(kinds: StepKinds) -> dict[type[StepSpec], str]:
    """Of the kinds that share another's stored type."""
    return {kind.spec: name for name, kind in kinds.items() if kind.spec is not None}


def _name_of(spec: StepSpec, names: Mapping[type[StepSpec], str]) -> str:
    return names.get(type(spec)) or spec.type


def uses_model(state: RunState, kinds: StepKinds) -> bool:
    if state.details.plans or state.details.use_case:
        return True
    calling = {name for name, kind in kinds.items() if kind.calls_model}
    names = _names_by_spec(kinds)
    return any(_name_of(part, names) in calling for step in state.steps.values() for part in step.spec.parts())


def tools_named_by(specs: Iterable[StepSpec]) -> set[str]:
    return {name for spec in specs for part in spec.parts() for name in part.named_tools}


def require_code(parts: RunParts, first: Sequence[ev.Event]) -> None:
    """Raises InputError if the run, once `first` is added to it, needs a tool or a node that this process lacks."""
    state, registry = parts.state, parts.services.registry
    _require(tools_named_by(_still_to_run(state, first)), registry.names(), "tool", state)
    if parts.graph:
        _require(parts.graph.names, {*registry.nodes, *parts.graph.nodes}, "node", state)


def _still_to_run(state: RunState, first: Sequence[ev.Event]) -> Iterator[StepSpec]:
    added = [event for event in first if isinstance(event, ev.StepsAdded)]
    specs = {step.id: step.spec for step in state.steps.values() if step.status in UNFINISHED}
    specs |= {spec.id: spec for event in added for spec in map(StepSpec.read, event.steps)}
    superseded = {name for event in added for name in event.supersedes}
    return (spec for name, spec in specs.items() if name not in superseded)


def _require(needed: Iterable[str], known: Collection[str], what: str, state: RunState) -> None:
    if missing := ", ".join(sorted(name for name in needed if name not in known)):
        raise InputError(
            f"Run {state.run_id} needs the {what}(s) {missing}, which this process does not have. Any answers are "
            "recorded: resume it from the program that defines them."
        )
