"""Graphs with edges and loops, as steps: each visit to a node is a step that adds the next."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, overload

from agent.engine import deltas
from agent.engine import events as ev
from agent.engine.cut_off import was_cut_off
from agent.engine.effects import StepContext
from agent.engine.moments import checked_seconds
from agent.engine.outcomes import Changes, Grant, Outcome, StepError, describe_error, traceback_of
from agent.engine.state import RunState
from agent.engine.threads import call
from agent.errors import InputError, OutcomeUnknownError, nearest
from agent.run.steps import StepSpec, Visit

END = "end"
MOST_RETRIES = 100


@dataclass(frozen=True)
class Node:
    """A function from the state to its changes.

    With a parameter named `context`, it is run again from its start whenever it wakes, and so does its effects
    (tools, the model, questions) through that context.
    """

    function: Callable[..., Any]
    name: str
    repeatable: bool = False
    max_retries: int = 0
    retry_delay: float = 1.0

    def __post_init__(self) -> None:
        if not 0 <= self.max_retries <= MOST_RETRIES:
            raise InputError(f"max_retries must be from 0 to {MOST_RETRIES}, not {self.max_retries}.")
        checked_seconds(self.retry_delay, "retry_delay")

    @cached_property
    def takes_context(self) -> bool:
        return "context" in inspect.signature(self.function).parameters

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def node(function: Callable[..., Any], /) -> Node: ...
@overload
def node(
    *, name: str | None = None, repeatable: bool = False, max_retries: int = 0, retry_delay: float = 1.0
) -> Callable[[Callable[..., Any]], Node]: ...
def node(function: Callable[..., Any] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Declare a node. `repeatable=True` lets a visit that a crash cut short run again without asking."""
    if function is None:
        return lambda function: Node(function, name or function.__name__, **options)
    return Node(function, function.__name__)


def as_node(name: str, function: Callable[..., Any]) -> Node:
    if not callable(function):
        raise InputError(f"Node '{name}' must be a function of the state, not {type(function).__name__}.")
    return function if isinstance(function, Node) else Node(function, name)


class Graph:
    """`nodes` maps names to functions, or lists the names of nodes in the runner's registry."""

    def __init__(
        self,
        nodes: Mapping[str, Callable[..., Any]] | Iterable[str],
        edges: Mapping[str, str | None] | None = None,
        start: str | None = None,
        max_visits: int = 100,
        name: str = "graph",
    ) -> None:
        self.names = list(nodes)
        self.nodes = {n: as_node(n, function) for n, function in nodes.items()} if isinstance(nodes, Mapping) else {}
        self.edges = dict(edges or {})
        self.start = start or next(iter(self.names), "")
        self.max_visits = max_visits
        self.name = name
        if not self.names:
            raise InputError("A graph needs at least one node.")
        if max_visits < 1:
            raise InputError(f"max_visits must be at least 1, not {max_visits}.")
        self._require(self.start, "The graph starts at")
        for source, target in self.edges.items():
            self._require(source, "An edge starts at")
            if target not in (None, END):
                self._require(target, f"The edge from '{source}' leads to")

    def _require(self, name: Any, where: str) -> None:
        if name not in self.names:
            raise InputError(f"{where} '{name}', which is not a node.{nearest(str(name), self.names)}")

    def shape(self) -> dict[str, Any]:
        """The graph as the journal holds it: names, never code. `Graph(**shape)` rebuilds it."""
        return {"nodes": self.names, "edges": self.edges, "start": self.start, "max_visits": self.max_visits}

    def successor(self, name: str, changes: dict[str, Any]) -> str | None:
        target = changes.get("next") or self.edges.get(name)
        if target is None or (target == END and END not in self.names):
            return None
        self._require(target, f"Node '{name}' set \"next\" to")
        return str(target)


def visit(name: str, like: Node | StepSpec, number: int, after: str | None = None, why: str = "") -> ev.StepsAdded:
    """It is retried `like` its node, or like an earlier visit."""
    step = Visit(id=f"{name}.{number}", node=name, visit=number, depends_on=[after] if after else [])
    step = replace(step, max_retries=like.max_retries, retry_delay=like.retry_delay)
    return ev.StepsAdded(steps=[step.stored()], origin="loop", why=why)


class NodeHandler:
    def __init__(self, graph: Graph, registered: Mapping[str, Node], helpers: Callable[[StepContext], Any]) -> None:
        self._graph, self._helpers = graph, helpers
        self._nodes = {**registered, **graph.nodes}

    async def __call__(self, context: StepContext) -> Any:
        spec = context.step.spec.as_kind(Visit)
        name, limit = spec.node, self._graph.max_visits
        if spec.visit > limit:
            raise StepError(
                f"Node '{name}' has been visited {limit} times, which is max_visits. "
                "Check the condition that should end the loop, or resume with a higher max_visits."
            )
        node, state = self._nodes[name], context.state.graph_state

        async def act(_: Grant) -> Outcome:
            try:
                returned = await call(node.function, copy.deepcopy(state))
            except OutcomeUnknownError:
                raise
            except Exception as error:
                if was_cut_off(error):
                    raise OutcomeUnknownError(describe_error(error)) from error
                return Outcome(error=describe_error(error), traceback=traceback_of(error))
            made = self._changes(context, returned)  # a bad result is no proof that nothing happened
            return Outcome(made.output, deltas=made.deltas)

        if node.takes_context:
            returned = await call(node.function, copy.deepcopy(state), context=self._helpers(context))
            changes = self._changes(context, returned)
        else:
            outcome = await context.effect("node", name, act, repeatable=node.repeatable)
            if outcome.error is not None:
                raise StepError(outcome.error)
            output = outcome.output if isinstance(outcome.output, dict) else {}  # a person said that it was done
            changes = Changes(output, outcome.deltas)
        if target := self._graph.successor(name, changes.output):
            is_chosen = changes.output.get("next")
            why = f"'{name}' chose it with \"next\"." if is_chosen else f"The edge from '{name}' leads here."
            number = context.state.visits[target] + 1
            context.add_steps(visit(target, self._nodes[target], number, context.step.id, why))
        return changes

    def _changes(self, context: StepContext, returned: Any) -> Changes:
        name, state = context.step.spec.as_kind(Visit).node, context.state.graph_state
        if not isinstance(returned, dict | None):
            raise InputError(f"Node '{name}' returned a {type(returned).__name__}. Return a dict of changes, or None.")
        self._graph.successor(name, returned or {})
        # A node may return the whole state; only what differs is recorded.
        differing = {
            key: value
            for key, value in (returned or {}).items()
            if key == "next" or key not in state or repr(state[key]) != repr(value)
        }
        return Changes(*deltas.split(state, context.storable(differing)))


def whole_outputs(state: RunState) -> dict[str, dict[str, Any]]:
    """What each finished visit returned, by its step, with its large values whole."""
    values, outputs = dict(state.created.parameters), {}
    for step in state.steps.values():
        if isinstance(step.spec, Visit) and step.status == "completed":
            outputs[step.id] = deltas.join(values, step.output, step.deltas)
            values |= outputs[step.id]
    return outputs
