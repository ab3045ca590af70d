"""The step types that need nothing from outside the engine: approval, wait, map and sub-workflow."""

from dataclasses import replace
from typing import Any

from agent.engine import events as ev
from agent.engine.effects import Handler, StepContext
from agent.engine.expressions import as_text, parameters_of
from agent.engine.growth import check_map, check_subworkflow
from agent.engine.moments import checked_seconds, moment_of
from agent.engine.outcomes import Rejected, StepError
from agent.engine.timers import sleep_until
from agent.engine.validation import MOST_STEPS
from agent.run.questions import GoAhead
from agent.run.steps import Approval, MapStep, SubWorkflow, Wait


async def run_approval(context: StepContext) -> dict[str, Any]:
    spec = context.step.spec.as_kind(Approval)
    prompt = context.fill(spec.prompt) or spec.description or f"Approve '{spec.id}'?"
    answer = await context.ask(replace(GoAhead().ask(as_text(prompt)), deadline=spec.deadline))
    if answer.choice != "reject":
        return {"approved": True, "text": answer.text}
    has_expired = answer.by == ev.DEADLINE
    if spec.on_reject == "continue":
        return {"approved": False, "text": answer.text, "expired": has_expired}
    if has_expired:
        raise Rejected("Nobody answered before the deadline.")
    raise Rejected(f"Rejected: {answer.text}" if answer.text else "Rejected by the user.")


async def run_wait(context: StepContext) -> None:
    spec = context.step.spec.as_kind(Wait)
    if spec.until is None:
        await sleep_until(context, ev.now() + checked_seconds(context.fill(spec.seconds), "'seconds'"))
    else:
        await sleep_until(context, moment_of(context.fill(spec.until)))


async def run_map(context: StepContext) -> list[Any]:
    """One child for each item. The output is their outputs, in the items' order."""
    spec = context.step.spec.as_kind(MapStep)
    items = context.fill(spec.map_input)
    if items is None:  # from a skipped step
        items = []
    if not isinstance(items, list):
        hint = f" Pick one of its fields: {', '.join(items)}." if isinstance(items, dict) else ""
        raise StepError(f"map_input must be a list, and it is {as_text(items)[:80]}.{hint}")
    if len(items) > MOST_STEPS:
        raise StepError(f"A map takes at most {MOST_STEPS:,} items, not {len(items):,}. Pass them in batches.")
    check_map(context.state, context.step, len(items))
    _adopt(context, spec.stored_children(items))
    return [child.output for child in context.join()]


async def run_subworkflow(context: StepContext) -> dict[str, Any]:
    """The inner steps become children. The output maps their ids to their outputs."""
    spec = context.step.spec.as_kind(SubWorkflow)
    check_subworkflow(context.state, context.step)
    parameters_of(context.state, context.step)  # a template that cannot be filled fails here, once
    _adopt(context, spec.stored_children())
    return {inner.id: child.output for inner, child in zip(spec.sub_workflow.steps, context.join(), strict=True)}


def _adopt(context: StepContext, steps: list[ev.StoredStep]) -> None:
    context.add_steps(ev.StepsAdded(steps=steps, children=True, origin=context.step.origin))


HANDLERS: dict[str, Handler] = {
    "approval": run_approval,
    "wait": run_wait,
    "map": run_map,
    "subworkflow": run_subworkflow,
}
