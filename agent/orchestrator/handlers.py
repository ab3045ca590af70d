"""Which code runs each type of step."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from agent.engine import events as ev
from agent.engine.effects import Handler, StepContext, versioned
from agent.engine.graph import Graph, NodeHandler
from agent.engine.handlers import HANDLERS
from agent.engine.state import RunState, StepState
from agent.errors import InputError
from agent.executor.gating import parts_of
from agent.executor.node_context import NodeContext
from agent.executor.services import Services
from agent.executor.tool_calls import run_tool_step

# Imported when the first such step runs: a workflow of plain tools should not pay for them.
LAZY = {
    "llm": "agent.executor.model_step:run_model_step",
    "approval": "agent.writing.review:run_approval_step",
    "plan": "agent.planner.step:run_plan_step",
    "review": "agent.writing.review:run_review_step",
    "role": "agent.coding.team:run_role_step",
    "undo": "agent.coding.team:run_undo_step",
    "learn": "agent.orchestrator.learning:run_learn_step",
}
# Raise one when a change to that kind of step gives a value on record another shape or meaning, or puts a value before
# another of its name. Unfinished steps of the kind then start again. New names and notes need no new version.
VERSIONS = {
    "tool": 1,
    "llm": 1,
    "approval": 1,
    "map": 1,
    "subworkflow": 1,
    "node": 1,
    "plan": 1,
    "review": 1,
    "learn": 1,
    "role": 1,
    "undo": 1,
}


def handlers_for(
    state: RunState, services: Services, graph: Graph | None, first: Sequence[ev.Event]
) -> dict[str, Handler]:
    """Raises InputError if the run still needs a tool or a node that this process does not have."""
    added = [event for event in first if isinstance(event, ev.StepsAdded)]
    specs = {
        s.id: s.stored_spec for s in state.steps.values() if s.status in ("pending", "running", "waiting", "failed")
    }
    specs |= {spec["id"]: spec for event in added for spec in event.steps}
    gone = {name for event in added for name in event.supersedes}
    inner = [part for name, spec in specs.items() if name not in gone for part in parts_of(spec)]
    tools = {name for spec in inner for name in (spec.get("tool"), *spec.get("tools", ())) if name}
    require_code(tools, services.registry.names(), "tool", state)
    if services.memory and state.created.kind == "code":
        services = replace(services, memory=services.memory.of_project(state.created.details["project"]))
    handlers = HANDLERS | {"tool": partial(run_tool_step, services)}
    handlers |= {kind: partial(_run_lazily, home, services) for kind, home in LAZY.items()}
    if state.created.details.get("columns"):  # the steps were written for other data
        handlers["tool"] = partial(_run_lazily, "agent.repeat.repair:run_on_new_data", services)
    if shape := state.created.details.get("graph"):
        graph = graph or Graph(**shape)
        require_code(graph.names, {**services.registry.nodes, **graph.nodes}, "node", state)
        handlers["node"] = NodeHandler(graph, services.registry.nodes, partial(NodeContext, services))
    return {kind: versioned(handler, VERSIONS[kind], _may_restart) for kind, handler in handlers.items()}


def _may_restart(step: StepState) -> bool:
    """A step that has begun to write to the user's project finishes what it began."""
    return step.value("project_fitted") is None


async def _run_lazily(home: str, services: Services, context: StepContext) -> Any:
    module, _, function = home.partition(":")
    return await getattr(import_module(module), function)(services, context)


def require_code(needed: Iterable[str], known: Collection[str], what: str, state: RunState | None = None) -> None:
    if missing := ", ".join(sorted(name for name in needed if name not in known)):
        if state is None:
            raise InputError(f"No {what} is registered as: {missing}. Add each with registry.register_node().")
        raise InputError(
            f"Run {state.run_id} needs the {what}(s) {missing}, which this process does not have. Any answers are "
            "recorded: resume it from the program that defines them."
        )


def uses_model(state: RunState) -> bool:
    details = state.created.details
    specs = (part for step in state.steps.values() for part in parts_of(step.stored_spec))
    return bool(details.get("plans") or details.get("use_case")) or any(s["type"] in ("llm", "role") for s in specs)
