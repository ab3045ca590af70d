"""Which code runs each kind of step. `run/steps.py` says what each kind's definition holds."""

from collections.abc import Callable
from functools import cache, partial
from pkgutil import resolve_name
from typing import Any

from agent.engine.definitions import StepType
from agent.engine.effects import Handler, StepContext
from agent.engine.graph import NodeHandler
from agent.engine.handlers import run_map, run_subworkflow, run_wait
from agent.engine.step_state import StepState
from agent.executor.node_context import NodeContext
from agent.orchestrator.handlers import RunParts, StepKind
from agent.run.coding import PROJECT_FITTED
from agent.run.steps import FollowUp, Revision, Rewrite


def lazily(home: str) -> Callable[[RunParts], Handler]:
    """`home` is MODULE:NAME of an `async (services, context)`. It is imported when a step first needs it."""

    def handler_for(parts: RunParts) -> Handler:
        function = cache(partial(resolve_name, home))
        return lambda context: function()(parts.services, context)

    return handler_for


def _tool_handler(parts: RunParts) -> Handler:
    if parts.state.details.columns:  # the steps were written for other data
        return lazily("agent.repeat.repair:run_on_new_data")(parts)
    return lazily("agent.writing.tool_step:run_tool_step")(parts)


def _writing_handler(afresh: str) -> Callable[[RunParts], Handler]:
    """In a repeat, a step first tries to bring its earlier documents up to date."""

    def handler_for(parts: RunParts) -> Handler:
        write = lazily(afresh)(parts)
        if not parts.state.details.carries_from:
            return write
        carry = lazily("agent.repeat.carrying:carry_over")(parts)

        async def run(context: StepContext) -> Any:
            answer = await carry(context)
            return await write(context) if answer is None else answer

        return run

    return handler_for


def _node_handler(parts: RunParts) -> Handler:
    async def run(context: StepContext) -> Any:
        assert parts.graph is not None  # only a graph's run has visits
        visit = NodeHandler(parts.graph, parts.services.registry.nodes, partial(NodeContext, parts.services))
        return await visit(context)

    return run


def _project_is_untouched(step: StepState) -> bool:
    """A step that has begun to write to the user's project finishes what it began."""
    return step.recorded(PROJECT_FITTED) is None


STEP_KINDS = {
    "tool": StepKind(_tool_handler),
    "llm": StepKind(_writing_handler("agent.writing.model_step:run_model_step"), calls_model=True),
    "revision": StepKind(_writing_handler("agent.writing.revision:revise"), calls_model=True, spec=Revision),
    "rewrite": StepKind(lazily("agent.writing.model_step:run_model_step"), calls_model=True, spec=Rewrite),
    "follow_up": StepKind(lazily("agent.writing.model_step:run_follow_up"), calls_model=True, spec=FollowUp),
    "approval": StepKind(lazily("agent.writing.review:run_approval_step")),
    "wait": StepKind(lambda parts: run_wait),
    "map": StepKind(lambda parts: run_map),
    "subworkflow": StepKind(lambda parts: run_subworkflow),
    "node": StepKind(_node_handler),
    "plan": StepKind(lazily("agent.planner.step:run_plan_step")),
    "review": StepKind(lazily("agent.writing.review:run_review_step")),
    "learn": StepKind(lazily("agent.orchestrator.learning:run_learn_step")),
    "role": StepKind(lazily("agent.coding.team:run_role_step"), may_restart=_project_is_untouched, calls_model=True),
    "undo": StepKind(lazily("agent.coding.team:run_undo_step"), may_restart=_project_is_untouched),
    "commit": StepKind(lazily("agent.coding.committing:run_commit_step"), calls_model=True),
}
# A type that workflow files accept needs no row: `draw` is run by `run_draw_step` in `executor/draw_step.py`.
# Until a row says otherwise it is taken to call a model, so that a run of it gets the limits on hosted models.
STEP_KINDS |= {
    name: StepKind(lazily(f"agent.executor.{name}_step:run_{name}_step"), calls_model=True)
    for name in map(str, StepType)
    if name not in STEP_KINDS
}
