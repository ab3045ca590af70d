"""A plan, what makes one valid, and how it reads."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from agent.documents.metrics.compiler import compile_metric, one_each
from agent.documents.metrics.wording import definition
from agent.engine.definitions import StepDefinition, WorkflowDefinition
from agent.engine.expressions import render, templates
from agent.engine.validation import validate
from agent.errors import InputError
from agent.executor.tool_calls import schema_mistake
from agent.planner.brief import Brief
from agent.planner.named_files import ruled_out
from agent.tools.registry import ToolRegistry

MOST_PLANNED_STEPS = 40
STAGES = ("plan", "review", "learn")


@dataclass(frozen=True)
class Plan:
    goal: str
    steps: list[StepDefinition]  # none: there is no way to do what is left
    assumptions: list[str] = field(default_factory=list)
    question: str = ""  # what the planner would rather be told than assume
    source: str = ""  # how it came about, when a model did not just write it
    left_out: tuple[str, ...] = ()  # files that the task's words seem to ask for, and that are not wanted after all

    @property
    def workflow(self) -> WorkflowDefinition:
        return WorkflowDefinition(name="plan", description=self.goal, steps=self.steps)


def check(
    plan: Plan, brief: Brief, registry: ToolRegistry, parameters: dict[str, Any], *, complete: bool = True
) -> None:
    """Raises InputError with everything that is wrong. A person's own edit need not be `complete`."""
    if len(plan.steps) > MOST_PLANNED_STEPS:
        raise InputError(f"The plan has {len(plan.steps)} steps. Use at most {MOST_PLANNED_STEPS}.")
    validate(plan.workflow, brief.tools, parameters, brief.finished)
    problems = [
        f"Step '{s.id}': {problem}" for s in plan.steps for problem in _problems(s, brief, registry, parameters)
    ]
    if complete:
        problems += [f"No step produces {name}." for name in missing(plan, brief) if name not in plan.left_out]
    if complete and plan.source:  # it was made for an earlier task, from which this one may differ by a "not"
        produced = {name for step in plan.steps for name in step.produces}
        problems += [f"The task rules out {name}." for name in ruled_out(brief.task) if name in produced]
    if problems:
        raise InputError("\n".join(problems))


def missing(plan: Plan, brief: Brief) -> list[str]:
    produced = {name for step in plan.steps for name in step.produces}
    return [wanted.file for wanted in brief.deliverables if wanted.file not in produced]


def leaving_out(plan: Plan, names: Sequence[str]) -> Plan:
    notes = [f"The task mentions {name}, and no step produces it." for name in names]
    return replace(plan, assumptions=[*plan.assumptions, *notes], left_out=tuple(names))


def _problems(step: StepDefinition, brief: Brief, registry: ToolRegistry, parameters: dict[str, Any]) -> Iterator[str]:
    if step.id in STAGES or step.id in brief.finished:
        yield "that id is taken. Choose another."
    inputs = {name.lower() for name in brief.input_names}
    yield from (
        f"{name} is an input, which is never written over. Use another name."
        for name in step.produces
        if name.lower() in inputs
    )
    if step.tool and all(name == "parameters" for name, _ in templates(step.inputs)):
        try:
            arguments = render(step.inputs, lambda _: parameters)
            if mistake := schema_mistake(
                registry.get(step.tool).input_schema(), arguments, f"bad arguments for {step.tool}"
            ):
                yield mistake
            elif step.tool == "measure":
                _defined(arguments, brief)
        except InputError as error:
            yield str(error)


def definitions(plan: Plan, brief: Brief, parameters: dict[str, Any]) -> dict[str, str]:
    """What each metric of a valid plan will mean, for the user to confirm."""
    unit = {"unsettled_in": parameters.get("amounts_in")}
    metrics = [s for s in plan.steps if s.tool == "measure" and all(n == "parameters" for n, _ in templates(s.inputs))]
    return {step.id: _defined(unit | render(step.inputs, lambda _: parameters), brief) for step in metrics}


def _defined(spec: dict[str, Any], brief: Brief) -> str:
    return " ".join(definition(asdict(compile_metric(part, brief.tables))) for part in one_each(spec))


def as_lines(plan: Plan, defined: dict[str, str], notes: list[str]) -> str:
    lines = [f"Goal: {plan.goal}", *filter(None, [plan.source])]
    for number, step in enumerate(plan.steps, start=1):
        after = f" (after {', '.join(step.depends_on)})" if step.depends_on else ""
        files = f" -> {', '.join(step.produces)}" if step.produces else ""
        lines.append(f"{number}. {step.id}: {step.description}{files}{after}")
        lines += [f"   {line}" for line in (defined.get(step.id) or step.explanation,) if line]
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
