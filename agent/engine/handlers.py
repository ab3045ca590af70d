"""The step types that need nothing from outside the engine: approval, map and sub-workflow."""

from typing import Any

from agent.engine import events as ev
from agent.engine.effects import Ask, Handler, Rejected, StepContext, StepError
from agent.engine.expressions import as_text, parameters_of
from agent.engine.growth import check_map, check_subworkflow
from agent.engine.validation import MOST_STEPS

PASSED_TO_CHILDREN = ("max_retries", "retry_delay", "retry_backoff", "timeout")


async def run_approval(context: StepContext) -> dict[str, Any]:
    prompt = context.get("prompt") or context.step.stored_spec.get("description") or f"Approve '{context.step.id}'?"
    answer = await context.ask(Ask("approval", as_text(prompt)))
    if answer.choice == "reject":
        raise Rejected(f"Rejected: {answer.text}" if answer.text else "Rejected by the user.")
    return {"approved": True, "text": answer.text}


async def run_map(context: StepContext) -> list[Any]:
    """One child for each item. The output is their outputs, in the items' order."""
    items = context.get("map_input")
    if items is None:  # from a skipped step
        items = []
    if not isinstance(items, list):
        hint = f" Pick one of its fields: {', '.join(items)}." if isinstance(items, dict) else ""
        raise StepError(f"map_input must be a list, and it is {as_text(items)[:80]}.{hint}")
    if len(items) > MOST_STEPS:
        raise StepError(f"A map takes at most {MOST_STEPS:,} items, not {len(items):,}. Pass them in batches.")
    check_map(context.state, context.step, len(items))
    template = context.step.stored_spec["map_step"]
    _adopt(context, [template | {"id": str(index), "bind": {"item": item}} for index, item in enumerate(items)])
    return [child.output for child in context.join()]


async def run_subworkflow(context: StepContext) -> dict[str, Any]:
    """The inner steps become children. The output maps their ids to their outputs."""
    inner = context.step.stored_spec["sub_workflow"]
    check_subworkflow(context.state, context.step)
    parameters_of(context.state, context.step)  # a template that cannot be filled fails here, once
    _adopt(context, inner["steps"])
    return {spec["id"]: child.output for spec, child in zip(inner["steps"], context.join(), strict=True)}


def _adopt(context: StepContext, specs: list[ev.StoredStep]) -> None:
    prefix = f"{context.step.id}."
    inherited = {key: context.step.stored_spec[key] for key in PASSED_TO_CHILDREN if key in context.step.stored_spec}
    steps = [inherited | spec | {"id": prefix + spec["id"]} for spec in specs]
    for step in steps:
        if "depends_on" in step:
            step["depends_on"] = [prefix + name for name in step["depends_on"]]
    context.add_steps(ev.StepsAdded(steps=steps, children=True, origin=context.step.origin))


HANDLERS: dict[str, Handler] = {"approval": run_approval, "map": run_map, "subworkflow": run_subworkflow}
