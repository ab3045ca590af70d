"""Makes a plan end in a value of the run's schema."""

from dataclasses import replace

from agent.engine.definitions import StepDefinition, StepType
from agent.planner.brief import Brief
from agent.planner.plan import Plan

PROMPT = "Give the task's result, from what the earlier steps found."


def ending_in_data(plan: Plan, brief: Brief) -> Plan:
    """A last step that only answers is given the schema, which costs no call. Any other plan gets one more step."""
    if brief.schema is None or not plan.steps or plan.steps[-1].output_schema == brief.schema:
        return plan
    *before, last = plan.steps
    if _only_answers(last, before):
        return replace(plan, steps=[*before, last.model_copy(update={"output_schema": brief.schema})])
    earlier = [*brief.finished, *(step.id for step in plan.steps)]
    name, number = "result", 1
    while name in earlier or name in brief.taken:
        number += 1
        name = f"result_{number}"
    added = StepDefinition(
        id=name,
        type=StepType.LLM,
        description="Give the result as data",
        explanation="The run was given a schema for its result.",
        depends_on=earlier,
        prompt=PROMPT,
        tools=[],
        output_schema=brief.schema,
    )
    return replace(plan, steps=[*plan.steps, added])


def _only_answers(last: StepDefinition, before: list[StepDefinition]) -> bool:
    """Whether it always runs, writes no file, and is the one step that all the others lead to."""
    needed = {name for step in [*before, last] for name in step.depends_on}
    is_the_end = last.id not in needed and all(step.id in needed for step in before)
    is_plain = last.when is None and last.output_schema is None and not last.produces
    return last.type == StepType.LLM and is_the_end and is_plain
